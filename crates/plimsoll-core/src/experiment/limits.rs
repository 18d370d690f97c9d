//! The inputs that a driver enforces.

use crate::sizing::Setting;
use crate::units::Unit;

/// The names of the I/O limits, in the order of [`Limits::io`].
pub const IO_NAMES: [&str; 4] = ["read_iops", "write_iops", "read_bps", "write_bps"];

/// The limits of one run.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Limits {
    /// In cores.
    pub cpu: Option<f64>,
    /// With no swap.
    pub memory_bytes: Option<u64>,
    /// Reads, writes, bytes read and bytes written, per second.
    pub io: [Option<u64>; 4],
}

impl Limits {
    /// The limits among `settings`. `iops` and `bps` limit reading and writing, each to that rate.
    pub fn of(settings: &[Setting]) -> Self {
        let mut limits = Self::default();
        for setting in settings {
            let (name, Some(amount)) = (setting.name.as_str(), setting.value.number()) else { continue };
            let in_unit = |prefix: &str, unit| {
                let word = name.strip_prefix(prefix)?.strip_prefix('_')?;
                Unit::of_word(word)?.convert(amount, unit)
            };
            let cores = Unit::of_word(name).and_then(|unit| unit.convert(amount, Unit::CORES));
            limits.cpu = cores.or(in_unit("cpu", Unit::CORES)).or(limits.cpu);
            limits.memory_bytes =
                in_unit("memory", Unit::BYTES).map(|bytes| bytes.round() as u64).or(limits.memory_bytes);
            for (rate, full_name) in limits.io.iter_mut().zip(IO_NAMES) {
                if name == full_name || (rate.is_none() && full_name.split('_').nth(1) == Some(name)) {
                    *rate = Some(amount.round() as u64);
                }
            }
        }
        limits
    }

    /// Whether any I/O is limited.
    pub fn has_io(&self) -> bool {
        self.io.iter().any(Option::is_some)
    }

    /// Whether files that are cached outside the workload's group would get round any of them.
    pub fn is_evaded_by_cache(&self) -> bool {
        self.memory_bytes.or(self.io[0]).or(self.io[2]).is_some()
    }

    /// Whether nothing is limited.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_names_of_limits_set_them() {
        let limits = |text| Limits::of(&Setting::parse_list(text).unwrap());
        let expected = Limits {
            cpu: Some(0.25),
            memory_bytes: Some(1 << 29),
            io: [Some(50), Some(300), None, Some(1 << 20)],
        };
        assert_eq!(limits("cpu_millicores=250,memory_gib=0.5,read_iops=50,iops=300,write_bps=1Mi"), expected);
        assert!(limits("heap=1Gi,cpu_mhz=800,shared_memory_mib=64,threads=2,bytes=3").is_empty());
    }
}
