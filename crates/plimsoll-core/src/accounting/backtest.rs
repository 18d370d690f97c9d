//! Trying suggestions on the jobs that came after them, first to set their margins and then to check those.

use serde::Serialize;

use super::recurring::{Limits, Margins, Needs, Recurring, Run};
use crate::demand::{Micros, SECOND};

/// The margins that are tried. With more, little would be cut.
const MARGINS: [f64; 9] = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8];
/// Suggestions are made after each of these tenths of the runs, and tried on the next few tenths.
const ORIGINS: std::ops::RangeInclusive<usize> = 2..=9;
const TRIED_TENTHS: usize = 3;

/// What suggestions from the earlier jobs alone would have done to the later ones.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SuggestionBacktest {
    /// When they were made, in Unix seconds.
    pub made_at: i64,
    /// How many met a later job.
    pub suggestions: usize,
    /// The later jobs that they cover, and that finished as they were.
    pub jobs: usize,
    /// Those that they would have killed.
    pub killed: usize,
    /// The share that this is.
    pub killed_share: f64,
}

/// The kills among the later jobs of some suggestions.
#[derive(Default)]
struct Kills {
    suggestions: usize,
    jobs: usize,
    killed: usize,
    /// The sum of each suggestion's share.
    shares: f64,
}

impl Kills {
    fn add(&mut self, runs: &[&Run], is_killed: impl Fn(&Run) -> bool) {
        let killed = runs.iter().filter(|run| is_killed(run)).count();
        self.suggestions += 1;
        self.jobs += runs.len();
        self.killed += killed;
        self.shares += killed as f64 / runs.len() as f64;
    }

    /// The risk must hold for a job picked at random, and for a suggestion too, so that no large array hides the rest.
    fn keep(&self, risk: f64) -> bool {
        self.killed as f64 <= risk * self.jobs as f64 && self.shares <= risk * self.suggestions as f64
    }
}

/// Needs as they were known at some time, and the runs that were submitted afterwards.
struct Trial<'a> {
    of: &'a Recurring<'a>,
    needs: Needs,
    later: Vec<&'a Run>,
}

/// The recurring jobs of a log, and the risk for memory and for time alike.
pub(super) struct History<'a> {
    pub recurring: &'a [Recurring<'a>],
    pub risk_each: f64,
}

impl<'a> History<'a> {
    /// The submissions of the runs that had ended by `now`, in order.
    fn submissions(&self, now: Micros) -> Vec<Micros> {
        let runs = self.recurring.iter().flat_map(|recurring| &recurring.runs);
        let mut times: Vec<Micros> = runs.filter(|run| run.end < now).map(|run| run.submit).collect();
        times.sort_unstable();
        times
    }

    fn trials(&self, submitted: std::ops::Range<Micros>, now: Micros) -> Vec<Trial<'a>> {
        let trial = |of: &'a Recurring<'a>| {
            let is_later =
                |run: &&Run| submitted.contains(&run.submit) && run.end < now && run.has_finished();
            let later =
                Some(of.runs.iter().filter(is_later).collect::<Vec<_>>()).filter(|runs| !runs.is_empty())?;
            Some(Trial { of, needs: of.needs(submitted.start, self.risk_each)?, later })
        };
        self.recurring.iter().filter_map(trial).collect()
    }

    /// The least margins that kept the risk on the jobs that had ended by `now`.
    pub(super) fn margins(&self, now: Micros) -> Margins {
        let times = self.submissions(now);
        let after = |tenths: usize| times.get(times.len() * tenths / 10).copied().unwrap_or(now);
        let trials: Vec<Trial<'_>> = ORIGINS
            .flat_map(|origin| self.trials(after(origin)..after(origin + TRIED_TENTHS), now))
            .collect();
        [0, 1].map(|which| {
            MARGINS.into_iter().find(|&margin| {
                let (mut margins, mut kills) = ([None; 2], Kills::default());
                margins[which] = Some(margin);
                for Trial { of, needs, later } in &trials {
                    let cuts = of.cuts(*needs, margins);
                    if [cuts.memory, cuts.seconds.or(cuts.cores.and(of.request.seconds))][which].is_some() {
                        kills.add(later, |run| of.kills(cuts, run)[which]);
                    }
                }
                kills.keep(self.risk_each)
            })
        })
    }

    /// Makes suggestions, margins and all, without the last tenths of the runs, and tries them on those.
    pub(super) fn backtest(&self) -> Option<SuggestionBacktest> {
        let times = self.submissions(Micros::MAX);
        let made_at = *times.get(times.len() * (10 - TRIED_TENTHS) / 10)?;
        let (margins, mut kills) = (self.margins(made_at), Kills::default());
        for Trial { of, needs, later } in self.trials(made_at..Micros::MAX, Micros::MAX) {
            let cuts = of.cuts(needs, margins);
            if cuts != Limits::default() {
                kills.add(&later, |run| of.kills(cuts, run).contains(&true));
            }
        }
        let Kills { suggestions, jobs, killed, .. } = kills;
        let made_at = made_at.div_euclid(SECOND);
        (jobs > 0).then(|| SuggestionBacktest {
            made_at,
            suggestions,
            jobs,
            killed,
            killed_share: killed as f64 / jobs as f64,
        })
    }
}
