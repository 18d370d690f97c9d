//! An answer in words, as a terminal or a report shows it.

use std::fmt;

use comfy_table::{CellAlignment, presets};

/// A text answer being built. Control characters in what it is given are shown, never obeyed.
#[derive(Debug, Default)]
pub(crate) struct Page(Vec<Block>);

/// One piece of a page.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Block {
    Heading(String),
    Line(String),
    Table(Table),
    Gap,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Table {
    pub(crate) header: Vec<String>,
    /// For each column, whether it holds numbers.
    pub(crate) numeric: Vec<bool>,
    pub(crate) rows: Vec<Vec<String>>,
}

impl Page {
    pub(crate) fn line(&mut self, text: impl AsRef<str>) {
        self.0.push(Block::Line(printable(text.as_ref())));
    }

    /// An empty line, unless the page is empty or already ends in one.
    pub(crate) fn gap(&mut self) {
        if self.0.last().is_some_and(|last| *last != Block::Gap) {
            self.0.push(Block::Gap);
        }
    }

    /// A line that starts a new part. One that ends in a full stop is a finding, which a report shows above its charts.
    pub(crate) fn heading(&mut self, text: impl AsRef<str>) {
        self.gap();
        self.0.push(Block::Heading(printable(text.as_ref())));
    }

    /// An indented table. Columns of numbers are aligned right.
    pub(crate) fn table<H: AsRef<str>, R: IntoIterator<Item = String>>(
        &mut self,
        header: &[H],
        rows: impl IntoIterator<Item = R>,
    ) {
        let rows: Vec<Vec<String>> =
            rows.into_iter().map(|row| row.into_iter().map(|cell| printable(&cell)).collect()).collect();
        let is_number = |cell: &String| {
            cell.trim_start_matches(['-', '+', '<', '>', '$'])
                .chars()
                .next()
                .is_none_or(|first| first.is_ascii_digit())
        };
        let numeric: Vec<bool> = (0..header.len())
            .map(|index| rows.iter().filter_map(|row| row.get(index)).all(is_number))
            .collect();
        let header = header.iter().map(|name| printable(name.as_ref())).collect();
        self.0.push(Block::Table(Table { header, numeric, rows }));
    }

    /// As [`Self::table`], without the columns in which no row has a value.
    pub(crate) fn table_of_known(&mut self, header: &[&str], rows: &[Vec<Option<String>>]) {
        let cell = |row: &[Option<String>], column: usize| row.get(column).cloned().flatten();
        let used: Vec<usize> =
            (0..header.len()).filter(|&column| rows.iter().any(|row| cell(row, column).is_some())).collect();
        let cells =
            rows.iter().map(|row| used.iter().map(move |&column| cell(row, column).unwrap_or_default()));
        self.table(&used.iter().map(|&column| header[column]).collect::<Vec<_>>(), cells);
    }

    #[cfg(feature = "report")]
    pub(crate) fn into_blocks(self) -> Vec<Block> {
        self.0
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(&self.header).add_rows(&self.rows);
        for (column, &is_numeric) in table.column_iter_mut().zip(&self.numeric) {
            column.set_padding((2, 0));
            column.set_cell_alignment(if is_numeric { CellAlignment::Right } else { CellAlignment::Left });
        }
        out.write_str(&table.trim_fmt())
    }
}

impl fmt::Display for Page {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|block| match block {
            Block::Heading(text) | Block::Line(text) => writeln!(out, "{text}"),
            Block::Table(table) => writeln!(out, "{table}"),
            Block::Gap => writeln!(out),
        })
    }
}

/// `text` with its control characters escaped, so that a name from a file cannot steer the terminal.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// A share as a percentage that does not round to certainty: `4.7%`, `93%`, `>99.9%`.
pub(crate) fn percent(share: f64) -> String {
    match 100.0 * share {
        value if value > 99.9 && value < 100.0 => ">99.9%".to_owned(),
        value if value > 0.0 && value < 0.1 => "<0.1%".to_owned(),
        value if value.abs() < 9.95 || (value > 99.0 && value < 100.0) => {
            format!("{value:.1}%").replace(".0%", "%")
        }
        value => format!("{value:.0}%"),
    }
}

/// The shape of a series from zero to its peak, in at most 48 characters. Each shows the largest value that it covers.
pub(crate) fn sparkline(values: impl IntoIterator<Item = Option<f64>>) -> String {
    bars(values, |covered| covered.iter().copied().fold(f64::MIN, f64::max))
}

/// As [`sparkline`], with the mean of what each character covers. Over days, the largest value is nearly always full.
pub(crate) fn sparkline_of_means(values: impl IntoIterator<Item = Option<f64>>) -> String {
    bars(values, |covered| covered.iter().map(|value| value / covered.len() as f64).sum())
}

fn bars(values: impl IntoIterator<Item = Option<f64>>, height: fn(&[f64]) -> f64) -> String {
    const WIDTH: usize = 48;
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let values: Vec<Option<f64>> = values.into_iter().collect();
    let of_chunk = |chunk: &[Option<f64>]| {
        let known: Vec<f64> = chunk.iter().flatten().copied().collect();
        (!known.is_empty()).then(|| height(&known))
    };
    let heights: Vec<Option<f64>> =
        values.chunks(values.len().div_ceil(WIDTH).max(1)).map(of_chunk).collect();
    let top = heights.iter().flatten().copied().fold(f64::MIN_POSITIVE, f64::max);
    let bar = |value: f64| BARS[((value / top * 8.0) as usize).min(7)];
    heights.into_iter().map(|height| height.map_or(' ', bar)).collect()
}
