//! How one column writes its numbers, and the unit in which they are read.

use plimsoll_core::units::{Dimension, Quantity, Unit, canonical_name, names_memory, rate_ending, tidy};

use super::calendar::{is_among, month_of_name};
use super::number::{self, DecimalMark, Reading};
use super::ratio::{self, DataScale, DataUnit, PERCENT};

/// Parts of the names of lengths of time, under which `01:22:00` is no time of day and `5m` no thousandths.
const DURATIONS: [&str; 9] =
    ["elapsed", "duration", "runtime", "run_time", "realtime", "real_time", "wall", "cputime", "cpu_time"];
/// top writes these in KiB with no letter, until they no longer fit.
const TOP_MEMORY: &str = "res virt shr";
/// Units that need no space before them. Other letters make a name, such as `720p` or `1a`.
const SYMBOLS: &str = "W mW kW Wh kWh J kJ V mV mA Hz kHz MHz GHz °C °F ℃ dB dBm fps";
/// With more digits, `m` is Kubernetes' thousandths of a byte: as MiB it would be over 9 TiB.
const MAX_DIGITS_OF_MIB: usize = 7;
const OTHER_UNIT: &str = "has another unit than the rest of the column; correct it";

/// A way of writing numbers.
#[derive(Debug, Clone, Default)]
pub(crate) struct Style {
    pub(super) mark: Option<DecimalMark>,
    /// The unit of the numbers that it gives.
    pub(crate) unit: Option<Unit>,
    /// What the cells' unit adds to the name, such as `_mib` or `_per_s`.
    pub(crate) ending: String,
    pub(super) is_numeric: bool,
    /// The ending for the percent sign or the unit of rate that most of the cells have.
    ratio: Option<&'static str>,
    data: Option<DataScale>,
    /// Whether the unit comes from the cells' suffixes, so that a bare number has none.
    unit_from_cells: bool,
    is_memory: bool,
    /// Whether `512M` and `2k` are binary, as they are beside Docker's `2g` or Slurm's `512K`.
    has_binary_letters: bool,
    bare_is_kib: bool,
    /// A unit that is not converted, such as `W` or `MHz`.
    symbol: Option<String>,
    has_minutes: bool,
    has_clocks: bool,
}

impl Style {
    /// The style of `cells`, none of which is missing, under the canonical `name`.
    pub(super) fn new(name: &str, cells: &[&str], mark: Option<DecimalMark>) -> Self {
        let mut style = Self::with_suffixes(name, cells, mark);
        let readings: Vec<Reading> = cells.iter().map(|text| style.reading(text)).collect();
        let is_most = |count: usize| count > 0 && 2 * count >= cells.len();
        style.is_numeric = is_most(readings.iter().filter(|reading| **reading != Reading::Text).count());
        if !style.is_numeric
            && let Some(symbol) = usual_symbol(cells, mark)
        {
            let word = canonical_name(symbol);
            let is_said = name.is_empty() || word.is_empty() || name.split(['_', '.']).any(|own| own == word);
            let (unit, ending) =
                if is_said { (style.unit, String::new()) } else { (None, format!("_{word}")) };
            return Self {
                mark,
                unit,
                ending,
                is_numeric: true,
                symbol: Some(symbol.to_owned()),
                ..Self::default()
            };
        }
        let ratios: Vec<_> = cells.iter().filter_map(|text| ratio::split(text).1).collect();
        style.ratio =
            ratios.first().map(|ratio| ratio.ending).filter(|_| style.is_numeric && is_most(ratios.len()));

        if let Some(ending) = style.ratio.filter(|_| !name.is_empty()) {
            let says_percent =
                name.contains("_per_") || name.split('_').any(|word| ["percent", "pct"].contains(&word));
            let is_said = style.unit.is_none()
                && if ending == PERCENT { says_percent } else { rate_ending(name) == Some(ending) };
            let data: Vec<DataUnit> = ratios.iter().filter_map(|ratio| ratio.data).collect();
            let (scale, word) = DataScale::new(if is_said { name } else { "" }, &data);
            if !data.is_empty() {
                (style.data, style.ending) = (Some(scale), word.to_owned());
            }
            if !is_said || !style.ending.is_empty() {
                style.ending += ending;
            }
        } else if style.is_numeric && Unit::is_lacking_in(name) {
            style.ending += match readings.iter().find_map(|reading| reading.quantity()?.dimension()) {
                Some(Dimension::Bytes) => "_mib",
                Some(Dimension::Seconds) => "_s",
                Some(Dimension::Cores) => "_cores",
                None => "",
            };
            style.unit_from_cells = !style.ending.is_empty();
        }
        style.unit = Unit::of_name(&format!("{name}{}", style.ending));
        style
    }

    /// Settles the suffixes whose meaning depends on what is measured.
    fn with_suffixes(name: &str, cells: &[&str], mark: Option<DecimalMark>) -> Self {
        let quantities = || cells.iter().filter_map(|text| number::read(text, mark).quantity());
        let (unit, written) = (Unit::of_name(name), quantities().find_map(|quantity| quantity.dimension()));
        let dimension = unit.map(|unit| unit.dimension).or(written);
        let is_number = |digits: &str| number::read(digits, mark) != Reading::Text;
        let has_letter =
            |letter: char| cells.iter().any(|text| text.strip_suffix(letter).is_some_and(is_number));
        // Nothing but memory is written as both `900m` and `1.2g`.
        let says_memory = names_memory(name) || has_letter('g') && has_letter('m');
        let is_memory = dimension.map_or(says_memory, |dimension| dimension == Dimension::Bytes);
        let has_binary_letters = is_memory && cells.iter().any(|text| has_binary_letter(text));
        let says_duration = DURATIONS.iter().any(|known| name.contains(known))
            && unit.is_none()
            && quantities().all(|quantity| !quantity.is_bare() || quantity.number == 0.0);
        Self {
            mark,
            unit,
            is_memory,
            has_binary_letters,
            bare_is_kib: has_binary_letters && is_among(name, TOP_MEMORY),
            has_minutes: says_duration || written == Some(Dimension::Seconds),
            has_clocks: says_duration || unit.is_some_and(|unit| unit.dimension == Dimension::Seconds),
            ..Self::default()
        }
    }

