//! A minimal client for generating load: a handshake in either era, and concurrent requests. It
//! keeps no transcript.

use std::mem::DropGuard;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method};
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::jsonrpc::raw_json::parse_value;
use mcproof_wire::protocol::era::{Era, detect_era};
use mcproof_wire::protocol::headers::{self, HeaderAnnotations, ParamHeader};
use mcproof_wire::support::memory_budget::MemoryBudget;
use mcproof_wire::transport::client::{ClientTransport, Endpoint, HttpClientTransport, StreamId};
use mcproof_wire::{RawJson, RawObject, Revision, Transport, lock};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::error::{BenchError, RequestError};
use super::responses::{FrameReader, Outcome, PendingRequest, PendingRequests, read_events};
use crate::mcp_client;
use crate::transcript::get_array_items;

const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
/// The number of pages of `tools/list` that are searched for the measured tool.
const MAX_PAGES: usize = 1000;
/// The memory budget for messages that are still arriving, on all connections together.
const MAX_INBOUND_BYTES: usize = 512 << 20;

/// A request that is complete except for its id.
pub struct PreparedRequest {
    method: &'static str,
    params: RawJson,
    pub headers: HeaderMap,
}

pub struct BenchClient {
    connection: Arc<ClientTransport>,
    transport: Transport,
    revision: Revision,
    capabilities: RawJson,
    last_id: AtomicU64,
    pending_requests: Arc<Mutex<PendingRequests>>,
    pub inbound_budget: MemoryBudget,
    pub reader: Arc<FrameReader>,
}

impl BenchClient {
    pub fn open(endpoint: &Endpoint, capabilities: RawJson) -> Result<Self, BenchError> {
        let inbound_budget = MemoryBudget::new(MAX_INBOUND_BYTES);
        let (connection, events) = ClientTransport::open_with_budget(endpoint, &inbound_budget)
            .map_err(BenchError::Start)?;
        let client = Self {
            connection: Arc::new(connection),
            transport: endpoint.get_transport(),
            revision: Revision::NEWEST,
            capabilities,
            last_id: AtomicU64::new(0),
            pending_requests: Arc::default(),
            inbound_budget,
            reader: Arc::default(),
        };

        tokio::spawn(read_events(
            client.connection.clone(),
            client.transport,
            events,
            client.pending_requests.clone(),
            client.reader.clone(),
        ));
        Ok(client)
    }

    pub fn get_revision(&self) -> Revision {
        self.revision
    }

    pub fn has_ended(&self) -> bool {
        lock(&self.pending_requests).main_stream_end.is_some()
    }

    pub fn get_streamable_transport(&self) -> Option<&Arc<HttpClientTransport>> {
        if self.transport == Transport::StreamableHttp {
            self.connection.as_http()
        } else {
            None
        }
    }

    /// Negotiates the `requested` revision, or by default the newest one that the server accepts.
    pub async fn perform_handshake(
        &mut self,
        requested: Option<Revision>,
        discovery_timeout: Duration,
    ) -> Result<(), BenchError> {
        let may_be_modern = requested.is_none_or(Revision::is_modern)
            && self.transport.supports_revision(Revision::NEWEST);
        if may_be_modern && self.detect_modern_server(discovery_timeout).await {
            return Ok(());
        }

        self.revision = requested
            .filter(|revision| !revision.is_modern())
            .unwrap_or(Revision::NEWEST_LEGACY);
        let params = mcp_client::build_initialize_params(self.revision, &self.capabilities);
        let request = PreparedRequest {
            method: "initialize",
            params: params.into(),
            headers: HeaderMap::new(),
        };
        let reply = self.send_request(&request).await?.reply;
        let result = reply.map_err(|error| BenchError::Refused {
            method: request.method,
            message: error.message().to_string(),
        })?;

        let offered = result
            .get("protocolVersion")
            .and_then(|version| version.parse_as().ok());
        self.revision = offered.ok_or(BenchError::UnknownRevision)?;
        if let Some(requested) = requested
            && requested != self.revision
        {
            return Err(BenchError::RevisionDeclined {
                requested,
                offered: self.revision,
            });
        }

        if let Some(http) = self.get_streamable_transport() {
            http.set_header(
                headers::PROTOCOL_VERSION,
                HeaderValue::from_static(self.revision.as_str()),
            );
        }
        let notification = frame::encode_notification(mcp_client::INITIALIZED_NOTIFICATION, None);
        self.wait_for_stream_end(self.connection.send(notification, HeaderMap::new()))
            .await;
        Ok(())
    }

