//! `usage`.

use std::path::PathBuf;

use plimsoll_core::accounting::{self, Consumer, Power, ReplaySettings, UsageReport, UsageSettings};
use plimsoll_core::queue::{FitSettings, PowerSaving, SizeSpec};
use plimsoll_core::sizing::{Price, Setting};
use plimsoll_core::users::{Method, cluster_users};
use plimsoll_io::source::{self, SourceError};

use super::source::cluster_settings;
use super::{Common, Control, Error, Reading, RequestError, Stage};

/// Long enough that a node is not switched off between the jobs of a busy hour.
const IDLE_AFTER: i64 = 1800;
/// A server takes minutes to test itself and start.
const BOOT: i64 = 300;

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
    /// Whether to replay the log, for what the suggestions and switching idle nodes off do to waits.
    pub simulate: bool,
    /// What is installed, where the log does not say.
    pub current: Vec<SizeSpec>,
    /// What one node has.
    pub node: Vec<Setting>,
    /// The seconds for which a node is idle before it is switched off, if not half an hour.
    pub idle_after: Option<i64>,
    /// The seconds that it takes to start again, if not five minutes.
    pub boot: Option<i64>,
    /// The number of user clusters, if it is not to be chosen.
    pub clusters: Option<usize>,
    /// The time that counts, and the files' format.
    pub reading: Reading,
    /// The seed, and how to read tables. Its zone is that of the months.
    pub common: Common,
}

impl Default for UsageRequest {
    fn default() -> Self {
        let (logs, prices, power, current, node, reading, common) = Default::default();
        Self {
            logs,
            prices,
            power,
            risk: 0.05,
            simulate: false,
            current,
            node,
            idle_after: None,
            boot: None,
            clusters: None,
            reading,
            common,
        }
    }
}

/// Finds who wastes what in a job log, what each account is charged, and what recurring jobs should ask for.
pub fn usage(request: &UsageRequest, control: &Control<'_>) -> Result<UsageReport, Error> {
    let UsageRequest {
        logs,
        prices,
        power,
        risk,
        simulate,
        current,
        node,
        idle_after,
        boot,
        clusters,
        reading,
        common,
    } = request.clone();
    RequestError::share("risk", risk)?;
    let idle_power = ("power=idle_node=WATTS", Consumer::IdleNode.watts(&power).is_some());
    RequestError::needs(&[("idle_after", idle_after.is_some()), ("boot", boot.is_some())], idle_power)?;
    RequestError::needs(
        &[idle_power, ("current", !current.is_empty()), ("node", !node.is_empty())],
        ("simulate", simulate),
    )?;
    let clustering = cluster_settings(Method::default(), clusters, &common)?;
    let log = control.stage(Stage::Reading, || source::job_log(&logs, &reading.options(&common)))?;
    let users = control.stage(Stage::Reading, || -> Result<_, SourceError> {
        Ok(cluster_users(&log.summary.population()?, &clustering, &log.zone)?)
    })?;
    let replay = simulate.then(|| ReplaySettings {
        fit: FitSettings { current, node, cancel: control.cancel.clone(), ..FitSettings::default() },
        power_saving: PowerSaving {
            idle_after: idle_after.unwrap_or(IDLE_AFTER),
            boot: boot.unwrap_or(BOOT),
        },
    });
    let settings = UsageSettings { prices, power, risk, clusters: users.memberships(), replay };
    control.stage(if simulate { Stage::Simulating } else { Stage::Sizing }, || {
        accounting::usage(&log, &settings)
    })
}
