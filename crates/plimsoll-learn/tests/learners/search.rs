//! The grid search.

use plimsoll_learn::Learner;
use plimsoll_learn::search::GridSearch;
use plimsoll_learn::svr::{Gamma, Svr};
use plimsoll_learn::validation::{Fold, grouped_folds, out_of_fold};

use crate::samples::{assert_close, mean_gap, observe, points, wave};

/// Too stiff, about right, and too supple.
fn search() -> GridSearch<Svr> {
    let with_gamma = |gamma| Svr { gamma: Gamma::Fixed(gamma), cost: 10.0, ..Svr::default() };
    GridSearch::new([1e-4, 0.5, 500.0].map(with_gamma).to_vec(), 3)
}

#[test]
fn the_winner_comes_with_its_held_out_predictions() {
    let data = observe(points(100, 2, 1), 0.1, wave);
    let found = search().search(&data).unwrap();
    assert_eq!(found.best, search().candidates[1]);
    let folds = grouped_folds(&data.groups, 5, 3).unwrap();
    assert_eq!(found.out_of_fold, out_of_fold(&found.best, &data, &folds).unwrap());
    assert_close(&found.losses[1..2], &[mean_gap(&found.out_of_fold, &data.outputs)], 1e-12);
    assert_eq!(search().fit(&data), found.best.fit(&data));
}

#[test]
fn given_folds_are_judged_on_their_test_rows_alone() {
    let data = observe(points(100, 2, 1), 0.1, wave);
    let forward = [Fold { train: (0..99).collect(), test: vec![99] }];
    let found = search().search_on(&data, &forward).unwrap();
    assert!(found.out_of_fold[..99].iter().all(|value| value.is_nan()));
    let least = found.losses.iter().copied().fold(f64::INFINITY, f64::min);
    assert_eq!(least, (found.out_of_fold[99] - data.outputs[99]).abs());
}

#[test]
fn an_empty_grid_is_an_error() {
    let data = observe(points(20, 2, 1), 0.1, wave);
    assert!(GridSearch::<Svr>::new(Vec::new(), 1).fit(&data).is_err());
}
