//! Units, and numbers written with one.

use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::{ParseError, readable, tidy};

const KIB: f64 = 1024.0;
const MIB: f64 = KIB * KIB;
const GIB: f64 = MIB * KIB;
const TIB: f64 = GIB * KIB;

/// What a unit measures. The base units are cores, bytes and seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dimension {
    /// Processors.
    Cores,
    /// Memory or storage.
    Bytes,
    /// Time.
    Seconds,
}

/// A unit that Plimsoll can convert.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unit {
    /// How it is shown, as in `MiB`.
    pub symbol: &'static str,
    /// What it measures.
    pub dimension: Dimension,
    /// Its size in the dimension's base unit.
    pub size: f64,
}

impl Unit {
    /// Whole CPUs.
    pub const CORES: Self = Self::new("cores", Dimension::Cores, 1.0);
    /// Bytes.
    pub const BYTES: Self = Self::new("bytes", Dimension::Bytes, 1.0);
    /// 2^20 bytes.
    pub const MIB: Self = Self::new("MiB", Dimension::Bytes, MIB);
    /// 2^30 bytes.
    pub const GIB: Self = Self::new("GiB", Dimension::Bytes, GIB);
    /// Seconds.
    pub const SECONDS: Self = Self::new("s", Dimension::Seconds, 1.0);

    const fn new(symbol: &'static str, dimension: Dimension, size: f64) -> Self {
        Self { symbol, dimension, size }
    }

    /// The unit that a lower-case word names.
    ///
    /// `kb`, `mb` and `gb` are powers of 1024, which is what they mean for memory in Docker, Slurm and libvirt logs.
    pub fn of_word(word: &str) -> Option<Self> {
        use Dimension::{Bytes, Cores, Seconds};
        Some(match word {
            "cpu" | "cpus" | "core" | "cores" | "vcpu" | "vcpus" => Self::CORES,
            "millicores" | "mcpu" | "millicpu" => Self::new("millicores", Cores, 1e-3),
            "byte" | "bytes" => Self::BYTES,
            "kib" | "kb" => Self::new("KiB", Bytes, KIB),
            "mib" | "mb" | "mi" => Self::MIB,
            "gib" | "gb" | "gi" => Self::GIB,
            "tib" | "tb" => Self::new("TiB", Bytes, TIB),
            "ns" => Self::new("ns", Seconds, 1e-9),
            "us" | "µs" | "μs" => Self::new("µs", Seconds, 1e-6),
            "ms" | "millis" | "milliseconds" => Self::new("ms", Seconds, 1e-3),
            "s" | "sec" | "secs" | "seconds" => Self::SECONDS,
            "mins" | "minutes" => Self::new("min", Seconds, 60.0),
            "h" | "hours" => Self::new("h", Seconds, 3600.0),
            _ => return None,
        })
    }

    /// The unit that a canonical name ends in, as in `memory_mib` or `memory_gib_per_node`. A rate has none.
    pub fn of_name(name: &str) -> Option<Self> {
        let shares = ["_per_node", "_per_replica", "_per_pod"];
        let name = shares.iter().find_map(|share| name.strip_suffix(share)).unwrap_or(name);
        let mut words = name.rsplit('_');
        let unit = Self::of_word(words.next()?)?;
        (words.next() != Some("per")).then_some(unit)
    }

    /// Whether a canonical name gives neither a unit nor a rate.
    pub fn is_lacking_in(name: &str) -> bool {
        Self::of_name(name).is_none() && !name.contains("_per_")
    }

    /// The unit in which `amount` of this one reads best. Only memory has a choice.
    pub fn suited_to(self, amount: f64) -> Self {
        let larger = ["tib", "gib", "mib", "kib"].into_iter().filter_map(Self::of_word);
        let mut fitting =
            larger.filter(|unit| self.convert(amount.abs(), *unit).is_some_and(|amount| amount >= 1.0));
        fitting.next().unwrap_or(self)
    }

    /// `amount` of this unit in another, if both measure the same thing.
    pub fn convert(self, amount: f64, to: Self) -> Option<f64> {
        (self.dimension == to.dimension).then(|| amount * (self.size / to.size))
    }
}

impl Serialize for Unit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.symbol)
    }
}

/// An amount with its unit, and memory in the unit that suits its size: `1.5 GiB`.
pub fn show_amount(amount: f64, unit: Option<Unit>) -> String {
    let Some(unit) = unit else { return readable(amount) };
    let shown = unit.suited_to(amount);
    format!("{} {}", readable(amount * unit.size / shown.size), shown.symbol)
}

