//! Merges the JSON patches of client checks into the mock server's messages.

use serde_json::Value;

/// Merges `patch` into `target`. Objects merge recursively, `$absent` removes a member, and any
/// other value replaces.
pub fn merge_patch(target: &mut Value, patch: &Value) {
    let (Value::Object(members), Value::Object(member_patches)) = (&mut *target, patch) else {
        return target.clone_from(patch);
    };
    for (key, member_patch) in member_patches {
        if member_patch == "$absent" {
            members.shift_remove(key);
        } else {
            merge_patch(members.entry(key).or_insert(Value::Null), member_patch);
        }
    }
}
