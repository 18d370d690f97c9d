//! The weekly and the yearly season of a series of logarithms, in its past and some steps ahead.

use super::running::{centred, circular_means, means, median, medians};
use crate::stats;

const YEAR_DAYS: f64 = 365.2425;
/// A weekday's effect is the median over this many weeks on either side, so that it can change from year to year.
const WEEKS_AROUND: usize = 13;
/// It takes this many days beyond a year to tell a season from a trend.
const MIN_OVERLAP_DAYS: f64 = 56.0;
/// Older years say little about how a service is used now.
const MAX_YEARS: usize = 5;
/// What lasts under this many days on either side, such as Christmas, is judged apart from the slow swing of the year.
const SHARP_DAYS: f64 = 7.0;
/// A month counts as disagreeing by at most this many times the median month does, in squares.
const MAX_DISAGREEMENT: f64 = 4.0;

/// The days of history from which a yearly season is looked for.
pub const MIN_DAYS_FOR_A_YEAR: f64 = YEAR_DAYS + MIN_OVERLAP_DAYS;

/// The effect of its weekday on each of the daily `logs`, and on `ahead` more. Under two weeks show none.
pub(super) fn weekly(logs: &[f64], ahead: usize) -> Vec<f64> {
    let mut effects = vec![0.0; logs.len() + ahead];
    if logs.len() < 14 {
        return effects;
    }
    // Against the week's median, and not its mean, since weekends at zero would hold a mean back as demand grows.
    let departures: Vec<f64> = logs[3..].iter().zip(medians(logs, 7)).map(|(log, week)| log - week).collect();
    for first in 0..7 {
        let own: Vec<f64> = departures.iter().skip(first).step_by(7).copied().collect();
        let usual = centred(&own, WEEKS_AROUND, medians);
        for index in ((first + 3) % 7..effects.len()).step_by(7) {
            effects[index] = usual[(index.saturating_sub(first + 3) / 7).min(usual.len() - 1)];
        }
    }
    effects
}

/// The effect of the time of year on each of `logs`, which are `days` apart, and on `ahead` more.
///
/// It is what earlier years did at that time, shrunk by as much as they disagree.
pub(super) fn yearly(logs: &[f64], days: f64, ahead: usize) -> Vec<f64> {
    let (count, period) = (logs.len(), YEAR_DAYS / days);
    let width = period.round() as usize;
    if width < 2 || count as f64 * days < MIN_DAYS_FOR_A_YEAR || count <= width {
        return vec![0.0; count + ahead];
    }
    let reach = (SHARP_DAYS / days) as usize;
    let smooth = centred(&centred(logs, reach, medians), reach / 2, means);
    let trend = yearly_means(&smooth, width);
    let slow: Vec<f64> = smooth.iter().zip(trend).map(|(smooth, trend)| smooth - trend).collect();
    let sharp: Vec<f64> = logs.iter().zip(&smooth).map(|(log, smooth)| log - smooth).collect();
    let [mut slow, sharp] = [agreed(&slow, period, width, reach > 0), agreed(&sharp, period, reach, false)];
    // A season ends where it began. Under two years, a bend in the trend leaves a gap there, which would be a jump
    // from today to tomorrow.
    if reach > 0 && count < 2 * width {
        let gap = slow[width - 1] - slow[0];
        for (phase, effect) in slow.iter_mut().enumerate() {
            *effect -= gap * (phase as f64 / (width - 1) as f64 - 0.5);
        }
    }
    let effect = |index: usize| {
        let phase = (index as f64 - count as f64 + 0.5).rem_euclid(period) as usize % width;
        slow[phase] + sharp[phase]
    };
    (0..count + ahead).map(effect).collect()
}

/// The mean of the year around each value. In the first and the last half year it goes on in a straight line.
fn yearly_means(values: &[f64], width: usize) -> Vec<f64> {
    let inner = means(values, width);
    let last = inner.len() - 1;
    let span = last.min(width / 2);
    let slope = |from: usize| (inner[from + span] - inner[from]) / span as f64;
    let at = |index: usize| {
        let position = index as f64 - (width - 1) as f64 / 2.0;
        if position <= 0.0 {
            inner[0] + slope(0) * position
        } else if position >= last as f64 {
            inner[last] + slope(last - span) * (position - last as f64)
        } else {
            inner[position.floor() as usize].midpoint(inner[position.ceil() as usize])
        }
    };
    (0..values.len()).map(at).collect()
}

/// For each step of the coming year, what `departures` were at that time in earlier years, times the share of it that
/// is no noise. That share is judged over `reach` steps on either side.
fn agreed(departures: &[f64], period: f64, reach: usize, is_smooth: bool) -> Vec<f64> {
    let width = period.round() as usize;
    let (mut centres, mut squares, mut freedoms) = (Vec::new(), Vec::new(), Vec::new());
    let mut years = Vec::with_capacity(MAX_YEARS);
    for phase in 0..width {
        let back =
            |year: usize| (departures.len() + phase).checked_sub((year as f64 * period).round() as usize);
        years.clear();
        years.extend((1..=MAX_YEARS).map_while(back).map(|index| departures[index]));
        // Single steps have outliers, unless smoothing has taken them out.
        let centre = if is_smooth { median(&years).midpoint(stats::mean(&years)) } else { median(&years) };
        let distances = years.iter().map(|year| (year - centre).abs());
        squares.push(if !is_smooth {
            std::f64::consts::FRAC_PI_2 * distances.sum::<f64>().powi(2) / years.len() as f64
        } else {
            distances.map(|distance| distance * distance).sum()
        });
        centres.push(centre);
        freedoms.push(years.len() as f64 - 1.0);
    }
    if !is_smooth && reach >= width {
        // One odd month must not hide what all the others agree on, and where only two years differ it is no season.
        let compared = squares.iter().zip(&freedoms).filter(|(_, freedom)| **freedom > 0.0);
        let most = MAX_DISAGREEMENT * median(&compared.map(|(square, _)| *square).collect::<Vec<_>>());
        for phase in (0..width).filter(|&phase| freedoms[phase] == 1.0 && squares[phase] > 3.0 * most) {
            let half_gap = (squares[phase] / std::f64::consts::PI).sqrt();
            centres[phase] = centres[phase].signum() * (centres[phase].abs() - half_gap).max(0.0);
        }
        squares.iter_mut().for_each(|square| *square = square.min(most));
    }
    let sizes: Vec<f64> = centres.iter().map(|centre| centre * centre).collect();
    let [squares, sizes, compared] =
        [&squares, &sizes, &freedoms].map(|values| circular_means(values, reach));
    let shrunk = |phase: usize| {
        let noise = squares[phase] / compared[phase].max(1e-9) / (freedoms[phase] + 1.0);
        let share = (1.0 - noise / sizes[phase].max(1e-12)).clamp(0.0, 1.0);
        // What only one year has shown may as well have been chance, unless the rest of that year has come again.
        let most = if freedoms[phase] > 0.0 { 1.0 } else { compared[phase].midpoint(1.0) };
        centres[phase] * share.min(most)
    };
    (0..width).map(shrunk).collect()
}
