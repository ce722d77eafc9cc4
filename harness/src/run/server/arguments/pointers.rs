//! Builds JSON pointers, and edits values through them.

use serde_json::Value;

pub fn join_pointer(pointer: &str, segment: &str) -> String {
    if segment.contains(['~', '/']) {
        return format!(
            "{pointer}/{}",
            segment.replace('~', "~0").replace('/', "~1")
        );
    }
    [pointer, "/", segment].concat()
}

pub fn unescape_segment(segment: &str) -> String {
    segment.replace("~1", "/").replace("~0", "~")
}

/// Returns whether `pointer` is `ancestor`, or points into it.
pub fn is_within(pointer: &str, ancestor: &str) -> bool {
    pointer
        .strip_prefix(ancestor)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Returns a copy of `document` that has `value` at `pointer`, or no value there if it is `None`.
pub fn replace_value(document: &Value, pointer: &str, value: Option<Value>) -> Option<Value> {
    let (parent_pointer, segment) = pointer.rsplit_once('/')?;
    let mut document = document.clone();

    match (document.pointer_mut(parent_pointer)?, value) {
        (Value::Object(members), Some(value)) => {
            members.insert(unescape_segment(segment), value);
        }
        (Value::Object(members), None) => {
            members.shift_remove(&unescape_segment(segment));
        }
        (Value::Array(items), value) => {
            let index = segment
                .parse::<usize>()
                .ok()
                .filter(|index| *index < items.len())?;
            items.splice(index..=index, value);
        }
        _ => return None,
    }
    Some(document)
}

/// Returns the pointers at which `value` differs from `base`. An array differs as a whole.
pub fn list_differences(base: &Value, value: &Value, pointer: &str) -> Vec<String> {
    let (Value::Object(base_members), Value::Object(members)) = (base, value) else {
        return Vec::from_iter((base != value).then(|| pointer.into()));
    };

    let mut differences = Vec::new();
    for (name, member) in members {
        match base_members.get(name) {
            Some(base_member) if base_member == member => {}
            Some(base_member) => {
                let pointer = join_pointer(pointer, name);
                differences.extend(list_differences(base_member, member, &pointer));
            }
            None => differences.push(join_pointer(pointer, name)),
        }
    }

    let removed_names = base_members
        .keys()
        .filter(|name| !members.contains_key(*name));
    differences.extend(removed_names.map(|name| join_pointer(pointer, name)));
    differences
}
