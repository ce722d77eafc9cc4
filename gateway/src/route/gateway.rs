//! [`Gateway`]: creates the handlers, and dispatches each request to one of them.

use std::mem::DropGuard;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::FutureExt;
use futures_util::future::join_all;
use mcproof_wire::protocol::method::{ListKind, get_log_severity};
use mcproof_wire::support::background;
use mcproof_wire::transport::server::{
    Peer, ServerDescription, Service, ServiceCall, SubscriberRegistry,
};
use mcproof_wire::{RawJson, Reply, Revision, RpcError};

use super::apps::find_app_tool;
use super::capabilities::MergedCapabilities;
use super::completion::CompletionHandler;
use super::links::ResourceLinks;
use super::lists::handle_list;
use super::meta_tools::{MetaTools, ToolFinder, is_meta_tool_call};
use super::params::get_string_param;
use super::resources::ResourceReader;
use super::sender::RequestSender;
use super::server_set::{Exposure, ServerSet};
use super::skills::SkillHandler;
use super::subscriptions::SubscriptionHandler;
use super::tools_and_prompts::resolve_name;
use super::uri_router::UriRouter;
use crate::IDENTITY;
use crate::cache::{ListDiskCache, NamePrefix, ResourceCache};
use crate::code::ScriptRunner;
use crate::config::state::Profile;
use crate::config::{Config, RootsSetting, ServerConfig};
use crate::downstream::{LoginSettings, Server, SharedState, lower_log_threshold};
use crate::input::request_state::RequestStateSigner;
use crate::omcp::OmcpFeatures;
use crate::policy::Action;
use crate::relay::Forwarder;
use crate::replica::Replica;
use crate::request_context::RequestContext;
use crate::search::SearchOptions;
use crate::skills::SkillRegistry;
use crate::skills::uri::is_gateway_skill_uri;
use crate::tasks::{self, TaskManager, TaskStart};

pub struct GatewayOptions {
    pub config: Config,
    pub omcp_features: OmcpFeatures,
    pub profile: Profile,
    pub login_settings: LoginSettings,
    pub search: SearchOptions,
    /// The directory of local skills.
    pub skills_directory: PathBuf,
    /// The directory of the registry snapshot.
    pub registry_directory: PathBuf,
    pub exposure: Exposure,
    /// There is exactly one client, as on stdio.
    pub is_single_client: bool,
    pub replica: Option<Arc<Replica>>,
    /// Copy each server's stderr to the log.
    pub logs_server_stderr: bool,
}

/// The MCP service that the listeners serve.
pub struct Gateway {
    pub servers: Arc<ServerSet>,
    pub subscribers: Arc<SubscriberRegistry>,
    pub tasks: Arc<TaskManager>,
    pub replica: Option<Arc<Replica>>,
    pub meta_tools: MetaTools,
    sender: Arc<RequestSender>,
    resources: ResourceReader,
    skills: SkillHandler,
    completions: CompletionHandler,
    subscriptions: SubscriptionHandler,
    omcp_features: OmcpFeatures,
    signer: Arc<RequestStateSigner>,
    is_single_client: bool,
    in_flight_count: AtomicUsize,
}

impl Gateway {
    /// Creates the gateway without starting any server.
    pub fn new(options: GatewayOptions) -> Arc<Self> {
        let GatewayOptions {
            config,
            mut omcp_features,
            profile,
            exposure,
            is_single_client,
            replica,
            ..
        } = options;
        let Config {
            servers: server_configs,
            settings,
            ..
        } = config;
        let input_timeout = settings.input_timeout.0;

        let subscribers = Arc::<SubscriberRegistry>::default();
        let shared = Arc::new(SharedState {
            subscribers: subscribers.clone(),
            resource_cache: ResourceCache::default(),
            login_settings: options.login_settings,
            input_timeout,
            logs_server_stderr: options.logs_server_stderr,
            is_single_client,
        });
        let (disabled, enabled): (Vec<_>, Vec<_>) = server_configs
            .into_iter()
            .partition(|server| server.options.disabled);
        let servers = Arc::new(ServerSet {
            enabled: create_servers(enabled, &mut omcp_features, &profile, exposure, &shared),
            disabled_names: disabled.into_iter().map(|server| server.name).collect(),
            exposure,
            discovery_timeout: settings.discovery_timeout.0,
        });

        let signer = Arc::new(match &replica {
            Some(replica) => replica.create_signer(),
            None => RequestStateSigner::with_random_key(),
        });
        let tasks = TaskManager::new(&profile.data_directory, &settings, replica.clone());

        let links = Arc::<ResourceLinks>::default();
        let forwarder = Forwarder::new(input_timeout, signer.clone());
        let sender = Arc::new(RequestSender::new(
            forwarder,
            (servers.len() > 1).then(|| links.clone()),
        ));
        let uri_router = Arc::new(UriRouter::new(servers.clone(), links));

        let finder = ToolFinder::new(servers.clone(), options.search, options.registry_directory);
        let scripts = ScriptRunner::new(settings.code, input_timeout, signer.clone());
        let skill_registry = SkillRegistry::new(options.skills_directory);
        let audit_writer = omcp_features.audit_writer.clone();

        Arc::new(Self {
            meta_tools: MetaTools::new(servers.clone(), sender.clone(), finder, scripts),
            resources: ResourceReader::new(uri_router.clone(), sender.clone()),
            skills: SkillHandler::new(
                servers.clone(),
                sender.clone(),
                skill_registry,
                audit_writer,
            ),
            completions: CompletionHandler::new(
                servers.clone(),
                uri_router.clone(),
                sender.clone(),
            ),
            subscriptions: SubscriptionHandler::new(
                servers.clone(),
                uri_router,
                subscribers.clone(),
                tasks.clone(),
            ),
            servers,
            subscribers,
            tasks,
            replica,
            sender,
            omcp_features,
            signer,
            is_single_client,
            in_flight_count: AtomicUsize::new(0),
        })
    }

