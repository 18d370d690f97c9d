//! What went into a summary, as text.

use plimsoll_core::demand::SummaryReport;
use plimsoll_core::units::show_time;

use super::demand::counted;
use super::{Answer, Page};

impl Answer for SummaryReport {
    fn describe(&self, page: &mut Page) {
        let (shards, rows) = (counted(self.shards.len() as u64, "shard"), counted(self.rows, "row"));
        page.line(format!("Summary of {shards} ({}, {rows}) at a step of {}", self.format, self.step));
        if let Some((start, end)) = self.start.zip(self.end) {
            let open = counted(self.open_tasks as u64, "task");
            page.line(format!(
                "  {} to {}, with {open} running or waiting at the end",
                show_time(start),
                show_time(end)
            ));
        }
        if self.peaks_are_upper_bounds {
            page.line("  Its means are exact, and its peaks are upper bounds");
        }
    }
}
