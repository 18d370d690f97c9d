//! A plan as text.

use plimsoll_core::plan::{Comparison, Form, Plan, PlannedPoint, PlannedSeries, Pool, Replay};
use plimsoll_core::units::{Unit, readable, show_amount, show_duration};

use super::buying::{self, show_moment};
use super::simulate::findings;
use super::size::{describe_closest, show_size};
use super::{Answer, Page, percent, sparkline};

/// With more pools than this, each gets one row.
const MAX_IN_FULL: usize = 3;
const MAX_POOLS: usize = 60;
const MAX_ROWS: usize = 24;

impl Answer for Plan {
    fn describe(&self, page: &mut Page) {
        if !self.enough {
            page.line("No allowed size is enough.");
            self.closest.iter().for_each(|closest| describe_closest(page, closest));
        }
        if let Some(queue) = self.queue.as_ref().filter(|queue| queue.fit.fits) {
            findings(queue).iter().for_each(|line| page.line(line));
            page.line("plimsoll simulate tries other targets, sizes and growth.");
            page.heading(
                "The plan below is for no waiting at all: it has room for each job to start at once.",
            );
        }
        if let Some(first) = self.series.first() {
            let span = show_duration(first.points.len() as i64 * first.step.seconds());
            let cost =
                self.cost.map(|cost| format!(" It costs {} in all.", money(self, cost))).unwrap_or_default();
            let is_unreachable = self.warnings.iter().any(|warning| warning.code == "risk_unreachable");
            let proviso = if is_unreachable { ", which --most puts out of reach" } else { "" };
            page.line(format!(
                "A plan for the {span} from {}, at a risk of {}{proviso}.{cost}",
                show_moment(first.points[0].time, first.step),
                percent(self.risk)
            ));
        }
        if self.pools.len() <= MAX_IN_FULL {
            self.pools.iter().for_each(|pool| describe_pool(page, self, pool));
        } else {
            list_pools(page, self);
        }
        if !self.scenarios.is_empty() {
            buying::describe_scenarios(page, self, MAX_IN_FULL);
        }
        if self.queue.as_ref().is_some_and(|queue| !queue.fit.fits) {
            page.gap();
            page.line(
                "No scheduling policy replays this log's waits; plimsoll simulate says what is missing.",
            );
        }
        if !self.assumptions.is_empty() {
            page.gap();
            self.assumptions.iter().for_each(|assumption| page.line(assumption));
        }
    }
}

fn money(plan: &Plan, cost: f64) -> String {
    format!("{}{}", readable(cost), if plan.priced { "" } else { " core-hours" })
}

fn label(plan: &Plan, pool: &Pool) -> String {
    if plan.form == Form::Nodes {
        pool.name.clone()
    } else {
        format!("{} {}", pool.name, pool.resources.join(", "))
    }
}

fn range(least: f64, most: f64, unit: Option<Unit>) -> String {
    if least == most {
        show_amount(most, unit)
    } else {
        format!("{} to {}", show_amount(least, unit), show_amount(most, unit))
    }
}

/// `3 to 9 replicas of cpu=0.5, memory_mib=256`.
fn provision(plan: &Plan, pool: &Pool) -> String {
    let amounts = range(pool.least, pool.most, pool.unit);
    let noun = if plan.form == Form::Nodes { "node" } else { "replica" };
    let plural = if pool.most == 1.0 { "" } else { "s" };
    pool.allocation.as_ref().map_or_else(
        || amounts.clone(),
        |size| format!("{amounts} {noun}{plural} of {}", show_size(size, pool.machine_type.as_ref())),
    )
}

