//! What a session is doing, on standard error.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish};
use plimsoll_core::experiment::{Experiment, Point, Record, Role};
use plimsoll_core::model::Status;
use plimsoll_core::units::{readable, show_duration};
use plimsoll_profile::{Event, Excerpt};

use crate::cli::context::Context;
use crate::render::{percent, printable, warn};

/// What a command printed, set off from Plimsoll's own lines.
pub(super) fn quoted(excerpt: &Excerpt) -> impl Iterator<Item = String> {
    excerpt.lines().iter().map(|line| format!("  | {}", printable(line)))
}

/// A line for each run, and on a terminal a spinner for the run under way.
pub(super) struct Progress<'a> {
    context: &'a Context,
    spinner: ProgressBar,
    /// When this session's first run began, and how many were on file then.
    first: Option<(Instant, usize)>,
    best: Option<Point>,
    /// The output that was shown last, which need not be shown again.
    excerpt: Excerpt,
}

impl<'a> Progress<'a> {
    pub(super) fn new(context: &'a Context) -> Self {
        let spinner =
            ProgressBar::new_spinner().with_message("setting up").with_finish(ProgressFinish::AndClear);
        if !spinner.is_hidden() {
            spinner.enable_steady_tick(Duration::from_millis(250));
        }
        Self { context, spinner, first: None, best: None, excerpt: Excerpt::default() }
    }

    pub(super) fn show(&mut self, event: Event) {
        match event {
            Event::Warnings(warnings) => {
                let mut warnings = warnings.to_vec();
                warnings.iter_mut().for_each(|each| each.message = self.context.with_flags(&each.message));
                self.spinner.suspend(|| warn(&warnings));
            }
            Event::Note(note) => self.print(&self.context.with_flags(note)),
            Event::Starting { experiment, point, best, records } => {
                if self.first.is_none() && !records.is_empty() {
                    self.print(&format!("resuming after {} runs", records.len()));
                }
                self.first.get_or_insert((Instant::now(), records.len()));
                if let Some(best) = best.filter(|&best| Some(best) != self.best.as_ref()) {
                    self.print(&format!("         best guess so far: {}", experiment.space.describe(best)));
                }
                self.best = best.cloned();
                let (size, left) = (experiment.space.describe(point), self.time_left(experiment, records));
                self.spinner.set_message(printable(&format!("run {}: {size}{left}", records.len() + 1)));
            }
            Event::Finished { experiment, records: records @ [.., run], note, excerpt } => {
                // The spinner shows the time left to a terminal, and a log needs it in the line.
                let left = if self.spinner.is_hidden() {
                    self.time_left(experiment, records)
                } else {
                    String::new()
                };
                let (size, result) =
                    (experiment.space.describe(&run.point), self.result(experiment, run, note));
                self.print(&format!("run {:>3}  {size}  {result}{left}", records.len()));
                if run.status != Status::Ok && *excerpt != self.excerpt {
                    quoted(excerpt).for_each(|line| self.print(&line));
                    self.excerpt = excerpt.clone();
                }
            }
            _ => {}
        }
    }

    fn result(&self, experiment: &Experiment, run: &Record, note: &str) -> String {
        let role = match run.role {
            Role::Sample | Role::Search => "",
            Role::Control => "  (checking for an outage)",
            Role::Warmup => "  (warm-up)",
            Role::Reference => "  (reference)",
            Role::Confirm => "  (confirming)",
            Role::Disturbed => "  (does not count: the machine was disturbed)",
            Role::GeneratorLimit => "  (does not count: the load generator fell behind)",
        };
        if run.status != Status::Ok {
            return format!(
                "{}: {}{}",
                run.status,
                self.context.with_flags(note),
                if run.counts() { "" } else { role }
            );
        }
        let served = experiment.served_metric().and_then(|metric| run.metrics[metric]);
        let served = served.map(|served| format!("  served {}", readable(served))).unwrap_or_default();
        let value = run.metrics[experiment.main_metric()].map_or("none".into(), readable);
        let throttled = run.usage.throttled_share.filter(|&share| share > 0.0);
        let throttled = throttled.map(|share| format!("  throttled {}", percent(share)));
        format!("{}={value}{served}{}{role}", experiment.main_metric_name(), throttled.unwrap_or_default())
    }

    fn time_left(&self, experiment: &Experiment, records: &[Record]) -> String {
        let Some((began, earlier)) = self.first.filter(|&(_, earlier)| records.len() > earlier) else {
            return String::new();
        };
        let each = began.elapsed().as_secs_f64() / (records.len() - earlier) as f64;
        match (each * experiment.runs_left(records) as f64) as i64 {
            0 => String::new(),
            seconds @ ..120 => format!("  [up to {seconds}s left]"),
            seconds => format!("  [up to {} left]", show_duration(seconds / 60 * 60)),
        }
    }

    fn print(&self, line: &str) {
        // The experiment must go on, and clean up, even with standard error closed.
        let _ = self.spinner.suspend(|| writeln!(io::stderr(), "{}", printable(line)));
    }
}
