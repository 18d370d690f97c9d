//! The kinds and peaks of totals.

use crate::demand::DemandError;
use crate::demand::totals::totals;
use crate::series::{Kind, Series};

/// The totals of `parts`. Their peaks are those of the totals of the `finer` parts, where there are any.
pub(super) fn totals_with_peaks(
    parts: &[Series],
    finer: impl FnOnce() -> Option<Vec<Series>>,
) -> Result<Vec<Series>, DemandError> {
    let mut sums = totals(parts)?;
    for total in &mut sums {
        total.kind =
            parts.iter().find(|part| part.resource == total.resource).map_or(total.kind, |part| part.kind);
    }
    if parts.iter().all(|part| part.peaks.is_none()) {
        return Ok(sums);
    }
    let mut highs = finer().unwrap_or_else(|| parts.to_vec());
    for part in &mut highs {
        part.values = part.peaks.take().unwrap_or_else(|| std::mem::take(&mut part.values));
    }
    for high in totals(&highs)? {
        let Some(total) = sums.iter_mut().find(|total| total.resource == high.resource) else { continue };
        let scale = if total.kind.is_per_step() {
            total.step.seconds() as f64 / high.step.seconds() as f64
        } else {
            1.0
        };
        let (mut peaks, last) = (total.values.clone(), total.values.len() - 1);
        for (index, value) in high.values.iter().enumerate() {
            let position = ((high.time(index) - total.start).max(0) / total.step.seconds()) as usize;
            if let (Some(value), true) = (value, position <= last || total.kind == Kind::Memory) {
                let peak = &mut peaks[position.min(last)];
                *peak = Some(peak.map_or(scale * value, |peak| peak.max(scale * value)));
            }
        }
        total.peaks = Some(peaks);
    }
    Ok(sums)
}
