//! A cluster in words, from how its median user differs from the median of all.

use super::features::{Feature, Profile};

/// Ratios to the median of all users that are worth a word. Rates and lengths vary more than sizes.
const FAR: f64 = 3.0;
const NOTABLE: f64 = 1.6;
/// Whatever others do, a run under half an hour is not long nor one over it short, and a working day is long.
const MIN_LONG: f64 = 1800.0;
const ALWAYS_LONG: f64 = 8.0 * 3600.0;
/// Office hours are 30% of the week.
const MOSTLY_IN_OFFICE: f64 = 0.6;
const AT_ALL_HOURS: f64 = 0.45;
const BURSTY: f64 = 0.5;
const REGULAR: f64 = -0.2;
const SAME_TIME: f64 = 0.7;
const MOSTLY_IDLE: f64 = 0.5;
/// With a lower mean, most jobs have no GPU.
const USUALLY_GPU: f64 = 0.5;

/// Such as "many short, small jobs, in office hours". `noun` is what the log's users submit.
pub(super) fn describe(cluster: &Profile, everyone: &Profile, noun: &str) -> String {
    let of = |feature: Feature| cluster[feature as usize];
    let ratio = |feature: Feature| Some(of(feature)? / everyone[feature as usize]?.max(f64::MIN_POSITIVE));
    let word = |feature, factor: f64, [low, high]: [&'static str; 2]| match ratio(feature)? {
        _ if of(feature) == everyone[feature as usize] => None,
        ratio if ratio <= 1.0 / factor => Some(low),
        ratio => (ratio >= factor).then_some(high),
    };
    let memory_per_cpu = ratio(Feature::Memory).zip(ratio(Feature::Cpu)).map(|(memory, cpu)| memory / cpu);
    let length = match word(Feature::Duration, FAR, ["short", "long"]) {
        _ if of(Feature::Duration) >= Some(ALWAYS_LONG) => Some("long"),
        word => word.filter(|&word| (word == "long") == (of(Feature::Duration) >= Some(MIN_LONG))),
    };
    let adjectives = [
        length,
        word(Feature::Cpu, NOTABLE, ["small", "large"]),
        (memory_per_cpu > Some(FAR) && ratio(Feature::Memory) > Some(NOTABLE)).then_some("memory-heavy"),
    ];
    let mut adjectives = adjectives.into_iter().flatten().collect::<Vec<_>>().join(", ");
    if adjectives.is_empty() {
        adjectives = "mid-sized".to_owned();
    }
    let submits = of(Feature::SubmissionRate) > Some(0.0);
    let words = [
        word(Feature::SubmissionRate, FAR, ["few", "many"]).filter(|_| submits),
        Some(adjectives.as_str()),
        (of(Feature::Gpu) >= Some(USUALLY_GPU)).then_some("GPU"),
        Some(noun),
    ];
    let is_below = |feature, bound| of(feature).is_some_and(|value| value < bound);
    let when = match of(Feature::OfficeHours) {
        _ if !submits => Some("already running when the log begins"),
        Some(share) if share >= MOSTLY_IN_OFFICE => Some("in office hours"),
        _ if of(Feature::Daily) >= Some(SAME_TIME) => Some("at the same time of day"),
        Some(share) if share <= AT_ALL_HOURS => Some("at all hours"),
        _ => None,
    };
    let clauses = [
        when,
        // Nearly everyone submits in bursts, so it is said only of those who do so more.
        (of(Feature::Burstiness) >= Some(BURSTY) && ratio(Feature::Burstiness) > Some(1.0))
            .then_some("in bursts"),
        is_below(Feature::Burstiness, REGULAR).then_some("at regular intervals"),
        is_below(Feature::CpuUsed, MOSTLY_IDLE).then_some("with most of their CPU idle"),
        is_below(Feature::MemoryUsed, MOSTLY_IDLE).then_some("with most of their memory unused"),
    ];
    let subject = words.into_iter().flatten().collect::<Vec<_>>().join(" ");
    [subject.as_str()].into_iter().chain(clauses.into_iter().flatten()).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(values: &[(Feature, f64)]) -> Profile {
        Feature::ALL.map(|feature| values.iter().find(|pair| pair.0 == feature).map(|pair| pair.1))
    }

    #[test]
    fn words_follow_the_figures() {
        use Feature::*;
        let everyone = profile(&[(SubmissionRate, 2.0), (Cpu, 8.0), (Duration, 3600.0)]);
        let busy = profile(&[(SubmissionRate, 50.0), (Cpu, 1.0), (Duration, 60.0), (OfficeHours, 0.8)]);
        assert_eq!(describe(&busy, &everyone, "jobs"), "many short, small jobs, in office hours");
        let wasteful = profile(&[(SubmissionRate, 2.0), (Cpu, 64.0), (Gpu, 2.0), (CpuUsed, 0.1)]);
        assert_eq!(describe(&wasteful, &everyone, "jobs"), "large GPU jobs, with most of their CPU idle");
        assert_eq!(
            describe(&profile(&[(SubmissionRate, 2.0), (Gpu, 0.1)]), &everyone, "jobs"),
            "mid-sized jobs"
        );
        assert_eq!(describe(&everyone, &everyone, "tasks"), "mid-sized tasks");
    }
}