    async fn detect_modern_server(&self, discovery_timeout: Duration) -> bool {
        let request = self.prepare_request(
            mcp_client::get_handshake_method(Revision::NEWEST),
            RawObject::default(),
            &[],
        );
        let reply = match timeout(discovery_timeout, self.send_request(&request)).await {
            Ok(Ok(response)) => Some(response.reply),
            _ => None,
        };
        detect_era(Revision::NEWEST, reply.as_ref()) == Era::Modern
    }

    /// Waits until the HTTP response `stream` has ended. On stdio it returns at once.
    async fn wait_for_stream_end(&self, stream: StreamId) {
        if stream != StreamId::MAIN {
            let (sender, receiver) = oneshot::channel();
            lock(&self.pending_requests)
                .stream_end_senders
                .insert(stream, sender);
            let _ = receiver.await;
        }
    }

    /// Builds a request with the `_meta` and headers that the revision requires.
    pub fn prepare_request(
        &self,
        method: &'static str,
        mut params: RawObject,
        param_headers: &[ParamHeader],
    ) -> PreparedRequest {
        mcp_client::add_raw_request_meta(&mut params, self.revision, &self.capabilities);
        let headers = if self.transport == Transport::Stdio {
            HeaderMap::new()
        } else {
            mcp_client::build_stateless_headers(self.revision, method, &params, param_headers)
        };
        PreparedRequest {
            method,
            params: params.into(),
            headers,
        }
    }

    /// Returns the parameters of `tool_name` that must be copied into headers, or none if the tool
    /// is not listed.
    pub async fn find_param_headers(
        &self,
        tool_name: &str,
        first_page: RawJson,
    ) -> Result<Vec<ParamHeader>, RequestError> {
        let mut raw_page = first_page;
        for _ in 0..MAX_PAGES {
            let page = parse_value(raw_page.as_text()).unwrap_or_default();
            if let Some(tool) = get_array_items(&page["tools"])
                .iter()
                .find(|tool| tool["name"] == tool_name)
            {
                return Ok(HeaderAnnotations::from_schema(&tool["inputSchema"]).headers);
            }

            let Some(cursor) = mcp_client::get_next_cursor(&page) else {
                break;
            };
            let params = RawObject::default().with("cursor", RawJson::from_value(cursor));
            let response = self
                .send_request(&self.prepare_request("tools/list", params, &[]))
                .await?;
            raw_page = response.reply.unwrap_or(RawJson::NULL);
        }
        Ok(Vec::new())
    }

    /// Returns a new id, and `request` encoded with that id.
    pub fn encode_request(&self, request: &PreparedRequest) -> (u64, Bytes) {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        (
            id,
            frame::encode_request(
                &RawJson::from_value(&id),
                request.method,
                Some(&request.params),
            ),
        )
    }

    pub async fn send_request(&self, request: &PreparedRequest) -> Outcome {
        let (id, bytes) = self.encode_request(request);
        let (outcome_sender, outcome_receiver) = oneshot::channel();
        {
            let mut pending = lock(&self.pending_requests);
            if let Some(end) = &pending.main_stream_end {
                return Err(RequestError::StreamEnded(end.clone()));
            }
            let stream = self.connection.send(bytes, request.headers.clone());
            pending.by_id.insert(
                id,
                PendingRequest {
                    stream,
                    outcome_sender,
                },
            );
        }

        // If this future is dropped, the guard aborts the request's stream, which might otherwise
        // never end.
        let _guard = DropGuard::new(id, |id| {
            let unanswered = lock(&self.pending_requests).by_id.remove(&id);
            if let (Some(request), Some(http)) = (unanswered, self.connection.as_http()) {
                http.abort_stream(request.stream);
            }
        });
        outcome_receiver
            .await
            .unwrap_or(Err(RequestError::ConnectionClosed))
    }

    /// Deletes the HTTP session or stops the server process. Returns the end of the process's
    /// stderr.
    pub async fn close(&self) -> String {
        if let Some(http) = self.get_streamable_transport() {
            let deletion = http.build_request(Method::DELETE);
            if deletion.headers.contains_key(headers::SESSION_ID) {
                let _ = timeout(
                    CLOSE_TIMEOUT,
                    self.wait_for_stream_end(http.start_request(deletion)),
                )
                .await;
            }
        }

        self.connection.close(CLOSE_TIMEOUT).await;
        let ClientTransport::Stdio(stdio) = &*self.connection else {
            return String::new();
        };
        stdio.child().get_stderr_tail().trim().into()
    }
}
