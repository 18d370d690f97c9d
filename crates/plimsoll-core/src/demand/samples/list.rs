//! One series' readings, held compactly: most come at even intervals, and have no peak of their own.

use super::Sample;

/// Evenly spaced times.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Stretch {
    first: f64,
    interval: f64,
    count: u32,
}

impl Stretch {
    fn time(&self, index: u32) -> f64 {
        self.first + f64::from(index) * self.interval
    }
}

/// Readings, in the order in which they were added.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SampleList {
    times: Vec<Stretch>,
    values: Vec<f64>,
    /// As far as the last reading whose peak is not its value.
    peaks: Vec<f64>,
}

impl SampleList {
    /// Makes room for more readings.
    pub fn reserve(&mut self, more: usize) {
        self.values.reserve(more);
    }

    /// Adds a reading.
    #[inline]
    pub fn push(&mut self, Sample { time, value, peak }: Sample) {
        match self.times.last_mut() {
            Some(last) if last.count > 1 && last.count < u32::MAX && last.time(last.count) == time => {
                last.count += 1
            }
            Some(last) if last.count == 1 && last.first + (time - last.first) == time => {
                (last.interval, last.count) = (time - last.first, 2);
            }
            _ => self.times.push(Stretch { first: time, interval: 0.0, count: 1 }),
        }
        if peak != value && !value.is_nan() {
            self.peaks.extend_from_slice(&self.values[self.peaks.len()..]);
            self.peaks.push(peak);
        }
        self.values.push(value);
    }

    /// The readings.
    pub fn iter(&self) -> impl Iterator<Item = Sample> {
        let times = self.times.iter().flat_map(|stretch| (0..stretch.count).map(|index| stretch.time(index)));
        let sample = |(index, time): (usize, f64)| {
            let value = self.values[index];
            Sample { time, value, peak: self.peaks.get(index).copied().unwrap_or(value) }
        };
        times.enumerate().map(sample)
    }

    /// Their values alone.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Removes them all.
    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Keeps those that pass a test.
    pub fn retain(&mut self, test: impl FnMut(&Sample) -> bool) {
        *self = self.iter().filter(test).collect();
    }

    pub(super) fn to_vec(&self) -> Vec<Sample> {
        let mut all = Vec::with_capacity(self.values.len());
        self.iter().for_each(|sample| all.push(sample));
        all
    }

    pub(super) fn has_own_peaks(&self) -> bool {
        !self.peaks.is_empty()
    }

    /// The times of the first and of the last.
    pub(super) fn ends(&self) -> Option<(f64, f64)> {
        let last = self.times.last()?;
        Some((self.times[0].first, last.time(last.count - 1)))
    }

    /// The times from each reading to the next, each with how often it comes in a row.
    pub(super) fn gaps(&self) -> impl Iterator<Item = (f64, usize)> {
        let around = |(at, own): (usize, &Stretch)| {
            let to_next = self.times.get(at + 1).map(|next| (next.first - own.time(own.count - 1), 1));
            (own.count > 1).then_some((own.interval, own.count as usize - 1)).into_iter().chain(to_next)
        };
        self.times.iter().enumerate().flat_map(around)
    }
}

impl FromIterator<Sample> for SampleList {
    fn from_iter<T: IntoIterator<Item = Sample>>(samples: T) -> Self {
        let mut list = Self::default();
        samples.into_iter().for_each(|sample| list.push(sample));
        list
    }
}
