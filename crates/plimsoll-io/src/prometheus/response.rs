//! The JSON of an answer to `/api/v1/query_range`.

use serde::{Deserialize, Deserializer};

use super::promql::Labels;

/// What every answer of the API is wrapped in. Go writes an empty list as `null`, hence the options.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Envelope {
    pub(super) status: String,
    pub(super) data: Option<Data>,
    pub(super) error: Option<String>,
    warnings: Option<Vec<String>>,
    infos: Option<Vec<String>>,
    /// VictoriaMetrics sets this when a storage node did not answer.
    is_partial: Option<bool>,
}

impl Envelope {
    fn warnings(&self) -> impl Iterator<Item = &String> {
        self.warnings.iter().chain(self.data.iter().flat_map(|data| &data.warnings)).flatten()
    }

    /// The warnings and the lesser remarks.
    pub(super) fn notes(&self) -> impl Iterator<Item = &String> {
        self.warnings().chain(self.infos.iter().flatten())
    }

    /// The server's words, if they say that the answer may lack data.
    ///
    /// A store that failed is reported as a warning in free text, so every warning counts that is not known to be harmless.
    pub(super) fn sign_of_partial_data(&self) -> Option<&str> {
        let is_empty = self.data.iter().flat_map(|data| &data.result).all(Vec::is_empty);
        // Thanos says this of a time before its oldest data. An empty answer is a gap, and understates nothing.
        let is_gap = |warning: &str| is_empty && warning.contains("No StoreAPIs matched");
        let warning = self.warnings().map(String::as_str).find(|text| !is_annotation(text) && !is_gap(text));
        warning.or((self.is_partial == Some(true)).then_some("isPartial is true"))
    }
}

/// Whether a warning is the PromQL engine's remark on the query, or its count of the remarks that it left out.
fn is_annotation(warning: &str) -> bool {
    ["PromQL info", "PromQL warning"].iter().any(|start| warning.starts_with(start))
        || warning.ends_with("annotations omitted")
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Data {
    pub(super) result_type: String,
    pub(super) result: Option<Vec<Stream>>,
    /// Where Thanos's manual puts them.
    warnings: Option<Vec<String>>,
}

/// One series. A native histogram has no `values`.
#[derive(Deserialize)]
pub(super) struct Stream {
    #[serde(default)]
    pub(super) metric: Labels,
    values: Option<Vec<(f64, Number)>>,
}

impl Stream {
    /// Each sample's time in Unix seconds, and its value.
    pub(super) fn samples(&self) -> impl Iterator<Item = (f64, f64)> {
        self.values.iter().flatten().map(|(time, number)| (*time, number.0))
    }
}

/// A value, which the API writes as a string so that it can be `NaN` or `+Inf`.
struct Number(f64);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&str>::deserialize(deserializer)?;
        text.parse().map(Self).map_err(serde::de::Error::custom)
    }
}
