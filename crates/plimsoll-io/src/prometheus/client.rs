//! Range queries over the Prometheus HTTP API: split, retried and checked.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::time::Duration;

use plimsoll_core::Warning;
use ureq::http::HeaderMap;

use super::connection::{Credentials, check_url, is_loopback};
use super::grid::Grid;
use super::promql::Labels;
use super::response::{Envelope, Stream};
use super::secret::Redactor;
use super::{Caveat, Connection, Limit, PrometheusError, SettingsError};

/// Points per series in one request. Prometheus refuses more than 11,000.
const CHUNK_POINTS: usize = 10_000;
/// The largest answer that is held, after decompression. A larger one is asked for in halves.
const MAX_BODY_BYTES: u64 = 64 << 20;
/// The wait before the first retry. It doubles with each further one.
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// The longest wait before a retry, whatever `Retry-After` asks for.
const MAX_BACKOFF: Duration = Duration::from_secs(15);
/// How many different warnings of the server are kept. Some name a time, and so never repeat.
const MAX_NOTES: usize = 20;
/// The parameters that ask Thanos and VictoriaMetrics to fail rather than answer without one of their stores.
const NO_PARTIAL_RESPONSES: [(&str, &str); 2] =
    [("partial_response", "false"), ("deny_partial_response", "1")];
/// How servers say that a query is too large in a way that a shorter range cures.
const TOO_LARGE: [&str; 11] = [
    // Prometheus.
    "too many samples",
    // Mimir, and Cortex before it.
    "maximum number of chunks",
    "maximum number of series",
    "chunks size limit",
    "estimated number of chunks",
    "estimated amount of memory",
    "query time range exceeds the limit",
    // VictoriaMetrics.
    "search.maxSamplesPer",
    "search.maxPointsPerTimeseries",
    "search.maxPointsSubqueryPerTimeseries",
    "not enough memory for processing",
];

/// Another way to a server than its own address. Given a range query's parameters, its headers and the most
/// bytes to read, it returns the answer's status and body.
pub type Relay = Box<dyn Fn(&[(&str, String)], &HeaderMap, usize) -> std::io::Result<(u16, Vec<u8>)>>;

/// Queries one server, and gathers its warnings.
pub struct Client {
    agent: ureq::Agent,
    relay: Option<Relay>,
    pub(super) url: String,
    headers: HeaderMap,
    messages: Redactor,
    labels: Redactor,
    /// What stands for each label's name or value that held a secret.
    hidden_labels: BTreeMap<String, String>,
    timeout: Duration,
    retries: u32,
    notes: BTreeSet<String>,
    /// Parameters beyond those of Prometheus, until the server refuses them.
    extensions: &'static [(&'static str, &'static str)],
    /// Whether credentials cross a network unencrypted.
    exposes_secrets: bool,
}

/// An HTTP answer, read whole.
struct Answer {
    status: u16,
    body: Vec<u8>,
    retry_after: Option<Duration>,
}

impl Client {
    /// A client, unless something is wrong with `connection`. Nothing is sent.
    pub fn new(connection: &Connection) -> Result<Self, SettingsError> {
        let uri = check_url(&connection.url)?;
        let Credentials { headers, secrets } = connection.credentials()?;
        let in_the_clear = uri.scheme_str() == Some("http") && !is_loopback(&uri);
        Ok(Self {
            agent: connection.agent(&uri)?,
            relay: None,
            url: connection.url.trim_end_matches('/').to_owned(),
            exposes_secrets: in_the_clear && !secrets.is_empty(),
            headers,
            messages: Redactor::for_messages(&secrets),
            labels: Redactor::for_labels(&secrets),
            hidden_labels: BTreeMap::new(),
            timeout: connection.timeout,
            retries: connection.retries,
            notes: BTreeSet::new(),
            extensions: &NO_PARTIAL_RESPONSES,
        })
    }

    /// The same client, sending through `relay`. Its URL then only names the server in messages.
    pub fn through(self, relay: Relay) -> Self {
        Self { relay: Some(relay), ..self }
    }

    /// What a reader should know of the exchange so far.
    pub fn warnings(&self) -> impl Iterator<Item = Warning> {
        (self.notes.iter().cloned().map(Caveat::PrometheusWarning))
            .chain(self.exposes_secrets.then_some(Caveat::UnencryptedCredentials))
            .chain((!self.hidden_labels.is_empty()).then_some(Caveat::SecretInLabels))
            .map(Warning::from)
    }

