//! The file of runs: a CSV table that one writer locks, appends to and syncs.
//!
//! Inputs stand left of `status`, diagnostics begin with `run_` or `neighbour_`, and the main
//! metric is last, which is all that a reader of measurements needs to know.

mod layout;
mod locked;
mod table;

use jiff::Timestamp;
pub(crate) use layout::columns;
use layout::{Cells, Layout, READY_TIME};
pub(crate) use locked::Locked;
use plimsoll_core::experiment::{Experiment, Record, Step, WALL_TIME, runs_in_outage};
use plimsoll_core::model::Status;
use plimsoll_core::units::parse_duration;
use table::{Parsed, Table};

use super::Job;
use super::error::{Result, RunsFileError, cannot, fail};
use super::results::Measurement;

const NUMBER: &str = "run_number";

/// One experiment's runs, on disk and in memory.
pub(crate) struct RunsFile<'a> {
    locked: &'a Locked,
    layout: Layout<'a>,
    table: Table,
    /// How much of the file stands. What follows is cut off before the next run is written.
    valid_bytes: u64,
    /// How many of the table's rows that holds.
    saved_rows: usize,
    /// Whether the table has columns that the file lacks.
    is_wider: bool,
    /// The numbers of runs that are void in the table, but not yet in the file.
    discarded: Vec<String>,
    /// One for each row of the table.
    pub(crate) records: Vec<Record>,
    /// What the user has yet to be told.
    pub(crate) notes: Vec<String>,
}

impl<'a> RunsFile<'a> {
    /// Reads the earlier runs, or refuses a file that holds something else. It changes nothing yet.
    pub(crate) fn read(locked: &'a Locked, job: &Job, experiment: &'a Experiment) -> Result<Self> {
        let layout = Layout::new(job, experiment);
        let (table, records, notes) = (Table::new(&layout), Vec::new(), Vec::new());
        let mut runs = Self {
            locked,
            layout,
            table,
            valid_bytes: 0,
            saved_rows: 0,
            is_wider: false,
            discarded: Vec::new(),
            records,
            notes,
        };
        runs.load()?;
        runs.discard_outdated(job, experiment);
        Ok(runs)
    }

    fn load(&mut self) -> Result<()> {
        let bytes = self.locked.read()?;
        let Parsed { table, records, valid_bytes, torn, is_wider } =
            Table::parse(&self.layout, &self.locked.path, &bytes)?;
        let shown = self.locked.path.display();
        self.notes.extend(torn.map(|line| {
            format!("the last line of {shown} has no end, so it may be cut short, and is dropped: {line}")
        }));
        (self.saved_rows, self.valid_bytes) = (records.len(), valid_bytes);
        (self.table, self.records, self.is_wider) = (table, records, is_wider);
        Ok(())
    }

    /// Discards the failures that say nothing about how a size would do now.
    fn discard_outdated(&mut self, job: &Job, experiment: &Experiment) {
        let shown = self.locked.path.display().to_string();
        self.discard_outage();
        let timed_out_early: Vec<bool> = self.table.cells().map(|row| had_less_time(job, &row)).collect();
        let count = self.discard(|index| timed_out_early[index]);
        if count > 0 {
            self.notes.push(format!(
                "the timeout is now longer, so the runs in {shown} that timed out no longer count: {count}"
            ));
        }
        let records = &self.records;
        let is_dead_end = !records.is_empty()
            && !records.iter().any(Record::has_succeeded)
            && (records.iter().all(|run| run.status == Status::Failed)
                || matches!(experiment.next(records).step, Step::Stop(_)));
        if is_dead_end {
            self.discard(|_| true);
            self.notes.push(format!("every run in {shown} failed, so it starts afresh"));
        }
    }

    /// Discards the last runs if an outage failed them, and counts them.
    pub(crate) fn discard_outage(&mut self) -> usize {
        let sound = self.records.len() - runs_in_outage(&self.records);
        self.discard(|index| index >= sound)
    }

