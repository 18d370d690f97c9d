//! CPU, memory, GPUs and pods in whole small units, so that sums are exact.

use std::array::from_fn;
use std::iter::Sum;
use std::ops::{Add, Sub};

use crate::fleet::nodes::Allocatable;
use crate::units::tidy;

pub(super) const CPU: usize = 0;
pub(super) const MEMORY: usize = 1;
pub(super) const GPUS: usize = 2;
pub(super) const PODS: usize = 3;
/// The units in a core, a MiB, a GPU and a pod.
const UNITS: [f64; 4] = [1000.0, 1024.0, 1000.0, 1.0];
/// More than any machine has. Millions of these still add up without overflow.
pub(super) const UNLIMITED: i64 = 1 << 40;

/// What a pod needs or a node has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Amounts(pub(super) [i64; 4]);

impl Amounts {
    fn rounded(figures: [f64; 4], round: fn(f64) -> f64) -> Self {
        Self(from_fn(|part| (round(tidy(figures[part] * UNITS[part])) as i64).clamp(0, UNLIMITED)))
    }

    /// From cores, MiB, GPUs and pods, rounded up.
    pub(super) fn needed(figures: [f64; 4]) -> Self {
        Self::rounded(figures, f64::ceil)
    }

    /// A node's, rounded down.
    pub(super) fn offered(node: Allocatable) -> Self {
        let pods = if node.pods > 0.0 { node.pods } else { UNLIMITED as f64 };
        Self::rounded([node.cpu, node.memory_mib, node.gpus, pods], f64::floor)
    }

    /// One part, in cores, MiB, GPUs or pods.
    pub(super) fn get(self, part: usize) -> f64 {
        self.0[part] as f64 / UNITS[part]
    }

    /// As an answer states it, with zero for no limit on pods.
    pub(super) fn figures(self) -> Allocatable {
        let pods = if self.0[PODS] < UNLIMITED / 2 { self.get(PODS) } else { 0.0 };
        Allocatable { cpu: self.get(CPU), memory_mib: self.get(MEMORY), gpus: self.get(GPUS), pods }
    }

    pub(super) fn fits(self, room: Self) -> bool {
        let ([a, b, c, d], [w, x, y, z]) = (self.0, room.0);
        a <= w && b <= x && c <= y && d <= z
    }

    /// The share of `whole` that each part takes.
    pub(super) fn shares(self, whole: Self) -> [f64; 4] {
        from_fn(|part| self.0[part] as f64 / whole.0[part].max(1) as f64)
    }

    /// The largest of those shares.
    pub(super) fn share(self, whole: Self) -> f64 {
        self.shares(whole).into_iter().fold(0.0, f64::max)
    }

    pub(super) fn each(self, other: Self, join: fn(i64, i64) -> i64) -> Self {
        Self(from_fn(|part| join(self.0[part], other.0[part])))
    }
}

impl Add for Amounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let ([a, b, c, d], [w, x, y, z]) = (self.0, other.0);
        Self([a + w, b + x, c + y, d + z])
    }
}

impl Sub for Amounts {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        let ([a, b, c, d], [w, x, y, z]) = (self.0, other.0);
        Self([a - w, b - x, c - y, d - z])
    }
}

impl Sum for Amounts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}
