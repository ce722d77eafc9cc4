//! The code that the harness, the fixtures and the gateway share: the rules of each revision of the
//! Model Context Protocol, and the client and server sides of each transport.
//!
//! Read [`Revision`] and [`RawJson`] first. A payload is kept as the bytes that arrived, so that a
//! message can be forwarded without loss, and an invalid message can be sent and inspected.
//!
//! The modules are layers. Each one imports only from those above it in this list:
//!
//! 1. [`jsonrpc`]: unparsed JSON and JSON-RPC messages.
//! 2. [`support`]: memory budgets, redaction, patterns, schemas and files.
//! 3. [`protocol`]: revisions, methods, headers and message shapes.
//! 4. [`process`]: child processes.
//! 5. [`http`]: the HTTP client and listener, server-sent events, and OAuth.
//! 6. [`transport`]: stdio, Streamable HTTP and HTTP+SSE.
//! 7. [`server_config`]: the configuration files in which hosts list their servers.
//!
//! The body of an `async fn` is compiled again wherever it is awaited. To limit build time, a large
//! one returns a boxed future unless every tool call runs it, where the allocation would add
//! latency.

pub mod http;
pub mod jsonrpc;
pub mod process;
pub mod protocol;
pub mod server_config;
pub mod support;
pub mod transport;

pub use self::jsonrpc::frame::{Frame, Message, Reply, RpcError, code};
pub use self::jsonrpc::raw_json::{RawJson, RawObject};
pub use self::protocol::revision::{Revision, RevisionRange, Transport};

/// The size limit of a message, for clients and servers on every transport.
pub const MAX_MESSAGE_BYTES: usize = 64 * 1024 * 1024;

/// Locks `mutex`, and ignores poisoning. Use it only for data that stays consistent if a holder of
/// the lock panics.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
