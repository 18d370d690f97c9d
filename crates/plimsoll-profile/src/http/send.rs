//! Sending requests on time.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Empty};
use hyper::body::Bytes;
use hyper::{StatusCode, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use rustix::process::{Resource, getrlimit};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::summary::{Request, Summary, Window};
use crate::error::{Result, cannot};
use crate::host::thread_cpu_seconds;
use crate::process::TICK;

/// A run begins with this share of its duration that is not measured, for connections to open and queues to fill.
const LEAD_IN: f64 = 0.2;
/// A generator that is this late will not catch up.
const MAX_LAG: Duration = Duration::from_secs(2);
/// Answers are awaited for at least this long after the last request was due.
const MIN_DRAIN: Duration = Duration::from_secs(1);
const MIN_CONNECTIONS: f64 = 64.0;
/// Open files that are left for everything else.
const SPARE_FILES: u64 = 128;
/// What a proxy answers while the server behind it is starting.
const STARTING: [StatusCode; 3] =
    [StatusCode::BAD_GATEWAY, StatusCode::SERVICE_UNAVAILABLE, StatusCode::GATEWAY_TIMEOUT];

type HttpClient = Client<HttpConnector, Empty<Bytes>>;

/// The load of one run.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Schedule {
    /// Requests a second.
    pub(crate) rate: f64,
    pub(crate) duration: Duration,
    /// The longest that a request may take and still be of use.
    pub(crate) latency: Duration,
}

impl Schedule {
    fn lead_in(&self) -> Duration {
        self.duration.mul_f64(LEAD_IN).max(self.latency.min(self.duration))
    }

    /// By Little's law, requests that need more connections than this are too slow already. They wait their turn.
    fn connections(&self) -> usize {
        let files =
            getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).saturating_sub(SPARE_FILES).max(1);
        (2.0 * self.rate * self.latency.as_secs_f64()).max(MIN_CONNECTIONS).min(files as f64) as usize
    }
}

