//! Advice as patches.

use plimsoll_core::fleet::ContainerRole::{Init, Injected, Main, NativeSidecar};
use plimsoll_kube::advice_patches;

use super::advised::{ADVISED, Advised, TODAY};
use crate::support::{Scratch, in_repository};

/// The lines that are no comments, and the warnings' codes.
fn patched(advised: &Advised) -> (String, Vec<String>) {
    let patches = advice_patches(&advised.0);
    let lines = patches.yaml.split_inclusive('\n').filter(|line| !line.starts_with('#'));
    (lines.collect(), patches.warnings.into_iter().map(|warning| warning.code).collect())
}

#[test]
fn a_request_never_passes_its_limit_and_a_kept_amount_is_exact() {
    let decimal = 500e6 / 1_048_576.0;
    let advised = Advised::new().of("Deployment", "shop/web").with(
        "app",
        Main,
        [0.1, 0.5, decimal, decimal],
        [0.8, 0.5, decimal, decimal],
    );
    let (yaml, _) = patched(&advised);
    assert_eq!((yaml.matches("cpu: 800m").count(), yaml.matches("memory: 500M\n").count()), (2, 2), "{yaml}");
}

#[test]
fn what_no_patch_can_change_is_a_comment_and_a_warning() {
    let advised = Advised::web().with("istio-proxy", Injected, TODAY, ADVISED);
    let advised = ["Job", "Pod", "Rollout", "Kafka"]
        .iter()
        .fold(advised, |advised, kind| advised.of(kind, "shop/a\nb").app());
    let (yaml, codes) = patched(&advised);
    assert_eq!(yaml, patched(&Advised::web()).0);
    assert_eq!(codes, ["injected_container", "immutable", "immutable", "custom_resource", "unknown_kind"]);
    assert_eq!(advice_patches(&advised.0).yaml.matches("#   app's cpu request: 250m\n").count(), 4);
}

#[test]
fn a_target_changes_with_its_request_or_neither_does() {
    let (yaml, _) = patched(&Advised::web().scaled(70.0, 90.0));
    assert!(yaml.contains("cpu: 250m") && yaml.contains("averageUtilization: 90\n"), "{yaml}");
    let mut with_queue = Advised::web().scaled(70.0, 90.0);
    with_queue.0.controllers[0].autoscaler.as_mut().unwrap().has_other_metrics = true;
    for advised in [with_queue, Advised::web().scaled(70.0, 90.0).by_keda()] {
        assert_eq!(patched(&advised), (String::new(), vec!["autoscaler_not_patchable".to_owned()]));
    }
}

#[test]
fn init_containers_keep_their_order() {
    let mut advised =
        Advised::web().with("wait", Init, TODAY, TODAY).with("logs", NativeSidecar, TODAY, ADVISED);
    assert!(
        patched(&advised).0.contains("initContainers:\n      - name: \"wait\"\n      - name: \"logs\"\n")
    );
    advised.0.workloads.iter_mut().for_each(|one| one.container.as_mut().unwrap().position = None);
    assert_eq!(patched(&advised), (patched(&Advised::web()).0, vec!["unknown_order".to_owned()]));
}

#[test]
fn a_table_gives_blocks_of_resources_and_changes_nothing() {
    let (scratch, line) =
        (Scratch::new(), format!("rightsize {}", in_repository("examples/synthetic-fleet.csv")));
    let blocks = scratch.run(&format!("{line} --emit kubernetes")).expect_code(0).stdout;
    assert!(blocks.contains("# \"shop/web\"\nresources:\n  requests:\n    cpu: "), "{blocks}");
    for (flags, words) in [
        ("--manifests .", "a table names no objects"),
        ("--apply", "only the cluster that it reads"),
        ("--undo undo.json", "name no fleet"),
        ("--write", "--manifests"),
        ("--dry-run", "--apply"),
        ("--apply --manifests .", "cannot be used with"),
        ("--place web=a.yaml", "NAMESPACE/NAME=PATH"),
    ] {
        scratch.run(&format!("{line} {flags}")).expect_error(2, &[words]);
    }
}
