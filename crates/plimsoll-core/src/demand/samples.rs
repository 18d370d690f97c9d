//! From samples at any times to evenly spaced series.

mod caveat;
mod counter;
mod list;
mod months;
mod steps;
mod sum;
mod unfinished;

use rayon::prelude::*;

use self::caveat::Caveat;
pub use self::caveat::ResampleError;
pub use self::list::SampleList;
use self::steps::{own_step, resample_one, shared_ticks};
use self::sum::totals_with_peaks;
use super::error::DemandError;
use super::settings::{Purpose, Window};
use crate::Warning;
use crate::series::{Demand, Kind, MAX_STEPS, Series, StatedKind};
use crate::units::{Step, Unit};

/// The most steps in all the series of one source.
const MAX_POINTS: usize = 100_000_000;
/// One reading of a series. It stands for the time from its own until the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// When, in Unix seconds.
    pub time: f64,
    /// The level. NaN is a reading that failed, which still shows the series' rhythm.
    pub value: f64,
    /// The most at once, where the source gives it; else the level.
    pub peak: f64,
}

/// The readings of one series, in any order.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    /// Whose they are.
    pub name: String,
    /// What they measure.
    pub resource: String,
    /// Their unit, if known.
    pub unit: Option<Unit>,
    /// Whether the source gives peaks of its own.
    pub has_peaks: bool,
    /// The readings.
    pub samples: SampleList,
}

impl Samples {
    /// Sorts, and takes the mean of readings at one time. Returns how many were repeats.
    fn tidy(&mut self, window: Window) -> usize {
        let (from, now) = (
            window.from.map_or(f64::MIN, |time| time as f64),
            window.now.map_or(f64::MAX, |time| time as f64),
        );
        let (list, is_good) =
            (&self.samples, |value: Option<&f64>| value.is_some_and(|value| !value.is_nan()));
        if list.gaps().all(|gap| gap.0 > 0.0)
            && list.ends().is_some_and(|(first, last)| from <= first && last < now)
            && is_good(list.values().first())
            && is_good(list.values().last())
        {
            return 0;
        }
        let mut samples = list.to_vec();
        samples.retain(|sample| (from..now).contains(&sample.time));
        samples.sort_by(|a, b| a.time.total_cmp(&b.time).then(a.value.total_cmp(&b.value)));
        // NaN sorts last, so this drops a failed reading that has a good one at its time.
        samples.dedup_by(|later, earlier| later.time == earlier.time && later.value.is_nan());
        let is_good = |sample: &Sample| !sample.value.is_nan();
        samples.truncate(samples.iter().rposition(is_good).map_or(0, |last| last + 1));
        samples.drain(..samples.iter().position(is_good).unwrap_or(0));
        let merged = samples.chunk_by(|a, b| a.time == b.time).map(|together| Sample {
            time: together[0].time,
            value: together.iter().map(|sample| sample.value / together.len() as f64).sum(),
            peak: together.iter().map(|sample| sample.peak).fold(f64::MIN, f64::max),
        });
        self.samples = merged.collect();
        samples.len() - self.samples.values().len()
    }

    /// Decides what the readings are, and turns a counter's into its increases.
    fn settle_kind(&mut self, settings: &Resampling, interval: f64) -> Result<Kind, ResampleError> {
        let recognised = || {
            let values: Vec<f64> =
                self.samples.values().iter().copied().filter(|value| !value.is_nan()).collect();
            let named = Kind::of(&self.resource, self.unit);
            match counter::is_counter(&values, named, &self.resource, false) {
                Some(true) => Ok(Kind::Counter),
                // Shown as they are, the readings mislead nobody.
                None if settings.purpose == Purpose::LookAhead => {
                    Err(ResampleError::CounterOrLevel(self.resource.clone()))
                }
                _ if settings.counts && named != Kind::Memory => Ok(Kind::Count),
                _ => Ok(named),
            }
        };
        let kind = StatedKind::find(&settings.kinds, &self.resource).map_or_else(recognised, Ok)?;
        if kind == Kind::Counter {
            let increases = counter::increases(&self.samples.to_vec(), interval);
            (self.samples, self.has_peaks) = (increases.into_iter().collect(), false);
        }
        Ok(kind)
    }

    /// The usual time between readings. The lower median is not lengthened by gaps.
    fn interval(&self) -> Option<f64> {
        let gaps: Vec<(f64, f64)> = self.samples.gaps().map(|(gap, count)| (gap, count as f64)).collect();
        (!gaps.is_empty()).then(|| plimsoll_learn::stats::weighted_quantile(gaps, 0.5))
    }
}

