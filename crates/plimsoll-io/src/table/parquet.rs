//! Records from a Parquet file.

use std::str::Utf8Error;

use jiff::Timestamp;
use parquet::basic::{LogicalType, TimeUnit, Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::reader::{ChunkReader, FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::TypePtr;
use tempfile::SpooledData;

use super::{MAX_COLUMNS, MAX_LINE_BYTES, Record, Source};
use crate::{FileError, Input, expansion};

pub(super) const MAGIC: &[u8] = b"PAR1";
/// The limit on the file, and on its pages once decompressed.
const MAX_BYTES: u64 = 4 << 30;
/// The values that are decoded at a time, over all columns, and the most of one column.
const BATCH_VALUES: usize = 1 << 20;
const MAX_BATCH_ROWS: usize = 1024;
/// The least that a value takes as text: a digit and a separator.
const MIN_VALUE_BYTES: u64 = 2;
/// A label may repeat in every row at no cost to the file. A text longer than this counts as expansion each time.
const MAX_LABEL_BYTES: usize = 256;

/// The column names as line 1, and then the rows.
pub(super) struct Parquet {
    file: String,
    file_bytes: u64,
    long_text_bytes: u64,
    columns: Vec<TypePtr>,
    rows: RowIter<'static>,
    line: u64,
}

fn unreadable(file: &str, error: &ParquetError) -> FileError {
    FileError::new(file, format!("cannot be read as Parquet ({error}); copy or export it again"))
}

impl Parquet {
    pub(super) fn new(input: Input) -> Result<Self, FileError> {
        let file = input.name().to_owned();
        // The index is at the file's end.
        match input.into_seekable(MAX_BYTES)? {
            SpooledData::InMemory(content) => Self::of(file, bytes::Bytes::from(content.into_inner())),
            SpooledData::OnDisk(content) => Self::of(file, content),
        }
    }

    fn of(file: String, content: impl ChunkReader + 'static) -> Result<Self, FileError> {
        let file_bytes = content.len();
        let reader = SerializedFileReader::new(content).map_err(|error| unreadable(&file, &error))?;
        check_size(&file, file_bytes, reader.metadata())?;
        let schema = reader.metadata().file_metadata().schema_descr_ptr();
        let columns = schema.root_schema().get_fields().to_vec();
        let batch = (BATCH_VALUES / schema.num_columns().max(1)).min(MAX_BATCH_ROWS);
        let rows = RowIter::from_file_into(Box::new(reader)).with_batch_size(batch);
        Ok(Self { file, file_bytes, long_text_bytes: 0, columns, rows, line: 0 })
    }
}

/// Refuses a file by what its index says of it, before any page is decompressed.
fn check_size(file: &str, file_bytes: u64, index: &ParquetMetaData) -> Result<(), FileError> {
    if index.file_metadata().schema_descr().num_columns() > MAX_COLUMNS {
        return Err(FileError::new(file, format!("there are over {MAX_COLUMNS} columns; split the table")));
    }
    let total = |bytes_of: fn(&ColumnChunkMetaData) -> u64| {
        let chunks = index.row_groups().iter().flat_map(|group| group.columns());
        chunks.map(bytes_of).fold(0, u64::saturating_add)
    };
    let page_bytes = total(|chunk| chunk.uncompressed_size().unsigned_abs());
    if page_bytes > MAX_BYTES {
        return Err(FileError::too_large(file, MAX_BYTES));
    }
    let value_bytes = total(|chunk| {
        // A list is held whole, with a field for each of its values.
        let is_list = chunk.column_descr().max_rep_level() > 0;
        let each = if is_list { size_of::<Field>() as u64 } else { MIN_VALUE_BYTES };
        chunk.num_values().unsigned_abs().saturating_mul(each)
    });
    expansion::check(file_bytes, page_bytes.max(value_bytes))
        .map_err(|error| FileError::reading(file, &error))
}

fn text_of(field: &Field, column: &TypePtr) -> Result<String, Utf8Error> {
    let kind = column.get_basic_info().logical_type_ref();
    let stamp = match kind {
        Some(LogicalType::Timestamp(stamp)) => Some(stamp),
        _ => None,
    };
    let is_local = stamp.is_some_and(|stamp| !stamp.is_adjusted_to_u_t_c)
        || (column.is_primitive() && column.get_physical_type() == Type::INT96);
    let moment = |count: i64, nanoseconds_each: i128| match Timestamp::from_nanosecond(
        i128::from(count) * nanoseconds_each,
    ) {
        Ok(moment) if is_local => moment.to_string().replace('Z', ""),
        Ok(moment) => moment.to_string(),
        Err(_) => format!("a time out of range ({count})"),
    };
    Ok(match *field {
        Field::Null => String::new(),
        Field::Str(ref text) => text.clone(),
        Field::Bytes(ref bytes) if kind == Some(&LogicalType::Uuid) => {
            bytes.data().iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat()
        }
        Field::Bytes(ref bytes) => str::from_utf8(bytes.data())?.to_owned(),
        Field::Float(number) => number.to_string(),
        Field::Double(number) => number.to_string(),
        Field::TimestampMillis(count) => moment(count, 1_000_000),
        Field::TimestampMicros(count) => moment(count, 1_000),
        Field::Long(count) if stamp.is_some_and(|stamp| stamp.unit == TimeUnit::NANOS) => moment(count, 1),
        ref other => other.to_string(),
    })
}

impl Source for Parquet {
    fn read(&mut self, record: &mut Record) -> Result<bool, FileError> {
        self.line += 1;
        record.line = self.line;
        record.cells.clear();
        if self.line == 1 {
            record.cells.extend(self.columns.iter().map(|column| column.name()));
            return Ok(true);
        }
        let Some(row) = self.rows.next().transpose().map_err(|error| unreadable(&self.file, &error))? else {
            return Ok(false);
        };
        for ((name, field), column) in row.get_column_iter().zip(&self.columns) {
            let text = text_of(field, column).map_err(|_| {
                let problem = format!("column {name} is not UTF-8 text; export the table without it");
                FileError::at(&self.file, self.line, problem)
            })?;
            if record.cells.as_slice().len() + text.len() > MAX_LINE_BYTES {
                return Err(FileError::long_row(&self.file, self.line, MAX_LINE_BYTES));
            }
            self.long_text_bytes += text.len().saturating_sub(MAX_LABEL_BYTES) as u64;
            record.cells.push_field(&text);
        }
        expansion::check(self.file_bytes, self.long_text_bytes)
            .map_err(|error| FileError::reading(&self.file, &error))?;
        Ok(true)
    }
}
