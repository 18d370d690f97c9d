//! Listing objects a page at a time, and keeping track of what could not be listed.

use std::collections::BTreeMap;

use kube::api::ListParams;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Cluster, ClusterError};

/// Half of what kubectl asks for, since a page of pods is held whole.
const PAGE_ITEMS: u32 = 250;
pub(super) const UNAUTHORIZED: u16 = 401;
pub(super) const FORBIDDEN: u16 = 403;
const NOT_FOUND: u16 = 404;

/// A kind of object.
#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub(super) api_version: &'static str,
    pub(super) name: &'static str,
}

impl Kind {
    pub(super) const fn new(api_version: &'static str, name: &'static str) -> Self {
        Self { api_version, name }
    }
}

/// As in a path or a role. None of the kinds that are read has an irregular plural.
pub(super) fn plural(kind: &str) -> String {
    format!("{}s", kind.to_lowercase())
}

#[derive(Deserialize)]
struct Page {
    metadata: Value,
    items: Option<Vec<Value>>,
}

/// Takes out the nulls, which a custom resource may hold anywhere and which mean the same as nothing.
fn without_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(without_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(without_nulls),
        _ => {}
    }
}

/// Objects, or for each that cannot be understood its name and the reason.
type Items<T> = Vec<Result<T, String>>;

impl Cluster {
    /// The objects of one `namespace` or of all, whose labels match any `selector`. It gives all pages or none.
    pub(super) fn list<T: DeserializeOwned>(
        &self,
        kind: Kind,
        namespace: Option<&str>,
        selector: Option<&str>,
    ) -> Result<Items<T>, ClusterError> {
        let (root, plural) = (if kind.api_version == "v1" { "api" } else { "apis" }, plural(kind.name));
        let within = namespace.map(|name| format!("namespaces/{name}/")).unwrap_or_default();
        let requests = kube::core::Request::new(format!("/{root}/{}/{within}{plural}", kind.api_version));
        let what =
            namespace.map_or_else(|| format!("list {plural}"), |name| format!("list {plural} in {name}"));
        let mut parameters = ListParams::default().limit(PAGE_ITEMS);
        parameters.label_selector = selector.map(str::to_owned);
        let mut all = Vec::new();
        loop {
            let page: Page = self.call(&what, async {
                self.client().request(requests.list(&parameters).map_err(kube::Error::BuildRequest)?).await
            })?;
            for mut item in page.items.into_iter().flatten() {
                without_nulls(&mut item);
                let [namespace, name] =
                    ["namespace", "name"].map(|key| item["metadata"][key].as_str().unwrap_or("-"));
                all.push(
                    T::deserialize(&item)
                        .map_err(|error| format!("{} {namespace}/{name} ({error})", kind.name)),
                );
            }
            match page.metadata["continue"].as_str().filter(|token| !token.is_empty()) {
                Some(token) => parameters.continue_token = Some(token.to_owned()),
                None => return Ok(all),
            }
        }
    }
}

/// Lists kind after kind. A refusal costs only that kind in that namespace.
pub(super) struct Lister<'a> {
    pub(super) cluster: &'a Cluster,
    /// The namespaces to read, or to try one by one if all cannot be listed at once.
    pub(super) namespaces: Vec<String>,
    pub(super) wants_all: bool,
    /// For each kind that was refused: where, and the first refusal.
    pub(super) refused: BTreeMap<&'static str, (Vec<Option<String>>, ClusterError)>,
    /// The kinds that were listed only namespace by namespace.
    pub(super) narrowed: Vec<&'static str>,
    /// The objects that could not be understood.
    pub(super) malformed: Vec<String>,
}

impl Lister<'_> {
    pub(super) fn in_namespaces<T: DeserializeOwned>(&mut self, kind: Kind) -> Result<Vec<T>, ClusterError> {
        if self.wants_all {
            match self.cluster.list(kind, None, None) {
                Err(error) if error.status() == Some(FORBIDDEN) => self.narrowed.push(kind.name),
                other => return self.settle(kind, None, other),
            }
        }
        let mut all = Vec::new();
        for namespace in self.namespaces.clone() {
            let listed = self.cluster.list(kind, Some(&namespace), None);
            all.extend(self.settle::<T>(kind, Some(namespace), listed)?);
        }
        Ok(all)
    }

    pub(super) fn in_cluster<T: DeserializeOwned>(&mut self, kind: Kind) -> Result<Vec<T>, ClusterError> {
        let listed = self.cluster.list(kind, None, None);
        self.settle(kind, None, listed)
    }

    fn settle<T>(
        &mut self,
        kind: Kind,
        namespace: Option<String>,
        listed: Result<Items<T>, ClusterError>,
    ) -> Result<Vec<T>, ClusterError> {
        let error = match listed {
            Ok(items) => {
                let usable = |item: Result<T, String>| item.map_err(|fault| self.malformed.push(fault)).ok();
                return Ok(items.into_iter().filter_map(usable).collect());
            }
            Err(error) => error,
        };
        match error.status() {
            None | Some(UNAUTHORIZED) => return Err(error),
            // Its definition is not installed.
            Some(NOT_FOUND) if kind.api_version.contains('.') => {}
            Some(_) => self.refused.entry(kind.name).or_insert((Vec::new(), error)).0.push(namespace),
        }
        Ok(Vec::new())
    }
}
