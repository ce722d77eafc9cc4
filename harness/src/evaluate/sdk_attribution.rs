//! Identifies the SDK of a server, and decides which of the server's failures are inherited from
//! it.

use mcproof_wire::support::pattern;
use mcproof_wire::support::pattern::LazyObject;
use serde_json::json;

use super::verdict::Finding;
use crate::load::sdks::{Defect, Sdk, SdkDatabase};
use crate::transcript::{
    Cause, ExchangeStatus, ExchangeView, ServerCellRecord, collect_sdk_probe_outcomes,
};

/// Returns the SDK whose signature matches the responses to the SDK probes, which are requests that
/// provoke SDK-specific errors.
pub fn identify_sdk<'a>(cell: &ServerCellRecord, database: &'a SdkDatabase) -> Option<&'a Sdk> {
    cell.transcripts
        .iter()
        .find_map(|transcript| database.find_sdk(&collect_sdk_probe_outcomes(transcript)))
}

/// Returns the defect of `sdk` that explains the failure of `check_id`. The defect must explain all
/// `findings`, since the failure is not inherited if the server's author can fix any of them.
pub fn find_inherited_defect<'a>(
    sdk: &'a Sdk,
    cell: &ServerCellRecord,
    check_id: &str,
    findings: &[Finding],
) -> Option<&'a Defect> {
    if findings.is_empty() {
        return None;
    }

    sdk.defects.iter().find(|defect| {
        let is_candidate =
            defect.check == check_id && defect.applies_to(cell.revision, cell.transport);
        is_candidate
            && findings
                .iter()
                .all(|finding| matches_defect(defect, cell, finding))
    })
}

fn matches_defect(defect: &Defect, cell: &ServerCellRecord, finding: &Finding) -> bool {
    let Some(location) = finding.location else {
        return false;
    };
    let Some(transcript) = cell.find_transcript(location.transcript_id) else {
        return false;
    };
    let exchange_index = transcript
        .lines
        .get(location.line_index)
        .and_then(|line| line.exchange);

    // A timeout, or an exit that the SDK does not cause, is a different defect even if the
    // responses are the same.
    let failure_cause =
        exchange_index.and_then(|index| match &transcript.exchanges[index].status {
            ExchangeStatus::Failed(reason) => Some(reason.cause),
            _ => None,
        });
    if failure_cause != defect.exits.then_some(Cause::Exit) {
        return false;
    }

    let mut behaviour = exchange_index.map_or_else(
        || json!({}),
        |index| ExchangeView::new(transcript, index).to_value(),
    );
    if let Some(message) = transcript
        .messages
        .iter()
        .find(|message| message.line_index == location.line_index)
    {
        behaviour["message"] = message.to_value();
    }
    pattern::matches(&defect.behaviour.0, &behaviour)
}

/// Returns the fix that a report shows for an inherited failure.
pub fn describe_inherited_fix(sdk: &Sdk, defect: &Defect) -> String {
    let name = &sdk.name;
    match &defect.fixed_in {
        Some(release) => {
            format!("This comes from {name}, not from the server's code. Upgrade to {release}.")
        }
        None => format!(
            "This comes from {name}, and no option changes it. The server needs no change; report \
             it to the SDK."
        ),
    }
}
