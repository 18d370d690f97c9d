//! Gradient-boosted trees on binned inputs.
//!
//! J. H. Friedman, "Greedy function approximation: a gradient boosting machine", 2001. Each tree is grown on
//! the slope of the loss, and each of its leaves then takes the value that minimises the loss itself.

mod bins;
mod grow;
mod loss;
pub(crate) mod tree;

pub use loss::Loss;

use crate::random::{self, Rng};
use crate::{Dataset, LearnError, Learner, Matrix, Predictor};
use bins::BinnedColumn;
use grow::Grower;
use tree::Tree;

/// The settings of gradient boosting. The defaults suit tables of tens to hundreds of rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Boosting {
    /// What to minimise.
    pub loss: Loss,
    /// How many trees to grow.
    pub trees: usize,
    /// The share of each tree's correction that is applied.
    pub learning_rate: f64,
    /// The most leaves of one tree.
    pub leaves: usize,
    /// The least weight in a leaf. An ordinary row weighs 1.
    pub least_leaf_weight: f64,
    /// The most ranges into which a numeric input is cut, up to 256.
    pub bins: usize,
    /// The share of the rows that each tree sees.
    pub row_share: f64,
    /// The share of the inputs that each tree sees.
    pub column_share: f64,
    /// Decides which rows and inputs each tree sees.
    pub seed: u64,
}

impl Default for Boosting {
    fn default() -> Self {
        Self {
            loss: Loss::Squared,
            trees: 300,
            learning_rate: 0.06,
            leaves: 8,
            least_leaf_weight: 2.0,
            bins: 64,
            row_share: 0.7,
            column_share: 1.0,
            seed: 0,
        }
    }
}

/// A constant plus a sum of trees.
#[derive(Debug, Clone, PartialEq)]
pub struct BoostingModel {
    pub(crate) start: f64,
    pub(crate) trees: Vec<Tree>,
}

impl Boosting {
    fn check(&self) -> Result<(), LearnError> {
        let refuse = |name, value: f64, expected| {
            Err(LearnError::Setting { name, value: value.to_string(), expected })
        };
        for (name, share) in [
            ("learning_rate", self.learning_rate),
            ("row_share", self.row_share),
            ("column_share", self.column_share),
        ] {
            if !(share > 0.0 && share <= 1.0) {
                return refuse(name, share, "above 0 and at most 1");
            }
        }
        match self.loss {
            Loss::Quantile(share) if !(share > 0.0 && share < 1.0) => {
                refuse("quantile", share, "between 0 and 1")
            }
            _ if !(2..=bins::MOST).contains(&self.bins) => refuse("bins", self.bins as f64, "from 2 to 256"),
            _ => Ok(()),
        }
    }
}

impl Learner for Boosting {
    type Model = BoostingModel;

    fn fit(&self, data: &Dataset) -> Result<BoostingModel, LearnError> {
        self.check()?;
        data.require_rows(1)?;
        let columns: Vec<BinnedColumn> = (0..data.inputs.width())
            .map(|column| BinnedColumn::new(&data.inputs.column(column), data.kinds[column], self.bins))
            .collect();
        let start = self
            .loss
            .best_constant(&mut data.outputs.iter().copied().zip(data.weights.clone()).collect::<Vec<_>>());
        let mut residuals: Vec<f64> = data.outputs.iter().map(|output| output - start).collect();
        let mut rng = random::stream(self.seed, 0);
        let mut trees = Vec::new();
        for _ in 0..self.trees {
            let (seen, unseen) = divide(data.len(), self.row_share, &mut rng);
            let (chosen, _) = divide(columns.len(), self.column_share, &mut rng);
            let tree =
                Grower::new(self, &columns, &chosen, &data.weights, &residuals).grow(seen, &mut residuals);
            for row in unseen {
                residuals[row] -= tree.predict(data.inputs.row(row));
            }
            trees.push(tree);
        }
        Ok(BoostingModel { start, trees })
    }
}

