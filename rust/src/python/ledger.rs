use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use pyo3::create_exception;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyString};

use super::json::{dump_json, parse_json};
use super::prices::Prices;
use super::rows::{
    Agent, Hold, Priced, Repriced, Request, Scan, Session, Thread, Usage, converted,
};
use crate::ledger::{self, Error, Limits, Spenders};
use crate::pricing::Money;
use crate::usage::Tokens;

create_exception!(brake._core, LedgerError, PyException);
create_exception!(brake._core, LedgerDamaged, LedgerError);
create_exception!(brake._core, LedgerTooNew, LedgerError);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Damaged(_) => LedgerDamaged::new_err(error.to_string()),
            Error::TooNew => LedgerTooNew::new_err(error.to_string()),
            Error::Unusable(_) => LedgerError::new_err(error.to_string()),
        }
    }
}

fn after(ms: u64) -> Instant {
    Instant::now() + Duration::from_millis(ms)
}

fn within<'a>(ms: Option<u64>) -> Limits<'a> {
    Limits { deadline: ms.map(after), progress: None }
}

/// The ledger keeps amounts up to about nine million dollars.
fn stored(amount: Money) -> i64 {
    amount.clamp(-1, i64::MAX.into()) as i64
}

fn detached<T: Send>(work: impl FnOnce() -> ledger::Result<T> + Send) -> PyResult<T> {
    Ok(Python::attach(|py| py.detach(work))?)
}

#[pyclass(frozen, module = "brake._core")]
pub struct Ledger(Mutex<ledger::Ledger>);

impl Ledger {
    /// Any call may wait for a lock or the disk, so other Python threads run meanwhile.
    fn with<T: Send>(
        &self,
        work: impl FnOnce(&mut ledger::Ledger) -> ledger::Result<T> + Send,
    ) -> PyResult<T> {
        detached(|| {
            let mut ledger = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            work(&mut ledger).inspect_err(|_| ledger.mark_stale())
        })
    }
}

#[pyclass(frozen, module = "brake._core")]
pub struct Reading(Py<Ledger>);

#[pymethods]
impl Reading {
    fn __enter__(&self) -> PyResult<()> {
        self.0.get().with(|ledger| ledger.begin_reading())
    }

    fn __exit__(
        &self,
        _kind: &Bound<'_, PyAny>,
        _error: &Bound<'_, PyAny>,
        _trace: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        self.0.get().with(|ledger| ledger.end_reading())
    }
}

#[pymethods]
impl Ledger {
    #[new]
    #[pyo3(signature = (path, wait_ms=30_000))]
    fn new(path: Option<PathBuf>, wait_ms: u64) -> PyResult<Self> {
        let wait = Duration::from_millis(wait_ms);
        Ok(Self(Mutex::new(detached(|| ledger::Ledger::open(path.as_deref(), wait))?)))
    }

    fn is_stale(&self) -> PyResult<bool> {
        self.with(|ledger| Ok(ledger.is_stale()))
    }

    fn give_up_after(&self, ms: u64) -> PyResult<()> {
        self.with(|ledger| ledger.give_up_after(Some(Duration::from_millis(ms))))
    }

    fn reading(this: Py<Self>) -> Reading {
        Reading(this)
    }

