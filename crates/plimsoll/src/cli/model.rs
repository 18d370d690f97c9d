//! The flags of `fit`, `predict`, `drift` and `evaluate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plimsoll_core::evaluation::{EvaluationSettings, evaluate};
use plimsoll_core::model::{Method, Submodelling, Transform};
use plimsoll_core::units::{Choice, parse_pair, parse_share};

use super::context::{Context, Outcome};
use super::values::choice;
use crate::tasks::{
    self, Columns, DriftRequest, EvaluateRequest, FitRequest, Fitting, ModelSource, Points, PredictRequest,
    Study, WithModel,
};

const FITTING: &str = "Fitting a table of runs";

/// Which columns of a table of runs are what.
#[derive(Args)]
pub(super) struct ColumnArgs {
    /// A column that was measured; repeatable [default: the last column that can be a result]
    #[arg(long = "metric", value_name = "COLUMN", value_delimiter = ',', help_heading = FITTING)]
    metrics: Vec<String>,
    /// The columns that were set [default: all others, less those that look like results]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = FITTING)]
    inputs: Vec<String>,
}

impl From<ColumnArgs> for Columns {
    fn from(ColumnArgs { metrics, inputs }: ColumnArgs) -> Self {
        Self { metrics, inputs }
    }
}

/// How to learn from the runs.
#[derive(Args)]
pub(super) struct MethodArgs {
    /// How to learn
    #[arg(id = "model_method", long = "method", value_name = "METHOD", help_heading = FITTING)]
    #[arg(value_parser = choice::<Method>(), default_value = Fitting::default().method.name())]
    method: Method,
    /// Give each region of the inputs its own model [default: auto, or none for a named method]
    #[arg(long, value_name = "BASIS", help_heading = FITTING)]
    #[arg(value_parser = choice::<Submodelling>())]
    submodels: Option<Submodelling>,
    /// Whether to work on logarithms
    #[arg(long, value_parser = choice::<Transform>(), default_value = Fitting::default().transform.name(), help_heading = FITTING)]
    transform: Transform,
    /// Folds of the cross-validation
    #[arg(long, value_name = "N", default_value_t = Fitting::default().folds, help_heading = FITTING)]
    folds: usize,
    /// Values to search, such as cost=1,10,100; repeatable. SVR has kernel, cost, gamma, epsilon, degree and
    /// offset; sub-models have overlap=average|merge
    #[arg(long, value_name = "NAME=VALUES", value_parser = parse_pair, help_heading = FITTING)]
    set: Vec<(String, String)>,
    /// Favour recent runs: a run counts half as much as one this many rows later
    #[arg(long, value_name = "RUNS", help_heading = FITTING)]
    half_life: Option<usize>,
}

impl From<MethodArgs> for Fitting {
    fn from(MethodArgs { method, submodels, transform, folds, set, half_life }: MethodArgs) -> Self {
        Self { method, submodels, transform, folds, set, half_life }
    }
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  plimsoll fit runs.csv --metric ops_per_s --out model.json
  plimsoll fit runs.csv --method svr --submodels output --transform none --set cost=1,10,100
  plimsoll fit model.json new-runs.csv --half-life 20 --out model.json")]
pub(super) struct FitArgs {
    /// Tables with a row for each run, the oldest first. The first may be a saved model, for the runs in it
    #[arg(required = true, value_name = "RUNS")]
    tables: Vec<PathBuf>,
    /// What the runs ran on, or which of several kinds to fit [default: the table's hardware column]
    #[arg(long, value_name = "TEXT")]
    hardware: Option<String>,
    #[command(flatten)]
    columns: ColumnArgs,
    #[command(flatten)]
    method: MethodArgs,
}

impl FitArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { tables, hardware, columns, method } = self;
        let (out, common) = (context.out.clone(), context.common.clone());
        let request =
            FitRequest { tables, hardware, columns: columns.into(), fitting: method.into(), out, common };
        let WithModel { report, model, runs } = context.run(|control| tasks::fit(&request, control))?;
        let report = context.worded(report);
        context.show_with(&report, |control| {
            let fit = request.fitting.settings(&request.common, control)?;
            let studies = EvaluationSettings {
                fit,
                methods: Vec::new(),
                timed: false,
                learning_curve: true,
                noise: false,
            };
            Ok((&report, model.evidence(&runs)?, evaluate(&runs, None, &studies)))
        })
    }
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  plimsoll predict model.json points.csv
  printf 'cpu,memory_mib,iops\\n0.5,384,1200\\n' | plimsoll predict model.json - --level 0.99")]
pub(super) struct PredictArgs {
    /// A saved model, or a table of runs to fit first
    model: PathBuf,
    /// A table with a row for each size to predict. Columns that the model does not use are ignored
    points: PathBuf,
    /// The chance that one new run lies in its interval
    #[arg(long, default_value_t = PredictRequest::default().level, value_name = "CHANCE", value_parser = parse_share)]
    level: f64,
    #[command(flatten)]
    columns: ColumnArgs,
}

impl PredictArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { model, points, level, columns } = self;
        let (model, points, common) =
            (ModelSource::File(model), Points::File(points), context.common.clone());
        let request = PredictRequest { model, points, level, columns: columns.into(), common };
        context.save_and_show(&context.answer(tasks::predict, &request)?)
    }
}

#[derive(Args)]
#[command(after_help = "\
With --out, what has drifted is recalibrated and the model is saved. Spread eight runs or more over the sizes.

Examples:
  plimsoll drift model.json this-week.csv
  plimsoll drift model.json arm-runs.csv --hardware 'Graviton 3' --out arm-model.json")]
pub(super) struct DriftArgs {
    /// A saved model
    model: PathBuf,
    /// A table of new runs
    runs: PathBuf,
    /// What the new runs ran on, or which of several kinds to check [default: the table's hardware column]
    #[arg(long, value_name = "TEXT")]
    hardware: Option<String>,
}

impl DriftArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { model, runs, hardware } = self;
        let request =
            DriftRequest { model, runs, hardware, out: context.out.clone(), common: context.common.clone() };
        let WithModel { report, model, runs } = context.run(|control| tasks::drift(&request, control))?;
        let report = context.worded(report);
        context.show_with(&report, |_| Ok((&report, model.evidence(&runs)?)))
    }
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  plimsoll evaluate runs.csv --metric ops_per_s
  plimsoll evaluate runs.csv --skip methods,noise
  plimsoll evaluate train.csv --test test.csv --method ann --submodels output --compare svr,ann --time")]
pub(super) struct EvaluateArgs {
    /// A table with a row for each run
    #[arg(value_name = "RUNS")]
    table: PathBuf,
    /// Other runs to judge on [default: folds of RUNS]
    #[arg(long, value_name = "RUNS")]
    test: Option<PathBuf>,
    /// The methods to put side by side, named as for --method [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = Method::parse)]
    compare: Vec<Method>,
    /// Studies to leave out, for a quicker answer
    #[arg(long, value_name = "STUDY", value_delimiter = ',', value_parser = choice::<Study>())]
    skip: Vec<Study>,
    /// Also time a fit with each method. Unlike the other figures, times change from run to run
    #[arg(long)]
    time: bool,
    #[command(flatten)]
    columns: ColumnArgs,
    #[command(flatten)]
    method: MethodArgs,
}

impl EvaluateArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { table, test, compare, skip, time, columns, method } = self;
        let (columns, fitting, common) = (columns.into(), method.into(), context.common.clone());
        let request = EvaluateRequest { table, test, compare, skip, time, columns, fitting, common };
        context.save_and_show(&context.answer(tasks::evaluate, &request)?)
    }
}
