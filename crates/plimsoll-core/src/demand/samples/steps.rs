//! The steps that readings keep to, and each step's mean and peak.

use std::iter::repeat_n;

use super::{Resampling, Sample, Samples};
use crate::demand::Purpose;
use crate::series::{Kind, Series};
use crate::units::Step;

/// A sample holds until the next if that comes within this many usual intervals. Two would
/// bridge a lost sample, which must stay missing.
const LONGEST_HOLD: f64 = 1.75;
/// A sample within this share of a step from its tick is on time.
const JITTER: f64 = 0.1;
/// Intervals that people choose, in seconds. Measured ones within the jitter are taken for them.
const ROUND_INTERVALS: [i64; 20] =
    [1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400];

fn lower_median(mut values: Vec<f64>) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// Evenly spaced moments.
#[derive(Clone, Copy)]
struct Ticks {
    origin: f64,
    length: f64,
}

impl Ticks {
    fn position(self, time: f64) -> f64 {
        (time - self.origin) / self.length
    }

    /// The ticks that these samples keep to, if they keep to any.
    fn of(samples: &[Sample], length: f64) -> Option<Self> {
        let on_time = |ticks: Self, sample: &Sample| {
            (ticks.position(sample.time) - ticks.position(sample.time).round()).abs() <= JITTER
        };
        let first = samples.first()?.time;
        let offsets = samples
            .iter()
            .map(|sample| (sample.time - first + length / 2.0).rem_euclid(length) - length / 2.0);
        let ticks = Self { origin: (first + lower_median(offsets.collect())?).round(), length };
        let late = samples.iter().filter(|sample| !on_time(ticks, sample)).count();
        (late * 20 <= samples.len()).then_some(ticks)
    }
}

/// The step of a source: the interval of its median series.
pub(super) fn own_step(all: &[Samples]) -> Option<Step> {
    let interval = lower_median(all.iter().filter_map(Samples::interval).collect())?;
    let is_exact = all.iter().all(|series| series.samples.gaps().all(|gap| gap.0 % interval == 0.0));
    let round = ROUND_INTERVALS
        .into_iter()
        .find(|&round| !is_exact && (interval / round as f64 - 1.0).abs() <= JITTER);
    Step::try_from(round.unwrap_or((interval.round() as i64).max(1))).ok()
}

/// Whether every series keeps to the same ticks.
pub(super) fn shared_ticks(all: &[Samples], step: Step) -> bool {
    let phase = |series: &Samples| {
        Ticks::of(&series.samples.to_vec(), step.seconds() as f64)
            .map(|ticks| ticks.origin.rem_euclid(ticks.length))
    };
    let first = all.first().and_then(phase);
    first.is_some() && all.iter().all(|series| phase(series) == first)
}

/// The start and the values of a series whose readings are its steps already, apart from any that are missing.
fn as_read(source: &Samples, length: f64, settings: &Resampling) -> Option<(i64, Vec<Option<f64>>)> {
    let (list, (first, last)) = (&source.samples, source.samples.ends()?);
    let is_plain = !source.has_peaks && !list.has_own_peaks() && settings.window.now.is_none();
    let is_even = first.fract() == 0.0 && list.gaps().all(|gap| gap.0 % length == 0.0);
    if !(is_plain && is_even && source.interval() == Some(length)) {
        return None;
    }
    let mut values = Vec::with_capacity(((last - first) / length) as usize + 1);
    let mut read = list.values().iter().map(|value| Some(*value).filter(|value| !value.is_nan()));
    values.extend(read.next());
    for (gap, count) in list.gaps() {
        match (gap / length) as usize - 1 {
            0 => values.extend(read.by_ref().take(count)),
            missing => values
                .extend(read.by_ref().take(count).flat_map(|value| repeat_n(None, missing).chain([value]))),
        }
    }
    Some((first as i64, values))
}

pub(super) fn resample_one(
    source: &Samples,
    kind: Kind,
    step: Step,
    keeps_own_times: bool,
    settings: &Resampling,
) -> Series {
    let length = step.seconds() as f64;
    let series_of = |start, values| Series {
        unit: source.unit,
        kind,
        ..Series::new(&source.name, &source.resource, start, step, values)
    };
    if keeps_own_times && let Some((start, values)) = as_read(source, length, settings) {
        return series_of(start, values);
    }
    let samples = source.samples.to_vec();
    let own = Ticks::of(&samples, length).filter(|_| keeps_own_times);
    let ticks = own.unwrap_or(Ticks { origin: 0.0, length });
    // Samples that keep to ticks are moved onto them, so that jitter does not blur neighbours together.
    let position = |sample: &Sample| {
        let position = ticks.position(sample.time);
        if own.is_some() { position.round() } else { position }
    };
    let interval = source.interval().map_or(1.0, |interval| interval / length);
    let hold = if own.is_some() { interval.round().max(1.0) } else { interval };
    let now = settings.window.now.map_or(f64::MAX, |now| ticks.position(now as f64));
    let (Some(first), Some(last)) = (samples.first(), samples.last()) else {
        return Series::new(&source.name, &source.resource, 0, step, Vec::new());
    };
    let (opening, closing) = (position(first).floor(), (position(last) + hold).min(now));
    let closing = match (settings.purpose, settings.window.now) {
        (Purpose::Describe, _) => closing.ceil().min(position(last).floor() + hold.ceil()),
        (Purpose::LookAhead, Some(_)) => now.floor(),
        (Purpose::LookAhead, None) => (closing + JITTER * hold.min(1.0)).floor(),
    };
    let start = (ticks.origin + opening * length) as i64;
    let count = (closing - opening).max(0.0) as usize;
    let mut steps = vec![Accumulator::default(); count];
    for (index, sample) in samples.iter().enumerate() {
        let from = position(sample) - opening;
        let next = samples.get(index + 1).map(|next| position(next) - opening);
        let until = match next {
            Some(next) if own.is_none() && next - from <= LONGEST_HOLD * hold => next,
            Some(next) => (from + hold).min(next.max(from + 1.0)),
            None => from + hold,
        };
        for (index, step) in steps.iter_mut().enumerate().take(until.ceil() as usize).skip(from as usize) {
            step.add(sample, until.min(index as f64 + 1.0) - from.max(index as f64));
        }
        // A last step that is not over is left out, but memory that was used in it was still needed.
        if let Some(step) = steps.last_mut().filter(|_| kind == Kind::Memory && from >= count as f64) {
            step.add_peak(sample);
        }
    }
    let mut series = series_of(start, steps.iter().map(|step| step.mean).collect());
    if source.has_peaks || interval * LONGEST_HOLD < 1.0 || steps.iter().any(|step| step.peak > step.mean) {
        series.peaks = Some(steps.iter().map(|step| step.peak).collect());
    }
    series
}

/// The readings that cover one step.
#[derive(Clone, Copy, Default)]
struct Accumulator {
    weight: f64,
    mean: Option<f64>,
    peak: Option<f64>,
}

impl Accumulator {
    fn add(&mut self, sample: &Sample, weight: f64) {
        // Rounding can leave a sliver of a sample in the next step, which would hide a gap.
        if weight > 1e-9 && !sample.value.is_nan() {
            self.weight += weight;
            let share = weight / self.weight;
            self.mean = Some(self.mean.map_or(sample.value, |mean| mean + share * (sample.value - mean)));
            self.add_peak(sample);
        }
    }

    fn add_peak(&mut self, sample: &Sample) {
        self.peak = self.peak.into_iter().chain([sample.peak]).filter(|peak| !peak.is_nan()).reduce(f64::max);
    }
}
