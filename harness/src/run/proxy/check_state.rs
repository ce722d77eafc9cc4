//! The state that the steps of one proxy check share.

use mcproof_wire::{RawJson, RawObject};

use super::proxy_instance::ProxyInstance;
use super::test_clients::RequestHandle;
use crate::load::check_definition::CheckDefinition;
use crate::load::steps::proxy::CallSelector;
use crate::transcript::SkipReason;
use crate::transcript::proxy::ForwardedMessage;

/// The record of a step, or the reason why the check cannot continue.
pub type StepResult = Result<ForwardedMessage, SkipReason>;

pub struct CheckState<'a> {
    pub proxy: &'a mut ProxyInstance,
    pub check: &'a CheckDefinition,
    /// The value of `${mark}`, which is unique to the check.
    pub marker: String,
    pub calls: Vec<ForwardedCall>,
    /// The `subscriptions/listen` requests to cancel when the check ends.
    pub subscriptions: Vec<RequestHandle>,
    /// Set by a `wait: later` step, whose notification is awaited after the last step.
    pub deferred_notification: Option<PendingNotification>,
    /// Whether a step may have left the proxy unusable.
    pub needs_health_check: bool,
}

/// A client request that has reached a server.
pub struct ForwardedCall {
    pub label: String,
    pub method: &'static str,
    pub params: RawObject,
    pub request: RequestHandle,
    /// The request's index in `MockServers::received`.
    pub received_index: usize,
    /// Whether the call is neither answered by the server nor cancelled by the client.
    pub is_open: bool,
    /// An input request that has reached the client and has no response yet.
    pub input_request: Option<ReceivedInputRequest>,
}

/// An input request, as the server sent it.
pub struct SentInputRequest {
    /// The index in `MockServers::received` of the call that caused the input request.
    pub call_received_index: usize,
    /// The index in `MockServers::received` at which the search for the response starts.
    pub first_message_index: usize,
    pub id: RawJson,
}

pub struct ReceivedInputRequest {
    pub sent: SentInputRequest,
    pub form: InputRequestForm,
}

/// How an input request reached the client.
pub enum InputRequestForm {
    /// As a JSON-RPC request with this id.
    Request(RawJson),
    /// Under `key` in an `input_required` result, whose `requestState` is `state`.
    InputRequired { key: String, state: Option<RawJson> },
}

/// A notification that is expected to reach a client.
pub struct PendingNotification {
    pub method: String,
    pub client_index: usize,
    /// The index in `ProxyTranscript::received` at which the search for the notification starts.
    pub first_message_index: usize,
    /// Text that distinguishes it from the proxy's own notifications. It may be empty.
    pub marker: String,
}

impl<'a> CheckState<'a> {
    pub fn new(proxy: &'a mut ProxyInstance, check: &'a CheckDefinition) -> Self {
        Self {
            proxy,
            check,
            marker: format!("mark-{}", check.id.replace('/', "-")),
            calls: Vec::new(),
            subscriptions: Vec::new(),
            deferred_notification: None,
            needs_health_check: false,
        }
    }

    /// Returns the index in `calls` of the latest call that `selector` matches.
    pub fn find_call(&self, selector: &CallSelector) -> Result<usize, SkipReason> {
        let index = self.calls.iter().rposition(|call| match selector {
            CallSelector::Latest => true,
            CallSelector::Labeled(label) => *label == call.label,
        });
        index
            .ok_or_else(|| SkipReason::blocked("a step refers to a call that no earlier step made"))
    }
}
