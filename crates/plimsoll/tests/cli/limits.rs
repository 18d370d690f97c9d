//! Input past a stated limit is refused, within a cap on memory and on processor time.

use crate::files::containers::{gzip, parquet, parquet_list, rows, workbook, zstd};
use crate::files::shell;
use crate::prometheus::mock::Mock;
use crate::support::{Finished, Scratch};

const CAPS: &str = "ulimit -d 500000 && ulimit -t 30";
const EXPANSION: &[&str] = &["input", "200 times its size"];
const MODEL_START: &str = r#"{"format":"plimsoll-model","version":1,"content":"#;
const SERIES: &str = "timestamp,value\n1704067200,1\n1704067260,2\n1704067320,2\n";

/// Runs a command on a file named `input`. Past a cap the kernel ends it, and there is no exit code.
fn capped(input: impl AsRef<[u8]>, line: &str) -> Finished {
    capped_after("true", input, line)
}

/// As [`capped`], after a shell command that may change the file.
fn capped_after(preparation: &str, input: impl AsRef<[u8]>, line: &str) -> Finished {
    let scratch = Scratch::new();
    scratch.write("input", input);
    let script = format!("{preparation} && {CAPS} && exec \"$0\" --threads 2 {line}");
    shell(&scratch, &script)
}

#[test]
fn columns() {
    let header: String = (0..25_000).map(|column| format!("c{column},")).collect();
    capped(format!("{header}y\n{}1\n", "1,".repeat(25_000)), "fit input")
        .expect_error(1, &["input", "columns"]);
}

#[test]
fn the_length_of_a_line() {
    capped("", "fit /dev/zero").expect_error(1, &["/dev/zero"]);
    capped(format!("cpu,y\n1,{}\n", "9".repeat(5 << 20)), "fit input").expect_error(1, &["4 MiB"]);
}

#[test]
fn a_stray_time_in_1970() {
    capped(format!("{SERIES}0,1\n"), "forecast input").expect_error(1, &["stray time"]);
    let jobs = "user,submit,start,end,cpus\na,1,1,9,1\nb,1704067200,1704067200,1704067260,1\n";
    capped(jobs, "demand input --step 1s").expect_error(1, &["--step"]);
}

#[test]
fn a_step_of_a_millisecond() {
    capped(SERIES, "demand input --step 1ms").expect_error(2, &["--step"]);
}

#[test]
fn steps_ahead() {
    for command in ["forecast", "plan"] {
        capped(SERIES, &format!("{command} input --horizon 3000d")).expect_error(1, &["--horizon"]);
    }
}

#[test]
fn series() {
    let rows: String = (0..210_000).map(|host| format!("0,h{host},1\n60,h{host},1\n")).collect();
    capped(format!("time,host,value\n{rows}"), "demand input").expect_error(1, &["200000 series"]);
}

#[test]
fn candidate_sizes() {
    let sizes = "--vary cpu=1:4:0.001 --vary memory=256:1024:0.1";
    capped(include_str!("../fixtures/model-1.json"), &format!("size input --target 'ops_per_s>=1' {sizes}"))
        .expect_error(2, &["sizes"]);
}

