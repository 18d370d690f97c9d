//! Advice written into Kustomize overlays and Helm values.

use std::process::Command;

use plimsoll_core::fleet::ContainerRole::{Init, Main, NativeSidecar};
use serde_json::json;

use super::advised::{ADVISED, Advised, TODAY};
use super::manifests::{HPA, WEB, as_advised, edit, expect_skipped, repository};
use crate::support::{Finished, Scratch};

const PROD: &str = "resources:\n- ../base\nnamespace: shop\nnamePrefix: prod-\n";
const INIT: &str =
    "      initContainers:\n        - {name: wait, image: a}\n        - {name: logs, image: a}\n";

/// A base without a namespace, which `prod` and `test` both use. `more` ends prod's kustomization.
fn overlays(kind: &str, more: &str) -> Scratch {
    let web = format!("{WEB}{INIT}").replace("  namespace: shop\n", "").replace("Deployment", kind);
    repository(&[
        (
            "base/web.yaml",
            &if kind == "Rollout" { web.replace("apps/v1", "argoproj.io/v1alpha1") } else { web },
        ),
        ("base/hpa.yaml", &HPA.replace(", namespace: shop", "")),
        ("base/kustomization.yaml", "resources: [web.yaml, hpa.yaml]\n"),
        ("prod/kustomization.yaml", &format!("{PROD}{more}")),
        ("test/kustomization.yaml", "resources: [../base]\nnamespace: test\n"),
    ])
}

fn prod(kind: &str) -> Advised {
    Advised::new().of(kind, "shop/prod-web").app()
}

/// The output of `kustomize` or `helm`, run in `scratch`.
pub(super) fn render(scratch: &Scratch, line: &str) -> String {
    let words = shlex::split(line).unwrap();
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .current_dir(scratch.path(""))
        .env("HOME", scratch.path(".home"))
        .env("KUBECONFIG", "none");
    Finished::of(&mut command).expect_code(0).stdout
}

#[test]
fn a_shared_base_gets_a_patch_in_the_overlay() {
    for root in ["", "prod"] {
        let scratch = overlays("Deployment", "");
        let result = edit(&scratch, &prod("Deployment"), root, &[]);
        let patch = "patches:
  - target:
      kind: Deployment
      name: web
    patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: web
      spec:
        template:
          spec:
            containers:
              - name: app
                resources:
                  requests:
                    cpu: 250m
                    memory: 300Mi
                  limits:
                    memory: 450Mi
";
        assert_eq!(scratch.read("prod/kustomization.yaml"), format!("{PROD}{patch}"), "{result:#}");
        assert_eq!(result["files"].as_array().unwrap().len(), 1);
        assert_eq!(edit(&scratch, &prod("Deployment"), root, &[])["files"], json!([]));
    }
}

#[test]
fn an_amount_is_edited_in_the_last_patch_that_sets_it() {
    let operation = "- target: {kind: Deploy.*}\n  patch: |\n    # Tuned.\n    - op: replace\n      path: /spec/template/spec/containers/0/resources/limits/memory\n      value: 2Gi\n";
    let scratch = overlays("Deployment", &format!("patches:\n- path: size.yaml\n{operation}"));
    let size = WEB.replace("  namespace: shop\n", "").replace("2Gi", "5Gi");
    scratch.write("prod/size.yaml", &size);
    let before = scratch.read("prod/kustomization.yaml");
    let result = edit(&scratch, &prod("Deployment"), "", &[]);
    assert_eq!(
        [scratch.read("prod/size.yaml"), scratch.read("prod/kustomization.yaml")],
        [as_advised(&size), as_advised(&before)],
        "{result:#}"
    );
}

#[test]
fn a_patch_that_is_not_understood_stops_the_edit() {
    let scratch = overlays(
        "Deployment",
        "patches:\n- target: {annotationSelector: a=b}\n  patch: |\n    - op: remove\n",
    );
    expect_skipped(&edit(&scratch, &prod("Deployment"), "", &[]), "unreadable_patch");
}

