//! The terms of the model, and what is believed of each before any data.
//!
//! Every figure here is in natural logarithms, so 0.1 is a change of about 10%.

use super::Role;
use crate::{ColumnKind, Dataset, stats};

/// A branch's level, which the data decides.
const LEVEL_SPREAD: f64 = 3.0;
/// Twice the supply gives twice the rate, give or take this much in the exponent.
const PROPORTION_SPREAD: f64 = 0.15;
/// The ceiling is expected a little above the best row.
const CEILING_SPREAD: f64 = 1.5;
/// A change of slope in a supply.
const SUPPLY_BEND: f64 = 0.06;
/// The slope in a load, which all branches share, and a change of that slope.
const LOAD_SLOPE: f64 = 1.0;
const LOAD_BEND: f64 = 0.4;
/// How far one branch's response to a load may differ from the shared one.
const BRANCH_DIFFERENCE: f64 = 0.4;
/// The slope in a minor input, or in the store while nothing spills.
const MINOR_SLOPE: f64 = 0.2;
/// The change from one size of store to the next, in all branches and in those that spill.
const STORE_STEP: f64 = 0.05;
const SPILL_STEP: f64 = 0.1;
/// Where the need lies, around the middle of the stores that were tried.
const NEED_SPREAD: f64 = 1.2;
const MAX_BENDS: usize = 5;
const MAX_STEPS: usize = 9;
const MAX_CATEGORIES: usize = 12;

/// A function of one input.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    One,
    Line(usize),
    /// A slope that rises by one at a knot.
    Bend(usize, f64),
    /// From zero at one knot to one at the next.
    Step(usize, f64, f64),
    /// One for this category.
    Is(usize, f64),
}

impl Shape {
    fn at(self, point: &[f64]) -> f64 {
        match self {
            Self::One => 1.0,
            Self::Line(input) => point[input],
            Self::Bend(input, knot) => (point[input] - knot).abs() / 2.0,
            Self::Step(input, from, to) => ((point[input] - from) / (to - from)).clamp(0.0, 1.0),
            Self::Is(input, code) => f64::from(point[input] == code) / 2.0,
        }
    }
}

/// What a term adds to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// The result, whichever branch binds.
    Shared,
    /// One branch.
    Branch(usize),
    /// The size of store at which nothing spills.
    Need,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Term {
    pub shape: Shape,
    /// The shape's mean over the training rows, which is taken off so that levels keep their meaning.
    pub centre: f64,
    pub place: Place,
    /// The mean and deviation of the coefficient.
    pub prior: (f64, f64),
}

impl Term {
    pub(super) fn at(&self, point: &[f64]) -> f64 {
        self.shape.at(point) - self.centre
    }
}

/// One thing that can limit the rate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Branch {
    /// The input that relieves it. The ceiling has none.
    pub input: Option<usize>,
    /// Whether it vanishes once the store is large enough.
    pub spills: bool,
    /// The position of its constant among the terms.
    pub level: usize,
}

/// The whole shape of a model. The last branch is the ceiling.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Layout {
    pub terms: Vec<Term>,
    pub branches: Vec<Branch>,
    /// The store's input, and the position of the need's constant among the terms.
    pub store: Option<(usize, usize)>,
}

struct Builder<'a> {
    data: &'a Dataset,
    loads: Vec<Shape>,
    layout: Layout,
}

