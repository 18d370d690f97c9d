//! What was done with a fleet's advice, as text.

#[cfg(feature = "cluster")]
use plimsoll_kube::apply::Applied;
use plimsoll_kube::manifests::Edits;
use plimsoll_kube::{Changed, Skipped};

use super::demand::counted;
use super::{Answer, Page, only_warnings};

only_warnings!(with skipped: Edits);
#[cfg(feature = "cluster")]
only_warnings!(with skipped: Applied);

fn list(page: &mut Page, changed: &[Changed], skipped: &[Skipped]) {
    let show = |value: &serde_json::Value| match value {
        serde_json::Value::Null => "-".to_owned(),
        other => other.to_string().replace('"', ""),
    };
    let rows: Vec<_> =
        changed.iter().flat_map(|one| one.settings.iter().map(move |setting| (one, setting))).collect();
    if !rows.is_empty() {
        page.gap();
        let cells = rows.into_iter().map(|(one, setting)| {
            [one.workload.clone(), setting.name.clone(), show(&setting.from), show(&setting.to)]
        });
        page.table(&["workload", "setting", "from", "to"], cells);
    }
    if !skipped.is_empty() {
        page.heading("Left unchanged:");
        skipped.iter().for_each(|one| page.line(format!("  {}: {}", one.workload, one.reason)));
    }
}

impl Answer for Edits {
    fn describe(&self, page: &mut Page) {
        let what = format!(
            "{} in {}",
            counted(self.changed.len() as u64, "workload"),
            counted(self.files.len() as u64, "file")
        );
        page.line(match (self.files.is_empty(), self.written) {
            (true, _) => "No file changes.".to_owned(),
            (false, true) => format!("Changed {what}:"),
            (false, false) => format!("With --write, this would change {what}:"),
        });
        self.files.iter().for_each(|file| page.line(format!("  {}", file.path)));
        list(page, &self.changed, &self.skipped);
    }
}

#[cfg(feature = "cluster")]
impl Answer for Applied {
    fn describe(&self, page: &mut Page) {
        let verb = match (self.dry_run, self.undone) {
            (false, false) => "Changed",
            (false, true) => "Restored",
            (true, false) => "This was a dry run. It would change",
            (true, true) => "This was a dry run. It would restore",
        };
        let pods: usize = self.changed.iter().map(|one| one.resized_pods).sum();
        let (workloads, pods) =
            (counted(self.changed.len() as u64, "workload"), counted(pods as u64, "running pod"));
        page.line(format!("{verb} {workloads} at {}, with {pods} resized in place.", self.server));
        if let Some(file) = &self.undo_file {
            page.line(format!("To take it back, run rightsize on the same cluster with --undo {file}"));
        }
        list(page, &self.changed, &self.skipped);
    }
}
