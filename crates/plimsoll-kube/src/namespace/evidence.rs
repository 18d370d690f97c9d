//! What the history shows of one container, across all the pods of its workload.

use std::collections::BTreeMap;

use plimsoll_core::fleet;
use plimsoll_core::series::OomKill;
use plimsoll_core::units::Step;
use plimsoll_io::prometheus::Grid;

use super::owners::Pod;
use super::usage::Usage;
use crate::snapshot::Object;

/// The same container in every pod of a workload.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Group {
    pub(super) workload: Object,
    pub(super) container: String,
}

impl Group {
    /// The name of its series: `deployment/web/app`.
    pub(super) fn name(&self) -> String {
        format!("{}/{}", self.workload.path(), self.container)
    }
}

/// The slices in which a container of one pod was seen.
#[derive(Clone, Copy)]
pub(super) struct Seen {
    pub(super) first: usize,
    pub(super) last: usize,
    /// How many have a reading of CPU, and how many one of memory.
    pub(super) counts: [usize; 2],
}

#[derive(Default)]
pub(super) struct Evidence {
    /// CPU and memory, as series need them.
    pub(super) series: [Option<Usage>; 2],
    /// The busiest pod's cores, as a fleet needs them.
    pub(super) cpu: Values,
    /// All pods' cores.
    pub(super) total_cpu: Values,
    /// The fullest pod's MiB.
    pub(super) memory: Values,
    /// The peak cores of pods that were starting, by slice.
    pub(super) startup: BTreeMap<usize, f64>,
    /// The slices with a reading of CPU that cannot be true, and that reading.
    pub(super) impossible: BTreeMap<usize, f64>,
    pub(super) pods: BTreeMap<Pod, Seen>,
    pub(super) kills: Vec<OomKill>,
}

impl Evidence {
    pub(super) fn see(&mut self, pod: Pod, first: usize, last: usize) -> &mut Seen {
        let seen = self.pods.entry(pod).or_insert(Seen { first, last, counts: [0; 2] });
        (seen.first, seen.last) = (seen.first.min(first), seen.last.max(last));
        seen
    }

    pub(super) fn first_slice(&self) -> Option<usize> {
        self.pods.values().map(|seen| seen.first).min()
    }

    pub(super) fn last_slice(&self) -> Option<usize> {
        self.pods.values().map(|seen| seen.last).max()
    }

    /// The pods that ran in the last slice in which any did.
    pub(super) fn latest_pods(&self) -> impl Iterator<Item = &Pod> {
        let latest = self.last_slice();
        self.pods.iter().filter(move |(_, seen)| Some(seen.last) == latest).map(|(pod, _)| pod)
    }
}

/// One value for each slice, NaN where there is none. It takes no memory until it has a value.
#[derive(Default)]
pub(super) struct Values(Vec<f32>);

impl Values {
    /// Takes in one pod's `samples`, times `scale`.
    pub(super) fn add(
        &mut self,
        slices: Grid,
        samples: &[(usize, f64)],
        scale: f64,
        combine: fn(f32, f32) -> f32,
    ) {
        self.0.resize(slices.count, f32::NAN);
        for &(slice, value) in samples {
            let (slot, value) = (&mut self.0[slice], (value * scale) as f32);
            *slot = if slot.is_nan() { value } else { combine(*slot, value) };
        }
    }

    /// Hands over the values from the first on, without those of the `impossible` slices.
    pub(super) fn take(&mut self, slices: Grid, impossible: &BTreeMap<usize, f64>) -> Option<fleet::Usage> {
        let mut values = std::mem::take(&mut self.0);
        for slice in impossible.keys() {
            *values.get_mut(*slice)? = f32::NAN;
        }
        let first = values.iter().position(|value| !value.is_nan())?;
        values.drain(..first);
        values.shrink_to_fit();
        let step = Step::try_from(slices.every).ok()?;
        Some(fleet::Usage { start: slices.time(first) - slices.every, step, values })
    }
}
