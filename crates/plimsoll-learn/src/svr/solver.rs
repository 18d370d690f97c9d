//! Sequential minimal optimisation for epsilon-SVR.
//!
//! With kernel matrix `K`, targets `y`, tube width `ε` and a bound `C` for each
//! row, it finds the coefficients `β` that
//!
//! ```text
//! minimise ½ βᵀKβ − yᵀβ + ε Σ|βᵢ|   subject to   Σβᵢ = 0,  |βᵢ| ≤ Cᵢ
//! ```
//!
//! This is the usual dual with one signed coefficient per row in place of two
//! non-negative ones, which halves every pass. A step raises one coefficient and
//! lowers another by as much. The pair is chosen by the second-order rule of Fan,
//! Chen and Lin (JMLR 6, 2005), and the stopping rule is theirs too, so
//! `tolerance` means what it does in libsvm.
//!
//! Shrinking is recursive. Once many rows have settled at zero or at a bound, the
//! others are packed into a smaller problem of the same form, so that the passes
//! stay dense. Its answer is then checked against all rows. Where pairs make slow
//! progress, a Newton step moves many coefficients together.

use fearless_simd::{Level, Simd, dispatch};
use nalgebra::DMatrix;

use super::cache::KernelMatrix;
use super::lanes::Column;
use super::newton::{self, Free};
use super::scan::{Extremes, MIN_CURVATURE, Slopes};

/// Steps between looks for rows that have settled.
const STEPS_BETWEEN_SHRINKS: usize = 500;
/// Below this many rows a pass costs less than choosing its pair.
const MIN_ROWS_TO_SHRINK: usize = 192;
/// Packing pays for itself once no more than this share of the rows is left.
const SHRINK_AT_SHARE: f64 = 0.6;
/// A packed problem is solved until its gap has fallen by this factor. Going
/// further would polish an answer that the rows left out may yet overturn.
const PROGRESS_PER_SHRINK: f32 = 8.0;

/// A Newton step on `m` rows is taken once the passes since the last one have visited this
/// share of `m³` rows, so that it cannot take much longer than they did.
const VISITS_PER_NEWTON_WORK: f64 = 0.3;
/// With more rows than this, Newton steps were measured to save no time.
const MAX_NEWTON_ROWS: usize = 128;

/// The problem above, and the current attempt at it.
pub(super) struct Problem {
    tube_width: f32,
    bounds: Vec<f64>,
    coefficients: Vec<f64>,
    slopes: Slopes,
}

/// How a solve ended.
pub(super) struct Outcome {
    pub(super) intercept: f64,
    pub(super) converged: bool,
}

impl Problem {
    /// Starts with every coefficient at zero.
    pub(super) fn new(targets: &[f64], bounds: Vec<f64>, tube_width: f64) -> Self {
        let residual = Column::from_fn(targets.len(), 0.0, |row| targets[row] as f32);
        Self::starting_at(vec![0.0; targets.len()], residual, bounds, tube_width as f32)
    }

    /// The same rows under other settings, starting from this answer. No bound may
    /// be lower than before, or the answer would not be a legal start.
    pub(super) fn relaxed(self, bounds: Vec<f64>, tube_width: f64) -> Self {
        Self::starting_at(self.coefficients, self.slopes.residual, bounds, tube_width as f32)
    }

    fn starting_at(coefficients: Vec<f64>, residual: Column, bounds: Vec<f64>, tube_width: f32) -> Self {
        let rows = coefficients.len();
        let slopes = Slopes {
            residual,
            raise: Column::filled(rows, f32::NEG_INFINITY),
            lower: Column::filled(rows, f32::INFINITY),
        };
        let mut problem = Self { tube_width, bounds, coefficients, slopes };
        for row in 0..rows {
            problem.set(row, problem.coefficients[row]);
        }
        problem
    }

    pub(super) fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// Improves the coefficients until the gap is within `tolerance`, or for `most_steps`.
    pub(super) fn solve(&mut self, kernel: &mut KernelMatrix, tolerance: f64, most_steps: usize) -> Outcome {
        let mut steps_left = most_steps;
        let extremes = self.descend(kernel, tolerance as f32, &mut steps_left);
        Outcome { intercept: self.intercept(extremes), converged: extremes.gap() <= tolerance as f32 }
    }

