//! Making compressed files, workbooks and Parquet files.

use std::io::{Cursor, Write};
use std::sync::Arc;

use flate2::write::GzEncoder;
use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub(crate) fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

pub(crate) fn zstd(content: &[u8]) -> Vec<u8> {
    zstd::encode_all(content, 1).unwrap()
}

/// A workbook of sheets, each with its name and its rows as XML, and one shared text.
///
/// Style 1 is a date, 2 a time of day and 3 a length of time.
pub(crate) fn workbook(sheets: &[(&str, &str)], shared: &str) -> Vec<u8> {
    const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, content: &str| {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    };
    let link = |id: usize, kind: &str, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{KINDS}/{kind}" Target="{target}"/>"#)
    };
    let (mut names, mut links) = (String::new(), String::new());
    for (id, (name, rows)) in (1..).zip(sheets) {
        names += &format!(r#"<sheet name="{name}" sheetId="{id}" r:id="r{id}"/>"#);
        links += &link(id, "worksheet", &format!("worksheets/sheet{id}.xml"));
        add(
            &format!("xl/worksheets/sheet{id}.xml"),
            &format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        );
    }
    add(
        "_rels/.rels",
        &format!("<Relationships>{}</Relationships>", link(1, "officeDocument", "xl/workbook.xml")),
    );
    add("xl/workbook.xml", &format!(r#"<workbook xmlns:r="{KINDS}"><sheets>{names}</sheets></workbook>"#));
    add("xl/_rels/workbook.xml.rels", &format!("<Relationships>{links}</Relationships>"));
    add("xl/sharedStrings.xml", &format!("<sst><si><t>{shared}</t></si></sst>"));
    let styles = [0, 14, 21, 46].map(|format| format!(r#"<xf numFmtId="{format}"/>"#)).concat();
    add("xl/styles.xml", &format!("<styleSheet><cellXfs>{styles}</cellXfs></styleSheet>"));
    archive.finish().unwrap().into_inner()
}

/// The XML of a sheet's rows, from lines such as `name,4.5,1:45352`, where the last is a number in style 1.
pub(crate) fn rows(lines: &str) -> String {
    let cell = |text: &str| match text.split_once(':').unwrap_or(("0", text)) {
        (style, number) if number.parse::<f64>().is_ok() => format!(r#"<c s="{style}"><v>{number}</v></c>"#),
        _ => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    lines
        .lines()
        .map(|line| ["<row>", &line.split(',').map(cell).collect::<String>(), "</row>"].concat())
        .collect()
}

fn parquet_writer(fields: &str) -> SerializedFileWriter<Vec<u8>> {
    let schema = Arc::new(parse_message_type(&format!("message series {{ {fields} }}")).unwrap());
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(Default::default()))
        .set_dictionary_page_size_limit(usize::MAX)
        .set_data_page_row_count_limit(usize::MAX);
    SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties.build())).unwrap()
}

/// A Parquet file whose only cell is a list of zeros.
pub(crate) fn parquet_list(length: usize) -> Vec<u8> {
    let mut file = parquet_writer("repeated int64 load;");
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let (present, mut continues) = (vec![1; length], vec![1; length]);
    continues[0] = 0;
    column.typed::<Int64Type>().write_batch(&vec![0; length], Some(&present), Some(&continues)).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

/// A series of one `host` in Parquet, in which every row after the second is the same.
pub(crate) fn parquet(host: &[u8], rows: usize) -> Vec<u8> {
    let mut file = parquet_writer("required int64 timestamp; required binary host; required int64 load;");
    let mut group = file.next_row_group().unwrap();
    let host = ByteArray::from(host.to_vec());
    let numbers: Vec<i64> = (0..rows).map(|row| 1_704_067_200 + 60 * row.min(2) as i64).collect();
    for is_text in [false, true, false] {
        let mut column = group.next_column().unwrap().unwrap();
        for numbers in numbers.chunks(1000) {
            if is_text {
                column.typed::<ByteArrayType>().write_batch(&vec![host.clone(); numbers.len()], None, None)
            } else {
                column.typed::<Int64Type>().write_batch(numbers, None, None)
            }
            .unwrap();
        }
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}
