//! The jobs' energy, from the log or from stated power.

use std::str::FromStr;

use serde::Serialize;

use super::caveat::{AccountingError, Caveat};
use super::held::{Held, Runs};
use crate::units::{Choice, ParseError, canonical_name, parse_pair};

const JOULES_PER_KWH: f64 = 3.6e6;
/// A rack's worth, which no node draws.
const MAX_WATTS: f64 = 1e6;

/// What draws power.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "snake_case")]
pub enum Consumer {
    /// A core that a job holds.
    Cpu,
    /// A GPU that a job holds.
    Gpu,
    /// A node that a job runs on.
    Node,
    /// A node that is on and runs nothing.
    IdleNode,
}

/// The power of one thing, written `cpu=10`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Power {
    /// What draws it.
    pub of: Consumer,
    /// The power.
    pub watts: f64,
}

impl FromStr for Power {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (name, amount) = parse_pair(text)?;
        let watts = amount
            .trim_end_matches(['W', 'w'])
            .trim()
            .parse()
            .ok()
            .filter(|watts| (0.0..MAX_WATTS).contains(watts));
        let watts =
            watts.ok_or_else(|| ParseError(format!("{amount:?} is not a number of watts, as in cpu=10")))?;
        Ok(Self { of: Consumer::parse(&canonical_name(&name))?, watts })
    }
}

impl Consumer {
    /// Its power, if that is stated.
    pub fn watts(self, stated: &[Power]) -> Option<f64> {
        stated.iter().rfind(|power| power.of == self).map(|power| power.watts)
    }
}

/// The energy that the jobs took. That of idle nodes and of cooling is not part of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Energy {
    /// The energy.
    pub kwh: f64,
    /// The share of it that is from the log, and not from stated power.
    pub logged_share: f64,
    /// What it costs, which is no part of the charges.
    pub cost: Option<f64>,
}

/// The stated watts of a core, a GPU and a node.
pub(super) struct Meter([Option<f64>; 3]);

impl Meter {
    pub(super) fn new(stated: &[Power]) -> Self {
        Self([Consumer::Cpu, Consumer::Gpu, Consumer::Node].map(|consumer| consumer.watts(stated)))
    }

    /// A job's logged energy is spread evenly over its run.
    fn logged(held: Held<'_>) -> Option<f64> {
        let share = (held.end - held.start) as f64 / (held.job.end? - held.job.start?) as f64;
        Some(share * held.job.details.joules? as f64 / JOULES_PER_KWH)
    }

    pub(super) fn kwh(&self, held: Held<'_>) -> Option<f64> {
        Self::logged(held).or_else(|| {
            let [cpu, _, gpu] = held.hours();
            let hours = [
                Some(cpu),
                Some(gpu),
                held.job.details.nodes.map(|nodes| f64::from(nodes) * held.length_in_hours()),
            ];
            self.0
                .into_iter()
                .zip(hours)
                .filter_map(|(watts, hours)| Some(watts? * hours? / 1000.0))
                .reduce(|sum, kwh| sum + kwh)
        })
    }

    pub(super) fn total(
        &self,
        runs: &Runs<'_>,
        per_kwh: Option<f64>,
        caveats: &mut Vec<Caveat>,
    ) -> Result<Option<Energy>, AccountingError> {
        if self.0[2].is_some() && runs.iter().all(|held| held.job.details.nodes.is_none()) {
            return Err(AccountingError::NoNodes);
        }
        let Some(kwh) = runs.iter().filter_map(|held| self.kwh(held)).reduce(|sum, kwh| sum + kwh) else {
            return Ok(None);
        };
        let lacking = runs.iter().filter(|&held| self.kwh(held).is_none()).count();
        caveats.extend((lacking > 0).then_some(Caveat::EnergyIncomplete(lacking)));
        let logged = runs.iter().filter_map(Self::logged).fold(0.0, |sum, kwh| sum + kwh);
        let logged_share = if kwh > 0.0 { logged / kwh } else { 0.0 };
        Ok(Some(Energy { kwh, logged_share, cost: per_kwh.map(|price| price * kwh) }))
    }
}
