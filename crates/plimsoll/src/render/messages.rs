//! The sentences in a result, and the options that they name.

use plimsoll_core::Warning;
use plimsoll_core::plan::Plan;
use plimsoll_core::{demand, fleet, forecast, model, sizing, users};

/// A result's sentences for people.
pub(crate) trait Messages {
    fn warnings(&self) -> &[Warning];

    /// Every sentence that may name an option.
    fn messages(&mut self) -> Vec<&mut String>;
}

/// For results whose only such sentences are their warnings, and perhaps the reasons for skipping series.
macro_rules! only_warnings {
    (with skipped: $($result:ty),+) => { $(only_warnings!(@one $result, skipped);)+ };
    (@one $result:ty $(, $skipped:ident)?) => {
        impl $crate::render::Messages for $result {
            fn warnings(&self) -> &[plimsoll_core::Warning] {
                &self.warnings
            }

            fn messages(&mut self) -> Vec<&mut String> {
                (self.warnings.iter_mut().map(|warning| &mut warning.message))
                    $(.chain(self.$skipped.iter_mut().map(|skipped| &mut skipped.reason)))?
                    .collect()
            }
        }
    };
    ($($result:ty),+) => { $(only_warnings!(@one $result);)+ };
}
pub(crate) use only_warnings;

only_warnings!(demand::DemandReport, demand::SummaryReport, users::UsersReport);
only_warnings!(model::FitReport, model::Drift, model::Predictions, sizing::Sizing, fleet::FleetAdvice);
only_warnings!(with skipped: forecast::DemandForecast, forecast::Backtest, forecast::ThesisBacktest);

impl Messages for Plan {
    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn messages(&mut self) -> Vec<&mut String> {
        (self.warnings.iter_mut().map(|warning| &mut warning.message))
            .chain(self.skipped.iter_mut().map(|skipped| &mut skipped.reason))
            .chain(&mut self.assumptions)
            .chain(self.scenarios.iter_mut().flat_map(|scenario| scenario.plan.messages()))
            .chain(self.queue.iter_mut().flat_map(|queue| queue.messages()))
            .collect()
    }
}

/// Rewrites each ‹option› or ‹option=value› in `message` for which `spelling` has a form.
/// That is given the name with hyphens, and the value.
pub(crate) fn spell(message: &str, spelling: impl Fn(&str, Option<&str>) -> Option<String>) -> String {
    let (mut spelt, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once('‹') {
        let option = after.split_once('›').and_then(|(quoted, after)| {
            let (name, value) =
                quoted.split_once('=').map_or((quoted, None), |(name, value)| (name, Some(value)));
            Some((spelling(&name.replace('_', "-"), value)?, after))
        });
        let (text, after) = option.unwrap_or(("‹".to_owned(), after));
        spelt.extend([before, &text]);
        rest = after;
    }
    spelt + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_options_are_respelt() {
        let spelling =
            |name: &str, value: Option<&str>| (name == "half-life").then(|| format!("<{value:?}>"));
        assert_eq!(
            spell("‹half_life›, `half_life`, ‹Paris›, ‹half_life=a=1› ‹", spelling),
            "<None>, `half_life`, ‹Paris›, <Some(\"a=1\")> ‹"
        );
    }
}
