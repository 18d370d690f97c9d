//! The outside world for Plimsoll: files, logs and Prometheus.
//!
//! This crate is internal and may change in any release: depend on `plimsoll` instead.
//!
//! Every file is opened as an [`Input`], and every table is read by a [`table::TableReader`],
//! so a form that they learn is one that every command accepts.

pub mod address;
pub mod catalog;
mod error;
pub mod events;
mod expansion;
pub mod folder;
mod input;
pub mod logs;
pub mod measurements;
pub mod output;
pub mod prometheus;
pub mod same_file;
pub mod saved;
pub mod source;
pub mod table;

pub use error::FileError;
pub use input::Input;
