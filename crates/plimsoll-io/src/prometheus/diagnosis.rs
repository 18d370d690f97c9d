//! Finding out why a query matched nothing.

use super::caveat::some_of;
use super::error::Cause;
use super::promql::{Selector, label, selectors};
use super::{Client, History, PrometheusError};

/// How many of a query's metrics, and of a metric's matchers, are looked into.
const MAX_CHECKED: usize = 6;

#[derive(Debug, thiserror::Error)]
pub(super) enum Diagnosis {
    #[error("nothing matches")]
    Unknown,
    #[error("all {0} values are NaN, infinite or negative")]
    NoUsableValue(usize),
    #[error("there is no metric {0}")]
    NoMetric(String),
    #[error("no series of {metric} has {matcher}{}", values_of(.name, .values))]
    NoMatch { metric: String, matcher: String, name: String, values: Vec<String> },
    #[error("no series of {metric} has all of {matchers}")]
    NoJointMatch { metric: String, matchers: String },
    #[error(
        "its metrics exist, so check its operators, and that each range \
         (twice ‹resolution› for a namespace) holds two scrapes"
    )]
    MetricsExist,
}

fn values_of(name: &str, values: &[String]) -> String {
    match values {
        [] => String::new(),
        [only] if only.is_empty() => format!(" (it has no label {name})"),
        _ => format!(" ({name} is one of {})", some_of(values)),
    }
}

/// The error for a `query` without data. Unless the `cause` is known, the server is asked for it.
pub fn no_data(client: &mut Client, history: &History, query: &str, cause: Option<Cause>) -> PrometheusError {
    let (from, until) = (history.span().start, history.span().end);
    let mut probe = Probe { client, end: until, seconds: until - from };
    let cause = cause.unwrap_or_else(|| probe.diagnose(query).unwrap_or(Diagnosis::Unknown).into());
    PrometheusError::Empty { url: client.url.clone(), from, until, query: query.to_owned(), cause }
}

struct Probe<'a> {
    client: &'a mut Client,
    end: i64,
    seconds: i64,
}

impl Probe<'_> {
    fn diagnose(&mut self, query: &str) -> Result<Diagnosis, PrometheusError> {
        let selectors = selectors(query);
        for Selector { metric, matchers } in selectors.iter().take(MAX_CHECKED) {
            let metric = metric.to_string();
            if !self.exists(&metric)? {
                return Ok(Diagnosis::NoMetric(metric));
            }
            for &(name, matcher) in matchers.iter().take(MAX_CHECKED) {
                if !self.exists(&format!("{metric}{{{matcher}}}"))? {
                    let groups = self.client.at(&format!("count by ({name}) ({metric})"), self.end)?;
                    let mut values: Vec<String> =
                        groups.iter().map(|group| label(&group.0, name).into()).collect();
                    values.sort_unstable();
                    return Ok(Diagnosis::NoMatch {
                        metric,
                        matcher: matcher.into(),
                        name: name.into(),
                        values,
                    });
                }
            }
            let matchers = matchers.iter().map(|(_, matcher)| *matcher).collect::<Vec<_>>().join(",");
            if !self.exists(&format!("{metric}{{{matchers}}}"))? {
                return Ok(Diagnosis::NoJointMatch { metric, matchers });
            }
        }
        Ok(if selectors.is_empty() { Diagnosis::Unknown } else { Diagnosis::MetricsExist })
    }

    /// Looks at the history's end first, since a search through all of it is cheap only where it finds little.
    fn exists(&mut self, selector: &str) -> Result<bool, PrometheusError> {
        let ever = format!("count(count_over_time({selector}[{}s]))", self.seconds);
        Ok(!self.client.at(&format!("count({selector})"), self.end)?.is_empty()
            || !self.client.at(&ever, self.end)?.is_empty())
    }
}
