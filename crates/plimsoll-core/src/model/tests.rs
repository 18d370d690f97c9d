//! The model as a whole, on synthetic workloads whose truth is known.

use plimsoll_learn::random::{self, Rng};
use plimsoll_learn::stats;

use super::*;
use crate::Value;
use crate::units::Choice;

const RATE: &str = "ops_per_s";

/// 1,000 operations a second for each core, until a disk limits those that miss a cache of 600 MiB.
fn true_rate(cpu: f64, memory: f64) -> f64 {
    (1000.0 * cpu).min(900.0 / (1.0 - memory / 600.0).max(0.0))
}

fn point(cpu: f64, memory: f64) -> Vec<Value> {
    vec![Value::Number(cpu), Value::Number(memory)]
}

fn random_size(rng: &mut Rng) -> (f64, f64) {
    (f64::from(rng.u8(2..=16)) / 4.0, 64.0 * f64::from(rng.u8(1..=12)))
}

/// Runs at random sizes. `noise` gives the deviation of the logarithm from the CPU.
fn measure(sizes: usize, repeats: usize, seed: u64, noise: impl Fn(f64) -> f64) -> Runs {
    let mut rng = random::stream(seed, 0);
    let mut runs = Runs {
        inputs: vec!["cpu".into(), "memory_mib".into()],
        metrics: vec![RATE.into()],
        ..Runs::default()
    };
    for _ in 0..sizes {
        let (cpu, memory) = random_size(&mut rng);
        for _ in 0..repeats {
            let rate = true_rate(cpu, memory) * (noise(cpu) * random::normal(&mut rng)).exp();
            runs.rows.push(Run {
                inputs: point(cpu, memory),
                metrics: vec![Some(rate)],
                status: Status::Ok,
                cpu_used: None,
            });
        }
    }
    runs
}

fn scaled(mut runs: Runs, factor: impl Fn(f64) -> f64) -> Runs {
    for run in &mut runs.rows {
        run.metrics[0] = run.metrics[0].map(|rate| rate * factor(run.inputs[0].number().unwrap()));
    }
    runs
}

fn fit(runs: &Runs) -> Model {
    Model::fit(runs, &FitSettings::default()).unwrap()
}

fn at(model: &Model, cpu: f64, memory: f64) -> Estimate {
    model.estimate(RATE, &[point(cpu, memory)]).unwrap()[0]
}

/// Each run's value beside the model's estimate of it.
fn judged(model: &Model, runs: &Runs) -> Vec<(Estimate, f64)> {
    let points: Vec<Vec<Value>> = runs.rows.iter().map(|run| run.inputs.clone()).collect();
    model
        .estimate(RATE, &points)
        .unwrap()
        .into_iter()
        .zip(runs.rows.iter().map(|run| run.metrics[0].unwrap()))
        .collect()
}

fn mean_error(model: &Model, runs: &Runs) -> f64 {
    Errors::of(
        &judged(model, runs).iter().map(|(estimate, run)| (estimate.value(), *run)).collect::<Vec<_>>(),
    )
    .mean
}

fn codes(model: &Model) -> Vec<&str> {
    model.warnings().iter().map(|warning| warning.code.as_str()).collect()
}

#[test]
fn the_default_finds_the_rate_and_what_limits_it() {
    let model = fit(&measure(60, 1, 1, |_| 0.05));
    assert!(mean_error(&model, &measure(200, 1, 2, |_| 0.0)) < 3.5);
    assert_eq!(
        model.binding(RATE, &[point(4.0, 64.0), point(1.0, 768.0)]).unwrap(),
        [Some("memory_mib"), Some("cpu")]
    );
    assert!(codes(&model).is_empty());
}

#[test]
fn intervals_hold_their_level_with_repeats_and_without() {
    let fresh = measure(300, 1, 99, |_| 0.08);
    for repeats in [1, 3] {
        let judged: Vec<_> =
            (0..5).flat_map(|seed| judged(&fit(&measure(40, repeats, seed, |_| 0.08)), &fresh)).collect();
        for (level, tolerance) in [(0.5, 0.08), (0.9, 0.05), (0.99, 0.015)] {
            let inside: Vec<f64> =
                judged.iter().map(|(estimate, run)| f64::from(estimate.covers(*run, level))).collect();
            assert!(
                (stats::mean(&inside) - level).abs() < tolerance,
                "{repeats} {level} {}",
                stats::mean(&inside)
            );
        }
    }
}

#[test]
fn intervals_widen_where_runs_are_noisy_or_absent() {
    let width = |estimate: Estimate| estimate.uncertainty.hypot(estimate.noise);
    for (method, repeats) in [(Method::Auto, 1), (Method::Auto, 4), (Method::Svr, 4)] {
        let runs = measure(100, repeats, 3, |cpu| if cpu > 2.0 { 0.2 } else { 0.02 });
        let model = Model::fit(&runs, &FitSettings { method, ..FitSettings::default() }).unwrap();
        let quiet = width(at(&model, 1.1, 500.0));
        assert!(width(at(&model, 3.4, 500.0)) > 1.5 * quiet, "{method} {repeats}");
        assert!(width(at(&model, 0.03, 16.0)) > 1.5 * quiet, "{method} {repeats}");
    }
}

