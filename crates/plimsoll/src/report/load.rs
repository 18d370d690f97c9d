//! The charts of what sizes carry.

use plimsoll_core::sizing::{LoadSizing, SizeCapacity, Sizing};
use plimsoll_core::units::readable;

use super::Report;
use super::chart::{Axis, Chart, Trace, colour};
use crate::render::{per, show_size};

/// As many sizes as there are colours that show well on white.
const MAX_CURVES: usize = 6;
const MAX_BARS: usize = 20;
/// The chart ends at this multiple of the target. An overloaded run's latency says only how long the run was.
const TOP: f64 = 3.0;

pub(super) fn draw(sizing: &Sizing, load: &LoadSizing, report: &mut Report) {
    report.add(latencies(sizing, load));
    report.add(costs(sizing, load));
    report.note_left_out(MAX_CURVES, load.capacities.len(), "sizes' curves, the cheapest per request,");
}

fn name(size: &SizeCapacity) -> String {
    show_size(&size.allocation, size.machine_type.as_ref())
}

fn latencies(sizing: &Sizing, load: &LoadSizing) -> Option<Chart> {
    let target = load.drawn.as_ref()?;
    let is_chosen = |size: &SizeCapacity| Some(&size.allocation) == sizing.allocation.as_ref();
    let mut sizes: Vec<_> = load.capacities.iter().zip(&load.curves).collect();
    sizes.sort_by_key(|(size, _)| !is_chosen(size));
    sizes.truncate(MAX_CURVES);
    let least = sizes.iter().flat_map(|(_, curve)| &curve.runs).map(|run| run.1).reduce(f64::min);
    let top = TOP * target.value.max(least.unwrap_or(0.0));
    let mut chart = Chart::new(
        "Latency against load",
        "A line is a size's typical run. Dots are runs that held and crosses those that did not, along the top if far over.",
        Axis::new(&format!("requests offered {}", per(load))).down_to_zero(),
        Axis::new(&target.metric).down_to_zero(),
    );
    for (position, (size, curve)) in sizes.into_iter().enumerate() {
        let (name, colour) = (name(size), colour::nth(position));
        let line = Trace::line(&name, colour, curve.typical.iter().copied().filter(|point| point.1 <= top));
        chart.add(if is_chosen(size) { line } else { line.thin() });
        for (has_held, symbol) in [(true, "circle"), (false, "x")] {
            let runs = || curve.runs.iter().filter(move |run| run.2 == has_held);
            let hovers = runs().map(|(rate, latency, _)| {
                vec![
                    name.clone(),
                    format!("{}: {} at {}", target.metric, readable(*latency), readable(*rate)),
                ]
            });
            let marks = Trace::marks(&name, colour, runs().map(|run| (run.0, run.1.min(top))));
            let marks = marks.symbol(symbol).hover(hovers);
            chart.add(if curve.typical.is_empty() { marks } else { marks.unlisted() });
        }
    }
    chart.level(&format!("target: {}", readable(target.value)), target.value);
    if let Some(rate) = load.required_rate.or(load.max_rate).filter(|_| load.max_rate.is_some()) {
        let latency = sizing.metrics.first().map_or(target.value, |outcome| outcome.value);
        chart.add(Trace::star(&format!("chosen: {} {}", readable(rate), per(load)), (rate, latency)));
    }
    Some(chart.wide())
}

fn costs(sizing: &Sizing, load: &LoadSizing) -> Chart {
    let sizes: Vec<&SizeCapacity> =
        load.capacities.iter().filter(|size| size.max_rate > 0.0).take(MAX_BARS).collect();
    let unit = if sizing.priced { "cost" } else { "core-hours" };
    let mut chart = Chart::new(
        "Cost per request, by size",
        "A bar is the cost at the rate that the size is assured to carry. With more runs, it would come nearer its mark.",
        Axis::new(&format!("{unit} per million requests")).down_to_zero(),
        Axis::names("", sizes.iter().map(|size| name(size))).downwards(),
    );
    chart.add(Trace::bars(
        "at the assured rate",
        colour::SKY,
        sizes.iter().map(|size| size.cost_per_million),
    ));
    let typical = sizes.iter().map(|size| Some(size.cost_per_million? * size.max_rate / size.typical_rate));
    chart.add(Trace::marks("at the typical rate", colour::INK, typical.zip(0_usize..)).symbol("diamond"));
    let chosen = sizes.iter().position(|size| Some(&size.allocation) == sizing.allocation.as_ref());
    if let Some((position, cost)) =
        chosen.and_then(|position| Some((position, sizes[position].cost_per_million?)))
    {
        chart.add(Trace::star("chosen", (cost, position as f64)));
    }
    chart.rows(sizes.len()).wide()
}
