//! What each URL answers. Every answer is read from the store.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use plimsoll_core::units::show_time;
use plimsoll_io::prometheus::Secret;
use serde_json::json;

use super::store::PlanStore;
use super::{metrics, now};
use crate::report;

type Shared = State<Arc<PlanStore>>;

/// Relative, so that it holds behind a proxy that adds a prefix.
pub(super) const SCRIPT_FROM_PAGE: &str = "../../report.js";
const NO_WORKLOAD: (StatusCode, &str) =
    (StatusCode::NOT_FOUND, "there is no such workload; /plans lists them\n");
const NO_PLAN: (StatusCode, &str) =
    (StatusCode::SERVICE_UNAVAILABLE, "there is no plan yet; /plans says why\n");

pub(super) fn routes(store: Arc<PlanStore>, token: Option<Secret>) -> Router {
    Router::new()
        .route("/metrics", get(all_metrics))
        .route("/advice", get(advice))
        .route("/plans", get(all_statuses))
        .route("/plans/{name}", get(plan))
        .route("/plans/{name}/current", get(status))
        .route("/plans/{name}/report", get(page))
        .route("/report.js", get(([(CONTENT_TYPE, "text/javascript; charset=utf-8")], report::script())))
        .fallback((StatusCode::NOT_FOUND, "see /metrics, /plans, /advice, /healthz and /readyz\n"))
        .layer(from_fn_with_state(token, authenticate))
        // These tell nothing about a workload, and a kubelet's probe cannot read a token from a secret.
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .with_state(store)
}

async fn authenticate(State(token): State<Option<Secret>>, request: Request, next: Next) -> Response {
    let shown = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let shows = |token: Secret| {
        shown.is_some_and(|(scheme, shown)| {
            scheme.eq_ignore_ascii_case("bearer") && is_same(shown.trim(), token.expose())
        })
    };
    if token.is_none_or(shows) {
        next.run(request).await
    } else {
        (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], "this needs the bearer token\n")
            .into_response()
    }
}

/// Compares every byte, so that the time taken does not show how much of a guess was right.
fn is_same(one: &str, other: &str) -> bool {
    let differences =
        one.bytes().zip(other.bytes()).fold(0, |found, (a, b)| std::hint::black_box(found | (a ^ b)));
    one.len() == other.len() && differences == 0
}

fn as_json(body: String) -> Response {
    ([(CONTENT_TYPE, "application/json")], body + "\n").into_response()
}

async fn readiness(State(store): Shared) -> Response {
    let has_advice = store.advice().is_some_and(|state| state.advised.is_some());
    if store.has_a_plan() || has_advice { "ready\n".into_response() } else { NO_PLAN.into_response() }
}

async fn all_metrics(State(store): Shared) -> Response {
    match metrics::render(store.statuses(now()), store.advice().map(|state| state.status(now()))) {
        Ok(page) => ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], page).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

async fn advice(State(store): Shared) -> Response {
    let Some(status) = store.advice().map(|state| state.status(now())) else {
        return (StatusCode::NOT_FOUND, "the file has no [fleet]\n").into_response();
    };
    let (code, json) = match &status.advised {
        Some(advised) => (StatusCode::OK, advised.json.as_str()),
        None => (StatusCode::SERVICE_UNAVAILABLE, "null"),
    };
    (code, as_json(format!(r#"{{"status":{},"advice":{json}}}"#, json!(status)))).into_response()
}

async fn all_statuses(State(store): Shared) -> Response {
    as_json(json!({ "workloads": store.statuses(now()) }).to_string())
}

/// An autoscaler may poll this, so a workload without a plan is an error rather than an empty answer.
async fn status(State(store): Shared, Path(name): Path<String>) -> Response {
    match store.state(&name) {
        None => NO_WORKLOAD.into_response(),
        Some(state) if state.planned.is_none() => NO_PLAN.into_response(),
        Some(state) => as_json(json!(state.status(&name, now())).to_string()),
    }
}

async fn plan(State(store): Shared, Path(name): Path<String>) -> Response {
    let Some(state) = store.state(&name) else { return NO_WORKLOAD.into_response() };
    let Some(planned) = &state.planned else { return NO_PLAN.into_response() };
    as_json(format!(r#"{{"status":{},"plan":{}}}"#, json!(state.status(&name, now())), planned.json))
}

async fn page(State(store): Shared, Path(name): Path<String>) -> Response {
    let Some(state) = store.state(&name) else { return NO_WORKLOAD.into_response() };
    let Some((planned, page)) =
        state.planned.as_ref().and_then(|planned| Some((planned, planned.page.as_ref()?)))
    else {
        return NO_PLAN.into_response();
    };
    let freshness = if state.status(&name, now()).stale { "<b>Stale:</b> last planned" } else { "Planned" };
    let notice = format!("<main><p>{freshness} at {}.</p>", show_time(planned.planned_at));
    Html(page.replacen("<main>", &notice, 1)).into_response()
}