    fn transaction(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __enter__(&self) -> PyResult<()> {
        self.with(|ledger| ledger.begin())
    }

    fn __exit__(
        &self,
        kind: &Bound<'_, PyAny>,
        _error: &Bound<'_, PyAny>,
        _trace: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let commit = kind.is_none();
        self.with(|ledger| ledger.end(commit))
    }

    fn finish(&self) -> PyResult<()> {
        self.with(|ledger| ledger.finish())
    }

    fn close(&self) -> PyResult<()> {
        self.with(|ledger| ledger.close())
    }

    fn problems(&self) -> PyResult<Vec<String>> {
        self.with(|ledger| ledger.problems())
    }

    fn back_up(&self, backup: PathBuf, fresh_ms: i64, now_ms: i64) -> PyResult<bool> {
        self.with(|ledger| ledger.back_up(&backup, fresh_ms, now_ms))
    }

    #[staticmethod]
    fn restore(backup: PathBuf, target: PathBuf) -> PyResult<i64> {
        detached(|| ledger::Ledger::restore(&backup, &target))
    }

    fn salvage(&self, damaged: PathBuf, backup: PathBuf) -> PyResult<(Option<i64>, bool)> {
        let salvaged = self.with(|ledger| ledger.salvage(&damaged, &backup))?;
        Ok((salvaged.backup_ms, salvaged.has_every_request))
    }

    #[staticmethod]
    fn snapshot(path: PathBuf) -> PyResult<Self> {
        Ok(Self(Mutex::new(detached(|| ledger::Ledger::snapshot(&path))?)))
    }

    fn prune(&self, before_ms: i64) -> PyResult<()> {
        self.with(|ledger| ledger.prune(before_ms))
    }

    fn see_project(&self, root: PathBuf, worktrees: Vec<PathBuf>) -> PyResult<()> {
        let worktrees: Vec<_> = worktrees.iter().map(|path| path.display().to_string()).collect();
        self.with(|ledger| ledger.see_project(&root.to_string_lossy(), &worktrees))
    }

    fn move_project(&self, former: PathBuf, root: PathBuf) -> PyResult<()> {
        self.with(|ledger| ledger.move_project(&former.to_string_lossy(), &root.to_string_lossy()))
    }

    fn project_folders(&self, root: PathBuf) -> PyResult<Vec<String>> {
        self.with(|ledger| ledger.project_folders(&root.to_string_lossy()))
    }

    fn launch_folders(&self) -> PyResult<Vec<(String, String)>> {
        self.with(|ledger| ledger.launch_folders())
    }

    #[pyo3(signature = (transcript, session_id, within_ms=None))]
    fn read_session(
        &self,
        transcript: PathBuf,
        session_id: &str,
        within_ms: Option<u64>,
    ) -> PyResult<Scan> {
        Ok(self
            .with(|ledger| ledger.read_session(&transcript, session_id, within(within_ms)))?
            .into())
    }

    #[pyo3(signature = (paths, *, since_ms=0, within_ms=None, progress=None))]
    fn read_paths(
        &self,
        paths: Vec<PathBuf>,
        since_ms: i64,
        within_ms: Option<u64>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Scan> {
        let mut outcome = Ok(());
        let mut tell = |done: u64, to_do: u64| {
            outcome = Python::attach(|py| {
                py.check_signals()?;
                progress.as_ref().map_or(Ok(()), |tell| tell.call1(py, (done, to_do)).map(drop))
            });
            outcome.is_ok()
        };
        let report = self.with(|ledger| {
            let limits = Limits { progress: Some(&mut tell), ..within(within_ms) };
            ledger.read_paths(&paths, since_ms, limits)
        })?;
        outcome.map(|()| report.into())
    }

    #[pyo3(signature = (folders, since_ms, now_ms, within_ms, *, whole=false))]
    fn read_recent(
        &self,
        folders: Vec<PathBuf>,
        since_ms: i64,
        now_ms: i64,
        within_ms: u64,
        whole: bool,
    ) -> PyResult<Scan> {
        Ok(self
            .with(|ledger| {
                ledger.read_recent(&folders, since_ms, now_ms, whole, within(Some(within_ms)))
            })?
            .into())
    }

    #[pyo3(signature = (
        session_id, agent_id, *, directory, at_ms, model, input=0, output=0, cache_read=0,
        cache_write=0, cache_write_1h=None, sent_ms=None, fast=false, aside=false, estimated=false,
        request_id="", tool_use_id=""
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn observe_request(
        &self,
        session_id: &str,
        agent_id: &str,
        directory: &Bound<'_, PyString>,
        at_ms: i64,
        model: &str,
        input: u32,
        output: u32,
        cache_read: u32,
        cache_write: u32,
        cache_write_1h: Option<u32>,
        sent_ms: Option<i64>,
        fast: bool,
        aside: bool,
        estimated: bool,
        request_id: &str,
        tool_use_id: &str,
    ) -> PyResult<()> {
        let [input, output, cache_read, cache_write_5m] =
            [input, output, cache_read, cache_write].map(i64::from);
        let directory = directory.to_string_lossy();
        self.with(|ledger| {
            ledger.observe(&ledger::Observed {
                session: session_id,
                agent: agent_id,
                directory: &directory,
                sent_ms,
                at_ms,
                model,
                fast,
                tokens: Tokens { input, output, cache_read, cache_write_5m, ..Tokens::default() },
                cache_write_1h: cache_write_1h.map(i64::from),
                aside,
                estimated,
                request_id,
                tool_use_id,
            })
        })
    }

    fn session_usage(&self, session_id: &str, prices: &Prices) -> PyResult<Vec<Usage>> {
        Ok(converted(self.with(|ledger| ledger.session_usage(session_id, &prices.0, false))?))
    }

    fn session_spend(&self, session_id: &str, prices: &Prices) -> PyResult<BTreeMap<String, u128>> {
        let mut spend = BTreeMap::new();
        for row in self.with(|ledger| ledger.session_usage(session_id, &prices.0, false))? {
            *spend.entry(row.group.agent.to_string()).or_default() += row.cost.max(0) as u128;
        }
        Ok(spend)
    }

    fn side_spend(&self, session_id: &str, prices: &Prices) -> PyResult<Option<Money>> {
        self.with(|ledger| ledger.side_spend(session_id, &prices.0))
    }

    #[pyo3(signature = (session_id, total, now_ms))]
    fn claim_reported(&self, session_id: &str, total: i128, now_ms: i64) -> PyResult<()> {
        self.with(|ledger| ledger.claim_reported(session_id, total, now_ms))
    }

    #[pyo3(signature = (session_id, also=""))]
    fn agent_threads<'py>(
        &self,
        py: Python<'py>,
        session_id: &str,
        also: &str,
    ) -> PyResult<Bound<'py, PyDict>> {
        self.with(|ledger| ledger.agent_threads(session_id, also))?.into_py_dict(py)
    }

