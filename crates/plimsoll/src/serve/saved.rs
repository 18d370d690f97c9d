//! The state files. Their fields' names are the stored names, and they hold none of the planner's types.

use plimsoll_core::units::Step;
use plimsoll_io::saved::SavedFormat;
use serde::{Deserialize, Serialize};

/// A file for each workload, so that a replan writes only its own, and damage costs only one.
pub(super) const STATE_FILE: SavedFormat = SavedFormat { name: "plimsoll-serve-state", version: 1 };

pub(super) const ADVICE_FILE: SavedFormat = SavedFormat { name: "plimsoll-serve-advice", version: 1 };

/// The last good advice for the fleet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Advised {
    pub(super) advised_at: i64,
    /// What the `rightsize` command would have printed as JSON.
    pub(super) json: String,
    pub(super) warnings: usize,
    pub(super) workloads: Vec<AdvisedWorkload>,
}

/// One container or machine. A label that does not apply is empty.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct AdvisedWorkload {
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) kind: String,
    pub(super) controller: String,
    pub(super) container: String,
    pub(super) verdict: String,
    pub(super) current: Amounts,
    pub(super) advised: Amounts,
    pub(super) replicas: f64,
    pub(super) monthly_cost: f64,
    pub(super) monthly_saving: Option<f64>,
}

/// In cores and bytes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Amounts {
    pub(super) cpu_request: Option<f64>,
    pub(super) cpu_limit: Option<f64>,
    pub(super) memory_request: Option<f64>,
    pub(super) memory_limit: Option<f64>,
}

/// The last good plan of a workload.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Planned {
    pub(super) planned_at: i64,
    /// The workload's settings at the time.
    pub(super) settings: u64,
    /// What the `plan` command would have printed as JSON. As text it takes a fraction of a parsed tree's memory.
    pub(super) json: String,
    /// What its report would have been, without its script.
    #[serde(default)]
    pub(super) page: Option<String>,
    pub(super) schedules: Vec<Schedule>,
    /// How many times as long requests take as the model says, and the share of its capacity that a replica keeps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) slowdown: Option<(f64, f64)>,
}

/// A step that was forecast and has since been observed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct ScoredForecast {
    pub(super) time: i64,
    pub(super) forecast: f64,
    pub(super) actual: f64,
}

/// The planned capacity of one series.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Schedule {
    pub(super) name: String,
    pub(super) resource: String,
    pub(super) step: Step,
    /// The end of the last step with data, of those that the plan was made from.
    pub(super) observed_until: i64,
    /// Whether later replans have had nothing newer for this series.
    pub(super) is_carried_over: bool,
    /// The hold time in seconds. A plan applies it within itself, and `past` carries it across replans.
    pub(super) hold: i64,
    /// The steps of earlier plans that are still within the hold time.
    pub(super) past: Vec<Point>,
    pub(super) points: Vec<Point>,
    pub(super) scored: Vec<ScoredForecast>,
}

/// One step of a plan. The names are those of a plan's JSON.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Point {
    pub(super) time: i64,
    pub(super) value: f64,
    pub(super) lower: f64,
    pub(super) upper: f64,
    pub(super) capacity: f64,
    pub(super) count: Option<u64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_whole() {
        let file: serde_json::Value =
            serde_json::from_str(include_str!("../../tests/cli/serve/state-version-1.json")).unwrap();
        let mut content = file["content"].clone();
        content["page"] = "<p>".into();
        assert_eq!(serde_json::to_value(Planned::deserialize(&content).unwrap()).unwrap(), content);
    }
}
