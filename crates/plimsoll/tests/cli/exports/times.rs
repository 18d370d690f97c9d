//! Times in several columns, in zones, twice and far away.

use super::*;
use crate::support::warning_codes;

/// Rows a `step` apart, whose cells before the reading are written in a form of `strftime`.
fn timed(header: &str, form: &str, step: i64) -> String {
    table(&format!("{header},load"), 60, |row| format!("{},{}", at(MONDAY + step * row, form), load(row)))
}

#[test]
fn a_time_in_several_columns_is_one_time() {
    for (header, form, step) in [
        ("date,hour", "%F,%-H", HOUR),
        ("Hour of day,Datum", "%H,%d.%m.%Y", HOUR),
        ("day,hr", "%Y%m%d,%H:%M", HOUR),
        ("Date,Time", "%FT00:00:00.000,%T", 900),
        ("Date,Time", "%F,1899-12-31T%T.000", HOUR),
        ("Date,Time", "%FT00:00:00Z,%-I:%M:%S.000 %p", HOUR),
        ("Date,Time", "%F,%-H%M", 1800),
        ("Date,Time", "%F,%H%M%S", 1800),
        ("Datum,Uhrzeit", "%d.%m.%Y,%H:%M", HOUR),
        ("date,slot", "%F,%H:00-%H:59", HOUR),
        ("date,time", "%F,%-H.%M", 1800),
        ("date,time,half", "%F,%I:%M:%S,%p", HOUR),
        ("UsageDate,UsageHour", "%F,%-H", HOUR),
        ("date,heure", "%F,%-Hh", HOUR),
        ("time", "%F %H:00-%H:59", HOUR),
        ("date,hour,minute", "%F,%-H,%-M", 600),
        ("year,month,day,hour", "%Y,%-m,%-d,%-H", HOUR),
        ("Day,Month,Year", "%-d,%B,%Y", DAY),
        ("month,day", "%Y-%m,%-d", DAY),
        ("year,week", "%G,%-V", 7 * DAY),
        ("week", "%G-W%V", 7 * DAY),
        ("week", "%G%V", 7 * DAY),
        ("datehour", "%Y%m%d%H", HOUR),
        ("date", "%y%m%d", DAY),
        ("collected_at", "%s", HOUR),
    ] {
        assert_one_series(&timed(header, form, step), "", MONDAY, step);
    }
    let beside = |header, count, step, part: fn(i64) -> String| {
        let row = |row| format!("{},{},{}", at(MONDAY + step * row, "%F"), part(row), load(row));
        assert_one_series(&table(header, count, row), "", MONDAY, step);
    };
    beside("date,hour,load", 48, HOUR, |row| (row % 24 + 1).to_string());
    beside("date,period,load", 96, 1800, |row| (row % 48 + 1).to_string());
    beside("date,time,load", 48, HOUR, |row| format!("{:.6}", (row % 24) as f64 / 24.0));
    assert_one_series(
        &timed("when,part", "%F,%-H:%M", HOUR),
        "--map time=when --map time=part",
        MONDAY,
        HOUR,
    );
}

#[test]
fn months_are_dates_however_they_are_written() {
    let months = |header: &str, form: &str| {
        let first =
            |row: i64| Timestamp::from_second(MONDAY + row * 2_629_746).unwrap().strftime(form).to_string();
        demand(&table(header, 18, |row| format!("{},{}", first(row), load(row))), "")["series"].clone()
    };
    let clean = months("date,load", "%Y-%m-01");
    for (header, form) in [
        ("month,load", "%Y%m"),
        ("date,load", "%Y%m"),
        ("Month,load", "%Y-%m"),
        ("period,load", "%b %Y"),
        ("month,load", "%b-%y"),
        ("year,month,load", "%Y,%-m"),
    ] {
        assert_eq!(months(header, form), clean, "{form}");
    }
}

#[test]
fn columns_that_follow_from_the_time_are_left_out() {
    for (header, form, step) in [
        ("Weekday,Month,Date", "%a,%B,%F", DAY),
        ("date,DayOfWeek,week_number,year,month", "%F,%u,%V,%Y,%-m", DAY),
        ("month,date,x", "%Y-%m,%F,%A", DAY),
        ("date,timestamp,hour,epoch_ms", "%F,%F %T,%-H,%s000", HOUR),
        ("date,hour_start", "%F,%F %T", HOUR),
        ("timestamp,time", "%F %T,%R", HOUR),
    ] {
        assert_one_series(&timed(header, form, step), "", MONDAY, step);
    }
    let polish = ["pon", "wt", "śr", "czw", "pt", "sob", "niedz"];
    for counter in ["Row", "id", "Unnamed: 0", "lp"] {
        let row = |row: i64| {
            format!("{},{},{},{}", row + 1, polish[row as usize % 7], at(MONDAY + DAY * row, "%F"), load(row))
        };
        assert_one_series(&table(&format!("{counter},dzień,data,load"), 30, row), "", MONDAY, DAY);
    }
}

