//! Rules about how a connection begins and ends.

use mcproof_wire::process::{HAS_TERM, ShutdownStep};
use mcproof_wire::protocol::meta;
use mcproof_wire::support::pattern::Mismatch;
use mcproof_wire::{Revision, code};
use serde_json::Value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::TrafficLocation;
use crate::transcript::{Cause, ExchangeStatus, HandshakeOutcome, Label, get_array_items};

pub const RULES: RuleTable = &[
    ("requested-revision", check_requested_revision),
    ("initialize-answered", check_initialize_answered),
    ("survives-discovery", check_survives_discovery),
    ("agreed-version-exists", check_negotiated_version_exists),
    (
        "refused-version-not-offered",
        check_refused_version_not_offered,
    ),
    ("no-early-requests", check_no_early_requests),
    ("extension-names", check_extension_names),
    ("exits-on-eof", |traffic, collector| {
        check_exit_by_step(
            traffic,
            collector,
            ShutdownStep::StdinClosed,
            "an exit once stdin is closed",
        )
    }),
    ("exits-on-term", |traffic, collector| {
        check_exit_by_step(
            traffic,
            collector,
            ShutdownStep::Terminated,
            "an exit on TERM",
        )
    }),
    ("no-survivors", check_no_leaked_processes),
];

fn check_requested_revision(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    if !traffic.plan.has_explicit_revisions {
        return;
    }
    let Some(handshake) = traffic.iter_labeled(Label::Handshake).next() else {
        return;
    };

    if let HandshakeOutcome::Declined(reason) = &traffic.cell.handshake {
        let expected = format!("the server to accept {}", traffic.revision);
        collector.require(handshake.get_location(), false, &expected, || {
            reason.clone()
        });
    } else {
        collector.add_examined_count(1);
    }
}

/// Reports a server that works in another revision or for another client, but here crashed, hung or
/// rejected.
fn check_initialize_answered(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for handshake in traffic
        .iter_labeled(Label::Handshake)
        .filter(|handshake| handshake.transcript.invalid_frames.is_empty())
    {
        match &handshake.status {
            ExchangeStatus::Failed(reason) => collector.record_missing_response(handshake, reason),
            _ if handshake.transcript.is_wrongly_refused => {
                let expected = "a result, as for a client with other capabilities".to_owned();
                let mismatch = Mismatch {
                    path: String::new(),
                    expected,
                    observed: String::new(),
                };
                collector.record_result(
                    handshake.get_location(),
                    Err(handshake.explain_mismatch(mismatch)),
                );
            }
            _ => collector.add_examined_count(1),
        }
    }
}

/// A host that supports both eras sends `server/discover` first, and then `initialize` to the same
/// process.
fn check_survives_discovery(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let first_requests = traffic
        .iter_labeled(Label::Handshake)
        .chain(traffic.iter_labeled(Label::EraProbe));
    for exchange in first_requests.filter(|exchange| exchange.transcript.invalid_frames.is_empty())
    {
        match &exchange.status {
            // Other causes are not findings: after a closed HTTP connection, the server is still
            // running.
            ExchangeStatus::Failed(reason)
                if matches!(reason.cause, Cause::Exit | Cause::Unresponsive) =>
            {
                collector.record_missing_response(exchange, reason)
            }
            _ => collector.add_examined_count(1),
        }
    }
}

fn check_negotiated_version_exists(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for exchange in traffic
        .iter_exchanges()
        .filter(|exchange| exchange.method() == "initialize")
    {
        let Some(version) = exchange.get_result()["protocolVersion"].as_str() else {
            continue;
        };
        // If a check sent an invented version and the server echoed it, that check reports it.
        if !exchange.is_from_exploration() && exchange.get_params()["protocolVersion"] == version {
            continue;
        }

        // A date after the newest known revision may be a revision that mcproof does not know yet.
        let is_future_date = version.len() == "2000-01-01".len()
            && version.starts_with("20")
            && version > Revision::NEWEST.as_str();
        let exists = version
            .parse()
            .map_or(is_future_date, |revision: Revision| !revision.is_modern());
        collector.require(
            exchange.get_location(),
            exists,
            "a published revision that has a handshake",
            || format!("{version:?}"),
        );
    }
}

