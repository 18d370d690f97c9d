//! `usage`.

use std::path::PathBuf;

use plimsoll_core::accounting::{self, Power, UsageReport, UsageSettings};
use plimsoll_core::sizing::Price;
use plimsoll_core::users::{Method, cluster_users};
use plimsoll_io::source::{self, SourceError};

use super::source::cluster_settings;
use super::{Common, Control, Error, Reading, RequestError, Stage};

/// What [`usage`] is asked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct UsageRequest {
    /// A job log.
    pub logs: Vec<PathBuf>,
    /// What an hour of each resource or of Slurm's billing costs, and a kWh.
    pub prices: Vec<Price>,
    /// The power of what jobs hold, and of an idle node.
    pub power: Vec<Power>,
    /// The chance that a suggestion kills a job that would have finished.
    pub risk: f64,
    /// The number of user clusters, if it is not to be chosen.
    pub clusters: Option<usize>,
    /// The time that counts, and the files' format.
    pub reading: Reading,
    /// The seed, and how to read tables. Its zone is that of the months.
    pub common: Common,
}

impl Default for UsageRequest {
    fn default() -> Self {
        let (logs, prices, power, reading, common) = Default::default();
        Self { logs, prices, power, risk: 0.05, clusters: None, reading, common }
    }
}

/// Finds who wastes what in a job log, what each account is charged, and what recurring jobs should ask for.
pub fn usage(request: &UsageRequest, control: &Control<'_>) -> Result<UsageReport, Error> {
    let UsageRequest { logs, prices, power, risk, clusters, reading, common } = request.clone();
    RequestError::share("risk", risk)?;
    let clustering = cluster_settings(Method::default(), clusters, &common)?;
    let log = control.stage(Stage::Reading, || source::job_log(&logs, &reading.options(&common)))?;
    let users = control.stage(Stage::Reading, || -> Result<_, SourceError> {
        Ok(cluster_users(&log.summary.population()?, &clustering, &log.zone)?)
    })?;
    let settings = UsageSettings { prices, power, risk, clusters: users.memberships() };
    control.stage(Stage::Sizing, || accounting::usage(&log, &settings))
}
