//! The means and peaks of one resource for one group of containers, combined across pods slice by slice.

use std::collections::BTreeMap;

use plimsoll_io::prometheus::{Grid, History, Steps};

use super::Pods;

/// Which statistic of a slice a query gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Statistic {
    Mean,
    Peak,
}

pub(super) struct Usage {
    pods: Pods,
    /// NaN where no pod ran.
    means: Vec<f64>,
    peaks: Vec<f64>,
    /// How many pods ran.
    pub(super) counts: Vec<u16>,
}

impl Usage {
    pub(super) fn new(pods: Pods, slices: Grid) -> Self {
        let empty = vec![f64::NAN; slices.count];
        Self { pods, means: empty.clone(), peaks: empty, counts: vec![0; slices.count] }
    }

    pub(super) fn add(&mut self, statistic: Statistic, slice: usize, value: f64) {
        let slot = match statistic {
            Statistic::Mean => {
                self.counts[slice] = self.counts[slice].saturating_add(1);
                &mut self.means[slice]
            }
            Statistic::Peak => &mut self.peaks[slice],
        };
        *slot = if slot.is_nan() { value } else { self.pods.combine(*slot, value) };
    }

    /// Adds another group's usage to this total.
    pub(super) fn include(&mut self, part: &Self) {
        for (statistic, values) in [(Statistic::Mean, &part.means), (Statistic::Peak, &part.peaks)] {
            for (slice, value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                self.add(statistic, slice, *value);
            }
        }
    }

    /// Raises each slice in which anything ran to its amount in `least`.
    pub(super) fn raise_to(&mut self, least: &[f64]) {
        for values in [&mut self.means, &mut self.peaks] {
            let known = values.iter_mut().zip(least).filter(|(value, _)| !value.is_nan());
            known.for_each(|(value, least)| *value = value.max(*least));
        }
    }

    /// Folds the slices into steps. A slice with an `impossible` reading is left out whole, since
    /// the other pods alone would understate it.
    pub(super) fn steps(&self, slices: Grid, history: &History, impossible: &BTreeMap<usize, f64>) -> Steps {
        let mut steps = Steps::new(history);
        for (slice, (mean, peak)) in self.means.iter().zip(&self.peaks).enumerate() {
            if !mean.is_nan() && !impossible.contains_key(&slice) {
                let step = history.step_ending_by(slices.time(slice));
                steps.add(step, *mean);
                steps.add_peak(step, peak.max(*mean));
            }
        }
        steps
    }
}
