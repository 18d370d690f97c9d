//! The charts of a size.

use plimsoll_core::model::Status;
use plimsoll_core::sizing::{Allocation, Level, Size, Sizing, Surface, show_allocation};
use plimsoll_core::units::readable;

use super::chart::{Axis, Chart, Trace, colour};
use super::thin::apart;
use super::{Draw, Report};
use crate::render::percent;

const CHANCE: &str = "chance of meeting the target";
/// Candidates are drawn as cells if they fill at least this share of their grid. A catalogue's do not.
const MIN_FILLED: f64 = 0.6;
/// How a run can end, with its name in a legend and its mark.
const ENDINGS: [(Status, &str, &str, &str); 4] = [
    (Status::Ok, "runs", "circle", colour::INK),
    (Status::Oom, "out of memory", "x", colour::VERMILION),
    (Status::Timeout, "timed out", "hourglass", colour::VERMILION),
    (Status::Failed, "failed", "triangle-down", colour::VERMILION),
];

impl Draw for Sizing {
    fn draw(&self, report: &mut Report) {
        report.kind = "Size";
        if let Some(load) = &self.load {
            return super::load::draw(self, load, report);
        }
        report.add(self.surface.as_ref().map(|surface| chances(self, surface)));
        report.add(cost_of_performance(self));
    }
}

/// The size to mark, which is the closest where none is enough.
fn marked(sizing: &Sizing) -> Option<(&'static str, &Allocation, f64)> {
    let chosen =
        sizing.allocation.as_ref().zip(sizing.confidence).map(|(size, chance)| ("chosen", size, chance));
    chosen.or(sizing.closest.as_ref().map(|size| ("closest", &size.allocation, size.confidence)))
}

fn today_mark(point: (f64, f64)) -> Trace {
    Trace::marks("today", "white", [point]).symbol("diamond").size(13).outlined()
}

fn chances(sizing: &Sizing, surface: &Surface) -> Chart {
    let amounts = |axis: usize| surface.candidates.iter().map(move |(amounts, _)| amounts[axis]);
    let across = Axis::of_column(&surface.names[0], amounts(0));
    let up = match surface.names.get(1) {
        Some(name) => Axis::of_column(name, amounts(1)),
        None => Axis::new(CHANCE).shares(),
    };
    let mut chart = Chart::new(
        "The chance of meeting the target",
        "For the typical run at each allowed size. A failed run can rule sizes out.",
        across.clone(),
        up.clone(),
    );
    // With one resource, the chance takes the place of the second, and the runs lie along the bottom.
    let point = |amounts: &[f64], chance: f64| (amounts[0], amounts.get(1).copied().unwrap_or(chance));
    if let [first, second] = &surface.names[..] {
        chart.add(shading(surface, [first, second]));
    } else {
        let mut points: Vec<_> =
            surface.candidates.iter().map(|(amounts, chance)| point(amounts, *chance)).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        chart.add(Trace::line("chance", colour::BLUE, points).dotted_at_points(0));
    }
    let runs: Vec<_> = surface.runs.iter().map(|(amounts, status)| (point(amounts, 0.0), *status)).collect();
    for trace in run_marks(&runs, &surface.names, [&across, &up]) {
        chart.add(trace);
    }
    let locate = |size: &Allocation, chance: f64| {
        let amounts: Option<Vec<f64>> = surface.names.iter().map(|name| size.get(name)?.number()).collect();
        Some((
            point(&amounts?, chance),
            vec![show_allocation(size), format!("{CHANCE}: {}", percent(chance))],
        ))
    };
    let today =
        sizing.current.as_ref().and_then(|today| locate(&today.size.allocation, today.size.confidence));
    if let Some((point, hover)) = today {
        chart.add(today_mark(point).hover([hover]));
    }
    if let Some((name, size, chance)) = marked(sizing)
        && let Some((point, hover)) = locate(size, chance)
    {
        chart.add(Trace::star(name, point).hover([hover]));
    }
    chart
}

