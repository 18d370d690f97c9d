//! Why a task has no result.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;

use plimsoll_core::accounting::AccountingError;
use plimsoll_core::fleet::FleetError;
use plimsoll_core::forecast::ForecastError;
use plimsoll_core::model::ModelError;
use plimsoll_core::pack::PackError;
use plimsoll_core::plan::PlanError;
use plimsoll_core::queue::QueueError;
use plimsoll_core::sizing::SizingError;
use plimsoll_core::units::ParseError;
use plimsoll_io::FileError;
use plimsoll_io::prometheus::{PrometheusError, SettingsError};
use plimsoll_io::source::SourceError;
use plimsoll_kube::ReadError;

/// Why there is no answer. Its text names the cause and what to do.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request is at fault, whatever the data.
    #[error(transparent)]
    Request(#[from] RequestError),
    /// Some text does not mean what it should.
    #[error(transparent)]
    Parse(#[from] ParseError),
    /// A file is at fault.
    #[error(transparent)]
    File(#[from] FileError),
    /// A log's usage cannot be accounted for.
    #[error(transparent)]
    Accounting(#[from] AccountingError),
    /// A source of demand gives no answer.
    #[error(transparent)]
    Source(Arc<SourceError>),
    /// Prometheus gives none.
    #[error(transparent)]
    Prometheus(Arc<PrometheusError>),
    /// A cluster cannot be read or changed.
    #[cfg(feature = "cluster")]
    #[error(transparent)]
    Cluster(#[from] plimsoll_kube::cluster::ClusterError),
    /// Prometheus's series make no fleet.
    #[error(transparent)]
    Containers(Arc<ReadError>),
    /// A model cannot be fitted or asked.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// Sizes cannot be judged.
    #[error(transparent)]
    Sizing(#[from] SizingError),
    /// There is no forecast.
    #[error(transparent)]
    Forecast(#[from] ForecastError),
    /// There is no plan.
    #[error(transparent)]
    Plan(#[from] PlanError),
    /// A queue cannot be simulated.
    #[error(transparent)]
    Queue(#[from] QueueError),
    /// A workload cannot be measured.
    #[cfg(unix)]
    #[error(transparent)]
    Profile(Arc<plimsoll_profile::ProfileError>),
    /// A fleet gets no advice.
    #[error(transparent)]
    Fleet(#[from] FleetError),
    /// A fleet cannot be packed.
    #[error(transparent)]
    Pack(#[from] PackError),
    /// Another error, with the file whose content led to it.
    #[error("{file}: {cause}")]
    About {
        /// The file, as the user named it.
        file: String,
        /// The error.
        cause: Box<Self>,
    },
    /// The caller stopped the task.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Whether another request would mend it, as opposed to other data.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Request(_) | Self::Parse(_) | Self::Fleet(FleetError::Unpriced(_)) => true,
            Self::Fleet(
                FleetError::NoSuchWorkload(_)
                | FleetError::SeveralWorkloads(..)
                | FleetError::UnknownLoad { .. },
            ) => true,
            Self::Fleet(FleetError::Model { cause, .. }) => cause.is_usage(),
            Self::Source(error) => error.is_usage(),
            Self::Accounting(error) => error.is_usage(),
            Self::Model(error) => error.is_usage(),
            Self::Sizing(error) => error.is_usage(),
            Self::Plan(error) => error.is_usage(),
            Self::Queue(error) => error.is_usage(),
            Self::Pack(error) => error.is_usage(),
            #[cfg(unix)]
            Self::Profile(error) => matches!(**error, plimsoll_profile::ProfileError::Usage(_)),
            Self::About { cause, .. } => cause.is_usage(),
            _ => false,
        }
    }

    pub(super) fn about(file: impl Display, cause: impl Into<Self>) -> Self {
        Self::About { file: file.to_string(), cause: Box::new(cause.into()) }
    }
}

impl From<SourceError> for Error {
    fn from(error: SourceError) -> Self {
        Self::Source(error.into())
    }
}

impl From<PrometheusError> for Error {
    fn from(error: PrometheusError) -> Self {
        Self::Prometheus(error.into())
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Prometheus(error) => error.into(),
            other => Self::Containers(other.into()),
        }
    }
}

/// What is wrong with a request. Options are named as messages name them.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// A workload has a target, but no model.
    #[error("there is no ‹model={0}=FILE›; write the workload's name alike in each option")]
    NoModelOf(String),
    /// The first option does nothing without the second.
    #[error("‹{0}› needs ‹{1}›")]
    Needs(&'static str, &'static str),
    /// Two options contradict each other.
    #[error("‹{0}› cannot go with ‹{1}›; give one of them")]
    Conflict(&'static str, &'static str),
    /// Something that has no default was not given.
    #[error("give {0}")]
    Missing(&'static str),
    /// An option's value is not allowed.
    #[error("‹{option}› must be {allowed}, not {value}")]
    Invalid {
        /// The option.
        option: &'static str,
        /// What would do.
        allowed: String,
        /// What was given.
        value: String,
    },
    /// An option names a resource that the source lacks.
    #[error("‹kind› names {0}, which is no resource of this source")]
    NoSuchResource(String),
    /// A point does not name an input of the model.
    #[error("the point lacks the input {0}")]
    MissingInput(String),
    /// An option would change what a saved model has fixed.
    #[error("this is a saved model, whose columns are fixed; drop ‹{0}›, or fit its runs again")]
    SavedColumns(&'static str),
    /// A recalibrated model's runs are not all current.
    #[error(
        "{0} was recalibrated, and a new fit would count its older runs as current; \
         recalibrate it again with drift, fit the new runs alone, or add ‹half_life›"
    )]
    Recalibrated(String),
    /// An option of Prometheus was given with files.
    #[error("‹{0}› needs the URL of Prometheus as the source, such as http://prometheus:9090")]
    NeedsPrometheus(&'static str),
    /// An option of files was given with Prometheus.
    #[error("‹{0}› is for files; with Prometheus, say it in the query")]
    NeedsFiles(&'static str),
    /// Prometheus was given beside other sources.
    #[error("the URL of Prometheus must be the only source")]
    SeveralSources,
    /// The history would end in the future.
    #[error("‹now› is in the future, for which Prometheus has no data")]
    Future,
    /// A user has no password.
    #[error("‹prometheus_user› needs ‹prometheus_password_file› or ${0}")]
    NoPassword(&'static str),
    /// A fleet was given as something else than a table of use.
    #[error("give a table of use over time, such as timestamp,name,cpu,memory_mib; for a job log, use plan")]
    NotAFleet,
    /// An option that changes Kubernetes objects was given with a table.
    #[error("‹{0}› needs the advice for a cluster, since a table names no objects; use ‹emit=kubernetes›")]
    NeedsKubernetes(&'static str),
    /// An option of a cluster was given with another source.
    #[error(
        "‹{0}› is for a cluster, which is read when no table or URL is given; ‹prometheus› then names its Prometheus"
    )]
    NeedsCluster(&'static str),
    /// An option of containers in Prometheus was given with tables.
    #[error("‹{0}› is for a cluster or Prometheus, and not for a table")]
    NotForTables(&'static str),
    /// An option of tables was given with another source.
    #[error("‹{0}› is for tables")]
    OnlyForTables(&'static str),
    /// The address of a cluster's Prometheus has neither form. It may hold a password, and is not repeated.
    #[error("give ‹prometheus› as http://HOST:PORT, or as a service in the form NAMESPACE/NAME:PORT")]
    PrometheusAddress,
    /// A log whose jobs waited is read twice, which a pipe cannot be.
    #[error(
        "jobs waited in the queue, so what ran shows only the cluster's size; planning for their demand \
         reads the log twice, so give it as a file, and not through a pipe"
    )]
    QueueInPipe,
    /// Nodes were asked for one pod's demand.
    #[error("nodes must hold every pod, so leave out ‹pods=busiest›")]
    BusiestPod,
    /// Prometheus cannot be asked this.
    #[error(transparent)]
    Prometheus(#[from] SettingsError),
}

/// Some options, each with whether it was given.
type Given<'a> = &'a [(&'static str, bool)];

impl RequestError {
    /// Fails with `error` of the first of `options` that was given.
    pub(super) fn refuse(options: Given<'_>, error: impl Fn(&'static str) -> Self) -> Result<(), Self> {
        options.iter().find(|option| option.1).map_or(Ok(()), |option| Err(error(option.0)))
    }

    /// Refuses any of `options` without `needed`.
    pub(super) fn needs(options: Given<'_>, (needed, is_given): (&'static str, bool)) -> Result<(), Self> {
        Self::refuse(if is_given { &[] } else { options }, |option| Self::Needs(option, needed))
    }

    /// Refuses any of `options` with `other`.
    pub(super) fn conflicts(options: Given<'_>, (other, is_given): (&'static str, bool)) -> Result<(), Self> {
        Self::refuse(if is_given { options } else { &[] }, |option| Self::Conflict(option, other))
    }

    /// Refuses a share that is not strictly between 0 and 1.
    pub(crate) fn share(option: &'static str, value: f64) -> Result<(), Self> {
        let invalid =
            || Self::Invalid { option, allowed: "between 0 and 1".into(), value: value.to_string() };
        if value > 0.0 && value < 1.0 { Ok(()) } else { Err(invalid()) }
    }

    /// Refuses a count outside `range`.
    pub(super) fn count(
        option: &'static str,
        value: usize,
        range: RangeInclusive<usize>,
    ) -> Result<(), Self> {
        let allowed = format!("from {} to {}", range.start(), range.end());
        if range.contains(&value) {
            Ok(())
        } else {
            Err(Self::Invalid { option, allowed, value: value.to_string() })
        }
    }
}