#[test]
fn nesting() {
    let nested = format!(r#"{{"format":"plimsoll-model","version":1,"content":{}"#, "[".repeat(1_000_000));
    capped(nested, "size input --target 'y>=1'").expect_error(1, &["damaged"]);
}

#[test]
fn a_row_of_a_workbook_or_of_parquet() {
    let long = "x".repeat(5 << 20);
    let sheet = rows(&format!("cpu,y\n1,{long}"));
    capped(workbook(&[("Runs", &sheet)], ""), "fit input").expect_error(1, &["line 2", "4 MiB"]);
    capped(parquet(long.as_bytes(), 3), "demand input").expect_error(1, &["line 2", "4 MiB"]);
}

#[test]
fn a_line_of_a_log() {
    capped("", "demand /dev/zero --format swf").expect_error(1, &["256 KiB"]);
}

#[test]
fn rows_above_the_header() {
    capped(format!("{}{SERIES}{}", "A note\n".repeat(30), "1704067380,2\n".repeat(99)), "demand input")
        .expect_error(1, &["header"]);
}

/// These files are holes but for their start, and so take no room on disk.
#[test]
fn the_size_of_a_file_that_cannot_be_streamed() {
    for (start, size, line, limit) in [
        ("PK\x03\x04", "1G", "fit input", "256 MiB"),
        ("PAR1", "5G", "demand input", "4096 MiB"),
        (MODEL_START, "3G", "size input --target 'y>=1'", "2048 MiB"),
        ("[[workload]]", "1G", "serve input --check", "4 MiB"),
    ] {
        capped_after(&format!("truncate -s {size} input"), start, line).expect_error(1, &["input", limit]);
    }
}

#[test]
fn a_parquet_file_below_its_limit_is_not_held_in_memory() {
    capped_after("truncate -s 3G input", "PAR1", "demand input")
        .expect_error(1, &["cannot be read as Parquet"]);
}

#[test]
fn a_stream_that_never_ends() {
    let feed = "mkfifo pipe && { cat input /dev/zero > pipe 2> /dev/null & } && ulimit -d 100000";
    let script = format!("{feed} && ulimit -t 30 && exec \"$0\" --threads 2 fit pipe");
    let scratch = Scratch::new();
    scratch.write("input", "PK\x03\x04");
    shell(&scratch, &script).expect_error(1, &["256 MiB"]);
}

/// Both formats may be joined end to end, so 8 GiB of content takes a moment to make.
#[test]
fn what_gzip_and_zstd_expand_to() {
    let long_row = format!("1704067380,{}1\n", "0".repeat(1000));
    let summary = "{\"format\":\"plimsoll-summary\",\"version\":1}\n{\"format\":\"";
    for compress in [gzip, zstd] {
        for (start, piece, line) in [
            (SERIES, long_row.as_str(), "demand input"),
            ("PAR1", "\0", "demand input"),
            ("PK\x03\x04", "\0", "fit input"),
            (MODEL_START, " ", "size input --target 'y>=1'"),
            (summary, "x", "demand input"),
        ] {
            let piece = compress(piece.repeat((8 << 20) / piece.len()).as_bytes());
            capped([compress(start.as_bytes()), piece.repeat(1024)].concat(), line)
                .expect_error(1, EXPANSION);
        }
    }
}

#[test]
fn content_that_compresses_as_data_does_is_read_past_the_free_size() {
    let mut random = fastrand::Rng::with_seed(1);
    let row = |step: u64| format!("{},{}{}\n", 1_704_067_200 + 60 * step, "0".repeat(200), random.u64(..));
    let text: String = (0..170_000).map(row).collect();
    capped(zstd(format!("timestamp,value\n{text}").as_bytes()), "demand input").expect_code(0);
}

#[test]
fn what_a_workbook_expands_to() {
    let head = rows("cpu,y");
    let sheet = |row: &str, count| format!("{head}{}", row.repeat(count));
    for (sheet, shared) in [
        (sheet(r#"<row><c><v>1</v></c><c t="s"><v>0</v></c></row>"#, 2000), "x".repeat(1 << 20)),
        (
            (2..20_000).fold(head.clone(), |rows, row| {
                rows + &format!(r#"<row><c r="XFD{row}"><v>1</v></c></row>"#)
            }),
            String::new(),
        ),
        (head.clone(), "x".repeat(100 << 20)),
    ] {
        capped(workbook(&[("Runs", &sheet)], &shared), "fit input")
            .expect_error(1, &["input", "the limit of"]);
    }
}

#[test]
fn rows_of_a_sheet() {
    let sheet = rows("y") + &"<row><c><v>1</v></c></row>".repeat(1 << 20);
    capped(workbook(&[("Runs", &sheet)], ""), "fit input").expect_error(1, &["1048576 rows"]);
}

#[test]
fn what_parquet_expands_to() {
    for (host, rows) in [(1, 7_000_000), (1 << 20, 1000), (80 << 20, 1)] {
        capped(parquet(&vec![b'x'; host], rows), "demand input").expect_error(1, EXPANSION);
    }
    capped(parquet_list(12_000_000), "demand input").expect_error(1, EXPANSION);
}

#[test]
fn inputs_of_a_model() {
    let names: Vec<String> = (0..41).map(|input| format!("x{input}")).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let run = |_| names.iter().map(|_| random.u8(1..).to_string() + ",").collect::<String>() + "5\n";
    let (names, runs) = (names.join(","), (0..60).map(run).collect::<String>());
    capped(format!("{names},y\n{runs}"), &format!("fit input --metric y --inputs {names}"))
        .expect_error(1, &["limit of 40"]);
}

#[test]
fn values_and_runs_of_an_experiment() {
    let profile =
        |flags: &str| capped("", &format!("profile --driver none --dry-run {flags} -- echo {{a}} {{b}}"));
    let inputs = ('a'..='q').map(|name| format!("--vary {name}=1,2")).collect::<Vec<_>>().join(" ");
    profile(&inputs).expect_error(2, &["16 inputs"]);
    profile("--vary a=1:5000:1 --vary b=1,2").expect_error(2, &["1000 values"]);
    profile("--vary a=1:900:1 --vary b=1:900:1 --design grid").expect_error(2, &["100000 runs"]);
}

#[test]
fn a_row_that_a_quote_carries_over_many_lines() {
    let text = format!("cpu,y\n1,2\n2,\"{}", "line\n".repeat(1 << 20));
    capped(text, "fit input").expect_error(1, &["4 MiB"]);
}

#[test]
fn steps_of_all_series_or_parts_together() {
    let hosts = |row: fn(u32) -> String| (0..300).map(row).collect::<String>();
    let series = hosts(|host| format!("1704067200,h{host},1\n1704067201,h{host},1\n1705067200,h{host},1\n"));
    capped(format!("time,host,value\n{series}"), "demand input --step 1s").expect_error(1, &["--step"]);
    let jobs = hosts(|user| format!("u{user},1704067200,1704067200,1705067200,1\n"));
    capped(format!("user,submit,start,end,cpus\n{jobs}"), "demand input --step 1s --by user")
        .expect_error(1, &["parts", "--step"]);
}

#[test]
fn values_in_a_table_of_runs() {
    let names = (0..39).map(|input| format!("x{input}")).collect::<Vec<_>>().join(",");
    let runs = ("1,".repeat(39) + "5\n").repeat(260_000);
    capped(format!("{names},y\n{runs}"), &format!("fit input --metric y --inputs {names}"))
        .expect_error(1, &["250000 rows"]);
}

#[test]
fn steps_ahead_of_all_series_together() {
    let rows = |host| [0, 60, 120].map(|time| format!("{},h{host},1\n", 1_704_067_200 + time)).concat();
    capped(
        format!("time,host,value\n{}", (0..300).map(rows).collect::<String>()),
        "forecast input --horizon 30d",
    )
    .expect_error(1, &["5000000"]);
}

#[test]
fn an_answer_of_prometheus() {
    let mock = Mock::start(|_| (200, " ".repeat(65 << 20)));
    capped("", &format!("demand {} --query 'sum(x)' --step 1m --history 2m", mock.url))
        .expect_error(1, &["64 MiB"]);
}

#[test]
fn long_rows_are_not_all_held_while_the_columns_are_judged() {
    let row = format!("1704067380,1,{}\n", "x".repeat(3 << 20));
    let preparation =
        "mv input row && echo timestamp,value,note > input && for n in $(seq 170); do cat row; done >> input";
    capped_after(preparation, row, "demand input --step 1m").expect_code(0);
}
