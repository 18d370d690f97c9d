//! Demand and users as tables for other tools: Parquet if the file's name says so, else CSV.

mod usage;

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use flate2::write::GzEncoder;
use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;
use plimsoll_core::forecast::{DemandForecast, ForecastPoint};
use plimsoll_core::series::Series;
use plimsoll_core::users::{Feature, UsersReport};
use rayon::prelude::*;

pub use self::usage::save_usage;
use crate::FileError;
use crate::output::{spreadsheet_safe, write_atomically};

const ROWS_PER_GROUP: usize = 1 << 18;
/// Few enough that their text stays in the processor's cache until it is written.
const CSV_ROWS_AT_ONCE: usize = 1 << 14;
const SERIES_TEXTS: &[&str] = &["name", "resource", "unit"];

/// Rows that begin with the same texts, which are then prepared once: a series, or a user.
struct Block<'a> {
    texts: Vec<&'a str>,
    /// The time of each row, in a table that has times.
    times: Vec<i64>,
    /// The columns of numbers.
    numbers: Vec<Cow<'a, [Option<f64>]>>,
}

impl Block<'_> {
    fn rows(&self) -> usize {
        self.numbers.first().map_or(0, |column| column.len())
    }

    fn to_csv(&self) -> io::Result<Vec<u8>> {
        const USUAL_NUMBER: usize = 20;
        let labels = csv_line(self.texts.iter().copied())?;
        let mut text =
            Vec::with_capacity(self.rows() * (labels.len() + USUAL_NUMBER * (1 + self.numbers.len())));
        for row in 0..self.rows() {
            // JSON's numbers are CSV's too, and are written several times faster than by `write!`.
            if let Some(time) = self.times.get(row) {
                serde_json::to_writer(&mut text, time)?;
                text.push(b',');
            }
            text.extend_from_slice(&labels[..labels.len() - 1]);
            for column in &self.numbers {
                text.push(b',');
                column[row].map_or(Ok(()), |number| serde_json::to_writer(&mut text, &number))?;
            }
            text.push(b'\n');
        }
        Ok(text)
    }
}

/// Consecutive blocks, until they have `least` rows.
fn in_groups<'a>(
    mut blocks: impl Iterator<Item = Block<'a>>,
    least: usize,
) -> impl Iterator<Item = Vec<Block<'a>>> {
    std::iter::from_fn(move || {
        let (mut group, mut rows) = (Vec::new(), 0);
        while rows < least
            && let Some(block) = blocks.next()
        {
            rows += block.rows();
            group.push(block);
        }
        (!group.is_empty()).then_some(group)
    })
}

/// The names of a table's columns, in their order.
struct Header {
    time: Option<&'static str>,
    texts: &'static [&'static str],
    numbers: Vec<String>,
}

/// Saves series in long form, which is a source too.
pub fn save_demand<'a>(path: &Path, series: impl Iterator<Item = &'a Series>) -> Result<(), FileError> {
    let header =
        Header { time: Some("time"), texts: SERIES_TEXTS, numbers: vec!["value".into(), "peak".into()] };
    let block = |series: &'a Series| Block {
        texts: vec![&series.name, &series.resource, series.unit.map_or("", |unit| unit.symbol)],
        times: (0..series.values.len()).map(|index| series.time(index)).collect(),
        numbers: vec![
            series.values.as_slice().into(),
            series.peaks.as_deref().map_or_else(|| vec![None; series.values.len()].into(), Cow::from),
        ],
    };
    save(path, &header, series.map(block))
}

/// Saves each point of a forecast, with its interval and any quantiles.
pub fn save_forecast(path: &Path, forecast: &DemandForecast) -> Result<(), FileError> {
    // Spark and DuckDB read a dot in a column's name as a nested field.
    let quantiles = forecast.quantiles.iter().map(|share| format!("q{share}").replace('.', "_"));
    let numbers: Vec<String> =
        ["value", "lower", "upper"].map(str::to_owned).into_iter().chain(quantiles).collect();
    let (count, figure) = (numbers.len(), |point: &ForecastPoint, index| {
        [point.value, point.lower, point.upper].iter().chain(&point.quantiles).nth(index).copied()
    });
    let blocks = forecast.series.iter().map(|series| Block {
        texts: vec![&series.name, &series.resource, series.unit.unwrap_or("")],
        times: series.points.iter().map(|point| point.time).collect(),
        numbers: (0..count)
            .map(|index| series.points.iter().map(|point| figure(point, index)).collect())
            .collect(),
    });
    save(path, &Header { time: Some("time"), texts: SERIES_TEXTS, numbers }, blocks)
}

