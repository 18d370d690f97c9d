//! Which workload a pod belongs to.

use std::collections::HashMap;
use std::sync::LazyLock;

use plimsoll_io::prometheus::promql::{Labels, label};
use regex::Regex;

/// For each kind that can be owned: kube-state-metrics' series, and its label for the owned object.
pub(super) const OWNER_METRICS: [(&str, &str, &str); 3] = [
    ("Pod", "kube_pod_owner", "pod"),
    ("ReplicaSet", "kube_replicaset_owner", "replicaset"),
    ("Job", "kube_job_owner", "job_name"),
];

/// A Kubernetes object of the namespace.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Object {
    pub(super) name: String,
    pub(super) kind: String,
}

impl Object {
    pub(super) fn new(kind: &str, name: &str) -> Self {
        Self { kind: kind.to_owned(), name: name.to_owned() }
    }

    /// As kubectl writes it: `deployment/web`.
    pub(super) fn path(&self) -> String {
        format!("{}/{}", self.kind.to_lowercase(), self.name)
    }

    pub(super) fn is_called(&self, text: &str) -> bool {
        self.name == text || self.path().eq_ignore_ascii_case(text)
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
            kind => Object::new(kind, label(labels, "owner_name")),
        };
        self.0.insert((label(labels, "cluster").to_owned(), owned), owner);
    }

    /// The workload of a pod, unless kube-state-metrics leaves it open.
    pub(super) fn workload(&self, cluster: &str, pod: &str) -> Option<Object> {
        let owner_of = |owned: Object| self.0.get(&(cluster.to_owned(), owned)).cloned();
        let owner = owner_of(Object::new("Pod", pod))?;
        match owner.kind.as_str() {
            "ReplicaSet" => owner_of(owner),
            "Job" => owner_of(owner.clone()).or(Some(owner)),
            _ => Some(owner),
        }
    }
}

/// The workload that a pod's name suggests, by the suffixes that each controller gives its pods.
pub(super) fn guess_workload(pod: &str) -> Object {
    static SUFFIXES: LazyLock<[(&str, Regex); 4]> = LazyLock::new(|| {
        // Generated names have no vowels, and no digits that look like one.
        let random = "[bcdfghjklmnpqrstvwxz2456789]";
        [
            ("CronJob", format!(r"-[0-9]{{8}}-{random}{{5}}$")),
            ("Deployment", format!(r"-{random}{{6,10}}-{random}{{5}}$")),
            ("DaemonSet", format!(r"-{random}{{5}}$")),
            ("StatefulSet", r"-[0-9]{1,4}$".to_owned()),
        ]
        .map(|(kind, suffix)| (kind, Regex::new(&suffix).expect("the pattern is valid")))
    });
    let guess = |(kind, suffix): &(&str, Regex)| Some(Object::new(kind, &pod[..suffix.find(pod)?.start()]));
    SUFFIXES.iter().find_map(guess).unwrap_or_else(|| Object::new("Pod", pod))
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
            assert_eq!(guess_workload(pod).path(), path);
        }
    }
}
