//! Workbooks with several sheets, and their cells of time.

use super::containers::{rows, workbook};
use crate::support::Scratch;

const EAST: &str = "timestamp,load\n1704067200,4\n1704070800,6";
const WEST: &str = "timestamp,load\n1704067200,40\n1704070800,60";

fn with_sheets(sheets: &[(&str, &str)]) -> Scratch {
    let contents: Vec<String> = sheets.iter().map(|(_, lines)| rows(lines)).collect();
    let sheets: Vec<_> =
        sheets.iter().zip(&contents).map(|((name, _), rows)| (*name, rows.as_str())).collect();
    let scratch = Scratch::new();
    scratch.write("book.xlsx", workbook(&sheets, ""));
    scratch
}

fn points(scratch: &Scratch, flags: &str, field: &str) -> Vec<f64> {
    let answer = scratch.json(&format!("demand book.xlsx {flags}"));
    answer["series"][0]["points"]
        .as_array()
        .unwrap()
        .iter()
        .map(|point| point[field].as_f64().unwrap())
        .collect()
}

#[test]
fn several_sheets_of_data_need_a_choice() {
    let scratch = with_sheets(&[("East", EAST), ("Empty", ""), ("West 2", WEST)]);
    scratch.run("demand book.xlsx").expect_error(1, &[r#""East", "West 2""#, "--sheet"]);
    assert_eq!(points(&scratch, "--sheet East", "value"), [4.0, 6.0]);
    assert_eq!(points(&scratch, "--sheet 'west 2'", "value"), [40.0, 60.0]);
    scratch.run("demand book.xlsx --sheet North").expect_error(1, &["North", "East"]);
    with_sheets(&[("East", EAST), ("Late", "timestamp,load\n1704074400,9")])
        .run("demand book.xlsx")
        .expect_error(1, &["Late", "--sheet"]);
}

#[test]
fn a_cover_and_notes_are_not_data() {
    let (cover, notes) = ("Report,Load\nMade on,1:45352", "Column,Meaning\nload,Requests in flight");
    let scratch = with_sheets(&[("Cover", cover), ("Data", WEST), ("Notes", notes), ("Sheet3", "")]);
    assert_eq!(points(&scratch, "", "value"), [40.0, 60.0]);
}

#[test]
fn each_workload_of_a_service_names_its_sheet() {
    let scratch = with_sheets(&[("East", EAST), ("West", WEST)]);
    scratch.write("serve.toml", "[[workload]]\nname = 'a'\nsource = 'book.xlsx'\nsheet = 'North'");
    scratch.run("serve serve.toml --check").expect_error(1, &["no sheet \"North\""]);
}

#[test]
fn a_time_of_day_is_joined_to_its_date() {
    // 09:30 and 10:00 on 1 March 2024, the second as a sum of fractions leaves it.
    let lines = "date,time,load\n1:45352,2:0.3958333333333333,4\n1:45352,2:0.41666666666,6";
    assert_eq!(points(&with_sheets(&[("Data", lines)]), "", "time"), [1_709_285_400.0, 1_709_287_200.0]);
}

#[test]
fn a_length_of_time_keeps_its_fraction_of_a_second() {
    let lines = format!("timestamp,wait_s\n1704067200,3:{}\n1704070800,3:1.5", 0.25 / 86_400.0);
    assert_eq!(points(&with_sheets(&[("Data", &lines)]), "", "value"), [0.25, 129_600.0]);
}
