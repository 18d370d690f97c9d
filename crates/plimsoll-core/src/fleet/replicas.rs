//! A table's rows for each pod of a controller, as one workload. Its pods can only be given the same amounts.

use std::ops::RangeInclusive;

use indexmap::IndexMap;

use super::{Fleet, Usage, Workload};

/// What Kubernetes makes its generated names of.
const ALPHABET: &str = "bcdfghjklmnpqrstvwxz2456789";

/// `name` without its last part, if that has one of these lengths and only these letters.
fn without<'a>(name: &'a str, lengths: RangeInclusive<usize>, letters: &str) -> Option<&'a str> {
    let (stem, last) = name.rsplit_once('-')?;
    (lengths.contains(&last.len()) && last.chars().all(|letter| letters.contains(letter))).then_some(stem)
}

/// The `web` of `web-7d9f8b6c5-x2k4p`, which ends in the hash of its template and five letters of its own.
fn deployment_of(label: &str) -> Option<&str> {
    without(without(label, 5..=5, ALPHABET)?, 6..=10, ALPHABET)
}

/// Any kind of controller. Machines can have such names too, so the label must be known to be a pod's.
fn controller_of(pod: &str) -> Option<&str> {
    const DIGITS: &str = "0123456789";
    // A CronJob's pods have the minute of their Job, a DaemonSet's only five letters, and a StatefulSet's a number.
    let generated =
        without(pod, 5..=5, ALPHABET).map(|owner| without(owner, 8..=10, DIGITS).unwrap_or(owner));
    deployment_of(pod).or(generated).or(without(pod, 1..=4, DIGITS))
}

/// In each step, what `add` makes of the readings of `all`. They are of one table, and so have the same steps.
fn combined<'a>(all: impl Iterator<Item = &'a Usage> + Clone, add: fn(f32, f32) -> f32) -> Option<Usage> {
    let Usage { start, step, .. } = *all.clone().min_by_key(|usage| usage.start)?;
    let mut values = vec![f32::NAN; step.count_in(all.clone().map(Usage::end).max()? - start)];
    for usage in all {
        for (index, &value) in (0..).zip(&usage.values).filter(|(_, value)| value.is_finite()) {
            let place = (usage.start + index * usage.step.seconds() - start) / step.seconds();
            values[place as usize] = add(values[place as usize], value);
        }
    }
    Some(Usage { start, step, values })
}

/// The busiest pod's use, and the amounts of the newest.
fn joined(name: String, pods: &[Workload]) -> Option<Workload> {
    let latest = pods.iter().max_by_key(|pod| (pod.end(), pod.start()))?;
    let present = pods.iter().filter_map(|pod| pod.memory.as_ref().or(pod.cpu.as_ref()));
    let counts = combined(present, |count, _| count.max(0.0) + 1.0)?.values;
    let now = latest.end()?;
    let since = pods.iter().filter_map(Workload::start).min()?;
    // Each pod's replicas are a mean over the time since its own start.
    let share = |pod: &Workload| pod.start().map_or(0.0, |start| (now - start) as f64 / (now - since) as f64);
    Some(Workload {
        name,
        cpu: combined(pods.iter().filter_map(|pod| pod.cpu.as_ref()), f32::max),
        memory: combined(pods.iter().filter_map(|pod| pod.memory.as_ref()), f32::max),
        replicas: pods.iter().map(|pod| pod.replicas * share(pod)).sum(),
        // In the step of a rollout, the old pods and the new are both seen.
        peak_replicas: (counts.windows(2).map(|pair| pair[0].min(pair[1])).chain(counts.last().copied()))
            .reduce(f32::max)
            .map(f64::from),
        kills: pods.iter().flat_map(|pod| pod.kills.iter().copied()).collect(),
        current: latest.current,
        gpus: latest.gpus,
        misses_peaks: latest.misses_peaks,
        ..Workload::default()
    })
}

impl Fleet {
    /// Makes one workload of a table's pods that belong to one controller. Where they run is forgotten.
    pub fn join_replicas(&mut self) {
        let mut by_name: IndexMap<(String, bool), Vec<Workload>> = IndexMap::new();
        for workload in std::mem::take(&mut self.workloads) {
            let labels = workload.name.split('/').map(|label| {
                let owner =
                    if self.pod_names.contains(label) { controller_of(label) } else { deployment_of(label) };
                owner.unwrap_or(label)
            });
            let name = labels.collect::<Vec<_>>().join("/");
            let is_pod = workload.container.is_none() && name != workload.name;
            let name = if is_pod { name } else { workload.name.clone() };
            by_name.entry((name, is_pod)).or_default().push(workload);
        }
        for ((name, is_pod), pods) in by_name {
            match is_pod.then(|| joined(name, &pods)).flatten() {
                Some(workload) => self.workloads.push(workload),
                None => self.workloads.extend(pods),
            }
        }
    }
}
