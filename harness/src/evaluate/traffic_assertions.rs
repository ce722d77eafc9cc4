//! Evaluates a traffic assertion, the `watch` of a check, which applies a pattern to every item of
//! one kind in a cell.

use std::convert::identity;

use mcproof_wire::Revision;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::pattern;
use mcproof_wire::support::pattern::{LazyObject, Mismatch};
use serde_json::{Map, Value};

use super::finding_collector::FindingCollector;
use super::invalid_argument::name_invalid_argument;
use super::traffic_index::TrafficIndex;
use super::traffic_refs::{ExchangeRef, TrafficLocation};
use crate::load::check_definition::{Pattern, TrafficAssertion};
use crate::template::replace_variable_in_json;
use crate::transcript::{AssertionScope, ExchangeStatus, ExchangeView, MessageKind};

/// Applies `assertion` to each item in its scope, in the traffic of a server.
pub fn evaluate_assertion(
    assertion: &TrafficAssertion,
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
) {
    let assertion = &substitute_revision(assertion, traffic.revision);
    let items: Vec<(TrafficLocation<'_>, &Value)> = match assertion.scope {
        AssertionScope::Exchange => return evaluate_exchanges(assertion, traffic, collector),
        AssertionScope::Message => return evaluate_messages(assertion, traffic, collector),
        AssertionScope::Notice => traffic
            .get_server_messages()
            .iter()
            .map(|(location, view)| (*location, view))
            .collect(),
        AssertionScope::Input => traffic
            .get_input_requests()
            .iter()
            .map(|(location, view)| (*location, view))
            .collect(),
        AssertionScope::Tool => traffic.iter_list_items(ListKind::TOOLS).collect(),
        AssertionScope::Prompt => traffic.iter_list_items(ListKind::PROMPTS).collect(),
        AssertionScope::Resource => traffic.iter_list_items(ListKind::RESOURCES).collect(),
        AssertionScope::Block => traffic.iter_content_blocks().collect(),
        // These scopes exist only in the traffic of a client.
        AssertionScope::Frame | AssertionScope::Http | AssertionScope::Run => return,
    };
    for (location, item) in items {
        apply_assertion(assertion, location, item, collector, identity);
    }

    // If the assertion forbids a message that the server initiates, then a server that sends none
    // passes.
    let is_server_initiated = matches!(
        assertion.scope,
        AssertionScope::Notice | AssertionScope::Input
    );
    if is_server_initiated && assertion.forbid.is_some() && assertion.filter.is_none() {
        collector.add_examined_count(1);
    }
}

/// Replaces `${revision}`, the only variable that a traffic assertion for a server can use.
fn substitute_revision(assertion: &TrafficAssertion, revision: Revision) -> TrafficAssertion {
    let substitute = |pattern: &Pattern| {
        Pattern(replace_variable_in_json(
            &pattern.0,
            "revision",
            revision.as_str(),
        ))
    };
    TrafficAssertion {
        filter: assertion.filter.as_ref().map(substitute),
        expect: assertion.expect.as_ref().map(substitute),
        forbid: assertion.forbid.as_ref().map(substitute),
        ..assertion.clone()
    }
}

fn evaluate_messages(
    assertion: &TrafficAssertion,
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
) {
    for message in traffic.iter_messages() {
        // In a legacy revision the body of an HTTP error may be anything, so the rules for messages
        // do not apply to it.
        if !message.is_in_http_error || traffic.revision.is_modern() {
            apply_to_lazy_object(
                assertion,
                message.get_location(),
                &*message,
                collector,
                identity,
            );
        }
    }
}

fn evaluate_exchanges(
    assertion: &TrafficAssertion,
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
) {
    for (exchange, view) in traffic.iter_views() {
        let is_selected = if assertion.labels.is_empty() {
            traffic.is_regular_request(exchange) && exchange.is_from_exploration()
        } else {
            assertion.labels.contains(&exchange.label)
        };
        if !is_selected {
            continue;
        }

        match &exchange.status {
            ExchangeStatus::Pending if has_received_nothing(exchange, view) => {}
            ExchangeStatus::Pending | ExchangeStatus::Completed => {
                let explain = |mismatch| {
                    name_invalid_argument(traffic, exchange, exchange.explain_mismatch(mismatch))
                };
                apply_to_lazy_object(assertion, exchange.get_location(), view, collector, explain);
            }
            ExchangeStatus::Malformed
            | ExchangeStatus::Inconclusive(_)
            | ExchangeStatus::Failed(_) => {
                if assertion.requires_response
                    && assertion
                        .filter
                        .as_ref()
                        .is_none_or(|filter| view.matches_pattern(&filter.0))
                {
                    collector.record_unanswered(exchange);
                }
            }
        }
    }
}

