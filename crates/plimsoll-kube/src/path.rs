//! Places within a Kubernetes object, and the values there.

use std::collections::BTreeMap;

use plimsoll_core::units::{Quantity, Unit};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// One step of a path that holds however an object's lists are ordered. Undo files store these.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Select {
    Key(String),
    /// The item of a list that has these texts, or none, at these JSON pointers.
    Item(BTreeMap<String, Option<String>>),
}

impl Select {
    /// The keys in `a/b/c`.
    pub(crate) fn keys(keys: &str) -> Vec<Self> {
        keys.split('/').map(|key| Self::Key(key.to_owned())).collect()
    }

    pub(crate) fn item(texts: &[(&str, Option<&str>)]) -> Self {
        Self::Item(
            texts.iter().map(|&(pointer, text)| (pointer.to_owned(), text.map(str::to_owned))).collect(),
        )
    }
}

/// One step of a route through one particular object.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Key(String),
    Index(usize),
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Key(key) => key.fmt(out),
            Self::Index(index) => index.fmt(out),
        }
    }
}

pub(crate) type Route = Vec<Step>;

/// Where `path` leads in `value`. Its keys need not be there yet, but its items must.
pub(crate) fn resolve(mut value: &Value, path: &[Select]) -> Option<Route> {
    let mut route = Route::new();
    for select in path {
        match select {
            Select::Key(key) => {
                value = &value[key];
                route.push(Step::Key(key.clone()));
            }
            Select::Item(texts) => {
                let fits = |item: &Value| {
                    texts.iter().all(|(pointer, text)| {
                        item.pointer(pointer).and_then(Value::as_str) == text.as_deref()
                    })
                };
                let index = items(value).iter().position(fits)?;
                value = &value[index];
                route.push(Step::Index(index));
            }
        }
    }
    Some(route)
}

/// What is at the end of `route`, or null.
pub(crate) fn at<'a>(value: &'a Value, route: &[Step]) -> &'a Value {
    route.iter().fold(value, |value, step| match step {
        Step::Key(key) => &value[key],
        Step::Index(index) => &value[*index],
    })
}

/// How many of the first steps of `route` lead to something.
pub(crate) fn depth_reached(value: &Value, route: &[Step]) -> usize {
    (1..=route.len()).take_while(|&depth| !at(value, &route[..depth]).is_null()).count()
}

/// A list's items, or none if it is no list.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Sets the end of `route`, and makes what leads there. An index past a list's end appends.
pub(crate) fn put(value: &mut Value, route: &[Step], new: Value) {
    let Some((step, rest)) = route.split_first() else {
        *value = new;
        return;
    };
    match (step, value) {
        (Step::Key(key), Value::Object(map)) => put(map.entry(key).or_insert(Value::Null), rest, new),
        (Step::Index(index), Value::Array(list)) if *index < list.len() => put(&mut list[*index], rest, new),
        (Step::Index(_), Value::Array(list)) => list.push(nested(rest, new)),
        (_, other) => *other = nested(route, new),
    }
}

/// `value` inside the maps and lists that `route` passes through.
pub(crate) fn nested(route: &[Step], value: Value) -> Value {
    route.iter().rfold(value, |inner, step| match step {
        Step::Key(key) => json!({ key: inner }),
        Step::Index(_) => json!([inner]),
    })
}

/// Removes the end of `route`, if it is there.
pub(crate) fn remove(value: &mut Value, route: &[Step]) {
    let Some((last, parent)) = route.split_last() else { return };
    match (value.pointer_mut(&pointer(parent)), last) {
        (Some(Value::Object(map)), Step::Key(key)) => drop(map.shift_remove(key)),
        (Some(Value::Array(list)), &Step::Index(index)) if index < list.len() => drop(list.remove(index)),
        _ => {}
    }
}

/// `route` as a JSON pointer.
pub(crate) fn pointer(route: &[Step]) -> String {
    route.iter().map(|step| format!("/{}", step.to_string().replace('~', "~0").replace('/', "~1"))).collect()
}

/// A scalar as it is written.
pub(crate) fn text(value: &Value) -> String {
    match value {
        Value::Null => "none".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Whether two values are one amount, as `1Gi` and `1024Mi` are, or are both absent.
pub(crate) fn is_same(one: &Value, other: &Value) -> bool {
    // Bytes scale by 1, so this reads cores and bare numbers as well.
    let amount = |value: &Value| text(value).parse::<Quantity>().ok()?.amount(Some(Unit::BYTES));
    // Amounts have been through MiB and back, and nobody states one to a billionth.
    one == other
        || amount(one)
            .zip(amount(other))
            .is_some_and(|(a, b)| (a - b).abs() <= 1e-9 * a.abs() || (a > 1e6 && (a - b).abs() < 1.0))
}
