//! A forecast that was made elsewhere, from a table with a column for each quantile.

use indexmap::IndexMap;
use plimsoll_learn::stats;

use super::PlanError;
use crate::series::Series;
use crate::units::{show_time, tidy};

/// The quantiles of one series' coming steps.
#[derive(Debug, Clone, PartialEq)]
pub struct GivenForecast {
    /// Says what is forecast, and starts with the first step. It has no values.
    pub series: Series,
    /// At least two, ascending, and between 0 and 1.
    pub shares: Vec<f64>,
    /// For each step, the quantile at each of `shares`.
    pub steps: Vec<Vec<f64>>,
}

/// What a column's name says that it holds.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Heading {
    Quantile(f64),
    /// As `p90`, which also names a percentile of what was observed.
    Percentile(f64),
    /// The lower end of an interval (-1) or the upper (1), whose level is not stated.
    Bound(f64),
    /// The point forecast, which stands for the median.
    Point,
}

/// A resource's name without the ending that says which quantile it is.
fn heading(resource: &str) -> (String, Heading) {
    // Excel's forecast sheet has `Forecast(cores)` and `Upper Confidence Bound(cores)`.
    for (start, side) in [("lower_confidence_bound", -1.0), ("upper_confidence_bound", 1.0)] {
        if let Some(rest) = resource.strip_prefix(start) {
            return (heading(&format!("forecast{rest}")).0, Heading::Bound(side));
        }
    }
    let words: Vec<&str> = resource.split('_').collect();
    let percent = |text: &str| text.parse::<f64>().ok().filter(|number| *number >= 1.0 && *number < 100.0);
    let percent = |text: &str| Some(tidy(percent(text)? / 100.0));
    let decimal = |text: &str| text.parse::<f64>().ok().filter(|share| *share > 0.0 && *share < 1.0);
    let ending = || match words[..] {
        [.., "q0", digits] => Some((2, Heading::Quantile(decimal(&format!("0.{digits}"))?))),
        [.., "q" | "quantile", share] => Some((2, Heading::Quantile(decimal(share).or(percent(share))?))),
        [.., "lo" | "lower", level] => Some((2, Heading::Quantile(tidy(0.5 - percent(level)? / 2.0)))),
        [.., "hi" | "upper", level] => Some((2, Heading::Quantile(tidy(0.5 + percent(level)? / 2.0)))),
        [share, "percent"] => Some((2, Heading::Percentile(percent(share)?))),
        ["point", "forecast"] => Some((2, Heading::Point)),
        [.., "lower"] => Some((1, Heading::Bound(-1.0))),
        [.., "upper"] => Some((1, Heading::Bound(1.0))),
        [.., "value" | "median" | "mean" | "forecast" | "predictions"] => Some((1, Heading::Point)),
        [.., last] => match last.split_at_checked(1)? {
            // Quarters and queues are also called q1 or q2.
            ("q", "1" | "2" | "3" | "4") => None,
            ("q", share) => Some((1, Heading::Quantile(decimal(share).or(percent(share))?))),
            ("p", share) => Some((1, Heading::Percentile(percent(share)?))),
            _ => Some((1, Heading::Quantile(decimal(last)?))),
        },
        [] => None,
    };
    let (length, heading) = ending().unwrap_or((0, Heading::Point));
    (words[..words.len() - length].join("_"), heading)
}