    /// Evaluates `query` at every time of `grid`, and hands `each` the series one chunk at a
    /// time, in time order. A sample is its position on the grid and its value.
    pub fn range(
        &mut self,
        query: &str,
        grid: Grid,
        each: impl FnMut(&Labels, &[(usize, f64)]) -> Result<(), PrometheusError>,
    ) -> Result<(), PrometheusError> {
        self.range_in_parts(query, grid, CHUNK_POINTS, each)
    }

    /// As [`Self::range`], for a query with so many series that a chunk should have at most `points` times.
    pub fn range_in_parts(
        &mut self,
        query: &str,
        grid: Grid,
        points: usize,
        mut each: impl FnMut(&Labels, &[(usize, f64)]) -> Result<(), PrometheusError>,
    ) -> Result<(), PrometheusError> {
        let (mut done, mut chunk) = (0, points.clamp(1, CHUNK_POINTS));
        while done < grid.count {
            // Both ends are inclusive, so a chunk starts one point after the last one ended.
            let part = done..grid.count.min(done + chunk);
            let streams = match self.chunk(query, grid.part(part.clone())) {
                Err(PrometheusError::TooLarge { .. }) if part.len() > 1 => {
                    chunk = part.len() / 2;
                    continue;
                }
                other => other?,
            };
            for stream in streams {
                let samples: Vec<(usize, f64)> = stream
                    .samples()
                    .filter_map(|(time, value)| Some((grid.position(time)?, value)))
                    .filter(|(position, _)| part.contains(position))
                    .collect();
                each(&stream.metric, &samples)?;
            }
            done = part.end;
        }
        Ok(())
    }

    /// The series of `query` that have a finite value at the one time `time`.
    pub fn at(&mut self, query: &str, time: i64) -> Result<Vec<(Labels, f64)>, PrometheusError> {
        let streams = self.chunk(query, Grid::at(time))?;
        let finite = |stream: Stream| {
            let (_, value) = stream.samples().find(|(_, value)| value.is_finite())?;
            Some((stream.metric, value))
        };
        Ok(streams.into_iter().filter_map(finite).collect())
    }

    fn chunk(&mut self, query: &str, grid: Grid) -> Result<Vec<Stream>, PrometheusError> {
        let Answer { status, body, .. } = self.send_with_retries(query, grid)?;
        if body.len() as u64 > MAX_BODY_BYTES {
            let limit = Limit::Body { url: self.url.clone(), max_bytes: MAX_BODY_BYTES };
            return Err(PrometheusError::TooLarge { limit, query: query.to_owned() });
        }
        let text = || String::from_utf8_lossy(&body);
        // Most servers ignore a parameter that they do not know, but Google's managed service refuses it.
        if status == 400 && self.extensions.iter().any(|(name, _)| text().contains(name)) {
            self.extensions = &[];
            return self.chunk(query, grid);
        }
        let envelope = match serde_json::from_slice::<Envelope>(&body) {
            Ok(envelope) => envelope,
            Err(_) if status == 200 => return Err(self.not_prometheus(Some(&text()))),
            Err(_) => return Err(self.refusal(status, &text(), query)),
        };
        if status != 200 || envelope.status != "success" {
            return Err(self.refusal(status, &envelope.error.map_or_else(text, Into::into), query));
        }
        if let Some(sign) = envelope.sign_of_partial_data() {
            let (url, message, query) = (self.url.clone(), self.messages.quote(sign), query.to_owned());
            return Err(PrometheusError::Partial { url, message, query });
        }
        for note in envelope.notes() {
            if self.notes.len() < MAX_NOTES {
                self.notes.insert(self.messages.quote(note));
            }
        }
        let data = envelope.data.filter(|data| data.result_type == "matrix");
        let data = data.ok_or_else(|| self.not_prometheus(None))?;
        let mut streams = data.result.unwrap_or_default();
        for stream in &mut streams {
            let labels = std::mem::take(&mut stream.metric).into_iter();
            stream.metric = labels.map(|(name, value)| (self.redact(name), self.redact(value))).collect();
        }
        Ok(streams)
    }

    /// A label's name or value without any secret. Texts that differ still do, or their series would merge.
    fn redact(&mut self, text: String) -> String {
        let Some(hidden) = self.labels.hide(&text) else { return text };
        let number = self.hidden_labels.len() + 1;
        let numbered = || if number == 1 { hidden } else { format!("{hidden}#{number}") };
        self.hidden_labels.entry(text).or_insert_with(numbered).clone()
    }

