//! A column's name, and its way of writing values.

use std::cell::Cell;
use std::collections::HashSet;

use jiff::tz::TimeZone;
use plimsoll_core::units::{Dimension, Unit, canonical_name};

use super::calendar::{Compact, is_among};
use super::mark::Marks;
use super::style::Style;
use super::time::{self, DateOrder, Written, is_date};
use super::zone::{self, Stated};
use super::{Record, TableOptions, clipped, number};

/// One column of a table.
#[derive(Debug, Clone)]
pub struct Column {
    /// The canonical name, which ends in the unit if the table gives one. Empty for a column with no heading.
    pub name: String,
    /// The heading as written.
    pub label: String,
    /// The unit of its numbers.
    pub unit: Option<Unit>,
    /// Whether most values among the first rows are numbers.
    pub is_numeric: bool,
    /// Whether most values among the first rows are written as dates.
    pub is_date: bool,
    /// Whether the first rows have no value in it.
    pub is_empty: bool,
    /// The name of the second amount in cells such as `2MB / 1MB`, unless that is only a limit.
    pub(crate) second_name: Option<String>,
    pub(crate) style: Style,
    /// How its numbers are dates, if they are.
    pub(crate) compact: Option<Compact>,
    pub(super) zone: Stated,
    /// Whether its times are written with their ends, as in `2024-03-01 09:00-10:00`.
    pub(super) has_ranges: bool,
    /// As a numeric clock. `None` for what look like a spreadsheet's day numbers.
    pub(super) ticks_per_second: Option<f64>,
    /// The time last read, which tells the two passes of a repeated hour apart.
    pub(super) last_time: Cell<f64>,
}

impl Column {
    /// Describes column `index` from the sample. `unit` is its cell in the row of units, if there is one.
    pub(super) fn new(
        (label, unit): (&str, &str),
        index: usize,
        sample: &[Record],
        marks: &Marks,
        options: &TableOptions,
    ) -> Self {
        let cells: Vec<&str> = sample
            .iter()
            .map(|record| clipped(record.text(index)))
            .filter(|text| !number::is_missing(text))
            .collect();
        let is_pair = cells.first().is_some_and(|text| number::halves(text).is_some());
        let (mut name, second_name) =
            if is_pair { names_of_pair(label) } else { (canonical_name(label), None) };
        let unit_word = canonical_name(unit);
        if Unit::of_word(&unit_word).is_some() && Unit::is_lacking_in(&name) {
            name = format!("{name}_{unit_word}");
        }
        let style = Style::new(&name, &cells, marks.of_column(&name, &cells));
        name += &style.ending;

        let quantities = cells.iter().filter_map(|text| style.reading(text).quantity());
        let mut numbers: Vec<f64> = quantities.map(|quantity| quantity.number).collect();
        numbers.sort_by(f64::total_cmp);
        let clock_unit = style.unit.filter(|unit| unit.dimension == Dimension::Seconds).map(|unit| unit.size);
        let typical = numbers.get(numbers.len() * 9 / 10).copied().unwrap_or(f64::NAN);
        let is_clock = clock_unit.is_some() || !time::are_day_numbers(&numbers);
        let is_dated =
            || !cells.is_empty() && 2 * cells.iter().filter(|text| is_date(text)).count() >= cells.len();
        let first = cells.first().and_then(|text| match time::read(text, DateOrder::MonthFirst)? {
            Written::Local(local) => Some(local),
            Written::Exact(_) => None,
        });
        let ranges =
            cells.iter().filter(|text| text.contains(':')).filter_map(|text| time::ends_of_range(text));
        // A zone has at most two offsets.
        let has_ranges = ranges.map(|ends| ends.1).collect::<HashSet<_>>().len() > 2;
        Self {
            has_ranges,
            label: label.to_owned(),
            unit: style.unit,
            is_numeric: style.is_numeric,
            is_date: !style.is_numeric && is_dated(),
            is_empty: cells.is_empty(),
            second_name: second_name.map(|name| name + &style.ending),
            compact: Compact::of(&cells, &name).filter(|_| clock_unit.is_none()),
            zone: match zone::of_heading(label, options.zone.as_ref(), first) {
                Stated::None => zone::of_heading(unit, options.zone.as_ref(), first),
                stated => stated,
            },
            // With no sample to go by, each reading is judged by its own size.
            ticks_per_second: is_clock.then(|| {
                if numbers.is_empty() { f64::NAN } else { time::ticks_per_second(typical, clock_unit) }
            }),
            last_time: Cell::new(f64::NEG_INFINITY),
            name,
            style,
        }
    }

    /// The zone that its heading names.
    pub(crate) fn zone(&self) -> Option<&TimeZone> {
        if let Stated::Zone(zone) = &self.zone { Some(zone) } else { None }
    }

    /// Its name without the zone that follows it: `start_time` for `Start time (UTC+02:00)`.
    pub(crate) fn name_without_zone(&self) -> String {
        if matches!(self.zone, Stated::None) || (self.is_numeric && self.compact.is_none()) {
            return self.name.clone();
        }
        match self.label.split_once(['(', '[']) {
            Some((name, _)) => canonical_name(name),
            None => self.name.rsplit_once('_').map_or(self.name.as_str(), |(name, _)| name).to_owned(),
        }
    }

    /// The style of the cells of one metric, in a column that holds those of several.
    pub(crate) fn style_of(&self, metric: &str, cells: &[&str]) -> Style {
        Style::new(metric, cells, self.style.mark)
    }
}

/// The names of the two amounts under a heading such as `MEM USAGE / LIMIT`, `NET I/O` or `rx / tx`.
fn names_of_pair(label: &str) -> (String, Option<String>) {
    let name = canonical_name(label);
    if let Some(subject) = ["i/o", "io"].iter().find_map(|ending| name.strip_suffix(ending)) {
        let [first, second] = ["in", "out"].map(|way| canonical_name(&format!("{subject} {way}")));
        return (first, Some(second));
    }
    let Some((first, second)) = label.split_once('/') else { return (name, None) };
    let second = canonical_name(second);
    let is_limit = second.split('_').any(|word| is_among(word, "limit total max capacity size quota"));
    (canonical_name(first), Some(second).filter(|second| !is_limit && !second.is_empty()))
}
