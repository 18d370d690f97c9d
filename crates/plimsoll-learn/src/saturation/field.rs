//! A Gaussian process over the sites, with a few kernels among which the observations choose.

use nalgebra::DMatrix;

use crate::cholesky::inverse_factor;

/// The deviations of the part of a field that each feature makes alone, and of the part that they make together.
/// Some capacities are nearly a product of powers, and some have a sharp corner where another limit takes over.
const CAPACITY_KERNELS: [(f64, f64); 4] = [(0.1, 0.02), (0.25, 0.03), (0.25, 0.12), (0.4, 0.35)];
const LEVEL_KERNELS: [(f64, f64); 2] = [(0.08, 0.03), (0.4, 0.3)];
/// The deviation of a field's overall height, which is all but unknown.
const HEIGHT: f64 = 2.5;
/// The deviation of what is a site's own.
const OWN: f64 = 0.01;
/// How far apart features must be for their effects to differ: for a logarithm, a factor of three or four.
const LENGTH_SCALE: f64 = 1.3;

/// What is assumed about a feature before any observation.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Feature {
    /// A number, with the mean and deviation of the slopes against it.
    Number {
        /// Of the capacity.
        capacity: (f64, f64),
        /// Of the level of response.
        level: (f64, f64),
    },
    /// A label, of which any two are far apart.
    Category,
}

/// The sites' covariance under one kernel.
#[derive(Debug, Clone)]
struct Kernel {
    deviations: (f64, f64),
    /// The lower Cholesky factor, and its inverse.
    factor: DMatrix<f64>,
    whitener: DMatrix<f64>,
    precision: DMatrix<f64>,
    /// Half the log of the determinant.
    log_volume: f64,
}

#[derive(Debug, Clone)]
pub(super) struct Field {
    /// For each feature, the prior of its slope, or `None` for a category.
    slopes: Vec<Option<(f64, f64)>>,
    sites: Vec<Vec<f64>>,
    /// The mean at the first site.
    height: f64,
    means: Vec<f64>,
    kernels: Vec<Kernel>,
}

/// The field at one point, given its values at the sites.
pub(super) struct Conditional {
    offset: f64,
    weights: Vec<f64>,
    deviation: f64,
}

impl Conditional {
    pub(super) fn value(&self, at_sites: &[f64], deviate: f64) -> f64 {
        self.offset + dot(&self.weights, at_sites.iter().copied()) + self.deviation * deviate
    }
}

fn dot(weights: &[f64], values: impl Iterator<Item = f64>) -> f64 {
    weights.iter().zip(values).map(|(weight, value)| weight * value).sum()
}

/// Matern 3/2.
fn correlation(distance: f64) -> f64 {
    let scaled = 3f64.sqrt() * distance / LENGTH_SCALE;
    (1.0 + scaled) * (-scaled).exp()
}

impl Field {
    pub(super) fn of_capacity(features: &[Feature], sites: &[Vec<f64>], height: f64) -> Option<Self> {
        let slope = |feature: &Feature| match feature {
            Feature::Number { capacity, .. } => Some(*capacity),
            Feature::Category => None,
        };
        Self::new(features.iter().map(slope).collect(), sites, height, &CAPACITY_KERNELS)
    }

    pub(super) fn of_level(features: &[Feature], sites: &[Vec<f64>]) -> Option<Self> {
        let slope = |feature: &Feature| match feature {
            Feature::Number { level, .. } => Some(*level),
            Feature::Category => None,
        };
        Self::new(features.iter().map(slope).collect(), sites, 0.0, &LEVEL_KERNELS)
    }

