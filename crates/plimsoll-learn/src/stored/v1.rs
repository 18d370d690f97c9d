//! The learners' part of a model file of version 1. Its keys, their order and their types must never change.

use serde::{Deserialize, Serialize};

use super::Storable;
use crate::boosting::{self, tree};
use crate::softmin::{self, terms};
use crate::transform::standardise;
use crate::{LearnError, gp, linear, network, submodels, svr};

crate::stored! {
    enum ColumnKind for crate::ColumnKind { "number" => Number, "category" => Category(count: usize) };
    struct Scaling for standardise::Scaling { "centre": f64 = centre, "spread": f64 = spread };
    struct Category for standardise::Category { "code": f64 = code, "share": f64 = share };
    enum Encoding for standardise::Encoding {
        "number" => Number(scaling: Scaling), "categories" => Categories(all: Vec<Category>),
    };
    type standardise::Standardiser: Vec<Encoding> = columns;

    struct Regression for linear::RegressionModel {
        "inputs": Vec<Encoding> = inputs, "output": Scaling = output,
        "products": Vec<(usize, usize)> = products, "coefficients": Vec<f64> = coefficients,
    };

    struct Gp for gp::GpModel {
        "inputs": Vec<Scaling> = inputs, "output": Scaling = output,
        "kernel": GpKernel = kernel, "rows": GpRows = rows,
    } skip solution;
    struct GpKernel for gp::kernel::Kernel {
        "relevances": Vec<f64> = relevances, "curves": Vec<f64> = curves,
        "surface": f64 = surface, "noise": f64 = noise,
    };
    struct GpRows for gp::Observations {
        "kinds": Vec<ColumnKind> = kinds, "points": Matrix = points, "outputs": Vec<f64> = outputs,
        "weights": Vec<f64> = weights, "known_variances": Vec<f64> = known_variances,
    };

    struct Boosting for boosting::BoostingModel { "start": f64 = start, "trees": Vec<Vec<Node>> = trees };
    type tree::Tree: Vec<Node> = 0;
    enum Node for tree::Node {
        "leaf" => Leaf(value: f64),
        "split" => Split { "column": usize = column, "test": Test = test, "next": usize = next },
    };
    enum Test for tree::Test { "at_most" => AtMost(edge: f64), "is" => Is(code: f64) };

    struct Network for network::NetworkModel {
        "inputs": Vec<Encoding> = inputs, "output": Scaling = output, "shape": NetworkShape = shape,
        "bounded_output": bool = bounded_output, "members": Vec<Vec<f64>> = members,
    };
    struct NetworkShape for network::Shape { "layers": u8 = layers, "neurons": u8 = neurons };

    struct Svr for svr::SvrModel {
        "inputs": Vec<Encoding> = inputs, "output": Scaling = output, "kernel": SvrKernel = kernel,
        "support_vectors": Vec<Vec<f64>> = support_vectors, "coefficients": Vec<f64> = coefficients,
        "intercept": f64 = intercept, "converged": bool = converged,
    };
    struct SvrKernel for svr::kernel::KernelFunction {
        "shape": KernelShape = shape, "gamma": f64 = gamma, "degree": u8 = degree, "offset": f64 = offset,
    };
    enum KernelShape for svr::Kernel {
        "linear" => Linear, "polynomial" => Polynomial, "radial" => Radial, "sigmoid" => Sigmoid,
    };

    struct SoftMinimum for softmin::SoftMinimumModel {
        "layout": Layout = layout, "parameters": Vec<f64> = parameters, "whitener": Matrix = whitener,
    };
    struct Layout for terms::Layout {
        "terms": Vec<Term> = terms, "branches": Vec<Branch> = branches, "store": Option<(usize, usize)> = store,
    };
    struct Term for terms::Term {
        "shape": TermShape = shape, "centre": f64 = centre, "place": Place = place, "prior": (f64, f64) = prior,
    };
    enum TermShape for terms::Shape {
        "one" => One, "line" => Line(input: usize), "bend" => Bend(input: usize, knot: f64),
        "step" => Step(input: usize, from: f64, to: f64), "is" => Is(input: usize, code: f64),
    };
    enum Place for terms::Place { "shared" => Shared, "branch" => Branch(branch: usize), "need" => Need };
    struct Branch for terms::Branch {
        "input": Option<usize> = input, "spills": bool = spills, "level": usize = level,
    };

    struct Submodels<M> for submodels::SubmodelSet<M> {
        "parts": Vec<Part<M>> = parts, "overlaps": Vec<f64> = overlaps, "whole": Vec<Extent> = whole,
    };
    struct Part<M> for submodels::Part<M> { "region": Vec<Extent> = region, "rows": usize = rows, "model": M = model };
    type submodels::Region: Vec<Extent> = 0;
    enum Extent for submodels::Extent {
        "range" => Range(low: f64, high: f64), "categories" => Categories(codes: Vec<f64>),
    };
}

/// A matrix, row by row.
#[derive(Serialize, Deserialize)]
pub struct Matrix {
    height: usize,
    width: usize,
    values: Vec<f64>,
}

impl Storable for crate::Matrix {
    type Stored = Matrix;

    fn store(&self) -> Matrix {
        Matrix { height: self.height(), width: self.width(), values: self.values().to_vec() }
    }

    fn restore(stored: Matrix) -> Result<Self, LearnError> {
        Self::new(stored.height, stored.width, stored.values)
    }
}

impl Storable for svr::kernel::Points {
    type Stored = Vec<Vec<f64>>;

    fn store(&self) -> Self::Stored {
        // Widening is exact, so the numbers survive any reader of doubles.
        (0..self.len()).map(|row| self.point(row).into_iter().map(f64::from).collect()).collect()
    }

    fn restore(rows: Self::Stored) -> Result<Self, LearnError> {
        let width = rows.first().map_or(0, Vec::len);
        match rows.iter().find(|row| row.len() != width) {
            Some(row) => Err(LearnError::Shape { values: row.len(), height: 1, width }),
            None => Ok(Self::new(width, rows.iter().map(Vec::as_slice))),
        }
    }
}
