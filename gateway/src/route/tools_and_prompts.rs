//! Resolves the name of a tool or prompt, as the gateway lists it, to a server and that server's
//! name for it.

use futures_util::FutureExt;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::{RawJson, RpcError};

use super::apps::find_app_tool;
use super::lookup::{
    LookupError, Target, is_usable_by, look_up_item, require_permit, to_named_subject,
};
use super::server_set::ServerSet;
use crate::policy::{Action, deny};
use crate::request_context::RequestContext;

/// Finds the target of `name`, and checks that policy allows `action` on it.
pub async fn resolve_name<'a>(
    servers: &'a ServerSet,
    kind: ListKind,
    action: Action,
    name: &str,
    caller: &RequestContext,
) -> Result<Target<'a>, RpcError> {
    let mut last_error = None;
    for server in servers
        .iter()
        .filter(|server| server.name_prefix.may_own(name))
    {
        // Authorize before connecting, so that a denied request starts no server. This is not
        // possible for a shortened name, because only the server's list has the original name.
        let unprefixed_name = server.name_prefix.strip_from(name);
        if let Some(unprefixed_name) = unprefixed_name
            && !server.name_prefix.may_be_shortened(name)
        {
            require_permit(
                server,
                caller,
                action,
                to_named_subject(kind, unprefixed_name),
            )?;
        }

        let lookup = look_up_item(server, kind, caller, |list| {
            list.get_by_alias(name)
                .or_else(|| list.get_permitted(unprefixed_name?))
                .or_else(|| list.get_withheld(name))
        });
        let item = match lookup.await {
            Ok(Some(item)) => item,
            Ok(None) | Err(LookupError::ListFailed(_)) => continue,
            Err(LookupError::ConnectFailed(error)) => {
                let subject = to_named_subject(kind, unprefixed_name.unwrap_or(name));
                server
                    .admission
                    .record_if_not_admitted(caller.peer.principal(), action, subject);
                last_error = Some(error);
                continue;
            }
        };

        require_permit(server, caller, action, to_named_subject(kind, &item.key))?;
        // A callback is a tool that only an App's UI may call. A host hides it from the model by
        // its listed name, so it must not be callable under another name.
        if item.is_callback() && (item.key != name || !is_usable_by(&item, caller)) {
            return Err(build_unknown_name_error(kind, name));
        }
        return Ok(Target::from_item(server, item));
    }

    match last_error {
        Some(error) => Err(error),
        None => {
            resolve_unlisted_name(servers, kind, action, name, caller)
                .boxed()
                .await
        }
    }
}

/// Resolves the unprefixed name of an App tool, or a name that a server may accept without listing
/// it.
async fn resolve_unlisted_name<'a>(
    servers: &'a ServerSet,
    kind: ListKind,
    action: Action,
    name: &str,
    caller: &RequestContext,
) -> Result<Target<'a>, RpcError> {
    if kind == ListKind::TOOLS
        && servers.len() > 1
        && let Some(target) = find_app_tool(servers, name, caller).await?
    {
        return Ok(target);
    }

    let owner = servers
        .iter()
        .find_map(|server| Some((server, server.name_prefix.strip_from(name)?)));
    let (server, unprefixed_name) = owner.ok_or_else(|| build_unknown_name_error(kind, name))?;

    // A restrictive policy allows only listed names, because a server might accept another spelling
    // of a denied name.
    let policy = &server.policy;
    let is_restricted = if kind == ListKind::TOOLS {
        policy.restricts_tools()
    } else {
        policy.restricts_prompts()
    };
    if is_restricted {
        deny(
            server,
            &caller.peer,
            action,
            to_named_subject(kind, unprefixed_name),
        );
        return Err(build_unknown_name_error(kind, name));
    }
    Ok(Target {
        server,
        name: RawJson::from_value(unprefixed_name),
        item: None,
    })
}

fn build_unknown_name_error(kind: ListKind, name: &str) -> RpcError {
    let noun = kind.field.trim_end_matches('s');
    RpcError::invalid_params(format!("Unknown {noun}: {name}"))
}
