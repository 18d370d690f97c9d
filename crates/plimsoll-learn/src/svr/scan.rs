//! The solver's passes over all rows, where nearly all of its time goes.

use fearless_simd::{f32x16, prelude::*, u32x16};

use super::lanes::{Column, LANES};

/// The curvature assumed where the true one is not positive: between repeats of
/// one point, or under the sigmoid kernel, which is not positive definite.
pub(super) const MIN_CURVATURE: f32 = 1e-7;

/// The largest value seen in each lane, and the block that it came from.
struct Largest<S: Simd> {
    values: f32x16<S>,
    blocks: u32x16<S>,
    next_block: u32x16<S>,
}

impl<S: Simd> Largest<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self {
            values: f32x16::splat(simd, f32::NEG_INFINITY),
            blocks: u32x16::splat(simd, 0),
            next_block: u32x16::splat(simd, 0),
        }
    }

    #[inline(always)]
    fn offer(&mut self, values: f32x16<S>) {
        self.blocks = values.simd_gt(self.values).select(self.next_block, self.blocks);
        self.values = self.values.max(values);
        self.next_block += 1;
    }

    /// The row of the largest value, and the value.
    #[inline(always)]
    fn finish(self) -> (usize, f32) {
        let value = self.values.reduce_max();
        let lane = self.values.simd_eq(value).to_bitmask().trailing_zeros() as usize % LANES;
        (self.blocks[lane] as usize * LANES + lane, value)
    }
}

/// How fast the objective falls as each row's coefficient moves.
///
/// Raising one gains `residual + raise` per unit, and lowering one loses
/// `residual + lower`. The offsets are plus or minus the tube's width, or
/// infinite where a bound forbids the move, as it does in the padding.
pub(super) struct Slopes {
    pub(super) residual: Column,
    pub(super) raise: Column,
    pub(super) lower: Column,
}

/// The steepest moves that the bounds allow.
#[derive(Clone, Copy)]
pub(super) struct Extremes {
    /// The row that gains most from being raised.
    pub(super) row: usize,
    pub(super) most_gain: f32,
    pub(super) least_loss: f32,
}

impl Extremes {
    /// How far the optimality conditions are from holding.
    pub(super) fn gap(&self) -> f32 {
        self.most_gain - self.least_loss
    }
}

impl Slopes {
    /// Moves `step` from one row's coefficient to another's, given their kernel
    /// rows, and finds the new extremes in the same pass.
    #[inline(always)]
    pub(super) fn shift<S: Simd>(&mut self, simd: S, step: f32, from: &Column, to: &Column) -> Extremes {
        let mut gains = Largest::new(simd);
        let mut losses = f32x16::splat(simd, f32::INFINITY);
        let offsets = self.raise.0.iter().zip(&self.lower.0);
        let kernels = from.0.iter().zip(&to.0);
        for ((block, (raise, lower)), (from, to)) in self.residual.0.iter_mut().zip(offsets).zip(kernels) {
            let residual = block.load(simd) + (from.load(simd) - to.load(simd)) * step;
            block.store(residual);
            gains.offer(residual + raise.load(simd));
            losses = losses.min(residual + lower.load(simd));
        }
        let (row, most_gain) = gains.finish();
        Extremes { row, most_gain, least_loss: losses.reduce_min() }
    }

    /// The row to lower while `extremes.row` is raised: the one for which an
    /// unbounded step would reduce the objective most.
    #[inline(always)]
    pub(super) fn best_partner<S: Simd>(
        &self,
        simd: S,
        extremes: Extremes,
        kernel: &Column,
        diagonal: &Column,
    ) -> usize {
        let most_gain = f32x16::splat(simd, extremes.most_gain);
        let own = diagonal[extremes.row];
        let mut reductions = Largest::new(simd);
        let slopes = self.residual.0.iter().zip(&self.lower.0);
        for ((residual, lower), (kernel, diagonal)) in slopes.zip(kernel.0.iter().zip(&diagonal.0)) {
            let slope = (most_gain - (residual.load(simd) + lower.load(simd))).max(0.0);
            let kernel = kernel.load(simd);
            let curvature = (diagonal.load(simd) + own - (kernel + kernel)).max(MIN_CURVATURE);
            reductions.offer(slope * slope / curvature);
        }
        reductions.finish().0
    }
}
