//! Which column is the offered rate, and whether a run held at it.

use plimsoll_learn::saturation::Outcome;

use crate::Value;
use crate::model::{Run, Runs, Status};
use crate::sizing::judge::require_metric;
use crate::sizing::{Bound, SizingError, Target};
use crate::units::{Unit, rate_period};

/// A run keeps up if it serves all but this share of what is offered. Load generators run a little under their rate.
const SHORTFALL: f64 = 0.05;
/// Random arrivals make a few seconds at a low rate fall short by chance, though by no more than this.
const MAX_SHORTFALL: f64 = 0.3;
/// A run that missed its target and served less than this share has shown what the size can serve.
const SATURATED: f64 = 0.97;

/// Whether an input's name says that it is the load, as `rate` and `offered_rps` do and `sample_rate` does not.
pub fn is_offered_rate_name(name: &str) -> bool {
    const RATES: [&str; 7] = ["rate", "offered", "load", "rps", "qps", "tps", "per"];
    const OTHERS: &str = "target arrival request requests req query queries transactions ops s sec min";
    let is_known = |word: &str| RATES.contains(&word) || OTHERS.split(' ').any(|other| other == word);
    name.split('_').all(is_known) && name.split('_').any(|word| RATES.contains(&word))
}

fn is_set_or_failed(name: &str) -> bool {
    name.split('_').any(|word| ["offered", "target", "rate", "limit", "errors"].contains(&word))
}

/// Whether a column's name says that it is a rate served, and not one offered.
pub fn is_throughput_name(name: &str) -> bool {
    name.ends_with("_per_s") && !is_set_or_failed(name)
}

/// The last of `metrics` that counts the requests served.
pub(crate) fn served_metric(metrics: &[String]) -> Option<usize> {
    metrics.iter().rposition(|name| {
        let is_amount = name.split_once("_per_").is_some_and(|(counted, _)| Unit::of_name(counted).is_some());
        let is_rate = rate_period(name).is_some() && !is_amount && !is_set_or_failed(name);
        is_rate || name.split('_').any(|word| ["served", "throughput"].contains(&word))
    })
}

/// How to read runs that were made at several rates.
#[derive(Debug, Clone)]
pub(crate) struct Offered {
    /// The rate's position among the inputs.
    pub(crate) input: usize,
    /// The position of the metric that was served, and the factor that takes it to the rate's unit.
    pub(super) served: Option<(usize, f64)>,
    /// Upper bounds, whose metrics rise towards them, each with its metric's position.
    pub(super) bounds: Vec<(usize, Target)>,
    /// Targets that a run only meets or misses.
    others: Vec<(usize, Target)>,
    /// The least rate that a target on what is served allows.
    pub(crate) floor: Option<f64>,
}

impl Offered {
    pub(crate) fn new(
        runs: &Runs,
        input: usize,
        serves: Option<&str>,
        targets: &[Target],
    ) -> Result<Self, SizingError> {
        let position = |name: &str| {
            require_metric(runs, name).map(|()| runs.metrics.iter().take_while(|each| *each != name).count())
        };
        let served = serves.map(position).transpose()?.or_else(|| served_metric(&runs.metrics));
        let period = |name: &str| rate_period(name).unwrap_or(1.0);
        let served =
            served.map(|metric| (metric, period(&runs.inputs[input]) / period(&runs.metrics[metric])));
        let mut offered = Self { input, served, bounds: Vec::new(), others: Vec::new(), floor: None };
        for target in targets {
            let metric = position(&target.metric)?;
            match (target.bound, served) {
                (Bound::AtLeast, Some((served, factor))) if served == metric => {
                    offered.floor = Some(offered.floor.unwrap_or(0.0).max(factor * target.value));
                }
                (Bound::AtMost, _) if target.value > 0.0 => offered.bounds.push((metric, target.clone())),
                _ => offered.others.push((metric, target.clone())),
            }
        }
        Ok(offered)
    }

