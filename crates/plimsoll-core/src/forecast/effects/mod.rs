//! Public holidays and the user's own events.
//!
//! Their effects are taken out of the history, the rest is forecast by any method, and they are put back in.

mod learning;

use std::collections::BTreeMap;
use std::ops::Range;

use indexmap::IndexMap;

use self::learning::{Effect, Occurrence};
use super::calendar::{DAY, HOUR, WEEK};
use super::caveat::Caveat;
use super::history::usable;
use super::{Country, EventEffect, Forecast, ForecastSettings, Method, holidays};
use crate::Warning;
use crate::series::{Series, local_time};

/// A step at under this share of its usual demand says nothing of what that would have been.
const MIN_FACTOR: f64 = 0.05;
/// An event with no end is measured over its first this many days, before growth can pass for its effect.
const MEASURED_DAYS: i64 = 14;
/// A holiday empties the office hours more than the night, so each stretch of this many hours has its own effect.
const HOLIDAY_HOURS: i64 = 3;

/// The times of the events of each name and stated factor, which is given as its bits.
type Stated<'a> = IndexMap<(&'a str, u64), Vec<Range<i64>>>;

/// The effects on every step of a series, and on some after it.
pub(super) struct Effects {
    factors: Vec<f64>,
    /// How far each factor may be off, as a log ratio.
    errors: Vec<f64>,
    found: Vec<EventEffect>,
    caveats: Vec<Caveat>,
}

/// A series' steps on the local clock, and the effects that have been found so far.
struct Fitting<'a> {
    series: &'a Series,
    now: usize,
    of_peaks: bool,
    spans: Vec<Range<i64>>,
    effects: Effects,
}

impl Effects {
    /// Learns from the steps before `now`, and reaches to the step `end`. `None` if there is nothing to allow for.
    pub(super) fn fit(series: &Series, now: usize, end: usize, settings: &ForecastSettings) -> Option<Self> {
        // The naive forecasts are what the others are measured against.
        let is_naive = matches!(settings.method, Method::Last | Method::Seasonal);
        if is_naive || (settings.events.is_empty() && settings.holidays.is_none()) {
            return None;
        }
        let zone = &settings.timezone;
        let effects =
            Self { factors: vec![1.0; end], errors: vec![0.0; end], found: Vec::new(), caveats: Vec::new() };
        let spans = (0..end).map(|index| series.local_span(index, zone)).collect();
        let mut fitting = Fitting { series, now, of_peaks: settings.of_peaks, spans, effects };
        let mut stated: Stated<'_> = IndexMap::new();
        let mut unstated: IndexMap<&str, Vec<Range<i64>>> = IndexMap::new();
        for event in settings.events.iter() {
            let span = local_time(event.start, zone)..event.end.map_or(i64::MAX, |end| local_time(end, zone));
            match event.factor {
                Some(factor) => stated.entry((&event.name, factor.to_bits())).or_default().push(span),
                None => unstated.entry(&event.name).or_default().push(span),
            }
        }
        for (&(name, factor), spans) in &stated {
            fitting.state(name, spans, f64::from_bits(factor));
        }
        if settings.of_peaks && series.step.seconds() > DAY {
            fitting.keep_highest_moments(&stated);
        }
        // The longest first, so that a sale within a term is measured against that term.
        let length =
            |spans: &[Range<i64>]| spans.iter().map(|span| span.end.saturating_sub(span.start)).max();
        unstated.sort_by(|_, a, _, b| length(b).cmp(&length(a)));
        for (name, spans) in unstated {
            fitting.learn_event(name, spans);
        }
        // A week's peak is on one of its other days, and a month's holidays are part of the yearly season.
        let longest = if settings.of_peaks { DAY } else { WEEK };
        if let Some(country) = settings.holidays.filter(|_| series.step.seconds() <= longest) {
            fitting.learn_holidays(country);
        }
        Some(fitting.effects)
    }

    /// The series as it would have been without them.
    pub(super) fn remove(&self, series: &Series) -> Series {
        let values = series.values.iter().zip(&self.factors).map(|(&value, &factor)| without(value, factor));
        Series { values: values.collect(), ..series.clone() }
    }

