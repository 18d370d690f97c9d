//! Patches, edits, `--apply` and the chart, judged by a real control plane that holds the synthetic cluster.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::control_plane::ControlPlane;
use super::overlays::render;
use super::synthetic;
use crate::prometheus::real::{Prometheus, eventually, run_tool};
use crate::support::{Finished, Scratch, in_repository};

const CONTROLLERS: &str = "deployments,statefulsets,daemonsets,cronjobs,jobs,rollouts,hpa,scaledobjects";
const APP: &str = "/spec/template/spec/containers/0/resources";

struct Bed {
    plane: ControlPlane,
    prometheus: Prometheus,
    advice: Value,
}

/// A kind that the API server only stores.
fn definition(group: &str, version: &str, plural: &str, kind: &str) -> Value {
    let anything =
        json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved, a mock"}},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"plural": plural, "kind": kind},
            "versions": [{"name": version, "served": true, "storage": true, "schema": anything}],
        },
    })
}

fn scaled_object() -> Value {
    let triggers = json!([{"type": "cpu", "metricType": "Utilization", "metadata": {"value": "50"}}]);
    json!({
        "apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "consumer", "namespace": "shop"},
        "spec": {"scaleTargetRef": {"name": "consumer"}, "triggers": triggers},
    })
}

fn list(items: Vec<Value>) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

/// Millicores, or MiB.
fn amount(quantity: &Value) -> Option<f64> {
    let text = quantity.as_str()?;
    let number = text.trim_end_matches(char::is_alphabetic);
    let scale = match &text[number.len()..] {
        "" => 1000.0,
        "Gi" => 1024.0,
        _ => 1.0,
    };
    Some(number.parse::<f64>().unwrap() * scale)
}

impl Bed {
    fn start() -> Self {
        let plane = ControlPlane::start();
        let kinds = [
            ("keda.sh", "v1alpha1", "scaledobjects", "ScaledObject"),
            ("metrics.k8s.io", "v1beta1", "pods", "PodMetrics"),
        ];
        plane.apply(&list(
            kinds.map(|(group, version, plural, kind)| definition(group, version, plural, kind)).to_vec(),
        ));
        synthetic::install(&plane);
        plane.apply(&scaled_object().to_string());
        let mut bed =
            Self { plane, prometheus: Prometheus::serving(synthetic::samples()), advice: Value::Null };
        bed.advice = bed.rightsize(&bed.plane.scratch, "--json").expect_code(0).json();
        bed
    }

    fn line(&self, kubeconfig: &str, flags: &str) -> String {
        format!(
            "rightsize --kubeconfig {kubeconfig} --prometheus {} {} {flags}",
            self.prometheus.url(),
            synthetic::HISTORY
        )
    }

    fn rightsize(&self, scratch: &Scratch, flags: &str) -> Finished {
        scratch.run(&self.line(&self.plane.kubeconfig(), flags))
    }

    fn undo(&self, file: &str) -> Finished {
        self.plane.scratch.run(&format!("rightsize --kubeconfig kubeconfig --undo {file} --json"))
    }

    /// The spec of every controller and autoscaler, and of the bare pod, but for the replicas.
    fn specs(&self) -> BTreeMap<String, Value> {
        let mut objects = self.plane.get(&format!("{CONTROLLERS} -A"))["items"].as_array().unwrap().clone();
        objects.push(self.plane.get("pod debug -n shop"));
        let entry = |mut object: Value| {
            object["spec"]["replicas"] = Value::Null;
            (
                format!("{} {}", object["kind"], object["metadata"]["name"]).replace('"', ""),
                json!({"spec": object["spec"]}),
            )
        };
        objects.into_iter().map(entry).collect()
    }

