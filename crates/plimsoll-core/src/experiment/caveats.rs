//! The warnings about an experiment's runs.

use crate::Warning;
use crate::units::readable;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum RunsWarning {
    #[error("limits above {name}={} do nothing: a parent group or the machine allows no more", readable(*allowed))]
    ParentLimit { name: &'static str, allowed: f64 },
    #[error("the limit on {name} did nothing, as no run used more than {}: {}{}",
        readable(*used), idle_cause(name), if *may_be_cached { CACHED } else { "" })]
    LimitDidNothing { name: &'static str, used: f64, may_be_cached: bool },
    #[error("the limit {name}={} did not hold: a run used {}", readable(*limit), readable(*used))]
    LimitExceeded { name: &'static str, limit: f64, used: f64 },
    #[error("a run took only {} s, and a CPU limit does not hold over less than about {min} s: \
        give each run more work", readable(*seconds))]
    ShortRuns { seconds: f64, min: f64 },
    #[error(
        "the workload writes through the page cache, and cgroup v1 limits such writes only when it \
        syncs them: use cgroup v2, or direct I/O"
    )]
    BufferedWrites,
    #[error(
        "the last {0} runs failed, and no run was left to show whether size or an outage is the cause: \
        raise ‹budget›"
    )]
    UncheckedFailures(usize),
    #[error("at one size, {metric} changed by a factor of {} from the first run to the last: heat, a filling \
        cache or other load may have chosen the winner. Warm up for longer, or use a quieter machine",
        readable(*ratio))]
    #[strum(to_string = "order_matters")]
    Trend { metric: String, ratio: f64 },
    #[error("at one size, {metric} was {} times as high after a run with less memory: its cache was still \
        filling. Use ‹warmup=auto›, or more warm-up runs", readable(*ratio))]
    #[strum(to_string = "order_matters")]
    CarryOver { metric: String, ratio: f64 },
    #[error("the machine or the workload drifted: at {size}, {metric} went from {} to {}. \
        Sizes measured at different times may not be comparable", readable(*first), readable(*last))]
    Drift { size: String, metric: String, first: f64, last: f64 },
    #[error("{metric} was still changing after the warm-up of {count} runs: make each run longer")]
    NotSettled { metric: String, count: usize },
    #[error("{size} might yet do: {}", go_on(*budget))]
    #[strum(to_string = "unconfirmed")]
    MightYetDo { size: String, budget: Option<usize> },
    #[error("no runs were left to confirm this size: {}", go_on(*budget))]
    Unconfirmed { budget: Option<usize> },
    #[error("no runs were left to confirm this answer: {}", go_on(*budget))]
    #[strum(to_string = "unconfirmed")]
    UnconfirmedRate { budget: Option<usize> },
    #[error(
        "too few runs held at this rate to confirm it, and a larger budget would add none: check it with runs of your own"
    )]
    #[strum(to_string = "unconfirmed")]
    GivenUp,
    #[error("the load generator could not offer much more than {}, so the server may carry more, and a larger \
        size may be cheaper per request. Give the generator more connections or CPU", readable(*.0))]
    GeneratorLimit(f64),
    #[error("the machine was too busy to tell sizes apart reliably: other work took {other:.1} cores, and other \
        virtual machines {:.0}% of its time. The rate holds beside that load, and may be higher without it", 100.0 * steal)]
    #[strum(to_string = "noisy_machine")]
    BusyMachine { other: f64, steal: f64 },
    #[error(
        "the machine is too noisy to tell sizes apart reliably: {disturbed} of {made} runs were disturbed, \
        which is as many as are repeated. Use a quieter one"
    )]
    #[strum(to_string = "noisy_machine")]
    OftenDisturbed { disturbed: usize, made: usize },
    #[error("this size met the targets by less than its runs vary, so its typical run may fall just short.{} \
        Add ‹confidence=0.9› to insist on that chance",
        safer.as_ref().map_or(String::new(), |size| format!(" {size} is the cheapest size with a 90% chance.")))]
    LowConfidence { safer: Option<String> },
}

const CACHED: &str =
    ", or files that were read before the run are cached at no charge to it; name them with ‹evict›";

fn idle_cause(limit: &str) -> &'static str {
    match limit {
        "cpu" => "something else holds the workload back; try lower limits, or more load",
        "memory_mib" => "it needs less",
        _ => "it needs less, or its data is on another disk than ‹io_path›",
    }
}

/// `budget` is one to suggest, where the experiment has none.
fn go_on(budget: Option<usize>) -> String {
    let larger = "run the same command with a larger ‹budget› to go on";
    budget.map_or(larger.into(), |runs| format!("add ‹budget={runs}› to go on"))
}

impl From<RunsWarning> for Warning {
    fn from(caveat: RunsWarning) -> Self {
        Self::new((&caveat).into(), caveat)
    }
}