/// How samples become series.
#[derive(Clone, Debug, Default)]
pub struct Resampling {
    /// The step, if not the samples' own.
    pub step: Option<Step>,
    /// The time that counts.
    pub window: Window,
    /// Looking ahead drops a last step that is not over.
    pub purpose: Purpose,
    /// Whether to add a total of each resource.
    pub sum: bool,
    /// The kinds that the user stated. The others are recognised.
    pub kinds: Vec<StatedKind>,
    /// Whether those others are counts per step, unless they are counters.
    pub counts: bool,
    /// The time of reading, in Unix seconds, which shows a step that is still in progress.
    pub clock: Option<i64>,
}

/// Makes each series evenly spaced: a step has the time-weighted mean of the readings that cover
/// it, and is missing if none does.
pub fn resample(mut all: Vec<Samples>, mut settings: Resampling) -> Result<Demand, ResampleError> {
    let repeats: usize = all.par_iter_mut().map(|series| series.tidy(settings.window)).sum();
    all.retain(|series| !series.samples.is_empty());
    if all.is_empty() {
        return Err(ResampleError::NoneInWindow);
    }
    let are_months = months::make_even(&mut all, &mut settings);
    let own = own_step(&all);
    let step = settings.step.or(own).ok_or(ResampleError::OneMoment)?;
    if let Some(own) = own.filter(|own| *own > step) {
        return Err(DemandError::StepTooShort { own, asked: step }.into());
    }
    let interval = own.unwrap_or(step);
    let settle = |series: &mut Samples| series.settle_kind(&settings, interval.seconds() as f64);
    // Collected first, so that the error is the first series' at any number of threads.
    let kinds: Vec<_> = all.par_iter_mut().map(settle).collect();
    let kinds: Vec<Kind> = kinds.into_iter().collect::<Result<_, _>>()?;
    let mut demand = Demand { series: at_step(&all, &kinds, step, own, &settings)?, ..Demand::default() };
    if demand.series.is_empty() {
        return Err(ResampleError::NoWholeStep(step));
    }
    if settings.sum {
        let sums = totals_with_peaks(&demand.series, || {
            // Too many short steps for one answer leave the parts' peaks, whose sum is an upper bound.
            at_step(&all, &kinds, own.filter(|own| *own < step)?, own, &settings).ok()
        })?;
        demand.series.splice(..0, sums);
    }
    let gaps = |series: &Series| series.values.iter().filter(|value| value.is_none()).count();
    let missing: usize = demand.series.par_iter().map(gaps).sum();
    let steps = demand.series.iter().map(|series| series.values.len()).sum();
    let counts = (demand.series.iter_mut()).filter(|one| {
        settings.purpose == Purpose::LookAhead && one.kind.may_be_count(&one.resource, one.unit)
    });
    let cut_short: Vec<i64> = counts.filter_map(|one| unfinished::leave_out(one, settings.clock)).collect();
    let caveats = [
        (repeats > 0).then_some(Caveat::RepeatedTimes(repeats)),
        (missing > 0).then_some(Caveat::MissingSteps { missing, steps }),
        counter::caveat(&demand.series),
        cut_short.first().map(|&time| Caveat::UnfinishedStep { series: cut_short.len(), time }),
        (!are_months && all.iter().any(Samples::follows_months)).then_some(Caveat::CalendarMonths(step)),
    ];
    demand.warnings = caveats.into_iter().flatten().map(Warning::from).collect();
    Ok(demand)
}

impl Demand {
    /// Decides what series are that were read as even steps. `are_named_counters` says that their query names a counter.
    pub fn settle_kinds(&mut self, stated: &[StatedKind], are_named_counters: bool) {
        for series in &mut self.series {
            series.kind = StatedKind::find(stated, &series.resource).unwrap_or_else(|| {
                let values: Vec<f64> = series.values.iter().flatten().copied().collect();
                let named = Kind::of(&series.resource, series.unit);
                let as_named = if are_named_counters { Kind::Level } else { named };
                let is_counter = counter::is_counter(&values, as_named, &series.resource, are_named_counters);
                if is_counter == Some(true) && series.container.is_none() { Kind::Counter } else { named }
            });
            if series.kind == Kind::Counter {
                counter::difference(series);
            }
        }
        self.warnings.extend(counter::caveat(&self.series).map(Warning::from));
    }
}

