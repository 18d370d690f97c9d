//! The charts of a plan.

use plimsoll_core::plan::{Cover, Form, Plan, PlannedPoint, PlannedSeries, Pool, Replay};
use plimsoll_core::units::{readable, show_amount, show_duration};

use super::chart::{Axis, Chart, Trace, colour};
use super::forecast::series_title;
use super::timeline::{Amount, Steps, Timeline};
use super::{Draw, Report};
use crate::render::{Page, percent, show_moment};

/// This many pools are drawn with their cost and replay, and this many in all.
const MAX_IN_FULL: usize = 6;
const MAX_POOLS: usize = 30;
/// The history before a plan is this many times its horizon, and at least this many steps.
const HISTORY_SHOWN: (usize, usize) = (4, 96);
/// Lines that differ in pattern, so that colour is not the only clue to a policy.
const PATTERNS: [&str; 4] = ["dash", "solid", "dot", "dashdot"];

impl Draw for Plan {
    fn draw(&self, report: &mut Report) {
        report.kind = "Plan";
        if (1..=MAX_IN_FULL).contains(&self.pools.len()) {
            report.opening.extend(summary(self).into_blocks());
        }
        for (position, pool) in self.pools.iter().take(MAX_POOLS).enumerate() {
            let series = self.series.get(pool.series.clone()).unwrap_or_default();
            let Some(first) = series.first() else { continue };
            if position < MAX_IN_FULL && self.pools.len() > 1 {
                report.section(&series_title(&pool.name, &pool.resources.join(", ")));
            } else if position == MAX_IN_FULL {
                report.section("The others");
            }
            if position >= MAX_IN_FULL {
                for series in series {
                    let mut chart =
                        capacity(self, series, &series_title(&series.name, &series.resource)).low();
                    chart.is_wide = false;
                    report.add(chart);
                }
                continue;
            }
            for series in series {
                report.add(capacity(self, series, &format!("Capacity over demand: {}", series.resource)));
            }
            report.add(scenarios(self, position, first));
            report.add(running_out(self, position, first));
            report.add(over_the_horizon(self, pool, first));
            report.add(cost(self, pool, first));
            if let Some(replay) = &pool.replay {
                report.add(replayed(self, pool, first, replay));
                report.add(waste_and_want(self, replay));
            }
        }
        report.note_left_out(MAX_POOLS, self.pools.len(), "pools");
    }
}

/// The figures that a reader wants first, a row for each pool.
fn summary(plan: &Plan) -> Page {
    let row = |pool: &Pool| {
        let (series, amount) = (&plan.series[pool.series.start], |amount| show_amount(amount, pool.unit));
        let size = pool.allocation.iter().flatten().map(|(name, amount)| format!("{name}={amount}"));
        let runs_out = pool.run_out.as_ref().and_then(|run_out| run_out.dates[0].time);
        vec![
            Some(series_title(&pool.name, &pool.resources.join(", "))),
            pool.machine_type.clone().or(size.reduce(|all, one| format!("{all}, {one}"))),
            Some(amount(pool.least)),
            Some(amount(pool.most)),
            pool.current.as_ref().map(|today| amount(today.amount)),
            runs_out.map(|time| show_moment(time, series.step)),
            Some(percent(pool.shortfall)),
            pool.cost.map(readable),
            pool.peak.saving_share.map(percent),
        ]
    };
    let (least, most) = match plan.form {
        Form::Capacity => ("least capacity", "most capacity"),
        Form::Nodes => ("fewest nodes", "most nodes"),
        Form::Replicas => ("fewest replicas", "most replicas"),
    };
    let header = [
        "demand",
        "size of one",
        least,
        most,
        "today",
        "lasts until",
        "steps short",
        money(plan),
        "saved on a fixed peak",
    ];
    let mut page = Page::default();
    page.table_of_known(&header, &plan.pools.iter().map(row).collect::<Vec<_>>());
    page
}

/// The pool at `position` as forecast and in each scenario: its name, its colour, the pool and its first series.
fn variants(
    plan: &Plan,
    position: usize,
) -> impl Iterator<Item = (&str, &'static str, &Pool, &PlannedSeries)> {
    let scenarios = plan.scenarios.iter().map(|scenario| (scenario.name.as_str(), &scenario.plan));
    let whole = [("as forecast", plan)].into_iter().chain(scenarios).enumerate();
    whole.filter(|(_, (_, one))| one.pools.len() == plan.pools.len()).map(move |(index, (name, one))| {
        let pool = &one.pools[position];
        (name, colour::nth(index), pool, &one.series[pool.series.start])
    })
}

