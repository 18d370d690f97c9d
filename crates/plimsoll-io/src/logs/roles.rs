//! What a table's columns mean, by their usual names or as the user maps them.

use std::str::FromStr;

use plimsoll_core::units::{Dimension, ParseError, Unit, canonical_name};

use crate::FileError;
use crate::table::TableReader;

/// What a column of a job table or of a series means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is named as in the manual's table of roles")]
pub enum Role {
    Job,
    User,
    Account,
    Partition,
    Submit,
    Start,
    End,
    Wait,
    RunTime,
    TimeLimit,
    Cpus,
    Memory,
    Gpus,
    CpuSeconds,
    MemoryUsed,
    State,
    Suspended,
    JobName,
    Nodes,
    GpuSeconds,
    Joules,
    Time,
    Name,
    Resource,
}

/// Each role's usual names, without any unit at their end. The first is the role's own.
pub(super) const NAMES: [(Role, &str); 24] = [
    (Role::Job, "job job_id jobid id_job job_number id"),
    (Role::User, "user user_name username user_id userid id_user uid owner"),
    (Role::Account, "account project project_id group team"),
    (Role::Partition, "partition queue queue_name pool"),
    (
        Role::Submit,
        "submit submit_time submitted submitted_at submitted_time submission_time time_submit created_at qtime",
    ),
    (Role::Start, "start start_time starttime started started_at time_start"),
    (
        Role::End,
        "end end_time endtime ended ended_at finish finish_time finished finished_at time_end completed_at",
    ),
    (Role::Wait, "wait wait_time queue_wait"),
    (Role::RunTime, "run_time runtime elapsed duration"),
    (Role::TimeLimit, "time_limit timelimit wallclock_req walltime_req requested_time req_time"),
    (
        Role::Cpus,
        "cpus cpu cores ncpus num_cpus n_cpus cpu_num num_cores num_cores_alloc alloc_cpus cpus_alloc vcpus processors \
         procs slots processors_req cpus_req req_cpus requested_cpus num_cores_req cpu_request",
    ),
    (Role::Memory, "memory mem ram mem_alloc mem_req req_mem memory_req requested_memory memory_request"),
    (Role::Gpus, "gpus gpu ngpus num_gpus gpu_num num_gpus_alloc gpus_alloc gpus_req req_gpus num_gpus_req"),
    (Role::CpuSeconds, "cpu_seconds total_cpu"),
    (Role::MemoryUsed, "memory_used mem_used used_memory max_rss"),
    (Role::State, "state job_state status job_status phase"),
    (Role::Suspended, "suspended suspended_time suspend_time time_suspended suspension"),
    (Role::JobName, "job_name jobname"),
    (Role::Nodes, "nodes nnodes num_nodes node_num nodes_alloc num_nodes_alloc nodes_req"),
    (Role::GpuSeconds, "gpu_seconds_used"),
    (Role::Joules, "joules energy_joules consumed_energy_raw"),
    (Role::Time, "time timestamp datetime date_time ds ts date t epoch unix_time time_stamp clock"),
    (Role::Name, "name series unique_id"),
    (Role::Resource, "resource metric variable"),
];

/// A column's role, as `cpus=procs` or `memory_gib=mem` gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnMap {
    /// What the column means.
    pub role: Role,
    pub(super) unit: Option<Unit>,
    column: String,
}

/// A name without the unit at its end.
fn stem(name: &str) -> &str {
    name.rsplit_once('_').filter(|(_, last)| Unit::of_word(last).is_some()).map_or(name, |(stem, _)| stem)
}

impl FromStr for ColumnMap {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let own_name = |names: &'static str| names.split(' ').next().unwrap_or(names);
        let found = text.split_once('=').and_then(|(role, column)| {
            let name = canonical_name(role);
            let (role, names) =
                NAMES.into_iter().find(|(_, names)| [&name, stem(&name)].contains(&own_name(names)))?;
            let unit = Unit::of_name(&name).filter(|_| name != own_name(names));
            Some(Self { role, unit, column: column.to_owned() })
        });
        let roles = NAMES.map(|(_, names)| own_name(names)).join(", ");
        found.ok_or_else(|| ParseError(format!("write ROLE=COLUMN, where ROLE is one of {roles}")))
    }
}

impl Role {
    /// The columns that `maps` give this role or, failing that, the one with a usual name for it.
    pub(crate) fn columns(self, table: &TableReader, maps: &[ColumnMap]) -> Result<Vec<usize>, FileError> {
        let mapped = maps.iter().filter(|map| map.role == self).map(|map| table.require(&map.column));
        let mapped: Vec<usize> = mapped.collect::<Result<_, _>>()?;
        if !mapped.is_empty() {
            return Ok(mapped);
        }
        let is_free = |index: &usize| maps.iter().all(|map| table.find(&map.column) != Some(*index));
        let mut names =
            NAMES.into_iter().filter(|entry| entry.0 == self).flat_map(|entry| entry.1.split(' '));
        let with_unit = |name| {
            table.columns().iter().position(|column| stem(&column.name) == name && self.suits(column.unit))
        };
        let with_zone = |name| table.columns().iter().position(|column| column.name_without_zone() == name);
        Ok(names
            .find_map(|name| {
                table.find(name).or_else(|| with_unit(name)).or_else(|| with_zone(name)).filter(is_free)
            })
            .into_iter()
            .collect())
    }

    pub(crate) fn column(self, table: &TableReader, maps: &[ColumnMap]) -> Result<Option<usize>, FileError> {
        Ok(self.columns(table, maps)?.pop())
    }

    /// Whether a column in this unit can have the role: `cpu_seconds` is no count of CPUs.
    pub(super) fn suits(self, unit: Option<Unit>) -> bool {
        let dimension = match self {
            Self::Cpus => Dimension::Cores,
            Self::Memory | Self::MemoryUsed => Dimension::Bytes,
            Self::Job
            | Self::User
            | Self::Account
            | Self::Partition
            | Self::Gpus
            | Self::State
            | Self::JobName
            | Self::Nodes
            | Self::Joules
            | Self::Name
            | Self::Resource => return false,
            _ => Dimension::Seconds,
        };
        unit.is_some_and(|unit| unit.dimension == dimension)
    }
}
