//! The settings that an experiment may try, as a grid.

use plimsoll_learn::random::Rng;

use super::Limits;
use crate::Value;
use crate::sizing::{Axis, Setting};
use crate::units::Resource;

/// One place in a [`Space`]: for each dimension, the index of its level.
pub type Point = Vec<usize>;

/// What is assumed, before any run, about a dimension's effect on performance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    /// A rate such as CPU or IOPS: while it binds, performance is about proportional to it.
    Rate,
    /// Memory: more never hurts, and the gain may be anything from none to a cliff.
    Capacity,
    /// A number such as a thread count, which may have a best value in the middle.
    Free,
    /// Levels with no order.
    Category,
}

/// One input, as the designs see it.
#[derive(Clone, Debug)]
pub(super) struct Dimension {
    /// The levels in ascending order, on the scale on which effects are modelled: about logarithmic.
    pub(super) scaled: Vec<f64>,
    pub(super) effect: Effect,
}

impl Dimension {
    fn of(axis: &Axis) -> Self {
        let Some(numbers) = axis.values.iter().map(Value::number).collect::<Option<Vec<f64>>>() else {
            return Self {
                scaled: (0..axis.values.len()).map(|level| level as f64).collect(),
                effect: Effect::Category,
            };
        };
        let scale = if numbers.iter().all(|&number| number > 0.0) { f64::ln } else { f64::asinh };
        let effect = match Resource::of_name(&axis.name) {
            Some(Resource::Memory) => Effect::Capacity,
            Some(_) => Effect::Rate,
            None => Effect::Free,
        };
        Self { scaled: numbers.into_iter().map(scale).collect(), effect }
    }

    /// Whether more of it is assumed never to hurt.
    pub(super) fn is_resource(&self) -> bool {
        matches!(self.effect, Effect::Rate | Effect::Capacity)
    }

    /// The index of the highest level.
    pub(super) fn top(&self) -> usize {
        self.scaled.len().saturating_sub(1)
    }

    /// How far apart two levels are, where the lowest and the highest are 1 apart.
    pub(super) fn distance(&self, one: usize, other: usize) -> f64 {
        match self.effect {
            _ if one == other => 0.0,
            Effect::Category => 1.0,
            _ => {
                (self.scaled[one] - self.scaled[other]).abs()
                    / (self.scaled[self.top()] - self.scaled[0]).max(f64::MIN_POSITIVE)
            }
        }
    }
}

/// Every combination of the inputs' values.
#[derive(Clone, Debug)]
pub struct Space {
    axes: Vec<Axis>,
    pub(super) dimensions: Vec<Dimension>,
}

impl Space {
    /// The space of `axes`, leaving out any that has no value.
    pub fn new(mut axes: Vec<Axis>) -> Self {
        axes.retain(|axis| !axis.values.is_empty());
        Self { dimensions: axes.iter().map(Dimension::of).collect(), axes }
    }

    /// The same with only the lowest level of one input.
    pub(super) fn pinned(&self, input: usize) -> Self {
        let mut axes = self.axes.clone();
        axes[input].values.truncate(1);
        Self::new(axes)
    }

    /// The inputs and their values.
    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// The inputs' names.
    pub fn names(&self) -> Vec<String> {
        self.axes.iter().map(|axis| axis.name.clone()).collect()
    }

    /// The inputs' values at `point`.
    pub fn values(&self, point: &[usize]) -> Vec<Value> {
        self.axes.iter().zip(point).map(|(axis, &level)| axis.values[level].clone()).collect()
    }

    /// The inputs at `point`, by name.
    pub fn settings(&self, point: &[usize]) -> Vec<Setting> {
        let inputs = self.names().into_iter().zip(self.values(point));
        inputs.map(|(name, value)| Setting { name, value }).collect()
    }

    /// The limits that `point` sets.
    pub fn limits(&self, point: &[usize]) -> Limits {
        Limits::of(&self.settings(point))
    }

    /// The varied inputs at `point`, as in `cpu=0.5 memory_mib=256`.
    pub fn describe(&self, point: &[usize]) -> String {
        let shown =
            self.axes.iter().zip(point).filter(|(axis, _)| axis.values.len() > 1 || self.count() == 1);
        shown
            .map(|(axis, &level)| format!("{}={}", axis.name, axis.values[level]))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The point with the lowest level of everything.
    pub fn smallest(&self) -> Point {
        vec![0; self.dimensions.len()]
    }

    /// How many points there are, saturating.
    pub fn count(&self) -> usize {
        let counts = self.dimensions.iter().map(|each| each.scaled.len());
        counts.fold(1, usize::saturating_mul)
    }

    /// The point with the highest level of everything.
    pub fn largest(&self) -> Point {
        self.dimensions.iter().map(Dimension::top).collect()
    }

    /// The squared distance between two points.
    pub(super) fn squared_distance(&self, one: &[usize], other: &[usize]) -> f64 {
        let pairs = one.iter().zip(other);
        self.dimensions
            .iter()
            .zip(pairs)
            .map(|(each, (&one, &other))| each.distance(one, other).powi(2))
            .sum()
    }

    /// Every point if there are at most `max`, and otherwise that many at random.
    pub(super) fn sample(&self, max: usize, random: &mut Rng) -> Vec<Point> {
        let ranges = self.dimensions.iter().map(|each| 0..each.scaled.len());
        if self.count() <= max {
            return combinations(&ranges.map(Iterator::collect).collect::<Vec<_>>());
        }
        (0..max).map(|_| ranges.clone().map(|range| random.usize(range)).collect()).collect()
    }

    /// Whether `small` has no more of any resource than `large`, and is otherwise the same.
    pub(super) fn is_within(&self, small: &[usize], large: &[usize]) -> bool {
        let pairs = small.iter().zip(large);
        (self.dimensions.iter().zip(pairs))
            .all(|(each, (small, large))| small == large || (each.is_resource() && small < large))
    }
}

/// Every way to take one level from each list.
pub(super) fn combinations(levels: &[Vec<usize>]) -> Vec<Point> {
    levels.iter().fold(vec![Vec::new()], |points, choices| {
        (points.iter())
            .flat_map(|point| choices.iter().map(|&level| [point, &[level][..]].concat()))
            .collect()
    })
}
