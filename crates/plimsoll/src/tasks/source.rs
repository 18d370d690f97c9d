//! Where demand comes from, and how to read it.

use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_core::demand::{Basis, Grouping, Purpose};
use plimsoll_core::series::{Demand, StatedKind};
use plimsoll_core::units::Step;
use plimsoll_core::users::{ClusterSettings, MAX_CLUSTERS, Method};
use plimsoll_io::source::{Division, Source, SourceOptions};

use super::prometheus::as_url;
use super::{Common, Control, Error, PrometheusSource, Reading, RequestError, Stage};

/// How a log's demand is divided, beside its total.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum By {
    /// Who submitted each job.
    User,
    /// Groups of users who behave alike.
    Cluster,
    /// Who pays.
    Account,
    /// Where it ran.
    Partition,
}

/// A source of demand.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct DemandSource {
    /// Job logs, series or summaries, or the URL of Prometheus.
    pub paths: Vec<PathBuf>,
    /// Series that are already in memory, in place of those.
    pub(crate) series: Option<Arc<Demand>>,
    /// The length of a step, if not the source's usual one.
    pub step: Option<Step>,
    /// How a log's demand is divided.
    pub by: Option<By>,
    /// What a log's demand means.
    pub basis: Basis,
    /// The number of user clusters, if it is not to be chosen.
    pub clusters: Option<usize>,
    /// How they are found.
    pub cluster_method: Option<Method>,
    /// Keep only these resources.
    pub resources: Vec<String>,
    /// Read only these columns of a series.
    pub columns: Vec<String>,
    /// Whether to add a total of each resource to many series.
    pub sum: bool,
    /// What series are, where that is not to be recognised.
    pub kinds: Vec<StatedKind>,
    /// The time that counts, and the files' format.
    pub reading: Reading,
    /// What to ask Prometheus, and how.
    pub prometheus: PrometheusSource,
}

pub(super) fn cluster_settings(
    method: Method,
    clusters: Option<usize>,
    common: &Common,
) -> Result<ClusterSettings, RequestError> {
    RequestError::count("clusters", clusters.unwrap_or(1), 1..=MAX_CLUSTERS)?;
    Ok(ClusterSettings { method, clusters, seed: common.seed })
}

impl DemandSource {
    /// Refuses options that do not go together. It reads no demand, and sends nothing.
    pub(super) fn check(&self) -> Result<(), Error> {
        let of_clusters =
            [("clusters", self.clusters.is_some()), ("cluster_method", self.cluster_method.is_some())];
        RequestError::needs(&of_clusters, ("by=cluster", self.by == Some(By::Cluster)))?;
        if self.paths.iter().any(|path| as_url(path).is_some()) {
            let of_files = [
                ("by", self.by.is_some()),
                ("basis", self.basis != Basis::Allocated),
                ("column", !self.columns.is_empty()),
                ("sum", self.sum),
                ("map", !self.reading.map.is_empty()),
                ("format", self.reading.format.is_some()),
            ];
            RequestError::refuse(&of_files, RequestError::NeedsFiles)?;
        }
        self.prometheus.request(&self.paths, self.query_step(), &self.reading).map(drop)
    }

    /// The step that Prometheus is asked for. Weeks and months are made from hours.
    fn query_step(&self) -> Option<Step> {
        self.step.map(|step| if step.follows_calendar() { Step::HOUR } else { step })
    }

    /// How its files are read for `purpose`.
    pub(super) fn options(&self, purpose: Purpose, common: &Common) -> Result<SourceOptions, Error> {
        let clusters = cluster_settings(self.cluster_method.unwrap_or_default(), self.clusters, common)?;
        let by = self.by.map(|by| match by {
            By::User => Division::Label(Grouping::User),
            By::Account => Division::Label(Grouping::Account),
            By::Partition => Division::Label(Grouping::Partition),
            By::Cluster => Division::Cluster(clusters),
        });
        let Self { step, basis, sum, .. } = *self;
        let (columns, kinds) = (self.columns.clone(), self.kinds.clone());
        Ok(SourceOptions { step, purpose, basis, by, columns, sum, kinds, ..self.reading.options(common) })
    }

    /// Reads the source once. When looking ahead, it then gives the series on any basis.
    pub(super) fn read(&self, options: &SourceOptions, control: &Control<'_>) -> Result<Source, Error> {
        self.check()?;
        let source = control.stage(Stage::Reading, || -> Result<Source, Error> {
            Ok(
                match (&self.series, self.prometheus.request(&self.paths, self.query_step(), &self.reading)?)
                {
                    (Some(series), _) => Demand::clone(series).into(),
                    (None, Some(request)) => {
                        let mut demand = request.read()?;
                        let names_counter =
                            demand.warnings.iter().any(|warning| warning.code == "counter_without_rate");
                        demand.settle_kinds(&self.kinds, names_counter);
                        Source::from(demand).by_calendar(options)
                    }
                    (None, None) => Source::read(&self.paths, options)?,
                },
            )
        })?;
        for name in self.kinds.iter().filter_map(|stated| stated.resource.as_ref()) {
            if source.demand(self.basis)?.series.iter().all(|series| series.resource != *name) {
                return Err(RequestError::NoSuchResource(name.clone()).into());
            }
        }
        Ok(source.only(&self.resources))
    }

    /// The series for looking ahead. Any clusters are found in the log as it stood at `clusters_before`.
    pub(crate) fn history(
        &self,
        clusters_before: Option<i64>,
        common: &Common,
        control: &Control<'_>,
    ) -> Result<Demand, Error> {
        let options = SourceOptions { clusters_before, ..self.options(Purpose::LookAhead, common)? };
        Ok(self.read(&options, control)?.into_demand(self.basis)?)
    }
}
