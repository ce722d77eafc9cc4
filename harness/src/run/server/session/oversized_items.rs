//! Removes the items that exceed a limit from a page of a list, so that the other items can still
//! be checked.

use bytes::Bytes;
use mcproof_wire::jsonrpc::raw_json::{MAX_PARSED_BYTES, estimate_parsed_bytes};
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::{RawJson, RawObject};
use serde_json::Value;

use super::correlator::ResponseCorrelator;
use crate::transcript::{OversizedItem, Transcript};

const MAX_ITEM_BYTES: usize = MAX_PARSED_BYTES / 2;

/// If `frame` is the response to a list request and can be parsed without some of its items,
/// records those items in `transcript` and returns the frame without them.
pub fn remove_oversized_items(
    transcript: &mut Transcript,
    correlator: &ResponseCorrelator,
    frame: &Bytes,
) -> Option<Bytes> {
    let envelope = RawObject::parse(frame).ok()?;
    let exchange = correlator.find_exchange(envelope.get("id")?.as_text())?;
    let list = ListKind::from_method(transcript.exchanges[exchange].method())?;
    let result = envelope.get_object("result")?;
    let items = result.get(list.field)?.to_array()?;

    let mut readable_items = Vec::new();
    let mut oversized_items = Vec::new();
    for item in items {
        match find_exceeded_limit(&item) {
            None => readable_items.push(item),
            Some(limit) => {
                let name = item.get(list.key).and_then(|name| name.parse_as().ok());
                oversized_items.push(OversizedItem {
                    exchange,
                    name,
                    limit_description: limit,
                });
            }
        }
    }

    let reduced = RawJson::from(envelope.with(
        "result",
        result.with(list.field, RawJson::from_items(readable_items)),
    ));
    let is_readable = estimate_parsed_bytes(reduced.as_bytes()) <= MAX_PARSED_BYTES
        && reduced.parse_as::<Value>().is_ok();
    if oversized_items.is_empty() || !is_readable {
        return None;
    }
    transcript.oversized_items.extend(oversized_items);
    Some(reduced.as_bytes().clone())
}

fn find_exceeded_limit(item: &RawJson) -> Option<String> {
    if estimate_parsed_bytes(item.as_bytes()) > MAX_ITEM_BYTES {
        return Some(format!(
            "an item that would take over {} MiB once parsed",
            MAX_ITEM_BYTES >> 20
        ));
    }

    // The item is nested three levels deep in its message, and those levels count against the
    // parser's depth limit.
    let nested = format!("[[[{}]]]", item.as_text());
    let error = serde_json::from_str::<Value>(&nested).err()?;
    Some(format!("an item that a JSON parser refuses ({error})"))
}
