//! A size in another tool's form. The measured size is the request, and the memory limit equals it.

use plimsoll_core::Warning;
use plimsoll_core::sizing::{Allocation, Shape, Sizing, show_allocation};
use plimsoll_core::units::{Resource, tidy};

/// The kernel's default period for CPU quotas, in microseconds.
const PERIOD: f64 = 100_000.0;
/// The weight of one core in Docker and libvirt, and in systemd.
const SHARES_PER_CORE: f64 = 1024.0;
const WEIGHT_PER_CORE: f64 = 100.0;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum SizeForm {
    Kubernetes,
    Docker,
    Systemd,
    Slurm,
    Libvirt,
}

fn whole(amount: f64) -> f64 {
    tidy(amount).ceil()
}

impl SizeForm {
    pub(crate) fn write(self, shape: Shape, with_cpu_limit: bool) -> String {
        let Shape { cores, memory_mib: memory, gpus, nodes } = shape;
        let cpu_limit = cores.filter(|_| with_cpu_limit);
        let gpus = gpus.filter(|gpus| *gpus > 0.0).map(whole);
        let shares = cores.map(|cores| whole(cores * SHARES_PER_CORE).clamp(2.0, 262_144.0));
        let parts = match self {
            Self::Kubernetes => return plimsoll_kube::resources(shape, with_cpu_limit),
            Self::Docker => vec![
                shares.map(|shares| format!("--cpu-shares {shares}")),
                cpu_limit.map(|cores| format!("--cpus {}", whole(cores * 100.0) / 100.0)),
                // Docker's swap limit includes memory, so equal limits allow no swap. It refuses less than 6 MiB.
                memory.map(|memory| format!("--memory {0}m --memory-swap {0}m", memory.max(6.0))),
                gpus.map(|gpus| format!("--gpus {gpus}")),
            ],
            Self::Systemd => vec![
                Some("[Service]".to_owned()),
                cores.map(|cores| {
                    format!("CPUWeight={}", whole(cores * WEIGHT_PER_CORE).clamp(1.0, 10_000.0))
                }),
                cpu_limit.map(|cores| format!("CPUQuota={}%", whole(cores * 100.0))),
                memory.map(|memory| format!("MemoryLow={memory}M\nMemoryMax={memory}M\nMemorySwapMax=0")),
            ],
            Self::Slurm => vec![
                nodes.map(|nodes| format!("#SBATCH --nodes={}\n#SBATCH --ntasks-per-node=1", whole(nodes))),
                cores.map(|cores| format!("#SBATCH --cpus-per-task={}", whole(cores))),
                memory.map(|memory| format!("#SBATCH --mem={memory}M")),
                gpus.map(|gpus| format!("#SBATCH --gpus-per-node={gpus}")),
            ],
            Self::Libvirt => vec![
                memory.map(|memory| format!("<memory unit='MiB'>{memory}</memory>")),
                cores.map(|cores| format!("<vcpu>{}</vcpu>", whole(cores))),
                shares.map(|shares| format!("<cputune>\n  <shares>{shares}</shares>")),
                cpu_limit.map(|cores| {
                    format!(
                        "  <global_period>{PERIOD}</global_period>\n  <global_quota>{}</global_quota>",
                        whole(cores * PERIOD).max(1000.0)
                    )
                }),
                shares.map(|_| "</cputune>".to_owned()),
            ],
        };
        parts.into_iter().flatten().collect::<Vec<_>>().join(if self == Self::Docker { " " } else { "\n" })
            + "\n"
    }
}

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Caveat {
    #[error("the size also needs {}; make sure that it is set", show_allocation(.0))]
    NotEmitted(Allocation),
    #[error(
        "this requests all of a {0}, of which Kubernetes keeps some back; size the pod without --catalog"
    )]
    WholeMachine(String),
}

impl From<Caveat> for Warning {
    fn from(caveat: Caveat) -> Self {
        Self::new((&caveat).into(), caveat)
    }
}

/// The parts of the answer that the emitted form does not hold.
pub(crate) fn left_out(sizing: &Sizing, form: SizeForm) -> Option<Warning> {
    let mut rest = sizing.allocation.clone()?;
    rest.retain(|name, _| match Resource::of_name(name) {
        Some(Resource::Cpu | Resource::Memory | Resource::Gpu) => false,
        Some(Resource::Nodes) => !matches!(form, SizeForm::Slurm),
        _ => true,
    });
    (!rest.is_empty()).then(|| Caveat::NotEmitted(rest).into())
}

pub(crate) fn whole_machine(sizing: &Sizing, form: SizeForm) -> Option<Warning> {
    let name = sizing.machine_type.clone().filter(|_| form == SizeForm::Kubernetes)?;
    Some(Caveat::WholeMachine(name).into())
}
