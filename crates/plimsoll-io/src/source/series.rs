//! Series in wide form (a column each) or long form (a row each, with labels), in one file or many.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use jiff::Timestamp;
use jiff::civil::Time;
use plimsoll_core::Warning;
use plimsoll_core::demand::{Sample, Samples, TOTAL};
use plimsoll_core::units::{Unit, canonical_name, readable};

use super::SourceOptions;
use super::stray::Extremes;
use crate::FileError;
use crate::logs::{LogFile, Role};
use crate::table::{Column, Row, TableReader};

/// The most series in one source. A column of unique text, taken for a label, would make one a row.
const MOST_SERIES: usize = 200_000;
/// With fewer rows than this, a series for each row may be meant.
const LEAST_ROWS_JUDGED: usize = 12;
/// Columns that name a series even when they hold numbers.
const LABELS: [&str; 10] =
    ["id", "name", "series", "host", "instance", "node", "machine", "vm", "pod", "user"];
const REMARKS: [&str; 7] = ["note", "notes", "comment", "comments", "remark", "remarks", "description"];

/// What each column of one file is.
struct Layout {
    time: usize,
    /// The time of day, where `time` is only the date.
    clock: Option<usize>,
    labels: Vec<usize>,
    resource: Option<usize>,
    unit: Option<usize>,
    peak: Option<usize>,
    values: Vec<usize>,
}

impl Layout {
    fn of(table: &TableReader, options: &SourceOptions) -> Result<Self, FileError> {
        let columns = table.columns();
        let is_text = |index: &usize| {
            !columns[*index].is_numeric && !columns[*index].is_date && !columns[*index].is_empty
        };
        let date = columns.iter().position(|column| column.is_date);
        let (time, clock) = match (Role::Time.column(table, &options.maps)?, date) {
            (Some(clock), Some(date)) if is_text(&clock) => (date, Some(clock)),
            (named, date) => (named.or(date).ok_or_else(|| no_time(table))?, None),
        };
        let resource = Role::Resource.column(table, &options.maps)?.filter(is_text);
        // These two are as `demand --out` writes them.
        let unit = table.find("unit").filter(|&index| !columns[index].is_numeric);
        let peak = table.find("peak").filter(|_| {
            table.find("value").is_some()
                && options.columns.iter().all(|name| canonical_name(name) == "value")
        });
        let taken = [Some(time), clock, resource, unit, peak];
        let is_free = |index: &usize| {
            let Column { name, is_date, .. } = &columns[*index];
            !taken.contains(&Some(*index))
                && !name.is_empty()
                && !is_date
                && !REMARKS.contains(&name.as_str())
        };
        let free = || (0..columns.len()).filter(is_free);
        let chosen: Vec<usize> =
            options.columns.iter().map(|name| table.require(name)).collect::<Result<_, _>>()?;
        // Alone or among others in percent, a `user` column is CPU time and no label.
        let has_value_column = table.find("value").or(table.find("y")).is_some();
        let is_id = |name: &str| {
            name.ends_with("_id") || name == "id" || (has_value_column && LABELS.contains(&name))
        };
        let is_label = |index: &usize| {
            !chosen.contains(index)
                && columns[*index].name != "value"
                && (is_text(index) || is_id(&columns[*index].name))
        };
        let labels = if options.maps.iter().any(|map| map.role == Role::Name) {
            Role::Name.columns(table, &options.maps)?
        } else {
            free().filter(is_label).collect()
        };
        let values = if chosen.is_empty() {
            free().filter(|index| !labels.contains(index) && !is_label(index)).collect()
        } else {
            chosen
        };
        if values.is_empty() {
            return Err(table.error("has a time but no column of numbers; add one, or name it with --column to see what is wrong with it"));
        }
        Ok(Self { time, clock, labels, resource, unit, peak: peak.filter(|_| values.len() == 1), values })
    }

