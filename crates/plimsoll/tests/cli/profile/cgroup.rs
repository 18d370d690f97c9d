//! Control groups, on the host's kernel and in a guest with Debian's.

use super::workloads::{ALL, CACHED, CPU, MAKE_FILE, MEMORY, Workload};
use super::*;
use crate::support::warning_codes;

fn with_file() -> Scratch {
    let scratch = Scratch::new();
    shell(&format!("cd '{}'; {MAKE_FILE}", scratch.path("").display()));
    scratch
}

/// Of the groups that copies of a journal list, those that still exist.
fn groups_left(journals: &str) -> Vec<&str> {
    journals
        .split('"')
        .filter(|word| word.starts_with("/sys/") && std::path::Path::new(word).exists())
        .collect()
}

#[test]
#[ignore = "needs root and BusyBox"]
fn the_hosts_kernel_enforces_each_limit() {
    let _turn = alone();
    for Workload { flags, check } in ALL {
        let scratch = with_file();
        let answer = scratch.json(&format!("{ONCE} {flags}"));
        assert!(
            answer["driver"] == "cgroup" && !warning_codes(&answer).contains(&"limit_exceeded"),
            "{answer}"
        );
        check(&rows(&scratch));
        assert_nothing_left(&scratch);
    }
}

#[test]
#[ignore = "needs root and BusyBox"]
fn a_cache_warmed_elsewhere_is_evicted_unless_it_is_to_be_kept() {
    let _turn = alone();
    let read = |flags| {
        let scratch = with_file();
        let answer = scratch.json(&format!(
            "{ONCE} --vary memory=8Mi --vary read_bps=16Mi {flags} -- busybox dd if=file of=/dev/null bs=64k"
        ));
        (warning_codes(&answer).join(" "), rows(&scratch).remove(0))
    };
    assert_eq!(read("--keep-cache").0, "limit_did_nothing limit_did_nothing");
    for flags in ["", "--evict file", "--keep-cache --evict file"] {
        let (_, cold) = read(flags);
        assert!(cold.number("wall_s") > 0.7 && cold.number("run_peak_memory_mib") > 7.0, "{cold:?}");
    }
}

#[test]
#[ignore = "needs root"]
fn more_cores_than_the_machine_has_and_runs_too_short_for_a_quota_are_reported() {
    let (_turn, scratch) = (alone(), Scratch::new());
    let answer = scratch.json(&format!("{ONCE} --vary cpu=4096 -- true"));
    assert!(
        ["parent_limit", "short_runs"].iter().all(|code| warning_codes(&answer).contains(code)),
        "{answer}"
    );
}

#[test]
#[ignore = "needs root"]
fn being_killed_at_random_moments_leaves_no_group() {
    let (_turn, scratch) = (alone(), Scratch::new());
    let line = format!(
        "{ONCE} --vary cpu=0.5:1:0.01 --given memory=64Mi -- sh -c 'cat runs.csv.restore >> journals; (setsid env -i sleep 300 &); sleep 0.03'"
    );
    survive_kills(&scratch, &line, 60, 150, || {
        let journals = std::fs::read_to_string(scratch.path("journals")).unwrap_or_default();
        assert_eq!(groups_left(&journals), [""; 0]);
    });
    assert!(scratch.read("journals").contains("/sys/"));
}

/// Boots the guest to run `script`, and returns what that printed.
fn in_guest(script: &str) -> String {
    let guest = std::env::var("PLIMSOLL_TEST_GUEST").expect("the folder that guest/build.sh filled");
    let scratch = Scratch::new();
    scratch.write("root/test", format!("cd /data\n{MAKE_FILE}\n{script}"));
    // The kernel unpacks one archive after another, so the program and its libraries are just appended.
    shell(&format!(
        r#"cd '{folder}'
        install -D -s '{program}' root/bin/plimsoll
        for library in $(ldd root/bin/plimsoll | grep -o '/[^ ]*'); do install -D "$library" "root$library"; done
        (cat '{guest}/initrd'; cd root; find . | cpio --quiet --create --format=newc) > initrd
        timeout 300 qemu-system-x86_64 -accel tcg -m 512 -nodefaults -nic none -display none -serial stdio -no-reboot \
            -kernel '{guest}/vmlinuz' -initrd initrd -append 'console=ttyS0 loglevel=1 panic=-1' \
            -drive 'file={guest}/disk.img,format=raw,if=virtio,snapshot=on' < /dev/null"#,
        folder = scratch.path("").display(),
        program = env!("CARGO_BIN_EXE_plimsoll"),
    ))
    .replace('\r', "")
}

