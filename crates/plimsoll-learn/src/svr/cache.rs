//! Rows of the kernel matrix, computed on demand and kept within a budget.

use super::kernel::{KernelFunction, Points};
use super::lanes::Column;

/// The solver holds two rows at once and fetches a third.
const MIN_SLOTS: usize = 3;

struct Slot {
    row: usize,
    values: Column,
    /// Set on use and cleared as the eviction hand passes: the clock algorithm.
    recent: bool,
}

/// The kernel matrix of some points, of which only recently used rows exist.
pub(super) struct KernelMatrix {
    kernel: KernelFunction,
    points: Points,
    diagonal: Column,
    budget_bytes: usize,
    capacity: usize,
    slots: Vec<Slot>,
    slot_of: Vec<Option<u32>>,
    hand: usize,
}

impl KernelMatrix {
    pub(super) fn new(kernel: KernelFunction, points: Points, budget_bytes: usize) -> Self {
        let diagonal = kernel.diagonal(&points);
        let row_bytes = size_of_val(diagonal.0.as_slice()).max(1);
        Self {
            kernel,
            diagonal,
            budget_bytes,
            capacity: (budget_bytes / row_bytes).max(MIN_SLOTS),
            slots: Vec::new(),
            slot_of: vec![None; points.len()],
            hand: 0,
            points,
        }
    }

    /// The matrix among `rows` alone. Each level has half the budget of the one
    /// above, so all of them together stay under twice the first.
    pub(super) fn restricted_to(&self, rows: &[usize]) -> Self {
        Self::new(self.kernel, self.points.select(rows), self.budget_bytes / 2)
    }

    pub(super) fn diagonal(&self) -> &Column {
        &self.diagonal
    }

    /// Makes `row` available and returns its slot, which stays valid through the
    /// next call if it is passed as `keep`.
    #[inline]
    pub(super) fn fetch(&mut self, row: usize, keep: Option<usize>) -> usize {
        match self.slot_of[row] {
            Some(slot) => {
                self.slots[slot as usize].recent = true;
                slot as usize
            }
            None => self.compute(row, keep),
        }
    }

    #[inline]
    pub(super) fn values(&self, slot: usize) -> &Column {
        &self.slots[slot].values
    }

    fn compute(&mut self, row: usize, keep: Option<usize>) -> usize {
        let index = if self.slots.len() < self.capacity {
            let values = Column::filled(self.points.len(), 0.0);
            self.slots.push(Slot { row, values, recent: true });
            self.slots.len() - 1
        } else {
            self.evict(keep)
        };
        let slot = &mut self.slots[index];
        (slot.row, slot.recent) = (row, true);
        self.slot_of[row] = Some(index as u32);
        self.kernel.fill_row(&self.points, &self.points.point(row), &mut slot.values);
        index
    }

    fn evict(&mut self, keep: Option<usize>) -> usize {
        loop {
            self.hand = (self.hand + 1) % self.slots.len();
            let slot = &mut self.slots[self.hand];
            if !std::mem::take(&mut slot.recent) && keep != Some(self.hand) {
                self.slot_of[slot.row] = None;
                return self.hand;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::svr::Kernel;

    #[test]
    fn the_cache_stays_within_its_budget_and_keeps_the_pinned_row() {
        let rows: Vec<[f64; 1]> = (0..64).map(|row| [f64::from(row)]).collect();
        let points = Points::new(1, rows.iter().map(|row| row.as_slice()));
        let kernel = KernelFunction { shape: Kernel::Linear, gamma: 1.0, degree: 1, offset: 0.0 };
        let mut matrix = KernelMatrix::new(kernel, points, 5 * 64 * size_of::<f32>());
        let pinned = matrix.fetch(3, None);
        for row in (0..64).chain(0..64) {
            let slot = matrix.fetch(row, Some(pinned));
            assert_eq!(matrix.values(slot)[2], 2.0 * row as f32);
            assert_eq!(matrix.values(pinned)[2], 6.0);
        }
        assert_eq!(matrix.slots.len(), 5);
    }
}
