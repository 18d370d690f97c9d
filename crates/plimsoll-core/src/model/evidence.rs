//! What a model looks like beside its runs, for drawing.

use plimsoll_learn::stats;
use plimsoll_learn::submodels::Extent;

use super::calibration::LEVEL;
use super::estimator::Fitted;
use super::features::Feature;
use super::fitted::observations;
use super::sample::Observation;
use super::surface::Member;
use super::{InputRange, Measured, Model, ModelError, Prediction, Runs};
use crate::Value;

/// A curve has this many points at even gaps, and as many again at even ratios.
const CURVE_POINTS: u32 = 32;
/// More categories than this cannot be told apart on one axis.
const MAX_CATEGORIES: usize = 40;

/// A model's shape, and how it compares with some runs.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Evidence {
    /// The names of the inputs.
    pub inputs: Vec<String>,
    /// The chance that one new run lies in a prediction's interval.
    pub level: f64,
    /// Each metric of the model that the runs have.
    pub metrics: Vec<MetricEvidence>,
}

/// The evidence on one metric.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MetricEvidence {
    /// The metric's name.
    pub metric: String,
    /// The successful runs.
    pub runs: Vec<ExpectedRun>,
    /// The inputs of the most central run, through which every curve passes.
    pub centre: Vec<Value>,
    /// One for each input that varies.
    pub curves: Vec<Curve>,
    /// For each sub-model, what it covers of each quantity among the inputs.
    pub regions: Vec<Vec<InputRange>>,
}

/// A run, and what the model expects there.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ExpectedRun {
    /// A value for each input.
    pub inputs: Vec<Value>,
    /// The metric, as measured.
    pub measured: f64,
    /// The metric, as predicted.
    pub expected: Prediction,
}

/// A metric along one input, with the others held still.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Curve {
    /// The input's position.
    pub input: usize,
    /// Its values in order, each with the prediction there.
    pub points: Vec<(Value, Prediction)>,
}

impl Model {
    /// Sets the model beside `runs`, which may be its own, and must have its inputs in its order.
    pub fn evidence(&self, runs: &Runs) -> Result<Evidence, ModelError> {
        self.runs.require_inputs_of(runs)?;
        let mut metrics = Vec::new();
        for (column, metric) in runs.metrics.iter().enumerate() {
            if self.runs.metrics.contains(metric) {
                metrics.extend(self.metric_evidence(metric, &observations(runs, column, None)?)?);
            }
        }
        Ok(Evidence { inputs: self.runs.inputs.clone(), level: LEVEL, metrics })
    }

    fn metric_evidence(
        &self,
        metric: &str,
        runs: &[Observation],
    ) -> Result<Option<MetricEvidence>, ModelError> {
        let Some(centre) = most_central(runs) else { return Ok(None) };
        let predict =
            |points| self.predict(&[metric.to_owned()], points, LEVEL).map(|all| all.first.predictions);
        let mut curves = Vec::new();
        for (input, range) in
            self.runs.ranges().iter().enumerate().filter(|(_, range)| !range.measured.is_constant())
        {
            let values = sweep(&range.measured);
            let moved = |value: &Value| {
                [&centre[..input], std::slice::from_ref(value), &centre[input + 1..]].concat()
            };
            let predictions = predict(values.iter().map(moved).collect())?;
            curves.push(Curve { input, points: values.into_iter().zip(predictions).collect() });
        }
        let expected = predict(runs.iter().map(|run| run.inputs.to_vec()).collect())?;
        let pair = |(run, expected): (&Observation, Prediction)| ExpectedRun {
            inputs: run.inputs.to_vec(),
            measured: run.value,
            expected,
        };
        Ok(Some(MetricEvidence {
            metric: metric.to_owned(),
            runs: runs.iter().zip(expected).map(pair).collect(),
            centre: centre.to_vec(),
            curves,
            regions: self.regions(metric)?,
        }))
    }