#[test]
fn one_outlier_does_not_bend_the_model() {
    let truth = measure(200, 1, 2, |_| 0.0);
    for (repeats, factor) in [(1, 20.0), (1, 0.01), (2, 20.0), (3, 0.05)] {
        let mut runs = measure(30, repeats, 4, |_| 0.03);
        let clean = mean_error(&fit(&runs), &truth);
        runs.rows[7].metrics[0] = runs.rows[7].metrics[0].map(|rate| rate * factor);
        let model = fit(&runs);
        assert!(mean_error(&model, &truth) < clean + 1.0, "{repeats} {factor}");
        assert_eq!(codes(&model), ["wild_run"], "{repeats} {factor}");
    }
}

#[test]
fn a_cliff_is_not_taken_for_outliers() {
    let mut runs = measure(60, 1, 5, |_| 0.03);
    for run in runs.rows.iter_mut().filter(|run| run.inputs[1] == Value::Number(64.0)) {
        run.metrics[0] = run.metrics[0].map(|rate| rate / 10.0);
    }
    let model = fit(&runs);
    assert!(codes(&model).is_empty(), "{:?}", model.warnings());
    assert!(at(&model, 2.0, 64.0).value() < 0.15 * true_rate(2.0, 64.0));
}

#[test]
fn ten_rows_are_enough_and_four_are_refused() {
    assert!(mean_error(&fit(&measure(10, 1, 6, |_| 0.03)), &measure(100, 1, 2, |_| 0.0)) < 20.0);
    assert_eq!(codes(&fit(&measure(2, 5, 6, |_| 0.03)))[0], "few_configurations");
    let refusal = |runs| Model::fit(&runs, &FitSettings::default()).unwrap_err();
    assert!(matches!(refusal(measure(4, 1, 6, |_| 0.03)), ModelError::TooFewRuns { found: 4, .. }));
    assert!(matches!(refusal(measure(1, 9, 6, |_| 0.03)), ModelError::NothingVaries(_)));
}

#[test]
fn the_order_of_the_rows_changes_nothing() {
    let mut runs = measure(15, 2, 7, |_| 0.05);
    let first = at(&fit(&runs), 1.3, 300.0);
    runs.rows.reverse();
    assert_eq!(at(&fit(&runs), 1.3, 300.0), first);
}

#[test]
fn logarithms_are_dropped_where_they_hurt_or_do_not_exist() {
    let mut runs = measure(40, 1, 8, |_| 0.0);
    for offset in [1.0, -200.0] {
        for run in &mut runs.rows {
            run.metrics[0] =
                Some(offset + 100.0 * run.inputs[0].number().unwrap() + run.inputs[1].number().unwrap());
        }
        let estimate = at(&fit(&runs), 1.1, 100.0);
        assert_eq!(estimate.scale, Scale::Linear);
        assert!((estimate.value() - (offset + 210.0)).abs() < 1.0, "{estimate:?}");
    }
}

#[test]
fn every_method_saves_and_loads_on_awkward_tables() {
    let mut constant = scaled(measure(12, 1, 9, |_| 0.0), |_| 0.0);
    constant.rows[0].inputs[0] = Value::Number(0.0);
    let mut labelled = scaled(measure(6, 2, 9, |_| 0.1), |_| 1e90);
    labelled.rows.iter_mut().for_each(|run| run.inputs[1] = Value::Text(run.inputs[1].to_string()));
    for runs in [constant, labelled] {
        for method in Method::all() {
            let model = match Model::fit(&runs, &FitSettings { method, ..FitSettings::default() }) {
                Err(ModelError::Method { .. }) if method == Method::Bottleneck => continue,
                fitted => fitted.unwrap(),
            };
            let saved = serde_json::to_string(&model.store()).unwrap();
            let loaded = Model::restore(serde_json::from_str(&saved).unwrap()).unwrap();
            assert_eq!(judged(&loaded, &runs), judged(&model, &runs), "{method}");
            assert!(
                judged(&model, &runs).iter().all(|(estimate, _)| estimate.run_quantile(0.95).is_finite())
            );
        }
    }
}

#[test]
fn drift_is_found_where_it_is_and_not_where_it_is_not() {
    let model = fit(&measure(60, 1, 10, |_| 0.05));
    let fresh = |seed| measure(30, 1, seed, |_| 0.05);
    assert!((11..31).all(|seed| model.drift(&fresh(seed)).unwrap().holds));

    let drift = model.drift(&scaled(fresh(11), |cpu| if cpu > 2.0 { 0.7 } else { 1.0 })).unwrap();
    let worst = &drift.metrics[0].regions[0];
    assert!(
        !drift.holds && worst.region.starts_with("cpu >") && worst.comparison.change < -20.0,
        "{drift:?}"
    );

    let mut failing = fresh(11);
    failing.rows.push(Run { status: Status::Oom, ..model.runs().rows[0].clone() });
    assert!(!model.drift(&failing).unwrap().holds);
}

#[test]
fn a_few_runs_recalibrate_and_recent_runs_outweigh_old_ones() {
    let mut runs = measure(60, 1, 12, |_| 0.04);
    let slower = |sizes, seed, noise| scaled(measure(sizes, 1, seed, |_| noise), |_| 0.6);
    let truth = slower(100, 13, 0.0);
    assert!(mean_error(&fit(&runs).recalibrated(&slower(4, 14, 0.04)).unwrap(), &truth) < 6.0);

    runs.append(&slower(30, 15, 0.04)).unwrap();
    let recent = Model::fit(&runs, &FitSettings { half_life: Some(5.0), ..FitSettings::default() }).unwrap();
    assert!(mean_error(&recent, &truth) < 10.0, "{}", mean_error(&recent, &truth));
    assert!(mean_error(&fit(&runs), &truth) > 25.0);
}
