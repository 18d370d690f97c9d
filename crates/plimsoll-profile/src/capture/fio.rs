//! The totals of a fio report, whose jobs may have run together or in turn.
//!
//! From version 3.36, each job has its `job_start`. Before that, the order is worked out from the
//! options. `stonewall` starts a group after the earlier ones have ended and `new_group` starts one at
//! once, but the report names neither, so the time that fio took must tell them apart.

use std::collections::BTreeSet;

use serde_json::Value;

/// What all jobs did.
pub(super) struct Totals {
    pub(super) requests: f64,
    pub(super) bytes: f64,
    /// Summed over the requests.
    pub(super) latency_ns: f64,
    pub(super) worst_p99_ns: Option<f64>,
    /// For how long at least one job was being measured.
    pub(super) seconds: f64,
}

impl Totals {
    pub(super) fn of(report: &Value) -> Option<Self> {
        let jobs = report["jobs"].as_array()?;
        let all = || jobs.iter().flat_map(directions);
        let p99 = |way: &Value| {
            ["clat_ns", "lat_ns"].iter().find_map(|kind| way[kind]["percentile"]["99.000000"].as_f64())
        };
        Some(Self {
            requests: all().filter_map(|way| way["total_ios"].as_f64()).sum(),
            bytes: all().filter_map(|way| way["io_bytes"].as_f64()).sum(),
            latency_ns: all()
                .filter_map(|way| Some(way["total_ios"].as_f64()? * way["lat_ns"]["mean"].as_f64()?))
                .sum(),
            worst_p99_ns: all().filter_map(p99).reduce(f64::max),
            seconds: covered(periods(jobs, &report["global options"])),
        })
    }
}

/// A job's figures for each kind of request. With `unified_rw_reporting`, `mixed` holds them all.
fn directions(job: &Value) -> impl Iterator<Item = &Value> {
    let names: &[&str] = if job["mixed"].is_object() { &["mixed"] } else { &["read", "write", "trim"] };
    names.iter().map(move |name| &job[name])
}

/// When a job's measurement began and ended, in seconds.
type Period = (f64, f64);

/// What decides when a job runs. Times are in seconds.
struct Timing {
    group: u64,
    /// Counted from fio's own start.
    delay: f64,
    /// The earlier jobs that its `wait_for` names.
    awaited: Vec<usize>,
    ramp: f64,
    runtime: f64,
}

fn periods(jobs: &[Value], global: &Value) -> Vec<Period> {
    // It is in whole seconds, rounded up, and leaves out the making of files.
    let elapsed =
        jobs.iter().filter_map(|job| job["elapsed"].as_f64()).reduce(f64::max).unwrap_or(f64::INFINITY);
    let timing = |(index, job): (usize, &Value)| {
        let option = |name: &str| job["job options"][name].as_str().or(global[name].as_str());
        let time = |name: &str| option(name).and_then(seconds).unwrap_or(0.0);
        let named = |name: &str| (0..index).filter(|&other| jobs[other]["jobname"] == name).collect();
        let awaited: Option<Vec<usize>> = option("wait_for").map(named);
        let longest = directions(job).filter_map(|way| way["runtime"].as_f64()).fold(0.0, f64::max) / 1e3;
        // `group_reporting` has merged it with the job that it waited for, and shows only the longer's time.
        let in_turn = job["job_runtime"].as_f64().filter(|_| awaited.as_ref().is_some_and(Vec::is_empty));
        Timing {
            group: job["groupid"].as_u64().unwrap_or(0),
            delay: time("startdelay"),
            awaited: awaited.unwrap_or_default(),
            ramp: time("ramp_time"),
            runtime: in_turn.map_or(longest, |sum| (sum / 1e3).min(elapsed).max(longest)),
        }
    };
    let timings: Vec<Timing> = jobs.iter().enumerate().map(timing).collect();
    let stated = jobs.iter().zip(&timings).map(|(job, timing)| {
        let start = job["job_start"].as_f64().filter(|&start| start > 0.0)? / 1e3;
        Some((start, start + timing.runtime))
    });
    stated.collect::<Option<_>>().unwrap_or_else(|| inferred(&timings, elapsed))
}

/// The longest order of the groups that fits in `elapsed`.
fn inferred(jobs: &[Timing], elapsed: f64) -> Vec<Period> {
    let length =
        |waiting: &BTreeSet<u64>| schedule(jobs, waiting).iter().map(|period| period.1).fold(0.0, f64::max);
    let groups: BTreeSet<u64> = jobs.iter().map(|job| job.group).collect();
    let mut waiting = if length(&groups) <= elapsed { groups.clone() } else { BTreeSet::new() };
    loop {
        let choices = groups.difference(&waiting).map(|&group| &waiting | &BTreeSet::from([group]));
        let fitting =
            choices.map(|choice| (length(&choice), choice)).filter(|(length, _)| *length <= elapsed);
        match fitting.max_by(|one, other| one.0.total_cmp(&other.0)) {
            Some((_, choice)) => waiting = choice,
            None => return schedule(jobs, &waiting),
        }
    }
}

/// When each job runs, if the groups in `waiting` start after all before them have ended.
fn schedule(jobs: &[Timing], waiting: &BTreeSet<u64>) -> Vec<Period> {
    let (mut periods, mut barrier, mut latest) = (Vec::<Period>::new(), 0.0_f64, 0.0_f64);
    for (index, job) in jobs.iter().enumerate() {
        if waiting.contains(&job.group) && index > 0 && jobs[index - 1].group != job.group {
            barrier = latest;
        }
        let awaited = job.awaited.iter().map(|&other| periods[other].1);
        let start = awaited.fold(barrier.max(job.delay), f64::max) + job.ramp;
        periods.push((start, start + job.runtime));
        latest = latest.max(start + job.runtime);
    }
    periods
}

/// The time that lies in at least one period.
fn covered(mut periods: Vec<Period>) -> f64 {
    periods.sort_by(|one, other| one.0.total_cmp(&other.0));
    let (mut total, mut reached) = (0.0, f64::NEG_INFINITY);
    for (start, end) in periods {
        total += (end - start.max(reached)).max(0.0);
        reached = reached.max(end);
    }
    total
}

/// A time as fio's manual defines it under "Parameter types". Of a range, this is the first end.
fn seconds(text: &str) -> Option<f64> {
    let text = text.split([':', '-']).next()?.trim().to_ascii_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[number.len()..] {
        "d" => 86_400.0,
        "h" => 3600.0,
        "m" => 60.0,
        "ms" | "msec" => 1e-3,
        "us" | "usec" => 1e-6,
        _ => 1.0,
    };
    Some(number.parse::<f64>().ok()? * unit)
}
