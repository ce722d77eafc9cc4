//! Validates every payload against its shape, which is the protocol's schema for it, and assigns
//! each violation to one check.
//!
//! A check selects violations with its `shape` list. Each entry is a key such as `Tool.name`, a
//! prefix such as `Tool.*`, or `*`. The most specific entry wins.

use std::borrow::Cow;
use std::collections::HashSet;

use mcproof_wire::protocol::extension::TASKS;
use mcproof_wire::protocol::method::{ListKind, MessageSender, Method};
use mcproof_wire::protocol::shape::{ShapeReport, Violation};
use mcproof_wire::protocol::{extension, shape};
use serde_json::{Map, Value};

use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::{ExchangeRef, MessageRef, TrafficLocation};
use crate::load::check_definition::CheckDefinition;
use crate::transcript::{Label, get_array_items};

pub struct ShapeViolations<'a> {
    violations: Vec<AssignedViolation<'a>>,
    /// The keys that occurred in any payload.
    checked_keys: HashSet<&'static str>,
}

struct AssignedViolation<'a> {
    check_id: &'a str,
    location: TrafficLocation<'a>,
    violation: Violation,
}

/// The part of a message that a shape describes.
struct Payload<'a> {
    shape_name: &'static str,
    /// The path of `value` in the message, such as `params`.
    path: Cow<'static, str>,
    value: &'a Value,
}

impl<'a> ShapeViolations<'a> {
    pub fn from_traffic(traffic: &TrafficIndex<'a>) -> Self {
        let selectors = collect_selectors(traffic);
        let mut violations = Vec::new();
        let mut checked_keys = HashSet::new();

        for message in traffic.iter_messages() {
            let Some(payload) = find_payload(traffic, message) else {
                continue;
            };
            let report = check_payload(traffic, message, &payload);
            checked_keys.extend(report.checked_keys);

            for violation in report.violations {
                let Some(check_id) = find_selecting_check(&selectors, violation.key) else {
                    continue;
                };
                let mut location = message.get_location();
                if let Some(item_key) = find_list_item_key(payload.value, &violation.mismatch.path)
                {
                    location.subject = Some(item_key);
                }
                violations.push(AssignedViolation {
                    check_id,
                    location,
                    violation,
                });
            }
        }
        Self {
            violations,
            checked_keys,
        }
    }

    /// Records the violations that `check` selects.
    pub fn record_findings(&self, check: &CheckDefinition, collector: &mut FindingCollector) {
        let is_selected = |key: &str| {
            check
                .shape_violation_keys
                .iter()
                .any(|pattern| rank_pattern(pattern, key).is_some())
        };
        collector.add_examined_count(
            self.checked_keys
                .iter()
                .filter(|key| is_selected(key))
                .count(),
        );

        for assigned in self
            .violations
            .iter()
            .filter(|assigned| assigned.check_id == check.id)
        {
            collector.record_result(assigned.location, Err(assigned.violation.mismatch.clone()));
        }
    }
}

/// One entry of a check's `shape` list.
struct ShapeSelector<'a> {
    pattern: &'a str,
    check_id: &'a str,
}

fn collect_selectors<'a>(traffic: &TrafficIndex<'a>) -> Vec<ShapeSelector<'a>> {
    let mut selectors = Vec::new();
    for planned in &traffic.plan.checks {
        let check = &planned.entry.check;
        if planned
            .entry
            .applies_to_cell(traffic.revision, traffic.cell.transport)
        {
            selectors.extend(
                check
                    .shape_violation_keys
                    .iter()
                    .map(|pattern| ShapeSelector {
                        pattern,
                        check_id: &check.id,
                    }),
            );
        }
    }
    selectors
}

/// Returns the id of the check with the most specific selector for `key`.
fn find_selecting_check<'a>(selectors: &[ShapeSelector<'a>], key: &str) -> Option<&'a str> {
    let ranked_selectors = selectors
        .iter()
        .filter_map(|selector| Some((rank_pattern(selector.pattern, key)?, selector)));
    ranked_selectors
        .max_by_key(|(rank, _)| *rank)
        .map(|(_, selector)| selector.check_id)
}

/// Returns 2 if `pattern` is `key`, 1 if it is a prefix of `key`, 0 if it is `*`, and `None` if it
/// does not match.
fn rank_pattern(pattern: &str, key: &str) -> Option<u8> {
    match pattern.strip_suffix('*') {
        None => (pattern == key).then_some(2),
        Some("") => Some(0),
        Some(prefix) => key.starts_with(prefix).then_some(1),
    }
}

