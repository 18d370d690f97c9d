//! `fit`, `predict`, `drift` and `evaluate`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use plimsoll_core::evaluation::{self, Evaluation, EvaluationSettings};
use plimsoll_core::model::{
    Drift, FitReport, FitSettings, MIN_RUNS, Method, Model, ModelError, Predictions, Runs, Status,
    Submodelling, Transform,
};
use plimsoll_core::sizing::{Setting, is_offered_rate_name, is_throughput_name};
use plimsoll_core::units::canonical_name;
use plimsoll_io::Input;
use plimsoll_io::measurements::{self, Named, Table};
use plimsoll_io::table::TableReader;
use serde::Serialize;
use strum::VariantArray;

use super::{Common, Control, Error, LEVEL, RequestError, Stage};

const MAX_FOLDS: usize = 100;

/// Which columns of a table of runs are what.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Columns {
    /// The columns that were measured. By default, the last that can be a result.
    pub metrics: Vec<String>,
    /// The columns that were set. By default all others, less those that look like results.
    pub inputs: Vec<String>,
}

impl Columns {
    /// Reads a table of runs, with `metrics` as well as those that are named here.
    fn read(&self, input: Input, metrics: &[String], common: &Common) -> Result<Table, Error> {
        let named = Named { metrics: [&self.metrics, metrics].concat(), inputs: self.inputs.clone() };
        Ok(measurements::read_runs(input, &named, &common.tables)?)
    }

    /// Those that were given.
    pub(super) fn given(&self) -> [(&'static str, bool); 2] {
        [("metric", !self.metrics.is_empty()), ("inputs", !self.inputs.is_empty())]
    }
}

/// How to learn from runs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fitting {
    /// The method.
    pub method: Method,
    /// Without a choice, the default method tries sub-models and a named one is global.
    pub submodels: Option<Submodelling>,
    /// Whether to work on logarithms.
    pub transform: Transform,
    /// The folds of cross-validation.
    pub folds: usize,
    /// Settings of the method by name, each with a comma-separated list of values to search.
    pub set: Vec<(String, String)>,
    /// A run counts half as much as one that was recorded this many rows later.
    pub half_life: Option<usize>,
}

impl Default for Fitting {
    fn default() -> Self {
        let FitSettings { method, submodels, transform, folds, set, .. } = FitSettings::default();
        Self { method, submodels, transform, folds, set, half_life: None }
    }
}

impl Fitting {
    pub(crate) fn settings(&self, common: &Common, control: &Control<'_>) -> Result<FitSettings, Error> {
        let Self { method, submodels, transform, folds, set, half_life } = self.clone();
        RequestError::count("folds", folds, 2..=MAX_FOLDS)?;
        RequestError::count("half_life", half_life.unwrap_or(1), 1..=u32::MAX as usize)?;
        let (half_life, cancel) = (half_life.map(|runs| runs as f64), control.cancel.clone());
        Ok(FitSettings { method, submodels, transform, folds, set, half_life, seed: common.seed, cancel })
    }

    /// Fits a table. `file` is what errors call it.
    fn fit(&self, file: &str, table: &Table, common: &Common, control: &Control<'_>) -> Result<Model, Error> {
        let settings = self.settings(common, control)?;
        let fit = || Model::fit(&table.runs, &settings).map_err(|error| in_file(file, error));
        Ok(control.stage(Stage::Fitting, fit)?.with_warnings(&table.warnings))
    }
}

fn in_file(file: &str, error: ModelError) -> Error {
    if error.is_usage() { error.into() } else { Error::about(file, error) }
}

/// Where a model comes from.
#[derive(Clone)]
#[non_exhaustive]
pub enum ModelSource {
    /// A saved model, or a table of runs to fit with the default method.
    File(PathBuf),
    /// A model that [`fit`] gave.
    Fitted(Arc<Model>),
}

impl Default for ModelSource {
    fn default() -> Self {
        Self::File(PathBuf::new())
    }
}

impl std::fmt::Debug for ModelSource {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path().fmt(out)
    }
}

