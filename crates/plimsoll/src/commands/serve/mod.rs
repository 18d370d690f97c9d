//! The `serve` command: replans on a schedule, and publishes the plans for an autoscaler.
//!
//! Threads in [`planner`] query and fit, and put each workload's [`state::State`] on the
//! [`store::PlanStore`]. Requests only read the store, so none can start a query or a fit, or wait for one.

mod store;
mod config;
mod listener;
mod metrics;
mod planner;
mod routes;
mod schedule;
mod state;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use clap::{Args, Subcommand};
use plimsoll_core::Warning;
use plimsoll_core::units::show_time;
use plimsoll_io::Input;
use plimsoll_io::prometheus::Secret;
use serde::Serialize;
use tokio::net::TcpListener;

use super::prometheus::{read_secret, read_text};
use crate::context::{Context, Outcome, Usage};
use crate::render::{Answer, Page, printable};
use store::PlanStore;
use config::Workload;
use state::State;

const TOKEN_VARIABLE: &str = "PLIMSOLL_SERVE_TOKEN";
const EXAMPLE: &str = r#"Example:
  plimsoll serve workloads.toml

  # workloads.toml: a workload's keys are the flags of `plan`
  [[workload]]
  name = "checkout"
  source = "http://prometheus:9090"
  query = 'sum(rate(http_requests_total{job="checkout"}[2m]))'
  horizon = "6h""#;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Replan on a schedule, and serve the plans as metrics for KEDA or an HPA
    #[command(after_help = EXAMPLE)]
    Serve(ServeArgs),
}

#[derive(Args)]
pub(crate) struct ServeArgs {
    /// The TOML file that lists the workloads
    config: PathBuf,
    /// Where to listen. Any address but loopback needs a token, or --allow-unauthenticated
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:9877")]
    listen: SocketAddr,
    /// File with the bearer token that requests must show [default: $PLIMSOLL_SERVE_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Listen beyond loopback even without a token
    #[arg(long)]
    allow_unauthenticated: bool,
    /// Folder that keeps the last good plans across restarts [default: CONFIG with the ending .state]
    #[arg(long, value_name = "FOLDER")]
    state: Option<PathBuf>,
    /// Plan each workload once and stop, without listening or saving
    #[arg(long)]
    check: bool,
}

/// What `serve` prints once it has started, or has checked its file.
#[derive(Serialize)]
struct Started {
    url: Option<String>,
    workloads: Vec<String>,
    warnings: Vec<Warning>,
}

impl Answer for Started {
    fn describe(&self, page: &mut Page) {
        let names = self.workloads.join(", ");
        page.line(match &self.url {
            Some(url) => format!("Serving {url}/metrics and {url}/plans for {names}"),
            None => format!("The file is in order, and gives a plan for {names}"),
        });
    }

    fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<Outcome> {
        let Self::Serve(args) = self;
        if context.out.is_some() {
            return Err(
                Usage("serve takes no --out; it keeps its plans in the --state folder".to_owned()).into()
            );
        }
        let token = args.token()?;
        let folder =
            std::path::absolute(args.state.clone().unwrap_or_else(|| args.config.with_extension("state")))?;
        let workloads = read_workloads(&args.config, context)?;
        let names = workloads.iter().map(|workload| workload.name.clone()).collect();
        let mut started = Started { url: None, workloads: names, warnings: Vec::new() };
        if args.check {
            store::check_inputs_are_safe(&folder, &workloads)?;
            started.warnings = check(&args.config, &workloads)?;
            return context.show(&started);
        }
        let store = Arc::new(PlanStore::restore(folder, &workloads, &mut started.warnings)?);
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let stop = listener::StopSignals::catch()?;
            let socket = TcpListener::bind(args.listen).await;
            let socket = socket
                .with_context(|| format!("cannot listen on {}; choose another --listen", args.listen))?;
            started.url = Some(format!("http://{}", socket.local_addr()?));
            context.show(&started)?;
            planner::start(workloads, &store)?;
            listener::listen(socket, routes::routes(store.clone(), token), stop).await;
            store.stop_saving();
            log("stopped");
            Ok(Outcome::Answered)
        })
    }
}

impl ServeArgs {
    /// The token that requests must show. Only loopback may go without one unasked.
    fn token(&self) -> Result<Option<Secret>> {
        let token = read_secret(self.token_file.as_deref(), TOKEN_VARIABLE)?;
        if token.is_none() && !self.allow_unauthenticated && !self.listen.ip().is_loopback() {
            let address = self.listen;
            let ways = format!("--token-file, ${TOKEN_VARIABLE} or --allow-unauthenticated");
            return Err(Usage(format!("others can reach {address}, so it needs {ways}")).into());
        }
        Ok(token)
    }
}

/// Reads the file, and moves to its folder, since the paths in it are relative to it.
fn read_workloads(file: &Path, context: &Context) -> Result<Vec<Workload>> {
    let text = read_text(file)?;
    if let Some(folder) = file.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        std::env::set_current_dir(folder)?;
    }
    config::parse(&file.display().to_string(), &text, context)
}

/// Plans each workload once, as the service would, and reports every one that fails.
fn check(file: &Path, workloads: &[Workload]) -> Result<Vec<Warning>> {
    // A missing model is found before any server is asked.
    for Workload { name, plan, .. } in workloads {
        let model = plan.model.as_deref().map(Input::open).transpose();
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
    if !failures.is_empty() {
        bail!("{}: {}", file.display(), failures.join("; "));
    }
    Ok(warnings)
}

/// The present, in Unix seconds.
fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Writes a line to the service's log. A closed standard error must not stop the service.
fn log(message: &str) {
    let _ = writeln!(io::stderr(), "{} {}", show_time(now()), printable(message));
}
