//! The conformance harness. To run its checks or your own tests from a Rust test, start at
//! [`Server`].
//!
//! Data flows one way. `load` reads YAML, `plan` selects the checks and revisions, `run`
//! communicates with the target and records a `transcript`, `evaluate` turns that into verdicts,
//! and [`report`] renders them. No module imports from a later group below.
//!
//! The library's API is [`Server`], its [`Error`] and its report. The other public items exist for
//! the tests and the fuzzer.

// Utilities and records that the stages share.
mod hash;
mod schema;
mod secrets;
mod template;
mod temporary;
mod text;
mod transcript;

// The first stage.
pub mod load;

// What hosts and model APIs do with a server.
pub mod hosts;

// The client side and the server side of the protocol.
mod mcp_client;
mod mock_server;

// The other stages, in order.
mod plan;

mod run;

pub mod evaluate;

pub mod report;

// Generating tests, and starting targets.
mod generate;
mod targets;

// The commands, which combine the stages.
pub mod commands;

// The two interfaces: the library and the command line.
mod api;
#[doc(hidden)]
pub mod cli;
mod error;

pub use mcproof_wire::Revision;

pub use self::api::Server;
pub use self::error::Error;
