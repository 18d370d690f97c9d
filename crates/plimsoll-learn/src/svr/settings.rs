//! The settings of one support vector regression.

use std::fmt;

use super::kernel::{Kernel, KernelFunction};
use crate::LearnError;

/// The default cap on the solver's steps is this many per row, within the limits
/// below. Sound settings need under a hundred per row.
const STEPS_PER_ROW: usize = 500;
const MIN_STEP_LIMIT: usize = 100_000;
const GREATEST_STEP_LIMIT: usize = 10_000_000;
/// Beyond this, a setting drowns the data in the solver's single precision.
const LARGEST_SETTING: f64 = 1e6;
const HIGHEST_DEGREE: u8 = 10;

/// How quickly the kernel changes with the inputs. Higher values fit finer detail.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Gamma {
    /// This value.
    Fixed(f64),
    /// This value divided by the number of inputs, which suits any number of them.
    PerInput(f64),
}

/// Settings for support vector regression. The defaults are libsvm's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Svr {
    /// The kernel.
    pub kernel: Kernel,
    /// The penalty on each unit of error outside the tube (`C`), times the row's weight.
    pub cost: f64,
    /// Unused by the linear kernel.
    pub gamma: Gamma,
    /// Errors up to this many deviations of the output are free (`epsilon`).
    pub tube_width: f64,
    /// The polynomial kernel's power.
    pub degree: u8,
    /// The constant in the polynomial and sigmoid kernels (`coef0`).
    pub offset: f64,
    /// How far from optimal the solver may stop.
    pub tolerance: f64,
    /// The cap on the solver's steps, in place of one that grows with the rows.
    pub most_steps: Option<usize>,
    /// The memory for kernel rows. Shrinking may use as much again.
    pub cache_bytes: usize,
}

impl Default for Svr {
    fn default() -> Self {
        Self {
            kernel: Kernel::Radial,
            cost: 1.0,
            gamma: Gamma::PerInput(1.0),
            tube_width: 0.1,
            degree: 3,
            offset: 0.0,
            tolerance: 1e-3,
            most_steps: None,
            cache_bytes: 64 << 20,
        }
    }
}

impl Svr {
    pub(super) fn check(&self) -> Result<(), LearnError> {
        let (Gamma::Fixed(gamma) | Gamma::PerInput(gamma)) = self.gamma;
        let require = |name, value: f64, allowed: bool, expected| {
            if allowed && value.abs() <= LARGEST_SETTING {
                return Ok(());
            }
            Err(LearnError::Setting { name, value: value.to_string(), expected })
        };
        let positive = "above 0 and at most 1000000";
        require("cost", self.cost, self.cost > 0.0, positive)?;
        require("gamma", gamma, gamma > 0.0, positive)?;
        require("epsilon", self.tube_width, self.tube_width >= 0.0, "from 0 to 1000000")?;
        require("degree", self.degree.into(), (1..=HIGHEST_DEGREE).contains(&self.degree), "from 1 to 10")?;
        require("offset", self.offset, true, "from -1000000 to 1000000")?;
        require("tolerance", self.tolerance, self.tolerance > 0.0, positive)
    }

    pub(super) fn kernel_function(&self, inputs: usize) -> KernelFunction {
        let gamma = match self.gamma {
            Gamma::Fixed(gamma) => gamma,
            Gamma::PerInput(gamma) => gamma / inputs.max(1) as f64,
        };
        KernelFunction { shape: self.kernel, gamma, degree: self.degree, offset: self.offset }
    }

    pub(super) fn step_limit(&self, rows: usize) -> usize {
        self.most_steps.unwrap_or_else(|| (rows * STEPS_PER_ROW).clamp(MIN_STEP_LIMIT, GREATEST_STEP_LIMIT))
    }
}

/// The settings that the kernel uses, under the names of [`super::SvrGrid::set`].
impl fmt::Display for Svr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel={} cost={} epsilon={}", self.kernel, self.cost, self.tube_width)?;
        match (self.kernel, self.gamma) {
            (Kernel::Linear, _) => {}
            (_, Gamma::Fixed(gamma)) => write!(f, " gamma={gamma}")?,
            (_, Gamma::PerInput(gamma)) => write!(f, " gamma={gamma}/inputs")?,
        }
        match self.kernel {
            Kernel::Polynomial => write!(f, " degree={} offset={}", self.degree, self.offset),
            Kernel::Sigmoid => write!(f, " offset={}", self.offset),
            Kernel::Linear | Kernel::Radial => Ok(()),
        }
    }
}
