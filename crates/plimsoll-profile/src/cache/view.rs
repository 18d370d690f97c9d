//! Where the files that a workload sees are on this machine.

use std::path::{Path, PathBuf};

/// Folders of the kernel, of settings and of libraries. Their files are not a workload's data.
const SYSTEM_FOLDERS: [&str; 8] =
    ["/proc", "/sys", "/etc", "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib"];
/// Code is left in the cache: little of it is touched, and other programs share it.
const CODE_EXTENSIONS: [&str; 8] = ["so", "py", "pyc", "rb", "pm", "js", "php", "class"];

/// A workload's file system.
#[derive(Debug, Clone)]
pub(crate) struct FileView {
    /// Where its relative paths start.
    pub(crate) folder: PathBuf,
    /// The folders that are laid over each other to make its root, the top one first.
    pub(crate) layers: Vec<PathBuf>,
    /// Where it sees each of a container's volumes, and where that is.
    pub(crate) volumes: Vec<(PathBuf, PathBuf)>,
}

impl FileView {
    /// That of a process outside any container.
    pub(crate) fn of_host() -> Self {
        Self {
            folder: std::env::current_dir().unwrap_or_default(),
            layers: vec!["/".into()],
            volumes: Vec::new(),
        }
    }

    /// The plain file that the workload knows as `path`.
    pub(super) fn locate(&self, path: &Path) -> Option<PathBuf> {
        let path = Path::new("/").join(&self.folder).join(path);
        let inside = |place: &Path, source: &PathBuf| {
            let mut whole = source.clone();
            whole.extend(path.strip_prefix(place).ok()?);
            whole.canonicalize().ok().filter(|file| file.is_file())
        };
        let volumes = self.volumes.iter().filter(|(place, _)| path.starts_with(place));
        match volumes.max_by_key(|(place, _)| place.as_os_str().len()) {
            Some((place, source)) => inside(place, source),
            None => self.layers.iter().find_map(|layer| inside(Path::new("/"), layer)),
        }
    }

    /// The data files that a command's arguments name, as in `data.tar`, `if=data.tar` or a script of `sh -c`.
    pub(super) fn files_named(&self, arguments: &[String]) -> Vec<PathBuf> {
        let is_gap = |letter: char| letter.is_whitespace() || "=:,;<>|()'\"".contains(letter);
        let words = arguments.iter().flat_map(|word| word.split(is_gap).chain([word.as_str()]));
        words.map(Path::new).filter(|path| is_data(path)).filter_map(|path| self.locate(path)).collect()
    }
}

/// Whether a path is worth evicting, going by its name alone.
pub(super) fn is_data(path: &Path) -> bool {
    path.parent().is_some()
        && !SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
        && !path.extension().is_some_and(|ending| CODE_EXTENSIONS.iter().any(|code| ending == *code))
}
