//! Our totals against Slurm's own.

use super::{Cluster, export_command};
use crate::support::Scratch;

#[test]
#[ignore = "needs root and Slurm"]
fn the_tutorials_export_is_read() {
    let scratch = Scratch::new();
    let script = [include_str!("workload.sh"), &export_command()].join("\n");
    Cluster { nodes: 2, cores: 4, gpus: 2, settings: &[] }.run(&scratch, &script);
    assert_eq!(scratch.json("demand jobs.sacct.gz")["overview"]["users"], 3);
}
