//! What a series' numbers mean, as far as its name and unit say.

use std::str::FromStr;

use serde::Serialize;

use crate::units::{self, Choice, Dimension, ParseError, Resource, Unit, canonical_name, rate_period};

/// What a series' numbers mean.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    strum::VariantArray,
    strum::IntoStaticStr,
    strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// An amount in use at a moment, such as cores. Too little slows the work.
    Level,
    /// A level of memory or storage. Too little kills the work.
    Memory,
    /// An amount per second, minute, hour or day.
    Rate,
    /// The number of events in each step.
    Count,
    /// A running total. The series holds its increase in each step.
    Counter,
}

/// Bytes that moved, and are not held.
const TRAFFIC: [&str; 24] = [
    "sent",
    "received",
    "recv",
    "rx",
    "tx",
    "in",
    "out",
    "read",
    "reads",
    "write",
    "writes",
    "written",
    "transmit",
    "transmitted",
    "receive",
    "transferred",
    "traffic",
    "net",
    "network",
    "egress",
    "ingress",
    "throughput",
    "bandwidth",
    "io",
];
/// Things that happen, and so can be counted since a start. Requests are too, except of memory.
const EVENTS: [&str; 14] = [
    "queries",
    "questions",
    "hits",
    "errors",
    "packets",
    "messages",
    "events",
    "calls",
    "transactions",
    "commands",
    "operations",
    "ops",
    "faults",
    "accesses",
];
/// Things that exist, whose number may also only grow.
const STOCKS: [&str; 16] = [
    "users",
    "subscribers",
    "customers",
    "accounts",
    "members",
    "tenants",
    "devices",
    "files",
    "objects",
    "size",
    "depth",
    "backlog",
    "queue",
    "used",
    "active",
    "open",
];
/// Plain words, and the kernel's.
const RUNNING_TOTALS: [&str; 7] = ["counter", "cumulative", "cum", "since", "usec", "jiffies", "ticks"];

fn words(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty())
}

fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).any(|word| wanted.contains(&word))
}

/// Whether a canonical name speaks of memory.
pub(crate) fn names_memory(name: &str) -> bool {
    units::names_memory(name) && !has_word(name, &EVENTS)
}

/// Whether a canonical name says that its values are a running total, as Prometheus, SNMP and Docker name theirs.
pub(crate) fn names_running_total(name: &str) -> bool {
    let is_known = ["net_in", "net_out", "block_in", "block_out", "cpu_seconds", "cpu_time"]
        .iter()
        .any(|start| name.starts_with(start));
    has_word(name, &RUNNING_TOTALS) || name.ends_with("_total") || name.contains("octets") || is_known
}

/// Whether a canonical name speaks of how many things there are.
pub(crate) fn names_stock(name: &str) -> bool {
    has_word(name, &STOCKS)
}

/// Whether a canonical name speaks of what is left, and not of what is used.
pub(crate) fn names_remainder(name: &str) -> bool {
    ["free", "avail", "unused", "remaining"].iter().any(|word| name.contains(word))
}

/// Whether a canonical name speaks of events, traffic or sums, which may be counted per step or since a start.
pub(crate) fn names_events(name: &str) -> bool {
    has_word(name, &EVENTS)
        || name.contains("request")
        || name.starts_with("total_")
        || has_word(name, &TRAFFIC)
}

impl Kind {
    /// The kind that a canonical name and a unit imply. A counter is known only by its values.
    pub fn of(name: &str, unit: Option<Unit>) -> Self {
        let dimension = unit.map(|unit| unit.dimension);
        let is_bytes = dimension == Some(Dimension::Bytes) || (unit.is_none() && has_word(name, &["bytes"]));
        // "In use" is no direction of traffic.
        let has_moved = has_word(name, &TRAFFIC) && !name.contains("in_use");
        if rate_period(name).is_some() || has_word(name, &["rate"]) {
            Self::Rate
        } else if (names_memory(name) && (is_bytes || unit.is_none())) || (is_bytes && !has_moved) {
            Self::Memory
        } else {
            Self::Level
        }
    }

    /// Whether a value is what happened in its whole step, so that a longer step holds more.
    pub fn is_per_step(self) -> bool {
        matches!(self, Self::Count | Self::Counter)
    }

    /// Whether values of this kind, name and unit may be counts, though nobody said so.
    pub(crate) fn may_be_count(self, name: &str, unit: Option<Unit>) -> bool {
        let is_amount = Resource::of_name(name).is_some() || name.contains("percent");
        let is_bare = unit.is_none_or(|unit| unit.dimension == Dimension::Bytes);
        self == Self::Count || (self == Self::Level && is_bare && !is_amount)
    }
}

/// The user's word on a kind, written `counter` for every series or `bytes_sent=counter` for one resource.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StatedKind {
    /// The resource that it is about, or `None` for all.
    pub resource: Option<String>,
    /// The kind.
    pub kind: Kind,
}

impl StatedKind {
    /// The kind that was stated for `resource`. Its own comes before one for all.
    pub fn find(stated: &[Self], resource: &str) -> Option<Kind> {
        let about = |name: Option<&str>| stated.iter().rfind(|one| one.resource.as_deref() == name);
        about(Some(resource)).or_else(|| about(None)).map(|one| one.kind)
    }
}

impl FromStr for StatedKind {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (resource, word) = text.rsplit_once('=').map_or((None, text), |(name, word)| (Some(name), word));
        Ok(Self { resource: resource.map(canonical_name), kind: Kind::parse(word.trim())? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_units_give_kinds() {
        let kinds = [
            (Kind::Memory, "kbmemused vmrss rss_gib heap_used_gib working_set disk_used_gb bytes_in_use"),
            (Kind::Memory, "percent_memused memory_requests_mib used_bytes_avg memcached_bytes memory"),
            (Kind::Rate, "requests_per_min disk_read_kb_per_s qps memory_mib_per_s req/min request_rate"),
            (Kind::Level, "cpu members memcached_connections network_in_bytes sent_bytes memory_latency_ms"),
            (Kind::Level, "value memory_errors cpu_per_node"),
        ];
        for (kind, names) in kinds {
            names.split(' ').for_each(|name| assert_eq!(Kind::of(name, Unit::of_name(name)), kind, "{name}"));
        }
    }
}
