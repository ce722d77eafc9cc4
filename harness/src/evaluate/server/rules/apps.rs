//! Rules of the Apps extension: the UI resources (HTML documents) that tools refer to, and what
//! those tools return to a host without Apps.

use std::collections::HashSet;

use mcproof_wire::protocol::extension::APP_MIME_TYPE;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::pattern::format_value;
use serde_json::Value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::{ExchangeRef, TrafficLocation, decode_contents};
use crate::transcript::extensions::get_app_uri;
use crate::transcript::{Label, get_array_items};

pub const RULES: RuleTable = &[
    ("app-uri-has-scheme", check_uri_scheme),
    ("app-page-has-type", check_ui_resource_mime_type),
    ("app-page-is-listed-with-type", check_listed_mime_type),
    ("app-page-is-html", |traffic, collector| {
        check_ui_resource_text(traffic, collector, "an HTML document", |text| {
            text.starts_with('<')
        })
    }),
    ("app-page-has-doctype", |traffic, collector| {
        check_ui_resource_text(traffic, collector, "<!DOCTYPE html> first", has_doctype)
    }),
    ("app-domains-are-sources", check_csp_domains),
    ("app-result-has-content", check_result_has_content),
    ("app-result-has-text", check_result_has_text),
];

/// Iterates over the tools that refer to a UI resource, as listed for a client with Apps, each with
/// that resource's URI.
fn iter_app_tools<'a>(
    traffic: &TrafficIndex<'a>,
) -> impl Iterator<Item = (TrafficLocation<'a>, &'a Value, &'a str)> {
    let items = traffic.iter_labeled_list_items(&[Label::AppList], ListKind::TOOLS);
    items.filter_map(|(location, tool)| Some((location, tool, get_app_uri(tool)?.as_str()?)))
}

fn iter_app_resources<'a>(
    traffic: &TrafficIndex<'a>,
) -> impl Iterator<Item = (TrafficLocation<'a>, &'a Value)> {
    traffic.iter_labeled_list_items(&[Label::AppList], ListKind::RESOURCES)
}

fn check_uri_scheme(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let ui_resources =
        iter_app_resources(traffic).filter(|(_, resource)| resource["mimeType"] == APP_MIME_TYPE);
    let items =
        ui_resources.filter_map(|(location, resource)| Some((location, resource["uri"].as_str()?)));
    for (location, uri) in iter_app_tools(traffic)
        .map(|(location, _, uri)| (location, uri))
        .chain(items)
    {
        collector.require(location, uri.starts_with("ui://"), "a ui:// URI", || {
            format!("{uri:?}")
        });
    }
}

fn require_mime_type(
    collector: &mut FindingCollector,
    location: TrafficLocation<'_>,
    ui_resource: &Value,
) {
    let expected = format!("the mimeType \"{APP_MIME_TYPE}\"");
    collector.require(
        location,
        ui_resource["mimeType"] == APP_MIME_TYPE,
        &expected,
        || format_value(ui_resource.get("mimeType")),
    );
}

fn check_ui_resource_mime_type(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for (exchange, ui_resource) in traffic.iter_resource_reads(Label::AppRead) {
        require_mime_type(collector, exchange.get_location(), ui_resource);
    }
}

fn check_listed_mime_type(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let referenced_uris: HashSet<_> = iter_app_tools(traffic).map(|(.., uri)| Some(uri)).collect();
    for (location, ui_resource) in iter_app_resources(traffic)
        .filter(|(location, _)| referenced_uris.contains(&location.subject))
    {
        require_mime_type(collector, location, ui_resource);
    }
}

/// Returns whether `text` starts with the HTML5 doctype, which comments may precede.
fn has_doctype(mut text: &str) -> bool {
    while let Some((_, rest)) = text
        .strip_prefix("<!--")
        .and_then(|comment| comment.split_once("-->"))
    {
        text = rest.trim_start();
    }
    let mut tokens = text
        .split(|character: char| character.is_whitespace() || character == '>')
        .filter(|token| !token.is_empty());
    let mut is_next_token = |expected: &str| {
        tokens
            .next()
            .is_some_and(|token| token.eq_ignore_ascii_case(expected))
    };
    is_next_token("<!doctype") && is_next_token("html")
}

