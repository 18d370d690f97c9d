//! A fleet: what exists now, together with what the history shows of it.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_core::Warning;
use plimsoll_core::fleet::{ContainerRole, Controller, Fleet, Kill, Workload};
use plimsoll_core::units::{Step, Unit};
use plimsoll_io::prometheus::{Client, PrometheusError};

use super::caveat::Caveat;
use super::evidence::{Evidence, Group};
use super::inventory::ContainerFacts;
use super::queries::{OOM_EVENTS_METRIC, RESTARTS_METRIC};
use super::reading::Reading;
use crate::snapshot::{Described, Object, Snapshot};

/// A pod that has run for this many seconds has been scraped, if it ever will be.
const TIME_TO_SCRAPE: i64 = 900;
/// A kill in a pod's status is the one that Prometheus saw if they are this many seconds apart.
const SAME_KILL: i64 = 600;

/// The names of the workloads whose evidence falls short, by the way in which it does.
#[derive(Default)]
struct Gaps {
    no_usage: Vec<String>,
    unscraped: Vec<String>,
    unexplained: Vec<String>,
}

/// Moves the usage out of `reading`, so that it is never held twice.
pub(super) fn assemble(
    client: &mut Client,
    reading: &mut Reading<'_>,
    mut snapshot: Snapshot,
) -> Result<Fleet, PrometheusError> {
    let is_blind = is_blind_to_kills(client, reading, &snapshot)?;
    let surveyed: BTreeSet<&String> = snapshot.controllers.keys().map(|one| &one.namespace).collect();
    let gone = (reading.groups.keys().map(|group| &group.workload).chain(&reading.unlisted))
        .filter(|one| !snapshot.is_from_api || surveyed.contains(&one.namespace))
        .filter(|one| {
            !snapshot.controllers.contains_key(*one) && !snapshot.could_not_list(&one.kind, &one.namespace)
        });
    let deleted = Caveat::naming(Caveat::DeletedWorkloads, gone.map(Object::full_path));
    snapshot.controllers.retain(|object, _| reading.scope.wants(object));
    let Snapshot { controllers, nodes, quotas, warnings, .. } = snapshot;
    let mut namesakes: BTreeMap<(String, String), usize> = BTreeMap::new();
    controllers
        .keys()
        .for_each(|one| *namesakes.entry((one.namespace.clone(), one.name.clone())).or_default() += 1);
    let data_start = reading.groups.values().filter_map(Evidence::first_slice).min().unwrap_or(0);
    let (mut fleet, mut gaps) = (Fleet { nodes, quotas, warnings, ..Fleet::default() }, Gaps::default());
    for (object, Described { controller, containers, running }) in controllers {
        let Object { namespace, name, kind } = &object;
        let is_ambiguous = namesakes.get(&(namespace.clone(), name.clone())) > Some(&1);
        let kind = if is_ambiguous { format!("{}.", kind.to_lowercase()) } else { String::new() };
        let first = fleet.workloads.len();
        let mut measured: f64 = 0.0;
        for mut workload in containers {
            let Some(container) = &mut workload.container else { continue };
            container.controller = fleet.controllers.len();
            let (group, role) =
                (Group { workload: object.clone(), container: container.name.clone() }, container.role);
            workload.name = format!("{namespace}/{kind}{name}/{}", group.container);
            workload.is_partial |= is_blind;
            add_history(&mut workload, reading, &group);
            if let Some(evidence) = reading.groups.get(&group) {
                let running = if role == ContainerRole::Init { &[] } else { &running[..] };
                check(&mut workload, reading, (&group, evidence), running, &mut gaps);
                if role != ContainerRole::Init {
                    measured = measured.max(mean_replicas(reading, (&group, evidence), data_start));
                }
            }
            // An init container often ends before its first scrape.
            if workload.end().is_none() && role != ContainerRole::Init && controller.replicas > 0 {
                gaps.no_usage.push(workload.name.clone());
            }
            fleet.workloads.push(workload);
        }
        let replicas = if varies(&object, &controller) && measured > 0.0 {
            measured
        } else {
            controller.replicas.into()
        };
        fleet.workloads[first..].iter_mut().for_each(|workload| workload.replicas = replicas);
        fleet.controllers.push(controller);
    }
    let is_limited = fleet.workloads.iter().any(|one| one.current.cpu_limit.is_some() && one.cpu.is_some());
    let has_periods = reading.inventory.containers.values().any(|facts| !facts.periods.is_empty());
    let caveats = [
        deleted,
        is_blind.then_some(Caveat::NoKillMetrics),
        (is_limited && !has_periods).then_some(Caveat::NoThrottlingMetrics),
        Caveat::naming(Caveat::NoUsage, gaps.no_usage.into_iter()),
        Caveat::naming(Caveat::UnscrapedPods, gaps.unscraped.into_iter()),
        Caveat::naming(Caveat::UnexplainedRestarts, gaps.unexplained.into_iter()),
    ];
    fleet.warnings.extend(caveats.into_iter().flatten().map(Warning::from));
    Ok(fleet)
}

