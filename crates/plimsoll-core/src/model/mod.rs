//! How a workload performs, learned from its runs.
//!
//! [`Model::fit`] takes each metric through the same steps. It encodes the inputs (`features`), pools repeats
//! (`sample`), sets wild runs aside (`screen`), cross-validates the methods on offer (`recipe`, `trial`), weights
//! them (`contest`, `blend`), and learns from their held-out errors how far to trust the result (`spread`).

mod blend;
mod bottleneck;
mod caveat;
mod contest;
mod correction;
mod drift;
mod error;
mod estimate;
mod evidence;
mod features;
mod fitted;
mod measured;
mod prediction;
mod range;
mod recipe;
mod report;
mod runs;
mod sample;
mod screen;
mod selection;
mod settings;
mod spread;
mod surface;
#[cfg(test)]
mod tests;
mod trial;

pub use drift::{Comparison, Drift, DriftRegion, MetricDrift, Verdict};
pub use error::ModelError;
pub use estimate::{Estimate, Scale};
pub use evidence::{Curve, Evidence, ExpectedRun, MetricEvidence};
pub use fitted::{MIN_RUNS, Model};
pub use prediction::{MetricPredictions, Prediction, Predictions};
pub use range::{InputRange, Measured};
pub use report::{Candidate, Errors, FitReport, MetricReport, Submodel};
pub use runs::{HARDWARE, Run, Runs, Status};
pub use settings::{FitSettings, Method, Submodelling, Transform};
