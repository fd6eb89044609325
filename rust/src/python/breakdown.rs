use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::prices::Prices;
use super::rows::{Scan, Usage, converted};
use crate::transcript::breakdown::{self as logic, By, Scope};

type Share = (String, Vec<Usage>, Vec<Usage>, i64);

#[pyfunction]
pub fn breakdown(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    prices: &Prices,
    kind: &str,
    session_id: Option<&str>,
    since_ms: i64,
    until_ms: Option<i64>,
) -> PyResult<(Vec<Share>, Scan)> {
    let by = match kind {
        "skill" => By::Skill,
        "tool" => By::Tool,
        _ => return Err(PyValueError::new_err(format!("cannot group by {kind}"))),
    };
    let since_ms = if since_ms == 0 { i64::MIN } else { since_ms };
    let scope = Scope { session: session_id, time_ms: since_ms..until_ms.unwrap_or(i64::MAX) };
    let (groups, report) = py.detach(|| logic::breakdown(&paths, &prices.0, by, &scope));
    let share = |share: logic::Share| {
        (share.name.to_string(), converted(share.rows), converted(share.carried), share.results)
    };
    Ok((groups.into_iter().map(share).collect(), report.into()))
}
