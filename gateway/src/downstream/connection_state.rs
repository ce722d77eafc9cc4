//! The requests in flight on one connection, and which caller a server's message is attributed to.
//! There is no I/O here.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use mcproof_wire::protocol::method::get_subject_parameter;
use mcproof_wire::transport::client::StreamId;
use mcproof_wire::{RawJson, RawObject, Reply};
use rustc_hash::FxHashMap;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tokio::time::Instant;

use super::server_request::ServerRequest;
use crate::request_context::{CallerId, RequestContext};
use crate::server_error::{RequestFailure, ServerError};

/// How long after a cancellation the server is assumed to still be running the call.
pub(super) const CANCELLATION_WINDOW: Duration = Duration::from_secs(30);
/// How many distinct callers' cancellations are remembered. Two suffice to tell whether any caller
/// other than a given one has cancelled a call.
const MAX_RECENT_CANCELLATIONS: usize = 2;

/// Something that happens to a request in flight.
pub enum ExchangeEvent {
    Response(Reply),
    Failed(RequestFailure),
    /// A legacy server needs input from this request's stateless caller.
    InputRequested(ServerRequest),
    /// The server acknowledged `subscriptions/listen`, with these `params`.
    Acknowledged(RawObject),
}

pub(super) struct PendingRequest {
    /// `None` for a request that the gateway makes for itself.
    pub caller: Option<RequestContext>,
    /// The stateless caller has received `input_required`, and has not retried yet.
    pub is_suspended: bool,
    /// The method allows an `input_required` result.
    accepts_input: bool,
    pub is_ping: bool,
    pub stream: StreamId,
    pub is_finished: bool,
    /// Progress or an acknowledgement has arrived since the timeout was last checked.
    pub has_recent_activity: bool,
    /// The response stream has been resumed. So the server received the request, whatever status it
    /// returns next.
    pub was_resumed: bool,
    /// The highest progress value that was sent to the caller.
    pub last_progress: Option<f64>,
    /// The finished request that this one continues. Progress with that request's token also
    /// applies to this one.
    pub previous_request_id: Option<u64>,
    events: VecDeque<ExchangeEvent>,
    waker: Option<Waker>,
}

impl PendingRequest {
    pub fn new(method: &str, caller: Option<&RequestContext>) -> Self {
        Self {
            caller: caller.cloned(),
            is_suspended: false,
            accepts_input: get_subject_parameter(method).is_some() || method == "tasks/result",
            is_ping: method == "ping",
            stream: StreamId::MAIN,
            is_finished: false,
            has_recent_activity: false,
            was_resumed: false,
            last_progress: None,
            previous_request_id: None,
            events: VecDeque::new(),
            waker: None,
        }
    }

    /// Queues `event` and wakes the exchange. Events after a response or a failure are discarded.
    pub fn push_event(&mut self, event: ExchangeEvent) {
        if self.is_finished {
            return;
        }
        self.is_finished = matches!(event, ExchangeEvent::Response(_) | ExchangeEvent::Failed(_));
        self.events.push_back(event);
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }

    pub fn pop_event(&mut self) -> Option<ExchangeEvent> {
        self.events.pop_front()
    }

    pub fn poll_event(&mut self, context: &Context<'_>) -> Poll<ExchangeEvent> {
        if let Some(event) = self.events.pop_front() {
            return Poll::Ready(event);
        }
        self.waker = Some(context.waker().clone());
        Poll::Pending
    }

    /// Returns whether this call can return `request` to its caller in an `input_required` result.
    pub fn can_deliver(&self, request: &ServerRequest) -> bool {
        let Some(caller) = &self.caller else {
            return false;
        };
        self.accepts_input
            && caller.is_modern()
            && caller
                .capabilities
                .find_missing(&request.method, &request.params)
                .is_none()
    }
}