fn check_refused_version_not_offered(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for exchange in traffic.iter_exchanges() {
        let error = &exchange.get_response()["error"];
        if error["code"] != code::UNSUPPORTED_VERSION {
            continue;
        }

        let refused = &exchange.get_params()["_meta"][meta::PROTOCOL_VERSION];
        let supported = &error["data"]["supported"];
        // A server of both eras may list a legacy revision, which it supports only after a
        // handshake.
        if refused
            .as_str()
            .is_some_and(|text| text.parse().map_or(true, Revision::is_modern))
        {
            collector.require(
                exchange.get_location().with_subject(None),
                !get_array_items(supported).contains(refused),
                &format!("a list without {refused}"),
                || supported.to_string(),
            );
        }
    }
}

fn check_no_early_requests(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for transcript in &traffic.transcripts {
        let has_handshake = transcript
            .exchanges
            .iter()
            .any(|exchange| exchange.method() == "initialize");
        if !has_handshake {
            continue;
        }

        for message in transcript.iter_messages_during_handshake() {
            let is_request = message.value.get("id").is_some()
                && message.get_method().is_some_and(|method| {
                    method != "ping" && !method.starts_with("notifications/")
                });
            let location = TrafficLocation::new(transcript, message.line_index);
            collector.require(
                location,
                !is_request,
                "no request but ping before notifications/initialized",
                || message.value["method"].to_string(),
            );
        }
    }
}

fn check_extension_names(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let Some(handshake) = traffic.iter_labeled(Label::Handshake).next() else {
        return;
    };
    let Some(extensions) = traffic.handshake_result["capabilities"]["extensions"].as_object()
    else {
        return;
    };
    for name in extensions.keys() {
        let is_valid = name.contains('/') && meta::is_valid_key(name);
        collector.require(
            handshake.get_location(),
            is_valid,
            "a prefixed name such as `com.example/name`",
            || Value::from(name.as_str()).to_string(),
        );
    }
}

/// Requires that the server exited no later than at `step` of the shutdown.
fn check_exit_by_step(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
    step: ShutdownStep,
    expected: &str,
) {
    for transcript in &traffic.transcripts {
        let Some(exit_report) = &transcript.exit_report else {
            continue;
        };
        let actual_step = exit_report.shutdown_step;
        let has_exited = actual_step == ShutdownStep::StdinClosed || actual_step == step;

        if step == ShutdownStep::Terminated && !has_exited && !HAS_TERM {
            collector.mark_blocked(None, "this system has no TERM to send");
        } else if step == ShutdownStep::Terminated && actual_step == ShutdownStep::KilledWithoutTerm
        {
            collector.mark_blocked(
                None,
                "the container engine has no init to deliver TERM; Podman's is catatonit",
            );
        } else if step == ShutdownStep::StdinClosed && has_exited && transcript.is_exit_late {
            collector.mark_blocked(
                None,
                "the server exited after more than one timeout, which its slow start can explain",
            );
        } else if has_exited || transcript.had_full_exit_timeout {
            // A server that is still running is a finding only if the harness waited for the full
            // timeout.
            let location = TrafficLocation::past_end(transcript);
            collector.require(location, has_exited, expected, || {
                "it was still running when the wait ended".into()
            });
        }
    }
}

fn check_no_leaked_processes(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for transcript in &traffic.cell.transcripts {
        if let Some(exit_report) = &transcript.exit_report {
            collector.require(
                TrafficLocation::past_end(transcript),
                exit_report.leaked_processes.is_empty(),
                "no process left after the server has exited",
                || exit_report.leaked_processes.join(", "),
            );
        }
    }
}
