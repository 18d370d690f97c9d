//! Standardised numbers and one-hot categories.

use std::collections::BTreeMap;

use crate::{ColumnKind, Dataset, Matrix, stats};

/// Only this many of a column's commonest categories get a column of their own,
/// so that a column of names or ids cannot square the size of the data.
const MAX_CATEGORIES: usize = 64;
/// A spread below this share of the values' size is rounding, not variation.
const MIN_RELATIVE_SPREAD: f64 = 1e-12;

/// A shift and a stretch of one quantity.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Scaling {
    /// The value that becomes zero.
    pub centre: f64,
    /// The distance that becomes one. If it is zero, every value becomes zero.
    pub spread: f64,
}

impl Scaling {
    /// The scaling that gives `values` mean zero and sample deviation one.
    pub fn standardising(values: &[f64]) -> Self {
        // Squares of very large or very small values would leave the range of a double.
        let size = values.iter().fold(f64::MIN_POSITIVE, |size, value| size.max(value.abs()));
        let shrunk: Vec<f64> = values.iter().map(|value| value / size).collect();
        let spread = stats::deviation(&shrunk);
        Self {
            centre: stats::mean(&shrunk) * size,
            spread: if spread > MIN_RELATIVE_SPREAD { spread * size } else { 0.0 },
        }
    }

    /// Takes a value onto the scale.
    pub fn apply(&self, value: f64) -> f64 {
        if self.spread > 0.0 { (value - self.centre) / self.spread } else { 0.0 }
    }

    /// Takes a value back from the scale.
    pub fn undo(&self, scaled: f64) -> f64 {
        self.centre + scaled * self.spread
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Category {
    pub code: f64,
    pub share: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Encoding {
    Number(Scaling),
    Categories(Vec<Category>),
}

impl Encoding {
    fn one_hot(codes: &[f64]) -> Self {
        let mut counts = BTreeMap::new();
        for &code in codes {
            *counts.entry(code as usize).or_insert(0.0) += 1.0;
        }
        let mut categories: Vec<Category> = counts
            .into_iter()
            .map(|(code, count)| Category { code: code as f64, share: count / codes.len() as f64 })
            .collect();
        categories.sort_by(|a, b| b.share.total_cmp(&a.share));
        categories.truncate(MAX_CATEGORIES);
        Self::Categories(categories)
    }

    fn width(&self) -> usize {
        match self {
            Self::Number(_) => 1,
            Self::Categories(categories) => categories.len(),
        }
    }

    fn encode(&self, value: f64, row: &mut Vec<f64>) {
        match self {
            Self::Number(scaling) => row.push(scaling.apply(value)),
            Self::Categories(categories) if categories.iter().any(|category| category.code == value) => {
                row.extend(
                    categories.iter().map(|category| f64::from(category.code == value) - category.share),
                );
            }
            Self::Categories(categories) => row.extend(categories.iter().map(|_| 0.0)),
        }
    }
}

/// Turns inputs into comparable numbers.
///
/// A number is standardised, and a constant one becomes zero. A category becomes a
/// centred indicator for each value seen in training, so that an unseen value, which
/// is all zeros, stands for the average of the others.
#[derive(Debug, Clone, PartialEq)]
pub struct Standardiser {
    pub(crate) columns: Vec<Encoding>,
}

impl Standardiser {
    /// Learns the encoding of each input.
    pub fn new(data: &Dataset) -> Self {
        let encoding = |(column, kind): (usize, &ColumnKind)| match kind {
            ColumnKind::Number => Encoding::Number(Scaling::standardising(&data.inputs.column(column))),
            ColumnKind::Category(_) => Encoding::one_hot(&data.inputs.column(column)),
        };
        Self { columns: data.kinds.iter().enumerate().map(encoding).collect() }
    }

    /// The number of encoded columns.
    pub fn width(&self) -> usize {
        self.columns.iter().map(Encoding::width).sum()
    }

    /// For each encoded column, the input that it came from.
    pub fn sources(&self) -> Vec<usize> {
        let repeated = |(input, encoding): (usize, &Encoding)| std::iter::repeat_n(input, encoding.width());
        self.columns.iter().enumerate().flat_map(repeated).collect()
    }

    /// Encodes rows that have the columns of the training data.
    pub fn apply(&self, inputs: &Matrix) -> Matrix {
        let mut encoded = Matrix::with_width(self.width());
        let mut row = Vec::new();
        for values in inputs.rows() {
            row.clear();
            for (encoding, &value) in self.columns.iter().zip(values) {
                encoding.encode(value, &mut row);
            }
            // A damaged saved model may disagree with its own inputs.
            row.resize(encoded.width(), f64::NAN);
            encoded.push_row(&row);
        }
        encoded
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_standardised_and_an_unseen_category_is_the_average() {
        let inputs = Matrix::from_rows([[1.0, 0.1, 2.0], [2.0, 0.1, 0.0], [3.0, 0.1, 2.0]]);
        let mut data = Dataset::new(inputs, vec![0.0; 3]).unwrap();
        data.kinds[2] = ColumnKind::Category(3);
        let standardiser = Standardiser::new(&data);
        assert_eq!(standardiser.sources(), [0, 1, 2, 2]);
        let encoded = standardiser.apply(&Matrix::from_rows([[4.0, 7.0, 0.0], [2.0, 0.1, 1.0]]));
        let expected = [2.0, 0.0, -2.0 / 3.0, 2.0 / 3.0, 0.0, 0.0, 0.0, 0.0];
        for (found, expected) in encoded.values().iter().zip(expected) {
            assert!((found - expected).abs() < 1e-12, "{encoded:?}");
        }
    }

    #[test]
    fn huge_and_tiny_values_are_scaled_without_overflow() {
        for size in [1e-250, 1e250] {
            let scaling = Scaling::standardising(&[size, 2.0 * size, 3.0 * size]);
            assert!((scaling.apply(3.0 * size) - 1.0).abs() < 1e-12);
        }
    }
}
