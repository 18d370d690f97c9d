//! Demand that has just changed, or has little history. The series are synthetic.

use std::f64::consts::TAU;

use serde_json::Value;

use crate::support::{Scratch, warning_codes};

/// Monday 1 January 2024.
const START: usize = 1_704_067_200;
const HOUR: usize = 3600;
const FIVE_MINUTES: usize = 300;

/// Demand in steps of `step` seconds, of which those from `now` on have yet to happen.
struct Demand {
    step: usize,
    values: Vec<f64>,
    now: usize,
    column: &'static str,
}

impl Demand {
    /// `hours` of the past and a day of the future of `shape`, a function of the hour, within 5%.
    fn new(step: usize, hours: usize, shape: impl Fn(f64) -> f64) -> Self {
        let mut rng = fastrand::Rng::with_seed((step + hours) as u64);
        let value = |index: usize| shape((index * step) as f64 / HOUR as f64) * (0.95 + 0.1 * rng.f64());
        let values = (0..(hours + 24) * HOUR / step).map(value).collect();
        Self { step, values, now: hours * HOUR / step, column: "requests_per_s" }
    }

    /// With the values from `from` steps ago up to `to` steps ago multiplied by `factor`.
    fn dipping(mut self, from: usize, to: usize, factor: f64) -> Self {
        self.values[self.now - from..self.now - to].iter_mut().for_each(|value| *value *= factor);
        self
    }

    fn answer(&self, command: &str, steps: usize) -> Value {
        let row = |(index, value): (usize, &f64)| format!("{},{value}\n", START + index * self.step);
        let rows: String = self.values[..self.now].iter().enumerate().map(row).collect();
        let scratch = Scratch::new();
        scratch.write("demand.csv", format!("timestamp,{}\n{rows}", self.column));
        scratch.json(&format!("{command} demand.csv --horizon {}s", steps * self.step))
    }

    /// The share of the next `steps` that a plan falls short in, and its capacity over their demand.
    fn outcome(&self, steps: usize) -> (f64, f64) {
        let (planned, needed) =
            (field(&self.answer("plan", steps), "capacity"), &self.values[self.now..][..steps]);
        let short = planned.iter().zip(needed).filter(|(planned, needed)| planned < needed).count();
        (short as f64 / steps as f64, planned.iter().sum::<f64>() / needed.iter().sum::<f64>())
    }

    #[track_caller]
    fn expect_safe_day(&self, max_size: f64, case: &str) {
        let (short, size) = self.outcome(24 * HOUR / self.step);
        assert!(short <= 0.17 && size <= max_size, "{case}: short in {short}, at {size} times the demand");
    }
}

fn field(answer: &Value, name: &str) -> Vec<f64> {
    answer["series"][0]["points"]
        .as_array()
        .unwrap()
        .iter()
        .map(|point| point[name].as_f64().unwrap())
        .collect()
}

fn wave(hour: f64) -> f64 {
    200.0 - 70.0 * (TAU * hour / 24.0).cos()
}

fn office(hour: f64) -> f64 {
    if (8.0..18.0).contains(&(hour % 24.0)) { 100.0 } else { 20.0 }
}

#[test]
fn a_short_history_covers_the_next_day_whatever_hour_it_ends_at() {
    for (step, hours) in
        [(HOUR, 6), (HOUR, 13), (HOUR, 24), (HOUR, 31), (HOUR, 60), (FIVE_MINUTES, 8), (900, 26)]
    {
        for phase in [0.0, 5.0, 10.0, 15.0, 20.0] {
            let demand = Demand::new(step, hours, |hour| wave(hour + phase));
            demand.expect_safe_day(2.5, &format!("{hours}h from {phase} in steps of {step}"));
        }
    }
    for phase in [2.0, 8.0, 13.0, 18.0] {
        Demand::new(HOUR, 24, |hour| office(hour + phase))
            .expect_safe_day(2.3, &format!("office from {phase}"));
    }
}

#[test]
fn less_history_gives_a_wider_margin() {
    let sizes = [240, 48, 24, 12, 4].map(|hours| Demand::new(HOUR, hours, |_| 50.0).outcome(24).1);
    assert!(sizes.is_sorted() && sizes[0] < 1.1 && sizes[4] > 1.5, "{sizes:?}");
}

