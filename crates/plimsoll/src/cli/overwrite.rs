//! Keeping `--out` and `--report` from replacing a file that the command reads.

use std::fs::File;
use std::io::{self, BufRead, IsTerminal, Read};
use std::path::{Path, PathBuf};

use clap::ArgMatches;
use plimsoll_io::same_file::{find_among, is_redirected_from, is_same_file};
use plimsoll_io::{Input, measurements};

const OUTPUTS: [&str; 2] = ["out", "report"];
/// What a pipe delivers in one piece, and so what can be seen of it without using it up.
const PIPE_BYTES: usize = 4096;

/// Whether standard input is `output`, redirected or through a pipe such as `cat`'s.
fn is_standard_input(output: &Path) -> io::Result<bool> {
    if let Some(is_same) = is_redirected_from(output).or(io::stdin().is_terminal().then_some(false)) {
        return Ok(is_same);
    }
    // A pipe does not say where its content is from, so only that content can tell.
    let mut stdin = io::stdin().lock();
    let piped = stdin.fill_buf()?;
    let matches = |start: &[u8]| {
        !start.is_empty() && start[..start.len().min(PIPE_BYTES)] == piped[..piped.len().min(PIPE_BYTES)]
    };
    let mut stored = Vec::new();
    File::open(output)?.take(PIPE_BYTES as u64).read_to_end(&mut stored)?;
    Ok(matches(&stored) || Input::open(output).is_ok_and(|decompressed| matches(decompressed.head())))
}

/// Whether the command's product holds all that `out` does, as a model that is fitted further.
fn is_update(command: &str, out: &Path) -> bool {
    match command {
        "fit" | "drift" => Input::open(out).is_ok_and(|input| measurements::is_model(&input)),
        other => other == "merge",
    }
}

/// What is wrong, if an output would replace an input or the other output.
pub(super) fn refusal(matches: &ArgMatches) -> Option<String> {
    let (command, flags) = matches.subcommand()?;
    let paths = |id: &str| flags.try_get_many::<PathBuf>(id).ok().flatten().into_iter().flatten();
    let [out, report] = OUTPUTS.map(|id| paths(id).next());
    if out.zip(report).is_some_and(|(out, report)| is_same_file(out, report)) {
        return Some("--out and --report name the same file; give each its own".to_owned());
    }
    let ids = flags.ids().map(clap::Id::as_str).filter(|id| !OUTPUTS.contains(id));
    // The folders that `profile` names are the workload's, and it reads nothing from them.
    let mut inputs: Vec<_> =
        ids.flat_map(paths).filter(|input| command != "profile" || !input.is_dir()).collect();
    let models = flags.try_get_many::<(String, PathBuf)>("models").ok().flatten();
    inputs.extend(models.into_iter().flatten().map(|model| &model.1));
    OUTPUTS.into_iter().zip([out, report]).find_map(|(flag, output)| {
        let output =
            output.filter(|output| output.is_file() && !(flag == "out" && is_update(command, output)))?;
        let input = inputs.iter().find_map(|input| match input.to_str() {
            Some("-") => is_standard_input(output).unwrap_or(false).then(|| output.clone()),
            _ => find_among(output, input),
        })?;
        Some(format!("--{flag} would replace the input {}; name another file", input.display()))
    })
}