    /// Counts the requests in progress, except subscriptions, and the working tasks.
    pub fn count_in_flight(&self) -> usize {
        self.in_flight_count.load(Ordering::Relaxed)
            + self.tasks.count_working()
            + self
                .replica
                .as_deref()
                .map_or(0, Replica::count_incoming_relays)
    }

    /// Closes every downstream session and process, and flushes the audit records.
    pub async fn close(&self) {
        join_all(self.servers.iter().map(|server| server.close())).await;
        if let Some(audit_writer) = &self.omcp_features.audit_writer {
            audit_writer.flush().await;
        }
        if let Some(replica) = &self.replica {
            replica.release_lease().await;
        }
    }

    /// Dispatches a request. Tool calls are the hot path, so all other futures are boxed to keep
    /// this one small.
    async fn route_request(&self, call: &ServiceCall, caller: &RequestContext) -> Reply {
        match (call.method.as_str(), self.servers.exposure) {
            ("tools/call", Exposure::Direct) => {
                self.call_by_name(ListKind::TOOLS, call, caller).await
            }
            ("tools/call", Exposure::Meta) if is_meta_tool_call(call) => {
                self.meta_tools.call_tool(call, caller).await
            }
            ("tools/call", Exposure::Meta) => self.call_app_tool(call, caller).boxed().await,
            _ => self.route_other_request(call, caller).boxed().await,
        }
    }

    async fn route_other_request(&self, call: &ServiceCall, caller: &RequestContext) -> Reply {
        match call.method.as_str() {
            method if let Some(kind) = ListKind::from_method(method) => {
                handle_list(&self.servers, kind, call, caller).await
            }
            "prompts/get" => self.call_by_name(ListKind::PROMPTS, call, caller).await,
            "resources/read" => self.read_resource(call, caller).await,
            "skills/list" if caller.is_modern() => self.skills.list_skills(call, caller).await,
            "skills/get" if caller.is_modern() => self.skills.get_skill(call, caller).await,
            "completion/complete" => self.completions.complete_argument(call, caller).await,
            "resources/subscribe" => self.subscriptions.handle_subscribe(call, caller).await,
            "resources/unsubscribe" => self.subscriptions.handle_unsubscribe(call),
            "subscriptions/listen" => self.subscriptions.handle_listen(call, caller).await,
            "tasks/get" | "tasks/update" | "tasks/cancel" => self.tasks.handle_request(call).await,
            "logging/setLevel" => self.set_log_level(call).await,
            method => Err(RpcError::method_not_found(method)),
        }
    }

    /// Handles a tool call from a client that has declared the Tasks extension.
    async fn route_as_task(self: &Arc<Self>, call: &ServiceCall) -> Reply {
        let is_run_or_code = self.servers.exposure == Exposure::Meta
            && matches!(call.params.get_str("name").as_deref(), Some("run" | "code"));
        let start = if is_run_or_code {
            TaskStart::Immediately
        } else {
            TaskStart::WithServerTask
        };

        let gateway = self.clone();
        let route_call = move |call: ServiceCall, cancellation_scope| {
            let gateway = gateway.clone();
            let mut caller = RequestContext::new(&call, gateway.is_single_client);
            caller.cancellation_scope = Some(cancellation_scope);
            async move { gateway.route_request(&call, &caller).await }.boxed()
        };
        self.tasks.handle_call(call, start, route_call).await
    }