    fn time_of(&self, row: &Row<'_>, options: &SourceOptions) -> Result<Option<f64>, FileError> {
        let time = row.time(self.time)?;
        let (Some(day), Some(clock)) = (time, self.clock) else { return Ok(time) };
        let of_day = ["%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"]
            .iter()
            .find_map(|form| Time::strptime(form, row.text(clock)).ok());
        let zone = options.tables.zone();
        let moment = of_day.and_then(|time| {
            zone.to_timestamp(
                zone.to_datetime(Timestamp::from_second(day as i64).ok()?).date().to_datetime(time),
            )
            .ok()
        });
        moment
            .map(|moment| Some(moment.as_second() as f64))
            .ok_or_else(|| row.error(clock, "is not a time of day such as 09:30; correct it"))
    }
}

fn no_time(table: &TableReader) -> FileError {
    let mut error = table.require("timestamp").err().unwrap_or_else(|| table.error("has no time column"));
    error.problem +=
        ". If one of them is the time, pass --map time=COLUMN; a job table needs start, end and cpus";
    error
}

/// The series of all files so far.
#[derive(Default)]
struct Gathered {
    series: Vec<Samples>,
    positions: HashMap<(String, String), usize>,
    /// Readings without a value or a time, and where the first was.
    dropped: (u64, String),
    extremes: Extremes,
    /// The cells of all value columns.
    cells: usize,
    /// The complaint about a file whose labels split it into single rows. Other files may yet continue its series.
    splintered: Option<FileError>,
}

impl Gathered {
    fn position(&mut self, name: &str, resource: &str, unit: Option<Unit>, has_peaks: bool) -> usize {
        *self.positions.entry((name.to_owned(), resource.to_owned())).or_insert_with(|| {
            self.series.push(Samples {
                name: name.to_owned(),
                resource: resource.to_owned(),
                unit,
                has_peaks,
                samples: Vec::new(),
            });
            self.series.len() - 1
        })
    }

    fn drop_reading(&mut self, file: &str, row: &Row<'_>) {
        if self.dropped.0 == 0 {
            self.dropped.1 = format!("{file}, line {}", row.line());
        }
        self.dropped.0 += 1;
    }

    fn read(
        &mut self,
        mut table: TableReader,
        unlabelled: &str,
        options: &SourceOptions,
    ) -> Result<(), FileError> {
        let layout = Layout::of(&table, options)?;
        let (file, columns) = (table.file().to_owned(), table.columns().to_vec());
        let now = options.window.now.map_or(f64::MAX, |now| now as f64);
        // The series of each value column, for each combination of labels.
        let mut known: HashMap<String, Vec<usize>> = HashMap::new();
        let mut key = String::new();
        let from = options.window.from.map_or(f64::MIN, |from| from as f64);
        let (mut rows, mut first_time, mut has_times) = (0, None, false);
        while let Some(row) = table.next_row()? {
            let Some(time) = layout.time_of(&row, options)? else {
                self.drop_reading(&file, &row);
                continue;
            };
            if time >= now {
                continue;
            }
            if time >= from {
                self.extremes.include(time, &file, row.line());
            }
            rows += 1;
            has_times |= *first_time.get_or_insert(time) != time;
            key.clear();
            key.extend(
                layout.labels.iter().chain(&layout.resource).flat_map(|&column| [row.text(column), "\0"]),
            );
            if !known.contains_key(&key) {
                known.insert(key.clone(), self.start_series(&row, &layout, &columns, unlabelled));
            }
            if self.series.len() > MOST_SERIES {
                let problem = format!(
                    "has over {MOST_SERIES} series; name the columns that tell series apart with --map name=COLUMN"
                );
                return Err(FileError::at(&file, row.line(), problem));
            }
            let peak = layout.peak.map(|column| row.number(column)).transpose()?.flatten();
            for (&column, &position) in layout.values.iter().zip(&known[&key]) {
                let is_infinite = || row.text(column).parse::<f64>().is_ok_and(f64::is_infinite);
                match row.number(column).or_else(|error| if is_infinite() { Ok(None) } else { Err(error) })? {
                    Some(value) => self.series[position].samples.push(Sample {
                        time,
                        value,
                        peak: peak.unwrap_or(value),
                    }),
                    // An empty cell above a series' first reading means that it was not yet present.
                    None if row.text(column).is_empty() && self.series[position].samples.is_empty() => {}
                    None => {
                        self.drop_reading(&file, &row);
                        // In a wide table, an empty cell may just be the time of another column's reading.
                        if layout.values.len() == 1 || !row.text(column).is_empty() {
                            self.series[position].samples.push(Sample {
                                time,
                                value: f64::NAN,
                                peak: f64::NAN,
                            });
                        }
                    }
                }
            }
        }
        self.cells += rows * layout.values.len();
        let is_guess = options.maps.iter().all(|map| map.role != Role::Name);
        if is_guess && has_times && rows >= LEAST_ROWS_JUDGED && is_about_one_each(known.len(), rows) {
            self.splintered = self.splintered.take().or_else(|| splintering_label(&table, &layout, &known));
        }
        Ok(())
    }

