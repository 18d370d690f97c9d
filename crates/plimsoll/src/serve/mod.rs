//! The `serve` command: replans on a schedule, and publishes the plans for an autoscaler.
//!
//! Threads in [`planner`] query and fit, and put each workload's [`state::State`] on the
//! [`store::PlanStore`]. Requests only read the store, so none can start a query or a fit, or wait for one.

mod advice;
mod config;
mod keys;
mod listener;
mod metrics;
mod planner;
mod routes;
mod saved;
mod schedule;
mod state;
mod store;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use plimsoll_core::Warning;
use plimsoll_core::units::show_time;
use plimsoll_io::Input;
use plimsoll_io::prometheus::Secret;
use serde::Serialize;
use tokio::net::TcpListener;

use self::config::{Config, Workload};
use self::state::State;
use self::store::PlanStore;
use crate::render::{Answer, Page, only_warnings, printable};
use crate::tasks::{Common, ModelSource, read_text};

/// What a service is started with.
pub(crate) struct Settings {
    /// The file that lists the workloads.
    pub(crate) config: PathBuf,
    pub(crate) listen: SocketAddr,
    /// What requests must show.
    pub(crate) token: Option<Secret>,
    /// The folder that keeps the last good plans.
    pub(crate) state: PathBuf,
    /// What holds for every workload that does not say otherwise.
    pub(crate) common: Common,
}

/// What `serve` prints once it has started, or has checked its file.
#[derive(Serialize)]
pub(crate) struct Started {
    url: Option<String>,
    workloads: Vec<String>,
    fleet: bool,
    warnings: Vec<Warning>,
}

only_warnings!(Started);

impl Started {
    fn of(Config { workloads, fleet }: &Config) -> Self {
        let workloads = workloads.iter().map(|workload| workload.name.clone()).collect();
        Self { url: None, workloads, fleet: fleet.is_some(), warnings: Vec::new() }
    }
}

impl Answer for Started {
    fn describe(&self, page: &mut Page) {
        let names = self.workloads.join(", ");
        if !names.is_empty() {
            page.line(match &self.url {
                Some(url) => format!("Serving {url}/metrics and {url}/plans for {names}"),
                None => format!("The file is in order, and gives a plan for {names}"),
            });
        }
        if self.fleet {
            page.line(match &self.url {
                Some(url) => format!("Serving the fleet's advice at {url}/metrics and {url}/advice"),
                None => "The fleet is in order, and gets advice".to_owned(),
            });
        }
    }
}

/// Serves until a signal says to stop. `announce` is called once it listens.
pub(crate) fn run(settings: Settings, announce: impl FnOnce(&Started) -> Result<()>) -> Result<()> {
    let config = read_config(&settings)?;
    let Settings { listen, token, state, .. } = settings;
    let mut started = Started::of(&config);
    let store = Arc::new(PlanStore::restore(state, &config, &mut started.warnings)?);
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let stop = listener::StopSignals::catch()?;
        let socket = TcpListener::bind(listen).await;
        let socket = socket.with_context(|| format!("cannot listen on {listen}; choose another ‹listen›"))?;
        started.url = Some(format!("http://{}", socket.local_addr()?));
        announce(&started)?;
        planner::start(config, &store)?;
        listener::listen(socket, routes::routes(store.clone(), token), stop).await;
        store.stop_saving();
        log("stopped");
        Ok(())
    })
}

/// Reads the file, and moves to its folder, since the paths in it are relative to it.
fn read_config(Settings { config: file, common, .. }: &Settings) -> Result<Config> {
    let text = read_text(file)?;
    if let Some(folder) = file.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        std::env::set_current_dir(folder)?;
    }
    config::parse(&file.display().to_string(), &text, common)
}

/// Plans each workload once, as the service would, and reports every one that fails.
pub(crate) fn check(settings: &Settings) -> Result<Started> {
    let (file, config) = (&settings.config, read_config(settings)?);
    let workloads = &config.workloads;
    store::check_inputs_are_safe(&settings.state, workloads)?;
    // A missing model is found before any server is asked.
    for Workload { name, plan, .. } in workloads {
        let model = plan.model.as_ref().and_then(ModelSource::path).map(|path| Input::open(path)).transpose();
        model.with_context(|| format!("{}: workload {name}", file.display()))?;
    }
    let (mut failures, mut warnings) = (Vec::new(), Vec::new());
    for workload in workloads {
        let name = &workload.name;
        match planner::replan(workload, None) {
            Ok(planned) => {
                let is_stale = State::confirmed(planned, workload.every).status(name, now()).stale;
                let message = format!("{name} has no recent data, so its plan would be served as stale");
                warnings.extend(is_stale.then(|| Warning::new("stale_plan", message)));
            }
            Err(error) => failures.push(format!("workload {name}: {error:#}")),
        }
    }
    match config.fleet.as_ref().map(planner::advise).transpose() {
        Ok(advised) => warnings.extend(advised.into_iter().flat_map(|(_, caveats)| caveats)),
        Err(error) => failures.push(format!("fleet: {error:#}")),
    }
    if !failures.is_empty() {
        bail!("{}: {}", file.display(), failures.join("; "));
    }
    Ok(Started { warnings, ..Started::of(&config) })
}

/// The present, in Unix seconds.
fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Writes a line to the service's log. A closed standard error must not stop the service.
fn log(message: &str) {
    let _ = writeln!(io::stderr(), "{} {}", show_time(now()), printable(message));
}
