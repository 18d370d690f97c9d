//! What will demand be, and how sure is that?
//!
//! A series becomes a `History`, from which `Case`s are drawn: what was known at an origin about a step some lead
//! ahead. Members are fitted to earlier cases and tried on later ones. Those forward errors weigh the members, size
//! the intervals, and are reported as the past error.
//!
//! Past errors say nothing of what has not happened yet. `outage`, `change`, `leak` and `short_history` cover that.
//!
//! Weeks and months ahead are `long`'s, which follows a trend and seasons. `effects` adds holidays and events to either.

mod answer;
mod backtest;
mod blend;
mod calendar;
mod case;
mod caveat;
mod change;
mod distribution;
mod effects;
mod error;
mod event;
mod fallback;
mod forecaster;
mod growth;
mod history;
mod holidays;
mod knots;
mod leak;
mod long;
pub(crate) mod many;
mod members;
mod origins;
mod outage;
mod past_error;
mod predictability;
mod profile;
mod queue;
mod recent;
mod reconcile;
mod settings;
mod short_history;
mod spread;
mod window;

pub use answer::{DemandForecast, ForecastPoint, Parts, SeriesForecast, forecast_demand};
pub use backtest::{
    Backtest, BacktestSettings, LeadScores, MethodScores, MethodSummary, ProtocolScores, Scores,
    SeriesBacktest, ThesisBacktest, ThesisMetrics, ThesisSeries, backtest, first_origin, thesis_backtest,
    thesis_training_end,
};
pub use distribution::{Forecast, MemberWeight};
pub use error::{ForecastError, MAX_LEADS};
pub use event::{Event, EventEffect};
pub use holidays::Country;
pub use many::Skipped;
pub use members::Method;
pub use origins::{forecast, rolling};
pub use past_error::PastError;
pub use predictability::{Cycle, Predictability};
pub use settings::ForecastSettings;

#[cfg(test)]
mod tests;
