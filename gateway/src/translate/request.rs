//! Translates a request for its server: the progress token, and the `_meta` keys that differ
//! between the eras.

use mcproof_wire::protocol::extension::TASKS;
use mcproof_wire::protocol::meta;
use mcproof_wire::protocol::method::LOG_LEVELS;
use mcproof_wire::{RawJson, RawObject, Revision};

use super::edit::remove_meta;
use crate::IDENTITY;
use crate::request_context::RequestContext;

const STATELESS_KEYS: [&str; 4] = [
    meta::PROTOCOL_VERSION,
    meta::CLIENT_CAPABILITIES,
    meta::CLIENT_INFO,
    meta::LOG_LEVEL,
];

/// Returns `params` for a server of `revision`, with the caller's progress token replaced by
/// `progress_token`.
///
/// `declares_tasks` adds the Tasks extension to the capabilities. `roots_override` adds or removes
/// `roots`.
pub fn translate_params(
    params: &RawObject,
    caller: Option<&RequestContext>,
    declares_tasks: bool,
    roots_override: Option<bool>,
    revision: Revision,
    progress_token: &RawJson,
) -> RawJson {
    let has_progress_token = caller.is_some_and(|caller| caller.progress_token.is_some());
    let is_modern_caller = caller.is_some_and(RequestContext::is_modern);
    if !has_progress_token && !is_modern_caller && !revision.is_modern() {
        return params.to_json();
    }

    let mut params = params.clone();
    if !revision.is_modern() {
        remove_meta(&mut params, &STATELESS_KEYS);
    }
    let mut metadata = params.get_object("_meta").unwrap_or_default();
    let mut is_changed = false;
    if has_progress_token {
        is_changed |=
            metadata.update_member(meta::PROGRESS_TOKEN, |_| Some(progress_token.clone()));
    }

    // A stateless client's own keys are kept. A request that the gateway makes on its behalf has
    // none yet.
    if revision.is_modern() && !(is_modern_caller && metadata.get(meta::PROTOCOL_VERSION).is_some())
    {
        add_stateless_keys(&mut metadata, caller, revision);
        is_changed = true;
    }
    if declares_tasks {
        is_changed |= metadata.update_member(meta::CLIENT_CAPABILITIES, add_tasks_extension);
    }
    if let Some(has_roots) = roots_override
        && revision.is_modern()
        && caller.is_some_and(|caller| caller.capabilities.has_roots() != has_roots)
    {
        is_changed |= metadata.update_member(meta::CLIENT_CAPABILITIES, |capabilities| {
            set_roots(capabilities, has_roots)
        });
    }

    if is_changed {
        params.set("_meta", metadata);
    }
    params.into()
}

fn add_stateless_keys(
    metadata: &mut RawObject,
    caller: Option<&RequestContext>,
    revision: Revision,
) {
    metadata.set(meta::PROTOCOL_VERSION, RawJson::from_value(&revision));
    // A request without a caller may already have capabilities, as when it lists tools for hosts
    // that support Apps.
    if caller.is_some() || metadata.get(meta::CLIENT_CAPABILITIES).is_none() {
        let capabilities = caller.map_or_default(|caller| caller.capabilities);
        metadata.set(meta::CLIENT_CAPABILITIES, capabilities.to_json(revision));
    }
    metadata.set(meta::CLIENT_INFO, IDENTITY.clone());
    if let Some(severity) = caller.and_then(|caller| caller.log_threshold) {
        metadata.set(meta::LOG_LEVEL, RawJson::from_value(LOG_LEVELS[severity]));
    }
}

fn set_roots(capabilities: &RawJson, has_roots: bool) -> Option<RawJson> {
    let mut capabilities = capabilities.to_object()?;
    capabilities.remove("roots");
    if has_roots {
        capabilities.set("roots", RawJson::EMPTY_OBJECT);
    }
    Some(capabilities.into())
}

fn add_tasks_extension(capabilities: &RawJson) -> Option<RawJson> {
    let capabilities = capabilities.to_object()?;
    let extensions = capabilities
        .get_object("extensions")
        .unwrap_or_default()
        .with(TASKS, RawJson::EMPTY_OBJECT);
    Some(capabilities.with("extensions", extensions).into())
}
