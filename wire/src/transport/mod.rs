//! The client and server sides of the three transports: stdio, Streamable HTTP and HTTP+SSE.

pub mod client;
pub mod lines;
#[cfg(unix)]
pub(crate) mod pipe;
pub mod server;
