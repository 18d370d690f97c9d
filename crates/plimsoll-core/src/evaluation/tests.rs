use plimsoll_learn::random;

use super::*;
use crate::model::{Run, Status, Submodelling, Transform};

/// Ten CPU limits by six memory limits, each run `repeats` times with `noise` as its share of normal noise.
fn grid(repeats: usize, noise: f64, truth: impl Fn(f64, f64) -> f64) -> Runs {
    let mut rng = random::stream(1, 0);
    let run = |cell: usize| {
        let (cpu, memory) = ((1 + cell % 10) as f64, (100 * (1 + cell / 10 % 6)) as f64);
        let rate = truth(cpu, memory) * (1.0 + noise * random::normal(&mut rng));
        Run {
            inputs: vec![Value::Number(cpu), Value::Number(memory)],
            metrics: vec![Some(rate)],
            status: Status::Ok,
            cpu_used: None,
        }
    };
    Runs {
        inputs: vec!["cpu".to_owned(), "memory_mib".to_owned()],
        metrics: vec!["ops_per_s".to_owned()],
        rows: (0..60 * repeats).map(run).collect(),
        ..Runs::default()
    }
}

fn plane(cpu: f64, memory: f64) -> f64 {
    500.0 + 100.0 * cpu + memory
}

fn studying(method: Method) -> EvaluationSettings {
    EvaluationSettings {
        fit: FitSettings { method, transform: Transform::None, ..FitSettings::default() },
        methods: Vec::new(),
        timed: false,
        learning_curve: true,
        noise: true,
    }
}

fn findings(runs: &Runs, settings: &EvaluationSettings) -> MetricEvaluation {
    evaluate(runs, None, settings).unwrap().metrics.remove(0)
}

#[test]
fn the_method_with_the_true_form_ranks_first() {
    let mut settings = studying(Method::Linear);
    settings.methods = vec![Method::Linear, Method::Quadratic, Method::Interaction];
    let methods = findings(&grid(1, 0.01, |cpu, memory| 100.0 + cpu * memory), &settings).methods;
    assert_eq!((methods.len(), methods[0].method.as_str()), (9, "interaction"));
    let linear = |submodels: &str| {
        methods.iter().find(|of| of.method == "linear" && of.submodels == submodels).unwrap()
    };
    assert!(linear("output").error.unwrap().mean < linear("none").error.unwrap().mean);
    assert!(methods.iter().all(|result| result.training_s.is_none()));
}

#[test]
fn a_compared_method_scores_as_it_does_when_studied() {
    let runs = grid(1, 0.05, |cpu, memory| cpu * memory);
    let mut settings = studying(Method::Quadratic);
    settings.fit.submodels = Some(Submodelling::Output);
    let studied = findings(&runs, &settings).error;
    (settings.fit.method, settings.methods) = (Method::Linear, vec![Method::Quadratic]);
    assert_eq!(findings(&runs, &settings).methods[0].error, Some(studied));
}

#[test]
fn no_prediction_comes_from_a_fit_that_saw_the_run_or_its_repeats() {
    // Each configuration has a value of its own, which can be remembered but not predicted.
    let arbitrary = |cpu: f64, memory: f64| 100.0 + 100.0 * random::stream(cpu as u64, memory as u64).f64();
    let mut settings = EvaluationSettings { learning_curve: false, noise: false, ..studying(Method::Svr) };
    settings.fit.set = vec![("gamma".to_owned(), "100".to_owned())];
    let runs = grid(3, 0.0, arbitrary);
    let by_folds = findings(&runs, &settings);
    assert_eq!(by_folds.held_out.len(), 180);
    assert!(by_folds.error.mean > 10.0);

    let on_itself = evaluate(&runs, Some(&runs), &settings).unwrap();
    assert!(on_itself.metrics[0].error.mean < 3.0);
    assert_eq!(on_itself.warnings[0].code, "seen_in_training");
}

