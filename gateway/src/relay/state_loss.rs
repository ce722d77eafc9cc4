//! Reports a lost session in the result of a tool call, because that is what the model sees.

use mcproof_wire::{RawJson, RawObject};

use super::routed_request::RoutedRequest;
use crate::downstream::StateLoss;
use crate::input;
use crate::translate::build_text_block;
use crate::translate::result::{Payload, VersionedResponse};

/// Returns whether `request` may run in the new session, with `loss` reported in an extra text
/// block of its result. Scripts, and hosts that show only `structuredContent`, would not see that
/// block.
pub(super) fn can_report_afterwards(loss: StateLoss, request: &RoutedRequest<'_>) -> bool {
    let has_output_schema = request
        .tool
        .as_ref()
        .is_some_and(|tool| tool.descriptor.get("outputSchema").is_some());
    loss == StateLoss::HttpSessionEnded && !has_output_schema && !request.caller.is_script
}

pub(super) fn build_not_run_response(loss: StateLoss, server_name: &str) -> VersionedResponse {
    let notice = loss.format_message(server_name);
    let text =
        format!("{notice} This call was not run. Repeat it, after any calls that it depends on.");
    let result = RawObject::default()
        .with("content", RawJson::from_items([build_text_block(&text)]))
        .with("isError", RawJson::from_value(&true));
    VersionedResponse::from_gateway(result)
}

/// Appends a text block about `loss` to `response`. Returns false if `response` is not a final
/// result with content.
pub(super) fn append_notice(
    response: &mut VersionedResponse,
    loss: StateLoss,
    server_name: &str,
) -> bool {
    let result = match &response.outcome {
        Ok(Payload::Raw(result)) => result.to_object(),
        Ok(Payload::Members(result)) => Some(result.clone()),
        Err(_) => None,
    };
    let Some(result) = result.filter(|result| !input::is_input_required(result)) else {
        return false;
    };
    let Some(mut blocks) = result.get("content").and_then(RawJson::to_array) else {
        return false;
    };

    blocks.push(build_text_block(&format!(
        "{} This call ran in a new session.",
        loss.format_message(server_name)
    )));
    response.outcome = Ok(Payload::Members(
        result.with("content", RawJson::from_items(blocks)),
    ));
    true
}
