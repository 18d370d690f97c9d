//! What lies around the answer: its neighbours, what binds it, and the price of other levels.

use super::judge::{Judge, Judged};
use super::space::Space;
use super::{Bound, Level, Neighbour, SizingError, Surface, Target};
use crate::Value;
use crate::model::{Estimate, Status};
use crate::units::Resource;

/// A resource binds if 1% more of it gains at least this many percent.
pub(super) const MIN_ELASTICITY: f64 = 0.1;
/// The ratio over which that gain is measured.
pub(super) const PROBE: f64 = 1.2;
/// Two sizes are told apart when their estimates differ by this many standard errors, which is 90% one-sided.
const TOLD_APART: f64 = 1.28;
const MAX_LEVELS: usize = 10;

/// Positive when more of the metric is better.
fn sign(target: &Target) -> f64 {
    if target.bound == Bound::AtLeast { 1.0 } else { -1.0 }
}

/// How far the best guess is past the target, as a share of the target.
fn margin(target: &Target, estimate: &Estimate) -> f64 {
    sign(target) * (estimate.value() - target.value) / target.value.abs().max(f64::MIN_POSITIVE)
}

/// The size whose worst target is nearest to being met. Chances would not do: far from the target they favour ignorance.
pub(crate) fn closest_miss<'a>(all: &'a [Judged], targets: &[Target]) -> Option<&'a Judged> {
    let worst = |judged: &Judged| {
        targets
            .iter()
            .zip(&judged.estimates)
            .map(|(target, estimate)| margin(target, estimate))
            .fold(f64::INFINITY, f64::min)
    };
    let is_possible = |judged: &Judged| judged.candidate.ruled_out_by.is_none();
    all.iter().max_by(|a, b| {
        is_possible(a)
            .cmp(&is_possible(b))
            .then(worst(a).total_cmp(&worst(b)))
            .then(b.candidate.cost.total_cmp(&a.candidate.cost))
    })
}

/// The resource, chosen or given, to which the weakest target responds most.
pub(super) fn binding(judge: &Judge<'_>, focus: &Judged) -> Result<Option<String>, SizingError> {
    if focus.candidate.ruled_out_by == Some(Status::Oom) {
        let memory = judge.space.dimensions.iter().find(|of| of.resource == Some(Resource::Memory));
        return Ok(memory.map(|dimension| dimension.name.clone()));
    }
    let pairs = judge.targets.iter().zip(&focus.estimates);
    let by_weakness = |a: &(&Target, &Estimate), b: &(&Target, &Estimate)| {
        a.0.chance(a.1).total_cmp(&b.0.chance(b.1)).then(margin(a.0, a.1).total_cmp(&margin(b.0, b.1)))
    };
    let Some((target, estimate)) = pairs.min_by(by_weakness) else { return Ok(None) };
    let mut best = (MIN_ELASTICITY, None);
    for (input, dimension) in
        judge.space.dimensions.iter().enumerate().filter(|(_, dimension)| dimension.resource.is_some())
    {
        let (Some(amount), Some((low, high))) = (focus.candidate.point[input].number(), dimension.measured)
        else {
            continue;
        };
        // A cliff below is no gain above, so the probe goes down only from the top of what was measured.
        let top = (amount * PROBE).clamp(low * dimension.factor, high * dimension.factor);
        let ends = [(top / PROBE).max(low * dimension.factor), top];
        if ends[0] <= 0.0 || ends[1] <= ends[0] {
            continue;
        }
        let points = ends.map(|end| {
            let mut point = focus.candidate.point.clone();
            point[input] = Value::Number(end);
            point
        });
        let around = judge.estimate(&target.metric, &points)?;
        let gain = sign(target) * (around[1].value() - around[0].value()) / estimate.value().abs();
        let elasticity = gain / (ends[1] / ends[0]).ln();
        if elasticity > best.0 {
            best = (elasticity, Some(dimension.name.clone()));
        }
    }
    Ok(best.1)
}

