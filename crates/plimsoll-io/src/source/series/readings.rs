//! One file's rows, column by column.

use std::collections::HashSet;
use std::hash::Hash;
use std::ops::Range;

use plimsoll_core::units::canonical_name;
use rustc_hash::FxHashMap;

use super::roles::Roles;
use super::{MAX_SERIES, too_many_series};
use crate::FileError;
use crate::table::{Column, Row, Style, TableReader};

/// A column of names, each held once.
#[derive(Clone, Default)]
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
        let code = self.code_of(text);
        self.codes.push(code);
    }

    fn append(&mut self, later: &Self) {
        let codes: Vec<u32> = later.texts.iter().map(|text| self.code_of(text)).collect();
        self.codes.extend(later.codes.iter().map(|&code| codes[code as usize]));
    }

    fn code_of(&mut self, text: &str) -> u32 {
        self.positions.get(text).copied().unwrap_or_else(|| {
            self.positions.insert(text.to_owned(), self.texts.len() as u32);
            self.texts.push(text.to_owned());
            self.texts.len() as u32 - 1
        })
    }

    pub(super) fn text(&self, row: usize) -> &str {
        &self.texts[self.codes[row] as usize]
    }
}

/// A column of numbers, without its empty cells. A reading that failed is NaN.
#[derive(Clone, Default)]
pub(super) struct Numbers {
    pub column: usize,
    /// Whether these are the second amounts of cells such as `2MB / 1MB`.
    pub is_second: bool,
    /// The rows that have a value.
    rows: Vec<Range<u32>>,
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
        self.add_rows(row as u32..row as u32 + 1);
        self.values.push(value.unwrap_or(f64::NAN));
    }

    fn add_rows(&mut self, rows: Range<u32>) {
        match self.rows.last_mut() {
            Some(last) if last.end == rows.start => last.end = rows.end,
            _ => self.rows.push(rows),
        }
    }

    fn append(&mut self, later: &Self, first_row: u32) {
        later.rows.iter().for_each(|rows| self.add_rows(first_row + rows.start..first_row + rows.end));
        self.values.extend_from_slice(&later.values);
    }

    /// Each row's value, or `None` for an empty cell, without end.
    pub(super) fn cells(&self) -> impl Iterator<Item = Option<f64>> {
        let (mut stretch, mut values) = (0, self.values.iter().copied());
        (0..).map(move |row| {
            let rows = self.rows.get(stretch).filter(|rows| rows.start <= row)?;
            stretch += usize::from(row + 1 == rows.end);
            values.next()
        })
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

    /// The number of rows in each group.
    pub(super) fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.count];
        self.codes.iter().for_each(|&group| sizes[group as usize] += 1);
        sizes
    }

    /// That in the largest.
    pub(super) fn largest(&self) -> usize {
        self.sizes().into_iter().max().unwrap_or(0)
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
#[derive(Clone, Default)]
pub(super) struct Readings {
    pub times: Vec<f64>,
    /// The rows that are not on the line after the row before, each with its line.
    lines: Vec<(usize, u64)>,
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
        let empty = Self {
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
        let read_block = |block: &mut TableReader| {
            let (mut own, columns) = (empty.clone(), block.columns().to_vec());
            while let Some(row) = block.next_row().ok()? {
                own.push(&row, roles, &columns, now).ok()?;
            }
            Some(own)
        };
        // A resource's style is learned from its first cell, which a later block does not see.
        let is_divisible = empty.values.iter().all(|numbers| numbers.styles.is_none());
        let mut all = empty.clone();
        while let Some(row) = table.next_row()? {
            all.push(&row, roles, &columns, now)?;
            all.check_labels(&file, &columns)?;
            if is_divisible {
                table.read_blocks(read_block, |later| {
                    all.append(&later);
                    all.check_labels(&file, &columns)
                })?;
            }
        }
        Ok(all)
    }

    fn push(&mut self, row: &Row<'_>, roles: &Roles, columns: &[Column], now: f64) -> Result<(), FileError> {
        let Some([time, second_pass]) = roles.clock.read(row)? else {
            self.untimed.push(row.line());
            return Ok(());
        };
        if time >= now {
            return Ok(());
        }
        let index = self.times.len();
        self.times.push(time);
        if self.lines.last().is_none_or(|&(first, line)| line + (index - first) as u64 != row.line()) {
            self.lines.push((index, row.line()));
        }
        if second_pass != time {
            self.in_repeated_hour.push((index, second_pass));
        }
        let resource = roles.resource.map_or("", |column| row.text(column));
        let joined = roles.measurement.map(|column| format!("{}_{resource}", row.text(column)));
        let resource = joined.as_deref().unwrap_or(resource);
        self.all_labels().for_each(|label| {
            label.push(if Some(label.column) == roles.resource { resource } else { row.text(label.column) });
        });
        if let Some(column) = roles.peak {
            self.peaks.push(row.number(column)?);
        }
        for numbers in self.values.iter_mut().filter(|numbers| !row.text(numbers.column).is_empty()) {
            let value = numbers.read(row, &columns[numbers.column], resource)?;
            numbers.push(index, value);
        }
        self.spare.iter_mut().for_each(|numbers| numbers.push(index, row.text(numbers.column).parse().ok()));
        Ok(())
    }

    fn all_labels(&mut self) -> impl Iterator<Item = &mut Label> {
        self.labels.iter_mut().chain(&mut self.resource).chain(&mut self.unit)
    }

    /// Adds the rows of a later part of the same table.
    fn append(&mut self, later: &Self) {
        let first = self.times.len();
        self.times.extend_from_slice(&later.times);
        self.lines.extend(later.lines.iter().map(|&(row, line)| (first + row, line)));
        self.in_repeated_hour.extend(later.in_repeated_hour.iter().map(|&(row, time)| (first + row, time)));
        let labels = later.labels.iter().chain(&later.resource).chain(&later.unit);
        self.all_labels().zip(labels).for_each(|(own, later)| own.append(later));
        self.peaks.extend_from_slice(&later.peaks);
        let numbers =
            self.values.iter_mut().chain(&mut self.spare).zip(later.values.iter().chain(&later.spare));
        numbers.for_each(|(own, later)| own.append(later, first as u32));
        self.untimed.extend_from_slice(&later.untimed);
    }

    fn check_labels(&mut self, file: &str, columns: &[Column]) -> Result<(), FileError> {
        // So many numbers may yet turn out to count the rows.
        let crowded = self
            .all_labels()
            .find(|label| label.texts.len() > MAX_SERIES && !columns[label.column].is_numeric);
        let row = crowded.and_then(|label| label.codes.iter().position(|&code| code as usize == MAX_SERIES));
        row.map_or(Ok(()), |row| Err(too_many_series(file, self.line(row))))
    }

    /// The line of the file on which a row starts.
    pub(super) fn line(&self, row: usize) -> u64 {
        let (first, line) = self.lines[self.lines.partition_point(|start| start.0 <= row) - 1];
        line + (row - first) as u64
    }

    /// The rows divided by their resource, and by the labels that pass a test.
    pub(super) fn groups(&self, is_wanted: impl Fn(&Label) -> bool) -> Groups {
        let labels = self.labels.iter().filter(|label| is_wanted(label)).chain(&self.resource);
        let divide = |groups: Groups, label: &Label| match groups.count {
            0 | 1 => Groups { codes: label.codes.clone(), count: label.texts.len() },
            _ => groups.divided(&label.codes),
        };
        labels.fold(Groups::one(self.times.len()), divide)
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
        if self.in_repeated_hour.is_empty() {
            return;
        }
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
