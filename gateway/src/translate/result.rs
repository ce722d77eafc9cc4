//! Translates a server's response to the client's revision: era-specific fields, error codes and
//! content types.

use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::is_cacheable;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, RawObject, Reply, Revision, RpcError, code};

use super::content::{build_text_block, downgrade_content_block};
use super::edit::{edit_items, edit_member, remove_meta};
use crate::IDENTITY;
use crate::request_context::cancellation::build_cancelled_error;

/// The key under which a value is wrapped where a legacy revision requires an object.
pub(super) const WRAPPER_KEY: &str = "result";

/// A server's result. Splitting it into members costs a pass over its bytes, so it is done at most
/// once.
pub enum Payload {
    Raw(RawJson),
    Members(RawObject),
}

impl Payload {
    pub fn into_members(self) -> Result<RawObject, RpcError> {
        match self {
            Self::Members(members) => Ok(members),
            Self::Raw(json) => json.to_object().ok_or_else(|| {
                let problem = if json.is_object() {
                    "has too many members"
                } else {
                    "is not an object"
                };
                RpcError::internal(format!("The server's result {problem}"))
            }),
        }
    }
}

/// A result or an error, with the revision in which it is written.
pub struct VersionedResponse {
    pub revision: Revision,
    pub outcome: Result<Payload, RpcError>,
    /// The gateway sent the server input responses before it received this response.
    pub depends_on_input: bool,
}

impl VersionedResponse {
    pub fn new(revision: Revision, outcome: Result<Payload, RpcError>) -> Self {
        Self {
            revision,
            outcome,
            depends_on_input: false,
        }
    }

    /// Wraps a result that the gateway has written, in the newest revision.
    pub fn from_gateway(result: RawObject) -> Self {
        Self::new(Revision::NEWEST, Ok(Payload::Members(result)))
    }

    pub fn from_gateway_error(error: RpcError) -> Self {
        Self::new(Revision::NEWEST, Err(error))
    }

    /// Creates the response to a call whose task has been cancelled.
    pub fn from_cancellation() -> Self {
        Self::from_gateway_error(build_cancelled_error())
    }

    /// Translates the response for the client of `call`. `is_schema_wrapped` is true if the tool's
    /// output schema was listed inside a wrapper, in which case even an object result must be
    /// wrapped.
    pub fn into_reply(self, call: &ServiceCall, is_schema_wrapped: bool) -> Reply {
        let server_revision = self.revision;
        let client_revision = call.revision;
        let has_rich_results = client_revision.get_features().rich_results;

        let payload = self
            .outcome
            .map_err(|error| translate_error(error, server_revision, call))?;
        let mut result = match payload {
            Payload::Raw(json)
                if !server_revision.is_modern()
                    && !client_revision.is_modern()
                    && has_rich_results =>
            {
                return Ok(json);
            }
            payload => payload.into_members()?,
        };
        if client_revision.is_modern() {
            return Ok(call.complete_result(result, &IDENTITY));
        }

        if server_revision.is_modern() {
            remove_modern_members(&mut result, call)?;
        }
        match call.method.as_str() {
            "tools/call" if has_rich_results => {
                wrap_structured_content(&mut result, is_schema_wrapped)
            }
            "tools/call" => downgrade_tool_result(&mut result, client_revision),
            "prompts/get" if !has_rich_results => {
                downgrade_prompt_result(&mut result, client_revision)
            }
            _ => {}
        }
        Ok(result.into())
    }
}

/// Removes the members that only the stateless era has. Fails if `result` is not a complete result.
fn remove_modern_members(result: &mut RawObject, call: &ServiceCall) -> Result<(), RpcError> {
    let result_type = result.remove("resultType");
    if let Some(result_type) = result_type
        && result_type.as_str().as_deref() != Some("complete")
    {
        let revision = call.revision;
        let message = format!(
            "The server answered with a result of type {result_type}, which {revision} cannot \
             carry"
        );
        return Err(RpcError::internal(message));
    }

    if is_cacheable(&call.method) {
        result.remove("ttlMs");
        result.remove("cacheScope");
    }
    remove_meta(result, &[meta::SERVER_INFO]);
    Ok(())
}

/// Legacy revisions require `structuredContent` to be an object. Wraps it if it is not one, or if
/// `is_schema_wrapped` is true.
fn wrap_structured_content(result: &mut RawObject, is_schema_wrapped: bool) {
    if let Some(value) = result.get("structuredContent")
        && (is_schema_wrapped || !value.is_object())
    {
        let wrapper = RawObject::default().with(WRAPPER_KEY, value.clone());
        result.set("structuredContent", wrapper);
    }
}

/// Translates a tool's result to a `revision` that has no `structuredContent`.
fn downgrade_tool_result(result: &mut RawObject, revision: Revision) {
    result.update_member("content", |content| {
        edit_items(content, |block| downgrade_content_block(revision, block))
    });

    // `structuredContent` stays, like any unknown member. The client reads only `content`, so it
    // needs a text block.
    let Some(structured_content) = result.get("structuredContent") else {
        return;
    };
    let content = result
        .get("content")
        .filter(|content| content.as_text().starts_with('['));
    let Some(mut blocks) = content.map_or(Some(Vec::new()), RawJson::to_array) else {
        return;
    };
    if !blocks.iter().any(|block| block.get("text").is_some()) {
        blocks.push(build_text_block(structured_content.as_text()));
        result.set("content", RawJson::from_items(blocks));
    }
}

fn downgrade_prompt_result(result: &mut RawObject, revision: Revision) {
    let downgrade_message = |message: &RawJson| {
        edit_member(message, "content", |block| {
            downgrade_content_block(revision, block)
        })
    };
    result.update_member("messages", |messages| {
        edit_items(messages, downgrade_message)
    });
}

/// Changes the code of `error` if the client's era uses a different one.
fn translate_error(error: RpcError, server_revision: Revision, call: &ServiceCall) -> RpcError {
    let is_modern_client = call.revision.is_modern();
    if server_revision.is_modern() == is_modern_client {
        return error;
    }

    let client_code = match error.code() {
        Some(code::INVALID_PARAMS) if !is_modern_client && call.method == "resources/read" => {
            code::RESOURCE_NOT_FOUND
        }
        Some(code::RESOURCE_NOT_FOUND) if is_modern_client => code::INVALID_PARAMS,
        // The stateless era reserves this range, in which legacy servers could define their own
        // errors.
        Some(-32099..=-32020) if is_modern_client => code::INTERNAL_ERROR,
        _ => return error,
    };
    edit_member(&error.0, "code", |_| {
        Some(RawJson::from_value(&client_code))
    })
    .map_or(error, RpcError)
}
