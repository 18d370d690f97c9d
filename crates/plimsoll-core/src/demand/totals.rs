//! Adding series up.

use super::error::{DemandError, Limited};
use super::names::TOTAL;
use crate::series::{MAX_STEPS, Series};

/// The sum of each resource's series. One that is not yet or no longer present adds nothing, but
/// one that is missing makes the sum missing.
pub(super) fn totals(all: &[Series]) -> Result<Vec<Series>, DemandError> {
    let mut totals: Vec<Series> = Vec::new();
    for first in all {
        if totals.iter().chain(all).any(|series| series.name == TOTAL && series.resource == first.resource) {
            continue;
        }
        let parts = || all.iter().filter(|series| series.resource == first.resource);
        let (start, end) = parts().fold((first.start, first.end()), |(start, end), part| {
            (start.min(part.start), end.max(part.end()))
        });
        let count = first.step.count_in(end - start);
        if count > MAX_STEPS {
            let (span, step) = ((start, end), first.step);
            return Err(DemandError::TooManySteps {
                span,
                steps: count,
                step,
                of: Limited::Total,
                max: MAX_STEPS,
            });
        }
        let mut sums: Vec<Option<Option<f64>>> = vec![None; count];
        for part in parts() {
            for (sum, value) in sums[first.step.count_in(part.start - start)..].iter_mut().zip(&part.values) {
                *sum = Some(sum.unwrap_or(Some(0.0)).zip(*value).map(|(sum, value)| sum + value));
            }
        }
        let values = sums.into_iter().map(Option::flatten).collect();
        totals.push(Series {
            unit: first.unit,
            ..Series::new(TOTAL, &first.resource, start, first.step, values)
        });
    }
    Ok(totals)
}