fn scenarios(plan: &Plan, position: usize, first: &PlannedSeries) -> Option<Chart> {
    let (pool, caption) = (&plan.pools[position], "What each scenario needs at the stated risk.");
    let mut timeline = Timeline::new("Scenarios side by side", caption, start(first), &provided(plan, pool));
    for (index, (name, colour, _, series)) in variants(plan, position).enumerate() {
        let amounts = column(series, |point| Some(point.count.map_or(point.capacity, |count| count as f64)));
        let line = timeline.line(name, colour, ahead(series, &amounts));
        timeline.chart.add(line.dashed(PATTERNS[(index + 1) % PATTERNS.len()]));
    }
    pool.current.iter().for_each(|today| timeline.add_level("today's capacity", today.amount));
    (!plan.scenarios.is_empty()).then(|| timeline.finish())
}

fn running_out(plan: &Plan, position: usize, first: &PlannedSeries) -> Chart {
    let (amount, caption) = (
        Amount::new("chance (%)", None, []),
        "The chance that demand has passed today's capacity by each time.",
    );
    let mut timeline = Timeline::new("Running out", caption, start(first), &amount);
    for (index, (name, colour, pool, series)) in variants(plan, position).enumerate() {
        let Some(run_out) = pool.run_out.as_ref().filter(|run_out| run_out.chance > 0.0) else { continue };
        let chances: Vec<Option<f64>> = run_out.chances.iter().map(|chance| Some(100.0 * chance)).collect();
        let line = timeline.line(name, colour, ahead(series, &chances));
        timeline.chart.add(line.dashed(PATTERNS[(index + 1) % PATTERNS.len()]));
    }
    timeline.add_level(&format!("risk: {}", percent(plan.risk)), 100.0 * plan.risk);
    timeline.finish().low()
}

fn start(series: &PlannedSeries) -> i64 {
    series.points.first().map_or(0, |point| point.time)
}

fn ahead<'a>(series: &PlannedSeries, values: &'a [Option<f64>]) -> Steps<'a> {
    Steps { start: start(series), step: series.step.seconds(), values }
}

fn column(series: &PlannedSeries, figure: fn(&PlannedPoint) -> Option<f64>) -> Vec<Option<f64>> {
    series.points.iter().map(figure).collect()
}

fn capacity(plan: &Plan, series: &PlannedSeries, title: &str) -> Chart {
    let amount = Amount::new(&series.resource, series.unit, series.points.iter().map(|point| point.capacity));
    let cover = if series.cover == Cover::Peak { "peak" } else { "mean" };
    let caption = format!(
        "Demand is the {cover} in each {}. It may exceed capacity in {} of steps.",
        series.step,
        percent(plan.risk)
    );
    let mut timeline = Timeline::new(title, &caption, start(series), &amount);
    let shown = (HISTORY_SHOWN.0 * series.points.len()).max(HISTORY_SHOWN.1);
    let history = &series.history[series.history.len().saturating_sub(shown)..];
    if let Some(&(first, _)) = history.first() {
        let values: Vec<Option<f64>> = history.iter().map(|step| step.1).collect();
        let line =
            timeline.line("past demand", colour::INK, Steps { start: first, ..ahead(series, &values) });
        timeline.chart.add(line.thin());
    }
    let (lower, upper) =
        (column(series, |point| Some(point.lower)), column(series, |point| Some(point.upper)));
    timeline.add_band(
        &format!("{} of outcomes", percent(plan.level)),
        colour::BLUE,
        ahead(series, &lower),
        ahead(series, &upper),
    );
    let forecast = timeline.line(
        "forecast demand",
        colour::BLUE,
        ahead(series, &column(series, |point| Some(point.value))),
    );
    timeline.chart.add(forecast.thin());
    let planned = column(series, |point| Some(point.capacity));
    let planned = timeline.line("planned capacity", colour::VERMILION, ahead(series, &planned));
    timeline.chart.add(planned);
    if let Some(today) = series.current_capacity {
        timeline.add_level("today's capacity", today);
    }
    if let Some(time) = series.runs_out {
        timeline.add_moment("runs out", time);
    }
    timeline.finish()
}

/// What the pool's amounts count.
fn provided(plan: &Plan, pool: &Pool) -> Amount {
    match plan.form {
        Form::Capacity => Amount::new(&pool.resources.join(", "), pool.unit, [pool.most]),
        Form::Nodes => Amount::new("nodes", None, []),
        Form::Replicas => Amount::new("replicas", None, []),
    }
}