    /// Handles `prompts/get`, and `tools/call` in direct exposure.
    async fn call_by_name(
        &self,
        kind: ListKind,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Reply {
        let target = resolve_name(
            &self.servers,
            kind,
            Action::Use,
            &get_string_param(call, "name")?,
            caller,
        )
        .await?;
        self.sender.forward_call(target, call, caller).await
    }

    /// Handles `tools/call` in meta exposure, for a name other than `find`, `run` and `code`.
    async fn call_app_tool(&self, call: &ServiceCall, caller: &RequestContext) -> Reply {
        match find_app_tool(&self.servers, &get_string_param(call, "name")?, caller).await? {
            Some(target) => self.sender.forward_call(target, call, caller).await,
            // This returns the error for an unknown tool.
            None => self.meta_tools.call_tool(call, caller).await,
        }
    }

    async fn read_resource(&self, call: &ServiceCall, caller: &RequestContext) -> Reply {
        let uri = get_string_param(call, "uri")?;
        if is_gateway_skill_uri(&uri) {
            self.skills.read_file(&uri, call, caller).await
        } else {
            self.resources.read_resource(&uri, call, caller).await
        }
    }

    async fn set_log_level(&self, call: &ServiceCall) -> Reply {
        let severity = call
            .params
            .get_str("level")
            .and_then(|level| get_log_severity(&level));
        let severity = severity.ok_or_else(|| RpcError::invalid_params("Unknown log level"))?;
        let is_first_level = call.peer.log_threshold().is_none();
        call.peer.set_log_threshold(severity);

        // Update this client's connections in the background, so that a slow server does not delay
        // the response. Any other connection is updated before its next call.
        for connection in self
            .servers
            .iter()
            .filter_map(|server| server.find_client_connection(call.peer.id()))
        {
            background::spawn(async move { lower_log_threshold(&connection, severity).await });
        }

        // Once a session enables logging, it may get a dedicated process of a stateless server. Its
        // resource subscriptions must then be repeated at that process.
        if is_first_level && !self.is_single_client {
            self.subscriptions
                .renew_subscriptions(&RequestContext::new(call, self.is_single_client))
                .await;
        }
        Ok(RawJson::EMPTY_OBJECT)
    }

    /// Forwards a notification to the client's connections at the servers that use the client's
    /// roots.
    fn forward_roots_change(&self, peer: &Peer, method: &str, params: Option<&RawJson>) {
        for server in self
            .servers
            .iter()
            .filter(|server| server.roots == RootsSetting::Client)
        {
            if let Some(connection) = server.find_client_connection(peer.id()) {
                connection.send_notification(method, params);
            }
        }
    }
}

impl Service for Gateway {
    fn get_revisions(&self) -> &[Revision] {
        &Revision::ALL
    }

    fn get_server_info(&self) -> &RawJson {
        &IDENTITY
    }

    async fn describe_server(&self, call: &ServiceCall) -> ServerDescription {
        let caller = RequestContext::new(call, self.is_single_client);
        let capabilities = MergedCapabilities::collect(&self.servers, &caller).await;

        // A session receives exactly the list change notifications that its handshake declared.
        if !call.revision.is_modern() {
            self.subscribers
                .update_session_filter(&call.peer, |filter| {
                    *filter = capabilities.to_list_filter()
                });
        }
        capabilities.build_description(call.revision, self.omcp_features.build_capability())
    }

    async fn handle_call(self: Arc<Self>, call: ServiceCall) -> Reply {
        let _in_flight_guard = (call.method != "subscriptions/listen").then(|| {
            self.in_flight_count.fetch_add(1, Ordering::Relaxed);
            DropGuard::new(&self.in_flight_count, |count| {
                _ = count.fetch_sub(1, Ordering::Relaxed)
            })
        });

        // A retry of a call that is suspended at another replica must be handled there.
        if let Some(replica) = &self.replica
            && let Some(owner) = self.signer.find_owning_replica(&call)
            && let Some(reply) = replica.relay_retry(owner, &call).boxed().await
        {
            return reply;
        }
        if call.method == "tools/call" && tasks::declares_tasks_extension(&call) {
            return self.route_as_task(&call).boxed().await;
        }
        self.route_request(&call, &RequestContext::new(&call, self.is_single_client))
            .await
    }

    fn handle_notification(&self, peer: &Arc<Peer>, method: &str, params: Option<RawJson>) {
        match method {
            "notifications/roots/list_changed" => {
                self.forward_roots_change(peer, method, params.as_ref())
            }
            "notifications/cancelled" => {
                if let Some(request_id) = params.and_then(|params| params.get("requestId")) {
                    self.sender.cancel_suspended_call(peer, &request_id);
                }
            }
            _ => {}
        }
    }
}

fn create_servers(
    configs: Vec<ServerConfig>,
    omcp_features: &mut OmcpFeatures,
    profile: &Profile,
    exposure: Exposure,
    shared: &Arc<SharedState>,
) -> Vec<Arc<Server>> {
    let names: Vec<_> = configs.iter().map(|config| config.name.as_str()).collect();
    let name_prefixes = NamePrefix::for_servers(&names);

    let mut servers = Vec::new();
    for (config, name_prefix) in configs.into_iter().zip(name_prefixes) {
        let admission = omcp_features.take_controller(&config.name);
        // In direct exposure, and for a server that must be admitted, lists always come from the
        // server itself.
        let disk_cache = if exposure == Exposure::Meta && !admission.is_enforced() {
            ListDiskCache::new(&profile.data_directory, &config.name)
        } else {
            ListDiskCache::default()
        };

        let server = Server::new(config, admission, name_prefix, disk_cache, shared.clone());
        server.spawn_admission_checks();
        servers.push(server);
    }
    servers
}
