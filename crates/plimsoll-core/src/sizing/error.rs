//! Why a sizing question cannot be answered.

use super::MAX_CANDIDATES;
use crate::model::ModelError;

/// Why a sizing question cannot be answered. That no size is enough is an answer, not an error.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum SizingError {
    /// There is nothing to aim for.
    #[error("there is no target; add one, such as ‹target='{0}>=100'›")]
    NoTarget(String),
    /// The question names something that the runs do not have.
    #[error("the model has no {kind} named {name:?}; it has {}{}", known.join(", "), if *.kind == "metric" { ". A saved model has those that fit was given" } else { "" })]
    Unknown {
        /// `input` or `metric`.
        kind: &'static str,
        /// What was asked for.
        name: String,
        /// What there is.
        known: Vec<String>,
    },
    /// An input that is not a resource varies in the runs, and the question leaves it open.
    #[error(
        "{name} varies in the runs ({measured}), so the size depends on it; fix it with ‹given={name}=VALUE›, let it be chosen with ‹vary={name}›, or leave it out of the fit with ‹inputs›"
    )]
    Unsettled {
        /// The input.
        name: String,
        /// Its measured values or range.
        measured: String,
    },
    /// The runs come from several kinds of hardware, and the question names none of them.
    #[error(
        "the runs come from several kinds of hardware ({0}); name one with size's ‹hardware=NAME›, or with ‹given=hardware=NAME›"
    )]
    SeveralKindsOfHardware(String),
    /// An input is given or varied more than once.
    #[error("{0} is set twice; keep one ‹given› or ‹vary› for it")]
    SetTwice(String),
    /// A value is of the wrong kind, or a category that no run has.
    #[error("{name} cannot be {value:?}; the runs have {measured}")]
    BadValue {
        /// The input.
        name: String,
        /// What was asked for.
        value: String,
        /// Its measured values or range.
        measured: String,
    },
    /// Each of these inputs is fixed.
    #[error("there is nothing to choose; name one of {} with ‹vary›", .0.join(", "))]
    NothingToChoose(Vec<String>),
    /// A size leaves an input open.
    #[error("the size {size} lacks {name}; add {name}=VALUE to it")]
    Incomplete {
        /// The size as far as it is given.
        size: String,
        /// The input.
        name: String,
    },
    /// An amount of memory cannot be converted.
    #[error("the unit of {0} is unknown; end the column's name in one, as in {0}_mib")]
    UnknownUnit(String),
    /// Two inputs are both CPU, or both memory.
    #[error("{0} and another input are the same kind of resource, so this is not one container's size")]
    RepeatedResource(String),
    /// No open input is something that a machine has.
    #[error("a catalogue needs a model with CPU or memory among the inputs to choose")]
    NothingForCatalog,
    /// Every machine type is too small or too large.
    #[error("no machine type lies in the measured or allowed range; widen the filter or ‹vary›")]
    NoMachineInRange,
    /// Today's size is given as amounts, beside a catalogue.
    #[error("with a catalogue, ‹current› is the name of a machine type")]
    CurrentIsNoMachine,
    /// Today's machine type is not listed.
    #[error(
        "‹current› {0:?} is neither amounts such as cpu=2,memory=4Gi nor a type in the catalogue as filtered"
    )]
    UnknownMachine(String),
    /// The paper's strategy is asked to choose among machine types.
    #[error("the paper's strategy searches CPU and memory apart, so it cannot use a catalogue")]
    PaperWithCatalog,
    /// The space is too large to search.
    #[error(
        "there are over {MAX_CANDIDATES} candidate sizes; fix some inputs with ‹given›, or give ‹vary› larger steps"
    )]
    TooManyCandidates,
    /// The model could not give an estimate.
    #[error(transparent)]
    Estimate(#[from] ModelError),
    /// A search is asked about this metric at a size that it did not cover.
    #[error("the search has no estimate of {0} outside the allowed sizes")]
    NoEstimate(String),
}

impl SizingError {
    /// Whether other options would mend it.
    pub fn is_usage(&self) -> bool {
        !matches!(self, Self::Estimate(_) | Self::NoEstimate(_))
    }
}
