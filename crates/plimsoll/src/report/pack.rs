//! A packing: each node's load over a week, and how full it is.

use plimsoll_core::pack::{PackedNode, Packing};

use super::chart::{Axis, Chart, Trace, colour};
use super::timeline::{Amount, Steps, Timeline};
use super::{Draw, Report};

/// Up to this many nodes are lines on one chart, each with its own colour. More are rows of shaded cells.
const MAX_LINES: usize = colour::PALETTE.len();
/// Up to this many rows are named.
const MAX_NAMED: usize = 60;
/// More rows than this would be thinner than a pixel.
const MAX_ROWS: usize = 1000;
const DAY: f64 = 86_400.0;
const CAPTION: &str =
    "The highest use in each hour of the last week, had the workloads been placed like this.";

impl Draw for Packing {
    fn draw(&self, report: &mut Report) {
        report.kind = "Pack";
        let busy: Vec<&PackedNode> = self.nodes.iter().filter(|node| !node.workloads.is_empty()).collect();
        let shown = &busy[..busy.len().min(MAX_ROWS)];
        report.section("Each node's load");
        for (part, title) in ["CPU", "Memory"].into_iter().enumerate() {
            let percents = |node: &&PackedNode| -> Vec<Option<f64>> {
                node.load[part]
                    .iter()
                    .map(|share| Some((1000.0 * f64::from(*share)).round() / 10.0))
                    .collect()
            };
            let loads: Vec<Vec<Option<f64>>> = shown.iter().map(percents).collect();
            let draw = if shown.len() <= MAX_LINES { lines } else { cells };
            report.add(draw(title, shown, &loads, self.load_steps));
        }
        report.note_left_out(shown.len(), busy.len(), "nodes that have workloads");

        let shown = &self.nodes[..self.nodes.len().min(MAX_NAMED)];
        let caption = match self.overcommit {
            Some(_) => "What keeps each node's risks, headroom included.",
            None => "The advised requests on each node.",
        };
        report.section("How full each node is");
        let names = Axis::names("", shown.iter().map(|node| &node.name)).downwards();
        let mut chart = Chart::new("CPU and memory", caption, Axis::new("share of its room").shares(), names);
        let cpu = shown.iter().map(|node| Some(node.needed.cpu / node.room.cpu));
        let memory = shown.iter().map(|node| Some(node.needed.memory_mib / node.room.memory_mib));
        chart.add(Trace::bars("CPU", colour::BLUE, cpu));
        chart.add(Trace::bars("memory", colour::ORANGE, memory));
        report.add(chart.wide().rows(shown.len()));
        report.note_left_out(shown.len(), self.nodes.len(), "nodes");
    }
}

fn lines(title: &str, nodes: &[&PackedNode], loads: &[Vec<Option<f64>>], (start, step): (i64, i64)) -> Chart {
    let mut timeline = Timeline::new(title, CAPTION, start, &Amount::new("% of the node's room", None, []));
    for (position, (node, values)) in nodes.iter().zip(loads).enumerate() {
        let line = timeline.line(&node.name, colour::nth(position), Steps { start, step, values });
        timeline.chart.add(line.thin());
    }
    timeline.add_level("full", 100.0);
    timeline.finish()
}

fn cells(title: &str, nodes: &[&PackedNode], loads: &[Vec<Option<f64>>], (_, step): (i64, i64)) -> Chart {
    let days: Vec<f64> = (0..loads[0].len()).map(|index| (index as f64 + 0.5) * step as f64 / DAY).collect();
    let (up, first) = if nodes.len() <= MAX_NAMED {
        (Axis::names("", nodes.iter().map(|node| &node.name)).downwards(), 0)
    } else {
        (Axis::new("node, by its place in the answer"), 1)
    };
    let rows: Vec<f64> = (first..first + nodes.len()).map(|row| row as f64).collect();
    let mut chart = Chart::new(title, CAPTION, Axis::new("days into the week"), up);
    let shades = if title == "CPU" { colour::BLUES } else { colour::ORANGES };
    let cells = Trace::cells(&days, &rows, loads).scale("of its room", shades, 100.0, "%");
    chart.add(cells.hover_cells(["day", "node", "used"], "%"));
    chart.wide().rows(nodes.len().min(MAX_NAMED))
}
