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
mod prices;
mod question;
mod solve;
pub(crate) mod space;
mod strategy;
mod target;

pub use answer::{Allocation, Current, Level, Neighbour, Outcome, Size, Sizing, Surface, show_allocation};
pub use axis::{Axis, MAX_CANDIDATES, Setting};
pub use catalog::{MachineType, Shape};
pub use caveats::SizingWarning;
pub use error::SizingError;
pub use judge::Performance;
pub use prices::{Price, Prices};
pub use question::{Existing, Question, Strategy};
pub use target::{Bound, Target};
