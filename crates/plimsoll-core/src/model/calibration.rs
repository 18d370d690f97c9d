//! How far to trust a prediction, learned from held-out errors.
//!
//! A configuration's error is taken to follow Student's t. Its squared scale is a multiple of the methods' own
//! variance, which grows where runs are sparse, plus a part that no input explains. Both are fitted by likelihood,
//! raised where nearby errors were large, and finally scaled so that nine held-out runs in ten lie in their 90% interval.

use plimsoll_learn::gp::Belief;
use plimsoll_learn::stats::weighted_mean;
use plimsoll_learn::transform::Scaling;
use plimsoll_learn::{ColumnKind, stats};

use super::sample::{Configuration, thinned};
use super::trial::Validation;
use super::{Estimate, Scale};

/// The level at which intervals are made to hold. The fitted tails carry that to other levels.
pub(super) const LEVEL: f64 = 0.9;
/// Without repeats, noise between runs cannot be told from lack of fit at a size, which more runs would not average
/// away. This share of the unexplained variance is then counted as uncertainty about the typical run. It is about what
/// remains of pure noise in the median of three runs, which is how one would check a size.
const LACK_OF_FIT_SHARE: f64 = 0.35;
const FREEDOMS: [f64; 4] = [3.0, 5.0, 10.0, 30.0];
/// The prior deviations of the logarithms of the two fitted variances.
const MULTIPLE_DEVIATION: f64 = 0.6;
const UNEXPLAINED_DEVIATION: f64 = 2.0;
/// The most held-out configurations that are kept, since each prediction visits them all.
const MAX_LANDMARKS: usize = 400;
/// A neighbourhood reaches about this many landmarks, and the whole table counts for this many more.
const NEIGHBOURS: usize = 4;
const WHOLE_TABLE_WEIGHT: f64 = 5.0;
/// The scaling to the level is trusted by half with this many configurations.
const HALF_TRUST: f64 = 15.0;
/// No error is taken to be smaller than this share of the metric.
const PRECISION: f64 = 1e-6;

/// A held-out configuration.
#[derive(Debug, Clone)]
pub(super) struct Landmark {
    pub position: Vec<f64>,
    pub weight: f64,
    /// Its squared error over the expected one, tempered so that the mean is near 1 however heavy the tails.
    pub variance_ratio: f64,
    /// The variance of its repeats.
    pub scatter: Option<f64>,
}

/// What the landmarks around a point say.
struct Neighbourhood {
    squared_distance: f64,
    variance_ratio: f64,
    run_variance: f64,
}

#[derive(Debug, Clone)]
pub(super) struct Calibration {
    pub scale: Scale,
    /// How each numeric column is standardised for measuring distances.
    pub axes: Vec<Option<Scaling>>,
    pub landmarks: Vec<Landmark>,
    pub squared_bandwidth: f64,
    /// For methods that give no variance, the variance per squared distance from the nearest landmark.
    pub distance_variance: f64,
    pub multiple: f64,
    pub unexplained: f64,
    /// The usual variance between repeats, if there were enough to tell.
    pub run_variance: Option<f64>,
    pub freedom: f64,
    pub widening: f64,
}

/// One held-out error.
struct Residual {
    squared: f64,
    weight: f64,
    /// The variances of the prediction, and of the measurement as far as repeats show.
    stated: f64,
    known: f64,
}

impl Calibration {
    /// Also gives an estimate for each tested configuration that owes nothing to its own runs.
    pub(super) fn learn(validation: &Validation, held_out: &[Belief], seed: u64) -> (Self, Vec<Estimate>) {
        let tested: Vec<&Configuration> =
            validation.tested.iter().map(|&at| &validation.sample.configurations[at]).collect();
        let kept = thinned((0..tested.len()).collect(), MAX_LANDMARKS, seed);
        let mut calibration =
            Self::laid_out(validation, &kept.iter().map(|&at| tested[at]).collect::<Vec<_>>());

        let known = validation.sample.pooled(&validation.tested).variances;
        let residual = |&at: &usize| Residual {
            squared: (tested[at].centre - held_out[at].mean).powi(2),
            weight: tested[at].weight,
            stated: held_out[at].variance,
            known: known[at],
        };
        let mut residuals: Vec<Residual> = kept.iter().map(residual).collect();
        let size = stats::mean(&tested.iter().map(|of| of.centre.abs()).collect::<Vec<_>>());
        let least =
            (PRECISION * if calibration.scale == Scale::Log || size == 0.0 { 1.0 } else { size }).powi(2);
        let usual =
            stats::weighted_quantile(residuals.iter().map(|of| (of.squared, of.weight)).collect(), 0.68);
        let usual = usual.max(least).max(f64::MIN_POSITIVE.sqrt());
        if held_out.iter().all(|belief| belief.variance == 0.0) {
            calibration.state_by_distance(&mut residuals, usual);
        }
        calibration.fit_variances(&residuals, usual);

        let estimates = |calibration: &Self| -> Vec<Estimate> {
            tested
                .iter()
                .zip(held_out)
                .map(|(of, &belief)| calibration.estimate_without(&of.point, belief, true))
                .collect()
        };
        calibration.widening = widening(&tested, &estimates(&calibration));
        let estimates = estimates(&calibration);
        (calibration, estimates)
    }

