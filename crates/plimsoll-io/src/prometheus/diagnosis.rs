//! Finding out why a query matched nothing.

use plimsoll_core::units::show_time;

use super::caveat::some_of;
use super::promql::{Selector, label, selectors};
use super::{Client, History, PrometheusError};

/// How many of a query's metrics, and of a metric's matchers, are looked into.
const MAX_CHECKED: usize = 6;
const NO_CAUSE: &str = "its metrics exist, so check its operators, and that each range \
    (twice --resolution for a namespace) holds two scrapes";

/// The error for a `query` without data. Unless the `cause` is known, the server is asked for it.
pub(super) fn empty(
    client: &mut Client,
    history: &History,
    query: &str,
    cause: Option<String>,
) -> PrometheusError {
    let span = history.span();
    let cause = cause.unwrap_or_else(|| {
        let mut probe = Probe { client, end: span.end, seconds: span.end - span.start };
        probe.cause(query).unwrap_or_else(|_| "nothing matches".to_owned())
    });
    let (from, until) = (show_time(span.start), show_time(span.end));
    PrometheusError::Empty { url: client.url().to_owned(), from, until, query: query.to_owned(), cause }
}

struct Probe<'a> {
    client: &'a mut Client,
    end: i64,
    seconds: i64,
}

impl Probe<'_> {
    fn cause(&mut self, query: &str) -> Result<String, PrometheusError> {
        let selectors = selectors(query);
        for selector in selectors.iter().take(MAX_CHECKED) {
            if let Some(cause) = self.fault(selector)? {
                return Ok(cause);
            }
        }
        Ok(if selectors.is_empty() { "nothing matches" } else { NO_CAUSE }.to_owned())
    }

    fn fault(&mut self, Selector { metric, matchers }: &Selector) -> Result<Option<String>, PrometheusError> {
        if !self.exists(metric)? {
            return Ok(Some(format!("there is no metric {metric}")));
        }
        for (name, matcher) in matchers.iter().take(MAX_CHECKED) {
            if !self.exists(&format!("{metric}{{{matcher}}}"))? {
                let groups = self.client.at(&format!("count by ({name}) ({metric})"), self.end)?;
                let mut values: Vec<&str> = groups.iter().map(|(labels, _)| label(labels, name)).collect();
                values.sort_unstable();
                let known = match values[..] {
                    [] => String::new(),
                    [""] => format!(" (it has no label {name})"),
                    _ => format!(" ({name} is one of {})", some_of(&values)),
                };
                return Ok(Some(format!("no series of {metric} has {matcher}{known}")));
            }
        }
        let all = matchers.iter().map(|(_, matcher)| *matcher).collect::<Vec<_>>().join(",");
        let matches = self.exists(&format!("{metric}{{{all}}}"))?;
        Ok((!matches).then(|| format!("no series of {metric} has all of {all}")))
    }

    /// Looks at the history's end first, since a search through all of it is cheap only where it finds little.
    fn exists(&mut self, selector: &str) -> Result<bool, PrometheusError> {
        let ever = format!("count(count_over_time({selector}[{}s]))", self.seconds);
        Ok(!self.client.at(&format!("count({selector})"), self.end)?.is_empty()
            || !self.client.at(&ever, self.end)?.is_empty())
    }
}
