//! Credentials, and keeping them out of everything that is shown.

use std::collections::HashSet;
use std::fmt;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::{Captures, Regex};

use crate::address::HIDDEN;

/// The longest piece of a server's text that a message quotes. Proxies answer with whole pages.
const QUOTED_CHARS: usize = 400;
/// How much of a server's text is searched for secrets. The rest is never shown.
const SEARCHED_BYTES: usize = 64 << 10;
/// Any piece of a secret this long is hidden, since servers cut and wrap what they echo. Shorter ones occur by chance.
const PIECE_BYTES: usize = 8;
/// How often text may have been escaped, as by a server and then by the proxies before it.
const MAX_ESCAPINGS: usize = 3;

/// A run of JSON's escapes, a run of escaped bytes, or a character reference of HTML.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?<units>(?:\\+u[[:xdigit:]]{4})+)|(?<bytes>(?:(?:%|\\+x)[[:xdigit:]]{2})+)|&(?<name>#?[[:alnum:]]+);";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Text that must appear in no output. It has no `Display`, and `Debug` hides it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// Wraps a credential.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The credential itself, to be sent or compared.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(HIDDEN)
    }
}

/// Makes a server's text fit to show: one short line, without the secrets that it may echo.
pub(super) fn quote(text: &str, secrets: &[Secret]) -> String {
    let hidden = hide(&text[..text.floor_char_boundary(SEARCHED_BYTES)], secrets);
    let words: Vec<&str> = hidden
        .split(|letter: char| letter.is_whitespace() || letter.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    let line = words.join(" ");
    match line.char_indices().nth(QUOTED_CHARS) {
        Some((cut, _)) => format!("{}...", &line[..cut]),
        None => line,
    }
}

/// `text` without any secret, whether as it is, escaped, in base64 or in hexadecimal.
fn hide(text: &str, secrets: &[Secret]) -> String {
    let spellings: Vec<String> = secrets.iter().flat_map(|secret| spellings(secret.expose())).collect();
    let text = hide_pieces(text, &spellings);
    let plain = unescaped(&text);
    let hidden = hide_pieces(&plain, &spellings);
    // Escapes may matter, as in a query, so they stay unless they held a secret.
    if hidden == plain { text } else { hidden }
}

fn spellings(secret: &str) -> Vec<String> {
    let hexadecimal = secret.bytes().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat();
    // Within a longer text, its base64 depends on where among three bytes it starts.
    let in_base64 = (0..3).filter_map(|start| Some(STANDARD_NO_PAD.encode(secret.as_bytes().get(start..)?)));
    let encoded = in_base64.chain([hexadecimal]).filter(|text| text.len() >= PIECE_BYTES);
    encoded.chain([secret.to_owned(), unescaped(secret)]).collect()
}

/// Replaces each stretch of `text` that is made of pieces of the `spellings`.
fn hide_pieces(text: &str, spellings: &[String]) -> String {
    // A form writes a space as a plus.
    let folded = |text: &str| text.to_ascii_lowercase().replace('+', " ").into_bytes();
    let (searched, mut is_secret) = (folded(text), vec![false; text.len()]);
    for spelling in spellings.iter().filter(|spelling| !spelling.is_empty()).map(|spelling| folded(spelling))
    {
        let length = spelling.len().min(PIECE_BYTES);
        let pieces: HashSet<&[u8]> = spelling.windows(length).collect();
        for (start, _) in searched.windows(length).enumerate().filter(|(_, piece)| pieces.contains(piece)) {
            is_secret[start..start + length].fill(true);
        }
    }
    let mut shown = String::new();
    for (start, letter) in text.char_indices() {
        if !is_secret[start] {
            shown.push(letter);
        } else if !shown.ends_with(HIDDEN) {
            shown.push_str(HIDDEN);
        }
    }
    shown
}

/// `text` with the escapes of JSON, URLs and HTML undone, and without backslashes.
fn unescaped(text: &str) -> String {
    let once = |text: String, _| {
        let plain = |escape: &Captures<'_>| meaning(escape).unwrap_or_else(|| escape[0].to_owned());
        ESCAPE.replace_all(&text, plain).into_owned()
    };
    (0..MAX_ESCAPINGS).fold(text.to_owned(), once).replace('\\', "")
}

fn meaning(escape: &Captures<'_>) -> Option<String> {
    let numbers =
        || escape[0].split(['\\', 'u', 'x', '%']).filter_map(|digits| u16::from_str_radix(digits, 16).ok());
    if escape.name("units").is_some() {
        return String::from_utf16(&numbers().collect::<Vec<_>>()).ok();
    }
    if escape.name("bytes").is_some() {
        return String::from_utf8(numbers().map(|byte| byte as u8).collect()).ok();
    }
    let letter = match escape["name"].to_ascii_lowercase().as_str() {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        number => char::from_u32(match number.strip_prefix("#x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok()?,
            None => number.strip_prefix('#')?.parse().ok()?,
        })?,
    };
    Some(letter.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_at_the_cut_is_hidden_whole() {
        let text = format!("{}swordfish-and-more", "x".repeat(QUOTED_CHARS - 9));
        let quoted = quote(&text, &[Secret::new("swordfish-and-more")]);
        assert!(quoted.ends_with("x[hidden]"), "{quoted}");
    }

    #[test]
    fn a_page_becomes_one_line_without_terminal_codes() {
        assert_eq!(quote("<p>\r\n  bad\x1b[2J\n</p>\n", &[]), "<p> bad [2J </p>");
    }

    #[test]
    fn debug_output_hides_the_secret() {
        assert_eq!(format!("{:?}", Secret::new("swordfish")), "[hidden]");
    }
}
