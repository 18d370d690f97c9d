//! Tables as people save them give the values of a clean one, or a message that names the cause.

use std::io::{Cursor, Write};

use jiff::tz::TimeZone;
use plimsoll_io::table::{DateOrder, DecimalMark, MAX_COLUMNS, MAX_LINE_BYTES, TableOptions, TableReader};
use plimsoll_io::{FileError, Input};

const CLEAN: &str = "time,memory_mib,rate\n2024-01-12 10:00,512,1234.5\n2024-01-13 14:30,2048,0.25\n";
const VALUES: [[f64; 3]; 2] = [[1_705_053_600.0, 512.0, 1234.5], [1_705_156_200.0, 2048.0, 0.25]];

fn read_with(content: impl Into<Vec<u8>>, options: &TableOptions) -> Result<Vec<[f64; 3]>, FileError> {
    let mut table = TableReader::new(Input::new("t.csv", Cursor::new(content.into()))?, options)?;
    let (time, memory, rate) = (table.require("time")?, table.require("memory_mib")?, table.require("rate")?);
    let mut rows = Vec::new();
    while let Some(row) = table.next_row()? {
        rows.push(
            [row.time(time)?, row.number(memory)?, row.number(rate)?].map(|value| value.unwrap_or(-1.0)),
        );
    }
    Ok(rows)
}

fn read(content: impl Into<Vec<u8>>) -> Result<Vec<[f64; 3]>, FileError> {
    read_with(content, &TableOptions::default())
}

fn with_times(first: &str, second: &str) -> String {
    CLEAN.replace("2024-01-12 10:00", first).replace("2024-01-13 14:30", second)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_refused(content: impl Into<Vec<u8>>, words: &[&str]) {
    let message = read(content).unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "expected {words:?} in {message:?}");
}

