//! What a summary is of, and whether two summaries belong together.

use super::amounts::{JobResource, Micros, SECOND, Scale};
use super::caveat::Caveat;
use super::error::{DemandError, MergeError};
use super::format::{Dialect, LogFormat};
use super::settings::Settings;
use super::shard::{Shard, ShardTable, check_shards};
use crate::Warning;
use crate::units::{Step, has_calendar};

/// A gap between files is a hole from this many times the longest pause within one, if it is over a day.
const HOLE_PAUSES: i64 = 3;
const DAY: Micros = Step::DAY.seconds() * SECOND;

/// What a summary is of. It is enough to put summaries in order without loading them.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    /// The kind of log.
    pub format: LogFormat,
    /// What its numbers count.
    pub scale: Scale,
    /// How it was summarised.
    pub settings: Settings,
    /// The zone in which its users live, if the log or a flag names one.
    pub timezone: Option<String>,
    /// The pieces of the log that went into it.
    pub shards: Vec<Shard>,
    /// The longest time between two submissions in any one file of jobs.
    pub longest_pause: Option<Micros>,
    /// The first two shards that overlap in time and were merged, too late to find the jobs in both.
    pub(super) overlap: Option<[String; 2]>,
}

impl Header {
    fn name(&self) -> &str {
        self.shards.first().map_or("an empty summary", |shard| &shard.name)
    }

    fn names(&self, other: &Self) -> [String; 2] {
        [self, other].map(|header| header.name().to_owned())
    }

    /// The shards whose order matters, because work is carried from one to the next.
    fn ordered(&self) -> impl DoubleEndedIterator<Item = &Shard> {
        self.shards.iter().filter(|shard| matches!(shard.table, ShardTable::Jobs | ShardTable::TaskEvents))
    }

    pub(super) fn check_settings(&self, other: &Self) -> Result<(), MergeError> {
        let zone = |header: &Self| header.timezone.clone().unwrap_or_else(|| "none".to_owned());
        let memory = |header: &Self| header.scale.unit_name(JobResource::Memory).to_owned();
        let differences = [
            ("format", self.format.to_string(), other.format.to_string()),
            ("step", self.settings.step.to_string(), other.settings.step.to_string()),
            ("time zone", zone(self), zone(other)),
            ("unit of memory", memory(self), memory(other)),
        ];
        match differences.into_iter().find(|(_, ours, theirs)| ours != theirs) {
            Some((setting, ours, theirs)) => {
                Err(MergeError::Settings { names: self.names(other), setting, values: [ours, theirs] })
            }
            None => Ok(()),
        }
    }

    /// Summaries have one window, or in a job log windows that follow each other.
    pub(super) fn check_window(&self, later: &Self) -> Result<(), MergeError> {
        let (ours, theirs) = (self.settings.window, later.settings.window);
        if ours == theirs || (!self.format.is_trace() && ours.now.is_some() && ours.now == theirs.from) {
            return Ok(());
        }
        Err(MergeError::Windows { names: self.names(later), windows: [ours, theirs] })
    }

    /// Checks that the jobs or events of `later` can follow these, and names two shards that may share jobs.
    pub(super) fn check_sequence(
        &self,
        later: &Self,
        has_rows: bool,
    ) -> Result<Option<[String; 2]>, MergeError> {
        let last = self.ordered().filter_map(|shard| Some((shard.times?.1, &shard.name))).max();
        let first = later.ordered().filter_map(|shard| Some((shard.times?.0, &shard.name))).min();
        let (Some((end, earlier)), Some((start, next))) = (last, first) else { return Ok(None) };
        let (end_second, start_second) = (end / SECOND, start / SECOND);
        let (earlier, next, is_trace) = (earlier.clone(), next.clone(), self.format.is_trace());
        if self.format.dialect == Dialect::Swf && has_calendar(start_second) != has_calendar(end_second) {
            Err(MergeError::Calendars(earlier, next))
        } else if start >= end || self.settings.window != later.settings.window {
            Ok(None)
        } else if is_trace || (self.format.dialect == Dialect::Slurm && !has_rows) {
            Err(MergeError::Overlap { earlier, end: end_second, later: next, start: start_second, is_trace })
        } else {
            // These sums do not depend on the order of the rows.
            Ok(Some([earlier, next]))
        }
    }

    /// Where jobs may be missing between its shards, or counted twice.
    pub(super) fn warnings(&self) -> Vec<Warning> {
        let overlap =
            self.overlap.iter().map(|[earlier, later]| Warning::from(Caveat::ShardsOverlap(earlier, later)));
        overlap.chain(self.holes()).collect()
    }

    /// Gaps between unnumbered files that are far longer than any within them.
    fn holes(&self) -> Vec<Warning> {
        let Some(pause) = self.longest_pause else { return Vec::new() };
        let unnumbered = self.ordered().filter(|shard| shard.number.is_none());
        let mut spans: Vec<_> =
            unnumbered.filter_map(|shard| Some((shard.times?, shard.name.as_str()))).collect();
        spans.sort_unstable();
        let (window, mut reached, mut holes) = (self.settings.window, None::<(Micros, &str)>, Vec::new());
        for ((first, last), later) in spans {
            if let Some((end, earlier)) = reached
                && first.saturating_sub(end) > pause.saturating_mul(HOLE_PAUSES).max(DAY)
                && first > window.start()
                && end < window.end()
            {
                holes.push(
                    Caveat::GapBetweenFiles { earlier, end: end / SECOND, later, start: first / SECOND }
                        .into(),
                );
            }
            reached = reached.max(Some((last, later)));
        }
        holes
    }
}

/// The order in which to append summaries, once it is sure that together they are one unbroken log.
pub fn merge_order(headers: &[Header]) -> Result<Vec<usize>, DemandError> {
    for pair in headers.windows(2) {
        pair[0].check_settings(&pair[1])?;
    }
    check_shards(headers.iter().flat_map(|header| &header.shards))?;
    let mut order: Vec<usize> = (0..headers.len()).collect();
    order.sort_by_key(|&index| {
        let header = &headers[index];
        let first = header.ordered().next();
        (
            first.is_none(),
            header.settings.window.from,
            first.map(|shard| (shard.number, shard.times)),
            header.name(),
        )
    });
    Ok(order)
}
