//! Undoing what an earlier start left: the one place that knows every kind of entry in the journal.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::drivers::{cgroup, container, docker, libvirt};
use super::error::Result;
use super::hooks::Cleanup;
use super::journal::{Journal, Reader, read_as};
use super::process::Processes;
use super::runs_file::Locked;

const READERS: [Reader; 7] = [
    read_as::<Processes>,
    read_as::<cgroup::Folder>,
    read_as::<cgroup::OwnGroup>,
    read_as::<docker::Created>,
    read_as::<container::Container>,
    read_as::<libvirt::Saved>,
    read_as::<Cleanup>,
];

/// Undoes what a killed session left beside the file of runs `path`, and says what that was.
pub fn restore(path: &Path, ctrl_c: &Arc<AtomicBool>) -> Result<Vec<String>> {
    if !Journal::path_beside(path).exists() {
        return Ok(Vec::new());
    }
    let locked = Locked::open(path)?;
    let done = open_journal(path, ctrl_c).and_then(Journal::close);
    locked.remove_if_empty();
    done
}

/// Opens the journal of `runs`, with whatever an earlier start left undone.
pub(crate) fn open_journal(runs: &Path, ctrl_c: &Arc<AtomicBool>) -> Result<Journal> {
    let mut journal = Journal::open(runs, &READERS)?;
    journal.ctrl_c = Arc::clone(ctrl_c);
    Ok(journal)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn open(runs: &Path) -> Result<Journal> {
        open_journal(runs, &Arc::default())
    }

    #[test]
    fn what_was_left_undone_survives_a_torn_last_line() {
        let folder = tempfile::tempdir().unwrap();
        let runs = folder.path().join("runs.csv");
        let mut first = open(&runs).unwrap();
        let finished = first.record(cgroup::Folder(folder.path().join("plimsoll-a"))).unwrap();
        first.record(cgroup::Folder(folder.path().join("plimsoll-b"))).unwrap();
        first.forget(finished).unwrap();
        first.file.write_all(br#"{"todo":[2,{"gro"#).unwrap();
        first.file.unlock().unwrap();
        open(&runs).unwrap().file.unlock().unwrap();
        let done = open(&runs).unwrap().close().unwrap();
        assert!(matches!(&done[..], [only] if only.ends_with("plimsoll-b")), "{done:?}");
        assert!(!Journal::path_beside(&runs).exists());
    }

    #[test]
    fn each_kind_of_entry_in_a_journal_of_version_1_is_read() {
        for saved in [
            r#"{"processes":[{"leader":9,"started":1,"session":9,"boot":"b","marker":"m"},"last"]}"#,
            r#"{"group":"/sys/fs/cgroup/plimsoll-a"}"#,
            r#"{"own_group":{"path":"/sys/fs/cgroup/plimsoll-a","enabled":["cpu"]}}"#,
            r#"{"container":"plimsoll-a"}"#,
            r#"{"container_limits":{"name":"api","id":"1","limits":{},"changes_cpu":true,"changes_memory":false}}"#,
            r#"{"domain_limits":{"name":"db","connection":"test:///default","size":{"disk_rates":{}}}}"#,
            r#"{"cleanup":{"command":{"words":["true"],"environment":[]},"folder":"/","timeout":{"secs":1,"nanos":0}}}"#,
        ] {
            let entry = serde_json::from_str(saved).unwrap();
            assert_eq!(READERS.iter().filter_map(|read| read(&entry)).count(), 1, "{saved}");
        }
    }

    #[test]
    fn a_journal_that_others_could_write_is_not_obeyed() {
        let folder = tempfile::tempdir().unwrap();
        let runs = folder.path().join("runs.csv");
        let journal = open(&runs).unwrap();
        journal.file.set_permissions(fs::Permissions::from_mode(0o666)).unwrap();
        journal.file.unlock().unwrap();
        assert!(open(&runs).is_err_and(|error| error.to_string().contains("another user")));
    }

    #[test]
    fn a_folder_that_plimsoll_did_not_name_is_not_removed() {
        let folder = tempfile::tempdir().unwrap();
        let mut journal = open(&folder.path().join("runs.csv")).unwrap();
        let other = folder.path().join("system.slice");
        fs::create_dir(&other).unwrap();
        journal.record(cgroup::Folder(other.clone())).unwrap();
        assert!(journal.close().is_err() && other.exists());
    }
}
