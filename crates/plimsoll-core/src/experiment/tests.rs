//! Whole experiments on synthetic workloads.

use plimsoll_learn::random::{Rng, normal};

use super::*;
use crate::model::Status;
use crate::sizing::{Prices, Sizing, show_allocation};

const SIZES: [&str; 2] = ["cpu=0.2:1:0.2", "memory_mib=128:512:128"];

fn experiment(axes: &[&str], design: Design) -> Experiment {
    Experiment {
        space: Space::new(axes.iter().map(|axis| axis.parse().unwrap()).collect()),
        metrics: vec!["p99_ms".into(), "ops_per_s".into()],
        design,
        budget: None,
        warmup: Warmup::Runs(0),
        warms_each_size: false,
        drift_every: 0,
        seed: 1,
    }
}

fn search(targets: &[&str], confidence: Option<f64>) -> Design {
    Design::Search(Goal {
        targets: targets.iter().map(|target| target.parse().unwrap()).collect(),
        prices: Prices::default(),
        confidence,
    })
}

/// Runs an experiment to its end. The workload gives a rate for the inputs and the earlier runs, or runs out of memory.
fn conduct(
    experiment: &Experiment,
    workload: impl FnMut(&[f64], &[Record]) -> Option<f64>,
) -> (Vec<Record>, Stop) {
    resume(experiment, Vec::new(), Status::Oom, workload)
}

/// Goes on from `records`, with `failure` as the status of a run that gives no rate.
fn resume(
    experiment: &Experiment,
    mut records: Vec<Record>,
    failure: Status,
    mut workload: impl FnMut(&[f64], &[Record]) -> Option<f64>,
) -> (Vec<Record>, Stop) {
    loop {
        let (point, role) = match experiment.next(&records).step {
            Step::Run(point, role) => (point, role),
            Step::Stop(stop) => return (records, stop),
        };
        let inputs: Vec<f64> =
            experiment.space.values(&point).iter().filter_map(crate::Value::number).collect();
        let rate = workload(&inputs, &records);
        let status = if rate.is_some() { Status::Ok } else { failure };
        records.push(Record {
            point,
            role,
            status,
            seconds: 1.0,
            metrics: vec![rate.map(|rate| 1e4 / rate), rate],
            usage: Usage::default(),
        });
    }
}

fn sizing(experiment: &Experiment, records: &[Record]) -> Sizing {
    experiment.goal().unwrap().sizing(experiment, records, &[]).unwrap()
}

fn answer(experiment: &Experiment, records: &[Record]) -> Option<String> {
    sizing(experiment, records).allocation.as_ref().map(show_allocation)
}

fn bottleneck(inputs: &[f64], _: &[Record]) -> Option<f64> {
    Some((1000.0 * inputs[0]).min(2.0 * inputs[1]))
}

fn codes(experiment: &Experiment, records: &[Record]) -> Vec<String> {
    experiment.warnings(records, &Limits::default()).into_iter().map(|warning| warning.code).collect()
}

#[test]
fn a_search_meets_several_targets_at_least_cost_and_confirms_it() {
    let experiment = experiment(&SIZES, search(&["ops_per_s>=300", "p99_ms<=18"], None));
    let (records, stop) = conduct(&experiment, bottleneck);
    assert_eq!(answer(&experiment, &records).unwrap(), "cpu=0.6, memory_mib=384");
    assert!(stop == Stop::NothingToSave && records.len() <= 12, "{} runs", records.len());
    assert!(records.iter().filter(|run| run.point == [2, 2]).count() >= 2);
}

#[test]
fn a_value_exactly_on_the_target_meets_it() {
    let experiment = experiment(&SIZES[..1], search(&["ops_per_s>=400"], None));
    let (records, _) = conduct(&experiment, |inputs, _| Some(1000.0 * inputs[0]));
    assert_eq!(answer(&experiment, &records).unwrap(), "cpu=0.4");
}