    /// Whether the cells are shares or rates.
    pub(crate) fn is_ratio(&self) -> bool {
        self.ratio.is_some()
    }

    pub(super) fn reading(&self, text: &str) -> Reading {
        let text =
            self.symbol.as_deref().and_then(|symbol| text.strip_suffix(symbol)).map_or(text, str::trim_end);
        let (digits, suffix) = ratio::split_word(text);
        let suffix = if suffix.is_empty() && self.bare_is_kib { "k" } else { suffix };
        let is_binary = || match suffix {
            "k" | "M" | "G" | "T" => self.has_binary_letters,
            _ => has_binary_letter(text),
        };
        if self.is_memory && is_binary() {
            return number::read(&format!("{digits}{}i", suffix.to_uppercase()), self.mark);
        }
        let length = match suffix {
            "m" | "d" | "w" if self.has_minutes => number::duration(text),
            // Slurm writes `1-12:00:00`. With one colon, the parts could be hours or minutes.
            "" if self.has_clocks && text.matches(':').count() == 2 => {
                number::duration(&text.replacen('-', "d ", 1))
            }
            _ => None,
        };
        length.map_or_else(|| number::read(text, self.mark), Reading::Number)
    }

    /// A finite number in the style's unit, `None` if it is missing, or what is wrong with it.
    pub(super) fn number(&self, text: &str) -> Result<Option<f64>, &'static str> {
        if !self.unit_from_cells
            && self.data.is_none()
            && (self.mark == Some(DecimalMark::Point) || !text.contains('.'))
            && let Ok(plain) = fast_float2::parse::<f64, _>(text)
            && plain.is_finite()
        {
            return Ok(Some(plain));
        }
        if number::is_missing(text) {
            return Ok(None);
        }
        match self.reading(text) {
            Reading::Number(found) => self.amount(found, text).map(Some),
            Reading::Ambiguous => Err(
                "could have a decimal mark or a thousands separator; pass ‹decimal=point› or ‹decimal=comma›",
            ),
            Reading::Text if number::read(text, None) != Reading::Text => {
                Err("has another decimal mark than the rest of the column; correct it")
            }
            Reading::Text if self.symbol.is_some() && symbol(text, self.mark).is_some() => Err(OTHER_UNIT),
            Reading::Text => Err("is not a number; correct it"),
        }
    }

    fn amount(&self, found: Quantity, text: &str) -> Result<f64, &'static str> {
        let ratio = ratio::split(text).1;
        let is_at_odds = ratio.is_some_and(|ratio| {
            ratio.data.is_some() != self.data.is_some()
                || (Some(ratio.ending) != self.ratio && (self.unit.is_some() || self.ratio.is_some()))
        });
        if is_at_odds {
            return Err(OTHER_UNIT);
        }
        let needs_unit = self.unit_from_cells || (self.data.is_some() && !self.ending.is_empty());
        if needs_unit && ratio.is_none() && found.is_bare() && found.number != 0.0 {
            return Err("has no unit, though others in the column do; add one");
        }
        let amount =
            found.amount(self.unit).map(|amount| match self.data.zip(ratio.and_then(|ratio| ratio.data)) {
                Some((scale, unit)) => tidy(scale.convert(amount, unit)),
                None => amount,
            });
        amount
            .filter(|amount| amount.is_finite())
            .ok_or("has a unit that does not suit the column; write a plain number")
    }
}

/// The one word after a number, if that can be a unit.
fn symbol(text: &str, mark: Option<DecimalMark>) -> Option<&str> {
    let (digits, word) = text.split_at(
        text.trim_end_matches(|letter: char| letter.is_alphabetic() || "°℃".contains(letter)).len(),
    );
    let is_word = digits.ends_with(char::is_whitespace)
        && month_of_name(word).is_none()
        && !is_among(&word.to_lowercase(), "am pm uhr");
    ((is_word || is_among(word, SYMBOLS)) && number::read(digits.trim_end(), mark) != Reading::Text)
        .then_some(word)
}

/// The unit that most of the cells have, if each is a number with some unit or none.
fn usual_symbol<'a>(cells: &[&'a str], mark: Option<DecimalMark>) -> Option<&'a str> {
    let symbols = cells.iter().filter(|text| text.parse::<f64>().is_err()).map(|&text| symbol(text, mark));
    let mut symbols: Vec<&str> = symbols.collect::<Option<_>>()?;
    symbols.sort_unstable();
    let middle = *symbols.get(symbols.len() / 2)?;
    (2 * symbols.iter().filter(|&&own| own == middle).count() > symbols.len()).then_some(middle)
}

/// Whether memory is written as by Docker, Java or Slurm, in a way that Kubernetes would not write it.
fn has_binary_letter(text: &str) -> bool {
    match ratio::split_word(text) {
        (digits, "m") => digits.len() <= MAX_DIGITS_OF_MIB,
        (_, "g" | "t") => true,
        // Grafana's `1.2 K` is a plain number.
        (digits, "K") => !digits.ends_with(char::is_whitespace),
        _ => false,
    }
}
