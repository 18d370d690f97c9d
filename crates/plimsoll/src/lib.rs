//! How big must this workload be, now and tomorrow?
//!
//! A [`Model`] learns a workload's performance from its runs, and answers a [`Question`] with the
//! cheapest size. A [`Demand`] is forecast, or planned for at a stated risk.
//!
//! ```
//! use std::time::Duration;
//!
//! // Two weeks of hourly load: 40 cores by day and 10 by night.
//! let hour = Duration::from_secs(3600);
//! let cores = (0..14 * 24).map(|index| Some(if index % 24 < 12 { 40.0 } else { 10.0 }));
//! let demand = plimsoll::Demand::from_values("cpu", 1_700_006_400, hour, cores)?;
//!
//! let plan = demand.plan(24 * hour, 0.05)?;
//! let steps = &plan.series[0].points;
//! assert!(steps[0].capacity > 39.0 && steps[23].capacity < 15.0);
//! # Ok::<(), plimsoll::Error>(())
//! ```
//!
//! Those three cover the common questions. [`tasks`] has every command, with every option.
//!
//! Where a file is read, the path `-` is standard input.
//!
//! What this crate exports keeps working in later releases. The `plimsoll-*` crates beneath it make
//! no such promise. Turn off the default features to leave out the command line.

mod api;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
mod render;
#[cfg(feature = "report")]
mod report;
#[cfg(feature = "serve")]
mod serve;
pub mod tasks;

pub use api::demand::{Demand, Forecast, ForecastPoint, Plan, PlanPoint, Series};
pub use api::model::{Allocation, Model, Prediction, Question, Size, Sizing};
pub use plimsoll_core::Warning;
pub use tasks::Error;
