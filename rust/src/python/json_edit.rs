//! Editing JSON text from Python.

use pyo3::exceptions::{PyLookupError, PyValueError};
use pyo3::prelude::*;

use crate::json_edit::{self, EditError, Step};

#[derive(FromPyObject)]
pub enum PathStep {
    Key(String),
    Index(usize),
}

fn steps(path: Vec<PathStep>) -> Vec<Step> {
    let step = |step| match step {
        PathStep::Key(key) => Step::Key(key),
        PathStep::Index(index) => Step::Index(index),
    };
    path.into_iter().map(step).collect()
}

impl From<EditError> for PyErr {
    fn from(error: EditError) -> Self {
        match error {
            EditError::Syntax(_) => PyValueError::new_err(error.to_string()),
            EditError::NoSuchPath => PyLookupError::new_err(error.to_string()),
        }
    }
}

#[pyfunction]
pub fn json_get(text: &str, path: Vec<PathStep>) -> PyResult<Option<&str>> {
    match json_edit::get(text, &steps(path)) {
        Err(EditError::NoSuchPath) => Ok(None),
        found => Ok(Some(found?)),
    }
}

#[pyfunction]
pub fn json_set(text: &str, path: Vec<PathStep>, value: &str) -> PyResult<String> {
    Ok(json_edit::set(text, &steps(path), value)?)
}

#[pyfunction]
pub fn json_replace(text: &str, path: Vec<PathStep>, value: &str) -> PyResult<String> {
    Ok(json_edit::replace(text, &steps(path), value)?)
}

#[pyfunction]
pub fn json_remove(text: &str, path: Vec<PathStep>) -> PyResult<String> {
    Ok(json_edit::remove(text, &steps(path))?)
}
