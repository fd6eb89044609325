//! JSON to and from Python values, for the path that cannot afford to import a parser.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde_json::ser::{CompactFormatter, Formatter, PrettyFormatter};

use crate::json::{Kind, MAX_DEPTH, Malformed, Reader, Text, condense};

impl From<Malformed> for PyErr {
    fn from(error: Malformed) -> Self {
        PyValueError::new_err(error.to_string())
    }
}

#[pyfunction]
pub fn parse_json<'py>(py: Python<'py>, data: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    let mut reader = Reader::new(data);
    let value = read_value(py, &mut reader)?;
    reader.finish()?;
    Ok(value)
}

#[pyfunction]
#[pyo3(signature = (data=None))]
pub fn read_input(data: Option<&[u8]>) -> PyResult<(Vec<u8>, bool)> {
    let input = data
        .map_or_else(|| condense(std::io::stdin().lock()), condense)
        .map_err(|error| PyValueError::new_err(error.to_string()))?;
    Ok((input.json, input.oversized))
}

#[pyfunction]
#[pyo3(signature = (value, *, indent=false))]
pub fn dump_json(value: &Bound<'_, PyAny>, indent: bool) -> PyResult<Vec<u8>> {
    let mut json = Vec::new();
    if indent {
        write_value(&mut json, &mut PrettyFormatter::new(), value, 0)?;
    } else {
        write_value(&mut json, &mut CompactFormatter, value, 0)?;
    }
    Ok(json)
}

#[pyfunction]
pub fn digest(text: &Bound<'_, PyString>) -> String {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(text.to_string_lossy().as_bytes()))
}

fn read_value<'py>(py: Python<'py>, reader: &mut Reader) -> PyResult<Bound<'py, PyAny>> {
    match reader.kind() {
        Kind::Object => {
            let dict = PyDict::new(py);
            reader
                .object(|reader, key| dict.set_item(Text(key).decode(), read_value(py, reader)?))?;
            Ok(dict.into_any())
        }
        Kind::Array => {
            let list = PyList::empty(py);
            reader.array(|reader| list.append(read_value(py, reader)?))?;
            Ok(list.into_any())
        }
        Kind::String => reader.string()?.decode().into_bound_py_any(py),
        Kind::Word => match &*String::from_utf8_lossy(reader.word()?) {
            "null" => Ok(py.None().into_bound(py)),
            "true" => true.into_bound_py_any(py),
            "false" => false.into_bound_py_any(py),
            number => match (number.parse::<i64>(), number.parse::<i128>()) {
                (Ok(small), _) => small.into_bound_py_any(py),
                (_, Ok(large)) => large.into_bound_py_any(py),
                _ => number.parse::<f64>()?.into_bound_py_any(py),
            },
        },
    }
}

fn write_value(
    json: &mut Vec<u8>,
    layout: &mut impl Formatter,
    value: &Bound<'_, PyAny>,
    depth: u32,
) -> PyResult<()> {
    let plain = |error: serde_json::Error| PyValueError::new_err(error.to_string());
    if depth > MAX_DEPTH {
        return Err(PyValueError::new_err("nested too deeply"));
    } else if let Ok(text) = value.cast::<PyString>() {
        serde_json::to_writer(json, &text.to_string_lossy()).map_err(plain)?;
    } else if value.is_none() || value.is_instance_of::<PyBool>() {
        serde_json::to_writer(json, &value.extract::<Option<bool>>()?).map_err(plain)?;
    } else if value.is_instance_of::<PyInt>() {
        serde_json::to_writer(json, &value.extract::<i128>()?).map_err(plain)?;
    } else if value.is_instance_of::<PyFloat>() {
        serde_json::to_writer(json, &value.extract::<f64>()?).map_err(plain)?;
    } else if let Ok(dict) = value.cast::<PyDict>() {
        layout.begin_object(json)?;
        for (index, (key, member)) in dict.iter().enumerate() {
            layout.begin_object_key(json, index == 0)?;
            write_value(json, layout, key.str()?.as_any(), depth)?;
            layout.begin_object_value(json)?;
            write_value(json, layout, &member, depth + 1)?;
            layout.end_object_value(json)?;
        }
        layout.end_object(json)?;
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        layout.begin_array(json)?;
        for (index, item) in value.try_iter()?.enumerate() {
            layout.begin_array_value(json, index == 0)?;
            write_value(json, layout, &item?, depth + 1)?;
            layout.end_array_value(json)?;
        }
        layout.end_array(json)?;
    } else {
        return Err(PyTypeError::new_err(format!("{} has no JSON form", value.get_type())));
    }
    Ok(())
}
