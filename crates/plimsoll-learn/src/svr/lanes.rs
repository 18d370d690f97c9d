//! Numbers laid out for vector instructions.
//!
//! Every instruction set works on the same sixteen lanes, and none fuses a
//! multiplication with an addition, so all processors compute the same bits.

use std::ops::{Index, IndexMut};

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

/// How many rows one vector covers.
pub(super) const LANES: usize = 16;

/// One vector's worth of numbers, on a cache line of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(64))]
pub(super) struct Block(pub(super) [f32; LANES]);

impl Block {
    #[inline(always)]
    pub(super) fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub(super) fn store<S: Simd>(&mut self, vector: f32x16<S>) {
        vector.store_array(&mut self.0);
    }
}

/// A number for each row, padded to whole blocks.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Column(pub(super) Vec<Block>);

impl Column {
    pub(super) fn filled(rows: usize, value: f32) -> Self {
        Self(vec![Block([value; LANES]); rows.div_ceil(LANES)])
    }

    pub(super) fn from_fn(rows: usize, padding: f32, value: impl Fn(usize) -> f32) -> Self {
        let mut column = Self::filled(rows, padding);
        for row in 0..rows {
            column[row] = value(row);
        }
        column
    }

    /// Adds `factor` times this column to `sums`, which has no padding.
    pub(super) fn add_multiple_to(&self, factor: f64, sums: &mut [f64]) {
        dispatch!(Level::new(), _ => {
            let (whole, rest) = sums.as_chunks_mut::<LANES>();
            for (sums, block) in whole.iter_mut().zip(&self.0) {
                *sums = std::array::from_fn(|lane| sums[lane] + factor * f64::from(block.0[lane]));
            }
            for (sum, row) in rest.iter_mut().zip(whole.len() * LANES..) {
                *sum += factor * f64::from(self[row]);
            }
        });
    }

    /// The sum of each number times its factor, in double precision.
    pub(super) fn dot(&self, factors: &[f64]) -> f64 {
        dispatch!(Level::new(), _ => {
            let mut sums = [0.0; LANES];
            let (whole, rest) = factors.as_chunks::<LANES>();
            for (factors, block) in whole.iter().zip(&self.0) {
                sums = std::array::from_fn(|lane| sums[lane] + factors[lane] * f64::from(block.0[lane]));
            }
            let last = self.0.iter().skip(whole.len()).flat_map(|block| block.0);
            let rest = rest.iter().zip(last).map(|(factor, value)| factor * f64::from(value));
            sums.into_iter().chain(rest).sum()
        })
    }
}

impl Index<usize> for Column {
    type Output = f32;

    #[inline(always)]
    fn index(&self, row: usize) -> &f32 {
        &self.0[row / LANES].0[row % LANES]
    }
}

impl IndexMut<usize> for Column {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut f32 {
        &mut self.0[row / LANES].0[row % LANES]
    }
}

/// `exp(x)` for `x <= 0`, to about one part in ten million near zero.
#[inline(always)]
pub(super) fn exp_of_negative<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    /// Smaller powers of two are as good as zero, and their products could be
    /// subnormal, which is slow.
    const MIN_POWER: f32 = -60.0;
    /// Adding 1.5 x 2^23 rounds to a whole number and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
    /// The Taylor series of `exp` after its first term, highest power first.
    const SERIES: [f32; 6] = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];

    let power = (x * std::f32::consts::LOG2_E).max(MIN_POWER);
    let whole = power + ROUNDER;
    let rest = (power - (whole - ROUNDER)) * std::f32::consts::LN_2;
    let mut sum = f32x16::splat(simd, 1.0 / 720.0);
    for coefficient in SERIES {
        sum = sum * rest + coefficient;
    }
    f32x16::from_bits(sum.to_bits() + (whole.to_bits() << MANTISSA_BITS))
}

/// `tanh(x)`, to about one ten-millionth.
#[inline(always)]
pub(super) fn tanh<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    let decay = exp_of_negative(simd, x.abs() * -2.0);
    ((-decay + 1.0) / (decay + 1.0)).copysign(x)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_tanh_match_the_standard_library() {
        for step in 0..4000 {
            let x = step as f32 * -0.03;
            let (exp, tangent) = dispatch!(Level::new(), simd => {
                let x = f32x16::splat(simd, x);
                (exp_of_negative(simd, x)[0], tanh(simd, x)[0])
            });
            assert!((exp - x.exp()).abs() < 3e-7, "exp({x}) = {exp}");
            assert!((tangent - x.tanh()).abs() < 3e-7, "tanh({x}) = {tangent}");
        }
    }
}
