//! Applies `should-unless`: some requirements are a MUST only under a condition, and a SHOULD
//! otherwise.

use mcproof_wire::Transport;
use mcproof_wire::http::address_policy::is_loopback;
use mcproof_wire::transport::client::Endpoint;

use crate::evaluate::traffic_refs::iter_exchanges;
use crate::evaluate::verdict::Verdict;
use crate::load::catalogue::CatalogueEntry;
use crate::load::requirements::{Level, RequirementCondition};
use crate::secrets::collect_credentials;
use crate::transcript::{Exchange, MessageKind, ServerCellRecord};

/// Lowers the level of each verdict to SHOULD if its requirement's condition is not met. A crash
/// stays a MUST.
pub fn lower_conditional_levels(
    verdicts: &mut [(&CatalogueEntry, Verdict)],
    cell: &ServerCellRecord,
    endpoint: &Endpoint,
) {
    for (entry, verdict) in verdicts {
        let Some(condition) = entry.requirement.should_unless else {
            continue;
        };
        let is_must = entry.get_level(cell.revision) == Level::Must && verdict.level.is_none();
        if is_must && !is_condition_met(condition, cell, endpoint) {
            verdict.level = Some(Level::Should);
        }
    }
}

fn is_condition_met(
    condition: RequirementCondition,
    cell: &ServerCellRecord,
    endpoint: &Endpoint,
) -> bool {
    match condition {
        RequirementCondition::Http => cell.transport == Transport::StreamableHttp,
        RequirementCondition::UnauthenticatedLoopback => {
            endpoint.get_remote().is_some_and(|remote| {
                let has_credential = remote.headers.contains_key(http::header::AUTHORIZATION)
                    || !collect_credentials(endpoint).is_empty();
                is_loopback(&remote.url) && !has_credential
            })
        }
        RequirementCondition::Oauth => cell
            .transcripts
            .iter()
            .flat_map(iter_exchanges)
            .any(|exchange| indicates_oauth(&exchange)),
    }
}

/// Returns whether the response is protected resource metadata, or a challenge that refers to such
/// metadata.
fn indicates_oauth(exchange: &Exchange) -> bool {
    let Some(response) = &exchange.http else {
        return false;
    };
    let mut challenges = response
        .headers
        .get_all(http::header::WWW_AUTHENTICATE)
        .iter();
    if challenges.any(|challenge| {
        challenge
            .to_str()
            .is_ok_and(|text| text.contains("resource_metadata="))
    }) {
        return true;
    }

    let is_document = exchange.kind == MessageKind::Http && response.status == 200;
    let is_metadata = |document: serde_json::Value| {
        ["resource", "authorization_servers"]
            .iter()
            .any(|key| document.get(key).is_some())
    };
    is_document
        && mcproof_wire::jsonrpc::raw_json::parse_value(&response.body).is_ok_and(is_metadata)
}
