//! What a cluster has, over time.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::amounts::{Amounts, Area, LATEST, Micros};

/// A cluster's size from some moment on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Size {
    pub since: Micros,
    pub amounts: Amounts,
    /// The machines present.
    pub machines: u64,
    /// The machines that have been present at any time so far.
    pub machines_seen: u64,
}

/// A cluster's sizes, in time order. It is empty where the log does not tell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Capacity(Vec<Size>);

/// A machine's arrival, change or removal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MachineEvent {
    /// When it happened.
    pub time: Micros,
    /// The machine's id.
    pub machine: u64,
    /// What the machine has from now on; `None` if it was removed.
    pub amounts: Option<Amounts>,
}

impl Capacity {
    /// A size that never changes. Zero is not known.
    pub fn constant(amounts: Amounts, machines: u64) -> Self {
        Self(vec![Size { since: -LATEST, amounts, machines, machines_seen: machines }])
    }

    /// The sizes that machine events come to. Of two events at one time, the later row holds.
    pub fn of_machines(mut events: Vec<MachineEvent>) -> Self {
        events.sort_by_key(|event| event.time);
        let mut machines: FxHashMap<u64, Option<Amounts>> = FxHashMap::default();
        let mut size = Size::default();
        let sizes = events.chunk_by(|a, b| a.time == b.time).map(|together| {
            for event in together {
                let before = machines.insert(event.machine, event.amounts).flatten();
                size = Size {
                    since: event.time,
                    amounts: size.amounts + event.amounts.unwrap_or_default() + -before.unwrap_or_default(),
                    machines: size.machines + u64::from(event.amounts.is_some())
                        - u64::from(before.is_some()),
                    machines_seen: machines.len() as u64,
                };
            }
            size
        });
        Self(sizes.collect())
    }

    /// The latest amounts and number of machines. Zero is not known.
    pub fn installed(&self) -> Option<(Amounts, u64)> {
        self.0.last().map(|size| (size.amounts, size.machines))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The size just before `time`.
    pub(super) fn before(&self, time: Micros) -> Option<&Size> {
        self.0[..self.0.partition_point(|size| size.since < time)].last()
    }

    /// The integral from `start` to `end`.
    pub(super) fn area(&self, start: Micros, end: Micros) -> Area {
        let ends = self.0.iter().skip(1).map(|size| size.since).chain([end]);
        let pieces = self.0.iter().zip(ends);
        pieces.fold(Area::default(), |area, (size, until)| {
            area + size.amounts.over((until.min(end) - size.since.max(start)).max(0))
        })
    }
}
