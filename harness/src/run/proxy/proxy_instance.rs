//! One proxy process with its test clients and mock servers.
//!
//! Both sides are served by one loop, which runs whenever a caller waits. A step can therefore wait
//! for either side.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::process::{ChildProcess, ExitReport};
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::client::StreamId;
use mcproof_wire::{RawJson, RawObject, Transport};
use tempfile::TempDir;
use tokio::time::{Instant, sleep_until};

use super::mock_servers::{MockServers, PROBE_TOOL};
use super::test_clients::{RequestHandle, TestClients};
use crate::run::server::STARTUP_TIMEOUT_FACTOR;
use crate::transcript::SkipReason;
use crate::transcript::proxy::{DeliveryError, ProxyMessage, ProxyStopReason, ProxyTranscript};

const MAX_PAGES: usize = 100;
/// [`ProxyInstance::wait_with_probes`] waits for the timeout divided by each of these, and sends a
/// probe after each wait.
const PROBE_WAIT_DIVISORS: [u32; 3] = [50, 10, 5];

/// The items of a list, as the proxy returned them.
#[derive(Clone, Default)]
pub struct ListResult {
    pub items: Vec<RawJson>,
    /// Whether the cursors led to a last page.
    pub is_complete: bool,
    pub error: Option<DeliveryError>,
}

pub struct ClosedProxy {
    pub transcript: ProxyTranscript,
    /// The end of the proxy's stderr.
    pub stderr: String,
}

pub struct ProxyInstance {
    pub clients: TestClients,
    pub servers: MockServers,
    pub timeout: Duration,
    /// The lists that the proxy returned after the handshake. They contain its names for the mock
    /// items.
    pub initial_lists: HashMap<ListKind, ListResult>,
    /// Set once the proxy can take no more requests.
    pub stop_reason: Option<ProxyStopReason>,
    pub child: Option<Arc<ChildProcess>>,
    _config_directory: TempDir,
}

impl ProxyInstance {
    pub fn new(
        clients: TestClients,
        servers: MockServers,
        timeout: Duration,
        config_directory: TempDir,
    ) -> Self {
        Self {
            clients,
            servers,
            timeout,
            initial_lists: HashMap::new(),
            stop_reason: None,
            child: None,
            _config_directory: config_directory,
        }
    }

    pub fn get_startup_timeout(&self) -> Duration {
        self.timeout * STARTUP_TIMEOUT_FACTOR
    }

