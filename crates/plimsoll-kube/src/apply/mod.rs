//! Changing a live cluster, and changing it back.
//!
//! All is tried without effect first, and then recorded, before the first write. Each step knows the value
//! that it expects, so it can be repeated or reversed from wherever the work stopped.

mod limit;
mod prepare;
mod step;

use std::path::Path;

use plimsoll_core::fleet::FleetAdvice;
use plimsoll_core::{Cancel, Warning};
use plimsoll_io::saved::SavedFormat;
use plimsoll_io::{FileError, Input};
use serde::{Deserialize, Serialize};

use self::step::{Group, Mode, Step};
use crate::change::changes;
use crate::cluster::Cluster;
use crate::outcome::{Changed, Obstacle, Skipped};

const UNDO_FILE: SavedFormat = SavedFormat { name: "plimsoll-undo", version: 1 };
const NOT_FOUND: u16 = 404;

#[derive(Serialize, Deserialize)]
struct Undo {
    /// For the reader. Objects are known by their UIDs, since one cluster can have many addresses.
    server: String,
    groups: Vec<Group>,
}

/// What was done to a cluster.
#[derive(Debug, Clone, Serialize)]
pub struct Applied {
    /// Its API server.
    pub server: String,
    /// Whether the changes were only tried.
    pub dry_run: bool,
    /// Whether this took earlier changes back.
    pub undone: bool,
    /// Whether every change that Kubernetes allows was made.
    pub complete: bool,
    /// The file that takes these changes back, if any were made.
    pub undo_file: Option<String>,
    /// The workloads that changed.
    pub changed: Vec<Changed>,
    /// Those that should have, and were left.
    pub skipped: Vec<Skipped>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// Follows `advice`, lowering no amount by more than `max_step_down` of today's. Without an `undo_file`, it only tries.
pub fn apply(
    cluster: &Cluster,
    advice: &FleetAdvice,
    max_step_down: f64,
    undo_file: Option<&Path>,
    cancel: &Cancel,
) -> Result<Applied, FileError> {
    if let Some(file) = undo_file.filter(|file| file.symlink_metadata().is_ok()) {
        return Err(FileError::new(
            file.display(),
            "exists, and may be all that can undo an earlier change; name another with ‹undo_file›",
        ));
    }
    let (fleet, skipped) = changes(advice);
    let mut run = Run::new(cluster, cancel, undo_file.is_none());
    (run.applied.skipped, run.applied.warnings) = (skipped, advice.warnings.clone());
    let (mut groups, mut held) = (Vec::new(), 0);
    for change in fleet.iter().filter(|change| !change.is_empty()) {
        let limited = limit::limited(change, max_step_down);
        let is_held = limited.containers.iter().zip(&change.containers).any(|(a, b)| a.to != b.to);
        if let Some(group) = run.attempt(&change.name(), || prepare::prepare(cluster, &limited)) {
            held += usize::from(is_held);
            groups.extend(Some(group).filter(|group| !group.steps.is_empty()));
        }
    }
    if held > 0 {
        let message = format!(
            "‹max_step_down› keeps {held} of the workloads above their advice; apply again once they have run well"
        );
        run.applied.warnings.push(Warning::new("step_limited", message));
    }
    let undo = Undo { server: cluster.server().to_owned(), groups };
    if let Some(file) = undo_file.filter(|_| !undo.groups.is_empty()) {
        UNDO_FILE.save(file, &undo)?;
        run.applied.undo_file = Some(file.display().to_string());
    }
    for Group { workload, steps } in &undo.groups {
        let done = if undo_file.is_some() {
            run.attempt(workload, || write(cluster, steps))
        } else {
            Some(steps.iter().collect())
        };
        run.record(workload, &done.unwrap_or_default());
    }
    Ok(run.applied)
}

/// Restores what `file` records. A workload in which someone has since changed one of those values is left whole.
pub fn undo(cluster: &Cluster, file: &Path, is_dry_run: bool, cancel: &Cancel) -> Result<Applied, FileError> {
    let Undo { groups, .. } = UNDO_FILE.load(Input::open(file)?)?;
    let mut run = Run::new(cluster, cancel, is_dry_run);
    run.applied.undone = true;
    for Group { workload, steps } in groups.iter().rev() {
        let steps: Vec<Step> = steps.iter().rev().map(Step::reversed).collect();
        let done = run.attempt(workload, || {
            let due = each(cluster, &steps, Mode::DryRun).map_err(|(_, obstacle)| obstacle)?;
            if is_dry_run { Ok(due) } else { write(cluster, &steps) }
        });
        run.record(workload, &done.unwrap_or_default());
    }
    Ok(run.applied)
}

/// Runs the steps in order, and lists those that had anything to do. A failure comes with those before it, and its own.
fn each<'a>(
    cluster: &Cluster,
    steps: &'a [Step],
    mode: Mode,
) -> Result<Vec<&'a Step>, (Vec<&'a Step>, Obstacle)> {
    let mut done = Vec::new();
    for step in steps {
        match step.run(cluster, mode) {
            Ok(is_edited) => done.extend(is_edited.then_some(step)),
            Err(obstacle) if step.is_optional && !is_unreachable(&obstacle) => {}
            Err(obstacle) => {
                // A write that got no answer may have been made.
                done.extend(is_unreachable(&obstacle).then_some(step));
                return Err((done, obstacle));
            }
        }
    }
    Ok(done)
}

