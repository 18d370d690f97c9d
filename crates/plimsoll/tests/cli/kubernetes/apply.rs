//! Changing a cluster that fails halfway, played by a mock on a free loopback port.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use plimsoll::tasks::{self, ApplyRequest, Control};
use serde_json::{Value, json};

use super::advised::Advised;
use crate::support::{Finished, Scratch, warning_codes};

const WEB: &str = "/apis/apps/v1/namespaces/shop/deployments/web";
const HPA: &str = "/apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers/web";
const CPU: &str = "/spec/template/spec/containers/0/resources/requests/cpu";
const TARGET: &str = "/spec/metrics/0/resource/target/averageUtilization";

fn objects() -> BTreeMap<String, Value> {
    let resources = json!({"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"memory": "2Gi"}});
    let web = json!({"template": {"spec": {"containers": [{"name": "app", "resources": resources}]}}});
    let cpu =
        json!({"resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}}});
    let object =
        |(url, spec): (&str, Value)| (url.to_owned(), json!({"metadata": {"uid": "a"}, "spec": spec}));
    [(WEB, web), (HPA, json!({"metrics": [cpu]}))].map(object).into()
}

struct State {
    objects: BTreeMap<String, Value>,
    /// The status of each coming write, and 200 after them. With 0 the write is made, and the server then goes down.
    statuses: Vec<u16>,
    is_down: bool,
    undo_file: PathBuf,
}

impl State {
    fn answer(&mut self, stream: &mut TcpStream) -> Option<()> {
        let mut reader = BufReader::new(&*stream);
        let head: Vec<String> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = String::new();
        reader.take(length.unwrap_or(0)).read_to_string(&mut body).ok().filter(|_| !self.is_down)?;
        let url = head.first()?.split([' ', '?']).nth(1)?;
        let mut status = 200;
        if head[0].starts_with("PUT") && !head[0].contains("dryRun=All") {
            assert!(self.undo_file.exists(), "a write before the undo file was saved");
            status = if self.statuses.is_empty() { 200 } else { self.statuses.remove(0) };
            if status <= 200 {
                self.objects.insert(url.to_owned(), serde_json::from_str(&body).unwrap());
            }
            self.is_down = status == 0;
        }
        let refusal = json!({"status": "Failure", "message": "not now", "reason": "Mock", "code": status});
        let body = self.objects.get(url).filter(|_| status == 200).unwrap_or(&refusal).to_string();
        let text = format!(
            "HTTP/1.1 {status} Mock\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(Some(text).filter(|_| !self.is_down)?.as_bytes()).ok()
    }
}

struct Server(Scratch, Arc<Mutex<State>>);

impl Server {
    fn start(statuses: &[u16]) -> Self {
        let (scratch, listener) = (Scratch::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let cluster =
            json!({"name": "a", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}});
        let context = json!({"name": "a", "context": {"cluster": "a"}});
        scratch.write(
            "kubeconfig",
            json!({"current-context": "a", "clusters": [cluster], "contexts": [context]}).to_string(),
        );
        let state = State {
            objects: objects(),
            statuses: statuses.to_vec(),
            is_down: false,
            undo_file: scratch.path("undo.json"),
        };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                shared.lock().unwrap().answer(&mut stream);
            }
        });
        Self(scratch, state)
    }

    /// From 1 core at 70% towards 250m at 280%.
    fn apply(&self) -> Value {
        let mut request = ApplyRequest::default();
        (request.kubeconfig, request.undo_file) = (Some(self.0.path("kubeconfig")), self.0.path("undo.json"));
        json!(tasks::apply(&Advised::web().scaled(70.0, 280.0).0, &request, &Control::default()).unwrap())
    }

    fn undo(&self) -> Finished {
        self.0.run("rightsize --kubeconfig kubeconfig --undo undo.json")
    }

    fn set(&self, url: &str, pointer: &str, value: Value) {
        *self.1.lock().unwrap().objects.get_mut(url).unwrap().pointer_mut(pointer).unwrap() = value;
    }

    /// The CPU request and the target.
    fn pair(&self) -> Value {
        let objects = &self.1.lock().unwrap().objects;
        json!([objects[WEB].pointer(CPU), objects[HPA].pointer(TARGET)])
    }

    fn is_as_before(&self) -> bool {
        self.1.lock().unwrap().objects == objects()
    }
}

#[test]
fn a_limited_step_keeps_the_load_that_each_replica_carries() {
    let server = Server::start(&[409, 409]);
    let applied = server.apply();
    assert_eq!(
        (server.pair(), warning_codes(&applied)),
        (json!(["500m", 140]), vec!["step_limited"]),
        "{applied:#}"
    );
    assert!(server.undo().expect_code(0).stdout.starts_with("Restored 1 workload"));
    assert!(server.is_as_before());
    assert!(server.undo().expect_code(0).stdout.starts_with("Restored 0 workloads"));
}

#[test]
fn a_request_is_taken_back_when_its_target_is_refused() {
    let server = Server::start(&[200, 403]);
    let applied = server.apply();
    assert_eq!((&applied["complete"], &applied["skipped"][0]["code"]), (&json!(false), &json!("refused")));
    assert!(server.is_as_before());
}

#[test]
fn an_interruption_leaves_replicas_to_spare_and_can_be_undone() {
    let server = Server::start(&[0]);
    assert_eq!((&server.apply()["complete"], server.pair()), (&json!(false), json!(["500m", 70])));
    server.1.lock().unwrap().is_down = false;
    server.undo().expect_code(0);
    assert!(server.is_as_before());
}

#[test]
fn what_someone_else_changed_is_left() {
    let server = Server::start(&[]);
    server.set(WEB, CPU, json!("3"));
    assert_eq!(
        (&server.apply()["skipped"][0]["code"], server.pair()),
        (&json!("changed_since"), json!(["3", 70]))
    );
    server.set(WEB, CPU, json!("1000m"));
    server.apply();
    for (pointer, other, own, words) in
        [(CPU, "600m", "0.5", "changed to 600m"), ("/metadata/uid", "b", "a", "another cluster")]
    {
        server.set(WEB, pointer, json!(other));
        assert!(server.undo().expect_code(1).stdout.contains(words));
        assert_eq!(server.pair()[1], 140);
        server.set(WEB, pointer, json!(own));
    }
    server.undo().expect_code(0);
    assert_eq!(server.pair(), json!(["1000m", 70]));
}

#[test]
fn the_first_version_of_an_undo_file_opens_and_a_later_one_is_refused() {
    let (server, saved) = (Server::start(&[]), include_str!("../../fixtures/undo-1.json"));
    server.set(WEB, CPU, json!("500m"));
    server.0.write("undo.json", saved.replace("\"version\":1", "\"version\":2"));
    server.undo().expect_error(1, &["upgrade"]);
    server.0.write("undo.json", saved);
    server.undo().expect_code(0);
    assert!(server.is_as_before());
}