    /// Serves both sides until `find` returns a value, `timeout` elapses, or the proxy stops.
    pub async fn wait_for_value<T>(
        &mut self,
        timeout: Duration,
        find: impl Fn(&Self) -> Option<T>,
    ) -> Option<T> {
        let deadline = Instant::now() + timeout;
        // A stdio proxy's exit is detected by the end of its stdout instead, so that its last
        // output is read first.
        let http_child = if self.clients.get_transport() == Transport::Stdio {
            None
        } else {
            self.child.clone()
        };

        loop {
            let value = find(self);
            if value.is_some() || self.stop_reason.is_some() {
                return value;
            }

            let http_child_exit = async {
                match &http_child {
                    Some(child) => child.wait_for_exit().await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                (server, event) = self.servers.next_event() => self.servers.handle_event(server, event),
                (client, stream, event) = self.clients.next_event() => self.clients.handle_event(client, stream, event),
                _ = http_child_exit => self.stop_reason = Some(ProxyStopReason::Exited),
                () = sleep_until(deadline) => return None,
            }
            self.update_stop_reason();

            // Events have priority over the timer, so a proxy that sends continuously needs this
            // second deadline.
            if Instant::now() > deadline + timeout {
                return find(self);
            }
        }
    }

    fn update_stop_reason(&mut self) {
        let main_exchange = self.clients.get_exchange(0, StreamId::MAIN);
        if let Some(end_reason) = main_exchange.and_then(|exchange| exchange.end_reason.clone()) {
            self.stop_reason = Some(match self.clients.get_transport() {
                Transport::Stdio => ProxyStopReason::Exited,
                _ => ProxyStopReason::EventStreamEnded(end_reason),
            });
        }
        if self.clients.limiter.is_exceeded() || self.servers.limiter.is_exceeded() {
            self.stop_reason = Some(ProxyStopReason::TrafficLimit);
        }
    }

    /// Serves both sides for at most `timeout`, and returns whether `condition` became true.
    pub async fn wait_until(
        &mut self,
        timeout: Duration,
        condition: impl Fn(&Self) -> bool,
    ) -> bool {
        self.wait_for_value(timeout, |proxy| condition(proxy).then_some(()))
            .await
            .is_some()
    }

    pub async fn serve_for(&mut self, duration: Duration) {
        self.wait_until(duration, |_| false).await;
    }

    /// Waits for an event that is not a response, such as a notification or a cancellation.
    ///
    /// A completed probe call shows that the proxy has had the chance to forward the event. A
    /// missing event therefore costs only about a third of the timeout.
    pub async fn wait_with_probes<T>(&mut self, find: impl Fn(&Self) -> Option<T>) -> Option<T> {
        for divisor in PROBE_WAIT_DIVISORS {
            if let Some(value) = self.wait_for_value(self.timeout / divisor, &find).await {
                return Some(value);
            }

            let Some(probe) = self.send_probe(0) else {
                continue;
            };
            let is_found_or_probed = |proxy: &Self| {
                find(proxy).is_some() || proxy.clients.find_response(&probe).is_some()
            };
            let is_responsive = self.wait_until(self.timeout, is_found_or_probed).await;
            if !is_responsive {
                break;
            }
        }
        find(self)
    }

    /// Returns why the proxy has stopped, or `fallback` if it is running.
    pub fn explain_missing_message(&self, fallback: DeliveryError) -> DeliveryError {
        self.stop_reason
            .clone()
            .map_or(fallback, DeliveryError::ProxyStopped)
    }

    /// Waits up to the target's timeout for `find` to return the outcome of a delivery.
    pub async fn wait_for_delivery<T>(
        &mut self,
        find: impl Fn(&Self) -> Option<Result<T, DeliveryError>>,
    ) -> Result<T, DeliveryError> {
        let outcome = self.wait_for_value(self.timeout, find).await;
        outcome.unwrap_or_else(|| {
            Err(self.explain_missing_message(DeliveryError::Timeout(self.timeout)))
        })
    }

    pub async fn wait_for_response(
        &mut self,
        request: &RequestHandle,
        timeout: Duration,
    ) -> Result<ProxyMessage, DeliveryError> {
        let outcome = self
            .wait_for_value(timeout, |proxy| proxy.clients.find_response(request))
            .await;
        outcome
            .unwrap_or_else(|| Err(self.explain_missing_message(DeliveryError::Timeout(timeout))))
    }

    /// Returns the descriptor that the proxy listed for the item `name` of a mock server.
    pub fn find_listed_item(&self, server: usize, list: ListKind, name: &str) -> Option<&RawJson> {
        let item = self
            .servers
            .instances
            .get(server)?
            .items
            .find_item(list, name)?;
        // If the proxy removed the markers, items with the same name look alike. The first belongs
        // to the first server.
        let first_server_descriptor = if server > 0 {
            self.find_listed_item(0, list, name)
        } else {
            None
        };
        let mut descriptors = self.initial_lists.get(&list)?.items.iter();
        descriptors.find(|descriptor| {
            item.is_listed_as(descriptor) && Some(*descriptor) != first_server_descriptor
        })
    }

    /// Returns the name or URI under which the proxy lists the item `name` of a mock server.
    pub fn get_exposed_name(&self, server: usize, list: ListKind, name: &str) -> Option<RawJson> {
        self.find_listed_item(server, list, name)?.get(list.key)
    }

    pub fn explain_unlisted_item(&self, list: ListKind, name: &str) -> SkipReason {
        match self
            .initial_lists
            .get(&list)
            .and_then(|result| result.error.as_ref())
        {
            Some(error) => SkipReason::blocked(format!("{} failed: {error}", list.method)),
            None => SkipReason::blocked(format!(
                "the proxy does not list the server's `{name}` in {}",
                list.method
            )),
        }
    }

    /// Calls the tool that responds immediately. Returns `None` if the proxy does not list it.
    pub fn send_probe(&mut self, client: usize) -> Option<RequestHandle> {
        let params = RawObject::default().with(
            "name",
            self.get_exposed_name(0, ListKind::TOOLS, PROBE_TOOL)?,
        );
        Some(self.clients.send_request(
            client,
            None,
            "tools/call",
            params.with("arguments", RawJson::EMPTY_OBJECT),
        ))
    }

    /// Returns whether a call from `client` still reaches the server and returns.
    pub async fn probe_liveness(&mut self, client: usize) -> bool {
        let Some(probe) = self.send_probe(client) else {
            return self.stop_reason.is_none();
        };
        self.wait_for_response(&probe, self.timeout)
            .await
            .is_ok_and(|response| response.is_successful_call())
    }

    /// Fetches the pages of `list`, until the last page, a repeated cursor, or the limit on pages.
    pub async fn fetch_list(
        &mut self,
        client: usize,
        list: ListKind,
        page_timeout: Duration,
    ) -> ListResult {
        let mut result = ListResult::default();
        let mut cursors = Vec::<RawJson>::new();
        while cursors.len() < MAX_PAGES {
            let mut params = RawObject::default();
            if let Some(cursor) = cursors.last() {
                params.set("cursor", cursor.clone());
            }
            let request = self.clients.send_request(client, None, list.method, params);
            let page = match self
                .wait_for_response(&request, page_timeout)
                .await
                .and_then(ProxyMessage::require_result)
            {
                Ok(page) => page,
                Err(error) => {
                    return ListResult {
                        error: Some(error),
                        ..result
                    };
                }
            };

            result.items.extend(
                page.get(list.field)
                    .and_then(|items| items.to_array())
                    .unwrap_or_default(),
            );
            match page.get("nextCursor").filter(|cursor| !cursor.is_null()) {
                Some(cursor) if cursors.contains(&cursor) => break,
                Some(cursor) => cursors.push(cursor),
                None => {
                    return ListResult {
                        is_complete: true,
                        ..result
                    };
                }
            }
        }
        result
    }

    /// Stops the proxy as a host would, while the mock servers keep responding. A stdio proxy gets
    /// `grace_period` to exit after its stdin is closed. An HTTP proxy receives TERM immediately.
    pub async fn shut_down(&mut self, mut grace_period: Duration) -> Option<ExitReport> {
        self.stop_reason = Some(ProxyStopReason::ShutDown);
        let child = self.child.clone()?;
        if self.clients.get_transport() != Transport::Stdio {
            grace_period = Duration::ZERO;
            for connection in &self.clients.connections {
                connection.transport.close(Duration::ZERO).await;
            }
        }

        let mut shutdown = std::pin::pin!(child.shutdown(grace_period));
        loop {
            tokio::select! {
                exit_report = &mut shutdown => return Some(exit_report.clone()),
                (server, event) = self.servers.next_event() => self.servers.handle_event(server, event),
                // Discard the proxy's output, because a full pipe would prevent it from exiting.
                _ = self.clients.next_event() => {}
            }
        }
    }

    pub async fn close(mut self) -> ClosedProxy {
        self.shut_down(self.timeout / 10).await;
        let transcript = ProxyTranscript {
            server_message_count: self.servers.received.len(),
            invalid_server_frames: self.servers.invalid_frames,
            _reservations: vec![
                self.clients.limiter.reservation,
                self.servers.limiter.reservation,
            ],
            ..self.clients.transcript
        };
        ClosedProxy {
            transcript,
            stderr: self.child.map_or_default(|child| child.get_stderr_tail()),
        }
    }
}
