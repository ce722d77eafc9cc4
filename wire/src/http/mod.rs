//! HTTP below the level of MCP: a client with SSRF protection, a listener, server-sent events, and
//! OAuth.

pub mod address_policy;
mod body_limits;
pub mod guarded_client;
pub mod listener;
pub mod oauth;
pub mod response;
pub mod sse;
