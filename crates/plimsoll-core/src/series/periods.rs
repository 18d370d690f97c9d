//! Weeks, months, quarters and years on the local calendar, made from shorter steps.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Kind, QueueState, Series};
use crate::units::{Step, month_of, month_start};

const DAY: i64 = Step::DAY.seconds();
/// The first Monday of 1970.
const MONDAY: i64 = 4 * DAY;
/// A period is whole if the series covers this share of it. That allows for a clock that is a few hours off.
const WHOLE: f64 = 0.95;

/// What the clocks of `zone` show at `time`, as seconds since 1970.
pub(crate) fn local_time(time: i64, zone: &TimeZone) -> i64 {
    time + Timestamp::from_second(time).map_or(0, |moment| zone.to_offset(moment).seconds().into())
}

impl Series {
    /// A step's time on the local clock. Steps of whole days keep to dates, even if they are stamped a few hours off.
    pub(crate) fn local_span(&self, index: usize, zone: &TimeZone) -> Range<i64> {
        if self.step.months().is_some() {
            return self.time(index)..self.time(index + 1);
        }
        let (start, length) = (local_time(self.time(index), zone), self.step.seconds());
        let start = if length % DAY == 0 { Step::DAY.floor(start + DAY / 2 - 1) } else { start };
        start..start + length
    }

    /// The same demand in steps of `period`, each stamped with midnight UTC on its first date. Weeks begin on Monday.
    ///
    /// With `whole_only`, a first or last period that the series covers only in part is left out.
    pub(crate) fn by_period(&self, period: Step, zone: &TimeZone, whole_only: bool) -> Self {
        let first = self.local_span(0, zone).start;
        let start = match period.months() {
            Some(months) => month_start(month_of(first) - month_of(first).rem_euclid(months)),
            None => period.floor(first - MONDAY) + MONDAY,
        };
        let mut periods = vec![Period::new(start..period.after(start, 1))];
        for (index, &value) in self.values.iter().enumerate() {
            let span = self.local_span(index, zone);
            while let Some(end) = periods.last().map(|last| last.span.end).filter(|&end| end < span.end) {
                periods.push(Period::new(end..period.after(end, 1)));
            }
            for period in periods.iter_mut().rev().take(2) {
                period.add(index, &span, value, self.peak(index).or(value));
            }
        }
        if whole_only {
            let unfinished = periods.pop_if(|last| !last.is_whole());
            // Memory that was used in a period that is not over was still needed.
            if let (Some(unfinished), Some(last), Kind::Memory) = (unfinished, periods.last_mut(), self.kind)
            {
                last.add_peak(unfinished.peak);
            }
            periods.drain(..periods.iter().take_while(|period| !period.is_whole()).count());
        }
        let scale = |period: &Period| if self.kind.is_per_step() { period.steps } else { 1.0 };
        let at_ends = |values: &Vec<f64>| -> Vec<f64> {
            periods.iter().filter_map(|period| values.get(period.last).copied()).collect()
        };
        let queue = |queue: &QueueState| QueueState {
            running: at_ends(&queue.running),
            waiting: at_ends(&queue.waiting),
            within_limit: queue.within_limit.iter().map(|(ahead, held)| (*ahead, at_ends(held))).collect(),
        };
        Self {
            start: periods.first().map_or(start, |first| first.span.start),
            step: Step::try_from(period.seconds()).unwrap_or(period),
            values: periods.iter().map(|period| Some(period.mean()? * scale(period))).collect(),
            peaks: Some(periods.iter().map(|period| Some(period.peak? * scale(period))).collect()),
            queue: self.queue.as_ref().map(queue),
            ..self.clone()
        }
    }
}

/// The steps that fall in one period.
#[derive(Default)]
struct Period {
    span: Range<i64>,
    /// The seconds that they cover, missing or not.
    seconds: i64,
    /// How many they are, and how many have a value. One that lies partly outside counts in part.
    steps: f64,
    known: f64,
    sum: f64,
    peak: Option<f64>,
    last: usize,
}

impl Period {
    fn new(span: Range<i64>) -> Self {
        Self { span, ..Self::default() }
    }

    fn add(&mut self, index: usize, step: &Range<i64>, value: Option<f64>, peak: Option<f64>) {
        let overlap = step.end.min(self.span.end) - step.start.max(self.span.start);
        if overlap <= 0 {
            return;
        }
        let share = overlap as f64 / (step.end - step.start) as f64;
        (self.seconds, self.steps, self.last) = (self.seconds + overlap, self.steps + share, index);
        if let Some(value) = value {
            (self.known, self.sum) = (self.known + share, self.sum + share * value);
        }
        self.add_peak(peak);
    }

    fn add_peak(&mut self, peak: Option<f64>) {
        self.peak = self.peak.into_iter().chain(peak).reduce(f64::max);
    }

    fn mean(&self) -> Option<f64> {
        (self.known > 0.0).then(|| self.sum / self.known)
    }

    /// A count that lacks its last day would pass for a fall, so at most half a day may be lacking.
    fn is_whole(&self) -> bool {
        let length = self.span.end - self.span.start;
        length - self.seconds <= (DAY / 2).min(((1.0 - WHOLE) * length as f64) as i64)
    }
}
