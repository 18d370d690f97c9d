//! The sums that a log comes to. Every one of them adds across shards.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::amounts::{Area, JobResource, Micros, Request, SECOND};
use super::histogram::Histogram;
use super::settings::{Grouping, Measure, Settings};
use super::step_function::StepFunction;

/// Submissions are counted by the minute, so that a job array is one burst and order does not matter.
pub(super) const ARRIVAL_BUCKET: Micros = 60 * SECOND;

/// The levels of the total or of one part, by [`Measure::index`]. One that never moved is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Levels(pub BTreeMap<usize, StepFunction>);

impl Levels {
    pub(super) fn get(&self, measure: Measure) -> Option<&StepFunction> {
        self.0.get(&measure.index())
    }

    /// A measure's integral up to `end`, after which it must not change.
    pub(super) fn area(&self, measure: Measure, end: Micros) -> Area {
        self.get(measure).map(|function| function.area(end)).unwrap_or_default()
    }

    /// Adds another's levels, and says whether the peaks that answers show are still exact.
    pub(super) fn add(&mut self, other: &Self) -> bool {
        let shown = [Measure::Allocated.index(), Measure::Needed.index()];
        let mut exact = true;
        for (index, theirs) in &other.0 {
            match self.0.get_mut(index) {
                Some(ours) => exact &= ours.add(theirs) || !shown.contains(index),
                None => drop(self.0.insert(*index, theirs.clone())),
            }
        }
        exact
    }

    fn is_valid(&self, settings: &Settings, part: Option<Grouping>) -> bool {
        self.0.iter().all(|(&index, function)| {
            let step = Measure::all().nth(index).and_then(|measure| settings.step_of(part, measure));
            step.is_some_and(|step| function.is_valid(step))
        })
    }
}

/// What one user submitted.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Activity {
    /// Jobs, or in the Google trace tasks, submitted within the window.
    pub submissions: u64,
    /// For each resource, how many requests named it and the sum of them.
    pub requests: [(u64, i128); 3],
    /// The minutes in which jobs were submitted.
    pub arrivals: BTreeSet<i64>,
    /// How long the finished runs took.
    pub runs: Histogram,
}

impl Activity {
    pub(super) fn request(&mut self, request: Request) {
        for (resource, (count, sum)) in JobResource::ALL.into_iter().zip(&mut self.requests) {
            if let Some(amount) = request.get(resource) {
                *count += 1;
                *sum += i128::from(amount);
            }
        }
    }

    pub(super) fn arrive(&mut self, time: Micros) {
        self.arrivals.insert(time.div_euclid(ARRIVAL_BUCKET));
    }

    fn add(&mut self, other: &Self) {
        self.submissions += other.submissions;
        for (ours, theirs) in self.requests.iter_mut().zip(other.requests) {
            *ours = (ours.0 + theirs.0, ours.1 + theirs.1);
        }
        self.arrivals.extend(&other.arrivals);
        self.runs.add(&other.runs);
    }
}

/// The first and the last of some times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Extent(pub Option<(Micros, Micros)>);

impl Extent {
    pub(super) fn include(&mut self, time: Micros) {
        let (first, last) = self.0.unwrap_or((time, time));
        self.0 = Some((first.min(time), last.max(time)));
    }

    pub(super) fn first(self) -> Option<Micros> {
        self.0.map(|ends| ends.0)
    }

    pub(super) fn last(self) -> Option<Micros> {
        self.0.map(|ends| ends.1)
    }

    fn add(&mut self, other: Self) {
        other.first().into_iter().chain(other.last()).for_each(|time| self.include(time));
    }
}

/// Counts and times over the whole log.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Counters {
    pub jobs: u64,
    pub tasks: u64,
    /// Task events of each type.
    pub events: [u64; 9],
    /// Every moment at which anything happened.
    pub times: Extent,
    /// Submissions, and in the Google trace all task events: the log is complete up to the last.
    pub arrivals: Extent,
    /// The starts of runs.
    pub starts: Extent,
    /// What the rows of a separate usage table cover.
    pub usage: Extent,
    /// Whether the log went on past the window's end.
    pub passes_window: bool,
    /// How long the finished waits took.
    pub waits: Histogram,
    /// The ends of jobs' runs.
    pub ends: Extent,
    /// How long each core of the finished jobs was held.
    pub core_runs: Histogram,
    /// How long each was waited for and held.
    pub core_stays: Histogram,
    /// The jobs that are set apart, by reason.
    pub set_apart: [u64; 3],
}

impl Counters {
    fn add(&mut self, other: &Self) {
        self.jobs += other.jobs;
        self.tasks += other.tasks;
        let counts = self.events.iter_mut().chain(&mut self.set_apart);
        for (ours, theirs) in counts.zip(other.events.into_iter().chain(other.set_apart)) {
            *ours += theirs;
        }
        self.times.add(other.times);
        self.arrivals.add(other.arrivals);
        self.starts.add(other.starts);
        self.usage.add(other.usage);
        self.passes_window |= other.passes_window;
        self.waits.add(&other.waits);
        self.ends.add(other.ends);
        self.core_runs.add(&other.core_runs);
        self.core_stays.add(&other.core_stays);
    }
}

/// Levels, activity and counts.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Aggregates {
    pub total: Levels,
    /// The parts of each [`Grouping`], by name.
    pub parts: [BTreeMap<String, Levels>; 3],
    pub users: BTreeMap<String, Activity>,
    pub counters: Counters,
    /// Whether levels that move within one step were added, which makes peaks upper bounds.
    pub peaks_are_bounds: bool,
}

impl Aggregates {
    pub(super) fn add(&mut self, other: &Self) {
        let mut exact = self.total.add(&other.total);
        for (ours, theirs) in self.parts.iter_mut().zip(&other.parts) {
            for (name, levels) in theirs {
                exact &= ours.entry(name.clone()).or_default().add(levels);
            }
        }
        for (name, activity) in &other.users {
            self.users.entry(name.clone()).or_default().add(activity);
        }
        self.counters.add(&other.counters);
        self.peaks_are_bounds |= other.peaks_are_bounds || !exact;
    }

    fn all_levels(&mut self) -> impl Iterator<Item = &mut Levels> {
        self.parts.iter_mut().flat_map(BTreeMap::values_mut).chain([&mut self.total])
    }

    /// Drops every level to nothing at `time`, a step's start after every change.
    pub(super) fn close(&mut self, time: Micros) {
        self.all_levels().flat_map(|levels| levels.0.values_mut()).for_each(|function| function.close(time));
    }

    /// Keeps the levels between two steps' starts.
    pub(super) fn crop(&mut self, from: Option<Micros>, now: Option<Micros>) {
        for levels in self.all_levels() {
            levels.0.values_mut().for_each(|function| function.crop(from, now));
            levels.0.retain(|_, function| !function.is_empty());
        }
        let within = |time: Micros| time.max(from.unwrap_or(time)).min(now.unwrap_or(Micros::MAX));
        self.counters.usage.0 = self.counters.usage.0.map(|(first, last)| (within(first), within(last)));
    }

    /// Whether these aggregates could have been kept with `settings`.
    pub(super) fn is_valid(&self, settings: &Settings) -> bool {
        let valid = |grouping: Grouping| {
            self.parts[grouping as usize].values().all(|levels| levels.is_valid(settings, Some(grouping)))
        };
        self.total.is_valid(settings, None) && Grouping::ALL.into_iter().all(valid)
    }
}