#[test]
fn steady_growth_in_a_short_history_is_followed() {
    for (step, hours) in [(HOUR, 10), (HOUR, 24), (HOUR, 50), (FIVE_MINUTES, 12), (FIVE_MINUTES, 36)] {
        let demand = Demand::new(step, hours, |hour| 100.0 + 8.0 * hour);
        demand.expect_safe_day(1.5, &format!("{hours}h in steps of {step}"));
        let last = *field(&demand.answer("forecast", 24 * HOUR / step), "value").last().unwrap();
        assert!((last / (100.0 + 8.0 * (hours + 24) as f64) - 1.0).abs() < 0.15, "{hours}h: {last}");
    }
    Demand::new(HOUR, 40, |hour| wave(hour) * (1.0 + hour / 60.0)).expect_safe_day(1.8, "with a cycle");
}

#[test]
fn growth_is_followed_only_for_a_few_times_as_long_as_it_was_seen() {
    for (step, hours, per_hour) in
        [(60, 1, 600.0), (FIVE_MINUTES, 2, 900.0), (HOUR, 6, 100.0), (HOUR, 40, 20.0)]
    {
        let after = |times: usize| 100.0 + per_hour * ((1 + times) * hours) as f64;
        let answer =
            Demand::new(step, hours, |hour| 100.0 + per_hour * hour).answer("forecast", 720 * HOUR / step);
        let [value, upper] =
            ["value", "upper"].map(|name| field(&answer, name).into_iter().fold(0.0, f64::max));
        assert!((after(3)..after(5)).contains(&value) && upper < after(12), "{hours}h: {value}, {upper}");
    }
}

#[test]
fn growth_is_no_new_level() {
    for (hours, per_hour) in [(120, 5.0), (200, 1.0), (200, 15.0), (300, 2.0)] {
        let demand = Demand::new(HOUR, hours, |hour| wave(hour) * (1.0 + per_hour * hour / 100.0));
        assert!(
            !warning_codes(&demand.answer("forecast", 24)).contains(&"new_level"),
            "{hours}h at {per_hour}"
        );
    }
}

#[test]
fn a_new_level_is_covered_and_its_cycle_scales() {
    let cases = [(HOUR, 1, 2.0), (HOUR, 3, 3.0), (HOUR, 11, 1.6), (HOUR, 24, 3.0), (HOUR, 55, 2.0)];
    for (step, age, factor) in cases.into_iter().chain([(FIVE_MINUTES, 1, 3.0), (FIVE_MINUTES, 9, 2.0)]) {
        for hours in [122, 225, 329] {
            let level = |hour: f64| if hour < (hours - age) as f64 { 1.0 } else { factor };
            let demand = Demand::new(step, hours, |hour| level(hour) * wave(hour));
            demand.expect_safe_day(1.6, &format!("{factor} times for {age}h of {hours}h in steps of {step}"));
        }
    }
}

#[test]
fn a_rise_that_adds_to_the_cycle_is_covered_at_night_too() {
    for age in [2, 20] {
        let demand =
            Demand::new(HOUR, 253, |hour| wave(hour) + if hour < (253 - age) as f64 { 0.0 } else { 400.0 });
        demand.expect_safe_day(1.4, &format!("{age}h"));
    }
}

#[test]
fn the_interval_after_a_rise_also_holds_the_old_level() {
    let demand = Demand::new(HOUR, 250, wave).dipping(4, 0, 3.0);
    let answer = demand.answer("forecast", 24);
    assert_eq!(warning_codes(&answer), ["new_level"]);
    assert!(field(&answer, "lower")[23] < wave(273.0) && field(&answer, "upper")[23] > 3.0 * wave(273.0));
}

#[test]
fn memory_that_has_begun_to_leak_goes_on_rising_and_a_new_plateau_does_not() {
    let memory = |step, shape: &dyn Fn(f64) -> f64| {
        Demand { column: "heap_mib", ..Demand::new(step, 260, shape) }.answer("forecast", 12 * HOUR / step)
    };
    for (step, age, per_hour) in [(HOUR, 12.0, 100.0), (900, 6.0, 150.0), (900, 20.0, 30.0)] {
        let used = |hour: f64| 600.0 + per_hour * (hour - 260.0 + age).max(0.0);
        let answer = memory(step, &used);
        let [value, lower, upper] = ["value", "lower", "upper"].map(|name| field(&answer, name));
        let last = value.len() - 1;
        assert!(value.is_sorted() && (value[last] / used(272.0) - 1.0).abs() < 0.15, "{age}h: {value:?}");
        assert!(lower[last] < 700.0 && upper[last] > used(272.0), "{age}h: {answer}");
    }
    let plateau = memory(900, &|hour| 600.0 + 200.0 * (hour - 250.0).clamp(0.0, 6.0));
    assert!(field(&plateau, "value").iter().all(|&value| value < 2000.0), "{plateau}");
}

