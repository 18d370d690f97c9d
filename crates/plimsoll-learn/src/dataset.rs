//! Training data.

use std::collections::HashMap;

use crate::{LearnError, Matrix};

/// What an input column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnKind {
    /// A quantity.
    Number,
    /// Codes from 0 up to, and not including, this count. Their order means nothing.
    Category(usize),
}

/// Rows of inputs, each with an output. Every value is finite.
#[derive(Debug, Clone, PartialEq)]
pub struct Dataset {
    /// A row per observation.
    pub inputs: Matrix,
    /// The value to predict, per row.
    pub outputs: Vec<f64>,
    /// How much each row counts. An ordinary row has weight 1.
    pub weights: Vec<f64>,
    /// Rows with the same label are repeats, and validation keeps them in one fold.
    pub groups: Vec<usize>,
    /// What each input column holds.
    pub kinds: Vec<ColumnKind>,
}

impl Dataset {
    /// Numeric inputs and equal weights, with every row in a group of its own.
    pub fn new(inputs: Matrix, outputs: Vec<f64>) -> Result<Self, LearnError> {
        let rows = inputs.height();
        if rows != outputs.len() {
            return Err(LearnError::Shape { values: outputs.len(), height: rows, width: 1 });
        }
        if let Some(value) = inputs.values().iter().chain(&outputs).find(|value| !value.is_finite()) {
            return Err(LearnError::NotFinite(*value));
        }
        Ok(Self {
            weights: vec![1.0; rows],
            groups: (0..rows).collect(),
            kinds: vec![ColumnKind::Number; inputs.width()],
            inputs,
            outputs,
        })
    }

    /// Puts rows with equal inputs into one group, numbered in order of first appearance.
    #[must_use]
    pub fn group_repeats(mut self) -> Self {
        let mut labels = HashMap::new();
        for (row, group) in self.inputs.rows().zip(&mut self.groups) {
            // Adding zero gives -0.0 and 0.0 the same bits.
            let key: Vec<u64> = row.iter().map(|value| (value + 0.0).to_bits()).collect();
            let next = labels.len();
            *group = *labels.entry(key).or_insert(next);
        }
        self
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.outputs.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.outputs.is_empty()
    }

    /// Fails unless there are at least `needed` rows.
    pub fn require_rows(&self, needed: usize) -> Result<(), LearnError> {
        match self.len() {
            found if found < needed => Err(LearnError::TooFewRows { needed, found }),
            _ => Ok(()),
        }
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            inputs: self.inputs.select(rows),
            outputs: rows.iter().map(|&row| self.outputs[row]).collect(),
            weights: rows.iter().map(|&row| self.weights[row]).collect(),
            groups: rows.iter().map(|&row| self.groups[row]).collect(),
            kinds: self.kinds.clone(),
        }
    }
}
