//! The user's own events, and what they were found to do.

use serde::Serialize;

/// A stretch of time in which demand is not as usual: a sale, a term, a launch.
#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    /// Events of one name have one learnt effect.
    pub name: String,
    /// When it begins, in Unix seconds.
    pub start: i64,
    /// When it is over. `None` is never.
    pub end: Option<i64>,
    /// How many times the usual demand it brings, if that is not to be learnt.
    pub factor: Option<f64>,
}

/// What an event, or a country's holidays, were taken to do.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct EventEffect {
    /// The event's name.
    pub name: String,
    /// Demand during it, over the usual demand.
    pub factor: f64,
    /// From how many past occurrences that was learnt. Zero if it was stated.
    pub learnt_from: usize,
}