/// Validates `payload`, and the payloads of extensions inside it.
fn check_payload<'a>(
    traffic: &TrafficIndex<'a>,
    message: MessageRef<'a>,
    payload: &Payload<'a>,
) -> ShapeReport {
    // A JSON-RPC check reports parameters that are not an object.
    let empty_object = Value::Object(Map::new());
    let value = if payload.value.is_object() {
        payload.value
    } else {
        &empty_object
    };
    let mut report = shape::check_shape(payload.shape_name, traffic.revision, &payload.path, value);

    for inner in find_extension_payloads(message, payload.value) {
        let mut inner_report =
            shape::check_shape(inner.shape_name, traffic.revision, &inner.path, inner.value);
        // The Tasks specification shows a task's result without a `resultType`.
        inner_report
            .violations
            .retain(|violation| violation.key != "Result.resultType");
        report.violations.extend(inner_report.violations);
        report.checked_keys.extend(inner_report.checked_keys);
    }
    report
}

/// Returns the method `name` if the revision or an extension that the server declares lets `sender`
/// send it.
fn find_method(
    traffic: &TrafficIndex<'_>,
    name: &str,
    sender: MessageSender,
) -> Option<&'static Method> {
    let declared_extensions = &traffic.handshake_result["capabilities"]["extensions"];
    let extension_method = extension::find_method(name)
        .filter(|(id, _)| declared_extensions[id].is_object())
        .map(|(_, method)| method);
    let mut candidates = Method::find_by_name(name)
        .into_iter()
        .chain(extension_method);
    candidates.find(|method| method.is_sent_by(sender, traffic.revision))
}

/// Returns the `params` or the `result` of `message`, or `None` if no shape applies to it.
fn find_payload<'a>(traffic: &TrafficIndex<'a>, message: MessageRef<'a>) -> Option<Payload<'a>> {
    if let Some(method_name) = message.get_method() {
        let method = find_method(traffic, method_name, MessageSender::Server)?;
        return Some(Payload {
            shape_name: method.params,
            path: "params".into(),
            value: message.get_params(),
        });
    }

    let request = message
        .get_request()
        .filter(|request| traffic.is_regular_request(*request))?;
    let result = message.message.get_result();
    if !result.is_object() {
        return None;
    }
    Some(Payload {
        shape_name: find_result_shape(traffic, request, result)?,
        path: "result".into(),
        value: result,
    })
}

fn find_result_shape(
    traffic: &TrafficIndex<'_>,
    request: ExchangeRef<'_>,
    result: &Value,
) -> Option<&'static str> {
    let method = find_method(traffic, request.method(), MessageSender::Client)?;
    let is_modern = traffic.revision.is_modern();
    if is_modern {
        let client_capabilities = request.transcript.get_client_capabilities(request.index);
        match result["resultType"].as_str() {
            Some("complete") | None => {}
            Some("input_required") => return Some("InputRequiredResult"),
            Some("task") if client_capabilities["extensions"][TASKS].is_object() => {
                return Some("TaskHandle");
            }
            // The core protocol does not define the content of any other result type.
            Some(_) => return Some("Result"),
        }
    }

    if method.result == Some("PolledTask") {
        method.result
    } else if is_modern && result.get("inputRequests").is_some() {
        Some("InputRequiredResult")
    } else if request.get_params().get("task").is_some() && result.get("task").is_some() {
        Some("CreateTaskResult")
    } else if method.name == "tasks/result" {
        Some("CallToolResult")
    } else {
        method.result
    }
}

/// Returns the payloads that extensions put inside `result`, where the core protocol allows any
/// object.
fn find_extension_payloads<'a>(message: MessageRef<'a>, result: &'a Value) -> Vec<Payload<'a>> {
    let Some(request) = message.get_request() else {
        return Vec::new();
    };
    let (shape_name, field) = match (&request.label, request.method()) {
        (Label::TaskGet, _) if result["result"].is_object() => {
            return vec![Payload {
                shape_name: "CallToolResult",
                path: "result.result".into(),
                value: &result["result"],
            }];
        }
        (Label::AppList, "tools/list") => ("AppTool", "tools"),
        (Label::AppList, _) => ("AppResource", "resources"),
        (Label::AppRead, _) => ("AppResource", "contents"),
        _ => return Vec::new(),
    };

    let mut payloads = Vec::new();
    for (index, item) in get_array_items(&result[field]).iter().enumerate() {
        let value = &item["_meta"]["ui"];
        if value.is_object() {
            payloads.push(Payload {
                shape_name,
                path: format!("result.{field}[{index}]._meta.ui").into(),
                value,
            });
        }
    }
    payloads
}

/// Returns the name or URI of the list item that `path`, such as `result.tools[2].name`, points
/// into.
fn find_list_item_key<'a>(result: &'a Value, path: &str) -> Option<&'a str> {
    let (field, rest) = path.strip_prefix("result.")?.split_once('[')?;
    let list = ListKind::ALL
        .into_iter()
        .chain([ListKind::SKILLS])
        .find(|list| list.field == field)?;
    let (index, _) = rest.split_once(']')?;
    result[field][index.parse::<usize>().ok()?][list.key].as_str()
}