    fn send_with_retries(&self, query: &str, grid: Grid) -> Result<Answer, PrometheusError> {
        let mut backoff = FIRST_BACKOFF;
        let mut attempts = 1;
        loop {
            let last = attempts > self.retries;
            let asked_wait = match self.send(query, grid) {
                Ok(answer) if last || !is_transient(answer.status) => return Ok(answer),
                Ok(answer) => answer.retry_after,
                Err(error) if last || is_tls(&error) => return Err(self.unreachable(&error, attempts)),
                Err(_) => None,
            };
            std::thread::sleep(asked_wait.unwrap_or(backoff).min(MAX_BACKOFF));
            backoff = backoff.saturating_mul(2);
            attempts += 1;
        }
    }

    fn send(&self, query: &str, grid: Grid) -> Result<Answer, ureq::Error> {
        let form = [
            ("query", query.to_owned()),
            ("start", grid.first.to_string()),
            ("end", grid.last().to_string()),
            ("step", grid.every.to_string()),
            // Lets the server give up on a query for which nobody waits any more.
            ("timeout", self.timeout.as_secs().max(1).to_string()),
        ];
        let extensions = self.extensions.iter().map(|&(name, value)| (name, value.to_owned()));
        let form: Vec<_> = form.into_iter().chain(extensions).collect();
        if let Some(relay) = &self.relay {
            let (status, body) = relay(&form, &self.headers, MAX_BODY_BYTES as usize + 1)?;
            return Ok(Answer { status, body, retry_after: None });
        }
        let mut request = self.agent.post(format!("{}/api/v1/query_range", self.url));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let mut response = request.send_form(form)?;
        let retry_after = response.headers().get("retry-after");
        let retry_after = retry_after.and_then(|value| value.to_str().ok()?.parse().ok());
        let mut body = Vec::new();
        let reader = response.body_mut().as_reader();
        reader.take(MAX_BODY_BYTES + 1).read_to_end(&mut body)?;
        Ok(Answer {
            status: response.status().as_u16(),
            body,
            retry_after: retry_after.map(Duration::from_secs),
        })
    }

    fn not_prometheus(&self, body: Option<&str>) -> PrometheusError {
        let message = body.map(|body| self.messages.quote(body));
        PrometheusError::NotPrometheus { url: self.url.clone(), message }
    }

    fn unreachable(&self, error: &ureq::Error, attempts: u32) -> PrometheusError {
        let advice = match error {
            ureq::Error::Timeout(_) => "Raise ‹prometheus_timeout›, or ask for less",
            _ if is_tls(error) => {
                "Check that the server speaks HTTPS, and name a private authority with ‹prometheus_ca_file›"
            }
            _ => "Check the URL, and that the server is up",
        };
        let cause = self.messages.quote(&error.to_string());
        PrometheusError::Unreachable { url: self.url.clone(), attempts, cause, advice }
    }

    fn refusal(&self, status: u16, message: &str, query: &str) -> PrometheusError {
        // Before the message is cut short, since VictoriaMetrics begins it with the whole query.
        let is_too_large = TOO_LARGE.iter().any(|words| message.contains(words));
        let (message, query) = (self.messages.quote(message), query.to_owned());
        if is_too_large {
            return PrometheusError::TooLarge {
                limit: Limit::Server { url: self.url.clone(), message },
                query,
            };
        }
        let advice = match status {
            300..=399 => "Redirects are not followed: give the final URL, with its scheme and path prefix",
            401 | 403 => {
                "Check the login (‹prometheus_token_file› or ‹prometheus_user›). \
                 Mimir also needs ‹prometheus_header› 'X-Scope-OrgID: TENANT'"
            }
            404 | 405 => {
                "Give the server's base URL without /api/v1, and with its path prefix (often /prometheus for Mimir)"
            }
            413 | 414 => "A proxy before the server limits the size of requests: shorten the query",
            _ if is_transient(status) => {
                "Try again later, or raise ‹prometheus_retries› or ‹prometheus_timeout›"
            }
            _ => "Check the query in the server's own query page",
        };
        PrometheusError::Refused { url: self.url.clone(), status, message, query, advice }
    }
}

/// Whether a status says "not now" rather than "not like this".
fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502 | 503 | 504)
}

/// Whether the handshake failed, which asking again cannot cure.
fn is_tls(error: &ureq::Error) -> bool {
    match error {
        ureq::Error::Rustls(_) | ureq::Error::Tls(_) => true,
        ureq::Error::Io(error) => error.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()),
        _ => false,
    }
}
