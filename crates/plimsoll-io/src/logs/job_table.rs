//! Any table with a row for each job.

use plimsoll_core::demand::{Dialect, JobDetails, JobResource, LogFormat, Micros, Request, SECOND, Scale};
use plimsoll_core::units::{Unit, has_calendar};

use super::collector::{Collector, Details, Labels, RowError, STRAY_STEP, Times, micros, quanta, real_time};
use super::reader::{LogOptions, LogReader, Recognition, Rows};
use super::roles::{ColumnMap, NAMES, Role};
use super::slurm;
use super::state::{State, is_held, outcome};
use super::unit_check::{Heading, Headings};
use crate::table::{Row, TableReader};
use crate::{FileError, Input};

pub(super) const READER: LogReader = LogReader {
    format: LogFormat {
        name: "jobs",
        noun: "a job table",
        usage_hint: "add a cpu_seconds or memory_used column",
        dialect: Dialect::Table,
    },
    help: "A table with a row for each job",
    recognition: Recognition::Table(is_job_table),
    rows: Rows::Jobs(read),
};

const NO_MEMORY: &str = "their memory cannot be read and is left out";
const NO_DURATION: &str = "a duration cannot be read and is left out";

/// Whether a table's rows are jobs, and not the readings of a series.
fn is_job_table(table: &TableReader, maps: &[ColumnMap]) -> bool {
    let has = |role: Role| role.column(table, maps).is_ok_and(|column| column.is_some());
    let maps_jobs = maps.iter().any(|map| !matches!(map.role, Role::Time | Role::Name | Role::Resource));
    let has_life = has(Role::Start)
        && (has(Role::End) || has(Role::RunTime))
        && [Role::Cpus, Role::Gpus, Role::User].into_iter().any(has);
    let maps_time = maps.iter().any(|map| map.role == Role::Time);
    maps_jobs || (!maps_time && (has_life || (has(Role::Submit) && (has(Role::User) || has(Role::Start)))))
}

/// A column, and the size of its unit in cores, bytes or seconds if it has one.
#[derive(Clone, Copy)]
struct Column {
    index: usize,
    size: Option<f64>,
    /// The size in which the table gives a cell that has a unit of its own.
    cell_size: Option<f64>,
    /// Whether the user names its unit.
    is_mapped: bool,
    /// Whether it has Slurm's name for a run's length without its suspensions.
    is_elapsed: bool,
}

struct Columns([Option<Column>; NAMES.len()]);

impl Columns {
    fn of(table: &TableReader, maps: &[ColumnMap]) -> Result<Self, FileError> {
        let mut columns = Self([None; NAMES.len()]);
        for (role, _) in NAMES {
            columns.0[role as usize] = role.column(table, maps)?.map(|index| {
                let column = &table.columns()[index];
                let mapped = maps.iter().filter(|map| map.role == role).find_map(|map| map.unit);
                // These are the names of Slurm's own database, which counts in MiB.
                let implied =
                    ["mem_req", "mem_alloc", "req_mem"].contains(&column.name.as_str()).then_some(Unit::MIB);
                let size = |units: &[Option<Unit>]| {
                    units.iter().find(|&&unit| role.suits(unit)).and_then(|unit| Some((*unit)?.size))
                };
                Column {
                    index,
                    size: size(&[mapped, column.unit, implied]),
                    cell_size: size(&[column.unit]),
                    is_mapped: mapped.is_some(),
                    is_elapsed: column.name.starts_with("elapsed"),
                }
            });
        }
        let has = |role: Role| columns.0[role as usize].is_some();
        let needs = [
            ("start", has(Role::Start) || (has(Role::Submit) && has(Role::Wait))),
            ("end", has(Role::End) || has(Role::RunTime)),
            ("cpus", has(Role::Cpus) || has(Role::Gpus)),
        ];
        if let Some((role, _)) = needs.into_iter().find(|need| !need.1) {
            let mut error =
                table.require(role).err().unwrap_or_else(|| table.error(format!("has no column for {role}")));
            error.problem += &format!(". If one of them is the jobs' {role}, pass ‹map={role}=COLUMN›");
            return Err(error);
        }
        Ok(columns)
    }

