//! What a user should know before relying on a model.

use crate::Warning;
use crate::units::readable;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Caveat {
    #[error(
        "{metric} was measured at only {count} configurations, so its intervals are rough; measure ten or more"
    )]
    FewConfigurations { metric: String, count: usize },
    #[error(
        "{metric} is off by {error:.0}% in the median on runs that the model did not see; \
         measure more sizes, repeat runs, or record the input that is missing"
    )]
    PoorFit { metric: String, error: f64 },
    #[error(
        "set aside the run at {place}: its {metric} is {}, where the other runs suggest {}; \
         repeat it, since a real cliff there would look the same",
        readable(*found), readable(*expected)
    )]
    #[strum(serialize = "wild_run")]
    Outlier { metric: String, place: String, found: f64, expected: f64 },
    #[error(
        "runs far from their own repeats count in the errors but not in the fit ({count} in all); \
         the furthest, at {place}, has {metric} {} against {}",
        readable(*found), readable(*expected)
    )]
    #[strum(serialize = "wild_run")]
    OutlyingRepeats { metric: String, count: usize, place: String, found: f64, expected: f64 },
    #[error(
        "{method} stopped at its iteration cap on {metric}, so it may fit badly; try a lower cost or another kernel"
    )]
    NotConverged { metric: String, method: String },
    #[error("{method} learned {metric} from a random {used} of the {rows} rows, to bound its time")]
    Sampled { metric: String, method: String, used: usize, rows: usize },
    #[error(
        "{input} = {value}{also} is outside what was measured ({measured}), so the answer is an extrapolation"
    )]
    Extrapolation { input: String, value: String, also: String, measured: String },
    #[error(
        "the model was measured on {measured}, not on {other}; \
         recalibrate it with a few runs there (plimsoll drift MODEL RUNS ‹out=NEW_MODEL›)"
    )]
    OtherHardware { measured: String, other: String },
    #[error("the newer runs have no {metric}, so its model is neither checked nor recalibrated by them")]
    MetricNotRun { metric: String },
    #[error("{count} new runs failed at sizes that worked before, the first at {place}")]
    NewFailures { count: usize, place: String },
}

/// The metric that a warning from a fit is about, if it is about one.
///
/// A saved model holds only each warning's code and text, where the first of `metrics` to be named is its subject.
pub(super) fn subject<'a>(warning: &Warning, metrics: &'a [String]) -> Option<&'a String> {
    let codes = [
        "few_configurations",
        "poor_fit",
        "wild_run",
        "not_converged",
        "sampled",
        "metric_not_run",
        "missing_metric",
    ];
    let mut words = warning.message.split([' ', ',', ';']);
    let first = words.find_map(|word| metrics.iter().find(|metric| *metric == word));
    first.filter(|_| codes.contains(&warning.code.as_str()))
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), &caveat)
    }
}
