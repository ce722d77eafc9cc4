//! Opens a connection: checks admission, detects the server's era, and performs the handshake.
//!
//! The server's entry determines the transport. The gateway never falls back to another one.

use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use http::{HeaderMap, HeaderValue};
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::protocol::era::{self, Era};
use mcproof_wire::protocol::headers;
use mcproof_wire::support::background;
use mcproof_wire::support::text::truncate;
use mcproof_wire::transport::client::Endpoint;
use mcproof_wire::{RawJson, RawObject, Reply, Revision, Transport};
use tokio::time::{Instant, timeout};

use super::connection::{Connection, ConnectionOwner};
use super::context::ServerContext;
use super::exchange::{Exchange, OutgoingRequest};
use super::handshake::HandshakeResult;
use super::roots_state::RootsState;
use super::{inbound, stream_close};
use crate::IDENTITY;
use crate::request_context::ClientCapabilities;
use crate::server_error::{CloseReason, RequestFailure, ServerError, StartHint};

/// How long the gateway waits for `server/discover` before it also sends `initialize`.
const ERA_DETECTION_TIMEOUT: Duration = Duration::from_secs(2);
/// Some servers send the headers of the standalone stream only with its first event, so this wait
/// is short.
const STANDALONE_STREAM_TIMEOUT: Duration = Duration::from_millis(250);

/// Connects within the server's start timeout, and declares `capabilities` if it is a legacy
/// server.
pub(super) async fn connect(
    server: &Arc<ServerContext>,
    owner: Weak<dyn ConnectionOwner>,
    capabilities: ClientCapabilities,
) -> Result<Arc<Connection>, ServerError> {
    server.metrics.connection_attempts.inc();
    let endpoint = server.get_endpoint()?;
    server.check_admission(endpoint).await?;

    let start_timeout = server.options.start_timeout.0;
    let connector = Connector {
        server,
        endpoint,
        owner: Some(owner),
        capabilities,
        start_timeout,
    };
    let cause = match timeout(start_timeout, connector.open_and_negotiate().boxed()).await {
        Ok(Ok(connection)) => return Ok(connection),
        Ok(Err(cause)) => cause,
        Err(_) => ServerError::StartTimeout(start_timeout),
    };

    match connector.choose_hint(&cause).await {
        Some(hint) => Err(ServerError::StartFailed {
            cause: Box::new(cause),
            hint,
        }),
        None => Err(cause),
    }
}

struct Connector<'a> {
    server: &'a Arc<ServerContext>,
    endpoint: &'a Endpoint,
    owner: Option<Weak<dyn ConnectionOwner>>,
    capabilities: ClientCapabilities,
    start_timeout: Duration,
}

/// The outcome of `server/discover`.
struct Discovery {
    requested_revision: Revision,
    response: Result<Reply, RequestFailure>,
}

impl Discovery {
    fn detect_era(&self) -> Era {
        era::detect_era(self.requested_revision, self.response.as_ref().ok())
    }
}

