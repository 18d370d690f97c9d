//! Requests and limits for many workloads, each with its reason.
//!
//! A table's series become [`Workload`]s. The rules that plans use then set each one's amounts, which
//! evidence of kills, throttling or too little history may override.

mod answer;
mod backtest;
mod caveat;
mod controller;
pub mod nodes;
mod rules;
mod table;
mod workload;

use indexmap::IndexMap;
use rayon::prelude::*;

pub use self::answer::{
    AutoscalerAdvice, Backtested, ControllerAdvice, FleetAdvice, Reason, Total, Verdict, WorkloadAdvice,
};
use self::caveat::Caveat;
pub use self::caveat::FleetError;
pub use self::controller::{
    Autoscaler, Bound, Bounds, Controller, PlacedPod, Quota, ScalingTarget, TargetValue,
};
pub use self::rules::FleetSettings;
pub use self::workload::{Container, ContainerRole, Kill, Resources, Usage, Workload};
use crate::Warning;
use crate::series::Demand;

/// Many workloads, and what a cluster says around them.
#[derive(Debug, Clone, Default)]
pub struct Fleet {
    /// The containers or machines.
    pub workloads: Vec<Workload>,
    /// What the containers belong to.
    pub controllers: Vec<Controller>,
    /// The cluster's nodes.
    pub nodes: Vec<nodes::Node>,
    /// Its namespaces' quotas.
    pub quotas: Vec<Quota>,
    /// What was skipped or assumed while reading.
    pub warnings: Vec<Warning>,
}

impl Fleet {
    /// The workloads that a table's series describe.
    pub fn from_table(demand: Demand) -> Result<Self, FleetError> {
        let (mut workloads, unused) = Workload::gather(demand.series)?;
        let now = workloads.iter().filter_map(Workload::end).max().unwrap_or_default();
        workloads.iter_mut().for_each(|workload| workload.replicas *= workload.running_share(now));
        let mut warnings = demand.warnings;
        warnings.extend((!unused.is_empty()).then(|| Warning::from(Caveat::UnusedColumns(unused))));
        Ok(Self { workloads, warnings, ..Self::default() })
    }
}

/// Advises every workload of `fleet`.
pub fn rightsize(fleet: &Fleet, settings: &FleetSettings) -> Result<FleetAdvice, FleetError> {
    settings.check()?;
    let workloads = &fleet.workloads;
    let now = workloads.iter().filter_map(Workload::end).max().unwrap_or_default();
    let advise = |(index, workload)| {
        (!settings.cancel.is_set()).then(|| rules::advise(index, workload, now, settings))
    };
    let mut advice: Vec<WorkloadAdvice> = workloads.par_iter().enumerate().filter_map(advise).collect();
    advice.sort_by(|a, b| {
        let stake = |one: &WorkloadAdvice| one.monthly_saving.unwrap_or(0.0).abs();
        a.verdict.cmp(&b.verdict).then(stake(b).total_cmp(&stake(a))).then_with(|| a.name.cmp(&b.name))
    });
    let mut groups: IndexMap<&str, Vec<&WorkloadAdvice>> = IndexMap::new();
    for one in &advice {
        one.name.split_once('/').inspect(|(group, _)| groups.entry(group).or_default().push(one));
    }
    groups.sort_keys();
    let young =
        advice.iter().filter(|one| one.reasons.iter().any(|reason| reason.rule == "short_history")).count();
    let backtest = backtest::run(workloads, now, settings);
    let caveats = [
        (young > 0).then_some(Caveat::ShortHistory(young)),
        backtest.is_empty().then_some(Caveat::NoBacktest),
    ];
    Ok(FleetAdvice {
        horizon: settings.horizon,
        risk: settings.risk,
        memory_risk: settings.memory_risk,
        priced: !settings.prices.is_default(),
        total: Total::of("total", &Vec::from_iter(&advice)),
        groups: groups.iter().map(|(name, members)| Total::of(name, members)).collect(),
        workloads: advice,
        controllers: fleet
            .controllers
            .iter()
            .map(|one| ControllerAdvice {
                namespace: one.namespace.clone(),
                name: one.name.clone(),
                api_version: one.api_version.clone(),
                kind: one.kind.clone(),
                autoscaler: None,
            })
            .collect(),
        backtest,
        warnings: fleet
            .warnings
            .iter()
            .cloned()
            .chain(caveats.into_iter().flatten().map(Warning::from))
            .collect(),
    })
}
