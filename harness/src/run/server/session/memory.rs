//! The memory budgets that all connections of a run share.

use std::rc::Rc;

use mcproof_wire::support::memory_budget::MemoryBudget;

use super::interner::ResultInterner;

pub const MAX_RETAINED_BYTES: usize = 320 << 20;
const MAX_INBOUND_BYTES: usize = 200 << 20;

#[derive(Clone, Debug)]
pub struct RunMemory {
    /// The budget for transcripts.
    pub retained: MemoryBudget,
    /// The budget for messages that are still arriving.
    pub inbound: MemoryBudget,
    pub interner: Rc<ResultInterner>,
}

impl Default for RunMemory {
    fn default() -> Self {
        Self {
            retained: MemoryBudget::new(MAX_RETAINED_BYTES),
            inbound: MemoryBudget::new(MAX_INBOUND_BYTES),
            interner: Rc::default(),
        }
    }
}
