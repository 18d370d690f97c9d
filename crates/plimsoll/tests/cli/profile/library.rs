//! `profile` as a task of the library.

use plimsoll::Error;
use plimsoll::tasks::{self, Capture, Control, DesignName, Event, ProfileRequest};

use super::{assert_nothing_left, column, rows, rows_by};
use crate::support::Scratch;

#[test]
fn a_cancelled_task_keeps_its_runs_and_the_command_resumes_them() {
    let scratch = Scratch::new();
    let mut request = ProfileRequest::default();
    request.job.command = "echo {n}0".parse().unwrap();
    request.job.captures.push(Capture::from_regex("rate=.+").unwrap());
    request.vary.push("n=1,2,3".parse().unwrap());
    request.repeats = 1.try_into().ok();
    request.out = Some(scratch.path("runs.csv"));
    let refusal = tasks::profile(&request, &Control::default()).unwrap_err();
    assert!(refusal.is_usage() && refusal.to_string() == "‹repeats› needs ‹design=grid›", "{refusal}");
    request.design = Some(DesignName::Grid);

    let mut control = Control::default();
    let cancel = control.cancel.clone();
    let stop_after_two = |event: Event| {
        if matches!(event, Event::Finished { records, .. } if records.len() == 2) {
            cancel.set();
        }
    };
    control.on_run = Some(&stop_after_two);
    assert!(matches!(tasks::profile(&request, &control), Err(Error::Cancelled)));
    assert_eq!(rows(&scratch).len(), 2);
    assert_nothing_left(&scratch);

    let line =
        "profile --out runs.csv --vary n=1,2,3 --design grid --repeats 1 --capture rate=.+ -- echo {n}0";
    let by_command = scratch.json(line);
    assert_eq!(by_command["resumed"], 2);
    assert_eq!(column(&rows_by(&scratch, "n"), "rate"), ["10", "20", "30"]);
    let result = serde_json::to_value(tasks::profile(&request, &Control::default()).unwrap()).unwrap();
    assert_eq!(result["sizes"], by_command["sizes"]);
}