    fn headings(&self, table: &TableReader) -> Headings {
        let heading = |role: Role| {
            let Some(Column { index, size, is_mapped, .. }) = self.0[role as usize] else {
                return Heading::default();
            };
            let column = &table.columns()[index];
            let is_named = match role {
                Role::Cpus => {
                    ["core", "proc", "slot", "ncpu", "n_cpus", "num", "alloc_cpus"]
                        .iter()
                        .any(|word| column.name.contains(word))
                        || size.is_some_and(|size| size < 1.0)
                }
                Role::Memory => false,
                _ => size.is_some(),
            };
            Heading { is_assumed: !is_mapped && !is_named, ..Heading::new(&column.label, size) }
        };
        let [cpus, memory, cpu_time, memory_used, time_limit] =
            [Role::Cpus, Role::Memory, Role::CpuSeconds, Role::MemoryUsed, Role::TimeLimit].map(heading);
        let are_of_pods = ["cpu", "cpu_request", "pod", "pod_name", "namespace", "container"]
            .iter()
            .any(|name| table.find(name).is_some());
        Headings { cpus, memory, cpu_time, memory_used, time_limit, are_of_pods }
    }
}

/// Reads one row's fields, and keeps a list of those that it cannot.
struct Fields<'a> {
    row: Row<'a>,
    columns: &'a Columns,
    errors: Vec<RowError>,
}

