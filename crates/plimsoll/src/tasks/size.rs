//! `size`.

use std::path::PathBuf;

use plimsoll_core::sizing::{Question, Sizing};
use plimsoll_io::catalog::{Selection, read_catalog};

use super::{Columns, Common, Control, Error, ModelSource, RequestError, Stage};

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
    let model = source.load(columns, (&metrics(&question), question.hardware.as_deref()), common, control)?;
    let mut sizing =
        control.stage(Stage::Sizing, || question.answer(&*model).map_err(|error| source.blame(error)))?;
    sizing.warnings.extend(model.warnings_about(|metric| question.asks_about(metric)));
    Ok(sizing)
}
