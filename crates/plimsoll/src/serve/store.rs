//! The latest state of every workload, shared between the planner and the requests, and kept on disk.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use plimsoll_core::Warning;
use plimsoll_io::output::write_atomically;
use plimsoll_io::{FileError, Input, same_file};

use super::advice::AdviceState;
use super::config::{Config, Workload};
use super::saved::{ADVICE_FILE, Advised, Planned, STATE_FILE};
use super::state::{State, Status};
use crate::tasks::ModelSource;

/// No workload's name starts like this.
const FLEET: &str = "_fleet";

/// Why plans cannot be kept in a folder.
#[derive(Debug, thiserror::Error)]
pub(super) enum StoreError {
    #[error("a saved plan would replace the input {0}; name another folder with ‹state›")]
    ReplacesInput(PathBuf),
    #[error("cannot keep plans in {0}; name a writable folder with ‹state›")]
    Unwritable(PathBuf, #[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("another serve keeps its plans in {0}; stop it, or name another folder with ‹state›")]
    Locked(PathBuf),
}

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Caveat<'a> {
    #[error("{0} starts without a plan: {1}")]
    UnreadableState(&'a str, FileError),
    #[error("{0}'s saved plan may be for other settings; it is served as stale until a replan succeeds")]
    SettingsChanged(&'a str),
}

pub(super) struct PlanStore {
    folder: PathBuf,
    /// Keeps other services out of the folder until this process ends, however it ends.
    _lock: File,
    /// Held only to copy or replace a state, never while planning or writing.
    states: Mutex<BTreeMap<String, State>>,
    /// The fleet's, if there is one.
    advice: Option<Mutex<AdviceState>>,
    /// Held while a file is written.
    may_save: Mutex<bool>,
}

/// Locks `mutex`. What the service guards stays valid even if a holder has panicked.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn file_of(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.json"))
}

fn load(file: &Path) -> Result<Option<Planned>, FileError> {
    if file.exists() { STATE_FILE.load(Input::open(file)?).map(Some) } else { Ok(None) }
}

/// Locks the folder, unless another service has. Finds out now, rather than at the next restart, that plans cannot be kept.
fn lock_folder(folder: &Path) -> Result<Option<File>, Box<dyn std::error::Error + Send + Sync>> {
    std::fs::create_dir_all(folder)?;
    let lock = File::options().append(true).create(true).open(folder.join(".lock"))?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(None),
        Err(TryLockError::Error(error)) => return Err(error.into()),
    }
    let probe = folder.join(".probe");
    write_atomically(&probe, |_| Ok(()))?;
    std::fs::remove_file(probe)?;
    Ok(Some(lock))
}

/// Refuses a folder in which a plan would be saved over a model or a source, as `web.json` may be.
pub(super) fn check_inputs_are_safe(folder: &Path, workloads: &[Workload]) -> Result<(), StoreError> {
    let inputs = || {
        workloads.iter().flat_map(|Workload { plan, .. }| {
            plan.source.paths.iter().chain(plan.model.as_ref().and_then(ModelSource::path))
        })
    };
    // Each earlier run leaves a plan under each name, so only a file that is something else needs looking for.
    let is_foreign = |file: &PathBuf| Input::open(file).is_ok_and(|input| !STATE_FILE.recognises(&input));
    for file in workloads.iter().map(|workload| file_of(folder, &workload.name)).filter(is_foreign) {
        if let Some(input) = inputs().find_map(|input| same_file::find_among(&file, input)) {
            return Err(StoreError::ReplacesInput(input.to_path_buf()));
        }
    }
    Ok(())
}

impl PlanStore {
    /// Starts from the plans saved in `folder`. They count as stale until a replan succeeds.
    pub(super) fn restore(
        folder: PathBuf,
        Config { workloads, fleet }: &Config,
        warnings: &mut Vec<Warning>,
    ) -> Result<Self, StoreError> {
        check_inputs_are_safe(&folder, workloads)?;
        let locked = lock_folder(&folder).map_err(|cause| StoreError::Unwritable(folder.clone(), cause))?;
        let folder_lock = locked.ok_or_else(|| StoreError::Locked(folder.clone()))?;
        let mut warn = |caveat: Caveat<'_>| warnings.push(Warning::new((&caveat).into(), caveat));
        let mut states = BTreeMap::new();
        for Workload { name, every, settings, .. } in workloads {
            let planned = load(&file_of(&folder, name)).unwrap_or_else(|error| {
                warn(Caveat::UnreadableState(name, error));
                None
            });
            // Dropping it would leave an autoscaler with no metric, which some take for zero.
            if planned.as_ref().is_some_and(|planned| planned.settings != *settings) {
                warn(Caveat::SettingsChanged(name));
            }
            let state = State {
                planned: planned.map(Arc::new),
                is_confirmed: false,
                failures: 0,
                error: None,
                every: *every,
            };
            states.insert(name.clone(), state);
        }
        let advice = fleet.as_ref().map(|fleet| {
            let file = Some(file_of(&folder, FLEET)).filter(|file| file.exists());
            let loaded = file.map(|file| ADVICE_FILE.load::<Advised>(Input::open(&file)?)).transpose();
            let advised = loaded.unwrap_or_else(|error| {
                warn(Caveat::UnreadableState("the fleet", error));
                None
            });
            Mutex::new(AdviceState::restored(advised, fleet.every))
        });
        Ok(Self {
            folder,
            _lock: folder_lock,
            advice,
            states: Mutex::new(states),
            may_save: Mutex::new(true),
        })
    }

    pub(super) fn state(&self, name: &str) -> Option<State> {
        lock(&self.states).get(name).cloned()
    }

    pub(super) fn statuses(&self, now: i64) -> Vec<Status> {
        let states = lock(&self.states).clone();
        states.iter().map(|(name, state)| state.status(name, now)).collect()
    }

    pub(super) fn has_a_plan(&self) -> bool {
        lock(&self.states).values().any(|state| state.planned.is_some())
    }

    pub(super) fn advice(&self) -> Option<AdviceState> {
        self.advice.as_ref().map(|state| lock(state).clone())
    }

    /// Saves new advice, and serves it even if that fails. After an error, the last advice stays.
    pub(super) fn publish_advice(&self, outcome: Result<Advised, String>) -> Result<(), FileError> {
        let may_save = lock(&self.may_save);
        let saved = match &outcome {
            Ok(advised) if *may_save => ADVICE_FILE.save(&file_of(&self.folder, FLEET), advised),
            _ => Ok(()),
        };
        drop(may_save);
        if let Some(state) = &self.advice {
            lock(state).update(outcome);
        }
        saved
    }

    /// Saves a new plan, and serves it even if that fails.
    pub(super) fn publish(&self, name: &str, planned: Planned) -> Result<(), FileError> {
        let may_save = lock(&self.may_save);
        let saved = if *may_save { STATE_FILE.save(&file_of(&self.folder, name), &planned) } else { Ok(()) };
        drop(may_save);
        if let Some(state) = lock(&self.states).get_mut(name) {
            *state = State::confirmed(planned, state.every);
        }
        saved
    }

    pub(super) fn report_failure(&self, name: &str, error: String) {
        if let Some(state) = lock(&self.states).get_mut(name) {
            state.is_confirmed = false;
            state.failures += 1;
            state.error = Some(error);
        }
    }

    /// Waits for a write under way and allows no other, so that the process can end without leaving half a file.
    pub(super) fn stop_saving(&self) {
        *lock(&self.may_save) = false;
    }
}
