//! A caller's session at a server: a connection that is reopened after it ends, with its cached
//! lists.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::transport::server::{ChangeEvent, Peer, Principal};
use mcproof_wire::{RawJson, RawObject, lock};
use tokio::time::Instant;

use super::connection::{CLOSE_GRACE_PERIOD, Connection, ConnectionOwner};
use super::context::ServerContext;
use super::roots_state::ClientRoots;
use super::session_state::SessionState;
use super::subscriptions::{self, SubscriptionTable};
use super::{connector, lists, log_messages};
use crate::cache::{Freshness, ItemList, ListCache, ListKey};
use crate::log;
use crate::request_context::{CallerId, ClientCapabilities, RequestContext};
use crate::server_error::{CloseReason, RequestFailure, ServerError};
use crate::shared_task::SharedTask;

/// How many times a list is fetched if the connection ends or the list changes during the fetch.
const MAX_LIST_ATTEMPTS: u32 = 3;

/// The server that a [`DownstreamSession`] belongs to. Its methods are called without the session's
/// lock.
pub(super) trait SessionOwner: Send + Sync {
    /// Called after each successful handshake of `session`.
    fn update_era(&self, session: &Arc<DownstreamSession>, is_stateless: bool);

    /// Closes the connections of all sessions, because the server is no longer admitted.
    fn handle_admission_denial(&self);
}

pub struct DownstreamSession {
    pub list_cache: ListCache,
    pub client_roots: ClientRoots,
    pub(super) server: Arc<ServerContext>,
    pub(super) subscriptions: Mutex<SubscriptionTable>,
    pub(super) principal: Principal,
    owner: Weak<dyn SessionOwner>,
    /// `None` under `"isolation": "shared"` on HTTP.
    caller_id: Option<CallerId>,
    /// The peer of the request that created the session.
    peer: Weak<Peer>,
    /// The server turned out to be stateless, so this session serves all callers.
    is_shared: AtomicBool,
    state: Mutex<SessionState>,
}

impl DownstreamSession {
    /// Creates a session for the request of `caller`. Does not connect.
    pub(super) fn new(
        server: &Arc<ServerContext>,
        owner: Weak<dyn SessionOwner>,
        caller: &RequestContext,
        caller_id: Option<CallerId>,
        capabilities: ClientCapabilities,
    ) -> Arc<Self> {
        let capabilities = capabilities.override_roots(server.roots.get_capability_override());
        Arc::new(Self {
            list_cache: ListCache::default(),
            client_roots: ClientRoots::new(caller.roots.clone()),
            server: server.clone(),
            subscriptions: Mutex::default(),
            principal: caller.peer.principal().clone(),
            owner,
            caller_id,
            peer: Arc::downgrade(&caller.peer),
            is_shared: AtomicBool::new(false),
            state: Mutex::new(SessionState::new(capabilities)),
        })
    }

    pub(super) fn mark_shared(&self) {
        self.is_shared.store(true, Ordering::Relaxed);
    }

    /// Returns the session's only caller, or `None` if it is shared.
    fn get_sole_caller(&self) -> Option<&CallerId> {
        if self.is_shared.load(Ordering::Relaxed) {
            None
        } else {
            self.caller_id.as_ref()
        }
    }

    /// Returns true if the session belongs to one of several callers, so that its data must not
    /// reach the others.
    fn is_private(&self) -> bool {
        self.get_sole_caller()
            .is_some_and(|caller_id| *caller_id != CallerId::Stdio)
    }

