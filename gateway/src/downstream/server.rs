//! One configured server: gives each caller a session, and closes the sessions.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use mcproof_wire::lock;
use mcproof_wire::support::background;
use mcproof_wire::transport::server::Principal;

use super::connection::{Connection, ConnectionOwner};
use super::context::{ServerContext, SharedState};
use super::pool::SessionPool;
use super::session::{DownstreamSession, SessionOwner};
use super::state_loss::{CallHistory, StateTracker};
use crate::cache::{ListDiskCache, NamePrefix};
use crate::config::{Isolation, ServerConfig};
use crate::omcp::AdmissionController;
use crate::request_context::{CallerId, ClientCapabilities, RequestContext};
use crate::server_error::{CloseReason, RequestFailure, ServerError};

/// How many times one request may connect a session and then find that it has been replaced.
const MAX_SESSION_CHANGES: usize = 4;

/// One configured server. Dereferences to its [`ServerContext`], which has the name, the options
/// and the policy.
pub struct Server {
    pub state_tracker: Arc<StateTracker>,
    context: Arc<ServerContext>,
    pool: Mutex<SessionPool>,
}

impl Deref for Server {
    type Target = ServerContext;

    fn deref(&self) -> &ServerContext {
        &self.context
    }
}

impl Server {
    /// Starts no process, and does no I/O.
    pub fn new(
        config: ServerConfig,
        admission: AdmissionController,
        name_prefix: NamePrefix,
        disk_cache: ListDiskCache,
        shared: Arc<SharedState>,
    ) -> Arc<Self> {
        let context = Arc::new(ServerContext::new(
            config,
            admission,
            name_prefix,
            disk_cache,
            shared,
        ));
        Arc::new(Self {
            state_tracker: Arc::default(),
            context,
            pool: Mutex::default(),
        })
    }

    /// Returns whether all callers use one session, whatever the server's era.
    fn has_single_session(&self) -> bool {
        self.shared.is_single_client || self.options.isolation == Isolation::Shared
    }

    /// Returns the caller's session, if it has one.
    pub fn find_session(&self, caller: &RequestContext) -> Option<Arc<DownstreamSession>> {
        let mut pool = lock(&self.pool);
        if self.has_single_session() {
            return pool.shared.clone();
        }
        if let Some(session) = pool.by_caller.get(&caller.to_caller_id()) {
            return Some(session.clone());
        }

        let shared_session = pool.shared.clone()?;
        let needs_process_logs = caller.log_threshold.is_some() && self.entry.command.is_some();
        let can_share = !needs_process_logs || pool.claim_shared_logs(caller);
        can_share.then_some(shared_session)
    }

    /// Returns the caller's session, or creates one that is not connected yet.
    pub fn get_session(
        self: &Arc<Self>,
        caller: &RequestContext,
    ) -> Result<Arc<DownstreamSession>, RequestFailure> {
        if let Some(session) = self.find_session(caller) {
            session.record_use(caller);
            return Ok(session);
        }

        let mut pool = lock(&self.pool);
        if self.has_single_session() {
            return Ok(pool
                .shared
                .get_or_insert_with(|| self.create_single_session(caller))
                .clone());
        }

        if pool.by_caller.len() >= self.options.max_connections.get().into() {
            let has_evicted = pool.evict_session(caller.peer.principal());
            if !has_evicted {
                return self
                    .find_fallback_session(&pool)
                    .map_err(RequestFailure::NotRun);
            }
        }
        let entry = pool.by_caller.entry(caller.to_caller_id());
        Ok(entry
            .or_insert_with(|| self.create_caller_session(caller))
            .clone())
    }

    fn create_single_session(self: &Arc<Self>, caller: &RequestContext) -> Arc<DownstreamSession> {
        let owner = Arc::<Self>::downgrade(self);
        if caller.is_single_client {
            DownstreamSession::new(
                &self.context,
                owner,
                caller,
                Some(caller.to_caller_id()),
                caller.capabilities,
            )
        } else {
            DownstreamSession::new(
                &self.context,
                owner,
                caller,
                None,
                ClientCapabilities::for_shared_session(),
            )
        }
    }

    fn create_caller_session(self: &Arc<Self>, caller: &RequestContext) -> Arc<DownstreamSession> {
        let server = self.clone();
        caller.on_session_end(move |caller_id| {
            // The binding makes the session drop after the lock is released.
            let _session = lock(&server.pool).by_caller.remove(&caller_id);
        });

        // Stateless requests without a token may come from any host on this machine, and most hosts
        // support forms.
        let caller_id = caller.to_caller_id();
        let is_anonymous = caller_id == CallerId::Principal(Principal::default());
        let capabilities = if is_anonymous {
            caller.capabilities.with_form_elicitation()
        } else {
            caller.capabilities
        };
        DownstreamSession::new(
            &self.context,
            Arc::<Self>::downgrade(self),
            caller,
            Some(caller_id),
            capabilities,
        )
    }

