//! Which workload a pod belongs to.

use std::collections::HashMap;
use std::sync::LazyLock;

use plimsoll_io::prometheus::promql::{Labels, label};
use regex::Regex;

use crate::snapshot::{Object, Snapshot};

/// For each kind that can be owned: kube-state-metrics' series, and its label for the owned object.
pub(super) const OWNER_METRICS: [(&str, &str, &str); 3] = [
    ("Pod", "kube_pod_owner", "pod"),
    ("ReplicaSet", "kube_replicaset_owner", "replicaset"),
    ("Job", "kube_job_owner", "job_name"),
];

/// Kubernetes cuts what comes before a pod's five random characters to this length.
const MAX_PREFIX_CHARS: usize = 58;

/// A pod, in one of the clusters that Prometheus holds.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Pod {
    pub(super) cluster: String,
    pub(super) namespace: String,
    pub(super) name: String,
}

impl Pod {
    fn object(&self) -> Object {
        Object::new(&self.namespace, "Pod", &self.name)
    }
}

/// Each object's owner, by cluster. An object that has none is its own.
#[derive(Default)]
pub(super) struct Owners(HashMap<(String, Object), Object>);

impl Owners {
    pub(super) fn add(&mut self, owned: Object, labels: &Labels) {
        let owner = match label(labels, "owner_kind") {
            // Older versions write <none>. A static pod's owner is its node.
            "" | "<none>" | "Node" => owned.clone(),
            kind => Object::new(&owned.namespace, kind, label(labels, "owner_name")),
        };
        self.0.insert((label(labels, "cluster").to_owned(), owned), owner);
    }

    /// The workload of a pod, unless kube-state-metrics leaves it open.
    fn recorded(&self, pod: &Pod) -> Option<Object> {
        let owner_of = |owned: Object| self.0.get(&(pod.cluster.clone(), owned)).cloned();
        let owner = owner_of(pod.object())?;
        match owner.kind.as_str() {
            "ReplicaSet" => owner_of(owner),
            "Job" => owner_of(owner.clone()).or(Some(owner)),
            _ => Some(owner),
        }
    }

    pub(super) fn is_recorded(&self, pod: &Pod) -> bool {
        self.recorded(pod).is_some()
    }

    /// The workload of a pod: by what an API server has `listed`, by kube-state-metrics, or else by its name.
    pub(super) fn workload(&self, pod: &Pod, listed: Option<&Snapshot>) -> Object {
        let recorded = self.recorded(pod);
        let found = listed.and_then(|snapshot| {
            let listed = |object: &Object| snapshot.controller_of(object).cloned();
            // A CronJob's old Jobs are deleted, and the record of their owner may be missing.
            let is_open = recorded.as_ref().is_none_or(|owner| owner.kind == "Job");
            let by_name =
                || suggestions(pod).find_map(|one| listed(&one)).or_else(|| by_cut_name(pod, snapshot));
            (listed(&pod.object()).or_else(|| listed(recorded.as_ref()?)))
                .or_else(|| is_open.then(by_name)?)
        });
        found.or(recorded).or_else(|| suggestions(pod).next()).unwrap_or_else(|| pod.object())
    }
}

/// The workloads that a pod's name suggests, likeliest first, by the suffixes that controllers give their pods.
fn suggestions(pod: &Pod) -> impl Iterator<Item = Object> {
    static SUFFIXES: LazyLock<[(&[&str], Regex); 4]> = LazyLock::new(|| {
        // Generated names have no vowels, and no digits that look like one.
        let random = "[bcdfghjklmnpqrstvwxz2456789]";
        [
            (&["CronJob"][..], format!(r"-[0-9]{{8}}-{random}{{5}}$")),
            (&["Deployment", "Rollout"][..], format!(r"-{random}{{6,10}}-{random}{{5}}$")),
            (&["DaemonSet", "Job", "ReplicaSet"][..], format!(r"-{random}{{5}}$")),
            (&["StatefulSet"][..], r"-[0-9]{1,4}$".to_owned()),
        ]
        .map(|(kinds, suffix)| (kinds, Regex::new(&suffix).expect("the pattern is valid")))
    });
    let stems = SUFFIXES
        .iter()
        .filter_map(|(kinds, suffix)| Some((*kinds, &pod.name[..suffix.find(&pod.name)?.start()])));
    stems.flat_map(move |(kinds, stem)| kinds.iter().map(move |kind| Object::new(&pod.namespace, kind, stem)))
}

/// The only controller whose name fits a pod's name that was cut short.
fn by_cut_name(pod: &Pod, snapshot: &Snapshot) -> Option<Object> {
    let prefix = pod.name.get(..MAX_PREFIX_CHARS).filter(|_| pod.name.len() == MAX_PREFIX_CHARS + 5)?;
    // What follows the name is the start of a hash, which holds no dash.
    let fits = |name: &str| {
        name.starts_with(prefix) || prefix.rsplit_once('-').is_some_and(|(stem, _)| stem == name)
    };
    let mut fitting =
        snapshot.controllers.keys().filter(|one| one.namespace == pod.namespace && fits(&one.name));
    fitting.next().filter(|_| fitting.next().is_none()).cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_suggest_workloads() {
        for (pod, path) in [
            ("web-front-7d9c5b6f4-x2x9z", "deployment/web-front"),
            ("backup-28901460-7kq2m", "cronjob/backup"),
            ("node-agent-7kq2m", "daemonset/node-agent"),
            ("db-12", "statefulset/db"),
            ("debug-shell", "pod/debug-shell"),
        ] {
            let pod = Pod { cluster: String::new(), namespace: "shop".to_owned(), name: pod.to_owned() };
            assert_eq!(Owners::default().workload(&pod, None).path(), path);
        }
    }
}