    /// The landmarks and the distances between them, with no errors yet.
    fn laid_out(validation: &Validation, kept: &[&Configuration]) -> Self {
        let points = validation.sample.points(&validation.tested);
        let axis = |(column, kind)| {
            (kind == ColumnKind::Number).then(|| Scaling::standardising(&points.column(column)))
        };
        let mut calibration = Self {
            scale: validation.sample.scale,
            axes: validation.sample.features.kinds().into_iter().enumerate().map(axis).collect(),
            landmarks: Vec::new(),
            squared_bandwidth: 1.0,
            distance_variance: 0.0,
            multiple: 1.0,
            unexplained: 0.0,
            run_variance: validation.sample.run_variance(&validation.tested),
            freedom: f64::from(u8::MAX),
            widening: 1.0,
        };
        let scatter_cap = stats::quantile(&kept.iter().filter_map(|of| of.scatter).collect::<Vec<_>>(), 0.95);
        let landmark = |of: &&Configuration| Landmark {
            position: calibration.position(&of.point),
            weight: of.weight,
            variance_ratio: 1.0,
            scatter: of.scatter.map(|scatter| scatter.min(scatter_cap)),
        };
        calibration.landmarks = kept.iter().map(landmark).collect();
        let bandwidth = |from: &Landmark| {
            let distances = calibration
                .landmarks
                .iter()
                .map(|to| calibration.squared_distance(&from.position, &to.position));
            stats::sorted(&distances.collect::<Vec<_>>())[NEIGHBOURS.min(kept.len() - 1)]
        };
        calibration.squared_bandwidth =
            stats::median(&calibration.landmarks.iter().map(bandwidth).collect::<Vec<_>>()).max(PRECISION);
        calibration
    }

    fn position(&self, point: &[f64]) -> Vec<f64> {
        self.axes
            .iter()
            .zip(point)
            .map(|(axis, &value)| axis.map_or(value, |axis| axis.apply(value)))
            .collect()
    }

    fn squared_distance(&self, from: &[f64], to: &[f64]) -> f64 {
        let gaps = self.axes.iter().zip(from.iter().zip(to));
        gaps.map(|(axis, (a, b))| if axis.is_some() { (a - b) * (a - b) } else { 2.0 * f64::from(a != b) })
            .sum()
    }

    fn around(&self, position: &[f64], without_itself: bool) -> Neighbourhood {
        let mut nearest = f64::INFINITY;
        let (mut variance_ratio, mut weight) = (WHOLE_TABLE_WEIGHT, WHOLE_TABLE_WEIGHT);
        let (mut scatter, mut repeated) = (self.run_variance.unwrap_or(0.0), 1.0);
        for landmark in &self.landmarks {
            let distance = self.squared_distance(position, &landmark.position);
            if without_itself && distance == 0.0 {
                continue;
            }
            nearest = nearest.min(distance);
            let closeness = 2.0 * landmark.weight / (1.0 + (distance / self.squared_bandwidth).powi(3));
            (variance_ratio, weight) =
                (variance_ratio + closeness * landmark.variance_ratio, weight + closeness);
            if let Some(own) = landmark.scatter {
                (scatter, repeated) = (scatter + closeness * own, repeated + closeness);
            }
        }
        let squared_distance = if nearest.is_finite() { nearest } else { 0.0 };
        Neighbourhood {
            squared_distance,
            variance_ratio: variance_ratio / weight,
            run_variance: scatter / repeated,
        }
    }

