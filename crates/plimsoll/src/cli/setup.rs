//! `examples`, `completions` and `man`: what an installed copy can write about itself.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Subcommand;
use clap_complete::Shell;
use plimsoll_core::Warning;
use plimsoll_io::FileError;
use plimsoll_io::output::write_atomically;
use serde::Serialize;

use super::context::{Context, Outcome};
use crate::render::{Answer, Page, only_warnings};

const EXAMPLES: &[(&str, &str)] = &[
    ("README.md", include_str!("../../samples/README.md")),
    ("nginx-runs.csv", include_str!("../../samples/nginx-runs.csv")),
    ("sqlite-lookup.csv", include_str!("../../samples/sqlite-lookup.csv")),
    ("synthetic-cluster-jobs.csv", include_str!("../../samples/synthetic-cluster-jobs.csv")),
    ("synthetic-daily.csv", include_str!("../../samples/synthetic-daily.csv")),
    ("synthetic-events.csv", include_str!("../../samples/synthetic-events.csv")),
    ("synthetic-fleet.csv", include_str!("../../samples/synthetic-fleet.csv")),
    ("synthetic-requests.csv", include_str!("../../samples/synthetic-requests.csv")),
    ("synthetic-storage.csv", include_str!("../../samples/synthetic-storage.csv")),
];

#[derive(Subcommand)]
pub(super) enum Command {
    /// Write example files to try the other commands on
    #[command(after_help = "Example:\n  plimsoll examples")]
    Examples {
        /// Where to write them
        #[arg(default_value = "examples")]
        folder: PathBuf,
    },
    /// Print a shell's completions
    #[command(
        after_help = "Example:\n  plimsoll completions bash > ~/.local/share/bash-completion/completions/plimsoll"
    )]
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Write a man page for each command
    #[command(after_help = "Example:\n  plimsoll man ~/.local/share/man/man1")]
    Man {
        /// Where to write them
        folder: PathBuf,
    },
}

/// Files that a command wrote, or text that it made.
#[derive(Default, Serialize)]
pub(super) struct Written {
    files: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    script: Option<String>,
    warnings: Vec<Warning>,
}

only_warnings!(Written);

impl Answer for Written {
    fn describe(&self, page: &mut Page) {
        self.files.iter().for_each(|file| page.line(format!("Wrote {}", file.display())));
    }
}

impl Command {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let files = match self {
            Self::Examples { folder } => write_examples(&folder)?,
            Self::Man { folder } => write_man_pages(&folder, context.program.clone())?,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut context.program.clone(), "plimsoll", &mut script);
                let script = String::from_utf8(script)?;
                if context.json {
                    return context.save_and_show(&Written { script: Some(script), ..Written::default() });
                }
                context.emit(&script, &Written::default())?;
                return Ok(Outcome::Answered);
            }
        };
        context.save_and_show(&Written { files, ..Written::default() })
    }
}

fn write_in(
    folder: &Path,
    name: &str,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<PathBuf, FileError> {
    std::fs::create_dir_all(folder)
        .map_err(|error| FileError::new(folder.display(), format!("cannot be made: {error}")))?;
    let path = folder.join(name);
    write_atomically(&path, fill).map(|()| path)
}

fn write_examples(folder: &Path) -> Result<Vec<PathBuf>, FileError> {
    for &(name, content) in EXAMPLES {
        let path = folder.join(name);
        if std::fs::read(&path).is_ok_and(|existing| existing != content.as_bytes()) {
            return Err(FileError::new(path.display(), "exists and is not the example; name another folder"));
        }
    }
    EXAMPLES
        .iter()
        .map(|(name, content)| write_in(folder, name, |out| out.write_all(content.as_bytes())))
        .collect()
}

fn write_man_pages(folder: &Path, program: clap::Command) -> Result<Vec<PathBuf>, FileError> {
    let mut program = program.disable_help_subcommand(true);
    program.build();
    let commands =
        std::iter::once(&program).chain(program.get_subcommands().filter(|command| !command.is_hide_set()));
    let pages = commands.map(|command| clap_mangen::Man::new(command.clone()));
    pages.map(|page| write_in(folder, &page.get_filename(), |out| page.render(out))).collect()
}
