//! A repository's YAML files in memory, with edits that can be taken back.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use plimsoll_core::Warning;
use plimsoll_io::FileError;
use plimsoll_io::output::has_ending;
use serde_json::Value;

use super::{splice, syntax};
use crate::path::{Route, Step, at};

/// Several times the largest bundles of CRDs.
const MAX_FILE_BYTES: u64 = 32 << 20;
const BOM: &str = "\u{feff}";
pub(super) const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(super) struct File {
    /// As the user would write it.
    pub(super) path: PathBuf,
    /// Without links or `..`.
    pub(super) real: PathBuf,
    /// Whether it is among what the user named, and so may be edited.
    pub(super) is_within: bool,
    /// Whether the user named this very file.
    pub(super) is_named: bool,
    pub(super) original: String,
    pub(super) documents: Vec<Document>,
}

#[derive(Clone)]
pub(super) struct Document {
    text: String,
    /// Null if it is empty or cannot be read.
    pub(super) value: Value,
}

/// A part of one document of one file.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Spot {
    pub(super) file: usize,
    pub(super) document: usize,
    pub(super) route: Route,
}

impl Spot {
    pub(super) fn join(&self, steps: &[Step]) -> Self {
        Self { route: [&self.route[..], steps].concat(), ..*self }
    }
}

#[derive(Default)]
pub(super) struct Files {
    pub(super) all: Vec<File>,
    pub(super) warnings: Vec<Warning>,
    by_real_path: HashMap<PathBuf, usize>,
    /// What each edit replaced, oldest first.
    journal: Vec<(Spot, Document)>,
}

impl File {
    pub(super) fn text(&self) -> String {
        let bom = if self.original.starts_with(BOM) { BOM } else { "" };
        self.documents.iter().fold(bom.to_owned(), |text, document| text + &document.text)
    }

    pub(super) fn is_kustomization(&self) -> bool {
        KUSTOMIZATIONS.iter().any(|name| self.path.ends_with(name))
    }

    pub(super) fn folder(&self) -> &Path {
        self.real.parent().unwrap_or(Path::new(""))
    }
}

impl Files {
    /// Reads a file, or the YAML files beneath a folder.
    pub(super) fn add(&mut self, root: &Path) -> Result<(), FileError> {
        let failed = |path: &Path, error| FileError::reading(path.display(), &error);
        if !fs::metadata(root).map_err(|error| failed(root, error))?.is_dir() {
            let file = self.load(root)?;
            (self.all[file].is_within, self.all[file].is_named) = (true, true);
            return Ok(());
        }
        let real_root = fs::canonicalize(root).map_err(|error| failed(root, error))?;
        let mut folders = vec![root.to_owned()];
        while let Some(folder) = folders.pop() {
            let entries = fs::read_dir(&folder).and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
            let mut entries = entries.map_err(|error| failed(&folder, error))?;
            entries.sort_by_key(fs::DirEntry::file_name);
            let is_chart = folder.join("Chart.yaml").exists();
            for entry in entries {
                let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
                // A chart's templates are no YAML until they are rendered.
                if name.starts_with('.') || (is_chart && name == "templates") {
                    continue;
                }
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(path);
                } else if (has_ending(&path, "yaml")
                    || has_ending(&path, "yml")
                    || KUSTOMIZATIONS.contains(&name.as_str()))
                    && let Some(file) = self.load_or_warn(&path)
                {
                    // A link may lead out of the folder.
                    self.all[file].is_within |= self.all[file].real.starts_with(&real_root);
                }
            }
        }
        Ok(())
    }

    pub(super) fn load_or_warn(&mut self, path: &Path) -> Option<usize> {
        self.load(path).map_err(|error| self.warn(&error)).ok()
    }

    fn warn(&mut self, error: &FileError) {
        self.warnings.push(Warning::new("unreadable_manifest", format!("{error}; it is left out")));
    }

    /// The index of a file, which is read only once.
    pub(super) fn load(&mut self, path: &Path) -> Result<usize, FileError> {
        let failed = |error| FileError::reading(path.display(), &error);
        let real = fs::canonicalize(path).map_err(failed)?;
        if let Some(&known) = self.by_real_path.get(&real) {
            return Ok(known);
        }
        if !fs::metadata(&real).is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES) {
            return Err(FileError::new(
                path.display(),
                format!("is not a file of up to {} MiB", MAX_FILE_BYTES >> 20),
            ));
        }
        let original =
            String::from_utf8(fs::read(&real).map_err(failed)?).ok().filter(|text| !text.contains('\0'));
        let original = original.ok_or_else(|| FileError::new(path.display(), "is not UTF-8"))?;
        let (mut documents, mut line) = (Vec::new(), 1);
        for text in split(original.strip_prefix(BOM).unwrap_or(&original)) {
            let value = syntax::parse(&text).map(|(value, _)| value).unwrap_or_else(|error| {
                self.warn(&FileError::at(
                    path.display(),
                    line,
                    format!("the document that starts here is not valid YAML: {error}"),
                ));
                Value::Null
            });
            line += text.lines().count() as u64;
            documents.push(Document { text, value });
        }
        let path = path.strip_prefix(".").unwrap_or(path).to_owned();
        self.by_real_path.insert(real.clone(), self.all.len());
        self.all.push(File { path, real, is_within: false, is_named: false, original, documents });
        Ok(self.all.len() - 1)
    }

    /// The documents of a file that hold anything.
    pub(super) fn roots(&self, file: usize) -> Vec<Spot> {
        let documents = self.all[file].documents.iter().enumerate().filter(|(_, one)| !one.value.is_null());
        documents.map(|(document, _)| Spot { file, document, route: Route::new() }).collect()
    }

    pub(super) fn value(&self, spot: &Spot) -> &Value {
        at(&self.all[spot.file].documents[spot.document].value, &spot.route)
    }

    pub(super) fn name(&self, file: usize) -> String {
        self.all[file].path.display().to_string()
    }

    /// Sets a value in memory, if that changes nothing else.
    pub(super) fn set(&mut self, spot: &Spot, new: &Value) -> bool {
        let file = &mut self.all[spot.file];
        let newline = if file.original.contains("\r\n") { "\r\n" } else { "\n" };
        let document = &mut file.documents[spot.document];
        let Some((text, value)) = splice::set(&document.text, newline, &spot.route, new) else {
            return false;
        };
        self.journal.push((spot.clone(), std::mem::replace(document, Document { text, value })));
        true
    }

    /// A moment to go back to.
    pub(super) fn mark(&self) -> usize {
        self.journal.len()
    }

    pub(super) fn roll_back(&mut self, mark: usize) {
        for (spot, document) in self.journal.drain(mark..).rev() {
            self.all[spot.file].documents[spot.document] = document;
        }
    }

    /// Keeps the edits so far.
    pub(super) fn commit(&mut self) {
        self.journal.clear();
    }
}

/// The text of each document. YAML lets no value hold a line that starts with the marker.
fn split(text: &str) -> Vec<String> {
    let mut documents = Vec::<String>::new();
    for line in text.split_inclusive('\n') {
        let is_marker =
            line.strip_prefix("---").is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        match documents.last_mut() {
            // Directives belong to the document after them.
            Some(last) if !is_marker || (last.starts_with('%') && !last.contains("\n---")) => {
                last.push_str(line)
            }
            _ => documents.push(line.to_owned()),
        }
    }
    if documents.is_empty() { vec![String::new()] } else { documents }
}
