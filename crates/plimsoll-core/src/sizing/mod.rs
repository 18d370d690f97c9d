//! The cheapest allocation that meets a target.
//!
//! A [`Question`] is resolved against the runs into a space of candidate sizes. A model's
//! [`Performance`] gives each a chance of meeting the targets, failed runs rule some out, and a
//! [`Strategy`] picks one. The [`Sizing`] holds that size and the evidence around it.

mod answer;
mod axis;
mod catalog;
mod caveats;
mod dimension;
mod error;
pub(crate) mod evidence;
mod failures;
pub(crate) mod judge;
pub(crate) mod load;
mod prices;
mod question;
mod solve;
pub(crate) mod space;
mod strategy;
mod target;

pub use answer::{
    Allocation, Current, LatencyCurve, Level, LoadSizing, Neighbour, Outcome, Size, SizeCapacity, Sizing,
    Surface, show_allocation,
};
pub use axis::{Axis, MAX_CANDIDATES, Setting};
pub use catalog::{MachineType, Shape};
pub use caveats::SizingWarning;
pub use error::SizingError;
pub use judge::Performance;
pub use load::{is_offered_rate_name, is_throughput_name};
pub use prices::{Price, Prices};
pub use question::{Existing, Question, Strategy};
pub use target::{Bound, Target};