/// A random `share` of the numbers below `count`, and the rest.
fn divide(count: usize, share: f64, rng: &mut Rng) -> (Vec<usize>, Vec<usize>) {
    let mut chosen: Vec<usize> = (0..count).collect();
    if share < 1.0 {
        rng.shuffle(&mut chosen);
    }
    let rest = chosen.split_off((share * count as f64).ceil() as usize);
    (chosen, rest)
}

impl Predictor for BoostingModel {
    fn predict(&self, inputs: &Matrix) -> Vec<f64> {
        inputs
            .rows()
            .map(|row| self.start + self.trees.iter().map(|tree| tree.predict(row)).sum::<f64>())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::Storable;
    use crate::{ColumnKind, stats};

    fn sample(rows: usize, seed: u64, mut output: impl FnMut(&[f64], &mut Rng) -> f64) -> Dataset {
        let mut rng = random::stream(seed, 0);
        let inputs = Matrix::from_fn(rows, 3, |_, _| rng.f64());
        let outputs = inputs.rows().map(|row| output(row, &mut rng)).collect();
        Dataset::new(inputs, outputs).unwrap()
    }

    fn mean_error(model: &BoostingModel, data: &Dataset) -> f64 {
        let errors: Vec<f64> =
            model.predict(&data.inputs).iter().zip(&data.outputs).map(|(a, b)| (a - b).abs()).collect();
        stats::mean(&errors)
    }

    #[test]
    fn learns_an_interaction_from_a_small_table() {
        let truth = |row: &[f64], _: &mut Rng| 10.0 * row[0] * row[1];
        let model = Boosting::default().fit(&sample(120, 1, truth)).unwrap();
        assert!(mean_error(&model, &sample(300, 2, truth)) < 0.3);
    }

    #[test]
    fn absolute_loss_ignores_outliers() {
        let spoiled = sample(600, 1, |row, rng| row[0] + if rng.f64() < 0.1 { 1e3 } else { 0.0 });
        let settings = Boosting { loss: Loss::Absolute, least_leaf_weight: 30.0, ..Boosting::default() };
        assert!(mean_error(&settings.fit(&spoiled).unwrap(), &sample(300, 2, |row, _| row[0])) < 0.05);
    }

    #[test]
    fn quantile_loss_covers_its_share_of_new_rows() {
        let truth = |row: &[f64], rng: &mut Rng| row[0] * random::normal(rng);
        let settings = Boosting {
            loss: Loss::Quantile(0.9),
            trees: 60,
            least_leaf_weight: 100.0,
            ..Boosting::default()
        };
        let (model, test) = (settings.fit(&sample(3000, 1, truth)).unwrap(), sample(2000, 2, truth));
        let covered = model
            .predict(&test.inputs)
            .iter()
            .zip(&test.outputs)
            .filter(|(bound, value)| bound >= value)
            .count();
        assert!((1730..1860).contains(&covered), "{covered}");
    }

    #[test]
    fn one_split_singles_out_a_category() {
        let inputs = Matrix::from_fn(30, 1, |row, _| (row % 3) as f64);
        let mut data = Dataset::new(inputs, (0..30).map(|row| f64::from(row % 3 == 1)).collect()).unwrap();
        data.kinds = vec![ColumnKind::Category(3)];
        let stump =
            Boosting { trees: 1, leaves: 2, learning_rate: 1.0, row_share: 1.0, ..Boosting::default() };
        assert!(mean_error(&stump.fit(&data).unwrap(), &data) < 1e-12);
    }

    #[test]
    fn a_saved_model_is_the_same_model() {
        let data = sample(40, 1, |row, _| row[2]);
        let model = Boosting::default().fit(&data).unwrap();
        let saved = serde_json::to_string(&model.store()).unwrap();
        assert_eq!(BoostingModel::restore(serde_json::from_str(&saved).unwrap()).unwrap(), model);
        assert_eq!(Boosting::default().fit(&data).unwrap(), model);
        assert!(Boosting { learning_rate: 0.0, ..Boosting::default() }.fit(&data).is_err());
    }
}
