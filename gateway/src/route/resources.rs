//! Serves `resources/read`, through the resource cache.

use std::sync::Arc;

use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, Reply, RpcError, code};

use super::lookup::{find_ui_resource_tool, require_permit, to_resource_subject};
use super::params::build_not_found_error;
use super::sender::RequestSender;
use super::uri_router::UriRouter;
use crate::cache::{CacheLookup, ResourceKey};
use crate::downstream::Server;
use crate::input;
use crate::policy::Action;
use crate::request_context::RequestContext;
use crate::translate::result::{Payload, VersionedResponse};

pub struct ResourceReader {
    uri_router: Arc<UriRouter>,
    sender: Arc<RequestSender>,
}

impl ResourceReader {
    pub fn new(uri_router: Arc<UriRouter>, sender: Arc<RequestSender>) -> Self {
        Self { uri_router, sender }
    }

    /// Tries each server that may have `uri`. Returns the first result, or else the first error.
    pub async fn read_resource(
        &self,
        uri: &str,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Reply {
        let mut servers = self.uri_router.find_servers(uri, caller).await?;
        if servers.len() > 1 && input::is_retry(&call.params) {
            // A retry contains the user's input, which only the server that requested it may
            // receive.
            let owner = self.uri_router.get_recorded_owner(uri);
            servers = vec![
                owner
                    .ok_or_else(|| RpcError::invalid_params("No read of this URI awaits input"))?,
            ];
        }

        let mut first_error = None;
        for server in &servers {
            let response = self.read_from_server(server, uri, call, caller).await;
            match response.and_then(|response| response.into_reply(call, false)) {
                Ok(result) => {
                    if servers.len() > 1 {
                        self.uri_router.record_owner(uri, server);
                    }
                    return Ok(result);
                }
                Err(error) if error.code() == Some(code::METHOD_NOT_FOUND) => {}
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or_else(|| build_not_found_error(uri, call.revision)))
    }

    async fn read_from_server(
        &self,
        server: &Arc<Server>,
        uri: &str,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Result<VersionedResponse, RpcError> {
        let declaring_tool = find_ui_resource_tool(server, uri, caller).await?;
        let permit = require_permit(
            server,
            caller,
            Action::Use,
            to_resource_subject(uri, declaring_tool.as_deref()),
        )?;

        let cache = &server.shared.resource_cache;
        let cache_key = build_cache_key(server, uri, call, caller);
        let principal = call.peer.principal();
        let generation = match cache.get(&cache_key, principal) {
            CacheLookup::Hit(result) => {
                permit.record_access();
                server.metrics.cache_hits.inc();
                return Ok(VersionedResponse::from_gateway(result));
            }
            CacheLookup::Miss { generation } => generation,
        };

        let response = self
            .sender
            .send_request(permit, call.params.clone(), None, call, caller)
            .await?;
        // The cache key does not include the user's input, so a result that depends on input is not
        // cached.
        let depends_on_input = response.depends_on_input || input::is_retry(&call.params);
        if let Ok(Payload::Members(result)) = &response.outcome
            && response.revision.is_modern()
            && !depends_on_input
        {
            cache.insert(cache_key, principal, result, generation);
        }
        Ok(response)
    }
}

fn build_cache_key(
    server: &Server,
    uri: &str,
    call: &ServiceCall,
    caller: &RequestContext,
) -> ResourceKey {
    // The only part of `_meta` that affects the result is whether the host supports Apps.
    let params = call.params.clone().with(
        "_meta",
        RawJson::from_value(&caller.capabilities.supports_apps()),
    );
    ResourceKey {
        server: server.name.clone(),
        uri: uri.into(),
        params: params.into(),
    }
}