    fn descend(&mut self, kernel: &mut KernelMatrix, tolerance: f32, steps_left: &mut usize) -> Extremes {
        let mut visits = 0;
        loop {
            let (extremes, steps) = dispatch!(Level::new(), simd =>
                self.take_steps(simd, kernel, tolerance, STEPS_BETWEEN_SHRINKS.min(*steps_left)));
            *steps_left -= steps;
            if extremes.gap() <= tolerance || steps == 0 {
                return extremes;
            }
            visits += steps * self.coefficients.len();
            let free = self.free_rows();
            if free.len() <= MAX_NEWTON_ROWS
                && visits as f64 >= VISITS_PER_NEWTON_WORK * free.len().pow(3) as f64
            {
                self.take_newton_step(&free, kernel);
                visits = 0;
            } else if let Some(rows) = self.unsettled_rows(extremes) {
                let goal = tolerance.max(extremes.gap() / PROGRESS_PER_SHRINK);
                self.descend_among(&rows, kernel, goal, steps_left);
            }
        }
    }

    #[inline(always)]
    fn take_steps<S: Simd>(
        &mut self,
        simd: S,
        kernel: &mut KernelMatrix,
        tolerance: f32,
        most_steps: usize,
    ) -> (Extremes, usize) {
        // A shift of nothing finds the extremes.
        let mut extremes = self.slopes.shift(simd, 0.0, kernel.diagonal(), kernel.diagonal());
        let mut steps = 0;
        while steps < most_steps && extremes.gap() > tolerance {
            let raised = extremes.row;
            let raised_slot = kernel.fetch(raised, None);
            let lowered =
                self.slopes.best_partner(simd, extremes, kernel.values(raised_slot), kernel.diagonal());
            if raised.max(lowered) >= self.coefficients.len() {
                // Only an overflow can make the padding look best.
                break;
            }
            let lowered_slot = kernel.fetch(lowered, Some(raised_slot));
            let (to, from) = (kernel.values(raised_slot), kernel.values(lowered_slot));
            let curvature = kernel.diagonal()[raised] + kernel.diagonal()[lowered] - 2.0 * to[lowered];
            let slope = extremes.most_gain - self.loss(lowered);
            let step = self.exchange(raised, lowered, f64::from(slope / curvature.max(MIN_CURVATURE)));
            extremes = self.slopes.shift(simd, step as f32, from, to);
            steps += 1;
        }
        (extremes, steps)
    }

    /// Moves up to `wanted` between two coefficients, and returns how much moved.
    /// Each stops at its bound, and at zero, where its slope changes.
    #[inline(always)]
    fn exchange(&mut self, raised: usize, lowered: usize, wanted: f64) -> f64 {
        let (up, down) = (self.coefficients[raised], self.coefficients[lowered]);
        let ceiling = if up < 0.0 { 0.0 } else { self.bounds[raised] };
        let floor = if down > 0.0 { 0.0 } else { -self.bounds[lowered] };
        let step = wanted.min(ceiling - up).min(down - floor);
        self.set(raised, if step >= ceiling - up { ceiling } else { up + step });
        self.set(lowered, if step >= down - floor { floor } else { down - step });
        step
    }

    #[inline(always)]
    fn set(&mut self, row: usize, coefficient: f64) {
        let (bound, tube) = (self.bounds[row], self.tube_width);
        self.coefficients[row] = coefficient;
        self.slopes.raise[row] = match coefficient {
            c if c >= bound => f32::NEG_INFINITY,
            c if c < 0.0 => tube,
            _ => -tube,
        };
        self.slopes.lower[row] = match coefficient {
            c if c <= -bound => f32::INFINITY,
            c if c > 0.0 => -tube,
            _ => tube,
        };
    }

    #[inline(always)]
    fn gain(&self, row: usize) -> f32 {
        self.slopes.residual[row] + self.slopes.raise[row]
    }