/// A line of script that runs an experiment through `wrapper`, and prints its runs between markers.
fn experiment(wrapper: &str, workload: &Workload) -> String {
    format!(
        "{wrapper} plimsoll {ONCE} {}\necho '<runs>'; cat runs.csv; echo '</runs>'; rm runs.csv\n",
        workload.flags
    )
}

#[track_caller]
fn check_all(console: &str, workloads: &[&Workload]) {
    println!("{console}");
    let tables: Vec<&str> =
        console.split("<runs>\n").skip(1).filter_map(|rest| Some(rest.split_once("</runs>")?.0)).collect();
    assert_eq!(tables.len(), workloads.len());
    for (table, workload) in tables.into_iter().zip(workloads) {
        (workload.check)(&parse_rows(table));
    }
    assert!(console.contains("groups left: 0"));
}

const COUNT_GROUPS: &str = "echo groups left: $(find /sys/fs/cgroup -name 'plimsoll-*' | wc -l)\n";

/// A group that is handed to a user as systemd hands over a scope: with `cpu` and `memory`, but not `io`.
const DELEGATE: &str = r#"
cd /sys/fs/cgroup; mkdir -p user/scope login; echo '+cpu +memory' > user/cgroup.subtree_control; echo '50000 100000' > user/cpu.max
chown user user/scope user/scope/cgroup.procs user/scope/cgroup.subtree_control /data; cd /data
as_user() { group=$1; shift; sh -c 'echo $$ > /sys/fs/cgroup/$0/cgroup.procs; exec su user -c "exec \"\$@\"" -- sh "$@"' "$group" "$@"; }
"#;

#[test]
#[ignore = "needs QEMU and the guest"]
fn version_two_enforces_each_limit_as_root_and_in_a_delegated_scope() {
    let _turn = alone();
    let mut script = "mount -t cgroup2 cgroup2 /sys/fs/cgroup\n".to_owned();
    script.extend(ALL[..3].iter().map(|workload| experiment("", workload)));
    script += DELEGATE;
    // Root in a login session shares its group with the shell.
    script += "echo $$ > /sys/fs/cgroup/login/cgroup.procs\n";
    script.extend(ALL[3..].iter().map(|workload| experiment("", workload)));
    script.extend([CPU, MEMORY, CACHED].iter().map(|workload| experiment("as_user user/scope", workload)));
    for (group, input) in [("user/scope", "iops=100"), ("login", "cpu=1"), ("user/scope", "cpu=1")] {
        script += &format!("as_user {group} plimsoll {ONCE} --vary {input} -- true\n");
    }
    script += "echo \"still enabled: [$(cat /sys/fs/cgroup/user/scope/cgroup.subtree_control)]\"\n";
    let console = in_guest(&(script + COUNT_GROUPS));
    check_all(&console, &ALL.iter().chain(&[CPU, MEMORY, CACHED]).collect::<Vec<_>>());
    for expected in [
        "the io controller is not delegated",
        "systemd-run --user --scope",
        "limits above cpu=0.5 do nothing",
        "still enabled: []",
    ] {
        assert!(console.contains(expected), "{expected}");
    }
}

#[test]
#[ignore = "needs QEMU and the guest"]
fn version_one_enforces_each_limit_and_owns_up_to_buffered_writes() {
    let _turn = alone();
    let mut script = "mount -t tmpfs tmpfs /sys/fs/cgroup; cd /sys/fs/cgroup\n".to_owned();
    script += "for tree in cpu,cpuacct memory blkio; do mkdir $tree; mount -t cgroup -o $tree cgroup $tree; done; cd /data\n";
    script.extend(ALL.iter().map(|workload| experiment("", workload)));
    script += &format!("plimsoll {ONCE} --vary write_bps=1Mi -- dd if=/dev/zero of=buffered bs=1M count=8\n");
    script += &format!("rm runs.csv; chown user .; su user -c 'plimsoll {ONCE} --vary cpu=1 -- true'\n");
    let console = in_guest(&(script + COUNT_GROUPS));
    check_all(&console, &ALL.each_ref());
    assert!(
        console.contains("limits such writes only when it syncs") && console.contains("cgroup v1 needs root")
    );
}
