//! Edits parts of raw JSON, and keeps the bytes of the other parts.
//!
//! Each `edit_*` function and its `edit` callback return `None` for "unchanged".

use mcproof_wire::{RawJson, RawObject};

/// Removes `keys` from the `_meta` of `object`. Removes `_meta` too if that leaves it empty.
pub fn remove_meta(object: &mut RawObject, keys: &[&str]) {
    let Some(mut metadata) = object.get_object("_meta") else {
        return;
    };
    let mut is_changed = false;
    for key in keys {
        is_changed |= metadata.remove(key).is_some();
    }
    if !is_changed {
        return;
    }

    if metadata.is_empty() {
        object.remove("_meta");
    } else {
        object.set("_meta", metadata);
    }
}

/// Applies `edit` to each item of `array`.
pub(super) fn edit_items(
    array: &RawJson,
    edit: impl Fn(&RawJson) -> Option<RawJson>,
) -> Option<RawJson> {
    let mut items = array.to_array()?;
    let mut is_changed = false;
    for item in &mut items {
        if let Some(new_item) = edit(item) {
            *item = new_item;
            is_changed = true;
        }
    }
    is_changed.then(|| RawJson::from_items(items))
}

/// Applies `edit` to the member `key` of `object`.
pub(super) fn edit_member(
    object: &RawJson,
    key: &str,
    edit: impl FnOnce(&RawJson) -> Option<RawJson>,
) -> Option<RawJson> {
    let mut members = object.to_object()?;
    let is_changed = members.update_member(key, edit);
    is_changed.then(|| members.into())
}

/// Applies `edit` to each member of `object`.
pub(super) fn edit_values(
    object: &RawJson,
    edit: impl Fn(&RawJson) -> Option<RawJson>,
) -> Option<RawJson> {
    let mut members = object.to_object()?;
    let is_changed = members.update_values(edit);
    is_changed.then(|| members.into())
}
