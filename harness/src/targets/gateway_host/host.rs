//! The host's session with the gateway, and the gateway's configuration.

use std::path::Path;
use std::time::Duration;

use mcproof_wire::process::CommandSpec;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::client::Endpoint;
use mcproof_wire::{Revision, code};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::error::GatewayHostError;
use crate::load::check_definition::WaitMode;
use crate::mcp_client::CursorTracker;
use crate::run::server::{ClientProfile, Session, answer_input_rounds};
use crate::transcript::{HandshakeOutcome, Label, get_array_items, has_capability};

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);

/// The lists other than tools, each with the method that fetches one item.
pub const READABLE_LISTS: [(ListKind, &str); 2] = [
    (ListKind::RESOURCES, "resources/read"),
    (ListKind::PROMPTS, "prompts/get"),
];

/// Writes the configuration of a stdio gateway in front of `servers`, an `mcpServers` object.
/// Returns the gateway's endpoint, and the temporary directory that holds its configuration and
/// state.
pub fn prepare_gateway(
    executable: &Path,
    expose: &str,
    servers: Value,
) -> Result<(Endpoint, TempDir), GatewayHostError> {
    let directory = crate::temporary::create_temporary_directory()?;
    let config = json!({"mcpServers": servers}).to_string();
    std::fs::write(directory.path().join("servers.json"), config)
        .map_err(GatewayHostError::WriteConfig)?;

    let args = [
        "gateway",
        "serve",
        "--config=servers.json",
        "--state-dir=state",
        "--no-model",
        "--expose",
        expose,
    ];
    let command = CommandSpec {
        program: executable.display().to_string(),
        args: args.map(String::from).into(),
        cwd: Some(directory.path().into()),
        ..CommandSpec::default()
    };
    Ok((Endpoint::Stdio(command), directory))
}

/// Parses `MCP_CONFORMANCE_CONTEXT`, in which a scenario passes data to its client. Unset means
/// `{}`.
pub fn read_scenario_context<T: DeserializeOwned>() -> Result<T, GatewayHostError> {
    let text = std::env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or("{}".into());
    serde_json::from_str(&text).map_err(GatewayHostError::InvalidContext)
}

/// A client session that has completed its handshake.
pub struct GatewayHost {
    session: Session,
    /// The result of `initialize` or `server/discover`.
    pub handshake_result: Value,
}

impl GatewayHost {
    pub async fn connect(
        endpoint: &Endpoint,
        revision: Revision,
    ) -> Result<Self, GatewayHostError> {
        let mut session = Session::open(
            endpoint,
            revision,
            ClientProfile::AcceptsDefaults,
            REQUEST_TIMEOUT,
        )?;
        match session.perform_handshake(REQUEST_TIMEOUT).await {
            HandshakeOutcome::Accepted(handshake_result) => Ok(Self {
                session,
                handshake_result,
            }),
            HandshakeOutcome::Declined(reason) => {
                Err(GatewayHostError::RevisionDeclined { revision, reason })
            }
            HandshakeOutcome::Failed(error) => Err(error.into()),
            HandshakeOutcome::Malformed => Err(GatewayHostError::MalformedHandshake),
        }
    }

    /// Closes the session, and returns the gateway's stderr.
    pub async fn close(self) -> String {
        self.session.close(true).await.stderr
    }

    /// Returns the items of every page of `list`, or none if the gateway does not declare its
    /// capability.
    pub async fn list_items(&mut self, list: ListKind) -> Result<Vec<Value>, GatewayHostError> {
        let mut items = Vec::new();
        let mut cursors = CursorTracker::default();
        let mut next_params =
            has_capability(&self.handshake_result, list.capability).then_some(Value::Null);
        while let Some(params) = next_params {
            let page = self.fetch_result(list.method, params).await?;
            items.extend_from_slice(get_array_items(&page[list.field]));
            next_params = cursors
                .record_page(list, page)
                .map(|cursor| json!({"cursor": cursor}));
        }
        Ok(items)
    }

    /// Sends one request and returns its result, which is `null` if the server rejects the request.
    pub async fn fetch_result(
        &mut self,
        method: &str,
        params: Value,
    ) -> Result<&Value, GatewayHostError> {
        let exchange = self
            .session
            .send_request(Label::GatewayHostRequest, method, params)
            .await;
        self.get_result(exchange)
    }

    /// Sends a request, answers its input requests, and returns the final response.
    pub async fn complete_request(&mut self, method: &str, params: Value) -> Value {
        let first_exchange = self
            .session
            .send_request(Label::GatewayHostRequest, method, params.clone())
            .await;
        let last_exchange = answer_input_rounds(
            &mut self.session,
            Label::GatewayHostRequest,
            method,
            &params,
            first_exchange,
        )
        .await;
        self.session.transcript.clone_full_response(last_exchange)
    }

    /// Sends a request for each of `all_params`, and only then answers their input requests. A
    /// gateway that confuses the states of concurrent requests fails on this order.
    pub async fn complete_requests(
        &mut self,
        method: &str,
        all_params: Vec<Value>,
    ) -> Result<(), GatewayHostError> {
        let mut started_requests = Vec::new();
        for params in all_params {
            let exchange = self
                .session
                .send_request(Label::GatewayHostRequest, method, params.clone())
                .await;
            started_requests.push((exchange, params));
        }

        for (first_exchange, params) in started_requests {
            let last_exchange = answer_input_rounds(
                &mut self.session,
                Label::GatewayHostRequest,
                method,
                &params,
                first_exchange,
            )
            .await;
            self.get_result(last_exchange)?;
        }
        Ok(())
    }

    /// Starts a tool call, and cancels it after its first progress notification.
    pub async fn call_and_cancel(&mut self, params: Value) {
        let request = self
            .session
            .build_request(Label::GatewayHostRequest, "tools/call", params);
        let exchange = self.session.send_and_wait(request, WaitMode::Message).await;
        self.session.cancel_request(exchange);
    }

    /// Returns the result of `exchange`. A missing response and an internal error are failures of
    /// the gateway. Any other error may be the server's, and gives `null`.
    fn get_result(&self, exchange: usize) -> Result<&Value, GatewayHostError> {
        let transcript = &self.session.transcript;
        let method = transcript.exchanges[exchange].method().to_string();
        let response = transcript.get_response(exchange);

        if response.is_null() {
            return Err(GatewayHostError::NoResponse { method });
        }
        if response["error"]["code"] == code::INTERNAL_ERROR {
            return Err(GatewayHostError::InternalError {
                method,
                error: response["error"].clone(),
            });
        }
        Ok(transcript.get_result(exchange))
    }
}
