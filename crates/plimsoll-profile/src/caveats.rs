//! The warnings about a job and its runs.

use plimsoll_core::Warning;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum JobWarning {
    #[error("{{{name}}} in {option} names no input, and is passed on as it is")]
    UnknownPlaceholder { option: &'static str, name: String },
    #[error(
        "{name} sets no limit and no command has {{{name}}}, so it matters only if one reads ${variable}"
    )]
    UnusedInput { name: String, variable: String },
    #[error(
        "nothing shows that the limits held, as no run's counters could be read: \
        the runs may be too short, or on another machine"
    )]
    NoCounters,
    #[error(
        "no metric says what was served, so a server that dropped requests would seem to keep up: \
        add ‹capture='requests_per_s=REGEX'›, or ‹tool›"
    )]
    NoServedRate,
    #[error(
        "the workload's files could not all be found and dropped from the page cache, so some may have \
        cost it no memory or I/O: run as root with the data on a disk, or name them with ‹evict›"
    )]
    CacheUnchecked,
}

impl From<JobWarning> for Warning {
    fn from(caveat: JobWarning) -> Self {
        Self::new((&caveat).into(), caveat)
    }
}
