//! Series in wide form (a column each) or long form (a row each, with labels), in one file or many.

mod caveat;
mod clock;
mod part;
mod readings;
mod roles;
mod settle;
mod stray;
pub(super) mod totals;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use plimsoll_core::Warning;
use plimsoll_core::demand::{Sample, SampleList, Samples, TOTAL};
use plimsoll_core::units::{Unit, canonical_name, rate_ending};

use self::caveat::Caveat;
use self::readings::{Groups, Label, Numbers, Readings};
use self::roles::{MIN_ROWS_JUDGED, Roles};
use self::stray::Times;
use super::SourceOptions;
use crate::FileError;
use crate::logs::LogFile;
use crate::table::{Column, TableReader};

/// What the headings of a fleet's labels say about its names.
#[derive(Debug, Clone, Default)]
pub struct Subjects {
    /// The host on which each name last ran.
    pub hosts: HashMap<String, String>,
    /// The labels that are names of pods.
    pub pods: HashSet<String>,
}

/// The most series in one source. A column of unique text, taken for a label, would make one a row.
const MAX_SERIES: usize = 200_000;

fn too_many_series(file: &str, line: u64) -> FileError {
    let problem = format!(
        "has over {MAX_SERIES} series; name the columns that tell series apart with ‹map=name=COLUMN›"
    );
    FileError::at(file, line, problem)
}

/// The series of all files so far.
#[derive(Default)]
struct Accumulator {
    series: Vec<Samples>,
    positions: HashMap<(String, String), usize>,
    /// The labels of which each name is made.
    labels: HashMap<String, Vec<String>>,
    /// The host on which each name was last seen, and when.
    hosts: HashMap<String, (f64, String)>,
    pods: HashSet<String>,
    has_sadf: bool,
    has_haproxy: bool,
    /// Readings without a value or a time, and where the first was.
    dropped: (u64, String),
    times: Times,
    warnings: Vec<Warning>,
    /// The cells of all value columns.
    cells: usize,
    /// The complaint about a file whose labels split it into single rows. Other files may yet continue its series.
    one_series_a_row: Option<FileError>,
}

/// One file, once its columns have their roles.
struct File<'a> {
    name: &'a str,
    columns: &'a [Column],
    readings: Readings,
    series: Groups,
}

/// The unit that a cell of the column `unit` names, in words too, as CloudWatch's `Megabytes`.
fn stated_unit(text: &str) -> Option<Unit> {
    let word = canonical_name(text);
    let spelled =
        [("kilobytes", "kb"), ("megabytes", "mb"), ("gigabytes", "gb"), ("terabytes", "tb"), ("b", "bytes")];
    Unit::of_word(spelled.into_iter().find(|(long, _)| *long == word).map_or(&word, |(_, short)| short))
}

