//! The arithmetic of one network: its outputs, its loss and the loss's gradient.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

/// Rows go through the network in batches of this many vectors, so that each
/// weight is loaded once for all of them and their sums do not wait on each other.
const VECTORS: usize = 4;
const LANES: usize = 8;
const BATCH: usize = VECTORS * LANES;

/// One neuron's value for each row of a batch.
type Values<S> = [f64x8<S>; VECTORS];

/// The sizes of a network's layers. Its weights lie in one list: layer by layer,
/// neuron by neuron, the bias and then one weight for each neuron below.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Hidden layers.
    pub layers: u8,
    /// Neurons in each hidden layer.
    pub neurons: u8,
}

/// A shape, with the layers around the hidden ones.
#[derive(Clone, Copy, Debug)]
pub(super) struct Architecture {
    pub(super) inputs: usize,
    pub(super) hidden: Shape,
    /// Whether the output neuron has the activation too, or is linear.
    pub(super) bounded_output: bool,
}

/// Where one layer finds its inputs and weights, and puts its values.
#[derive(Clone, Copy)]
struct Layer {
    first_below: usize,
    first: usize,
    end: usize,
    first_weight: usize,
    activated: bool,
}

impl Layer {
    fn stride(&self) -> usize {
        self.first - self.first_below + 1
    }

    fn weights(&self) -> std::ops::Range<usize> {
        self.first_weight..self.first_weight + self.stride() * (self.end - self.first)
    }
}

/// Rows, turned so that a batch holds the values of one input together.
pub(super) struct Batches {
    rows: usize,
    width: usize,
    values: Vec<[f64; BATCH]>,
}

impl Batches {
    pub(super) fn new(rows: usize, width: usize, value: impl Fn(usize, usize) -> f64) -> Self {
        let mut values = vec![[0.0; BATCH]; rows.div_ceil(BATCH) * width];
        for row in 0..rows {
            for column in 0..width {
                values[row / BATCH * width + column][row % BATCH] = value(row, column);
            }
        }
        Self { rows, width, values }
    }

    fn count(&self) -> usize {
        self.rows.div_ceil(BATCH)
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, batch: usize, column: usize) -> Values<S> {
        let mut loaded = [f64x8::splat(simd, 0.0); VECTORS];
        let (vectors, _) = self.values[batch * self.width + column].as_chunks::<LANES>();
        for (loaded, vector) in loaded.iter_mut().zip(vectors) {
            *loaded = f64x8::load_array_ref(simd, vector);
        }
        loaded
    }
}

/// What training minimises.
pub(super) struct Objective {
    pub(super) inputs: Batches,
    /// Two columns: each row's target, and its weight.
    pub(super) targets: Batches,
    /// Errors much smaller than this count by their square, and much larger ones by
    /// their size (the pseudo-Huber loss). Infinity gives plain least squares.
    pub(super) robust_beyond: f64,
    /// The penalty on half the sum of squared weights.
    pub(super) weight_decay: f64,
}

impl Architecture {
    fn layers(&self) -> Vec<Layer> {
        let hidden = (0..self.hidden.layers).map(|_| (usize::from(self.hidden.neurons), true));
        let (mut first_below, mut first, mut first_weight) = (0, self.inputs, 0);
        let mut layers = Vec::new();
        for (size, activated) in hidden.chain([(1, self.bounded_output)]) {
            let layer = Layer { first_below, first, end: first + size, first_weight, activated };
            (first_below, first, first_weight) = (first, layer.end, layer.weights().end);
            layers.push(layer);
        }
        layers
    }

    fn neuron_count(&self) -> usize {
        self.inputs + usize::from(self.hidden.layers) * usize::from(self.hidden.neurons) + 1
    }

    pub(super) fn weight_count(&self) -> usize {
        self.layers().last().map_or(0, |layer| layer.weights().end)
    }

