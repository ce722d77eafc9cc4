//! Creates the async runtime, and runs a gateway in it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::runtime::Runtime;

use crate::listener;
use crate::route::{Gateway, GatewayOptions};

/// How long blocking tasks may continue at exit. It is long enough to write a cached list to disk.
/// A limit is needed because a blocking read from a terminal never returns.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(500);

/// Creates a single-threaded runtime. Passing a message between threads would cost more than
/// relaying a whole call.
pub fn create_runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}

/// Runs a gateway until `work` finishes, and then stops all its child processes.
pub fn run_with_gateway<T>(
    options: GatewayOptions,
    work: impl AsyncFnOnce(&Arc<Gateway>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let runtime = create_runtime()?;
    let outcome = runtime.block_on::<LocalBoxFuture<'_, _>>(Box::pin(async {
        let gateway = Gateway::new(options);
        if let Some(replica) = &gateway.replica {
            replica.join_store(gateway.clone()).await?;
        }
        let outcome = work(&gateway).await;
        listener::shut_down(&gateway).await;
        outcome
    }));
    runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
    outcome
}
