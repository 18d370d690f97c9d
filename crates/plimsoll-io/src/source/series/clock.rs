//! The columns that together give a row's time.

use std::collections::HashSet;

use jiff::civil::Time;
use jiff::tz::TimeZone;
use plimsoll_core::units::rate_period;

use super::SourceOptions;
use super::part::{DAY, Part, clock_cell, shown};
use crate::FileError;
use crate::logs::Role;
use crate::table::calendar::{Compact, is_among, month_of_name};
use crate::table::{Column, Row, TableReader, Written, clipped, passes, zone_named};

/// From September 2001 to 2100, in Unix seconds. A number in this range, under a name for time, is a date.
const UNIX_TIMES: std::ops::Range<f64> = 1e9..4.1e9;

const MONTHS: &str = "month mon mo mnth mm monat mois mes";
const WEEKS: &str = "week wk isoweek weeknum woche kw semaine semana";
const QUARTERS: &str = "quarter qtr quartal trimestre";
const DAYS: &str = "day dom dd dayofmonth date tag jour día dia";
const HOURS: &str = "hour hr hh he hourofday stunde heure hora ora uur godzina timme saat час";
/// Names for the number of a part of the day, such as one of its 48 half hours.
const SLOTS: &str = "period slot interval halfhour quarterhour";
/// Words that add nothing to the name of a part of a date.
const FILLERS: &str = "name number num no nr iso local start starting beginning ending settlement time";

/// Where a table's times are: one column, or a year or a date with its further parts.
pub(super) struct Clock {
    main: usize,
    parts: Vec<(usize, Part)>,
    zone: TimeZone,
    /// A column that gives each row its zone.
    zones: Option<usize>,
}

/// A table's first rows, by which its columns are judged.
struct Survey<'a> {
    columns: &'a [Column],
    rows: Vec<Row<'a>>,
}

fn sounds_like_time(column: &Column) -> bool {
    ["time", "stamp", "epoch", "unix", "date", "month", "week", "year"]
        .iter()
        .any(|part| column.name.contains(part))
        || column.name.split('_').any(|word| is_among(word, "at ts clock day period datum zeit monat jahr"))
}

fn has_word(column: &Column, words: &str) -> bool {
    column.name.split(['_', '.']).any(|word| is_among(word, words))
}

/// Whether a column's name is one of `names`, apart from its zone and words such as "number".
fn is_named(column: &Column, names: &str) -> bool {
    let name = column.name.strip_suffix(&column.style.ending).unwrap_or(&column.name);
    let name = name.split(['_', '.']).filter(|word| !is_among(word, FILLERS));
    let words: Vec<&str> = name.collect();
    is_among(&words.concat(), names)
        || (column.zone().is_some() && words.first().is_some_and(|word| is_among(word, names)))
}

/// Whether a time is the start of a day in UTC, or in the zone in which it is written.
fn is_midnight(time: Written, text: &str) -> bool {
    shown(time).is_some_and(|time| time.time() == Time::midnight())
        || text.get("2024-03-01T".len()..).is_some_and(|clock| clock.starts_with("00:00:00"))
}

