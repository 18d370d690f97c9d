//! One request or limit while the rules set it.

use super::Reason;

/// Use is held in single precision, whose error must not round an amount up.
const PRECISION: f64 = 1e-6;

/// An amount, and the last rule that moved it. It starts as today's.
#[derive(Debug, Clone)]
pub(super) struct Amount {
    pub(super) value: Option<f64>,
    pub(super) today: Option<f64>,
    /// It is advised in whole millicores or MiB.
    steps_per_unit: f64,
    why: Reason,
}

impl Amount {
    pub(super) fn cores(field: &'static str, today: Option<f64>) -> Self {
        Self { steps_per_unit: 1000.0, ..Self::mib(field, today) }
    }

    pub(super) fn mib(field: &'static str, today: Option<f64>) -> Self {
        let why = Reason { field, rule: "", reason: String::new() };
        Self { value: today, today, steps_per_unit: 1.0, why }
    }

    /// Today's amount may lie between two steps, as `1G` does, and is then kept as it is.
    fn rounded_up(&self, value: f64) -> f64 {
        let rounded = (value * self.steps_per_unit * (1.0 - PRECISION)).ceil() / self.steps_per_unit;
        if self.today == Some(value) { value } else { rounded }
    }

    pub(super) fn set(&mut self, value: Option<f64>, rule: &'static str, reason: impl Into<String>) {
        self.value = value.map(|value| self.rounded_up(value));
        (self.why.rule, self.why.reason) = (rule, reason.into());
    }

    pub(super) fn keep(&mut self, rule: &'static str, reason: &str) {
        self.set(self.today, rule, reason);
    }

    /// Raises it, or sets it if it is unset.
    pub(super) fn at_least(&mut self, value: Option<f64>, rule: &'static str, reason: impl Into<String>) {
        if value > self.value && value.map(|value| self.rounded_up(value)) > self.value {
            self.set(value, rule, reason);
        }
    }

    /// Raises it, but leaves it unset if it is, since no limit is higher than any.
    pub(super) fn raise(&mut self, value: Option<f64>, rule: &'static str, reason: impl Into<String>) {
        self.at_least(self.value.and(value), rule, reason);
    }

    /// Lowers it to `value`, and says whether it had to.
    pub(super) fn at_most(&mut self, value: f64, rule: &'static str, reason: &str) -> bool {
        let is_above = self.value > Some(value);
        if is_above {
            let whole = (value * self.steps_per_unit * (1.0 + f64::EPSILON)).floor() / self.steps_per_unit;
            self.set(Some(whole), rule, reason);
        }
        is_above
    }

    pub(super) fn reason(&self) -> Option<Reason> {
        let is_telling = self.value.is_some() || self.why.rule != "no_usage";
        (!self.why.rule.is_empty() && is_telling).then(|| self.why.clone())
    }
}
