//! What a model believes about one metric at one size.

use plimsoll_learn::stats::{student_chance, student_quantile};
use serde::Serialize;

/// The scale on which errors are symmetric.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// The metric itself.
    Linear,
    /// Its natural logarithm.
    Log,
}

impl Scale {
    /// Takes a metric's value onto this scale.
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Log => value.max(0.0).ln(),
        }
    }

    /// Takes a value on this scale back to the metric's.
    pub fn undo(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Log => value.exp(),
        }
    }
}

/// A Student's t distribution for a metric, with the model uncertainty kept apart from the noise between runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The scale of the three figures below.
    pub scale: Scale,
    /// The best guess at the typical (median) run.
    pub centre: f64,
    /// The spread of that guess, which more runs would shrink.
    pub uncertainty: f64,
    /// The spread of runs around the typical one, which more runs would not.
    pub noise: f64,
    /// Degrees of freedom: fewer give heavier tails.
    pub freedom: f64,
}

impl Estimate {
    /// The best guess at the typical run.
    pub fn value(&self) -> f64 {
        self.scale.undo(self.centre)
    }

    /// The chance that the typical run is at most `bound`.
    pub fn typical_chance_below(&self, bound: f64) -> f64 {
        self.chance_below(bound, self.uncertainty)
    }

    /// The chance that one new run is at most `bound`.
    pub fn run_chance_below(&self, bound: f64) -> f64 {
        self.chance_below(bound, self.uncertainty.hypot(self.noise))
    }

    /// The value that the typical run is below with chance `share`.
    pub fn typical_quantile(&self, share: f64) -> f64 {
        self.quantile(share, self.uncertainty)
    }

    /// The value that one new run is below with chance `share`.
    pub fn run_quantile(&self, share: f64) -> f64 {
        self.quantile(share, self.uncertainty.hypot(self.noise))
    }

    /// Whether a run lies in the central interval that holds a share `level` of runs.
    pub fn covers(&self, run: f64, level: f64) -> bool {
        (self.run_chance_below(run) - 0.5).abs() <= level / 2.0
    }

    /// How many spreads that interval reaches to each side.
    pub(super) fn reach(&self, level: f64) -> f64 {
        student_quantile(level.midpoint(1.0), self.freedom)
    }

    fn chance_below(&self, bound: f64, spread: f64) -> f64 {
        let gap = self.scale.apply(bound) - self.centre;
        student_chance(gap / spread.max(f64::MIN_POSITIVE), self.freedom)
    }

    fn quantile(&self, share: f64, spread: f64) -> f64 {
        self.scale.undo(self.centre + spread * student_quantile(share, self.freedom))
    }
}
