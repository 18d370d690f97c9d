//! The output of Slurm's `sacct --parsable2`, with any columns in any order.

use plimsoll_core::demand::{Dialect, JobDetails, JobResource, LogFormat, Micros, Outcome, Request};

use super::collector::{Collector, Details, Labels, RowError, STRAY_STEP, Times, micros, quanta, real_time};
use super::delimiters::repair_delimiters;
use super::reader::{LogOptions, LogReader, Recognition, Rows};
use super::slurm::{self, Field, MIB, Unreadable};
use super::state::{State, outcome};
use super::unit_check::{Heading, Headings};
use crate::table::{Row, TableReader};
use crate::{FileError, Input};

pub(super) const READER: LogReader = LogReader {
    format: LogFormat {
        name: "sacct",
        noun: "an sacct export",
        usage_hint: "export TotalCPU and MaxRSS, without -X",
        dialect: Dialect::Slurm,
    },
    help: "The output of sacct --parsable2",
    recognition: Recognition::Table(|table, maps| maps.is_empty() && is_sacct(table)),
    rows: Rows::Jobs(read),
};

const CPU_COLUMNS: [&str; 5] = ["AllocTRES", "AllocCPUS", "NCPUS", "ReqTRES", "ReqCPUS"];

/// Whether a table has `sacct`'s columns.
fn is_sacct(table: &TableReader) -> bool {
    let has_id = table.find("JobID").or(table.find("JobIDRaw")).is_some();
    let is_spelled = |name: &str| table.columns().iter().any(|column| column.label == name);
    CPU_COLUMNS.iter().any(|name| is_spelled(name) || (has_id && table.find(name).is_some()))
}

/// The columns that are used, where the export has them.
struct Columns {
    id: Option<usize>,
    cluster: Option<usize>,
    user: Option<usize>,
    account: Option<usize>,
    partition: Option<usize>,
    name: Option<usize>,
    state: Option<usize>,
    reason: Option<usize>,
    joules: Option<usize>,
    submit: Option<usize>,
    eligible: Option<usize>,
    start: Option<usize>,
    end: Option<usize>,
    elapsed: Option<usize>,
    elapsed_seconds: Option<usize>,
    suspended: Option<usize>,
    limit: Option<usize>,
    limit_minutes: Option<usize>,
    memory: Option<usize>,
    total_cpu: Option<usize>,
    tasks: Option<usize>,
    max_rss: Option<usize>,
    usage: Option<usize>,
    allocated: ResourceColumns,
    requested: ResourceColumns,
}

/// The columns of what a job was given, or of what it asked for.
struct ResourceColumns {
    tres: Option<usize>,
    cpus: Option<usize>,
    nodes: Option<usize>,
    gres: Option<usize>,
}

impl Columns {
    fn of(table: &TableReader) -> Result<Self, FileError> {
        let spaced = |name: &str| {
            let is_it = |label: &str| label.replace([' ', '_', '-'], "").eq_ignore_ascii_case(name);
            table.columns().iter().position(|column| is_it(&column.label))
        };
        let find = |names: &[&str]| names.iter().find_map(|name| table.find(name).or_else(|| spaced(name)));
        let timing = [&["Start"][..], &["End"], &["Elapsed", "ElapsedRaw"]].map(find);
        let lacking = [
            (timing.iter().flatten().count() < 2, "Start and End"),
            (find(&CPU_COLUMNS).is_none(), "AllocCPUS or AllocTRES"),
            // Without either, steps cannot be told from jobs and would be added to them.
            (find(&["JobID", "JobIDRaw", "User"]).is_none(), "JobID"),
        ];
        if let Some((_, names)) = lacking.into_iter().find(|lack| lack.0) {
            return Err(table.error(format!(
                "this sacct export needs the columns {names}; add them to sacct's --format"
            )));
        }
        Ok(Self {
            id: find(&["JobID", "JobIDRaw"]),
            cluster: find(&["Cluster"]),
            user: find(&["User", "UID"]),
            account: find(&["Account"]),
            partition: find(&["Partition"]),
            name: find(&["JobName"]),
            state: find(&["State"]),
            reason: find(&["Reason"]),
            joules: find(&["ConsumedEnergyRaw"]),
            submit: find(&["Submit"]),
            eligible: find(&["Eligible"]),
            start: timing[0],
            end: timing[1],
            elapsed: find(&["Elapsed"]),
            elapsed_seconds: find(&["ElapsedRaw"]),
            suspended: find(&["Suspended"]),
            limit: find(&["Timelimit"]),
            limit_minutes: find(&["TimelimitRaw"]),
            memory: find(&["ReqMem"]),
            total_cpu: find(&["TotalCPU"]),
            tasks: find(&["NTasks"]),
            max_rss: find(&["MaxRSS"]),
            usage: find(&["TRESUsageInTot"]),
            allocated: ResourceColumns {
                tres: find(&["AllocTRES"]),
                cpus: find(&["AllocCPUS", "NCPUS"]),
                nodes: find(&["AllocNodes", "NNodes"]),
                gres: find(&["AllocGRES"]),
            },
            requested: ResourceColumns {
                tres: find(&["ReqTRES"]),
                cpus: find(&["ReqCPUS"]),
                nodes: find(&["ReqNodes", "NNodes"]),
                gres: find(&["ReqGRES"]),
            },
        })
    }