#[test]
fn a_search_bisects_a_memory_cliff() {
    let experiment = experiment(&["memory_mib=32:2048:32"], search(&["ops_per_s>=100"], None));
    let (records, _) = conduct(&experiment, |inputs, _| (inputs[0] >= 700.0).then_some(500.0));
    assert_eq!(answer(&experiment, &records).unwrap(), "memory_mib=704");
    assert!(records.len() <= 14, "{} runs", records.len());
}

#[test]
fn no_size_is_enough_only_after_the_largest_was_run() {
    let experiment = experiment(&SIZES, search(&["ops_per_s>=50000"], None));
    let (records, _) = conduct(&experiment, bottleneck);
    assert_eq!(answer(&experiment, &records), None);
    assert!(records.len() <= 4 && records.iter().any(|run| run.point == experiment.space.largest()));
}

#[test]
fn one_stray_failure_at_any_moment_does_not_lose_the_answer() {
    let experiment = experiment(&SIZES, search(&["ops_per_s>=950"], None));
    for moment in 0..5 {
        let flaky = |inputs: &[f64], earlier: &[Record]| {
            bottleneck(inputs, earlier).filter(|_| earlier.len() != moment)
        };
        let (records, _) = resume(&experiment, Vec::new(), Status::Failed, flaky);
        assert_eq!(answer(&experiment, &records).as_deref(), Some("cpu=1, memory_mib=512"), "{records:?}");
    }
}

#[test]
fn a_search_has_its_own_runs_after_another_design() {
    let axes = ["cpu=0.1:1:0.1", "memory_mib=64:512:64"];
    let (earlier, stop) = conduct(&experiment(&axes, Design::Uncertainty), bottleneck);
    assert_eq!((earlier.len(), stop), (30, Stop::UsualLength));
    let experiment = experiment(&axes, search(&["ops_per_s>=450"], None));
    let (records, _) = resume(&experiment, earlier, Status::Oom, bottleneck);
    assert!(
        records.len() > 30
            && sizing(&experiment, &records).warnings.iter().all(|each| each.code != "unconfirmed")
    );
}

#[test]
fn nothing_works_only_once_other_settings_have_been_tried() {
    for (seed, works) in (0..8).zip(1..) {
        let experiment = Experiment { seed, ..experiment(&["threads=1:8:1"], Design::Grid { repeats: 1 }) };
        let picky = |inputs: &[f64], _: &[Record]| (inputs[0] == f64::from(works)).then_some(1.0);
        assert_eq!(resume(&experiment, Vec::new(), Status::Failed, picky).1, Stop::Complete);
    }
    for failure in [Status::Oom, Status::Timeout, Status::Failed] {
        let (records, stop) =
            resume(&experiment(&SIZES, Design::Uncertainty), Vec::new(), failure, |_, _| None);
        assert!(stop == Stop::NothingWorks && records.len() <= 3, "{records:?}");
    }
}

#[test]
fn failures_that_the_budget_left_unchecked_are_flagged() {
    let experiment = Experiment { budget: Some(5), ..experiment(&SIZES, Design::Uncertainty) };
    let (records, _) =
        resume(&experiment, Vec::new(), Status::Failed, |_, earlier| (earlier.len() < 2).then_some(1.0));
    assert_eq!(codes(&experiment, &records), ["unchecked_failures"]);
}

#[test]
fn a_narrow_pass_is_flagged_unless_a_confidence_is_asked_for() {
    let wobbly = |inputs: &[f64], earlier: &[Record]| {
        let visits = earlier.iter().filter(|run| run.point == [1]).count();
        Some(1000.0 * inputs[0] * [1.01, 0.92, 1.12][visits % 3])
    };
    let lenient = experiment(&SIZES[..1], search(&["ops_per_s>=400"], None));
    let found = sizing(&lenient, &conduct(&lenient, wobbly).0);
    assert_eq!(show_allocation(&found.allocation.unwrap()), "cpu=0.4");
    assert!(
        found
            .warnings
            .iter()
            .any(|warning| warning.code == "low_confidence" && warning.message.contains("cpu=0.6"))
    );
    let strict = experiment(&SIZES[..1], search(&["ops_per_s>=400"], Some(0.9)));
    assert_eq!(answer(&strict, &conduct(&strict, wobbly).0).unwrap(), "cpu=0.6");
}