/// Makes all the steps, or takes back those that were made.
fn write<'a>(cluster: &Cluster, steps: &'a [Step]) -> Result<Vec<&'a Step>, Obstacle> {
    each(cluster, steps, Mode::Write).map_err(|(done, obstacle)| {
        // If this fails too, the undo file still holds them.
        let back: Vec<Step> = done.into_iter().rev().map(Step::reversed).collect();
        let _ = each(cluster, &back, Mode::Write);
        obstacle
    })
}

fn is_unreachable(obstacle: &Obstacle) -> bool {
    matches!(obstacle, Obstacle::Refused(error) if error.status().is_none())
}

struct Run<'a> {
    applied: Applied,
    cancel: &'a Cancel,
    /// Once the server has not answered, each further request would only wait as long.
    is_down: bool,
}

impl<'a> Run<'a> {
    fn new(cluster: &Cluster, cancel: &'a Cancel, dry_run: bool) -> Self {
        let (server, (undo_file, changed, skipped, warnings)) =
            (cluster.server().to_owned(), Default::default());
        let applied =
            Applied { server, dry_run, undone: false, complete: true, undo_file, changed, skipped, warnings };
        Self { applied, cancel, is_down: false }
    }

    /// Does one workload's `work`, or notes why not.
    fn attempt<T>(&mut self, workload: &str, work: impl FnOnce() -> Result<T, Obstacle>) -> Option<T> {
        let outcome = if self.is_down || self.cancel.is_set() { Err(Obstacle::Interrupted) } else { work() };
        let obstacle = match outcome {
            Ok(done) => return Some(done),
            Err(obstacle) => obstacle,
        };
        self.is_down |= is_unreachable(&obstacle);
        self.applied.complete &= match &obstacle {
            Obstacle::Immutable(_)
            | Obstacle::UnknownKind(_)
            | Obstacle::Owned(_)
            | Obstacle::NotResizable => true,
            // What has been deleted since the advice needs none.
            Obstacle::Refused(error) => error.status() == Some(NOT_FOUND) && !self.applied.undone,
            _ => false,
        };
        self.applied.skipped.push(Skipped::new(workload, &obstacle));
        None
    }

    fn record(&mut self, workload: &str, done: &[&Step]) {
        if !done.is_empty() {
            self.applied.changed.push(Changed {
                workload: workload.to_owned(),
                settings: done
                    .iter()
                    .filter(|step| !step.is_optional)
                    .flat_map(|step| step.settings())
                    .collect(),
                resized_pods: done.iter().filter(|step| step.is_pod()).count(),
            });
        }
    }
}