    fn headings(&self, table: &TableReader) -> Headings {
        let heading = |columns: &[Option<usize>], size: f64| {
            let names: Vec<&str> =
                columns.iter().flatten().map(|&index| table.columns()[index].label.as_str()).collect();
            Heading::new(&names.join(" or "), Some(size))
        };
        Headings {
            memory: heading(&[self.allocated.tres, self.memory], MIB),
            cpu_time: heading(&[self.total_cpu], 1.0),
            memory_used: heading(&[self.usage, self.max_rss], 1.0),
            ..Headings::default()
        }
    }
}

/// Reads one row's fields, and keeps a list of those that it cannot.
struct Fields<'a> {
    row: Row<'a>,
    columns: &'a Columns,
    errors: Vec<RowError>,
}

impl<'a> Fields<'a> {
    fn text(&self, column: Option<usize>) -> &'a str {
        column.map_or("", |column| self.row.text(column))
    }

    fn read(
        &mut self,
        column: Option<usize>,
        reason: &'static str,
        parse: impl FnOnce(&str) -> Field<f64>,
    ) -> Option<f64> {
        let column = column?;
        parse(self.row.text(column)).unwrap_or_else(|Unreadable| {
            if self.errors.iter().all(|error| error.reason != reason) {
                self.errors.push(RowError::of(reason, &self.row.error(column, "gives no amount")));
            }
            None
        })
    }

    fn time(&self, column: Option<usize>) -> Result<Option<Micros>, RowError> {
        let Some(column) = column.filter(|&column| !slurm::is_absent(self.row.text(column))) else {
            return Ok(None);
        };
        let seconds = self.row.time(column).map_err(|error| RowError::of("a time cannot be read", &error))?;
        Ok(seconds.and_then(|seconds| real_time(seconds, true)))
    }

    fn duration(&mut self, written: Option<usize>, raw: Option<usize>, raw_seconds: f64) -> Option<f64> {
        const REASON: &str = "a duration cannot be read and is left out";
        self.read(written, REASON, slurm::duration)
            .or_else(|| self.read(raw, REASON, |text| slurm::scaled(text, raw_seconds)))
    }

    fn times(&mut self) -> Result<Times, RowError> {
        let columns = self.columns;
        let state = State::of(self.text(columns.state));
        let elapsed = self.duration(columns.elapsed, columns.elapsed_seconds, 1.0).and_then(micros);
        let suspended = self.duration(columns.suspended, None, 1.0).and_then(micros);
        let (submit, start, end) =
            (self.time(columns.submit)?, self.time(columns.start)?, self.time(columns.end)?);
        // The start of a waiting job, and the end of a running one, are the scheduler's guesses.
        if state == State::Waiting {
            return Ok(Times { submit, state, ..Times::default() });
        }
        let mut times = Times { submit, start, end, state, elapsed, suspended };
        match (columns.start, columns.end, times.length()) {
            (None, _, Some(length)) => times.start = end.map(|end| end - length),
            (_, None, Some(length)) => times.end = start.map(|start| start + length),
            _ => {}
        }
        times.end.take_if(|_| state.is_under_way());
        // Slurm gives a job that is cancelled in the queue a start at its end, and nothing to hold.
        let never_ran = outcome(self.text(columns.state)) == Outcome::Cancelled
            && times.start == times.end
            && self.text(columns.allocated.tres).is_empty();
        times.start.take_if(|_| never_ran && submit.is_some());
        Ok(times)
    }

    /// Cores, bytes and GPUs. `cpus` stands in for a request by CPU if these columns give none.
    fn resources(&mut self, columns: &ResourceColumns, cpus: Option<f64>) -> [Option<f64>; 3] {
        const CPU: &str = "their CPUs cannot be read and are left out";
        const MEMORY: &str = "their memory is unknown, as when whole nodes are asked for, and is left out";
        const GPU: &str = "their GPUs cannot be read and are left out";
        let mut count = |name: &'static str, column| {
            self.read(columns.tres, CPU, |list| slurm::scaled(slurm::tres(list, name), 1.0))
                .or_else(|| {
                    self.read(column, CPU, |text| slurm::scaled(text.split('-').next().unwrap_or(text), 1.0))
                })
                .filter(|&count| count > 0.0)
        };
        let (cpus, nodes) = (count("cpu", columns.cpus).or(cpus), count("node", columns.nodes));
        let memory = self.read(columns.tres, MEMORY, |list| slurm::scaled(slurm::tres(list, "mem"), MIB));
        let memory = memory.or_else(|| {
            cpus.and_then(|_| {
                self.read(self.columns.memory, MEMORY, |text| slurm::requested_memory(text, cpus, nodes))
            })
        });
        // ReqGRES is for each node, and AllocGRES for the whole job.
        let copies = if columns.gres == self.columns.requested.gres { nodes.unwrap_or(1.0) } else { 1.0 };
        let listed = self.read(columns.gres, GPU, |list| Ok(Some(copies * slurm::gres_gpus(list))));
        let gpus = self.read(columns.tres, GPU, slurm::tres_gpus).into_iter().chain(listed).reduce(f64::max);
        [cpus, memory, gpus]
    }

    /// A step's bytes: the sum of its tasks' peaks or, failing that, as if every task were the largest,
    /// as far as what the job holds allows.
    fn step_memory(&mut self, held: Option<i64>) -> Option<f64> {
        const REASON: &str = "the memory that they used cannot be read and is left out";
        self.read(self.columns.usage, REASON, |list| slurm::scaled(slurm::tres(list, "mem"), 1.0)).or_else(|| {
            let largest = self.read(self.columns.max_rss, REASON, |text| slurm::scaled(text, 1.0))?;
            let tasks = self.read(self.columns.tasks, REASON, |text| slurm::scaled(text, 1.0)).unwrap_or(1.0);
            if let Some(column) = self.columns.max_rss.filter(|_| tasks > 1.0) {
                let reason = "their used memory is an upper estimate, MaxRSS times NTasks; export TRESUsageInTot for the sum";
                self.errors.push(RowError::of(reason, &self.row.error(column, "is one task's")));
            }
            Some((largest * tasks).min(held.map_or(f64::MAX, |held| held as f64)).max(largest))
        })
    }

    fn add_step(mut self, held: Option<i64>, collector: &mut Collector) {
        let memory = self.step_memory(held).and_then(|bytes| quanta(JobResource::Memory, bytes));
        let times = memory.and_then(|_| self.times().ok()).unwrap_or_default();
        let gpu_use = slurm::tres_count(self.text(self.columns.usage), slurm::GPU_USE);
        collector.describe_step(times, self.text(self.columns.tasks).parse().ok(), gpu_use);
        collector.add_step(times, memory, self.errors);
    }

    fn labels(&self) -> Labels<'a> {
        let (columns, label) =
            (self.columns, |column: Option<usize>| column.map(|column| self.row.text(column)));
        Labels {
            id: self.text(columns.id),
            scope: self.text(columns.cluster),
            user: self.text(columns.user),
            account: label(columns.account),
            partition: label(columns.partition),
            name: self.text(columns.name),
        }
    }

    fn details(&self) -> JobDetails {
        let columns = self.columns;
        let listed = slurm::details(self.text(columns.allocated.tres), self.text(columns.requested.tres));
        let number =
            |column| slurm::scaled(self.text(column), 1.0).ok().flatten().filter(|&number| number >= 1.0);
        let nodes =
            || number(columns.allocated.nodes).or(number(columns.requested.nodes)).map(|nodes| nodes as u32);
        JobDetails {
            outcome: outcome(self.text(columns.state)),
            nodes: listed.nodes.or_else(nodes),
            joules: number(columns.joules).and_then(slurm::joules).or(listed.joules),
            ..listed
        }
    }

    fn job(&mut self) -> Result<(Times, Details), RowError> {
        let columns = self.columns;
        let times = self.times()?;
        let submit = times.checked_submit().map_err(|reason| {
            RowError::of(reason, &self.row.error(columns.id.unwrap_or(0), "has such times"))
        })?;
        let mut allocated = self.resources(&columns.allocated, None);
        let requested =
            if columns.requested.tres.or(columns.requested.cpus).or(columns.requested.gres).is_some() {
                let known = std::mem::take(&mut self.errors);
                let requested = self.resources(&columns.requested, allocated[0]);
                // What a running job asked for matters little once what it holds is known.
                if allocated[0].is_some() {
                    self.errors = known;
                }
                requested
            } else {
                [None; 3]
            };
        // A site that does not account for GPUs leaves them out of AllocTRES.
        allocated[JobResource::Gpu as usize]
            .take_if(|gpus| *gpus == 0.0 && requested[JobResource::Gpu as usize].is_some());
        let request = |amounts: [Option<f64>; 3], copies: f64| {
            Request::new(
                JobResource::ALL.map(|resource| quanta(resource, copies * amounts[resource as usize]?)),
            )
        };
        // An export without steps has zero here, which is not a measurement.
        let cpu_seconds = self.duration(columns.total_cpu, None, 1.0).filter(|&seconds| seconds > 0.0);
        let eligible = if columns.eligible.is_some() { self.time(columns.eligible)? } else { times.submit };
        let at_once = slurm::tasks_at_once(self.text(columns.id));
        let details = Details {
            submit,
            eligible: eligible.map(|eligible| eligible.max(submit)),
            time_limit: self.duration(columns.limit, columns.limit_minutes, 60.0),
            requested: request(requested, at_once).or(request(allocated, at_once)),
            allocated: request(allocated, 1.0).or(request(requested, 1.0)),
            used: request(
                [cpu_seconds.zip(times.running_seconds()).map(|(cpu, run)| cpu / run), None, None],
                1.0,
            ),
            more: self.details(),
            is_barred: slurm::is_barred(self.text(columns.reason)),
        };
        Ok((times, details))
    }
}

fn read(input: Input, options: &LogOptions<'_>, collector: &mut Collector) -> Result<(), FileError> {
    let mut table = TableReader::new(repair_delimiters(input)?, options.tables)?;
    let columns = Columns::of(&table)?;
    collector.unit_check.headings = columns.headings(&table);
    collector.read_rows(&mut table, |collector, row| {
        let mut fields = Fields { row, columns: &columns, errors: Vec::new() };
        let id = fields.text(columns.id);
        if !id.contains('.') && (columns.id.is_some() || !fields.text(columns.user).is_empty()) {
            match fields.job() {
                Ok((times, details)) => collector.add(fields.labels(), times, details, fields.errors),
                Err(error) => collector.skip_job(error),
            }
        } else if let Some(job) = collector.latest(id.split('.').next().unwrap_or(id)) {
            fields.add_step(job.allocated.get(JobResource::Memory), collector);
            Ok(())
        } else {
            collector.skip(RowError::of(
                STRAY_STEP,
                &row.error(columns.id.unwrap_or(0), "does not follow its job"),
            ))
        }
    })
}
