//! Turns a frame into calls of a [`Service`]. It handles batches, the revision of each request, the
//! handshake and discovery.

use std::sync::{Arc, LazyLock};

use http::HeaderMap;
use serde_json::json;

use super::outbound_queue::OutboundSender;
use super::peer::{Handshake, Peer, SMALL_REQUEST_BYTES};
use super::service::{Service, ServiceCall};
use crate::jsonrpc::frame::MalformedMessage;
use crate::jsonrpc::raw_json::MAX_MEMBERS;
use crate::protocol::method::{MessageSender, Method};
use crate::protocol::{headers, meta, method};
use crate::support::background;
use crate::support::memory_budget::MemoryBudget;
use crate::{Frame, Message, RawJson, RawObject, Reply, Revision, RpcError, code};

/// The limit on the total size of the `initialize` requests that sessions retain. Only requests
/// larger than [`SMALL_REQUEST_BYTES`] count.
static HANDSHAKE_BUDGET: LazyLock<MemoryBudget> =
    LazyLock::new(|| MemoryBudget::new_static(32 << 20));

/// The revision and the client capabilities that apply to one request.
struct NegotiatedClient {
    revision: Revision,
    capabilities: RawJson,
}

/// The context of one frame: the client that sent it, and the queue for its responses.
pub struct Dispatcher<'a, S> {
    pub service: &'a Arc<S>,
    pub peer: &'a Arc<Peer>,
    pub outbound: &'a OutboundSender,
    pub headers: Option<&'a Arc<HeaderMap>>,
    /// The memory that a request of this frame retains, because any slice of a frame keeps the
    /// whole buffer alive.
    pub frame_length: usize,
}

