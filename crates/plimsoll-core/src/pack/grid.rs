//! The steps on which different workloads' use is added up.

use crate::fleet::{Fleet, Usage};
use crate::units::Step;

/// Older use is left out. A month's cycle shows twice in this many seconds.
const MAX_HISTORY: i64 = 62 * Step::DAY.seconds();
/// With more steps than two months have at five minutes, several are joined.
const MAX_STEPS: usize = 18_000;

/// Consecutive steps.
#[derive(Debug, Clone, Copy)]
pub(super) struct Grid {
    pub(super) start: i64,
    pub(super) step: Step,
    pub(super) steps: usize,
}

impl Grid {
    /// The fleet's history, at its finest step.
    pub(super) fn of(fleet: &Fleet) -> Self {
        let all = || fleet.workloads.iter().flat_map(|one| one.cpu.iter().chain(&one.memory));
        let end = all().map(Usage::end).max().unwrap_or(0);
        let span = all().map(|usage| end - usage.start).max().unwrap_or(0).min(MAX_HISTORY);
        let finest = all().map(|usage| usage.step).min_by_key(|step| step.seconds()).unwrap_or(Step::HOUR);
        let joined = finest.count_in(span).div_ceil(MAX_STEPS).max(1) as i64;
        Self::ending(end, Step::try_from(finest.seconds() * joined).unwrap_or(finest), span)
    }

    fn ending(end: i64, step: Step, seconds: i64) -> Self {
        let steps = step.count_in(seconds).max(1);
        Self { start: end - steps as i64 * step.seconds(), step, steps }
    }

    pub(super) fn end(self) -> i64 {
        self.start + self.seconds()
    }

    pub(super) fn seconds(self) -> i64 {
        self.steps as i64 * self.step.seconds()
    }

    /// Its last `seconds`, or all of it.
    pub(super) fn last(self, seconds: i64) -> Self {
        Self::ending(self.end(), self.step, seconds.min(self.seconds()))
    }

    /// The highest use in each step, and NaN where there is none.
    pub(super) fn resample(self, usage: &Usage) -> Vec<f32> {
        let (step, own) = (self.step.seconds(), usage.step.seconds());
        let mut values = vec![f32::NAN; self.steps];
        let skipped = ((self.start - usage.start) / own).max(0) as usize;
        for (index, &used) in
            usage.values.iter().enumerate().skip(skipped).filter(|(_, used)| used.is_finite())
        {
            let from = usage.start + index as i64 * own - self.start;
            let (first, last) = ((from.max(0) / step) as usize, ((from + own - 1) / step) as usize);
            values.iter_mut().take(last + 1).skip(first).for_each(|value| *value = used.max(0.0).max(*value));
        }
        values
    }
}