/// Each series that has a whole step. `own` is the source's own step.
fn at_step(
    all: &[Samples],
    kinds: &[Kind],
    step: Step,
    own: Option<Step>,
    settings: &Resampling,
) -> Result<Vec<Series>, DemandError> {
    // Counted first, so that a small file of far-apart times is refused before anything is allocated.
    let now = settings.window.now.filter(|_| settings.purpose == Purpose::LookAhead);
    let mut room = MAX_POINTS;
    for Samples { name, samples, .. } in all {
        let Some((first, last)) = samples.ends() else { continue };
        let (start, end) = (first as i64, now.unwrap_or(last as i64 + step.seconds()));
        let (steps, most) = (step.count_in(end.saturating_sub(start)), room.min(MAX_STEPS));
        if steps > most {
            let of = super::Limited::Named(name.clone());
            return Err(DemandError::TooManySteps { span: (start, end), steps, step, of, max: most });
        }
        room -= steps;
    }
    let keeps_own_times = own == Some(step) && (!settings.sum || shared_ticks(all, step));
    let one = |(samples, &kind): (&Samples, &Kind)| {
        let mut series = resample_one(samples, kind, step, keeps_own_times, settings);
        if step.months().is_some() {
            series.start = months::real_time(series.start);
        }
        if kind.is_per_step() {
            let readings = step.seconds() as f64 / own.unwrap_or(step).seconds() as f64;
            let peaks = series.peaks.iter_mut().flatten();
            series.values.iter_mut().chain(peaks).flatten().for_each(|value| *value *= readings);
        }
        (!series.values.is_empty()).then_some(series)
    };
    Ok(all.par_iter().zip(kinds).filter_map(one).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples(name: &str, readings: &[(f64, f64)]) -> Samples {
        let samples = readings.iter().map(|&(time, value)| Sample { time, value, peak: value }).collect();
        Samples { name: name.to_owned(), resource: "cpu".to_owned(), unit: None, has_peaks: false, samples }
    }

    fn one(readings: &[(f64, f64)], settings: Resampling) -> Series {
        resample(vec![samples("a", readings)], settings).unwrap().series.remove(0)
    }

    #[test]
    fn even_samples_keep_their_times_and_their_gaps() {
        let series =
            one(&[(137.0, 3.0), (17.0, 1.0), (77.0, 0.0), (257.0, 5.0), (257.0, 7.0)], Resampling::default());
        assert_eq!((series.start, series.step, series.peak(4)), (17, Step::MINUTE, Some(7.0)));
        assert_eq!(series.values, [Some(1.0), Some(0.0), Some(3.0), None, Some(6.0)]);
    }

    #[test]
    fn jitter_does_not_blur_neighbours() {
        let series =
            one(&[(0.0, 1.0), (61.0, 9.0), (120.0, 1.0), (179.0, 9.0), (240.0, 1.0)], Resampling::default());
        assert_eq!((series.start, series.step), (0, Step::MINUTE));
        assert_eq!(series.values, [1.0, 9.0, 1.0, 9.0, 1.0].map(Some));
    }

    #[test]
    fn uneven_samples_are_weighted_by_time() {
        let settings = Resampling { step: Some(Step::MINUTE), ..Resampling::default() };
        let series =
            one(&[(0.0, 4.0), (15.0, 8.0), (45.0, 0.0), (70.0, 6.0), (90.0, 6.0), (110.0, 6.0)], settings);
        assert_eq!(
            series.values.iter().flatten().map(|&mean| crate::units::tidy(mean)).collect::<Vec<_>>(),
            [5.0, 5.0]
        );
        assert_eq!(series.peaks, Some(vec![Some(8.0), Some(6.0)]));
    }

    #[test]
    fn looking_ahead_stops_at_a_whole_step_or_at_now() {
        let readings: Vec<_> = (0..9).map(|index| (f64::from(index) * 15.0, 1.0)).collect();
        let ahead =
            Resampling { step: Some(Step::MINUTE), purpose: Purpose::LookAhead, ..Resampling::default() };
        assert_eq!(one(&readings, ahead.clone()).end(), 120);
        assert_eq!(one(&readings, Resampling { purpose: Purpose::Describe, ..ahead.clone() }).end(), 180);
        let later = one(&readings, Resampling { window: Window { from: None, now: Some(240) }, ..ahead });
        assert_eq!(later.values, [Some(1.0), Some(1.0), Some(1.0), None]);
    }

    #[test]
    fn a_total_tells_not_yet_present_from_missing() {
        let early = samples("early", &[(0.0, 1.0), (60.0, 1.0), (120.0, 1.0), (240.0, 1.0)]);
        let late = samples("late", &[(120.0, 5.0), (180.0, 5.0), (240.0, 0.0)]);
        let demand = resample(vec![early, late], Resampling { sum: true, ..Resampling::default() }).unwrap();
        assert_eq!(demand.series[0].values, [Some(1.0), Some(1.0), Some(6.0), None, Some(1.0)]);
        assert_eq!(demand.series[2].start, 120);
    }
}
