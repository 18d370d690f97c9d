//! What one replica carries, where the runs were made at several offered rates.
//!
//! A size's capacity, its `max_rate`, has one meaning in every command: the highest rate at which a new run
//! meets the targets and serves what is offered, with the asked confidence.

mod capacity;
mod curves;
mod offered;
mod solve;
mod speed;

pub(crate) use capacity::{Capacities, Capacity};
pub(crate) use curves::{CONFIRMING_RUNS, Curves, DRAWS};
pub(crate) use offered::{Offered, served_metric};
pub use offered::{is_offered_rate_name, is_throughput_name};
