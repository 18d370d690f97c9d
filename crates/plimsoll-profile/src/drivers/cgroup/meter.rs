//! Reads what a control group has used.

use std::path::PathBuf;

use super::group::{Controller, Group, Version};
use crate::disk::Disk;
use crate::drivers::Counters;

/// Follows one group's counters, and keeps the last that it saw: a container's group goes when it exits.
pub(crate) struct Meter {
    group: Group,
    disk: Option<Disk>,
    /// Whether the group is as young as the run, so that the kernel's own peak is the run's.
    is_new: bool,
    pub(crate) counters: Counters,
}

impl Meter {
    pub(crate) fn new(group: Group, disk: Option<Disk>, is_new: bool) -> Self {
        Self { group, disk, is_new, counters: Counters::default() }
    }

    pub(crate) fn folder(&self) -> Option<PathBuf> {
        self.group.distinct_folders().first().map(PathBuf::from)
    }

    pub(crate) fn sample(&mut self) {
        let now = match self.group.version {
            Version::One => self.read_v1(),
            Version::Two => self.read_v2(),
        };
        self.counters.advance(&now);
    }

    fn read_v1(&self) -> Counters {
        let io = |file, direction| {
            let text = self.group.read(Controller::Io, file)?;
            Some(self.disk_lines(&text).filter_map(|line| field(line, direction, ' ')).sum())
        };
        let (requests, bytes) =
            ("blkio.throttle.io_serviced_recursive", "blkio.throttle.io_service_bytes_recursive");
        Counters {
            cpu_seconds: self
                .number(Controller::CpuAccounting, "cpuacct.usage")
                .map(|nanoseconds| nanoseconds / 1e9),
            memory_bytes: self.memory("memory.max_usage_in_bytes", "memory.usage_in_bytes"),
            oom_kills: self.field(Controller::Memory, "memory.oom_control", "oom_kill"),
            unthrottled_bytes: self.field(Controller::Memory, "memory.stat", "total_dirty"),
            io: [io(requests, "Read"), io(requests, "Write"), io(bytes, "Read"), io(bytes, "Write")],
            ..self.throttling()
        }
    }

    fn read_v2(&self) -> Counters {
        let io = self.group.read(Controller::Io, "io.stat");
        let total = |key| {
            let words = self.disk_lines(io.as_ref()?).flat_map(|line| line.split(' '));
            Some(words.filter_map(|word| field(word, key, '=')).sum())
        };
        Counters {
            cpu_seconds: self
                .field(Controller::Cpu, "cpu.stat", "usage_usec")
                .map(|microseconds| microseconds / 1e6),
            memory_bytes: self.memory("memory.peak", "memory.current"),
            oom_kills: self.field(Controller::Memory, "memory.events", "oom_kill"),
            io: ["rios", "wios", "rbytes", "wbytes"].map(total),
            ..self.throttling()
        }
    }

    fn throttling(&self) -> Counters {
        Counters {
            periods: self.field(Controller::Cpu, "cpu.stat", "nr_periods"),
            throttled_periods: self.field(Controller::Cpu, "cpu.stat", "nr_throttled"),
            ..Counters::default()
        }
    }

    /// Kernels before 5.19 keep no peak in v2, so the highest sample stands in for it.
    fn memory(&self, peak: &str, current: &str) -> Option<f64> {
        let peak = self.number(Controller::Memory, peak).filter(|_| self.is_new);
        peak.or_else(|| self.number(Controller::Memory, current))
    }

    /// The lines about the disk, or about every disk if none is known, less the device's number.
    fn disk_lines<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let lines = text.lines().filter_map(|line| line.split_once(' '));
        lines
            .filter(|(number, _)| self.disk.as_ref().is_none_or(|disk| disk.number == *number))
            .map(|(_, rest)| rest)
    }

    fn number(&self, controller: Controller, file: &str) -> Option<f64> {
        self.group.read(controller, file)?.trim().parse().ok()
    }

    fn field(&self, controller: Controller, file: &str, key: &str) -> Option<f64> {
        self.group.read(controller, file)?.lines().find_map(|line| field(line, key, ' '))
    }
}

fn field(text: &str, key: &str, separator: char) -> Option<f64> {
    text.strip_prefix(key)?.strip_prefix(separator)?.parse().ok()
}
