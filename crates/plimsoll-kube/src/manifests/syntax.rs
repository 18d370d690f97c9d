//! One YAML document as data, and where in the text each part of it stands.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle};

/// Deeper than any manifest, and shallow enough for the stack.
pub(super) const MAX_DEPTH: usize = 100;
/// What a document's aliases may add to it, since each can repeat all before it.
const MAX_ALIASED_BYTES: usize = 256 << 10;

/// A value's bytes, and its parts'. A value that is not written has no bytes.
pub(super) struct Node {
    pub(super) span: Range<usize>,
    pub(super) is_flow: bool,
    pub(super) parts: Parts,
}

pub(super) enum Parts {
    /// A scalar or an alias.
    None,
    Entries(Vec<Entry>),
    Items(Vec<Node>),
}

pub(super) struct Entry {
    pub(super) key: String,
    pub(super) key_span: Range<usize>,
    pub(super) value: Node,
}

/// Why a document cannot be read.
#[derive(Debug, thiserror::Error)]
pub(super) enum SyntaxError {
    #[error("{0}")]
    Invalid(String),
    #[error("it is nested too deeply, or its aliases repeat too much")]
    TooLarge,
}

/// The data of `text`, in which every scalar is text or null, and its layout unless it is empty.
///
/// Aliases and merge keys are followed. So is a kustomization's inline `patch`, which is YAML within a block of text.
pub(super) fn parse(text: &str) -> Result<(Value, Option<Node>), SyntaxError> {
    parse_part(text, 0..text.len(), 0)
}

fn parse_part(text: &str, part: Range<usize>, depth: usize) -> Result<(Value, Option<Node>), SyntaxError> {
    let events: Result<Vec<_>, _> = Parser::new_from_str(&text[part.clone()]).collect();
    let events = events.map_err(|error| SyntaxError::Invalid(error.info()))?;
    let is_content = |(event, _): &(Event<'_>, Span)| {
        event.is_node() || matches!(event, Event::MappingEnd { .. } | Event::SequenceEnd { .. })
    };
    let events = events.into_iter().filter(is_content).collect::<Vec<_>>().into_iter();
    let mut reader = Reader { text, offset: part.start, events, anchors: HashMap::new(), aliased_bytes: 0 };
    let root = reader.node(depth)?;
    if reader.events.next().is_some() {
        return Err(SyntaxError::Invalid("it holds several documents".to_owned()));
    }
    Ok(root.map_or((Value::Null, None), |(value, node)| (value, Some(node))))
}

struct Reader<'a> {
    text: &'a str,
    offset: usize,
    events: std::vec::IntoIter<(Event<'a>, Span)>,
    anchors: HashMap<usize, Value>,
    aliased_bytes: usize,
}

