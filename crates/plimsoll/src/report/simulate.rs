//! The charts of a simulation.

use plimsoll_core::queue::{ClusterSize, Group, Scenario, Simulation, Waits};
use plimsoll_core::units::show_time;

use super::chart::{Axis, Chart, Trace, colour};
use super::{Draw, Report};
use crate::render::{featured, percent};

const HOUR: f64 = 3600.0;
const MAX_BARS: usize = 30;

/// One figure of some waits.
type Pick = fn(Waits) -> f64;
/// One amount of a size.
type Amount = fn(ClusterSize) -> Option<f64>;

impl Draw for Simulation {
    fn draw(&self, report: &mut Report) {
        report.kind = "Simulation";
        report.open_with_table();
        let amounts: [(&str, Amount); 3] =
            [("nodes", |size| size.nodes), ("cores", |size| size.cpu), ("GPUs", |size| size.gpu)];
        if let Some(across) = amounts.into_iter().find(|(_, amount)| amount(self.current).is_some()) {
            report.add(waits(self, across, "The wait of 90% of jobs", |waits| waits.p90));
            report.add(waits(self, across, "The mean wait", |waits| waits.mean));
            report.add(utilisation(self, across));
        }
        report.add(held_out(self));
        if let Some(scenario) = featured(self).filter(|_| self.fit.fits) {
            report.section(&format!("Who waits, with {}", scenario.capacity));
            report.add(groups("By partition", &scenario.by_partition));
            report.add(groups("By job size", &scenario.by_size));
            report.add(groups("By user cluster", &scenario.by_cluster));
        }
    }
}

fn points(
    scenarios: &[Scenario],
    amount: Amount,
    height: impl Fn(&Scenario) -> Option<f64>,
) -> Vec<(f64, f64)> {
    scenarios.iter().filter_map(|scenario| amount(scenario.capacity).zip(height(scenario))).collect()
}

fn waits(simulation: &Simulation, (unit, amount): (&str, Amount), title: &str, pick: Pick) -> Option<Chart> {
    let hours = |waits: Option<Waits>| waits.map(|waits| pick(waits) / HOUR);
    let recorded =
        amount(simulation.current).zip(hours(simulation.recorded)).filter(|_| simulation.fit.fits)?;
    let middle = points(&simulation.curve, amount, |scenario| hours(scenario.estimate.wait));
    let lower = points(&simulation.curve, amount, |scenario| hours(scenario.estimate.wait_lower));
    let upper = points(&simulation.curve, amount, |scenario| hours(scenario.estimate.wait_upper));
    let caption = "The line adds or removes nodes in every partition alike.";
    let mut chart = Chart::new(title, caption, Axis::new(unit), Axis::new("hours").down_to_zero());
    let edges =
        [("lower", lower), ("upper", upper)].map(|(name, points)| Trace::line(name, colour::BLUE, points));
    let ([lower, upper], interval) = (edges, format!("{} interval", percent(simulation.level)));
    Trace::band(lower, upper, &interval, colour::BLUE).into_iter().for_each(|edge| chart.add(edge));
    chart.add(Trace::line("simulated", colour::BLUE, middle));
    let asked = points(&simulation.scenarios, amount, |scenario| hours(scenario.estimate.wait));
    let is_least = simulation.target.as_ref().is_some_and(|target| target.capacity.is_some());
    chart.add(match asked[..] {
        [least] if is_least => Trace::star("least size", least),
        _ => Trace::marks("sizes in the table", colour::ORANGE, asked).size(10).outlined(),
    });
    chart.add(Trace::marks("recorded today", "white", [recorded]).symbol("diamond").size(13).outlined());
    Some(chart)
}

fn utilisation(simulation: &Simulation, (unit, amount): (&str, Amount)) -> Option<Chart> {
    let caption = "The share of what is installed that jobs hold.";
    let mut chart = Chart::new("Utilisation", caption, Axis::new(unit), Axis::new("in use").shares());
    for (position, resource) in simulation.curve.first()?.utilisation.keys().enumerate() {
        let shares =
            points(&simulation.curve, amount, |scenario| scenario.utilisation.get(resource).copied());
        chart.add(Trace::line(resource.name(), colour::nth(position), shares).dotted_at_points(position));
    }
    chart.moment("today", amount(simulation.current)?);
    Some(chart)
}

fn held_out(simulation: &Simulation) -> Option<Chart> {
    let test = simulation.fit.held_out?;
    let caption =
        format!("The jobs from {}, with the policy fitted only to earlier ones.", show_time(test.start));
    let figures = Axis::names("", ["mean", "median", "p90"]).downwards();
    let mut chart = Chart::new("The test of the fit", &caption, Axis::new("hours").down_to_zero(), figures);
    for (name, colour, waits) in [
        ("recorded", colour::INK, test.recorded),
        ("predicted", colour::BLUE, test.predicted),
        ("plain backfill", colour::GREY, test.plain),
    ] {
        chart.add(Trace::bars(
            name,
            colour,
            [waits.mean, waits.p50, waits.p90].map(|wait| Some(wait / HOUR)),
        ));
    }
    Some(chart)
}

fn groups(title: &str, groups: &[Group]) -> Option<Chart> {
    let groups = Some(&groups[..groups.len().min(MAX_BARS)]).filter(|groups| groups.len() > 1)?;
    let names = Axis::names("", groups.iter().map(|group| &group.name)).downwards();
    let mut chart =
        Chart::new(title, "The mean wait.", Axis::new("hours").down_to_zero(), names).rows(2 * groups.len());
    let mean = |waits: Option<Waits>| waits.map(|waits| waits.mean / HOUR);
    chart.add(Trace::bars("recorded today", colour::GREY, groups.iter().map(|group| mean(group.recorded))));
    chart.add(Trace::bars("simulated", colour::BLUE, groups.iter().map(|group| mean(group.estimate.wait))));
    Some(chart)
}
