//! Translates a tool's descriptor for the client that lists it.

use mcproof_wire::{RawJson, RawObject, Revision};
use serde_json::json;

use super::edit::{edit_member, edit_values, remove_meta};
use super::result::WRAPPER_KEY;
use crate::cache::ListItem;

/// Returns the descriptor of `tool` for a client of `revision`, renamed to `new_name` if that is
/// given.
pub fn translate_descriptor(
    tool: &ListItem,
    new_name: Option<&str>,
    revision: Revision,
) -> RawJson {
    // The text search avoids parsing most descriptors.
    let may_have_boolean_schema = || {
        ["true", "false"]
            .iter()
            .any(|literal| tool.descriptor.as_text().contains(literal))
    };
    let is_legacy = !revision.is_modern();
    let may_change = new_name.is_some()
        || tool.is_task_only
        || (is_legacy && (tool.has_non_object_output || may_have_boolean_schema()));
    if !may_change {
        return tool.descriptor.clone();
    }

    let mut members = tool.descriptor.to_object().unwrap_or_default();
    let mut is_changed = false;
    if let Some(name) = new_name {
        members.set("name", RawJson::from_value(name));
        is_changed = true;
    }
    if tool.is_task_only {
        // The gateway waits for the task, so its clients can call the tool normally.
        let make_optional = |execution: &RawJson| {
            edit_member(execution, "taskSupport", |_| {
                Some(RawJson::from_value("optional"))
            })
        };
        is_changed |= members.update_member("execution", make_optional);
    }
    if is_legacy {
        if tool.has_non_object_output {
            is_changed |= members.update_member("outputSchema", wrap_output_schema);
        }
        for key in ["inputSchema", "outputSchema"] {
            is_changed |= members.update_member(key, convert_boolean_properties);
        }
    }

    if is_changed {
        members.into()
    } else {
        tool.descriptor.clone()
    }
}

/// Turns the `descriptor` of an App's tool into that of an ordinary tool.
pub fn remove_app_meta(descriptor: &RawJson) -> RawJson {
    let mut members = descriptor.to_object().unwrap_or_default();
    remove_meta(&mut members, &["ui", "ui/resourceUri"]);
    members.into()
}

/// Converts the boolean property schemas in `schema` to objects, because legacy revisions accept
/// only objects.
fn convert_boolean_properties(schema: &RawJson) -> Option<RawJson> {
    let convert_property = |property: &RawJson| {
        let allows_any_value: bool = property.parse_as().ok()?;
        Some(if allows_any_value {
            RawJson::EMPTY_OBJECT
        } else {
            json!({"not": {}}).into()
        })
    };
    edit_member(schema, "properties", |properties| {
        edit_values(properties, convert_property)
    })
}

/// Returns an object schema whose only property has `schema`. Legacy revisions require the output
/// to be an object.
fn wrap_output_schema(schema: &RawJson) -> Option<RawJson> {
    let mut inner_schema = schema.to_object()?;
    // With an `$id`, references such as `#/$defs/a` still resolve inside the inner schema.
    if schema.as_text().contains("\"$ref\"") && inner_schema.get("$id").is_none() {
        inner_schema.set("$id", RawJson::from_value("urn:mcproof:output"));
    }

    let mut wrapper = RawObject::default();
    if let Some(dialect) = inner_schema.remove("$schema") {
        wrapper.set("$schema", dialect);
    }
    wrapper.set("type", RawJson::from_value("object"));
    wrapper.set(
        "properties",
        RawObject::default().with(WRAPPER_KEY, inner_schema),
    );
    wrapper.set("required", RawJson::from_value(&[WRAPPER_KEY]));
    Some(wrapper.into())
}
