//! Limits the number of items that the exploration uses, and the time that it spends on each kind
//! of item.

use tokio::time::Instant;

use crate::run::server::context::CellContext;
use crate::transcript::Cause;

/// The limit on the tools, on the prompts and on the resources that are used.
pub const MAX_EXPLORED_ITEMS: usize = 200;
/// The time budget for one kind of item is the request timeout multiplied by this factor.
const TIME_BUDGET_FACTOR: u32 = 60;

/// Returns the first `max_count` of `items`. If there are more, adds a note that names them by the
/// plural `item_kind`.
pub fn limit_items<'a, T>(
    cell: &CellContext<'_>,
    item_kind: &str,
    items: &'a [T],
    max_count: usize,
) -> &'a [T] {
    if items.len() <= max_count {
        return items;
    }
    cell.add_note(format!(
        "Only the first {max_count} of {} {item_kind} were used.",
        items.len()
    ));
    &items[..max_count]
}

pub struct TimeBudget<'a> {
    cell: &'a CellContext<'a>,
    /// A plural noun for messages, such as "tools".
    item_kind: &'static str,
    deadline: Instant,
}

impl<'a> TimeBudget<'a> {
    pub fn new(cell: &'a CellContext<'a>, item_kind: &'static str) -> Self {
        Self {
            cell,
            item_kind,
            deadline: Instant::now() + cell.run.settings.timeout * TIME_BUDGET_FACTOR,
        }
    }

    /// Returns whether there is time to start another item. If there is not, it records a coverage
    /// gap.
    pub fn try_start_item(&self) -> bool {
        let has_time = Instant::now() <= self.deadline;
        if !has_time {
            let message = format!(
                "some {} were not tried within {TIME_BUDGET_FACTOR} times --timeout",
                self.item_kind
            );
            self.cell
                .record_gap(&[], Cause::Timeout.with_message(message));
        }
        has_time
    }
}
