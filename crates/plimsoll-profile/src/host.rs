//! What else the machine did during a run, from `/proc`; see proc(5).

use std::time::Instant;

use plimsoll_core::experiment::Usage;
use procfs_core::FromRead;
use procfs_core::process::Stat;

/// `USER_HZ`, which is 100 on every architecture that Linux still supports but Alpha.
const TICKS_PER_SECOND: f64 = 100.0;

/// The seconds that the calling thread has run for.
pub(crate) fn thread_cpu_seconds() -> Option<f64> {
    let stat = Stat::from_file("/proc/thread-self/stat").ok()?;
    Some((stat.utime + stat.stime) as f64 / TICKS_PER_SECOND)
}

/// The processors' time so far, in ticks.
#[derive(Debug, Clone, Copy)]
pub(crate) struct HostTimes {
    at: Instant,
    /// In any process. Interrupts are left out, since most of them are the load's own packets.
    busy: f64,
    /// In Plimsoll, and in the commands that it has waited for.
    own: f64,
    idle: f64,
    stolen: f64,
    all: f64,
}

impl HostTimes {
    pub(crate) fn now() -> Option<Self> {
        let own = Stat::from_file("/proc/self/stat").ok()?;
        let own = (own.utime + own.stime) as f64 + (own.cutime + own.cstime) as f64;
        Self::parse(&std::fs::read_to_string("/proc/stat").ok()?, own)
    }

    fn parse(stat: &str, own: f64) -> Option<Self> {
        let words = stat.lines().next()?.strip_prefix("cpu ")?.split_whitespace();
        let ticks: Vec<f64> = words.take(8).map_while(|word| word.parse().ok()).collect();
        let [user, nice, system, idle, waiting, _, _, stolen] = ticks[..] else { return None };
        let all = ticks.iter().sum();
        Some(Self { at: Instant::now(), busy: user + nice + system, own, idle: idle + waiting, stolen, all })
    }

    /// Adds what the host did since `before` to what the workload used in that time.
    ///
    /// Work that is neither the workload's nor Plimsoll's is another's. Where the command is itself the workload,
    /// it is among Plimsoll's children, and is not taken off twice.
    pub(crate) fn note_since(&self, before: &Self, is_workload_apart: bool, usage: &mut Usage) {
        let ticks = (self.at - before.at).as_secs_f64() * TICKS_PER_SECOND;
        if self.all <= before.all || ticks < 1.0 {
            return;
        }
        let others = (self.busy - before.busy - (self.own - before.own)) / ticks;
        usage.other_cpu =
            usage.cpu.map(|used| (others - if is_workload_apart { used } else { 0.0 }).max(0.0));
        usage.idle_cpu = Some((self.idle - before.idle).max(0.0) / ticks);
        usage.steal_share = Some((self.stolen - before.stolen).max(0.0) / (self.all - before.all));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_load_is_what_neither_the_server_nor_its_load_used() {
        let before = HostTimes::parse("cpu  100 0 100 1000 0 0 0 0 0 0\ncpu0 1", 50.0).unwrap();
        let mut after = HostTimes::parse("cpu  1100 200 400 1300 50 0 50 100 0 0\n", 350.0).unwrap();
        after.at = before.at + std::time::Duration::from_secs(10);
        let mut usage = Usage { cpu: Some(0.5), ..Usage::default() };
        after.note_since(&before, true, &mut usage);
        assert_eq!((usage.other_cpu, usage.idle_cpu, usage.steal_share), (Some(0.7), Some(0.35), Some(0.05)));
    }
}
