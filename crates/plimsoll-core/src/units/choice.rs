//! Values that are chosen by name.

use strum::{EnumMessage, VariantArray};

use super::ParseError;

/// One of a few named values. An enum gets it by deriving strum's `VariantArray`, `IntoStaticStr` and `EnumMessage`.
pub trait Choice: Copy + 'static {
    /// Every choice.
    fn all() -> Vec<Self>;

    /// The name that chooses it.
    fn name(self) -> &'static str;

    /// What it means, in a sentence.
    fn help(self) -> &'static str;

    /// The choice with this name.
    fn parse(text: &str) -> Result<Self, ParseError> {
        Self::all().into_iter().find(|choice| choice.name() == text).ok_or_else(|| {
            let names: Vec<&str> = Self::all().into_iter().map(Self::name).collect();
            ParseError(format!("{text:?} is not one of {}", names.join(", ")))
        })
    }
}

impl<T: Copy + VariantArray + Into<&'static str> + EnumMessage> Choice for T {
    fn all() -> Vec<Self> {
        T::VARIANTS.to_vec()
    }

    fn name(self) -> &'static str {
        self.into()
    }

    fn help(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }
}

/// Reads `NAME=VALUE`.
pub fn parse_pair(text: &str) -> Result<(String, String), ParseError> {
    let (name, value) =
        text.split_once('=').ok_or_else(|| ParseError("write it as NAME=VALUE".to_owned()))?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}
