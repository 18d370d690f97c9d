//! A real Kubernetes control plane on free loopback ports. It has no kubelet, so no container runs.

use std::fs::File;
use std::net::TcpListener;
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::prometheus::real::{eventually, run_tool};
use crate::support::{Finished, Scratch};

pub(crate) struct ControlPlane {
    /// Its folder, where `kubectl` runs. Each program's log is `PROGRAM.log`.
    pub(crate) scratch: Scratch,
    url: String,
    processes: Vec<Child>,
}

impl ControlPlane {
    /// Starts etcd, the API server, the controller manager and the scheduler.
    pub(crate) fn start() -> Self {
        let listeners = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [clients, peers, api] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let [clients, peers] = [clients, peers].map(|port| format!("http://127.0.0.1:{port}"));
        let url = format!("https://127.0.0.1:{api}");
        let mut plane = Self { scratch: Scratch::new(), url, processes: Vec::new() };
        let token = format!(
            "{:032x}",
            fastrand::Rng::with_seed(jiff::Timestamp::now().as_nanosecond() as u64).u128(..)
        );
        plane.scratch.write("tokens.csv", format!("{token},admin,admin,system:masters\n"));
        plane.write_kubeconfig("kubeconfig", &token);
        run_tool(&plane.scratch, "openssl ecparam -name prime256v1 -genkey -noout -out accounts.key");
        plane.spawn(&format!(
            "etcd --data-dir etcd --listen-client-urls {clients} --advertise-client-urls {clients} \
             --listen-peer-urls {peers} --initial-advertise-peer-urls {peers} --initial-cluster default={peers}"
        ));
        // It makes its own authority, and a certificate signed by that.
        plane.spawn(&format!(
            "kube-apiserver --etcd-servers {clients} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
             --secure-port {api} --cert-dir certs --token-auth-file tokens.csv --authorization-mode RBAC \
             --service-account-issuer https://127.0.0.1 --service-account-key-file accounts.key \
             --service-account-signing-key-file accounts.key --service-cluster-ip-range 127.77.0.0/16 \
             --endpoint-reconciler-type none --disable-admission-plugins TaintNodesByCondition"
        ));
        plane.wait_for("get --raw /readyz");
        let shared = "--kubeconfig kubeconfig --secure-port 0 --leader-elect=false --kube-api-qps 500 --kube-api-burst 500";
        // Nodes send no heartbeat here, and must not be given up for that.
        plane.spawn(&format!(
            "kube-controller-manager {shared} --controllers *,-node-lifecycle-controller \
             --flex-volume-plugin-dir volumes --horizontal-pod-autoscaler-sync-period 1s \
             --horizontal-pod-autoscaler-downscale-stabilization 1s"
        ));
        plane.spawn(&format!("kube-scheduler {shared}"));
        plane.wait_for("get serviceaccount default");
        plane
    }

    fn spawn(&mut self, line: &str) {
        let (program, flags) = line.split_once(' ').unwrap();
        let log = File::create(self.scratch.path(&format!("{program}.log"))).unwrap();
        let mut command = Command::new(program);
        command.args(flags.split_whitespace()).current_dir(self.scratch.path(""));
        let process = command.stdout(log.try_clone().unwrap()).stderr(log).spawn();
        self.processes.push(process.unwrap_or_else(|error| panic!("{program} is not installed: {error}")));
    }

    /// Waits until a `kubectl` line succeeds.
    fn wait_for(&mut self, line: &str) {
        eventually(line, || {
            if self.processes.iter_mut().any(|process| process.try_wait().unwrap().is_some()) {
                run_tool(&self.scratch, "tail *.log && false");
            }
            std::thread::sleep(std::time::Duration::from_millis(400));
            (self.try_kubectl(line).code == Some(0)).then_some(())
        });
    }

    fn write_kubeconfig(&self, name: &str, token: &str) -> String {
        let authority = self.scratch.path("certs/apiserver.crt");
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": self.url, "certificate-authority": authority}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        self.scratch.write(name, config.to_string());
        self.scratch.path(name).display().to_string()
    }

    /// The path of the administrator's kubeconfig.
    pub(crate) fn kubeconfig(&self) -> String {
        self.scratch.path("kubeconfig").display().to_string()
    }

    /// The path of a kubeconfig with only the rights of a service account, which must exist.
    pub(crate) fn kubeconfig_of(&self, namespace: &str, account: &str) -> String {
        let token = self.kubectl(&format!("create token {account} --namespace {namespace}"));
        self.write_kubeconfig(&format!("kubeconfig-{namespace}-{account}"), token.trim())
    }

    /// Runs `kubectl` as the administrator, with `line` split into words as a shell would.
    pub(crate) fn try_kubectl(&self, line: &str) -> Finished {
        let mut command = Command::new("kubectl");
        command
            .args(["--kubeconfig", "kubeconfig", "--cache-dir", "cache"])
            .args(shlex::split(line).unwrap());
        Finished::of(command.current_dir(self.scratch.path("")))
    }

    /// The output of a `kubectl` line that must succeed.
    #[track_caller]
    pub(crate) fn kubectl(&self, line: &str) -> String {
        self.try_kubectl(line).expect_code(0).stdout
    }

    /// An object or a list, named as for `kubectl get`: `deployment web -n shop`, or `pods -A`.
    #[track_caller]
    pub(crate) fn get(&self, what: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {what} -o json"))).unwrap()
    }

    /// Creates or updates the objects in some YAML or JSON. A bare Pod needs its namespace's service account, which comes late.
    #[track_caller]
    pub(crate) fn apply(&self, manifests: &str) {
        self.scratch.write("applied.yaml", manifests);
        eventually("the manifests are accepted", || {
            let done = self.try_kubectl("apply --validate=false -f applied.yaml");
            let is_early = ["serviceaccount \"default\" not found", "ensure CRDs are installed"];
            (!is_early.iter().any(|words| done.stderr.contains(words))).then(|| done.expect_code(0))
        });
    }

    /// Does the kubelet's part: marks each pending pod as running and ready for an hour. Returns all pods.
    pub(crate) fn run_pods(&self) -> Vec<Value> {
        eventually("the pods' status is written", || {
            let mut pods = self.get("pods -A")["items"].as_array().unwrap().clone();
            pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
            let since =
                jiff::Timestamp::from_second(jiff::Timestamp::now().as_second() - 3600).unwrap().to_string();
            let ready = json!([{"type": "Ready", "status": "True", "lastTransitionTime": since}]);
            let mut started = Vec::new();
            for pod in pods.iter_mut().filter(|pod| pod["status"]["phase"] == "Pending") {
                pod["status"]["phase"] = "Running".into();
                pod["status"]["startTime"] = since.as_str().into();
                pod["status"]["conditions"] = ready.clone();
                started.push(pod.clone());
            }
            let list = json!({"apiVersion": "v1", "kind": "List", "items": started});
            self.scratch.write("status.json", list.to_string());
            // A controller may have changed a pod meanwhile.
            let line = "replace --validate=false --subresource status -f status.json";
            (started.is_empty() || self.try_kubectl(line).code == Some(0)).then_some(pods)
        })
    }
}

impl Drop for ControlPlane {
    /// Stops the API server before etcd, which it would wait for.
    fn drop(&mut self) {
        for process in self.processes.iter_mut().rev() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}
