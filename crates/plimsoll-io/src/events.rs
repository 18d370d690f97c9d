//! A table of the user's own events, past and coming.

use std::collections::HashMap;
use std::path::Path;

use jiff::{Timestamp, ToSpan};
use plimsoll_core::forecast::Event;

use crate::FileError;
use crate::table::calendar::is_among;
use crate::table::{Row, TableOptions, TableReader};

/// Far more than any calendar holds. Each event is looked up in each series.
const MAX_EVENTS: usize = 20_000;
/// Each name's effect is learnt apart.
const MAX_NAMES: usize = 500;
/// A stated effect beyond this is a mistake.
const MAX_FACTOR: f64 = 1000.0;
/// A spreadsheet's count of days, from 1995 to 2050. Events are too far apart for their spacing to show it.
const DAY_NUMBERS: std::ops::Range<f64> = 34_700.0..54_800.0;
/// The headings of each role. `holiday`, `ds` and the windows are Prophet's.
const NAME: &str = "name event event_name holiday title";
const START: &str = "start date from begin start_date start_time first_day day time timestamp ds";
const END: &str = "end until to end_date end_time last_day";
const EFFECT: &str = "effect factor change uplift impact";
const WINDOWS: [&str; 2] = ["lower_window", "upper_window"];
const NOTES: &str = "note notes remark remarks comment comments description owner";
/// What an event that stays has for its end.
const NEVER: &str = "never open forever permanent ongoing";

/// The position of each role.
struct Columns {
    name: usize,
    start: usize,
    end: Option<usize>,
    effect: Option<usize>,
    windows: [Option<usize>; 2],
    /// What the heading says that a bare number in the column of effects is.
    is_factor: bool,
    is_percent: bool,
}

/// Reads the events at `path`.
pub fn read(path: &Path, options: &TableOptions) -> Result<Vec<Event>, FileError> {
    let mut table = TableReader::open(path, options)?;
    let columns = Columns::of(&table)?;
    let mut events = Vec::new();
    // Names that differ only in case, spaces or punctuation are one, and keep their first spelling.
    let mut names: HashMap<String, String> = HashMap::new();
    while let Some(row) = table.next_row()? {
        let mut event = columns.event(row, options)?;
        let letters: String =
            event.name.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect();
        let key = if letters.is_empty() { event.name.clone() } else { letters };
        event.name = names.entry(key).or_insert(event.name).clone();
        if events.len() == MAX_EVENTS {
            return Err(table.error(format!("has over {MAX_EVENTS} events; keep those that matter")));
        }
        events.push(event);
    }
    if names.len() > MAX_NAMES {
        return Err(table.error(format!("has over {MAX_NAMES} names; give events of one kind the same name")));
    }
    Ok(events)
}

impl Columns {
    fn of(table: &TableReader) -> Result<Self, FileError> {
        let all = table.columns();
        let has_role = |name: &str, role: &str| {
            is_among(name, role)
                || (role == EFFECT && name.split('_').next().is_some_and(|first| is_among(first, role)))
        };
        let find = |role: &str| all.iter().position(|column| has_role(&column.name, role));
        let needed = |role: &str, what: &str| {
            find(role).ok_or_else(|| {
                table.error(format!("has no column {what}; events have name, start, end and effect"))
            })
        };
        let (name, start) = (needed(NAME, "name")?, needed(START, "start")?);
        let (end, effect, windows) = (find(END), find(EFFECT), WINDOWS.map(find));
        // A misspelt `end` or `effect` would otherwise be passed over in silence.
        let known = [Some(name), Some(start), end, effect, windows[0], windows[1]];
        let is_unknown = |&(index, column): &(usize, &crate::table::Column)| {
            !known.contains(&Some(index))
                && !column.is_empty
                && !column.name.is_empty()
                && !is_among(&column.name, NOTES)
        };
        if let Some((_, column)) = all.iter().enumerate().find(is_unknown) {
            let label = &column.label;
            return Err(table.error(format!(
                "column {label:.60?} is not one of name, start, end, effect and note; rename or remove it"
            )));
        }
        let heading = effect.map(|effect| all[effect].label.to_lowercase()).unwrap_or_default();
        let is_percent = heading.contains('%') || heading.contains("percent") || heading.contains("pct");
        Ok(Self { name, start, end, effect, windows, is_factor: heading.contains("factor"), is_percent })
    }

