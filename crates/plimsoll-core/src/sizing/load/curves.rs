//! Latency against load at every size, learned from runs at a few.

use plimsoll_learn::saturation::{Curve, Feature, Observation, Saturation, SaturationModel};
use plimsoll_learn::stats::{normal_quantile, quantile_of_sorted, sorted};

use super::{Offered, speed};
use crate::Value;
use crate::model::{Run, Runs, Status};
use crate::units::Resource;

/// The draws behind a stated rate. They leave it within about a third of a percent.
pub(crate) const DRAWS: usize = 480;
/// This many runs that held confirm a rate: the fewest that outvote a lucky one and a hiccup.
pub(crate) const CONFIRMING_RUNS: usize = 3;
/// Every command must state the same rate for the same runs, whatever its own seed.
const SEED: u64 = 1;
/// How many new runs are imagined for each draw.
const RUNS_PER_DRAW: usize = 5;
/// The steps of Roberts's R2 sequence, which covers a square evenly.
const EVEN_STEPS: [f64; 2] = [0.754_877_666_246_693, 0.569_840_290_998_053];
/// A third, for the machine's speed.
const SPEED_STEP: f64 = std::f64::consts::SQRT_2;
/// A few minutes of runs see only some of a machine's spells, so a later run is allowed this many times their scatter.
const LATER_SCATTER: f64 = 1.5;

/// Twice the CPU serves nearly twice as much, and answers a little sooner.
const CPU: Feature = Feature::Number { capacity: (0.85, 0.25), level: (-0.15, 0.25) };
/// Any other resource may matter as much, or not at all.
const RESOURCE: Feature = Feature::Number { capacity: (0.35, 0.35), level: (-0.05, 0.2) };
const SETTING: Feature = Feature::Number { capacity: (0.0, 0.5), level: (0.0, 0.4) };

/// How an input becomes a feature.
enum Encoding {
    /// By its logarithm, and as no less than this.
    Ratio(f64),
    Signed,
    Labels(Vec<Value>),
}

impl Encoding {
    fn of(runs: &Runs, input: usize) -> Self {
        let values = || runs.rows.iter().map(|run| &run.inputs[input]);
        match values().filter_map(Value::number).reduce(f64::min) {
            Some(least) if least > 0.0 => Self::Ratio(least / 100.0),
            Some(_) => Self::Signed,
            None => Self::Labels(values().cloned().collect()),
        }
    }

    fn feature(&self, name: &str) -> Feature {
        match (self, Resource::of_name(name)) {
            (Self::Labels(_), _) => Feature::Category,
            (_, Some(Resource::Cpu | Resource::Nodes)) => CPU,
            (_, Some(_)) => RESOURCE,
            (_, None) => SETTING,
        }
    }

    fn apply(&self, value: &Value) -> Option<f64> {
        match self {
            Self::Ratio(floor) => Some(value.number()?.max(*floor).ln()),
            Self::Signed => Some(value.number()?.asinh()),
            Self::Labels(seen) => Some(seen.iter().take_while(|label| *label != value).count() as f64),
        }
    }
}

/// What the runs say about every size. A point has a value for each input, and its rate is not looked at.
pub(crate) struct Curves<'a> {
    runs: &'a Runs,
    offered: Offered,
    encodings: Vec<(usize, Encoding)>,
    memory: Option<usize>,
    /// The most memory with which a run was killed, and with no more than which none succeeded.
    too_little: Option<f64>,
    model: Option<SaturationModel>,
    /// Of the machine's speed between the runs, as a share.
    pub(super) speed_scatter: f64,
}

impl<'a> Curves<'a> {
    pub(crate) fn fit(runs: &'a Runs, offered: &Offered, draws: usize) -> Self {
        let others = (0..runs.inputs.len()).filter(|&input| input != offered.input);
        let encodings = others.map(|input| (input, Encoding::of(runs, input))).collect();
        let memory = runs.inputs.iter().position(|name| Resource::of_name(name) == Some(Resource::Memory));
        let amounts = |status: Status| {
            let ended = runs.rows.iter().filter(move |run| run.status == status);
            ended.filter_map(move |run| run.inputs[memory?].number())
        };
        let enough = amounts(Status::Ok).fold(f64::INFINITY, f64::min);
        let too_little = amounts(Status::Oom).filter(|&amount| amount < enough).reduce(f64::max);
        let speed_scatter = speed::scatter(runs, offered);
        let mut curves = Self {
            runs,
            offered: offered.clone(),
            encodings,
            memory,
            too_little,
            model: None,
            speed_scatter,
        };
        let features =
            curves.encodings.iter().map(|(input, encoding)| encoding.feature(&runs.inputs[*input]));
        let (sites, observations, has_bound) = (Vec::new(), Vec::new(), offered.has_bound());
        let mut data = Saturation { features: features.collect(), sites, observations, has_bound };
        for run in runs.rows.iter().filter(|run| offered.rate(run) > 0.0 && !curves.lacks_memory(&run.inputs))
        {
            let Some((features, outcome)) = curves.features(&run.inputs).zip(offered.outcome(run)) else {
                continue;
            };
            let site = data.sites.iter().take_while(|site| **site != features).count();
            if site == data.sites.len() {
                data.sites.push(features);
            }
            data.observations.push(Observation { site, load: offered.rate(run).ln(), outcome });
        }
        curves.model = data.fit(draws, SEED);
        curves
    }

