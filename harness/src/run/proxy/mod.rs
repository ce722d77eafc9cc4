//! Runs a proxy between mcproof's test clients and mock servers, and records what passes through
//! it.
//!
//! `cell_runner` runs the checks of one cell, and starts the proxy as few times as possible. A
//! `proxy_instance` is one proxy process with its `test_clients` and `mock_servers`.
//! `step_executor` runs one check on an instance, using the functions in `steps`.

mod cell_runner;
mod check_state;
mod handshake;
mod mock_items;
mod mock_server;
mod mock_servers;
mod payload;
mod proxy_instance;
mod startup;
mod step_executor;
mod steps;
mod target;
mod test_clients;
mod traffic_limiter;

pub(crate) use self::cell_runner::run_cell;
pub use self::target::{ProxyRunError, ProxyTarget};
