//! How a workload performs, learned from its runs.
//!
//! [`Model::fit`] takes each metric through the same steps. It encodes the inputs (`features`), pools repeats
//! (`sample`), sets outliers aside (`screen`), cross-validates the candidate methods (`estimator`, `trial`),
//! weights them (`selection`, `blend`), and learns from their held-out errors how far to trust the result
//! (`calibration`). A saved model has the types in `stored`.

mod blend;
mod bottleneck;
mod calibration;
mod caveat;
mod correction;
mod drift;
mod error;
mod estimate;
mod estimator;
mod evidence;
mod features;
mod fitted;
mod measured;
mod metric;
mod prediction;
mod range;
mod report;
mod runs;
mod sample;
mod screen;
mod selection;
mod settings;
mod stored;
mod surface;
#[cfg(test)]
mod tests;
mod trial;

pub use bottleneck::is_better_low;
pub use drift::{Comparison, Drift, DriftRegion, MetricDrift, Verdict};
pub use error::{ModelError, SettingError};
pub use estimate::{Estimate, Scale};
pub use evidence::{Curve, Evidence, ExpectedRun, MetricEvidence};
pub use fitted::{MIN_RUNS, Model};
pub use plimsoll_learn::stored::Storable;
pub use prediction::{MetricPredictions, Prediction, Predictions};
pub use range::{InputRange, Measured};
pub use report::{Candidate, Errors, FitReport, MetricReport, Submodel};
pub use runs::{CPU_USED, HARDWARE, Run, Runs, Status};
pub use settings::{FitSettings, Method, Submodelling, Transform};
pub use stored::StoredModel;
