//! The axes of a chart.

use plimsoll_core::units::Unit;
use serde_json::{Value as Json, json};

use super::{brief, merge, plain};

/// Four significant digits, with commas between thousands.
const HOVER_FORMAT: &str = ",.4~r";
/// Positive values that span more than this ratio are drawn by ratio.
const WIDE_RATIO: f64 = 30.0;

/// A name with its unit, where it does not end in that already: `cpu (cores)`.
pub(crate) fn labelled(name: &str) -> String {
    match Unit::of_name(name) {
        Some(unit) if !name.ends_with(&unit.symbol.to_lowercase()) => format!("{name} ({})", unit.symbol),
        _ => name.to_owned(),
    }
}

#[derive(Clone)]
pub(crate) struct Axis(pub(super) Json);

impl Axis {
    pub(crate) fn new(title: &str) -> Self {
        Self(json!({
            "type": "linear",
            "title": {"text": plain(title), "standoff": 10},
            "automargin": true,
            "gridcolor": "#edf0f3",
            "showline": true,
            "linecolor": "#c5cdd5",
            "zeroline": false,
            "hoverformat": HOVER_FORMAT,
            "exponentformat": "SI",
            "minexponent": 5,
            "separatethousands": true,
        }))
    }

    /// For a column of a table of runs: by ratio if its values call for that.
    pub(crate) fn of_column(name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(&labelled(name)).suited_to(values)
    }

    /// For times written as dates.
    pub(crate) fn dates(title: &str) -> Self {
        Self::new(title).with(json!({"type": "date", "hoverformat": "%a %Y-%m-%d %H:%M"}))
    }

    /// For names at the positions 0, 1, 2 and so on, so that two names that look alike stay apart.
    pub(crate) fn names<T: AsRef<str>>(title: &str, names: impl IntoIterator<Item = T>) -> Self {
        let names: Vec<String> = names.into_iter().map(|name| brief(name.as_ref())).collect();
        let positions: Vec<usize> = (0..names.len()).collect();
        let range = [-0.5, names.len() as f64 - 0.5];
        Self::new(title).with(json!({
            "tickvals": positions, "ticktext": names, "range": range, "showgrid": false, "ticklabelstandoff": 4,
        }))
    }

    /// Puts the first position at the top.
    pub(crate) fn downwards(mut self) -> Self {
        if let Some(range) = self.0["range"].as_array_mut() {
            range.reverse();
        }
        self
    }

    /// Goes by ratio if the values are positive and span a wide range.
    pub(crate) fn suited_to(self, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = values
            .into_iter()
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        if low > 0.0 && high > WIDE_RATIO * low {
            // Ticks at 1, 2 and 5 of each decade, or only at powers of ten where those would collide.
            let decades = (high / low).log10();
            let gap = if decades < 2.0 { json!("D2") } else { json!((decades / 6.0).ceil()) };
            self.with(json!({"type": "log", "tickformat": ",~r", "dtick": gap}))
        } else {
            self
        }
    }

    pub(crate) fn down_to_zero(self) -> Self {
        self.with(json!({"rangemode": "tozero"}))
    }

    /// For shares, shown as percentages.
    pub(crate) fn shares(self) -> Self {
        self.down_to_zero().with(json!({"tickformat": ".1~%", "hoverformat": ".1~%"}))
    }

    /// For whole numbers up to `most`, which get no ticks between them.
    pub(crate) fn counts(self, most: usize) -> Self {
        const MAX_TICKS: usize = 12;
        if most <= MAX_TICKS { self.with(json!({"dtick": 1})) } else { self }
    }

    /// A value's place along the axis, in a measure in which equal gaps look equal.
    pub(crate) fn place(&self, value: f64) -> f64 {
        if self.0["type"] == "log" { value.ln() } else { value }
    }

    fn with(mut self, more: Json) -> Self {
        merge(&mut self.0, more);
        self
    }
}
