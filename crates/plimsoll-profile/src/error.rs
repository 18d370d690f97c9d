//! Why profiling could not go on.

use std::io;
use std::path::{Path, PathBuf};

use super::output::Excerpt;

/// Why profiling could not go on. A run that merely fails is recorded, and is no error.
#[derive(Debug, thiserror::Error)]
pub enum ProfileError {
    /// The request contradicts itself or lacks something.
    #[error("{0}")]
    Usage(String),
    /// The system, or one of the user's commands, would not do what was needed.
    #[error("{0}")]
    Failed(String),
    /// As `Failed`, where a command's last words may say why.
    #[error("{0}")]
    Command(String, Excerpt),
    /// A file could not be used.
    #[error("cannot {action} {}: {cause}", path.display())]
    File {
        /// What was tried, as a verb.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The user asked to stop.
    #[error("interrupted: the finished runs are saved, and the same command resumes")]
    Interrupted,
}

impl ProfileError {
    /// What the command to blame printed last, if there is one.
    pub fn excerpt(&self) -> Excerpt {
        match self {
            Self::Command(_, excerpt) => excerpt.clone(),
            _ => Excerpt::default(),
        }
    }

    /// Both errors as one, with `link` between their messages.
    pub(crate) fn and(self, link: &str, other: &Self) -> Self {
        Self::Command(format!("{self}{link}{other}"), self.excerpt().then(other.excerpt()))
    }
}

pub(crate) type Result<T> = std::result::Result<T, ProfileError>;

/// For `map_err`: names the file and what was tried on it.
pub(crate) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> ProfileError {
    let path = path.to_owned();
    move |cause| ProfileError::File { action, path, cause }
}

/// Returns from the function with a [`ProfileError::Failed`], or a [`ProfileError::Command`].
macro_rules! fail {
    (showing $excerpt:expr, $($message:tt)*) => {
        return Err($crate::ProfileError::Command(format!($($message)*), $excerpt))
    };
    ($($message:tt)*) => { return Err($crate::ProfileError::Failed(format!($($message)*))) };
}

/// Returns from the function with a [`ProfileError::Usage`].
macro_rules! misuse {
    ($($message:tt)*) => { return Err($crate::ProfileError::Usage(format!($($message)*))) };
}

pub(crate) use {fail, misuse};
