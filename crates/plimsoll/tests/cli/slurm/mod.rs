//! A real Slurm with accounting. These tests need what `.ci/slurm.sh` installs, and root or sudo.

mod accounting;
mod two_sizes;

use std::process::Command;

use crate::support::{Finished, Scratch, in_repository};

/// The size and the settings of a cluster. Each core comes with a GiB.
pub(crate) struct Cluster<'a> {
    pub(crate) nodes: u32,
    /// The cores of each node, which the machine need not have.
    pub(crate) cores: u32,
    /// The GPUs of each node.
    pub(crate) gpus: u32,
    /// More lines for `slurm.conf`.
    pub(crate) settings: &'a [&'a str],
}

impl Cluster<'_> {
    /// Starts the cluster, runs a Bash script in `scratch`, and ends the cluster. Several can run at once.
    /// The script has the functions of `cluster.sh`. Its result is the script's output.
    pub(crate) fn run(&self, scratch: &Scratch, script: &str) -> String {
        scratch.write("script.sh", script);
        let mut command = Command::new("timeout");
        command.args(["--signal", "KILL", "300", "bash"]);
        command.arg(in_repository("crates/plimsoll/tests/cli/slurm/cluster.sh"));
        command.args([self.nodes, self.cores, self.gpus].map(|count| count.to_string()));
        command.arg("./script.sh").args(self.settings).current_dir(scratch.path(""));
        Finished::of(&mut command).expect_code(0).stdout
    }
}

/// The tutorial's command, which writes `jobs.sacct.gz`.
pub(crate) fn export_command() -> String {
    let tutorial = std::fs::read_to_string(in_repository("docs/tutorial-slurm.md")).unwrap();
    let lines = tutorial.lines().skip_while(|line| !line.contains("TZ=UTC sacct"));
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}