impl ModelSource {
    pub(crate) fn path(&self) -> Option<&PathBuf> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    /// `error`, with the name of the file if there is one.
    pub(super) fn blame(&self, error: impl Into<Error>) -> Error {
        match self.path() {
            Some(path) => Error::about(path.display(), error),
            None => error.into(),
        }
    }

    /// The header and rows of a table of runs. A pipe can be read only once, and a saved model has none.
    pub(super) fn table(&self) -> Result<Option<Input>, Error> {
        let input = self.path().filter(|path| path.is_file()).map(|path| Input::open(path)).transpose()?;
        Ok(input.filter(|input| !measurements::is_model(input)))
    }

    /// The columns of a table of runs that may be what a replica serves, so that they are fitted as metrics.
    pub(super) fn throughputs(
        &self,
        columns: &Columns,
        rate_input: Option<&str>,
        common: &Common,
    ) -> Result<Vec<String>, Error> {
        let Some(input) = self.table()? else { return Ok(Vec::new()) };
        let table = TableReader::new(input, &common.tables)?;
        let offered = rate_input.and_then(|name| table.find(name));
        let others = table.columns().iter().enumerate().filter(|(index, _)| Some(*index) != offered);
        let names = others.map(|(_, column)| column.name.clone());
        Ok(names.filter(|name| is_throughput_name(name) && !columns.inputs.contains(name)).collect())
    }

    /// The names of a table's columns.
    pub(super) fn header(&self, common: &Common) -> Result<Vec<String>, Error> {
        let table = self.table()?.map(|input| TableReader::new(input, &common.tables)).transpose()?;
        Ok(table.iter().flat_map(TableReader::columns).map(|column| column.name.clone()).collect())
    }

    /// As [`Self::throughputs`], if the table has an offered rate: they then show whether a run kept up.
    pub(super) fn served_at_rates(&self, columns: &Columns, common: &Common) -> Result<Vec<String>, Error> {
        let is_offered = |name: &String| is_offered_rate_name(name) && !is_throughput_name(name);
        if self.header(common)?.iter().any(is_offered) {
            self.throughputs(columns, None, common)
        } else {
            Ok(Vec::new())
        }
    }

    /// The model. A table is fitted with `metrics` among its metrics, and only its runs on `hardware`.
    pub(super) fn load(
        &self,
        columns: &Columns,
        (metrics, hardware): (&[String], Option<&str>),
        common: &Common,
        control: &Control<'_>,
    ) -> Result<Arc<Model>, Error> {
        let input = match self {
            Self::File(path) => Input::open(path)?,
            Self::Fitted(model) => return Ok(model.clone()),
        };
        let file = input.name().to_owned();
        if !measurements::is_model(&input) {
            let mut table = columns.read(input, metrics, common)?;
            hardware.map(|hardware| table.select_hardware(hardware, &file)).transpose()?;
            let Runs { inputs, rows, .. } = &table.runs;
            let succeeded = rows.iter().filter(|run| run.status == Status::Ok).count();
            let has_rates = !metrics.is_empty() && inputs.iter().any(|name| is_offered_rate_name(name));
            if has_rates && (1..MIN_RUNS).contains(&succeeded) {
                return Ok(Arc::new(Model::unfitted(&table.runs).with_warnings(&table.warnings)));
            }
            return Fitting::default().fit(&file, &table, common, control).map(Arc::new);
        }
        let model = measurements::load_model(input)?;
        let named: BTreeSet<String> = columns.inputs.iter().map(|name| canonical_name(name)).collect();
        if !named.is_empty() && named != BTreeSet::from_iter(model.runs().inputs.clone()) {
            return Err(Error::about(file, RequestError::SavedColumns("inputs")));
        }
        Ok(Arc::new(model))
    }
}

/// A report, with the model and the runs that it is about. It serialises as the report alone.
#[derive(Serialize)]
#[serde(transparent)]
#[non_exhaustive]
pub struct WithModel<R> {
    /// The report.
    pub report: R,
    /// The model.
    #[serde(skip)]
    pub model: Arc<Model>,
    /// The runs.
    #[serde(skip)]
    pub runs: Runs,
}

