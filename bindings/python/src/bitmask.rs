//! Operations on a whole batch's bitmask.

use half::{bf16, f16};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::array::{Array, Element};
use crate::errors::matcher_error;
use crate::matcher::Matcher;

/// Fills one row of `bitmask` for each matcher, on several threads when that pays. `None` allows every token.
#[pyfunction]
#[pyo3(signature = (matchers, bitmask, indices = None))]
pub fn fill_bitmasks(
    matchers: Vec<Option<Bound<'_, Matcher>>>,
    bitmask: &Bound<'_, PyAny>,
    indices: Option<Vec<isize>>,
) -> PyResult<()> {
    let array = Array::new(bitmask, "bitmask")?;
    let rows = array.writable_rows::<u32>()?.select(indices.as_deref(), matchers.len())?;
    if rows.len() != matchers.len() {
        return Err(PyValueError::new_err(format!("{} indices for {} matchers", rows.len(), matchers.len())));
    }
    let mut locked = Vec::with_capacity(matchers.len());
    for matcher in &matchers {
        locked.push(matcher.as_ref().map(|matcher| matcher.get().lock()).transpose()?);
    }
    let mut batch = Vec::with_capacity(rows.len());
    for (matcher, row) in locked.iter_mut().zip(rows) {
        // SAFETY: the rows are writable and distinct, and `array` outlives the slices.
        let row = unsafe { &mut *row };
        match matcher {
            Some(matcher) => batch.push((&mut **matcher, row)),
            None => row.fill(u32::MAX),
        }
    }
    bitmask.py().detach(|| logitgate::fill_bitmasks(&mut batch)).map_err(matcher_error)
}

/// The CPU half of `logitgate.apply_bitmask`.
#[pyfunction]
#[pyo3(signature = (logits, bitmask, indices, bfloat16 = false))]
pub fn apply_bitmask(
    logits: &Bound<'_, PyAny>,
    bitmask: &Bound<'_, PyAny>,
    indices: Option<Vec<isize>>,
    bfloat16: bool,
) -> PyResult<()> {
    let py = logits.py();
    let (logits, bitmask) = (Array::new(logits, "logits")?, Array::new(bitmask, "bitmask")?);
    let apply = match () {
        _ if bfloat16 => apply::<bf16>,
        _ if logits.holds::<f32>() => apply::<f32>,
        _ if logits.holds::<f16>() => apply::<f16>,
        _ if logits.holds::<f64>() => apply::<f64>,
        _ => return Err(logits.wrong_dtype("float16, bfloat16, float32 or float64")),
    };
    apply(py, &logits, &bitmask, indices.as_deref())
}

fn apply<T: Element + logitgate::Logit + Send>(
    py: Python<'_>,
    logits: &Array,
    bitmask: &Array,
    indices: Option<&[isize]>,
) -> PyResult<()> {
    let (logits, bitmask) = (logits.writable_rows::<T>()?, bitmask.rows::<u32>()?);
    if logits.span().start < bitmask.span().end && bitmask.span().start < logits.span().end {
        return Err(PyValueError::new_err("logits and bitmask must not share memory"));
    }
    let rows = logits.select(indices, logits.count)?.into_iter().zip(bitmask.select(indices, logits.count)?);
    // SAFETY: the rows of logits are writable, distinct and apart from the bitmask, and both arrays outlive the slices.
    let rows: Vec<_> = rows.map(|(logits, mask)| unsafe { (&mut *logits, &*mask) }).collect();
    let one_step = rows.len() == 1;
    let apply_all = || rows.into_iter().for_each(|(logits, mask)| logitgate::apply_bitmask(logits, mask));
    // Taking the GIL back can cost far more than one row does.
    if one_step {
        apply_all()
    } else {
        py.detach(apply_all)
    }
    Ok(())
}
