//! How far replayed waits are from the recorded ones.

use crate::queue::scheduler::QueuedJob;

/// The jobs are compared in this many periods too, so that a policy must be right about when the queue was long.
const PERIODS: usize = 16;
/// Differences below this share of the mean recorded wait hardly count.
const SMALL_WAIT: f64 = 0.1;
/// Answers give percentiles, so a policy must be right about those too. The median is often zero.
const PERCENTILES: [usize; 3] = [95, 90, 75];
/// One early start changes all that follow, so even the right policy may miss a percentile by this factor.
const CHANCE_MISS: f64 = 1.5;

#[derive(Clone, Copy)]
pub(in crate::queue) struct Loss {
    /// The mean log ratio of single jobs, with half those of the periods' means, the percentiles and the mean.
    pub value: f64,
    /// Whether the replayed mean is the shorter.
    pub is_short: bool,
}

fn percentiles(waits: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut waits: Vec<u32> = waits.map(|wait| wait as u32).collect();
    let count = waits.len();
    PERCENTILES.map(|percent| {
        let position = count * percent / 100;
        let wait = *waits.select_nth_unstable(position).1;
        waits.truncate(position + 1);
        f64::from(wait)
    })
}

/// Jobs beside their replayed waits.
pub(in crate::queue) fn loss<'a>(replayed: impl Iterator<Item = (&'a QueuedJob, &'a u32)> + Clone) -> Loss {
    let pairs = replayed.filter(|(job, _)| job.counts);
    let pairs = pairs.map(|(job, &wait)| (f64::from(job.recorded.unwrap_or(0)), f64::from(wait)));
    let (count, sum) = pairs.clone().fold((0_usize, 0.0), |(count, sum), pair| (count + 1, sum + pair.0));
    if count == 0 {
        return Loss { value: 0.0, is_short: false };
    }
    let small = (SMALL_WAIT * sum / count as f64).max(1.0);
    let [recorded, replayed] =
        [percentiles(pairs.clone().map(|pair| pair.0)), percentiles(pairs.clone().map(|pair| pair.1))];
    let misses = recorded.into_iter().zip(replayed).map(|(a, b)| ((b + small) / (a + small)).ln().abs());
    let beyond_chance = misses.map(|miss| (miss - CHANCE_MISS.ln()).max(0.0));
    let of_percentiles = beyond_chance.sum::<f64>() / PERCENTILES.len() as f64;
    let (mut of_jobs, mut periods) = (0.0, [(0.0, 0.0); PERIODS]);
    for (index, (recorded, replayed)) in pairs.enumerate() {
        if recorded != replayed {
            of_jobs += ((replayed + small) / (recorded + small)).ln().abs();
        }
        let period = &mut periods[index * PERIODS / count];
        *period = (period.0 + recorded + small, period.1 + replayed + small);
    }
    let used = periods.iter().filter(|period| period.0 > 0.0);
    let of_periods =
        used.map(|period| (period.1 / period.0).ln().abs()).sum::<f64>() / count.min(PERIODS) as f64;
    let whole = periods.iter().fold((0.0, 0.0), |sum, period| (sum.0 + period.0, sum.1 + period.1));
    let bias = (whole.1 / whole.0).ln();
    Loss {
        value: of_jobs / count as f64 + (of_periods + of_percentiles + bias.abs()) / 2.0,
        is_short: bias < 0.0,
    }
}
