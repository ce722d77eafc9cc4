//! A minimal MCP host in front of the bundled gateway, so that the gateway can be tested as a
//! client.
//!
//! [`driver`] is the host for `check-client`, and [`official`] is the host for the official
//! conformance runner.

pub mod driver;
mod error;
mod host;
pub mod official;

pub use self::error::GatewayHostError;
pub use self::host::{GatewayHost, prepare_gateway};
