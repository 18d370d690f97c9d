//! Writing advice into a repository: plain manifests, Kustomize overlays and Helm values.
//!
//! Every edit is made in memory and checked by reading it back. A workload whose place is not certain
//! is left as it is, with the reason.

mod files;
mod kustomize;
mod layers;
mod locate;
mod place;
mod splice;
mod syntax;
mod values;

use std::fs;
use std::path::PathBuf;

use plimsoll_core::Warning;
use plimsoll_core::fleet::FleetAdvice;
use plimsoll_io::FileError;
use plimsoll_io::output::write_together;
use serde::Serialize;
use serde_json::Value;
use similar::TextDiff;

use self::files::Files;
use self::locate::Editor;
pub use self::place::{Place, PlaceError};
use self::values::Values;
use crate::change::{Change, Field, changes};
use crate::outcome::{Changed, Obstacle, Skipped};
use crate::path::text;

/// The advice as edits of files.
#[derive(Debug, Clone, Serialize)]
pub struct Edits {
    /// Whether the files have been replaced.
    pub written: bool,
    /// The files that differ.
    pub files: Vec<EditedFile>,
    /// The workloads that differ.
    pub changed: Vec<Changed>,
    /// Those that should, and were left.
    pub skipped: Vec<Skipped>,
    /// Caveats.
    pub warnings: Vec<Warning>,
}

/// One file's edits.
#[derive(Debug, Clone, Serialize)]
pub struct EditedFile {
    /// Its path, beneath one that was given.
    pub path: String,
    /// A unified diff, as `git apply` takes it.
    pub diff: String,
    #[serde(skip)]
    real: PathBuf,
    #[serde(skip)]
    before: String,
    #[serde(skip)]
    after: String,
}

fn differs(place: String, field: &Field, stated: &Value) -> Obstacle {
    Obstacle::Differs { place, what: field.name.clone(), stated: text(stated), today: text(&field.from) }
}

/// Works out the edits that bring the files at or beneath `roots` in line with `advice`. Nothing is written.
pub fn edit(advice: &FleetAdvice, roots: &[PathBuf], places: &[Place]) -> Result<Edits, FileError> {
    let mut files = Files::default();
    roots.iter().try_for_each(|root| files.add(root))?;
    for place in places {
        // Naming a file for one workload must not make it likelier for the others.
        let named: Vec<bool> = files.all.iter().map(|file| file.is_named).collect();
        files.add(&place.path)?;
        files
            .all
            .iter_mut()
            .enumerate()
            .for_each(|(index, file)| file.is_named = named.get(index) == Some(&true));
    }
    let (objects, included) = kustomize::objects(&mut files);
    let (fleet, mut skipped) = changes(advice);
    let mut warnings = advice.warnings.clone();
    warnings.append(&mut files.warnings);
    for place in places.iter().filter(|place| !fleet.iter().any(|change| is_for(place, change))) {
        let part = place.key.as_ref().map(|(part, _)| format!("/{part}")).unwrap_or_default();
        warnings.push(Warning::new(
            "unused_place",
            format!("‹place› names {}{part}, which is not in the fleet", place.workload),
        ));
    }
    let values = Values::new(&files, &included);
    let mut editor = Editor { files, objects, values, places, fleet: &fleet, taken: Vec::new() };
    let mut changed = Vec::new();
    for change in fleet.iter().filter(|change| !change.is_empty()) {
        let taken = editor.taken.len();
        match editor.edit(change) {
            Ok(settings) if settings.is_empty() => {}
            Ok(settings) => changed.push(Changed { workload: change.name(), settings, resized_pods: 0 }),
            Err(obstacle) => {
                editor.files.roll_back(0);
                editor.taken.truncate(taken);
                skipped.push(Skipped::new(&change.name(), &obstacle));
            }
        }
        editor.files.commit();
    }
    let mut files: Vec<EditedFile> = editor.files.all.into_iter().filter_map(EditedFile::of).collect();
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(Edits { written: false, files, changed, skipped, warnings })
}

fn is_for(place: &Place, change: &Change) -> bool {
    let has = |part: &str| {
        ["hpa.cpu", "hpa.memory"].contains(&part) || change.containers.iter().any(|one| one.name == part)
    };
    place.workload == change.name() && place.key.as_ref().is_none_or(|(part, _)| has(part))
}

impl EditedFile {
    fn of(file: files::File) -> Option<Self> {
        let (path, after) =
            (file.path.display().to_string(), Some(file.text()).filter(|text| *text != file.original)?);
        let [old, new] = ["a", "b"].map(|side| format!("{side}/{}", path.trim_start_matches('/')));
        let diff = TextDiff::from_lines(&file.original, &after).unified_diff().header(&old, &new).to_string();
        Some(Self { path, diff, real: file.real, before: file.original, after })
    }
}

impl Edits {
    /// Replaces all the files, or none if any cannot be written or has changed since it was read.
    pub fn write(&mut self) -> Result<(), FileError> {
        if let Some(file) = self
            .files
            .iter()
            .find(|file| fs::read(&file.real).ok().as_deref() != Some(file.before.as_bytes()))
        {
            return Err(FileError::new(
                &file.path,
                "changed while it was being edited, so nothing was written; try again",
            ));
        }
        let texts: Vec<_> =
            self.files.iter().map(|file| (file.real.as_path(), file.after.as_str())).collect();
        write_together(&texts)?;
        self.written = true;
        Ok(())
    }
}
