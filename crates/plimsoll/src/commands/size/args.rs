//! The flags that say what a size must achieve and which sizes are allowed.

use std::path::PathBuf;

use clap::Args;
use plimsoll_core::sizing::{Axis, MachineType, Price, Prices, Question, Setting, Target};
use plimsoll_io::FileError;
use plimsoll_io::catalog::{Selection, read_catalog};
use plimsoll_io::table::TableOptions;

/// Shared by `size`, `profile` and `plan`.
#[derive(Debug, Clone, Args)]
pub(crate) struct QuestionArgs {
    /// What a size must achieve, such as 'ops_per_s>=5000' or 'p99_ms<=20'; repeatable
    #[arg(long = "target", value_name = "METRIC>=VALUE")]
    pub(crate) targets: Vec<Target>,
    /// The allowed values of an input, as LOW:HIGH[:STEP] or a list, such as memory=128Mi:2Gi; repeatable
    #[arg(long, value_name = "NAME=VALUES")]
    pub(crate) vary: Vec<Axis>,
    /// An input that you cannot choose, such as iops=1200; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    pub(crate) given: Vec<Setting>,
    /// The price of one unit for an hour, such as cpu=0.03; repeatable [default: a core costs 1, and so do 8 GiB]
    #[arg(long = "price", value_name = "NAME=PRICE")]
    pub(crate) prices: Vec<Price>,
    /// The least accepted chance that the typical run meets every target [default: 0.9]
    #[arg(long, value_name = "CHANCE", value_parser = plimsoll_core::units::parse_share)]
    pub(crate) confidence: Option<f64>,
}

impl QuestionArgs {
    /// The metrics that the targets name.
    pub(crate) fn metrics(&self) -> Vec<String> {
        self.targets.iter().map(|target| target.metric.clone()).collect()
    }

    pub(crate) fn question(&self) -> Question {
        let usual = Question::default();
        Question {
            targets: self.targets.clone(),
            vary: self.vary.clone(),
            given: self.given.clone(),
            prices: Prices(self.prices.clone()),
            confidence: self.confidence.unwrap_or(usual.confidence),
            ..usual
        }
    }
}

/// Shared by `size` and `plan`.
#[derive(Debug, Clone, Args)]
pub(crate) struct CatalogArgs {
    /// Choose among the machine types in this price list
    #[arg(long, value_name = "FILE")]
    pub(crate) catalog: Option<PathBuf>,
    /// The catalogue's column of prices [default: the on-demand price of the whole machine]
    #[arg(long, value_name = "NAME", requires = "catalog")]
    price_column: Option<String>,
    /// Allow only these types, by name, family or pattern, such as n2,'*-highmem-*'
    #[arg(long = "machine", value_name = "NAMES", value_delimiter = ',', requires = "catalog")]
    machines: Vec<String>,
    /// The region whose prices to use, where the catalogue has several
    #[arg(long, value_name = "NAME", requires = "catalog")]
    region: Option<String>,
}

impl CatalogArgs {
    pub(crate) fn read(&self, options: &TableOptions) -> Result<Option<Vec<MachineType>>, FileError> {
        let selection = Selection {
            price_column: self.price_column.clone(),
            machines: self.machines.clone(),
            region: self.region.clone(),
        };
        self.catalog.as_ref().map(|path| read_catalog(path, &selection, options)).transpose()
    }
}