/// Whether nothing would have shown a kill.
fn is_blind_to_kills(
    client: &mut Client,
    reading: &Reading<'_>,
    snapshot: &Snapshot,
) -> Result<bool, PrometheusError> {
    if snapshot.is_from_api && snapshot.unread.iter().all(|(kind, _)| *kind != "Pod") {
        return Ok(false);
    }
    for metric in [RESTARTS_METRIC, OOM_EVENTS_METRIC] {
        if !client
            .at(&reading.queries.any(metric, Some(Step::HOUR.seconds())), reading.last_time())?
            .is_empty()
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether its past says more of the pods to come than today's count does.
fn varies(object: &Object, controller: &Controller) -> bool {
    object.is_batch() || controller.autoscaler.is_some()
}

fn add_history(workload: &mut Workload, reading: &mut Reading<'_>, group: &Group) {
    let (history, slices) = (reading.history, reading.queries.slices);
    let mut kills: Vec<Kill> = Vec::new();
    if let Some(evidence) = reading.groups.get_mut(group) {
        workload.cpu = evidence.cpu.take(slices, &evidence.impossible);
        workload.total_cpu = evidence.total_cpu.take(slices, &evidence.impossible);
        workload.memory = evidence.memory.take(slices, &BTreeMap::new());
        let possible = evidence.startup.iter().filter(|(slice, _)| !evidence.impossible.contains_key(*slice));
        workload.startup_cpu = possible.map(|(_, cores)| *cores).reduce(f64::max);
        let in_mib = |bytes: f64| bytes / Unit::MIB.size;
        kills.extend(
            evidence.kills.iter().map(|kill| Kill { time: kill.time, limit_mib: kill.limit.map(in_mib) }),
        );
    }
    // Those that are there already are from the pods' status.
    for stated in
        workload.kills.iter().filter(|kill| (history.span().start..=history.now).contains(&kill.time))
    {
        match kills.iter_mut().find(|kill| (kill.time - stated.time).abs() <= SAME_KILL) {
            Some(same) => same.limit_mib = same.limit_mib.or(stated.limit_mib),
            None => kills.push(*stated),
        }
    }
    // A kill since the last whole step counts too.
    kills.iter_mut().for_each(|kill| kill.time = kill.time.min(history.span().end - 1));
    kills.sort_by_key(|kill| kill.time);
    workload.kills = kills;
}

/// Adds the throttling, and notes where the evidence has gaps.
fn check(
    workload: &mut Workload,
    reading: &Reading<'_>,
    (group, evidence): (&Group, &Evidence),
    running: &[(String, i64)],
    gaps: &mut Gaps,
) {
    let end = reading.history.span().end;
    let facts: Vec<_> =
        evidence.pods.keys().filter_map(|pod| reading.inventory.container(pod, &group.container)).collect();
    workload.throttled = workload.current.cpu_limit.and_then(|limit| throttled_share(&facts, limit, end));
    if facts.iter().any(|facts| facts.has_unexplained_restart) {
        workload.is_partial = true;
        gaps.unexplained.push(workload.name.clone());
    }
    let recent = evidence.pods.iter().filter(|(_, seen)| reading.is_recent(seen.last, end));
    let scraped: BTreeSet<&String> = recent.map(|(pod, _)| &pod.name).collect();
    if running.iter().any(|(pod, since)| *since < end - TIME_TO_SCRAPE && !scraped.contains(pod)) {
        workload.is_partial = true;
        gaps.unscraped.push(workload.name.clone());
    }
}

/// The share of periods that were throttled, over the history or its last day, whichever is more.
/// Days under a lower limit than `today`'s are left out, since raising it has dealt with them.
fn throttled_share(containers: &[&ContainerFacts], today: f64, end: i64) -> Option<f64> {
    // Prometheus and the API server may round a limit differently.
    const MILLICORE: f64 = 1e-3;
    let share = |since: i64| {
        let days = containers.iter().flat_map(|facts| &facts.periods);
        let days =
            days.filter(|day| day.end > since && day.limit.is_none_or(|limit| limit > today - MILLICORE));
        let (throttled, all) = days.fold((0.0, 0.0), |sum, day| (sum.0 + day.throttled, sum.1 + day.all));
        (all > 0.0).then(|| throttled / all)
    };
    [share(i64::MIN), share(end - Step::DAY.seconds())].into_iter().flatten().reduce(f64::max)
}

/// The pods that ran on average: since the first one, or for jobs, since the data start.
fn mean_replicas(reading: &Reading<'_>, (group, evidence): (&Group, &Evidence), data_start: usize) -> f64 {
    let slices = reading.queries.slices;
    let ran = evidence.pods.iter().map(|(pod, seen)| {
        let (facts, scraped) =
            (reading.inventory.pod(pod), seen.counts[0].max(seen.counts[1]) as i64 * slices.every);
        // A short run touches more slices than it fills.
        let life =
            facts.completed.zip(facts.started).map(|(end, start)| end - start).filter(|life| *life > 0);
        life.map_or(scraped, |life| life.min(scraped))
    });
    let first =
        if group.workload.is_batch() { data_start } else { evidence.first_slice().unwrap_or(data_start) };
    ran.sum::<i64>() as f64 / ((slices.count - first) as i64 * slices.every) as f64
}