/// What the requests of a run share.
struct Shared {
    client: HttpClient,
    uri: Uri,
    connections: Semaphore,
    start: Instant,
    requests: Mutex<Vec<Request>>,
    /// Why the first request that failed did.
    first_error: Mutex<Option<String>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn runtime() -> Result<Runtime> {
    Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(cannot("start", Path::new("the load generator")))
}

fn client() -> HttpClient {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    Client::builder(TokioExecutor::new()).build(connector)
}

/// Reads the whole answer, and keeps only its status.
async fn get(client: &HttpClient, uri: &Uri) -> std::result::Result<StatusCode, String> {
    let root_cause = |error: &(dyn std::error::Error + 'static)| {
        std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
    };
    let mut answer = client.get(uri.clone()).await.map_err(|error| root_cause(&error))?;
    while let Some(frame) = answer.body_mut().frame().await {
        frame.map_err(|error| root_cause(&error))?;
    }
    Ok(answer.status())
}

/// Why the server cannot take load yet, if it cannot.
pub(crate) fn check_ready(uri: &Uri, timeout: Duration) -> Result<Option<String>> {
    let runtime = runtime()?;
    let answer = runtime.block_on(async { tokio::time::timeout(timeout, get(&client(), uri)).await });
    runtime.shutdown_background();
    Ok(match answer {
        Ok(Ok(status)) => STARTING.contains(&status).then(|| format!("the URL answered {status}")),
        Ok(Err(cause)) => Some(format!("the URL gave no answer: {cause}")),
        Err(_) => Some("the URL gave no answer in time".into()),
    })
}

/// Makes one run, calling `tick` now and then.
pub(crate) fn offer(uri: Uri, schedule: Schedule, mut tick: impl FnMut() -> Result<()>) -> Result<Summary> {
    let (runtime, stop) = (runtime()?, &AtomicBool::new(false));
    let (sender, receiver) = unbounded_channel();
    let shared = &Arc::new(Shared {
        client: client(),
        uri,
        connections: Semaphore::new(schedule.connections()),
        start: Instant::now(),
        requests: Mutex::default(),
        first_error: Mutex::default(),
    });
    let (ticked, (is_complete, ended, cpu_seconds)) = thread::scope(|scope| {
        scope.spawn(move || pace(shared.start, schedule, &sender, stop));
        let sending = scope.spawn(move || {
            let is_complete =
                runtime.block_on(send_all(shared, receiver, MIN_DRAIN.max(2 * schedule.latency), stop));
            let figures = (is_complete, shared.start.elapsed(), thread_cpu_seconds());
            runtime.shutdown_background();
            figures
        });
        let mut ticked = Ok(());
        while ticked.is_ok() && !sending.is_finished() {
            thread::sleep(TICK);
            ticked = tick();
        }
        stop.store(true, Ordering::Relaxed);
        (ticked, sending.join().unwrap_or_default())
    });
    ticked?;
    let start = schedule.lead_in().as_secs_f64();
    let window = Window {
        start,
        end: start + schedule.duration.as_secs_f64(),
        ended: ended.as_secs_f64(),
        is_complete,
    };
    let (requests, first_error) =
        (std::mem::take(&mut *lock(&shared.requests)), lock(&shared.first_error).take());
    Ok(Summary::of(&requests, window, cpu_seconds, first_error))
}

/// Says when each request is due, as it falls due. A thread sleeps more exactly than tokio's millisecond timers.
///
/// The arrivals are those of a Poisson process, given that their number is just what the rate asks for.
fn pace(start: Instant, schedule: Schedule, sender: &UnboundedSender<Instant>, stop: &AtomicBool) {
    let (random, lead_in) = (RandomState::new(), schedule.lead_in());
    for (phase, (begins, length)) in
        [(start, lead_in), (start + lead_in, schedule.duration)].into_iter().enumerate()
    {
        let mut share = 0.0;
        for left in (1..=(schedule.rate * length.as_secs_f64()).ceil() as u64).rev() {
            // The least of `left` uniform numbers over what remains.
            let uniform = random.hash_one((phase, left)) as f64 / u64::MAX as f64;
            share += (1.0 - share) * (1.0 - uniform.powf((left as f64).recip()));
            let due = begins + length.mul_f64(share);
            if !sleep_until(due, stop) || sender.send(due).is_err() {
                return;
            }
        }
    }
    sleep_until(start + lead_in + schedule.duration, stop);
}

/// Tells whether to go on.
fn sleep_until(moment: Instant, stop: &AtomicBool) -> bool {
    while !stop.load(Ordering::Relaxed) {
        match moment.checked_duration_since(Instant::now()) {
            Some(wait) if !wait.is_zero() => thread::sleep(wait.min(TICK)),
            _ => return true,
        }
    }
    false
}

/// Tells whether it sent them all.
async fn send_all(
    shared: &Arc<Shared>,
    mut dues: UnboundedReceiver<Instant>,
    drain: Duration,
    stop: &AtomicBool,
) -> bool {
    while let Some(due) = dues.recv().await {
        if due.elapsed() > MAX_LAG {
            return false;
        }
        tokio::spawn(send(Arc::clone(shared), due));
        // Requests that have begun come first, so that a backlog stays in the channel, where it is small.
        if !dues.is_empty() {
            tokio::task::yield_now().await;
        }
    }
    let deadline = Instant::now() + drain;
    while Arc::strong_count(shared) > 1 && Instant::now() < deadline && !stop.load(Ordering::Relaxed) {
        tokio::time::sleep(TICK).await;
    }
    true
}

async fn send(shared: Arc<Shared>, due: Instant) {
    let since_start = |moment: Instant| (moment - shared.start).as_secs_f64();
    let index = {
        let mut requests = lock(&shared.requests);
        requests.push(Request { due: since_start(due), lag: due.elapsed().as_secs_f64(), answer: None });
        requests.len() - 1
    };
    let _connection = shared.connections.acquire().await;
    let error = match Box::pin(get(&shared.client, &shared.uri)).await {
        Ok(status) if status.is_client_error() || status.is_server_error() => {
            Some(format!("the answer was {status}"))
        }
        answer => answer.err(),
    };
    lock(&shared.requests)[index].answer = Some((since_start(Instant::now()), error.is_none()));
    if let Some(error) = error {
        lock(&shared.first_error).get_or_insert(error);
    }
}
