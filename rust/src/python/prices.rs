use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::rows::Rates;
use crate::pricing;
use crate::usage::{Tariff, band};

#[pyclass(frozen, module = "brake._core")]
pub struct Prices(pub pricing::Prices);

#[pymethods]
impl Prices {
    #[new]
    #[pyo3(signature = (table=None, overrides=None, contract=None))]
    fn new(
        table: Option<&[u8]>,
        overrides: Option<&[u8]>,
        contract: Option<&[u8]>,
    ) -> PyResult<Self> {
        let prices = pricing::Prices::new(table, overrides);
        let prices = prices.and_then(|prices| prices.under_contract(contract.unwrap_or(b"{}")));
        prices.map(Self).map_err(PyValueError::new_err)
    }

    fn as_reported(&self) -> Self {
        Self(self.0.as_reported())
    }

    #[getter]
    fn source(&self) -> &str {
        self.0.source()
    }

    #[getter]
    fn as_of(&self) -> &str {
        self.0.as_of()
    }

    #[pyo3(signature = (model, at_ms, *, fast=false, region="", prompt=0))]
    fn rates(&self, model: &str, at_ms: i64, fast: bool, region: &str, prompt: i64) -> Rates {
        let tariff =
            Tariff { model: model.into(), fast, region: region.into(), band: band(prompt) };
        self.0.rates(&tariff, at_ms).into()
    }
}
