//! The flags of Prometheus as a source.

use std::path::PathBuf;

use clap::Args;
use plimsoll_core::units::{Step, parse_pair};

use super::values::choice;
use crate::tasks::{Pods, PrometheusSource};

const HEADING: &str = "Prometheus";

#[derive(Args)]
pub(super) struct PrometheusArgs {
    /// Any PromQL, such as 'sum(rate(http_requests_total[2m]))'
    #[arg(long, value_name = "PROMQL", help_heading = HEADING)]
    query: Option<String>,
    /// PromQL that gives CPU demand, in cores
    #[arg(long, value_name = "PROMQL", help_heading = HEADING)]
    cpu_query: Option<String>,
    /// PromQL that gives memory demand, in bytes
    #[arg(long, value_name = "PROMQL", help_heading = HEADING)]
    memory_query: Option<String>,
    /// PromQL that gives GPU demand, in GPUs
    #[arg(long, value_name = "PROMQL", help_heading = HEADING)]
    gpu_query: Option<String>,
    /// Read the CPU and memory of each container of each workload in this Kubernetes namespace
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    namespace: Option<String>,
    /// How a workload's pods become one series [default: busiest; sum in a plan of nodes]
    #[arg(long, value_name = "HOW", value_parser = choice::<Pods>(), help_heading = HEADING)]
    pods: Option<Pods>,
    #[command(flatten)]
    access: AccessArgs,
}

/// The flags of every command that reads Prometheus.
#[derive(Args)]
pub(super) struct AccessArgs {
    /// Read only this workload, as web or deployment/web (repeatable)
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    workload: Vec<String>,
    /// A label that the containers' series must have, such as cluster=prod (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_pair, help_heading = HEADING)]
    label: Vec<(String, String)>,
    /// How far back to read, instead of --from [default: 14d]
    #[arg(long, value_name = "DURATION", help_heading = HEADING)]
    history: Option<Step>,
    /// Time between the evaluations that give a step its mean and peak; at least the scrape interval
    #[arg(long, value_name = "DURATION", default_value_t = PrometheusSource::default().resolution, help_heading = HEADING)]
    resolution: Step,
    /// File with a bearer token [default: $PLIMSOLL_PROMETHEUS_TOKEN]
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    prometheus_token_file: Option<PathBuf>,
    /// User for basic authentication
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    prometheus_user: Option<String>,
    /// File with that user's password [default: $PLIMSOLL_PROMETHEUS_PASSWORD]
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    prometheus_password_file: Option<PathBuf>,
    /// A header that is no secret, such as 'X-Scope-OrgID: team-a' (repeatable)
    #[arg(long, value_name = "NAME: VALUE", help_heading = HEADING)]
    prometheus_header: Vec<String>,
    /// File of secret headers, one 'NAME: VALUE' to a line
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    prometheus_header_file: Option<PathBuf>,
    /// PEM certificates of a private authority, trusted instead of the public ones
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    prometheus_ca_file: Option<PathBuf>,
    /// The longest wait for one answer
    #[arg(long, value_name = "DURATION", default_value_t = PrometheusSource::default().timeout, help_heading = HEADING)]
    prometheus_timeout: Step,
    /// How often to repeat a request after a failure that may pass
    #[arg(long, value_name = "N", default_value_t = PrometheusSource::default().retries, help_heading = HEADING)]
    prometheus_retries: usize,
}

impl From<PrometheusArgs> for PrometheusSource {
    fn from(args: PrometheusArgs) -> Self {
        Self {
            query: args.query,
            cpu_query: args.cpu_query,
            memory_query: args.memory_query,
            gpu_query: args.gpu_query,
            namespace: args.namespace,
            pods: args.pods,
            ..args.access.into()
        }
    }
}

impl From<AccessArgs> for PrometheusSource {
    fn from(args: AccessArgs) -> Self {
        Self {
            history: args.history,
            resolution: args.resolution,
            workloads: args.workload,
            labels: args.label,
            headers: args.prometheus_header,
            token_file: args.prometheus_token_file,
            user: args.prometheus_user,
            password_file: args.prometheus_password_file,
            header_file: args.prometheus_header_file,
            ca_file: args.prometheus_ca_file,
            timeout: args.prometheus_timeout,
            retries: args.prometheus_retries,
            ..Self::default()
        }
    }
}
