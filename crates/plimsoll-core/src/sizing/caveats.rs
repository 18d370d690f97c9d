//! Caveats on a size.

use crate::Warning;
use crate::units::readable;

/// A caveat on a size.
#[derive(Debug, Clone, PartialEq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SizingWarning {
    /// A resource may vary but costs nothing.
    #[error(
        "{0} has no price, so it is treated as free; add ‹price={0}=PRICE›, or fix it with ‹given={0}=VALUE›"
    )]
    UnpricedResource(String),
    /// A price matches no input.
    #[error("the price of {0} is not used, because the model has no such input")]
    UnusedPrice(String),
    /// The answer lies where nothing was measured.
    #[error("{name}={} is outside the measured range of {} to {}; confirm the size with a run", readable(*value), readable(*low), readable(*high))]
    Extrapolation {
        /// The input.
        name: String,
        /// Its value in the answer.
        value: f64,
        /// The least that was measured.
        low: f64,
        /// The most that was measured.
        high: f64,
    },
    /// The size is for other machines than the runs were made on.
    #[error(
        "the runs were made on {measured}, and the size is for {wanted}; make a few runs there and refit"
    )]
    OtherHardware {
        /// What the runs were made on.
        measured: String,
        /// What the size is for.
        wanted: String,
    },
    /// The chosen size is less sure than was asked, which a rule that ignores model uncertainty allows.
    #[error("this size has only a {:.0}% chance of meeting the targets; the default strategy would hold it to ‹confidence›", 100.0 * .0)]
    LowConfidence(f64),
    /// Runs at one size differ too much.
    #[error("the runs are too noisy to tell sizes apart: this one typically carries {}, but only {} is assured. \
        Make each run longer, or use a quieter machine", readable(typical.round()), readable(*rate))]
    TooNoisy {
        /// The rate that is stated.
        rate: f64,
        /// The rate at which half of the runs hold.
        typical: f64,
    },
    /// The size held at this rate, and none higher was offered.
    #[error("this size held at {}, the highest rate that was offered, so it may carry more: \
        measure again with a higher rate", readable(*.0))]
    TopOfRange(f64),
    /// Runs fell short above this rate with no rise in latency.
    #[error("above {}, less was served than offered, yet latency did not rise: the load generator may be the \
        bottleneck, and the server may carry more. Give the generator more connections or CPU", readable(*.0))]
    GeneratorLimit(f64),
    /// The chosen machine does not own its cores.
    #[error("{name} shares its cores, so it is counted as the {} that it can sustain", readable(*cores))]
    SharedCore {
        /// The machine type.
        name: String,
        /// Its sustained share.
        cores: f64,
    },
}

impl From<SizingWarning> for Warning {
    fn from(caveat: SizingWarning) -> Self {
        Self::new((&caveat).into(), &caveat)
    }
}
