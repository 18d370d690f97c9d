//! Names, quantities and times as people write them.

mod choice;
mod months;
mod name;
mod number;
mod quantity;
mod rate;
mod resource;
mod time;

pub use choice::{Choice, parse_pair};
pub(crate) use months::{MONTH, month_of, month_start, time_after};
pub use name::canonical_name;
pub(crate) use name::first_few;
pub use number::{parse_fraction, parse_share, readable, round_values, tidy};
pub use quantity::{Dimension, Quantity, Unit, show_amount};
pub use rate::{rate_ending, rate_period};
pub use resource::{Resource, names_memory};
pub use time::{Step, has_calendar, parse_duration, parse_time, parse_zone, show_duration, show_time};

/// Text that does not mean what it should. The message quotes it and says what would do.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParseError(pub String);