    /// Makes runs void, and counts them. The file says so when it is next saved.
    pub(crate) fn discard(&mut self, is_void: impl Fn(usize) -> bool) -> usize {
        let numbers: Vec<String> = self.table.column(NUMBER).map(str::to_owned).collect();
        let void: Vec<usize> = (0..numbers.len()).filter(|&index| is_void(index)).collect();
        for &index in void.iter().rev() {
            self.records.remove(index);
            self.discarded.push(numbers[index].clone());
        }
        self.table.make_void(&void);
        void.len()
    }

    /// Adds a run, and returns once it is on the disk.
    pub(crate) fn append(&mut self, measurement: &Measurement, started: Timestamp) -> Result<()> {
        self.push(measurement, started);
        self.save()
    }

    /// As [`Self::append`], for a run that says nothing about its size.
    pub(crate) fn append_void(&mut self, measurement: &Measurement, started: Timestamp) -> Result<()> {
        self.push(measurement, started);
        let last = self.records.len() - 1;
        self.discard(|index| index == last);
        self.save()
    }

    fn push(&mut self, measurement: &Measurement, started: Timestamp) {
        let numbers = self.table.column_with_void(NUMBER);
        let last: u64 = numbers.filter_map(|number| number.parse().ok()).max().unwrap_or(0);
        let (cells, record) = self.layout.row(measurement, last.saturating_add(1), started);
        self.table.push(&cells);
        self.records.push(record);
    }

    /// Makes the file hold what the table does.
    pub(crate) fn save(&mut self) -> Result<()> {
        if self.locked.has_changed() {
            self.follow()?;
        }
        let written = if !self.discarded.is_empty() || (self.is_wider && self.saved_rows < self.records.len())
        {
            let text = self.table.text();
            (self.valid_bytes, self.is_wider) = (text.len() as u64, false);
            self.locked.replace(&text)
        } else if self.saved_rows < self.records.len() {
            let kept = self.valid_bytes;
            let text = if kept == 0 { self.table.text() } else { self.table.text_from(self.saved_rows) };
            self.valid_bytes += text.len() as u64;
            self.locked.write_after(kept, &text)
        } else {
            Ok(())
        };
        self.saved_rows = self.records.len();
        self.discarded.clear();
        written.map_err(cannot("write", &self.locked.path))
    }

    /// Takes up the file as something else has saved it, and adds the runs that it lacks.
    fn follow(&mut self) -> Result<()> {
        let shown = self.locked.path.display().to_string();
        let (ours, records) = (self.table.clone(), self.records.clone());
        if let Err(error) = self.load() {
            let copy = self.locked.copy_beside(".csv", &ours.text()).and_then(|copy| Ok(copy.keep()?.1));
            let copy = copy.map_err(cannot("save the runs beside", &self.locked.path))?;
            fail!(RunsFileError::Changed { path: self.locked.path.clone(), copy, error: error.into() });
        }
        let void = std::mem::take(&mut self.discarded);
        let theirs: Vec<String> = self.table.column(NUMBER).map(str::to_owned).collect();
        self.discard(|index| void.contains(&theirs[index]));
        for (cells, record) in ours.cells().zip(records).filter(|(cells, _)| !theirs.contains(&cells[NUMBER]))
        {
            self.table.push(&cells);
            self.records.push(record);
        }
        self.notes.push(format!(
            "{shown} was changed or removed during the profile: any edits are kept, and the runs that it lacked are added"
        ));
        Ok(())
    }
}

/// Whether a run timed out sooner than `job` would now let it.
fn had_less_time(job: &Job, row: &Cells) -> bool {
    let seconds = |column: &str| row.get(column)?.parse::<f64>().ok();
    // A file that has no column for the server's time has it at the end of the note's first part.
    let noted = || parse_duration(row["run_note"].split(':').next()?.rsplit(' ').next()?).ok();
    let (waited, limit) = match (seconds(WALL_TIME), &job.server) {
        (None, Some(server)) => (seconds(READY_TIME).or_else(|| Some(noted()? as f64)), server.ready_timeout),
        (waited, _) => (waited, job.timeout),
    };
    row["status"] == Status::Timeout.to_string() && waited.is_some_and(|waited| waited < limit.as_secs_f64())
}
