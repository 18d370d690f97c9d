//! The length of time that a rate counts per.

use super::parse_duration;

/// Each period's length in seconds, the ending that it gives a name, and the words for it.
const PERIODS: [(f64, &str, &[&str]); 4] = [
    (1.0, "_per_s", &["s", "sec", "secs", "second"]),
    (60.0, "_per_min", &["m", "min", "minute"]),
    (3600.0, "_per_hour", &["h", "hr", "hour"]),
    (86_400.0, "_per_day", &["d", "day"]),
];
const PER_SECOND: [&str; 11] =
    ["rps", "qps", "tps", "eps", "pps", "iops", "bps", "kbps", "mbps", "gbps", "mibps"];
const PER_MINUTE: [&str; 4] = ["rpm", "qpm", "tpm", "opm"];

/// The seconds that a canonical name counts per, if it is a rate: 60 for `req/min`, `jobs_per_minute` and `rpm`.
pub fn rate_period(name: &str) -> Option<f64> {
    let of_word = |word: &str| PERIODS.iter().find(|period| period.2.contains(&word)).map(|period| period.0);
    let spelled = name.replace('/', "_per_");
    let words: Vec<&str> = spelled.split('_').filter(|word| !word.is_empty()).collect();
    (0..words.len()).rev().find_map(|at| match words[at] {
        word if at > 0 && words[at - 1] == "per" => {
            let length = || parse_duration(word).ok().filter(|&seconds| seconds > 0);
            of_word(word).or_else(|| length().map(|seconds| seconds as f64))
        }
        word if PER_SECOND.contains(&word) => Some(1.0),
        word if PER_MINUTE.contains(&word) => Some(60.0),
        // `RequestsPerMinute` has lost its capitals. A single letter would match `helpers`.
        word => {
            word.rsplit_once("per").filter(|(_, period)| period.len() > 1).and_then(|pair| of_word(pair.1))
        }
    })
}

/// The ending that says the same as a canonical name's rate: `_per_min` for `req/min`.
pub fn rate_ending(name: &str) -> Option<&'static str> {
    let seconds = rate_period(name)?;
    PERIODS.iter().find(|period| period.0 == seconds).map(|period| period.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_rate_give_its_period() {
        for (name, period) in [
            ("ops_per_s", Some(1.0)),
            ("read_iops", Some(1.0)),
            ("req/min", Some(60.0)),
            ("requestsperminute", Some(60.0)),
            ("orders_per_hr_eu", Some(3600.0)),
            ("hits_per_5m", Some(300.0)),
            ("prod/search", None),
            ("memory_gib_per_node", None),
            ("helpers", None),
            ("cpu_min", None),
        ] {
            assert_eq!(rate_period(name), period, "{name}");
        }
    }
}