#[test]
fn a_small_budget_still_ends_in_a_confirmed_size() {
    let experiment = Experiment { budget: Some(5), ..experiment(&SIZES, search(&["ops_per_s>=450"], None)) };
    let (records, _) = conduct(&experiment, bottleneck);
    let found = sizing(&experiment, &records);
    assert!(records.len() <= 5 && found.allocation.is_some());
    assert!(found.warnings.iter().all(|warning| warning.code != "unconfirmed"), "{:?}", found.warnings);
}

#[test]
fn a_grid_runs_every_size_in_each_round_in_the_order_of_its_seed() {
    let order = |seed| {
        let experiment = Experiment { seed, ..experiment(&SIZES, Design::Grid { repeats: 2 }) };
        conduct(&experiment, bottleneck).0.into_iter().map(|run| run.point).collect::<Vec<_>>()
    };
    let points = order(1);
    for round in points.chunks(20) {
        assert_eq!(round.iter().collect::<std::collections::BTreeSet<_>>().len(), 20);
    }
    assert!(points.len() == 40 && points[..20] != points[20..] && !points[..20].is_sorted());
    assert!(points == order(1) && points != order(7));
}

#[test]
fn the_papers_design_divides_what_matters_until_its_bound_holds() {
    let experiment = experiment(&["cpu=1:17:1", "threads=1:17:1"], Design::Paper { error_bound: 0.03 });
    let (records, stop) = conduct(&experiment, |inputs, _| Some(inputs[0].min(10.0) + 3.0));
    let levels = |runs: &[Record], index: usize| {
        runs.iter().map(|run| run.point[index]).collect::<std::collections::BTreeSet<_>>().len()
    };
    assert_eq!([levels(&records[..4], 0), levels(&records[..9], 0), levels(&records[..9], 1)], [2, 3, 3]);
    assert_eq!([levels(&records[..15], 0), levels(&records[..15], 1)], [5, 3]);
    assert!(stop == Stop::ErrorBound && records.len() < 100, "{stop:?} after {}", records.len());
}

#[test]
fn the_default_design_covers_the_space_and_avoids_what_ran_out_of_memory() {
    let experiment = Experiment {
        budget: Some(16),
        ..experiment(&["cpu=0.25:2", "memory_mib=128:1024:128"], Design::Uncertainty)
    };
    let (records, stop) =
        conduct(&experiment, |inputs, earlier| bottleneck(inputs, earlier).filter(|_| inputs[1] > 128.0));
    assert_eq!((records.len(), stop), (16, Stop::Budget));
    assert!(records.iter().filter(|run| run.status == Status::Oom).count() <= 3);
    assert_eq!(records.iter().map(|run| &run.point).collect::<std::collections::BTreeSet<_>>().len(), 16);
}

#[test]
fn a_machine_that_slows_down_is_caught_at_the_reference_size() {
    let experiment = Experiment { drift_every: 8, ..experiment(&SIZES, Design::Grid { repeats: 2 }) };
    let mut random = Rng::with_seed(3);
    let mut noisy = |inputs: &[f64], earlier: &[Record]| {
        Some(bottleneck(inputs, earlier)? * (0.05 * normal(&mut random)).exp())
    };
    let (steady, _) = conduct(&experiment, &mut noisy);
    assert_eq!(steady.iter().filter(|run| run.role == Role::Reference).count(), 5);
    assert!(codes(&experiment, &steady).is_empty());
    let (slowing, _) = conduct(&experiment, |inputs, earlier| {
        Some(noisy(inputs, earlier)? * 0.99f64.powi(earlier.len() as i32))
    });
    assert_eq!(codes(&experiment, &slowing), ["drift", "order_matters"]);
}