impl<S: Service> Dispatcher<'_, S> {
    pub fn dispatch_frame(&self, frame: Result<Frame, MalformedMessage>) {
        match frame {
            Ok(Frame::Single(message)) => self.dispatch_message(Ok(message)),
            Ok(Frame::Batch(messages)) => self.dispatch_batch(messages),
            Err(malformed) => self.dispatch_message(Err(malformed)),
        }
    }

    fn dispatch_batch(&self, messages: Vec<Result<Message, MalformedMessage>>) {
        if !self
            .peer
            .handshake()
            .is_some_and(|handshake| handshake.revision.get_features().batches)
        {
            let error = RpcError::new(
                code::INVALID_REQUEST,
                "Invalid request: this revision has no batches",
            );
            return self.outbound.send_response(None, &Err(error));
        }

        let (batch_outbound, mut batch_receiver) = self.outbound.create_child_queue();
        let dispatcher = Dispatcher {
            outbound: &batch_outbound,
            frame_length: self.frame_length / messages.len(),
            ..*self
        };
        for message in messages {
            dispatcher.dispatch_message(message);
        }

        // Responses are collected into one batch. Notifications and requests are forwarded
        // immediately.
        let outbound = self.outbound.clone();
        background::spawn(async move {
            let mut responses = Vec::new();
            while let Some(message) = batch_receiver.recv().await {
                if message.is_response {
                    responses.push(message);
                } else {
                    outbound.forward_message(message);
                }
            }

            if !responses.is_empty() {
                let batch = RawJson::from_items(
                    responses
                        .into_iter()
                        .flat_map(|response| RawJson::parse(&response.bytes)),
                );
                outbound.enqueue(batch.as_bytes().clone(), true, None);
            }
        });
    }

    fn dispatch_message(&self, message: Result<Message, MalformedMessage>) {
        match message {
            Ok(Message::Request { id, method, params }) => {
                if let Err(error) = self.dispatch_request(id.clone(), method, params) {
                    self.outbound.send_response(Some(&id), &Err(error));
                }
            }
            Ok(Message::Notification { method, params }) if method == "notifications/cancelled" => {
                let request_id = params.as_ref().and_then(|params| params.get("requestId"));
                let was_in_flight = request_id.is_some_and(|id| self.peer.cancel_request(&id));
                if !was_in_flight {
                    self.service.handle_notification(self.peer, &method, params);
                }
            }
            Ok(Message::Notification { method, params }) => {
                if method == "notifications/initialized" {
                    self.peer.set_initialized();
                }
                self.service.handle_notification(self.peer, &method, params);
            }
            Ok(Message::Response { id, reply }) => self
                .peer
                .handle_response(&id.unwrap_or(RawJson::NULL), reply),
            Err(MalformedMessage { id, error }) => {
                self.outbound.send_response(id.as_ref(), &Err(error))
            }
        }
    }

    fn dispatch_request(
        &self,
        id: RawJson,
        method: String,
        params: Option<RawJson>,
    ) -> Result<(), RpcError> {
        let params = match params {
            Some(params) => params.to_object().ok_or_else(|| {
                RpcError::invalid_params(format!("`params` has over {MAX_MEMBERS} members"))
            })?,
            None => RawObject::default(),
        };
        let meta = params.get_object("_meta").unwrap_or_default();
        let NegotiatedClient {
            revision,
            capabilities,
        } = self.negotiate_client(&method, &params, &meta)?;

        // Reject a core method of another revision. `tasks/*` is exempt, because the Tasks
        // extension reuses those names.
        let is_of_other_revision = Method::find_by_name(&method)
            .is_some_and(|definition| !definition.is_sent_by(MessageSender::Client, revision));
        if is_of_other_revision && !method.starts_with("tasks/") {
            return Err(RpcError::method_not_found(&method));
        }

        let call = ServiceCall {
            id: id.clone(),
            method,
            params,
            meta,
            revision,
            client_capabilities: capabilities,
            peer: self.peer.clone(),
            outbound: self.outbound.clone(),
            headers: self.headers.cloned(),
        };

        let service = self.service.clone();
        let outbound = self.outbound.clone();
        match call.method.as_str() {
            "ping" => self
                .peer
                .spawn_request(id, self.frame_length, outbound, || async {
                    Ok(RawJson::EMPTY_OBJECT)
                }),
            "initialize" | "server/discover" => {
                self.peer
                    .spawn_request(id, self.frame_length, outbound, || {
                        build_handshake_result(service, call)
                    })
            }
            _ => self
                .peer
                .spawn_request(id, self.frame_length, outbound, || {
                    service.handle_call(call)
                }),
        }
        Ok(())
    }

    /// Takes the revision and capabilities from the request's `_meta`, from a new handshake, or
    /// from the session's handshake.
    fn negotiate_client(
        &self,
        method: &str,
        params: &RawObject,
        meta: &RawObject,
    ) -> Result<NegotiatedClient, RpcError> {
        let supports_modern = self
            .service
            .get_revisions()
            .iter()
            .any(|revision| revision.is_modern());
        if supports_modern && meta.get(meta::PROTOCOL_VERSION).is_some() {
            return self.validate_stateless_request(method, params, meta);
        }

        if let Some(handshake) = self.peer.handshake() {
            if method == "initialize" {
                return Err(RpcError::new(
                    code::INVALID_REQUEST,
                    "The session is already initialized",
                ));
            }
            return Ok(NegotiatedClient {
                revision: handshake.revision,
                capabilities: handshake.capabilities.clone(),
            });
        }

        match (method, self.find_newest_legacy_revision()) {
            ("initialize", _) => self.perform_handshake(params),
            ("ping", Some(revision)) => Ok(NegotiatedClient {
                revision,
                capabilities: RawJson::EMPTY_OBJECT,
            }),
            _ if supports_modern => Err(build_missing_field_error(meta::PROTOCOL_VERSION)),
            _ => Err(RpcError::new(
                code::INVALID_REQUEST,
                "Send initialize first",
            )),
        }
    }

    /// Validates the `_meta` and the headers of a stateless request.
    fn validate_stateless_request(
        &self,
        method: &str,
        params: &RawObject,
        meta: &RawObject,
    ) -> Result<NegotiatedClient, RpcError> {
        let version = meta
            .get_str(meta::PROTOCOL_VERSION)
            .ok_or_else(|| build_missing_field_error(meta::PROTOCOL_VERSION))?;
        if let Some(headers) = self.headers {
            headers::verify_standard_headers(headers, &version, method, params)?;
        }

        let mut revisions = self.service.get_revisions().iter().copied();
        let Some(revision) =
            revisions.find(|revision| revision.is_modern() && revision.as_str() == version)
        else {
            return Err(build_unsupported_version_error(&**self.service, &version));
        };
        let Some(capabilities) = meta
            .get(meta::CLIENT_CAPABILITIES)
            .filter(|capabilities| capabilities.is_object())
        else {
            return Err(build_missing_field_error(meta::CLIENT_CAPABILITIES));
        };

        if let Some(level) = meta.get(meta::LOG_LEVEL)
            && level
                .as_str()
                .and_then(|level| method::get_log_severity(&level))
                .is_none()
        {
            return Err(RpcError::invalid_params("Unknown log level"));
        }
        Ok(NegotiatedClient {
            revision,
            capabilities: capabilities.clone(),
        })
    }

    fn find_newest_legacy_revision(&self) -> Option<Revision> {
        self.service
            .get_revisions()
            .iter()
            .copied()
            .rfind(|revision| !revision.is_modern())
    }

    fn perform_handshake(&self, params: &RawObject) -> Result<NegotiatedClient, RpcError> {
        let get_object = |key| params.get(key).filter(|value| value.is_object()).cloned();
        let (Some(requested_version), Some(capabilities), Some(client_info)) = (
            params.get_str("protocolVersion"),
            get_object("capabilities"),
            get_object("clientInfo"),
        ) else {
            return Err(RpcError::invalid_params(
                "initialize needs protocolVersion, capabilities and clientInfo",
            ));
        };

        let revision = match requested_version.parse::<Revision>() {
            Ok(requested)
                if !requested.is_modern() && self.service.get_revisions().contains(&requested) =>
            {
                requested
            }
            _ => self.find_newest_legacy_revision().ok_or_else(|| {
                build_unsupported_version_error(&**self.service, &requested_version)
            })?,
        };

        let is_large = self.frame_length > SMALL_REQUEST_BYTES;
        if is_large && !HANDSHAKE_BUDGET.has_capacity(self.frame_length) {
            let limit = HANDSHAKE_BUDGET.get_limit_mebibytes();
            return Err(RpcError::invalid_params(format!(
                "initialize is too large: all sessions share {limit} MiB"
            )));
        }

        let _ = self.peer.handshake.set(Handshake {
            revision,
            capabilities: capabilities.clone(),
            client_info,
            _reservation: is_large.then(|| HANDSHAKE_BUDGET.reserve_unchecked(self.frame_length)),
        });
        Ok(NegotiatedClient {
            revision,
            capabilities,
        })
    }
}

