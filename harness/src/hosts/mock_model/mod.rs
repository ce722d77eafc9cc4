//! A model API on loopback, which a real host uses in place of its vendor's.
//!
//! [`MockModel`] serves one [`ModelApi`]. It normalizes each request to a [`ModelRequest`], and
//! replies with the tool calls that its caller chooses. It is also the host's HTTP proxy, and
//! refuses every request for another address.

mod anthropic;
mod api;
mod chat_completions;
mod gemini;
mod messages;
mod responses;
mod server;
#[cfg(test)]
mod tests;

pub use self::api::ModelApi;
pub use self::messages::{ModelCall, ModelRequest, ShownTool, ToolResult};
pub use self::server::{MockModel, RefusedRequests, parse_lossy_json};
