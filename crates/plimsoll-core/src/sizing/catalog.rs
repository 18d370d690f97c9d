//! Machines that can be bought, and the resources in an allocation.

use super::{Allocation, SizingError};
use crate::units::{Resource, Unit};

/// One row of a price list.
#[derive(Debug, Clone, PartialEq)]
pub struct MachineType {
    /// What the provider calls it.
    pub name: String,
    /// The cores that it can sustain, which for a shared-core type are fewer than it shows.
    pub cores: f64,
    /// Its memory.
    pub memory_mib: f64,
    /// Its accelerators.
    pub gpus: f64,
    /// Its price for an hour.
    pub price: f64,
    /// Whether it shares physical cores with other tenants.
    pub is_shared_core: bool,
}

impl MachineType {
    /// A type as listed, by its name and then any others that the list has for it.
    ///
    /// Shared-core types are known by name, and given the cores that they can sustain.
    pub fn new(names: &[&str], listed_cores: f64, memory_mib: f64, gpus: f64, price: f64) -> Self {
        let sustained = names.iter().find_map(|name| sustained_cores(&name.to_lowercase(), listed_cores));
        Self {
            name: names.first().copied().unwrap_or_default().to_owned(),
            cores: sustained.map_or(listed_cores, |cores| cores.min(listed_cores)),
            memory_mib,
            gpus,
            price,
            is_shared_core: sustained.is_some() || listed_cores < 1.0,
        }
    }

    /// Whether its name is that of an Arm type of Amazon's, Azure's or Google's.
    pub fn is_arm(&self) -> bool {
        let name = self.name.to_lowercase();
        let azure = name.strip_prefix("standard").map(|size| size.trim_start_matches(['_', ' ']));
        let family = azure.unwrap_or(&name).split(['.', '-', '_', ' ']).next().unwrap_or_default();
        // What follows the first number, as the `gd` of `m7gd` or the `pds` of `D4pds`.
        let traits = family.trim_start_matches(char::is_alphabetic).trim_start_matches(char::is_numeric);
        match azure.is_some() || name.contains("_v") || name.contains(" v") {
            true => traits.starts_with('p'),
            false => traits.starts_with('g') || ["a1", "t2a", "c4a", "n4a"].contains(&family),
        }
    }

    /// How much of `resource` it has, in cores, bytes or devices.
    pub fn amount(&self, resource: Resource) -> Option<f64> {
        match resource {
            Resource::Cpu => Some(self.cores),
            Resource::Memory => Some(self.memory_mib * Unit::MIB.size),
            Resource::Gpu => Some(self.gpus),
            Resource::Io | Resource::Nodes => None,
        }
    }
}

/// The cores that a shared-core type can sustain, whether it is called `t3.large`, `db.t3.large` or `T3 Large`.
fn sustained_cores(name: &str, listed: f64) -> Option<f64> {
    let words: Vec<&str> =
        name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    (0..words.len()).find_map(|start| {
        let (family, rest) = (words[start], &words[start + 1..]);
        let share = amazon_share(family, rest).or_else(|| azure_share(family, rest));
        share.map(|share| share * listed).or_else(|| google_cores(family, rest))
    })
}

/// Amazon's baseline utilisation per vCPU of T instances.
fn amazon_share(family: &str, rest: &[&str]) -> Option<f64> {
    if !["t1", "t2", "t3", "t3a", "t4g"].contains(&family) {
        return None;
    }
    let has = |word: &str| rest.contains(&word);
    let (is_double, is_extra) = (has("2xlarge") || has("double"), has("xlarge") || has("extra"));
    if is_double || is_extra {
        return Some(if family != "t2" {
            0.4
        } else if is_double {
            0.17
        } else {
            0.225
        });
    }
    let sizes = [("nano", 0.05), ("micro", 0.1), ("small", 0.2), ("medium", 0.2), ("large", 0.3)];
    sizes.into_iter().find(|(size, _)| has(size)).map(|pair| pair.1)
}

