//! The real Docker engine, with an image made here from BusyBox.

use super::workloads::{ALL, MAKE_FILE, Workload};
use super::*;

/// An image, which is removed with its containers when this is dropped.
pub(super) struct Image {
    pub(super) name: String,
    _removal: Finally,
}

impl Image {
    pub(super) fn new(scratch: &Scratch) -> Self {
        let name = format!("busybox-for-test-{}", std::process::id());
        shell(&format!(
            "cd '{}'; {MAKE_FILE}; install -D /bin/busybox root/bin/busybox; tar -C root -c . | docker import - {name}",
            scratch.path("").display()
        ));
        Self {
            _removal: Finally(format!(
                "docker ps -aq --filter ancestor={name} | xargs -r docker rm -f; docker rmi {name}"
            )),
            name,
        }
    }

    fn containers(&self) -> usize {
        shell(&format!("docker ps -aq --filter ancestor={}", self.name)).lines().count()
    }

    /// The flags that run it with the scratch folder as its own.
    pub(super) fn flags(&self, scratch: &Scratch) -> String {
        let folder = scratch.path("");
        format!(
            "--image {} --docker-arg --network=none --docker-arg '--volume={}:/data' --docker-arg --workdir=/data --io-path .",
            self.name,
            folder.display()
        )
    }

    fn start(&self, flags: &str, script: &str) -> String {
        shell(&format!("docker run -d --network=none {flags} {} busybox sh -c '{script}'", self.name))
    }
}

fn limits(container: &str) -> String {
    let fields = "{{.State.Running}} {{.HostConfig.NanoCpus}} {{.HostConfig.CpuQuota}} {{.HostConfig.Memory}} {{.HostConfig.MemorySwap}}";
    shell(&format!("docker inspect --format '{fields}' {container}"))
}

#[test]
#[ignore = "needs Docker and BusyBox"]
fn a_new_container_is_held_to_each_limit_and_then_removed() {
    let (_turn, scratch) = (alone(), Scratch::new());
    let image = Image::new(&scratch);
    let flags = image.flags(&scratch);
    for Workload { flags: workload, check } in ALL {
        assert_eq!(scratch.json(&format!("{ONCE} {flags} {workload}"))["driver"], "docker");
        check(&rows(&scratch));
        std::fs::remove_file(scratch.path("runs.csv")).unwrap();
    }
    scratch
        .run(&format!("{ONCE} {flags} --vary cpu=1,4096 -- busybox touch ran"))
        .expect_error(1, &["CPUs", "lower --vary cpu"]);
    scratch
        .run(&format!("{ONCE} {flags} --vary cpu=1 -- no-such-program"))
        .expect_error(1, &["could not start"]);
    scratch.run(&format!("{ONCE} --image no-such-image --vary cpu=1")).expect_error(1, &["pull or build"]);
    assert!(image.containers() == 0 && !scratch.path("ran").exists());
}

#[test]
#[ignore = "needs Docker and BusyBox"]
fn a_server_in_a_container_is_loaded_from_outside() {
    let (_turn, scratch) = (alone(), Scratch::new());
    let image = Image::new(&scratch);
    scratch.write("server", "trap exit TERM; echo $PLIMSOLL_CPU > up; while :; do :; done");
    scratch.json(&format!(
        "{ONCE} {} --vary cpu=0.1 --server 'busybox sh server' --ready 'grep 0.1 up' -- sleep 2",
        image.flags(&scratch)
    ));
    let row = &rows(&scratch)[0];
    assert!((0.05..0.12).contains(&row.number("run_cpu_used")) && image.containers() == 0, "{row:?}");
}

#[test]
#[ignore = "needs Docker and BusyBox"]
fn being_killed_at_random_moments_leaves_no_container() {
    let (_turn, scratch) = (alone(), Scratch::new());
    let image = Image::new(&scratch);
    let line = format!("{ONCE} {} --vary cpu=0.5:1:0.1 -- busybox sleep 0.3", image.flags(&scratch));
    survive_kills(&scratch, &line, 18, 1500, || assert_eq!(image.containers(), 0));
}

#[test]
#[ignore = "needs Docker and BusyBox"]
fn a_running_container_gets_its_limits_back_however_the_profile_ends() {
    let (_turn, scratch) = (alone(), Scratch::new());
    let image = Image::new(&scratch);
    let container = image.start("--cpus 0.3 --memory 200m --memory-swap 300m", "while :; do :; done");
    let before = limits(&container);
    let line = |rest| format!("{ONCE} --container {container} --resize-running --given memory=64Mi {rest}");
    scratch
        .run(&line("--vary cpu=0.1 -- sleep 2"))
        .expect_error(0, &["docker update --cpus 0.3 --memory 209715200 --memory-swap 314572800"]);
    assert!((0.05..0.12).contains(&rows(&scratch)[0].number("run_cpu_used")) && limits(&container) == before);
    std::fs::remove_file(scratch.path("runs.csv")).unwrap();
    survive_kills(&scratch, &line("--vary cpu=0.1:0.2:0.02 -- sleep 0.3"), 12, 900, || {
        assert_eq!(limits(&container), before)
    });
}

#[test]
#[ignore = "needs Docker and BusyBox"]
fn only_a_limit_that_can_be_lifted_is_put_on_a_running_container() {
    let (_turn, scratch) = (alone(), Scratch::new());
    let image = Image::new(&scratch);
    let container = image.start("", "busybox sleep 300");
    let line = |input| format!("{ONCE} --container {container} --resize-running --vary {input} -- true");
    scratch.run(&line("memory=64Mi")).expect_error(1, &["cannot lift"]);
    scratch.json(&line("cpu=0.1"));
    assert_eq!(limits(&container), "true 0 -1 0 0");
}

#[test]
#[ignore = "needs Docker and BusyBox"]
fn a_running_container_that_a_size_kills_is_started_again() {
    let (_turn, scratch) = (alone(), Scratch::new());
    let image = Image::new(&scratch);
    let script = "until busybox rm /data/grow; do busybox sleep 0.1; done; exec busybox dd if=/dev/zero of=/dev/null bs=64M";
    let container = image.start(&format!("--memory 200m -v '{}:/data'", scratch.path("").display()), script);
    let before = limits(&container);
    scratch.run(&format!("{ONCE} --container {container} --resize-running --vary memory=24Mi,32Mi -- sh -c 'touch grow; docker wait {container}'")).expect_error(1, &["lack of memory"]);
    assert_eq!((column(&rows(&scratch), "status"), limits(&container)), (vec!["oom"; 2], before));
}
