//! The background loop that removes idle sessions and expired tasks.

use std::sync::Arc;
use std::time::Duration;

use crate::route::Gateway;

const CLEANUP_INTERVAL: Duration = Duration::from_secs(20);

/// Never returns. `expire_client_sessions` does the listener's own part of each cleanup.
pub(super) async fn run_periodic_cleanup(gateway: Arc<Gateway>, expire_client_sessions: impl Fn()) {
    loop {
        tokio::time::sleep(CLEANUP_INTERVAL).await;
        for server in gateway.servers.iter() {
            server.close_idle_sessions();
        }
        expire_client_sessions();
        gateway.tasks.remove_expired().await;
    }
}
