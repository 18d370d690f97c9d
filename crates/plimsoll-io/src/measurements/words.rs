//! The words of a heading or a cell, however they are joined.

use crate::table::calendar::is_among;

/// A phrase such as `pay as you go` has at most this many words.
const MAX_PHRASE_WORDS: usize = 4;

/// Lower-case words, so that `exitCode`, `Exit Code` and `State.exit_code` all have `exitcode`.
#[derive(Debug, Clone, Default)]
pub(crate) struct Words(Vec<String>);

impl Words {
    /// A slash is read as `per`, and a currency's sign as `usd`.
    pub(crate) fn of(text: &str) -> Self {
        let mut spaced = String::with_capacity(text.len());
        let mut last = ' ';
        for letter in text.chars() {
            if last.is_lowercase() && letter.is_uppercase() {
                spaced.push(' ');
            }
            match letter {
                '/' => spaced.push_str(" per "),
                '$' | '€' | '£' | '¥' | '₹' => spaced.push_str(" usd "),
                '¢' => spaced.push_str(" cents "),
                _ if letter.is_alphanumeric() => spaced.extend(letter.to_lowercase()),
                _ => spaced.push(' '),
            }
            last = letter;
        }
        Self(spaced.split_whitespace().map(str::to_owned).collect())
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// All the words, with nothing between them.
    pub(crate) fn joined(&self) -> String {
        self.0.concat()
    }

    /// Whether the words together are one of `phrases`, which are separated by spaces and have none inside.
    pub(crate) fn is(&self, phrases: &str) -> bool {
        is_among(&self.joined(), phrases)
    }

    /// Whether some consecutive words are one of `phrases`.
    pub(crate) fn has(&self, phrases: &str) -> bool {
        (1..=MAX_PHRASE_WORDS)
            .flat_map(|count| self.0.windows(count))
            .any(|run| is_among(&run.concat(), phrases))
    }

    /// Whether the last words are one of `phrases`.
    pub(crate) fn ends_with(&self, phrases: &str) -> bool {
        let mut starts = self.0.len().saturating_sub(MAX_PHRASE_WORDS)..self.0.len();
        starts.any(|start| is_among(&self.0[start..].concat(), phrases))
    }
}
