//! The size that costs least per request, or that carries a given rate most cheaply, and the evidence for it.

use plimsoll_learn::stats::{median, quantile, quantile_of_sorted};

use super::{Capacities, Capacity};
use crate::Value;
use crate::model::{Run, Status};
use crate::sizing::evidence::{MIN_ELASTICITY, PROBE};
use crate::sizing::space::{Candidate, Space};
use crate::sizing::{
    Allocation, Current, LatencyCurve, LoadSizing, Outcome, Prices, Size, Sizing, SizingError,
};
use crate::units::{Resource, readable, tidy};

/// Runs within this share of a rate stand for it.
const NEAR: f64 = 0.1;
/// A scatter in speed is mentioned from this many percent.
const NOTABLE_SCATTER: f64 = 2.0;
/// A curve is drawn in this many steps, to this multiple of the rate at which it meets its target.
const CURVE_STEPS: u32 = 24;
const CURVE_END: f64 = 1.08;

type Rated = (Candidate, Capacity);

impl Capacities<'_> {
    /// Finds the size.
    pub(crate) fn sizing(&self) -> Result<Sizing, SizingError> {
        let space = self.space()?;
        let all = self.rated(&space, space.candidates()?)?;
        let price = |(size, capacity): &Rated| {
            if self.required.is_some() { size.cost } else { size.cost / capacity.max_rate }
        };
        let chosen = all.iter().filter(|(_, capacity)| self.is_enough(capacity)).min_by(|one, other| {
            let by_price = price(one).total_cmp(&price(other));
            (by_price.then(other.1.max_rate.total_cmp(&one.1.max_rate)))
                .then_with(|| space.free_steps(&one.0).cmp(&space.free_steps(&other.0)))
        });
        let rule = match self.required {
            _ if all.len() == 1 => "There was only one size to choose from.".to_owned(),
            _ if chosen.is_none() => format!("None of the {} allowed sizes is enough.", all.len()),
            Some(rate) => {
                format!("The answer is the cheapest of {} sizes that carries {}.", all.len(), readable(rate))
            }
            None => format!("The answer is the one of {} sizes with the least cost per request.", all.len()),
        };
        self.explain(&space, &all, chosen, rule)
    }

    /// Gives the evidence for a size that was chosen by other means among `sizes`, or for there being none.
    pub(crate) fn sizing_at(
        &self,
        sizes: &[Vec<Value>],
        chosen: Option<usize>,
        rule: String,
    ) -> Result<Sizing, SizingError> {
        let space = self.space()?;
        let pinned = |values: &Vec<Value>| {
            let mut values = values.clone();
            values[self.offered.input] = space.dimensions[self.offered.input].values[0].clone();
            space.candidate(values, None)
        };
        let all = self.rated(&space, sizes.iter().map(pinned).collect())?;
        let chosen = chosen.map(|index| &all[index]).filter(|(_, capacity)| self.is_enough(capacity));
        self.explain(&space, &all, chosen, rule)
    }

    pub(crate) fn rated(&self, space: &Space<'_>, sizes: Vec<Candidate>) -> Result<Vec<Rated>, SizingError> {
        let capacities = self.of(space, &sizes)?;
        Ok(sizes.into_iter().zip(capacities).collect())
    }

    fn explain(
        &self,
        space: &Space<'_>,
        all: &[Rated],
        chosen: Option<&Rated>,
        rule: String,
    ) -> Result<Sizing, SizingError> {
        let closest = self.closest(space, all).filter(|_| chosen.is_none());
        let is_shown = |rated: &&Rated| {
            chosen.is_some_and(|chosen| std::ptr::eq(chosen, *rated)) || !self.runs_at(&rated.0).is_empty()
        };
        let mut shown: Vec<&Rated> = all.iter().filter(is_shown).collect();
        let per_cost = |(size, capacity): &Rated| capacity.max_rate / size.cost.max(f64::MIN_POSITIVE);
        shown.sort_by(|one, other| per_cost(other).total_cmp(&per_cost(one)));
        let mut rules = vec![rule];
        rules.extend(
            (!space.is_priced()).then(|| format!("No prices were given, so {}.", Prices::default_rule())),
        );
        if self.offered.served.is_none() {
            rules.push(
                "The runs have no column of requests served, such as requests_per_s, so dropped requests cannot be seen.".into(),
            );
        }
        let scatter = self.curves().map_or(0.0, |curves| (100.0 * curves.speed_scatter).round());
        if scatter >= NOTABLE_SCATTER && chosen.is_some() {
            rules.push(format!(
                "The CPU time of a request varied by {scatter}% between like runs, so the rate allows for the machine's speed to change."
            ));
        }
        let mut warnings = space.warnings(chosen.map(|(size, _)| size));
        warnings.extend(chosen.iter().flat_map(|(size, capacity)| self.warnings(size, capacity)));
        let size = chosen.map(|rated| self.size(space, rated, self.required.unwrap_or(rated.1.max_rate)));
        let load = LoadSizing {
            max_rate: chosen.map(|(_, capacity)| capacity.max_rate),
            capacity: chosen.map(|(size, capacity)| self.describe(space, size, capacity)),
            rate_input: self.runs.inputs[self.offered.input].clone(),
            run_confidence: self.question.confidence,
            required_rate: self.required,
            closest_rate: closest.as_ref().map(|(_, rate)| *rate),
            capacities: shown.iter().map(|(size, capacity)| self.describe(space, size, capacity)).collect(),
            drawn: self.offered.bounds.first().map(|(_, target)| target.clone()),
            curves: shown.iter().map(|rated| self.curve(rated)).collect(),
        };
        let allocation: Option<Allocation> = size.as_ref().map(|size| size.allocation.clone());
        let mut given = space.given();
        given.retain(|name, _| allocation.as_ref().is_none_or(|allocation| !allocation.contains_key(name)));
        Ok(Sizing {
            allocation,
            machine_type: size.as_ref().and_then(|size| size.machine_type.clone()),
            cost: size.as_ref().map(|size| size.cost),
            confidence: size.as_ref().map(|size| size.confidence),
            metrics: size.map(|size| size.metrics).unwrap_or_default(),
            targets: self.question.targets.clone(),
            given,
            priced: space.is_priced(),
            closest: closest.map(|(size, _)| size),
            binding: chosen.map(|rated| self.binding(space, rated)).transpose()?.flatten(),
            neighbours: Vec::new(),
            frontier: Vec::new(),
            current: self.current(space, chosen)?,
            load: Some(load),
            rules,
            warnings,
            surface: None,
        })
    }

    /// The size that carries most or, if none carries anything, whose run came nearest. The rate is its metrics'.
    pub(crate) fn closest(&self, space: &Space<'_>, all: &[Rated]) -> Option<(Size, f64)> {
        let miss = |run: &Run| {
            let unserved = self.offered.served(run).map_or(0.0, |served| self.offered.rate(run) / served);
            self.offered.latency(run).unwrap_or(0.0).max(unserved)
        };
        let best_run = |size: &Candidate| {
            let succeeded = self.runs_at(size).into_iter().filter(|run| run.status == Status::Ok);
            succeeded.min_by(|one, other| miss(one).total_cmp(&miss(other)))
        };
        let distance = |size: &Candidate| best_run(size).map_or(f64::INFINITY, miss);
        let rated = all.iter().max_by(|(one, one_carries), (other, other_carries)| {
            (one_carries.max_rate.total_cmp(&other_carries.max_rate))
                .then_with(|| distance(other).total_cmp(&distance(one)))
                .then(one.cost.total_cmp(&other.cost))
        })?;
        let tried = best_run(&rated.0).or(self.runs_at(&rated.0).pop());
        let carried = Some(rated.1.max_rate).filter(|&rate| rate > 0.0);
        let rate = carried.or(tried.map(|run| self.offered.rate(run))).unwrap_or(0.0);
        let ruled_out_by =
            tried.map(|run| run.status).filter(|&status| status != Status::Ok && carried.is_none());
        Some((Size { confidence: 0.0, ruled_out_by, ..self.size(space, rated, rate) }, rate))
    }

    /// A size with its latency at `rate`: from its curve if it carries anything, and else from its runs.
    fn size(&self, space: &Space<'_>, (size, capacity): &Rated, rate: f64) -> Size {
        let curves = self.curves().filter(|_| self.offered.bounds.len() == 1 && capacity.max_rate > 0.0);
        let mut near = self.runs_at(size);
        near.retain(|run| run.status == Status::Ok && (self.offered.rate(run) / rate - 1.0).abs() <= NEAR);
        let metrics = self.offered.bounds.iter().filter_map(|(metric, target)| {
            let shares = [0.05, 0.5, 0.95];
            let [lower, value, upper] = match curves {
                Some(curves) => {
                    let latencies = curves.latencies(&size.point, rate);
                    // A steep curve, followed below its runs, falls further than any server could.
                    let measured = self.runs.rows.iter().filter_map(|run| run.metrics[*metric]);
                    let least = measured.fold(f64::INFINITY, f64::min).min(target.value);
                    shares.map(|share| (target.value * quantile_of_sorted(&latencies, share)).max(least))
                }
                None => {
                    let values: Vec<f64> = near.iter().filter_map(|run| run.metrics[*metric]).collect();
                    (!values.is_empty()).then(|| shares.map(|share| quantile(&values, share)))?
                }
            };
            Some(Outcome {
                metric: target.metric.clone(),
                value,
                lower,
                upper,
                confidence: capacity.confidence,
            })
        });
        Size {
            allocation: self.allocation(space, size),
            machine_type: size.machine.map(|machine| space.machines[machine].name.clone()),
            cost: size.cost,
            confidence: if self.is_enough(capacity) { capacity.confidence } else { 0.0 },
            metrics: metrics.collect(),
            ruled_out_by: None,
        }
    }

    /// Today's size. With no rate to carry, the saving is on as many replicas of it as carry what the answer does.
    fn current(&self, space: &Space<'_>, chosen: Option<&Rated>) -> Result<Option<Current>, SizingError> {
        let Some(existing) = &self.question.current else { return Ok(None) };
        let today = self.rated(space, vec![space.existing(existing, chosen.map(|(size, _)| size))?])?;
        let (size, capacity) = &today[0];
        let costs = chosen.and_then(|(answer, carried)| match self.required {
            Some(_) => Some((size.cost, answer.cost)),
            None => (capacity.max_rate > 0.0)
                .then(|| (size.cost * carried.max_rate / capacity.max_rate, answer.cost)),
        });
        Ok(Some(Current {
            saving: costs.map(|(before, after)| tidy(before - after)),
            saving_share: costs
                .filter(|(before, _)| *before > 0.0)
                .map(|(before, after)| 1.0 - after / before),
            size: self.size(space, &today[0], self.required.unwrap_or(capacity.max_rate)),
        }))
    }

    /// The resource to which the typical rate responds most, among those that the runs varied.
    fn binding(&self, space: &Space<'_>, (size, capacity): &Rated) -> Result<Option<String>, SizingError> {
        if self.is_at_top(capacity) || self.may_be_generator(size) {
            return Ok(None);
        }
        let mut best = (MIN_ELASTICITY, None);
        for (input, dimension) in space.dimensions.iter().enumerate() {
            let is_resource = dimension.resource.is_some_and(|resource| resource != Resource::Nodes);
            let (true, Some(amount), Some((low, high))) =
                (is_resource, size.point[input].number(), dimension.measured)
            else {
                continue;
            };
            let top = (amount * PROBE).clamp(low * dimension.factor, high * dimension.factor);
            let ends = [(top / PROBE).max(low * dimension.factor), top];
            if ends[0] <= 0.0 || ends[1] <= ends[0] {
                continue;
            }
            let probes = ends.map(|end| {
                let mut probe = size.clone();
                (probe.point[input], probe.values[input]) =
                    (Value::Number(end), Value::Number(end / dimension.factor));
                probe
            });
            let rates: Vec<f64> = match self.curves() {
                Some(curves) => {
                    probes.iter().map(|probe| median(&curves.typical_rates(&probe.point))).collect()
                }
                None => self.of(space, &probes)?.iter().map(|probe| probe.typical[1]).collect(),
            };
            let elasticity = (rates[1] / rates[0]).ln() / (ends[1] / ends[0]).ln();
            if elasticity > best.0 && elasticity.is_finite() {
                best = (elasticity, Some(dimension.name.clone()));
            }
        }
        Ok(best.1)
    }

    fn curve(&self, (size, capacity): &Rated) -> LatencyCurve {
        let Some((metric, target)) = self.offered.bounds.first() else { return LatencyCurve::default() };
        let run = |run: &Run| Some((self.offered.rate(run), run.metrics[*metric]?, self.offered.holds(run)));
        let curves = self.curves().filter(|_| self.offered.bounds.len() == 1 && capacity.max_rate > 0.0);
        let typical = curves.into_iter().flat_map(|curves| {
            (1..=CURVE_STEPS).map(move |step| {
                // The steps shorten towards the bend.
                let rate =
                    CURVE_END * capacity.typical[1] * (f64::from(step) / f64::from(CURVE_STEPS)).sqrt();
                (rate, target.value * quantile_of_sorted(&curves.latencies(&size.point, rate), 0.5))
            })
        });
        LatencyCurve {
            typical: typical.collect(),
            runs: self.runs_at(size).into_iter().filter_map(run).collect(),
        }
    }
}
