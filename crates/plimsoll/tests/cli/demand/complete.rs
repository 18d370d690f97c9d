//! Logs that lack jobs at one end.

use super::*;
use crate::support::warning_codes;

const HOUR: i64 = 3600;
const START: i64 = 1_704_067_200;
const EXPORTED: i64 = START + 480 * HOUR;

/// Each hour, a job of a day on 4 cores and one of an hour on 4: a steady 100 cores. `row` gives a job's end as listed.
fn steady(row: impl Fn(i64) -> Option<String>) -> Scratch {
    let jobs = (START..EXPORTED)
        .step_by(HOUR as usize)
        .flat_map(|start| [(start, start + 24 * HOUR), (start, start + HOUR)]);
    let rows: String =
        jobs.filter_map(|(start, end)| Some(format!("ada,{start},{start},{},4\n", row(end)?))).collect();
    with_log(format!("user,submit,start,end,cpus\n{rows}"))
}

fn first_time(forecast: &Value) -> i64 {
    field(forecast, "total", "cpu", "time")[0] as i64
}

#[test]
fn a_log_of_finished_jobs_is_not_forecast_to_stay_drained() {
    let scratch = steady(|end| (end <= EXPORTED).then(|| end.to_string()));
    scratch.json("summarize log --out summary");
    for source in ["log", "summary"] {
        let forecast = scratch.json(&format!("forecast {source} --horizon 12h"));
        assert!(total(&forecast, "cpu").iter().all(|cores| (95.0..105.0).contains(cores)), "{forecast}");
        assert!((EXPORTED - 26 * HOUR..EXPORTED - 22 * HOUR).contains(&first_time(&forecast)));
        assert!(warning_codes(&forecast).contains(&"finished_jobs_only"));
    }
    let bounded = scratch.json(&format!("forecast log --horizon 12h --now {}", EXPORTED + HOUR));
    assert!(
        first_time(&bounded) == EXPORTED + HOUR && warning_codes(&bounded).contains(&"finished_jobs_only")
    );
    // What the jobs held is still shown to the end.
    assert_eq!(total(&scratch.json("demand log"), "cpu").len(), 480);
}

#[test]
fn a_log_that_lists_open_jobs_or_follows_them_to_their_ends_is_kept_whole() {
    let open = steady(|end| Some(if end <= EXPORTED { end.to_string() } else { String::new() }));
    for scratch in [open, steady(|end| Some(end.to_string()))] {
        let forecast = scratch.json("forecast log --horizon 12h");
        assert_eq!(first_time(&forecast), EXPORTED - HOUR);
        assert!(!warning_codes(&forecast).contains(&"finished_jobs_only"));
    }
}

#[test]
fn what_was_needed_is_complete_only_before_the_missing_jobs_began_to_wait() {
    let submits = (START..EXPORTED).step_by(HOUR as usize);
    let jobs = submits.flat_map(|submit| {
        [(submit, submit + 24 * HOUR, submit + 48 * HOUR), (submit, submit, submit + HOUR)]
    });
    let rows = jobs
        .filter(|job| job.2 <= EXPORTED)
        .map(|(submit, start, end)| format!("{submit},{start},{end},4\n"));
    let scratch = with_log(format!("submit,start,end,cpus\n{}", rows.collect::<String>()));
    let forecast = scratch.json("forecast log --horizon 12h --basis needed");
    assert!(total(&forecast, "cpu").iter().all(|cores| (186.0..206.0).contains(cores)), "{forecast}");
}

#[test]
fn one_long_job_in_the_past_costs_no_history() {
    let short = (START..EXPORTED).step_by(HOUR as usize).map(|start| format!("{start},{},4\n", start + HOUR));
    let log = format!("start,end,cpus\n{START},{},64\n{}", START + 100 * HOUR, short.collect::<String>());
    assert_eq!(first_time(&with_log(log).json("forecast log --horizon 12h")), EXPORTED - HOUR);
}

#[test]
fn the_thin_days_before_an_exports_start_are_no_history() {
    let from = START + 240 * HOUR;
    let scratch = steady(|end| (end >= from).then(|| end.to_string()));
    let [found, bounded] = [String::new(), format!("--from {from}")]
        .map(|flags| scratch.json(&format!("forecast log --horizon 12h {flags}")));
    assert_eq!(found["series"], bounded["series"]);
    assert!(warning_codes(&found).contains(&"history_starts_later"));
}

#[test]
fn a_job_years_after_all_others_does_not_move_the_forecast() {
    let scratch = steady(|end| Some(if end <= EXPORTED { end.to_string() } else { String::new() }));
    let (clean, later) = (scratch.read("log"), EXPORTED + 3 * 8760 * HOUR);
    let expected = scratch.json("forecast log --horizon 12h");
    for times in [
        format!("{later},{later},"),
        format!("{later},,"),
        format!("{later},{later},{}", later + HOUR),
        format!("{START},{later},"),
    ] {
        scratch.write("log", format!("{clean}bo,{times},4\n"));
        let forecast = scratch.json("forecast log --horizon 12h");
        assert_eq!(forecast["series"], expected["series"], "{times}");
        assert!(warns(&forecast, &["1 of 961 rows were skipped", "after all the other jobs"]));
    }
    // Many are a later part of the log.
    scratch.write("log", clean + &format!("bo,{later},{later},{},4\n", later + HOUR).repeat(20));
    assert_eq!(scratch.json("demand log --step 7d")["overview"]["tasks"], 980);
}
