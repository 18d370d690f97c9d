//! Setting one value in a YAML document, and leaving every other byte as it is.

use std::ops::Range;

use serde_json::Value;

use super::syntax::{Entry, Node, Parts, block_end, column, line_end, parse};
use crate::path::{Step, nested, put, text};

/// The text and data of a document with `new` at `route`.
///
/// The result is read again, and is none unless that one value is all that differs. So an anchor that
/// is used elsewhere, or a layout that this code misjudges, gives no edit rather than a wrong one.
pub(super) fn set(source: &str, newline: &str, route: &[Step], new: &Value) -> Option<(String, Value)> {
    let (mut expected, root) = parse(source).ok()?;
    let is_json = root.as_ref().is_some_and(|root| root.is_flow);
    let mut editor = Editor { source, newline, is_json, indent: 2 };
    let (range, replacement) = match root.filter(|root| !root.span.is_empty() || !expected.is_null()) {
        Some(root) => editor.edit(&root, None, route, new)?,
        None => {
            let lines = editor.lines(&nested(route, new.clone()), 0) + newline;
            let is_open = !source.is_empty() && !source.ends_with('\n');
            (source.len()..source.len(), lines[if is_open { 0 } else { newline.len() }..].to_owned())
        }
    };
    let edited = [source.get(..range.start)?, &replacement, source.get(range.end..)?].concat();
    put(&mut expected, route, as_read(new));
    let (value, _) = parse(&edited).ok()?;
    (value == expected).then_some((edited, value))
}

/// `value` as it reads back, with numbers as text.
pub(super) fn as_read(value: &Value) -> Value {
    match value {
        Value::Object(map) => {
            Value::Object(map.iter().map(|(key, value)| (key.clone(), as_read(value))).collect())
        }
        Value::Array(items) => items.iter().map(as_read).collect(),
        Value::Null => Value::Null,
        scalar => text(scalar).into(),
    }
}

struct Editor<'a> {
    source: &'a str,
    newline: &'a str,
    is_json: bool,
    /// The document's own step of indentation, as last seen on the way down.
    indent: usize,
}

type Splice = (Range<usize>, String);

impl Editor<'_> {
    /// `entry` is the one whose value is `node`, if that is in a block mapping.
    fn edit(&mut self, node: &Node, entry: Option<&Entry>, route: &[Step], new: &Value) -> Option<Splice> {
        let Some((step, rest)) = route.split_first() else { return self.replace(node, entry, new) };
        let added = nested(route, new.clone());
        match (&node.parts, step) {
            (Parts::Entries(entries), Step::Key(key)) if !entries.is_empty() => {
                let last = entries.last()?.key_span.start;
                let own = column(self.source, last);
                if let (Some(parent), false) = (entry, node.is_flow) {
                    self.indent = own.saturating_sub(column(self.source, parent.key_span.start)).max(1);
                }
                match entries.iter().rfind(|entry| entry.key == *key) {
                    Some(found) => self.edit(&found.value, Some(found).filter(|_| !node.is_flow), rest, new),
                    None => self.append(node, block_end(self.source, last, own, true), own, &added),
                }
            }
            (Parts::Items(items), Step::Index(index)) if !items.is_empty() => match items.get(*index) {
                Some(found) => self.edit(found, None, rest, new),
                None if node.is_flow => self.append(node, 0, 0, &added),
                None => {
                    let dash = self.source[..items.last()?.span.start].rfind('-')?;
                    let own = column(self.source, dash);
                    self.append(node, block_end(self.source, dash, own, false), own, &added)
                }
            },
            _ => self.replace(node, entry, &added),
        }
    }

    /// Adds the entries or items of `added` to a collection that has some. A block's go after `end`, in `column`.
    fn append(&self, node: &Node, end: usize, column: usize, added: &Value) -> Option<Splice> {
        if !node.is_flow {
            return Some((end..end, self.lines(added, column)));
        }
        let before = self.source.get(..node.span.end.checked_sub(1)?)?.trim_end();
        let (comma, flow) = (if before.ends_with(',') { "" } else { "," }, self.flow(added));
        Some((before.len()..before.len(), format!("{comma} {}", &flow[1..flow.len() - 1])))
    }

    /// Replaces a scalar, a null or an empty collection.
    fn replace(&self, node: &Node, entry: Option<&Entry>, new: &Value) -> Option<Splice> {
        let Range { start, end } = node.span;
        let is_scalar = !new.is_object() && !new.is_array();
        let quote = self.source.get(start..end)?.chars().next().filter(|first| ['"', '\''].contains(first));
        match (entry, quote) {
            (_, Some(quote)) if is_scalar => {
                let length = self.source[start + 1..].find(quote)?;
                Some((start + 1..start + 1 + length, text(new)))
            }
            (Some(entry), _) if !is_scalar || start == end => {
                let after_colon = entry.key_span.end + self.source[entry.key_span.end..].find(':')? + 1;
                if is_scalar {
                    return Some((after_colon..after_colon, format!(" {}", self.flow(new))));
                }
                let old_end = if start == end { after_colon } else { end };
                let stop = line_end(self.source, old_end);
                let lines = self.lines(new, column(self.source, entry.key_span.start) + self.indent);
                // A comment after the old value stays on its line.
                let is_plain = !self.source.get(after_colon..old_end)?.contains('#');
                is_plain.then(|| (after_colon..stop, format!("{}{lines}", &self.source[old_end..stop])))
            }
            _ => Some((start..end, self.flow(new))),
        }
    }

    /// A collection in block style, each line with the line break before it.
    fn lines(&self, value: &Value, column: usize) -> String {
        let start = format!("{}{}", self.newline, " ".repeat(column));
        match value {
            Value::Object(map) => {
                let entry = |(key, value): (&String, &Value)| {
                    let (name, is_block) =
                        (self.flow(&key.as_str().into()), value.is_object() || value.is_array());
                    let mark = if key == "patch" && is_block { " |-" } else { "" };
                    format!("{start}{name}:{mark}{}", self.lines(value, column + self.indent))
                };
                map.iter().map(entry).collect()
            }
            Value::Array(items) => items
                .iter()
                .map(|item| format!("{start}- {}", self.lines(item, column + 2).trim_start()))
                .collect(),
            scalar => format!(" {}", self.flow(scalar)),
        }
    }

    fn flow(&self, value: &Value) -> String {
        match value {
            Value::Object(map) => {
                let entry = |(key, value): (&String, &Value)| {
                    format!("{}: {}", self.flow(&key.as_str().into()), self.flow(value))
                };
                format!("{{{}}}", map.iter().map(entry).collect::<Vec<_>>().join(", "))
            }
            Value::Array(items) => {
                format!("[{}]", items.iter().map(|item| self.flow(item)).collect::<Vec<_>>().join(", "))
            }
            Value::String(text) if !self.is_json && is_plain(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

/// Whether every reader of YAML takes it for text without quotes.
fn is_plain(text: &str) -> bool {
    const NOT_TEXT: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_word = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./".contains(letter))
        && !NOT_TEXT.contains(&text.to_ascii_lowercase().as_str());
    is_word || ["m", "M", "Mi"].contains(&text.trim_start_matches(|letter: char| letter.is_ascii_digit()))
}
