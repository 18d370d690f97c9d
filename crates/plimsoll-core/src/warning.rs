//! Caveats that travel with an answer.

use serde::Serialize;

/// A caveat on an answer.
///
/// Each module lists its own caveats in an enum, and converts them to this for display.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// A stable name in snake case, for scripts.
    pub code: String,
    /// What happened and what to do about it. The wording may change.
    pub message: String,
}

impl Warning {
    /// A warning whose message is `caveat`'s text.
    pub fn new(code: &str, caveat: impl std::fmt::Display) -> Self {
        Self { code: code.to_owned(), message: caveat.to_string() }
    }
}