    /// The input of `runs` that is named as the load, if there is just one and it varies.
    pub(crate) fn input_of(runs: &Runs) -> Option<usize> {
        let varies = |input: usize| {
            let mut rates = runs.rows.iter().filter_map(|run| run.inputs[input].number());
            rates.next().is_some_and(|first| rates.any(|rate| rate != first))
        };
        let mut found = (0..runs.inputs.len())
            .filter(|&input| is_offered_rate_name(&runs.inputs[input]) && varies(input));
        found.next().filter(|_| found.next().is_none())
    }

    /// What was offered, or zero if the run does not say.
    pub(crate) fn rate(&self, run: &Run) -> f64 {
        run.inputs[self.input].number().unwrap_or(0.0)
    }

    pub(crate) fn served(&self, run: &Run) -> Option<f64> {
        self.served.and_then(|(metric, factor)| Some(factor * run.metrics[metric]?))
    }

    /// Whether `run` had the size of `point`, at whatever rate.
    pub(crate) fn is_at(&self, run: &Run, point: &[Value]) -> bool {
        (run.inputs.iter().zip(point).enumerate())
            .all(|(input, (one, other))| input == self.input || one == other)
    }

    /// The greatest of a run's bounded metrics, each as a share of its bound.
    pub(crate) fn latency(&self, run: &Run) -> Option<f64> {
        let shares = self.bounds.iter().map(|(metric, target)| Some(run.metrics[*metric]? / target.value));
        shares.collect::<Option<Vec<f64>>>()?.into_iter().reduce(f64::max)
    }

    /// The least that counts as serving `rate`.
    pub(super) fn enough_of(rate: f64) -> f64 {
        rate * (1.0 - rate.sqrt().recip().clamp(SHORTFALL, MAX_SHORTFALL))
    }

    pub(crate) fn falls_short(&self, run: &Run) -> bool {
        self.served(run).is_some_and(|served| served < Self::enough_of(self.rate(run)))
    }

    fn meets(targets: &[(usize, Target)], run: &Run) -> bool {
        targets
            .iter()
            .all(|(metric, target)| run.metrics[*metric].is_some_and(|value| target.is_met_by(value)))
    }

    /// Whether a run succeeded, kept up and met every target.
    pub(crate) fn holds(&self, run: &Run) -> bool {
        run.status == Status::Ok
            && !self.falls_short(run)
            && Self::meets(&self.bounds, run)
            && Self::meets(&self.others, run)
    }

    /// Whether `run` met its bounds with much the same latency as the quickest of `rows` that held.
    ///
    /// A server that cannot keep up builds a queue. So if such a run fell short, the requests may not have been sent.
    pub(crate) fn had_no_queue(&self, run: &Run, rows: &[Run]) -> bool {
        const MUCH_THE_SAME: f64 = 2.0;
        let held = rows.iter().filter(|run| self.holds(run));
        let least = held.filter_map(|run| self.latency(run)).reduce(f64::min);
        self.latency(run).zip(least).is_some_and(|(own, least)| own <= (MUCH_THE_SAME * least).min(1.0))
    }

    /// What a run shows, in logarithms, unless it lacks a figure that would tell.
    pub(super) fn outcome(&self, run: &Run) -> Option<Outcome> {
        let (latency, served) = (self.latency(run), self.served(run));
        let output = served.filter(|&served| served > 0.0).map(f64::ln);
        if run.status != Status::Ok || (served.is_some() && output.is_none()) {
            return Some(Outcome::Failed(output));
        }
        let is_queueing =
            latency > Some(1.0) && served.is_some_and(|served| served < SATURATED * self.rate(run));
        if self.falls_short(run) || is_queueing {
            return output.map(Outcome::Saturated);
        }
        if self.bounds.iter().chain(&self.others).any(|(metric, _)| run.metrics[*metric].is_none()) {
            return None;
        }
        if !Self::meets(&self.others, run) {
            return Some(Outcome::Failed(None));
        }
        Some(Outcome::KeptUp { output, response: latency.filter(|&share| share > 0.0).map(f64::ln) })
    }

    /// Whether anything but what it can serve may limit a size.
    pub(super) fn has_bound(&self) -> bool {
        !self.bounds.is_empty() || !self.others.is_empty()
    }
}
