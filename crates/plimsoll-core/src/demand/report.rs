//! The answers of `demand`, `summarize` and `merge`.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use super::amounts::SECOND;
use super::caveat::Caveat;
use super::format::LogFormat;
use super::names::TOTAL;
use super::overview::Overview;
use super::settings::{Basis, Window};
use super::shard::{Shard, ShardTable};
use super::summary::Summary;
use crate::Warning;
use crate::series::{Demand, Series};
use crate::units::Step;

/// What a source says was held.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DemandReport {
    /// What the values mean, for a log.
    pub basis: Option<Basis>,
    /// Whether the peaks are only upper bounds.
    pub peaks_are_upper_bounds: bool,
    /// Who and what is in a log.
    pub overview: Option<Overview>,
    /// The total of each resource, and then the parts.
    pub series: Vec<SeriesReport>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

impl DemandReport {
    /// The report on bare series.
    pub fn new(demand: Demand) -> Self {
        let totals: BTreeMap<&str, &Series> = (demand.series.iter())
            .filter(|series| series.name == TOTAL)
            .map(|series| (series.resource.as_str(), series))
            .collect();
        let mean = |series: &Series| {
            let total = totals.get(series.resource.as_str()).filter(|total| total.step == series.step);
            mean_over(series, total.copied().unwrap_or(series))
        };
        let means: Vec<_> = demand.series.par_iter().map(mean).collect();
        let series = demand.series.into_par_iter().zip(means).map(SeriesReport::new).collect();
        Self { basis: None, peaks_are_upper_bounds: false, overview: None, series, warnings: demand.warnings }
    }
}

/// One series with its headline figures.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SeriesReport {
    /// The series. In JSON its steps are a list of points.
    pub series: Series,
    /// The mean of the steps that are not missing. A part has it over its total's steps, so that they add up.
    pub mean: Option<f64>,
    /// The highest peak, or the highest mean where there are no peaks.
    pub peak: Option<f64>,
    /// The start of the first step with that peak.
    pub peak_time: Option<i64>,
    /// How many steps are missing.
    pub missing: usize,
    weight: f64,
}

/// The mean of a series over the steps that `span` has. Before it begins and after it ends, it holds nothing.
fn mean_over(series: &Series, span: &Series) -> Option<f64> {
    let (apart, step) = (span.start - series.start, span.step.seconds());
    // Months are a little longer or shorter than their mean.
    let offset = (apart + span.step.months().map_or(0, |_| step / 2)).div_euclid(step);
    let known = || {
        let steps = (offset..).zip(&span.values).filter(|(_, value)| value.is_some());
        steps.filter_map(|(index, _)| {
            let own = usize::try_from(index).ok().and_then(|index| series.values.get(index));
            own.copied().unwrap_or(Some(0.0))
        })
    };
    let count = known().count();
    (count > 0).then(|| known().map(|value| value / count as f64).sum())
}

impl SeriesReport {
    fn new((series, mean): (Series, Option<f64>)) -> Self {
        let known = series.values.iter().flatten().count();
        let highs = series.peaks.as_ref().unwrap_or(&series.values).iter().enumerate();
        let highest =
            highs.filter_map(|(index, high)| Some((index, (*high)?))).min_by(|a, b| b.1.total_cmp(&a.1));
        Self {
            mean,
            peak: highest.map(|(_, peak)| peak),
            peak_time: highest.map(|(index, _)| series.time(index)),
            missing: series.values.len() - known,
            weight: series.values.iter().flatten().sum(),
            series,
        }
    }

    /// The sum of its steps' means, by which series compare whenever they began.
    pub fn weight(&self) -> f64 {
        self.weight
    }
}

impl Serialize for SeriesReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("SeriesReport", 11)?;
        fields.serialize_field("name", &self.series.name)?;
        fields.serialize_field("resource", &self.series.resource)?;
        fields.serialize_field("unit", &self.series.unit)?;
        fields.serialize_field("kind", &self.series.kind)?;
        fields.serialize_field("step", &self.series.step)?;
        fields.serialize_field("mean", &self.mean)?;
        fields.serialize_field("peak", &self.peak)?;
        fields.serialize_field("peak_time", &self.peak_time)?;
        fields.serialize_field("missing", &self.missing)?;
        fields.serialize_field("capacity", &self.series.capacity)?;
        fields.serialize_field("points", &Points(&self.series))?;
        fields.end()
    }
}

/// Makes each point as it is written, since an answer by user can have millions.
struct Points<'a>(&'a Series);

#[derive(Serialize)]
struct Point {
    time: i64,
    value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    peak: Option<f64>,
}

impl Serialize for Points<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let point = |(index, &value)| Point { time: self.0.time(index), value, peak: self.0.peak(index) };
        serializer.collect_seq(self.0.values.iter().enumerate().map(point))
    }
}

/// What went into a saved summary.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SummaryReport {
    /// The kind of log.
    pub format: LogFormat,
    /// The base step.
    pub step: Step,
    /// The shards, by table and in order.
    pub shards: Vec<ShardReport>,
    /// The rows read.
    pub rows: u64,
    /// The first submission or task event, in Unix seconds.
    pub start: Option<i64>,
    /// The last.
    pub end: Option<i64>,
    /// The tasks that run or wait at the end.
    pub open_tasks: usize,
    /// Whether its peaks are only upper bounds.
    pub peaks_are_upper_bounds: bool,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// One shard of a saved summary.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ShardReport {
    /// The table that it is a piece of.
    pub table: ShardTable,
    /// Its file's name.
    pub name: String,
    /// Its position, if known.
    pub number: Option<u32>,
}

impl From<&Summary> for SummaryReport {
    fn from(summary: &Summary) -> Self {
        let shard = |shard: &Shard| ShardReport {
            table: shard.table,
            name: shard.name.clone(),
            number: shard.number,
        };
        let (start, end) = summary.arrivals().map(|(first, last)| (first / SECOND, last / SECOND)).unzip();
        let unnumbered = summary
            .header
            .shards
            .iter()
            .filter(|shard| shard.number.is_none() && shard.table != ShardTable::MachineEvents);
        let is_unchecked = unnumbered.count() > 1 && summary.header.settings.window == Window::default();
        Self {
            format: summary.header.format,
            step: summary.header.settings.step,
            shards: summary.header.shards.iter().map(shard).collect(),
            rows: summary.reading.rows,
            start,
            end,
            open_tasks: summary.open_tasks(),
            peaks_are_upper_bounds: summary.peaks_are_bounds(),
            warnings: summary
                .reading
                .warnings()
                .into_iter()
                .chain(summary.header.warnings())
                .chain(is_unchecked.then(|| Caveat::ShardsUnnumbered.into()))
                .collect(),
        }
    }
}
