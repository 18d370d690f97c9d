//! `simulate`.

use std::path::PathBuf;

use plimsoll_core::queue::{self, FitSettings, Growth, SimulateSettings, Simulation, SizeSpec, WaitTarget};
use plimsoll_core::sizing::{Price, Prices, Setting};
use plimsoll_core::users::{Method, cluster_users};
use plimsoll_io::source::{self, SourceError};

use super::source::cluster_settings;
use super::{Common, Control, Error, Reading, RequestError, Stage};

/// What [`simulate`] is asked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SimulateRequest {
    /// A job log.
    pub logs: Vec<PathBuf>,
    /// What is installed, where the log does not say. A size without a partition's name is for all the others.
    pub current: Vec<SizeSpec>,
    /// What one node has.
    pub node: Vec<Setting>,
    /// The sizes to try. By default, today's and a few larger ones.
    pub capacities: Vec<SizeSpec>,
    /// Or what the least size must meet.
    pub targets: Vec<WaitTarget>,
    /// Changes in the amount of work.
    pub growth: Vec<Growth>,
    /// Each time limit becomes the job's run and this share more, if that is tighter.
    pub time_margin: Option<f64>,
    /// Each memory request becomes the job's use and this share more, if that is tighter.
    pub memory_margin: Option<f64>,
    /// What a node, a core, memory or a GPU costs for an hour.
    pub prices: Vec<Price>,
    /// The number of user clusters, if it is not to be chosen.
    pub clusters: Option<usize>,
    /// Whether to replay more sizes, for a report to draw.
    pub curve: bool,
    /// The time that counts, and the files' format.
    pub reading: Reading,
    /// The seed, and how to read tables.
    pub common: Common,
}

/// Says what a batch cluster's waits would be at other sizes. That no size meets a target, or that no policy
/// fits the log, is a result and no error.
pub fn simulate(request: &SimulateRequest, control: &Control<'_>) -> Result<Simulation, Error> {
    let SimulateRequest { current, node, capacities, targets, growth, prices, .. } = request.clone();
    let SimulateRequest { time_margin, memory_margin, curve, ref common, .. } = *request;
    RequestError::conflicts(&[("capacity", !capacities.is_empty())], ("target", !targets.is_empty()))?;
    for (option, margin) in [("time_margin", time_margin), ("memory_margin", memory_margin)] {
        if let Some(margin) = margin.filter(|margin| !(0.0..=1.0).contains(margin)) {
            let allowed = "from 0 to 1".to_owned();
            return Err(RequestError::Invalid { option, allowed, value: margin.to_string() }.into());
        }
    }
    let clustering = cluster_settings(Method::default(), request.clusters, common)?;
    let (log, user_clusters) = control.stage(Stage::Reading, || -> Result<_, SourceError> {
        let log = source::job_log(&request.logs, &request.reading.options(common))?;
        let users = cluster_users(&log.summary.population()?, &clustering, &log.zone)?;
        Ok((log, users.memberships()))
    })?;
    let fit = FitSettings { current, node, user_clusters, cancel: control.cancel.clone(), apart: Vec::new() };
    let (prices, seed) = (Prices(prices), common.seed);
    let settings = SimulateSettings {
        fit,
        capacities,
        targets,
        growth,
        time_margin,
        memory_margin,
        prices,
        curve,
        seed,
    };
    control.stage(Stage::Simulating, || queue::simulate(&log, &settings))
}