fn check_ui_resource_text(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
    expected: &str,
    is_valid: fn(&str) -> bool,
) {
    for (exchange, ui_resource) in traffic.iter_resource_reads(Label::AppRead) {
        let Some(bytes) = decode_contents(ui_resource) else {
            continue;
        };
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}').trim_start();
        collector.require(exchange.get_location(), is_valid(text), expected, || {
            format_value(Some(&text.into()))
        });
    }
}

/// Requires one origin in each CSP domain entry. A host joins the entries into a
/// `Content-Security-Policy` header, in which a separator would start another source or directive.
fn check_csp_domains(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    let read_resources = traffic
        .iter_resource_reads(Label::AppRead)
        .map(|(exchange, ui_resource)| (exchange.get_location(), ui_resource));
    for (location, ui_resource) in read_resources.chain(iter_app_resources(traffic)) {
        let lists = ui_resource["_meta"]["ui"]["csp"]
            .as_object()
            .into_iter()
            .flat_map(|policy| policy.values());
        for domain in lists.flat_map(get_array_items).filter_map(Value::as_str) {
            let is_separator =
                |character: char| character.is_whitespace() || matches!(character, ';' | ',');
            let is_valid = !domain.is_empty() && !domain.contains(is_separator);
            collector.require(location, is_valid, "one origin in each item", || {
                format!("{domain:?}")
            });
        }
    }
}

/// Returns the successful calls of the tools that have a UI resource and are visible to the model,
/// each with its content. It includes the calls with `label`, and those of the client with
/// capabilities.
fn collect_call_contents<'a>(
    traffic: &TrafficIndex<'a>,
    label: Label,
) -> Vec<(ExchangeRef<'a>, &'a [Value])> {
    let mut tool_names = HashSet::new();
    for (location, tool, _) in iter_app_tools(traffic) {
        let visibility = tool["_meta"]["ui"]["visibility"].as_array();
        if visibility.is_none_or(|viewers| viewers.iter().any(|viewer| viewer == "model")) {
            tool_names.insert(location.subject);
        }
    }

    let mut calls = Vec::new();
    for call in traffic
        .iter_labeled(label)
        .chain(traffic.iter_labeled(Label::CallWithClientCapabilities))
    {
        let result = call.get_result();
        if tool_names.contains(&call.get_location().subject)
            && result["isError"] != true
            && let Some(blocks) = result["content"].as_array()
        {
            calls.push((call, blocks.as_slice()));
        }
    }
    calls
}

fn is_blank(block: &Value) -> bool {
    block["text"]
        .as_str()
        .is_some_and(|text| text.trim().is_empty())
}

/// Returns whether blank text is the complete result, as for an empty directory, with no
/// `structuredContent`.
fn is_empty_result(exchange: ExchangeRef<'_>, blocks: &[Value]) -> bool {
    !blocks.is_empty()
        && blocks.iter().all(is_blank)
        && exchange.get_result().get("structuredContent").is_none()
}

fn check_result_has_content(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for (exchange, blocks) in collect_call_contents(traffic, Label::CallWithExtensions) {
        let has_content = !blocks.iter().all(is_blank) || is_empty_result(exchange, blocks);
        collector.require_response(exchange, has_content, "content beside what the page shows");
    }
}

fn check_result_has_text(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for (exchange, blocks) in collect_call_contents(traffic, Label::Call) {
        let has_text = blocks
            .iter()
            .any(|block| block["type"] == "text" && !is_blank(block))
            || is_empty_result(exchange, blocks);
        collector.require_response(exchange, has_text, "a text block for a host without Apps");
    }
}

#[cfg(test)]
mod tests {
    use super::has_doctype;

    #[test]
    fn doctype_is_case_insensitive_and_may_follow_comments() {
        assert!(
            [
                "<!doctype html><p>",
                "<!-- a -->\n<!--b--><!DOCTYPE\nHTML >"
            ]
            .into_iter()
            .all(has_doctype)
        );
        assert!(
            !["<html>", "<!-- <!doctype html>", "<!doctype svg>", ""]
                .into_iter()
                .any(has_doctype)
        );
    }
}
