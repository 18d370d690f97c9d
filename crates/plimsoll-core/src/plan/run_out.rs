//! When today's capacity runs out, as a distribution.

use serde::Serialize;

use super::paths::Paths;
use crate::units::time_after;

/// Dates are given at the stated risk, and at these chances where they are higher.
const CHANCES: [f64; 3] = [0.25, 0.5, 0.75];

/// When demand first passes today's capacity.
#[derive(Debug, Clone, Serialize)]
pub struct RunOut {
    /// The resource that is likeliest to run out first.
    pub resource: String,
    /// The chance that it happens within the horizon.
    pub chance: f64,
    /// The first is at the stated risk.
    pub dates: Vec<RunOutDate>,
    /// The first date less the lead time. It may be past.
    pub order_by: Option<i64>,
    /// The chance that it has happened by each step, for drawing.
    #[serde(skip)]
    pub chances: Vec<f64>,
}

/// A quantile of the time at which capacity runs out.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct RunOutDate {
    /// The chance that it runs out before `time`.
    pub chance: f64,
    /// The start of a step, unless that lies past the horizon.
    pub time: Option<i64>,
}

/// The first step in which any series passes its capacity.
pub(super) struct FirstShortage {
    /// The chance that it has come by each step.
    chances: Vec<f64>,
    /// The series that it most often is.
    pub(super) series: usize,
}

impl FirstShortage {
    /// A series with no known capacity never runs out.
    pub(super) fn of(paths: &Paths, capacities: &[Option<f64>]) -> Self {
        let firsts = paths.map(|path| {
            let first = |series: usize| {
                let capacity = capacities[series]?;
                Some((path[series].iter().position(|demand| *demand > capacity)?, series))
            };
            (0..path.len()).filter_map(first).min()
        });
        let (mut by_lead, mut by_series) = (vec![0; paths.steps], vec![0; capacities.len()]);
        for &(lead, series) in firsts.iter().flatten() {
            by_lead[lead] += 1;
            by_series[series] += 1;
        }
        let so_far = by_lead.iter().scan(0, |sum, count| {
            *sum += count;
            Some(f64::from(*sum) / firsts.len() as f64)
        });
        let known = (0..capacities.len()).filter(|&series| capacities[series].is_some());
        Self { chances: so_far.collect(), series: known.max_by_key(|&series| by_series[series]).unwrap_or(0) }
    }

    /// The first step by the end of which the chance is above `chance`.
    pub(super) fn lead(&self, chance: f64) -> Option<usize> {
        self.chances.iter().position(|so_far| *so_far > chance)
    }

    /// `first` is the date at the stated risk, which other evidence may have brought forward.
    pub(super) fn describe(
        self,
        resource: String,
        first: RunOutDate,
        lead_time: Option<i64>,
        time: impl Fn(usize) -> i64,
    ) -> RunOut {
        let later = CHANCES.into_iter().filter(|chance| *chance > first.chance);
        let later = later.map(|chance| RunOutDate { chance, time: self.lead(chance).map(&time) });
        RunOut {
            resource,
            chance: self.chances.last().copied().unwrap_or_default(),
            dates: std::iter::once(first).chain(later).collect(),
            order_by: first.time.zip(lead_time).map(|(time, lead_time)| time_after(time, -lead_time)),
            chances: self.chances,
        }
    }
}
