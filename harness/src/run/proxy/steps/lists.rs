//! The steps that compare the proxy's lists with those of the first mock server.

use mcproof_wire::code;
use mcproof_wire::protocol::method::ListKind;
use serde_json::json;

use crate::run::proxy::check_state::StepResult;
use crate::run::proxy::proxy_instance::ProxyInstance;
use crate::transcript::SkipReason;
use crate::transcript::proxy::ForwardedMessage;

/// Fetches `list` again. The outcome has the items that are missing or repeated, and the proxy's
/// name for each item.
pub async fn compare_list(proxy: &mut ProxyInstance, list: ListKind) -> StepResult {
    let result = proxy.fetch_list(0, list, proxy.timeout).await;
    if let Some(error) = result.error {
        if list == ListKind::TEMPLATES && error.contains_error_code(code::METHOD_NOT_FOUND) {
            return Err(SkipReason::not_applicable(
                "the proxy does not offer resource templates",
            ));
        }
        return Ok(ForwardedMessage::not_delivered(error));
    }

    let mut missing_keys = Vec::new();
    let mut repeated_keys = Vec::new();
    let mut names = Vec::new();
    for item in proxy.servers.instances[0].items.iter_list(list) {
        let descriptors = result
            .items
            .iter()
            .filter(|descriptor| item.is_listed_as(descriptor));
        let mut listed_names = descriptors.filter_map(|descriptor| descriptor.get(list.key));
        let Some(first_name) = listed_names.next() else {
            missing_keys.push(&item.key);
            continue;
        };
        if listed_names.any(|name| name == first_name) {
            repeated_keys.push(&item.key);
        }
        names.push(first_name);
    }
    Ok(ForwardedMessage::from_observation(json!({
        "ends": result.is_complete,
        "missing": missing_keys,
        "repeated": repeated_keys,
        "names": names,
    })))
}

/// Pairs the server's descriptor of the item `name` with the descriptor that the proxy listed.
pub fn compare_descriptor(proxy: &ProxyInstance, list: ListKind, name: &str) -> StepResult {
    let listed = proxy
        .find_listed_item(0, list, name)
        .ok_or_else(|| proxy.explain_unlisted_item(list, name))?;
    let sent = proxy.servers.instances[0]
        .items
        .find_item(list, name)
        .map(|item| item.descriptor.clone());
    Ok(ForwardedMessage {
        sent,
        received: Ok(listed.clone()),
    })
}
