//! The first stage: serves clients on stdio or HTTP, and shuts the gateway down.

mod cleanup;
mod config;
pub mod http;

use std::io;
use std::sync::Arc;

use mcproof_wire::process;
use mcproof_wire::support::background;
use mcproof_wire::transport::server::stdio;

use crate::downstream::CLOSE_GRACE_PERIOD;
use crate::route::Gateway;

/// Serves one client, until its input ends or `interrupted` resolves.
pub async fn serve_stdio(
    gateway: &Arc<Gateway>,
    interrupted: impl Future<Output = ()>,
) -> io::Result<()> {
    let (input, output) = stdio::open_standard_streams()?;
    background::spawn(cleanup::run_periodic_cleanup(gateway.clone(), || {}));
    stdio::serve_until(gateway.clone(), input, output, interrupted).await
}

/// Ends every session and child process, including those that are still starting.
pub async fn shut_down(gateway: &Gateway) {
    tokio::join!(gateway.close(), process::shutdown_all(CLOSE_GRACE_PERIOD));
    process::kill_all();
}