impl File<'_> {
    fn unit_text(&self, row: usize) -> &str {
        self.readings.unit.as_ref().map_or("", |unit| unit.text(row))
    }

    /// A row's labels as one name.
    fn name_of(&self, row: usize) -> String {
        let texts = self.readings.labels.iter().map(|label| label.text(row));
        texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("/")
    }

    /// The resource and the unit of a column's series that has this row.
    fn resource(&self, numbers: &Numbers, row: usize) -> (String, Option<Unit>) {
        let column = &self.columns[numbers.column];
        let own = column.second_name.as_ref().filter(|_| numbers.is_second).unwrap_or(&column.name);
        let written = self.readings.resource.as_ref().map(|resource| resource.text(row));
        let style = numbers.styles.as_ref().zip(written).and_then(|(styles, written)| styles.get(written));
        let (mut resource, unit) = match (written.map(canonical_name), style) {
            (Some(resource), Some(style)) if self.readings.values.len() > 1 => {
                let own = own.strip_suffix(&column.style.ending).unwrap_or(own);
                (format!("{resource}_{own}{}", style.ending), style.unit)
            }
            (Some(resource), Some(style)) if style.is_ratio() => (resource + &style.ending, style.unit),
            (Some(resource), Some(style)) => (resource, style.unit),
            (Some(resource), None) if self.readings.values.len() > 1 => {
                (format!("{resource}_{own}"), column.unit)
            }
            (Some(resource), None) => {
                let named = Unit::of_name(&resource).filter(|_| self.readings.unit.is_none());
                (resource, column.unit.or(named))
            }
            (None, _) => (own.clone(), column.unit),
        };
        let stated = self.unit_text(row);
        match rate_ending(&canonical_name(stated)).filter(|_| rate_ending(&resource).is_none()) {
            Some(ending) => {
                resource += ending;
                (resource, None)
            }
            None => (resource, stated_unit(stated).or(unit)),
        }
    }

    /// What takes a row's value to the unit of its series, which began at row `first`.
    fn factor(&self, row: usize, first: usize, unit: Option<Unit>) -> Result<f64, FileError> {
        let (stated, usual) = (self.unit_text(row), self.unit_text(first));
        if stated == usual || stated.is_empty() || usual.is_empty() {
            return Ok(1.0);
        }
        stated_unit(stated).zip(unit).and_then(|(from, to)| from.convert(1.0, to)).ok_or_else(|| {
            let problem = format!(
                "the unit is {stated:.60?}, but was {usual:.60?} earlier in this series; give it one unit"
            );
            FileError::at(self.name, self.readings.line(row), problem)
        })
    }

    /// Names the label that has the most values.
    fn label_error(&self) -> Option<FileError> {
        let label = self
            .readings
            .labels
            .iter()
            .chain(&self.readings.resource)
            .max_by_key(|label| label.texts.len())?;
        let (name, example) = (&self.columns[label.column].name, label.texts.iter().min()?);
        let problem = format!(
            "column {name} was taken for a label, but makes about one series of each row, such as {example:.60?}; \
             write it as plain numbers, remove it, or name the real labels with ‹map=name=COLUMN›"
        );
        Some(FileError::new(self.name, problem))
    }
}

impl Accumulator {
    fn read(
        &mut self,
        mut table: TableReader,
        unlabelled: &str,
        options: &SourceOptions,
    ) -> Result<(), FileError> {
        let roles = Roles::of(&table, options)?;
        let now = options.window.now.map_or(f64::MAX, |now| now as f64);
        let mut readings = Readings::read(&mut table, &roles, now)?;
        for warning in roles.settle(&mut readings, table.columns()).into_iter().map(Warning::from) {
            if self.warnings.iter().all(|known| known.code != warning.code) {
                self.warnings.push(warning);
            }
        }
        let hosts =
            options.sets_hosts_apart.then(|| roles.take_hosts(&mut readings, table.columns())).flatten();
        let is_pod =
            |label: &&Label| ["pod", "pod_name"].contains(&table.columns()[label.column].name.as_str());
        self.pods.extend(readings.labels.iter().filter(is_pod).flat_map(|label| label.texts.iter().cloned()));
        let series = readings.groups(|_| true);
        readings.part_repeated_hours(&series);
        let file = File { name: table.file(), columns: table.columns(), readings, series };
        // The columns of an unlabelled table are summed as parts of one resource, which InfluxDB's fields are not.
        let is_apart = options.sum && roles.measurement.is_some() && unlabelled == TOTAL;
        self.add(&file, if is_apart { "all" } else { unlabelled })?;
        if let Some(hosts) = hosts {
            self.add_hosts(&file, &hosts);
        }

        let Readings { times, values, .. } = &file.readings;
        let from = options.window.from.map_or(f64::MIN, |from| from as f64);
        let rows = times.iter().copied().enumerate().filter(|row| row.1 >= from);
        self.times.include(file.name, rows, |row| file.readings.line(row));
        self.cells += times.len() * values.len();
        self.has_sadf |= roles.is_sadf;
        self.has_haproxy |= table.find("svname").or(table.find("sv")).is_some();
        if roles.guesses_labels
            && times.len() >= MIN_ROWS_JUDGED
            && times.iter().any(|&time| time != times[0])
            && is_about_one_each(file.series.count, times.len())
        {
            self.one_series_a_row = self.one_series_a_row.take().or_else(|| file.label_error());
        }
        Ok(())
    }

