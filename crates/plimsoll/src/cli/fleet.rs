//! The flags that name a fleet and say how to size it.

use std::path::PathBuf;

use clap::Args;
use plimsoll_core::sizing::Price;
use plimsoll_core::units::{Step, parse_share};

use super::advice::AdviceArgs;
use super::prometheus::AccessArgs;
use super::source::ReadingArgs;
use crate::tasks::{Common, FleetSource, RightsizeRequest};

const CLUSTER: &str = "Kubernetes";

/// The flags of every command that sizes a fleet.
#[derive(Args)]
pub(super) struct FleetArgs {
    /// Tables of use over time, such as timestamp,name,cpu,memory_mib, or the URL of a Prometheus that has
    /// kube-state-metrics [default: the cluster that kubectl uses]
    #[arg(value_name = "FLEET")]
    paths: Vec<PathBuf>,
    /// How long the amounts stay
    #[arg(long, value_name = "DURATION", default_value_t = RightsizeRequest::default().horizon)]
    horizon: Step,
    /// The share of steps in which use may pass a CPU request
    #[arg(long, value_name = "SHARE", default_value_t = RightsizeRequest::default().risk, value_parser = parse_share)]
    risk: f64,
    /// The chance that use passes a memory limit within the horizon
    #[arg(long, value_name = "CHANCE", default_value_t = RightsizeRequest::default().memory_risk, value_parser = parse_share)]
    memory_risk: f64,
    /// The price of one unit for an hour, such as cpu=0.03; repeatable [default: core-hours, with 8 GiB counted as one core]
    #[arg(long = "price", value_name = "NAME=PRICE")]
    prices: Vec<Price>,
    /// Read only this column of a table (repeatable)
    #[arg(long = "column", value_name = "NAME")]
    columns: Vec<String>,
    /// Length of a step [default: a table's own; 5m for Prometheus]
    #[arg(long, value_name = "DURATION")]
    step: Option<Step>,

    /// The cluster's kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's own account]
    #[arg(long, value_name = "FILE", help_heading = CLUSTER)]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long, value_name = "NAME", help_heading = CLUSTER)]
    context: Option<String>,
    /// Only this namespace (repeatable) [default: all]
    #[arg(short, long = "namespace", value_name = "NAME", value_delimiter = ',', help_heading = CLUSTER)]
    namespaces: Vec<String>,
    /// Only the namespaces with these labels, such as team=shop,env!=test
    #[arg(long, value_name = "SELECTOR", help_heading = CLUSTER)]
    namespace_selector: Option<String>,
    /// The cluster's Prometheus: a URL, or a service as NAMESPACE/NAME:PORT [default: looked for]
    #[arg(long, value_name = "ADDRESS", help_heading = CLUSTER)]
    prometheus: Option<String>,
    #[command(flatten)]
    advice: AdviceArgs,
    #[command(flatten)]
    access: AccessArgs,
    #[command(flatten)]
    reading: ReadingArgs,
}

impl FleetArgs {
    pub(super) fn request(self, common: &Common) -> RightsizeRequest {
        let Self { paths, horizon, risk, memory_risk, prices, columns, step, .. } = self;
        let source = FleetSource {
            paths,
            step,
            columns,
            kubeconfig: self.kubeconfig,
            context: self.context,
            namespaces: self.namespaces,
            namespace_selector: self.namespace_selector,
            prometheus_address: self.prometheus,
            prometheus: self.access.into(),
            reading: self.reading.into(),
            cpu_peaks: false,
        };
        RightsizeRequest {
            source,
            horizon,
            risk,
            memory_risk,
            prices,
            change_qos: self.advice.change_qos,
            models: self.advice.models(),
            common: common.clone(),
        }
    }
}