fn shading(surface: &Surface, [first, second]: [&str; 2]) -> Trace {
    let [across, up] = [0, 1].map(|axis| {
        let mut levels: Vec<f64> = surface.candidates.iter().map(|(amounts, _)| amounts[axis]).collect();
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        levels
    });
    if (surface.candidates.len() as f64) < MIN_FILLED * across.len() as f64 * up.len() as f64 {
        let mut candidates: Vec<_> = surface.candidates.iter().collect();
        candidates.sort_by(|a, b| a.1.total_cmp(&b.1));
        let chances: Vec<f64> = candidates.iter().map(|(_, chance)| 100.0 * chance).collect();
        let hover = candidates.iter().map(|(amounts, chance)| {
            vec![
                format!("{first}={}, {second}={}", amounts[0], amounts[1]),
                format!("{CHANCE}: {}", percent(*chance)),
            ]
        });
        let points = candidates.iter().map(|(amounts, _)| (amounts[0], amounts[1]));
        let marks = Trace::marks("allowed sizes", colour::BLUE, points).symbol("square").size(13).outlined();
        return marks.shaded(CHANCE, &chances, 100.0, "%").hover(hover).unlisted();
    }
    let mut rows = vec![vec![None; across.len()]; up.len()];
    for (amounts, chance) in &surface.candidates {
        let position = |levels: &[f64], axis: usize| levels.partition_point(|&level| level < amounts[axis]);
        let cell: &mut Option<f64> = &mut rows[position(&up, 1)][position(&across, 0)];
        // Machine types of one shape share a cell, which shows the best of them.
        *cell = Some(cell.unwrap_or(0.0).max((1000.0 * chance).round() / 10.0));
    }
    Trace::cells(&across, &up, &rows)
        .scale(CHANCE, colour::BLUES, 100.0, "%")
        .hover_cells([first, second, CHANCE], "%")
}

/// A trace for each way that runs ended, with one mark for all the runs at a point. `names` are the axes' inputs.
pub(super) fn run_marks(
    runs: &[((f64, f64), Status)],
    names: &[String],
    [across, up]: [&Axis; 2],
) -> [Trace; 4] {
    ENDINGS.map(|(ending, name, symbol, colour)| {
        let mut points: Vec<(f64, f64)> =
            runs.iter().filter(|run| run.1 == ending).map(|run| run.0).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let counted = points.chunk_by(|a, b| a == b).map(|alike| (alike[0], alike.len()));
        let counted = apart(counted, |(point, _)| [across.place(point.0), up.place(point.1)]);
        let hover = counted.iter().map(|&(point, count)| {
            let place = names.iter().zip([point.0, point.1]).map(|(name, amount)| format!("{name}={amount}"));
            vec![place.collect::<Vec<_>>().join(", "), format!("{name}: {count}")]
        });
        let marks = Trace::marks(name, colour, counted.iter().map(|(point, _)| *point));
        marks.symbol(symbol).size(if ending == Status::Ok { 4 } else { 10 }).hover(hover)
    })
}

fn cost_of_performance(sizing: &Sizing) -> Option<Chart> {
    let target = sizing.targets.first()?;
    let levels = &sizing.frontier;
    let typical = |size: &Size| Some((size.cost, size.metrics.first()?.value));
    let today = sizing.current.as_ref().map(|today| &today.size);
    let costs = levels.iter().map(|level| level.size.cost).chain(today.map(|size| size.cost));
    let mut chart = Chart::new(
        "What performance costs",
        "The cheapest size for each level, assured at the asked confidence. The typical run does better.",
        Axis::new(if sizing.priced { "cost an hour" } else { "cost (cores)" })
            .down_to_zero()
            .suited_to(costs),
        Axis::of_column(&target.metric, levels.iter().map(|level| level.assured).chain([target.value]))
            .down_to_zero(),
    );
    let describe = |size: &Allocation, machine_type: &Option<String>, (cost, value): (f64, f64)| {
        let figures =
            [format!("cost: {}", readable(cost)), format!("{}: {}", target.metric, readable(value))];
        machine_type.iter().cloned().chain([show_allocation(size)]).chain(figures).collect::<Vec<_>>()
    };
    let line = |name, colour, point: &dyn Fn(&Level) -> Option<(f64, f64)>| {
        let hover =
            |level: &Level| Some(describe(&level.size.allocation, &level.size.machine_type, point(level)?));
        Trace::line(name, colour, levels.iter().filter_map(point)).hover(levels.iter().filter_map(hover))
    };
    chart.add(
        line("typical", colour::SKY, &|level| typical(&level.size)).dotted_at_points(2).thin().dashed("dot"),
    );
    chart.add(
        line("assured", colour::BLUE, &|level| Some((level.size.cost, level.assured))).dotted_at_points(0),
    );
    chart.level(&format!("target: {}", readable(target.value)), target.value);
    let hovered = |trace: Trace, size: &Size, point| {
        trace.hover([describe(&size.allocation, &size.machine_type, point)])
    };
    if let Some((size, point)) = today.zip(today.and_then(typical)) {
        chart.add(hovered(today_mark(point), size, point));
    }
    if let (Some(size), Some(cost), Some(outcome)) = (&sizing.allocation, sizing.cost, sizing.metrics.first())
    {
        let point = (cost, outcome.value);
        chart.add(Trace::star("chosen", point).hover([describe(size, &sizing.machine_type, point)]));
    } else if let Some((size, point)) = sizing.closest.as_ref().zip(sizing.closest.as_ref().and_then(typical))
    {
        chart.add(hovered(Trace::star("closest", point), size, point));
    }
    Some(chart)
}
