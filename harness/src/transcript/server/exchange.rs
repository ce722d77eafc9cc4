//! The record of one message that the harness sent to a server, and its outcome.

use bytes::Bytes;
use http::HeaderMap;
use iri_string::types::IriReferenceStr;
use mcproof_wire::http::sse;
use mcproof_wire::protocol::headers;
use serde_json::Value;

use crate::transcript::cause::{Cause, Reason};
use crate::transcript::label::Label;

#[derive(Debug)]
pub struct Exchange {
    pub label: Label,
    /// The name of the tool, prompt, resource or list that the request refers to.
    pub subject: Option<String>,
    pub kind: MessageKind,
    /// The sent message, or `null` if it was not JSON.
    pub request: Value,
    /// The method of `request`, cached because every traffic assertion reads it.
    pub method: String,
    /// Whether the `_meta` of `request` has the connection's revision, cached because every traffic
    /// assertion reads it.
    pub has_revision_in_meta: bool,
    /// The index of the exchange's first line in the transcript.
    pub line_index: usize,
    /// The indexes of the exchange's responses in the transcript's messages.
    pub response_indexes: Vec<usize>,
    pub status: ExchangeStatus,
    /// The index of the line at which the harness cancelled the request.
    pub cancellation_line_index: Option<usize>,
    pub http: Option<HttpResponseRecord>,
}

impl Exchange {
    pub fn method(&self) -> &str {
        &self.method
    }

    pub fn get_params(&self) -> &Value {
        &self.request["params"]
    }

    pub fn get_http_status(&self) -> Option<u16> {
        self.http.as_ref().map(|http| http.status)
    }

    /// Returns whether this is a non-POST HTTP request from a check's step, whose stream may repeat
    /// earlier messages.
    pub fn is_replay(&self) -> bool {
        self.kind == MessageKind::Http && !self.is_from_exploration()
    }

    pub fn is_from_exploration(&self) -> bool {
        self.label.is_from_exploration()
    }

    pub fn is_sdk_probe(&self) -> bool {
        matches!(self.label, Label::SdkProbe(_))
    }
}

/// The kind of message that the harness sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageKind {
    /// A well-formed request.
    Request,
    Notification,
    /// A response to a request from the server.
    Response,
    /// A batch or an invalid message. The server may send any number of responses.
    Irregular,
    /// An HTTP request that is not a POST.
    Http,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExchangeStatus {
    /// No response has arrived yet, or the harness did not wait for one.
    Pending,
    /// The server responded, or a later response showed that it had read the message and was still
    /// running.
    Completed,
    /// The response could not be parsed.
    Malformed,
    /// There is no response to evaluate, and the server may not be at fault: a slow tool, a rate
    /// limit, or a limit of mcproof.
    Inconclusive(Reason),
    /// The request timed out, the server crashed, or the stream broke.
    Failed(Reason),
}

impl ExchangeStatus {
    /// Returns the status of a request whose connection ended for `reason`.
    pub fn from_connection_failure(reason: Reason) -> Self {
        match reason.cause {
            Cause::LimitExceeded | Cause::RateLimited | Cause::ControlFailed => {
                Self::Inconclusive(reason)
            }
            _ => Self::Failed(reason),
        }
    }

    /// Returns why no response arrived.
    pub fn get_reason(&self) -> Option<&Reason> {
        match self {
            Self::Failed(reason) | Self::Inconclusive(reason) => Some(reason),
            Self::Pending | Self::Completed | Self::Malformed => None,
        }
    }

    pub fn has_cause(&self, cause: Cause) -> bool {
        self.get_reason()
            .is_some_and(|reason| reason.cause == cause)
    }
}

#[derive(Debug, Default)]
pub struct HttpResponseRecord {
    pub status: u16,
    pub headers: HeaderMap,
    /// Empty if the response is an event stream.
    pub body: Bytes,
    pub events: Vec<sse::Event>,
    pub has_ended: bool,
    /// The server closed the stream before the JSON-RPC response, and the harness resumed it.
    pub is_resumed: bool,
}

impl HttpResponseRecord {
    pub fn get_media_type(&self) -> Option<String> {
        headers::get_media_type(&self.headers)
    }

    pub fn is_event_stream(&self) -> bool {
        self.get_media_type().as_deref() == Some(headers::EVENT_STREAM)
    }

    /// Describes the first event of an HTTP+SSE stream, if there is one and it is not a valid
    /// `endpoint` event.
    pub fn describe_invalid_endpoint_event(&self) -> Option<String> {
        let (event, data) = self
            .events
            .iter()
            .find_map(|event| Some((event, event.data.as_ref()?)))?;
        let name = event.name.as_deref().unwrap_or("message");
        let text = String::from_utf8_lossy(data);

        let is_valid = name == "endpoint"
            && !text.trim().is_empty()
            && IriReferenceStr::new(text.trim()).is_ok();
        (!is_valid).then(|| format!("a `{name}` event with the data {text:?}"))
    }
}
