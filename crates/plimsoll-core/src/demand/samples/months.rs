//! Readings that are a month, a quarter or a year apart, and series that are asked for in such steps.

use jiff::tz::TimeZone;

use super::{ResampleError, Resampling, Sample, Samples};
use crate::demand::{DemandError, Purpose};
use crate::series::Demand;
use crate::units::{MONTH, Step, month_of, month_start};

const DAY: i64 = Step::DAY.seconds();
/// Clocks run at most this many seconds ahead of UTC, so midnight on the first may be stamped so much earlier.
const MAX_OFFSET: i64 = 14 * 3600;

/// The month that a reading stands for, and its date from 1.
fn date_of(time: f64) -> (i64, i64) {
    let time = time as i64;
    // 23:59 is the end of its own day in any zone.
    let time = if time.rem_euclid(900) >= 840 { time - DAY / 2 } else { time + MAX_OFFSET };
    (month_of(time), 1 + (time - month_start(month_of(time))) / DAY)
}

impl Samples {
    /// Whether the readings are a month, a quarter or a year apart, and not an even number of days.
    pub(super) fn follows_months(&self) -> bool {
        let days = || self.samples.gaps().map(|(gap, count)| ((gap / 86_400.0).round(), count));
        let is_months = |days: f64| matches!(days as i64, 28..=31 | 89..=92 | 181..=184 | 365..=366);
        2 * days().filter(|gap| is_months(gap.0)).map(|gap| gap.1).sum::<usize>()
            >= self.samples.values().len()
            && (self.samples.iter().all(|sample| date_of(sample.time).1 == 1)
                || days().zip(days().skip(1)).any(|((a, _), (b, _))| a != b && is_months(a) && is_months(b)))
    }
}

/// Moves monthly readings, and the present, onto a clock whose months are of even length. Other readings stay.
///
/// It says whether they were moved. Their series' starts are then for [`real_time`].
pub(super) fn make_even(all: &mut [Samples], settings: &mut Resampling) -> bool {
    if settings.step.is_some() || !all.iter().any(Samples::follows_months) {
        return false;
    }
    let least_gap = |series: &Samples| {
        let months: Vec<i64> = series.samples.iter().map(|sample| date_of(sample.time).0).collect();
        months.windows(2).map(|pair| pair[1] - pair[0]).min()
    };
    let Some(months @ 1..) = all.iter().filter_map(least_gap).min() else { return false };
    // A quarter is named after its first day or after its last.
    let are_ends = all.iter().all(|series| series.samples.iter().all(|sample| date_of(sample.time).1 >= 28));
    let back = if are_ends { months - 1 } else { 0 };
    let moved = |sample: Sample| Sample { time: ((date_of(sample.time).0 - back) * MONTH) as f64, ..sample };
    for series in all {
        let samples = series.samples.iter().map(moved).collect();
        series.samples = samples;
    }
    settings.window.now = settings.window.now.map(|now| month_of(now + MAX_OFFSET) * MONTH);
    true
}

/// The start of the month that begins near `time` on the clock of [`make_even`].
pub(super) fn real_time(time: i64) -> i64 {
    month_start((time + MONTH / 2).div_euclid(MONTH))
}

impl Demand {
    /// The same demand in calendar steps. Looking ahead, a period that is not over is left out.
    pub fn by_period(
        mut self,
        period: Step,
        zone: &TimeZone,
        purpose: Purpose,
    ) -> Result<Self, ResampleError> {
        let zone = self.zone.as_ref().unwrap_or(zone);
        for series in self.series.iter_mut().filter(|series| series.step.seconds() != period.seconds()) {
            if series.step.seconds() > period.seconds() {
                return Err(DemandError::StepTooShort { own: series.step, asked: period }.into());
            }
            *series = series.by_period(period, zone, purpose == Purpose::LookAhead);
        }
        self.series.retain(|series| !series.values.is_empty());
        if self.series.is_empty() { Err(ResampleError::NoWholeStep(period)) } else { Ok(self) }
    }
}
