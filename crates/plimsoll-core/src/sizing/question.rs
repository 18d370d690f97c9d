//! What is asked.

use std::str::FromStr;

use super::{Axis, MachineType, Prices, Setting, Target};
use crate::units::ParseError;

/// What runs today, written `cpu=2,memory=4Gi` or as a machine type.
#[derive(Debug, Clone, PartialEq)]
pub enum Existing {
    /// An allocation.
    Amounts(Vec<Setting>),
    /// A type in the catalogue.
    Machine(String),
}

impl FromStr for Existing {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text.contains('=') {
            Setting::parse_list(text).map(Self::Amounts)
        } else {
            Ok(Self::Machine(text.trim().to_owned()))
        }
    }
}

/// How to pick among the candidates.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Strategy {
    /// The cheapest that is sure enough.
    Cheapest,
    /// Kundu et al.: tighten the target by 10%, then bisect CPU at full memory, and then memory. It ignores prices and model uncertainty.
    Paper,
}

/// Which size is wanted.
#[derive(Debug, Clone, PartialEq)]
pub struct Question {
    /// All must be met at once.
    pub targets: Vec<Target>,
    /// Inputs to choose, beside the resources, which vary over their measured range by default.
    pub vary: Vec<Axis>,
    /// Inputs that cannot be chosen.
    pub given: Vec<Setting>,
    /// What resources cost.
    pub prices: Prices,
    /// Machine types to choose among, in place of free amounts of CPU and memory.
    pub catalog: Option<Vec<MachineType>>,
    /// The least accepted chance that the typical run meets every target.
    pub confidence: f64,
    /// How to pick.
    pub strategy: Strategy,
    /// What to compare the answer with.
    pub current: Option<Existing>,
    /// What the size will run on.
    pub hardware: Option<String>,
}

impl Default for Question {
    fn default() -> Self {
        Self {
            targets: Vec::new(),
            vary: Vec::new(),
            given: Vec::new(),
            prices: Prices::default(),
            catalog: None,
            confidence: 0.9,
            strategy: Strategy::Cheapest,
            current: None,
            hardware: None,
        }
    }
}

impl Question {
    /// Whether some target is on `metric`.
    pub fn asks_about(&self, metric: &str) -> bool {
        self.targets.iter().any(|target| target.metric == metric)
    }
}
