//! `demand`, `users`, `summarize` and `merge`.

use std::path::{Path, PathBuf};

use plimsoll_core::demand::{DemandReport, Purpose, Summary, SummaryReport};
use plimsoll_core::units::Step;
use plimsoll_core::users::{Method, UsersReport};
use plimsoll_io::logs::summary_file;
use plimsoll_io::source::{self, SourceError, SourceOptions};

use super::source::cluster_settings;
use super::{Common, Control, DemandSource, Error, Reading, RequestError, Stage};

/// What [`demand`] is asked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct DemandRequest {
    /// The source.
    pub source: DemandSource,
    /// The seed, and how to read tables.
    pub common: Common,
}

/// Shows what a job log or a series says was held, step by step.
pub fn demand(request: &DemandRequest, control: &Control<'_>) -> Result<DemandReport, Error> {
    let DemandRequest { source, common } = request;
    Ok(source.read(&source.options(Purpose::Describe, common)?, control)?.into_report(source.basis)?)
}

/// What [`users`] is asked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct UsersRequest {
    /// A job log, or a summary of one.
    pub logs: Vec<PathBuf>,
    /// The number of clusters, if it is not to be chosen.
    pub clusters: Option<usize>,
    /// How users are compared.
    pub method: Method,
    /// The time that counts, and the files' format.
    pub reading: Reading,
    /// The seed, and how to read tables.
    pub common: Common,
}

/// Finds the kinds of user in a job log, and what each kind demands.
pub fn users(request: &UsersRequest, control: &Control<'_>) -> Result<UsersReport, Error> {
    let UsersRequest { logs, clusters, method, reading, common } = request;
    let settings = cluster_settings(*method, *clusters, common)?;
    control.stage(Stage::Reading, || source::users(logs, &reading.options(common), &settings))
}

/// What [`summarize`] is asked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SummarizeRequest {
    /// A piece of a job log: a file, or consecutive files.
    pub shards: Vec<PathBuf>,
    /// The base step, of which every later step and time is a multiple.
    pub step: Option<Step>,
    /// This file's position among the log's shards.
    pub shard: Option<u32>,
    /// For a trace's task usage: the merged summary of its task events.
    pub jobs: Option<PathBuf>,
    /// The time that counts, and the files' format.
    pub reading: Reading,
    /// Where to save the summary. It must be given.
    pub out: Option<PathBuf>,
    /// How to read tables.
    pub common: Common,
}

/// Sums one shard of a large log, for [`merge`].
pub fn summarize(request: &SummarizeRequest, control: &Control<'_>) -> Result<SummaryReport, Error> {
    let SummarizeRequest { shards, step, shard, jobs, reading, out, common } = request;
    let options = SourceOptions { step: *step, ..reading.options(common) };
    save(out.as_deref(), control, || source::summarize(shards, &options, *shard, jobs.as_deref()))
}

/// What [`merge`] is asked.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct MergeRequest {
    /// Summaries of consecutive shards in any order, or folders of them.
    pub summaries: Vec<PathBuf>,
    /// Where to save the whole. It must be given.
    pub out: Option<PathBuf>,
}

/// Combines the summaries of a log's shards into one, which every task reads as the log.
pub fn merge(request: &MergeRequest, control: &Control<'_>) -> Result<SummaryReport, Error> {
    save(request.out.as_deref(), control, || source::merge(&request.summaries))
}

fn save(
    out: Option<&Path>,
    control: &Control<'_>,
    make: impl FnOnce() -> Result<Summary, SourceError>,
) -> Result<SummaryReport, Error> {
    let path = out.ok_or(RequestError::Missing("‹out=FILE›, the summary to write"))?;
    let summary = control.stage(Stage::Reading, make)?;
    summary_file::save(path, &summary)?;
    Ok(SummaryReport::from(&summary))
}