    fn add_hosts(&mut self, file: &File<'_>, hosts: &Label) {
        let (times, mut last_rows) = (&file.readings.times, vec![None; file.series.count]);
        for (row, &group) in file.series.codes.iter().enumerate() {
            let last: &mut Option<usize> = &mut last_rows[group as usize];
            *last = last.filter(|&last| times[last] > times[row]).or(Some(row));
        }
        for row in last_rows.into_iter().flatten().filter(|&row| !hosts.text(row).is_empty()) {
            let known = self.hosts.entry(file.name_of(row)).or_insert((f64::MIN, String::new()));
            if known.0 <= times[row] {
                *known = (times[row], hosts.text(row).to_owned());
            }
        }
    }

    /// Adds a file's readings to their series.
    fn add(&mut self, file: &File<'_>, unlabelled: &str) -> Result<(), FileError> {
        let Readings { times, peaks, values, untimed, .. } = &file.readings;
        let peak = |row: usize| peaks.get(row).copied().flatten().filter(|_| values.len() == 1);
        // For each group of rows: its first, the series of each value column, and what converts to their units.
        let mut starts: Vec<(usize, Vec<(usize, f64)>)> = Vec::new();
        let mut columns: Vec<_> = values.iter().map(Numbers::cells).collect();
        let (mut dropped, mut first_dropped) =
            (untimed.len() as u64, untimed.first().copied().unwrap_or(u64::MAX));
        let sizes = file.series.sizes();
        for (row, (&group, &time)) in file.series.codes.iter().zip(times).enumerate() {
            if group as usize == starts.len() {
                let positions = self.start_series(file, row, unlabelled, peak(row).is_some())?;
                for (&(position, _), numbers) in positions.iter().zip(values) {
                    let share = numbers.values.len() as f64 / times.len() as f64;
                    self.series[position].samples.reserve((share * sizes[group as usize] as f64) as usize);
                }
                starts.push((row, positions));
            }
            let (first, positions) = &starts[group as usize];
            for (cell, &(position, factor)) in columns.iter_mut().filter_map(Iterator::next).zip(positions) {
                let Samples { samples, unit, .. } = &mut self.series[position];
                // An empty cell above a series' first reading means that it was not yet present.
                if cell.is_none() && samples.is_empty() {
                    continue;
                }
                let value = cell.unwrap_or(f64::NAN);
                if value.is_nan() {
                    if dropped == untimed.len() as u64 {
                        first_dropped = first_dropped.min(file.readings.line(row));
                    }
                    dropped += 1;
                }
                // In a wide table, an empty cell may just be the time of another column's reading.
                if cell.is_some() || values.len() == 1 {
                    let factor = if file.readings.unit.is_none()
                        || file.unit_text(row) == file.unit_text(*first)
                        || value.is_nan()
                    {
                        factor
                    } else {
                        file.factor(row, *first, *unit)?
                    };
                    let peak = peak(row).filter(|_| !value.is_nan()).unwrap_or(value);
                    samples.push(Sample { time, value: value * factor, peak: peak * factor });
                }
            }
        }
        if self.dropped.0 == 0 {
            self.dropped.1 = format!("{}, line {first_dropped}", file.name);
        }
        self.dropped.0 += dropped;
        Ok(())
    }

