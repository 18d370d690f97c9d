//! The same jobs on a real Slurm of two sizes.

use super::{Cluster, export_command};
use crate::support::Scratch;

const SIZES: [u32; 2] = [8, 12];

/// Sixty jobs of 1 to 4 cores and 2 to 7 seconds, which come faster than either size can run them.
fn workload() -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let submit = |_| {
        let (user, cores) = (["daemon", "bin", "nobody"][rng.usize(..3)], [1, 1, 2, 2, 4][rng.usize(..5)]);
        format!(
            "submit {user} --cpus-per-task {cores} --time 1 --wrap 'sleep {}'; sleep 0.25\n",
            rng.u32(2..8)
        )
    };
    format!("{}drain\n{}\n", (0..60).map(submit).collect::<String>(), export_command())
}

#[test]
#[ignore = "needs Slurm, and root or sudo"]
fn the_waits_at_one_size_predict_those_at_the_other() {
    let run = |cores: u32, other: u32| {
        let scratch = Scratch::new();
        Cluster { nodes: 1, cores, gpus: 0, settings: &[] }.run(&scratch, &workload());
        let answer =
            scratch.json(&format!("simulate jobs.sacct.gz --current cpu={cores} --capacity cpu={other}"));
        assert_eq!(
            (&answer["jobs"]["replayed"], &answer["fit"]["fits"]),
            (&60.into(), &true.into()),
            "{answer}"
        );
        println!("{cores} cores: {}", answer["fit"]["pools"][0]["description"]);
        [&answer["recorded"], &answer["scenarios"][0]["wait"]].map(|waits| waits["mean"].as_f64().unwrap())
    };
    let ([small, predicted_large], [large, predicted_small]) = std::thread::scope(|scope| {
        let large = scope.spawn(|| run(SIZES[1], SIZES[0]));
        (run(SIZES[0], SIZES[1]), large.join().unwrap())
    });
    let figures =
        format!("{small:.1} s predicted as {predicted_small:.1}, and {large:.1} s as {predicted_large:.1}");
    println!("{figures}");
    assert!(small > 1.4 * large, "the sizes are too alike to test anything: {figures}");
    assert!(
        (predicted_large / large - 1.0).abs() <= 0.25 && (predicted_small / small - 1.0).abs() <= 0.25,
        "{figures}"
    );
}
