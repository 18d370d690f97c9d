//! `rightsize`.

use plimsoll_core::fleet::{self, FleetAdvice, FleetSettings, WorkloadModel};
use plimsoll_core::sizing::{Price, Prices, Question, Setting, Target};
use plimsoll_core::units::Step;

use super::{Columns, Common, Control, Error, FleetSource, ModelSource, RequestError, Stage, size};

/// What [`rightsize`] is asked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RightsizeRequest {
    /// The workloads.
    pub source: FleetSource,
    /// How long the amounts stay.
    pub horizon: Step,
    /// The share of steps in which use may pass a CPU request.
    pub risk: f64,
    /// The chance that use passes a memory limit within the horizon.
    pub memory_risk: f64,
    /// What a core and memory cost for an hour.
    pub prices: Vec<Price>,
    /// Whether requests may part from the limits that they equal, and a pod without any may get some.
    pub change_qos: bool,
    /// The workloads that must also keep a target of performance.
    pub models: Vec<ModelledWorkload>,
    /// How to read tables.
    pub common: Common,
}

/// A workload whose performance has been measured.
#[derive(Debug, Clone, Default)]
pub struct ModelledWorkload {
    /// Its name, or enough of the parts to tell it from the others.
    pub name: String,
    /// How one replica performs. It must be given.
    pub model: Option<ModelSource>,
    /// What it must keep.
    pub targets: Vec<Target>,
    /// The model's inputs that cannot be chosen. A rate that is not given is inferred from the use of CPU.
    pub given: Vec<Setting>,
}

impl Default for RightsizeRequest {
    fn default() -> Self {
        let FleetSettings { risk, memory_risk, .. } = FleetSettings::default();
        let (source, prices, change_qos, models, common) = Default::default();
        Self { source, horizon: Step::WEEK, risk, memory_risk, prices, change_qos, models, common }
    }
}

impl RightsizeRequest {
    /// Checks the options, and loads or fits the models.
    pub(super) fn settings(&self, control: &Control<'_>) -> Result<FleetSettings, Error> {
        RequestError::share("risk", self.risk)?;
        RequestError::share("memory_risk", self.memory_risk)?;
        let prices = Prices(self.prices.clone());
        let model = |ModelledWorkload { name, model, targets, given }: &ModelledWorkload| {
            let model = model.as_ref().ok_or_else(|| RequestError::NoModelOf(name.clone()))?;
            let (targets, given, prices) = (targets.clone(), given.clone(), prices.clone());
            let question = Question { targets, given, prices, ..Question::default() };
            let served = model.served_at_rates(&Columns::default(), &self.common)?;
            let metrics = [size::metrics(&question), served].concat();
            let model = model.load(&Columns::default(), (&metrics, None), &self.common, control)?;
            Ok(WorkloadModel { name: name.clone(), model, question })
        };
        Ok(FleetSettings {
            horizon: self.horizon.seconds(),
            risk: self.risk,
            memory_risk: self.memory_risk,
            may_change_qos: self.change_qos,
            models: self.models.iter().map(model).collect::<Result<_, Error>>()?,
            prices,
            backtest: true,
            cancel: control.cancel.clone(),
        })
    }
}

/// Advises a CPU request, a memory request and a memory limit for each workload of a fleet.
pub fn rightsize(request: &RightsizeRequest, control: &Control<'_>) -> Result<FleetAdvice, Error> {
    let settings = request.settings(control)?;
    let mut fleet = request.source.read(&request.common, control)?;
    fleet.join_replicas();
    let mut advice = control.stage(Stage::Sizing, || fleet::rightsize(&fleet, &settings))?;
    for WorkloadModel { model, question, .. } in &settings.models {
        let uses_fit = !question.ignores_fit(&**model, None);
        advice.warnings.extend(model.warnings_about(|metric| uses_fit && question.asks_about(metric)));
    }
    Ok(advice)
}