    /// The position of each value column's series for the labels of `row`, and the factor to its unit, which an
    /// earlier file may have set.
    fn start_series(
        &mut self,
        file: &File<'_>,
        row: usize,
        unlabelled: &str,
        has_peaks: bool,
    ) -> Result<Vec<(usize, f64)>, FileError> {
        let mut labels: Vec<String> =
            file.readings.labels.iter().map(|label| label.text(row).to_owned()).collect();
        let mut name = file.name_of(row);
        if name.is_empty() {
            unlabelled.clone_into(&mut name);
        }
        if labels.is_empty() && name != TOTAL {
            labels.push(name.clone());
        }
        let start = |numbers: &Numbers| {
            let (resource, unit) = file.resource(numbers, row);
            let position = *self.positions.entry((name.clone(), resource.clone())).or_insert_with(|| {
                self.series.push(Samples {
                    name: name.clone(),
                    resource,
                    unit,
                    has_peaks,
                    samples: SampleList::default(),
                });
                self.series.len() - 1
            });
            let factor = unit.zip(self.series[position].unit).and_then(|(from, to)| from.convert(1.0, to));
            (position, factor.unwrap_or(1.0))
        };
        let positions = file.readings.values.iter().map(start).collect();
        if self.series.len() > MAX_SERIES {
            return Err(too_many_series(file.name, file.readings.line(row)));
        }
        self.labels.entry(name).or_insert(labels);
        Ok(positions)
    }
}

fn is_about_one_each(series: usize, readings: usize) -> bool {
    3 * series >= 2 * readings
}

/// A file's name without its endings.
fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name =
        [".gz", ".zst"].iter().fold(name.as_ref(), |name, ending| name.strip_suffix(ending).unwrap_or(name));
    name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_owned()
}

/// Reads the samples. Series with no label are named `total` in one file, and after their file in several.
pub(super) fn read(
    mut files: Vec<LogFile>,
    options: &SourceOptions,
) -> Result<(Vec<Samples>, Subjects, Vec<Warning>), FileError> {
    let mut stems: HashMap<String, usize> = HashMap::new();
    files.iter().for_each(|file| *stems.entry(stem(&file.path)).or_default() += 1);
    let (mut accumulator, is_alone) = (Accumulator::default(), files.len() == 1);
    for file in &mut files {
        let name = match stem(&file.path) {
            _ if is_alone => TOTAL.to_owned(),
            stem if stems[&stem] == 1 => stem,
            _ => file.path.display().to_string(),
        };
        accumulator.read(TableReader::new(file.open()?, &options.tables)?, &name, options)?;
    }
    let Accumulator {
        mut series,
        labels,
        hosts,
        pods,
        has_sadf,
        has_haproxy,
        dropped,
        times,
        mut warnings,
        cells,
        one_series_a_row,
        ..
    } = accumulator;
    if let Some(error) = one_series_a_row.filter(|_| is_about_one_each(series.len(), cells)) {
        return Err(error);
    }
    let first_file = files.first().map(|file| file.path.display().to_string()).unwrap_or_default();
    let is_empty = series.iter().all(|series| series.samples.values().iter().all(|value| value.is_nan()));
    if is_empty && options.window.now.is_none() {
        return Err(FileError::new(first_file, "has no rows with a time and a value; add some"));
    }
    let (count, first) = dropped;
    warnings.extend((count > 0).then(|| Caveat::ReadingsDropped { count, first }.into()));
    let (span, strays) = times.span(options.window)?;
    if !strays.is_empty() {
        series.iter_mut().for_each(|series| series.samples.retain(|sample| span.contains(&sample.time)));
    }
    warnings.extend(strays.into_iter().map(Warning::from));
    if options.sum {
        let proxies = has_haproxy.then(|| totals::drop_haproxy_totals(&mut series, &labels)).flatten();
        let subtotal = totals::set_apart(&mut series, &labels, has_sadf);
        let subtotal = subtotal.map_err(|problem| FileError::new(first_file, problem))?;
        warnings.extend(subtotal.or(proxies).map(|first| Caveat::SubtotalsLeftOut(first).into()));
    }
    let hosts = hosts.into_iter().map(|(name, last)| (name, last.1)).collect();
    Ok((series, Subjects { hosts, pods }, warnings))
}