    /// Puts them into a forecast whose first step is `origin`.
    pub(super) fn restore(&self, forecast: &mut Forecast, origin: usize) {
        let ahead = origin..origin + forecast.len();
        for (step, index) in forecast.steps.iter_mut().zip(ahead.clone()) {
            let (usual, factor, error) = (*step, self.factors[index], self.errors[index].exp());
            let [likely, high, low] =
                [factor, factor * error, factor / error].map(|factor| usual.moved(factor, 0.0));
            *step = likely.covering(&high).covering(&low);
        }
        forecast.event_factors = self.factors[ahead].to_vec();
        forecast.events.clone_from(&self.found);
        forecast.warnings.extend(self.caveats.iter().cloned().map(Warning::from));
    }
}

fn without(value: Option<f64>, factor: f64) -> Option<f64> {
    value.filter(|_| factor >= MIN_FACTOR).map(|value| value / factor)
}

impl Fitting<'_> {
    /// The steps that `span` touches, each with the share of it that counts.
    fn occurrence(&self, span: &Range<i64>) -> Occurrence {
        // The clock goes back by an hour once a year, so the steps are in order only to within that.
        let first = self.spans.partition_point(|step| step.end + HOUR <= span.start);
        let near =
            self.spans.iter().enumerate().skip(first).take_while(|(_, step)| step.start - HOUR < span.end);
        let share = |(index, step): (usize, &Range<i64>)| {
            let overlap = step.end.min(span.end) - step.start.max(span.start);
            (overlap > 0).then(|| (index, overlap as f64 / (step.end - step.start) as f64))
        };
        near.filter_map(share).collect()
    }

    /// A rise on one day sets the peak of its whole week, and a fall lowers it only if it lasts throughout.
    fn for_peaks(&self, occurrence: &mut Occurrence, is_rise: bool) {
        if self.of_peaks {
            occurrence.iter_mut().for_each(|(_, share)| *share = if is_rise { 1.0 } else { share.floor() });
        }
    }

    fn apply(&mut self, occurrences: &[Occurrence], effect: Effect) {
        let mut shares: BTreeMap<usize, f64> = BTreeMap::new();
        occurrences.iter().flatten().for_each(|&(index, share)| *shares.entry(index).or_default() += share);
        for (index, share) in shares {
            let share = share.min(1.0);
            self.effects.factors[index] *= 1.0 + share * (effect.factor - 1.0);
            self.effects.errors[index] = self.effects.errors[index].hypot(share * effect.error);
        }
    }

    fn measure(&self, measured: &[Occurrence], all: &[Occurrence]) -> Option<Effect> {
        let value = |index: usize| without(usable(self.series.values[index]), self.effects.factors[index]);
        learning::measure(&value, self.now, self.series.step, measured, all)
    }

    fn is_coming(&self, occurrences: &[Occurrence]) -> bool {
        occurrences.iter().flatten().any(|&(index, _)| index >= self.now)
    }

    fn state(&mut self, name: &str, spans: &[Range<i64>], factor: f64) {
        let mut all: Vec<Occurrence> = spans.iter().map(|span| self.occurrence(span)).collect();
        all.iter_mut().for_each(|occurrence| self.for_peaks(occurrence, factor > 1.0));
        if all.iter().any(|occurrence| !occurrence.is_empty()) {
            self.effects.found.push(EventEffect { name: name.to_owned(), factor, learnt_from: 0 });
        }
        self.apply(&all, Effect { factor, error: 0.0, count: 0 });
    }

    /// Two sales on different days of a month do not multiply its peak twice.
    fn keep_highest_moments(&mut self, stated: &Stated<'_>) {
        for (step, factor) in self.spans.iter().zip(&mut self.effects.factors) {
            let touches = |span: &&Range<i64>| span.start < step.end && step.start < span.end;
            let near: Vec<(f64, Vec<&Range<i64>>)> = stated
                .iter()
                .map(|(key, spans)| (f64::from_bits(key.1), spans.iter().filter(touches).collect::<Vec<_>>()))
                .filter(|(_, spans)| !spans.is_empty())
                .collect();
            let at = |moment: i64| -> f64 {
                let active = near.iter().filter(|(_, spans)| spans.iter().any(|span| span.contains(&moment)));
                active.map(|(factor, _)| *factor).product()
            };
            let edges = near.iter().flat_map(|(_, spans)| spans).flat_map(|span| [span.start, span.end]);
            *factor = edges.filter(|edge| step.contains(edge)).map(at).fold(at(step.start), f64::max);
        }
    }

    fn learn_event(&mut self, name: &str, mut spans: Vec<Range<i64>>) {
        // Rows for one day after another are one occurrence.
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|later, earlier| {
            let is_joined = later.start <= earlier.end;
            earlier.end = if is_joined { earlier.end.max(later.end) } else { earlier.end };
            is_joined
        });
        let steps = |span: &Range<i64>| {
            let mut occurrence = self.occurrence(span);
            self.for_peaks(&mut occurrence, true);
            occurrence
        };
        let measured = |span: &Range<i64>| match span.end {
            i64::MAX => {
                steps(&(span.start..span.start + (MEASURED_DAYS * DAY).max(self.series.step.seconds())))
            }
            _ => steps(span),
        };
        let all: Vec<Occurrence> = spans.iter().map(steps).collect();
        match self.measure(&spans.iter().map(measured).collect::<Vec<_>>(), &all) {
            Some(effect) => {
                self.apply(&all, effect);
                let name = name.to_owned();
                self.effects.found.push(EventEffect {
                    name,
                    factor: effect.factor,
                    learnt_from: effect.count,
                });
            }
            None if self.is_coming(&all) => self.effects.caveats.push(Caveat::UnknownEffect(name.to_owned())),
            None => {}
        }
    }

    /// First what holidays have in common, and then how each one differs, as far as its few dates show.
    fn learn_holidays(&mut self, country: Country) {
        let holidays = country.holidays();
        let mut dates: Vec<i64> = holidays.concat();
        dates.sort_unstable();
        dates.dedup();
        let is_weekend = |date: &i64| matches!(date.rem_euclid(7), 2 | 3);
        let hours = if self.series.step.seconds() <= HOLIDAY_HOURS * HOUR { HOLIDAY_HOURS } else { 24 };
        let steps =
            |fitting: &Self, dates: &[i64], at_weekends: bool, hours: Range<i64>| -> Vec<Occurrence> {
                let alike = dates.iter().filter(|date| is_weekend(date) == at_weekends);
                let span = |date: &i64| date * DAY + hours.start * HOUR..date * DAY + hours.end * HOUR;
                alike.map(|date| fitting.occurrence(&span(date))).filter(|steps| !steps.is_empty()).collect()
            };
        let on_working_days = steps(self, &dates, false, 0..24);
        let name = format!("public holidays in {country}");
        match self.measure(&on_working_days, &on_working_days) {
            Some(Effect { factor, count, .. }) => {
                self.effects.found.push(EventEffect { name, factor, learnt_from: count });
            }
            None if self.is_coming(&on_working_days) => {
                self.effects.caveats.push(Caveat::UnseenHolidays(country));
            }
            None => {}
        }
        for (at_weekends, start) in
            [false, true].into_iter().flat_map(|at| (0..24 / hours).map(move |part| (at, part)))
        {
            let alike = steps(self, &dates, at_weekends, start * hours..(start + 1) * hours);
            if let Some(effect) = self.measure(&alike, &alike) {
                self.apply(&alike, effect);
            }
        }
        for own in holidays.iter().filter(|_| self.series.step.seconds() <= DAY) {
            let own = steps(self, own, false, 0..24);
            if let Some(effect) = self.measure(&own, &on_working_days) {
                let factor = effect.factor.powf(effect.count as f64 / (effect.count + 1) as f64);
                self.apply(&own, Effect { factor, error: 0.0, ..effect });
            }
        }
        let [first, end] = [*holidays::YEARS.start(), holidays::YEARS.end() + 1]
            .map(|year| DAY * holidays::day_number(year, 1, 1).unwrap_or_default());
        if self.spans.last().is_some_and(|last| !(first..=end).contains(&last.end)) {
            self.effects
                .caveats
                .push(Caveat::HolidaysUnknown(*holidays::YEARS.start(), *holidays::YEARS.end()));
        }
    }
}
