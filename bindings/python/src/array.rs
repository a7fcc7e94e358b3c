//! The rows of a NumPy array or CPU tensor, without a copy.
//!
//! The buffer protocol would cost as much as a whole step, so this reads NumPy's array struct. The fields read here
//! have the same layout in NumPy 1 and 2.

use std::ffi::{c_char, c_int, c_long};
use std::marker::PhantomData;
use std::ops::Range;

use pyo3::exceptions::{PyIndexError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;
use pyo3::{ffi, intern};

/// The start of `PyArrayObject_fields`.
#[repr(C)]
struct RawArray {
    object: ffi::PyObject,
    data: *mut u8,
    rank: c_int,
    shape: *const isize,
    strides: *const isize,
    base: *mut ffi::PyObject,
    dtype: *const RawDtype,
    flags: c_int,
}

/// The start of `PyArray_Descr`.
#[repr(C)]
struct RawDtype {
    object: ffi::PyObject,
    scalar_type: *mut ffi::PyTypeObject,
    kind: c_char,
    code: u8,
    byte_order: u8,
}

const ALIGNED: c_int = 0x100;
const WRITEABLE: c_int = 0x400;
const SWAPPED: u8 = if cfg!(target_endian = "little") { b'>' } else { b'<' };

/// A type in which any bits are valid, with the NumPy type codes that have its size.
pub trait Element {
    const CODES: &[u8];
    const NAME: &str;
}

macro_rules! elements {
    ($($type:ty: $codes:expr, $name:literal;)*) => {$(
        impl Element for $type {
            const CODES: &[u8] = $codes;
            const NAME: &str = $name;
        }
    )*};
}
elements! {
    u32: if size_of::<c_long>() == 4 { b"iIlL" } else { b"iI" }, "int32";
    f64: b"d", "float64";
    f32: b"f", "float32";
    half::f16: b"e", "float16";
    // NumPy has no bfloat16, so such a tensor is passed as a view of its bits.
    half::bf16: b"h", "int16";
}

/// A NumPy array, and the name of the argument that it came from.
pub struct Array<'py> {
    object: Bound<'py, PyAny>,
    name: &'static str,
}

/// An array's rows, checked to be contiguous, aligned, apart from each other and of type `T`.
pub struct Rows<'a, T> {
    data: *mut u8,
    stride: isize,
    name: &'static str,
    pub count: usize,
    pub width: usize,
    array: PhantomData<&'a T>,
}

impl<'py> Array<'py> {
    #[inline]
    pub fn new(value: &Bound<'py, PyAny>, name: &'static str) -> PyResult<Self> {
        static NDARRAY: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let ndarray = NDARRAY.import(value.py(), "numpy", "ndarray")?;
        if value.is_exact_instance(ndarray) {
            return Ok(Self { object: value.clone(), name });
        }
        Self::from_other(value, ndarray, name)
    }

    fn from_other(value: &Bound<'py, PyAny>, ndarray: &Bound<'py, PyType>, name: &'static str) -> PyResult<Self> {
        let object = match value.getattr_opt(intern!(value.py(), "numpy"))? {
            Some(view_tensor) => view_tensor.call0()?,
            None => value.clone(),
        };
        // The type itself is asked, because `isinstance` believes an object's `__class__` attribute.
        if !object.get_type().is_subclass(ndarray)? {
            let found = value.get_type().name()?;
            return Err(PyTypeError::new_err(format!("{name} must be a NumPy array or a CPU tensor, not {found}")));
        }
        Ok(Self { object, name })
    }

    fn raw(&self) -> (&RawArray, &RawDtype) {
        // SAFETY: `new` checked that the object is an ndarray, which always has a dtype, and `self` keeps it alive.
        unsafe {
            let array = &*self.object.as_ptr().cast::<RawArray>();
            (array, &*array.dtype)
        }
    }

    pub fn holds<T: Element>(&self) -> bool {
        let (_, dtype) = self.raw();
        T::CODES.contains(&dtype.code) && dtype.byte_order != SWAPPED
    }

    /// A one-dimensional array counts as one row.
    #[inline]
    pub fn rows<T: Element>(&self) -> PyResult<Rows<'_, T>> {
        if !self.holds::<T>() {
            return Err(self.wrong_dtype(T::NAME));
        }
        let (array, _) = self.raw();
        // SAFETY: `shape` and `strides` each hold `rank` values.
        let axis = |index| unsafe { (*array.shape.add(index) as usize, *array.strides.add(index)) };
        let ((count, stride), (width, step)) = match array.rank {
            1 => ((1, 0), axis(0)),
            2 => (axis(0), axis(1)),
            _ => return Err(self.unusable("have one or two dimensions")),
        };
        let contiguous = width <= 1 || count == 0 || step == size_of::<T>() as isize;
        let apart = count <= 1 || stride.unsigned_abs() >= width * size_of::<T>();
        if !contiguous || !apart || array.flags & ALIGNED == 0 || width == 0 {
            return Err(self.unusable("have rows that are contiguous, aligned, not empty and not overlapping"));
        }
        Ok(Rows { data: array.data, stride, name: self.name, count, width, array: PhantomData })
    }

    #[inline]
    pub fn writable_rows<T: Element>(&self) -> PyResult<Rows<'_, T>> {
        if self.raw().0.flags & WRITEABLE == 0 { Err(self.unusable("be writable")) } else { self.rows() }
    }

    #[cold]
    pub fn wrong_dtype(&self, expected: &str) -> PyErr {
        let found = self.object.getattr("dtype").map(|dtype| dtype.to_string()).unwrap_or_default();
        PyTypeError::new_err(format!("{} must have dtype {expected}, not {found}", self.name))
    }

    #[cold]
    fn unusable(&self, rule: &str) -> PyErr {
        PyValueError::new_err(format!("{} must {rule}", self.name))
    }
}

impl<T> Rows<'_, T> {
    /// Row `index`, valid for as long as the array lives.
    #[inline]
    pub fn row(&self, index: isize) -> PyResult<*mut [T]> {
        if index as usize >= self.count {
            let Self { name, count, .. } = self;
            return Err(PyIndexError::new_err(format!("row {index} is outside {name}, which has {count} rows")));
        }
        Ok(std::ptr::slice_from_raw_parts_mut(self.data.wrapping_offset(index * self.stride).cast(), self.width))
    }

    /// The rows named by `indices`, each at most once, or else the first `count`.
    pub fn select(&self, indices: Option<&[isize]>, count: usize) -> PyResult<Vec<*mut [T]>> {
        let Some(indices) = indices else { return (0..count as isize).map(|index| self.row(index)).collect() };
        let mut sorted = indices.to_vec();
        sorted.sort_unstable();
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(PyValueError::new_err(format!("indices names row {} twice", pair[0])));
        }
        indices.iter().map(|&index| self.row(index)).collect()
    }

    /// The addresses from the lowest row to the end of the highest.
    pub fn span(&self) -> Range<usize> {
        let first = self.data.addr();
        let last = first.wrapping_add_signed(self.count.saturating_sub(1) as isize * self.stride);
        first.min(last)..first.max(last) + self.width * size_of::<T>()
    }
}