    /// Returns a session to use when `pool` is full. `maxConnections` does not apply to a stateless
    /// server, so this is the shared session, or one whose first handshake may yet show that the
    /// server is stateless.
    fn find_fallback_session(
        &self,
        pool: &SessionPool,
    ) -> Result<Arc<DownstreamSession>, ServerError> {
        if let Some(session) = &pool.shared {
            return Ok(session.clone());
        }
        if self.get_last_handshake().is_none()
            && let Some(session) = pool.by_caller.values().find(|session| session.is_new())
        {
            return Ok(session.clone());
        }
        Err(ServerError::PoolFull {
            max_connections: self.options.max_connections.get().into(),
        })
    }

    /// Returns the caller's session with its open connection.
    pub async fn connect(
        self: &Arc<Self>,
        caller: &RequestContext,
    ) -> Result<(Arc<DownstreamSession>, Arc<Connection>), RequestFailure> {
        for _ in 0..MAX_SESSION_CHANGES {
            let session = self.get_session(caller)?;
            if let Some(connection) = session.get_open_connection() {
                return Ok((session, connection));
            }

            // Connecting reveals the server's era, which can change the session that the caller
            // must use.
            let connection = session.get_or_connect().boxed().await?;
            if self
                .find_session(caller)
                .is_some_and(|current| Arc::ptr_eq(&current, &session))
            {
                return Ok((session, connection));
            }
        }
        Err(RequestFailure::NotRun(ServerError::SessionReplaced))
    }

    /// Records that `caller` is about to call a tool on `connection`. Returns whether its earlier
    /// state is lost.
    pub fn record_tool_call(
        &self,
        caller: &RequestContext,
        connection: &Connection,
    ) -> CallHistory {
        self.state_tracker
            .record_call(caller, &connection.state_loss, || {
                connection.can_hold_state()
            })
    }

    fn list_sessions(&self) -> Vec<Arc<DownstreamSession>> {
        let pool = lock(&self.pool);
        pool.shared
            .iter()
            .chain(pool.by_caller.values())
            .cloned()
            .collect()
    }

    fn list_open_connections(&self) -> Vec<Arc<Connection>> {
        self.list_sessions()
            .iter()
            .filter_map(|session| session.get_open_connection())
            .collect()
    }

    /// Returns the open legacy connection that only the client `peer_id` uses.
    pub fn find_client_connection(&self, peer_id: u64) -> Option<Arc<Connection>> {
        let sessions = self.list_sessions();
        let session = sessions.iter().find(|session| {
            session
                .get_client()
                .is_some_and(|peer| peer.id() == peer_id)
        })?;
        session
            .get_open_connection()
            .filter(|connection| !connection.is_modern())
    }

    /// Returns `up`, `down` after a failure, or `idle` if no connection is needed.
    pub fn get_health(&self) -> &'static str {
        if !self.list_open_connections().is_empty() {
            "up"
        } else if self
            .list_sessions()
            .iter()
            .any(|session| session.has_failed())
        {
            "down"
        } else {
            "idle"
        }
    }

    /// Repeats the admission check periodically, because a connection can stay open after its
    /// signer's key has expired.
    pub fn spawn_admission_checks(self: &Arc<Self>) {
        let Some(interval) = self.admission.get_recheck_interval() else {
            return;
        };
        let server = self.clone();
        background::spawn(async move {
            loop {
                tokio::time::sleep(interval).await;
                server.recheck_admission().await;
            }
        });
    }

    async fn recheck_admission(&self) {
        if self.list_open_connections().is_empty() {
            return;
        }
        let Ok(endpoint) = self.get_endpoint() else {
            return;
        };
        if let Err(cause) = self.check_admission(endpoint).await {
            self.handle_admission_denial();
            tracing::error!(server = self.name, "{cause}");
        }
    }

    pub fn close_idle_sessions(&self) {
        lock(&self.pool).close_idle_sessions();
    }

    /// Closes all connections, and prevents new ones.
    pub async fn close(&self) {
        self.mark_closed();
        let connections = self.list_open_connections();
        let cause = ServerError::ClosedByGateway(CloseReason::ShuttingDown);
        futures_util::future::join_all(
            connections
                .iter()
                .map(|connection| connection.close(cause.clone())),
        )
        .await;
    }
}

impl SessionOwner for Server {
    /// The first session that finds the server to be stateless serves all callers from then on.
    fn update_era(&self, session: &Arc<DownstreamSession>, is_stateless: bool) {
        if self.has_single_session() {
            return;
        }

        let mut pool = lock(&self.pool);
        let is_shared_session = pool
            .shared
            .as_ref()
            .is_some_and(|shared| Arc::ptr_eq(shared, session));
        if is_stateless && pool.shared.is_none() {
            session.mark_shared();
            pool.shared = Some(session.clone());
            pool.by_caller.clear();
        } else if !is_stateless && is_shared_session {
            pool.shared = None;
            session.close(CloseReason::NoLongerStateless);
        }
    }

    fn handle_admission_denial(&self) {
        for connection in self.list_open_connections() {
            connection.close_in_background(CloseReason::NoLongerAdmitted);
        }
    }
}
