//! Autocorrelation, and the periods that it shows.

use realfft::RealFftPlanner;
use realfft::num_complex::Complex;

/// A peak must reach this correlation, and stand this far above the trough before it, to count as a period.
const MIN_PEAK: f64 = 0.15;
/// A longer period must beat each shorter one by this much. Otherwise it is an echo of the shorter.
const MIN_GAIN: f64 = 0.05;
/// A peak must also be this many standard errors above zero. Many lags are tried, so two would not do.
const STANDARD_ERRORS: f64 = 3.5;

/// A cycle in a series.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Period {
    /// Its length in steps.
    pub steps: usize,
    /// The autocorrelation at that lag.
    pub correlation: f64,
}

/// The sample autocorrelation at lags from 0 to `most_lag`, or as far as the values reach, as R's `acf` has it.
///
/// A NaN is missing and adds to no product. A constant series has no correlation at any lag.
pub fn autocorrelation(values: &[f64], most_lag: usize) -> Vec<f64> {
    let lags = values.len().min(most_lag.saturating_add(1));
    let known: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    let (low, high) = crate::stats::range(&known);
    if known.is_empty() || low == high {
        return vec![0.0; lags];
    }
    let mean = crate::stats::mean(&known);
    let mut signal: Vec<f64> =
        values.iter().map(|value| if value.is_nan() { 0.0 } else { (value - mean) / (high - low) }).collect();
    // Padding stops the end of the series from wrapping round to meet its start.
    signal.resize((values.len() + lags).next_power_of_two(), 0.0);
    let mut planner = RealFftPlanner::new();
    let (forward, inverse) = (planner.plan_fft_forward(signal.len()), planner.plan_fft_inverse(signal.len()));
    let mut spectrum = forward.make_output_vec();
    forward.process(&mut signal, &mut spectrum).expect("the buffers have the plan's length");
    spectrum.iter_mut().for_each(|bin| *bin = Complex::from(bin.norm_sqr()));
    inverse
        .process(&mut spectrum, &mut signal)
        .expect("the buffers have the plan's length, and the spectrum is real");
    signal[..lags].iter().map(|sum| sum / signal[0]).collect()
}

/// The periods in the autocorrelation of `count` values, shortest first. Each fits in them at least twice.
pub fn periods(correlations: &[f64], count: usize) -> Vec<Period> {
    let mut found: Vec<Period> = Vec::new();
    let (mut trough, mut squares) = (f64::INFINITY, 0.0);
    let mut error_at_trough = 0.0;
    for lag in 1..correlations.len().min(count / 2 + 1) {
        let correlation = correlations[lag];
        if correlation < trough {
            // Bartlett's formula, were the series uncorrelated from this lag on.
            (trough, error_at_trough) = (correlation, ((1.0 + 2.0 * squares) / count as f64).sqrt());
        }
        squares += correlation * correlation;
        // The sample autocorrelation fades as fewer pairs overlap, which would hide a week behind a day.
        let unfaded = |period: &Period| period.correlation * count as f64 / (count - period.steps) as f64;
        let period = Period { steps: lag, correlation };
        let stands_out = correlation >= MIN_PEAK.max(trough + MIN_PEAK)
            && correlation - trough.min(0.0) >= STANDARD_ERRORS * error_at_trough
            && found.iter().all(|shorter| unfaded(&period) >= unfaded(shorter) + MIN_GAIN);
        let reach = (lag / 4).max(1);
        let is_peak = || {
            correlations[lag - reach..correlations.len().min(lag + reach + 1)]
                .iter()
                .all(|&near| near <= correlation)
        };
        if stands_out && lag + 1 < correlations.len() && correlations[lag + 1] <= correlation && is_peak() {
            found.push(period);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random;

    fn periods_of(mut value: impl FnMut(usize) -> f64) -> Vec<usize> {
        let values: Vec<f64> = (0..1344).map(&mut value).collect();
        periods(&autocorrelation(&values, 200), values.len()).iter().map(|period| period.steps).collect()
    }

    #[test]
    fn agrees_with_the_definition() {
        // Deviations from the mean are -2, 0, -1, 2, 1, and their squares add up to 10.
        let found = autocorrelation(&[1.0, 3.0, 2.0, 5.0, 4.0], 9);
        assert_eq!(found.len(), 5);
        for (found, expected) in found.iter().zip([1.0, 0.0, 0.1, -0.4, -0.2]) {
            assert!((found - expected).abs() < 1e-12, "{found} is not {expected}");
        }
        assert_eq!(autocorrelation(&[0.1; 3], 1), [0.0, 0.0]);
    }

    #[test]
    fn finds_a_day_and_a_week_but_no_echoes() {
        let mut rng = random::stream(1, 0);
        let day = |hour: usize| f64::from((8..18).contains(&(hour % 24)));
        assert_eq!(periods_of(|hour| day(hour) + 0.2 * random::normal(&mut rng)), [24]);
        assert_eq!(
            periods_of(|hour| day(hour) * f64::from(hour % 168 < 120) + 0.2 * random::normal(&mut rng)),
            [24, 168]
        );
    }

    #[test]
    fn finds_nothing_in_noise_or_a_random_walk() {
        for seed in 0..10 {
            let (mut rng, mut walk) = (random::stream(seed, 0), 0.0);
            assert_eq!(periods_of(|_| random::normal(&mut rng)), [0; 0]);
            let step = |_| {
                walk += random::normal(&mut rng);
                walk
            };
            assert_eq!(periods_of(step), [0; 0]);
        }
    }
}
