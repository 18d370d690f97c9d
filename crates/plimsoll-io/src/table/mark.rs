//! Telling whether `1.002` and `1,440` have a decimal mark or a thousands separator.

use std::net::Ipv4Addr;

use plimsoll_core::units::{Unit, rate_period};

use super::calendar::is_among;
use super::number::{DecimalMark, read_with};
use super::time::{DateOrder, OrderHint, is_date, order_hint};
use super::{Record, clipped};

/// The square root of 1,000. A whole number this many times another is nearer to it read as thousands.
const HALFWAY: f64 = 31.6;
/// Fewer whole numbers than this may be outliers among fractions, such as a timeout among latencies.
const MIN_WHOLE_NUMBERS: usize = 3;
/// Things that are counted, and so have no three decimals.
const COUNTED: &str = "count requests queries calls hits visits visitors views loads sessions users connections \
    orders transactions events messages jobs tasks items rows records errors ops";

/// What a table says about the mark of a column whose own cells leave it open.
pub(super) struct Marks {
    stated: Option<DecimalMark>,
    seen: Option<DecimalMark>,
    /// `None` for a format whose numbers are no text.
    separator: Option<u8>,
    has_commas: bool,
    /// Most countries that write `31.01.2024` also write decimal commas.
    has_dotted_dates: bool,
    /// Those that write `1/31/2024`, `PM` or `$` write decimal points.
    is_american: bool,
}

impl Marks {
    pub(super) fn new(sample: &[Record], separator: Option<u8>, stated: Option<DecimalMark>) -> Self {
        let is_dotted_date = |text: &str| {
            text.split(' ').next().is_some_and(|date| date.matches('.').count() > 1) && is_date(text)
        };
        let is_american = |text: &str| {
            text.starts_with('$')
                || (text.ends_with('M') && is_date(text))
                || (text.contains('/') && order_hint(text) == OrderHint::Only(DateOrder::MonthFirst))
        };
        Self {
            is_american: sample.iter().flat_map(Record::texts).map(clipped).any(is_american),
            stated,
            seen: mark_of(sample.iter().flat_map(Record::texts).map(clipped)),
            separator,
            has_commas: sample.iter().any(|record| record.cells.as_slice().contains(',')),
            has_dotted_dates: sample
                .first()
                .is_some_and(|record| record.texts().map(clipped).any(is_dotted_date)),
        }
    }

    /// The mark of the column with this name and these cells, or `None` if it could be either.
    pub(super) fn of_column(&self, name: &str, cells: &[&str]) -> Option<DecimalMark> {
        if let Some(mark) = mark_of(cells.iter().copied()).or(self.stated) {
            return Some(mark);
        }
        let usual = match self.separator {
            None | Some(b',') if !cells.iter().any(|text| text.contains(',')) => {
                return self.seen.or(Some(DecimalMark::Point));
            }
            None | Some(b',') => return self.of_quoted_commas(name, cells),
            // Where decimals are written with commas, cells are separated with semicolons.
            Some(b';') => false,
            Some(_) => !self.has_commas && !self.has_dotted_dates,
        };
        let usual = usual.then_some(DecimalMark::Point);
        match (by_size(cells), self.seen) {
            (Size::Shows(mark), seen) => Some(mark).filter(|_| seen.is_none_or(|seen| seen == mark)),
            (_, Some(seen)) => Some(seen),
            (Size::Suggests(mark), None) => usual.filter(|&usual| usual == mark),
            (Size::Open, None) => usual,
        }
    }

    /// Between commas, a quoted `"1,440"` is from a spreadsheet of either locale, so something else must say which.
    fn of_quoted_commas(&self, name: &str, cells: &[&str]) -> Option<DecimalMark> {
        let is_counted = name.split(['_', '.']).any(|word| is_among(word, COUNTED))
            || Unit::of_name(name)
                .is_some_and(|unit| ["bytes", "KiB", "MiB", "millicores"].contains(&unit.symbol))
            || rate_period(name).is_some();
        let own = match by_size(cells) {
            Size::Shows(mark) | Size::Suggests(mark) => Some(mark),
            Size::Open => (self.is_american || is_counted).then_some(DecimalMark::Point),
        };
        match (own, self.seen) {
            (_, Some(DecimalMark::Point)) | (None, _) => self.seen,
            (Some(_), Some(DecimalMark::Comma)) => own.filter(|_| own == self.seen),
            (Some(own), None) => Some(own).filter(|&own| own == DecimalMark::Point && !self.has_dotted_dates),
        }
    }
}

/// The mark that most of these cells can only have been written with.
fn mark_of<'a>(cells: impl Iterator<Item = &'a str>) -> Option<DecimalMark> {
    let (mut points, mut commas) = (0, 0);
    for text in cells.filter(|text| text.contains(['.', ',']) && text.parse::<Ipv4Addr>().is_err()) {
        match (read_with(text, DecimalMark::Point), read_with(text, DecimalMark::Comma)) {
            (Some(_), None) => points += 1,
            (None, Some(_)) => commas += 1,
            _ => {}
        }
    }
    (points + commas > 0).then_some(if commas > points { DecimalMark::Comma } else { DecimalMark::Point })
}

/// What a column's whole numbers say about its others: beside 980 and 997, `1.002` is a thousand and two.
enum Size {
    Shows(DecimalMark),
    Suggests(DecimalMark),
    Open,
}

fn by_size(cells: &[&str]) -> Size {
    let sorted = |has_mark: bool| {
        let chosen = cells.iter().filter(|text| text.contains(['.', ',']) == has_mark);
        let mut numbers: Vec<f64> = chosen.filter_map(|text| text.replace(',', ".").parse().ok()).collect();
        numbers.retain(|&number| number > 0.0);
        numbers.sort_by(f64::total_cmp);
        numbers.dedup();
        numbers
    };
    let (whole, fractions) = (sorted(false), sorted(true));
    let (as_thousands, as_decimals) = if cells.iter().any(|text| text.contains(',')) {
        (DecimalMark::Point, DecimalMark::Comma)
    } else {
        (DecimalMark::Comma, DecimalMark::Point)
    };
    let Some(&largest) = whole.last() else { return Size::Open };
    let typical = whole[whole.len() / 2];
    match fractions.get(fractions.len() / 2) {
        // Later rows may yet pass a thousand.
        None if typical > HALFWAY && largest < 1000.0 => Size::Suggests(as_thousands),
        Some(fraction) if typical > HALFWAY * fraction && whole.len() >= MIN_WHOLE_NUMBERS => {
            Size::Shows(as_thousands)
        }
        Some(fraction) if typical > HALFWAY * fraction => Size::Suggests(as_thousands),
        Some(fraction) if largest < HALFWAY * fraction => Size::Suggests(as_decimals),
        _ => Size::Open,
    }
}
