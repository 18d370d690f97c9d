//! Why a queue cannot be simulated.

/// Why a queue cannot be simulated.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum QueueError {
    /// No job started in the time that counts, or none held anything.
    #[error("no job that holds cores or GPUs started in this time, so there is nothing to replay")]
    NoJobs,
    /// A size names a partition that the log lacks.
    #[error("no job ran in a partition named {name:?}; the log has {known}")]
    NoSuchPartition {
        /// The name.
        name: String,
        /// The log's partitions.
        known: String,
    },
    /// Today's size is given twice.
    #[error(
        "‹current› gives the size of {0} twice; join partitions that share nodes with +, as in short+long:cpu=512"
    )]
    StatedTwice(String),
    /// Today's size is given for partitions that are not there.
    #[error("‹current› names every partition, so its size without a name is of nothing; leave that out")]
    NoOtherPartitions,
    /// Today's size is given as a change.
    #[error("‹current› is today's size, such as cpu=1000, and not a change")]
    RelativeCurrent,
    /// A size is zero or less.
    #[error("‹{0}› leaves nothing of a resource; give an amount above zero")]
    NothingLeft(&'static str),
    /// A change needs today's amount.
    #[error("today's amount of {0} is not known; give it, as in ‹current={0}=AMOUNT›")]
    UnknownToday(&'static str),
    /// Memory is given in bytes, and the log's is not.
    #[error(
        "the log does not name its unit of memory, so no amount can be set against it; name it with ‹map›"
    )]
    UnnamedMemory,
    /// A node has something that jobs do not hold.
    #[error("‹node› takes amounts of cpu, memory and gpu, such as cpu=64,memory=256Gi, and not {0}")]
    NodeShape(String),
    /// Growth names nobody.
    #[error("‹growth› names {name:?}, which is no user and no user cluster; the clusters are {known}")]
    NoSuchUsers {
        /// The name.
        name: String,
        /// The clusters.
        known: String,
    },
    /// Several growths multiply to too much.
    #[error("together, the values of ‹growth› come to over 1000% for some user")]
    TooMuchGrowth,
    /// A price applies to nothing.
    #[error(
        "‹price› names {0}, of which the amount is not known; price cpu, gpu or nodes, or give it in ‹current›"
    )]
    Unpriced(String),
    /// Requests cannot be fitted to a use that the log lacks.
    #[error("the log does not say how much memory jobs used, which ‹memory_margin› needs")]
    NoMemoryUse,
}

impl QueueError {
    /// Whether another request would mend it, as opposed to another log.
    pub fn is_usage(&self) -> bool {
        !matches!(self, Self::NoJobs | Self::NoMemoryUse)
    }
}
