//! Numbers that people can read.

use super::ParseError;

fn to_digits(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// Removes the dust of binary arithmetic: `0.1 + 0.2` becomes `0.3`.
pub fn tidy(value: f64) -> f64 {
    to_digits(value, 13)
}

/// Reads a share from 0 to 1, written `0.05` or `5%`.
pub fn parse_fraction(text: &str) -> Result<f64, ParseError> {
    let (number, whole) = text.trim().strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().parse().ok().map(|number: f64| tidy(number / whole));
    share.filter(|share| (0.0..=1.0).contains(share)).ok_or_else(|| not_a_share(text))
}

/// As [`parse_fraction`], for a chance that is neither 0 nor 1.
pub fn parse_share(text: &str) -> Result<f64, ParseError> {
    Some(parse_fraction(text)?).filter(|share| *share > 0.0 && *share < 1.0).ok_or_else(|| not_a_share(text))
}

fn not_a_share(text: &str) -> ParseError {
    ParseError(format!("{text:?} is not between 0 and 1; write it like 0.9 or 90%"))
}

/// Four significant digits, or the whole part if that is longer, with commas between thousands.
pub fn readable(value: f64) -> String {
    let size = value.abs();
    if size == 0.0 || !value.is_finite() {
        return (value + 0.0).to_string();
    }
    if !(1e-6..1e15).contains(&size) {
        return format!("{:e}", to_digits(value, 4));
    }
    if size < 999.95 {
        return to_digits(value, 4).to_string();
    }
    let mut text = format!("{size:.0}");
    for position in (1..=text.len() - 3).rev().step_by(3) {
        text.insert(position, ',');
    }
    if value < 0.0 { format!("-{text}") } else { text }
}

/// Some twenty round values from `low` to `high`, both included.
///
/// A wide range is divided by ratio, since a step of 100 is too coarse at 64 and too fine at 8,000.
/// With `binary`, as for memory, round means a multiple of a power of two.
pub fn round_values(low: f64, high: f64, binary: bool) -> Vec<f64> {
    const INTERVALS: u32 = 20;
    const WIDE_RATIO: f64 = 16.0;
    let round_step = |rough: f64| {
        if binary {
            return rough.log2().round().exp2();
        }
        let decade = 10f64.powf(rough.log10().floor());
        let multiple = [(1.5, 1.0), (3.5, 2.0), (7.5, 5.0)].iter().find(|(below, _)| rough < below * decade);
        decade * multiple.map_or(10.0, |pair| pair.1)
    };
    let mut values = vec![low, high];
    if low > 0.0 && high / low > WIDE_RATIO {
        let ratio = (high / low).powf(1.0 / f64::from(INTERVALS));
        for index in 1..INTERVALS {
            let rough = low * ratio.powf(f64::from(index));
            let step = round_step(rough * (ratio - 1.0).min(1.0) / 2.0);
            values.push(tidy((rough / step).round() * step));
        }
    } else if high > low {
        let step = round_step((high - low) / f64::from(INTERVALS));
        values.extend((0..=2 * INTERVALS).map(|index| tidy(((low / step).ceil() + f64::from(index)) * step)));
    }
    values.retain(|value| (low..=high).contains(value));
    values.sort_by(f64::total_cmp);
    values.dedup();
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_shown_briefly() {
        let shown = [0.1 + 0.2, 12.3456, 999.99, -1_234_567.8, 0.0, 1e-9].map(readable);
        assert_eq!(shown, ["0.3", "12.35", "1,000", "-1,234,568", "0", "1e-9"]);
    }

    #[test]
    fn ranges_are_divided_into_round_values() {
        assert_eq!(round_values(0.1, 1.0, false)[..5], [0.1, 0.15, 0.2, 0.25, 0.3]);
        assert_eq!(round_values(64.0, 512.0, true)[..3], [64.0, 80.0, 96.0]);
        assert_eq!(round_values(3.0, 3.0, false), [3.0]);
        let wide = round_values(128.0, 16384.0, true);
        assert!((15..=25).contains(&wide.len()) && wide.iter().all(|value| value % 16.0 == 0.0), "{wide:?}");
    }
}
