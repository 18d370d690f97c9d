//! The domain of Plimsoll, with no I/O and a module per question.
//!
//! This crate is internal and may change in any release: depend on `plimsoll` instead.

pub mod accounting;
mod cancel;
pub mod demand;
pub mod evaluation;
pub mod experiment;
pub mod fleet;
pub mod forecast;
pub mod model;
pub mod pack;
pub mod plan;
pub mod queue;
pub mod series;
pub mod sizing;
pub mod units;
pub mod users;
mod value;
mod warning;

pub use cancel::Cancel;
pub use value::Value;
pub use warning::Warning;
