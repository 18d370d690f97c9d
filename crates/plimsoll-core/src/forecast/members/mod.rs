//! The forecasting methods, and their register.
//!
//! To add one, implement [`Member`] in a new module, and give it a line in `register!` below.

mod boosted;
mod classical;
mod ranked;
mod regression;
pub(super) mod sliding;

use plimsoll_learn::LearnError;

use self::Place::{Alone, InAll, InAuto};
use super::case::Case;
use super::history::History;
use super::knots::Knots;

/// A case whose answer is known.
pub(super) struct Example<'a> {
    pub(super) case: Case<'a>,
    pub(super) knot: usize,
    pub(super) actual: f64,
}

/// All that a member may learn from.
pub(super) struct Training<'a> {
    pub(super) history: &'a History<'a>,
    /// The steps before this one are the past.
    pub(super) cut: usize,
    /// The examples whose targets are in the past, in order of origin.
    pub(super) examples: Vec<&'a Example<'a>>,
    pub(super) knots: &'a Knots,
    pub(super) seed: u64,
}

/// A fitted method.
pub(super) trait Member: Send + Sync {
    /// A value for each case. Cases with the same origin stand together.
    fn predict(&self, history: &History, cases: &[&Case]) -> Result<Vec<f64>, LearnError>;

    /// Whether it is fitted afresh at every origin, so that only a few origins can be afforded.
    fn refits_always(&self) -> bool {
        false
    }
}

pub(super) type Fitted = Result<Box<dyn Member>, LearnError>;

/// A method with nothing to fit.
struct Rule(fn(&Case) -> f64);

impl Member for Rule {
    fn predict(&self, _: &History, cases: &[&Case]) -> Result<Vec<f64>, LearnError> {
        Ok(cases.iter().map(|case| self.0(case)).collect())
    }
}

fn rule(value: fn(&Case) -> f64) -> impl Fn(&Training) -> Fitted {
    move |_| Ok(Box::new(Rule(value)))
}

/// The ensembles that a method is in, and its weight there before any error is seen.
#[derive(Clone, Copy)]
enum Place {
    /// In `auto`, and so in `all` too.
    InAuto(f64),
    InAll(f64),
    Alone,
}

pub(super) struct Entry {
    pub(super) method: Method,
    pub(super) fit: fn(&Training) -> Fitted,
    place: Place,
}

/// Makes [`Method`] and its entries from lines of `Name: fit, place, "help";`.
macro_rules! register {
    ($($name:ident: $fit:expr, $place:expr, $help:tt;)+) => {
        /// A way to forecast.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, serde::Serialize)]
        #[derive(strum::Display, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Method {
            /// The members that earn their time, weighted by their forward errors.
            #[default]
            Auto,
            /// Every member, weighted in the same way.
            All,
            /// A trend times weekly and yearly seasons, which auto takes for weeks and months ahead.
            Trend,
            $(#[doc = $help] $name,)+
        }

        static REGISTER: &[Entry] =
            &[$(Entry { method: Method::$name, fit: |training| $fit(training), place: $place }),+];
    };
}

// The three learners are the best on most series. The rules are there for the series on which they are not.
register! {
    Boosting: boosted::fit, InAuto(1.0), "Gradient-boosted trees with absolute loss.";
    Robust: regression::fit, InAuto(1.0), "Median regression per lead.";
    Autoregression: ranked::fit, InAuto(1.3), "Autoregression on ranks, around daily and weekly cycles.";
    Profile: rule(|case| case.expected), InAuto(0.4),
        "The usual value at that time, plus a fading share of today's departure from it.";
    Median: rule(|case| case.recent.day_median), InAuto(0.2), "The median of the last day.";
    Last: rule(|case| case.recent.last), InAuto(0.3), "The last value.";
    Seasonal: rule(|case| case.seasonal()), InAuto(0.25), "The same time on the latest day seen.";
    Svr: sliding::plain, Alone, "Kar's (2016) radial SVR on a smoothed window.";
    SvrTrend: sliding::with_trend, InAll(0.3), "A linear model of that window, with SVR on what is left.";
    Mstl: classical::mstl, InAll(0.3), "Daily and weekly decomposition, with exponential smoothing of the rest.";
    Ets: classical::ets, Alone, "Exponential smoothing with no cycle.";
    Theta: classical::theta, InAll(0.3), "The Theta method, around a daily cycle.";
}

impl Method {
    /// Whether it is one of the ensembles. Any other method is asked for by name, and is left as it is.
    pub(super) fn is_ensemble(self) -> bool {
        matches!(self, Self::Auto | Self::All)
    }

    /// An ensemble's members, or else the method itself, each with its prior weight.
    pub(super) fn members(self) -> impl Iterator<Item = (&'static Entry, f64)> {
        REGISTER.iter().filter_map(move |entry| match (self, entry.place) {
            (Self::Auto | Self::All, InAuto(prior)) | (Self::All, InAll(prior)) => Some((entry, prior)),
            _ => (entry.method == self).then_some((entry, 1.0)),
        })
    }
}
