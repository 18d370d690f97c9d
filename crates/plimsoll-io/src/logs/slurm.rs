//! Slurm's ways of writing durations, memory, resources and job ids, as `sacct(1)` gives them.

use std::collections::BTreeSet;

use plimsoll_core::demand::JobDetails;

/// A field's text is not what it should be.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Unreadable;

/// A field that may have no value.
pub(super) type Field<T> = Result<Option<T>, Unreadable>;

pub(super) fn is_absent(text: &str) -> bool {
    ["", "Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID", "N/A"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word))
}

fn amount(text: &str) -> Result<f64, Unreadable> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0).ok_or(Unreadable)
}

/// Seconds, from `[DD-[HH:]]MM:SS[.mmm]`. After days the first field is hours, as in `--time=1-12`.
pub(super) fn duration(text: &str) -> Field<f64> {
    if is_absent(text) {
        return Ok(None);
    }
    let (days, clock) = text.split_once('-').map_or((None, text), |(days, clock)| (Some(days), clock));
    let sizes: &[f64] = match (days, clock.split(':').count()) {
        (None, 2) => &[60.0, 1.0],
        (None, 3) | (Some(_), 1..=3) => &[3600.0, 60.0, 1.0],
        _ => return Err(Unreadable),
    };
    let parts = days.map(|days| (days, &86_400.0)).into_iter().chain(clock.split(':').zip(sizes));
    parts.map(|(part, size)| Ok(amount(part)? * size)).sum::<Result<f64, _>>().map(Some)
}

/// A number with an optional power of 1024, as in `1.50G`; `bare` is the size of one without.
pub(super) fn scaled(text: &str, bare: f64) -> Field<f64> {
    if is_absent(text) {
        return Ok(None);
    }
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let suffix = text[number.len()..].to_ascii_uppercase();
    let size = match suffix.trim_end_matches('B').trim_end_matches('I') {
        "" if suffix.is_empty() => bare,
        letter => 1024f64
            .powi(["", "K", "M", "G", "T", "P"].iter().position(|known| *known == letter).ok_or(Unreadable)?
                as i32),
    };
    Ok(Some(amount(number)? * size))
}

/// Slurm counts memory in MiB unless it says otherwise.
pub(super) const MIB: f64 = 1024.0 * 1024.0;

/// A whole job's bytes from `ReqMem`, which before Slurm 21.08 ends in `c` for each CPU or `n` for
/// each node. Zero asks for whole nodes, whose size the log does not give.
pub(super) fn requested_memory(text: &str, cpus: Option<f64>, nodes: Option<f64>) -> Field<f64> {
    let (text, count) = match (text.strip_suffix('c'), text.strip_suffix('n')) {
        _ if is_absent(text) => return Ok(None),
        (Some(each), _) => (each, cpus),
        (_, Some(each)) => (each, nodes),
        _ => (text, Some(1.0)),
    };
    let each = scaled(text, MIB)?.filter(|&bytes| bytes > 0.0).ok_or(Unreadable)?;
    Ok(Some(each * count.ok_or(Unreadable)?))
}

fn entries(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split(',').filter_map(|entry| entry.split_once('='))
}

/// One entry of a list such as `billing=8,cpu=8,mem=16G`.
pub(super) fn tres<'a>(list: &'a str, name: &str) -> &'a str {
    entries(list).find(|entry| entry.0 == name).map_or("", |entry| entry.1)
}

/// An entry's number, if it has one.
pub(super) fn tres_count(list: &str, name: &str) -> Option<f64> {
    scaled(tres(list, name), 1.0).ok().flatten()
}

/// The entry for how busy a step's GPUs were, in percent of one.
pub(super) const GPU_USE: &str = "gres/gpuutil";

/// A job's energy, unless it is one of the largest numbers, which stand for none.
pub(super) fn joules(logged: f64) -> Option<u64> {
    /// A month of the largest machines.
    const MAX_JOULES: f64 = 1e14;
    (1.0..MAX_JOULES).contains(&logged).then_some(logged as u64)
}

/// What a job's two lists say beside its resources.
pub(super) fn details(allocated: &str, requested: &str) -> JobDetails {
    JobDetails {
        nodes: tres_count(allocated, "node")
            .or_else(|| tres_count(requested, "node"))
            .map(|nodes| nodes as u32),
        joules: tres_count(allocated, "energy").and_then(joules),
        billing: tres_count(allocated, "billing").map(|billing| billing as u32),
        ..JobDetails::default()
    }
}

/// Whether a job that waits for this reason will wait until someone changes it or the limits.
pub(super) fn is_barred(reason: &str) -> bool {
    const REASONS: &str = "PartitionTimeLimit PartitionNodeLimit PartitionConfig BadConstraints MaxMemPerLimit \
        DependencyNeverSatisfied InvalidAccount InvalidQOS AccountNotAllowed QOSNotAllowed";
    let is_limit = reason.starts_with("QOSMax") || reason.starts_with("AssocMax");
    (is_limit && (reason.contains("PerJob") || reason.contains("PerNode")))
        || reason.starts_with("QOSMin")
        || REASONS.split(' ').any(|known| known == reason)
}

/// The GPUs in such a list. `gres/gpu` is the sum of the entries with a type, where both are given.
pub(super) fn tres_gpus(list: &str) -> Field<f64> {
    match tres(list, "gres/gpu") {
        _ if list.is_empty() => Ok(None),
        "" => entries(list)
            .filter(|entry| entry.0.starts_with("gres/gpu:"))
            .map(|entry| amount(entry.1))
            .sum::<Result<f64, _>>()
            .map(Some),
        count => amount(count).map(Some),
    }
}