    fn event(&self, row: Row<'_>, options: &TableOptions) -> Result<Event, FileError> {
        let name = row.text(self.name);
        if name.is_empty() {
            return Err(row.error(self.name, "is empty; name the event"));
        }
        let time = |column: usize| match row.time(column)? {
            Some(time) if DAY_NUMBERS.contains(&time) && !row.text(column).contains(':') => {
                Err(row.error(column, "looks like a spreadsheet's day number; format the column as dates"))
            }
            time => Ok::<_, FileError>(time.map(|time| time as i64)),
        };
        let start =
            time(self.start)?.ok_or_else(|| row.error(self.start, "is empty; give the event's start"))?;
        let zoned = |time: i64| {
            Timestamp::from_second(time).ok().map(|time| time.to_zoned_datetime(options.zone().clone()))
        };
        let days_on = |time: i64, days: i32, column: usize| {
            let later = zoned(time).and_then(|time| time.checked_add(days.days()).ok());
            later.map(|later| later.timestamp().as_second()).ok_or_else(|| row.out_of_range(column))
        };
        let is_midnight = |time: i64| zoned(time).is_some_and(|time| time.time() == jiff::civil::Time::MIN);
        let window = |column: Option<usize>| {
            let days = column.map(|column| row.number(column)).transpose()?.flatten();
            Ok::<_, FileError>(days.map_or(0, |days| days.clamp(-366.0, 366.0) as i32))
        };
        let end = match self.end.filter(|&column| !row.is_missing(column)) {
            Some(column) if is_among(&row.text(column).to_lowercase(), NEVER) => None,
            Some(column) => {
                let end = time(column)?.unwrap_or(start);
                // A last day is included. A spreadsheet writes its dates with 00:00.
                let is_date = is_midnight(end) && is_midnight(start)
                    || !row.text(column).contains(':') && is_midnight(end);
                let end = if is_date { days_on(end, 1, column)? } else { end };
                if end <= start {
                    return Err(row.error(column, "is not after the event's start; correct it"));
                }
                Some(end)
            }
            None => Some(days_on(start, 1 + window(self.windows[1])?.max(0), self.start)?),
        };
        let factor =
            self.effect.filter(|&column| !row.is_missing(column)).map(|column| self.factor(row, column));
        let start = days_on(start, window(self.windows[0])?.min(0), self.start)?;
        Ok(Event { name: name.to_owned(), start, end, factor: factor.transpose()? })
    }

    /// Reads `+30%`, `-20%`, `x2` or `2x`.
    fn factor(&self, row: Row<'_>, column: usize) -> Result<f64, FileError> {
        let text = row.text(column).replace('−', "-");
        let unclear = || {
            row.error(
                column,
                "is not an effect; write it as +30%, -20% or x2, or leave it empty to have it learnt",
            )
        };
        let digits = text.trim_matches(|letter: char| {
            matches!(letter, 'x' | 'X' | '×' | '%' | '+') || letter.is_whitespace()
        });
        let number = row.number_in(column, digits).map_err(|_| unclear())?;
        let factor = match (text.contains('%'), text.contains(['x', 'X', '×'])) {
            (true, false) => 1.0 + number / 100.0,
            (false, true) => number,
            (false, false) if self.is_percent => 1.0 + number / 100.0,
            (false, false) if self.is_factor => number,
            _ => return Err(unclear()),
        };
        if (0.0..=MAX_FACTOR).contains(&factor) {
            Ok(factor)
        } else {
            Err(row.error(column, format!("is not between -100% and x{MAX_FACTOR}; correct it")))
        }
    }
}
