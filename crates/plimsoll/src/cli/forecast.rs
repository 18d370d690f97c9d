//! The flags of `forecast` and `backtest`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plimsoll_core::forecast::{Country, Method};
use plimsoll_core::plan::Cover;
use plimsoll_core::units::{Choice, Step, parse_share};
use plimsoll_io::source::export::save_forecast;

use super::context::{Context, Outcome};
use super::source::SourceArgs;
use super::values::choice;
use crate::tasks::{self, BacktestRequest, BacktestResult, Calendar, ForecastRequest, Protocol};

/// Shared by `forecast` and `plan`.
#[derive(Args)]
pub(super) struct AheadArgs {
    /// How far to look ahead, as in 1h, 24h, 7d or 6mo
    #[arg(long, value_name = "DURATION")]
    pub(super) horizon: Option<Step>,
    /// How to forecast; auto is an ensemble, and svr is Kar's thesis
    #[arg(long, default_value = Method::default().name(), value_parser = choice::<Method>())]
    pub(super) method: Method,
    #[command(flatten)]
    pub(super) calendar: CalendarArgs,
}

/// The flags of every command that forecasts.
#[derive(Args)]
pub(super) struct CalendarArgs {
    /// Allow for this country's public holidays, as in US or DE
    #[arg(long, value_name = "COUNTRY")]
    holidays: Option<Country>,
    /// A table of your own events, past and coming: name, start, and optionally end and effect (+30% or x2)
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
}

impl From<CalendarArgs> for Calendar {
    fn from(CalendarArgs { holidays, events }: CalendarArgs) -> Self {
        Self { holidays, events }
    }
}

#[derive(Args)]
#[command(after_help = "\
Without --horizon, it looks as far ahead as the autocorrelation says this demand can be predicted.
--out saves a CSV table, or Parquet or JSON if the name ends in .parquet or .json.

Examples:
  plimsoll forecast examples/synthetic-requests.csv --horizon 24h --timezone Europe/Berlin
  plimsoll forecast usage.csv --horizon 1y --step 1mo --cover peak --events events.csv
  plimsoll forecast jobs.swf --by cluster --horizon 24h --quantile 0.99 --out forecast.csv")]
pub(super) struct ForecastArgs {
    #[command(flatten)]
    ahead: AheadArgs,
    /// What to forecast in each step
    #[arg(long, default_value = ForecastRequest::default().cover.name(), value_parser = choice::<Cover>())]
    cover: Cover,
    /// Chance that a step's demand lies inside its interval
    #[arg(long, value_name = "SHARE", default_value_t = ForecastRequest::default().level, value_parser = parse_share)]
    level: f64,
    /// Also give these quantiles, as in 0.75,0.99
    #[arg(long, value_name = "SHARE", value_delimiter = ',', value_parser = parse_share)]
    quantile: Vec<f64>,
    #[command(flatten)]
    source: SourceArgs,
}

impl ForecastArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self {
            ahead: AheadArgs { horizon, method, calendar },
            cover,
            level,
            quantile: quantiles,
            source,
        } = self;
        let (source, calendar, common) = (source.into(), calendar.into(), context.common.clone());
        let request = ForecastRequest { source, horizon, method, calendar, cover, level, quantiles, common };
        let answer = context.answer(tasks::forecast, &request)?;
        context.save_table_and_show(&answer, |path| Ok(save_forecast(path, &answer)?))
    }
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  plimsoll backtest examples/synthetic-requests.csv --horizon 24h --method auto,robust,theta
  plimsoll backtest google-2011/ --protocol thesis --step 2m --by cluster --cluster-method thesis --clusters 6")]
pub(super) struct BacktestArgs {
    /// How far to look ahead [default: as far as the autocorrelation says]
    #[arg(long, value_name = "DURATION")]
    horizon: Option<Step>,
    /// The methods to try, beside last and seasonal
    #[arg(long, default_value = Method::default().name(), value_delimiter = ',', value_parser = choice::<Method>())]
    method: Vec<Method>,
    #[command(flatten)]
    calendar: CalendarArgs,
    /// What to forecast in each step
    #[arg(long, default_value = BacktestRequest::default().cover.name(), value_parser = choice::<Cover>())]
    cover: Cover,
    /// How many moments to forecast from, in the last fifth of the history
    #[arg(long, value_name = "COUNT", default_value_t = BacktestRequest::default().origins)]
    origins: usize,
    /// Refit at only every Nth origin, to save time
    #[arg(long, value_name = "N", default_value_t = BacktestRequest::default().refit_every)]
    refit_every: usize,
    /// Chance that a step's demand lies inside its interval
    #[arg(long, value_name = "SHARE", default_value_t = BacktestRequest::default().level, value_parser = parse_share)]
    level: f64,
    /// Run a published evaluation instead
    #[arg(long, conflicts_with_all = ["method", "origins", "refit_every", "level", "cover", "holidays", "events"], value_parser = choice::<Protocol>())]
    protocol: Option<Protocol>,
    #[command(flatten)]
    source: SourceArgs,
}

impl BacktestArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { horizon, method: methods, calendar, cover, origins, refit_every, level, protocol, source } =
            self;
        let (source, calendar, common) = (source.into(), calendar.into(), context.common.clone());
        let request = BacktestRequest {
            source,
            horizon,
            methods,
            calendar,
            cover,
            origins,
            refit_every,
            level,
            protocol,
            common,
        };
        match context.run(|control| tasks::backtest(&request, control))? {
            BacktestResult::Rolling(answer) => context.save_and_show(&context.worded(answer)),
            BacktestResult::Thesis(answer) => context.save_and_show(&context.worded(answer)),
        }
    }
}
