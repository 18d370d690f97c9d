//! Every command, as a function from a request to a result.
//!
//! The command line, `serve` and the rest of this library only fill in these requests. A request
//! starts from its `Default`, and a result serialises to the command's JSON.
//!
//! ```
//! use plimsoll::tasks::{self, BacktestRequest, Control};
//!
//! let mut request = BacktestRequest::default();
//! request.source.paths.push("samples/synthetic-requests.csv".into());
//! request.horizon = Some("3h".parse()?);
//! request.origins = 5;
//!
//! let result = tasks::backtest(&request, &Control::default())?;
//! assert_eq!(serde_json::to_value(&result)?["series"][0]["resource"], "requests_per_s");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Messages name an option between angle quotes, as in ‹risk› or ‹cover=mean›, and each front end
//! spells that in its own way. Later releases keep the functions, the requests' fields and the results'
//! JSON. The Rust types inside a result belong to the internal crates, and may change.

#[cfg(feature = "cluster")]
mod apply;
#[cfg(feature = "cli")]
mod containers;
mod control;
mod demand;
mod error;
mod fleet;
mod forecast;
mod gitops;
mod model;
mod pack;
mod plan;
mod plan_queue;
mod production;
#[cfg(unix)]
mod profile;
mod prometheus;
mod reading;
mod rightsize;
mod simulate;
mod size;
mod source;
mod usage;

pub use plimsoll_core::Cancel;
pub use plimsoll_core::demand::Basis;
pub use plimsoll_core::experiment::Warmup;
pub use plimsoll_core::forecast::{Country, Method as ForecastMethod};
pub use plimsoll_core::model::{Method as ModelMethod, Submodelling, Transform};
pub use plimsoll_core::pack::Loss;
pub use plimsoll_core::plan::{Cover, DemandUnit};
pub use plimsoll_core::sizing::Strategy;
pub use plimsoll_core::users::Method as ClusterMethod;
pub use plimsoll_io::source::Format;
pub use plimsoll_io::table::{DateOrder, DecimalMark, TableOptions};
pub use plimsoll_kube::Pods;
pub use plimsoll_kube::manifests::Place;
#[cfg(unix)]
pub use plimsoll_profile::{
    Capture, Event, Hooks, HttpLoad, Job, Neighbour, RateRange, Server, Subject, Template, Tool,
};

#[cfg(feature = "cluster")]
pub use self::apply::{ApplyRequest, UndoRequest, apply, undo};
pub use self::control::{Control, Stage};
pub use self::demand::{
    DemandRequest, MergeRequest, SummarizeRequest, UsersRequest, demand, merge, summarize, users,
};
pub use self::error::{Error, RequestError};
pub use self::fleet::FleetSource;
pub use self::forecast::{
    BacktestRequest, BacktestResult, Calendar, ForecastRequest, Protocol, backtest, forecast,
};
pub use self::gitops::{EditRequest, edit_manifests};
pub use self::model::{
    Columns, DriftRequest, EvaluateRequest, FitRequest, Fitting, ModelSource, Points, PredictRequest, Study,
    WithModel, drift, evaluate, fit, predict,
};
pub use self::pack::{PackRequest, pack};
pub use self::plan::{History, PlanRequest, plan};
pub use self::production::Production;
#[cfg(unix)]
pub use self::profile::{DesignName, Driver, ProfileRequest, profile};
pub use self::prometheus::PrometheusSource;
#[cfg(feature = "serve")]
pub(crate) use self::prometheus::{as_url, read_secret, read_text};
pub use self::reading::Reading;
pub use self::rightsize::{ModelledWorkload, RightsizeRequest, rightsize};
pub use self::simulate::{SimulateRequest, simulate};
pub use self::size::{Catalog, SizeRequest, size};
pub use self::source::{By, DemandSource};
pub use self::usage::{UsageRequest, usage};

/// The chance that an interval holds, unless a request says otherwise.
const LEVEL: f64 = 0.9;

/// What every request has.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Common {
    /// Seeds everything random. The same request gives the same result at any number of threads.
    pub seed: u64,
    /// How to read tables. Its zone is also that of daily cycles.
    pub tables: TableOptions,
}

impl Default for Common {
    fn default() -> Self {
        Self { seed: 1, tables: TableOptions::default() }
    }
}