    /// Uniform weights, scaled so that a neuron's sum varies about as much as one input.
    pub(super) fn random_weights(&self, random: &mut fastrand::Rng) -> Vec<f64> {
        let mut weights = Vec::new();
        for layer in self.layers() {
            let limit = (3.0 / layer.stride() as f64).sqrt();
            weights.extend(layer.weights().map(|_| (2.0 * random.f64() - 1.0) * limit));
        }
        weights
    }

    /// The output for each row.
    pub(super) fn outputs(&self, weights: &[f64], inputs: &Batches) -> Vec<f64> {
        dispatch!(Level::new(), simd => self.outputs_with(simd, weights, inputs))
    }

    #[inline(always)]
    fn outputs_with<S: Simd>(&self, simd: S, weights: &[f64], inputs: &Batches) -> Vec<f64> {
        let layers = self.layers();
        let mut values = vec![[f64x8::splat(simd, 0.0); VECTORS]; self.neuron_count()];
        let mut outputs = Vec::with_capacity(inputs.count() * BATCH);
        for batch in 0..inputs.count() {
            for vector in forward(simd, &layers, weights, inputs, batch, &mut values) {
                outputs.extend(vector.to_array());
            }
        }
        outputs.truncate(inputs.rows);
        outputs
    }

    /// The loss, with its gradient by back-propagation written to `gradient`.
    pub(super) fn loss(&self, weights: &[f64], objective: &Objective, gradient: &mut [f64]) -> f64 {
        dispatch!(Level::new(), simd => self.loss_with(simd, weights, objective, gradient))
    }

    #[inline(always)]
    fn loss_with<S: Simd>(
        &self,
        simd: S,
        weights: &[f64],
        objective: &Objective,
        gradient: &mut [f64],
    ) -> f64 {
        let layers = self.layers();
        let zero = f64x8::splat(simd, 0.0);
        let mut values = vec![[zero; VECTORS]; self.neuron_count()];
        let mut blames = values.clone();
        let mut sums = vec![zero; weights.len()];
        let mut losses = zero;
        let sharpness = objective.robust_beyond.powi(-2);
        for batch in 0..objective.inputs.count() {
            let outputs = forward(simd, &layers, weights, &objective.inputs, batch, &mut values);
            let targets = objective.targets.load(simd, batch, 0);
            let shares = objective.targets.load(simd, batch, 1);
            for vector in 0..VECTORS {
                let error = outputs[vector] - targets[vector];
                let damping = (error * error * sharpness + 1.0).sqrt();
                losses += shares[vector] * error * error / (damping + 1.0);
                blames[self.neuron_count() - 1][vector] = shares[vector] * error / damping;
            }
            for layer in layers.iter().rev() {
                backward(simd, layer, weights, &values, &mut blames, &mut sums);
            }
        }
        let mut squares = 0.0;
        for ((slope, sum), weight) in gradient.iter_mut().zip(sums).zip(weights) {
            *slope = sum.reduce_sum() + objective.weight_decay * weight;
            squares += weight * weight;
        }
        losses.reduce_sum() + objective.weight_decay * squares / 2.0
    }
}

/// Fills `values` for one batch, and returns the output neuron's.
#[inline(always)]
fn forward<S: Simd>(
    simd: S,
    layers: &[Layer],
    weights: &[f64],
    inputs: &Batches,
    batch: usize,
    values: &mut [Values<S>],
) -> Values<S> {
    for (column, input) in values.iter_mut().enumerate().take(inputs.width) {
        *input = inputs.load(simd, batch, column);
    }
    for layer in layers {
        let (below, own) = values[layer.first_below..layer.end].split_at_mut(layer.stride() - 1);
        for (neuron, weights) in own.iter_mut().zip(weights[layer.weights()].chunks_exact(layer.stride())) {
            let mut sums = [f64x8::splat(simd, weights[0]); VECTORS];
            for (input, &weight) in below.iter().zip(&weights[1..]) {
                for (sum, &input) in sums.iter_mut().zip(input) {
                    *sum += input * weight;
                }
            }
            if layer.activated {
                // Elliott's activation: x / (1 + |x|).
                for sum in &mut sums {
                    *sum /= sum.abs() + 1.0;
                }
            }
            *neuron = sums;
        }
    }
    values[values.len() - 1]
}