#[test]
fn layouts_and_dialects_give_the_same_values() {
    let semicolons = CLEAN.replace(',', ";");
    for text in [
        CLEAN.to_owned(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', ",,\n\n,,,,\n"),
        CLEAN.replace("time,memory_mib,rate", " Time ,Memory (MiB),RATE"),
        CLEAN.replace("memory_mib,rate", "memory,rate\n,MiB,1/s"),
        CLEAN.replace("memory_mib", "memory").replace("512", "512Mi").replace("2048", "2Gi"),
        CLEAN.replace("1234.5", "\"1,234.5\"").replace("2048", "\"2,048\""),
        format!("Load report,,\nExported,2024-02-01\n\n{CLEAN}Total,2560,1234.75\n"),
        format!("```csv\n{CLEAN}```\n"),
        CLEAN.replace("1234.5\n", "1234.5\ntime,memory_mib,rate\n"),
        format!("sep=;\n{semicolons}"),
        semicolons.replace('.', ","),
        semicolons.replace('.', ",").replace("1234", "1.234").replace("2048", "2.048"),
        semicolons.replace('.', ",").replace("1234", "1\u{a0}234"),
    ] {
        assert_eq!(read(text.as_str()), Ok(VALUES.to_vec()), "{text}");
    }
}

#[test]
fn rows_above_a_repeated_header_are_kept() {
    assert_eq!(read(format!("time,memory_mib,rate\n2024-01-11,,\n{CLEAN}")).unwrap().len(), 3);
}

#[test]
fn a_rate_keeps_its_name_under_a_row_of_units() {
    let input = Input::new("t.csv", Cursor::new("memory,ops_per_s\nGiB,s\n1,2\n")).unwrap();
    let table = TableReader::new(input, &TableOptions::default()).unwrap();
    let names: Vec<&str> = table.columns().iter().map(|column| column.name.as_str()).collect();
    assert_eq!(names, ["memory_gib", "ops_per_s"]);
}

#[test]
fn spellings_of_time_give_the_same_moments() {
    for (first, second) in [
        ("1705053600", "1705156200"),
        ("1705053600000", "1.7051562e12"),
        ("1705053600000000000", "1705156200000000000"),
        ("2024-01-12T11:00:00+01:00", "2024-01-13T14:30:00.000Z"),
        ("2024-01-12 10:00:00 UTC", "2024/01/13 14:30"),
        ("12/01/2024 10:00", "13/01/2024 14:30"),
        ("1/12/24 10:00 AM", "1/13/24 2:30 PM"),
        ("12.01.2024 10:00", "13.01.2024 14:30:00"),
        ("12 Jan 2024 10:00", "\"January 13, 2024 14:30\""),
        ("\"1/12/2024, 10:00:00.000 AM\"", "1/13/2024 2:30\u{202f}p.m."),
        ("\"Fri, 12 Jan 2024 11:00:00 +0100\"", "Sat Jan 13 14:30:00 UTC 2024"),
        ("12/Jan/2024:05:00:00 -0500", "\"Jan 13, 2024 @ 14:30:00.000\""),
        ("2024-01-12 10:00:00 +0000 UTC", "2024-01-13 15:30 CET"),
        ("20240112T100000Z", "2024-01-13T15:30[Europe/Berlin]"),
        ("12. Januar 2024 10.00 Uhr", "2024年1月13日 14:30"),
        ("12 Jan 2024 10 AM", "\"2024-01-13 14:30:00,000\""),
    ] {
        assert_eq!(read(with_times(first, second)), Ok(VALUES.to_vec()), "{first}");
    }
}

#[test]
fn dates_with_no_separators_are_told_from_a_logs_own_seconds() {
    let first = |name: &str, times: &[&str]| {
        read(format!("{name},memory_mib,rate\n{},1,1\n", times.join(",1,1\n"))).map(|rows| rows[0][0])
    };
    assert_eq!(first("time", &["20240330", "20240331", "20240401"]), Ok(1_711_756_800.0));
    assert_eq!(first("time", &["20240330000100", "20240330000200", "20240330000300"]), Ok(1_711_756_860.0));
    assert_eq!(first("time", &["20240330", "20240331", "20240332"]), Ok(20_240_330.0));
    assert_eq!(first("time", &["20240330", "20240331"]), Ok(20_240_330.0));
}

#[test]
fn encodings_and_containers_give_the_same_values() {
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let members = [gzip(&CLEAN[..30]), gzip(&CLEAN[30..])].concat();
    let zstd = zstd::encode_all(CLEAN.as_bytes(), 1).unwrap();
    let (sheet, parquet) = (include_bytes!("fixtures/clean.xlsx"), include_bytes!("fixtures/clean.parquet"));
    for content in [utf16, members, zstd, sheet.to_vec(), parquet.to_vec()] {
        assert_eq!(read(content), Ok(VALUES.to_vec()));
    }
}

#[test]
fn what_is_ambiguous_names_the_flag_that_settles_it() {
    let dates = with_times("01/02/2024", "02/02/2024");
    assert_refused(dates.as_str(), &["line 2", "01/02/2024", "‹dates="]);
    let day_first = TableOptions { dates: Some(DateOrder::DayFirst), ..TableOptions::default() };
    assert_eq!(read_with(dates, &day_first).unwrap()[0][0], 1_706_745_600.0);

    let numbers = "time;memory_mib;rate\n1;512;1,234\n";
    assert_refused(numbers, &["line 2", "1,234", "‹decimal="]);
    let comma = TableOptions { decimal: Some(DecimalMark::Comma), ..TableOptions::default() };
    assert_eq!(read_with(numbers, &comma).unwrap()[0][2], 1.234);
}

#[test]
fn a_day_past_the_twelfth_settles_the_order_however_late_it_comes() {
    let text = format!("time,memory_mib,rate\n{}13/02/2024,1,1\n", "01/02/2024,1,1\n".repeat(3000));
    assert_eq!(read(text).unwrap()[0][0], 1_706_745_600.0);
}

#[test]
fn the_hour_that_comes_twice_is_read_as_two() {
    let clocks = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
        .map(|clock| format!("2024-10-27 {clock},1,1\n"));
    let berlin = TableOptions {
        zone: Some(TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap()),
        ..TableOptions::default()
    };
    let rows = read_with(format!("time,memory_mib,rate\n{}", clocks.concat()), &berlin).unwrap();
    assert!(rows.windows(2).all(|pair| pair[1][0] - pair[0][0] == 1800.0), "{rows:?}");
}

#[test]
fn faults_name_the_line_and_the_value() {
    assert_refused(
        CLEAN.replace("0.25", "fast").replace('\n', "\r\n\r\n"),
        &["t.csv, line 5", "\"fast\"", "rate"],
    );
    assert_refused(CLEAN.replace("0.25", "inf"), &["line 3", "\"inf\""]);
    assert_refused(CLEAN.replace("0.25", "0,25"), &["line 3", "4 cells"]);
    assert_refused(CLEAN.replace(",0.25", ""), &["line 3", "2 cells"]);
    assert_refused(CLEAN.replace("1234.5", "\"1234.5"), &["line 2", "quote"]);
    assert_refused(CLEAN.replace("rate", "Time"), &["line 1", "two columns"]);
    assert_refused(CLEAN.replace("rate", "speed"), &["no column \"rate\"", "time, memory_mib, speed"]);
    assert_refused(CLEAN.replace("memory_mib", "memory").replace("512", "512Mi"), &["line 3", "no unit"]);
    assert_refused(with_times("45303.4", "45304.6"), &["line 2", "spreadsheet"]);
    assert_refused(CLEAN.split_once('\n').unwrap().1, &["no header"]);
    assert_refused([CLEAN.as_bytes(), b"caf\xe9,1,1\n"].concat(), &["line 4", "UTF-8"]);
    assert_refused("", &["empty"]);
    assert_refused(&gzip(CLEAN)[..40], &["cut off"]);
    assert_refused(&include_bytes!("fixtures/clean.xlsx")[..900], &["xlsx"]);
    assert_refused(&include_bytes!("fixtures/clean.parquet")[..300], &["Parquet"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_refused(format!("{CLEAN}\"{}", "x\n".repeat(MAX_LINE_BYTES)), &["4 MiB", "quote"]);
    assert_refused("x".repeat(2 * MAX_LINE_BYTES), &["line is over the limit"]);
    assert_refused("x,".repeat(MAX_COLUMNS + 1), &["columns"]);
}
