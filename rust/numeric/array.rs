//! Serialises vectors and matrices as a shape and raw bytes, which a binding need not parse.

use faer::{Mat, MatMut};
use serde::ser::{Serialize, SerializeStruct, Serializer};

pub trait Array {
    /// The shape, and the values row by row in the machine's byte order. `None` for no array.
    fn shape_and_bytes(&self) -> Option<(Vec<usize>, Vec<u8>)>;
}

fn bytes(values: &[f64]) -> Vec<u8> {
    let words: Vec<[u8; 8]> = values.iter().map(|x| x.to_ne_bytes()).collect();
    words.into_flattened()
}

impl Array for Vec<f64> {
    fn shape_and_bytes(&self) -> Option<(Vec<usize>, Vec<u8>)> {
        Some((vec![self.len()], bytes(self)))
    }
}

impl Array for Mat<f64> {
    fn shape_and_bytes(&self) -> Option<(Vec<usize>, Vec<u8>)> {
        let (rows, columns) = self.shape();
        let mut values = vec![0.0; rows * columns];
        MatMut::from_row_major_slice_mut(&mut values, rows, columns).copy_from(self);
        Some((vec![rows, columns], bytes(&values)))
    }
}

impl<T: Array> Array for Option<T> {
    fn shape_and_bytes(&self) -> Option<(Vec<usize>, Vec<u8>)> {
        self.as_ref()?.shape_and_bytes()
    }
}

struct Bytes(Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

/// For `#[serde(with = "array")]`.
pub fn serialize<S: Serializer>(array: &impl Array, serializer: S) -> Result<S::Ok, S::Error> {
    let Some((shape, bytes)) = array.shape_and_bytes() else {
        return serializer.serialize_none();
    };
    let mut fields = serializer.serialize_struct("Array", 2)?;
    fields.serialize_field("shape", &shape)?;
    fields.serialize_field("bytes", &Bytes(bytes))?;
    fields.end()
}
