//! The usage of one resource by one group of containers, combined across pods slice by slice.

use std::collections::BTreeMap;

use plimsoll_io::prometheus::{Grid, History, Steps};

use super::Pods;
use super::inventory::Instance;

/// Which statistic of a slice a query gives.
#[derive(Clone, Copy)]
pub(super) enum Statistic {
    Mean,
    Peak,
}

pub(super) struct Usage {
    pods: Pods,
    means: Vec<Option<f64>>,
    peaks: Vec<Option<f64>>,
    /// The slices with a reading that cannot be true, and that reading.
    pub(super) impossible: BTreeMap<usize, f64>,
    /// The last slice in which each instance ran.
    pub(super) last_seen: BTreeMap<Instance, usize>,
}

impl Usage {
    pub(super) fn new(pods: Pods, slices: Grid) -> Self {
        let empty = vec![None; slices.count];
        Self {
            pods,
            means: empty.clone(),
            peaks: empty,
            impossible: BTreeMap::new(),
            last_seen: BTreeMap::new(),
        }
    }

    pub(super) fn add(&mut self, statistic: Statistic, slice: usize, value: f64) {
        let slices = match statistic {
            Statistic::Mean => &mut self.means,
            Statistic::Peak => &mut self.peaks,
        };
        if let Some(slot) = slices.get_mut(slice) {
            *slot = Some(slot.map_or(value, |others| self.pods.combine(others, value)));
        }
    }

    /// Adds another group's usage to this total.
    pub(super) fn include(&mut self, part: &Self) {
        for (statistic, values) in [(Statistic::Mean, &part.means), (Statistic::Peak, &part.peaks)] {
            for (slice, value) in values.iter().enumerate() {
                value.iter().for_each(|value| self.add(statistic, slice, *value));
            }
        }
        self.impossible.extend(&part.impossible);
        self.last_seen.extend(part.last_seen.clone());
    }

    /// The instances that ran in the last slice in which any did.
    pub(super) fn latest_instances(&self) -> impl Iterator<Item = &Instance> {
        let latest = self.last_seen.values().max();
        self.last_seen.iter().filter(move |(_, slice)| Some(*slice) == latest).map(|(instance, _)| instance)
    }

    /// Folds the slices into steps. A slice with an impossible reading is left out whole, since
    /// the other pods alone would understate it.
    pub(super) fn steps(&self, slices: Grid, history: &History) -> Steps {
        let mut steps = Steps::new(history);
        for (slice, (mean, peak)) in self.means.iter().zip(&self.peaks).enumerate() {
            if let Some(mean) = mean.filter(|_| !self.impossible.contains_key(&slice)) {
                let step = history.step_ending_by(slices.time(slice));
                steps.add(step, mean);
                steps.add_peak(step, peak.unwrap_or(mean));
            }
        }
        steps
    }
}
