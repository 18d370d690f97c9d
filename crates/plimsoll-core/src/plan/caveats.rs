//! Caveats on a plan.

use crate::Warning;

/// A caveat on a plan.
#[derive(Debug, Clone, PartialEq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum PlanWarning {
    /// One series has no plan, for this reason.
    #[error("no plan: {0}")]
    NotPlanned(String),
    /// The upper bound is too low.
    #[error("‹most› keeps {pool} from the asked risk: about {:.0}% of steps will fall short; raise it, or accept that", 100.0 * shortfall)]
    RiskUnreachable {
        /// What is planned.
        pool: String,
        /// The expected share of steps that are short.
        shortfall: f64,
    },
    /// The upper bound is under what the past proves necessary.
    #[error("‹most› is too little for {pool}: {reason}")]
    #[strum(serialize = "risk_unreachable")]
    BelowFloor {
        /// What is planned.
        pool: String,
        /// What the past proves.
        reason: String,
    },
    /// The risk looks like a confidence.
    #[error("‹risk› is the share of steps that may fall short, so most will; for 95% confidence, write 0.05")]
    HighRisk,
    /// A container is not forecast.
    #[error("sized from its observed usage and not from a forecast, since {0}")]
    ObservedUsage(&'static str),
    /// A price applies to nothing.
    #[error("‹price={name}› prices nothing in this plan; name one of {known}")]
    UnusedPrice {
        /// What it names.
        name: String,
        /// What it could.
        known: String,
    },
    /// A node's memory was probably meant in GiB.
    #[error("this node has only {0} of memory; a bare number is MiB, so write Gi after it if that was meant")]
    TinyNode(String),
    /// The history is too short to have shown anything as rare as the risk.
    #[error(
        "a history of {0} step(s) cannot show anything as rare as this risk, so the plan rests on commoner events"
    )]
    RiskBeyondHistory(usize),
    /// A forecast from elsewhere stops at this quantile, which is under the one that the risk calls for.
    #[error(
        "the forecast's highest quantile is {0}, so its tail was extended as a normal one; give the quantile of this risk"
    )]
    RiskBeyondQuantiles(f64),
    /// An order placed now arrives after the horizon.
    #[error(
        "an order placed now would arrive after the horizon, so none is planned; give a longer ‹horizon›"
    )]
    LeadTimeBeyondHorizon,
    /// Production is this many times as slow as the model, which is more than is corrected.
    #[error(
        "requests take {0} times as long as the model says, which is more than the plan corrects; profile again, \
         and check that ‹latency_query› gives seconds"
    )]
    ModelOutdated(f64),
    /// Production has too few recent steps with both figures.
    #[error(
        "production has too little recent load and latency to compare with the model, so nothing is corrected"
    )]
    SlowdownUnknown,
    /// Latency is not known as a function of load.
    #[error(
        "latency was measured at one load only, so it may differ at the planned one; leave headroom with ‹max_utilisation›, or profile with the offered rate as an input"
    )]
    LatencyAtOneLoad,
    /// Memory peaks come from samples.
    #[error(
        "the readings are samples, so a short peak between two may have been missed; ‹spare› leaves room for one"
    )]
    ScrapedPeaks,
    /// The source's amounts cannot be converted.
    #[error("the source gives no unit for {0}, so the node's number is taken in the source's own")]
    UnknownUnit(String),
    /// Some work queued, which demand that is held does not show.
    #[error(
        "jobs waited in the queue, so the plan is for their demand had each started at once; simulate finds the size for a given wait"
    )]
    JobsWaited,
    /// The same, where the jobs cannot be read one by one.
    #[error(
        "jobs waited in the queue, so what ran shows the cluster's size, and what waited its backlog; to plan for the demand itself, give a job log, and not a summary or a trace"
    )]
    #[strum(serialize = "jobs_waited")]
    JobsNotReplayed,
    /// There is too little history to replay.
    #[error("{pool} was not replayed: {reason}")]
    NoReplay {
        /// What is planned.
        pool: String,
        /// Why not.
        reason: String,
    },
}

impl From<PlanWarning> for Warning {
    fn from(caveat: PlanWarning) -> Self {
        Self::new((&caveat).into(), caveat)
    }
}