impl Survey<'_> {
    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().filter(move |row| !row.is_missing(column)).map(move |row| clipped(row.text(column)))
    }

    fn is_mostly(&self, column: usize, test: impl Fn(&str) -> bool) -> bool {
        2 * self.cells(column).filter(|text| test(text)).count() > self.cells(column).count()
    }

    fn numbers(&self, column: usize) -> Vec<f64> {
        let rows = self.rows.iter().filter(|_| self.columns[column].is_numeric);
        rows.filter_map(|row| row.number(column).ok().flatten()).collect()
    }

    fn distinct(&self, column: usize) -> usize {
        self.cells(column).collect::<HashSet<_>>().len()
    }

    fn is_clock(&self, column: usize) -> bool {
        !self.columns[column].is_numeric && self.is_mostly(column, |text| clock_cell(text).is_some())
    }

    fn is_calendar(&self, column: usize) -> bool {
        let Column { is_date, is_numeric, compact, .. } = self.columns[column];
        let is_unix_time = |row: &Row<'_>| matches!(row.written_time(column), Ok(Some(Written::Exact(time))) if UNIX_TIMES.contains(&time));
        compact.is_some()
            || (is_date && !self.is_clock(column))
            || (is_numeric && 2 * self.rows.iter().filter(|row| is_unix_time(row)).count() > self.rows.len())
    }

    /// Whether every date in a column is at the start of a day.
    fn has_only_dates(&self, column: usize) -> bool {
        self.rows.iter().all(|row| {
            row.written_time(column).ok().flatten().is_none_or(|time| is_midnight(time, row.text(column)))
        })
    }

    /// Whether the times of `fine` fall in the days, weeks, months or years that `coarse` gives.
    fn refines(&self, fine: usize, coarse: usize) -> bool {
        let time = |row: &Row<'_>, column| shown(row.written_time(column).ok()??);
        let column = &self.columns[coarse];
        let days = match column.compact {
            Some(Compact::Year) => 366,
            _ if has_word(column, QUARTERS) => 92,
            _ if has_word(column, MONTHS) || self.has_months(coarse) => 31,
            _ if has_word(column, WEEKS) => 7,
            _ => 1,
        };
        // A zone moves a time by up to 14 hours.
        let hours = -14..24 * days + 14;
        let mut pairs = self.rows.iter().filter_map(|row| time(row, fine).zip(time(row, coarse)));
        pairs.all(|(fine, coarse)| hours.contains(&fine.duration_since(coarse).as_hours()))
    }

    /// Whether a column has months with no day, as in `2024-03` and `202403`.
    fn has_months(&self, column: usize) -> bool {
        self.cells(column).next().is_some_and(|text| match self.columns[column].compact {
            Some(form) => {
                form == Compact::NamedMonth || (form == Compact::Calendar && text.len() == "202403".len())
            }
            None => text.split(['-', '/', ' ']).count() == 2 && !text.contains([':', '.', 'W']),
        })
    }

    /// The column among `candidates` that dates the rows: the first, unless another divides its days further.
    fn finest(&self, candidates: &[usize]) -> Option<usize> {
        let divides = |fine: usize, coarse: usize| {
            let is_year = self.columns[coarse].compact == Some(Compact::Year);
            !has_word(&self.columns[fine], "updated created modified exported ingested end peak max min")
                && (self.distinct(fine) > self.distinct(coarse) || is_year || !self.has_only_dates(fine))
                && self.has_only_dates(coarse)
                && self.refines(fine, coarse)
        };
        candidates
            .iter()
            .copied()
            .reduce(|best, other| if other != best && divides(other, best) { other } else { best })
    }

    /// The column with one of these names, if it has only whole numbers up to `max`.
    fn count_named(&self, names: &str, max: f64) -> Option<usize> {
        (0..self.columns.len()).filter(|&column| is_named(&self.columns[column], names)).find(|&column| {
            let fits = |text: &str| {
                text.parse().is_ok_and(|number: f64| number.fract() == 0.0 && (0.0..=max).contains(&number))
            };
            self.is_mostly(column, fits)
        })
    }

    /// The columns that make a date of a year or a month, and whether they lead to single days.
    fn parts_of_date(&self, main: usize) -> (Vec<(usize, Part)>, bool) {
        let counted = |names, max, part| self.count_named(names, max).map(|column| (column, part));
        let day = counted(DAYS, 31.0, Part::Day);
        if self.columns[main].compact != Some(Compact::Year) {
            let has_months = self.has_months(main);
            return (day.filter(|_| has_months).into_iter().collect(), !has_months || day.is_some());
        }
        let named_month = || {
            let is_month = |&column: &usize| self.is_mostly(column, |text| month_of_name(text).is_some());
            (0..self.columns.len()).find(is_month).map(|column| (column, Part::Month))
        };
        let month = counted(MONTHS, 12.0, Part::Month).or_else(named_month);
        if let (Some(month), Some(day)) = (month, day) {
            return (vec![month, day], true);
        }
        if let Some(day) = counted("doy dayofyear yday day", 366.0, Part::DayOfYear) {
            return (vec![day], true);
        }
        let quarter = || {
            let is_quarter = |&column: &usize| is_named(&self.columns[column], QUARTERS);
            (0..self.columns.len()).find(is_quarter).map(|column| (column, Part::Quarter))
        };
        (counted(WEEKS, 53.0, Part::Week).or(month).or_else(quarter).into_iter().collect(), false)
    }

    /// How the numbers of a column give the time of day, if they can.
    fn numbers_in_day(&self, column: usize) -> Option<Part> {
        let numbers = self.numbers(column);
        let (min, max) =
            (numbers.iter().copied().reduce(f64::min)?, numbers.iter().copied().reduce(f64::max)?);
        let are_whole = numbers.iter().all(|number| number.fract() == 0.0);
        let are_digits =
            are_whole && numbers.iter().all(|number| number % 100.0 < 60.0 && number % 1e4 < 6e3);
        // Hours from 1 to 24 are named after their end.
        let counts_ends = min > 0.0 && (max == 24.0 || has_word(&self.columns[column], "ending he"));
        // `9.30` is a clock, and `9.50` and `9.25` are hours.
        let minutes = || self.cells(column).map(|text| text.split_once('.').map_or("", |parts| parts.1));
        let is_dotted_clock = minutes().all(|minutes| minutes.len() == 2 && minutes < "60")
            && minutes().any(|minutes| !is_among(minutes, "00 25 50"));
        Some(match self.columns[column].unit {
            None if is_dotted_clock && max <= 24.0 => Part::Clock,
            _ if min < 0.0 => return None,
            Some(unit) if max * unit.size <= DAY => Part::Count { seconds: unit.size, first: 0.0 },
            Some(_) => return None,
            // A spreadsheet's time is a share of the day.
            None if max < 1.0 => Part::Count { seconds: if max > 0.0 { DAY } else { 3600.0 }, first: 0.0 },
            None if max <= 24.0 => Part::Count { seconds: 3600.0, first: f64::from(counts_ends) },
            None if are_digits && max <= 2400.0 => Part::Digits(60.0),
            None if are_digits && max <= 240_000.0 => Part::Digits(1.0),
            None if max <= DAY => Part::Count { seconds: 1.0, first: 0.0 },
            None => return None,
        })
    }

    /// The columns that give the time of day. `named` has a usual name for time, or was named by the user.
    fn parts_of_day(&self, named: Option<usize>, has_repeats: bool) -> Vec<(usize, Part)> {
        let all = || 0..self.columns.len();
        let is_hour = |&column: &usize| {
            let own = &self.columns[column];
            let is_other_hour =
                has_word(own, "per peak max min busy busiest") || rate_period(&own.name).is_some();
            is_named(own, HOURS)
                || (has_repeats
                    && own.name.ends_with("hour")
                    && !is_other_hour
                    && self.numbers(column).iter().all(|&hour| hour <= 24.0))
        };
        // Beside dates that never repeat, a clock of another name tells when something happened that day.
        let is_clock = |&column: &usize| {
            self.is_clock(column)
                && (is_hour(&column) || (has_repeats && !has_word(&self.columns[column], "peak max min")))
        };
        let named_text =
            named.filter(|&column| !self.columns[column].is_numeric && !self.columns[column].is_empty);
        if let Some(column) = named_text.or_else(|| all().find(is_clock)) {
            return vec![(column, Part::Clock)];
        }
        let mut hours = all().filter(is_hour).chain(named.filter(|_| has_repeats));
        if let Some(hour) = hours.find_map(|column| Some((column, self.numbers_in_day(column)?))) {
            let finer = [("minute min minuto", 60.0), ("second sec sekunde", 1.0)].into_iter().zip(1..);
            let finer = finer.map_while(|((names, seconds), place)| {
                // `min` may be a minimum, unless it follows the hour.
                let is_minimum =
                    |column: usize| self.columns[column].name == "min" && column != hour.0 + place;
                let column = self.count_named(names, 59.0).filter(|&column| !is_minimum(column))?;
                Some((column, Part::Count { seconds, first: 0.0 }))
            });
            let is_whole_hours = matches!(hour.1, Part::Count { seconds: 3600.0, .. });
            return [hour].into_iter().chain(finer.filter(|_| is_whole_hours)).collect();
        }
        let slots = self.count_named(SLOTS, 288.0).and_then(|column| {
            let count = Some(self.distinct(column)).filter(|count| [24, 48, 96, 144, 288].contains(count))?;
            let first = self.numbers(column).into_iter().reduce(f64::min).filter(|&first| first <= 1.0)?;
            Some((column, Part::Count { seconds: DAY / count as f64, first }))
        });
        slots.into_iter().collect()
    }
}

