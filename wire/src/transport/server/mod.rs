//! The server side of each transport, and the part of the protocol that every server shares.
//!
//! A [`Service`] handles [`ServiceCall`]s. This module does everything else, for legacy and
//! stateless revisions: framing, batches, the handshake and discovery, request metadata,
//! cancellation, sessions and HTTP status codes.
//!
//! The memory budgets here are shared by all clients. A stateless client cannot be identified, so a
//! limit for each client would not bound the total.

mod dispatch;
mod event_stream;
pub mod http;
mod http_error;
mod http_options;
mod http_sessions;
mod outbound_queue;
mod peer;
mod service;
pub mod stdio;
mod subscribers;

pub use self::outbound_queue::{OutboundMessage, OutboundSender};
pub use self::peer::{Handshake, Peer, Principal};
pub use self::service::{ServerDescription, Service, ServiceCall};
pub use self::subscribers::{ChangeEvent, SubscriberRegistry, SubscriptionFilter};
pub use crate::http::listener::{serve_connections, serve_with_body_filter};
pub use crate::http::response::ResponseBody;