/// Takes the loss's slope for each of a layer's values (their blames), adds to the
/// slopes for its weights, and passes the blame to the layer below.
#[inline(always)]
fn backward<S: Simd>(
    simd: S,
    layer: &Layer,
    weights: &[f64],
    values: &[Values<S>],
    blames: &mut [Values<S>],
    sums: &mut [f64x8<S>],
) {
    let (below, own) = values[layer.first_below..layer.end].split_at(layer.stride() - 1);
    let (blames_below, own_blames) = blames[layer.first_below..layer.end].split_at_mut(layer.stride() - 1);
    let sums = sums[layer.weights()].chunks_exact_mut(layer.stride());
    for ((value, blame), sums) in own.iter().zip(own_blames.iter_mut()).zip(sums) {
        if layer.activated {
            // The activation's slope, in terms of its value v, is (1 - |v|)².
            for (blame, value) in blame.iter_mut().zip(value) {
                let room = value.abs() - 1.0;
                *blame *= room * room;
            }
        }
        let [a, b, c, d] = *blame;
        sums[0] += (a + b) + (c + d);
        for (sum, input) in sums[1..].iter_mut().zip(below) {
            *sum += (a * input[0] + b * input[1]) + (c * input[2] + d * input[3]);
        }
    }
    if layer.first_weight == 0 {
        return;
    }
    for (position, blame_below) in blames_below.iter_mut().enumerate() {
        let mut total = [f64x8::splat(simd, 0.0); VECTORS];
        let outgoing = weights[layer.weights()].chunks_exact(layer.stride());
        for (blame, weights) in own_blames.iter().zip(outgoing) {
            for (total, &blame) in total.iter_mut().zip(blame) {
                *total += blame * weights[position + 1];
            }
        }
        *blame_below = total;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gradients_match_central_differences() {
        const NUDGE: f64 = 1e-6;
        let mut random = fastrand::Rng::with_seed(1);
        let table: Vec<[f64; 5]> = (0..45).map(|_| std::array::from_fn(|_| random.f64())).collect();
        for (layers, bounded_output, robust_beyond) in
            [(1, true, f64::INFINITY), (2, false, 0.1), (3, true, 0.5)]
        {
            let architecture =
                Architecture { inputs: 3, hidden: Shape { layers, neurons: 4 }, bounded_output };
            let objective = Objective {
                inputs: Batches::new(table.len(), 3, |row, column| 4.0 * table[row][column] - 2.0),
                targets: Batches::new(table.len(), 2, |row, column| table[row][3 + column]),
                robust_beyond,
                weight_decay: 0.01,
            };
            let weights = architecture.random_weights(&mut random);
            let mut gradient = vec![0.0; weights.len()];
            architecture.loss(&weights, &objective, &mut gradient);
            for (index, &slope) in gradient.iter().enumerate() {
                let loss_at = |nudge: f64| {
                    let mut weights = weights.clone();
                    weights[index] += nudge;
                    architecture.loss(&weights, &objective, &mut gradient.clone())
                };
                let measured = (loss_at(NUDGE) - loss_at(-NUDGE)) / (2.0 * NUDGE);
                assert!((measured - slope).abs() < 1e-6, "weight {index}: {slope} against {measured}");
            }
        }
    }

    #[test]
    fn one_neuron_computes_elliotts_function() {
        let architecture =
            Architecture { inputs: 1, hidden: Shape { layers: 1, neurons: 1 }, bounded_output: false };
        let inputs = Batches::new(3, 1, |row, _| [-2.0, 0.0, 1.0][row]);
        // Hidden: 1 + 2x. Output: 10 + 4h.
        assert_eq!(architecture.outputs(&[1.0, 2.0, 10.0, 4.0], &inputs), [7.0, 12.0, 13.0]);
    }
}
