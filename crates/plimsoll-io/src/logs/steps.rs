//! The memory that a job's steps use together.

use plimsoll_core::demand::Micros;

/// What happens to a step, in the order in which it counts within one instant: a step that takes over
/// from another does not overlap it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Ends,
    /// It starts and ends at once, or at no known time.
    Passes,
    Starts,
}

#[derive(Default)]
pub(super) struct Steps(Vec<(Micros, Event, i64)>);

impl Steps {
    pub(super) fn add(&mut self, start: Option<Micros>, end: Option<Micros>, memory: i64) {
        match start {
            Some(start) if end.is_none_or(|end| end > start) => {
                self.0.push((start, Event::Starts, memory));
                self.0.extend(end.map(|end| (end, Event::Ends, memory)));
            }
            _ => self.0.push((start.unwrap_or(Micros::MIN), Event::Passes, memory)),
        }
    }

    /// The most that they used at once, if there are any. None are left afterwards.
    pub(super) fn take_peak(&mut self) -> Option<i64> {
        self.0.sort_unstable();
        let mut level = 0i64;
        let levels = self.0.drain(..).map(|(_, event, memory)| {
            match event {
                Event::Starts => level = level.saturating_add(memory),
                Event::Ends => level = level.saturating_sub(memory),
                Event::Passes => return level.saturating_add(memory),
            }
            level
        });
        levels.max()
    }
}
