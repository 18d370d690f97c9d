//! What following the suggestions, and switching idle nodes off, would do to everyone's waits.

use serde::Serialize;

use super::caveat::AccountingError;
use super::recurring::GIB;
use super::suggestions::Suggestion;
use crate::Warning;
use crate::demand::JobLog;
use crate::queue::{FitSettings, FittedCluster, NewRequest, PowerSaving, SwitchOff, WaitChange};

/// How a log is replayed.
#[derive(Clone, Debug)]
pub struct ReplaySettings {
    /// What is known of the cluster.
    pub fit: FitSettings,
    /// When idle nodes would be switched off, if their power is stated.
    pub power_saving: PowerSaving,
}

/// What switching idle nodes off would save, and what it would cost in waits.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SwitchingOff {
    /// The seconds for which a node is idle first.
    pub idle_after: i64,
    /// The seconds that it takes to start.
    pub boot: i64,
    /// The time that nodes are off, and the waits.
    #[serde(flatten)]
    pub effect: SwitchOff,
    /// The energy saved.
    pub kwh: f64,
    /// What that is worth.
    pub saving: Option<f64>,
}

#[derive(Default)]
pub(super) struct Replayed {
    pub with_suggestions: Option<WaitChange>,
    pub switching_off: Option<SwitchingOff>,
    pub warnings: Vec<Warning>,
}

impl ReplaySettings {
    /// Each job runs for as long as it did, unless its new limit is shorter.
    pub(super) fn replay(
        &self,
        log: &JobLog,
        suggestions: &[Suggestion],
        idle_watts: Option<f64>,
        per_kwh: Option<f64>,
    ) -> Result<Replayed, AccountingError> {
        if suggestions.is_empty() && idle_watts.is_none() {
            return Ok(Replayed::default());
        }
        let cluster = FittedCluster::fit(log, &self.fit)?;
        let switching_off = idle_watts.map(|watts| {
            let effect = cluster.switching_off(self.power_saving).ok_or(AccountingError::NodesUncounted)?;
            let (PowerSaving { idle_after, boot }, kwh) =
                (self.power_saving, effect.node_hours_off * watts / 1000.0);
            Ok::<_, AccountingError>(SwitchingOff {
                idle_after,
                boot,
                effect,
                kwh,
                saving: per_kwh.map(|price| price * kwh),
            })
        });
        let switching_off = switching_off.transpose()?;
        let mut requests = vec![NewRequest::default(); log.jobs.len()];
        for Suggestion { suggested, jobs, .. } in suggestions {
            let request = NewRequest {
                cpu: suggested.cpus,
                memory: suggested.memory_gib.map(|gib| gib * GIB),
                time_limit: suggested.time_limit.map(|seconds| seconds as i64),
            };
            jobs.iter().for_each(|&job| requests[job] = request);
        }
        let with_suggestions = (!suggestions.is_empty()).then(|| cluster.with_requests(&|job| requests[job]));
        Ok(Replayed { with_suggestions, switching_off, warnings: cluster.warnings() })
    }
}
