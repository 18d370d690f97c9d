//! A size as a container's requests and limits. The size is the request, and the memory limit equals it.

use plimsoll_core::fleet;
use plimsoll_core::sizing::Shape;
use plimsoll_core::units::{Resource, tidy};
use serde::Serialize;
use serde_saphyr::DoubleQuoted;

use crate::change::quantity;
use crate::yaml;

#[derive(Serialize)]
pub(crate) struct Container<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<DoubleQuoted<&'a str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resources: Option<Resources>,
}

#[derive(Serialize)]
struct Resources {
    #[serde(skip_serializing_if = "Option::is_none")]
    requests: Option<Quantities>,
    #[serde(skip_serializing_if = "Option::is_none")]
    limits: Option<Quantities>,
}

#[derive(Serialize)]
struct Quantities {
    #[serde(skip_serializing_if = "Option::is_none")]
    cpu: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory: Option<String>,
    #[serde(rename = "nvidia.com/gpu", skip_serializing_if = "Option::is_none")]
    gpus: Option<u64>,
}

impl<'a> Container<'a> {
    pub(crate) fn new(name: Option<&'a str>, shape: Shape, with_cpu_limit: bool) -> Self {
        let quantities = |cores: Option<f64>, gpus: Option<f64>| {
            cores.or(shape.memory_mib).or(gpus).map(|_| Quantities {
                cpu: cores.map(|cores| quantity(Resource::Cpu, cores)),
                memory: shape.memory_mib.map(|mib| format!("{mib}Mi")),
                gpus: gpus.map(|gpus| tidy(gpus).ceil() as u64),
            })
        };
        let limits =
            quantities(shape.cores.filter(|_| with_cpu_limit), shape.gpus.filter(|gpus| *gpus > 0.0));
        let resources = Resources { requests: quantities(shape.cores, None), limits };
        Self { name: name.map(DoubleQuoted), resources: Some(resources) }
    }

    /// A container with these amounts, or only its name.
    pub(crate) fn of(name: Option<&'a str>, amounts: Option<fleet::Resources>) -> Self {
        let quantities = |cores: Option<f64>, mib: Option<f64>| {
            cores.or(mib).map(|_| Quantities {
                cpu: cores.map(|cores| quantity(Resource::Cpu, cores)),
                memory: mib.map(|mib| quantity(Resource::Memory, mib)),
                gpus: None,
            })
        };
        let resources = amounts.map(|amounts| Resources {
            requests: quantities(amounts.cpu_request, amounts.memory_request_mib),
            limits: quantities(amounts.cpu_limit, amounts.memory_limit_mib),
        });
        Self { name: name.map(DoubleQuoted), resources }
    }
}

/// A container's `resources`.
pub fn resources(shape: Shape, with_cpu_limit: bool) -> String {
    yaml(&Container::new(None, shape, with_cpu_limit))
}
