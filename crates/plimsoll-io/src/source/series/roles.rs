//! What each column of a series is: the time, something that follows from the time, a label or a value.
//!
//! The header and the first rows decide how each column is read. What only all the rows can show, such
//! as a number that tells series apart, is settled once they are in.

use plimsoll_core::Warning;
use plimsoll_core::units::canonical_name;

use super::SourceOptions;
use super::clock::Clock;
use super::readings::{Groups, Label, Numbers, Readings};
use super::totals::Claim;
use crate::FileError;
use crate::logs::Role;
use crate::table::calendar::{is_among, is_weekday, month_of_name};
use crate::table::{Column, TableReader};

/// With fewer rows than this, a pattern in them may be chance.
pub(super) const MIN_ROWS_JUDGED: usize = 12;
/// How many columns of whole numbers are tried as labels. Exports put their labels first.
const MAX_NUMBERS_TRIED: usize = 8;
const WEEK_HOURS: i64 = 168;

/// Columns that name a series even when they hold numbers, if the values have a column called `value`.
const LABELS: &str = "id name series host instance node machine vm pod user";
/// Further words for the things that a series can be about.
const SUBJECTS: &str = "hostname server container service app job namespace cluster region zone queue \
    partition device item gpu cpu core store site tenant customer account project process label key";
const REMARKS: &str = "note notes comment comments remark remarks description";
const ROW_NUMBERS: &str = "row rownum row_num row_number row_no row_id rowid record record_id id index idx no nr \
    s.no sr_no seq sequence line sample instant obs unnamed_0 level_0";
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
    /// Whole numbers that `--column` did not pick, but that may tell series apart.
    pub spare: Vec<usize>,
    /// Whether `sadf -d` wrote the table.
    pub is_sadf: bool,
    /// Whether the user left the labels, and the values, to be recognised.
    pub guesses_labels: bool,
    guesses_values: bool,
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
fn names_a_subject(column: &Column) -> bool {
    let is_subject = |word| is_among(word, LABELS) || is_among(word, SUBJECTS);
    is_id(column) || (!names_the_calendar(column) && column.name.split(['_', '.']).any(is_subject))
}

fn names_the_calendar(column: &Column) -> bool {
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
fn may_label(column: &Column) -> bool {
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
        // These two are as `demand --out` writes them.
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
            return Err(table.error("has a time but no column of numbers; add one, or name it with --column to see what is wrong with it"));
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

    /// Leaves in `readings` only the labels that tell series apart, and the values that are measured.
    pub(super) fn settle(&self, readings: &mut Readings, columns: &[Column]) -> Vec<Warning> {
        let mut warnings = Vec::new();
        let mut derived = |numbers: &Numbers| numbers_follow_time(numbers, columns, &readings.times);
        let is_derived: Vec<bool> = readings.values.iter().map(&mut derived).collect();
        readings.spare.retain(|numbers| !derived(numbers));
        if self.guesses_values && is_derived.contains(&false) {
            let mut is_derived = is_derived.into_iter();
            readings.values.retain(|_| is_derived.next() == Some(false));
        }
        if !self.guesses_labels {
            return warnings;
        }
        readings.labels.retain(|label| !label_follows_time(label, &columns[label.column], &readings.times));
        self.take_indices(readings, columns);
        for column in self.take_numbers_that_part_ties(readings, columns) {
            let name = &columns[column].name;
            let message = format!(
                "column {name} was taken for a label, since it tells apart rows that have one time: \
                 if it is measured, pick it with --column"
            );
            warnings.push(Warning::new("number_is_label", message));
        }
        for column in drop_states(readings, columns) {
            let name = &columns[column].name;
            let message = format!(
                "column {name} changes over time but never tells two rows apart, so it was left out: \
                 to divide the series by it, pass --map name={name}"
            );
            warnings.push(Warning::new("label_left_out", message));
        }
        readings.labels.sort_by_key(|label| label.column);
        // sysstat's number for all processors or interrupts.
        let numbered = |label: &&mut Label| is_among(&columns[label.column].name, "cpu intr");
        let texts = readings.labels.iter_mut().filter(numbered).flat_map(|label| &mut label.texts);
        texts.filter(|text| *text == "-1").for_each(|text| "all".clone_into(text));
        warnings
    }

    /// The numbers that may yet be labels, from the left.
    fn candidates(&self, readings: &Readings, columns: &[Column]) -> Vec<Label> {
        let all = if self.guesses_values { &readings.values } else { &readings.spare };
        let possible = all.iter().filter(|numbers| may_label(&columns[numbers.column]));
        possible
            .filter_map(|numbers| numbers.as_label(readings.times.len()))
            .take(MAX_NUMBERS_TRIED)
            .collect()
    }

    /// Whether a value would be left if `count` columns became labels.
    fn can_spare(&self, readings: &Readings, count: usize) -> bool {
        !self.guesses_values || readings.values.len() > count
    }

    /// A GPU's `index` is a label even though nvidia-smi gives each row a time of its own.
    fn take_indices(&self, readings: &mut Readings, columns: &[Column]) {
        let is_index = |column: usize| {
            columns[column]
                .name
                .rsplit(['_', '.'])
                .next()
                .is_some_and(|last| is_among(last, "index idx shard rank"))
        };
        if !(0..columns.len()).any(is_index) {
            return;
        }
        for label in self.candidates(readings, columns) {
            // Indices take turns, or come in blocks. A measured index goes up and down at will.
            let count = label.texts.len();
            let repeats =
                |lag: usize| label.codes.iter().zip(&label.codes[lag..]).filter(|(a, b)| a == b).count();
            let has_blocks = label.codes.is_sorted()
                && !readings.times.is_sorted()
                && !readings.times.iter().rev().is_sorted();
            let is_regular = has_blocks || 10 * repeats(count) >= 9 * (label.codes.len() - count);
            if is_index(label.column)
                && 2 * count <= label.codes.len()
                && is_regular
                && self.can_spare(readings, 1)
            {
                readings.make_label(label);
            }
        }
    }

    /// Where many rows share their time and labels, finds the few whole numbers that tell them apart.
    fn take_numbers_that_part_ties(&self, readings: &mut Readings, columns: &[Column]) -> Vec<usize> {
        let (rows, mut series) = (readings.times.len(), readings.groups(|_| true));
        if series.are_in_order(&readings.times) {
            return Vec::new();
        }
        let mut moments = series.divided(readings.times.iter().map(|&time| time.floor() as i64));
        let (ties, max_series) = (rows - moments.count, 2 * series.count * moments.largest());
        // A few ties are repeats, as where exports overlap.
        if 4 * ties < rows {
            return Vec::new();
        }
        let mut candidates = self.candidates(readings, columns);
        candidates.sort_by_key(|label| !names_a_subject(&columns[label.column]));
        let mut taken = Vec::new();
        for label in candidates {
            let [finer_series, finer_moments] =
                [&series, &moments].map(|groups| groups.divided(&label.codes));
            if finer_moments.count == moments.count || finer_series.count > max_series.min(rows / 2) {
                continue;
            }
            (series, moments) = (finer_series, finer_moments);
            taken.push(label);
            if 20 * (rows - moments.count) <= ties && self.can_spare(readings, taken.len()) {
                let unnamed = taken.iter().map(|label| label.column);
                let unnamed = unnamed.filter(|&column| !names_a_subject(&columns[column])).collect();
                taken.into_iter().for_each(|label| readings.make_label(label));
                return unnamed;
            }
        }
        Vec::new()
    }
}

/// Whether rows with one key always have one value of the label.
fn is_decided_by(label: &Label, keys: impl Iterator<Item = i64>) -> bool {
    let groups = Groups::one(label.codes.len()).divided(keys);
    groups.divided(&label.codes).count == groups.count
}

fn is_decided_by_time(label: &Label, times: &[f64]) -> bool {
    is_decided_by(label, times.iter().map(|&time| time.floor() as i64))
}

fn is_row_number(column: &Column, numbers: &[f64], times: &[f64]) -> bool {
    is_among(&column.name, ROW_NUMBERS)
        && numbers.len() == times.len()
        && times.iter().any(|&time| time != times[0])
        && (numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b))
}

