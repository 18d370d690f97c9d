//! Files that were cached before a run must not get round its limits.

use super::docker::Image;
use super::*;
use crate::support::warning_codes;

/// Prints how many MiB its shell and the shell's children have read from the disk.
const REPORT: &str = "busybox awk '/^read_bytes/ { print \"disk\", $2 / 1048576 }' /proc/$$/io";
/// With room for its 40 MiB of data the workload reads them once, and with less at every pass.
const SEARCH: &str = r"profile --out runs.csv --vary memory=16Mi,24Mi,96Mi,128Mi --warmup 0 --drift-every 0 --capture 'from_disk=disk (\S+)' --target 'from_disk<=60'";

/// A script `job` that repeats `pass` over synthetic data in `store`, which is cached outside any run's group.
fn cached(files: usize, pass: &str) -> Scratch {
    let scratch = Scratch::new();
    for file in 0..files {
        scratch.write(&format!("store/{}/{file}", file % 8), vec![1; (40 << 20) / files]);
    }
    scratch.write("job", format!("for _ in 1 2 3 4 5; do {pass}; done; {REPORT}"));
    scratch
}

const CHECKSUM: &str = "busybox md5sum store/*/* > /dev/null";

#[track_caller]
fn assert_sized_for_its_data(scratch: &Scratch, flags: &str) {
    let answer = scratch.json(&format!("{SEARCH} {flags}"));
    let rows = rows(scratch);
    assert_eq!(answer["allocation"]["memory_mib"], 96.0, "{answer} {rows:#?}");
    assert!(!warning_codes(&answer).contains(&"cache_unchecked"), "{answer}");
    let mut counted = rows.iter().filter(|row| row.text("run_role") != "void");
    assert!(counted.all(|row| row.number("run_evicted_mib") >= 39.9), "{rows:#?}");
}

#[test]
#[ignore = "needs root and BusyBox"]
fn memory_is_sized_for_files_that_the_command_does_not_name() {
    let _turn = alone();
    for files in [1, 320] {
        let scratch = cached(files, CHECKSUM);
        assert_sized_for_its_data(&scratch, "-- busybox sh job");
        assert_eq!(rows(&scratch)[0].text("run_role"), "void");
    }
}

#[test]
#[ignore = "needs root, BusyBox and Python"]
fn memory_is_sized_for_a_file_that_is_only_mapped() {
    let (_turn, scratch) = (alone(), cached(1, "/usr/bin/env python3 -S map.py"));
    let script = "import hashlib, mmap, os\nfile = os.open('store/0/0', os.O_RDONLY)\n\
        data = mmap.mmap(file, 0, prot=mmap.PROT_READ)\nos.closerange(3, 99)\nhashlib.md5(data)\n";
    scratch.write("map.py", script);
    assert_sized_for_its_data(&scratch, "-- busybox sh job");
}

#[test]
#[ignore = "needs root and BusyBox"]
fn a_server_is_started_afresh_once_its_files_are_known() {
    let (_turn, scratch) = (alone(), cached(1, CHECKSUM));
    scratch.write(
        "server",
        "trap 'rm up; exit' TERM; . ./job > report; mv report up; while :; do sleep 0.05; done",
    );
    assert_sized_for_its_data(&scratch, "--server 'busybox sh server' --ready 'test -e up' -- cat up");
}

#[test]
#[ignore = "needs root, Docker and BusyBox"]
fn a_containers_volume_is_evicted() {
    let (_turn, scratch, build) = (alone(), cached(8, CHECKSUM), Scratch::new());
    let image = Image::new(&build);
    assert_sized_for_its_data(&scratch, &format!("{} -- busybox sh job", image.flags(&scratch)));
}

#[test]
#[ignore = "needs root, Docker and BusyBox"]
fn a_file_in_the_image_is_evicted() {
    let (_turn, scratch) = (alone(), Scratch::new());
    scratch.write("root/srv/table", vec![1; 40 << 20]);
    let image = Image::new(&scratch);
    let script = "cd /srv; exec 3< table; busybox sleep 2";
    scratch.json(&format!(
        "{ONCE} --image {} --docker-arg --network=none --vary memory=32Mi -- busybox sh -c '{script}'",
        image.name
    ));
    let rows = rows(&scratch);
    assert_eq!(
        (column(&rows, "run_role"), rows[1].number("run_evicted_mib")),
        (vec!["void", "sample"], 40.0)
    );
}

#[test]
#[ignore = "needs root and BusyBox"]
fn saved_runs_that_had_their_files_for_free_give_no_size() {
    let (_turn, scratch) = (alone(), cached(1, CHECKSUM));
    let answer = scratch.json(&format!("{SEARCH} --keep-cache -- busybox sh job"));
    assert_eq!(answer["allocation"]["memory_mib"], 16.0);
    scratch.run(&format!("{SEARCH} -- busybox sh job")).expect_error(1, &["support no size", "--evict"]);
    let more = SEARCH.replace("--target 'from_disk<=60'", "--design grid --repeats 1");
    scratch.run(&format!("{more} -- busybox sh job")).expect_error(0, &["no longer count"]);
    assert_sized_for_its_data(&scratch, "-- busybox sh job");
}

#[test]
#[ignore = "needs root and BusyBox"]
fn data_that_cannot_be_evicted_gives_no_size() {
    let (_turn, folder) = (alone(), tempfile::tempdir_in("/dev/shm").unwrap());
    let file = folder.path().join("table");
    std::fs::write(&file, vec![1; 40 << 20]).unwrap();
    let scratch = cached(0, &format!("busybox md5sum {} > /dev/null", file.display()));
    scratch.run(&format!("{SEARCH} -- busybox sh job")).expect_error(1, &["support no size", "memory_mib"]);
}

#[test]
#[ignore = "needs root and BusyBox"]
fn a_workload_that_needs_little_gets_little_and_its_own_files_cost_no_run() {
    let (_turn, scratch) =
        (alone(), cached(0, "busybox head -c 5000000 /dev/zero > own$$; busybox md5sum own$$; rm own$$"));
    let answer = scratch.json(&format!("{SEARCH} -- busybox sh job"));
    assert_eq!(answer["allocation"]["memory_mib"], 16.0);
    assert!(!column(&rows(&scratch), "run_role").contains(&"void"));
}