    /// Asserts that each of the objects has its advice, except the controllers that are `left`. Returns how many containers did.
    #[track_caller]
    fn expect_advice(&self, objects: &[Value], left: &[&str]) -> usize {
        let mut count = 0;
        for workload in
            self.advice["workloads"].as_array().unwrap().iter().filter(|one| one["is_change"] == true)
        {
            let container = &workload["container"];
            let controller = &self.advice["controllers"][container["controller"].as_u64().unwrap() as usize];
            if container["role"] == "injected" || left.contains(&controller["name"].as_str().unwrap()) {
                continue;
            }
            let object = objects.iter().find(|one| {
                one["kind"] == controller["kind"] && one["metadata"]["name"] == controller["name"]
            });
            let object = object.unwrap_or_else(|| panic!("no {controller}"));
            let pod = ["/spec/jobTemplate/spec/template/spec", "/spec/template/spec", "/spec"]
                .iter()
                .find_map(|path| object.pointer(path))
                .unwrap();
            let mut all = ["containers", "initContainers"]
                .into_iter()
                .filter_map(|list| pod[list].as_array())
                .flatten();
            let resources = &all.find(|one| one["name"] == container["name"]).unwrap()["resources"];
            let found = [
                &resources["requests"]["cpu"],
                &resources["requests"]["memory"],
                &resources["limits"]["memory"],
            ]
            .map(amount);
            let wanted = [("cpu_request", 1000.0), ("memory_request_mib", 1.0), ("memory_limit_mib", 1.0)];
            assert_eq!(
                found,
                wanted.map(|(field, scale)| workload[field].as_f64().map(|value| (value * scale).round())),
                "{}",
                workload["name"]
            );
            count += 1;
        }
        count
    }

    /// The objects as the API server would store them, if it accepts them all.
    fn dry_run(&self, manifests: &str) -> Vec<Value> {
        self.plane.scratch.write("tried.yaml", manifests);
        let stored = self
            .plane
            .kubectl("apply --dry-run=server --server-side --force-conflicts -o json -f tried.yaml");
        serde_json::from_str::<Value>(&stored).unwrap()["items"].as_array().unwrap().clone()
    }

    fn patches_are_accepted(&self) {
        let scratch = self.repository();
        let patches =
            self.rightsize(&scratch, "--emit kubernetes --out prod/patches.yaml").expect_code(0).stdout;
        let left = ["import", "debug", "canary", "consumer"];
        assert!(self.expect_advice(&self.dry_run(&patches), &left) >= 10);
        scratch.write("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: patches.yaml}]\n");
        self.expect_advice(&self.dry_run(&render(&scratch, "kustomize build prod")), &left);
        let (_, rest) = patches.split_once("As a JSON patch: ").unwrap();
        let line = format!(
            "patch rollout canary -n shop --dry-run=server -o json --type json -p '{}'",
            rest.lines().next().unwrap()
        );
        assert!(self.plane.kubectl(&line).contains("\"cpu\": \"2"));
    }

    /// The cluster's manifests as a base, and an overlay that adds nothing.
    fn repository(&self) -> Scratch {
        let scratch = Scratch::new();
        scratch.write("all.json", list([synthetic::workloads(), vec![scaled_object()]].concat()));
        scratch.write("kustomization.yaml", "resources: [all.json]\n");
        scratch.write("base/all.yaml", render(&scratch, "kustomize build ."));
        scratch.write("base/kustomization.yaml", "resources: [all.yaml]\n");
        scratch.write("prod/kustomization.yaml", "resources: [../base]\n");
        scratch
    }

    fn edits_are_accepted(&self) {
        let scratch = self.repository();
        self.rightsize(&scratch, "--manifests prod --write").expect_code(0);
        let built = render(&scratch, "kustomize build prod");
        assert!(self.expect_advice(&self.dry_run(&built), &["import", "debug"]) >= 12);
        self.rightsize(&scratch, "--manifests base --out advice.diff").expect_code(0);
        run_tool(&scratch, "git apply advice.diff");
        assert_eq!(render(&scratch, "kustomize build base"), built);
    }

