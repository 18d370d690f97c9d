//! Which run to make next, and what to make of the runs so far.
//!
//! Every choice is a function of the seed and the earlier runs alone, so an experiment that is
//! resumed goes on as if it had never stopped.

mod bottleneck;
mod caveats;
mod designs;
mod enforcement;
mod failures;
mod health;
mod limits;
mod order;
mod record;
mod search;
mod space;
mod summary;
#[cfg(test)]
mod tests;
mod warmup;

pub use bottleneck::check_binding;
pub use designs::Design;
pub use enforcement::Unenforced;
pub use health::runs_in_outage;
pub use limits::{IO_NAMES, Limits};
pub use record::{Record, Role, Usage};
pub use search::Goal;
use search::Search;
pub use search::rate::Generator;
use serde::Serialize;
pub use space::{Point, Space};
pub use summary::{MeasuredSize, Spread};
pub use warmup::Warmup;

use crate::Warning;
use crate::model::{Run, Runs};
use crate::sizing::load::served_metric;

/// The metric that every run has.
pub const WALL_TIME: &str = "wall_s";

/// A search keeps its last runs for confirming its answer, and spends none of them on drift.
const RUNS_KEPT_FROM_DRIFT: usize = 5;

/// Where only the first size is warmed, that may take one run in this many of the budget.
const BUDGET_PER_FIRST_WARMUP: usize = 4;

/// What to measure, and how to choose the runs.
#[derive(Debug, Clone)]
pub struct Experiment {
    /// The inputs and their allowed values.
    pub space: Space,
    /// What each run measures, the main metric last. There is at least one.
    pub metrics: Vec<String>,
    /// How sizes are chosen.
    pub design: Design,
    /// The most runs of any kind. Without it, the design decides how many sizes to measure.
    pub budget: Option<usize>,
    /// How many runs to discard before one counts.
    pub warmup: Warmup,
    /// Whether every size needs warming, as a server does, or only the first.
    pub warms_each_size: bool,
    /// After how many runs the reference size is repeated. Zero is never.
    pub drift_every: usize,
    /// Decides the order of runs.
    pub seed: u64,
}

/// What to do next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// Measure a size.
    Run(Point, Role),
    /// Finish.
    Stop(Stop),
}

/// Why an experiment ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// Every run of the design was made.
    Complete,
    /// The budget had no runs left.
    Budget,
    /// There is no budget, and the design has made as many runs as it does without one.
    UsualLength,
    /// The model's error came within its bound.
    ErrorBound,
    /// No further run was likely to find a cheaper size.
    NothingToSave,
    /// No run succeeded, even with the most of every resource.
    NothingWorks,
    /// Several runs in a row failed, and then so did a size that had worked.
    Outage,
}

/// The next step, and the state of the search that chose it.
#[derive(Debug, Clone)]
pub struct Decision {
    /// What to do.
    pub step: Step,
    /// The best size so far, in a search.
    pub best: Option<Point>,
}

impl Experiment {
    /// Where a metric stands in [`Self::metrics`].
    pub fn metric_index(&self, name: &str) -> Option<usize> {
        self.metrics.iter().position(|metric| metric == name)
    }

    /// The index of the metric that warm-up, drift and the designs watch: the first target's, or the last.
    pub fn main_metric(&self) -> usize {
        let targeted = self.goal().and_then(|goal| self.metric_index(&goal.targets.first()?.metric));
        targeted.unwrap_or(self.metrics.len().saturating_sub(1))
    }

    /// Its name.
    pub fn main_metric_name(&self) -> &str {
        self.metrics.get(self.main_metric()).map_or("", String::as_str)
    }

    /// What is searched for, if this is a search.
    pub fn goal(&self) -> Option<&Goal> {
        match &self.design {
            Design::Search(goal) | Design::FindRate { goal, .. } => Some(goal),
            _ => None,
        }
    }

    /// Whether it searches for a rate as well as a size.
    pub fn finds_rate(&self) -> bool {
        self.rate_input().is_some()
    }

    /// In a search for a rate, its position among the inputs.
    pub fn rate_input(&self) -> Option<usize> {
        if let Design::FindRate { input, .. } = self.design { Some(input) } else { None }
    }

    /// In a search for a rate, the index of the metric that says what was served.
    pub fn served_metric(&self) -> Option<usize> {
        served_metric(&self.metrics).filter(|_| self.finds_rate())
    }

    /// The metric that must settle. Near its limit, a server's latency never does.
    fn warmup_metric(&self) -> usize {
        self.served_metric().unwrap_or(self.main_metric())
    }

    fn run(&self, record: &Record) -> Run {
        Run {
            inputs: self.space.values(&record.point),
            metrics: record.metrics.clone(),
            status: record.status,
            cpu_used: record.usage.cpu,
        }
    }

    /// The runs that count, as a table.
    fn runs(&self, records: &[Record]) -> Runs {
        let rows = records.iter().filter(|run| run.counts()).map(|run| self.run(run)).collect();
        Runs { inputs: self.space.names(), metrics: self.metrics.clone(), rows, ..Runs::default() }
    }

