//! Times one radial SVR fit, for `benchmarks/speed_svr.py`.
//!
//! It reads a job as JSON from standard input, and prints the seconds that the fit took
//! with its predictions. The program has no command that fits once without validating.

use std::error::Error;
use std::time::Instant;

use plimsoll_learn::stored::{Storable, v1};
use plimsoll_learn::svr::{Gamma, Svr};
use plimsoll_learn::{Dataset, Learner, Matrix, Predictor};
use serde::Deserialize;

#[derive(Deserialize)]
struct Job {
    inputs: v1::Matrix,
    outputs: Vec<f64>,
    held_out: v1::Matrix,
    cost: f64,
    gamma: f64,
    epsilon: f64,
}

fn main() -> Result<(), Box<dyn Error>> {
    let job: Job = serde_json::from_str(&std::io::read_to_string(std::io::stdin())?)?;
    let data = Dataset::new(Matrix::restore(job.inputs)?, job.outputs)?;
    let svr =
        Svr { cost: job.cost, gamma: Gamma::Fixed(job.gamma), tube_width: job.epsilon, ..Svr::default() };
    let start = Instant::now();
    let model = svr.fit(&data)?;
    let seconds = start.elapsed().as_secs_f64();
    let predictions = model.predict(&Matrix::restore(job.held_out)?);
    println!("{}", serde_json::json!({ "seconds": seconds, "predictions": predictions }));
    Ok(())
}