impl Clock {
    /// Finds the time, and the other columns that only say it again.
    pub(super) fn of(table: &TableReader, options: &SourceOptions) -> Result<(Self, Vec<usize>), FileError> {
        let columns = table.columns();
        let survey = Survey { columns, rows: table.sample().collect() };
        let is_mapped = options.maps.iter().any(|map| map.role == Role::Time);
        let (mut dated, undated): (Vec<usize>, Vec<usize>) = Role::Time
            .columns(table, &options.maps)?
            .into_iter()
            .partition(|&column| survey.is_calendar(column));
        let written = (0..columns.len()).filter(|&column| columns[column].is_date);
        let numbered = (0..columns.len()).filter(|&column| {
            !columns[column].is_date
                && (sounds_like_time(&columns[column]) || (column == 0 && columns[0].compact.is_some()))
        });
        let others: Vec<usize> =
            written.chain(numbered).filter(|&column| survey.is_calendar(column)).collect();
        if !is_mapped || dated.is_empty() {
            dated.extend(&others);
        }

        let named = undated.first().copied();
        let (mut main, mut parts, mut is_too_coarse) = (survey.finest(&dated), Vec::new(), false);
        if let Some(date) = main.filter(|&date| survey.has_only_dates(date)) {
            let has_days;
            (parts, has_days) = survey.parts_of_date(date);
            let has_repeats = survey.distinct(date) < survey.cells(date).count();
            let named = named.filter(|named| parts.iter().all(|part| part.0 != *named));
            let of_day =
                if has_days { survey.parts_of_day(named, has_repeats || is_mapped) } else { Vec::new() };
            let is_half = |&column: &usize| survey.is_mostly(column, |text| is_among(text, "AM PM am pm"));
            let half = (0..columns.len()).find(is_half).filter(|_| !of_day.is_empty());
            parts.extend(of_day.into_iter().chain(half.map(|column| (column, Part::Half))));
            is_too_coarse = has_repeats && parts.is_empty();
        }
        // A log's own seconds give way only to dates that are written as dates and tell the rows apart.
        let is_own_clock = |named: usize| {
            let is_written = main.is_some_and(|main| columns[main].is_date) || !parts.is_empty();
            parts.iter().all(|part| part.0 != named)
                && (is_mapped || (columns[named].is_numeric && (is_too_coarse || !is_written)))
        };
        if undated.len() == 1 && is_own_clock(undated[0]) {
            (main, parts) = (None, Vec::new());
        }
        let main = main.or(named).ok_or_else(|| no_time(table))?;

        let own = || parts.iter().map(|part| part.0).chain([main]);
        let zone = own().find_map(|column| columns[column].zone()).unwrap_or(options.tables.zone()).clone();
        // A number is dropped only if it agrees with the time, since `cpu_time_ns` can look like a date.
        let is_twin = |&column: &usize| survey.refines(main, column) || survey.refines(column, main);
        let clocks = (0..columns.len()).filter(|&column| columns[column].is_date || survey.is_clock(column));
        let is_nanoseconds = |&column: &usize| columns[column].name == "ns" && columns[main].name == "clock";
        let twins =
            others.into_iter().filter(is_twin).chain(clocks).chain((0..columns.len()).filter(is_nanoseconds));
        let zones = (0..columns.len()).find(|&column| {
            is_among(&columns[column].name, "tz timezone time_zone utc_offset")
                && survey.is_mostly(column, |text| zone_named(text).is_some())
        });
        let taken = own().chain(twins).chain(zones).collect();
        Ok((Self { main, parts, zone, zones }, taken))
    }

