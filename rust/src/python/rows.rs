//! Read-only results. `_core.pyi` says what their fields mean.

use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::ledger;
use crate::pricing::{self, Money};
use crate::transcript::{request, scan};

pub fn converted<A, B: From<A>>(rows: Vec<A>) -> Vec<B> {
    rows.into_iter().map(B::from).collect()
}

pub fn class_named<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyType>> {
    Ok(match name {
        "Agent" => py.get_type::<Agent>(),
        "Hold" => py.get_type::<Hold>(),
        "Rates" => py.get_type::<Rates>(),
        "Repriced" => py.get_type::<Repriced>(),
        "Request" => py.get_type::<Request>(),
        "Scan" => py.get_type::<Scan>(),
        "Session" => py.get_type::<Session>(),
        "Thread" => py.get_type::<Thread>(),
        "Usage" => py.get_type::<Usage>(),
        _ => return Err(PyAttributeError::new_err(name.to_owned())),
    })
}

/// A class whose fields are each computed from one Rust value.
macro_rules! row {
    ($name:ident from $source:ident: $kind:ty { $($field:ident: $type:ty = $value:expr),* $(,)? }) => {
        #[pyclass(frozen, get_all, module = "brake._core")]
        #[derive(Clone)]
        pub struct $name { $($field: $type),* }

        impl From<$kind> for $name {
            fn from($source: $kind) -> Self {
                Self { $($field: $value),* }
            }
        }
    };
}

row!(Rates from rates: pricing::Rates {
    model: String = rates.model.to_string(),
    estimated: bool = rates.estimated,
    overridden: bool = rates.overridden,
    contracted: bool = rates.contracted,
    input: i64 = rates.each.input,
    output: i64 = rates.each.output,
    cache_read: i64 = rates.each.cache_read,
    cache_write_5m: i64 = rates.each.cache_write_5m,
    cache_write_1h: i64 = rates.each.cache_write_1h,
});

row!(Usage from usage: pricing::Usage {
    model: String = usage.model.to_string(),
    estimated: bool = usage.estimated,
    overridden: bool = usage.overridden,
    contracted: bool = usage.contracted,
    project: String = usage.group.project.to_string(),
    session_id: String = usage.group.session.to_string(),
    agent_id: String = usage.group.agent.to_string(),
    branch: String = usage.group.branch.to_string(),
    start_ms: i64 = usage.group.start_ms,
    first_ms: i64 = usage.sum.first_ms,
    last_ms: i64 = usage.sum.last_ms,
    requests: i64 = usage.sum.requests,
    unfinished: i64 = usage.sum.unfinished,
    input: i64 = usage.sum.tokens.input,
    output: i64 = usage.sum.tokens.output,
    cache_read: i64 = usage.sum.tokens.cache_read,
    cache_write_5m: i64 = usage.sum.tokens.cache_write_5m,
    cache_write_1h: i64 = usage.sum.tokens.cache_write_1h,
    web_searches: i64 = usage.sum.tokens.web_searches,
    cost: Money = usage.cost,
    cache_read_cost: Money = usage.cache_read_cost,
    unseen_cost: Money = usage.unseen_cost,
    side_cost: Money = usage.side_cost,
});

row!(Repriced from row: ledger::Repriced {
    project: String = row.project.to_string(),
    session_id: String = row.session.to_string(),
    subagents: bool = row.subagents,
    last_ms: i64 = row.last_ms,
    cache_write_5m: i64 = row.tokens.cache_write_5m,
    cache_write_1h: i64 = row.tokens.cache_write_1h,
    estimated: bool = row.estimated,
    cost: Money = row.cost,
    cost_5m: Money = row.cost_5m,
    cost_1h: Money = row.cost_1h,
    cost_on_cheaper: Money = row.cost_on_cheaper,
});

pub struct Priced {
    request: request::Request,
    model: String,
    cost: Money,
}

