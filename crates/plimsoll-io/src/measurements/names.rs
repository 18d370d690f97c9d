//! What a column's name suggests about its role.

use plimsoll_core::units::{Dimension, Resource, Unit};

use super::words::Words;
use crate::table::calendar::is_among;

const RESULT_WORDS: &str = "latency throughput runtime elapsed used usage peak util utilisation utilization errors rss throttled avg mean";
const SETTING_WORDS: &str = "offered size input batch threads clients connections concurrency limit timeout";

/// Statistics that say where results lie, and those that say how they scatter.
const LEVEL_WORDS: &str = "mean median avg average geomean p25 p50 p75 p90 p95 p98 p99 p999";
const SCATTER_WORDS: &str = "stddev stdev std sd deviation variance stderr sem iqr outliers";
/// These are statistics only beside the others: alone, `max` may be a setting.
const COMPANION_WORDS: &str = "min max minimum maximum user system sys error err ci cv mad rounds samples";
/// What a statistic may be of. With any other word, as in `mean_row_size`, it may describe the job.
const QUALIFIERS: &str = "time wall real duration latency runtime elapsed throughput response score ops rps qps \
                          tps per percent pct dev standard low high lower upper";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LikelyRole {
    Setting,
    Result,
    Neither,
}

/// Whether a benchmark tool marks the column as a parameter, as hyperfine and JMH do.
pub(super) fn is_parameter(name: &str) -> bool {
    ["parameter_", "param_", "params_"].iter().any(|prefix| name.starts_with(prefix))
}

pub(super) fn likely_role(name: &str) -> LikelyRole {
    let has = |wanted: &str| name.split('_').any(|word| is_among(word, wanted));
    let is_time = Unit::of_name(name).is_some_and(|unit| unit.dimension == Dimension::Seconds);
    if is_parameter(name) || name.starts_with("io_latency") || has(SETTING_WORDS) {
        LikelyRole::Setting
    } else if is_time || has(RESULT_WORDS) || name.ends_with("_time") {
        LikelyRole::Result
    } else if has("pct percent") {
        // A share of a CPU is as often a cap as a reading.
        LikelyRole::Neither
    } else if Resource::of_name(name).is_some() {
        LikelyRole::Setting
    } else if name.ends_with("_per_s") || name.ends_with("_per_second") {
        LikelyRole::Result
    } else {
        LikelyRole::Neither
    }
}

/// A column that sums up the repeats of a benchmark.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Statistic {
    Level,
    Scatter,
    Companion,
}

impl Statistic {
    /// The statistic that a heading names, alone or of one of the `metrics`.
    pub(super) fn of(heading: &str, metrics: &[&str]) -> Option<Self> {
        let words = Words::of(heading);
        let lists =
            [(SCATTER_WORDS, Self::Scatter), (COMPANION_WORDS, Self::Companion), (LEVEL_WORDS, Self::Level)];
        let is_explained = |word: &str| {
            lists.iter().any(|(list, _)| is_among(word, list))
                || is_among(word, QUALIFIERS)
                || Unit::of_word(word).is_some_and(|unit| unit.dimension == Dimension::Seconds)
                || word.trim_start_matches("ci").bytes().all(|byte| byte.is_ascii_digit())
                || metrics.iter().any(|metric| metric.split('_').any(|part| part == word))
        };
        let found = lists.iter().find(|(list, _)| words.has(list)).map(|pair| pair.1);
        let is_plain = words.iter().all(is_explained);
        // Whatever it is the deviation of, nobody sets one.
        found.filter(|_| is_plain || words.has("stddev stdev stderr") && !words.has("parameter param"))
    }
}
