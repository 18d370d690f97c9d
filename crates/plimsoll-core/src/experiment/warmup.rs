//! When a workload is warm.

use super::Record;

/// Two runs in a row that differ by no more than this share have settled.
const SETTLED_CHANGE: f64 = 0.1;
/// A peak of memory that grew by more than this share, and this much, shows a cache that is still filling.
const SETTLED_GROWTH: f64 = 0.05;
const SETTLED_GROWTH_MIB: f64 = 4.0;
/// After this many warm-up runs, the next counts whether or not it has settled.
const MAX_WARMUPS: usize = 8;

/// How many runs to discard before one counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Warmup {
    /// As many as it takes for the metric to settle and memory to stop filling.
    UntilSettled,
    /// This many.
    Runs(usize),
}

impl Warmup {
    /// Whether the last of `visit`, consecutive runs at one size, counts.
    pub(super) fn is_over(self, visit: &[Record], metric: usize) -> bool {
        match self {
            Self::Runs(count) => visit.len() > count,
            Self::UntilSettled => visit.len() > MAX_WARMUPS || has_settled(visit, metric),
        }
    }
}

pub(super) fn has_settled(visit: &[Record], metric: usize) -> bool {
    let values: Vec<f64> = visit.iter().filter_map(|run| run.metrics[metric]).collect();
    let peaks: Vec<f64> = visit.iter().filter_map(|run| run.usage.peak_memory_mib).collect();
    // While misses are still most of the work, a cache can fill for a long time with little to show for it.
    let is_filling = matches!(peaks[..], [.., before, last] if last - before > (SETTLED_GROWTH * before).max(SETTLED_GROWTH_MIB));
    !is_filling && is_steady(&values)
}

/// A filling cache moves the metric one way, so a turn means that noise has taken over.
fn is_steady(values: &[f64]) -> bool {
    match *values {
        [.., before, last] if (last - before).abs() <= SETTLED_CHANGE * before.abs().max(last.abs()) => true,
        [.., earlier, before, last] => (last - before) * (before - earlier) < 0.0,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::{Role, Usage};
    use crate::model::Status;

    fn first_counted(values: &[f64], peaks: &[f64]) -> Option<usize> {
        let run = |(index, &value): (usize, &f64)| Record {
            point: Vec::new(),
            role: Role::Warmup,
            status: Status::Ok,
            seconds: 1.0,
            metrics: vec![Some(value)],
            usage: Usage { peak_memory_mib: peaks.get(index).copied(), ..Usage::default() },
        };
        let runs: Vec<Record> = values.iter().enumerate().map(run).collect();
        (1..=runs.len()).find(|&count| Warmup::UntilSettled.is_over(&runs[..count], 0))
    }

    #[test]
    fn warming_lasts_while_the_metric_keeps_moving_one_way() {
        assert_eq!(first_counted(&[100.0, 900.0, 4000.0, 5000.0, 5100.0, 5000.0], &[]), Some(5));
        assert_eq!(first_counted(&[100.0, 130.0, 95.0, 128.0], &[]), Some(3));
        let doubling: Vec<f64> = (0..20).map(|run| 2f64.powi(run)).collect();
        assert_eq!(first_counted(&doubling, &[]), Some(MAX_WARMUPS + 1));
    }

    #[test]
    fn warming_lasts_while_memory_fills() {
        assert_eq!(
            first_counted(&[100.0, 105.0, 112.0, 120.0, 121.0], &[50.0, 100.0, 150.0, 153.0, 153.0]),
            Some(4)
        );
    }
}
