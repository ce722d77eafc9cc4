//! Looks up one tool or prompt in a server's list, and converts names and URIs to policy subjects.

use std::sync::Arc;

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::{RawJson, RpcError};

use super::uri::is_ui_resource;
use crate::cache::{Freshness, ItemList, ListItem, ListKey};
use crate::downstream::{RequestFailure, Server};
use crate::policy::{Action, Permit, Subject, authorize, is_visible};
use crate::request_context::RequestContext;

/// A tool or prompt, and the server that has it.
pub struct Target<'a> {
    pub server: &'a Arc<Server>,
    /// The name that the server uses, as a JSON string.
    pub name: RawJson,
    /// `None` if the server does not list the name. It may still accept it.
    pub item: Option<Arc<ListItem>>,
}

impl<'a> Target<'a> {
    pub fn from_item(server: &'a Arc<Server>, item: Arc<ListItem>) -> Self {
        Self {
            server,
            name: item.raw_key.clone(),
            item: Some(item),
        }
    }
}

/// Why a lookup failed. Each variant has the error for the client.
pub enum LookupError {
    ConnectFailed(RpcError),
    /// The server is connected, but its list could not be fetched.
    ListFailed(RpcError),
}

impl From<LookupError> for RpcError {
    fn from(error: LookupError) -> Self {
        match error {
            LookupError::ConnectFailed(error) | LookupError::ListFailed(error) => error,
        }
    }
}

pub type LookupResult = Result<Option<Arc<ListItem>>, LookupError>;

/// Connects to `server`, and returns the item that `select` finds in its list. The disk cache is
/// never used. If the list in memory does not have the item, the list is fetched again, because the
/// item may be new.
pub async fn look_up_item(
    server: &Arc<Server>,
    kind: ListKind,
    caller: &RequestContext,
    select: impl Fn(&ItemList) -> Option<&Arc<ListItem>>,
) -> LookupResult {
    let (session, _) = server
        .connect(caller)
        .await
        .map_err(|failure| LookupError::ConnectFailed(server.build_error(failure)))?;

    let list_key = ListKey::new(kind, caller);
    if let Some(list) = session.list_cache.get(list_key, Freshness::Confirmed)
        && let Some(item) = select(&list)
    {
        return Ok(Some(item.clone()));
    }

    match session.fetch_list(list_key).wait().await {
        Ok(list) => Ok(select(&list).cloned()),
        Err(error) => Err(LookupError::ListFailed(
            server.build_error(RequestFailure::NotRun(error)),
        )),
    }
}

/// Treats a list that could not be fetched like a list without the item.
pub fn ignore_list_failure(result: LookupResult) -> Result<Option<Arc<ListItem>>, RpcError> {
    match result {
        Ok(item) => Ok(item),
        Err(LookupError::ListFailed(_)) => Ok(None),
        Err(LookupError::ConnectFailed(error)) => Err(error),
    }
}

/// Returns whether `caller` may see `item`. A callback is a tool that only an App's UI may call,
/// and only a host that supports Apps hides callbacks from its model.
pub fn is_usable_by(item: &ListItem, caller: &RequestContext) -> bool {
    !item.is_callback() || caller.capabilities.supports_apps()
}

/// Returns the policy subject for the tool or prompt `name`.
pub fn to_named_subject(kind: ListKind, name: &str) -> Subject<'_> {
    if kind == ListKind::TOOLS {
        Subject::Tool(name)
    } else {
        Subject::Prompt(name)
    }
}

/// Returns the policy subject for `uri`. `declaring_tool` is the tool whose UI resource is `uri`,
/// if there is one.
pub fn to_resource_subject<'a>(uri: &'a str, declaring_tool: Option<&'a ListItem>) -> Subject<'a> {
    match declaring_tool {
        Some(tool) if is_ui_resource(uri) => Subject::AppUiResource {
            uri,
            tool: &tool.key,
        },
        _ => Subject::Resource(uri),
    }
}

/// Returns the allowed tool whose UI resource is `uri`. Returns `None` without a lookup if policy
/// allows `uri` anyway.
pub async fn find_ui_resource_tool(
    server: &Arc<Server>,
    uri: &str,
    caller: &RequestContext,
) -> Result<Option<Arc<ListItem>>, RpcError> {
    if !is_ui_resource(uri) || is_visible(server, &caller.peer, Subject::Resource(uri)) {
        return Ok(None);
    }
    Ok(look_up_item(server, ListKind::TOOLS, caller, |list| {
        list.get_ui_resource_tool(uri)
    })
    .await?)
}

/// Calls [`authorize`], and converts a denial to the error for the caller's revision.
pub fn require_permit<'a>(
    server: &'a Arc<Server>,
    caller: &'a RequestContext,
    action: Action,
    subject: Subject<'a>,
) -> Result<Permit<'a>, RpcError> {
    authorize(server, &caller.peer, action, subject)
        .map_err(|denial| denial.into_error(caller.revision))
}
