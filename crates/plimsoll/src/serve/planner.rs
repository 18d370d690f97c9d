//! The threads that replan each workload when it is due.

use std::collections::BTreeMap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use plimsoll_core::Warning;
use plimsoll_core::plan::{Form, Plan};
use plimsoll_core::series::Series;

use super::config::{Config, Fleet, Workload};
use super::saved::{Advised, Planned, Point, Schedule};
use super::store::{PlanStore, lock};
use super::{keys, log, now, routes};
use crate::render::Messages;
use crate::report;
use crate::tasks::{self, Control, as_url};

/// Workloads read from one server at once: few enough to leave most of Prometheus's 20 query
/// slots to others, and enough that some slow queries do not hold up the rest.
const READERS_PER_SERVER: usize = 4;
/// The longest wait after a failed replan, in seconds.
const RETRY_SECONDS: i64 = 60;
/// The same for a fleet, whose reading may be what overloaded the server.
const FLEET_RETRY_SECONDS: i64 = 300;
/// The main thread's stack on Linux, so that whatever `plan` can do works here too.
const STACK_BYTES: usize = 8 << 20;

/// One fit runs at a time. Each uses every thread, so more would only add to the memory.
static FITTING: Mutex<()> = Mutex::new(());

/// Workloads by when they are due, and then by name.
type Queue = Mutex<BTreeMap<(Instant, String), Workload>>;

/// Starts the threads, which run until the process ends. Each server has its own, so that one
/// that hangs delays only its own workloads.
pub(super) fn start(Config { workloads, fleet }: Config, store: &Arc<PlanStore>) -> io::Result<()> {
    if let Some(fleet) = fleet {
        let store = store.clone();
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || keep_advising(&fleet, &store))?;
    }
    let started = Instant::now();
    let mut by_server: BTreeMap<Option<String>, BTreeMap<_, _>> = BTreeMap::new();
    for workload in workloads {
        let server = workload.plan.source.paths.iter().find_map(|source| as_url(source)).map(str::to_owned);
        by_server.entry(server).or_default().insert((started, workload.name.clone()), workload);
    }
    for due in by_server.into_values() {
        let threads = due.len().min(READERS_PER_SERVER);
        let queue = Arc::new(Mutex::new(due));
        for _ in 0..threads {
            let (queue, store) = (queue.clone(), store.clone());
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || work(&queue, &store))?;
        }
    }
    Ok(())
}

fn keep_advising(fleet: &Fleet, store: &PlanStore) {
    loop {
        let outcome = catch_unwind(AssertUnwindSafe(|| advise(fleet)));
        let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("advising hit a fault in Plimsoll itself")));
        let outcome = outcome.map(|(advised, _)| advised).map_err(|error| format!("{error:#}"));
        let before = store.advice().filter(|state| state.is_confirmed || state.error.is_some());
        if before.is_none_or(|before| before.error.as_ref() != outcome.as_ref().err()) {
            log(&outcome.as_ref().map_or_else(
                |error| format!("fleet: no new advice: {error}"),
                |_| "fleet: advised".to_owned(),
            ));
        }
        let wait = fleet.every.seconds().min(if outcome.is_ok() { i64::MAX } else { FLEET_RETRY_SECONDS });
        if let Err(error) = store.publish_advice(outcome) {
            log(&format!("fleet: the advice is served, but would not survive a restart: {error}"));
        }
        std::thread::sleep(Duration::from_secs(wait.unsigned_abs()));
    }
}

pub(super) fn advise(fleet: &Fleet) -> Result<(Advised, Vec<Warning>)> {
    let advice = tasks::rightsize(&fleet.request, &Control::default());
    let mut advice = advice.map_err(|error| anyhow!(keys::with_keys(&error.to_string())))?;
    advice.messages().into_iter().for_each(|message| *message = keys::with_keys(message));
    Ok((Advised::new(&advice, now())?, advice.warnings))
}

