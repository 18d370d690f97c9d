//! Runs Plimsoll's commands inside Python. `python/plimsoll/` gives them their keywords and results.

use std::ffi::OsString;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use plimsoll::cli::embedded::{self, Failure};
use plimsoll::tasks::Cancel;
use pyo3::exceptions::{PyException, PyRuntimeError};
use pyo3::prelude::*;

/// How often Python gets to look for a Ctrl-C.
const POLL: Duration = Duration::from_millis(50);
/// The main thread's stack on Linux, so that whatever the command can do works here too.
const STACK_BYTES: usize = 8 << 20;

pyo3::create_exception!(plimsoll, PlimsollError, PyException, "Why there is no answer.");
pyo3::create_exception!(plimsoll, UsageError, PlimsollError, "The keywords are at fault, whatever the data.");
pyo3::create_exception!(plimsoll, InputError, PlimsollError, "The data or a server gives no answer.");

/// A command's JSON, its text, and whether it succeeded. Other Python threads run meanwhile.
#[pyfunction]
fn call(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<(String, String, bool)> {
    let (cancel, (sender, mut receiver)) = (Cancel::default(), mpsc::channel());
    let task = cancel.clone();
    let work = move || drop(sender.send(embedded::call(arguments, task)));
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work)?;
    loop {
        let received;
        (received, receiver) = py.detach(move || (receiver.recv_timeout(POLL), receiver));
        match received {
            Ok(Ok(answer)) => return Ok((answer.json, answer.text, answer.is_success)),
            Ok(Err(Failure { message, is_usage: true })) => return Err(UsageError::new_err(message)),
            Ok(Err(Failure { message, is_usage: false })) => return Err(InputError::new_err(message)),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("a fault in Plimsoll itself"));
            }
            Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| cancel.set())?,
        }
    }
}

/// The commands that [`call`] runs and their flags, as JSON.
#[pyfunction]
fn commands() -> String {
    embedded::commands().to_string()
}

/// Runs the command line, and gives its exit code.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| plimsoll::cli::main(&arguments))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("PlimsollError", py.get_type::<PlimsollError>())?;
    module.add("UsageError", py.get_type::<UsageError>())?;
    module.add("InputError", py.get_type::<InputError>())?;
    module.add_function(wrap_pyfunction!(call, module)?)?;
    module.add_function(wrap_pyfunction!(commands, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
