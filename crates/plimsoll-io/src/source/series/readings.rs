//! One file's rows, column by column.

use std::collections::HashSet;
use std::hash::Hash;

use plimsoll_core::units::canonical_name;
use rustc_hash::FxHashMap;

use super::roles::Roles;
use super::{MAX_SERIES, too_many_series};
use crate::FileError;
use crate::table::{Column, Row, Style, TableReader};

/// A column of names, each held once.
#[derive(Default)]
pub(super) struct Label {
    pub column: usize,
    /// Each row's position in `texts`.
    pub codes: Vec<u32>,
    pub texts: Vec<String>,
    positions: FxHashMap<String, u32>,
}

impl Label {
    fn new(column: usize) -> Self {
        Self { column, ..Self::default() }
    }

    fn push(&mut self, text: &str) {
        let code = self.positions.get(text).copied().unwrap_or_else(|| {
            self.positions.insert(text.to_owned(), self.texts.len() as u32);
            self.texts.push(text.to_owned());
            self.texts.len() as u32 - 1
        });
        self.codes.push(code);
    }

    pub(super) fn text(&self, row: usize) -> &str {
        &self.texts[self.codes[row] as usize]
    }
}

/// A column of numbers, without its empty cells. A reading that failed is NaN.
#[derive(Default)]
pub(super) struct Numbers {
    pub column: usize,
    /// Whether these are the second amounts of cells such as `2MB / 1MB`.
    pub is_second: bool,
    rows: Vec<u32>,
    pub values: Vec<f64>,
    /// Where one column holds `250m` of CPU and `512Mi` of memory, the style of each resource's cells.
    pub styles: Option<FxHashMap<String, Style>>,
}

impl Numbers {
    /// The values in `column`: one set, or two if its cells are pairs.
    fn of(table: &TableReader, column: usize, resource: Option<usize>) -> impl Iterator<Item = Self> {
        let own = &table.columns()[column];
        let has_units = |row: Row<'_>| {
            !row.is_missing(column)
                && row.text(column).ends_with(|letter: char| letter.is_alphabetic() || letter == '%')
        };
        let heading_has_unit = own.unit.is_some() && own.style.ending.is_empty();
        let resource = resource.filter(|_| !heading_has_unit && table.sample().any(has_units));
        let styles = resource.map(|resource| {
            let mut cells: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
            for row in table.sample().filter(|row| !row.is_missing(column)) {
                cells.entry(row.text(resource)).or_default().push(row.text(column));
            }
            let style = |(name, cells): (&str, Vec<&str>)| {
                (name.to_owned(), own.style_of(&canonical_name(name), &cells))
            };
            cells.into_iter().map(style).collect()
        });
        let second = own.second_name.is_some().then(|| Self { column, is_second: true, ..Self::default() });
        [Self { column, styles, ..Self::default() }].into_iter().chain(second)
    }

    fn read(&mut self, row: &Row<'_>, own: &Column, resource: &str) -> Result<Option<f64>, FileError> {
        let (column, text) = (self.column, row.text(self.column));
        let number = match &mut self.styles {
            _ if self.is_second => row.second_number(column),
            Some(styles) if !row.is_missing(column) => {
                if !styles.contains_key(resource) {
                    styles.insert(resource.to_owned(), own.style_of(&canonical_name(resource), &[text]));
                }
                row.number_as(column, &styles[resource])
            }
            _ => row.number(column),
        };
        number.or_else(|error| if text.parse().is_ok_and(f64::is_infinite) { Ok(None) } else { Err(error) })
    }

    fn push(&mut self, row: usize, value: Option<f64>) {
        self.rows.push(row as u32);
        self.values.push(value.unwrap_or(f64::NAN));
    }

    /// Each row's value, or `None` for an empty cell, without end.
    pub(super) fn cells(&self) -> impl Iterator<Item = Option<f64>> {
        let mut filled = self.rows.iter().zip(&self.values).peekable();
        (0..).map(move |row| filled.next_if(|(at, _)| **at == row).map(|(_, &value)| value))
    }

    /// The column as names, if each of the table's `rows` has a whole number in it.
    pub(super) fn as_label(&self, rows: usize) -> Option<Label> {
        (self.values.len() == rows && self.values.iter().all(|value| value.fract() == 0.0)).then(|| {
            let mut label = Label::new(self.column);
            self.values.iter().for_each(|value| label.push(&value.to_string()));
            label
        })
    }
}

/// A division of the rows. Groups are numbered in the order of their first rows.
pub(super) struct Groups {
    pub codes: Vec<u32>,
    pub count: usize,
}

impl Groups {
    pub(super) fn one(rows: usize) -> Self {
        Self { codes: vec![0; rows], count: rows.min(1) }
    }

    /// These groups, each divided by a key for each row.
    pub(super) fn divided<K: Hash + Eq>(&self, keys: impl IntoIterator<Item = K>) -> Self {
        let mut numbers = FxHashMap::default();
        let number = |key| {
            let next = numbers.len() as u32;
            *numbers.entry(key).or_insert(next)
        };
        let codes = self.codes.iter().zip(keys).map(number).collect();
        Self { codes, count: numbers.len() }
    }

    /// The number of rows in the largest group.
    pub(super) fn largest(&self) -> usize {
        let mut sizes = vec![0; self.count];
        self.codes.iter().for_each(|&group| sizes[group as usize] += 1);
        sizes.into_iter().max().unwrap_or(0)
    }

