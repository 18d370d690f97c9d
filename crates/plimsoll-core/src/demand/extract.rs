//! From a summary to series.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::aggregates::Levels;
use super::amounts::{Amounts, JobResource, Micros, SECOND, Scale};
use super::caveat::Caveat;
use super::error::{DemandError, Limited};
use super::names::{TOTAL, UNKNOWN};
use super::settings::{Basis, Detail, Grouping, LIMIT_LEADS, Measure, Purpose};
use super::step_function::{Cell, StepFunction};
use super::summary::Summary;
use crate::Warning;
use crate::series::{Demand, Kind, MAX_STEPS, QueueState, Series};
use crate::units::Step;

/// The most steps in all the parts of one answer: some 1,000 users for a month of minutes.
const MAX_PART_STEPS: usize = 50_000_000;

/// The parts into which demand is divided.
#[derive(Clone, Copy, Debug, Default)]
pub enum Parts<'a> {
    /// Only the total.
    #[default]
    None,
    /// One for each user, account or partition.
    By(Grouping),
    /// One for each group of users, from each user's group. Their peaks are upper bounds.
    Groups(&'a BTreeMap<String, String>),
}

/// Which series are wanted of a summary.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// The step: a multiple of the summary's.
    pub step: Step,
    /// What demand means.
    pub basis: Basis,
    /// How it is divided.
    pub parts: Parts<'a>,
    /// Where it stops.
    pub purpose: Purpose,
}

/// The steps of an answer, and the time that is known within them.
#[derive(Clone, Copy)]
struct Grid {
    step: Step,
    first: i64,
    count: usize,
    start: Micros,
    end: Micros,
}

impl Grid {
    fn length(&self) -> Micros {
        self.step.seconds() * SECOND
    }

    /// The mean of a cell, in quanta, over its part between `start` and `end`. The level is zero
    /// before `start` and steady after `end`.
    fn mean(&self, cell: &Cell, resource: JobResource, (start, end): (Micros, Micros)) -> Option<f64> {
        let (opens, closes) = (cell.index * self.length(), (cell.index + 1) * self.length());
        let covered = closes.min(end) - opens.max(start);
        let area = cell.area[resource].saturating_sub(cell.end.over((closes - end).max(0))[resource]);
        (covered > 0).then(|| area as f64 / covered as f64)
    }
}

/// Reads the series of the total and of the parts alike.
struct Extractor<'a> {
    summary: &'a Summary,
    query: Query<'a>,
    grid: Grid,
    scale: Scale,
    /// Use over allocation among the jobs whose use is known, which stands in for the others'.
    use_ratios: [f64; 3],
}

impl Summary {
    /// The series that a query asks for: the total first, then the parts by name.
    pub fn demand(&self, query: Query<'_>) -> Result<Demand, DemandError> {
        let base = self.header.settings.step;
        if query.step.seconds() % base.seconds() != 0 {
            return Err(DemandError::OffStep { option: "step", step: base });
        }
        let grid = self.grid(query)?;
        let scale = self.header.scale;
        let use_ratios =
            JobResource::ALL.map(|resource| self.use_ratio(&self.aggregates.total, resource).unwrap_or(0.0));
        let extractor = Extractor { summary: self, query, grid, scale, use_ratios };
        let resources = self.resources(query.basis)?;
        let parts = self.parts(query.parts)?;
        if parts.len().saturating_mul(grid.count) > MAX_PART_STEPS {
            return Err(too_long(grid, Limited::Parts(parts.len()), MAX_PART_STEPS / parts.len()));
        }

        let mut series = extractor.series(TOTAL, &self.aggregates.total, &resources);
        for (series, &resource) in series.iter_mut().zip(&resources) {
            let size = self
                .capacity
                .before(grid.end)
                .map(|size| size.amounts[resource])
                .filter(|&amount| amount > 0);
            series.capacity = size.map(|amount| scale.value(resource, amount as f64));
        }
        let part_series = |(name, levels): &(&str, Cow<'_, Levels>)| {
            let name = if *name == TOTAL { "total (part)" } else { name };
            extractor.series(name, levels, &resources).into_iter().filter_map(from_first_demand)
        };
        series.par_extend(parts.par_iter().flat_map_iter(part_series));
        let mut warnings = self.warnings();
        warnings.extend(self.query_warnings(query, grid));
        Ok(Demand { series, warnings, ..Demand::default() })
    }