/// The GPUs in the older list `gpu:2` or `gpu:v100:2,nvme:1`. A bare `gpu` is one.
pub(super) fn gres_gpus(list: &str) -> f64 {
    let entries =
        list.split(',').map(|entry| entry.trim_start_matches("gres:").split('(').next().unwrap_or(""));
    let gpus = entries.filter(|entry| entry.split(':').next() == Some("gpu"));
    gpus.map(|entry| entry.rsplit(':').next().and_then(|count| amount(count).ok()).unwrap_or(1.0))
        .fold(0.0, |sum, count| sum + count)
}

/// The tasks of an array that have not started, as between the brackets of `123_[5-9:2,12%2]`.
pub(super) struct TaskList {
    /// The first and last index of each range, and its stride.
    ranges: Vec<[u32; 3]>,
    throttle: Option<f64>,
}

impl TaskList {
    pub(super) fn new(list: &str) -> Self {
        let (ranges, throttle) = list.split_once('%').unwrap_or((list, ""));
        let range = |range: &str| {
            let (range, stride) = range.split_once(':').unwrap_or((range, "1"));
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let [first, last, stride] = [first, last, stride].map(|number| number.parse::<u32>().ok());
            Some([first?, last?, stride?]).filter(|[first, last, stride]| first <= last && *stride > 0)
        };
        // Slurm cuts a long list short, which leaves its last range unreadable.
        Self { ranges: ranges.split(',').filter_map(range).collect(), throttle: amount(throttle).ok() }
    }

    pub(super) fn len(&self) -> u64 {
        self.ranges.iter().map(|[first, last, stride]| u64::from((last - first) / stride) + 1).sum()
    }

    /// How many of them could run at once.
    pub(super) fn at_once(&self) -> f64 {
        (self.len() as f64).min(self.throttle.unwrap_or(f64::MAX)).max(1.0)
    }

    /// The first task of each range.
    pub(super) fn firsts(&self) -> impl Iterator<Item = u32> {
        self.ranges.iter().map(|range| range[0])
    }

    pub(super) fn has_any(&self, tasks: &BTreeSet<u32>) -> bool {
        self.ranges.iter().any(|&[first, last, stride]| {
            tasks.range(first..=last).any(|task| (task - first).is_multiple_of(stride))
        })
    }
}

/// What follows the job's number in an id.
pub(super) enum IdEnding<'a> {
    None,
    /// An array's task as in `7_2`, or a part of a heterogeneous job as in `7+1`.
    Index(u32),
    /// The text of a [`TaskList`].
    List(&'a str),
}

/// A job's id without its task, and the task.
pub(super) fn split_id(id: &str) -> (&str, IdEnding<'_>) {
    let Some((job, task)) = id.split_once(['_', '+']).filter(|(job, _)| job.parse::<u64>().is_ok()) else {
        return (id, IdEnding::None);
    };
    match (task.strip_prefix('['), task.parse()) {
        (Some(list), _) => (job, IdEnding::List(list.trim_end_matches(']'))),
        (None, Ok(index)) => (job, IdEnding::Index(index)),
        (None, Err(_)) => (id, IdEnding::None),
    }
}

/// How many of the tasks of a waiting array such as `123_[5-9,12%2]` could run at once; 1 for any other id.
pub(super) fn tasks_at_once(id: &str) -> f64 {
    match split_id(id).1 {
        IdEnding::List(list) => TaskList::new(list).at_once(),
        _ => 1.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_have_minutes_and_seconds_in_two_fields() {
        for (text, seconds) in
            [("05:30.500", 330.5), ("01:02:03", 3723.0), ("2-01:00:00", 176_400.0), ("1-12", 129_600.0)]
        {
            assert_eq!(duration(text), Ok(Some(seconds)), "{text}");
        }
        assert_eq!(
            ["UNLIMITED", "Partition_Limit", "soon"].map(duration),
            [Ok(None), Ok(None), Err(Unreadable)]
        );
    }

    #[test]
    fn memory_is_per_cpu_per_node_or_whole() {
        let mib =
            |text| requested_memory(text, Some(8.0), Some(2.0)).map(|bytes| bytes.map(|bytes| bytes / MIB));
        assert_eq!(
            ["1Mc", "1Gn", "1.50G", "4000", ""].map(mib),
            [8.0, 2048.0, 1536.0, 4000.0, -1.0].map(|mib| Ok(Some(mib).filter(|&mib| mib > 0.0)))
        );
        assert_eq!(["0?", "0n", "3X"].map(mib), [Err(Unreadable), Err(Unreadable), Err(Unreadable)]);
    }

    #[test]
    fn gpus_are_not_counted_twice() {
        let lists =
            ["cpu=8,gres/gpu:a100=2,gres/gpu=2", "gres/gpu:a100=2,gres/gpu:t4=1,gres/gpumem=9G", "cpu=1"];
        assert_eq!(lists.map(tres_gpus), [2.0, 3.0, 0.0].map(|count| Ok(Some(count))));
        assert_eq!(["gpu:2", "nvme:9,gpu:v100:4(IDX:0-3)", "gpu", ""].map(gres_gpus), [2.0, 4.0, 1.0, 0.0]);
    }

    #[test]
    fn waiting_arrays_respect_their_throttle() {
        let ids = ["7", "7_3", "7_[5-9]", "7_[5-9%2]", "7_[0-9:3,20]", "7_[1-4,6-..."];
        assert_eq!(ids.map(tasks_at_once), [1.0, 1.0, 5.0, 2.0, 5.0, 4.0]);
    }
}
