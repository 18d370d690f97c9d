//! Accepting connections, within fixed bounds, until a signal asks the service to stop.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

/// Connections served at once. Further ones wait in the kernel's queue.
const MAX_CONNECTIONS: u32 = 256;
/// The most that a request's line and headers may take. No request has a body.
const REQUEST_BYTES: usize = 16 << 10;
/// How long a client has to send its request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a connection may last, so that a client that never reads cannot keep it.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);
/// How long answers under way get after a signal. Kubernetes kills a pod after 30 s.
const GRACE: Duration = Duration::from_secs(5);
/// The pause after a failed accept, which mostly means that descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// SIGTERM and SIGINT, caught from the moment that this is made.
#[cfg(unix)]
pub(super) struct StopSignals(Signal, Signal);
/// Their counterparts on Windows.
#[cfg(windows)]
pub(super) struct StopSignals(CtrlBreak, CtrlC);

impl StopSignals {
    pub(super) fn catch() -> io::Result<Self> {
        #[cfg(unix)]
        let caught = Self(signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        #[cfg(windows)]
        let caught = Self(ctrl_break()?, ctrl_c()?);
        Ok(caught)
    }

    async fn arrival(&mut self) {
        let Self(terminate, interrupt) = self;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

/// Answers requests until a signal comes, then lets those under way finish.
pub(super) async fn listen(listener: TcpListener, routes: Router, mut stop: StopSignals) {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
    tokio::select! {
        () = accept(listener, routes, &slots) => {}
        () = stop.arrival() => {}
    }
    let _ = timeout(GRACE, slots.acquire_many(MAX_CONNECTIONS)).await;
}

async fn accept(listener: TcpListener, routes: Router, slots: &Arc<Semaphore>) {
    while let Ok(slot) = slots.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let routes = routes.clone();
        tokio::spawn(async move {
            answer(stream, routes).await;
            drop(slot);
        });
    }
}

/// Answers one request. Without keep-alive, an idle client holds no slot and delays no shutdown.
async fn answer(stream: TcpStream, routes: Router) {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(REQUEST_TIMEOUT)
        .max_buf_size(REQUEST_BYTES)
        .keep_alive(false)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes));
    // A client that is malformed, slow or gone concerns nobody else.
    let _ = timeout(CONNECTION_TIMEOUT, connection).await;
}