#[test]
fn slow_runs_after_memory_was_raised_are_put_down_to_order() {
    let experiment = experiment(&SIZES, Design::Grid { repeats: 3 });
    let (records, _) = conduct(&experiment, |inputs, earlier| {
        let was_raised =
            earlier.last().is_some_and(|last| 128.0 * (last.point[1] + 1) as f64 + 1.0 < inputs[1]);
        Some(bottleneck(inputs, earlier)? * if was_raised { 0.2 } else { 1.0 })
    });
    let warnings = experiment.warnings(&records, &Limits::default());
    assert!(
        warnings.iter().any(|warning| warning.message.contains("after a run with less memory")),
        "{warnings:?}"
    );
}

#[test]
fn limits_that_did_nothing_or_did_not_hold_are_named() {
    let experiment = experiment(&["cpu=0.5", "memory_mib=256", "iops=100"], Design::Grid { repeats: 1 });
    let held = Usage {
        cpu: Some(0.5),
        throttled_share: Some(0.9),
        peak_memory_mib: Some(256.0),
        io: [Some(100.0), Some(0.0), None, None],
        ..Usage::default()
    };
    let warned_after = |seconds, usage, ceiling| {
        let run = Record {
            point: vec![0; 3],
            role: Role::Sample,
            status: Status::Ok,
            seconds,
            metrics: vec![None; 2],
            usage,
        };
        experiment
            .warnings(&[run], &ceiling)
            .iter()
            .map(|warning| warning.code.clone())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let warned = |usage, ceiling| warned_after(10.0, usage, ceiling);
    let free = Limits::default();
    assert_eq!(warned_after(0.1, Usage { io: [None; 4], ..held }, free), "short_runs");
    assert_eq!(warned(held, free), "");
    assert_eq!(warned(held, Limits { cpu: Some(0.3), ..free }), "parent_limit");
    assert_eq!(warned(Usage { throttled_share: Some(0.0), ..held }, free), "limit_did_nothing");
    assert_eq!(
        warned(Usage { peak_memory_mib: Some(9.0), io: [Some(0.0); 4], ..held }, free),
        "limit_did_nothing limit_did_nothing"
    );
    assert_eq!(warned(Usage { io: [Some(900.0); 4], ..held }, free), "limit_exceeded limit_exceeded");
    assert_eq!(warned(Usage { buffered_mib: Some(80.0), ..held }, free), "buffered_writes");
}

#[test]
fn a_size_is_no_answer_if_its_limits_were_not_in_force() {
    let axes = ["cpu=0.5", "memory_mib=128,256", "write_bps=1000000"];
    let experiment = experiment(&axes, search(&["ops_per_s>=1"], None));
    let held = Usage {
        cpu: Some(0.5),
        throttled_share: Some(0.9),
        peak_memory_mib: Some(20.0),
        io: [Some(0.0); 4],
        buffered_mib: Some(5.0),
        evicted_mib: Some(0.0),
        ..Usage::default()
    };
    let judge = |seconds, usage, memory: f64| {
        let (role, status) = (Role::Search, Status::Ok);
        let run = Record { point: vec![0; 3], role, status, seconds, metrics: vec![None; 2], usage };
        experiment.unenforced(&[run], &[("memory_mib".to_owned(), crate::Value::Number(memory))].into(), true)
    };
    assert_eq!(judge(10.0, held, 128.0), None);
    let unwatched = Usage { evicted_mib: None, ..held };
    assert_eq!(judge(10.0, unwatched, 128.0), Some(Unenforced::Cached("memory_mib")));
    assert_eq!(judge(10.0, Usage { peak_memory_mib: Some(128.0), ..unwatched }, 128.0), None);
    let over = Usage { cpu: Some(0.9), buffered_mib: None, ..held };
    assert_eq!(judge(10.0, over, 128.0), Some(Unenforced::Exceeded { name: "cpu", limit: 0.5, used: 0.9 }));
    assert_eq!(judge(10.0, over, 256.0), None);
    assert_eq!(judge(0.12, over, 128.0), Some(Unenforced::Burst(0.12)));
    assert_eq!(
        judge(10.0, Usage { buffered_mib: Some(80.0), ..held }, 128.0),
        Some(Unenforced::Buffered(80.0))
    );
}
