//! Advice written into plain manifests.

use plimsoll::tasks::{self, Control, EditRequest};
use plimsoll_core::fleet::ContainerRole::Main;
use serde_json::{Value, json};

use super::advised::{ADVISED, Advised};
use crate::support::{Scratch, warning_codes};

pub(super) const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  template:
    spec:
      containers:
        - name: app  # the café's server
          image: web
          resources:
            requests:
              cpu: \"1\"   # a guess
              memory: 1Gi
            limits: {memory: '2Gi', nvidia.com/gpu: 1}
";

pub(super) const HPA: &str = "\
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: shop}
spec:
  metrics:
  - {type: Pods, pods: {metric: {name: queue}, target: {type: AverageValue, averageValue: 70}}}
  - type: Resource
    resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
";

/// `text`, with the amounts of [`WEB`] and the target of [`HPA`] as advised.
pub(super) fn as_advised(text: &str) -> String {
    let text = text.replace("cpu: \"1\"", "cpu: \"250m\"").replace("1Gi", "300Mi").replace("2Gi", "450Mi");
    text.replace("averageUtilization: 70", "averageUtilization: 90")
}

pub(super) fn repository(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    files.iter().for_each(|(name, text)| scratch.write(name, text));
    scratch
}

/// Edits the files at `root`, and gives the result's JSON. In a place, `@` stands for the repository.
pub(super) fn edit(scratch: &Scratch, advised: &Advised, root: &str, places: &[&str]) -> Value {
    let mut request = EditRequest::default();
    request.manifests.push(scratch.path(root));
    request.places = places
        .iter()
        .map(|place| place.replace('@', scratch.path("").to_str().unwrap()).parse().unwrap())
        .collect();
    request.write = true;
    json!(tasks::edit_manifests(&advised.0, &request, &Control::default()).unwrap())
}

/// Asserts that nothing was edited, and why.
#[track_caller]
pub(super) fn expect_skipped(result: &Value, code: &str) {
    assert_eq!((&result["files"], &result["skipped"][0]["code"]), (&json!([]), &json!(code)), "{result:#}");
}

#[test]
fn only_the_amounts_change_however_the_file_is_saved() {
    let other = WEB.replace("namespace: shop", "namespace: test");
    let indented = WEB.replace('\n', "\n  ");
    let layouts = [
        "@".to_owned(),
        format!("# head\n---\n{other}--- # next\n@...\n---\n# nothing\n"),
        "%YAML 1.2\n---\n@".to_owned(),
        "\u{feff}@".to_owned(),
        "kind: ConfigMap\ndata:\n  a: |\n    ---\n    b\n---\n{{ broken\n---\n@".to_owned(),
    ];
    let mut cases: Vec<[String; 2]> =
        layouts.iter().map(|layout| [WEB, &as_advised(WEB)].map(|web| layout.replace('@', web))).collect();
    cases.push(
        [&indented, &as_advised(&indented)]
            .map(|web| format!("kind: List\nitems:\n- kind: Service\n- {web}")),
    );
    for [before, after] in cases {
        for newline in ["\n", "\r\n"] {
            let [before, after] = [&before, &after].map(|text| text.trim_end().replace('\n', newline));
            let scratch = repository(&[("apps/web.yml", &before)]);
            let result = edit(&scratch, &Advised::web(), "", &[]);
            assert_eq!(scratch.read("apps/web.yml"), after, "{result:#}");
            assert_eq!(edit(&scratch, &Advised::web(), "", &[])["files"], json!([]));
        }
    }
}

