//! BusyBox workloads that each hit one limit, and the proof that every driver must give of it.

use super::{Row, column};

/// The flags and command of an experiment, run in a folder that has a 16 MiB `file`, and its check.
pub(super) struct Workload {
    pub(super) flags: &'static str,
    pub(super) check: fn(&[Row]),
}

pub(super) const MAKE_FILE: &str = "dd if=/dev/urandom of=file bs=1M count=16 conv=fsync 2>/dev/null";

fn smallest<'a>(rows: &'a [Row], input: &str) -> &'a Row {
    rows.iter().min_by(|one, other| one.number(input).total_cmp(&other.number(input))).unwrap()
}

pub(super) const CPU: Workload = Workload {
    flags: "--vary cpu=0.1 -- busybox sh -c 'busybox yes > /dev/null & busybox sleep 3'",
    check: |rows| {
        assert!((0.05..0.12).contains(&rows[0].number("run_cpu_used")), "{rows:?}");
        assert!(rows[0].number("run_throttled_share") > 0.5, "{rows:?}");
    },
};

/// The shell hides the death of its child, so only the counter can tell.
pub(super) const MEMORY: Workload = Workload {
    flags: "--vary memory=24Mi,96Mi -- busybox sh -c 'busybox dd if=/dev/zero of=/dev/null bs=48M count=1; busybox sleep 1'",
    check: |rows| {
        let starved = smallest(rows, "memory_mib");
        assert!(starved.text("status") == "oom" && starved.number("run_oom_kills") >= 1.0, "{rows:?}");
        assert!(
            rows.iter().any(|row| row.text("status") == "ok"
                && (48.0..=96.0).contains(&row.number("run_peak_memory_mib"))),
            "{rows:?}"
        );
    },
};

/// The command does not name its file, which is cached outside its group.
pub(super) const CACHED: Workload = Workload {
    flags: "--vary memory=8Mi -- busybox sh -c 'busybox md5sum fil?'",
    check: |rows| {
        assert_eq!(column(rows, "run_role"), ["void", "sample"]);
        assert!(
            rows[1].number("run_evicted_mib") == 16.0 && rows[1].number("run_peak_memory_mib") > 7.0,
            "{rows:?}"
        );
    },
};

pub(super) const KILLED: Workload = Workload {
    flags: "--vary memory=64Mi --vary code=0,137 -- busybox sh -c 'exit {code}'",
    check: |rows| {
        assert!(
            column(rows, "status").contains(&"failed") && !column(rows, "status").contains(&"oom"),
            "{rows:?}"
        )
    },
};

pub(super) const IOPS: Workload = Workload {
    flags: "--vary iops=100 -- busybox dd if=file of=/dev/null bs=4k count=250 iflag=direct",
    check: |rows| {
        assert!(
            rows[0].number("wall_s") > 2.0 && (30.0..120.0).contains(&rows[0].number("run_read_iops")),
            "{rows:?}"
        )
    },
};

pub(super) const BANDWIDTH: Workload = Workload {
    flags: "--vary write_bps=2Mi -- busybox dd if=/dev/zero of=file bs=64k count=80 oflag=direct conv=notrunc",
    check: |rows| {
        assert!(
            rows[0].number("wall_s") > 2.0 && (0.6e6..2.5e6).contains(&rows[0].number("run_write_bps")),
            "{rows:?}"
        )
    },
};

pub(super) const ALL: [Workload; 5] = [CPU, MEMORY, KILLED, IOPS, BANDWIDTH];
