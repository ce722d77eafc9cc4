//! The state that all cells of one target share.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::transport::client::Endpoint;
use mcproof_wire::{Revision, Transport};

use super::call_policy::CallPolicy;
use super::connection_limiter::ConnectionLimiter;
use super::retry_state::RetryState;
use crate::plan::Plan;
use crate::run::server::session::{RunMemory, TargetState};
use crate::run::server::settings::{RunSettings, STARTUP_TIMEOUT_FACTOR};

pub struct RunContext<'a> {
    pub settings: &'a RunSettings,
    pub plan: &'a Plan,
    /// The endpoint of `settings`, with a backoff for HTTP 429.
    pub endpoint: Endpoint,
    pub transport: Transport,
    pub connection_limiter: ConnectionLimiter,
    pub memory: RunMemory,
    pub target: Rc<TargetState>,
    pub retries: RetryState,
    pub call_policy: CallPolicy,
    /// Held during each call of a tool that may have side effects.
    pub side_effect_lock: tokio::sync::Mutex<()>,
    /// A cell holds it for reading during its ordinary checks, and for writing during its checks
    /// with several clients.
    pub phase_lock: tokio::sync::RwLock<()>,
    /// The timeout for the handshake of a new connection.
    pub startup_timeout: Cell<Duration>,
    /// Each cell only reads the lists, on its main connection.
    pub is_list_only: bool,
    /// The first revision that the server accepted.
    pub primary_revision: Cell<Option<Revision>>,
    /// The tools that are marked read-only in the primary revision, if that revision has tool
    /// annotations.
    pub read_only_tools: OnceCell<HashSet<String>>,
    /// The last lines of the first connection on which a control request failed.
    pub first_broken_connection_traffic: RefCell<Option<Vec<String>>>,
}

impl<'a> RunContext<'a> {
    pub fn new(settings: &'a RunSettings, plan: &'a Plan) -> Self {
        let mut endpoint = settings.endpoint.clone();
        if let Endpoint::StreamableHttp(remote) | Endpoint::Sse(remote) = &mut endpoint {
            remote.backoff = Some(Arc::default());
        }
        let target = Rc::new(TargetState::new(settings.max_calls));

        Self {
            settings,
            plan,
            transport: endpoint.get_transport(),
            endpoint,
            connection_limiter: ConnectionLimiter::new(settings.jobs),
            memory: RunMemory::default(),
            call_policy: CallPolicy::new(target.clone()),
            target,
            retries: RetryState::default(),
            side_effect_lock: tokio::sync::Mutex::default(),
            phase_lock: tokio::sync::RwLock::default(),
            startup_timeout: Cell::new(settings.timeout * STARTUP_TIMEOUT_FACTOR),
            is_list_only: false,
            primary_revision: Cell::new(None),
            read_only_tools: OnceCell::new(),
            first_broken_connection_traffic: RefCell::default(),
        }
    }

    /// Returns whether every revision gets every call. That is also the case if the user has named
    /// the revisions.
    pub fn is_exhaustive(&self) -> bool {
        self.settings.is_exhaustive || self.plan.has_explicit_revisions
    }
}
