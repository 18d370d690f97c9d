//! What if demand grows faster than it has, or a new tenant comes?

use std::str::FromStr;

use super::PlanError;
use crate::demand::TOTAL;
use crate::series::Series;
use crate::units::{ParseError, Quantity, Resource, canonical_name, parse_time};

const YEAR: f64 = 365.25 * 86_400.0;

/// A change to the forecast, written `growth=20%` or `name=acme,add=200,from=2027-03-01`.
#[derive(Debug, Clone, PartialEq)]
pub struct Scenario {
    /// What the answer calls it. By default, its text.
    pub name: String,
    /// The share by which demand grows in a year, on top of the forecast.
    pub growth: f64,
    /// Further demand: of the resource that is named, or of the only one.
    pub additions: Vec<(Option<String>, Quantity)>,
    /// When both begin. By default, now.
    pub from: Option<i64>,
}

impl FromStr for Scenario {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let unreadable = || {
            ParseError(format!(
                "{text:?} is not a scenario such as growth=20% or name=acme,add=200,from=2027-03-01"
            ))
        };
        let mut scenario =
            Self { name: text.trim().to_owned(), growth: 0.0, additions: Vec::new(), from: None };
        let mut has_growth = false;
        for part in text.split(',') {
            let (key, value) = part.split_once('=').ok_or_else(unreadable)?;
            match (canonical_name(key).as_str(), value.trim()) {
                ("name", name) => name.clone_into(&mut scenario.name),
                ("growth", share) => {
                    // A bare 2 could mean 2%, 200% or twice as much.
                    let percent =
                        share.strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
                    let percent = percent.filter(|percent| *percent > -100.0 && *percent <= 1e5);
                    (scenario.growth, has_growth) = (percent.ok_or_else(unreadable)? / 100.0, true);
                }
                ("from", time) => scenario.from = Some(parse_time(time)?),
                ("add", amount) => scenario.additions.push((None, amount.parse()?)),
                (resource, amount) => scenario.additions.push((Some(resource.to_owned()), amount.parse()?)),
            }
        }
        if has_growth || !scenario.additions.is_empty() { Ok(scenario) } else { Err(unreadable()) }
    }
}

/// What a scenario does to one series.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Shift {
    /// The logarithm of the growth in a step.
    rate: f64,
    addition: f64,
    /// The steps from now until it begins. Growth from an earlier date is in the history already.
    delay: f64,
}

impl Shift {
    /// `demand` at `lead`, in the scenario.
    pub(super) fn apply(&self, lead: usize, demand: f64) -> f64 {
        match (lead + 1) as f64 - self.delay {
            steps if steps > 0.0 => (demand * (self.rate * steps).exp() + self.addition).max(0.0),
            _ => demand,
        }
    }
}

impl Scenario {
    /// One for each of `all`. Growth applies to all, and an addition to the total or the only series.
    pub(super) fn shifts(&self, all: &[&Series]) -> Result<Vec<Shift>, PlanError> {
        let shift = |series: &&Series| {
            let seconds = series.step.seconds() as f64;
            let delay = self.from.map_or(0, |from| (from - series.end()).max(0)) as f64 / seconds;
            Shift { rate: self.growth.ln_1p() * seconds / YEAR, addition: 0.0, delay }
        };
        let mut shifts: Vec<Shift> = all.iter().map(shift).collect();
        let has_total = all.iter().any(|series| series.name == TOTAL);
        for (resource, amount) in &self.additions {
            let is_meant = |series: &Series| {
                (series.name == TOTAL || !has_total)
                    && resource.as_ref().is_none_or(|name| {
                        *name == series.resource
                            || (["cpu", "memory", "gpu"].contains(&name.as_str())
                                && Resource::of_name(name) == series.met_by())
                    })
            };
            let meant: Vec<usize> = (0..all.len()).filter(|&index| is_meant(all[index])).collect();
            let [index] = meant[..] else {
                let mut resources: Vec<String> = all.iter().map(|series| series.resource.clone()).collect();
                resources.sort();
                resources.dedup();
                return Err(PlanError::ScenarioSeries(self.name.clone(), resources));
            };
            shifts[index].addition += amount.amount(all[index].unit).ok_or(PlanError::Amount("scenario"))?;
        }
        Ok(shifts)
    }
}