    fn inherited_spend(&self, session_id: &str, prices: &Prices) -> PyResult<(Money, Vec<String>)> {
        let rows = self.with(|ledger| ledger.session_usage(session_id, &prices.0, true))?;
        let mut parents: Vec<String> =
            rows.iter().map(|row| row.group.session.to_string()).collect();
        parents.dedup();
        Ok((rows.iter().map(|row| row.cost).sum(), parents))
    }

    #[pyo3(signature = (since_ms, prices, roots=None, now_ms=None))]
    fn usage_since(
        &self,
        since_ms: i64,
        prices: &Prices,
        roots: Option<Vec<String>>,
        now_ms: Option<i64>,
    ) -> PyResult<Vec<Usage>> {
        Ok(converted(
            self.with(|ledger| ledger.usage_since(since_ms, &prices.0, roots.as_deref(), now_ms))?,
        ))
    }

    fn branch_usage(
        &self,
        branch: &str,
        prices: &Prices,
        roots: Vec<String>,
    ) -> PyResult<Vec<Usage>> {
        Ok(converted(self.with(|ledger| ledger.branch_usage(branch, &prices.0, &roots))?))
    }

    #[pyo3(signature = (prices, since_ms=0, until_ms=None))]
    fn usage_by_period(
        &self,
        prices: &Prices,
        since_ms: i64,
        until_ms: Option<i64>,
    ) -> PyResult<Vec<Usage>> {
        Ok(converted(self.with(|ledger| {
            ledger.usage_by_period(&prices.0, since_ms, until_ms.unwrap_or(i64::MAX))
        })?))
    }

