//! Follows the cursors of a paginated list, and detects a list that never ends.

use std::collections::HashSet;

use mcproof_wire::protocol::method::ListKind;
use serde_json::Value;

use crate::transcript::get_array_items;

/// The limit on consecutive pages that have no new item.
const MAX_PAGES_WITHOUT_NEW_ITEMS: usize = 50;

pub fn get_next_cursor(page: &Value) -> Option<&str> {
    page["nextCursor"].as_str()
}

/// Tracks the pages of one list. `evaluate` replays the recorded pages through it to find out why
/// the run stopped.
#[derive(Default)]
pub struct CursorTracker {
    cursors: HashSet<String>,
    item_keys: HashSet<String>,
    pages_without_new_items: usize,
    pub is_endless: bool,
}

impl CursorTracker {
    /// Returns the cursor to request after `page`, or `None` if the list has ended or is endless.
    pub fn record_page<'a>(&mut self, list: ListKind, page: &'a Value) -> Option<&'a str> {
        let previous_item_count = self.item_keys.len();
        self.item_keys.extend(
            get_array_items(&page[list.field])
                .iter()
                .map(|item| item[list.key].to_string()),
        );
        let has_new_items = self.item_keys.len() > previous_item_count;
        self.pages_without_new_items = if has_new_items {
            0
        } else {
            self.pages_without_new_items + 1
        };

        let cursor = get_next_cursor(page)?;
        // A server may keep the list offset in its own state and repeat one cursor, as long as it
        // returns new items.
        let is_repeated_cursor = !self.cursors.insert(cursor.into());
        self.is_endless = (is_repeated_cursor && !has_new_items)
            || self.pages_without_new_items > MAX_PAGES_WITHOUT_NEW_ITEMS;
        (!self.is_endless).then_some(cursor)
    }
}