pub(super) fn neighbours(judge: &Judge<'_>, focus: &Judged) -> Result<Vec<Neighbour>, SizingError> {
    let space = judge.space;
    let (mut moves, mut candidates) = (Vec::new(), Vec::new());
    for (input, dimension) in
        space.dimensions.iter().enumerate().filter(|(_, dimension)| !space.is_supplied(dimension))
    {
        let Some(amount) = focus.candidate.values[input].number() else { continue };
        let allowed = || dimension.values.iter().filter_map(Value::number);
        for (step, next) in
            [(-1, allowed().rfind(|&value| value < amount)), (1, allowed().find(|&value| value > amount))]
        {
            let Some(next) = next else { continue };
            let mut values = focus.candidate.values.clone();
            values[input] = Value::Number(next);
            moves.push((dimension.name.clone(), step));
            candidates.push(space.candidate(values, focus.candidate.machine));
        }
    }
    let neighbour = |((input, step), judged): ((String, i8), Judged)| {
        let differs = |(a, b): (&Estimate, &Estimate)| {
            (a.centre - b.centre).abs() > TOLD_APART * a.uncertainty.max(b.uncertainty)
        };
        let distinguishable = judged.candidate.ruled_out_by.is_some()
            || judged.estimates.iter().zip(&focus.estimates).any(differs);
        Neighbour { input, step, distinguishable, size: judge.describe(&judged) }
    };
    Ok(moves.into_iter().zip(judge.judge(candidates)?).map(neighbour).collect())
}

/// The sizes that no cheaper one beats on the first target's metric, among those that meet the other targets.
pub(super) fn frontier(judge: &Judge<'_>, all: &[Judged], confidence: f64) -> Vec<Level> {
    let Some((first, others)) = judge.targets.split_first() else { return Vec::new() };
    let assured = |judged: &Judged| {
        let others: f64 = others
            .iter()
            .zip(&judged.estimates[1..])
            .map(|(target, estimate)| target.chance(estimate))
            .product();
        let needed = Some(confidence / others)
            .filter(|needed| *needed < 1.0 && judged.candidate.ruled_out_by.is_none())?;
        Some(judged.estimates[0].typical_quantile(if first.bound == Bound::AtLeast {
            1.0 - needed
        } else {
            needed
        }))
    };
    let mut by_cost: Vec<&Judged> = all.iter().collect();
    by_cost.sort_by(|a, b| a.candidate.cost.total_cmp(&b.candidate.cost));
    let mut levels: Vec<(f64, &Judged)> = Vec::new();
    for judged in by_cost {
        // The best guess bounds what can be assured, and costs far less to compute.
        let beats = |level: f64| levels.last().is_none_or(|last| sign(first) * (level - last.0) > 0.0);
        if let Some(level) = (confidence < 0.5 || beats(judged.estimates[0].value()))
            .then(|| assured(judged))
            .flatten()
            .filter(|&level| beats(level))
        {
            levels.pop_if(|last| last.1.candidate.cost == judged.candidate.cost);
            levels.push((level, judged));
        }
    }
    let shown = levels.len().min(MAX_LEVELS);
    let evenly = (0..shown).map(|index| levels[index * (levels.len() - 1) / (shown - 1).max(1)]);
    evenly.map(|(assured, judged)| Level { assured, size: judge.describe(judged) }).collect()
}

pub(super) fn surface(space: &Space<'_>, all: &[Judged], focus: &Judged) -> Option<Surface> {
    let is_open = |&input: &usize| {
        space.dimensions[input].measured.is_some() && space.dimensions[input].values.len() > 1
    };
    let inputs: Vec<usize> = (0..space.dimensions.len()).filter(is_open).take(2).collect();
    let amounts = |values: &[Value], in_model_units: bool| -> Option<Vec<f64>> {
        let factor = |input: usize| if in_model_units { space.dimensions[input].factor } else { 1.0 };
        inputs.iter().map(|&input| Some(values[input].number()? / factor(input))).collect()
    };
    let slice = all.iter().filter(|judged| judged.candidate.differs_only_in(&focus.candidate, &inputs));
    (!inputs.is_empty()).then(|| Surface {
        names: inputs.iter().map(|&input| space.dimensions[input].name.clone()).collect(),
        candidates: slice
            .filter_map(|judged| Some((amounts(&judged.candidate.values, false)?, judged.confidence)))
            .collect(),
        runs: space
            .runs
            .rows
            .iter()
            .filter_map(|run| Some((amounts(&run.inputs, true)?, run.status)))
            .collect(),
    })
}
