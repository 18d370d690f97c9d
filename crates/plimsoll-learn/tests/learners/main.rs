//! What every learner must do, and checks of single methods against other implementations.

mod cluster;
mod contract;
mod linear;
mod logged;
mod network;
mod samples;
mod search;
mod submodels;
mod svr;