/// A number with its suffix: any Kubernetes quantity, or the likes of `2 GiB` and `20ms`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Quantity {
    /// The number as written.
    pub number: f64,
    suffix: Suffix,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Suffix {
    None,
    /// A power of ten, which scales the base unit of whatever is measured.
    Scale(f64),
    Unit(Unit),
}

impl Suffix {
    fn parse(text: &str) -> Option<Self> {
        let decimal =
            [("n", -9), ("u", -6), ("m", -3), ("k", 3), ("M", 6), ("G", 9), ("T", 12), ("P", 15), ("E", 18)];
        if text.is_empty() {
            Some(Self::None)
        } else if let Some((_, power)) = decimal.iter().find(|(suffix, _)| *suffix == text) {
            Some(Self::Scale(10f64.powi(*power)))
        } else if let Some((symbol, power)) =
            ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..).find(|(suffix, _)| *suffix == text)
        {
            Some(Self::Unit(Unit::new(symbol, Dimension::Bytes, KIB.powi(power))))
        } else if text == "B" {
            Some(Self::Unit(Unit::BYTES))
        } else if text == "min" {
            // At the end of a name this means "minimum", so it is no unit word.
            Unit::of_word("minutes").map(Self::Unit)
        } else {
            Unit::of_word(&text.to_lowercase()).map(Self::Unit)
        }
    }
}

impl Quantity {
    /// `number` followed by `suffix`, if that is a suffix.
    pub fn new(number: f64, suffix: &str) -> Option<Self> {
        Suffix::parse(suffix).filter(|_| number.is_finite()).map(|suffix| Self { number, suffix })
    }

    /// Whether it was written with no suffix.
    pub fn is_bare(&self) -> bool {
        self.suffix == Suffix::None
    }

    /// What its suffix says that it measures.
    pub fn dimension(&self) -> Option<Dimension> {
        match self.suffix {
            Suffix::Unit(unit) => Some(unit.dimension),
            _ => None,
        }
    }

    /// The amount in `unit`, which a bare number is taken to be in already.
    ///
    /// `None` if the suffix measures something else. That includes `5m` for a time, which could be minutes or milliseconds.
    pub fn amount(&self, unit: Option<Unit>) -> Option<f64> {
        let amount = match (self.suffix, unit) {
            (Suffix::None, _) => return Some(self.number),
            (Suffix::Scale(scale), None) => self.number * scale,
            (Suffix::Scale(_), Some(unit)) if unit.dimension == Dimension::Seconds => return None,
            (Suffix::Scale(scale), Some(unit)) => self.number * scale / unit.size,
            (Suffix::Unit(written), unit) => written.convert(self.number, unit?)?,
        };
        Some(if amount.fract() == 0.0 { amount } else { tidy(amount) }).filter(|amount| amount.is_finite())
    }
}

impl FromStr for Quantity {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim();
        let number = text.trim_end_matches(char::is_alphabetic);
        let quantity =
            number.trim_end().parse().ok().and_then(|value| Self::new(value, &text[number.len()..]));
        quantity.ok_or_else(|| {
            ParseError(format!("{text:?} is not a number or a quantity such as 0.5, 500m or 512Mi"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn amount(text: &str, name: &str) -> Option<f64> {
        text.parse::<Quantity>().ok()?.amount(Unit::of_name(name))
    }

    #[test]
    fn every_kubernetes_form_is_read() {
        for (text, bytes) in [
            ("129e6", 129e6),
            ("1E3", 1e3),
            ("1E", 1e18),
            ("+1.", 1.0),
            (".5Ki", 512.0),
            ("262144k", 262_144_000.0),
            ("1288490188800m", 1_288_490_188.8),
            ("1G", 1e9),
            ("2Ei", 2f64.powi(61)),
        ] {
            assert_eq!(amount(text, "memory_bytes"), Some(bytes), "{text}");
        }
    }

    #[test]
    fn amounts_follow_the_unit_in_the_name() {
        assert_eq!(amount("2Gi", "memory_mib"), Some(2048.0));
        assert_eq!(amount("512 MB", "memory_gib_per_node"), Some(0.5));
        assert_eq!(amount("300m", "cpu"), Some(0.3));
        assert_eq!(amount("300m", "cpu_millicores"), Some(300.0));
        assert_eq!(amount("0.2s", "p99_ms"), Some(200.0));
        assert_eq!(amount("2min", "wall_s"), Some(120.0));
        assert_eq!(amount("5k", "ops_per_s"), Some(5000.0));
    }

    #[test]
    fn nonsense_is_refused() {
        for (text, name) in
            [("2Gi", "cpu"), ("5m", "wall_s"), ("inf", "cpu"), ("NaN", "cpu"), ("1e999", "cpu"), ("", "cpu")]
        {
            assert_eq!(amount(text, name), None, "{text}");
        }
    }
}