    /// Returns whether a call, subscription or list fetch is in progress. Each holds a reference,
    /// as the pool does.
    pub(super) fn is_in_use(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) > 1
    }

    /// Returns whether the session's legacy client has a stream open or a request in flight.
    pub(super) fn is_caller_listening(&self) -> bool {
        self.get_client().is_some_and(|peer| !peer.is_idle())
    }

    pub(super) fn has_served_calls(&self) -> bool {
        self.get_open_connection()
            .is_some_and(|connection| connection.has_served_calls())
    }

    /// Returns true until the first attempt to connect has finished.
    pub(super) fn is_new(&self) -> bool {
        lock(&self.state).is_new()
    }

    pub fn has_failed(&self) -> bool {
        lock(&self.state).has_failed()
    }

    pub(super) fn get_idle_time(&self) -> Duration {
        lock(&self.state).last_used.elapsed()
    }

    pub fn reset_idle_time(&self) {
        if self.is_private() {
            lock(&self.state).last_used = Instant::now();
        }
    }

    /// Records a request from `caller`.
    ///
    /// A stateless client declares capabilities in each request, but a legacy server learns them
    /// only in the handshake. So a request that declares more capabilities causes a reconnect,
    /// unless that could lose state.
    pub(super) fn record_use(&self, caller: &RequestContext) {
        self.reset_idle_time();
        if !caller.is_modern() || self.get_sole_caller().is_none() {
            return;
        }

        let mut state = lock(&self.state);
        let roots_override = self.server.roots.get_capability_override();
        let capabilities = state
            .capabilities
            .union(caller.capabilities)
            .override_roots(roots_override);
        if capabilities == state.capabilities {
            return;
        }

        state.capabilities = capabilities;
        if let Some(connection) = &state.connection
            && !connection.is_modern()
            && !connection.has_served_calls()
        {
            connection.close_in_background(CloseReason::CapabilitiesChanged);
        }
    }

    /// Closes the connection, which fails its calls, and prevents reconnecting.
    pub(super) fn close(&self, reason: CloseReason) {
        let mut state = lock(&self.state);
        state.close_reason = Some(reason);
        if let Some(connection) = state.connection.take() {
            connection.close_in_background(reason);
        }
    }

    pub fn get_open_connection(&self) -> Option<Arc<Connection>> {
        lock(&self.state).get_open_connection()
    }

    /// Returns the open connection, or connects. Concurrent requests share one attempt, which they
    /// cannot cancel.
    pub async fn get_or_connect(self: &Arc<Self>) -> Result<Arc<Connection>, RequestFailure> {
        if let Some(connection) = self.get_open_connection() {
            return Ok(connection);
        }
        let attempt = self.start_connecting().map_err(RequestFailure::NotRun)?;
        attempt.wait().await.map_err(RequestFailure::NotRun)
    }

    /// Returns the current attempt to connect, or starts one. Fails during a long backoff.
    pub fn start_connecting(self: &Arc<Self>) -> Result<SharedTask<Arc<Connection>>, ServerError> {
        let mut state = lock(&self.state);
        if let Some(reason) = state.close_reason {
            return Err(ServerError::ClosedByGateway(reason));
        }
        if let Some(attempt) = &state.connect_attempt {
            return Ok(attempt.clone());
        }
        if let Some(connection) = state.get_open_connection() {
            return Ok(SharedTask::spawn(async { Ok(connection) }));
        }

        let old_connection = state.take_ended_connection();
        match state.get_reconnect_delay() {
            Ok(delay) => {
                let attempt = SharedTask::spawn(self.clone().reconnect(old_connection, delay));
                Ok(state.connect_attempt.insert(attempt).clone())
            }
            Err(error) => {
                if let Some(connection) = old_connection {
                    connection.close_in_background(CloseReason::Unused);
                }
                Err(error)
            }
        }
    }

    async fn reconnect(
        self: Arc<Self>,
        old_connection: Option<Arc<Connection>>,
        delay: Duration,
    ) -> Result<Arc<Connection>, ServerError> {
        // The old process must exit first, because it may hold a port or a lock. Old HTTP requests
        // are left to finish.
        if let Some(connection) =
            old_connection.filter(|connection| connection.io.as_http().is_none())
        {
            connection.io.close(CLOSE_GRACE_PERIOD).await;
        }
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }

        let capabilities = lock(&self.state).capabilities;
        match connector::connect(&self.server, Arc::<Self>::downgrade(&self), capabilities).await {
            Ok(connection) => {
                self.prepare_connection(&connection).await;
                self.store_connection(&connection, capabilities);
                Ok(connection)
            }
            Err(cause) => {
                self.handle_connect_failure(&cause);
                Err(cause)
            }
        }
    }

    /// Restores the session's subscriptions and log level on a new connection, and publishes its
    /// handshake.
    async fn prepare_connection(self: &Arc<Self>, connection: &Arc<Connection>) {
        self.list_cache.handle_reconnect(connection.get_revision());
        subscriptions::subscribe_to_list_changes(connection).await;
        if let Some(severity) = self.get_client().and_then(|peer| peer.log_threshold()) {
            log_messages::lower_log_threshold(connection, severity).await;
        }

        let handshake = connection.handshake();
        self.server.set_last_handshake(Some(handshake.clone()));
        self.server
            .disk_cache
            .save_instructions(self.server.as_config(), handshake.instructions.as_deref());
        if let Some(owner) = self.owner.upgrade() {
            owner.update_era(self, connection.is_modern());
        }
    }

    /// Ends the attempt to connect. `declared_capabilities` are those that the handshake of
    /// `connection` sent.
    pub(super) fn store_connection(
        self: &Arc<Self>,
        connection: &Arc<Connection>,
        declared_capabilities: ClientCapabilities,
    ) {
        let mut state = lock(&self.state);
        state.connect_attempt = None;
        if let Some(reason) = state.close_reason {
            return connection.close_in_background(reason);
        }

        // Lists that clients hold may have changed while the server was down.
        for key in ListKey::all().filter(|key| self.list_cache.is_served_list_stale(*key)) {
            self.fetch_list(key);
        }
        if state.capabilities != declared_capabilities && !connection.is_modern() {
            connection.close_in_background(CloseReason::CapabilitiesChanged);
        }
        state.connection = Some(connection.clone());
    }

    fn handle_connect_failure(&self, cause: &ServerError) {
        if let ServerError::NotAdmitted(_) = cause
            && let Some(owner) = self.owner.upgrade()
        {
            owner.handle_admission_denial();
        }

        let is_new_cause = lock(&self.state).record_connect_failure(cause);
        if is_new_cause && !self.server.is_closed() {
            log::log_start_failure(&self.server.name, &cause.to_string());
        }
    }

    /// Returns the list `key`, from the cache if it has the required `freshness`.
    /// Returns `None` if `timeout` elapses first. The fetch then continues in the background.
    pub async fn get_list(
        self: &Arc<Self>,
        key: ListKey,
        freshness: Freshness,
        timeout: Option<Duration>,
    ) -> Option<Result<Arc<ItemList>, ServerError>> {
        match self.list_cache.get(key, freshness) {
            Some(list) => Some(Ok(list)),
            None => self.fetch_list(key).wait_with_timeout(timeout).await,
        }
    }

    /// Returns the current fetch of the list `key`, or starts one.
    pub fn fetch_list(self: &Arc<Self>, key: ListKey) -> SharedTask<Arc<ItemList>> {
        self.list_cache
            .get_or_start_fetch(key, || SharedTask::spawn(self.clone().refresh_list(key)))
    }

    /// Fetches the list `key`, updates the caches, and notifies the clients if the list has
    /// changed.
    async fn refresh_list(self: Arc<Self>, key: ListKey) -> Result<Arc<ItemList>, ServerError> {
        let mut attempt_count = 0;
        let update = loop {
            attempt_count += 1;
            let change_count = self.list_cache.get_change_count(key);
            let mut was_disconnected = false;
            let result = match self.get_or_connect().await {
                Ok(connection) => {
                    let previous = self.list_cache.get_last(key);
                    let result =
                        lists::fetch_all_pages(&connection, key, previous.as_deref()).await;
                    was_disconnected = result.is_err() && !connection.is_open();
                    result
                }
                Err(failure) => Err(failure.into_cause()),
            };

            let is_current = self.list_cache.get_change_count(key) == change_count;
            if attempt_count == MAX_LIST_ATTEMPTS || (is_current && !was_disconnected) {
                break self.list_cache.finish_fetch(key, result, is_current)?;
            }
        };

        // The disk cache serves other callers too, and this caller's calls may have added private
        // items to its list.
        let may_have_private_items = self.is_private() && self.has_served_calls();
        let mut is_changed = update.is_changed;
        if !may_have_private_items {
            is_changed |=
                self.server
                    .disk_cache
                    .save_list(self.server.as_config(), key, &update.list);
        }

        if is_changed {
            let change = match key.kind {
                ListKind::TOOLS => ChangeEvent::Tools,
                ListKind::PROMPTS => ChangeEvent::Prompts,
                _ => ChangeEvent::Resources,
            };
            self.announce_change(&change, RawObject::default());
        }
        Ok(update.list)
    }

    fn handle_list_change(&self, change: &ChangeEvent, kinds: &[ListKind], params: RawObject) {
        for kind in kinds {
            self.list_cache.invalidate(*kind);
        }
        self.announce_change(change, params);
    }

    /// Notifies the clients of this session that a list has changed.
    fn announce_change(&self, change: &ChangeEvent, params: RawObject) {
        let sole_caller = self.get_sole_caller();
        self.server
            .shared
            .subscribers
            .notify_selected(change, params, |peer| {
                let is_ready = peer.handshake().is_none() || peer.is_initialized();
                is_ready && sole_caller.is_none_or(|caller_id| caller_id.matches(peer))
            });
    }
}

