//! The rules that operators use today, for the replay.

use plimsoll_learn::stats;

use super::load::Load;
use crate::units::Step;

const DAY: i64 = Step::DAY.seconds();
/// VPA and KRR both add this to memory, and VPA adds it to CPU too.
const MARGIN: f64 = 1.15;
/// The CPU utilisation that a horizontal pod autoscaler aims for by default.
const REACTIVE_UTILISATION: f64 = 0.8;
/// Its default wait before scaling down.
const REACTIVE_HOLD: i64 = 300;

/// A way to size from the past alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Baseline {
    Peak,
    Reactive,
    Vpa,
    Krr,
}

impl Baseline {
    pub(super) const ALL: [Self; 4] = [Self::Peak, Self::Reactive, Self::Vpa, Self::Krr];

    pub(super) fn name_and_reason(self) -> (&'static str, &'static str) {
        match self {
            Self::Peak => ("peak", "fixed at the highest demand before the replay"),
            Self::Reactive => {
                ("reactive", "the step before at 80% utilisation; a real autoscaler reacts within minutes")
            }
            Self::Vpa => {
                ("vpa", "90th percentile of 8 days (memory: of daily peaks), recent days first, plus 15%")
            }
            Self::Krr => ("krr", "95th percentile of 14 days (memory: their peak plus 15%)"),
        }
    }

    /// How many steps pass between its decisions, where ours are `ours` apart.
    pub(super) fn interval(self, ours: usize) -> usize {
        match self {
            Self::Peak => usize::MAX,
            Self::Reactive => 1,
            Self::Vpa | Self::Krr => ours,
        }
    }

    /// The capacity that it provides, from the time before `now`.
    pub(crate) fn capacity(self, load: &Load, now: i64) -> f64 {
        let (step, past) = (load.series.step, load.seen_by(now));
        let last = |seconds: i64| &past[past.len().saturating_sub(step.count_in(seconds))..];
        let highest = |values: &[Option<f64>]| values.iter().flatten().copied().reduce(f64::max);
        let capacity = match self {
            Self::Peak => highest(past),
            Self::Reactive => highest(last(REACTIVE_HOLD)).map(|demand| demand / REACTIVE_UTILISATION),
            Self::Krr if load.can_be_killed => highest(last(14 * DAY)).map(|peak| MARGIN * peak),
            Self::Krr => {
                Some(stats::quantile(&last(14 * DAY).iter().flatten().copied().collect::<Vec<_>>(), 0.95))
            }
            Self::Vpa => {
                let steps_each = if load.can_be_killed { step.count_in(DAY) } else { 1 };
                // A sample's weight halves each day.
                let weight =
                    |age: usize| 0.5_f64.powf((age * steps_each) as f64 * step.seconds() as f64 / DAY as f64);
                let samples = last(8 * DAY)
                    .rchunks(steps_each)
                    .enumerate()
                    .filter_map(|(age, values)| Some((highest(values)?, weight(age))));
                Some(MARGIN * stats::weighted_quantile(samples.collect(), 0.9))
            }
        };
        // With nothing recent to go by, each holds what the last value called for.
        let latest =
            || past.iter().rev().flatten().next().map_or(0.0, |demand| demand / REACTIVE_UTILISATION);
        capacity.filter(|capacity| capacity.is_finite()).unwrap_or_else(latest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Cover;
    use crate::series::Series;

    /// 20 days, in which each hour's demand is its day's number.
    fn rising(can_be_killed: bool) -> Load {
        let values = (0..480).map(|hour| Some(f64::from(hour / 24 + 1))).collect();
        Load {
            series: Series::new("total", "value", 0, Step::HOUR, values),
            cover: Cover::Mean,
            can_be_killed,
        }
    }

    #[test]
    fn each_rule_gives_its_documented_figure() {
        let capacities = |load: &Load, hours: i64| {
            Baseline::ALL.map(|baseline| crate::units::tidy(baseline.capacity(load, hours * 3600)))
        };
        assert_eq!(capacities(&rising(false), 480), [20.0, 25.0, 23.0, 20.0]);
        assert_eq!(capacities(&rising(true), 480), [20.0, 25.0, 23.0, 23.0]);
        assert_eq!(capacities(&rising(false), 240)[0], 10.0);
    }
}
