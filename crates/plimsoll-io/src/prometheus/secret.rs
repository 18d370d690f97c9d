//! Credentials, and keeping them out of everything that is shown.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::ops::Range;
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
/// The same for labels, in which a password's word, such as `prometheus`, is no echo.
const LABEL_PIECE_BYTES: usize = 12;
/// Text may have been escaped by a server and two proxies before it. One more pass drops the backslashes left.
const MAX_DECODINGS: usize = 4;

/// A run of JSON's escapes, a run of escaped bytes, a character reference of HTML, or other backslashes.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?<units>(?:\\+u[[:xdigit:]]{4})+)|(?<bytes>(?:(?:%|\\+x)[[:xdigit:]]{2})+)|&(?<name>#?[[:alnum:]]+);|\\+";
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

/// Hides the secrets in what a server sends, whether as they are, escaped, in base64 or in hexadecimal.
pub(super) struct Redactor {
    /// The pieces to look for, by their length.
    pieces: BTreeMap<usize, HashSet<Vec<u8>>>,
}

impl Redactor {
    pub(super) fn for_messages(secrets: &[Secret]) -> Self {
        Self::new(secrets.iter().map(Secret::expose), PIECE_BYTES)
    }

    /// A short word or number, such as `admin` or the tenant `1`, is in labels by chance, and hiding it would point it out.
    pub(super) fn for_labels(secrets: &[Secret]) -> Self {
        let is_common = |secret: &&str| {
            let is_word = secret.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
            secret.len() < PIECE_BYTES && (is_word || secret.parse::<u32>().is_ok())
        };
        Self::new(secrets.iter().map(Secret::expose).filter(|secret| !is_common(secret)), LABEL_PIECE_BYTES)
    }

    fn new<'a>(secrets: impl Iterator<Item = &'a str>, piece_bytes: usize) -> Self {
        let mut pieces: BTreeMap<usize, HashSet<Vec<u8>>> = BTreeMap::new();
        for spelling in secrets.flat_map(spellings).filter(|spelling| !spelling.is_empty()) {
            let length = spelling.len().min(piece_bytes);
            pieces.entry(length).or_default().extend(folded(&spelling).windows(length).map(<[u8]>::to_vec));
        }
        Self { pieces }
    }

    /// Makes a server's text fit to show: one short line, without the secrets that it may echo.
    pub(super) fn quote(&self, text: &str) -> String {
        let searched = &text[..text.floor_char_boundary(SEARCHED_BYTES)];
        let hidden = self.hide(searched).unwrap_or_else(|| searched.to_owned());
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

    /// `text` without its secrets, if it has any.
    ///
    /// Every decoding is searched before anything is replaced. Otherwise what follows an escape within a
    /// secret would be left too short to be recognised.
    pub(super) fn hide(&self, text: &str) -> Option<String> {
        self.pieces.first_key_value()?;
        let mut is_secret = vec![false; text.len()];
        for Decoded { text, sources } in decodings(text) {
            let searched = folded(&text);
            for (&length, pieces) in &self.pieces {
                let windows = searched.windows(length).zip(sources.windows(length));
                for (_, source) in windows.filter(|(piece, _)| pieces.contains(*piece)) {
                    is_secret[source[0].start..source[length - 1].end].fill(true);
                }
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
        is_secret.contains(&true).then_some(shown)
    }
}

fn spellings(secret: &str) -> Vec<String> {
    let hexadecimal = secret.bytes().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat();
    // Within a longer text, its base64 depends on where among three bytes it starts.
    let in_base64 = (0..3).filter_map(|start| Some(STANDARD_NO_PAD.encode(secret.as_bytes().get(start..)?)));
    let encoded = in_base64.chain([hexadecimal]).filter(|text| text.len() >= PIECE_BYTES);
    encoded.chain(decodings(secret).map(|decoded| decoded.text)).collect()
}

/// `text` as it is compared. A form writes a space as a plus.
fn folded(text: &str) -> Vec<u8> {
    text.to_ascii_lowercase().replace('+', " ").into_bytes()
}

/// Text, with the bytes of the original that each of its bytes stands for.
struct Decoded {
    text: String,
    sources: Vec<Range<usize>>,
}

/// `text` as it is, and after each pass that undoes the escapes of JSON, URLs and HTML.
fn decodings(text: &str) -> impl Iterator<Item = Decoded> {
    let original = Decoded { text: text.to_owned(), sources: (0..text.len()).map(|at| at..at + 1).collect() };
    std::iter::successors(Some(original), unescaped).take(1 + MAX_DECODINGS)
}

fn unescaped(Decoded { text, sources }: &Decoded) -> Option<Decoded> {
    let (mut plain, mut done) = (Decoded { text: String::new(), sources: Vec::new() }, 0);
    for escape in ESCAPE.captures_iter(text) {
        let Some(meaning) = meaning(&escape) else { continue };
        let Range { start, end } = escape.get(0)?.range();
        plain.text.extend([&text[done..start], &meaning]);
        plain.sources.extend_from_slice(&sources[done..start]);
        plain.sources.resize(plain.text.len(), sources[start].start..sources[end - 1].end);
        done = end;
    }
    plain.text.push_str(&text[done..]);
    plain.sources.extend_from_slice(&sources[done..]);
    (done > 0).then_some(plain)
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
    let Some(name) = escape.name("name") else { return Some(String::new()) };
    let letter = match name.as_str().to_ascii_lowercase().as_str() {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        "sol" => '/',
        "plus" => '+',
        "equals" => '=',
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
        let quoted = Redactor::for_messages(&[Secret::new("swordfish-and-more")]).quote(&text);
        assert!(quoted.ends_with("x[hidden]"), "{quoted}");
    }

    #[test]
    fn a_page_becomes_one_line_without_terminal_codes() {
        assert_eq!(Redactor::for_messages(&[]).quote("<p>\r\n  bad\x1b[2J\n</p>\n"), "<p> bad [2J </p>");
    }

    #[test]
    fn debug_output_hides_the_secret() {
        assert_eq!(format!("{:?}", Secret::new("swordfish")), "[hidden]");
    }
}
