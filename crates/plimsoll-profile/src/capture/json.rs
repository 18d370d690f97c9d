//! JSON in a command's output, and paths into it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Deserializer, Value};

/// One step of a path: `.name`, `[0]`, or `["any text"]`.
static STEP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:\.?([^.\[\]]+)|\.?\[(?:(\d+)|"([^"]*)"|'([^']*)')\])"#).expect("a valid pattern")
});

/// The JSON objects and arrays that begin a line of `output`. Tools print other text around them.
pub(crate) fn documents(output: &[u8]) -> Vec<Value> {
    let (mut found, mut rest) = (Vec::new(), output.trim_ascii_start());
    while !rest.is_empty() {
        let mut values = Deserializer::from_slice(rest).into_iter();
        if matches!(rest, [b'{' | b'[', ..])
            && let Some(Ok(value)) = values.next()
        {
            found.push(value);
            rest = &rest[values.byte_offset()..];
        }
        rest = &rest[memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1)..];
    }
    found
}

/// Turns a path such as `jobs[0].clat_ns.percentile["99.000000"]` into a JSON pointer (RFC 6901).
pub(super) fn pointer(path: &str) -> Option<String> {
    let (mut pointer, mut rest) = (String::new(), path.strip_prefix('$').unwrap_or(path));
    while !rest.is_empty() {
        let step = STEP.captures(rest)?;
        let key = step.iter().skip(1).flatten().next()?.as_str();
        pointer += &format!("/{}", key.replace('~', "~0").replace('/', "~1"));
        rest = &rest[step[0].len()..];
    }
    Some(pointer).filter(|pointer| !pointer.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_reach_keys_with_dots_and_slashes() {
        assert_eq!(pointer(r#"$.jobs[0].p["99.0"]['a/b']"#).unwrap(), "/jobs/0/p/99.0/a~1b");
        for broken in ["", "a..b", "a[", "a[x]"] {
            assert_eq!(pointer(broken), None, "{broken}");
        }
    }

    #[test]
    fn documents_are_found_among_other_text() {
        let found = documents(b"[info] d\xe9but\n{\n \"a\": {\"b\": 1}\n}\ndone {}\n[2]");
        assert_eq!(found, [serde_json::json!({"a": {"b": 1}}), serde_json::json!([2])]);
    }
}
