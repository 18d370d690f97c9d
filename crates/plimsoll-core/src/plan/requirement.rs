//! Which distribution a load's capacity is set against.

use super::load::Load;
use super::paths::Process;
use super::quantiles::QuantileForecast;
use super::request::PastUse;
use super::{MemoryPeak, PlanSettings};
use crate::units::{Resource, Step, readable, show_amount, show_duration};

/// The shares that the plan will ask for, which are tabulated so that they need no interpolation.
pub(super) fn exact_shares(settings: &PlanSettings) -> [f64; 2] {
    [1.0 - settings.risk, 1.0 - settings.risk / 100.0]
}

/// The distribution that capacity is set against, and where it comes from.
#[derive(Clone)]
pub(super) struct Requirement {
    pub(super) quantiles: QuantileForecast,
    pub(super) origin: Origin,
}

#[derive(Clone)]
pub(super) enum Origin {
    /// Each step's forecast.
    Forecast,
    /// What whole futures stay under, for storage, where one short step is a failure.
    WholeFutures,
    /// The quantiles of past use, for one amount that stays.
    PastUse,
    /// The highest use within the horizon. Each step has the headroom of the whole horizon, and the growth so far.
    Memory(MemoryPeak),
}

impl Requirement {
    /// What `load` needs after `now`.
    pub(super) fn of(load: &Load, now: i64, forecast: &QuantileForecast, settings: &PlanSettings) -> Self {
        let (step, leads, exact) = (load.series.step, forecast.leads(), exact_shares(settings));
        if load.can_be_killed && !load.follows_memory_rule(settings.horizon) {
            let bands = Process::of_steps(forecast.clone(), load.seen_by(now), step).bands(
                &exact,
                settings.risk,
                settings.forecast.seed,
            );
            return Self { quantiles: bands, origin: Origin::WholeFutures };
        }
        if let Some(peak) = load.memory_peak(now) {
            let horizon = step.count_in(settings.horizon);
            let headroom = QuantileForecast::new(1, &exact, |_, share| peak.headroom(horizon, 1.0 - share));
            let limit = |lead, share| peak.expected(lead + 1) * headroom.quantile(0, share);
            return Self {
                quantiles: QuantileForecast::new(leads, &exact, limit),
                origin: Origin::Memory(peak),
            };
        }
        let is_request = settings.policy.constant
            && settings.horizon >= Step::DAY.seconds()
            && load.series.met_by() == Some(Resource::Cpu)
            && load.series.queue.is_none();
        match is_request.then(|| PastUse::of(load.seen_by(now), step, settings.horizon)).flatten() {
            Some(past) => {
                let quantile = |lead, share| past.quantile(lead + 1, share);
                Self { quantiles: QuantileForecast::new(leads, &exact, quantile), origin: Origin::PastUse }
            }
            None => Self { quantiles: forecast.clone(), origin: Origin::Forecast },
        }
    }

    /// Why the amounts that it leads to keep `risk`.
    pub(super) fn reason(&self, load: &Load, horizon: usize, risk: f64) -> String {
        let (percent, series) = (readable(100.0 * risk), &load.series);
        let span = |steps: usize| show_duration(steps as i64 * series.step.seconds());
        match &self.origin {
            Origin::Forecast => format!("enough that each step has a {percent}% chance of falling short"),
            Origin::WholeFutures => {
                format!("a {percent}% chance of filling up at any time within {}", span(horizon))
            }
            Origin::PastUse => {
                format!(
                    "enough for all but {percent}% of steps, going by past use with recent days counting most"
                )
            }
            Origin::Memory(peak) => {
                let growth =
                    peak.growth().map(|(_, steps)| format!(" with the growth of the last {}", span(steps)));
                format!(
                    "a {percent}% chance of running out within {}: {} times the peak of {}{}; the usual peak is {}",
                    span(horizon),
                    format_args!("{:.2}", peak.headroom(horizon, risk)),
                    show_amount(peak.expected(horizon), series.unit),
                    growth.unwrap_or_default(),
                    show_amount(peak.usual(), series.unit),
                )
            }
        }
    }
}
