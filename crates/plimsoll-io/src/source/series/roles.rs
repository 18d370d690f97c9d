//! What each column of a series is: the time, something that follows from the time, a label or a value.

use plimsoll_core::units::canonical_name;

use super::SourceOptions;
use super::clock::Clock;
use super::totals::Claim;
use crate::FileError;
use crate::logs::Role;
use crate::table::calendar::is_among;
use crate::table::{Column, TableReader};

/// With fewer rows than this, a pattern in them may be chance.
pub(super) const MIN_ROWS_JUDGED: usize = 12;
/// How many columns of whole numbers are tried as labels. Exports put their labels first.
pub(super) const MAX_NUMBERS_TRIED: usize = 8;

/// Columns that name a series even when they hold numbers, if the values have a column called `value`.
const LABELS: &str = "id name series host instance node machine vm pod user";
/// Further words for the things that a series can be about.
const SUBJECTS: &str = "hostname server container service app job namespace cluster region zone queue \
    partition device item gpu cpu core store site tenant customer account project process label key";
const REMARKS: &str = "note notes comment comments remark remarks description";
/// The words of which names such as `day_of_week`, `MonthName` and `is_weekend` are made.
const CALENDAR_WORDS: &str = "year yr quarter qtr month mnth week wk day dow doy hour hr minute season weekend \
    holiday jahr quartal monat woche wochen kw tag stunde année mois semaine jour heure año mes semana día dia hora";
const CALENDAR_FILLERS: &str =
    "of the is name number num no nr iso fiscal calendar working work business de la";

/// The columns of one file by their roles. Any other column is not read.
pub(super) struct Roles {
    pub clock: Clock,
    pub labels: Vec<usize>,
    pub resource: Option<usize>,
    /// InfluxDB's `_measurement`, which is the first half of a resource's name.
    pub measurement: Option<usize>,
    pub unit: Option<usize>,
    pub peak: Option<usize>,
    pub values: Vec<usize>,
    /// Whole numbers that the user did not pick, but that may tell series apart.
    pub spare: Vec<usize>,
    /// Whether `sadf -d` wrote the table.
    pub is_sadf: bool,
    /// Whether the user left the labels, and the values, to be recognised.
    pub guesses_labels: bool,
    pub guesses_values: bool,
}

fn is_id(column: &Column) -> bool {
    let subject = column.name.strip_suffix("id");
    let before = column.label.strip_suffix("Id").or(column.label.strip_suffix("ID"));
    subject.is_some_and(|subject| {
        subject.is_empty()
            || subject.ends_with(['_', '.'])
            || [LABELS, SUBJECTS, "p pp t u g"].iter().any(|words| is_among(subject, words))
    }) || before.is_some_and(|before| before.ends_with(char::is_lowercase))
}

/// Whether a name says that its column tells things apart.
pub(super) fn names_a_subject(column: &Column) -> bool {
    let is_subject = |word| is_among(word, LABELS) || is_among(word, SUBJECTS);
    is_id(column) || (!names_the_calendar(column) && column.name.split(['_', '.']).any(is_subject))
}

pub(super) fn names_the_calendar(column: &Column) -> bool {
    /// Longer names have other words in them.
    const MAX_LETTERS: usize = 32;
    fn is_made_of_words(rest: &str) -> bool {
        let mut words = CALENDAR_WORDS.split(' ').chain(CALENDAR_FILLERS.split(' '));
        rest.is_empty() || words.any(|word| rest.strip_prefix(word).is_some_and(is_made_of_words))
    }
    let name = column.name.replace(['_', '.'], "");
    name.len() <= MAX_LETTERS
        && CALENDAR_WORDS.split(' ').any(|word| name.contains(word))
        && is_made_of_words(&name)
}

/// Whether a column's numbers may be names: they have no unit, though `cpu` may be a processor's number.
pub(super) fn may_label(column: &Column) -> bool {
    (column.unit.is_none() || is_among(&column.name, "cpu core"))
        && !column.style.is_ratio()
        && !column.name.contains("percent")
        && !column.name.contains("_per_")
        && !is_among(&column.name, "value y")
}

