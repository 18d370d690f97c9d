//! The flags of `serve`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::context::{Context, Outcome};
use crate::render::Usage;
use crate::serve::{self, Settings};
use crate::tasks::read_secret;

const TOKEN_VARIABLE: &str = "PLIMSOLL_SERVE_TOKEN";
const EXAMPLE: &str = r#"Example:
  plimsoll serve workloads.toml

  # workloads.toml: a workload's keys are the flags of `plan`
  [[workload]]
  name = "checkout"
  source = "http://prometheus:9090"
  query = 'sum(rate(http_requests_total{job="checkout"}[2m]))'
  horizon = "6h"

  # and a fleet's are those of `rightsize`
  [fleet]
  prometheus = "http://prometheus:9090""#;

#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub(super) struct ServeArgs {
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

impl ServeArgs {
    pub(super) fn run(self, context: &Context) -> Result<Outcome> {
        let Self { config, listen, token_file, allow_unauthenticated, state, check } = self;
        if context.out.is_some() {
            bail!(Usage("serve takes no --out; it keeps its plans in the --state folder".to_owned()));
        }
        let token = read_secret(token_file.as_deref(), TOKEN_VARIABLE)?;
        if token.is_none() && !allow_unauthenticated && !listen.ip().is_loopback() {
            let ways = format!("--token-file, ${TOKEN_VARIABLE} or --allow-unauthenticated");
            bail!(Usage(format!("others can reach {listen}, so it needs {ways}")));
        }
        let state = std::path::absolute(state.unwrap_or_else(|| config.with_extension("state")))?;
        let settings = Settings { config, listen, token, state, common: context.common.clone() };
        if check {
            return context.show(&serve::check(&settings)?);
        }
        serve::run(settings, |started| context.show(started).map(drop))?;
        Ok(Outcome::Answered)
    }
}
