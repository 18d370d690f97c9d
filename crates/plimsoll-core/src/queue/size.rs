//! The size of a pool of nodes, and how people write one.

use std::str::FromStr;

use serde::Serialize;

use super::amounts::{scaled, unit};
use super::error::QueueError;
use crate::demand::{Amounts, JobResource};
use crate::sizing::Setting;
use crate::units::{ParseError, Resource, Unit, readable, show_amount, tidy};

/// No cluster has this many cores, GPUs or nodes, and none grows so many times.
const MAX_COUNT: f64 = 1e9;
/// An exbibyte.
const MAX_BYTES: f64 = 1e18;

/// What a cluster or some of its partitions have, as far as that is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct ClusterSize {
    /// Cores.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<f64>,
    /// Memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_mib: Option<f64>,
    /// GPUs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu: Option<f64>,
    /// Nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<f64>,
}

impl std::fmt::Display for ClusterSize {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let count = |amount: f64, noun: &str| {
            format!("{} {noun}{}", readable(amount), if amount == 1.0 { "" } else { "s" })
        };
        let cores = self.cpu.map(|cores| count(cores, "core"));
        let memory = self.memory_mib.map(|memory| show_amount(memory, Some(Unit::MIB)));
        let parts: Vec<String> =
            [cores, memory, self.gpu.map(|gpus| count(gpus, "GPU"))].into_iter().flatten().collect();
        match self.nodes.filter(|_| self.nodes != self.cpu) {
            Some(nodes) => write!(out, "{} ({})", count(nodes, "node"), parts.join(", ")),
            None => out.write_str(&parts.join(", ")),
        }
    }
}

/// A pool's size. Of a resource that is not known it has none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Size {
    pub amounts: Amounts,
    pub nodes: Option<f64>,
}

impl Size {
    /// More or fewer of the same nodes.
    pub(super) fn times(self, factor: f64) -> Self {
        let amounts = JobResource::ALL.map(|resource| scaled(resource, self.amounts[resource], factor));
        Self { amounts: Amounts(amounts), nodes: self.nodes.map(|nodes| tidy(nodes * factor)) }
    }

    /// How many it has of what it is bought in: nodes, or else cores, or else GPUs.
    pub(super) fn count(self) -> f64 {
        let of = |resource| Some(self.amounts[resource] as f64 / unit(resource) as f64).filter(|n| *n > 0.0);
        self.nodes.or(of(JobResource::Cpu)).or(of(JobResource::Gpu)).unwrap_or(1.0)
    }

    /// As [`Self::times`], to the nearest whole node.
    pub(super) fn about(self, factor: f64) -> Self {
        if factor == 1.0 { self } else { self.times((self.count() * factor).round().max(1.0) / self.count()) }
    }

    pub(super) fn sum(sizes: &[Self]) -> Self {
        let amounts = sizes.iter().fold(Amounts::NONE, |sum, size| sum + size.amounts);
        let mut sum = Self { amounts, nodes: sizes.iter().map(|size| size.nodes).sum() };
        if sizes.iter().any(|size| size.amounts[JobResource::Memory] == 0) {
            sum.amounts[JobResource::Memory] = 0;
        }
        sum
    }

    pub(super) fn shown(self) -> ClusterSize {
        let [cpu, bytes, gpu] = JobResource::ALL
            .map(|resource| Some(self.amounts[resource] as f64 / unit(resource) as f64).filter(|n| *n > 0.0));
        ClusterSize { cpu, memory_mib: bytes.map(|bytes| bytes / Unit::MIB.size), gpu, nodes: self.nodes }
    }
}

/// What an amount is of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Measure {
    Of(JobResource),
    Nodes,
    /// Everything alike, as in a bare `+20%`.
    All,
}

/// An amount in quanta or nodes, or a change of one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Change {
    To(f64),
    By(f64),
    Times(f64),
}

impl Change {
    fn of(self, amount: f64) -> f64 {
        match self {
            Self::To(new) => new,
            Self::By(more) => amount + more,
            Self::Times(factor) => amount * factor,
        }
    }
}

/// The amounts that are given for some partitions, or for all.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Part {
    pub partitions: Vec<String>,
    pub changes: Vec<(Measure, Change)>,
}

/// A size or a change of size: `cpu=1200`, `+20%`, `nodes=+8`, or `gpu:nodes=4,short+long:cpu=512,memory=2Ti`.
#[derive(Clone, Debug, PartialEq)]
pub struct SizeSpec(pub(super) Vec<Part>);

/// What a setting such as `memory_mib=512` measures, and how many quanta or nodes it comes to.
pub(super) fn measure(setting: &Setting) -> Option<(Measure, f64)> {
    let amount = setting.value.number()? * Unit::of_name(&setting.name).map_or(1.0, |unit| unit.size);
    let of = |resource| (Measure::Of(resource), amount * unit(resource) as f64);
    match Resource::of_name(&setting.name)? {
        Resource::Memory if Unit::of_name(&setting.name).is_some() => {
            (amount <= MAX_BYTES).then(|| of(JobResource::Memory))
        }
        _ if amount > MAX_COUNT => None,
        Resource::Cpu => Some(of(JobResource::Cpu)),
        Resource::Gpu => Some(of(JobResource::Gpu)),
        Resource::Nodes => Some((Measure::Nodes, amount)),
        Resource::Memory | Resource::Io => None,
    }
}