    fn features(&self, point: &[Value]) -> Option<Vec<f64>> {
        self.encodings.iter().map(|(input, encoding)| encoding.apply(&point[*input])).collect()
    }

    /// Whether a run that was killed rules the size out.
    pub(crate) fn lacks_memory(&self, point: &[Value]) -> bool {
        self.memory
            .and_then(|input| point[input].number())
            .is_some_and(|amount| Some(amount) <= self.too_little)
    }

    fn draws(&self, point: &[Value]) -> Vec<Curve<'_>> {
        let known = self.model.as_ref().zip(self.features(point)).filter(|_| !self.lacks_memory(point));
        known.map_or_else(Vec::new, |(model, features)| model.curves(&features))
    }

    /// For each draw, the highest rate at which the typical run holds. Sizes can be compared draw by draw.
    pub(crate) fn typical_rates(&self, point: &[Value]) -> Vec<f64> {
        or_zero(self.draws(point).iter().map(Curve::limit).collect())
    }

    /// A figure of many imagined runs, in ascending order. Each has its scatter, and the machine's speed at the time.
    fn of_new_runs(&self, point: &[Value], figure: impl Fn(&Curve, [f64; 2], f64) -> f64) -> Vec<f64> {
        let draws = self.draws(point);
        let imagine = |index: usize| {
            let share = |step: f64| (0.5 + step * index as f64).fract();
            let speed = (LATER_SCATTER * self.speed_scatter * normal_quantile(share(SPEED_STEP))).exp();
            figure(&draws[index / RUNS_PER_DRAW], EVEN_STEPS.map(share), speed)
        };
        or_zero(sorted(&(0..draws.len() * RUNS_PER_DRAW).map(imagine).collect::<Vec<_>>()))
    }

    /// The highest rates at which new runs would hold, hiccups aside, in ascending order.
    pub(super) fn run_rates(&self, point: &[Value]) -> Vec<f64> {
        // A smooth curve can explain a cliff only as scatter, by which some runs would hold at no rate at all.
        let shown = self.shown_rate(point);
        self.of_new_runs(point, |curve, quantiles, speed| {
            speed * Some(curve.limit_of_trial(quantiles)).filter(|&rate| rate > 0.0).unwrap_or(shown)
        })
    }

    /// The highest rate that enough of a size's runs held at or above, all of them below its first miss. Else zero.
    fn shown_rate(&self, point: &[Value]) -> f64 {
        let rates = |held: bool| {
            let runs = self.runs_at(point).into_iter().filter(move |run| self.offered.holds(run) == held);
            runs.map(|run| self.offered.rate(run))
        };
        let first_miss = rates(false).fold(f64::INFINITY, f64::min);
        let below = sorted(&rates(true).filter(|&rate| rate < first_miss).collect::<Vec<_>>());
        below.into_iter().rev().nth(CONFIRMING_RUNS - 1).unwrap_or(0.0)
    }

    /// The highest rate at which a new run holds with chance `confidence`, whether or not any run came near it.
    pub(crate) fn assured_rate(&self, point: &[Value], confidence: f64) -> f64 {
        quantile_of_sorted(&self.run_rates(point), 1.0 - confidence)
    }

    /// The latencies of new runs at `rate`, as shares of the bound, in ascending order.
    pub(super) fn latencies(&self, point: &[Value], rate: f64) -> Vec<f64> {
        self.of_new_runs(point, |curve, quantiles, speed| curve.response(rate / speed, quantiles).exp())
    }

    /// The typical run's latency at any rate, as a share of the bound.
    pub(crate) fn typical_latency(&self, point: &[Value]) -> impl Fn(f64) -> f64 {
        let draws = self.draws(point);
        move |rate| {
            let latencies = draws.iter().map(|curve| curve.response(rate, [0.5; 2]).exp()).collect();
            quantile_of_sorted(&sorted(&or_zero(latencies)), 0.5)
        }
    }

    /// The runs at a size.
    pub(crate) fn runs_at(&self, point: &[Value]) -> Vec<&'a Run> {
        self.runs.rows.iter().filter(|run| self.offered.is_at(run, point)).collect()
    }
}

/// A size of which nothing can be said carries nothing.
fn or_zero(values: Vec<f64>) -> Vec<f64> {
    if values.is_empty() { vec![0.0] } else { values }
}