/// Saves each user's cluster, demand and features.
pub fn save_users(path: &Path, report: &UsersReport) -> Result<(), FileError> {
    let is_known = |feature: &Feature| report.users.iter().any(|user| user.features.contains_key(feature));
    let features: Vec<Feature> = Feature::ALL.into_iter().filter(is_known).collect();
    let hours = report.units.keys().map(|resource| format!("allocated_{}_hours", resource.name()));
    let numbers = hours.chain(features.iter().map(|feature| feature.name().to_owned())).collect();
    let blocks = report.users.iter().map(|user| {
        let values = user
            .allocated_hours
            .values()
            .map(Some)
            .chain(features.iter().map(|feature| user.features.get(feature)));
        Block {
            texts: vec![&user.user, &user.cluster],
            times: Vec::new(),
            numbers: values.map(|value| vec![value.copied()].into()).collect(),
        }
    });
    save(path, &Header { time: None, texts: &["user", "cluster"], numbers }, blocks)
}

fn save<'a>(path: &Path, header: &Header, blocks: impl Iterator<Item = Block<'a>>) -> Result<(), FileError> {
    let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    write_atomically(path, |out| match ending.as_str() {
        "parquet" => write_parquet(out, header, blocks).map_err(io::Error::other),
        "gz" => {
            write_csv(GzEncoder::new(out, flate2::Compression::fast()), header, blocks)?.finish().map(drop)
        }
        "zst" => write_csv(zstd::Encoder::new(out, 1)?, header, blocks)?.finish().map(drop),
        "xlsx" => Err(io::Error::other(
            "only CSV and Parquet can be; end its name in .csv, which spreadsheets open",
        )),
        _ => write_csv(out, header, blocks).map(drop),
    })
}

fn csv_line<'a>(cells: impl Iterator<Item = &'a str>) -> io::Result<Vec<u8>> {
    let mut line = csv::Writer::from_writer(Vec::new());
    line.write_record(cells.map(|cell| spreadsheet_safe(cell).into_owned()))?;
    line.into_inner().map_err(csv::IntoInnerError::into_error)
}

fn write_csv<'a, W: Write + Send>(
    mut out: W,
    header: &Header,
    blocks: impl Iterator<Item = Block<'a>>,
) -> io::Result<W> {
    let names = header
        .time
        .into_iter()
        .chain(header.texts.iter().copied())
        .chain(header.numbers.iter().map(String::as_str));
    out.write_all(&csv_line(names)?)?;
    let mut ready: Vec<Vec<u8>> = Vec::new();
    for group in in_groups(blocks, CSV_ROWS_AT_ONCE).chain([Vec::new()]) {
        let (written, next) = rayon::join(
            || ready.iter().try_for_each(|text| out.write_all(text)),
            || group.par_iter().map(Block::to_csv).collect::<io::Result<_>>(),
        );
        ready = written.and(next)?;
    }
    Ok(out)
}

fn write_parquet<'a>(
    out: &mut (dyn Write + Send),
    header: &Header,
    blocks: impl Iterator<Item = Block<'a>>,
) -> Result<(), ParquetError> {
    let fields: String = (header.time.iter().map(|name| format!("required int64 {name};")))
        .chain(header.texts.iter().map(|name| format!("required binary {name} (STRING);")))
        .chain(header.numbers.iter().map(|name| format!("optional double {name};")))
        .collect();
    let schema = Arc::new(parse_message_type(&format!("message plimsoll {{ {fields} }}"))?);
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(out, schema, Arc::new(properties))?;
    for group in in_groups(blocks, ROWS_PER_GROUP) {
        let mut writer = file.next_row_group()?;
        let mut index = 0;
        while let Some(mut column) = writer.next_column()? {
            group.iter().try_for_each(|block| write_column(&mut column, index, header, block))?;
            column.close()?;
            index += 1;
        }
        writer.close()?;
    }
    file.close().map(drop)
}

fn write_column(
    column: &mut SerializedColumnWriter<'_>,
    index: usize,
    header: &Header,
    block: &Block<'_>,
) -> Result<(), ParquetError> {
    let Some(index) = index.checked_sub(usize::from(header.time.is_some())) else {
        return column.typed::<Int64Type>().write_batch(&block.times, None, None).map(drop);
    };
    if let Some(&text) = block.texts.get(index) {
        return column
            .typed::<ByteArrayType>()
            .write_batch(&vec![ByteArray::from(text); block.rows()], None, None)
            .map(drop);
    }
    let numbers = &block.numbers[index - block.texts.len()];
    let present: Vec<i16> = numbers.iter().map(|number| i16::from(number.is_some())).collect();
    let values: Vec<f64> = numbers.iter().flatten().copied().collect();
    column.typed::<DoubleType>().write_batch(&values, Some(&present), None).map(drop)
}
