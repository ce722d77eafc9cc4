//! The configuration and state of one server that all of its sessions and connections share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use http::{HeaderMap, StatusCode};
use mcproof_wire::server_config::ServerEntry;
use mcproof_wire::transport::client::Endpoint;
use mcproof_wire::transport::server::SubscriberRegistry;
use mcproof_wire::{RawJson, RawObject, RpcError, lock};

use super::handshake::HandshakeResult;
use super::login::LoginSettings;
use crate::access_rules::Policy;
use crate::cache::{ListDiskCache, NamePrefix, ResourceCache, ServerConfigRef};
use crate::config::{Isolation, RootsSetting, ServerConfig, ServerOptions};
use crate::log;
use crate::metrics::ServerMetrics;
use crate::omcp::AdmissionController;
use crate::server_error::{RequestFailure, ServerError};

/// The state that all servers of a gateway share.
pub struct SharedState {
    pub subscribers: Arc<SubscriberRegistry>,
    pub resource_cache: ResourceCache,
    pub login_settings: LoginSettings,
    pub input_timeout: Duration,
    pub logs_server_stderr: bool,
    /// True if the gateway has exactly one client, as on stdio.
    pub is_single_client: bool,
}

pub struct ServerContext {
    pub name: String,
    pub entry: ServerEntry,
    pub options: ServerOptions,
    pub policy: Policy,
    pub admission: AdmissionController,
    pub name_prefix: NamePrefix,
    pub disk_cache: ListDiskCache,
    pub metrics: ServerMetrics,
    pub shared: Arc<SharedState>,
    pub roots: RootsSetting,
    /// The result with which the gateway itself answers `roots/list`. `None` if the client's roots
    /// are used.
    roots_result: Result<Option<RawJson>, ServerError>,
    endpoint: OnceLock<Result<Endpoint, ServerError>>,
    last_handshake: Mutex<Option<Arc<HandshakeResult>>>,
    is_closed: AtomicBool,
}

impl ServerContext {
    pub(super) fn new(
        config: ServerConfig,
        admission: AdmissionController,
        name_prefix: NamePrefix,
        disk_cache: ListDiskCache,
        shared: Arc<SharedState>,
    ) -> Self {
        let ServerConfig {
            name,
            entry,
            options,
            policy,
        } = config;
        let roots = options
            .roots
            .clone()
            .unwrap_or_else(|| RootsSetting::get_default(shared.is_single_client));
        let is_session_shared = options.isolation == Isolation::Shared && !shared.is_single_client;
        let roots_result = if is_session_shared && roots == RootsSetting::Client {
            Err(ServerError::ClientRootsOnSharedSession)
        } else {
            roots
                .build_result(entry.cwd.as_deref())
                .map_err(ServerError::invalid_entry)
        };

        Self {
            name,
            entry,
            options,
            policy,
            admission,
            name_prefix,
            disk_cache,
            metrics: ServerMetrics::default(),
            shared,
            roots,
            roots_result,
            endpoint: OnceLock::new(),
            last_handshake: Mutex::default(),
            is_closed: AtomicBool::new(false),
        }
    }

    pub fn as_config(&self) -> ServerConfigRef<'_> {
        let Self {
            name,
            entry,
            options,
            policy,
            name_prefix,
            ..
        } = self;
        ServerConfigRef {
            name,
            entry,
            options,
            policy,
            name_prefix,
        }
    }

    /// Resolves the entry to an endpoint on first use. Fails if the entry or its `roots` setting is
    /// invalid.
    pub(super) fn get_endpoint(&self) -> Result<&Endpoint, ServerError> {
        self.roots_result.as_ref().map_err(ServerError::clone)?;
        let endpoint = self
            .endpoint
            .get_or_init(|| self.shared.login_settings.build_endpoint(&self.entry));
        endpoint.as_ref().map_err(ServerError::clone)
    }

    /// Checks the server's attestation. If it is not admitted, discards its handshake and its
    /// cached resources.
    pub(super) async fn check_admission(&self, endpoint: &Endpoint) -> Result<(), ServerError> {
        let Err(error) = self.admission.check_admission(endpoint).await else {
            return Ok(());
        };
        self.set_last_handshake(None);
        self.shared.resource_cache.invalidate(&self.name, |_| true);
        Err(ServerError::not_admitted(error))
    }

    /// Returns what the user should do about an HTTP response, if it demands an OAuth token.
    pub(super) fn get_login_advice(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
    ) -> Option<String> {
        let remote = self.get_endpoint().ok()?.get_remote()?;
        let advice = self.shared.login_settings.build_advice(
            &self.name,
            &self.entry,
            remote,
            status,
            headers,
        )?;

        // A merged list omits a failed server without an error, so the user may see this advice
        // only in the log.
        if log::is_first_occurrence(&format!("{}: {advice}", self.name)) {
            tracing::warn!(server = self.name, "{advice}");
        }
        Some(advice)
    }

    /// Returns the handshake of the most recent connection.
    pub fn get_last_handshake(&self) -> Option<Arc<HandshakeResult>> {
        lock(&self.last_handshake).clone()
    }

    pub(super) fn set_last_handshake(&self, handshake: Option<Arc<HandshakeResult>>) {
        *lock(&self.last_handshake) = handshake;
    }

    /// Builds the error that a client receives when this server did not respond.
    pub fn build_error(&self, failure: RequestFailure) -> RpcError {
        let name = &self.name;
        let message = match &failure {
            RequestFailure::NotRun(cause) => format!("The server `{name}` is unavailable: {cause}"),
            RequestFailure::MayHaveRun(cause) => {
                format!(
                    "The server `{name}` failed: {cause}. The request may have run, and was not \
                     sent again"
                )
            }
        };
        let error = RpcError::internal(log::sanitize_text(&message));

        match (failure, self.admission.get_denial()) {
            (RequestFailure::NotRun(_), Some(denial)) => {
                self.admission.add_denial_reason(error, denial.reason)
            }
            _ => error,
        }
    }

    /// Returns the result with which the gateway answers `roots/list`, or `None` if the client's
    /// roots are used.
    pub fn get_roots_result(&self) -> Option<&RawJson> {
        self.roots_result.as_ref().ok()?.as_ref()
    }

    /// Removes the `roots/list` requests that the gateway answers itself from `requests`, and
    /// returns their responses.
    pub fn answer_roots_requests(&self, requests: &mut RawObject) -> RawObject {
        let Some(result) = self.get_roots_result() else {
            return RawObject::default();
        };

        let mut roots_keys = Vec::new();
        for (key, request) in requests.iter() {
            if request
                .get("method")
                .is_some_and(|method| method.is_string("roots/list"))
            {
                roots_keys.extend(key.as_str().map(String::from));
            }
        }

        for key in &roots_keys {
            requests.remove(key);
        }
        roots_keys
            .into_iter()
            .map(|key| (key, result.clone()))
            .collect()
    }

    /// Returns true once the gateway has started to shut down.
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    pub(super) fn mark_closed(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }
}