/// What an HTTP stream is used for.
pub(super) enum StreamRole {
    /// It carries the response to the request with this id.
    Request(u64),
    /// It sends a message that has no response. The sender is dropped when the server accepts or
    /// rejects the message.
    Delivery(#[expect(dead_code, reason = "only dropped")] oneshot::Sender<()>),
    /// The GET stream for messages that belong to no request.
    Standalone {
        /// How many times in a row the stream has closed.
        close_count: u32,
        /// Dropped when the response headers arrive.
        opened_sender: Option<oneshot::Sender<()>>,
    },
}

/// A client's request that is in flight at the server.
#[derive(Clone, Copy)]
pub(super) struct CallRef<'a> {
    pub id: u64,
    pub request: &'a PendingRequest,
    pub caller: &'a RequestContext,
}

impl CallRef<'_> {
    /// Returns a sort key that is lowest for the call that most likely caused a message: not
    /// suspended, then newest.
    pub fn get_rank(&self) -> (bool, Reverse<u64>) {
        (self.request.is_suspended, Reverse(self.id))
    }
}

/// Which caller can have caused a message from the server.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Attribution {
    NoCall,
    OneCaller,
    SeveralCallers,
}

pub(super) struct ConnectionEnd {
    pub time: Instant,
    pub cause: ServerError,
}

#[derive(Default)]
pub(super) struct ConnectionState {
    pub last_request_id: u64,
    pub pending_requests: FxHashMap<u64, PendingRequest>,
    pub streams: FxHashMap<StreamId, StreamRole>,
    /// The server's open requests by id, each with the task that forwards it to a legacy client, if
    /// there is one.
    pub server_requests: HashMap<RawJson, Option<AbortHandle>>,
    /// The last callers that cancelled a call, and when. The server may still be running those
    /// calls.
    recent_cancellations: Vec<(CallerId, Instant)>,
    pub first_caller: Option<CallerId>,
    pub has_several_callers: bool,
    /// The server responded to a call, or the gateway closed the connection. Its end then resets
    /// the reconnect backoff.
    pub was_healthy: bool,
    pub ended: Option<ConnectionEnd>,
    /// The most recent HTTP streams whose requests have finished. Most of these streams have ended
    /// too.
    pub detached_streams: VecDeque<StreamId>,
    /// The severity that was last sent in `logging/setLevel`.
    pub log_threshold: Option<usize>,
}

impl ConnectionState {
    pub fn record_caller(&mut self, caller_id: CallerId) {
        match &self.first_caller {
            Some(first_caller) => self.has_several_callers |= *first_caller != caller_id,
            None => self.first_caller = Some(caller_id),
        }
    }

    pub fn record_cancellation(&mut self, caller_id: CallerId) {
        self.recent_cancellations
            .retain(|(other_id, _)| *other_id != caller_id);
        self.recent_cancellations.push((caller_id, Instant::now()));
        if self.recent_cancellations.len() > MAX_RECENT_CANCELLATIONS {
            self.recent_cancellations.remove(0);
        }
    }

    fn has_cancellation_by_other(&self, caller_id: &CallerId) -> bool {
        let mut cancellations = self.recent_cancellations.iter();
        cancellations
            .any(|(other_id, time)| other_id != caller_id && time.elapsed() < CANCELLATION_WINDOW)
    }

    /// Returns the id of the request whose response `stream` carries. Only Streamable HTTP has such
    /// streams.
    pub fn get_request_id(&self, stream: StreamId) -> Option<u64> {
        match self.streams.get(&stream) {
            Some(StreamRole::Request(id)) => Some(*id),
            _ => None,
        }
    }

