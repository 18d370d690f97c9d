//! Autoregression from autocorrelations: the Yule-Walker equations, by the Levinson-Durbin recursion.

/// For each lead up to `leads`, the weights of the latest values, newest first, that forecast a series of mean zero.
///
/// `correlations` start at lag zero, and there is a weight for each of the others.
pub fn autoregression(correlations: &[f64], leads: usize) -> Vec<Vec<f64>> {
    let Some((&variance, lagged)) = correlations.split_first() else { return vec![Vec::new(); leads] };
    let (mut first, mut error): (Vec<f64>, f64) = (Vec::new(), variance);
    for (order, correlation) in lagged.iter().enumerate() {
        let explained: f64 = first.iter().zip(lagged[..order].iter().rev()).map(|(a, b)| a * b).sum();
        // Where nothing is left to explain, rounding would decide.
        let partial =
            if error > 1e-12 * variance { ((correlation - explained) / error).clamp(-1.0, 1.0) } else { 0.0 };
        first =
            first.iter().zip(first.iter().rev()).map(|(own, mirrored)| own - partial * mirrored).collect();
        first.push(partial);
        error *= 1.0 - partial * partial;
    }
    let next = |weights: &Vec<f64>| {
        let older = weights.iter().skip(1).chain([&0.0]);
        Some(first.iter().zip(older).map(|(own, older)| weights[0] * own + older).collect())
    };
    std::iter::successors(Some(first.clone()), next).take(leads).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recovers_a_process_of_order_two() {
        // x[t] = 0.5 x[t-1] + 0.25 x[t-2] has these correlations, and two steps on it weighs 0.5 and 0.125.
        let found = autoregression(&[1.0, 2.0 / 3.0, 7.0 / 12.0, 11.0 / 24.0], 2).concat();
        let expected = [0.5, 0.25, 0.0, 0.5, 0.125, 0.0];
        assert!(
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-12),
            "{found:?}"
        );
    }
}