    /// Does the work of kubelets and the metrics server, until the autoscaler of `api` is content with its pods.
    fn settled_replicas(&self, cores: f64) -> usize {
        let mut earlier = Vec::new();
        eventually("the autoscaler settles", || {
            let pods: Vec<Value> = self
                .plane
                .run_pods()
                .into_iter()
                .filter(|pod| pod["metadata"]["labels"]["app"] == "api")
                .collect();
            // While a new pod has no metrics, the autoscaler holds the count, which is not yet its answer.
            let names: Vec<Value> = pods.iter().map(|pod| pod["metadata"]["name"].clone()).collect();
            let is_steady = std::mem::replace(&mut earlier, names.clone()) == names;
            let metrics = |pod: &Value| {
                json!({
                    "apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetrics", "timestamp": jiff::Timestamp::now().to_string(), "window": "30s",
                    "metadata": {"name": pod["metadata"]["name"], "namespace": "shop", "labels": {"app": "api"}},
                    "containers": [{"name": "app", "usage": {"cpu": format!("{:.0}m", 1000.0 * cores / pods.len() as f64)}}],
                })
            };
            self.plane.apply(&list(pods.iter().map(metrics).collect()));
            std::thread::sleep(std::time::Duration::from_millis(1500));
            let both = self.plane.get("deployment/api hpa/api -n shop");
            let [deployment, scaler] = [0, 1].map(|index| &both["items"][index]["status"]);
            let seen = amount(&scaler["currentMetrics"][0]["resource"]["current"]["averageValue"])?;
            let counts = [
                &deployment["replicas"],
                &deployment["updatedReplicas"],
                &deployment["readyReplicas"],
                &scaler["desiredReplicas"],
                &scaler["currentReplicas"],
            ];
            let is_fresh = (seen * pods.len() as f64 - 1000.0 * cores).abs() < 20.0;
            (is_steady && is_fresh && counts.iter().all(|count| **count == pods.len())).then_some(pods.len())
        })
    }

    fn apply_is_undone(&self) {
        let (scratch, before) = (&self.plane.scratch, self.specs());
        let tried = self.rightsize(scratch, "--apply --dry-run --json").expect_code(0).json();
        assert_eq!((&tried["undo_file"], &self.specs()), (&Value::Null, &before));

        let flags = "--apply --workload web --workload db --workload debug --undo-file step.json --json";
        let stepped = self.rightsize(scratch, flags).expect_code(0).json();
        let resources = self.specs()["Deployment web"].pointer(APP).cloned();
        assert_eq!(
            resources,
            Some(json!({"requests": {"cpu": "500m", "memory": "512Mi"}, "limits": {"memory": "1Gi"}})),
            "{stepped:#}"
        );
        let resized: Vec<_> = stepped["changed"]
            .as_array()
            .unwrap()
            .iter()
            .map(|one| one["resized_pods"].as_u64().unwrap())
            .collect();
        assert_eq!(resized.iter().sum::<u64>(), 3 + 2 + 1, "{stepped:#}");
        let pod = self.plane.get("pod db-0 -n data");
        assert_eq!(
            (&pod["status"]["qosClass"], &pod["spec"]["containers"][0]["resources"]["limits"]),
            (&json!("Guaranteed"), &json!({"cpu": "1", "memory": "4Gi"}))
        );
        self.rightsize(scratch, flags).expect_error(1, &["step.json", "exists"]);

        // Someone else's change stays, and costs only its own workload.
        self.plane.kubectl("set resources deployment web -n shop --requests cpu=700m");
        let undone = self.undo("step.json").expect_code(1).json();
        assert_eq!(
            (&undone["skipped"][0]["code"], undone["changed"].as_array().unwrap().len()),
            (&json!("changed_since"), 2)
        );
        // This is also what an interruption leaves: some of it applied, and some not.
        self.plane.kubectl("set resources deployment web -n shop --requests cpu=1");
        self.undo("step.json").expect_code(0);
        assert_eq!(self.specs(), before);

        self.rightsize(scratch, "--apply --max-step-down 100% --undo-file all.json").expect_code(0);
        let mut objects = self.plane.get(&format!("{CONTROLLERS} -A"))["items"].as_array().unwrap().clone();
        objects.push(self.plane.get("pod debug -n shop"));
        assert!(self.expect_advice(&objects, &["import"]) >= 13);
        let controllers = self.advice["controllers"].as_array().unwrap();
        let predicted =
            controllers.iter().find(|one| one["name"] == "api").unwrap()["autoscaler"]["replicas_after"]
                .as_f64()
                .unwrap();
        // From too few, so that the autoscaler has to act.
        self.plane.kubectl("scale deployment api -n shop --replicas 2");
        let settled = self.settled_replicas(2.8);
        println!("predicted {predicted} replicas, and the autoscaler settled at {settled}");
        assert_eq!(settled as f64, predicted.round(), "{}", self.plane.kubectl("describe hpa api -n shop"));
        self.undo("all.json").expect_code(0);
        assert_eq!(self.specs(), before);
    }

