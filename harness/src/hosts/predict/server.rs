//! Evaluates the conditions on the server as a whole.

use super::model::HostFinding;
use crate::hosts::profile::{Condition, Effect, Profile, Rule, ServerEra};
use crate::hosts::snapshot::ServerSnapshot;

pub fn find_server_findings<'p>(
    profile: &'p Profile,
    server: &ServerSnapshot<'_>,
) -> Vec<HostFinding<'p>> {
    let rules = profile.rules.iter();
    let rules = rules.filter(|rule| applies_to_server(rule, server));
    let findings = rules.filter_map(|rule| {
        Some(HostFinding {
            rule,
            pointer: String::new(),
            detail: Some(describe_match(&rule.when, server)?),
            is_loss: rule.effect != Effect::Altered,
        })
    });
    findings.collect()
}

/// Returns whether `server` satisfies the `given-server` key of `rule`.
pub fn applies_to_server(rule: &Rule, server: &ServerSnapshot<'_>) -> bool {
    let Some(selector) = rule.given_server else {
        return true;
    };
    let mut accepted_revisions = server.accepted_revisions.iter().flatten();
    let era = if accepted_revisions.any(|revision| revision.is_modern()) {
        ServerEra::Modern
    } else {
        ServerEra::Legacy
    };

    let has_transport = |expected| server.transport == Some(expected);
    selector.era.is_none_or(|expected| expected == era)
        && selector.transport.is_none_or(has_transport)
}

/// Describes the observation for which `condition` holds. Returns `None` if it does not hold.
fn describe_match(condition: &Condition, server: &ServerSnapshot<'_>) -> Option<String> {
    match condition {
        Condition::StartupOver(limit) => {
            let duration = server.startup_duration?;
            (duration > limit.0).then(|| format!("{:.1} s to start", duration.as_secs_f64()))
        }
        Condition::ExitsOnDiscover => server
            .exits_on_discover?
            .then(|| "the server exits on `server/discover`".into()),
        Condition::RevisionNotIn(supported) => {
            let accepted = server.accepted_revisions.as_ref()?;
            let has_common_revision = accepted.iter().any(|revision| supported.contains(revision));
            let names: Vec<_> = accepted.iter().map(|revision| revision.as_str()).collect();
            (!has_common_revision).then(|| format!("the server accepts {}", names.join(", ")))
        }
        Condition::TransportNotIn(supported) => {
            let transport = server.transport?;
            (!supported.contains(&transport))
                .then(|| format!("the transport is {}", transport.as_str()))
        }
        Condition::InstructionsOver(limit) => {
            let length = server.instructions?.chars().count();
            (length > *limit).then(|| format!("{length} characters of instructions"))
        }
        _ => None,
    }
}
