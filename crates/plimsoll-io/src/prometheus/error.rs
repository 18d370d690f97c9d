//! What can go wrong between Plimsoll and a Prometheus server.

use plimsoll_core::series::MAX_STEPS;
use plimsoll_core::units::{Step, show_time};
use ureq::http::HeaderName;

/// Why a request cannot be made as asked. No message repeats the URL or a header's value, which may be secret.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its variant is")]
pub enum SettingsError {
    #[error(
        "the Prometheus URL holds a login, which process lists and logs would show. \
         Use ‹prometheus_user› and ‹prometheus_password_file›"
    )]
    LoginInUrl,
    #[error(
        "the Prometheus URL goes on after a ? or #. Give the server's base URL, and the PromQL with ‹query›"
    )]
    QueryInUrl,
    #[error("the Prometheus URL is malformed. Write it as http://HOST:PORT[/PREFIX]")]
    MalformedUrl,
    #[error("‹prometheus_ca_file› holds no certificate. Give a PEM file, with a BEGIN CERTIFICATE line")]
    NoCertificate,
    #[error(
        "‹prometheus_header› would show this credential in process lists. \
         Use ‹prometheus_token_file› or ‹prometheus_header_file›"
    )]
    CredentialInHeader,
    #[error("a header for Prometheus is not of the form 'Name: value'")]
    MalformedHeader,
    #[error("the {0} header's value holds a line break or a control character")]
    HeaderValue(HeaderName),
    #[error("the {0} header is given twice. Keep one")]
    RepeatedHeader(HeaderName),
    #[error("there are too many headers for Prometheus")]
    TooManyHeaders,
    #[error("there is no whole step of {step} from {} to {}. Lengthen ‹history› or shorten ‹step›", show_time(*.from), show_time(*.now))]
    NoWholeStep { step: Step, from: i64, now: i64 },
    #[error(
        "the history from {} to {} takes over {MAX_STEPS} evaluations. Shorten it, or raise ‹resolution› and ‹step›",
        show_time(*.from), show_time(*.now)
    )]
    TooManyEvaluations { from: i64, now: i64 },
    #[error("{0:?} is not a label's name, which has only letters, digits and _")]
    LabelName(String),
    #[error("the {0}'s name is empty")]
    EmptyName(&'static str),
}

/// A failure to read demand from Prometheus. No message holds a secret.
///
/// `url` is the server, `query` the PromQL that was sent, and `message` the server's own words.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants share their fields")]
pub enum PrometheusError {
    /// Nothing was sent.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// No answer came.
    #[error("no answer from {url} after {attempts} {}: {cause}. {advice}", if *.attempts == 1 { "attempt" } else { "attempts" })]
    Unreachable { url: String, attempts: u32, cause: String, advice: &'static str },
    /// The server, or a proxy before it, answered with an error.
    #[error("{url} answered with status {status}: {message}. {advice}. The query was: {query}")]
    Refused { url: String, status: u16, message: String, query: String, advice: &'static str },
    /// The server answered without some of its data, which would read as a fall in demand.
    #[error(
        "{url} gave a partial answer, which would understate demand: {message}. Try again when all its stores answer. The query was: {query}"
    )]
    Partial { url: String, message: String, query: String },
    /// The answer is not one of the Prometheus API. Without a `message`, it lacks only the matrix.
    #[error(
        "{url} did not answer as Prometheus does: {}. Give the server's base URL, with its path prefix if it has one",
        .message.as_ref().map_or("its answer holds no matrix".into(), |text| format!("it sent \"{text}\""))
    )]
    NotPrometheus { url: String, message: Option<String> },
    /// The answer is more than Plimsoll, or the server, will hold.
    #[error(
        "{limit}. Select fewer series, or use a shorter ‹history› or a longer ‹step›. The query was: {query}"
    )]
    TooLarge { limit: Limit, query: String },
    /// The query worked, and gave nothing to use. The `cause` says what is missing, as far as can be told.
    #[error("{url} has no data from {} to {}: {cause}. The query was: {query}", show_time(*.from), show_time(*.until))]
    Empty { url: String, from: i64, until: i64, query: String, cause: Cause },
}

/// Why a query gave nothing. Each subject has causes of its own.
pub(super) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The limit that an answer passed.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant is")]
pub enum Limit {
    #[error("the answer from {url} is over {} MiB", .max_bytes >> 20)]
    Body { url: String, max_bytes: u64 },
    #[error("{url} answered: {message}")]
    Server { url: String, message: String },
    #[error("{series} or more series of {length} points are over the limit of {max_points} points")]
    Points { series: usize, length: usize, max_points: usize },
}
