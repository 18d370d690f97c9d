//! Percent signs and units of rate after a number.

use plimsoll_core::units::rate_ending;

pub(super) const PERCENT: &str = "_percent";

/// What makes a cell a share or a rate.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Ratio {
    /// The ending that it gives a column's name.
    pub(super) ending: &'static str,
    /// The `MB` of `2 MB/s`.
    pub(super) data: Option<DataUnit>,
}

/// A unit of data in a rate.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct DataUnit {
    power: i32,
    base: Base,
    is_bits: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Base {
    Decimal,
    Binary,
    /// Windows and Zabbix write `KB` for 1024 bytes, and their `MB` is binary too.
    CapitalK,
}

impl DataUnit {
    fn parse(word: &str) -> Option<Self> {
        let names = ["bytes", "byte", "Bytes", "B", "bits", "bit", "b"];
        let (prefix, name) = names.iter().find_map(|name| Some((word.strip_suffix(name)?, name)))?;
        let is_bits = *name == "b" || name.starts_with("bit");
        let (letter, base) = match prefix.strip_suffix('i') {
            Some("") => return None,
            Some(letter) => (letter, Base::Binary),
            None if prefix == "K" && !is_bits => (prefix, Base::CapitalK),
            None => (prefix, Base::Decimal),
        };
        let power = ["", "k", "m", "g", "t"].iter().position(|known| letter.eq_ignore_ascii_case(known))?;
        Some(Self { power: power as i32, base, is_bits })
    }

    fn bytes(self, all_are_binary: bool) -> f64 {
        let is_binary = self.base != Base::Decimal || (all_are_binary && !self.is_bits);
        let base: f64 = if is_binary { 1024.0 } else { 1000.0 };
        base.powi(self.power) / if self.is_bits { 8.0 } else { 1.0 }
    }
}

/// The one unit in which a column's data rates are given.
#[derive(Debug, Clone, Copy)]
pub(super) struct DataScale {
    unit: DataUnit,
    all_are_binary: bool,
}

impl DataScale {
    /// The unit that the name of a rate gives or else, with the word for it, one that suits the cells.
    pub(super) fn new(name_of_rate: &str, cells: &[DataUnit]) -> (Self, &'static str) {
        let all_are_binary = cells.iter().any(|unit| unit.base == Base::CapitalK);
        let is_bits = cells.iter().all(|unit| unit.is_bits);
        let named = name_of_rate.split('_').filter(|word| word.len() > 1).find_map(|word| {
            let word = word.strip_suffix("ps").unwrap_or(word);
            // A name is in lower case, so only the cells tell `mb` for bits from `mb` for bytes.
            DataUnit::parse(word)
                .map(|unit| if word.ends_with('b') { DataUnit { is_bits, ..unit } } else { unit })
        });
        let (base, word) = match () {
            () if is_bits => (Base::Decimal, "_mbit"),
            () if cells.iter().any(|unit| unit.base != Base::Decimal) => (Base::Binary, "_mib"),
            () => (Base::Decimal, "_mb"),
        };
        let (unit, word) = named.map_or((DataUnit { power: 2, base, is_bits }, word), |unit| (unit, ""));
        (Self { unit, all_are_binary }, word)
    }

    pub(super) fn convert(self, amount: f64, from: DataUnit) -> f64 {
        amount * from.bytes(self.all_are_binary) / self.unit.bytes(self.all_are_binary)
    }
}

/// Text without the letters at its end, and those letters.
pub(super) fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.trim_end_matches(char::is_alphabetic).len())
}

/// A cell without its percent sign or unit of rate, and what that was.
pub(super) fn split(text: &str) -> (&str, Option<Ratio>) {
    if let Some(amount) = text.strip_suffix('%').or(text.strip_prefix('%')) {
        return (amount, Some(Ratio { ending: PERCENT, data: None }));
    }
    split_rate(text).map_or((text, None), |(amount, ratio)| (amount, Some(ratio)))
}

fn split_rate(text: &str) -> Option<(&str, Ratio)> {
    let (before, last) = split_word(text);
    let Some(counted) = before.strip_suffix('/') else {
        // As in `20 Mbps` and `900 rpm`.
        let data = last.strip_suffix("ps").and_then(DataUnit::parse);
        let ending = match data {
            Some(_) => "_per_s",
            None if last.len() > 2 => rate_ending(&last.to_lowercase())?,
            None => return None,
        };
        return Some((before, Ratio { ending, data }));
    };
    let ending = rate_ending(&format!("/{}", last.to_lowercase()))?;
    let (amount, word) = split_word(counted.trim_end());
    let is_multiple = ["k", "K", "M", "G"].contains(&word);
    Some((if is_multiple { counted } else { amount }, Ratio { ending, data: DataUnit::parse(word) }))
}