fn work(queue: &Queue, store: &PlanStore) {
    // There are no more threads than workloads, so the queue is never found empty.
    let next = || lock(queue).pop_first();
    while let Some(((due, name), workload)) = next() {
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        let succeeded = attempt(&workload, store);
        // Replans fall on multiples of `every`, which is when a step of that length has just ended.
        let present = now();
        let wait = workload.every.floor(present) + workload.every.seconds() - present;
        let wait = if succeeded { wait } else { wait.min(RETRY_SECONDS) };
        lock(queue).insert((Instant::now() + Duration::from_secs(wait.unsigned_abs()), name), workload);
    }
}

/// Replans, puts the outcome on the store, and logs it if it differs from the last one.
fn attempt(workload: &Workload, store: &PlanStore) -> bool {
    let name = &workload.name;
    let Some(before) = store.state(name) else { return false };
    let outcome = catch_unwind(AssertUnwindSafe(|| replan(workload, before.planned.as_deref())));
    match outcome.unwrap_or_else(|_| Err(anyhow!("planning hit a fault in Plimsoll itself"))) {
        Ok(planned) => {
            if let Err(error) = store.publish(name, planned) {
                log(&format!("{name}: the plan is served, but would not survive a restart: {error}"));
            }
            if !before.is_confirmed {
                log(&format!("{name}: planned"));
            }
            true
        }
        Err(error) => {
            let error = format!("{error:#}");
            if before.error.as_ref() != Some(&error) {
                let serving = if before.planned.is_some() { "keeping the last plan" } else { "no plan yet" };
                log(&format!("{name}: {serving}: {error}"));
            }
            store.report_failure(name, error);
            false
        }
    }
}

pub(super) fn replan(workload: &Workload, earlier: Option<&Planned>) -> Result<Planned> {
    let (request, control) = (&workload.plan, &Control::default());
    let planned = request.read(control).and_then(|history| {
        let _alone = lock(&FITTING);
        request.plan(&history, control)
    });
    let mut plan = planned.map_err(|error| anyhow!(keys::with_keys(&error.to_string())))?;
    plan.messages().into_iter().for_each(|message| *message = keys::with_keys(message));
    check_size(&plan, workload)?;
    let schedules = plan.series.iter().filter_map(|planned| {
        let (start, _) = *planned.history.first()?;
        let covered = planned.history.iter().map(|(_, value)| *value).collect();
        let history = Series::new(&planned.name, &planned.resource, start, planned.step, covered);
        let schedule =
            Schedule::new(&history, planned.points.iter().map(Point::from).collect(), request.policy.hold);
        Some((history, schedule))
    });
    let json = serde_json::to_string(&plan)?;
    let planned = Planned::new(now(), workload.settings, json, schedules.collect(), earlier);
    let mut planned = planned.map_err(|problem| anyhow!(problem))?;
    planned.slowdown = plan.slowdown.map(|slowdown| (slowdown.factor, slowdown.correction));
    // A plan that cannot be drawn is still good to scale on.
    planned.page = report::plan_page(&plan, routes::SCRIPT_FROM_PAGE).ok();
    Ok(planned)
}

/// A count is right only for the size that is deployed, so the plan must have had no choice of size.
fn check_size(plan: &Plan, workload: &Workload) -> Result<()> {
    if !plan.enough {
        bail!("no allowed size is enough; `plimsoll plan` with the same flags shows the closest miss");
    }
    let fixed = workload.plan.question.vary.iter().filter(|axis| axis.values.len() == 1).count();
    let size = plan.pools.first().and_then(|pool| pool.allocation.as_ref());
    match size.filter(|size| plan.form == Form::Replicas && size.len() > fixed) {
        None => Ok(()),
        Some(size) => {
            let amounts: Vec<String> = size.iter().map(|(name, amount)| format!("{name}={amount}")).collect();
            bail!(
                "an autoscaler changes only the count, so state the size that is deployed; the cheapest is vary = {amounts:?}"
            )
        }
    }
}
