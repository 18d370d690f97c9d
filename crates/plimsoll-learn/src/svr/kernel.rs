//! The four kernels, computed for sixteen points at a time.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use super::lanes::{Block, Column, LANES, exp_of_negative, tanh};

/// Standardised coordinates are held within this many deviations, and kernel
/// values within [`LARGEST_VALUE`], so that single precision cannot overflow.
const LARGEST_COORDINATE: f64 = 1e6;
const LARGEST_VALUE: f32 = 1e15;

/// How the likeness of two points `u` and `v` is measured.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Kernel {
    /// `u·v`
    Linear,
    /// `(gamma u·v + offset)^degree`
    Polynomial,
    /// `exp(-gamma |u - v|²)`
    #[default]
    Radial,
    /// `tanh(gamma u·v + offset)`
    Sigmoid,
}

/// A kernel with its parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct KernelFunction {
    pub shape: Kernel,
    pub gamma: f64,
    pub degree: u8,
    pub offset: f64,
}

impl KernelFunction {
    /// Writes the kernel between `point` and each of `points`.
    pub(super) fn fill_row(&self, points: &Points, point: &[f32], row: &mut Column) {
        dispatch!(Level::new(), simd => self.fill_row_with(simd, points, point, row));
    }

    #[inline(always)]
    fn fill_row_with<S: Simd>(&self, simd: S, points: &Points, point: &[f32], row: &mut Column) {
        for (coordinates, out) in points.blocks().zip(&mut row.0) {
            let mut sum = f32x16::splat(simd, 0.0);
            if self.shape == Kernel::Radial {
                for (block, &coordinate) in coordinates.iter().zip(point) {
                    let difference = block.load(simd) - coordinate;
                    sum += difference * difference;
                }
            } else {
                for (block, &coordinate) in coordinates.iter().zip(point) {
                    sum += block.load(simd) * coordinate;
                }
            }
            out.store(sum);
        }
        self.finish(simd, row);
    }

    /// The kernel between each point and itself.
    pub(super) fn diagonal(&self, points: &Points) -> Column {
        let mut diagonal = Column::from_fn(points.len(), 0.0, |row| match self.shape {
            Kernel::Radial => 0.0,
            _ => points.point(row).iter().map(|x| x * x).sum(),
        });
        dispatch!(Level::new(), simd => self.finish(simd, &mut diagonal));
        diagonal
    }

    /// Turns squared distances (radial) or dot products (the rest) into kernel values.
    #[inline(always)]
    fn finish<S: Simd>(&self, simd: S, row: &mut Column) {
        let (gamma, offset) = (self.gamma as f32, self.offset as f32);
        for block in &mut row.0 {
            let sum = block.load(simd);
            block.store(match self.shape {
                Kernel::Linear => sum,
                Kernel::Radial => exp_of_negative(simd, sum * -gamma),
                Kernel::Sigmoid => tanh(simd, sum * gamma + offset),
                Kernel::Polynomial => {
                    let base = sum * gamma + offset;
                    let mut power = f32x16::splat(simd, 1.0);
                    for _ in 0..self.degree {
                        power = (power * base).min(LARGEST_VALUE).max(-LARGEST_VALUE);
                    }
                    power
                }
            });
        }
    }
}

/// A coordinate in the solver's precision.
pub(super) fn narrow(coordinate: f64) -> f32 {
    coordinate.clamp(-LARGEST_COORDINATE, LARGEST_COORDINATE) as f32
}

/// Points in groups of sixteen, each group holding one block per coordinate.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Points {
    rows: usize,
    /// At least one: points without coordinates all lie at zero.
    width: usize,
    blocks: Vec<Block>,
}

impl Points {
    pub(crate) fn new<'a>(width: usize, rows: impl ExactSizeIterator<Item = &'a [f64]>) -> Self {
        let mut points = Self::zeros(rows.len(), width);
        for (row, point) in rows.enumerate() {
            points.set(row, point.iter().copied().map(narrow));
        }
        points
    }

    fn zeros(rows: usize, width: usize) -> Self {
        let width = width.max(1);
        let blocks = vec![Block([0.0; LANES]); rows.div_ceil(LANES) * width];
        Self { rows, width, blocks }
    }

    fn set(&mut self, row: usize, point: impl IntoIterator<Item = f32>) {
        let group = &mut self.blocks[row / LANES * self.width..][..self.width];
        for (block, coordinate) in group.iter_mut().zip(point) {
            block.0[row % LANES] = coordinate;
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.rows
    }

    pub(crate) fn point(&self, row: usize) -> Vec<f32> {
        let group = &self.blocks[row / LANES * self.width..][..self.width];
        group.iter().map(|block| block.0[row % LANES]).collect()
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        let mut selected = Self::zeros(rows.len(), self.width);
        for (position, &row) in rows.iter().enumerate() {
            selected.set(position, self.point(row));
        }
        selected
    }

    #[inline(always)]
    fn blocks(&self) -> impl Iterator<Item = &[Block]> {
        self.blocks.chunks_exact(self.width)
    }
}
