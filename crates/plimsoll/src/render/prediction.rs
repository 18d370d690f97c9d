//! Predictions as text.

use plimsoll_core::Value;
use plimsoll_core::model::{MetricPredictions, Prediction, Predictions};
use plimsoll_core::units::readable;

use super::{Answer, Page, percent};

impl Answer for Predictions {
    fn describe(&self, page: &mut Page) {
        for MetricPredictions { metric, predictions, .. } in
            std::iter::once(&self.first).chain(&self.other_metrics)
        {
            page.heading(format!(
                "{metric} of the typical run, and the {} interval for one new run:",
                percent(self.level)
            ));
            let header = self.inputs.iter().map(String::as_str).chain([metric, "lower", "upper", ""]);
            let row = |(point, prediction): (&Vec<Value>, &Prediction)| {
                let figures = [prediction.value, prediction.lower, prediction.upper].map(readable);
                point
                    .iter()
                    .map(Value::to_string)
                    .chain(figures)
                    .chain([remark(prediction)])
                    .collect::<Vec<_>>()
            };
            page.table(&header.collect::<Vec<_>>(), self.points.iter().zip(predictions).map(row));
        }
    }
}

fn remark(prediction: &Prediction) -> String {
    let limit = prediction.binding.iter().map(|input| format!("limited by {input}"));
    limit.chain(prediction.extrapolated.then(|| "extrapolated".to_owned())).collect::<Vec<_>>().join("; ")
}
