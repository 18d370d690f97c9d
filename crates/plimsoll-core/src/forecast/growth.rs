//! Growth in a short stretch of history, told apart from the rising half of a daily cycle where that is possible.

use plimsoll_learn::stats;

use super::recent::MIN_DAY;

/// Fewer values than this lie near a line by chance.
const MIN_VALUES: usize = 4;
/// Growth is steady when its slope is this many times its standard error,
const MIN_SIGNIFICANCE: f64 = 4.0;
/// and a line leaves at most this share of the variance, or as much as the noise from step to step accounts for.
const MAX_UNEXPLAINED: f64 = 0.1;
/// The rising half of a sine wave leaves this share, so a line that leaves less is no daily cycle.
const UNEXPLAINED_IN_A_CYCLE: f64 = 0.014;
/// A rise that may be a morning adds at most this many times the present level in a day, and then stops.
const MAX_MORNING_RISE: f64 = 1.15;
/// Down to this share of its slope, a trend is followed to within its noise.
const DAMPED: f64 = 0.8;
/// Growth from day to day is steady when the quartiles of the differences are within this share of their median.
const MAX_DAILY_SPREAD: f64 = 0.75;
/// A start-up looks like growth that goes on, so the median follows growth for this many times as long as it was
/// seen, and the upper bound for twice that: a day, after six hours and after three.
const MAX_EXTRAPOLATION: usize = 4;

/// A straight trend. Slopes are per step.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Growth {
    pub(super) slope: f64,
    /// Whether it is sure enough for the median. Otherwise only the upper bound follows it.
    pub(super) is_steady: bool,
    steepest: f64,
    max_rise: f64,
    /// The steps for which it has been seen.
    pub(super) steps: usize,
}

impl Growth {
    /// `day` is the number of steps in a day.
    pub(super) fn of(values: &[f64], day: usize) -> Self {
        let has_days = day >= MIN_DAY && values.len() >= day + (day / 4).max(MIN_VALUES);
        if has_days { Self::from_day_to_day(values, day) } else { Self::along_a_line(values, day) }
    }

    /// A steady rise in `values`, which follow no cycle, and the level that it has reached.
    pub(super) fn of_leak(values: &[f64]) -> Option<(f64, Self)> {
        let line = Line::through(values).filter(|line| line.is_steady() && line.slope > 0.0)?;
        let steepest = (line.slope + 2.0 * line.slope_error).min(line.latest_slope(values));
        let growth = Self {
            slope: line.slope,
            is_steady: true,
            steepest,
            max_rise: f64::INFINITY,
            steps: values.len(),
        };
        (!growth.is_damped()).then_some((line.end, growth))
    }

    /// The likely and the greatest change after `lead` steps.
    pub(super) fn after(&self, lead: usize) -> (f64, f64) {
        let limit = MAX_EXTRAPOLATION * self.steps;
        let change = |slope: f64, limit: usize| (slope * lead.min(limit) as f64).min(self.max_rise);
        (change(self.slope.min(self.steepest), limit), change(self.steepest, 2 * limit))
    }

    /// Whether it is followed much less steeply than it was seen, because it may be a morning.
    pub(super) fn is_damped(&self) -> bool {
        self.steepest < DAMPED * self.slope
    }

    /// From the differences between the same times on successive days, in which the cycle cancels.
    fn from_day_to_day(values: &[f64], day: usize) -> Self {
        let slopes: Vec<f64> =
            values.iter().zip(&values[day..]).map(|(before, after)| (after - before) / day as f64).collect();
        let [low, slope, high] = [0.25, 0.5, 0.75].map(|share| stats::quantile(&slopes, share));
        // A fall from one day to the next is more often a weekend than a trend.
        let is_steady = (high - low) / 2.0 < MAX_DAILY_SPREAD * slope;
        let steepest = high.min(2.0 * slope).max(0.0);
        Self { slope, is_steady, steepest, max_rise: f64::INFINITY, steps: values.len() }
    }

    fn along_a_line(values: &[f64], day: usize) -> Self {
        let Some(line) = Line::through(values).filter(Line::is_steady) else { return Self::default() };
        let may_be_a_cycle =
            day >= MIN_DAY && values.len() < day && line.unexplained > UNEXPLAINED_IN_A_CYCLE;
        if may_be_a_cycle && line.slope < 0.0 {
            return Self::default();
        }
        let max_rise = if may_be_a_cycle { MAX_MORNING_RISE * line.end } else { f64::INFINITY };
        // A morning levels off towards its end.
        let latest = if may_be_a_cycle { line.latest_slope(values) } else { f64::INFINITY };
        let steepest = (line.slope + 2.0 * line.slope_error).min(max_rise / day as f64).min(latest);
        Self { slope: line.slope, is_steady: true, steepest, max_rise, steps: values.len() }
    }
}

/// A least-squares line.
struct Line {
    slope: f64,
    slope_error: f64,
    /// Its value at the last step.
    end: f64,
    /// The share of the variance that it leaves.
    unexplained: f64,
    /// The share that noise would leave around any curve, judged from the changes between steps.
    noise: f64,
}

impl Line {
    fn through(values: &[f64]) -> Option<Self> {
        let deviation = stats::deviation(values);
        (values.len() >= MIN_VALUES && deviation > 0.0).then(|| {
            let steps: Vec<f64> = (0..values.len()).map(|index| index as f64).collect();
            let changes: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
            let (correlation, scale) =
                (stats::correlation(&steps, values), deviation / stats::deviation(&steps));
            let unexplained = (1.0 - correlation.powi(2)).max(0.0);
            Self {
                slope: correlation * scale,
                slope_error: scale * (unexplained / (values.len() - 2) as f64).sqrt(),
                end: stats::mean(values) + correlation * scale * (values.len() - 1) as f64 / 2.0,
                unexplained,
                noise: (stats::deviation(&changes) / deviation).powi(2) / 2.0,
            }
        })
    }

    /// The most that the slope plausibly is in the last third of its `values`.
    fn latest_slope(&self, values: &[f64]) -> f64 {
        let latest = &values[values.len() - (values.len() / 3).max(MIN_VALUES)..];
        let error = self.slope_error * (values.len() as f64 / latest.len() as f64).powf(1.5);
        Self::through(latest).map_or(0.0, |end| (end.slope + 2.0 * error).max(0.0))
    }

    fn is_steady(&self) -> bool {
        self.slope.abs() > MIN_SIGNIFICANCE * self.slope_error
            && self.unexplained < MAX_UNEXPLAINED + self.noise
    }
}
