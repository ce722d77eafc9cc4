//! The gateway: serves many MCP servers as one, translates between protocol revisions, and
//! preserves payloads.
//!
//! A request passes through five stages:
//!
//! 1. `listener` receives it on stdio or HTTP.
//! 2. `route` finds its server, or answers it from the lists of all servers.
//! 3. `policy` decides whether the caller may use the tool, prompt or resource, according to
//!    `access_rules`.
//! 4. `relay` sends it, and passes the server's input requests to the client, whatever the era of
//!    each.
//! 5. `downstream` owns the connections to the servers.
//!
//! `route` also provides the gateway's own features: [`search`] and `registry` for `find`,
//! `validation` for dry runs, `code` for scripts, `skills`, and `tasks` for clients that accept a
//! task handle instead of a result.
//!
//! The stages share these modules:
//!
//! - `request_context` describes the client behind a request, and `input` gets input from that
//!   client.
//! - `cache` keeps the servers' lists and resources, and `translate` converts payloads between
//!   revisions.
//! - [`omcp`] admits servers by their attestations, and [`audit`] writes audit records.
//! - `replica` connects this gateway to others through a shared store.
//! - `config` reads the configuration file, `log` writes the log, and `server_error` has the
//!   reasons why a server fails.
//!
//! A *legacy* peer uses a revision with the `initialize` handshake. A *stateless* (or *modern*)
//! peer uses 2026-07-28 or later. These are the two *eras*.

mod access_rules;
pub mod audit;
mod cache;
mod cli;
mod code;
mod config;
mod digest;
mod downstream;
mod input;
mod listener;
mod log;
mod metrics;
pub mod omcp;
mod policy;
mod registry;
mod relay;
mod replica;
mod request_context;
mod route;
pub mod search;
mod server_error;
mod shared_task;
mod skills;
mod subprocess;
mod task_command;
mod tasks;
mod translate;
mod validation;

use std::sync::LazyLock;

use mcproof_wire::RawJson;

pub use self::cli::{Arguments, run};

/// The gateway's name and version, as a server and as a client.
static IDENTITY: LazyLock<RawJson> = LazyLock::new(|| {
    serde_json::json!({"name": "mcproof-gateway", "version": env!("CARGO_PKG_VERSION")}).into()
});
