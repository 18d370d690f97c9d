//! Finding times that lie far from all the others, such as a 0 among dates or a mistyped year.

use std::ops::RangeInclusive;

use plimsoll_core::demand::Window;
use plimsoll_core::units::show_time;
use rustc_hash::FxHashSet;

use super::caveat::Caveat;
use crate::FileError;

const DAY: f64 = 86_400.0;
/// A stray time is this many times further from its neighbour than any two of the others are.
const GAPS_AWAY: f64 = 10.0;
/// It is also further away than the others' span, which counts as at least a week and at most a mistyped month.
const MIN_DISTANCE: RangeInclusive<f64> = 7.0 * DAY..=27.0 * DAY;
/// More times than this are readings that resumed after an outage, unless they are years away.
const MAX_STRAYS: usize = 3;
const YEAR: f64 = 366.0 * DAY;
/// Fewer times than this cannot show which are the wrong ones.
const MIN_OTHERS: usize = 4;

/// The times of all rows, and where they stand.
#[derive(Default)]
pub(super) struct Times {
    files: Vec<String>,
    /// Each time, with its file's position and its line.
    places: Vec<(f64, usize, u64)>,
}

impl Times {
    /// Adds a file's rows, each with its time.
    pub(super) fn include(
        &mut self,
        file: &str,
        rows: impl Iterator<Item = (usize, f64)>,
        line: impl Fn(usize) -> u64,
    ) {
        let (mut seen, mut last) = (FxHashSet::default(), None);
        let is_new =
            |&(_, time): &(usize, f64)| last.replace(time) != Some(time) && seen.insert(time.to_bits());
        let position = self.files.len();
        self.places.extend(rows.filter(is_new).map(|(row, time)| (time, position, line(row))));
        self.files.push(file.to_owned());
    }

    /// The span without the stray times, and a warning for each end that has some.
    pub(super) fn span(mut self, window: Window) -> Result<(RangeInclusive<f64>, Vec<Caveat>), FileError> {
        keep_first_of_each_time(&mut self.places);
        let (count, time) = (self.places.len(), |at: usize| self.places[at].0);
        let (mut span, mut warnings) = ([f64::MIN, f64::MAX], Vec::new());
        if count < MIN_OTHERS {
            return Ok((span[0]..=span[1], warnings));
        }
        let outer = MAX_STRAYS.max(count / 100).min(count / 5).max(1);
        let widest = (outer + 1..count - outer).map(|at| time(at) - time(at - 1)).fold(0.0, f64::max);
        let inner_span = time(count - outer - 1) - time(outer);
        let far = (GAPS_AWAY * widest).max(inner_span.clamp(*MIN_DISTANCE.start(), *MIN_DISTANCE.end()));
        for (end, bound, option) in [(0, window.from, "from"), (1, window.now, "now")] {
            let inwards = |steps: usize| if end == 0 { steps } else { count - 1 - steps };
            let gap = |strays: usize| (time(inwards(strays)) - time(inwards(strays - 1))).abs();
            let is_stray =
                |&strays: &usize| gap(strays) > far && (strays <= MAX_STRAYS || gap(strays) > YEAR);
            let Some(strays) = (1..=outer).rev().find(is_stray) else { continue };
            let ((stray, file, line), nearest) = (self.places[inwards(strays - 1)], time(inwards(strays)));
            // A bound beside it shows that it is meant.
            if bound.is_some_and(|bound| (bound as f64 - time(inwards(0))).abs() < *MIN_DISTANCE.start()) {
                continue;
            }
            span[end] = nearest;
            let (file, time, nearest) = (self.files[file].clone(), stray as i64, nearest as i64);
            if count - strays < MIN_OTHERS {
                let [time, nearest] = [time, nearest].map(show_time);
                let problem = format!(
                    "line {line} has a stray time ({time}), far from the nearest other ({nearest}); correct it, or leave it out with ‹{option}›"
                );
                return Err(FileError::new(file, problem));
            }
            warnings.push(Caveat::StrayTime { file, line, time, nearest, beyond: strays - 1, option });
        }
        Ok((span[0]..=span[1], warnings))
    }
}

fn keep_first_of_each_time(places: &mut Vec<(f64, usize, u64)>) {
    places.sort_by(|a, b| a.0.total_cmp(&b.0));
    places.dedup_by_key(|place| place.0);
}