    fn start_series(
        &mut self,
        row: &Row<'_>,
        layout: &Layout,
        columns: &[Column],
        unlabelled: &str,
    ) -> Vec<usize> {
        let labels: Vec<&str> =
            layout.labels.iter().map(|&column| row.text(column)).filter(|label| !label.is_empty()).collect();
        let name = if labels.is_empty() { unlabelled.to_owned() } else { labels.join("/") };
        let stated_unit = layout.unit.and_then(|column| Unit::of_word(&canonical_name(row.text(column))));
        let start = |&column: &usize| {
            let Column { name: own, unit, .. } = &columns[column];
            let (resource, unit) = match layout.resource.map(|resource| canonical_name(row.text(resource))) {
                Some(resource) if layout.values.len() > 1 => (format!("{resource}_{own}"), *unit),
                Some(resource) if layout.unit.is_none() => {
                    (resource.clone(), unit.or(Unit::of_name(&resource)))
                }
                Some(resource) => (resource, *unit),
                None => (own.clone(), *unit),
            };
            self.position(
                &name,
                &resource,
                stated_unit.or(unit),
                layout.peak.is_some_and(|peak| !row.is_missing(peak)),
            )
        };
        layout.values.iter().map(start).collect()
    }
}

fn is_about_one_each(series: usize, readings: usize) -> bool {
    3 * series >= 2 * readings
}

/// Names the label that has the most values among the series' keys.
fn splintering_label(
    table: &TableReader,
    layout: &Layout,
    known: &HashMap<String, Vec<usize>>,
) -> Option<FileError> {
    let values = |position| known.keys().filter_map(move |key| key.split('\0').nth(position));
    let labels = layout.labels.iter().chain(&layout.resource).enumerate();
    let (position, &column) =
        labels.max_by_key(|&(position, _)| values(position).collect::<HashSet<_>>().len())?;
    let (name, example) = (&table.columns()[column].name, values(position).min()?);
    Some(table.error(format!(
        "column {name} was taken for a label, but makes about one series of each row, such as {example:.60?}; \
         write it as plain numbers, remove it, or name the real labels with --map name=COLUMN"
    )))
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
) -> Result<(Vec<Samples>, Vec<Warning>), FileError> {
    let mut stems: HashMap<String, usize> = HashMap::new();
    files.iter().for_each(|file| *stems.entry(stem(&file.path)).or_default() += 1);
    let (mut gathered, is_alone) = (Gathered::default(), files.len() == 1);
    for file in &mut files {
        let name = match stem(&file.path) {
            _ if is_alone => TOTAL.to_owned(),
            stem if stems[&stem] == 1 => stem,
            _ => file.path.display().to_string(),
        };
        gathered.read(TableReader::new(file.open()?, &options.tables)?, &name, options)?;
    }
    if let Some(error) =
        gathered.splintered.filter(|_| is_about_one_each(gathered.series.len(), gathered.cells))
    {
        return Err(error);
    }
    let is_empty =
        gathered.series.iter().all(|series| series.samples.iter().all(|sample| sample.value.is_nan()));
    if let Some(file) = files.first().filter(|_| is_empty && options.window.now.is_none()) {
        return Err(FileError::new(file.path.display(), "has no rows with a time and a value; add some"));
    }
    let (count, first) = gathered.dropped;
    let (readings, were) = if count == 1 { ("reading", "was") } else { ("readings", "were") };
    let message = format!(
        "{} {readings} with no time or no finite value {were} left out (first at {first})",
        readable(count as f64)
    );
    let dropped = (count > 0).then(|| Warning::new("readings_dropped", message));
    Ok((gathered.series, dropped.into_iter().chain(gathered.extremes.warnings()).collect()))
}