/// What [`fit`] is asked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct FitRequest {
    /// Tables with a row for each run, the oldest first. The first may be a saved model, for the runs in it.
    pub tables: Vec<PathBuf>,
    /// What the runs ran on, or which of several kinds to fit.
    pub hardware: Option<String>,
    /// Which columns are what.
    pub columns: Columns,
    /// How to learn.
    pub fitting: Fitting,
    /// Where to save the model.
    pub out: Option<PathBuf>,
    /// The seed, and how to read tables.
    pub common: Common,
}

/// Learns how a workload performs from its runs.
pub fn fit(request: &FitRequest, control: &Control<'_>) -> Result<WithModel<FitReport>, Error> {
    let FitRequest { tables, hardware, columns, fitting, out, common } = request;
    let (first, later) = tables.split_first().ok_or(RequestError::Missing("a table of runs"))?;
    let first = Input::open(first)?;
    let mut file = first.name().to_owned();
    let mut table = if measurements::is_model(&first) {
        RequestError::refuse(&columns.given(), RequestError::SavedColumns)
            .map_err(|error| Error::about(&file, error))?;
        let model = measurements::load_model(first)?;
        if model.is_recalibrated() && fitting.half_life.is_none() {
            return Err(RequestError::Recalibrated(file).into());
        }
        Table { runs: model.runs().clone(), ..Table::default() }
    } else {
        columns.read(first, &[], common)?
    };
    for path in later {
        let input = Input::open(path)?;
        file = format!("{file} and {}", input.name());
        let more = measurements::read_more_runs(input, &table.runs, &common.tables)?;
        table.append(more, &file)?;
    }
    hardware.clone().map(|hardware| table.set_hardware(hardware, &file)).transpose()?;
    let model = fitting.fit(&file, &table, common, control)?;
    out.as_ref().map(|path| measurements::save_model(path, &model)).transpose()?;
    let mut report = model.report();
    report.ignored = table.ignored;
    Ok(WithModel { report, runs: model.runs().clone(), model: model.into() })
}

/// The sizes to predict.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Points {
    /// A table with a row for each. Columns that the model does not use are ignored.
    File(PathBuf),
    /// Each with a value for every input.
    Listed(Vec<Vec<Setting>>),
}

/// What [`predict`] is asked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PredictRequest {
    /// The model.
    pub model: ModelSource,
    /// The sizes.
    pub points: Points,
    /// The chance that one new run lies in its interval.
    pub level: f64,
    /// The metrics to predict, and the columns of a table that is fitted first.
    pub columns: Columns,
    /// The seed, and how to read tables.
    pub common: Common,
}

impl Default for PredictRequest {
    fn default() -> Self {
        let (model, columns, common) = Default::default();
        Self { model, points: Points::Listed(Vec::new()), level: LEVEL, columns, common }
    }
}

/// Predicts a workload's performance at given sizes, with intervals.
pub fn predict(request: &PredictRequest, control: &Control<'_>) -> Result<Predictions, Error> {
    let PredictRequest { model, points, level, columns, common } = request;
    RequestError::share("level", *level)?;
    let model = model.load(columns, (&[], None), common, control)?;
    let in_order = |point: &Vec<Setting>| {
        let value = |input: &String| {
            let setting = point.iter().find(|setting| setting.name == *input);
            setting
                .map(|setting| setting.value.clone())
                .ok_or_else(|| RequestError::MissingInput(input.clone()))
        };
        model.runs().inputs.iter().map(value).collect()
    };
    let values = match points {
        Points::File(path) => measurements::read_points(Input::open(path)?, model.runs(), &common.tables)?,
        Points::Listed(points) => points.iter().map(in_order).collect::<Result<_, _>>()?,
    };
    let metrics: Vec<String> = columns.metrics.iter().map(|name| canonical_name(name)).collect();
    model.predict(&metrics, values, *level).map_err(|error| match (points, &error) {
        (Points::File(path), ModelError::NegativeAmount { .. }) => Error::about(path.display(), error),
        _ => error.into(),
    })
}

