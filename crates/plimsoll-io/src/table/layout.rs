//! Finding the header among titles, notes and units.

use plimsoll_core::units::{Unit, canonical_name};

use super::number::{self, Reading};
use super::time::is_date;
use super::{Record, clipped};

/// How far down the header may be.
const MAX_ROWS_ABOVE: usize = 30;
const ROWS_JUDGED: usize = 100;

/// Where the parts of a table are, as positions among its first records.
pub(super) struct Layout {
    pub(super) header: usize,
    pub(super) has_units: bool,
}

fn is_value(text: &str) -> bool {
    let text = clipped(text);
    // In a row of units, `1/s` is the unit of a rate.
    let is_unit = text.strip_prefix("1/").is_some_and(|period| period.starts_with(char::is_lowercase));
    (!is_unit && number::read(text, None) != Reading::Text) || is_date(text)
}

fn is_units(record: &Record) -> bool {
    let is_unit = |text: &str| {
        let name = canonical_name(clipped(text));
        text.starts_with(['(', '[', '$', '€', '£', '-'])
            || Unit::of_word(&name).is_some()
            || name.ends_with("per_s")
            || name == "percent"
    };
    // A header may consist of such words too, as `cpu,cores` does, but then no other stands above it.
    !record.texts().any(is_value)
        && record.texts().any(is_unit)
        && record.texts().all(|text| is_unit(text) || text.chars().count() <= 5)
}

/// The header is the first row of names, about as wide as the data, that stands right above data.
pub(super) fn find(records: &[Record]) -> Option<Layout> {
    let records = &records[..records.len().min(ROWS_JUDGED)];
    let values: Vec<usize> =
        records.iter().map(|record| record.texts().filter(|text| is_value(text)).count()).collect();
    let filled: Vec<usize> =
        records.iter().map(|record| record.texts().filter(|text| !text.is_empty()).count()).collect();
    let usual = |counts: &[usize]| {
        let mut later = counts[counts.len() / 2..].to_vec();
        later.sort_unstable();
        later.get(later.len() / 2).copied().unwrap_or(0)
    };
    let (usual_values, usual_filled) = (usual(&values), usual(&filled));
    // One heading may be absent, as over the index that pandas writes.
    let is_wide = |row: usize| filled[row] + 1 >= usual_filled && filled[row] >= usual_filled.min(2);
    let top = || (0..records.len().min(MAX_ROWS_ABOVE)).filter(|&row| is_wide(row));
    let layout = |header: usize| Layout { header, has_units: records.get(header + 1).is_some_and(is_units) };
    let names = || top().filter(|&row| values[row] == 0).map(layout);
    let values_below =
        |layout: &Layout| values.get(layout.header + 1 + usize::from(layout.has_units)).copied().unwrap_or(0);

    // Series may be named by numbers, but then their time column is not.
    let numbered =
        || top().next().filter(|&row| values[row] < usual_values && !is_value(records[row].text(0)));
    let plain = |header| Layout { header, has_units: false };
    let found = names()
        .find(|layout| values_below(layout) >= usual_values.max(1))
        .or_else(|| names().find(|layout| values_below(layout) > 0))
        .or_else(|| names().next().map(|layout| plain(layout.header)))
        .or_else(|| numbered().map(plain))?;
    // Where exports were joined end to end, the header comes again. The table starts at its first.
    let first = (0..found.header).find(|&row| records[row].texts().eq(records[found.header].texts()));
    Some(first.map_or(found, layout))
}

/// The headings. Grafana calls every series that has no name `Value`, so several of those are numbered.
pub(super) fn labels(header: &Record) -> Vec<String> {
    let mut labels: Vec<String> = header.texts().map(str::to_owned).collect();
    let unnamed: Vec<&mut String> = labels.iter_mut().filter(|label| *label == "Value").collect();
    if header.text(0) == "Time" && unnamed.len() > 1 {
        unnamed.into_iter().zip(1..).for_each(|(label, number)| *label = format!("Value {number}"));
    }
    labels
}

/// Whether the row opens with a word that a spreadsheet puts before a row of sums or means.
pub(super) fn is_labelled_total(record: &Record) -> bool {
    let first = record.texts().find(|text| !text.is_empty()).unwrap_or_default().trim_end_matches(':');
    !first.starts_with(|letter: char| letter.is_ascii_digit())
        && ["total", "totals", "sum", "grand total", "average", "gesamt", "summe"]
            .iter()
            .any(|word| first.eq_ignore_ascii_case(word))
}

/// Whether it is the line that `sadf -d` writes for a restart or a comment, whose interval is -1.
pub(super) fn is_sadf_remark(record: &Record) -> bool {
    record.cells.get(1) == Some("-1")
        && ["LINUX-RESTART", "COM "].iter().any(|word| record.text(3).starts_with(word))
}
