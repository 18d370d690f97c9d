//! The one matrix type at this crate's boundary.

use crate::LearnError;

/// A dense matrix, stored row by row. It may have rows and no columns.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Matrix {
    height: usize,
    width: usize,
    values: Vec<f64>,
}

impl Matrix {
    /// Wraps `values`, given row by row.
    pub fn new(height: usize, width: usize, values: Vec<f64>) -> Result<Self, LearnError> {
        if height.checked_mul(width) != Some(values.len()) {
            return Err(LearnError::Shape { values: values.len(), height, width });
        }
        Ok(Self { height, width, values })
    }

    /// A matrix with no rows yet.
    pub fn with_width(width: usize) -> Self {
        Self { height: 0, width, values: Vec::new() }
    }

    /// Fills each cell from its row and column.
    pub fn from_fn(height: usize, width: usize, mut cell: impl FnMut(usize, usize) -> f64) -> Self {
        let mut values = Vec::with_capacity(height * width);
        for row in 0..height {
            values.extend((0..width).map(|column| cell(row, column)));
        }
        Self { height, width, values }
    }

    /// Stacks rows.
    ///
    /// # Panics
    /// If they differ in length.
    pub fn from_rows<R: AsRef<[f64]>>(rows: impl IntoIterator<Item = R>) -> Self {
        let mut rows = rows.into_iter().peekable();
        let mut matrix = Self::with_width(rows.peek().map_or(0, |row| row.as_ref().len()));
        rows.for_each(|row| matrix.push_row(row.as_ref()));
        matrix
    }

    /// Adds a row at the bottom.
    ///
    /// # Panics
    /// If its length is not the matrix's width.
    pub fn push_row(&mut self, row: &[f64]) {
        assert_eq!(row.len(), self.width, "a row must be as wide as its matrix");
        self.values.extend_from_slice(row);
        self.height += 1;
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Every value, row by row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// One row.
    #[inline]
    pub fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.width..(index + 1) * self.width]
    }

    /// One row, to change.
    #[inline]
    pub fn row_mut(&mut self, index: usize) -> &mut [f64] {
        &mut self.values[index * self.width..(index + 1) * self.width]
    }

    /// The rows, in order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        (0..self.height).map(|index| self.row(index))
    }

    /// A copy of one column.
    pub fn column(&self, index: usize) -> Vec<f64> {
        self.rows().map(|row| row[index]).collect()
    }

    /// The given rows, in the given order.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self::from_fn(rows.len(), self.width, |row, column| self.row(rows[row])[column])
    }
}
