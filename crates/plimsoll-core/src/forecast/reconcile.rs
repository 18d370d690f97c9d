//! Making the forecasts of a total's parts add up to the total's.

use super::{Forecast, ForecastError, Method};
use crate::series::Series;

/// The parts must have added up to the total within this share of it. Otherwise they are unrelated series.
const TOLERANCE: f64 = 1e-6;
/// A part's room to move is measured up to this quantile, or down to its opposite.
const HIGH: f64 = 0.95;

pub(super) fn is_total(series: &Series) -> bool {
    series.name == "total"
}

/// A total and its parts, as places in a list of series.
pub(super) struct Hierarchy {
    pub(super) total: usize,
    /// In ascending order.
    pub(super) parts: Vec<usize>,
}

/// Each total among `series` that has parts.
pub(super) fn hierarchies(series: &[Series]) -> Vec<Hierarchy> {
    let hierarchy = |total: usize| {
        let whole = &series[total];
        let key = |index: usize| (&series[index].resource, series[index].step, series[index].end());
        let parts: Vec<usize> =
            (0..series.len()).filter(|&index| index != total && key(index) == key(total)).collect();
        // They all end together, so they are compared from the end.
        let back = |series: &Series, steps: usize| {
            series.values.iter().nth_back(steps).copied().flatten().unwrap_or_default()
        };
        let adds_up = |steps: usize| {
            let sum: f64 = parts.iter().map(|&part| back(&series[part], steps)).sum();
            (sum - back(whole, steps)).abs() <= TOLERANCE * sum.max(1.0)
        };
        (!parts.is_empty() && (0..whole.values.len()).all(adds_up)).then_some(Hierarchy { total, parts })
    };
    (0..series.len()).filter(|&index| is_total(&series[index])).filter_map(hierarchy).collect()
}

/// Moves the parts to the total, whose own forecast is the more accurate. The thesis's method sums the parts instead.
///
/// A part with no forecast had not begun, and counts as nothing.
pub(super) fn add_up(
    hierarchies: &[Hierarchy],
    forecasts: &mut [Result<Forecast, ForecastError>],
    method: Method,
) {
    for hierarchy in hierarchies {
        let Ok(mut total) = forecasts[hierarchy.total].clone() else { continue };
        let is_part = |(index, _): &(usize, _)| hierarchy.parts.binary_search(index).is_ok();
        let mut parts: Vec<&mut Forecast> =
            forecasts.iter_mut().enumerate().filter(is_part).flat_map(|(_, part)| part).collect();
        for lead in 1..=total.len() {
            let medians: Vec<f64> = parts.iter().map(|part| part.value(lead)).collect();
            if method == Method::Svr {
                total.steps[lead - 1].median = medians.iter().sum();
            } else {
                let is_excess = medians.iter().sum::<f64>() > total.value(lead);
                let share = if is_excess { 1.0 - HIGH } else { HIGH };
                let bounds: Vec<f64> = parts.iter().map(|part| part.quantile(lead, share)).collect();
                let values = share_out(total.value(lead), &medians, &bounds);
                parts.iter_mut().zip(values).for_each(|(part, value)| part.steps[lead - 1].median = value);
            }
        }
        forecasts[hierarchy.total] = Ok(total);
    }
}

/// Moves each median the same share of the way to its bound, so that the parts that are least sure take most of the gap.
///
/// A shortfall is usual: the medians of bursty users are near zero, and that of their sum is not.
fn share_out(total: f64, medians: &[f64], bounds: &[f64]) -> Vec<f64> {
    let (sum, at_bounds): (f64, f64) = (medians.iter().sum(), bounds.iter().sum());
    if total < sum && total <= at_bounds {
        // Going on past the lower bounds could take a part below zero, so from there they shrink in proportion.
        return bounds.iter().map(|bound| bound * total / at_bounds.max(f64::MIN_POSITIVE)).collect();
    }
    let room = at_bounds - sum;
    let share = |bound: f64, median: f64| {
        if room == 0.0 { 1.0 / medians.len() as f64 } else { (bound - median) / room }
    };
    let moved = |(&median, &bound): (&f64, &f64)| (median + (total - sum) * share(bound, median)).max(0.0);
    medians.iter().zip(bounds).map(moved).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_that_is_sure_moves_last() {
        let medians = [10.0, 10.0];
        assert_eq!(share_out(24.0, &medians, &[10.0, 12.0]), [10.0, 14.0]);
        assert_eq!(share_out(16.0, &medians, &[10.0, 2.0]), [10.0, 6.0]);
        assert_eq!(share_out(6.0, &medians, &[10.0, 2.0]), [5.0, 1.0]);
        assert_eq!(share_out(0.0, &medians, &[0.0, 0.0]), [0.0, 0.0]);
        assert_eq!(share_out(22.0, &medians, &medians), [11.0, 11.0]);
    }
}