    /// Decides what follows `records`.
    pub fn next(&self, records: &[Record]) -> Decision {
        let left = self.measurements_left(records);
        let decided = |step| Decision { step, best: None };
        if runs_in_outage(records) > 0 {
            return decided(Step::Stop(Stop::Outage));
        }
        // A search for a rate overloads sizes on purpose, and tells that from an outage itself.
        let control = |failures| {
            health::control(records, failures)
                .filter(|_| !self.finds_rate() && (left > 0 || self.budget.is_none()))
        };
        let probe = health::probe(self, records)
            .filter(|step| !self.finds_rate() && (left > 0 || matches!(step, Step::Stop(_))));
        if let Some(step) = probe.or_else(|| control(health::FAILURES_BEFORE_CONTROL)) {
            return decided(step);
        }
        let spare = if self.goal().is_some() { RUNS_KEPT_FROM_DRIFT } else { 0 };
        let reference = |after: usize| self.reference_due(records, after).filter(|_| left > spare);
        if let Some(step) = reference(self.drift_every) {
            return decided(step);
        }
        let mut decision = self.design.next(self, records, left.max(1));
        match decision.step {
            // Drift in the last stretch would otherwise go unseen.
            Step::Stop(Stop::Complete | Stop::ErrorBound) => {
                decision.step = reference(self.drift_every.div_ceil(2)).unwrap_or(decision.step)
            }
            Step::Run(..) if left == 0 => {
                decision.step = Step::Stop(self.budget.map_or(Stop::UsualLength, |_| Stop::Budget))
            }
            _ => {}
        }
        if let Step::Stop(_) = decision.step {
            decision.step = control(health::LAST_FAILURES_BEFORE_CONTROL).unwrap_or(decision.step);
        }
        decision
    }

    /// A run at the first size that succeeded, if `after` others have been measured since the last.
    fn reference_due(&self, records: &[Record], after: usize) -> Option<Step> {
        let first = records.iter().position(|run| run.measured(self.main_metric()).is_some())?;
        let since = records[first + 1..].iter().rev().take_while(|run| run.role != Role::Reference);
        let is_due = self.drift_every > 0 && since.filter(|run| run.counts()).count() >= after;
        is_due.then(|| Step::Run(records[first].point.clone(), Role::Reference))
    }

    /// How many runs it takes to get one that counts.
    fn runs_per_measurement(&self, records: &[Record]) -> usize {
        match self.warmup {
            _ if !self.warms_each_size => 1,
            Warmup::Runs(count) => count.saturating_add(1),
            Warmup::UntilSettled => {
                records.len().div_ceil(records.iter().filter(|run| run.counts()).count().max(1)).max(2)
            }
        }
    }

    /// At most how many more runs that count will be made.
    fn measurements_left(&self, records: &[Record]) -> usize {
        let Some(budget) = self.budget else {
            // A search has its own allowance, however many runs another design left it.
            let is_charged = |role: Role| role.is_chosen() && (role != Role::Sample || self.goal().is_none());
            let made = records.iter().filter(|run| is_charged(run.role)).count();
            // A design that ends by itself is owed its last look at the reference size.
            let is_finite = matches!(self.design, Design::Grid { .. });
            return self.design.default_length(&self.space).saturating_sub(made).max(usize::from(is_finite));
        };
        let runs = budget.saturating_sub(records.len());
        (runs / self.runs_per_measurement(records)).max(usize::from(records.is_empty() && runs > 0))
    }

    /// About how many more runs there will be, at most.
    pub fn runs_left(&self, records: &[Record]) -> usize {
        let mut left = self.measurements_left(records);
        if let Design::Grid { .. } = self.design {
            let samples = records.iter().filter(|run| run.role == Role::Sample).count();
            let planned = self.design.default_length(&self.space).saturating_sub(samples);
            left = planned
                .saturating_add(planned.checked_div(self.drift_every).unwrap_or(0))
                .min(self.budget.map_or(usize::MAX, |_| left));
        }
        left.saturating_mul(self.runs_per_measurement(records))
    }

    /// Whether the last of `visit`, consecutive runs at one size, is only a warm-up.
    ///
    /// `earlier` runs are on file, and `is_first` marks the first size since Plimsoll started.
    pub fn is_warming(&self, visit: &[Record], earlier: usize, is_first: bool) -> bool {
        let is_last = self.budget.is_some_and(|budget| earlier + 1 >= budget);
        let is_too_costly = self.warmup == Warmup::UntilSettled
            && self.budget.is_some_and(|budget| visit.len() > budget / BUDGET_PER_FIRST_WARMUP);
        (self.warms_each_size || (is_first && !is_too_costly))
            && !is_last
            && !self.warmup.is_over(visit, self.warmup_metric())
    }

    /// Reasons to doubt the runs. `ceiling` is what binds the workload whatever its own limits.
    pub fn warnings(&self, records: &[Record], ceiling: &Limits) -> Vec<Warning> {
        let mut caveats = enforcement::warnings(&self.space, records, ceiling);
        if !self.finds_rate() {
            caveats.extend(order::warnings(self, records).into_iter().chain(health::warning(records)));
        }
        caveats.into_iter().map(Warning::from).collect()
    }
}
