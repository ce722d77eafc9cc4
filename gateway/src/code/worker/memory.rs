//! The engine's allocator. It ends the process at the memory limit, because the engine's built-in
//! limit only throws an error that a script can catch.

use std::cell::Cell;

use rquickjs::allocator::{Allocator, RustAllocator};

use crate::code::message::OUT_OF_MEMORY_EXIT_CODE;

/// An estimate of the bookkeeping that the underlying allocators add to each block.
const BLOCK_OVERHEAD_BYTES: usize = 16;

thread_local! {
    static LIMIT: Cell<usize> = const { Cell::new(usize::MAX) };
    static PEAK: Cell<usize> = const { Cell::new(0) };
}

/// Sets the memory limit, until the next [`LimitedAllocator`] is created.
pub fn set_limit(bytes: usize) {
    LIMIT.set(bytes);
}

/// Returns the highest memory use of any engine on this thread.
pub fn get_peak_bytes() -> usize {
    PEAK.get()
}

pub struct LimitedAllocator {
    used_bytes: usize,
}

impl LimitedAllocator {
    pub fn new() -> Self {
        set_limit(usize::MAX);
        Self { used_bytes: 0 }
    }

    fn allocate_or_exit(&mut self, size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
        let block = if self.used_bytes.saturating_add(size) > LIMIT.get() {
            std::ptr::null_mut()
        } else {
            allocate()
        };
        if block.is_null() {
            std::process::exit(OUT_OF_MEMORY_EXIT_CODE);
        }
        // SAFETY: `allocate` has just returned the block from `RustAllocator`.
        self.used_bytes += unsafe { RustAllocator::usable_size(block) } + BLOCK_OVERHEAD_BYTES;
        PEAK.set(PEAK.get().max(self.used_bytes));
        block
    }

    /// `block` must have come from [`Self::allocate_or_exit`].
    unsafe fn record_release(&mut self, block: *mut u8) {
        self.used_bytes -= unsafe { RustAllocator::usable_size(block) } + BLOCK_OVERHEAD_BYTES;
    }
}

// SAFETY: every block comes from `RustAllocator` and goes back to it unchanged.
unsafe impl Allocator for LimitedAllocator {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.allocate_or_exit(size, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let size = count.saturating_mul(size).max(1);
        self.allocate_or_exit(size, || RustAllocator.calloc(1, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        unsafe {
            self.record_release(block);
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        unsafe { self.record_release(block) };
        self.allocate_or_exit(size, || unsafe { RustAllocator.realloc(block, size) })
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        unsafe { RustAllocator::usable_size(block) }
    }
}