/// Reads `20%`, `+20%` or `-20%` as a factor.
pub(super) fn parse_percent_change(text: &str) -> Option<f64> {
    let percent: f64 = text.trim().strip_suffix('%')?.trim().parse().ok()?;
    Some(tidy(1.0 + percent / 100.0)).filter(|factor| (0.0..MAX_COUNT).contains(factor))
}

fn parse_change(item: &str) -> Option<(Measure, Change)> {
    let (name, value) = item.split_once('=').map_or((None, item), |(name, value)| (Some(name), value));
    let value = value.trim();
    let read = |amount: &str| measure(&format!("{}={amount}", name?).parse().ok()?);
    if value.ends_with('%') {
        let factor = parse_percent_change(value).filter(|_| value.starts_with(['+', '-']))?;
        return Some((if name.is_some() { read("1")?.0 } else { Measure::All }, Change::Times(factor)));
    }
    let (measure, amount) = read(value.strip_prefix(['+', '-']).unwrap_or(value))?;
    Some(match value.chars().next()? {
        '+' => (measure, Change::By(amount)),
        '-' => (measure, Change::By(-amount)),
        _ => (measure, Change::To(amount)),
    })
}

impl FromStr for SizeSpec {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let mut parts: Vec<Part> = Vec::new();
        for item in text.split(',') {
            let (names, amount) =
                item.rsplit_once(':').map_or((None, item), |(names, rest)| (Some(names), rest));
            let change = parse_change(amount).ok_or_else(|| {
                ParseError(format!(
                    "{item:?} is not an amount of cpu, memory, gpu or nodes; write it like cpu=1200, memory=4Ti, \
                     nodes=+8 or +20%, with PARTITION: before it for one partition"
                ))
            })?;
            match parts.last_mut() {
                Some(part) if names.is_none() && part.changes.iter().any(|other| other.0 == change.0) => {
                    return Err(ParseError(format!(
                        "{text:?} gives one resource twice; give each size by itself"
                    )));
                }
                Some(part) if names.is_none() => part.changes.push(change),
                _ => {
                    let names = names.into_iter().flat_map(|names| names.split('+'));
                    let partitions = names.map(|name| name.trim().to_owned()).collect();
                    parts.push(Part { partitions, changes: vec![change] });
                }
            }
        }
        Ok(Self(parts))
    }
}

impl SizeSpec {
    /// The partitions that it names.
    pub fn partitions(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|part| &part.partitions)
    }
}

impl Part {
    fn change(&self, measure: Measure) -> Option<Change> {
        self.changes.iter().find(|change| change.0 == measure).map(|change| change.1)
    }

    /// The size that it states for today.
    pub(super) fn stated(&self) -> Result<Size, QueueError> {
        let mut size = Size::default();
        for &(measure, change) in &self.changes {
            match (measure, change) {
                (Measure::Of(JobResource::Gpu), Change::To(0.0)) => {}
                (_, Change::To(amount)) if amount < 1.0 => return Err(QueueError::NothingLeft("current")),
                (Measure::Of(resource), Change::To(amount)) => size.amounts[resource] = amount as i64,
                (Measure::Nodes, Change::To(nodes)) => size.nodes = Some(nodes),
                _ => return Err(QueueError::RelativeCurrent),
            }
        }
        Ok(size)
    }

    /// Changes some pools, each in proportion. Nodes or cores take along whatever is not named.
    pub(super) fn apply(&self, sizes: &mut [Size]) -> Result<(), QueueError> {
        let today = Size::sum(sizes);
        let factor = |measure: Measure| {
            let Some(change) = self.change(measure) else { return Ok(None) };
            let (amount, name) = match measure {
                Measure::Of(resource) => (today.amounts[resource] as f64, resource.name()),
                Measure::Nodes => (today.nodes.unwrap_or(0.0), "nodes"),
                Measure::All => (1.0, ""),
            };
            match change.of(amount) / amount {
                _ if amount == 0.0 => Err(QueueError::UnknownToday(name)),
                factor if factor > 0.0 => Ok(Some(factor)),
                _ => Err(QueueError::NothingLeft("capacity")),
            }
        };
        let (all, nodes) = (factor(Measure::All)?, factor(Measure::Nodes)?);
        let own = JobResource::ALL.map(|resource| factor(Measure::Of(resource)));
        let own: Vec<Option<f64>> = own.into_iter().collect::<Result<_, _>>()?;
        for size in sizes {
            let mut new =
                nodes.or(own[0]).map_or(size.about(all.unwrap_or(1.0)), |factor| size.times(factor));
            for (resource, factor) in JobResource::ALL.into_iter().zip(&own) {
                if let Some(factor) = *factor {
                    new.amounts[resource] = scaled(resource, size.amounts[resource], factor);
                }
            }
            *size = new;
        }
        Ok(())
    }
}
