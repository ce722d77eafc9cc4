//! Reads a server's whole list of tools on a connection of its own. That shows which tools a host
//! lost if it read only some pages, or none.

use std::io;
use std::time::Duration;

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::client::Endpoint;
use mcproof_wire::{Revision, code};
use serde_json::{Value, json};

use super::upstream::Upstream;
use crate::mcp_client::{
    CursorTracker, INITIALIZED_NOTIFICATION, add_request_meta, build_initialize_params,
    build_notification, build_request,
};

const LIST_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_LIST_MIB: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum ListError {
    #[error("cannot start the server: {0}")]
    Spawn(#[from] io::Error),
    #[error("the server disconnected before its response to `{method}`")]
    Disconnected { method: &'static str },
    #[error("the server responded to `tools/list` with the error {error}")]
    Refused { error: Value },
    #[error("the server had not listed its tools after {LIST_TIMEOUT:?}")]
    Timeout,
    #[error("the server's list of tools has over {MAX_LIST_MIB} MiB")]
    TooLarge,
}

/// Returns the result of each `tools/list` request. A `revision` is the one that the host used.
pub async fn list_tool_pages(
    endpoint: &Endpoint,
    revision: Option<Revision>,
) -> Result<Vec<Value>, ListError> {
    let mut client = ListingClient {
        upstream: Upstream::open(endpoint)?,
        revision: revision.unwrap_or(Revision::NEWEST_LEGACY),
        request_count: 0,
        received_bytes: 0,
    };
    let pages = tokio::time::timeout(LIST_TIMEOUT, client.read_pages()).await;
    client.upstream.close().await;
    pages.unwrap_or(Err(ListError::Timeout))
}

struct ListingClient {
    upstream: Upstream,
    revision: Revision,
    request_count: u64,
    received_bytes: usize,
}

impl ListingClient {
    async fn read_pages(&mut self) -> Result<Vec<Value>, ListError> {
        if !self.revision.is_modern() {
            self.initialize_session().await?;
        }

        let mut pages = Vec::new();
        let mut tracker = CursorTracker::default();
        let mut params = json!({});
        loop {
            let mut response = self.send_request("tools/list", params).await?;
            if let Some(error) = response.get("error") {
                let has_no_tools = error["code"] == code::METHOD_NOT_FOUND;
                if has_no_tools {
                    return Ok(pages);
                }
                let error = error.clone();
                return Err(ListError::Refused { error });
            }

            let page = response["result"].take();
            let cursor = tracker
                .record_page(ListKind::TOOLS, &page)
                .map(String::from);
            pages.push(page);
            match cursor {
                Some(cursor) => params = json!({"cursor": cursor}),
                None => return Ok(pages),
            }
        }
    }

    /// Makes the legacy handshake. If the server refuses it, later requests are stateless.
    async fn initialize_session(&mut self) -> Result<(), ListError> {
        let params = build_initialize_params(self.revision, &json!({}));
        let response = self.send_request("initialize", params).await?;
        if response["result"].is_null() {
            self.revision = Revision::NEWEST;
        } else {
            self.send_message(&build_notification(INITIALIZED_NOTIFICATION, Value::Null));
        }
        Ok(())
    }

    fn send_message(&mut self, message: &Value) {
        self.upstream
            .send_message(message.to_string().into(), message, &[]);
    }

    async fn send_request(
        &mut self,
        method: &'static str,
        params: Value,
    ) -> Result<Value, ListError> {
        self.request_count += 1;
        let params = add_request_meta(params, self.revision, &json!({}));
        self.send_message(&build_request(self.request_count, method, params));

        while let Some(message) = self.upstream.receive_message().await {
            self.received_bytes += message.bytes.len();
            if self.received_bytes > MAX_LIST_MIB << 20 {
                return Err(ListError::TooLarge);
            }
            if message.value["id"] == self.request_count && message.value["method"].is_null() {
                return Ok(message.value);
            }
        }
        Err(ListError::Disconnected { method })
    }
}
