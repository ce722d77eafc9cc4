//! Translates a server's input request for a client of another revision, and validates the client's
//! response.

use mcproof_wire::protocol::method::Method;
use mcproof_wire::protocol::{meta, shape};
use mcproof_wire::{RawJson, RawObject, Revision, RpcError};
use serde_json::Value;

use super::edit::{edit_items, edit_member, edit_values, remove_meta};

/// An input request uses a feature that the client's revision lacks.
#[derive(Debug, thiserror::Error)]
#[error("the client's revision, {client_revision}, cannot carry its {path}")]
pub struct UnsupportedFieldError {
    client_revision: Revision,
    path: String,
}

/// Translates the `params` of an input request from `server_revision` to `client_revision`.
pub fn translate_params(
    method: &str,
    mut params: RawObject,
    server_revision: Revision,
    client_revision: Revision,
) -> Result<RawJson, UnsupportedFieldError> {
    // The gateway supports neither progress nor tasks for requests to a client.
    remove_meta(&mut params, &[meta::PROGRESS_TOKEN, meta::RELATED_TASK]);
    params.remove("task");

    if params.get_str("mode").as_deref() == Some("url") {
        if client_revision.is_modern() {
            params.remove("elicitationId");
        } else if params.get("elicitationId").is_none() {
            params.set(
                "elicitationId",
                RawJson::from_value(&uuid::Uuid::new_v4().to_string()),
            );
        }
    }
    if client_revision >= server_revision || client_revision.get_features().rich_input {
        return Ok(params.into());
    }

    params.update_member("requestedSchema", |schema| {
        edit_member(schema, "properties", |properties| {
            edit_values(properties, convert_titled_choice)
        })
    });
    params.update_member("messages", split_multi_block_messages);
    let params = RawJson::from(params);

    let value = params.parse_as().unwrap_or(Value::Null);
    let shape_name = Method::find_by_name(method).map_or("RequestParams", |method| method.params);
    let find_violation = |revision| {
        shape::check_shape(shape_name, revision, "params", &value)
            .violations
            .into_iter()
            .next()
    };
    // A request that is also invalid in the server's own revision is forwarded as it is.
    if let Some(violation) = find_violation(client_revision)
        && find_violation(server_revision).is_none()
    {
        return Err(UnsupportedFieldError {
            client_revision,
            path: violation.mismatch.path,
        });
    }
    Ok(params)
}

/// Converts a form field's `oneOf` with titles to `enum` and `enumNames`.
fn convert_titled_choice(field: &RawJson) -> Option<RawJson> {
    let mut field = field.to_object()?;
    let choices = field.remove("oneOf")?.to_array()?;

    let mut values = Vec::new();
    let mut titles = Vec::new();
    for choice in &choices {
        values.push(choice.get("const")?);
        titles.push(choice.get("title")?);
    }
    Some(
        field
            .with("enum", RawJson::from_items(values))
            .with("enumNames", RawJson::from_items(titles))
            .into(),
    )
}

/// Replaces each sampling message that has an array of blocks with one message for each block.
fn split_multi_block_messages(messages: &RawJson) -> Option<RawJson> {
    let split_message = |message: &RawJson| {
        let members = message.to_object()?;
        let blocks = members.get("content")?.to_array()?;
        Some(RawJson::from_items(
            blocks
                .into_iter()
                .map(|block| members.clone().with("content", block).into()),
        ))
    };
    let nested_messages = edit_items(messages, split_message)?.to_array()?;
    Some(RawJson::from_items(nested_messages.into_iter().flat_map(
        |item| item.to_array().unwrap_or_else(|| vec![item]),
    )))
}

/// Returns the members of `responses` that answer one of `requests`. Fails if any of those is
/// invalid in `revision`.
pub fn validate_responses(
    requests: &RawObject,
    responses: &RawObject,
    revision: Revision,
) -> Result<RawObject, RpcError> {
    let mut valid_responses = RawObject::default();
    for (key, request) in requests.iter() {
        let Some(key) = key.as_str() else { continue };
        let Some(response) = responses.get(&key) else {
            continue;
        };
        if let Some(violation) = find_response_violation(request, response, revision) {
            return Err(RpcError::invalid_params(format!(
                "inputResponses[\"{key}\"]: {violation}"
            )));
        }
        valid_responses.set(&key, response.clone());
    }
    Ok(valid_responses)
}

/// Describes the first way in which `response` is not a valid result for `request`. String formats
/// are not checked.
fn find_response_violation(
    request: &RawJson,
    response: &RawJson,
    revision: Revision,
) -> Option<String> {
    let shape_name = Method::find_by_name(&request.get("method")?.as_str()?)?.result?;
    let report = shape::check_shape(
        shape_name,
        revision,
        "answer",
        &response.parse_as().unwrap_or(Value::Null),
    );
    let violation = report
        .violations
        .iter()
        .find(|violation| !shape::FORMATS.contains(&violation.key))?;
    Some(violation.mismatch.to_string())
}
