//! A factor's level codes, kept in the integer type in which they came.

use std::sync::Arc;

use crate::numeric::linalg::gather;

#[derive(Debug, Clone)]
pub enum Codes {
    /// pandas holds the codes of a factor with few levels as bytes, which are kept as they are.
    Narrow(Arc<Vec<i8>>),
    Wide(Arc<Vec<u16>>),
}

impl From<Vec<u16>> for Codes {
    fn from(codes: Vec<u16>) -> Self {
        Self::Wide(Arc::new(codes))
    }
}

impl Codes {
    pub fn rows(&self) -> usize {
        match self {
            Self::Narrow(codes) => codes.len(),
            Self::Wide(codes) => codes.len(),
        }
    }

    #[inline]
    pub fn at(&self, row: usize) -> u16 {
        match self {
            Self::Narrow(codes) => codes[row] as u16,
            Self::Wide(codes) => codes[row],
        }
    }

    /// The greatest code. A negative code counts as a huge one.
    pub fn top(&self) -> u16 {
        crate::vectorized!(match self {
            Self::Narrow(codes) => codes.iter().fold(0, |top, &code| (code as u16).max(top)),
            Self::Wide(codes) => codes.iter().fold(0, |top, &code| code.max(top)),
        })
    }

    /// Calls `change` with each row's entry of `out` and its code.
    #[inline(always)]
    pub fn update<T>(&self, out: &mut [T], change: impl Fn(&mut T, u16)) {
        crate::vectorized!(match self {
            Self::Narrow(codes) =>
                (out.iter_mut().zip(codes.iter())).for_each(|(out, &code)| change(out, code as u16)),
            Self::Wide(codes) =>
                (out.iter_mut().zip(codes.iter())).for_each(|(out, &code)| change(out, code)),
        })
    }

    pub fn widened(&self) -> Arc<Vec<u16>> {
        match self {
            Self::Narrow(codes) => Arc::new(codes.iter().map(|&code| code as u16).collect()),
            Self::Wide(codes) => codes.clone(),
        }
    }

    pub fn take(&self, rows: &[usize]) -> Self {
        match self {
            Self::Narrow(codes) => Self::Narrow(gather(codes, rows).into()),
            Self::Wide(codes) => gather(codes, rows).into(),
        }
    }
}
