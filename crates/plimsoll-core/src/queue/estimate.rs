//! From replayed waits to figures with intervals.
//!
//! A replay at today's size does not give the recorded waits exactly, so it is used for the change only. An
//! interval adds three variances on a log scale: between periods of the log (a block jackknife), between
//! policies that fit equally well, and from the error on held-out jobs.

use plimsoll_learn::stats::{deviation, mean, student_quantile};

use super::answer::{Estimate, Interval, Waits};
use super::scheduler::QueuedJob;

/// The chance that an interval holds.
pub(super) const LEVEL: f64 = 0.9;
/// Waits are alike for days on end, so the jackknife leaves out long periods, and so has few.
pub(super) const PERIODS: usize = 10;
/// Shorter runs count as this long, as in Feitelson and Rudolph's bounded slowdown.
const MIN_RUN: f32 = 10.0;
const QUANTILES: [f64; 4] = [0.5, 0.9, 0.95, 0.99];
/// A replayed change is scaled by at most this. Any more of the recorded wait is not from want of room, and stays.
const MAX_SCALE: f64 = 2.0;
/// Intervals are symmetric in the log of a figure plus this share of the mean, so that zero has one too.
pub(super) const SMALL: f64 = 0.1;

/// A mean owes much to long queues that are too rare for most logs to hold one, which no jackknife can see. On
/// synthetic logs, its intervals held 80% of the time until they were widened by this.
const TAIL_OF_MEANS: f64 = 1.3;

/// The mean wait, its four quantiles, and the mean slowdown less one.
pub(super) type Figures = [f64; 6];
const SLOWDOWN: usize = 5;

/// One job's wait.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub wait: u32,
    slowdown: f32,
    period: u8,
}

impl Sample {
    pub(super) fn new(job: &QueuedJob, wait: u32, period: usize) -> Self {
        let slowdown = ((wait as f32 + job.run as f32) / (job.run as f32).max(MIN_RUN) - 1.0).max(0.0);
        Self { wait, slowdown, period: period as u8 }
    }
}

/// The figures of some jobs, and how they vary from period to period.
#[derive(Clone, Copy, Default)]
pub(super) struct Measured {
    pub jobs: usize,
    pub figures: Figures,
    /// The variance of each figure's log, and the periods behind it.
    variances: Figures,
    periods: usize,
}

/// The figures of `count` samples in the order of their waits.
fn figures<'a>(samples: impl Iterator<Item = &'a Sample>, count: usize) -> Figures {
    let positions = QUANTILES.map(|share| share * (count - 1) as f64);
    let (mut figures, mut next) = ([0.0; 6], 0);
    for (index, sample) in samples.enumerate() {
        figures[0] += f64::from(sample.wait);
        figures[SLOWDOWN] += f64::from(sample.slowdown);
        if index < next {
            continue;
        }
        // A quantile lies between two samples, each of which counts by how near it is.
        next = usize::MAX;
        for (figure, position) in figures[1..].iter_mut().zip(positions) {
            *figure += f64::from(sample.wait) * (1.0 - (position - index as f64).abs()).max(0.0);
            if position > index as f64 {
                next = next.min(position as usize);
            }
        }
    }
    figures[0] /= count as f64;
    figures[SLOWDOWN] /= count as f64;
    figures
}

fn offsets(figures: &Figures) -> Figures {
    std::array::from_fn(|index| if index == SLOWDOWN { 1.0 } else { (SMALL * figures[0]).max(1.0) })
}

impl Measured {
    /// The figures only.
    pub(super) fn new(samples: &mut [Sample]) -> Self {
        samples.sort_unstable_by_key(|sample| sample.wait);
        let figures =
            if samples.is_empty() { Figures::default() } else { figures(samples.iter(), samples.len()) };
        Self { jobs: samples.len(), figures, ..Self::default() }
    }

    pub(super) fn with_variances(samples: &mut [Sample]) -> Self {
        let mut measured = Self::new(samples);
        let mut counts = [0; PERIODS];
        samples.iter().for_each(|sample| counts[usize::from(sample.period)] += 1);
        let left_out = counts.into_iter().zip(0..).filter(|&(count, _)| count > 0 && count < samples.len());
        let without = |(count, period): (usize, u8)| {
            figures(samples.iter().filter(|sample| sample.period != period), samples.len() - count)
        };
        let others: Vec<Figures> = left_out.map(without).collect();
        let (offsets, periods) = (offsets(&measured.figures), others.len() as f64);
        measured.periods = others.len();
        measured.variances = std::array::from_fn(|index| {
            let logs: Vec<f64> =
                others.iter().map(|figures| (figures[index] + offsets[index]).ln()).collect();
            // Jobs of a single period show nothing of the others, so a factor of e is allowed for.
            if logs.is_empty() { 1.0 } else { (deviation(&logs) * (periods - 1.0)).powi(2) / periods }
        });
        measured
    }
}