#[test]
#[ignore = "needs kustomize"]
fn kustomize_builds_the_advice_and_nothing_else() {
    let for_all = "patches:\n- target: {labelSelector: '!absent'}\n  patch: |-\n    - {op: add, path: /metadata/labels, value: {a: b}}\n";
    let late = "patchesJson6902:\n- target: {version: v2, kind: HorizontalPodAutoscaler, name: web}\n  patch: |-\n    - {op: add, path: /spec/maxReplicas, value: 9}\n";
    for (kind, more) in [
        ("Deployment", ""),
        ("Rollout", "patches: []\n"),
        ("StatefulSet", for_all),
        ("Deployment", late),
        ("Deployment", "components: [../big]\n"),
    ] {
        let scratch = overlays(kind, more);
        scratch.write(
            "big/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: size.yaml}]\n",
        );
        scratch.write("big/size.yaml", WEB.replace("  namespace: shop\n", ""));
        let advised = prod(kind).with("wait", Init, [0.0; 4], [0.0; 4]).with(
            "logs",
            NativeSidecar,
            [0.0; 4],
            [0.05, 0.0, 0.0, 0.0],
        );
        let build =
            || ["prod", "test"].map(|overlay| render(&scratch, &format!("kustomize build {overlay}")));
        let [prod, test] = build();
        let result = edit(&scratch, &advised.scaled(70.0, 90.0), "", &[]);
        let logs = "name: logs\n        resources:\n          requests:\n            cpu: 50m\n";
        let prod = as_advised(&prod).replace("\"250m\"", "250m").replace("name: logs\n", logs);
        assert_eq!(build().map(|built| built.replace("\"250m\"", "250m")), [prod, test], "{result:#}");
    }
}

const VALUES: &str = "\
resources:
  requests: {cpu: \"1\", memory: 1Gi}
  limits:
    memory: 2Gi
autoscaling:
  targetCPUUtilizationPercentage: 70
queueWorker:
  resources: {}
    # limits:
";

fn chart(values: &str) -> Scratch {
    repository(&[
        ("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
        ("chart/templates/a.yaml", "{{ . }}: {"),
        ("chart/values.yaml", values),
    ])
}

#[test]
fn values_are_found_by_their_names_and_amounts() {
    let scratch = chart(VALUES);
    let advised = Advised::new().of("Deployment", "shop/prod-web").app().scaled(70.0, 90.0);
    let advised = advised.of("Deployment", "shop/prod-web-queue-worker").with(
        "main",
        Main,
        [0.0; 4],
        [0.1, 0.0, 0.0, 0.0],
    );
    // The same amounts, but no name that points to this chart.
    let result = edit(&scratch, &advised.of("Deployment", "shop/cart").app(), "", &[]);
    let expected = as_advised(VALUES)
        .replace("70", "90")
        .replace("resources: {}", "resources:\n    requests:\n      cpu: 100m");
    assert_eq!(
        (scratch.read("chart/values.yaml"), &result["warnings"]),
        (expected, &json!([])),
        "{result:#}"
    );
    assert_eq!(result["skipped"][0]["workload"], "shop/cart");
}

#[test]
fn values_that_other_releases_use_are_left_until_they_are_named() {
    let scratch = chart(VALUES);
    expect_skipped(
        &edit(
            &scratch,
            &Advised::web().of("Deployment", "test/web").with("app", Main, TODAY, TODAY),
            "",
            &[],
        ),
        "shared_place",
    );
    scratch.write("chart/values-test.yaml", "# Only the defaults, so far.\nreplicas: 1\n");
    expect_skipped(&edit(&scratch, &Advised::web(), "", &[]), "shared_place");
    scratch.write("chart/values-prod.yaml", "resources: {limits: {memory: 2Gi}}\n");
    expect_skipped(&edit(&scratch, &Advised::web(), "", &[]), "ambiguous");
    let advised = Advised::new()
        .of("Deployment", "shop/web")
        .with("app", Main, TODAY, [0.0, 0.0, 0.0, ADVISED[3] * 4.0])
        .scaled(70.0, 90.0);
    let container = "shop/web/app=@chart/values-prod.yaml:resources";
    expect_skipped(&edit(&scratch, &advised, "", &[container]), "autoscaler_not_found");
    edit(&scratch, &advised, "", &[container, "shop/web/hpa.cpu=@chart/values-prod.yaml:scaling.cpu"]);
    let expected = "resources: {limits: {memory: 1800Mi}, requests: {cpu: 1000m, memory: 1024Mi}}\nscaling:\n  cpu: 90\n";
    assert_eq!(
        [scratch.read("chart/values-prod.yaml"), scratch.read("chart/values.yaml")],
        [expected, VALUES]
    );
}

#[test]
#[ignore = "needs helm"]
fn helm_renders_the_advice_from_its_own_starter_chart() {
    let scratch = Scratch::new();
    render(&scratch, "helm create web");
    let advised = Advised::new()
        .of("Deployment", "shop/prod-web")
        .with("web", Main, [0.0; 4], ADVISED)
        .scaled(80.0, 90.0);
    let template = || render(&scratch, "helm template prod web --set autoscaling.enabled=true");
    let before = template();
    let result = edit(&scratch, &advised, "", &[]);
    let resources =
        ["resources:", "  limits:", "    memory: 450Mi", "  requests:", "    cpu: 250m", "    memory: 300Mi"];
    let resources = resources.map(|line| format!("          {line}\n")).concat();
    let after = template();
    assert!(after.contains(&resources), "{after}{result:#}");
    assert_eq!(
        after.replace(&resources, ""),
        before.replace("averageUtilization: 80", "averageUtilization: 90")
    );
}
