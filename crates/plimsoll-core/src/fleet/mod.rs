//! Requests and limits for many workloads, each with its reason.
//!
//! A source fills in a [`Fleet`]. The rules that plans use draft each [`Workload`]'s amounts, which evidence of
//! kills, throttling or too little history overrides. A model may raise them. Each pod's drafts are then fitted
//! to its autoscaler, its QoS class and its namespace's LimitRanges.

mod advise;
mod amount;
mod answer;
mod autoscaler;
mod backtest;
mod caveat;
mod controller;
mod latency;
mod limits;
pub mod nodes;
mod pod;
mod replicas;
mod rules;
mod settings;
mod table;
mod workload;

use std::collections::HashSet;

use rayon::prelude::*;

pub use self::advise::rightsize;
pub use self::answer::{
    AutoscalerAdvice, Backtested, ControllerAdvice, FleetAdvice, Reason, Total, Verdict, WorkloadAdvice,
};
use self::caveat::Caveat;
pub use self::caveat::FleetError;
pub use self::controller::{
    Autoscaler, Bound, Bounds, Controller, PlacedPod, Quota, ScalingTarget, TargetValue,
};
pub use self::settings::{FleetSettings, WorkloadModel};
pub use self::workload::{Container, ContainerRole, Kill, Resources, Usage, UsageOutline, Workload};
use crate::Warning;
use crate::series::Demand;

/// Many workloads, and what a cluster says around them.
#[derive(Debug, Clone, Default)]
pub struct Fleet {
    /// The containers or machines.
    pub workloads: Vec<Workload>,
    /// What the containers belong to.
    pub controllers: Vec<Controller>,
    /// The cluster's nodes.
    pub nodes: Vec<nodes::Node>,
    /// Its namespaces' quotas.
    pub quotas: Vec<Quota>,
    /// The labels of a table that are known to name pods.
    pub pod_names: HashSet<String>,
    /// What was skipped or assumed while reading.
    pub warnings: Vec<Warning>,
}

impl Fleet {
    /// The workloads that a table's series describe.
    pub fn from_table(demand: Demand) -> Result<Self, FleetError> {
        // Without its kills, a workload that was killed would be given less.
        let left_out = demand.warnings.iter().filter(|warning| warning.code == "label_left_out");
        let kills =
            left_out.flat_map(|warning| warning.message.split(' ')).find(|word| table::names_kills(word));
        if let Some(column) = kills {
            return Err(FleetError::KillsAsText(column.to_owned()));
        }
        let (mut workloads, unused) = Workload::gather(demand.series)?;
        let now = workloads.iter().filter_map(Workload::end).max().unwrap_or_default();
        workloads.par_iter_mut().for_each(|workload| workload.replicas *= workload.running_share(now));
        let mut warnings = demand.warnings;
        warnings.extend((!unused.is_empty()).then(|| Warning::from(Caveat::UnusedColumns(unused))));
        Ok(Self { workloads, warnings, ..Self::default() })
    }
}