fn list_pools(page: &mut Page, plan: &Plan) {
    let row = |pool: &Pool| {
        let deciding = pool.rules.iter().rfind(|rule| rule.steps_changed > 0).map_or("", |rule| rule.rule);
        let today = pool.current.as_ref().map(|today| show_amount(today.amount, pool.unit));
        let best = pool.replay.as_ref().map(|replay| replay.best.to_owned());
        let step = plan.series[pool.series.start].step;
        let runs_out = pool.run_out.as_ref().and_then(|run_out| run_out.dates[0].time);
        vec![
            Some(label(plan, pool)),
            Some(provision(plan, pool)),
            today,
            runs_out.map(|time| show_moment(time, step)),
            pool.commitment.map(|commitment| show_amount(commitment.amount, pool.unit)),
            pool.cost.map(readable),
            Some(deciding.to_owned()),
            best,
        ]
    };
    let rows: Vec<_> = plan.pools.iter().take(MAX_POOLS).map(row).collect();
    let header = ["for", "provide", "today", "runs out", "commit to", "cost", "last rule", "best in replay"];
    page.table_of_known(&header, &rows);
    if plan.pools.len() > MAX_POOLS {
        page.line(format!("  and {} more, which --json and --emit csv list", plan.pools.len() - MAX_POOLS));
    }
}

fn describe_pool(page: &mut Page, plan: &Plan, pool: &Pool) {
    let series = &plan.series[pool.series.clone()];
    page.heading(format!("{}: provide {}.", label(plan, pool), provision(plan, pool)));
    for series in series {
        if let Some(growth) = series.growth {
            let reaches = growth.reaches_capacity.map(|time| {
                format!(
                    ", and at that pace reaches today's capacity around {}",
                    show_moment(series.step.floor(time), series.step)
                )
            });
            let per_day = show_amount(growth.per_day, series.unit);
            page.line(format!(
                "{} grows by {per_day} a day{}.",
                series.resource,
                reaches.unwrap_or_default()
            ));
        }
        let Some(capacity) = series.current_capacity else { continue };
        let (today, risk) = (show_amount(capacity, series.unit), percent(plan.risk));
        page.line(match series.runs_out {
            None => format!(
                "Today's {today} of {} lasts through the horizon; a longer --horizon looks further.",
                series.resource
            ),
            Some(time) if time == series.points[0].time => {
                format!("Today's {today} of {} is already too little at a risk of {risk}.", series.resource)
            }
            Some(time) => format!(
                "Today's {today} of {} lasts until {}, with a {risk} chance of running out sooner.",
                series.resource,
                show_moment(time, series.step)
            ),
        });
    }
    buying::describe_run_out(page, plan, pool);
    if pool.least < pool.peak.amount {
        describe_saving(page, plan, pool, &pool.peak, "always having the peak of");
    }
    if let Some(today) = &pool.current {
        describe_saving(page, plan, pool, today, "keeping today's");
    }
    buying::describe_purchases(page, plan, pool);
    page.gap();
    describe_schedule(page, series);
    page.heading("Why:");
    page.table(
        &["rule, in order", "amount after it", ""],
        pool.rules.iter().map(|rule| {
            let gives =
                if rule.rule == "size" { String::new() } else { range(rule.least, rule.most, pool.unit) };
            [rule.rule.to_owned(), gives, rule.reason.clone()]
        }),
    );
    for series in series {
        let Some(error) = series.past_error else { continue };
        let show = |mae| show_amount(mae, series.unit);
        let seasonal =
            error.seasonal_mae.map(|mae| format!("; the last day: {}", show(mae))).unwrap_or_default();
        page.line(format!(
            "  Mean past error of the {} forecast: {} (of repeating the last value: {}{seasonal}).",
            series.resource,
            show(error.mae),
            show(error.last_value_mae)
        ));
    }
    if let Some(replay) = &pool.replay {
        describe_replay(page, replay, pool.unit);
    }
}