impl Roles {
    /// The roles as far as the header and the first rows show them.
    pub(super) fn of(table: &TableReader, options: &SourceOptions) -> Result<Self, FileError> {
        let columns = table.columns();
        let is_text = |index: &usize| {
            !columns[*index].is_numeric && !columns[*index].is_date && !columns[*index].is_empty
        };
        let (clock, mut taken) = Clock::of(table, options)?;
        let headed = |label: &str| columns.iter().position(|column| column.label == label);
        let is_mapped = options.maps.iter().any(|map| map.role == Role::Resource);
        let field = headed("_field").filter(|_| !is_mapped);
        let measurement = field.and(headed("_measurement"));
        let resource = field.or(Role::Resource.column(table, &options.maps)?.filter(is_text));
        // InfluxDB numbers the tables of an answer, and calls an unnamed answer `_result`.
        if headed("_time").is_some() {
            let is_unnamed = |&at: &usize| table.sample().all(|row| ["", "_result"].contains(&row.text(at)));
            taken.extend([headed("table"), headed("result").filter(is_unnamed)].into_iter().flatten());
        }
        // These two are as a saved table of demand has them.
        let unit = table.find("unit").or(table.find("units")).filter(|&index| !columns[index].is_numeric);
        let peak = table.find("peak").filter(|_| {
            table.find("value").is_some()
                && options.columns.iter().all(|name| canonical_name(name) == "value")
        });
        let is_sadf = columns.iter().map(|column| column.name.as_str()).take(3).eq([
            "hostname",
            "interval",
            "timestamp",
        ]);
        taken.extend([resource, measurement, unit, peak, is_sadf.then_some(1)].into_iter().flatten());
        let is_free = |index: &usize| {
            let name = &columns[*index].name;
            !taken.contains(index) && !name.is_empty() && !is_among(name, REMARKS)
        };
        let free = || (0..columns.len()).filter(is_free);
        let chosen: Vec<usize> =
            options.columns.iter().map(|name| table.require(name)).collect::<Result<_, _>>()?;
        // Alone or among others in percent, a `user` column is CPU time and no label.
        let has_value_column = table.find("value").or(table.find("y")).is_some();
        // As mpstat has `all` among the numbers of processors. A closing row of sums has no time.
        let timed: Vec<_> = table.sample().filter(|row| matches!(clock.read(row), Ok(Some(_)))).collect();
        let has_total = |index: usize| {
            let is_total =
                |text: &str| text.contains(char::is_alphabetic) && Claim::of(text) >= Claim::Perhaps;
            timed.iter().any(|row| is_total(row.text(index)))
        };
        let is_label = |index: &usize| {
            let Column { name, label, is_empty, .. } = &columns[*index];
            !chosen.contains(index)
                && name != "value"
                && (is_text(index)
                    || is_id(&columns[*index])
                    || has_total(*index)
                    || ((has_value_column || *is_empty) && is_among(name, LABELS))
                    || (is_sadf && is_among(label, "CPU INTR TTY FAN TEMP IN BUS")))
        };
        let guesses_labels = options.maps.iter().all(|map| map.role != Role::Name);
        let labels = if guesses_labels {
            free().filter(is_label).collect()
        } else {
            Role::Name.columns(table, &options.maps)?
        };
        let numbers = || free().filter(|index| !labels.contains(index) && !is_label(index));
        let is_spare = |index: &usize| {
            guesses_labels
                && !chosen.is_empty()
                && !chosen.contains(index)
                && may_label(&columns[*index])
                && table.sample().all(|row| row.text(*index).parse::<i64>().is_ok())
        };
        let spare = numbers().filter(is_spare).take(MAX_NUMBERS_TRIED).collect();
        let guesses_values = chosen.is_empty();
        let values = if guesses_values { numbers().collect() } else { chosen.clone() };
        if values.is_empty() {
            return Err(table.error("has a time but no column of numbers; add one, or name it with ‹column› to see what is wrong with it"));
        }
        Ok(Self {
            clock,
            labels,
            resource,
            measurement,
            unit,
            peak,
            values,
            spare,
            is_sadf,
            guesses_labels,
            guesses_values,
        })
    }
}
