//! Requests and limits for many workloads, each with its reason.
//!
//! A table's series become [`Workload`]s. The rules that plans use then set each one's amounts, which
//! evidence of kills, throttling or too little history may override.

mod answer;
mod backtest;
mod caveat;
pub mod nodes;
mod rules;
mod workload;

use indexmap::IndexMap;
use rayon::prelude::*;

pub use self::answer::{Backtested, FleetAdvice, Reason, Resources, Total, Verdict, WorkloadAdvice};
use self::caveat::Caveat;
pub use self::caveat::FleetError;
pub use self::rules::FleetSettings;
use self::workload::Workload;
use crate::Warning;
use crate::series::Demand;

/// Advises every workload in `demand`.
pub fn rightsize(demand: Demand, settings: &FleetSettings) -> Result<FleetAdvice, FleetError> {
    settings.check()?;
    let (workloads, unused) = Workload::gather(demand.series)?;
    let now = workloads.iter().map(Workload::end).max().unwrap_or_default();
    let advise = |workload| (!settings.cancel.is_set()).then(|| rules::advise(workload, now, settings));
    let mut advice: Vec<WorkloadAdvice> = workloads.par_iter().filter_map(advise).collect();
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
    let backtest = backtest::run(&workloads, now, settings);
    let caveats = [
        (!unused.is_empty()).then_some(Caveat::UnusedColumns(unused)),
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
        backtest,
        warnings: demand
            .warnings
            .into_iter()
            .chain(caveats.into_iter().flatten().map(Warning::from))
            .collect(),
    })
}
