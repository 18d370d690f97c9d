//! OOM kills, and the memory limit at each.

use std::collections::{BTreeMap, HashMap};

use plimsoll_core::series::OomKill;
use plimsoll_core::units::Step;
use plimsoll_io::prometheus::promql::Labels;
use plimsoll_io::prometheus::{Client, Grid, History, PrometheusError};

use super::inventory::Inventory;
use super::queries::{Instance, OOM_EVENTS_METRIC, Queries, RESTARTS_METRIC, points_per_request};

/// The most kills that one rise of a counter stands for. Restarts back off, so more is a faulty series.
const MAX_AT_ONCE: f64 = 10.0;
/// Every target has been scraped within this many seconds of the first.
const FIRST_SCRAPES: i64 = 300;

pub(super) type Kills = BTreeMap<Instance, Vec<OomKill>>;

struct Counter<'a> {
    queries: &'a Queries,
    inventory: &'a Inventory,
    grid: Grid,
}

pub(super) fn read(
    client: &mut Client,
    queries: &Queries,
    history: &History,
    inventory: &Inventory,
) -> Result<Kills, PrometheusError> {
    // One more evaluation, at the very start, shows which kills are older than the history.
    let within = history.grid(history.resolution.seconds());
    let grid = Grid { first: history.span().start, count: within.count + 1, ..within };
    let (events, ends, counter) =
        (queries.oom_events(), queries.ends_by_oom(), Counter { queries, inventory, grid });
    let mut kills = counter.count(client, &events, OOM_EVENTS_METRIC)?;
    // Both may have seen the same kill, so for each container only one of them is believed.
    kills.extend(counter.count(client, &ends, RESTARTS_METRIC)?);
    if kills.is_empty() {
        return Ok(kills);
    }
    let query = queries.limits_of(&format!("({ends}) or ({events})"));
    client.range_in_parts(&query, grid, points_per_request(grid), |labels, limits| {
        for kill in kills.get_mut(&queries.instance(labels)).into_iter().flatten() {
            if let Ok(index) = limits.binary_search_by_key(&kill.time, |(position, _)| grid.time(*position)) {
                kill.limit = Some(limits[index].1).filter(|limit| limit.is_finite());
            }
        }
        Ok(())
    })?;
    Ok(kills)
}

impl Counter<'_> {
    /// The kills in a `query` of `metric` whose series appear, or change, with each kill.
    fn count(&self, client: &mut Client, query: &str, metric: &str) -> Result<Kills, PrometheusError> {
        // Each kill's time, and whether it is known only from its series' appearing.
        let mut found: Vec<(Instance, i64, bool)> = Vec::new();
        let mut latest: HashMap<Labels, Option<(usize, f64)>> = HashMap::new();
        client.range_in_parts(query, self.grid, points_per_request(self.grid), |labels, samples| {
            let latest = latest.entry(labels.clone()).or_default();
            for &(position, count) in samples.iter().filter(|(_, count)| count.is_finite()) {
                let previous = latest.replace((position, count));
                let new = match previous {
                    _ if position == 0 => 0,
                    Some((_, before)) if before == count => 0,
                    // After a break in the series, the ends in between had other causes.
                    Some((last, before)) if last + 1 == position => {
                        (count - before).clamp(1.0, MAX_AT_ONCE) as usize
                    }
                    _ => 1,
                };
                let kill = |_| (self.queries.instance(labels), self.grid.time(position), previous.is_none());
                found.extend((0..new).map(kill));
            }
            Ok(())
        })?;
        // Where the data begin, every past kill appears at once, however old it is.
        let earliest = found.iter().filter(|kill| kill.2).map(|kill| kill.1).min();
        let data_start = match earliest {
            Some(time) if !self.has_data(client, metric, time - FIRST_SCRAPES)? => Some(time),
            _ => None,
        };
        let mut kills = Kills::new();
        for (instance, time, has_appeared) in found {
            let is_at_start = has_appeared && data_start.is_some_and(|start| time <= start + FIRST_SCRAPES);
            let started = self.inventory.pod(&instance.pod).started;
            if !is_at_start || started.is_some_and(|started| started >= time - Step::HOUR.seconds()) {
                kills.entry(instance).or_default().push(OomKill { time, limit: None });
            }
        }
        Ok(kills)
    }

    /// Whether `metric` has data by `time`. A search through the history is cheap only where it finds little.
    fn has_data(&self, client: &mut Client, metric: &str, time: i64) -> Result<bool, PrometheusError> {
        let window = (time - self.grid.first).max(FIRST_SCRAPES);
        Ok(!client.at(&self.queries.any(metric, None), time)?.is_empty()
            || !client.at(&self.queries.any(metric, Some(window)), time)?.is_empty())
    }
}
