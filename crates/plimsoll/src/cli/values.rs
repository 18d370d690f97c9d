//! Parsers of flags' values.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use plimsoll_core::units::Choice;

/// Parses one of an enum's names, which the help then lists with their meanings.
pub(super) fn choice<T: Choice + Send + Sync>() -> impl TypedValueParser<Value = T> {
    let value = |choice: T| PossibleValue::new(choice.name()).help(choice.help().trim_end_matches('.'));
    PossibleValuesParser::new(T::all().into_iter().map(value)).try_map(|name| T::parse(&name))
}
