//! What can go wrong between Plimsoll and a Prometheus server.

/// A failure to read demand from Prometheus. No message holds a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PrometheusError {
    /// The request cannot be made as asked. Nothing was sent.
    #[error("{0}")]
    Settings(String),
    /// No answer came.
    #[error("no answer from {url} after {attempts} {}: {cause}. {advice}", if *.attempts == 1 { "attempt" } else { "attempts" })]
    Unreachable {
        /// The server.
        url: String,
        /// How often it was asked.
        attempts: u32,
        /// What the last attempt ran into.
        cause: String,
        /// What to try.
        advice: &'static str,
    },
    /// The server, or a proxy before it, answered with an error.
    #[error("{url} answered with status {status}: {message}. {advice}. The query was: {query}")]
    Refused {
        /// The server.
        url: String,
        /// The HTTP status.
        status: u16,
        /// The server's own words.
        message: String,
        /// The PromQL that was sent.
        query: String,
        /// What to try.
        advice: &'static str,
    },
    /// The server answered without some of its data, which would read as a fall in demand.
    #[error(
        "{url} gave a partial answer, which would understate demand: {cause}. Try again when all its stores answer. The query was: {query}"
    )]
    Partial {
        /// The server.
        url: String,
        /// The server's own words.
        cause: String,
        /// The PromQL that was sent.
        query: String,
    },
    /// The answer is not one of the Prometheus API.
    #[error(
        "{url} did not answer as Prometheus does: {cause}. Give the server's base URL, with its path prefix if it has one"
    )]
    NotPrometheus {
        /// The server.
        url: String,
        /// What was wrong with the answer.
        cause: String,
    },
    /// The answer is more than Plimsoll, or the server, will hold.
    #[error(
        "{cause}. Select fewer series, or use a shorter --history or a longer --step. The query was: {query}"
    )]
    TooLarge {
        /// The limit that was passed.
        cause: String,
        /// The PromQL that was sent.
        query: String,
    },
    /// The query worked, and gave nothing to use.
    #[error("{url} has no data from {from} to {until}: {cause}. The query was: {query}")]
    Empty {
        /// The server.
        url: String,
        /// The start of the history.
        from: String,
        /// Its end.
        until: String,
        /// The PromQL that was sent.
        query: String,
        /// Which metric or label is missing, as far as can be told.
        cause: String,
    },
}
