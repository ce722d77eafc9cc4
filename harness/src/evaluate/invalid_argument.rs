//! Names the invalid argument in a finding about an argument probe, which is a tool call with a
//! deliberately invalid argument. The traffic alone would not show which argument is missing or
//! invalid.

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::pattern::Mismatch;

use super::traffic_index::TrafficIndex;
use super::traffic_refs::ExchangeRef;
use crate::schema::CompiledSchema;
use crate::transcript::Label;

const INVALID_CALL_LABELS: [Label; 4] = [
    Label::CallWithMissingArgument,
    Label::CallWithWrongType,
    Label::CallWithInvalidEnumValue,
    Label::CallWithOutOfRangeValue,
];

/// Adds the invalid argument to the expected value of `mismatch`, if `exchange` is an argument
/// probe.
pub fn name_invalid_argument(
    traffic: &TrafficIndex<'_>,
    exchange: ExchangeRef<'_>,
    mismatch: Mismatch,
) -> Mismatch {
    match describe_violation(traffic, exchange) {
        Some(violation) => Mismatch {
            expected: format!("{} for {violation}", mismatch.expected),
            ..mismatch
        },
        None => mismatch,
    }
}

fn describe_violation(traffic: &TrafficIndex<'_>, exchange: ExchangeRef<'_>) -> Option<String> {
    if !INVALID_CALL_LABELS.contains(&exchange.label) {
        return None;
    }

    let (_, tool) = traffic
        .iter_list_items(ListKind::TOOLS)
        .find(|(_, tool)| tool["name"] == exchange.get_params()["name"])?;
    let schema = CompiledSchema::new(&tool["inputSchema"], traffic.revision)?;
    let violation = schema.find_violation(&exchange.get_params()["arguments"])?;

    let argument = violation.pointer.trim_start_matches('/');
    if argument.is_empty() {
        Some(format!("invalid arguments ({})", violation.rule))
    } else {
        Some(format!(
            "the invalid argument `{argument}` ({})",
            violation.rule
        ))
    }
}