fn money(plan: &Plan) -> &'static str {
    if plan.priced { "cost" } else { "cost (core-hours)" }
}

/// The count in each step, or else its cost.
fn over_the_horizon(plan: &Plan, pool: &Pool, series: &PlannedSeries) -> Option<Chart> {
    let (title, amount, values) = if plan.form == Form::Capacity {
        ("Cost of each step", Amount::new(money(plan), None, []), column(series, |point| point.cost))
    } else {
        ("What to run", provided(plan, pool), column(series, |point| point.count.map(|count| count as f64)))
    };
    let mut timeline = Timeline::new(title, &format!("In steps of {}.", series.step), start(series), &amount);
    let line = timeline.line(&amount.title, colour::VERMILION, ahead(series, &values));
    timeline.chart.add(line);
    timeline.chart.is_wide = false;
    (pool.least < pool.most).then(|| timeline.finish().low())
}

fn cost(plan: &Plan, pool: &Pool, series: &PlannedSeries) -> Chart {
    let seconds = series.points.len() as i64 * series.step.seconds();
    let amount = provided(plan, pool);
    // Without prices, the mean amount stands for the cost.
    let size =
        |cost: Option<f64>, mean: f64| if pool.cost.is_some() { cost } else { Some(mean * amount.factor) };
    let mut bars = vec![
        ("this plan", size(pool.cost, pool.unit_hours * 3600.0 / seconds as f64)),
        ("its peak throughout", size(pool.peak.cost, pool.peak.amount)),
    ];
    bars.extend(pool.current.as_ref().map(|today| ("today's capacity", size(today.cost, today.amount))));
    let (names, lengths): (Vec<_>, Vec<_>) = bars.into_iter().unzip();
    let (title, across) =
        if pool.cost.is_some() { ("Cost", money(plan)) } else { ("Mean capacity", amount.title.as_str()) };
    let caption = format!("Over the {} of the plan.", show_duration(seconds));
    let mut chart =
        Chart::new(title, &caption, Axis::new(across).down_to_zero(), Axis::names("", names).downwards());
    chart.add(Trace::bars(title, colour::BLUE, lengths));
    chart.low()
}

/// Plimsoll's policy, which is first, has the colour of planned capacity.
fn policy_colour(position: usize) -> &'static str {
    [colour::VERMILION, colour::QUIET, colour::SKY, colour::GREEN, colour::PURPLE]
        .get(position)
        .unwrap_or(&colour::ORANGE)
}

fn replayed(plan: &Plan, pool: &Pool, series: &PlannedSeries, replay: &Replay) -> Chart {
    let caption = "What each policy would have provided, seeing only the past.";
    let mut timeline = Timeline::new("The replay", caption, replay.start, &provided(plan, pool));
    let needed = Steps { start: replay.start, step: series.step.seconds(), values: &replay.needed };
    let line = timeline.line("needed", colour::GREY, needed);
    timeline.chart.add(line.thin().filled(colour::GREY));
    // The first is drawn last, so that it lies on top.
    for (position, policy) in replay.policies.iter().enumerate().rev() {
        let values: Vec<Option<f64>> = policy.amounts.iter().copied().map(Some).collect();
        let line = timeline.line(policy.policy, policy_colour(position), Steps { values: &values, ..needed });
        timeline.chart.add(if position == 0 {
            line
        } else {
            line.thin().dashed(PATTERNS[(position - 1) % PATTERNS.len()])
        });
    }
    timeline.finish()
}

fn waste_and_want(plan: &Plan, replay: &Replay) -> Chart {
    let mut chart = Chart::new(
        "Idle against short, in the replay",
        "Nearer the lower left is better.",
        Axis::new("share of capacity that stood idle").shares(),
        Axis::new("share of steps that fell short").shares(),
    );
    for (position, policy) in replay.policies.iter().enumerate() {
        let figures = format!("idle: {}, steps short: {}", percent(policy.idle), percent(policy.shortfall));
        let cost = policy.cost.map(|cost| format!("{}: {}", money(plan), readable(cost)));
        let hover =
            [format!("{}: {}", policy.policy, policy.reason), figures].into_iter().chain(cost).collect();
        let mark = Trace::marks(policy.policy, policy_colour(position), [(policy.idle, policy.shortfall)]);
        chart.add(mark.nth_symbol(position).size(13).hover([hover]));
    }
    chart.level(&format!("risk: {}", percent(plan.risk)), plan.risk);
    chart.low()
}
