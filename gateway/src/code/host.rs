//! The interface through which scripts reach the rest of the gateway.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawObject, RpcError};

use super::message::ScriptFunction;
use crate::request_context::RequestContext;

/// If this key is `true` in a request's `_meta`, image and audio blocks stay inside the script's
/// return value.
pub const INLINE_MEDIA_KEY: &str = "mcproof/inlineMedia";

pub trait ScriptHost: Send + Sync {
    fn list_server_names(&self) -> Vec<String>;

    /// Sends one request for a script's call. If the gateway rejects the call, this returns an
    /// error, not a result with `isError`, so that the call throws in the script.
    fn call_function<'a>(
        self: Arc<Self>,
        function: ScriptFunction,
        call: &'a ServiceCall,
        caller: &'a RequestContext,
    ) -> BoxFuture<'a, Result<RawObject, RpcError>>;
}

/// The client request for which a script runs. Each retry of a suspended script has a new context.
#[derive(Clone, Copy)]
pub struct ScriptContext<'a> {
    pub host: &'a Arc<dyn ScriptHost>,
    pub call: &'a ServiceCall,
    pub caller: &'a RequestContext,
}
