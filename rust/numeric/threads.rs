//! Parallel loops and interruption.
//!
//! Work is cut into pieces that depend on the data alone and is summed in order, so the number of
//! threads never changes a result.

use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use rayon::prelude::*;

use crate::{Error, Result};

/// Rows in one piece of a parallel pass.
pub const CHUNK: usize = 8192;
/// Rows of a piece that are handled at a time, so that their values stay in the nearest caches.
pub const BLOCK: usize = 2048;
/// Below about this many operations, waking a thread costs more than it saves.
const WORTH_SHARING: usize = 100_000;
/// The passes are bound by memory, so more threads than this only add start-up time.
const DEFAULT_THREADS: usize = 8;
/// A fit of more rows than this keeps every thread busy by itself.
const LARGE_FIT: usize = 2_000_000;

thread_local! {
    static STOP: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() };
    /// Set inside [`map_fits`], whose tasks already keep every thread busy.
    static ALONE: Cell<bool> = const { Cell::new(false) };
}

/// The threads of one computation. Owning them per call keeps `fork` and concurrent callers safe.
pub struct Workers {
    pub pool: rayon::ThreadPool,
    stop: Arc<AtomicBool>,
}

impl Workers {
    /// As many as `RAYON_NUM_THREADS` says if it is set, and otherwise as the machine has cores.
    pub fn new() -> Result<Self> {
        // Counting them reads several files, which a small fit would notice.
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        let cores = *CORES;
        let count = std::env::var_os("RAYON_NUM_THREADS").map_or(cores.min(DEFAULT_THREADS), |_| 0);
        let stop = Arc::new(AtomicBool::new(false));
        let flag = stop.clone();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .start_handler(move |_| STOP.with(|stop| drop(stop.set(flag.clone()))))
            .build()
            .map_err(|cause| Error::Input(format!("could not start threads: {cause}")))?;
        Ok(Self { pool, stop })
    }

    /// Makes every later [`checkpoint`] on these threads fail.
    pub fn interrupt(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}

/// Fails if the user has interrupted the computation. Every long loop calls it.
pub fn checkpoint() -> Result<()> {
    match STOP.with(|stop| stop.get().is_some_and(|flag| flag.load(Ordering::Relaxed))) {
        true => Err(Error::Interrupted),
        false => Ok(()),
    }
}

fn is_worth_sharing(work: usize) -> bool {
    work >= WORTH_SHARING && rayon::current_thread_index().is_some() && !ALONE.get()
}

/// Applies `task` to each item, in parallel if `work`, a rough count of operations, is large.
pub fn map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: usize,
    task: impl Fn(I) -> T + Sync + Send,
) -> Vec<T> {
    if is_worth_sharing(work) {
        let items: Vec<I> = items.into_iter().collect();
        items.into_par_iter().map(task).collect()
    } else {
        items.into_iter().map(task).collect()
    }
}

/// Runs whole fits of `rows` rows: small ones side by side, each on one thread, and large ones in
/// turn, so that memory does not grow with the number of threads.
pub fn map_fits<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    rows: usize,
    task: impl Fn(I) -> Result<T> + Sync + Send,
) -> Result<Vec<T>> {
    let items: Vec<I> = items.into_iter().collect();
    let task = |item| checkpoint().and_then(|()| task(item));
    if items.len() == 1 || rows > LARGE_FIT {
        return items.into_iter().map(task).collect();
    }
    let alone = |item| {
        let before = ALONE.replace(true);
        let result = task(item);
        ALONE.set(before);
        result
    };
    map(items, WORTH_SHARING, alone).into_iter().collect()
}

/// Runs two tasks, side by side if `work` is large.
pub fn join<A: Send, B: Send>(
    work: usize,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if is_worth_sharing(work) {
        rayon::join(first, second)
    } else {
        (first(), second())
    }
}

/// `0..rows` in pieces of `size`.
pub fn pieces(rows: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows)
        .step_by(size)
        .map(move |start| start..rows.min(start + size))
}

/// Some rows in pieces of [`BLOCK`].
pub fn blocks(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    pieces(rows.len(), BLOCK).map(move |own| rows.start + own.start..rows.start + own.end)
}

/// Applies `task` to each chunk of rows, given the operations that one row costs.
pub fn map_chunks<T: Send>(
    rows: usize,
    work_per_row: usize,
    task: impl Fn(Range<usize>) -> T + Sync + Send,
) -> Vec<T> {
    map(pieces(rows, CHUNK), rows * work_per_row, task)
}

/// Lets `task` write each chunk of `out`, given the chunk's first row.
pub fn fill_chunks<V: Send, T: Send>(
    out: &mut [V],
    work_per_row: usize,
    task: impl Fn(usize, &mut [V]) -> T + Sync + Send,
) -> Vec<T> {
    let work = out.len() * work_per_row;
    map(out.chunks_mut(CHUNK).enumerate(), work, |(index, chunk)| {
        task(index * CHUNK, chunk)
    })
}
