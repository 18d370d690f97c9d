//! The roles that only all the rows can show, such as that of a number that tells series apart.

use rustc_hash::FxHashMap;

use super::caveat::Caveat;
use super::readings::{Label, Numbers, Readings};
use super::roles::{
    MAX_NUMBERS_TRIED, MIN_ROWS_JUDGED, Roles, may_label, names_a_subject, names_the_calendar,
};
use crate::table::Column;
use crate::table::calendar::{is_among, is_weekday, month_of_name};

const WEEK_HOURS: i64 = 168;
const ROW_NUMBERS: &str = "row rownum row_num row_number row_no row_id rowid record record_id id index idx no nr \
    s.no sr_no seq sequence line sample instant obs unnamed_0 level_0";

impl Roles {
    /// Leaves in `readings` only the labels that tell series apart, and the values that are measured.
    pub(super) fn settle(&self, readings: &mut Readings, columns: &[Column]) -> Vec<Caveat> {
        let mut derived = |numbers: &Numbers| numbers_follow_time(numbers, columns, &readings.times);
        let is_derived: Vec<bool> = readings.values.iter().map(&mut derived).collect();
        readings.spare.retain(|numbers| !derived(numbers));
        if self.guesses_values && is_derived.contains(&false) {
            let mut is_derived = is_derived.into_iter();
            readings.values.retain(|_| is_derived.next() == Some(false));
        }
        if !self.guesses_labels {
            return Vec::new();
        }
        readings.labels.retain(|label| !label_follows_time(label, &columns[label.column], &readings.times));
        self.take_indices(readings, columns);
        let name = |column: usize| columns[column].name.clone();
        let numbers = self.take_numbers_that_part_ties(readings, columns);
        let mut warnings: Vec<Caveat> = numbers.into_iter().map(name).map(Caveat::NumberIsLabel).collect();
        warnings.extend(drop_states(readings, columns).into_iter().map(name).map(Caveat::LabelLeftOut));
        readings.labels.sort_by_key(|label| label.column);
        // sysstat's number for all processors or interrupts.
        let numbered = |label: &&mut Label| is_among(&columns[label.column].name, "cpu intr");
        let texts = readings.labels.iter_mut().filter(numbered).flat_map(|label| &mut label.texts);
        texts.filter(|text| *text == "-1").for_each(|text| "all".clone_into(text));
        warnings
    }

    /// Takes out the label that says where each named thing runs, unless it is needed to tell them apart.
    pub(super) fn take_hosts(&self, readings: &mut Readings, columns: &[Column]) -> Option<Label> {
        let find =
            |names| readings.labels.iter().position(|label| is_among(&columns[label.column].name, names));
        find("name vm vm_name guest pod container workload").filter(|_| self.guesses_labels)?;
        let at = find("host hostname node hypervisor server")?;
        let others = readings.groups(|label| label.column != readings.labels[at].column);
        let is_each_alone = others.are_in_order(&readings.times)
            || others.divided(readings.times.iter().map(|time| time.to_bits())).count == readings.times.len();
        is_each_alone.then(|| readings.labels.remove(at))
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
    let mut firsts = FxHashMap::default();
    keys.zip(&label.codes).all(|(key, code)| *firsts.entry(key).or_insert(code) == code)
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