#[test]
fn missing_amounts_are_added_in_the_files_own_style() {
    let head = "kind: Deployment\nmetadata: {name: web}\nspec:\n    template:\n        spec:\n            containers:\n            - name: app\n";
    let added =
        "    requests:\n        cpu: 250m\n        memory: 300Mi\n    limits:\n        memory: 450Mi\n";
    let advised = Advised::new().of("Deployment", "shop/web").with("app", Main, [0.0; 4], ADVISED);
    for (before, after) in [
        ("args:\n- |\n  a\n  # b\n", format!("args:\n- |\n  a\n  # b\nresources:\n{added}")),
        ("resources: {} # none\nimage: a\n", format!("resources: # none\n{added}image: a\n")),
        ("resources:\nimage: a\n", format!("resources:\n{added}image: a\n")),
        ("resources: null\n", format!("resources:\n{added}")),
        (
            "resources: { limits: { a/b: 1 }, }\n",
            "resources: { limits: { a/b: 1, memory: 450Mi }, requests: {cpu: 250m, memory: 300Mi} }\n"
                .to_owned(),
        ),
    ] {
        for newline in ["\n", "\r\n"] {
            let file = |part: &str| {
                let lines: Vec<_> = part.lines().map(|line| format!("              {line}\n")).collect();
                format!("{head}{}\n            # The last.\n            - name: other\n", lines.concat())
                    .replace('\n', newline)
            };
            let scratch = repository(&[("web.yaml", &file(before))]);
            let result = edit(&scratch, &advised, "web.yaml", &[]);
            assert_eq!(scratch.read("web.yaml"), file(&after), "{result:#}");
        }
    }
}

#[test]
fn a_named_json_file_stays_json() {
    let web = |resources: Value| json!({"kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": {"spec": {"containers": [{"name": "app", "resources": resources}]}}}});
    let scratch = repository(&[("web.json", &format!("{:#}", web(json!({"requests": {"cpu": 1}}))))]);
    edit(&scratch, &Advised::web(), "web.json", &[]);
    let expected =
        web(json!({"requests": {"cpu": "250m", "memory": "300Mi"}, "limits": {"memory": "450Mi"}}));
    assert_eq!(serde_json::from_str::<Value>(&scratch.read("web.json")).unwrap(), expected);
}

#[test]
fn what_may_be_another_workloads_is_left_until_it_is_named() {
    let scratch = repository(&[("eu/web.yaml", WEB), ("us/web.yaml", WEB)]);
    expect_skipped(&edit(&scratch, &Advised::web(), "", &[]), "ambiguous");
    edit(&scratch, &Advised::web(), "", &["shop/web=@us"]);
    assert_eq!([scratch.read("eu/web.yaml"), scratch.read("us/web.yaml")], [WEB.to_owned(), as_advised(WEB)]);

    let scratch = repository(&[("web.yaml", &WEB.replace("1Gi", "1536Mi"))]);
    expect_skipped(&edit(&scratch, &Advised::web(), "", &[]), "differs");
    let result = edit(&scratch, &Advised::web(), "", &["shop/web=@web.yaml", "shop/wbe=@web.yaml"]);
    assert_eq!((scratch.read("web.yaml"), warning_codes(&result)), (as_advised(WEB), vec!["unused_place"]));

    let scratch = repository(&[("web.yaml", &WEB.replace("  namespace: shop\n", ""))]);
    expect_skipped(&edit(&scratch, &Advised::web().of("Deployment", "test/web"), "", &[]), "shared_place");
    expect_skipped(
        &edit(&scratch, &Advised::new().of("Deployment", "shop/cart").app(), "", &[]),
        "not_found",
    );

    let scratch = repository(&[("job.yaml", &WEB.replace("Deployment", "Job"))]);
    expect_skipped(&edit(&scratch, &Advised::new().of("Job", "shop/web").app(), "", &[]), "immutable");
}

#[test]
fn an_anchor_is_edited_only_where_nothing_else_uses_it() {
    let anchored = WEB.replace("resources:", "resources: &all");
    let scratch = repository(&[
        ("a.yaml", &anchored),
        ("b.yaml", &format!("{anchored}        - {{name: b, resources: *all}}\n")),
    ]);
    edit(&scratch, &Advised::web(), "a.yaml", &[]);
    assert_eq!(scratch.read("a.yaml"), as_advised(&anchored));
    expect_skipped(&edit(&scratch, &Advised::web(), "b.yaml", &[]), "uneditable");
}