    #[inline(always)]
    fn loss(&self, row: usize) -> f32 {
        self.slopes.residual[row] + self.slopes.lower[row]
    }

    /// The rows that could be half of an improving pair, if they are few enough to pack.
    fn unsettled_rows(&self, extremes: Extremes) -> Option<Vec<usize>> {
        let count = self.coefficients.len();
        if count < MIN_ROWS_TO_SHRINK {
            return None;
        }
        let rows: Vec<usize> = (0..count)
            .filter(|&row| self.gain(row) >= extremes.least_loss || self.loss(row) <= extremes.most_gain)
            .collect();
        (!rows.is_empty() && rows.len() as f64 <= SHRINK_AT_SHARE * count as f64).then_some(rows)
    }

    /// Descends with all coefficients but those of `rows` held still.
    fn descend_among(
        &mut self,
        rows: &[usize],
        kernel: &mut KernelMatrix,
        tolerance: f32,
        steps_left: &mut usize,
    ) {
        let mut packed = Self::starting_at(
            rows.iter().map(|&row| self.coefficients[row]).collect(),
            Column::from_fn(rows.len(), 0.0, |position| self.slopes.residual[rows[position]]),
            rows.iter().map(|&row| self.bounds[row]).collect(),
            self.tube_width,
        );
        packed.descend(&mut kernel.restricted_to(rows), tolerance, steps_left);
        self.move_to(rows, &packed.coefficients, kernel);
    }

    /// The rows strictly between zero and a bound, which at the optimum lie on the tube's edge.
    fn free_rows(&self) -> Vec<usize> {
        let is_free =
            |&row: &usize| self.coefficients[row] != 0.0 && self.coefficients[row].abs() < self.bounds[row];
        (0..self.coefficients.len()).filter(is_free).collect()
    }

    fn take_newton_step(&mut self, rows: &[usize], kernel: &mut KernelMatrix) {
        let describe = |&row: &usize| {
            let value = self.coefficients[row];
            let bound = self.bounds[row].copysign(value);
            Free { value, low: bound.min(0.0), high: bound.max(0.0), gain: f64::from(self.gain(row)) }
        };
        let mut free: Vec<Free> = rows.iter().map(describe).collect();
        let mut among = Vec::with_capacity(rows.len().pow(2));
        for &row in rows {
            let slot = kernel.fetch(row, None);
            among.extend(rows.iter().map(|&other| f64::from(kernel.values(slot)[other])));
        }
        // A kernel that is not positive definite, as the sigmoid may be, is left to the pairs.
        if newton::descend(&mut free, DMatrix::from_vec(rows.len(), rows.len(), among)).is_some() {
            self.move_to(rows, &free.iter().map(|of| of.value).collect::<Vec<_>>(), kernel);
        }
    }

    /// Gives `rows` new coefficients, and updates every residual.
    fn move_to(&mut self, rows: &[usize], coefficients: &[f64], kernel: &mut KernelMatrix) {
        // Large changes of opposite sign nearly cancel, so they are summed in double precision.
        let mut fitted = vec![0.0; self.coefficients.len()];
        for (&row, &coefficient) in rows.iter().zip(coefficients) {
            let change = coefficient - self.coefficients[row];
            if change != 0.0 {
                let slot = kernel.fetch(row, None);
                kernel.values(slot).add_multiple_to(change, &mut fitted);
                self.set(row, coefficient);
            }
        }
        for (row, change) in fitted.into_iter().enumerate() {
            self.slopes.residual[row] -= change as f32;
        }
    }

    /// The free rows fix the intercept. Without any, it is the middle of the range that the others allow.
    fn intercept(&self, extremes: Extremes) -> f64 {
        let on_edge: Vec<f64> = self.free_rows().into_iter().map(|row| f64::from(self.gain(row))).collect();
        if on_edge.is_empty() {
            f64::from(extremes.most_gain + extremes.least_loss) / 2.0
        } else {
            on_edge.iter().sum::<f64>() / on_edge.len() as f64
        }
    }
}
