//! Switching idle nodes off. Work is taken to be packed on the nodes that were last in use.

/// When idle nodes are switched off, and what starting one takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PowerSaving {
    /// The seconds for which a node is idle first.
    pub idle_after: i64,
    /// The seconds that a job waits for a node that is off.
    pub boot: i64,
}

pub(super) struct IdleNodes {
    saving: PowerSaving,
    busy: i64,
    /// Since when some nodes are idle, and how many they are. The latest are last.
    idle: Vec<(i64, i64)>,
    /// Until this time, the nodes beyond this many are still starting.
    booting: (i64, i64),
    seconds_off: f64,
}

impl IdleNodes {
    pub(super) fn new(saving: PowerSaving, nodes: i64, start: i64) -> Self {
        Self { saving, busy: 0, idle: vec![(start, nodes)], booting: (start, nodes), seconds_off: 0.0 }
    }

    fn time_off(&self, since: i64, now: i64) -> i64 {
        (now - since - self.saving.idle_after).max(0)
    }

    /// Notes how many nodes are in use from now on. The result is when they are all up.
    pub(super) fn set_busy(&mut self, busy: i64, now: i64) -> i64 {
        if busy < self.busy {
            self.idle.push((now, self.busy - busy));
            self.busy = busy;
        }
        while self.busy < busy
            && let Some((since, count)) = self.idle.pop()
        {
            let (taken, off) = (count.min(busy - self.busy), self.time_off(since, now));
            if off > 0 {
                self.seconds_off += off as f64 * taken as f64;
                let up = if now < self.booting.0 { self.booting.1.min(self.busy) } else { self.busy };
                self.booting = (now + self.saving.boot, up);
            }
            self.busy += taken;
            self.idle.extend((taken < count).then_some((since, count - taken)));
        }
        if busy > self.booting.1 { self.booting.0.max(now) } else { now }
    }

    /// The time that nodes were off until `end`, added up.
    pub(super) fn seconds_off(&self, end: i64) -> f64 {
        let still_off =
            self.idle.iter().map(|&(since, count)| self.time_off(since, end) as f64 * count as f64);
        self.seconds_off + still_off.sum::<f64>()
    }
}
