//! Writing PromQL in which users' names stay text.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

/// The labels of one series, by name.
pub type Labels = BTreeMap<String, String>;

/// `text` as a PromQL string. PromQL follows Go's escapes, of which JSON's are a subset.
fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Whether `name` can stand unquoted as a label's name.
pub fn is_label_name(name: &str) -> bool {
    name.starts_with(|letter: char| !letter.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// The matcher `name="value"`.
pub fn equals(name: &str, value: &str) -> String {
    format!("{name}={}", string(value))
}

/// The matcher for values of the label `name` that start with one of `prefixes`.
pub fn starts_with(name: &str, prefixes: impl Iterator<Item = String>) -> String {
    let choices: Vec<String> = prefixes.map(|prefix| regex::escape(&prefix)).collect();
    format!("{name}=~{}", string(&format!("({}).*", choices.join("|"))))
}

/// The matcher for values of the label `name` that are among `values`.
pub fn one_of(name: &str, values: &[String]) -> String {
    let choices: Vec<String> = values.iter().map(|value| regex::escape(value)).collect();
    format!("{name}=~{}", string(&choices.join("|")))
}

/// Whether `query` is a metric's name with optional matchers, to which a range can be added.
pub(super) fn is_selector(query: &str) -> bool {
    static SELECTOR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\s*[a-zA-Z_:][a-zA-Z0-9_:]*\s*(\{("([^"\\]|\\.)*"|[^"'`{}\#])*\})?\s*$"#)
            .expect("the pattern is valid")
    });
    SELECTOR.is_match(query)
}

/// A metric that a query reads, with its matchers as they were written.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Selector<'a> {
    pub(super) metric: &'a str,
    /// Each matcher's label, and the whole matcher.
    pub(super) matchers: Vec<(&'a str, &'a str)>,
}

/// The named metrics in `query`. This only serves to explain an empty result, so it may miss some.
pub(super) fn selectors(query: &str) -> Vec<Selector<'_>> {
    const STRING: &str = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`"#;
    const WORDS: [&str; 9] =
        ["and", "or", "unless", "offset", "bool", "atan2", "group_left", "group_right", "inf"];
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let braces = format!(r"\{{(?:{STRING}|[^}}])*\}}");
        let grouping = r"(?:by|without|on|ignoring|group_left|group_right)\s*\([^)]*\)";
        // Strings, comments, ranges, numbers, label lists and calls come first, to be passed over.
        let skipped = format!(r"{STRING}|{braces}|#.*|\[[^\]]*\]|\d[\w.]*|(?:\w+\s+)?{grouping}|\w+\s*\(");
        let token = format!(r"{skipped}|([a-zA-Z_:][\w:]*)\s*({braces})?");
        let matcher = format!(r"(\w+)\s*(?:=~|!~|!=|=)\s*(?:{STRING})");
        [token, matcher].map(|pattern| Regex::new(&pattern).expect("the pattern is valid"))
    });
    let [token, matcher] = &*PATTERNS;
    let matchers = |braces| {
        let found = matcher.captures_iter(braces).map(|found| found.extract());
        found.map(|(whole, [label])| (label, whole)).collect()
    };
    token
        .captures_iter(query)
        .filter_map(|found| Some((found.get(1)?.as_str(), found.get(2).map_or("", |braces| braces.as_str()))))
        .filter(|(metric, _)| !WORDS.contains(&metric.to_lowercase().as_str()))
        .map(|(metric, braces)| Selector { metric, matchers: matchers(braces) })
        .collect()
}

/// The value of the label `name`. To Prometheus an absent label and an empty one are the same.
pub fn label<'a>(labels: &'a Labels, name: &str) -> &'a str {
    labels.get(name).map_or("", String::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_cannot_end_its_string() {
        assert_eq!(equals("namespace", "a\"} or up{x=\"\\\n"), r#"namespace="a\"} or up{x=\"\\\n""#);
    }

    #[test]
    fn a_prefix_is_no_pattern() {
        let prefixes = ["web.v2", "a|b"].map(String::from);
        assert_eq!(starts_with("pod", prefixes.into_iter()), r#"pod=~"(web\\.v2|a\\|b).*""#);
    }

    #[test]
    fn the_metrics_of_a_query_are_found() {
        let query =
            r#"sum by (job) (rate(hits_total{job="a}", code=~'5..'}[5m] offset 1h)) / on (job) up or 1e3"#;
        let hits = vec![("job", r#"job="a}""#), ("code", "code=~'5..'")];
        let expected =
            [Selector { metric: "hits_total", matchers: hits }, Selector { metric: "up", matchers: vec![] }];
        assert_eq!(selectors(query), expected);
    }

    #[test]
    fn label_names_are_plain_words() {
        assert!(is_label_name("k8s_cluster"));
        for name in ["", "8s", "a-b", "a}"] {
            assert!(!is_label_name(name), "{name}");
        }
    }

    #[test]
    fn only_a_bare_metric_is_a_selector() {
        for query in ["up", " job:rate5m ", r#"heap{job="a}b\"", pod=~"w.+"}"#] {
            assert!(is_selector(query), "{query}");
        }
        for query in ["sum(up)", "a{} + b{}", "up offset 1h", "up # note", "1", "up[5m]"] {
            assert!(!is_selector(query), "{query}");
        }
    }
}