    #[pyo3(signature = (prices, since_ms=0, until_ms=None, *, session_id=None, by_branch=false))]
    fn usage_by_session(
        &self,
        prices: &Prices,
        since_ms: i64,
        until_ms: Option<i64>,
        session_id: Option<&str>,
        by_branch: bool,
    ) -> PyResult<Vec<Usage>> {
        let span = [since_ms, until_ms.unwrap_or(i64::MAX)];
        Ok(converted(
            self.with(|ledger| ledger.usage_by_session(&prices.0, span, session_id, by_branch))?,
        ))
    }

    #[pyo3(signature = (prices, since_ms, until_ms, *, session_id, among, apart))]
    fn usage_by_cause(
        &self,
        prices: &Prices,
        since_ms: i64,
        until_ms: Option<i64>,
        session_id: Option<String>,
        among: Option<(HashSet<String>, HashSet<String>)>,
        apart: HashSet<String>,
    ) -> PyResult<Vec<(&'static str, Vec<Usage>)>> {
        let span = [since_ms, until_ms.unwrap_or(i64::MAX)];
        let spenders = match (session_id, among) {
            (Some(session), _) => Spenders::Session(session),
            (None, Some((projects, sessions))) => Spenders::Among { projects, sessions },
            (None, None) => Spenders::Everyone,
        };
        let causes =
            self.with(|ledger| ledger.usage_by_cause(&prices.0, span, &spenders, &apart))?;
        Ok(causes.into_iter().map(|(cause, rows)| (cause, converted(rows))).collect())
    }

    fn repriced(
        &self,
        prices: &Prices,
        since_ms: i64,
        until_ms: Option<i64>,
        cheaper: &str,
    ) -> PyResult<Vec<Repriced>> {
        let span = [since_ms, until_ms.unwrap_or(i64::MAX)];
        Ok(converted(self.with(|ledger| ledger.repriced(&prices.0, span, cheaper))?))
    }

    #[pyo3(signature = (session_id, prices, last=None))]
    fn requests(
        &self,
        session_id: &str,
        prices: &Prices,
        last: Option<u32>,
    ) -> PyResult<Vec<Request>> {
        let requests = self.with(|ledger| ledger.requests(session_id, last))?;
        Ok(requests.into_iter().map(|request| Priced::new(request, &prices.0).into()).collect())
    }

    fn thread(
        &self,
        session_id: &str,
        agent_id: &str,
        prices: &Prices,
    ) -> PyResult<Option<Thread>> {
        Ok(self.with(|ledger| ledger.thread(session_id, agent_id))?.map(|(stored, latest)| {
            Thread {
                agent_id: agent_id.to_owned(),
                settled: latest.settled,
                latest: Priced::new(latest, &prices.0).into(),
                stored,
            }
        }))
    }

