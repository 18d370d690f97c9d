//! The answer of `usage`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::backtest::SuggestionBacktest;
use super::charges::Charges;
use super::energy::Energy;
use super::replay::SwitchingOff;
use super::suggestions::Suggestion;
use super::waste::Usage;
use crate::Warning;
use crate::demand::JobResource;
use crate::queue::WaitChange;

/// Waste, charges and energy.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct UsageReport {
    /// The first moment that counts, in Unix seconds.
    pub start: i64,
    /// The last.
    pub end: i64,
    /// The unit of each resource that was held.
    pub units: BTreeMap<JobResource, &'static str>,
    /// CPU, or GPUs in a log that has only those.
    #[serde(skip)]
    pub main_resource: JobResource,
    /// All jobs.
    pub total: Usage,
    /// Each user's, with the largest wasted charge first.
    pub users: Vec<Usage>,
    /// Each account's.
    pub accounts: Vec<Usage>,
    /// Each user cluster's.
    pub clusters: Vec<Usage>,
    /// The charges by account and month.
    pub charges: Charges,
    /// The jobs' energy, if it is logged or their power is stated.
    pub energy: Option<Energy>,
    /// The chance that a suggestion kills a job that would have finished.
    pub risk: f64,
    /// Smaller requests for recurring jobs, with the one that frees the most first.
    pub suggestions: Vec<Suggestion>,
    /// How such suggestions did on the past.
    pub backtest: Option<SuggestionBacktest>,
    /// Everyone's waits if all were followed, where the log is replayed.
    pub waits_with_suggestions: Option<WaitChange>,
    /// What switching idle nodes off would do, where the log is replayed and their power is stated.
    pub switching_off: Option<SwitchingOff>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// A table of the answer.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub enum UsageTable {
    /// A row for each account and month.
    Charges,
    /// Each user's waste.
    Users,
    /// Each account's waste.
    Accounts,
    /// Each user cluster's waste.
    Clusters,
    /// A row for each recurring job that could ask for less.
    Suggestions,
}
