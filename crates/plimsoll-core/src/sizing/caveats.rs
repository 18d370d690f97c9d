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