    fn thread_files<'py>(&self, py: Python<'py>, session_id: &str) -> PyResult<Bound<'py, PyDict>> {
        self.with(|ledger| ledger.thread_files(session_id))?.into_py_dict(py)
    }

    fn survey(&self, paths: Vec<PathBuf>) -> PyResult<Scan> {
        Ok(self.with(|ledger| ledger.survey(&paths))?.into())
    }

    fn broken_lines(&self, session_id: &str) -> PyResult<i64> {
        self.with(|ledger| ledger.broken_lines(session_id))
    }

    fn session(&self, session_id: &str) -> PyResult<Option<Session>> {
        Ok(self.with(|ledger| ledger.session(session_id))?.map(Session::from))
    }

    #[pyo3(signature = (seen_since_ms=0))]
    fn sessions(&self, seen_since_ms: i64) -> PyResult<Vec<Session>> {
        Ok(converted(self.with(|ledger| ledger.sessions(seen_since_ms))?))
    }

    #[pyo3(signature = (session_id, transcript, root, now_ms, *, ended=false))]
    fn see_session(
        &self,
        session_id: &str,
        transcript: &str,
        root: &Bound<'_, PyString>,
        now_ms: i64,
        ended: bool,
    ) -> PyResult<()> {
        let root = root.to_string_lossy();
        self.with(|ledger| ledger.see_session(session_id, transcript, &root, now_ms, ended))
    }

    fn report_total(&self, session_id: &str, own: Money, inherited: Money) -> PyResult<()> {
        self.with(|ledger| ledger.report_total(session_id, stored(own), stored(inherited)))
    }

    fn agent(&self, session_id: &str, agent_id: &str) -> PyResult<Option<Agent>> {
        Ok(self.with(|ledger| ledger.agent(session_id, agent_id))?.map(Agent::from))
    }

    #[pyo3(signature = (session_id, state=None))]
    fn agents(&self, session_id: &str, state: Option<&str>) -> PyResult<Vec<Agent>> {
        Ok(converted(self.with(|ledger| ledger.agents(session_id, state))?))
    }

    fn see_agent(
        &self,
        session_id: &str,
        agent_id: &str,
        kind: &str,
        state: &str,
        now_ms: i64,
    ) -> PyResult<()> {
        self.with(|ledger| ledger.see_agent(session_id, agent_id, kind, state, now_ms))
    }

    fn agent_kinds<'py>(&self, py: Python<'py>, session_id: &str) -> PyResult<Bound<'py, PyDict>> {
        self.with(|ledger| ledger.agent_kinds(session_id))?.into_py_dict(py)
    }

    fn count_attempt(&self, session_id: &str, tool_use_id: &str, tool: &str) -> PyResult<()> {
        self.with(|ledger| ledger.count_attempt(session_id, tool_use_id, tool))
    }

    fn attempts<'py>(&self, py: Python<'py>, session_id: &str) -> PyResult<Bound<'py, PyDict>> {
        self.with(|ledger| ledger.attempts(session_id))?.into_py_dict(py)
    }

    fn holds(&self, now_ms: i64) -> PyResult<Vec<Hold>> {
        Ok(converted(self.with(|ledger| ledger.holds(now_ms))?))
    }

    #[pyo3(signature = (session_id, agent_id, *, checkpoint, amount, share, until_requests, taken_ms, expires_ms, pid))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn take_hold(
        &self,
        session_id: String,
        agent_id: String,
        checkpoint: String,
        amount: Money,
        share: Money,
        until_requests: i64,
        taken_ms: i64,
        expires_ms: i64,
        pid: i64,
    ) -> PyResult<()> {
        let (session, agent, root, amount) = (session_id, agent_id, String::new(), stored(amount));
        self.with(|ledger| {
            ledger.take_hold(&ledger::Hold {
                session,
                agent,
                root,
                checkpoint,
                amount,
                share: stored(share),
                until_requests,
                taken_ms,
                expires_ms,
                pid,
            })
        })
    }

    #[pyo3(signature = (session_id, agent_id=None))]
    fn release_holds(&self, session_id: &str, agent_id: Option<&str>) -> PyResult<()> {
        self.with(|ledger| ledger.release_holds(session_id, agent_id))
    }

    fn note<'py>(
        &self,
        py: Python<'py>,
        session_id: &str,
        key: &str,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let json = self.with(|ledger| ledger.note(session_id, key))?;
        json.map(|json| parse_json(py, &json)).transpose()
    }

    #[pyo3(signature = (session_id, prefix=""))]
    fn notes<'py>(
        &self,
        py: Python<'py>,
        session_id: &str,
        prefix: &str,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (notes, values) =
            (self.with(|ledger| ledger.notes(session_id, prefix))?, PyDict::new(py));
        for (key, json) in notes {
            values.set_item(key, parse_json(py, &json)?)?;
        }
        Ok(values)
    }

    fn set_note(
        &self,
        session_id: &str,
        key: &str,
        value: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let json = value.map(|value| dump_json(value, false)).transpose()?;
        self.with(|ledger| ledger.set_note(session_id, key, json.as_deref()))
    }

    fn once(&self, session_id: &str, key: &str) -> PyResult<bool> {
        self.with(|ledger| ledger.once(session_id, key))
    }
}
