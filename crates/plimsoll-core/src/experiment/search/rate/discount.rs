//! Runs that missed for a reason that is not the server's: a load generator that fell behind, or a disturbed host.

use plimsoll_learn::stats::{median, sorted};

use super::offered;
use crate::experiment::bottleneck::reached;
use crate::experiment::caveats::RunsWarning;
use crate::experiment::{Experiment, Record, Role};
use crate::model::Status;
use crate::sizing::load::Offered;

/// Other load disturbs a run if it is this many cores above the usual, and leaves less than this many idle.
const EXTRA_CORES: f64 = 0.3;
const SPARE_CORES: f64 = 1.0;
/// So does this much more of the processors' time than usual going to other virtual machines.
const EXTRA_STEAL: f64 = 0.03;
/// A run is repeated at most this many times, and one run in this many may be a repeat.
const MAX_REPEATS: usize = 2;
const RUNS_PER_REPEAT: usize = 3;
/// A generator is asked for this share of what it managed when it fell behind.
const GENERATOR_MARGIN: f64 = 0.85;

/// What is known of the load generator in one run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Generator {
    /// Nothing against it.
    #[default]
    Sound,
    /// It says that it left requests unsent, as a slow server can also make it do.
    Short,
    /// It was held up now and then, for long enough to explain the latency.
    Late,
    /// It could not send so many requests.
    Saturated,
}

impl Experiment {
    /// In a search for a rate, the role of a run that missed but is not held against its size.
    pub fn discount(&self, run: &Record, generator: Generator, earlier: &[Record]) -> Option<Role> {
        let goal = self.goal().filter(|_| self.finds_rate())?;
        let runs = self.runs(earlier);
        let (offered, row) = (offered(self, &runs, goal).ok()?, self.run(run));
        if offered.holds(&row) || run.status == Status::Oom {
            return None;
        }
        let is_idle = reached(&self.space.settings(&run.point), &[run.usage]).is_empty();
        let is_short = generator == Generator::Short
            || (run.status == Status::Ok && offered.falls_short(&row) && run.usage.cpu.is_some());
        if generator == Generator::Saturated
            || (is_short && is_idle && offered.had_no_queue(&row, &runs.rows))
        {
            return Some(Role::GeneratorLimit);
        }
        let made = || earlier.iter().filter(|run| run.role != Role::Warmup);
        let is_repeat = |run: &&Record| run.role == Role::Disturbed;
        let may_repeat = made().rev().take_while(is_repeat).count() < MAX_REPEATS
            && made().filter(is_repeat).count() <= made().count() / RUNS_PER_REPEAT;
        (may_repeat && (generator == Generator::Late || was_disturbed(run, earlier)))
            .then_some(Role::Disturbed)
    }
}

/// The median of a figure over the runs that have it, or zero.
fn usual(records: &[Record], figure: fn(&Record) -> Option<f64>) -> f64 {
    let figures: Vec<f64> = records.iter().filter_map(figure).collect();
    if figures.is_empty() { 0.0 } else { median(&figures) }
}

/// A neighbour that is always busy is part of the machine, and repeating a run would not be rid of it.
fn was_disturbed(run: &Record, earlier: &[Record]) -> bool {
    let is_crowded = run.usage.idle_cpu.is_some_and(|idle| idle < SPARE_CORES)
        && run.usage.other_cpu > Some(usual(earlier, |run| run.usage.other_cpu) + EXTRA_CORES);
    is_crowded || run.usage.steal_share > Some(usual(earlier, |run| run.usage.steal_share) + EXTRA_STEAL)
}

/// The most that the generator can be asked for, once it has fallen behind twice. Once may be chance.
pub(super) fn generator_ceiling(
    experiment: &Experiment,
    offered: &Offered,
    records: &[Record],
) -> Option<f64> {
    let behind = records.iter().filter(|run| run.role == Role::GeneratorLimit).map(|run| experiment.run(run));
    let managed = behind.map(|run| {
        let rate = offered.rate(&run);
        offered.served(&run).filter(|&served| served > 0.0).map_or(rate, |served| served.min(rate))
    });
    sorted(&managed.collect::<Vec<_>>()).get(1).map(|managed| GENERATOR_MARGIN * managed)
}

/// For a host that was short of CPU for the most part, or that disturbed as many runs as may be repeated.
pub(super) fn warning(records: &[Record]) -> Option<RunsWarning> {
    let (other, steal) =
        (usual(records, |run| run.usage.other_cpu), usual(records, |run| run.usage.steal_share));
    let made = records.iter().filter(|run| run.role != Role::Warmup).count();
    let disturbed = records.iter().filter(|run| run.role == Role::Disturbed).count();
    let is_crowded = other > EXTRA_CORES && usual(records, |run| run.usage.idle_cpu) < SPARE_CORES;
    if is_crowded || steal > EXTRA_STEAL {
        return Some(RunsWarning::BusyMachine { other, steal });
    }
    (disturbed > MAX_REPEATS && disturbed >= made / RUNS_PER_REPEAT)
        .then_some(RunsWarning::OftenDisturbed { disturbed, made })
}