impl GivenForecast {
    /// The forecasts among `columns`, which are none if they are a history. `is_stated` says that they are not,
    /// and `level` is that of any interval that does not name its own.
    pub fn gather(columns: &[Series], is_stated: bool, level: Option<f64>) -> Result<Vec<Self>, PlanError> {
        let mut groups: IndexMap<(&str, String), Vec<(Heading, &Series)>> = IndexMap::new();
        for column in columns {
            let (stem, heading) = heading(&column.resource);
            groups.entry((&column.name, stem)).or_default().push((heading, column));
        }
        // Prophet also gives intervals for the parts of its forecast.
        if groups.keys().any(|(_, stem)| stem == "yhat") {
            groups.retain(|(_, stem), _| stem == "yhat");
        }
        let is_spread = |(heading, _): &(Heading, &Series)| *heading != Heading::Point;
        groups.retain(|_, group| group.len() > 1 && group.iter().any(is_spread));
        let headings = || groups.values().flatten().map(|(heading, _)| *heading);
        let is_clear = headings().any(|heading| matches!(heading, Heading::Quantile(_) | Heading::Bound(_)));
        if !is_stated && !is_clear {
            let has_low =
                headings().any(|heading| matches!(heading, Heading::Percentile(share) if share < 0.5));
            return if has_low { Err(PlanError::ForecastOrHistory) } else { Ok(Vec::new()) };
        }
        if groups.is_empty() {
            return Err(PlanError::NoQuantiles);
        }
        groups.iter().map(|((_, stem), group)| Self::new(stem, group, level)).collect()
    }

    fn new(stem: &str, group: &[(Heading, &Series)], level: Option<f64>) -> Result<Self, PlanError> {
        let mut columns: Vec<(f64, &Series)> = Vec::new();
        let has_quantiles = group.iter().any(|(heading, _)| matches!(heading, Heading::Quantile(_)));
        for &(heading, column) in group {
            match (heading, level) {
                (Heading::Quantile(share) | Heading::Percentile(share), _) => columns.push((share, column)),
                (Heading::Bound(side), Some(level)) => columns.push((tidy(0.5 + side * level / 2.0), column)),
                (Heading::Bound(_), None) if !has_quantiles => return Err(PlanError::IntervalLevel),
                _ => {}
            }
        }
        // A stable sort keeps a stated median before a point forecast, which may be a mean.
        columns
            .extend(group.iter().filter(|(heading, _)| *heading == Heading::Point).map(|one| (0.5, one.1)));
        columns.sort_by(|a, b| a.0.total_cmp(&b.0));
        columns.dedup_by_key(|(share, _)| *share);
        if columns.len() < 2 || columns.iter().all(|(share, _)| *share <= 0.5) {
            return Err(PlanError::NoQuantiles);
        }
        let first = columns[0].1;
        let (start, end) = (first.start, first.end());
        let quantiles_at = |index: usize| {
            let value = |column: &Series| {
                column
                    .values
                    .get(index)
                    .copied()
                    .flatten()
                    .filter(|_| (column.start, column.end()) == (start, end))
            };
            let quantiles: Option<Vec<f64>> = columns.iter().map(|(_, column)| value(column)).collect();
            // Quantiles that were fitted one by one may cross, and sorting them only lowers their error.
            quantiles
                .map(|quantiles| stats::sorted(&quantiles))
                .ok_or(PlanError::ForecastGap(show_time(first.time(index))))
        };
        let resource = if ["", "yhat"].contains(&stem) { "value" } else { stem };
        let series = Series::new(&first.name, resource, start, first.step, Vec::new());
        Ok(Self {
            series: Series { unit: first.unit.or(series.unit), ..series },
            shares: columns.iter().map(|(share, _)| *share).collect(),
            steps: (0..first.values.len()).map(quantiles_at).collect::<Result<_, _>>()?,
        })
    }

    /// The seconds that it covers.
    pub fn span(&self) -> i64 {
        self.steps.len() as i64 * self.series.step.seconds()
    }

    /// Straight lines through the normal scores, which go on beyond the outermost quantiles. The last step is held.
    pub(super) fn quantile(&self, lead: usize, share: f64) -> f64 {
        let quantiles = &self.steps[lead.min(self.steps.len() - 1)];
        let above = self.shares.partition_point(|&known| known < share).clamp(1, self.shares.len() - 1);
        let [low, high, wanted] =
            [self.shares[above - 1], self.shares[above], share].map(stats::normal_quantile);
        (quantiles[above - 1] + (wanted - low) / (high - low) * (quantiles[above] - quantiles[above - 1]))
            .max(0.0)
    }
}