#[test]
fn a_spike_of_minutes_or_an_early_morning_does_not_multiply_the_day() {
    assert!(Demand::new(FIVE_MINUTES, 150, wave).dipping(1, 0, 3.0).outcome(288).1 < 1.8);
    let early = Demand::new(HOUR, 248, |hour| office(if hour < 247.0 { hour } else { hour + 1.0 }));
    assert!(!warning_codes(&early.answer("forecast", 24)).contains(&"new_level"));
}

#[test]
fn an_outage_takes_no_capacity_away() {
    // Ongoing and just over, as zeros and near zeros, and a fall that leaves a third.
    let hourly = [(1, 0, 0.0), (9, 0, 0.0), (30, 0, 0.01), (7, 1, 0.0), (5, 0, 0.33)].map(|dip| (HOUR, dip));
    let fine = [(2, 0, 0.0), (50, 0, 0.03), (40, 3, 0.0)].map(|dip| (FIVE_MINUTES, dip));
    for (step, (from, to, factor)) in hourly.into_iter().chain(fine) {
        for hours in [80, 207] {
            let demand = Demand::new(step, hours, wave).dipping(from, to, factor);
            let case = format!("{factor} from {from} to {to} steps of {step} before hour {hours}");
            demand.expect_safe_day(1.5, &case);
            let next = field(&demand.answer("plan", 2), "capacity")[0];
            assert!(next > 0.97 * wave(hours as f64), "{case}: {next}");
        }
    }
}

#[test]
fn the_median_leaves_out_an_outage_that_goes_on_and_the_lower_bound_does_not() {
    for (step, out, factor) in [(HOUR, 3, 0.0), (HOUR, 30, 0.01), (1800, 16, 0.0)] {
        let answer = Demand::new(step, 250, wave).dipping(out, 0, factor).answer("forecast", 12);
        assert!(warning_codes(&answer).contains(&"outage") && field(&answer, "lower")[0] < 1.0, "{answer}");
        for (index, value) in field(&answer, "value").into_iter().enumerate() {
            let usual = wave(250.0 + (index * step) as f64 / HOUR as f64);
            assert!((value / usual - 1.0).abs() < 0.1, "{out} steps out: {value} for {usual}");
        }
    }
    let shut_down = Demand::new(HOUR, 400, wave).dipping(70, 0, 0.0).answer("forecast", 1);
    assert!(field(&shut_down, "value")[0] < 0.2 * wave(400.0), "{shut_down}");
}

#[test]
fn an_earlier_outage_is_no_precedent_and_hours_of_history_are_enough() {
    Demand::new(HOUR, 300, wave).dipping(110, 104, 0.0).dipping(3, 0, 0.0).expect_safe_day(1.4, "the second");
    let answer = Demand::new(60, 5, |_| 80.0).dipping(45, 0, 0.0).answer("plan", 5);
    assert!(warning_codes(&answer).contains(&"outage") && field(&answer, "capacity")[0] > 80.0, "{answer}");
}

#[test]
fn ordinary_zeros_and_a_fall_that_has_lasted_give_capacity_back() {
    let closed_at_night = |hour: f64| office(hour) - 20.0;
    let closed_on_sundays = |hour: f64| if hour % 168.0 < 144.0 { wave(hour) } else { 0.0 };
    for demand in [Demand::new(HOUR, 241, closed_at_night), Demand::new(HOUR, 660, closed_on_sundays)] {
        let answer = demand.answer("forecast", 3);
        assert!(
            !warning_codes(&answer).iter().any(|code| ["outage", "new_level"].contains(code)),
            "{answer}"
        );
        assert!(field(&answer, "value")[0] < 10.0);
    }
    let stopped = Demand::new(HOUR, 400, wave).dipping(120, 0, 0.0);
    assert!(field(&stopped.answer("plan", 3), "capacity")[0] < 40.0);
}
