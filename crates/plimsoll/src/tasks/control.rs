//! Watching a task, and stopping it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use plimsoll_core::Cancel;

use super::Error;

/// What a task is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
pub enum Stage {
    /// Reading demand.
    Reading,
    /// Fitting a model.
    Fitting,
    /// Comparing methods on runs.
    Evaluating,
    /// Judging sizes.
    Sizing,
    /// Forecasting.
    Forecasting,
    /// Scoring forecasts on the past.
    Testing,
    /// Planning.
    Planning,
    /// Replaying jobs through a scheduler.
    Simulating,
    /// Running a workload.
    Profiling,
    /// Editing manifests.
    Editing,
    /// Changing a cluster.
    Applying,
}

/// How a caller follows a task. The default neither watches nor stops it.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Control<'a> {
    /// Called as each stage starts.
    pub progress: Option<&'a (dyn Fn(Stage) + Sync)>,
    /// Called as each run of a profile starts and ends.
    #[cfg(unix)]
    pub on_run: Option<&'a (dyn Fn(plimsoll_profile::Event) + Sync)>,
    /// Once it is set, from any thread, the task ends with [`Error::Cancelled`] and saves nothing more.
    pub cancel: Cancel,
    /// To be set at each Ctrl-C. A profile clears it, and ends its clean-up hook at the second.
    pub ctrl_c: Arc<AtomicBool>,
}

impl Control<'_> {
    /// Does one stage's work. What it gives after being cancelled is incomplete, and so is dropped.
    pub(super) fn stage<T, E: Into<Error>>(
        &self,
        stage: Stage,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, Error> {
        let go_on = || if self.cancel.is_set() { Err(Error::Cancelled) } else { Ok(()) };
        go_on()?;
        self.progress.inspect(|progress| progress(stage));
        let outcome = work();
        go_on()?;
        outcome.map_err(Into::into)
    }
}