    /// Stands in for the variance of a method that gives none. At the usual distance it is a third of the usual error.
    fn state_by_distance(&mut self, residuals: &mut [Residual], usual: f64) {
        let distances: Vec<f64> =
            self.landmarks.iter().map(|of| self.around(&of.position, true).squared_distance).collect();
        self.distance_variance = usual / 3.0 / stats::mean(&distances).max(PRECISION);
        residuals
            .iter_mut()
            .zip(distances)
            .for_each(|(residual, distance)| residual.stated = self.distance_variance * distance);
    }

    /// Finds the most probable multiple, unexplained variance and tails on a grid, and then each
    /// landmark's variance ratio.
    fn fit_variances(&mut self, residuals: &[Residual], usual: f64) {
        let variance = |residual: &Residual, multiple: f64, unexplained: f64| {
            multiple * residual.stated + unexplained + residual.known
        };
        let mut least_loss = f64::INFINITY;
        for freedom in FREEDOMS {
            let peak = ((stats::student_chance(1e-3, freedom) - 0.5) / 1e-3).ln();
            for log_multiple in (-6..=8).map(|step| f64::from(step) / 4.0) {
                for log_share in (-48..=16).map(|step| f64::from(step) / 8.0) {
                    let (multiple, unexplained) = (log_multiple.exp(), usual * log_share.exp());
                    let misfit = |residual: &Residual| {
                        let variance = variance(residual, multiple, unexplained);
                        let tail = (freedom + 1.0) * (residual.squared / variance / freedom).ln_1p();
                        residual.weight * ((variance.ln() + tail) / 2.0 - peak)
                    };
                    let prior = (log_multiple / MULTIPLE_DEVIATION).powi(2)
                        + ((log_share + 1.0) / UNEXPLAINED_DEVIATION).powi(2);
                    let loss = residuals.iter().map(misfit).sum::<f64>() + prior / 2.0;
                    if loss < least_loss {
                        (least_loss, self.multiple, self.unexplained, self.freedom) =
                            (loss, multiple, unexplained, freedom);
                    }
                }
            }
        }
        for (landmark, residual) in self.landmarks.iter_mut().zip(residuals) {
            let squared = residual.squared / variance(residual, self.multiple, self.unexplained);
            landmark.variance_ratio = (self.freedom + 1.0) * squared / (self.freedom + squared);
        }
        // A scale that was learned from few errors is itself uncertain, which makes the tails heavier.
        self.freedom =
            self.freedom.min(residuals.iter().map(|residual| residual.weight).sum::<f64>() - 1.0).max(2.0);
    }

    /// The estimate at a point where the methods believe `belief`.
    pub(super) fn estimate(&self, point: &[f64], belief: Belief) -> Estimate {
        self.estimate_without(point, belief, false)
    }

    fn estimate_without(&self, point: &[f64], belief: Belief, without_itself: bool) -> Estimate {
        let near = self.around(&self.position(point), without_itself);
        let stated = belief.variance + self.distance_variance * near.squared_distance;
        let unexplained = near.variance_ratio * self.unexplained;
        let (lack_of_fit, noise) = match self.run_variance {
            Some(_) => (unexplained, near.run_variance),
            None => (LACK_OF_FIT_SHARE * unexplained, (1.0 - LACK_OF_FIT_SHARE) * unexplained),
        };
        Estimate {
            scale: self.scale,
            centre: belief.mean,
            uncertainty: self.widening * (near.variance_ratio * self.multiple * stated + lack_of_fit).sqrt(),
            noise: self.widening * noise.sqrt(),
            freedom: self.freedom,
        }
    }
}

/// The factor that makes the intervals hold their level on the held-out runs, as in conformal prediction.
fn widening(tested: &[&Configuration], estimates: &[Estimate]) -> f64 {
    let mut scores = Vec::new();
    for (configuration, estimate) in tested.iter().zip(estimates) {
        let score = |value| {
            (estimate.scale.apply(value) - estimate.centre).abs() / estimate.uncertainty.hypot(estimate.noise)
        };
        scores.extend(
            configuration
                .runs
                .iter()
                .map(|run| (score(run.value), run.weight / configuration.runs.len() as f64)),
        );
    }
    let count = tested.len() as f64 * weighted_mean(tested.iter().map(|of| (of.weight, 1.0)));
    let needed = stats::weighted_quantile(scores, LEVEL * (count + 1.0) / count);
    let factor = needed / stats::student_quantile(LEVEL.midpoint(1.0), estimates[0].freedom);
    factor.clamp(0.5, 10.0).powf(count / (count + HALF_TRUST))
}
