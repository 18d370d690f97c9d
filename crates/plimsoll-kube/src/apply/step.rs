//! One change to one live object, forwards or back. These types are what an undo file stores.

use http::{Method, Request, header};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cluster::{Cluster, ClusterError};
use crate::outcome::{Obstacle, Setting};
use crate::path::{Select, at, is_same, put, remove, resolve, text};

/// Controllers write an object's status all the time, and each such write fails one of ours.
const ATTEMPTS: usize = 8;
const CONFLICT: u16 = 409;

/// All that changes for one workload, in order.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Group {
    pub(super) workload: String,
    pub(super) steps: Vec<Step>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Step {
    pub(super) object: Address,
    /// Tells the object from a later one of its name, and from one in another cluster.
    pub(super) uid: String,
    /// Whether the workload's change stands without it, as it does for a pod that its controller will replace.
    pub(super) is_optional: bool,
    pub(super) edits: Vec<Edit>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Address {
    pub(super) api_version: String,
    pub(super) kind: String,
    pub(super) namespace: String,
    pub(super) name: String,
}

/// Null stands for no value.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Edit {
    pub(super) name: String,
    pub(super) path: Vec<Select>,
    pub(super) before: Value,
    pub(super) after: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    DryRun,
    Write,
}

/// Text as part of a URL.
pub(super) fn encoded(text: &str) -> String {
    let encode = |byte: u8| match byte {
        b'-' | b'.' | b'_' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}

/// Asks for and sends plain JSON, which keeps the fields that this program has never heard of.
pub(super) fn send(
    cluster: &Cluster,
    what: &str,
    method: Method,
    url: &str,
    body: Option<&Value>,
) -> Result<Value, ClusterError> {
    let body = body.map(|body| body.to_string().into_bytes()).unwrap_or_default();
    let request = Request::builder()
        .method(method)
        .uri(url)
        .header(header::CONTENT_TYPE, "application/json")
        .body(body);
    cluster.call(what, async { cluster.client().request(request.map_err(kube::Error::HttpError)?).await })
}

impl std::fmt::Display for Address {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}/{}", self.kind, self.namespace, self.name)
    }
}

impl Address {
    /// The URL of its kind in its namespace. Every kind that is changed has a plural in `s`.
    pub(super) fn collection(&self) -> String {
        let group = match self.api_version.split_once('/') {
            Some((group, version)) => format!("apis/{}/{}", encoded(group), encoded(version)),
            None => format!("api/{}", encoded(&self.api_version)),
        };
        format!("/{group}/namespaces/{}/{}s", encoded(&self.namespace), encoded(&self.kind.to_lowercase()))
    }

    fn url(&self) -> String {
        format!("{}/{}", self.collection(), encoded(&self.name))
    }

    pub(super) fn get(&self, cluster: &Cluster) -> Result<Value, ClusterError> {
        send(cluster, &format!("get {self}"), Method::GET, &self.url(), None)
    }
}

impl Step {
    pub(super) fn is_pod(&self) -> bool {
        self.object.kind == "Pod"
    }

    pub(super) fn reversed(&self) -> Self {
        let mut step = self.clone();
        step.edits.iter_mut().for_each(|edit| std::mem::swap(&mut edit.before, &mut edit.after));
        step
    }

    pub(super) fn settings(&self) -> impl Iterator<Item = Setting> {
        self.edits.iter().map(|edit| Setting {
            name: edit.name.clone(),
            from: edit.before.clone(),
            to: edit.after.clone(),
        })
    }

    /// Makes the edits in `object`, and says whether any was still to be made. A third value is someone else's, and stops it.
    pub(super) fn edit(&self, object: &mut Value) -> Result<bool, Obstacle> {
        if object["metadata"]["uid"] != self.uid {
            return Err(Obstacle::Replaced(self.object.to_string()));
        }
        let mut is_edited = false;
        for Edit { name, path, before, after } in &self.edits {
            let changed = |now: &Value| Obstacle::ChangedSince { what: name.clone(), now: text(now) };
            let route = resolve(object, path).ok_or_else(|| changed(&Value::Null))?;
            match at(object, &route) {
                now if is_same(now, after) => continue,
                now if !is_same(now, before) => return Err(changed(now)),
                _ => is_edited = true,
            }
            if after.is_null() {
                remove(object, &route);
                let parent = &route[..route.len().saturating_sub(1)];
                if at(object, parent).as_object().is_some_and(serde_json::Map::is_empty) {
                    remove(object, parent);
                }
            } else {
                put(object, &route, after.clone());
            }
        }
        Ok(is_edited)
    }

    /// Reads, edits and writes back. The write names the version that was read, so it loses nobody's change.
    pub(super) fn run(&self, cluster: &Cluster, mode: Mode) -> Result<bool, Obstacle> {
        let (verb, part) = if self.is_pod() { ("resize", "/resize") } else { ("update", "") };
        let dry_run = if mode == Mode::DryRun { "&dryRun=All" } else { "" };
        let (what, url) = (
            format!("{verb} {}", self.object),
            format!("{}{part}?fieldManager=plimsoll{dry_run}", self.object.url()),
        );
        let mut attempt = 1;
        loop {
            let mut object = self.object.get(cluster)?;
            if !self.edit(&mut object)? {
                return Ok(false);
            }
            match send(cluster, &what, Method::PUT, &url, Some(&object)) {
                Err(error) if error.status() == Some(CONFLICT) && attempt < ATTEMPTS => attempt += 1,
                outcome => return Ok(outcome.map(|_| true)?),
            }
        }
    }
}
