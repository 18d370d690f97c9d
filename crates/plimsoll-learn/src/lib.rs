//! Numerics for Plimsoll, with no I/O and no cloud vocabulary.
//!
//! This crate is internal and may change in any release: depend on `plimsoll` instead.
//!
//! A [`Learner`] holds settings. Fitting it to a [`Dataset`] gives a [`Predictor`].
//! Scaling, searching and sub-modelling wrap a learner and are learners themselves,
//! so each is fitted inside the training fold.

pub mod boosting;
mod cholesky;
pub mod cluster;
mod dataset;
mod error;
pub mod gp;
mod lbfgs;
mod learner;
pub mod linear;
mod matrix;
pub mod network;
pub mod random;
pub mod robust;
pub mod saturation;
pub mod search;
pub mod softmin;
pub mod stats;
pub mod stored;
pub mod submodels;
pub mod svr;
pub mod timeseries;
pub mod transform;
pub mod validation;

pub use dataset::{ColumnKind, Dataset};
pub use error::LearnError;
pub use learner::{Learner, Predictor};
pub use matrix::Matrix;
