//! From a summary to series.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::amounts::{Amounts, JobResource, Micros, SECOND, Scale};
use super::books::Tracks;
use super::error::DemandError;
use super::names::{TOTAL, UNKNOWN};
use super::settings::{Basis, Detail, Grouping, LIMIT_LEADS, LogFormat, Measure, Purpose};
use super::summary::Summary;
use super::track::{Cell, Track};
use crate::Warning;
use crate::series::{Demand, Kind, MAX_STEPS, QueueState, Series};
use crate::units::{Step, show_duration, show_time};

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
            return Err(DemandError::OffStep { what: "--step", step: base });
        }
        let grid = self.grid(query)?;
        let scale = self.header.scale;
        let use_ratios =
            JobResource::ALL.map(|resource| self.use_ratio(&self.books.total, resource).unwrap_or(0.0));
        let extractor = Extractor { summary: self, query, grid, scale, use_ratios };
        let resources = self.resources(query.basis)?;
        let parts = self.parts(query.parts)?;
        if parts.len().saturating_mul(grid.count) > MAX_PART_STEPS {
            let what = format!("each of {} parts can have", parts.len());
            return Err(too_long(grid, what, MAX_PART_STEPS / parts.len()));
        }

        let mut series = extractor.series(TOTAL, &self.books.total, &resources);
        for (series, &resource) in series.iter_mut().zip(&resources) {
            let size = self
                .capacity
                .before(grid.end)
                .map(|size| size.amounts[resource])
                .filter(|&amount| amount > 0);
            series.capacity = size.map(|amount| scale.value(resource, amount as f64));
        }
        let part_series = |(name, tracks): &(&str, Cow<'_, Tracks>)| {
            let name = if *name == TOTAL { "total (part)" } else { name };
            extractor.series(name, tracks, &resources).into_iter().filter_map(from_first_demand)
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
            let known = self.complete_until(basis).or(self.books.tally.arrivals.last());
            end = window.now.map(|_| window.end()).or(known).unwrap_or(end);
            let from = self.complete_from(basis).unwrap_or(start);
            (first, last) = ((from + length - 1).div_euclid(length), end.div_euclid(length));
            if last <= first {
                let (start, end) = (show_time(start / SECOND), show_time(end / SECOND));
                return Err(DemandError::Empty(format!(
                    "for a whole step of {step} between {start} and {end}: use a shorter --step"
                )));
            }
        }
        if end <= start {
            return Err(self.nothing());
        }
        let grid = Grid { step, first, count: (last - first) as usize, start, end };
        if grid.count > MAX_STEPS {
            Err(too_long(grid, "a series can have".to_owned(), MAX_STEPS))
        } else {
            Ok(grid)
        }
    }

    /// The resources of which the log shows any. CPU is always shown, since no demand is an answer too.
    pub(super) fn resources(&self, basis: Basis) -> Result<Vec<JobResource>, DemandError> {
        let peak = |measure| self.books.total.get(measure).map_or(Amounts::NONE, Track::peak);
        let most = peak(Measure::Allocated).max(peak(Measure::Waiting)).max(peak(Measure::Needed));
        if most.max(peak(Measure::Used)).0.contains(&i64::MAX) {
            return Err(DemandError::Overflow);
        }
        let is_shown = |resource: &JobResource| match basis {
            Basis::Used => peak(Measure::Used)[*resource] > 0,
            _ => most[*resource] > 0 || *resource == JobResource::Cpu,
        };
        let resources: Vec<_> = JobResource::ALL.into_iter().filter(is_shown).collect();
        if resources.is_empty() {
            return Err(DemandError::NoUsage(match self.header.format {
                LogFormat::Google => "add the task_usage folder",
                LogFormat::Swf => "fields 6 and 7 are empty",
                LogFormat::Sacct => "export TotalCPU and MaxRSS, without -X",
                LogFormat::Jobs => "add a cpu_seconds or memory_used column",
            }));
        }
        Ok(resources)
    }

    fn parts<'a>(&'a self, parts: Parts<'a>) -> Result<Vec<(&'a str, Cow<'a, Tracks>)>, DemandError> {
        match parts {
            Parts::None => Ok(Vec::new()),
            Parts::By(grouping) => {
                let parts = &self.books.parts[grouping as usize];
                if parts.keys().all(|name| name == UNKNOWN) {
                    return Err(DemandError::NoSuchGrouping(grouping));
                }
                Ok(parts.iter().map(|(name, tracks)| (name.as_str(), Cow::Borrowed(tracks))).collect())
            }
            Parts::Groups(groups) => {
                let mut sums: BTreeMap<&str, Tracks> = BTreeMap::new();
                for (user, tracks) in &self.books.parts[Grouping::User as usize] {
                    sums.entry(groups.get(user).map_or(UNKNOWN, String::as_str)).or_default().add(tracks);
                }
                Ok(sums.into_iter().map(|(name, tracks)| (name, Cow::Owned(tracks))).collect())
            }
        }
    }

    /// How many users, accounts or partitions there are, if they were kept.
    pub fn count_of(&self, grouping: Grouping) -> usize {
        self.books.parts[grouping as usize].keys().filter(|name| *name != UNKNOWN).count()
    }

    /// Whether any peak of the series that a query asks for is only an upper bound.
    pub fn has_bounded_peaks(&self, query: Query<'_>) -> bool {
        let settings = &self.header.settings;
        query.basis != Basis::Used
            && (self.books.peaks_are_bounds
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
            let message = "the peaks are upper bounds, because they are sums of the peaks of separate shards or users; \
                           the means are exact. Read the log itself, from files, for exact peaks";
            warnings.push(Warning::new("peaks_are_upper_bounds", message));
        }
        if query.basis == Basis::Used {
            warnings.extend(self.unmeasured_warning());
        }
        if query.purpose == Purpose::LookAhead {
            warnings.extend(self.incomplete_ends(query.step, query.basis));
        }
        // The log must have been kept up to --now for the quiet before it to mean anything. Later rows
        // are not consulted, so that they cannot change the answer.
        let quiet = grid.end - self.books.tally.times.last().unwrap_or(grid.end);
        let tolerated = if self.header.format == LogFormat::Google { 3600 } else { 24 * 3600 };
        if query.purpose == Purpose::LookAhead && quiet > grid.length().max(tolerated * SECOND) {
            let quiet = show_duration(quiet / SECOND);
            let message = format!(
                "nothing happens in the log for the last {quiet} before --now: if it was exported earlier, set --now to that time"
            );
            warnings.push(Warning::new("log_ends_before_now", message));
        }
        warnings
    }
}

