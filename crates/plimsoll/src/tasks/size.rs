//! `size`.

use std::path::PathBuf;

use plimsoll_core::experiment::{Usage, check_binding};
use plimsoll_core::model::{CPU_USED, Status};
use plimsoll_core::sizing::{Question, Setting, Sizing};
use plimsoll_io::Input;
use plimsoll_io::catalog::{Selection, read_catalog};
use plimsoll_io::measurements::{Named, read_runs};

use super::{Columns, Common, Control, Error, ModelSource, RequestError, Stage};

/// The columns in which `profile` records what a run used.
const COUNTERS: [&str; 7] = [
    CPU_USED,
    "run_throttled_share",
    "run_peak_memory_mib",
    "run_read_iops",
    "run_write_iops",
    "run_read_bps",
    "run_write_bps",
];

/// A price list, and which of its machine types are allowed.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Catalog {
    /// The file. Without one, sizes are not tied to machine types.
    pub path: Option<PathBuf>,
    /// Its column of prices, the types to allow, and the region.
    pub selection: Selection,
}

impl Catalog {
    pub(super) fn check(&self) -> Result<(), RequestError> {
        let Selection { price_column, machines, region } = &self.selection;
        let given = [
            ("price_column", price_column.is_some()),
            ("machine", !machines.is_empty()),
            ("region", region.is_some()),
        ];
        RequestError::needs(&given, ("catalog", self.path.is_some()))
    }

    /// `question`, among this list's machine types.
    pub(super) fn complete(&self, question: &Question, common: &Common) -> Result<Question, Error> {
        self.check()?;
        RequestError::share("confidence", question.confidence)?;
        let catalog = self.path.as_ref().map(|path| read_catalog(path, &self.selection, &common.tables));
        Ok(Question { catalog: catalog.transpose()?, ..question.clone() })
    }
}

/// The metrics that a question's targets name.
pub(super) fn metrics(question: &Question) -> Vec<String> {
    question.targets.iter().map(|target| target.metric.clone()).collect()
}

/// What [`size`] is asked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SizeRequest {
    /// The model.
    pub model: ModelSource,
    /// The targets, the allowed sizes and their prices.
    pub question: Question,
    /// The machine types to choose among.
    pub catalog: Catalog,
    /// The columns of a table that is fitted first.
    pub columns: Columns,
    /// The seed, and how to read tables.
    pub common: Common,
}

/// Finds the cheapest allocation that meets the targets. That none does is a result, and no error.
pub fn size(request: &SizeRequest, control: &Control<'_>) -> Result<Sizing, Error> {
    let SizeRequest { model: source, question, catalog, columns, common } = request;
    let question = catalog.complete(question, common)?;
    let metrics = [metrics(&question), source.served_at_rates(columns, common)?].concat();
    let model = source.load(columns, (&metrics, question.hardware.as_deref()), common, control)?;
    let mut sizing =
        control.stage(Stage::Sizing, || question.answer(&*model).map_err(|error| source.blame(error)))?;
    let ignores_fit = sizing.load.is_some() && question.ignores_fit(&*model, None);
    sizing.warnings.extend(model.warnings_about(|metric| !ignores_fit && question.asks_about(metric)));
    let names = source.header(common)?;
    if let Some(input) = source.table()?.filter(|_| names.iter().any(|name| name == COUNTERS[0])) {
        check_binding(&mut sizing, &counters(input, &names, &model.runs().inputs, common)?);
    }
    Ok(sizing)
}

/// The inputs and counters of each run that succeeded, from a table that `profile` wrote.
fn counters(
    input: Input,
    columns: &[String],
    inputs: &[String],
    common: &Common,
) -> Result<Vec<(Vec<Setting>, Usage)>, Error> {
    let metrics = COUNTERS.map(String::from).into_iter().filter(|name| columns.contains(name)).collect();
    let runs = read_runs(input, &Named { metrics, inputs: inputs.to_vec() }, &common.tables)?.runs;
    let counted = runs.rows.iter().filter(|run| run.status == Status::Ok).map(|run| {
        let figure = |name: &str| run.metrics[runs.metrics.iter().position(|metric| metric == name)?];
        let [cpu, throttled_share, peak_memory_mib, io @ ..] = COUNTERS.map(figure);
        let settings = runs.inputs.iter().cloned().zip(run.inputs.iter().cloned());
        let settings = settings.map(|(name, value)| Setting { name, value }).collect();
        (settings, Usage { cpu, throttled_share, peak_memory_mib, io, ..Usage::default() })
    });
    Ok(counted.collect())
}
