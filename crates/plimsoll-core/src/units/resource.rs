//! Which inputs are things that one can buy more of.

use serde::{Deserialize, Serialize};

use super::{Dimension, Unit};

/// Parts of words, since tools write `kbmemused`, `VmRSS` and `HeapInuse`.
const MEMORY_STEMS: &str = "mem rss heap workingset resident";
/// Words that hold such a stem by chance.
const NOT_MEMORY: &str = "member memcache cheap president";
/// As ps, top, sar, `/proc`, Java and nvidia-smi have them.
const MEMORY_WORDS: &str = "ram vram vsz pss uss swap kbcommit kbactive fb res rsz vsize virt shr wss anon hwm \
    vmhwm vmpeak vmsize xmx xms";
/// With one of these, a name is about something else that memory has, or `res` is a response.
const NOT_AMOUNTS: &str = "latency bandwidth clock feed time code";

/// Whether a canonical name speaks of an amount of memory, be it given or used.
pub fn names_memory(name: &str) -> bool {
    let words = || name.split(|letter: char| !letter.is_alphabetic());
    let has = |list: &str| words().any(|word| list.split(' ').any(|known| known == word));
    let holds = |word: &str, stems: &str| stems.split(' ').any(|stem| word.contains(stem));
    let has_stem = words().any(|word| holds(word, MEMORY_STEMS) && !holds(word, NOT_MEMORY));
    (has_stem || has(MEMORY_WORDS) || name.contains("working_set")) && !has(NOT_AMOUNTS)
}

/// Something that a workload is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    /// Processor time.
    Cpu,
    /// Memory.
    Memory,
    /// A limit on I/O operations or bandwidth.
    Io,
    /// Accelerators.
    Gpu,
    /// Machines or replicas.
    Nodes,
}

impl Resource {
    /// The resource that a canonical name speaks of, if any.
    pub fn of_name(name: &str) -> Option<Self> {
        let words: Vec<&str> = name.split(|letter: char| !letter.is_alphabetic()).collect();
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        let is_time = Unit::of_name(name).is_some_and(|unit| unit.dimension == Dimension::Seconds);
        if is_time || has(&["latency", "neighbour", "neighbor", "mode", "type", "model", "family"]) {
            None
        } else if has(&["iops", "bps", "bandwidth"]) {
            Some(Self::Io)
        } else if has(&["gpu", "gpus"]) {
            Some(Self::Gpu)
        } else if has(&["memory", "mem", "ram"]) {
            Some(Self::Memory)
        } else if has(&["cpu", "cpus", "vcpu", "vcpus", "cores", "millicores", "mcpu"]) {
            Some(Self::Cpu)
        } else if has(&["nodes", "replicas", "instances", "machines"]) || name == "node_count" {
            Some(Self::Nodes)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_resources() {
        for (name, resource) in [
            ("vnf1cpu", Some(Resource::Cpu)),
            ("vcpus_per_node", Some(Resource::Cpu)),
            ("memory_gib_per_node", Some(Resource::Memory)),
            ("read_iops", Some(Resource::Io)),
            ("nodes", Some(Resource::Nodes)),
            ("io_latency_ms", None),
            ("data_size_mb", None),
            ("gpu_mode", None),
        ] {
            assert_eq!(Resource::of_name(name), resource, "{name}");
        }
    }
}
