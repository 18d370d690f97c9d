//! Caveats on a simulation.

use crate::Warning;

/// A variant's name is its warning's code.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat {
    #[error("no policy replays the recorded waits well enough, so no waits are given")]
    NoFit,
    #[error("the size of {0} is taken to be the most that jobs held at once, {1}; give it with ‹current›")]
    SizeFromPeak(String, String),
    #[error("jobs held {0} at once, which is more than the {1} installed; check ‹current›, and the log")]
    HeldMoreThanInstalled(String, String),
    #[error(
        "the waits fit only if {0:.0}% of {1} is usable, and every size is cut to that share; \
         check ‹current›, and that the log has every user's jobs"
    )]
    LittleUsable(f64, String),
    #[error("the log has no time limits, so backfill expects each job to take at most twice its run")]
    NoTimeLimits,
    #[error("hardly any job waited, so the log does not show the policy; plain backfill is assumed")]
    NeverFull,
    #[error("{0} jobs are too few to tell one policy from another")]
    FewJobs(usize),
    #[error("on {0}, more work arrives than can be done, so waits would keep growing beyond these")]
    Overloaded(String),
    #[error("{1} job(s) would not fit in {0}, and are left out of its waits")]
    JobsTooLarge(String, usize),
    #[error("memory did not hold jobs back in the fitted policy, so less or more of it changes nothing")]
    MemoryNotBinding,
    #[error("the log has no time limits, so ‹time_margin› tightens assumed ones")]
    NoLimitsToTighten,
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), &caveat)
    }
}
