//! The in-process client through which `status`, `find`, `run` and `code` query a temporary
//! gateway.

use std::process::ExitCode;
use std::sync::Arc;

use mcproof_wire::support::text::escape_for_log;
use mcproof_wire::transport::server::{OutboundSender, Peer, Service, ServiceCall};
use mcproof_wire::{RawJson, RawObject, Reply, Revision, RpcError, code, process};

use super::output::{print_json, print_line};
use super::profile::{ModelArguments, ProfileArguments};
use super::runtime::run_with_gateway;
use crate::log;
use crate::request_context::RequestContext;
use crate::route::{Exposure, Gateway, GatewayOptions};

pub const UNAVAILABLE_EXIT_CODE: u8 = 3;
const INTERRUPTED_EXIT_CODE: u8 = 130;

/// An in-process client of a temporary gateway, which has no other client.
pub struct CliClient {
    pub gateway: Arc<Gateway>,
    peer: Arc<Peer>,
    outbound: OutboundSender,
}

impl CliClient {
    /// Builds a request for `find`, `run` or `code`.
    pub fn build_tool_call(&self, tool: &str, arguments: RawJson) -> ServiceCall {
        ServiceCall {
            id: RawJson::from_value(&1),
            method: "tools/call".into(),
            params: RawObject::default()
                .with("name", RawJson::from_value(tool))
                .with("arguments", arguments),
            meta: RawObject::default(),
            revision: Revision::NEWEST_LEGACY,
            client_capabilities: RawJson::EMPTY_OBJECT,
            peer: self.peer.clone(),
            outbound: self.outbound.clone(),
            headers: None,
        }
    }

    pub async fn send_call(&self, call: ServiceCall) -> Reply {
        self.gateway.clone().handle_call(call).await
    }

    pub fn build_context(&self) -> RequestContext {
        RequestContext::new(&self.build_tool_call("run", RawJson::EMPTY_OBJECT), true)
    }
}

pub fn build_query_options(
    profile_arguments: &ProfileArguments,
    model: ModelArguments,
) -> anyhow::Result<GatewayOptions> {
    if !profile_arguments.verbose {
        log::hide_start_failures();
    }
    profile_arguments.build_gateway_options(model, Exposure::Meta, true)
}

/// Starts a gateway, runs `query`, and stops the gateway. `query` returns the exit code.
pub fn run_query(
    options: GatewayOptions,
    query: impl AsyncFnOnce(&CliClient) -> Result<ExitCode, RpcError>,
) -> anyhow::Result<ExitCode> {
    run_with_gateway(options, async |gateway| {
        let (outbound, _notifications) = OutboundSender::new();
        let client = CliClient {
            gateway: gateway.clone(),
            peer: Arc::default(),
            outbound,
        };
        let outcome = tokio::select! {
            () = process::wait_for_interrupt() => Ok(INTERRUPTED_EXIT_CODE.into()),
            outcome = query(&client) => outcome,
        };

        Ok(outcome.unwrap_or_else(|error| {
            log::print_message(format!("error: {}", error.message()));
            if error.code() == Some(code::INTERNAL_ERROR) {
                UNAVAILABLE_EXIT_CODE.into()
            } else {
                ExitCode::FAILURE
            }
        }))
    })
}

/// Returns the exit code for a tool's result.
pub fn get_exit_code(result: &RawJson) -> ExitCode {
    if result.get("isError") == Some(RawJson::from_value(&true)) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}

/// Prints the structured content of a tool's result if `as_json` is set and it has any. Otherwise
/// prints its content.
pub fn print_result(result: &RawJson, as_json: bool) {
    match result.get("structuredContent") {
        Some(value) if as_json => print_json(value.as_text()),
        _ => print_content(result),
    }
}

/// Prints each content block of a tool's result, or its structured content if it has no block.
pub fn print_content(result: &RawJson) {
    let mut blocks = result
        .get("content")
        .and_then(|content| content.to_array())
        .unwrap_or_default();
    if blocks.is_empty() {
        blocks.extend(result.get("structuredContent"));
    }
    for block in &blocks {
        print_line(escape_for_log(&format_block(block)));
    }
}

fn format_block(block: &RawJson) -> String {
    let get_string = |key| {
        block
            .get(key)
            .and_then(|value| value.parse_as::<String>().ok())
    };
    if let Some(text) = get_string("text") {
        return text;
    }
    if block.get("data").is_some()
        && let Some(mime_type) = get_string("mimeType")
    {
        return format!("[{mime_type}, which --json gives]");
    }
    block.as_text().to_owned()
}