    /// The API server accepts such a Deployment, and would then admit none of its pods.
    fn a_refused_pod_stops_its_workload(&self) {
        let limits = json!({"limits": [{"type": "Pod", "min": {"memory": "900Mi"}}]});
        self.plane.apply(&json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "late", "namespace": "shop"}, "spec": limits}).to_string());
        let before = self.specs();
        let refused =
            self.rightsize(&self.plane.scratch, "--apply --workload api --json").expect_code(1).json();
        assert!(
            refused["skipped"][0]["reason"].as_str().unwrap().contains("minimum memory usage per Pod"),
            "{refused:#}"
        );
        assert_eq!((&refused["undo_file"], self.specs()), (&Value::Null, before));
    }

    fn the_charts_role_reads_all_and_changes_nothing(&self) {
        let (scratch, chart) = (&self.plane.scratch, in_repository("integrations/helm/plimsoll"));
        let values = format!(
            "--set image.repository=synthetic.invalid/plimsoll --set fleet.prometheus={}",
            self.prometheus.url()
        );
        render(scratch, &format!("helm lint --strict {chart} {values}"));
        self.plane.kubectl("create namespace monitoring");
        self.plane.kubectl("label namespace monitoring pod-security.kubernetes.io/enforce=restricted");
        scratch.write(
            "chart.yaml",
            render(scratch, &format!("helm template plimsoll {chart} --namespace monitoring {values}")),
        );
        self.plane.kubectl("apply --validate=strict -f chart.yaml");
        eventually("the chart's pod is admitted", || {
            self.plane.get("pods -n monitoring")["items"].get(0).map(drop)
        });
        let account = self.plane.kubeconfig_of("monitoring", "plimsoll");
        let [own, admins] = [&account, &self.plane.kubeconfig()]
            .map(|kubeconfig| scratch.json(&self.line(kubeconfig, "-n shop,data,limited")));
        assert_eq!(own, admins);
        scratch.run(&self.line(&account, "--apply --workload web")).expect_code(1);
        assert!(
            !self
                .plane
                .kubectl("get clusterrole monitoring-plimsoll -o jsonpath={.rules[*].verbs[*]}")
                .split(' ')
                .any(|verb| verb != "list")
        );

        // The series end long ago, so there may be no advice, but every key must be known.
        let config = self.plane.get("configmap plimsoll -n monitoring")["data"]["serve.toml"]
            .as_str()
            .unwrap()
            .to_owned();
        scratch.write("serve.toml", format!("{config}kubeconfig = '{account}'\n"));
        let checked = scratch.run("serve serve.toml --check");
        assert!(
            checked.code == Some(0)
                || (checked.stderr.contains("fleet: ") && !checked.stderr.contains("line ")),
            "{checked:?}"
        );
    }
}

#[test]
#[ignore = "needs a Kubernetes control plane, kustomize, helm and prometheus"]
fn a_real_cluster_takes_the_advice_in_every_form() {
    let bed = Bed::start();
    bed.patches_are_accepted();
    bed.edits_are_accepted();
    bed.apply_is_undone();
    bed.the_charts_role_reads_all_and_changes_nothing();
    bed.a_refused_pod_stops_its_workload();
}
