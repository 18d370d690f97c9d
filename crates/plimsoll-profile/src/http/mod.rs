//! The built-in load generator: requests for one URL, arriving at random at a set rate, whatever the server does.
//!
//! Each request is timed from when it was due. Timing it from when it was sent would leave out the wait of every
//! request that a stalled server held back, which is known as coordinated omission.

mod send;
mod summary;

use std::time::Duration;

use hyper::Uri;
use plimsoll_core::sizing::Setting;
pub(crate) use send::{Schedule, check_ready, offer};
use serde::Serialize;
pub(crate) use summary::{METRICS, Summary};

use super::Template;
use super::error::{Result, UsageError, fail};

/// Load that Plimsoll makes itself, in place of a command's.
#[derive(Debug, Clone, Serialize)]
pub struct HttpLoad {
    /// What to `GET`. `{name}` stands for an input's value.
    pub url: String,
    /// How long each run is measured for.
    pub duration: Duration,
}

impl HttpLoad {
    /// The default of [`Self::duration`]. At 100 requests a second, ten then lie beyond the 99th percentile.
    pub const DURATION: Duration = Duration::from_secs(10);

    pub(crate) fn template(&self) -> Template {
        Template(vec![self.url.clone()])
    }

    /// The URL with `settings` in it.
    pub(crate) fn uri(&self, settings: &[Setting]) -> Result<Uri> {
        let is_plain = |uri: &Uri| {
            uri.scheme_str() == Some("http")
                && uri.authority().is_some_and(|host| !host.as_str().contains('@'))
        };
        match self.template().fill(settings).program().parse().ok().filter(is_plain) {
            Some(uri) => Ok(uri),
            None => fail!(UsageError::Url),
        }
    }
}
