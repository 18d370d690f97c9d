//! Which series can be planned, and their futures.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::foresight::{self, Foresight};
use super::load::Load;
use super::{Plan, PlanError, PlanSettings, PlanWarning, Supply, replicas};
use crate::Warning;
use crate::forecast::Skipped;
use crate::series::{Demand, Kind, Series, names_remainder};

/// A warning that many series share names this many of them.
const MAX_NAMED: usize = 5;

impl Plan {
    pub(super) fn skip(&mut self, series: &Series, label: String, reason: String) {
        let (name, resource) = (series.name.clone(), series.resource.clone());
        self.skipped.push(Skipped { name, resource, reason: reason.clone() });
        self.warnings.push(PlanWarning::NotPlanned { series: label, reason }.into());
    }
}

/// The series that this supply can meet, with those of one name together.
pub(super) fn suitable(
    demand: &Demand,
    supply: &Supply<'_>,
    settings: &PlanSettings,
    plan: &mut Plan,
) -> Result<Vec<Load>, PlanError> {
    let mut by_name: IndexMap<&str, Vec<Load>> = IndexMap::new();
    for series in &demand.series {
        let (objection, caveat) = match supply {
            Supply::Capacity(_) => (None, None),
            Supply::Nodes(choice) => (choice.objection(series), choice.caveat(series)),
            Supply::Replicas(_) => (replicas::objection(series), None),
        };
        plan.warnings.extend(caveat.map(Warning::from));
        let is_remainder = series.kind == Kind::Memory && names_remainder(&series.resource);
        let remainder = || format!("{} is what is left, and not what is used", series.resource);
        match is_remainder.then(remainder).or(objection) {
            Some(reason) => plan.skip(series, series.resource.clone(), reason),
            None => by_name.entry(&series.name).or_default().push(Load::new(series, settings)),
        }
    }
    match plan.skipped.first() {
        Some(first) if by_name.is_empty() => Err(PlanError::Flags(first.reason.clone())),
        _ => Ok(by_name.into_values().flatten().collect()),
    }
}

/// The loads that have a future, and those futures.
pub(super) fn foresee(
    loads: Vec<Load>,
    settings: &PlanSettings,
    plan: &mut Plan,
) -> Result<(Vec<Load>, Vec<Foresight>), PlanError> {
    let outcomes: Vec<_> = loads.par_iter().map(|load| foresight::ahead(load, settings)).collect();
    let (mut foreseen, mut first_failure) = (Vec::new(), None);
    let mut shared: IndexMap<(String, String), Vec<String>> = IndexMap::new();
    for (load, outcome) in loads.into_iter().zip(outcomes) {
        match outcome {
            Ok(mut foresight) => {
                let steps = load.series.values.iter().flatten().count();
                let is_beyond = steps as f64 * settings.risk < 1.0;
                foresight.warnings.extend(is_beyond.then(|| PlanWarning::RiskBeyondHistory(steps).into()));
                for Warning { code, message } in foresight.warnings.drain(..) {
                    shared.entry((code, message)).or_default().push(load.label());
                }
                foreseen.push((load, foresight));
            }
            Err(error) => {
                first_failure.get_or_insert(format!("{}: {error}", load.label()));
                plan.skip(&load.series, load.label(), error.to_string());
            }
        }
    }
    if foreseen.is_empty() {
        return Err(PlanError::NoForecast(
            first_failure.unwrap_or_else(|| "the source has no demand to plan for".into()),
        ));
    }
    for ((code, message), mut labels) in shared {
        if labels.len() > MAX_NAMED {
            let others = labels.drain(MAX_NAMED - 1..).count();
            labels.push(format!("and {others} more"));
        }
        plan.warnings.push(Warning::new(&code, format!("{}: {message}", labels.join(", "))));
    }
    let is_said = plan.warnings.iter().any(|warning| warning.code == "scraped_peaks");
    if !is_said && foreseen.iter().any(|(load, _)| load.is_fatal) {
        plan.warnings.push(PlanWarning::SampledPeaks.into());
    }
    Ok(foreseen.into_iter().unzip())
}
