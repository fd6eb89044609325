//! The only code that knows pyo3: it converts arguments, results and errors.

mod breakdown;
mod http;
mod json;
mod json_edit;
mod ledger;
mod prices;
mod rows;
mod transcripts;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use super::breakdown::breakdown;
    #[pymodule_export]
    use super::http::{http_request, sha256};
    #[pymodule_export]
    use super::json::{digest, dump_json, parse_json, read_input};
    #[pymodule_export]
    use super::json_edit::{json_get, json_remove, json_replace, json_set};
    #[pymodule_export]
    use super::ledger::{Ledger, LedgerDamaged, LedgerError, LedgerTooNew};
    #[pymodule_export]
    use super::prices::Prices;
    #[pymodule_export]
    use super::transcripts::{subagent_files, total};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const BUILT_IN_PRICES: &str = crate::pricing::BUILT_IN;

    #[pyo3::pyfunction]
    fn launcher() -> &'static [u8] {
        include_bytes!(concat!(env!("OUT_DIR"), "/launcher.bin"))
    }

    /// Row classes are built on first use: making all of them would slow every hook call.
    #[pyo3::pyfunction]
    fn __getattr__<'py>(
        py: pyo3::Python<'py>,
        name: &str,
    ) -> pyo3::PyResult<pyo3::Bound<'py, pyo3::types::PyType>> {
        super::rows::class_named(py, name)
    }
}