/// Azure's base CPU performance of the B series, as in `Standard_B2ms` and `Standard_B4als_v2`.
fn azure_share(size: &str, rest: &[&str]) -> Option<f64> {
    let is_v2 = size.ends_with("v2") || rest.first() == Some(&"v2");
    let size = size.trim_end_matches("v2").strip_prefix('b')?;
    let (cores, letters) = size.split_at(size.find(|letter: char| !letter.is_ascii_digit())?);
    Some(match (is_v2, cores.parse::<u32>().ok()?, letters.trim_start_matches(['a', 'p'])) {
        (true, _, "ts") | (false, 1, "ms") | (false, 2, "s") => 0.2,
        (true, _, "ls") | (false, 2, "ms") => 0.3,
        (true, _, "s") => 0.4,
        (false, 1, "ls") => 0.05,
        (false, 1, "s") => 0.1,
        (false, 4, "ms") => 0.225,
        (false, _, "ms") => 0.17,
        _ => return None,
    })
}

/// From Google's tables of shared-core VMs.
fn google_cores(family: &str, rest: &[&str]) -> Option<f64> {
    match (family, *rest.first()?) {
        ("f1", "micro") => Some(0.2),
        ("e2", "micro") => Some(0.25),
        ("g1" | "e2", "small") => Some(0.5),
        ("e2", "medium") => Some(1.0),
        _ => None,
    }
}

/// An allocation in the terms that schedulers use.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Shape {
    /// Cores.
    pub cores: Option<f64>,
    /// Whole mebibytes, rounded up.
    pub memory_mib: Option<f64>,
    /// Accelerators.
    pub gpus: Option<f64>,
    /// How many of these.
    pub nodes: Option<f64>,
}

impl Shape {
    /// Converts an allocation, or says why it is not one container's.
    pub fn of(allocation: &Allocation) -> Result<Self, String> {
        Self::try_from(allocation).map_err(|error| error.to_string())
    }
}

impl TryFrom<&Allocation> for Shape {
    type Error = SizingError;

    fn try_from(allocation: &Allocation) -> Result<Self, SizingError> {
        let mut shape = Self::default();
        for (name, amount) in allocation.iter().filter_map(|(name, value)| Some((name, value.number()?))) {
            let in_unit = |to: Unit| {
                Unit::of_name(name).and_then(|unit| unit.convert(amount, to)).map(crate::units::tidy)
            };
            let (slot, amount) = match Resource::of_name(name) {
                Some(Resource::Cpu) => (&mut shape.cores, in_unit(Unit::CORES).unwrap_or(amount)),
                Some(Resource::Memory) => {
                    let unknown = || SizingError::UnknownUnit(name.clone());
                    (&mut shape.memory_mib, in_unit(Unit::MIB).ok_or_else(unknown)?.ceil())
                }
                Some(Resource::Gpu) => (&mut shape.gpus, amount),
                Some(Resource::Nodes) => (&mut shape.nodes, amount),
                Some(Resource::Io) | None => continue,
            };
            if slot.replace(amount).is_some() {
                return Err(SizingError::RepeatedResource(name.clone()));
            }
        }
        Ok(shape)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arm_types_are_known_by_name() {
        let is_arm = |name: &str| MachineType::new(&[name], 4.0, 8192.0, 0.0, 1.0).is_arm();
        let arm =
            "m7g.large c6gn.xlarge im4gn.large g5g.xlarge a1.large t2a-standard-4 Standard_D4pds_v5 E8ps_v6";
        let x86 =
            "m7i.large m7a.large g4dn.xlarge p4d.24xlarge g2-standard-4 a2-highgpu-1g Standard_D4ads_v5 big";
        assert!(arm.split(' ').all(is_arm) && !x86.split(' ').any(is_arm));
    }
}
