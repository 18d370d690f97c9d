//! Tables that are long enough to be read in blocks on all cores. They are synthetic.

use crate::plan::{START, with_demand};
use crate::support::Finished;

const ROWS: usize = 18_000;

/// About two megabytes, with gaps, empty cells, blank lines and repeats of the header.
fn table(change: impl Fn(usize, String) -> String) -> String {
    let (header, padding) = ("timestamp,name,cpu,memory_mib,note\r\n", "é".repeat(40));
    let line = |row: usize| {
        let (time, name, cpu) = (START + 60 * (row / 3), row % 3 + row / 12_000, row % 101);
        let memory = if row.is_multiple_of(17) { String::new() } else { (row % 89).to_string() };
        let line = match row % 2003 {
            1500 => "\r\n".to_owned(),
            1600 => header.to_owned(),
            _ => format!("{time},vm{name},{cpu},{memory},{padding}\r\n"),
        };
        change(row, line)
    };
    header.to_owned() + &(0..ROWS).map(line).collect::<String>()
}

fn demand(table: &str) -> Finished {
    with_demand(table).run("demand demand.csv --json")
}

#[test]
fn blocks_give_what_reading_row_by_row_does() {
    // From the first quote on, a table is read row by row.
    let quoted_at =
        |at| table(move |row, line| if row == at { line.replacen("é", "\"a\n\"", 1) } else { line });
    let expected = demand(&quoted_at(1200)).expect_code(0).json();
    let with_sums = table(|_, line| line) + "Total,,1,2,\r\n" + &",,,,\r\n".repeat(120_000);
    for table in [table(|_, line| line), quoted_at(14_000), with_sums] {
        assert!(demand(&table).expect_code(0).json()["series"] == expected["series"]);
    }
}

#[test]
fn the_first_fault_is_named_with_its_line() {
    for first in [7000, ROWS - 2] {
        let faulty = table(|row, line| if row >= first { line.replacen(",vm", ",a,b,vm", 1) } else { line });
        demand(&faulty).expect_error(1, &[&format!("line {}", first + 2), "cells"]);
    }
}
