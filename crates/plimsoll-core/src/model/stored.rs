//! A model as a file of version 1 holds it. Its keys, their order and their types must never change, and a
//! new key must be optional.
//!
//! The reports have types here too, so that a field can be added to a command's JSON without touching the file.

use plimsoll_learn::LearnError;
use plimsoll_learn::stored::{Storable, v1};
use serde::{Deserialize, Serialize, Serializer};

use super::{bottleneck, calibration, correction, estimator, features, measured, report, runs, surface};

#[allow(unreachable_pub)]
#[derive(Serialize, Deserialize)]
pub struct Run {
    inputs: Vec<Value>,
    metrics: Vec<Option<f64>>,
    status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cpu_used: Option<f64>,
}

impl Storable for runs::Run {
    type Stored = Run;

    fn store(&self) -> Run {
        let Self { inputs, metrics, status, cpu_used } = self;
        Run { inputs: inputs.store(), metrics: metrics.store(), status: status.store(), cpu_used: *cpu_used }
    }

    fn restore(Run { inputs, metrics, status, cpu_used }: Run) -> Result<Self, LearnError> {
        Ok(Self { inputs: Storable::restore(inputs)?, metrics, status: Storable::restore(status)?, cpu_used })
    }
}

plimsoll_learn::stored! {
    struct StoredModel for super::Model {
        "runs": Runs = runs, "warnings": Vec<Warning> = warnings, "surfaces": Vec<Surface> = surfaces,
    };
    struct Runs for runs::Runs {
        "inputs": Vec<String> = inputs, "metrics": Vec<String> = metrics,
        "rows": Vec<Run> = rows, "hardware": Option<String> = hardware,
    };
    enum Status for runs::Status { "ok" => Ok, "oom" => Oom, "timeout" => Timeout, "failed" => Failed };
    struct Warning for crate::Warning { "code": String = code, "message": String = message };

    struct Surface for surface::Surface {
        "report": Report = report, "features": Features = features, "members": Vec<Member> = members,
        "spread": Calibration = calibration, "measurements": Vec<Measurement> = measurements,
        "corrections": Vec<Correction> = corrections,
    };
    enum Scale for super::Scale { "linear" => Linear, "log" => Log };

    struct Report for report::MetricReport {
        "metric": String = metric, "method": String = method, "reason": String = reason, "scale": Scale = scale,
        "runs": usize = runs, "configurations": usize = configurations, "folds": usize = folds,
        "error": Errors = error, "coverage": f64 = coverage, "candidates": Vec<Candidate> = candidates,
        "submodels": Vec<Submodel> = submodels, "overlaps": Vec<f64> = overlaps,
    };
    struct Errors for report::Errors {
        "mean": f64 = mean, "median": f64 = median, "deviation": f64 = deviation, "p90": f64 = p90,
    };
    struct Candidate for report::Candidate {
        "method": String = method, "scale": Scale = scale, "weight": f64 = weight,
        "error": Option<Errors> = error, "note": Option<String> = note,
    };
    struct Submodel for report::Submodel { "region": String = region, "rows": usize = rows };

    struct Features for features::Features { "plain": Vec<Feature> = plain, "totals": Vec<(usize, usize)> = totals };
    struct Feature for features::Feature {
        "name": String = name, "input": usize = input, "encoding": Encoding = encoding,
    };
    enum Encoding for features::Encoding {
        "plain" => Plain,
        "log" => Log { "shift": f64 = shift, "floor": f64 = floor },
        "categories" => Categories(names: Vec<String>),
    };

    struct Member for surface::Member { "weight": f64 = weight, "fitted": Fitted = fitted };
    enum Fitted for estimator::Fitted {
        "gp" => Gp(model: v1::Gp),
        "bottleneck" => Bottleneck(model: Box<Bottleneck>),
        "boosting" => Boosting(model: v1::Boosting),
        "regression" => Regression(model: v1::Regression),
        "svr" => Svr(model: v1::Svr),
        "network" => Network(model: v1::Network),
        "submodels" => Submodels(model: v1::Submodels<Fitted>),
    };
    struct Bottleneck for bottleneck::BottleneckModel {
        "direction": f64 = direction, "rate": v1::SoftMinimum = rate, "remainder": v1::Gp = remainder,
    };

    struct Calibration for calibration::Calibration {
        "scale": Scale = scale, "axes": Vec<Option<v1::Scaling>> = axes, "landmarks": Vec<Landmark> = landmarks,
        "squared_reach": f64 = squared_bandwidth, "distance_variance": f64 = distance_variance,
        "multiple": f64 = multiple, "unexplained": f64 = unexplained, "run_variance": Option<f64> = run_variance,
        "freedom": f64 = freedom, "widening": f64 = widening,
    };
    struct Landmark for calibration::Landmark {
        "position": Vec<f64> = position, "weight": f64 = weight,
        "surprise": f64 = variance_ratio, "scatter": Option<f64> = scatter,
    };
    type measured::Measurements: Vec<Measurement> = 0;
    struct Measurement for measured::Measurement {
        "point": Vec<f64> = point, "centre": f64 = centre, "repeats": Option<(f64, f64)> = repeats,
    };
    struct Correction for correction::Correction { "gaps": v1::Gp = gaps, "variance": f64 = variance };
}

/// An input's value, with no key around it.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Number(#[serde(serialize_with = "whole_if_possible")] f64),
    Text(String),
}

fn whole_if_possible<S: Serializer>(&number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    let whole = number as i32;
    if f64::from(whole) == number {
        serializer.serialize_i32(whole)
    } else {
        serializer.serialize_f64(number)
    }
}

impl Storable for crate::Value {
    type Stored = Value;

    fn store(&self) -> Value {
        match self {
            Self::Number(number) => Value::Number(*number),
            Self::Text(text) => Value::Text(text.clone()),
        }
    }

    fn restore(stored: Value) -> Result<Self, LearnError> {
        Ok(match stored {
            Value::Number(number) => Self::Number(number),
            Value::Text(text) => Self::Text(text),
        })
    }
}
