//! The flags that say how a table of runs becomes a model.

use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use plimsoll_core::model::{FitSettings, Method, Model, ModelError, Submodelling, Transform};
use plimsoll_core::units::{ParseError, canonical_name};
use plimsoll_io::measurements::{self, Named, Table};
use plimsoll_io::{FileError, Input};

use crate::context::{Context, Usage};

const FITTING: &str = "Fitting a table of runs";
const MAX_FOLDS: i64 = 100;

/// Which columns of a table of runs are what.
#[derive(Debug, Clone, Default, PartialEq, Args)]
pub(crate) struct ColumnArgs {
    /// A column that was measured; repeatable [default: the last column that can be a result]
    #[arg(long = "metric", value_name = "COLUMN", value_delimiter = ',', help_heading = FITTING)]
    pub(crate) metrics: Vec<String>,
    /// The columns that were set [default: all others, less those that look like results]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = FITTING)]
    pub(crate) inputs: Vec<String>,
}

impl ColumnArgs {
    /// Reads a table of runs, with `metrics` as well as those that the flags name.
    pub(crate) fn read(&self, input: Input, metrics: &[String], context: &Context) -> Result<Table> {
        let named = Named { metrics: [&self.metrics, metrics].concat(), inputs: self.inputs.clone() };
        Ok(measurements::read_runs(input, &named, &context.tables)?)
    }
}

/// How to learn from the runs.
#[derive(Debug, Clone, Default, PartialEq, Args)]
pub(crate) struct MethodArgs {
    /// How to learn [default: auto, a blend chosen by cross-validation]
    #[arg(id = "model_method", long = "method", value_name = "METHOD", help_heading = FITTING)]
    #[arg(value_parser = choice(Method::ALL, Method::name))]
    method: Option<Method>,
    /// Give each region of the inputs its own model [default: auto, or none for a named method]
    #[arg(long, value_name = "BASIS", help_heading = FITTING)]
    #[arg(value_parser = choice(Submodelling::ALL, Submodelling::name))]
    submodels: Option<Submodelling>,
    /// Whether to work on logarithms [default: auto]
    #[arg(long, value_parser = choice(Transform::ALL, Transform::name), help_heading = FITTING)]
    transform: Option<Transform>,
    /// Folds of the cross-validation [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(2..=MAX_FOLDS), help_heading = FITTING)]
    folds: Option<u8>,
    /// Values to search, such as cost=1,10,100; repeatable. SVR has kernel, cost, gamma, epsilon, degree and
    /// offset; sub-models have overlap=average|merge
    #[arg(long, value_name = "NAME=VALUES", value_parser = parse_setting, help_heading = FITTING)]
    set: Vec<(String, String)>,
    /// Favour recent runs: a run counts half as much as one this many rows later
    #[arg(long, value_name = "RUNS", value_parser = clap::value_parser!(u32).range(1..), help_heading = FITTING)]
    pub(super) half_life: Option<u32>,
}

/// Parses one of a list of names, which the help then shows.
fn choice<T>(all: &'static [T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: Copy + FromStr<Err = ParseError> + Send + Sync,
{
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(|text| text.parse::<T>())
}

fn parse_setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, values) = text.split_once('=').ok_or("write NAME=VALUES, such as cost=1,10,100")?;
    Ok((name.trim().to_owned(), values.trim().to_owned()))
}

impl MethodArgs {
    pub(crate) fn settings(&self, context: &Context) -> FitSettings {
        let usual = FitSettings::default();
        FitSettings {
            method: self.method.unwrap_or(usual.method),
            submodels: self.submodels,
            transform: self.transform.unwrap_or(usual.transform),
            folds: self.folds.map_or(usual.folds, usize::from),
            set: self.set.clone(),
            half_life: self.half_life.map(f64::from),
            seed: context.seed,
        }
    }

    /// Fits a table. `file` is what errors call it.
    pub(crate) fn fit(&self, file: &str, table: &Table, context: &Context) -> Result<Model> {
        match context.working("Fitting", || Model::fit(&table.runs, &self.settings(context))) {
            Ok(model) => Ok(model.with_warnings(&table.warnings)),
            Err(ModelError::Setting(problem)) => Err(Usage(problem).into()),
            Err(error) => Err(FileError::new(file, error).into()),
        }
    }
}

/// For commands that take either a saved model or a table of runs. Other methods are for `fit` to choose.
#[derive(Debug, Clone, Default, Args)]
pub(crate) struct ModelArgs {
    #[command(flatten)]
    pub(crate) columns: ColumnArgs,
}

impl ModelArgs {
    /// Loads a saved model, or fits the default method to a table with `metrics` among its metrics.
    pub(crate) fn load(&self, path: &Path, metrics: &[String], context: &Context) -> Result<Model> {
        self.load_for(None, path, metrics, context)
    }

    /// As [`Self::load`]. Of a table with runs from several kinds of hardware, it fits only those on `hardware`.
    pub(crate) fn load_for(
        &self,
        hardware: Option<&str>,
        path: &Path,
        metrics: &[String],
        context: &Context,
    ) -> Result<Model> {
        let input = Input::open(path)?;
        let file = input.name().to_owned();
        if !measurements::is_model(&input) {
            let mut table = self.columns.read(input, metrics, context)?;
            if let Some(hardware) = hardware {
                table.select_hardware(hardware, &file)?;
            }
            return MethodArgs::default().fit(&file, &table, context);
        }
        let model = measurements::load_model(input)?;
        let named: BTreeSet<String> = self.columns.inputs.iter().map(|name| canonical_name(name)).collect();
        if !named.is_empty() && named != BTreeSet::from_iter(model.runs().inputs.clone()) {
            return Err(Usage(format!(
                "{file} is a saved model, whose inputs are fixed; drop --inputs, or fit again"
            ))
            .into());
        }
        Ok(model)
    }
}