#[test]
fn a_zone_in_the_header_comes_before_the_flag() {
    for (header, hours) in [
        ("TimeGenerated [UTC]", 0),
        ("time_utc", 0),
        ("Time (UTC+02:00)", 2),
        ("Date (GMT-5)", -5),
        ("Time [Europe/Lisbon]", 1),
        ("Timestamp (PDT)", -7),
        ("Time (ET)", -4),
    ] {
        assert_one_series(
            &timed(header, "%F %T", HOUR),
            "--timezone Asia/Seoul",
            MONDAY - hours * HOUR,
            HOUR,
        );
    }
    assert_one_series(&timed("Date,Hour (UTC+3)", "%F,%H", HOUR), "", MONDAY - 3 * HOUR, HOUR);
    assert_one_series(&timed("Time (CET)", "%F %T", HOUR), "--timezone Europe/Rome", MONDAY - 2 * HOUR, HOUR);
    assert_one_series(&timed("time,timezone", "%F %T,Asia/Dubai", HOUR), "", MONDAY - 4 * HOUR, HOUR);
    let noted = demand(&format!("Time zone:,UTC+09:00\n{}", timed("time", "%F %T", HOUR)), "");
    assert_eq!(field(&noted, "total load", "time")[0], (MONDAY - 9 * HOUR) as f64);
    let shared = timed("Time (IST)", "%F %T", HOUR);
    run(&shared, "demand").expect_error(1, &["IST", "--timezone"]);
    assert_one_series(&shared, "--timezone Asia/Kolkata", MONDAY - 19_800, HOUR);
}

#[test]
fn numbers_that_look_like_dates_stay_values() {
    let answer = demand("time,users_last_year,monthly\n0,2001,202401\n60,2002,202402\n120,2003,202403\n", "");
    assert_eq!(names(&answer), ["total users_last_year", "total monthly"]);
    assert_eq!(field(&answer, "total monthly", "time"), [0.0, 60.0, 120.0]);
}

#[test]
fn perfmon_gives_its_zone_and_puts_the_month_first() {
    let start = MONDAY - 10 * DAY;
    let row = |row| format!("\"{}\",\"{}\"", at(start + 60 * row, "%m/%d/%Y %T.000"), load(row));
    let text = table("\"(PDH-CSV 4.0) (Mountain Daylight Time)(360)\",\"load\"", 20, row);
    assert_one_series(&text, "", start + 6 * HOUR, 60);
}

#[test]
fn the_repeated_hour_is_two_in_every_series() {
    /// 27 October 2024, 01:00 UTC, when Europe's clocks went back.
    const CHANGE: i64 = 1_729_990_800;
    for (step, form) in [(HOUR, "%F %R"), (900, "%F %R"), (HOUR, "%F,%-H")] {
        let (count, header) = (6 * HOUR / step, if form.contains(',') { "date,hour" } else { "time" });
        let line = |row: i64, host: i64| {
            let time = CHANGE - 3 * HOUR + step * row;
            format!(
                "{},h{host},{}",
                at(time + if time < CHANGE { 2 * HOUR } else { HOUR }, form),
                load(row) + host
            )
        };
        let orders: [&dyn Fn(i64) -> String; 3] =
            [&|row| line(row / 2, row % 2), &|row| line(row % count, row / count), &|row| {
                line(count - 1 - row / 2, row % 2)
            }];
        for order in orders {
            let answer =
                demand(&table(&format!("{header},host,load"), 2 * count, order), "--timezone Europe/Vienna");
            assert_eq!(values(&answer, "h0 load"), loads(count));
            assert_eq!(
                values(&answer, "h1 load"),
                loads(count).iter().map(|load| load + 1.0).collect::<Vec<_>>()
            );
        }
    }
}

#[test]
fn stray_rows_are_left_out_and_named() {
    let history =
        |count, step| table("time,load", count, |row| format!("{},{}", MONDAY + step * row, load(row)));
    for (count, step, strays) in [
        (100, HOUR, vec![MONDAY + 900 * DAY]),
        (100, HOUR, vec![MONDAY + 31 * DAY]),
        (100, HOUR, vec![0, 60, MONDAY + 3000 * DAY, MONDAY + 3001 * DAY]),
        (700, DAY, vec![MONDAY + 1065 * DAY]),
    ] {
        let text = strays.iter().fold(history(count, step), |text, time| format!("{text}{time},5\n"));
        let answer = demand(&text, "");
        assert_eq!(values(&answer, "total load"), loads(count));
        assert_eq!(warning_codes(&answer)[0], "stray_time");
    }
    let text = format!("{}{},5\n", history(100, HOUR), MONDAY + 40 * DAY);
    let forecast = run(&text, "forecast --horizon 2h").expect_code(0).json();
    assert_eq!(forecast["series"][0]["points"][0]["time"], MONDAY + 100 * HOUR);
    assert!(forecast["warnings"].to_string().contains("line 102"));
    assert_eq!(
        values(&demand(&text, &format!("--now {}", MONDAY + 41 * DAY)), "total load").last(),
        Some(&5.0)
    );
}

#[test]
fn readings_that_resume_after_an_outage_stay() {
    let row =
        |row: i64| format!("{},{}", MONDAY + HOUR * row + if row < 990 { 0 } else { 60 * DAY }, load(row));
    assert_eq!(values(&demand(&table("time,load", 1000, row), ""), "total load").len(), 1000 + 60 * 24);
}