    fn regions(&self, metric: &str) -> Result<Vec<Vec<InputRange>>, ModelError> {
        let surface = self.surface(metric)?;
        let [Member { fitted: Fitted::Submodels(set), .. }] = &surface.members[..] else {
            return Ok(Vec::new());
        };
        let range = |(extent, feature): (&Extent, &Feature)| {
            let Extent::Range(low, high) = *extent else { return None };
            let measured = Measured::Numbers { low: feature.number(low), high: feature.number(high) };
            Some(InputRange { name: feature.name.clone(), measured })
        };
        let ranges =
            |extents: &[Extent]| extents.iter().zip(&surface.features.plain).filter_map(range).collect();
        Ok(set.parts.iter().map(|part| ranges(&part.region.0)).collect())
    }
}

/// The inputs of the run that is nearest the middle in every quantity, by rank. Being a real run,
/// it is never a mixture that cannot exist, such as one machine type with another's cores.
fn most_central<'a>(runs: &[Observation<'a>]) -> Option<&'a [Value]> {
    let column = |input: usize| {
        stats::sorted(&runs.iter().filter_map(|run| run.inputs[input].number()).collect::<Vec<_>>())
    };
    let columns: Vec<Vec<f64>> = (0..runs.first()?.inputs.len()).map(column).collect();
    let offset = |(value, column): (&Value, &Vec<f64>)| {
        let number = value.number()?;
        let below = column.partition_point(|&other| other < number);
        let above = column.len() - column.partition_point(|&other| other <= number);
        Some((below.abs_diff(above) as u128).pow(2))
    };
    runs.iter()
        .map(|run| run.inputs)
        .min_by_key(|inputs| inputs.iter().zip(&columns).filter_map(offset).sum::<u128>())
}

/// Values that span what was measured, closely enough for a smooth curve on a plain or a logarithmic axis.
fn sweep(measured: &Measured) -> Vec<Value> {
    match *measured {
        Measured::Categories { ref categories } => {
            categories.iter().take(MAX_CATEGORIES).cloned().map(Value::Text).collect()
        }
        Measured::Numbers { low, high } => {
            let shares = || (1..CURVE_POINTS).map(|point| f64::from(point) / f64::from(CURVE_POINTS));
            let by_gap = shares().map(|share| low + share * (high - low));
            let by_ratio =
                shares().filter(|_| low > 0.0).map(|share| low.powf(1.0 - share) * high.powf(share));
            let values: Vec<f64> = by_gap.chain(by_ratio).chain([low, high]).collect();
            stats::sorted(&values).into_iter().map(Value::Number).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{FitSettings, Method, Run, Status};
    use super::*;

    #[test]
    fn each_curve_follows_its_input_with_the_other_at_its_middle() {
        let run = |(a, b): (f64, f64)| Run {
            inputs: vec![Value::Number(a), Value::Number(b)],
            metrics: vec![Some(10.0 * a + b)],
            status: Status::Ok,
            cpu_used: None,
        };
        let grid = (1..=5).flat_map(|a| (1..=5).map(move |b| (f64::from(a), f64::from(b))));
        let runs = Runs {
            inputs: vec!["a".to_owned(), "b".to_owned()],
            metrics: vec!["y".to_owned()],
            rows: grid.map(run).collect(),
            ..Runs::default()
        };
        let model =
            Model::fit(&runs, &FitSettings { method: Method::Linear, ..FitSettings::default() }).unwrap();
        let evidence = &model.evidence(&runs).unwrap().metrics[0];
        assert_eq!(evidence.centre, [Value::Number(3.0), Value::Number(3.0)]);
        for (curve, (slope, rest)) in evidence.curves.iter().zip([(10.0, 3.0), (1.0, 30.0)]) {
            assert_eq!(
                (&curve.points[0].0, &curve.points.last().unwrap().0),
                (&Value::Number(1.0), &Value::Number(5.0))
            );
            for (value, prediction) in &curve.points {
                assert!((prediction.value - (slope * value.number().unwrap() + rest)).abs() < 0.01);
            }
        }
        assert_eq!((evidence.curves.len(), evidence.runs.len()), (2, 25));
    }
}