impl Connector<'_> {
    fn open_connection(&self) -> Result<Arc<Connection>, ServerError> {
        if self.server.is_closed() {
            return Err(ServerError::ClosedByGateway(CloseReason::ShuttingDown));
        }

        let opened = Connection::open(self.server, self.endpoint, self.owner.clone());
        let (connection, events) = opened.map_err(|error| match self.endpoint {
            Endpoint::Stdio(command) => ServerError::Spawn {
                program: command.program.as_str().into(),
                error: Arc::new(error),
            },
            _ => ServerError::Io(Arc::new(error)),
        })?;
        background::spawn(inbound::read_events(Arc::downgrade(&connection), events));
        Ok(connection)
    }

    async fn open_and_negotiate(&self) -> Result<Arc<Connection>, ServerError> {
        let pinned_revision = self.server.options.protocol_version;
        let last_revision = self
            .server
            .get_last_handshake()
            .map(|handshake| handshake.revision);
        let is_known_legacy = pinned_revision
            .or(last_revision)
            .is_some_and(|revision| !revision.is_modern());

        let mut connection = self.open_connection()?;
        let result = if is_known_legacy || self.endpoint.get_transport() == Transport::Sse {
            self.perform_handshake(&connection).await
        } else {
            self.detect_era_and_handshake(&mut connection).await
        };

        if let Err(cause) = result {
            // The server may have changed its era, so the next attempt detects the era again.
            self.server.set_last_handshake(None);
            connection.close_in_background(CloseReason::HandshakeFailed);
            return Err(cause);
        }
        Ok(connection)
    }

    async fn send_discover(&self, connection: &Arc<Connection>, revision: Revision) -> Discovery {
        let params = RawObject::default();
        let request = OutgoingRequest::new("server/discover", &params);
        let mut exchange =
            Exchange::start_in_revision(connection, revision, request).without_cancellation();
        Discovery {
            requested_revision: revision,
            response: exchange.wait_for_response(self.start_timeout).await,
        }
    }

    /// Sends `server/discover`. If the server rejects the revision and lists a usable one, tries
    /// once more with that.
    async fn discover_revision(&self, connection: &Arc<Connection>) -> Discovery {
        let pinned_revision = self.server.options.protocol_version;
        let discovery = self
            .send_discover(connection, pinned_revision.unwrap_or(Revision::NEWEST))
            .await;
        let Era::OtherVersions(versions) = discovery.detect_era() else {
            return discovery;
        };

        // The list may include the rejected revision, as when a server's replicas are being
        // upgraded.
        let is_usable = |revision: &Revision| {
            revision.is_modern() && pinned_revision.is_none_or(|pinned| pinned == *revision)
        };
        match versions
            .iter()
            .filter_map(|version| version.parse().ok())
            .filter(is_usable)
            .max()
        {
            Some(revision) => self.send_discover(connection, revision).await,
            None => discovery,
        }
    }

    /// Sends `server/discover` to detect the era, and falls back to `initialize`. Replaces
    /// `connection` if `server/discover` made the server exit.
    async fn detect_era_and_handshake(
        &self,
        connection: &mut Arc<Connection>,
    ) -> Result<(), ServerError> {
        let probed_connection = connection.clone();
        let must_be_modern = self.server.options.protocol_version.is_some();
        let mut pending_discovery = pin!(self.discover_revision(&probed_connection));
        let discovery = match timeout(ERA_DETECTION_TIMEOUT, &mut pending_discovery).await {
            Ok(discovery) => discovery,
            Err(_) if must_be_modern || connection.transport != Transport::Stdio => {
                pending_discovery.await
            }
            // The server is slow to start, or ignores unknown methods. `initialize` succeeds if it
            // is a legacy server.
            Err(_) => match self.perform_handshake(connection).await {
                Ok(()) => return Ok(()),
                Err(cause) => timeout(ERA_DETECTION_TIMEOUT, pending_discovery)
                    .await
                    .map_err(|_| cause)?,
            },
        };

        let is_known_revision = |version: &String| version.parse::<Revision>().is_ok();
        match (discovery.detect_era(), discovery.response) {
            (Era::Modern, Ok(Ok(result))) => {
                let _ = connection
                    .handshake
                    .set(HandshakeResult::new(discovery.requested_revision, &result));
                Ok(())
            }
            (Era::Modern, Ok(Err(error))) => {
                Err(ServerError::from_error_response("server/discover", &error))
            }
            _ if must_be_modern => Err(ServerError::PinnedRevisionUnsupported(
                discovery.requested_revision,
            )),
            (Era::OtherVersions(versions), _) if !versions.iter().any(is_known_revision) => {
                Err(ServerError::NoCommonRevision {
                    versions: truncate(&versions.join(", "), 200).into_owned(),
                })
            }
            _ => {
                // Some servers exit if their first message is not `initialize`.
                if !connection.is_open() {
                    connection.close(ServerError::ConnectionEnded).await;
                    *connection = self.open_connection()?;
                }
                self.perform_handshake(connection).await
            }
        }
    }

    /// Performs the legacy handshake. On Streamable HTTP, also opens the standalone stream.
    async fn perform_handshake(&self, connection: &Arc<Connection>) -> Result<(), ServerError> {
        let handshake = self.send_initialize(connection).await?;
        let revision = handshake.revision;
        let _ = connection.handshake.set(handshake);
        if self.capabilities.has_roots() {
            connection.roots.replace_state(
                RootsState::NotRequested,
                RootsState::Expected(Instant::now()),
            );
        }

        let is_streamable = connection.transport == Transport::StreamableHttp;
        if is_streamable && let Some(http) = connection.io.as_http() {
            http.set_header(
                headers::PROTOCOL_VERSION,
                HeaderValue::from_static(revision.as_str()),
            );
        }
        let initialized = frame::encode_notification("notifications/initialized", None);
        connection
            .send_and_wait_for_delivery(|io| io.send(initialized, HeaderMap::new()))
            .await;

        if is_streamable {
            let _ = timeout(
                STANDALONE_STREAM_TIMEOUT,
                stream_close::open_standalone_stream(connection, 0, None),
            )
            .await;
        }
        Ok(())
    }

    async fn send_initialize(
        &self,
        connection: &Arc<Connection>,
    ) -> Result<Arc<HandshakeResult>, ServerError> {
        let pinned_revision = self
            .server
            .options
            .protocol_version
            .filter(|pinned| !pinned.is_modern());
        let requested_revision = pinned_revision.unwrap_or(Revision::NEWEST_LEGACY);
        let params = RawObject::default()
            .with("protocolVersion", RawJson::from_value(&requested_revision))
            .with(
                "capabilities",
                self.capabilities.to_json(requested_revision),
            )
            .with("clientInfo", IDENTITY.clone());

        let request = OutgoingRequest::new("initialize", &params);
        let mut exchange = Exchange::start_in_revision(connection, requested_revision, request);
        let reply = exchange
            .wait_for_response(self.start_timeout)
            .await
            .map_err(RequestFailure::into_cause)?;
        let result =
            reply.map_err(|error| ServerError::from_error_response("initialize", &error))?;

        let version = result.get("protocolVersion").unwrap_or(RawJson::NULL);
        match version.parse_as::<Revision>() {
            Ok(revision) if !revision.is_modern() => Ok(HandshakeResult::new(revision, &result)),
            _ => Err(ServerError::UnknownRevision {
                version: truncate(version.as_text(), 40).into_owned(),
            }),
        }
    }

    /// Returns advice for a start that failed with `cause`.
    async fn choose_hint(&self, cause: &ServerError) -> Option<StartHint> {
        let message = cause.to_string();
        match self.endpoint {
            Endpoint::Sse(remote)
                if self
                    .can_connect_to(&Endpoint::StreamableHttp(remote.clone()))
                    .await =>
            {
                let is_sse_explicit = self.server.entry.get_explicit_transport().is_some();
                Some(StartHint::UseStreamableHttp { is_sse_explicit })
            }
            Endpoint::Stdio(command)
                if let Some(name) = command.find_withheld_variable(&message) =>
            {
                Some(StartHint::PassVariable(name.into()))
            }
            // A message that already has advice, as some I/O errors do, has it after a semicolon.
            _ if message.contains("; ") || self.server.is_closed() => None,
            Endpoint::Stdio(_) => Some(StartHint::UseVerbose),
            _ => Some(StartHint::CheckUrl),
        }
    }

    /// Connects to `endpoint`, and closes the connection immediately.
    async fn can_connect_to(&self, endpoint: &Endpoint) -> bool {
        let connector = Connector {
            endpoint,
            owner: None,
            ..*self
        };
        let Ok(Ok(connection)) = timeout(
            ERA_DETECTION_TIMEOUT,
            connector.open_and_negotiate().boxed(),
        )
        .await
        else {
            return false;
        };
        connection.close_in_background(CloseReason::Unused);
        true
    }
}
