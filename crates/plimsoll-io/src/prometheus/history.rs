//! The stretch of time that is read, and how finely.

use std::ops::Range;

use plimsoll_core::series::MAX_STEPS;
use plimsoll_core::units::Step;

use super::SettingsError;
use super::grid::{Grid, slice_of};

/// The stretch of time to read. Only whole steps within it are.
#[derive(Debug, Clone, Copy)]
pub struct History {
    /// Its start, in Unix seconds.
    pub from: i64,
    /// Its end, in Unix seconds.
    pub now: i64,
    /// The step of the resulting series.
    pub step: Step,
    /// The longest time between two evaluations within a step.
    pub resolution: Step,
}

impl History {
    /// From the start of its first whole step to the end of its last.
    pub fn span(&self) -> Range<i64> {
        self.step.floor(self.from + self.step.seconds() - 1)..self.step.floor(self.now)
    }

    pub(super) fn steps(&self) -> usize {
        self.step.count_in(self.span().end - self.span().start)
    }

    /// Evaluations at most `longest` seconds apart, the same number in each step.
    pub fn grid(&self, longest: i64) -> Grid {
        Grid::over(&self.span(), slice_of(self.step.seconds(), longest))
    }

    /// The step that an evaluation at `time` looks back on.
    pub fn step_ending_by(&self, time: i64) -> usize {
        self.step.count_in(time - self.span().start).saturating_sub(1)
    }

    /// Refuses a history with no whole step, or with too many.
    pub fn check(&self) -> Result<(), SettingsError> {
        let Self { from, now, step, resolution } = *self;
        if self.span().is_empty() {
            Err(SettingsError::NoWholeStep { step, from, now })
        } else if self.grid(resolution.seconds()).count > MAX_STEPS {
            Err(SettingsError::TooManyEvaluations { from, now })
        } else {
            Ok(())
        }
    }
}
