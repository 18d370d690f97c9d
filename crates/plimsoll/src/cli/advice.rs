//! The flags that say what a fleet's advice must keep, beside its risks.

use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;
use plimsoll_core::sizing::{Setting, Target};
use plimsoll_core::units::ParseError;

use crate::tasks::{ModelSource, ModelledWorkload};

const MODELS: &str = "Performance targets";

/// A value for one workload's model, written `WORKLOAD:VALUE`, or for every model.
#[derive(Clone)]
struct Scoped<T>(Option<String>, T);

impl<T: FromStr> FromStr for Scoped<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        match text.split_once(':').filter(|(name, _)| !name.contains(['<', '>', '='])) {
            Some((name, value)) => Ok(Self(Some(name.to_owned()), value.parse()?)),
            None => Ok(Self(None, text.parse()?)),
        }
    }
}

fn of<T: Clone>(workload: &str, all: &[Scoped<T>]) -> Vec<T> {
    let own = all.iter().filter(|one| one.0.as_ref().is_none_or(|name| name == workload));
    own.map(|one| one.1.clone()).collect()
}

fn parse_model(text: &str) -> Result<(String, PathBuf), ParseError> {
    let pair = text.split_once('=').filter(|(name, file)| !name.is_empty() && !file.is_empty());
    pair.map(|(name, file)| (name.to_owned(), file.into()))
        .ok_or_else(|| ParseError(format!("{text:?} is not WORKLOAD=FILE, such as shop/web=runs.csv")))
}

#[derive(Args)]
pub(super) struct AdviceArgs {
    /// Let requests part from the limits that they equal, and give requests to pods that have none
    #[arg(long)]
    pub(super) change_qos: bool,
    /// A saved model or a table of runs of one replica of this workload (repeatable)
    #[arg(long = "model", value_name = "WORKLOAD=FILE", value_parser = parse_model, requires = "targets", help_heading = MODELS)]
    models: Vec<(String, PathBuf)>,
    /// What each modelled workload must keep, such as 'p99_ms<=20', or one of them, as in 'shop/web:p99_ms<=20'
    #[arg(long = "target", value_name = "TARGET", requires = "models", help_heading = MODELS)]
    targets: Vec<Scoped<Target>>,
    /// A model's input that cannot be chosen, such as one replica's rate=200; it may start with WORKLOAD: too
    #[arg(long, value_name = "NAME=VALUE", requires = "models", help_heading = MODELS)]
    given: Vec<Scoped<Setting>>,
}

impl AdviceArgs {
    pub(super) fn models(&self) -> Vec<ModelledWorkload> {
        let modelled = |name: &String, model| ModelledWorkload {
            name: name.clone(),
            model,
            targets: of(name, &self.targets),
            given: of(name, &self.given),
        };
        let scopes = self.targets.iter().map(|one| &one.0).chain(self.given.iter().map(|one| &one.0));
        // The task refuses these, where dropping them would drop a target in silence.
        let lacking = scopes.flatten().filter(|name| self.models.iter().all(|model| model.0 != **name));
        let files =
            self.models.iter().map(|(name, file)| modelled(name, Some(ModelSource::File(file.clone()))));
        lacking.map(|name| modelled(name, None)).chain(files).collect()
    }
}
