//! The rules that apply to all of a proxy's traffic, whichever check caused it.

use std::collections::HashMap;

use bytes::Bytes;

use crate::transcript::has_capability;
use crate::transcript::proxy::{ProxyCellRecord, ProxyTranscript};

/// The name of the rule that fails if the proxy declines a revision that the user requested.
pub const REQUESTED_REVISION: &str = "requested-revision";

pub struct Rule {
    name: &'static str,
    /// The text for the `expected` field of a finding.
    pub expected: &'static str,
    check_transcript: fn(&ProxyTranscript) -> RuleResult,
}

#[derive(Default)]
pub struct RuleResult {
    /// How many messages the rule applied to.
    pub examined_count: usize,
    pub first_violation: Option<String>,
}

static RULES: [Rule; 5] = [
    Rule {
        name: REQUESTED_REVISION,
        expected: "the proxy to accept the revision",
        // Rules are applied only if the proxy did not decline the revision.
        check_transcript: |_| RuleResult {
            examined_count: 1,
            first_violation: None,
        },
    },
    Rule {
        name: "only-messages-to-the-client",
        expected: "a JSON-RPC message",
        check_transcript: |transcript| {
            check_invalid_frames(
                transcript.received_messages.len(),
                &transcript.invalid_client_frames,
            )
        },
    },
    Rule {
        name: "only-messages-to-the-server",
        expected: "a JSON-RPC message",
        check_transcript: |transcript| {
            check_invalid_frames(
                transcript.server_message_count,
                &transcript.invalid_server_frames,
            )
        },
    },
    Rule {
        name: "one-response-each",
        expected: "one response to each request",
        check_transcript: check_one_response_each,
    },
    Rule {
        name: "changes-are-declared",
        expected: "only the notifications that the proxy declared",
        check_transcript: check_changes_are_declared,
    },
];

pub fn find_rule(name: &str) -> Option<&'static Rule> {
    RULES.iter().find(|rule| rule.name == name)
}

pub fn is_known_rule(name: &str) -> bool {
    find_rule(name).is_some()
}

impl Rule {
    /// Applies the rule to the transcript of each proxy process in `cell`.
    pub fn apply_to_cell(&self, cell: &ProxyCellRecord) -> RuleResult {
        let mut total = RuleResult::default();
        for result in cell.transcripts.iter().map(self.check_transcript) {
            total.examined_count += result.examined_count;
            total.first_violation = total.first_violation.or(result.first_violation);
        }
        total
    }
}

fn check_invalid_frames(message_count: usize, invalid_frames: &[Bytes]) -> RuleResult {
    RuleResult {
        examined_count: message_count + invalid_frames.len(),
        first_violation: invalid_frames
            .first()
            .map(|text| String::from_utf8_lossy(text).into_owned()),
    }
}

fn check_one_response_each(transcript: &ProxyTranscript) -> RuleResult {
    let mut result = RuleResult::default();
    // An error response to a failed handshake may have any id.
    if transcript.handshake_result.is_null() {
        return result;
    }

    let mut unanswered_counts: HashMap<_, usize> = HashMap::new();
    for (client, id) in &transcript.request_ids {
        *unanswered_counts.entry((client, id)).or_default() += 1;
    }

    for (client, response) in transcript
        .received_messages
        .iter()
        .filter(|(_, message)| message.method.is_none())
    {
        result.examined_count += 1;
        let Some(id) = &response.id else { continue };
        match unanswered_counts.get_mut(&(client, id)) {
            Some(count) if *count > 0 => *count -= 1,
            _ => {
                result.first_violation.get_or_insert_with(|| {
                    format!(
                        "a response that matches no pending request: {}",
                        response.json
                    )
                });
            }
        }
    }
    result
}

fn check_changes_are_declared(transcript: &ProxyTranscript) -> RuleResult {
    let mut result = RuleResult::default();
    for method in transcript
        .received_messages
        .iter()
        .filter_map(|(_, message)| message.method.as_deref())
    {
        let Some(list_name) = method.strip_circumfix("notifications/", "/list_changed") else {
            continue;
        };
        result.examined_count += 1;

        let capability = format!("{list_name}.listChanged");
        if !has_capability(&transcript.handshake_result, &capability) {
            result
                .first_violation
                .get_or_insert_with(|| format!("one that needs `{capability}`"));
        }
    }
    result
}
