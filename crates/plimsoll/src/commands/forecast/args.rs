//! The flags of every command that forecasts.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use plimsoll_core::forecast::{ForecastSettings, Method};
use plimsoll_core::series::Demand;
use plimsoll_core::units::Step;

use crate::context::Context;

#[derive(Args, Debug, Clone)]
pub(crate) struct ForecastArgs {
    /// How far to look ahead, as in 1h, 24h or 7d
    #[arg(long, value_name = "DURATION")]
    pub(crate) horizon: Option<Step>,
    /// How to forecast; auto is an ensemble, and svr is Kar's thesis
    #[arg(long, default_value = "auto", value_parser = method_parser())]
    pub(crate) method: Method,
}

impl ForecastArgs {
    pub(crate) fn settings(&self, demand: &Demand, context: &Context) -> ForecastSettings {
        ForecastSettings {
            method: self.method,
            horizon: self.horizon.map(Step::seconds),
            timezone: demand.zone.clone().unwrap_or_else(|| context.tables.zone().clone()),
            seed: context.seed,
        }
    }
}

pub(super) fn method_parser() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(Method::NAMES.map(|(_, name)| name)).try_map(|name| name.parse::<Method>())
}
