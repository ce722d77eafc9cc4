//! Deduplicates large results and list items.
//!
//! A run receives each list and result several times in each revision, and a parsed value takes
//! about ten times the memory of its text.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};

use bytes::Bytes;
use mcproof_wire::jsonrpc::raw_json::{MAX_PARSED_BYTES, estimate_parsed_bytes};
use mcproof_wire::support::memory_budget::MemoryBudget;
use mcproof_wire::{RawJson, RawObject};
use serde_json::Value;

use crate::hash::compute_sha256;
use crate::transcript::LargeResult;

/// The minimum size of a response that is interned. A shorter one is cheaper to parse again.
const MIN_INTERNED_BYTES: usize = 64 * 1024;
/// The maximum size of a result member that the outline keeps. A longer one is replaced by a
/// placeholder.
const MAX_OUTLINE_MEMBER_BYTES: usize = 1024;

/// Holds weak references, keyed by the hash of the JSON text.
#[derive(Debug, Default)]
pub struct ResultInterner {
    results: RefCell<HashMap<String, Weak<LargeResult>>>,
    items: RefCell<HashMap<String, Weak<Value>>>,
}

impl ResultInterner {
    /// Splits a large response into its shared result and an outline: the response with only the
    /// result's short members. Returns `None` for any other frame, and if the result does not fit
    /// in `budget`.
    pub fn intern_result(
        &self,
        frame: &Bytes,
        budget: &MemoryBudget,
    ) -> Option<(RawJson, Rc<LargeResult>)> {
        if frame.len() < MIN_INTERNED_BYTES {
            return None;
        }
        let envelope = RawObject::parse(frame).ok()?;
        let result = envelope.get("result")?.clone();
        let is_plain_response = envelope.iter().count() == 3
            && envelope.get("jsonrpc").is_some()
            && envelope.get("id").is_some();
        if !is_plain_response {
            return None;
        }

        let mut outline = result.to_object()?;
        outline.update_values(|member| {
            (member.as_bytes().len() > MAX_OUTLINE_MEMBER_BYTES).then(|| RawJson::from_value("…"))
        });

        let hash = compute_sha256(result.as_text());
        let existing = self.results.borrow().get(&hash).and_then(Weak::upgrade);
        let shared = existing.or_else(|| parse_large_result(&result, budget))?;
        self.results
            .borrow_mut()
            .insert(hash, Rc::downgrade(&shared));
        Some((envelope.with("result", outline).into(), shared))
    }

    /// Returns the hash of a list item, and its shared copy.
    pub fn intern_item(&self, item: &Value) -> (String, Rc<Value>) {
        let hash = compute_sha256(&item.to_string());
        let mut items = self.items.borrow_mut();
        let shared = items
            .get(&hash)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| Rc::new(item.clone()));
        items.insert(hash.clone(), Rc::downgrade(&shared));
        (hash, shared)
    }
}

fn parse_large_result(result: &RawJson, budget: &MemoryBudget) -> Option<Rc<LargeResult>> {
    let parsed_size = estimate_parsed_bytes(result.as_bytes());
    let mut reservation = budget.create_reservation();
    let is_reserved = parsed_size <= MAX_PARSED_BYTES && reservation.try_grow(parsed_size);
    if !is_reserved {
        return None;
    }

    let value = result.parse_as().ok()?;
    Some(Rc::new(LargeResult {
        value,
        text_size: result.as_bytes().len(),
        _reservation: reservation,
    }))
}
