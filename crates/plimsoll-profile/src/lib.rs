//! Measuring a real workload under real limits.
//!
//! This crate is internal and may change in any release: depend on `plimsoll` instead.
//!
//! A [`Job`] says what to run and where. [`Session::run`] makes the runs that an experiment asks
//! for, appends each to the file of runs, and leaves nothing else behind.
//!
//! It builds on any Unix, and is empty elsewhere. Making a run needs Linux.
#![cfg(unix)]

mod answer;
mod cache;
mod capture;
mod caveats;
mod checks;
mod disk;
mod drivers;
mod error;
mod hooks;
mod host;
mod http;
mod job;
mod journal;
mod neighbour;
mod output;
mod process;
mod procfs;
mod rate;
mod recovery;
mod results;
mod runner;
mod runs_file;
mod session;
mod template;
mod trial;

pub use answer::{PlannedCommand, Preview, Profile, Restored};
pub use capture::{Capture, Tool};
pub use drivers::Subject;
pub use error::{ProfileError, UsageError};
pub use hooks::Hooks;
pub use http::HttpLoad;
pub use job::{Job, Server};
pub use neighbour::Neighbour;
pub use output::Excerpt;
pub use rate::RateRange;
pub use recovery::restore;
pub use runner::Event;
pub use session::Session;
pub use template::Template;