impl Layout {
    /// The layout for these roles, of which inputs that never change are left out.
    pub(super) fn new(roles: &[Role], data: &Dataset) -> Self {
        let mut builder = Builder { data, loads: Vec::new(), layout: Self::default() };
        let inputs = |wanted: &[Role]| -> Vec<usize> {
            (0..roles.len())
                .filter(|&input| wanted.contains(&roles[input]) && levels(data, input).len() > 1)
                .collect()
        };
        inputs(&[Role::Load]).into_iter().for_each(|input| builder.add_load(input));
        builder.add(inputs(&[Role::Minor]).into_iter().map(Shape::Line), Place::Shared, (0.0, MINOR_SLOPE));
        let store = inputs(&[Role::Store]).first().copied();
        if let Some(store) = store {
            builder.add_store(store);
        }
        let usual = (stats::mean(&data.outputs), LEVEL_SPREAD);
        for input in inputs(&[Role::Supply, Role::Backing, Role::BackingDelay]) {
            let place =
                builder.add_branch(Some(input), store.filter(|_| roles[input] != Role::Supply), usual);
            let slope = if roles[input] == Role::BackingDelay { -1.0 } else { 1.0 };
            builder.add([Shape::Line(input)], place, (slope, PROPORTION_SPREAD));
            builder.add(bends(data, input), place, (0.0, SUPPLY_BEND));
        }
        if store.is_some() && !builder.layout.branches.iter().any(|branch| branch.spills) {
            // What spills goes somewhere that was not varied, and may or may not use the supplies.
            let place = builder.add_branch(store, store, usual);
            builder.add(inputs(&[Role::Supply]).into_iter().map(Shape::Line), place, (0.0, LOAD_SLOPE));
        }
        builder.add_branch(None, None, (stats::range(&data.outputs).1 + 0.5, CEILING_SPREAD));
        builder.layout
    }
}

impl Builder<'_> {
    fn add(&mut self, shapes: impl IntoIterator<Item = Shape>, place: Place, prior: (f64, f64)) {
        for shape in shapes {
            let values: Vec<f64> = self.data.inputs.rows().map(|point| shape.at(point)).collect();
            let centre = if shape == Shape::One { 0.0 } else { stats::mean(&values) };
            self.layout.terms.push(Term { shape, centre, place, prior });
        }
    }

    fn add_load(&mut self, input: usize) {
        let shapes: Vec<Shape> = if self.data.kinds[input] == ColumnKind::Number {
            self.add(bends(self.data, input), Place::Shared, (0.0, LOAD_BEND));
            vec![Shape::Line(input)]
        } else {
            levels(self.data, input)
                .into_iter()
                .take(MAX_CATEGORIES)
                .map(|code| Shape::Is(input, code))
                .collect()
        };
        self.add(shapes.clone(), Place::Shared, (0.0, LOAD_SLOPE));
        self.loads.extend(shapes);
    }

    fn add_store(&mut self, store: usize) {
        self.add([Shape::Line(store)], Place::Shared, (0.0, MINOR_SLOPE));
        self.add(steps(self.data, store), Place::Shared, (0.0, STORE_STEP));
        self.layout.store = Some((store, self.layout.terms.len()));
        self.add([Shape::One], Place::Need, (stats::mean(&self.data.inputs.column(store)), NEED_SPREAD));
        self.add(self.loads.clone(), Place::Need, (0.0, LOAD_SLOPE));
    }

    fn add_branch(&mut self, input: Option<usize>, store: Option<usize>, level: (f64, f64)) -> Place {
        let place = Place::Branch(self.layout.branches.len());
        self.layout.branches.push(Branch { input, spills: store.is_some(), level: self.layout.terms.len() });
        self.add([Shape::One], place, level);
        self.add(self.loads.clone(), place, (0.0, BRANCH_DIFFERENCE));
        if let Some(store) = store {
            self.add([Shape::Line(store)], place, (0.0, MINOR_SLOPE));
            self.add(steps(self.data, store), place, (0.0, SPILL_STEP));
        }
        place
    }
}

/// An input's distinct values, in order.
fn levels(data: &Dataset, input: usize) -> Vec<f64> {
    let mut values = stats::sorted(&data.inputs.column(input));
    values.dedup_by(|a, b| (*a - *b).abs() < 1e-9);
    values
}

/// At most `most` of an input's values, evenly picked, with both ends among them.
fn knots(data: &Dataset, input: usize, most: usize) -> Vec<f64> {
    let levels = levels(data, input);
    let count = levels.len().min(most);
    (0..count).map(|index| levels[index * (levels.len() - 1) / (count - 1).max(1)]).collect()
}

fn bends(data: &Dataset, input: usize) -> Vec<Shape> {
    knots(data, input, MAX_BENDS + 2).windows(3).map(|three| Shape::Bend(input, three[1])).collect()
}

fn steps(data: &Dataset, input: usize) -> Vec<Shape> {
    knots(data, input, MAX_STEPS + 1).windows(2).map(|pair| Shape::Step(input, pair[0], pair[1])).collect()
}
