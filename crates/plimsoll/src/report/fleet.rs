//! A fleet's table, with each workload's use against its amounts. The page draws rows only as they are asked for.

use plimsoll_core::fleet::{FleetAdvice, Resources, Total, UsageOutline, Verdict, WorkloadAdvice};
use serde_json::{Value, json};

use super::chart::{Axis, Chart, Trace, colour};
use super::{Draw, Report};
use crate::render::{Block, fleet_cells, printable};

/// More bars than this are too many to compare.
const MAX_GROUPS: usize = 20;
/// A height is sent as one letter, which keeps the page of ten thousand workloads small. A space is a gap.
const LETTERS: std::ops::RangeInclusive<u8> = b'#'..=b'~';

impl Draw for FleetAdvice {
    fn draw(&self, report: &mut Report) {
        report.kind = "Rightsize";
        // The text's first tables are part of the one that is drawn here.
        let is_summary = |block: &Block| matches!(block, Block::Heading(text) if !text.starts_with("Why"));
        let summaries = report.details.iter().position(is_summary).unwrap_or(0);
        report.details.drain(..summaries);
        let rows = Value::from_iter(self.workloads.iter().map(row));
        report.fleet = Some(rows.to_string().replace('<', "\\u003c"));
        report.section("Cost");
        report.add(costs(self));
    }
}

/// The use as letters, which rise with the square root of its share of the peak so that low use shows too.
fn outline(usage: &UsageOutline) -> Value {
    let peak = usage.stretches.iter().flatten().map(|stretch| stretch[1]).fold(0.0, f32::max);
    let (first, levels) = (*LETTERS.start(), f32::from(LETTERS.end() - LETTERS.start()));
    let letter = |used: f32| char::from(first + (levels * (used / peak).sqrt()).round().min(levels) as u8);
    let line = |which: usize| -> String {
        usage.stretches.iter().map(|stretch| stretch.map_or(' ', |both| letter(both[which]))).collect()
    };
    json!({"start": usage.start, "seconds": usage.seconds, "peak": peak, "means": line(0), "peaks": line(1)})
}

fn row(one: &WorkloadAdvice) -> Value {
    let amounts = |of: &Resources| [of.cpu_request, of.memory_request_mib, of.memory_limit_mib, of.cpu_limit];
    let reasons = one.reasons.iter().map(|why| format!("{}: {}.", why.amount(), why.reason));
    let dangers = one.dangers.iter().map(|danger| format!("Danger: {danger}."));
    json!({
        "cells": fleet_cells(one).map(|cell| printable(&cell)),
        "danger": one.verdict == Verdict::Danger,
        "fine": one.verdict == Verdict::Fine,
        "saving": one.monthly_saving,
        "today": amounts(&one.current),
        "advised": amounts(&one.advised),
        "why": Value::from_iter(dangers.chain(reasons).map(|text| printable(&text))),
        "usage": one.usage.each_ref().map(|usage| usage.as_ref().map(outline)),
    })
}

fn costs(advice: &FleetAdvice) -> Chart {
    let today = |total: &Total| total.monthly_saving.map(|saving| total.monthly_cost + saving);
    let mut totals: Vec<&Total> = advice.groups.iter().collect();
    totals.sort_by(|a, b| today(b).unwrap_or(b.monthly_cost).total_cmp(&today(a).unwrap_or(a.monthly_cost)));
    totals.truncate(MAX_GROUPS);
    totals.extend(totals.is_empty().then_some(&advice.total));
    let mut chart = Chart::new(
        "Cost of the requests",
        &format!("Over all replicas, for the {MAX_GROUPS} dearest groups at most."),
        Axis::new(if advice.priced { "cost a month" } else { "core-hours a month" }),
        Axis::names("", totals.iter().map(|total| &total.name)).downwards(),
    );
    chart.add(Trace::bars("today", colour::GREY, totals.iter().map(|total| today(total))));
    chart.add(Trace::bars("advised", colour::BLUE, totals.iter().map(|total| Some(total.monthly_cost))));
    chart.rows(totals.len())
}