#[test]
fn a_target_changes_with_its_request_or_neither_does() {
    let first = "apiVersion: autoscaling/v1\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\nspec: {targetCPUUtilizationPercentage: 70}\n";
    let keda = "kind: ScaledObject\nmetadata: {name: web}\nspec:\n  triggers:\n  - type: cron\n  - type: cpu\n    metadata: {value: \"70\"}\n";
    let scaled = || Advised::web().scaled(70.0, 90.0);
    for (advised, before, after) in [
        (scaled(), HPA, as_advised(HPA)),
        (scaled(), first, first.replace("70", "90")),
        (scaled().by_keda(), keda, keda.replace("70", "90")),
    ] {
        let scratch = repository(&[("web.yaml", WEB), ("scaling.yaml", before)]);
        expect_skipped(&edit(&scratch, &advised, "web.yaml", &[]), "autoscaler_not_found");
        edit(&scratch, &advised, "", &[]);
        assert_eq!([scratch.read("web.yaml"), scratch.read("scaling.yaml")], [as_advised(WEB), after]);
    }
    let scratch = repository(&[
        ("web.yaml", WEB),
        ("scaling.yaml", &HPA.replace("Utilization: 70", "Utilization: 50")),
    ]);
    expect_skipped(&edit(&scratch, &scaled(), "", &[]), "differs");
}

#[test]
fn nothing_is_written_unasked_or_over_another_edit() {
    let scratch = repository(&[("web.yaml", WEB), ("z.yaml", HPA)]);
    let mut request = EditRequest::default();
    request.manifests.push(scratch.path(""));
    let mut edits =
        tasks::edit_manifests(&Advised::web().scaled(70.0, 90.0).0, &request, &Control::default()).unwrap();
    assert!(edits.files[0].diff.contains("\n-              memory: 1Gi\n"), "{edits:?}");
    scratch.write("z.yaml", "# changed meanwhile");
    assert!(edits.write().unwrap_err().to_string().contains("nothing was written"));
    assert_eq!(scratch.read("web.yaml"), WEB);
}

#[test]
fn a_file_that_cannot_be_read_costs_only_itself() {
    let laughs: Vec<String> =
        (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)).collect();
    let scratch = repository(&[
        ("web.yaml", WEB),
        ("laughs.yaml", &format!("a0: &a0 ha\n{}", laughs.concat())),
        ("deep.yaml", &"- ".repeat(5000)),
        ("kustomization.yaml", "resources: [.]"),
    ]);
    scratch.write("wide.yaml", WEB.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    let result = edit(&scratch, &Advised::web(), "", &[]);
    assert_eq!(
        (scratch.read("web.yaml"), warning_codes(&result)),
        (as_advised(WEB), vec!["unreadable_manifest"; 3])
    );
}

#[test]
fn a_damaged_file_is_never_made_worse() {
    let (mut random, advised) = (fastrand::Rng::with_seed(5), Advised::web());
    let pieces =
        ["\n", " ", "é", ": ", "- ", "#", "{", "]", "\"", "&a ", "*a", "|\n", "\r", "\t", "? ", "~", "!t "];
    let scratch = Scratch::new();
    for _ in 0..300 {
        let mut letters: Vec<String> = WEB.chars().map(String::from).collect();
        for _ in 0..2 {
            let index = random.usize(130..letters.len());
            letters[index] = pieces[random.usize(..pieces.len())].to_owned();
        }
        scratch.write("web.yaml", letters.concat());
        let first = edit(&scratch, &advised, "web.yaml", &[]);
        if first["files"] != json!([]) {
            let again = edit(&scratch, &advised, "web.yaml", &[]);
            assert_eq!(
                [&again["files"], &again["skipped"], &again["warnings"]],
                [&json!([]); 3],
                "{}",
                letters.concat()
            );
        }
    }
}
