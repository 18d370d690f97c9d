//! `plimsoll evaluate`

mod text;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use plimsoll_core::evaluation::{EvaluationSettings, evaluate};
use plimsoll_core::model::{Method, ModelError};
use plimsoll_io::{FileError, Input, measurements};

use super::model::{ColumnArgs, MethodArgs};
use crate::context::{Context, Outcome, Usage};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Compare methods on a table of runs, and say where the model errs and whether more runs would help
    Evaluate(EvaluateArgs),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let Self::Evaluate(args) = self;
        args.run(context)
    }
}

/// A part of the evaluation that takes many fits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Study {
    /// The methods side by side
    Methods,
    /// The learning curve
    Learning,
    /// The effect of wrong measurements
    Noise,
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  plimsoll evaluate runs.csv --metric ops_per_s
  plimsoll evaluate runs.csv --skip methods,noise
  plimsoll evaluate train.csv --test test.csv --method ann --submodels output --compare svr,ann --time")]
pub(crate) struct EvaluateArgs {
    /// A table with a row for each run
    #[arg(value_name = "RUNS")]
    table: PathBuf,
    /// Other runs to judge on [default: folds of RUNS]
    #[arg(long, value_name = "RUNS")]
    test: Option<PathBuf>,
    /// The methods to put side by side, named as for --method [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    compare: Vec<Method>,
    /// Studies to leave out, for a quicker answer
    #[arg(long, value_name = "STUDY", value_delimiter = ',')]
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
    fn settings(&self, context: &Context) -> Result<EvaluationSettings, Usage> {
        let wants = |study| !self.skip.contains(&study);
        let methods = match (wants(Study::Methods), self.compare.is_empty()) {
            (true, true) => Method::ALL.to_vec(),
            (true, false) => self.compare.clone(),
            (false, true) if !self.time => Vec::new(),
            (false, _) => {
                return Err(Usage(
                    "--compare and --time need the study that --skip methods leaves out".to_owned(),
                ));
            }
        };
        Ok(EvaluationSettings {
            fit: self.method.settings(context),
            methods,
            timed: self.time,
            learning_curve: wants(Study::Learning),
            noise: wants(Study::Noise),
        })
    }

    fn run(self, context: &Context) -> Result<Outcome> {
        let settings = self.settings(context)?;
        let input = Input::open(&self.table)?;
        let mut files = input.name().to_owned();
        let mut table = self.columns.read(input, &[], context)?;
        let mut test = None;
        if let Some(path) = &self.test {
            let input = Input::open(path)?;
            files = format!("{files} and {}", input.name());
            let other = measurements::read_more_runs(input, &table.runs, &context.tables)?;
            other.require_hardware_like(&table.runs, &files)?;
            table.warnings.extend(other.warnings);
            test = Some(other.runs);
        }
        let mut evaluation =
            match context.working("Evaluating", || evaluate(&table.runs, test.as_ref(), &settings)) {
                Ok(evaluation) => evaluation,
                Err(ModelError::Setting(problem)) => return Err(Usage(problem).into()),
                Err(error) => return Err(FileError::new(&files, error).into()),
            };
        evaluation.ignored = table.ignored;
        evaluation.warnings.splice(..0, table.warnings);
        context.save_and_show(&evaluation)
    }
}