fn numbers_follow_time(numbers: &Numbers, columns: &[Column], times: &[f64]) -> bool {
    let (column, values) = (&columns[numbers.column], &numbers.values);
    let counts_rows = numbers.column == 0
        && values.len() >= MIN_ROWS_JUDGED
        && (values[0] == 0.0 || values[0] == 1.0)
        && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0);
    counts_rows
        || is_row_number(column, values, times)
        || (names_the_calendar(column)
            && numbers.as_label(times.len()).is_some_and(|label| is_decided_by_time(&label, times)))
}

fn label_follows_time(label: &Label, column: &Column, times: &[f64]) -> bool {
    let numbers: Vec<f64> = label.texts.iter().map_while(|text| text.parse().ok()).collect();
    if is_row_number(column, &numbers, times) {
        return true;
    }
    if names_a_subject(column) {
        return false;
    }
    let has_calendar_names = label.texts.iter().all(|text| is_weekday(text))
        || label.texts.iter().all(|text| month_of_name(text).is_some());
    if names_the_calendar(column) || has_calendar_names {
        return is_decided_by_time(label, times);
    }
    // In any language, a weekday or a shift is the same a week later.
    let hours = || times.iter().map(|&time| (time / 3600.0).floor() as i64);
    let span = hours().max().zip(hours().min()).map_or(0, |(last, first)| last - first);
    label.texts.len() > 1
        && span >= 2 * WEEK_HOURS - 24
        && is_decided_by(label, hours().map(|hour| hour.rem_euclid(WEEK_HOURS)))
}

/// Drops the labels that describe one series' passing state, such as a GPU's `pstate` or the weather, and
/// returns their columns. A state lasts a while and comes back, while series take turns or follow one another.
fn drop_states(readings: &mut Readings, columns: &[Column]) -> Vec<usize> {
    let is_subject =
        |label: &Label| names_a_subject(&columns[label.column]) || columns[label.column].is_numeric;
    if readings.times.len() < MIN_ROWS_JUDGED || readings.labels.iter().all(is_subject) {
        return Vec::new();
    }
    let series = readings.groups(is_subject);
    if !series.are_in_order(&readings.times) {
        return Vec::new();
    }
    let is_state = |label: &&Label| {
        let mut last = vec![None; series.count];
        let rows = series.codes.iter().zip(&label.codes);
        let spells = rows.filter(|&(&group, &code)| last[group as usize].replace(code) != Some(code)).count();
        !is_subject(label) && spells > series.divided(&label.codes).count && 2 * spells <= label.codes.len()
    };
    let states: Vec<usize> = readings.labels.iter().filter(is_state).map(|label| label.column).collect();
    readings.labels.retain(|label| !states.contains(&label.column));
    states
}