impl<'a> Fields<'a> {
    fn text(&self, role: Role) -> Option<&'a str> {
        self.columns.0[role as usize].map(|column| self.row.text(column.index))
    }

    /// A role's column, if this row has a value in it.
    fn filled(&self, role: Role) -> Option<Column> {
        self.columns.0[role as usize].filter(|column| {
            !self.row.is_missing(column.index) && !slurm::is_absent(self.row.text(column.index))
        })
    }

    fn time(&self, role: Role, earlier: Option<Micros>) -> Result<Option<Micros>, FileError> {
        let Some(Column { index, .. }) = self.filled(role) else { return Ok(None) };
        let is_dated = earlier.is_some_and(|time| has_calendar(time / SECOND));
        Ok(self.row.time(index)?.and_then(|seconds| real_time(seconds, is_dated)))
    }

    /// A number in its column's base unit. A negative one is the usual way to give none.
    fn number(&self, role: Role) -> Result<Option<f64>, FileError> {
        let Some(Column { index, size, cell_size, .. }) = self.filled(role) else { return Ok(None) };
        let size = if self.row.text(index).ends_with(char::is_alphabetic) { cell_size } else { size };
        Ok(self.row.number(index)?.filter(|&number| number >= 0.0).map(|number| number * size.unwrap_or(1.0)))
    }

    fn seconds(&self, role: Role) -> Result<Option<f64>, FileError> {
        let text = self.text(role).unwrap_or("");
        // pandas writes `1 days 02:00:00`.
        let written = || slurm::duration(&text.replace(" days ", "-")).ok().flatten();
        let spelled = || plimsoll_core::units::parse_duration(text).ok().map(|seconds| seconds as f64);
        // As a number, `30m` would be thirty thousandths.
        match text.ends_with(char::is_alphabetic).then(spelled).flatten() {
            Some(seconds) => Ok(Some(seconds)),
            None => self.number(role).or_else(|error| written().map(Some).ok_or(error)),
        }
    }

    fn times(&mut self) -> Result<Times, FileError> {
        let suspended = self.or_lost(NO_DURATION, self.seconds(Role::Suspended)).and_then(micros);
        let length = |role| Ok::<_, FileError>(self.seconds(role)?.and_then(micros));
        let has = |role| self.text(role).is_some();
        let state = self.text(Role::State).map(State::of).unwrap_or_default();
        let submit = self.time(Role::Submit, None)?;
        let start = if has(Role::Start) {
            self.time(Role::Start, submit)?
        } else {
            submit.zip(length(Role::Wait)?).map(|(submit, wait)| submit + wait)
        };
        let mut times = Times { submit, start, end: None, state, elapsed: None, suspended };
        if has(Role::End) {
            times.end = self.time(Role::End, start.or(submit))?;
            // Another length that falls short of the run may be in another unit, or leave out a set-up.
            let is_slurms = self.filled(Role::RunTime).is_some_and(|column| {
                column.is_elapsed && (column.size.is_some() || self.row.text(column.index).contains(':'))
            });
            if is_slurms || times.end.is_none() {
                times.elapsed = length(Role::RunTime).ok().flatten();
            }
        } else {
            times.elapsed = length(Role::RunTime)?;
            let end = start.zip(times.length()).map(|(start, length)| start + length);
            times.end = end.filter(|_| !state.is_under_way());
        }
        // The start of a waiting job is the scheduler's guess.
        let is_waiting = state == State::Waiting && submit.is_some() && times.end.is_none();
        times.start.take_if(|_| is_waiting);
        Ok(times)
    }

    fn or_lost<T>(&mut self, reason: &'static str, field: Result<Option<T>, FileError>) -> Option<T> {
        field.inspect_err(|error| self.errors.push(RowError::of(reason, error))).ok().flatten()
    }

    fn count(&self, role: Role, resource: JobResource) -> Result<Option<i64>, FileError> {
        let too_large = || {
            self.row.error(self.filled(role).map_or(0, |column| column.index), "is more than any job holds")
        };
        self.number(role)?.map(|count| quanta(resource, count).ok_or_else(too_large)).transpose()
    }

    /// Memory in the log's one scale, which the first row with any settles. Zero asks for whole nodes.
    fn memory(
        &self,
        role: Role,
        cpus: Option<f64>,
        scale: &mut Option<Scale>,
    ) -> Result<Option<i64>, FileError> {
        let Some(Column { index, size, .. }) = self.filled(role) else { return Ok(None) };
        let text = self.row.text(index);
        let suffixed = text
            .ends_with(char::is_alphabetic)
            .then(|| slurm::requested_memory(text, cpus, None).ok().flatten());
        let (amount, own) = match suffixed.flatten() {
            Some(bytes) => (Some(bytes), Scale::Absolute),
            None => (self.number(role)?, if size.is_some() { Scale::Absolute } else { Scale::UnnamedMemory }),
        };
        let Some(amount) = amount.filter(|&amount| amount > 0.0) else { return Ok(None) };
        if *scale.get_or_insert(own) != own {
            return Err(self.row.error(
                index,
                "has a unit where other memory has none, or the reverse; end each column's name in its unit",
            ));
        }
        own.quantise(JobResource::Memory, amount)
            .map(Some)
            .ok_or_else(|| self.row.error(index, "is more than any job holds"))
    }

    fn add_step(mut self, collector: &mut Collector) {
        let memory = self.or_lost(NO_MEMORY, self.memory(Role::MemoryUsed, None, &mut collector.scale));
        collector.add_step(self.times().unwrap_or_default(), memory, self.errors);
    }

    fn labels(&self) -> Labels<'a> {
        let [user, id] = [Role::User, Role::Job].map(|role| self.text(role).unwrap_or(""));
        Labels {
            id,
            scope: user,
            user,
            account: self.text(Role::Account),
            partition: self.text(Role::Partition),
            name: self.text(Role::JobName).or(self.text(Role::Name)).unwrap_or(""),
        }
    }

    fn details(&mut self, times: Times) -> JobDetails {
        let [nodes, joules] = [Role::Nodes, Role::Joules].map(|role| self.number(role).ok().flatten());
        let gpu_seconds = self.or_lost(NO_DURATION, self.seconds(Role::GpuSeconds));
        let run = times.running_seconds().filter(|&run| run > 0.0);
        JobDetails {
            outcome: self.text(Role::State).map(outcome).unwrap_or_default(),
            nodes: nodes.filter(|&nodes| nodes >= 1.0).map(|nodes| nodes as u32),
            joules: joules.and_then(slurm::joules),
            used_gpus: gpu_seconds.zip(run).map(|(busy, run)| (busy / run) as f32),
            ..JobDetails::default()
        }
    }

    fn job(&mut self, scale: &mut Option<Scale>) -> Result<(Times, Details), RowError> {
        let times = self.times().map_err(|error| RowError::of("a time cannot be read", &error))?;
        let at_fault = self.filled(Role::End).map_or(0, |column| column.index);
        let submit = times
            .checked_submit()
            .map_err(|reason| RowError::of(reason, &self.row.error(at_fault, "is in such a row")))?;
        let cpus = self
            .or_lost("their CPUs cannot be read and are left out", self.count(Role::Cpus, JobResource::Cpu));
        if let Some(column) =
            self.columns.0[Role::Cpus as usize].filter(|_| cpus.is_none() && self.errors.is_empty())
        {
            self.errors.push(RowError::of(
                "they give no CPUs, and so hold none",
                &self.row.error(column.index, "is no count"),
            ));
        }
        let cores = self.number(Role::Cpus).ok().flatten();
        let [memory, memory_used] = [Role::Memory, Role::MemoryUsed]
            .map(|role| self.or_lost(NO_MEMORY, self.memory(role, cores, scale)));
        let gives_none = matches!(self.number(Role::Memory), Ok(None | Some(0.0)));
        if let Some(column) = self.columns.0[Role::Memory as usize].filter(|_| gives_none) {
            let reason =
                "their memory is zero or blank, as when whole nodes are asked for, so memory is understated";
            self.errors.push(RowError::of(reason, &self.row.error(column.index, "gives no amount")));
        }
        let gpus = self
            .or_lost("their GPUs cannot be read and are left out", self.count(Role::Gpus, JobResource::Gpu));
        let [limit, cpu_seconds] =
            [Role::TimeLimit, Role::CpuSeconds].map(|role| self.or_lost(NO_DURATION, self.seconds(role)));
        let cpu_used = cpu_seconds
            .zip(times.running_seconds())
            .and_then(|(cpu, run)| quanta(JobResource::Cpu, cpu / run));
        let (held, at_once) =
            ([cpus, memory, gpus], slurm::tasks_at_once(self.text(Role::Job).unwrap_or("")) as i64);
        let is_held = times.start.is_none() && self.text(Role::State).is_some_and(is_held);
        let details = Details {
            submit,
            eligible: times.submit.map(|_| submit).filter(|_| !is_held),
            time_limit: limit,
            requested: Request::new(held.map(|amount| amount?.checked_mul(at_once))),
            allocated: Request::new(held),
            used: Request::new([cpu_used, memory_used, None]),
            more: self.details(times),
            is_barred: false,
        };
        Ok((times, details))
    }
}

fn read(input: Input, options: &LogOptions<'_>, collector: &mut Collector) -> Result<(), FileError> {
    let mut table = TableReader::new(input, options.tables)?;
    let columns = Columns::of(&table, options.columns)?;
    collector.unit_check.headings = columns.headings(&table);
    collector.read_rows(&mut table, |collector, row| {
        let mut fields = Fields { row, columns: &columns, errors: Vec::new() };
        let labels = fields.labels();
        // A table made from sacct's output has steps too. PBS ends an id in its server's name.
        if let Some((job, step)) = labels.id.split_once('.') {
            let is_named = ["batch", "extern", "interactive"].contains(&step);
            if collector.latest(job).is_some() && (is_named || step.parse::<u32>().is_ok()) {
                fields.add_step(collector);
                return Ok(());
            } else if let Some(column) =
                fields.filled(Role::Job).filter(|_| is_named && job.starts_with(char::is_numeric))
            {
                return collector
                    .skip(RowError::of(STRAY_STEP, &row.error(column.index, "does not follow its job")));
            }
        }
        match fields.job(&mut collector.scale) {
            Ok((times, details)) => collector.add(labels, times, details, fields.errors),
            Err(error) => collector.skip_job(error),
        }
    })
}