    fn new(
        slopes: Vec<Option<(f64, f64)>>,
        sites: &[Vec<f64>],
        height: f64,
        kernels: &[(f64, f64)],
    ) -> Option<Self> {
        let mut field =
            Self { slopes, sites: sites.to_vec(), height, means: Vec::new(), kernels: Vec::new() };
        field.means = sites.iter().map(|site| field.mean(site)).collect();
        for &deviations in kernels {
            let entry = |row: usize, column: usize| field.covariance(deviations, &sites[row], &sites[column]);
            let covariance = DMatrix::from_fn(sites.len(), sites.len(), entry);
            let factor = covariance.clone().cholesky()?.unpack();
            let whitener = inverse_factor(covariance)?;
            let log_volume = factor.diagonal().iter().map(|entry| entry.ln()).sum();
            let precision = whitener.tr_mul(&whitener);
            field.kernels.push(Kernel { deviations, factor, whitener, precision, log_volume });
        }
        Some(field)
    }

    fn mean(&self, point: &[f64]) -> f64 {
        let offsets = point.iter().zip(&self.sites[0]).map(|(value, origin)| value - origin);
        let rises = self.slopes.iter().zip(offsets).filter_map(|(slope, offset)| Some((*slope)?.0 * offset));
        self.height + rises.sum::<f64>()
    }

    fn covariance(&self, (alone, together): (f64, f64), one: &[f64], other: &[f64]) -> f64 {
        let (mut sum, mut squared_distance) = (HEIGHT * HEIGHT, 0.0);
        for (index, slope) in self.slopes.iter().enumerate() {
            let origin = self.sites[0][index];
            let distance = match slope {
                Some((_, deviation)) => {
                    sum += deviation * deviation * (one[index] - origin) * (other[index] - origin);
                    (one[index] - other[index]).abs()
                }
                None => 2.0 * LENGTH_SCALE * f64::from(one[index] != other[index]),
            };
            sum += alone * alone * correlation(distance);
            squared_distance += distance * distance;
        }
        let own = if squared_distance == 0.0 { OWN * OWN } else { 0.0 };
        sum + together * together * correlation(squared_distance.sqrt()) + own
    }

    pub(super) fn kernel_count(&self) -> usize {
        self.kernels.len()
    }

    fn residuals<'a>(&'a self, values: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        values.iter().zip(&self.means).map(|(value, mean)| value - mean)
    }

    /// The log of the prior density of the sites' `values`, but for a constant.
    pub(super) fn log_density(&self, kernel: usize, values: &[f64]) -> f64 {
        let Kernel { precision, log_volume, .. } = &self.kernels[kernel];
        let columns = precision.as_slice().chunks(values.len()).zip(self.residuals(values));
        let squares: f64 = columns.map(|(column, own)| own * dot(column, self.residuals(values))).sum();
        -0.5 * squares - log_volume
    }

    /// What adding `change` to one site's value adds to that.
    pub(super) fn gain(&self, kernel: usize, values: &[f64], site: usize, change: f64) -> f64 {
        let column = &self.kernels[kernel].precision.as_slice()[site * values.len()..][..values.len()];
        -change * (dot(column, self.residuals(values)) + 0.5 * change * column[site])
    }

    /// How the sites' values move together: what one site leaves unknown, and its effect on the later ones.
    pub(super) fn direction(&self, kernel: usize, site: usize) -> &[f64] {
        &self.kernels[kernel].factor.as_slice()[site * self.sites.len()..][..self.sites.len()]
    }

    /// One for each kernel (Rasmussen and Williams, 2006, equation 2.19).
    pub(super) fn conditionals(&self, point: &[f64]) -> Vec<Conditional> {
        let conditional = |kernel: &Kernel| {
            let between =
                |site: usize, _: usize| self.covariance(kernel.deviations, point, &self.sites[site]);
            let whitened = &kernel.whitener * DMatrix::from_fn(self.sites.len(), 1, between);
            let weights = kernel.whitener.tr_mul(&whitened).as_slice().to_vec();
            let variance = self.covariance(kernel.deviations, point, point) - whitened.norm_squared();
            let offset = self.mean(point) - dot(&weights, self.means.iter().copied());
            Conditional { offset, weights, deviation: variance.max(0.0).sqrt() }
        };
        self.kernels.iter().map(conditional).collect()
    }
}