    fn grid(&self, Query { step, purpose, basis, .. }: Query<'_>) -> Result<Grid, DemandError> {
        let length = step.seconds() * SECOND;
        let (start, mut end) = self.observed(step)?;
        let (mut first, mut last) = (start.div_euclid(length), (end + length - 1).div_euclid(length));
        if purpose == Purpose::LookAhead && start < end {
            let window = self.header.settings.window;
            let known = self.complete_until(basis).or(self.aggregates.counters.arrivals.last());
            end = window.now.map(|_| window.end()).or(known).unwrap_or(end);
            let from = self.complete_from(basis).unwrap_or(start);
            (first, last) = ((from + length - 1).div_euclid(length), end.div_euclid(length));
            if last <= first {
                return Err(DemandError::NoWholeStep { step, span: (start / SECOND, end / SECOND) });
            }
        }
        if end <= start {
            return Err(self.nothing());
        }
        let grid = Grid { step, first, count: (last - first) as usize, start, end };
        if grid.count > MAX_STEPS { Err(too_long(grid, Limited::Series, MAX_STEPS)) } else { Ok(grid) }
    }

    /// The resources of which the log shows any. With no GPUs, CPU is always shown: no demand is an answer too.
    pub(super) fn resources(&self, basis: Basis) -> Result<Vec<JobResource>, DemandError> {
        let peak = |measure| self.aggregates.total.get(measure).map_or(Amounts::NONE, StepFunction::peak);
        let most = peak(Measure::Allocated).max(peak(Measure::Waiting)).max(peak(Measure::Needed));
        if most.max(peak(Measure::Used)).0.contains(&i64::MAX) {
            return Err(DemandError::Overflow);
        }
        let is_shown = |resource: &JobResource| match basis {
            Basis::Used => peak(Measure::Used)[*resource] > 0,
            _ => most[*resource] > 0 || (*resource == JobResource::Cpu && most[JobResource::Gpu] == 0),
        };
        let resources: Vec<_> = JobResource::ALL.into_iter().filter(is_shown).collect();
        if resources.is_empty() {
            return Err(DemandError::NoUsage(self.header.format.usage_hint));
        }
        Ok(resources)
    }

    fn parts<'a>(&'a self, parts: Parts<'a>) -> Result<Vec<(&'a str, Cow<'a, Levels>)>, DemandError> {
        match parts {
            Parts::None => Ok(Vec::new()),
            Parts::By(grouping) => {
                let parts = &self.aggregates.parts[grouping as usize];
                if parts.keys().all(|name| name == UNKNOWN) {
                    return Err(DemandError::NoSuchGrouping(grouping));
                }
                Ok(parts.iter().map(|(name, levels)| (name.as_str(), Cow::Borrowed(levels))).collect())
            }
            Parts::Groups(groups) => {
                let mut sums: BTreeMap<&str, Levels> = BTreeMap::new();
                for (user, levels) in &self.aggregates.parts[Grouping::User as usize] {
                    sums.entry(groups.get(user).map_or(UNKNOWN, String::as_str)).or_default().add(levels);
                }
                Ok(sums.into_iter().map(|(name, levels)| (name, Cow::Owned(levels))).collect())
            }
        }
    }

    /// How many users, accounts or partitions there are, if they were kept.
    pub fn count_of(&self, grouping: Grouping) -> usize {
        self.aggregates.parts[grouping as usize].keys().filter(|name| *name != UNKNOWN).count()
    }

    /// Whether any peak of the series that a query asks for is only an upper bound.
    pub fn has_bounded_peaks(&self, query: Query<'_>) -> bool {
        let settings = &self.header.settings;
        query.basis != Basis::Used
            && (self.aggregates.peaks_are_bounds
                || match query.parts {
                    Parts::None => false,
                    Parts::By(grouping) => {
                        query.basis == Basis::Needed
                            && settings.step_of(Some(grouping), Measure::Needed).is_none()
                    }
                    Parts::Groups(_) => true,
                })
    }

    fn query_warnings(&self, query: Query<'_>, grid: Grid) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if self.has_bounded_peaks(query) {
            warnings.push(Caveat::PeaksAreUpperBounds.into());
        }
        if query.basis == Basis::Used {
            warnings.extend(self.unmeasured_warning());
        }
        if query.purpose == Purpose::LookAhead {
            warnings.extend(self.incomplete_ends(query.step, query.basis));
        }
        // The log must have been kept up to the window's end for the quiet before it to mean anything. Later rows
        // are not consulted, so that they cannot change the answer.
        let quiet = grid.end - self.aggregates.counters.times.last().unwrap_or(grid.end);
        let tolerated = if self.header.format.is_trace() { 3600 } else { 24 * 3600 };
        if query.purpose == Purpose::LookAhead && quiet > grid.length().max(tolerated * SECOND) {
            warnings.push(Caveat::LogEndsBeforeNow(quiet / SECOND).into());
        }
        warnings
    }
}

