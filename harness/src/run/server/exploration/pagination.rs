//! Requests every page of a list, within limits on its pages, size and duration.

use std::rc::Rc;
use std::time::Instant;

use indexmap::IndexMap;
use mcproof_wire::protocol::method::ListKind;
use serde_json::{Value, json};

use crate::mcp_client::CursorTracker;
use crate::run::server::connection::{ConnectionManager, request_with_retry};
use crate::transcript::{Label, get_array_items, iter_offered_lists};

const MAX_PAGES: usize = 2000;
/// The size of a list at which no further page is requested. Each list is fetched and copied
/// several times.
const MAX_LIST_BYTES: usize = 32 << 20;
/// The time limit for a whole list is the request timeout multiplied by this factor.
const LIST_TIMEOUT_FACTOR: u32 = 60;

pub struct ListResult {
    /// The items of all pages, without exact duplicates.
    pub items: Vec<Rc<Value>>,
    pub second_page_cursor: Option<String>,
}

/// Fetches `list`, with `params` in each request. Returns `None` if the first page fails.
pub async fn fetch_list(
    connection: &mut ConnectionManager<'_>,
    label: Label,
    list: ListKind,
    params: Value,
) -> Option<ListResult> {
    let interner = &connection.cell.run.memory.interner;
    let mut items_by_hash = IndexMap::new();
    let mut second_page_cursor = None;
    let mut page_count = 0;

    visit_pages(connection, label, list, params, |page, next_cursor| {
        items_by_hash.extend(
            get_array_items(&page[list.field])
                .iter()
                .map(|item| interner.intern_item(item)),
        );
        if page_count == 0 {
            second_page_cursor = next_cursor.map(String::from);
        }
        page_count += 1;
    })
    .await;

    (page_count > 0).then(|| ListResult {
        items: items_by_hash.into_values().collect(),
        second_page_cursor,
    })
}

/// Returns the items of `list`, or none if it fails.
pub async fn fetch_list_items(
    connection: &mut ConnectionManager<'_>,
    label: Label,
    list: ListKind,
) -> Vec<Rc<Value>> {
    fetch_list(connection, label, list, Value::Null)
        .await
        .map_or_default(|result| result.items)
}

/// Requests each list that the server offers, so that it is in the transcript.
pub async fn record_offered_lists(
    connection: &mut ConnectionManager<'_>,
    handshake_result: &Value,
) {
    for list in iter_offered_lists(handshake_result) {
        record_list(connection, Label::List, list, Value::Null).await;
    }
}

/// Requests `list` only so that it is in the transcript.
pub async fn record_list(
    connection: &mut ConnectionManager<'_>,
    label: Label,
    list: ListKind,
    params: Value,
) {
    visit_pages(connection, label, list, params, |_, _| {}).await;
}

/// Calls `on_page` with each page and the cursor of the next page.
async fn visit_pages(
    connection: &mut ConnectionManager<'_>,
    label: Label,
    list: ListKind,
    mut params: Value,
    mut on_page: impl FnMut(&Value, Option<&str>),
) {
    let cell = connection.cell;
    let deadline = Instant::now() + cell.run.settings.timeout * LIST_TIMEOUT_FACTOR;
    let mut cursor_tracker = CursorTracker::default();
    let mut byte_count = 0;
    let mut page_count = 0;

    while page_count < MAX_PAGES && Instant::now() < deadline {
        page_count += 1;
        let sent = request_with_retry(connection, label.clone(), list.method, params.clone()).await;
        let Some((transcript, exchange)) = sent else {
            return;
        };
        let page = transcript.get_result(exchange);
        if page_count == 1 && !page[list.field].is_array() {
            return;
        }

        let Some(next_cursor) = cursor_tracker.record_page(list, page) else {
            on_page(page, None);
            return;
        };
        byte_count += transcript.get_result_size(exchange);
        if byte_count > MAX_LIST_BYTES {
            cell.record_exceeded_limit(&format!(
                "{} had not ended after {} MiB",
                list.method,
                MAX_LIST_BYTES >> 20
            ));
            return;
        }
        on_page(page, Some(next_cursor));
        params["cursor"] = json!(next_cursor);
    }
    cell.add_note(format!(
        "Only the first {page_count} pages of {} were read.",
        list.method
    ));
}
