//! The reasons why a message that was sent into a proxy did not come out of it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::RawJson;

/// What happened instead of the delivery of a message. A finding shows it as the observed value.
#[derive(Clone, Debug, thiserror::Error)]
pub enum DeliveryError {
    #[error(transparent)]
    ProxyStopped(ProxyStopReason),
    #[error(transparent)]
    StreamEnded(StreamEndReason),
    #[error("nothing arrived within {}", humantime::format_duration(*.0))]
    Timeout(Duration),
    /// The message had not arrived after several later tool calls had passed through the proxy.
    #[error("nothing")]
    NothingArrived,
    /// Marks a `wait: later` notification until the executor has waited for it.
    #[error("the notification was not awaited")]
    NotAwaited,

    /// Contains a response that does not have the expected result.
    #[error("{0}")]
    UnexpectedResponse(RawJson),
    #[error("the proxy answered {0}")]
    AnsweredByProxy(RawJson),
    #[error("another call was answered with {0}")]
    OtherCallAnswered(RawJson),
    #[error("the call ended with {0}")]
    CallEnded(RawJson),
    #[error("the call was never answered")]
    CallNeverAnswered,
    #[error("the proxy had cancelled the call at the server")]
    CancelledAtServer,

    #[error("it reached the other server")]
    WrongServer,
    #[error("it reached the other client")]
    WrongClient,
    #[error("the proxy does not list the server's tools")]
    ToolsNotListed,
    #[error("the second server's tool is not listed")]
    SecondServerNotListed,

    #[error("it arrived as a request, which the stateless era forbids")]
    RequestInStatelessEra,
    #[error("the proxy itself answered {0}")]
    InputAnsweredByProxy(RawJson),

    #[error("the call reached the server with no progress token")]
    MissingProgressToken,
    #[error("the call reached the server with no log level")]
    MissingLogLevel,
    #[error("the proxy declares `{capability}`, but has not subscribed at its server")]
    NotSubscribed { capability: String },
    #[error("a notification with a different URI from the one that the client subscribed to: {0}")]
    WrongUri(RawJson),
}

/// Why a proxy can take no more requests.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ProxyStopReason {
    #[error("the proxy exited")]
    Exited,
    /// The event stream of HTTP+SSE has ended.
    #[error(transparent)]
    EventStreamEnded(StreamEndReason),
    #[error("the proxy sent over 20,000 messages, or more than the 320 MiB that a run keeps")]
    TrafficLimit,
    #[error("a second client could not connect")]
    SecondClientFailed,
    #[error("the proxy was shut down")]
    ShutDown,
}

/// Why an HTTP response, or the proxy's stdout, will carry no more messages.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StreamEndReason {
    #[error("HTTP {status} {body}")]
    HttpError { status: u16, body: String },
    #[error("the connection failed: {0}")]
    ConnectionFailed(Arc<io::Error>),
    #[error("the proxy closed the stream")]
    Closed,
}

impl DeliveryError {
    /// Returns whether the proxy's response or HTTP error body contains the JSON-RPC error `code`.
    /// The search is textual, because a proxy may wrap its server's error in another one.
    pub fn contains_error_code(&self, code: i64) -> bool {
        let text = match self {
            Self::UnexpectedResponse(response) => response.as_text(),
            Self::StreamEnded(StreamEndReason::HttpError { body, .. }) => body,
            _ => return false,
        };
        text.contains(&code.to_string())
    }
}