impl Extractor<'_> {
    /// A measure at the answer's step.
    fn function<'t>(&self, levels: &'t Levels, measure: Measure) -> Cow<'t, StepFunction> {
        match levels.get(measure) {
            Some(function) if self.query.step == self.summary.header.settings.step => Cow::Borrowed(function),
            Some(function) => Cow::Owned(function.coarsened(self.grid.length())),
            None => Cow::Owned(StepFunction::new(self.grid.length())),
        }
    }

    fn cells(&self, levels: &Levels, measure: Measure) -> Vec<Cell> {
        self.function(levels, measure).steps(self.grid.first).take(self.grid.count).collect()
    }

    fn series(&self, name: &str, levels: &Levels, resources: &[JobResource]) -> Vec<Series> {
        let held = match self.query.basis {
            Basis::Needed if levels.get(Measure::Needed).is_none() => {
                let mut sum = self.function(levels, Measure::Allocated).into_owned();
                sum.add(&self.function(levels, Measure::Waiting));
                sum.steps(self.grid.first).take(self.grid.count).collect()
            }
            Basis::Needed => self.cells(levels, Measure::Needed),
            Basis::Allocated | Basis::Used => self.cells(levels, Measure::Allocated),
        };
        let Grid { step, first, start, end, .. } = self.grid;
        let one = |&resource: &JobResource| {
            let value = |quanta: f64| self.scale.value(resource, quanta);
            let means = held.iter().map(|cell| self.grid.mean(cell, resource, (start, end)));
            let mut series =
                Series::new(name, resource.name(), first * step.seconds(), step, means.collect());
            if self.query.basis == Basis::Used {
                self.replace_with_use(&mut series.values, levels, resource);
            } else {
                series.peaks =
                    Some(held.iter().map(|cell| Some(value(cell.peak[resource] as f64))).collect());
            }
            series.values.iter_mut().flatten().for_each(|mean| *mean = value(*mean));
            // A queue that is short of memory only waits.
            series.kind = Kind::Level;
            series.unit = self.scale.unit(resource);
            series.queue =
                (self.query.purpose == Purpose::LookAhead).then(|| self.queue(name, levels, resource));
            series
        };
        resources.iter().map(one).collect()
    }

    /// Turns mean allocations into mean use. Logs give use as a mean over a job or a period, so it has no peaks.
    fn replace_with_use(&self, means: &mut [Option<f64>], levels: &Levels, resource: JobResource) {
        let (used, measured) = (self.cells(levels, Measure::Used), self.cells(levels, Measure::Measured));
        let span = (self.grid.start, self.grid.end);
        for ((mean, used), measured) in means.iter_mut().zip(&used).zip(&measured) {
            *mean = match self.summary.aggregates.counters.usage.0 {
                Some(covered) => self.grid.mean(used, resource, covered),
                None => mean.map(|held| {
                    let mean = |cell| self.grid.mean(cell, resource, span).unwrap_or(0.0);
                    mean(used) + (held - mean(measured)).max(0.0) * self.use_ratios[resource as usize]
                }),
            };
        }
    }

    fn queue(&self, name: &str, levels: &Levels, resource: JobResource) -> QueueState {
        let ends = |measure| -> Vec<i64> {
            let function = self.function(levels, measure);
            function.steps(self.grid.first).take(self.grid.count).map(|cell| cell.end[resource]).collect()
        };
        let value = |quanta: i64| self.scale.value(resource, quanta as f64);
        let running = ends(Measure::Allocated);
        let longest = Measure::Expiring(LIMIT_LEADS.len() as u8 - 1);
        // A saved summary follows time limits for the total only.
        let is_followed = name == TOTAL || self.summary.header.settings.detail != Detail::Everything;
        let has_limits = is_followed && self.summary.aggregates.total.get(longest).is_some();
        let within_limit = LIMIT_LEADS.into_iter().zip(0..).filter(|_| has_limits).map(|(lead, index)| {
            let expiring = ends(Measure::Expiring(index));
            (
                lead,
                running
                    .iter()
                    .zip(expiring)
                    .map(|(held, expiring)| value(held.saturating_sub(expiring)))
                    .collect(),
            )
        });
        QueueState {
            within_limit: within_limit.collect(),
            running: running.iter().copied().map(value).collect(),
            waiting: (ends(Measure::Waiting).into_iter().zip(ends(Measure::Withdrawn)))
                .map(|(stays, leaves)| value(stays.saturating_add(leaves)))
                .collect(),
        }
    }
}

/// A part's series from its first demand on: until then it was not yet present, which is not zero.
fn from_first_demand(mut series: Series) -> Option<Series> {
    let waits = |index: usize| series.queue.as_ref().is_some_and(|queue| queue.waiting[index] > 0.0);
    let first = (0..series.values.len()).find(|&index| series.values[index] > Some(0.0) || waits(index))?;
    series.start = series.time(first);
    for values in [&mut series.values].into_iter().chain(&mut series.peaks) {
        *values = values.split_off(first);
    }
    if let Some(QueueState { running, waiting, within_limit }) = &mut series.queue {
        for values in [running, waiting].into_iter().chain(within_limit.iter_mut().map(|lead| &mut lead.1)) {
            *values = values.split_off(first);
        }
    }
    Some(series)
}

fn too_long(Grid { start, end, count, step, .. }: Grid, of: Limited, max: usize) -> DemandError {
    DemandError::TooManySteps { span: (start / SECOND, end / SECOND), steps: count, step, of, max }
}
