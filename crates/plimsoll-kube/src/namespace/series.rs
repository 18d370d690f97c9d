//! A reading as series, with the evidence that a plan must respect.

use std::collections::{BTreeMap, HashMap};

use plimsoll_core::demand::TOTAL;
use plimsoll_core::fleet::{self, ContainerRole, Fleet, FleetSettings, Resources};
use plimsoll_core::series::{Container, Floor, OomKill, Series};
use plimsoll_core::units::{Unit, show_amount};

use super::Pods;
use super::evidence::{Evidence, Group};
use super::reading::{CPU, MEMORY, Reading};
use super::usage::Usage;

const RESOURCES: [(&str, Unit); 2] = [("cpu", Unit::CORES), ("memory", Unit::BYTES)];
/// The rules of a fleet's advice that rest on evidence which a series does not show.
const EVIDENCE_RULES: [&str; 6] =
    ["short_history", "throttled", "startup", "init_container", "partial_evidence", "floor"];

/// In cores or bytes.
fn request(resources: &Resources, resource: usize) -> Option<f64> {
    if resource == CPU { resources.cpu_request } else { Some(resources.memory_request_mib? * Unit::MIB.size) }
}

/// The series of each group, after their total if `pods` are summed. That total can be one `for_nodes`.
pub(super) fn of(reading: &Reading<'_>, pods: Pods, for_nodes: bool) -> Vec<Series> {
    let mut all = Vec::new();
    if pods == Pods::Sum {
        all.extend([CPU, MEMORY].into_iter().filter_map(|resource| total(reading, resource, for_nodes)));
    }
    for group in &reading.groups {
        all.extend([CPU, MEMORY].into_iter().filter_map(|resource| part(reading, group, resource, pods)));
    }
    all
}

/// The requests of a group's latest pods.
fn requests(reading: &Reading<'_>, (group, evidence): (&Group, &Evidence), resource: usize) -> Vec<f64> {
    let facts = evidence.latest_pods().filter_map(|pod| reading.inventory.container(pod, &group.container));
    facts.filter_map(|facts| request(&facts.resources, resource)).collect()
}

fn total(reading: &Reading<'_>, resource: usize, for_nodes: bool) -> Option<Series> {
    let slices = reading.queries.slices;
    let (mut total, mut impossible) = (Usage::new(Pods::Sum, slices), BTreeMap::new());
    // What the pods of each slice would ask for at today's requests.
    let mut requested = vec![0.0; slices.count];
    let (latest, mut today) = (reading.groups.values().filter_map(Evidence::last_slice).max(), Vec::new());
    for (group, evidence) in &reading.groups {
        let Some(usage) = &evidence.series[resource] else { continue };
        total.include(usage);
        impossible.extend(&evidence.impossible);
        let requests = requests(reading, (group, evidence), resource);
        let each = requests.iter().copied().fold(0.0, f64::max);
        requested.iter_mut().zip(&usage.counts).for_each(|(sum, pods)| *sum += each * f64::from(*pods));
        today.extend(requests.into_iter().filter(|_| evidence.last_slice() == latest));
    }
    // The scheduler goes by requests. Those of memory need no headroom, so they are a floor and not demand.
    if for_nodes && resource == CPU {
        total.raise_to(&requested);
    }
    let mut series = build(reading, (TOTAL, resource), &total, &impossible, &[])?;
    series.capacity = today.into_iter().reduce(|one, other| one + other);
    let most = requested.into_iter().fold(0.0, f64::max);
    series.floor = (for_nodes && resource == MEMORY && most > 0.0).then(|| Floor {
        rule: "requests",
        amount: most,
        reason: format!("the pods request up to {} together", show_amount(most, series.unit)),
    });
    Some(series)
}

fn part(
    reading: &Reading<'_>,
    (group, evidence): (&Group, &Evidence),
    resource: usize,
    pods: Pods,
) -> Option<Series> {
    let kills = if resource == MEMORY { &evidence.kills[..] } else { &[] };
    let unscraped = (!kills.is_empty()).then(|| Usage::new(pods, reading.queries.slices));
    let usage = evidence.series[resource].as_ref().or(unscraped.as_ref())?;
    let mut series = build(reading, (&group.name(), resource), usage, &evidence.impossible, kills)?;
    let requests = requests(reading, (group, evidence), resource);
    series.capacity = requests.into_iter().reduce(|one, other| pods.combine(one, other));
    let mut facts =
        evidence.latest_pods().filter_map(|pod| reading.inventory.container(pod, &group.container));
    series.container = (pods == Pods::Busiest).then(|| Container {
        namespace: group.workload.namespace.clone(),
        kind: group.workload.kind.clone(),
        workload: group.workload.name.clone(),
        name: group.container.clone(),
        init: facts.any(|facts| facts.role != ContainerRole::Main),
    });
    Some(series)
}

fn build(
    reading: &Reading<'_>,
    (name, resource): (&str, usize),
    usage: &Usage,
    impossible_cpu: &BTreeMap<usize, f64>,
    kills: &[OomKill],
) -> Option<Series> {
    let (history, none) = (reading.history, BTreeMap::new());
    let steps =
        usage.steps(reading.queries.slices, history, if resource == CPU { impossible_cpu } else { &none });
    let first = steps.first_observed().or_else(|| Some(history.step_ending_by(kills.first()?.time)))?;
    let mut series = steps.series(name, RESOURCES[resource].0, first, history);
    series.unit = Some(RESOURCES[resource].1);
    series.oom_kills = kills.to_vec();
    Some(series)
}

/// Drops the series of containers that are not in `fleet`. The others get their replicas, and as a floor
/// any amount that the fleet's advice sets from evidence.
pub(super) fn guard(all: &mut Vec<Series>, fleet: &Fleet, horizon: i64, risk: f64) {
    // Otherwise the rule that keeps a QoS class could hide the evidence beneath it.
    let (may_change_qos, backtest) = (true, false);
    let settings = FleetSettings {
        horizon,
        risk,
        memory_risk: risk,
        may_change_qos,
        backtest,
        ..FleetSettings::default()
    };
    // It fails only on prices and models, and has none here.
    let Ok(advice) = fleet::rightsize(fleet, &settings) else { return };
    let by_container: HashMap<_, _> = (advice.workloads.iter())
        .filter_map(|one| {
            let container = one.container.as_ref()?;
            let controller = &fleet.controllers[container.controller];
            Some(([&controller.kind, &controller.name, &container.name].map(String::clone), one))
        })
        .collect();
    all.retain_mut(|series| {
        let key =
            series.container.clone().map(|Container { kind, workload, name, .. }| [kind, workload, name]);
        let Some(one) = key.and_then(|key| by_container.get(&key)) else { return false };
        let (resource, amounts) = if series.unit == Some(Unit::CORES) {
            (CPU, vec![("cpu_request", one.advised.cpu_request)])
        } else {
            let bytes = one.advised.memory_limit_mib.map(|mib| mib * Unit::MIB.size);
            (MEMORY, vec![("memory_request_mib", request(&one.advised, MEMORY)), ("memory_limit_mib", bytes)])
        };
        let floors = amounts.into_iter().filter_map(|(field, amount)| {
            let why =
                one.reasons.iter().find(|why| why.field == field && EVIDENCE_RULES.contains(&why.rule))?;
            Some(Floor { rule: why.rule, amount: amount?, reason: why.reason.clone() })
        });
        series.floor = floors.max_by(|a, b| a.amount.total_cmp(&b.amount));
        series.capacity = request(&one.current, resource);
        series.replicas = fleet.workloads[one.index].replicas;
        true
    });
}
