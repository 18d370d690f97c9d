//! The results of `profile` as text.

use plimsoll_core::Warning;
use plimsoll_core::experiment::{MeasuredSize, Stop};
use plimsoll_core::model::{MIN_RUNS, Status, is_better_low};
use plimsoll_core::sizing::show_allocation;
use plimsoll_core::units::readable;
use plimsoll_profile::{Preview, Profile, Restored};

use super::{Answer, Messages, Page, only_warnings, percent};

/// A longer table is better read from the file or with --json.
const MAX_ROWS: usize = 40;

only_warnings!(Profile);

impl Answer for Profile {
    fn describe(&self, page: &mut Page) {
        if let Some(sizing) = &self.sizing {
            sizing.describe(page);
        }
        let reason = match self.stop {
            Stop::Complete => "all planned runs are done",
            Stop::Budget => "the budget is spent",
            Stop::UsualLength => "that is the usual number, and --budget allows more",
            Stop::Outage => "the workload stopped working",
            Stop::ErrorBound => "the model is within its error bound",
            Stop::NothingToSave => "more are unlikely to save anything",
            Stop::NothingWorks => "none succeeded",
        };
        let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let (runs, tried) = (counted(self.runs, "run"), counted(self.sizes.len(), "size"));
        if let Some(load) = self.sizing.as_ref().and_then(|sizing| sizing.load.as_ref()) {
            let tried = counted(load.capacities.len(), "size");
            page.gap();
            return page.line(format!("{} holds {runs} at {tried}; {reason}.", self.out));
        }
        page.heading(format!("{} holds {runs} at {tried}; {reason}.", self.out));
        page.gap();
        sizes(self, page);
        let statuses = self.sizes.iter().flat_map(|size| &size.statuses);
        let successes = statuses.filter(|&&status| status == Status::Ok).count();
        if successes < MIN_RUNS {
            let cure = if self.sizing.is_some() { "run this again without --target" } else { "make more" };
            page.heading(format!(
                "`size` and `fit` need {MIN_RUNS} successful runs, and there are {successes}: for those, {cure}."
            ));
        } else if self.sizing.is_none() {
            let (sign, other) = match is_better_low(&self.metric) {
                Some(true) => ("<=", ""),
                Some(false) => (">=", ""),
                None => (">=", ", or with <= if less is better"),
            };
            let has_neighbour = self.metric != "io_latency_ms"
                && self.sizes.iter().any(|size| size.measured.contains_key("io_latency_ms"));
            let given = if has_neighbour { " --given io_latency_ms=..." } else { "" };
            page.heading(format!(
                "Next: plimsoll size {} --target '{}{sign}...'{given}{other}",
                self.out, self.metric
            ));
        }
    }
}

fn sizes(profile: &Profile, page: &mut Page) {
    type Cell<'a> = Box<dyn Fn(&MeasuredSize) -> Option<String> + 'a>;
    let mut columns: Vec<(&str, Cell)> = Vec::new();
    for name in profile.sizes.iter().take(1).flat_map(|size| size.allocation.keys()) {
        columns.push((name, Box::new(move |size| Some(size.allocation.get(name)?.to_string()))));
    }
    let main = |size: &MeasuredSize| size.measured.get(&profile.metric).copied();
    let range = move |size: &MeasuredSize| {
        main(size)
            .filter(|spread| spread.min < spread.max)
            .map(|spread| format!("{} to {}", readable(spread.min), readable(spread.max)))
    };
    columns.extend::<[(&str, Cell); 8]>([
        ("io_latency_ms", Box::new(|size| Some(readable(size.measured.get("io_latency_ms")?.median)))),
        ("runs", Box::new(|size| Some(size.statuses.len().to_string()))),
        (&profile.metric, Box::new(move |size| Some(readable(main(size)?.median)))),
        ("range", Box::new(range)),
        ("cores used", Box::new(|size| size.cpu_used.map(|cores| format!("{cores:.2}")))),
        ("throttled", Box::new(|size| size.throttled_share.map(percent))),
        ("peak MiB", Box::new(|size| size.peak_memory_mib.map(|peak| readable(peak.round())))),
        ("failures", Box::new(failures)),
    ]);
    let shown = &profile.sizes[..profile.sizes.len().min(MAX_ROWS)];
    columns.retain(|(_, cell)| shown.iter().any(|size| cell(size).is_some()));
    let header: Vec<&str> = columns.iter().map(|(name, _)| *name).collect();
    page.table(
        &header,
        shown.iter().map(|size| columns.iter().map(|(_, cell)| cell(size).unwrap_or_default())),
    );
    left_out(profile.sizes.len(), page);
}

fn failures(size: &MeasuredSize) -> Option<String> {
    let count = |kind| {
        Some(size.statuses.iter().filter(|&&status| status == kind).count()).filter(|&count| count > 0)
    };
    let kinds = [Status::Oom, Status::Timeout, Status::Failed].into_iter();
    kinds
        .filter_map(|kind| Some(format!("{} {kind}", count(kind)?)))
        .reduce(|all, more| format!("{all}, {more}"))
}

fn left_out(rows: usize, page: &mut Page) {
    if rows > MAX_ROWS {
        page.line(format!("  and {} more, which --json lists", rows - MAX_ROWS));
    }
}

impl Messages for Preview {
    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn messages(&mut self) -> Vec<&mut String> {
        let warnings = self.warnings.iter_mut().map(|warning| &mut warning.message);
        warnings.chain(self.commands.iter_mut().map(|step| &mut step.option)).collect()
    }
}

impl Answer for Preview {
    fn describe(&self, page: &mut Page) {
        page.line(format!(
            "The {} design would make up to about {} runs with driver {}, and measure {}.",
            self.design,
            self.most_runs,
            self.driver,
            self.metric_names.join(", ")
        ));
        page.heading("The first run:");
        page.table(
            &["given by", "runs"],
            self.commands.iter().map(|step| [step.option.clone(), step.command.clone()]),
        );
        page.heading(if self.design == "grid" {
            "The sizes, in order:"
        } else {
            "The first sizes; the rest depend on their results:"
        });
        for size in self.planned.iter().take(MAX_ROWS) {
            page.line(format!("  {}", show_allocation(size)));
        }
        left_out(self.planned.len(), page);
    }
}

impl Messages for Restored {
    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn messages(&mut self) -> Vec<&mut String> {
        self.restored.iter_mut().collect()
    }
}

impl Answer for Restored {
    fn describe(&self, page: &mut Page) {
        page.line(if self.restored.is_empty() { "Nothing was left behind." } else { "Plimsoll has:" });
        self.restored.iter().for_each(|done| page.line(format!("  {done}")));
    }
}
