//! Lowering amounts by no more than a share at a time.

use plimsoll_core::fleet::{ContainerRole, Resources, ScalingTarget, TargetValue};
use plimsoll_core::units::{Resource, tidy};

use crate::change::{Change, ContainerChange, completed};

/// `change`, with no amount falling by more than `share` of today's. Equal amounts stay equal, and so does the QoS class.
pub(super) fn limited(change: &Change, share: f64) -> Change {
    let mut limited = change.clone();
    for ContainerChange { from, to, .. } in &mut limited.containers {
        // `parts` are the millicores in a core, or 1 for MiB.
        let held = |from: Option<f64>, to: Option<f64>, parts: f64| {
            let floor =
                from.map_or(0.0, |from| (tidy(from * (1.0 - share) * parts).ceil() / parts).min(from));
            Some(to?.max(floor))
        };
        let amounts = Resources {
            cpu_request: held(from.cpu_request, to.cpu_request, 1000.0),
            cpu_limit: held(from.cpu_limit, to.cpu_limit, 1000.0),
            memory_request_mib: held(from.memory_request_mib, to.memory_request_mib, 1.0),
            memory_limit_mib: held(from.memory_limit_mib, to.memory_limit_mib, 1.0),
        };
        *to = completed(amounts, *from);
    }
    // A percentage of a larger request is lowered, so that each replica still carries what the advice meant it to.
    if let Some(scaler) = &mut limited.controller.autoscaler {
        for (today, target) in scaler.current_targets.iter().zip(&mut scaler.targets) {
            let [advised, held] =
                [&change.containers, &limited.containers].map(|containers| requested(containers, target));
            if let (TargetValue::Utilization(percent), true) =
                (target.value, today != target && held > advised)
            {
                target.value = TargetValue::Utilization((percent * advised / held).round().max(1.0));
            }
        }
    }
    limited
}

/// The requests that a target is a percentage of.
fn requested(containers: &[ContainerChange], target: &ScalingTarget) -> f64 {
    let counts = |one: &&ContainerChange| {
        one.role != ContainerRole::Init && target.container.as_ref().is_none_or(|name| *name == one.name)
    };
    let request = |one: &ContainerChange| {
        if target.resource == Resource::Cpu { one.to.cpu_request } else { one.to.memory_request_mib }
    };
    containers.iter().filter(counts).filter_map(request).sum()
}
