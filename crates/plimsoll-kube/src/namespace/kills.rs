//! OOM kills, and the memory limit at each.

use std::collections::{BTreeMap, HashMap};

use plimsoll_core::series::OomKill;
use plimsoll_io::prometheus::promql::Labels;
use plimsoll_io::prometheus::{Client, Grid, History, PrometheusError};

use super::inventory::Instance;
use super::queries::Queries;

/// The most kills that one rise of a counter stands for. Restarts back off, so more is a faulty series.
const MAX_AT_ONCE: f64 = 10.0;

pub(super) type Kills = BTreeMap<Instance, Vec<OomKill>>;

pub(super) fn read(
    client: &mut Client,
    queries: &Queries,
    history: &History,
) -> Result<Kills, PrometheusError> {
    // One more evaluation, at the very start, shows which kills are older than the history.
    let within = history.grid(history.resolution.seconds());
    let grid = Grid { first: history.span().start, count: within.count + 1, ..within };
    let (events, ends) = (queries.oom_events(), queries.ends_by_oom());
    let mut kills = count(client, &events, grid)?;
    // Both may have seen the same kill, so for each container only one of them is believed.
    kills.extend(count(client, &ends, grid)?);
    if kills.is_empty() {
        return Ok(kills);
    }
    client.range(&queries.limits_of(&format!("({ends}) or ({events})")), grid, |labels, limits| {
        for kill in kills.get_mut(&Instance::of(labels)).into_iter().flatten() {
            if let Ok(index) = limits.binary_search_by_key(&kill.time, |(position, _)| grid.time(*position)) {
                kill.limit = Some(limits[index].1).filter(|limit| limit.is_finite());
            }
        }
        Ok(())
    })?;
    Ok(kills)
}

/// The kills in a `query` whose series appear, or change, with each kill.
fn count(client: &mut Client, query: &str, grid: Grid) -> Result<Kills, PrometheusError> {
    let mut kills = Kills::new();
    let mut latest: HashMap<Labels, Option<(usize, f64)>> = HashMap::new();
    client.range(query, grid, |labels, samples| {
        let latest = latest.entry(labels.clone()).or_default();
        for &(position, count) in samples.iter().filter(|(_, count)| count.is_finite()) {
            let new = match latest.replace((position, count)) {
                _ if position == 0 => 0,
                Some((_, before)) if before == count => 0,
                // After a break in the series, the ends in between had other causes.
                Some((last, before)) if last + 1 == position => {
                    (count - before).clamp(1.0, MAX_AT_ONCE) as usize
                }
                _ => 1,
            };
            for _ in 0..new {
                kills
                    .entry(Instance::of(labels))
                    .or_default()
                    .push(OomKill { time: grid.time(position), limit: None });
            }
        }
        Ok(())
    })?;
    Ok(kills)
}
