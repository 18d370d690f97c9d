//! Why a question about demand cannot be answered.

use super::settings::{Grouping, Window};
use crate::units::{Step, show_time};

/// Why a question about demand cannot be answered.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DemandError {
    /// The log has no jobs that last any time.
    #[error("there is no demand in this log: it has no jobs that span any time")]
    NoJobs,
    /// Nothing happened in the time asked about.
    #[error("there is no demand {}: {}", bounds(*window), match log_end {
        Some(end) => format!("the log ends at {}; check ‹from›", show_time(*end)),
        None => "check ‹from› and ‹now› against the log's own times".to_owned(),
    })]
    EmptyWindow {
        /// The time asked about.
        window: Window,
        /// The log's last moment, if that is before the window.
        log_end: Option<i64>,
    },
    /// The history is shorter than a step.
    #[error("there is no demand for a whole step of {step} between {}: use a shorter ‹step›", show_span(*span, "and"))]
    NoWholeStep {
        /// The step.
        step: Step,
        /// The history's first and last moment.
        span: (i64, i64),
    },
    /// The answer would not fit in memory.
    #[error(
        "{} is {steps} steps of {step}, and {of} can have at most {max}: correct any stray time, or use a longer ‹step›, or ‹from› and ‹now›",
        show_span(*span, "to")
    )]
    TooManySteps {
        /// The first and last moment covered.
        span: (i64, i64),
        /// How many steps that is.
        steps: usize,
        /// Their length.
        step: Step,
        /// What has too many.
        of: Limited,
        /// The limit.
        max: usize,
    },
    /// The jobs hold more at once than 64 bits can count.
    #[error("the jobs hold more at once than any cluster has: check the units of their CPU and memory")]
    Overflow,
    /// The log does not label its jobs in the way asked for.
    #[error("this log names no {0} for its jobs, so it cannot be divided by {0}")]
    NoSuchGrouping(Grouping),
    /// The log does not say what jobs used.
    #[error("this log does not say what jobs used, which ‹basis=used› needs: {0}")]
    NoUsage(&'static str),
    /// A time or a step does not fall on a summary's steps.
    #[error(
        "‹{option}› must be a multiple of the summary's step of {step}: change it, or summarize with a shorter ‹step›"
    )]
    OffStep {
        /// The option.
        option: &'static str,
        /// The summary's step.
        step: Step,
    },
    /// A summary describes its users only for the whole of its span.
    #[error(
        "a summary describes users over its whole span only, so it cannot give their clusters for ‹from› or ‹now›: \
         use the log itself, or summarize it with those flags"
    )]
    UsersOfWholeSummary,
    /// A series was asked for at a step finer than its samples.
    #[error("the samples are about {own} apart, which cannot give a ‹step› of {asked}: use {own} or longer")]
    StepTooShort {
        /// The usual time between samples.
        own: Step,
        /// The step asked for.
        asked: Step,
    },
    /// Summaries do not belong together.
    #[error(transparent)]
    Merge(#[from] MergeError),
}

/// What a limit on steps applies to.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Limited {
    /// Any one series.
    #[error("a series")]
    Series,
    /// The series of this name.
    #[error("{0:?}")]
    Named(String),
    /// The sum of several.
    #[error("the total")]
    Total,
    /// So many parts, which share a limit.
    #[error("each of {0} parts")]
    Parts(usize),
}

/// Why two shards, named by their files, do not belong to one log.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant and its fields are")]
#[non_exhaustive]
pub enum MergeError {
    #[error(
        "{} and {} were summarised with a different {setting} ({} and {}): summarize both in the same way",
        names[0], names[1], values[0], values[1]
    )]
    Settings { names: [String; 2], setting: &'static str, values: [String; 2] },
    #[error(
        "{} ({}) and {} ({}) have different windows, with a gap or an overlap between them: summarize them again",
        names[0], options(windows[0]), names[1], options(windows[1])
    )]
    Windows { names: [String; 2], windows: [Window; 2] },
    #[error(
        "only one of {0} and {1} has calendar times: copy the header, with UnixStartTime, into every shard"
    )]
    Calendars(String, String),
    #[error(
        "{later} begins at {}, before {earlier} ends at {}{}", show_time(*start), show_time(*end),
        if *is_trace { ": they are not consecutive parts of one trace" } else { ", so both may hold the same jobs: summarize each again" }
    )]
    Overlap { earlier: String, end: i64, later: String, start: i64, is_trace: bool },
    #[error("{0} and {1} are both part {2}, a duplicate: give each part once")]
    SameNumber(String, String, u32),
    #[error("{0} and {1} hold the same rows, a duplicate: give each once")]
    SameRows(String, String),
    #[error(
        "{} missing between {earlier} and {later}: fill the gap, or leave out one side of it",
        if first == last { format!("part {first} is") } else { format!("parts {first} to {last} are") }
    )]
    Gap { earlier: String, later: String, first: u32, last: u32 },
    #[error("{numbered} has a part number and {unnumbered} has none: number all or none")]
    Unnumbered { numbered: String, unnumbered: String },
}

pub(super) fn show_span((start, end): (i64, i64), joint: &str) -> String {
    format!("{} {joint} {}", show_time(start), show_time(end))
}

fn bounds(Window { from, now }: Window) -> String {
    let bounds = [("from", from), ("before", now)].into_iter();
    bounds
        .filter_map(|(word, time)| Some(format!("{word} {}", show_time(time?))))
        .collect::<Vec<_>>()
        .join(" and ")
}

fn options(Window { from, now }: Window) -> String {
    let [from, now] = [from, now].map(|time| time.map_or_else(|| "none".to_owned(), show_time));
    format!("‹from› {from}, ‹now› {now}")
}