fn describe_saving(page: &mut Page, plan: &Plan, pool: &Pool, other: &Comparison, what: &str) {
    let Some(share) = other.saving_share else { return };
    let (direction, verb) = if share < 0.0 { ("more", "adds") } else { ("less", "saves") };
    let cost =
        other.saving.map(|saving| format!(", and {verb} {}", money(plan, saving.abs()))).unwrap_or_default();
    page.line(format!(
        "Over the horizon, following the plan takes {} {direction} than {what} {}{cost}.",
        percent(share.abs()),
        show_amount(other.amount, pool.unit)
    ));
}

/// Steps with the same amount share a row. If that still leaves too many, rows cover equal spans and show their highest figures.
fn describe_schedule(page: &mut Page, series: &[PlannedSeries]) {
    let points = &series[0].points;
    let mut lengths: Vec<usize> =
        points.chunk_by(|a, b| a.capacity == b.capacity && a.count == b.count).map(<[_]>::len).collect();
    let is_thinned = lengths.len() > MAX_ROWS;
    if is_thinned {
        lengths = points.chunks(points.len().div_ceil(MAX_ROWS)).map(<[_]>::len).collect();
    }
    let mut header = vec!["from".to_owned()];
    header.extend(points[0].count.map(|_| "count".to_owned()));
    for series in series {
        header.extend([format!("{} forecast", series.resource), "capacity".to_owned()]);
    }
    header.extend(points[0].cost.map(|_| "cost".to_owned()));
    let mut next = 0;
    let row = |length: usize| {
        let steps = next..next + length;
        next += length;
        let run = &points[steps.clone()];
        let mut cells = vec![show_moment(run[0].time, series[0].step)];
        cells.extend(run.iter().filter_map(|point| point.count).max().map(|count| readable(count as f64)));
        for series in series {
            let highest = |figure: fn(&PlannedPoint) -> f64| {
                show_amount(series.points[steps.clone()].iter().map(figure).fold(0.0, f64::max), series.unit)
            };
            cells.extend([highest(|point| point.value), highest(|point| point.capacity)]);
        }
        cells.extend(run.iter().map(|point| point.cost).sum::<Option<f64>>().map(readable));
        cells
    };
    page.table(&header, lengths.into_iter().map(row));
    if is_thinned {
        page.line(format!("  {}", sparkline(points.iter().map(|point| Some(point.capacity)))));
        page.line("  Each row shows the highest of its steps; --emit csv lists them all.");
    }
}

fn describe_replay(page: &mut Page, replay: &Replay, unit: Option<Unit>) {
    let (span, every) = (show_duration(replay.end - replay.start), show_duration(replay.replan_every));
    page.heading(format!("Replayed over the last {span}, seeing only the past and planning every {every}:"));
    let hours = (replay.end - replay.start) as f64 / 3600.0;
    let least_loss = replay.policies.iter().map(|policy| policy.loss).fold(f64::INFINITY, f64::min);
    let rows = replay.policies.iter().map(|policy| {
        let cost = policy.cost.map_or_else(|| show_amount(policy.unit_hours / hours, unit), readable);
        let loss =
            if least_loss > 0.0 { format!("{:.2}", policy.loss / least_loss) } else { readable(policy.loss) };
        [
            policy.policy.to_owned(),
            cost,
            percent(policy.idle),
            percent(policy.shortfall),
            policy.kills.map_or_else(|| percent(policy.worst_shortfall), |kills| kills.to_string()),
            loss,
            policy.reason.to_owned(),
        ]
    });
    let size = if replay.policies[0].cost.is_some() { "cost" } else { "mean" };
    let can_be_killed = replay.policies[0].kills.is_some();
    let worst = if can_be_killed { "kills" } else { "worst gap" };
    page.table(&["policy", size, "idle", "steps short", worst, "loss", ""], rows);
    let weighing = if can_be_killed {
        "counting kills first and then idle capacity"
    } else {
        "weighing idle against missing capacity as the risk implies"
    };
    page.line(match replay.best {
        "plimsoll" => format!("  This plan did best, {weighing}."),
        other => format!("  The {other} rule did better than this plan, {weighing}."),
    });
}