pub(super) fn waits([mean, p50, p90, p95, p99, _]: Figures) -> Waits {
    Waits { mean, p50, p90, p95, p99 }
}

/// The recorded figure, moved as the replay moved from `today` to `then`.
fn moved(recorded: f64, today: f64, then: f64) -> f64 {
    let ratio = if today > 0.0 { recorded / today } else { 1.0 };
    let scale = ratio.clamp(1.0 / MAX_SCALE, MAX_SCALE);
    if then <= today && ratio < scale {
        // The replay has waits that the log does not, and they are taken to be the first to go.
        return recorded.min(scale * then);
    }
    (recorded + scale * (then - today)).max(0.0)
}

/// The same for each figure.
pub(super) fn all_moved(recorded: Figures, today: Figures, then: Figures) -> Figures {
    in_order(std::array::from_fn(|index| moved(recorded[index], today[index], then[index])))
}

/// Figures that were moved one by one, made such as some waits could have.
fn in_order(mut figures: Figures) -> Figures {
    for index in 2..SLOWDOWN {
        figures[index] = figures[index].max(figures[index - 1]);
    }
    let shares = QUANTILES.iter().zip(QUANTILES[1..].iter().chain(&[1.0])).map(|(from, to)| to - from);
    figures[0] = figures[0].max(shares.zip(&figures[1..]).map(|(share, wait)| share * wait).sum());
    figures
}

/// How some jobs would fare, from each kept policy's replay today and in a scenario, best first.
/// `fit_error` is the log of the factor by which held-out waits were missed, if they were met well enough.
pub(super) fn estimate(
    recorded: &Measured,
    replays: &[(&Measured, &Measured)],
    fit_error: Option<f64>,
) -> Estimate {
    let best = replays[0].1;
    let ratio = |then: f64, today: f64| (today >= 1.0).then(|| then / today);
    let Some(fit_error) = fit_error else {
        let sums = replays
            .iter()
            .fold((0.0, 0.0), |sum, (today, then)| (sum.0 + then.figures[0], sum.1 + today.figures[0]));
        return Estimate { jobs: best.jobs, mean_ratio: ratio(sums.0, sums.1), ..Estimate::default() };
    };
    let each = |index: usize| -> Vec<f64> {
        let of = |(today, then): &(&Measured, &Measured)| {
            moved(recorded.figures[index], today.figures[index], then.figures[index])
        };
        replays.iter().map(of).collect()
    };
    let middle = in_order(std::array::from_fn(|index| mean(&each(index))));
    let (offsets, reach) =
        (offsets(&middle), student_quantile(0.5 + LEVEL / 2.0, best.periods.max(3) as f64 - 1.0));
    let widths: Figures = std::array::from_fn(|index| {
        let log = |figure: f64| (figure + offsets[index]).ln();
        let of_policies = deviation(&each(index).into_iter().map(log).collect::<Vec<_>>());
        // The fit's error matters as far as the answer has left the recorded figure.
        let distance = (log(middle[index]) - log(recorded.figures[index])).abs().min(1.0);
        let scaling = (log(middle[index]) - log(best.figures[index])).abs();
        let of_fit = distance * fit_error.max(scaling / 2.0);
        let tail = if index == 0 || index == SLOWDOWN { TAIL_OF_MEANS } else { 1.0 };
        reach * (tail.powi(2) * best.variances[index] + of_policies.powi(2) + of_fit.powi(2)).sqrt()
    });
    let [lower, mut upper] = [-1.0, 1.0].map(|sign: f64| {
        in_order(std::array::from_fn(|index| {
            (middle[index] + (middle[index] + offsets[index]) * (sign * widths[index]).exp_m1()).max(0.0)
        }))
    });
    // The jackknife runs wild at a percentile on the edge of the jobs that wait. Its rank cannot be that far out.
    upper[1] = upper[1].min(middle[3]);
    upper[2] = upper[2].min(middle[4]);
    let slowdown =
        Interval { mean: 1.0 + middle[SLOWDOWN], lower: 1.0 + lower[SLOWDOWN], upper: 1.0 + upper[SLOWDOWN] };
    Estimate {
        jobs: best.jobs,
        wait: Some(waits(middle)),
        wait_lower: Some(waits(lower)),
        wait_upper: Some(waits(upper)),
        slowdown: Some(slowdown),
        mean_ratio: ratio(middle[0], recorded.figures[0]),
    }
}