impl Reader<'_> {
    fn bytes(&self, span: &Span) -> Range<usize> {
        let [start, end] = [span.start, span.end].map(|mark| self.offset + mark.byte_offset().unwrap_or(0));
        start..end
    }

    /// Takes the end of a collection if that is next, and says where it is.
    fn end(&mut self) -> Option<usize> {
        let (event, span) = self.events.as_slice().first()?;
        let end = (!event.is_node()).then(|| self.bytes(span).end)?;
        self.events.next();
        Some(end)
    }

    fn inner(&mut self, depth: usize) -> Result<(Value, Node), SyntaxError> {
        self.node(depth + 1)?.ok_or_else(|| SyntaxError::Invalid("it ends too early".to_owned()))
    }

    fn node(&mut self, depth: usize) -> Result<Option<(Value, Node)>, SyntaxError> {
        let Some((event, span)) = self.events.next() else { return Ok(None) };
        if depth > MAX_DEPTH {
            return Err(SyntaxError::TooLarge);
        }
        let mut node = Node { span: self.bytes(&span), is_flow: false, parts: Parts::None };
        let value = match &event {
            Event::MappingStart { style, .. } => {
                node.is_flow = *style == StructureStyle::Flow;
                self.mapping(&mut node, depth)?
            }
            Event::SequenceStart { style, .. } => {
                node.is_flow = *style == StructureStyle::Flow;
                self.sequence(&mut node, depth)?
            }
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. }
                if ["~", "", "null", "Null", "NULL"].contains(&&**value) =>
            {
                if self.text.get(node.span.clone()) != Some(&**value) {
                    node.span.end = node.span.start;
                }
                Value::Null
            }
            Event::Scalar { value, .. } => Value::String(value.to_string()),
            _ => {
                let value =
                    event.alias_id().and_then(|id| self.anchors.get(&id)).cloned().unwrap_or_default();
                self.aliased_bytes += value.to_string().len();
                if self.aliased_bytes > MAX_ALIASED_BYTES {
                    return Err(SyntaxError::TooLarge);
                }
                value
            }
        };
        if let Some(id) = event.anchor_id() {
            self.anchors.insert(id, value.clone());
        }
        Ok(Some((value, node)))
    }

    fn sequence(&mut self, node: &mut Node, depth: usize) -> Result<Value, SyntaxError> {
        let (mut values, mut items) = (Vec::new(), Vec::new());
        node.span.end = loop {
            if let Some(end) = self.end() {
                break end;
            }
            let (value, item) = self.inner(depth)?;
            values.push(value);
            items.push(item);
        };
        node.parts = Parts::Items(items);
        Ok(values.into())
    }

    fn mapping(&mut self, node: &mut Node, depth: usize) -> Result<Value, SyntaxError> {
        let (mut map, mut entries) = (Map::new(), Vec::new());
        node.span.end = loop {
            if let Some(end) = self.end() {
                break end;
            }
            let (key, Node { span: key_span, .. }) = self.inner(depth)?;
            let key = crate::path::text(&key);
            let next = self.events.as_slice().first();
            let is_block =
                matches!(next, Some((Event::Scalar { style: ScalarStyle::Literal { .. }, .. }, _)));
            let (mut value, mut inner) = self.inner(depth)?;
            if key == "patch" && is_block && depth < 3 {
                let (text, start) = (self.text, key_span.start);
                let lines = line_end(text, start)..block_end(text, start, column(text, start), false);
                if let Ok((patch, Some(root))) = parse_part(text, lines, depth + 1) {
                    (value, inner) = (patch, root);
                }
            }
            map.insert(key.clone(), value);
            entries.push(Entry { key, key_span, value: inner });
        };
        let merged = match map.shift_remove("<<") {
            Some(Value::Array(maps)) => maps,
            other => other.into_iter().collect(),
        };
        for (key, value) in merged.iter().filter_map(Value::as_object).flatten() {
            map.entry(key).or_insert_with(|| value.clone());
        }
        if let (Some(first), false) = (entries.first(), node.is_flow) {
            node.span.start = first.key_span.start;
        }
        node.parts = Parts::Entries(entries);
        Ok(map.into())
    }
}

/// How far into its line an offset is.
pub(super) fn column(text: &str, offset: usize) -> usize {
    offset - text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
}

/// The end of the line that holds an offset, before its line break.
pub(super) fn line_end(text: &str, offset: usize) -> usize {
    text[offset..].find(['\r', '\n']).map_or(text.len(), |length| offset + length)
}

/// The end of the last line of the entry or item that starts at `start` and `column`.
/// A key's list may stand in the key's own column, and is included `with_dashes`.
pub(super) fn block_end(text: &str, start: usize, column: usize, with_dashes: bool) -> usize {
    let (mut end, mut offset) = (line_end(text, start), start);
    for line in text[start..].split_inclusive('\n') {
        let (content, is_first) = (line.trim_end_matches(['\r', '\n']), offset == start);
        let rest = content.trim_start();
        let indent = content.len() - rest.len();
        let is_dash = with_dashes && (rest == "-" || rest.starts_with("- "));
        if is_first
            || (!rest.is_empty() && indent > column)
            || (indent == column && (is_dash || rest.starts_with([']', '}'])))
        {
            end = offset + content.len();
        } else if !rest.is_empty() && !rest.starts_with('#') {
            break;
        }
        offset += line.len();
    }
    end
}