/// What [`drift`] is asked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct DriftRequest {
    /// A saved model.
    pub model: PathBuf,
    /// A table of new runs.
    pub runs: PathBuf,
    /// What they ran on, or which of several kinds to check.
    pub hardware: Option<String>,
    /// Where to save the model, with whatever has drifted recalibrated.
    pub out: Option<PathBuf>,
    /// How to read tables.
    pub common: Common,
}

/// Says whether a saved model still holds on new runs.
pub fn drift(request: &DriftRequest, control: &Control<'_>) -> Result<WithModel<Drift>, Error> {
    let model = measurements::load_model(Input::open(&request.model)?)?;
    let input = Input::open(&request.runs)?;
    let file = input.name().to_owned();
    let mut table = measurements::read_more_runs(input, model.runs(), &request.common.tables)?;
    match request.hardware.clone() {
        Some(hardware) if table.runs.inputs != model.runs().inputs => table.set_hardware(hardware, &file)?,
        named => table.runs.hardware = named.or(table.runs.hardware),
    }
    table.require_hardware_like(model.runs(), &file)?;
    let blame = |error| Error::about(&file, error);
    let mut report = control.stage(Stage::Evaluating, || model.drift(&table.runs).map_err(blame))?;
    report.warnings.extend(table.warnings);
    if let Some(path) = &request.out {
        let recalibrated =
            control.stage(Stage::Fitting, || model.recalibrated(&table.runs).map_err(blame))?;
        measurements::save_model(path, &recalibrated)?;
        report.recalibrated = true;
    }
    Ok(WithModel { report, model: model.into(), runs: table.runs })
}

/// A part of an evaluation that takes many fits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, VariantArray, strum::IntoStaticStr, strum::EnumMessage)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Study {
    /// The methods side by side.
    Methods,
    /// The learning curve.
    Learning,
    /// The effect of wrong measurements.
    Noise,
}

/// What [`evaluate`] is asked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct EvaluateRequest {
    /// A table with a row for each run.
    pub table: PathBuf,
    /// Other runs to judge on. By default, folds of the table.
    pub test: Option<PathBuf>,
    /// The methods to put side by side. By default, all.
    pub compare: Vec<Method>,
    /// Studies to leave out.
    pub skip: Vec<Study>,
    /// Whether to time a fit with each method.
    pub time: bool,
    /// Which columns are what.
    pub columns: Columns,
    /// How to learn.
    pub fitting: Fitting,
    /// The seed, and how to read tables.
    pub common: Common,
}

/// Compares methods on runs, and says where the model errs and whether more runs would help.
pub fn evaluate(request: &EvaluateRequest, control: &Control<'_>) -> Result<Evaluation, Error> {
    let EvaluateRequest { table, test, compare, skip, time, columns, fitting, common } = request;
    let wants = |study| !skip.contains(&study);
    RequestError::conflicts(
        &[("compare", !compare.is_empty()), ("time", *time)],
        ("skip=methods", !wants(Study::Methods)),
    )?;
    let settings = EvaluationSettings {
        fit: fitting.settings(common, control)?,
        methods: if compare.is_empty() && wants(Study::Methods) { Method::VARIANTS } else { compare }
            .to_vec(),
        timed: *time,
        learning_curve: wants(Study::Learning),
        noise: wants(Study::Noise),
    };
    let input = Input::open(table)?;
    let mut files = input.name().to_owned();
    let mut table = columns.read(input, &[], common)?;
    let mut held_out = None;
    if let Some(path) = test {
        let input = Input::open(path)?;
        files = format!("{files} and {}", input.name());
        let other = measurements::read_more_runs(input, &table.runs, &common.tables)?;
        other.require_hardware_like(&table.runs, &files)?;
        table.warnings.extend(other.warnings);
        held_out = Some(other.runs);
    }
    let mut evaluation = control.stage(Stage::Evaluating, || {
        evaluation::evaluate(&table.runs, held_out.as_ref(), &settings)
            .map_err(|error| in_file(&files, error))
    })?;
    evaluation.ignored = table.ignored;
    evaluation.warnings.splice(..0, table.warnings);
    Ok(evaluation)
}
