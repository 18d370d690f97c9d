//! Whole-number quantities and times, so that sums do not depend on their order.

use std::ops::{Add, Index, IndexMut, Neg};

use serde::{Deserialize, Serialize};

use crate::units::Unit;

/// Microseconds since the Unix epoch, or since the start of a log with no calendar.
pub type Micros = i64;

/// One second.
pub const SECOND: Micros = 1_000_000;

/// No time or length of a log may pass this (the year 9999), so that sums of a few cannot overflow.
pub const LATEST: Micros = 253_402_300_800 * SECOND;

/// What a job can hold.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum JobResource {
    /// Processors.
    Cpu,
    /// Main memory.
    Memory,
    /// Graphics processors.
    Gpu,
}

impl JobResource {
    /// Every resource, in the order of the answers.
    pub const ALL: [Self; 3] = [Self::Cpu, Self::Memory, Self::Gpu];

    /// The resource's name in answers.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What the numbers of a log count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scale {
    /// Cores, bytes and GPUs.
    #[serde(rename = "absolute")]
    Absolute,
    /// Cores and GPUs, with memory in a unit that the log does not name.
    #[serde(rename = "unnamed_memory")]
    UnnamedMemory,
    /// Shares of the largest machine, as in the Google trace.
    #[serde(rename = "normalised")]
    Normalised,
}

impl Scale {
    /// How many whole quanta make one unit of a resource.
    pub fn quanta(self, resource: JobResource) -> f64 {
        match (self, resource) {
            // The trace has four significant digits, down to about 1e-6.
            (Self::Normalised, _) => 1e10,
            (Self::Absolute, JobResource::Memory) => 1.0,
            // Four decimals suit gigabytes, and leave room for bytes.
            (Self::UnnamedMemory, JobResource::Memory) => 1e4,
            _ => 1e6,
        }
    }

    /// The unit of answers. GPUs are counted, and shares of a machine have none.
    pub fn unit(self, resource: JobResource) -> Option<Unit> {
        match (self, resource) {
            (Self::Absolute | Self::UnnamedMemory, JobResource::Cpu) => Some(Unit::CORES),
            (Self::Absolute, JobResource::Memory) => Some(Unit::GIB),
            _ => None,
        }
    }

    /// What the unit of answers is called.
    pub fn unit_name(self, resource: JobResource) -> &'static str {
        let otherwise = match (self, resource) {
            (Self::Normalised, _) => "machines",
            (_, JobResource::Gpu) => "GPUs",
            _ => "as logged",
        };
        self.unit(resource).map_or(otherwise, |unit| unit.symbol)
    }

    /// A number of quanta in the unit of answers.
    pub fn value(self, resource: JobResource, quanta: f64) -> f64 {
        quanta / (self.quanta(resource) * self.unit(resource).map_or(1.0, |unit| unit.size))
    }

    /// An amount in quanta, or `None` for a number that no single job can hold.
    pub fn quantise(self, resource: JobResource, value: f64) -> Option<i64> {
        /// A hundred petabytes: beyond any machine, and well below overflow.
        const MAX_QUANTA: f64 = 1e17;
        let quanta = value * self.quanta(resource);
        (0.0..=MAX_QUANTA).contains(&quanta).then_some((quanta + 0.5) as i64)
    }
}

/// A number of quanta of each resource. Sums stop at the largest number instead of wrapping.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amounts(pub [i64; 3]);

impl Amounts {
    /// Nothing of any resource.
    pub const NONE: Self = Self([0; 3]);

    /// The larger of each resource.
    pub fn max(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index].max(other.0[index])))
    }

    /// What holding these amounts for a time comes to.
    pub fn over(self, duration: Micros) -> Area {
        Area(self.0.map(|amount| i128::from(amount) * i128::from(duration)))
    }
}

impl Add for Amounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index].saturating_add(other.0[index])))
    }
}

impl Neg for Amounts {
    type Output = Self;

    fn neg(self) -> Self {
        Self(self.0.map(i64::saturating_neg))
    }
}

impl Index<JobResource> for Amounts {
    type Output = i64;

    fn index(&self, resource: JobResource) -> &i64 {
        &self.0[resource as usize]
    }
}

impl IndexMut<JobResource> for Amounts {
    fn index_mut(&mut self, resource: JobResource) -> &mut i64 {
        &mut self.0[resource as usize]
    }
}

/// Quanta times microseconds for each resource. Byte-seconds alone overflow 64 bits on real logs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Area(pub [i128; 3]);

impl Add for Area {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index].saturating_add(other.0[index])))
    }
}

impl Index<JobResource> for Area {
    type Output = i128;

    fn index(&self, resource: JobResource) -> &i128 {
        &self.0[resource as usize]
    }
}

/// Amounts of which some may be unknown. Zero is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Request([i64; 3]);

impl Request {
    const MISSING: i64 = -1;

    /// A request of which nothing is known.
    pub const UNKNOWN: Self = Self([Self::MISSING; 3]);

    /// A request from the quanta of CPU, memory and GPUs.
    pub fn new(quanta: [Option<i64>; 3]) -> Self {
        Self(quanta.map(|amount| amount.unwrap_or(Self::MISSING)))
    }

    /// The quanta of one resource, if known.
    #[inline]
    pub fn get(self, resource: JobResource) -> Option<i64> {
        Some(self.0[resource as usize]).filter(|&amount| amount >= 0)
    }

    /// The amounts, with nothing of what is unknown.
    pub fn amounts(self) -> Amounts {
        Amounts(self.0).max(Amounts::NONE)
    }

    /// This request, with what it lacks taken from another.
    pub fn or(self, other: Self) -> Self {
        Self::new(JobResource::ALL.map(|resource| self.get(resource).or(other.get(resource))))
    }

    /// Only those resources of this request that the other knows too.
    pub fn where_known(self, other: Self) -> Self {
        Self::new(JobResource::ALL.map(|resource| other.get(resource).and(self.get(resource))))
    }
}