    /// A row's time in Unix seconds, twice: the two differ in the hour that is repeated when clocks go back.
    pub(super) fn read(&self, row: &Row<'_>) -> Result<Option<[f64; 2]>, FileError> {
        let Some(mut written) = row.written_time(self.main)? else { return Ok(None) };
        // The first rows may all have been at midnight by chance.
        let is_date = !self.parts.is_empty() && is_midnight(written, row.text(self.main));
        for &(column, part) in self.parts.iter().filter(|_| is_date) {
            if row.is_missing(column) {
                return Ok(None);
            }
            let problem = match part {
                Part::Clock | Part::Half | Part::Digits(_) | Part::Count { .. } => {
                    "is not a time of day such as 09:30; correct it"
                }
                _ => "makes no date with the rest of its row; correct it",
            };
            written = part.add_to(written, row, column).ok_or_else(|| row.error(column, problem))?;
            if matches!(written, Written::Local(_)) {
                row.check_zone(column)?;
            }
        }
        match written {
            Written::Exact(seconds) => Ok(Some([seconds; 2])),
            Written::Local(local) => {
                let problem = "is not a zone such as UTC, +02:00 or Europe/Paris; correct it";
                let own = self.zones.filter(|&column| !row.is_missing(column));
                let own = own
                    .map(|column| zone_named(row.text(column)).ok_or_else(|| row.error(column, problem)))
                    .transpose()?;
                passes(local, own.as_ref().unwrap_or(&self.zone))
                    .map(Some)
                    .ok_or_else(|| row.out_of_range(self.main))
            }
        }
    }
}

fn no_time(table: &TableReader) -> FileError {
    let mut error = table.require("timestamp").err().unwrap_or_else(|| table.error("has no time column"));
    error.problem +=
        ". If one of them is the time, pass ‹map=time=COLUMN›; a job table needs start, end and cpus";
    error
}