/// Returns whether the pending `exchange` has no response, notification or cancellation to apply a
/// pattern to.
fn has_received_nothing(exchange: ExchangeRef<'_>, view: &ExchangeView<'_>) -> bool {
    match exchange.kind {
        MessageKind::Request => {
            exchange.response_indexes.is_empty()
                && view
                    .get_member("answered")
                    .is_some_and(|is_answered| is_answered == false)
                && exchange.cancellation_line_index.is_none()
                && view.get_member("first-notification").is_none()
        }
        MessageKind::Http => exchange.http.is_none(),
        _ => false,
    }
}

/// Like [`apply_assertion`], but avoids building all of `object` unless that is needed to describe
/// a failure.
fn apply_to_lazy_object(
    assertion: &TrafficAssertion,
    location: TrafficLocation<'_>,
    object: &impl LazyObject,
    collector: &mut FindingCollector,
    explain: impl Fn(Mismatch) -> Mismatch,
) {
    let mut path = split_assertion_path(assertion);
    if let Some(first_key) = path.next() {
        if first_key == "*" {
            apply_assertion(assertion, location, &object.to_value(), collector, explain);
        } else if let Some(member) = object.get_member(first_key) {
            apply_at_path(assertion, location, member, path, collector, explain);
        }
        return;
    }

    let matches = |pattern: &Pattern| object.matches_pattern(&pattern.0);
    if !assertion.filter.as_ref().is_none_or(matches) {
        return;
    }
    let is_satisfied = match &assertion.expect {
        Some(expected) => matches(expected),
        None => !assertion.forbid.as_ref().is_some_and(matches),
    };
    if is_satisfied {
        collector.add_examined_count(1);
    } else {
        apply_assertion(assertion, location, &object.to_value(), collector, explain);
    }
}

/// Applies `assertion` to the values at its path in `item`. `explain` can reword each mismatch
/// before it is recorded.
pub(super) fn apply_assertion(
    assertion: &TrafficAssertion,
    location: TrafficLocation<'_>,
    item: &Value,
    collector: &mut FindingCollector,
    explain: impl Fn(Mismatch) -> Mismatch,
) {
    apply_at_path(
        assertion,
        location,
        item,
        split_assertion_path(assertion),
        collector,
        explain,
    );
}

fn split_assertion_path(assertion: &TrafficAssertion) -> impl Iterator<Item = &str> {
    assertion.path.iter().flat_map(|path| path.split('.'))
}

fn apply_at_path<'a>(
    assertion: &TrafficAssertion,
    location: TrafficLocation<'_>,
    root: &Value,
    path: impl Iterator<Item = &'a str>,
    collector: &mut FindingCollector,
    explain: impl Fn(Mismatch) -> Mismatch,
) {
    let explain_with_path = |mismatch: Mismatch| {
        let full_path = format!(
            "{}.{}",
            assertion.path.as_deref().unwrap_or_default(),
            mismatch.path
        );
        explain(Mismatch {
            path: full_path.trim_matches('.').into(),
            ..mismatch
        })
    };

    for value in select_values(root, path) {
        if assertion
            .filter
            .as_ref()
            .is_none_or(|filter| pattern::matches(&filter.0, value))
        {
            let result = check_value(assertion, value, &collector.default_expectation);
            collector.record_result(location, result.map_err(explain_with_path));
        }
    }
}

/// Returns the values at `path` in `root`. The key `*` selects every item of an array or member of
/// an object.
fn select_values<'value, 'key>(
    root: &'value Value,
    path: impl Iterator<Item = &'key str>,
) -> Vec<&'value Value> {
    let mut values = vec![root];
    for key in path {
        let mut children = Vec::new();
        for value in values {
            match (key, value) {
                ("*", Value::Array(items)) => children.extend(items),
                ("*", Value::Object(members)) => children.extend(members.values()),
                _ => children.extend(value.get(key)),
            }
        }
        values = children;
    }
    values
}

fn check_value(
    assertion: &TrafficAssertion,
    value: &Value,
    default_expectation: &str,
) -> Result<(), Mismatch> {
    if let Some(expected) = &assertion.expect {
        return pattern::check_value(&expected.0, Some(value));
    }
    match &assertion.forbid {
        Some(forbidden) if pattern::matches(&forbidden.0, value) => Err(Mismatch {
            path: String::new(),
            expected: default_expectation.into(),
            observed: pattern::format_value(Some(&extract_named_members(&forbidden.0, value))),
        }),
        _ => Ok(()),
    }
}

/// Returns the members of `value` that `pattern` names, or all of `value` if it names none of them.
fn extract_named_members(pattern: &Value, value: &Value) -> Value {
    let (Value::Object(pattern_members), Value::Object(members)) = (pattern, value) else {
        return value.clone();
    };
    let mut named_members = Map::new();
    for (key, member_pattern) in pattern_members {
        if let Some(member) = members.get(key) {
            named_members.insert(key.clone(), extract_named_members(member_pattern, member));
        }
    }
    if named_members.is_empty() {
        value.clone()
    } else {
        named_members.into()
    }
}
