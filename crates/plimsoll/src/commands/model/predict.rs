//! `plimsoll predict`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plimsoll_core::model::{MetricPredictions, ModelError, Prediction, Predictions};
use plimsoll_core::units::{canonical_name, parse_share, readable};
use plimsoll_core::{Value, Warning};
use plimsoll_io::{FileError, Input, measurements};

use super::ModelArgs;
use crate::context::{Context, Outcome};
use crate::render::{Answer, Page, percent};

#[derive(Args)]
#[command(after_help = "\
Examples:
  plimsoll predict model.json points.csv
  printf 'cpu,memory_mib,iops\\n0.5,384,1200\\n' | plimsoll predict model.json - --level 0.99")]
pub(crate) struct PredictArgs {
    /// A saved model, or a table of runs to fit first
    model: PathBuf,
    /// A table with a row for each size to predict. Columns that the model does not use are ignored
    points: PathBuf,
    /// The chance that one new run lies in its interval
    #[arg(long, default_value_t = 0.9, value_name = "CHANCE", value_parser = parse_share)]
    level: f64,
    #[command(flatten)]
    source: ModelArgs,
}

impl PredictArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let model = self.source.load(&self.model, &[], context)?;
        let points = measurements::read_points(Input::open(&self.points)?, model.runs(), &context.tables)?;
        let metrics: Vec<String> =
            self.source.columns.metrics.iter().map(|name| canonical_name(name)).collect();
        match model.predict(&metrics, points, self.level) {
            Err(error @ ModelError::NegativeAmount { .. }) => {
                Err(FileError::new(self.points.display(), error).into())
            }
            predictions => context.save_and_show(&predictions?),
        }
    }
}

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

    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

fn remark(prediction: &Prediction) -> String {
    let limit = prediction.binding.iter().map(|input| format!("limited by {input}"));
    limit.chain(prediction.extrapolated.then(|| "extrapolated".to_owned())).collect::<Vec<_>>().join("; ")
}