    /// Returns the unfinished calls of clients, in no particular order.
    pub fn iter_calls(&self) -> impl Iterator<Item = CallRef<'_>> + Clone {
        let unfinished = self
            .pending_requests
            .iter()
            .filter(|(_, request)| !request.is_finished);
        unfinished.filter_map(|(id, request)| {
            Some(CallRef {
                id: *id,
                request,
                caller: request.caller.as_ref()?,
            })
        })
    }

    /// Returns the calls that can have caused a message on `stream`: the call that owns the stream
    /// if there is one, and otherwise all calls that match `filter`.
    pub fn iter_candidates(
        &self,
        stream: StreamId,
        filter: impl Fn(&CallRef<'_>) -> bool + Clone,
    ) -> impl Iterator<Item = CallRef<'_>> + Clone {
        let is_request_stream = self.get_request_id(stream).is_some();
        self.iter_calls().filter(move |call| {
            if is_request_stream {
                call.request.stream == stream
            } else {
                filter(call)
            }
        })
    }

    /// Decides whether one caller owns all `candidates`, which come from [`Self::iter_candidates`]
    /// for `stream`.
    pub fn attribute_message<'a>(
        &self,
        stream: StreamId,
        candidates: impl Iterator<Item = CallRef<'a>>,
    ) -> Attribution {
        let mut caller_ids = candidates.map(|call| call.caller.to_caller_id());
        let Some(caller_id) = caller_ids.next() else {
            return Attribution::NoCall;
        };

        let has_other_caller = caller_ids.any(|other_id| other_id != caller_id);
        let may_be_from_cancelled_call =
            self.get_request_id(stream).is_none() && self.has_cancellation_by_other(&caller_id);
        if has_other_caller || may_be_from_cancelled_call {
            Attribution::SeveralCallers
        } else {
            Attribution::OneCaller
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::downstream::test_support::create_caller;

    fn add_call(state: &mut ConnectionState, id: u64, principal: Option<&str>) {
        let caller = principal.map(create_caller);
        state
            .pending_requests
            .insert(id, PendingRequest::new("tools/call", caller.as_ref()));
    }

    fn attribute_message(state: &ConnectionState) -> Attribution {
        state.attribute_message(
            StreamId::MAIN,
            state.iter_candidates(StreamId::MAIN, |_| true),
        )
    }

    #[test]
    fn message_is_attributed_only_while_one_caller_has_unfinished_calls() {
        let mut state = ConnectionState::default();
        add_call(&mut state, 1, None);
        assert_eq!(attribute_message(&state), Attribution::NoCall);

        add_call(&mut state, 2, Some("a"));
        add_call(&mut state, 3, Some("a"));
        assert_eq!(attribute_message(&state), Attribution::OneCaller);

        add_call(&mut state, 4, Some("b"));
        assert_eq!(attribute_message(&state), Attribution::SeveralCallers);

        state
            .pending_requests
            .get_mut(&4)
            .unwrap()
            .push_event(ExchangeEvent::Response(Ok(RawJson::EMPTY_OBJECT)));
        assert_eq!(attribute_message(&state), Attribution::OneCaller);
    }

    #[tokio::test(start_paused = true)]
    async fn cancellation_by_another_caller_prevents_attribution_until_the_window_ends() {
        let mut state = ConnectionState::default();
        add_call(&mut state, 1, Some("a"));
        state.record_cancellation(create_caller("a").to_caller_id());
        assert_eq!(attribute_message(&state), Attribution::OneCaller);

        state.record_cancellation(create_caller("b").to_caller_id());
        tokio::time::advance(CANCELLATION_WINDOW - Duration::from_millis(1)).await;
        assert_eq!(attribute_message(&state), Attribution::SeveralCallers);

        tokio::time::advance(Duration::from_millis(1)).await;
        assert_eq!(attribute_message(&state), Attribution::OneCaller);
    }

    #[test]
    fn newest_call_that_is_not_suspended_ranks_first() {
        let mut state = ConnectionState::default();
        for id in 1..=3 {
            add_call(&mut state, id, Some("a"));
        }
        state.pending_requests.get_mut(&3).unwrap().is_suspended = true;
        assert_eq!(
            state.iter_calls().min_by_key(CallRef::get_rank).unwrap().id,
            2
        );
    }
}