impl Priced {
    pub fn new(request: request::Request, prices: &pricing::Prices) -> Self {
        let rates = prices.rates(&request.charge.tariff, request.at_ms);
        let extras = request
            .extras
            .iter()
            .map(|extra| prices.rates(&extra.tariff, request.at_ms).cost(&extra.tokens));
        let cost = rates.cost(&request.charge.tokens) + extras.sum::<Money>();
        Self { request, model: rates.model.to_string(), cost }
    }
}

row!(Request from priced: Priced {
    at_ms: i64 = priced.request.at_ms,
    agent_id: String = priced.request.home.agent.to_string(),
    model: String = priced.model,
    model_id: String = priced.request.charge.tariff.model.to_string(),
    context: i64 = priced.request.context(),
    fast: bool = priced.request.charge.tariff.fast,
    region: String = priced.request.charge.tariff.region.to_string(),
    aside: bool = priced.request.aside,
    input: i64 = priced.request.charge.tokens.input,
    output: i64 = priced.request.charge.tokens.output,
    cache_read: i64 = priced.request.charge.tokens.cache_read,
    cache_write_5m: i64 = priced.request.charge.tokens.cache_write_5m,
    cache_write_1h: i64 = priced.request.charge.tokens.cache_write_1h,
    cost: Money = priced.cost,
});

row!(Session from session: ledger::Session {
    id: String = session.id,
    project: String = session.project,
    root: String = session.root,
    transcript: String = session.transcript,
    seen_ms: i64 = session.seen_ms,
    ended: bool = session.ended,
    reported: i64 = session.reported,
    recorded: i64 = session.recorded,
    inherited: i64 = session.inherited,
    branch: String = session.branch,
    title: String = session.title,
});

row!(Agent from agent: ledger::Agent {
    id: String = agent.id,
    kind: String = agent.kind,
    state: String = agent.state,
    started_ms: i64 = agent.started_ms,
    seen_ms: i64 = agent.seen_ms,
});

row!(Hold from hold: ledger::Hold {
    session_id: String = hold.session,
    agent_id: String = hold.agent,
    root: String = hold.root,
    checkpoint: String = hold.checkpoint,
    amount: i64 = hold.amount,
    share: i64 = hold.share,
    until_requests: i64 = hold.until_requests,
    taken_ms: i64 = hold.taken_ms,
    expires_ms: i64 = hold.expires_ms,
    pid: i64 = hold.pid,
});

row!(Scan from report: scan::Report {
    files: usize = report.files,
    bytes: u64 = report.bytes,
    broken_lines: i64 = report.broken_lines,
    complete: bool = report.complete,
    unreadable: Vec<String> = report.unreadable,
});

#[pyclass(frozen, module = "brake._core")]
pub struct Thread {
    #[pyo3(get)]
    pub agent_id: String,
    #[pyo3(get)]
    pub settled: bool,
    #[pyo3(get)]
    pub latest: Request,
    pub stored: ledger::Thread,
}

#[pymethods]
impl Thread {
    #[getter]
    fn path(&self) -> &str {
        &self.stored.path
    }

    #[getter]
    fn requests(&self) -> i64 {
        self.stored.requests
    }

    #[getter]
    fn wrote_1h(&self) -> bool {
        self.stored.wrote_1h
    }

    #[getter]
    fn cache_ttl_ms(&self) -> i64 {
        self.stored.cache_ttl_ms
    }

    #[getter]
    fn previous_ms(&self) -> i64 {
        self.stored.previous_ms
    }

    #[getter]
    fn has_missed(&self) -> bool {
        self.stored.has_missed
    }

    #[getter]
    fn estimates(&self) -> i64 {
        self.stored.estimates
    }

    #[getter]
    fn hour_cache(&self) -> bool {
        self.stored.hour_cache(&self.agent_id)
    }

    fn called(&self, tool_use_id: &str) -> bool {
        self.stored.called(tool_use_id)
    }
}