fn build_missing_field_error(key: &str) -> RpcError {
    RpcError::invalid_params(format!("The request lacks _meta[\"{key}\"]"))
}

pub fn build_unsupported_version_error(service: &impl Service, requested: &str) -> RpcError {
    let supported: Vec<_> = service
        .get_revisions()
        .iter()
        .rev()
        .map(|revision| revision.as_str())
        .collect();
    let message = format!(
        "Unsupported protocol version; this server speaks {}",
        supported.join(", ")
    );
    RpcError::with_data(
        code::UNSUPPORTED_VERSION,
        message,
        json!({"supported": supported, "requested": requested}),
    )
}

/// Builds the result of `initialize` or `server/discover`.
async fn build_handshake_result<S: Service>(service: Arc<S>, call: ServiceCall) -> Reply {
    let description = service.describe_server(&call).await;
    let mut result = RawObject::default();
    if call.revision.is_modern() {
        result.set(
            "supportedVersions",
            RawJson::from_value(&service.get_revisions().iter().rev().collect::<Vec<_>>()),
        );
    } else {
        result.set("protocolVersion", RawJson::from_value(&call.revision));
        result.set("serverInfo", service.get_server_info().clone());
    }

    result.set("capabilities", description.capabilities);
    if let Some(instructions) = &description.instructions {
        result.set("instructions", RawJson::from_value(instructions));
    }
    Ok(call.complete_result(result, service.get_server_info()))
}