    /// Whether time runs one way in every group, by at least a second a row.
    pub(super) fn are_in_order(&self, times: &[f64]) -> bool {
        [1.0, -1.0].into_iter().any(|direction| {
            let mut last = vec![f64::NEG_INFINITY; self.count];
            self.codes.iter().zip(times).all(|(&group, time)| {
                direction * time - std::mem::replace(&mut last[group as usize], direction * time) >= 1.0
            })
        })
    }
}

/// The rows of a file that have a time.
#[derive(Default)]
pub(super) struct Readings {
    pub times: Vec<f64>,
    pub lines: Vec<u64>,
    /// The rows in an hour that comes twice, each with its time in the second pass.
    in_repeated_hour: Vec<(usize, f64)>,
    pub labels: Vec<Label>,
    pub resource: Option<Label>,
    pub unit: Option<Label>,
    /// Each row's peak, if the table has a column for it.
    pub peaks: Vec<Option<f64>>,
    pub values: Vec<Numbers>,
    pub spare: Vec<Numbers>,
    /// The lines of the rows with no time.
    pub untimed: Vec<u64>,
}

impl Readings {
    /// Reads the rows before `now`.
    pub(super) fn read(table: &mut TableReader, roles: &Roles, now: f64) -> Result<Self, FileError> {
        let (file, columns) = (table.file().to_owned(), table.columns().to_vec());
        let mut all = Self {
            labels: roles.labels.iter().copied().map(Label::new).collect(),
            resource: roles.resource.map(Label::new),
            unit: roles.unit.map(Label::new),
            values: roles
                .values
                .iter()
                .flat_map(|&column| Numbers::of(table, column, roles.resource))
                .collect(),
            spare: roles.spare.iter().map(|&column| Numbers { column, ..Numbers::default() }).collect(),
            ..Self::default()
        };
        while let Some(row) = table.next_row()? {
            let Some([time, second_pass]) = roles.clock.read(&row)? else {
                all.untimed.push(row.line());
                continue;
            };
            if time >= now {
                continue;
            }
            let index = all.times.len();
            all.times.push(time);
            all.lines.push(row.line());
            all.in_repeated_hour.extend((second_pass != time).then_some((index, second_pass)));
            let resource = roles.resource.map_or("", |column| row.text(column));
            let joined = roles.measurement.map(|column| format!("{}_{resource}", row.text(column)));
            let resource = joined.as_deref().unwrap_or(resource);
            for label in all.labels.iter_mut().chain(&mut all.resource).chain(&mut all.unit) {
                label.push(if Some(label.column) == roles.resource {
                    resource
                } else {
                    row.text(label.column)
                });
                // So many numbers may yet turn out to count the rows.
                if label.texts.len() > MAX_SERIES && !columns[label.column].is_numeric {
                    return Err(too_many_series(&file, row.line()));
                }
            }
            all.peaks.extend(roles.peak.map(|column| row.number(column)).transpose()?);
            for numbers in all.values.iter_mut().filter(|numbers| !row.text(numbers.column).is_empty()) {
                let value = numbers.read(&row, &columns[numbers.column], resource)?;
                numbers.push(index, value);
            }
            all.spare
                .iter_mut()
                .for_each(|numbers| numbers.push(index, row.text(numbers.column).parse().ok()));
        }
        Ok(all)
    }

    /// The rows divided by their resource, and by the labels that pass a test.
    pub(super) fn groups(&self, is_wanted: impl Fn(&Label) -> bool) -> Groups {
        let labels = self.labels.iter().filter(|label| is_wanted(label)).chain(&self.resource);
        labels.fold(Groups::one(self.times.len()), |groups, label| groups.divided(&label.codes))
    }

    /// Moves a column from the numbers to the labels.
    pub(super) fn make_label(&mut self, label: Label) {
        for all in [&mut self.values, &mut self.spare] {
            all.retain(|numbers| numbers.column != label.column);
        }
        self.labels.push(label);
    }

    /// When clocks go back, an hour comes twice. Within a series, its other pass is known by a time that comes
    /// again or runs backwards.
    pub(super) fn part_repeated_hours(&mut self, series: &Groups) {
        let mut hours: FxHashMap<(u32, i64), Vec<(usize, f64)>> = FxHashMap::default();
        for &(row, second_pass) in &self.in_repeated_hour {
            // Unix weeks start on Thursday, and clocks change at weekends, so one week holds both passes.
            let week = (self.times[row] / 604_800.0).floor() as i64;
            hours.entry((series.codes[row], week)).or_default().push((row, second_pass));
        }
        let (mut last, mut trend) = (vec![f64::NAN; series.count], 0i64);
        for (&group, &time) in series.codes.iter().zip(&self.times) {
            let before = std::mem::replace(&mut last[group as usize], time);
            trend += i64::from(time > before) - i64::from(time < before);
        }
        for mut rows in hours.into_values() {
            if trend < 0 {
                rows.reverse();
            }
            let (mut seen, mut latest, mut has_run_back) = (HashSet::new(), f64::MIN, false);
            for (row, second_pass) in rows {
                let time = self.times[row];
                has_run_back |= time < latest;
                latest = time;
                if !seen.insert(time.to_bits()) || has_run_back {
                    self.times[row] = second_pass;
                }
            }
        }
    }
}