impl Extractor<'_> {
    /// A measure at the answer's step.
    fn track<'t>(&self, tracks: &'t Tracks, measure: Measure) -> Cow<'t, Track> {
        match tracks.get(measure) {
            Some(track) if self.query.step == self.summary.header.settings.step => Cow::Borrowed(track),
            Some(track) => Cow::Owned(track.coarsened(self.grid.length())),
            None => Cow::Owned(Track::new(self.grid.length())),
        }
    }

    fn cells(&self, tracks: &Tracks, measure: Measure) -> Vec<Cell> {
        self.track(tracks, measure).steps(self.grid.first).take(self.grid.count).collect()
    }

    fn series(&self, name: &str, tracks: &Tracks, resources: &[JobResource]) -> Vec<Series> {
        let held = match self.query.basis {
            Basis::Needed if tracks.get(Measure::Needed).is_none() => {
                let mut sum = self.track(tracks, Measure::Allocated).into_owned();
                sum.add(&self.track(tracks, Measure::Waiting));
                sum.steps(self.grid.first).take(self.grid.count).collect()
            }
            Basis::Needed => self.cells(tracks, Measure::Needed),
            Basis::Allocated | Basis::Used => self.cells(tracks, Measure::Allocated),
        };
        let Grid { step, first, start, end, .. } = self.grid;
        let one = |&resource: &JobResource| {
            let value = |quanta: f64| self.scale.value(resource, quanta);
            let means = held.iter().map(|cell| self.grid.mean(cell, resource, (start, end)));
            let mut series =
                Series::new(name, resource.name(), first * step.seconds(), step, means.collect());
            if self.query.basis == Basis::Used {
                self.replace_with_use(&mut series.values, tracks, resource);
            } else {
                series.peaks =
                    Some(held.iter().map(|cell| Some(value(cell.peak[resource] as f64))).collect());
            }
            series.values.iter_mut().flatten().for_each(|mean| *mean = value(*mean));
            // A queue that is short of memory only waits.
            series.kind = Kind::Level;
            series.unit = self.scale.unit(resource);
            series.queue =
                (self.query.purpose == Purpose::LookAhead).then(|| self.queue(name, tracks, resource));
            series
        };
        resources.iter().map(one).collect()
    }

    /// Turns mean allocations into mean use. Logs give use as a mean over a job or a period, so it has no peaks.
    fn replace_with_use(&self, means: &mut [Option<f64>], tracks: &Tracks, resource: JobResource) {
        let (used, measured) = (self.cells(tracks, Measure::Used), self.cells(tracks, Measure::Measured));
        let span = (self.grid.start, self.grid.end);
        for ((mean, used), measured) in means.iter_mut().zip(&used).zip(&measured) {
            *mean = match self.summary.books.tally.usage.0 {
                Some(covered) => self.grid.mean(used, resource, covered),
                None => mean.map(|held| {
                    let mean = |cell| self.grid.mean(cell, resource, span).unwrap_or(0.0);
                    mean(used) + (held - mean(measured)).max(0.0) * self.use_ratios[resource as usize]
                }),
            };
        }
    }

    fn queue(&self, name: &str, tracks: &Tracks, resource: JobResource) -> QueueState {
        let ends = |measure| -> Vec<i64> {
            let track = self.track(tracks, measure);
            track.steps(self.grid.first).take(self.grid.count).map(|cell| cell.end[resource]).collect()
        };
        let value = |quanta: i64| self.scale.value(resource, quanta as f64);
        let running = ends(Measure::Allocated);
        let longest = Measure::Expiring(LIMIT_LEADS.len() as u8 - 1);
        // A saved summary follows time limits for the total only.
        let is_followed = name == TOTAL || self.summary.header.settings.detail != Detail::Everything;
        let has_limits = is_followed && self.summary.books.total.get(longest).is_some();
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
            waiting: ends(Measure::Waiting).into_iter().map(value).collect(),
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

fn too_long(grid: Grid, what: String, most: usize) -> DemandError {
    let span = format!("{} to {}", show_time(grid.start / SECOND), show_time(grid.end / SECOND));
    DemandError::TooLong { span, steps: grid.count as u64, step: grid.step, what, most }
}