#[test]
fn errors_are_traced_to_where_the_workload_falls_off_a_cliff() {
    let runs = grid(1, 0.0, |cpu, memory| plane(cpu, memory) * if memory < 150.0 { 0.3 } else { 1.0 });
    let regions = findings(&runs, &studying(Method::Linear)).regions;
    let memory = &regions.by_input[0];
    assert_eq!((memory.name.as_str(), memory.bands[0].values.as_str()), ("memory_mib", "100"));
    assert_eq!(memory.bands.iter().map(|band| band.runs).sum::<usize>(), 60);
    assert!(memory.bands[1..].iter().all(|band| band.error.mean < memory.bands[0].error.mean));
    let cells = regions.heat_map.unwrap().mean_errors;
    assert_eq!((cells.len(), cells[0].len()), (memory.bands.len(), regions.by_input[1].bands.len()));
    assert!(cells[0].iter().zip(&cells[2]).all(|(cliff, plain)| cliff > plain));
}

#[test]
fn more_runs_help_a_hard_surface_but_not_a_noisy_plane() {
    let ripple = |cpu: f64, memory: f64| 1.5 + (cpu / 1.2).sin() * (memory / 100.0).cos();
    let hard = findings(&grid(1, 0.0, ripple), &studying(Method::Svr)).learning_curve.unwrap();
    assert_eq!((hard.more_runs, hard.noise_floor), (MoreRuns::WouldHelp, None), "{hard:?}");
    assert_eq!(hard.points.iter().map(|point| point.runs).collect::<Vec<_>>(), [10, 19, 29, 38, 48]);

    let noisy = findings(&grid(5, 0.1, plane), &studying(Method::Linear)).learning_curve.unwrap();
    assert_eq!(noisy.more_runs, MoreRuns::WouldNotHelp);
    // The mean size of normal noise is 0.8 of its deviation.
    assert!((noisy.noise_floor.unwrap() - 8.0).abs() < 1.0, "{noisy:?}");
}

#[test]
fn a_fall_within_its_margin_is_no_verdict() {
    let judge = |before, margin| learning::verdict(10.0, Some((before, margin)), None).0;
    assert_eq!(judge(14.0, 2.0), MoreRuns::WouldHelp);
    assert_eq!(judge(14.0, 5.0), MoreRuns::Unclear);
    assert_eq!(judge(10.3, 0.5), MoreRuns::WouldNotHelp);
}

#[test]
fn noise_changes_a_tenth_of_the_training_runs_and_raises_the_error() {
    let runs = grid(1, 0.0, |_, _| 100.0);
    let holdout = Holdout::with_test(&runs, &runs, "ops_per_s").unwrap();
    let values: Vec<f64> =
        noise::disturb(&holdout.configurations, 0.5, 1).iter().map(|run| run.value).collect();
    let count = |wanted: f64| values.iter().filter(|&&value| value == wanted).count();
    assert_eq!((count(100.0), count(50.0) + count(150.0)), (54, 6));

    let points = findings(&grid(1, 0.0, plane), &studying(Method::Linear)).noise;
    assert!(points[0].error.mean < 1e-3);
    assert!(points.windows(2).all(|pair| pair[0].error.mean < pair[1].error.mean));
}

#[test]
fn a_smaller_training_set_keeps_both_ends_of_the_output() {
    let runs = grid(1, 0.0, plane);
    let kept =
        learning::spanning(&Holdout::with_test(&runs, &runs, "ops_per_s").unwrap().configurations, 0.2);
    assert_eq!((kept.len(), kept[0].value, kept[11].value), (12, 700.0, 2100.0));
}

#[test]
fn a_large_table_is_compared_on_a_sample_and_says_so() {
    let mut settings = EvaluationSettings { learning_curve: false, noise: false, ..studying(Method::Linear) };
    (settings.fit.submodels, settings.methods) = (Some(Submodelling::None), vec![Method::Linear]);
    let evaluation = evaluate(&grid(30, 0.1, plane), None, &settings).unwrap();
    assert_eq!(evaluation.warnings[0].code, "compared_on_sample");
    let (all, sampled) = (evaluation.metrics[0].error, evaluation.metrics[0].methods[0].error.unwrap());
    assert!(sampled != all && (sampled.mean - all.mean).abs() < 1.0);
}
