//! The offered rates that a search may try.

use std::str::FromStr;

use plimsoll_core::Value;
use plimsoll_core::sizing::{Axis, is_offered_rate_name};
use plimsoll_core::units::{ParseError, tidy};

/// Neighbouring rates differ by this ratio, or by more where there would be over this many.
const STEP: f64 = 1.005;
const MAX_STEPS: f64 = 990.0;

/// The range in which to find a rate, written `NAME=LOW:HIGH`, or `LOW:HIGH` for `rate`.
#[derive(Debug, Clone, PartialEq)]
pub struct RateRange {
    name: String,
    low: f64,
    high: f64,
}

impl RateRange {
    /// Rates a small ratio apart. They are whole, as most tools need, unless the range starts below one.
    pub fn axis(&self) -> Axis {
        let span = (self.high / self.low).ln();
        let steps = (span / STEP.ln()).ceil().min(MAX_STEPS);
        let rounded = |step: u32| {
            let rate = self.low * (span * f64::from(step) / steps).exp();
            let unit = 10f64.powf(rate.log10().floor() - 2.0).max(if self.low < 1.0 { 0.0 } else { 1.0 });
            tidy((rate / unit).round() * unit).clamp(self.low, self.high)
        };
        let mut rates: Vec<f64> =
            [self.low].into_iter().chain((1..steps as u32).map(rounded)).chain([self.high]).collect();
        rates.dedup();
        Axis { name: self.name.clone(), values: rates.into_iter().map(Value::Number).collect() }
    }
}

impl FromStr for RateRange {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let malformed =
            || ParseError(format!("{text:?} is not a range of rates above zero, such as rate=10:20000"));
        let named = if text.contains('=') { text.to_owned() } else { format!("rate={text}") };
        let is_range = text.matches(':').count() == 1 && !text.contains(',');
        let Axis { name, values } = named.parse::<Axis>().ok().filter(|_| is_range).ok_or_else(malformed)?;
        // By this name, other commands know the column for the load, and not for a setting to choose.
        if !is_offered_rate_name(&name) {
            return Err(ParseError(format!(
                "{name} does not name a rate of requests; call it rate, rps, qps or tps, and give the load tool that rate"
            )));
        }
        match (values.first().and_then(Value::number), values.last().and_then(Value::number)) {
            (Some(low), Some(high)) if 0.0 < low && low < high => Ok(Self { name, low, high }),
            _ => Err(malformed()),
        }
    }
}