impl ConnectionOwner for DownstreamSession {
    fn get_client(&self) -> Option<Arc<Peer>> {
        self.get_sole_caller()?;
        self.peer
            .upgrade()
            .filter(|peer| peer.handshake().is_some())
    }

    fn get_client_roots(&self) -> Option<RawJson> {
        self.client_roots.get()
    }

    fn handle_notification(&self, method: &str, params: RawObject) {
        match method {
            "notifications/tools/list_changed" => {
                self.handle_list_change(&ChangeEvent::Tools, &[ListKind::TOOLS], params)
            }
            "notifications/prompts/list_changed" => {
                self.handle_list_change(&ChangeEvent::Prompts, &[ListKind::PROMPTS], params);
            }
            "notifications/resources/list_changed" => {
                self.server
                    .shared
                    .resource_cache
                    .invalidate(&self.server.name, |_| true);
                let kinds = [ListKind::RESOURCES, ListKind::TEMPLATES, ListKind::SKILLS];
                self.handle_list_change(&ChangeEvent::Resources, &kinds, params);
            }
            "notifications/resources/updated" => {
                subscriptions::handle_resource_update(
                    &self.server,
                    &lock(&self.subscriptions),
                    &params,
                );
            }
            "notifications/elicitation/complete" => {
                if let Some(peer) = self.get_client()
                    && lock(&self.state).capabilities.supports_url_elicitation()
                {
                    peer.send_notification(method, Some(&params.into()));
                }
            }
            _ => {}
        }
    }
}

impl Drop for DownstreamSession {
    fn drop(&mut self) {
        self.close(CloseReason::Unused);
    }
}
