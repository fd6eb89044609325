use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

use super::prices::Prices;
use super::rows::{Scan, Usage, converted};
use crate::transcript::cursor::unix_ns;
use crate::transcript::files::{Found, subagent_folder};
use crate::transcript::tally;

#[pyfunction]
#[pyo3(signature = (paths, prices, session_id=None))]
pub fn total(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    prices: &Prices,
    session_id: Option<&str>,
) -> (Vec<Usage>, Scan) {
    let (rows, report) = py.detach(|| tally::total(&paths, &prices.0, session_id));
    (converted(rows), report.into())
}

#[pyfunction]
pub fn subagent_files(transcript: PathBuf) -> Vec<(String, OsString, i64)> {
    let mut found = Found::default();
    found.folder(&subagent_folder(&transcript));
    let named = found.files.into_iter().filter(|(source, _)| !source.agent.is_empty());
    named
        .map(|(source, file)| {
            let created_ms = unix_ns(file.created().or(file.modified())) / 1_000_000;
            (source.agent.to_string(), source.path.into_os_string(), created_ms)
        })
        .collect()
}
