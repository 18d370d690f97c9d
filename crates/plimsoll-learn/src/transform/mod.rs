//! Changes of scale, fitted on the training rows alone.

mod repeats;
pub(crate) mod standardise;

pub(crate) use repeats::merge_repeats;
pub use standardise::{Scaling, Standardiser};
