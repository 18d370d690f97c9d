//! The parts of a plan's text that look months ahead: running out, orders, commitments and scenarios.

use plimsoll_core::plan::{Commitment, Plan, Pool};
use plimsoll_core::units::{Step, readable, show_amount, show_time};

use super::{Page, percent};

/// A time of a plan: only its date, where steps are whole days.
pub(crate) fn show_moment(time: i64, step: Step) -> String {
    let shown = show_time(time);
    match shown.strip_suffix(" 00:00Z") {
        Some(date) if step >= Step::DAY => date.to_owned(),
        _ => shown,
    }
}

pub(super) fn describe_purchases(page: &mut Page, plan: &Plan, pool: &Pool) {
    let first = &plan.series[pool.series.start];
    let show = |time| show_moment(time, first.step);
    if let Some(commitment) = &pool.commitment {
        describe_commitment(page, plan, pool, commitment);
    }
    if !pool.orders.is_empty() {
        page.heading(format!("Orders that keep the chance of any shortage at {}:", percent(plan.risk)));
        let rows = pool.orders.iter().map(|order| {
            let [amount, total] = [order.amount, order.total].map(|amount| show_amount(amount, pool.unit));
            [show(order.time), amount, show(order.arrives), total, show(order.lasts_until)]
        });
        page.table(&["order on", "amount", "arrives", "total then", "enough until"], rows);
    }
}

pub(super) fn describe_run_out(page: &mut Page, plan: &Plan, pool: &Pool) {
    let Some(run_out) = &pool.run_out else { return };
    let first = &plan.series[pool.series.start];
    let (now, show) = (first.points[0].time, |time| show_moment(time, first.step));
    let later = run_out.dates.iter().skip(1).filter_map(|date| Some((date.chance, date.time?)));
    let dates: Vec<String> = later
        .filter(|(_, time)| *time > now)
        .map(|(chance, time)| format!("{} by {}", percent(chance), show(time)))
        .collect();
    let overall = format!("{} within the horizon", percent(run_out.chance));
    page.line(format!("The chance of having run out is {}.", [dates, vec![overall]].concat().join(", ")));
    match run_out.order_by {
        Some(time) if time < now => page.line(format!("Order now: the date to order by was {}.", show(time))),
        Some(time) => page.line(format!("Order by {}.", show(time))),
        None => {}
    }
}

fn describe_commitment(page: &mut Page, plan: &Plan, pool: &Pool, commitment: &Commitment) {
    if commitment.amount == 0.0 {
        page.line("Commit to nothing: no amount is used for long enough to earn the committed price.");
        return;
    }
    page.line(format!(
        "Commit to {} for the whole horizon, and buy the rest on demand. {} of it is expected to be used.",
        show_amount(commitment.amount, pool.unit),
        percent(commitment.utilisation)
    ));
    page.line(format!(
        "That saves about {} of the {} that it would all cost on demand, and at least {} with a chance of {}.",
        readable(commitment.saving),
        readable(commitment.on_demand_cost),
        readable(commitment.saving_at_risk),
        percent(1.0 - plan.risk),
    ));
    page.line(format!(
        "The expected regret is {}: what knowing the future would save beyond that.",
        readable(commitment.regret)
    ));
}

/// The headline figures of the forecast's plan and of each scenario's, a row for each pool.
pub(super) fn describe_scenarios(page: &mut Page, plan: &Plan, max_pools: usize) {
    let scenarios = plan.scenarios.iter().map(|scenario| (scenario.name.as_str(), &scenario.plan));
    let mut rows = Vec::new();
    for (name, one) in [("as forecast", plan)].into_iter().chain(scenarios) {
        for pool in one.pools.iter().take(max_pools) {
            let show = |time| show_moment(time, one.series[pool.series.start].step);
            let (run_out, amount) = (pool.run_out.as_ref(), |amount| show_amount(amount, pool.unit));
            rows.push(vec![
                Some(name.to_owned()),
                (plan.pools.len() > 1).then(|| format!("{} {}", pool.name, pool.resources.join(", "))),
                Some(amount(pool.most)),
                run_out.map(|run_out| run_out.dates[0].time.map_or("not in the horizon".to_owned(), show)),
                run_out.and_then(|run_out| run_out.order_by).map(show),
                pool.orders.iter().map(|order| order.amount).reduce(|sum, more| sum + more).map(amount),
                pool.commitment.map(|commitment| amount(commitment.amount)),
                pool.cost.map(readable),
            ]);
        }
        rows.extend(
            (!one.enough).then(|| vec![Some(name.to_owned()), None, Some("no size is enough".to_owned())]),
        );
    }
    page.heading("Scenarios:");
    page.table_of_known(
        &["scenario", "for", "most needed", "runs out", "order by", "to order", "commit to", "cost"],
        &rows,
    );
}
