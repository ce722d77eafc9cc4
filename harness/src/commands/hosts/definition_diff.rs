//! Compares the definition that a server declares with the one that a host gives the model.

use std::time::Duration;

use mcproof_wire::support::redact::Redactor;
use serde_json::{Map, Value};
use similar::{ChangeTag, TextDiff};

use super::live::RecordedTool;
use crate::hosts::Profile;
use crate::hosts::predict::build_shown_definition;
use crate::secrets::tokens::mask_tokens;

/// The members of a definition that a model receives.
const SHOWN_MEMBERS: [&str; 3] = ["name", "description", "inputSchema"];
const MAX_LINE_COLUMNS: usize = 98;
/// After this time the diff is still correct, but may be longer than necessary.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

/// Returns every line of both definitions, each after `-`, `+` or a space as in a unified diff.
pub fn diff_definition(
    profile: &Profile,
    server_name: &str,
    definition: &Value,
    secrets: &Redactor,
) -> Vec<String> {
    // Secrets are redacted first, because an edit or a line break could split one.
    let mut definition = definition.clone();
    redact_strings(&mut definition, secrets);

    let shown = build_shown_definition(profile, server_name, &definition);
    build_diff_lines(&definition, &format_definition(&shown))
}

/// Like [`diff_definition`], for the definition that a real host sent. Every line of a tool that
/// the host dropped is removed.
pub fn diff_recorded_definition(tool: &RecordedTool, secrets: &Redactor) -> Vec<String> {
    let mut definition = tool.definition.clone();
    redact_strings(&mut definition, secrets);

    let shown_text = tool.shown.as_ref().map_or_default(|shown| {
        let mut shown = shown.to_definition();
        redact_strings(&mut shown, secrets);
        format_definition(&shown)
    });
    build_diff_lines(&definition, &shown_text)
}

fn build_diff_lines(definition: &Value, shown_text: &str) -> Vec<String> {
    let members = SHOWN_MEMBERS.iter();
    let declared: Map<_, _> = members
        .filter_map(|key| Some((key.to_string(), definition.get(key)?.clone())))
        .collect();
    let declared_text = format_definition(&declared.into());

    let diff = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(declared_text.as_str(), shown_text);
    let lines = diff.iter_all_changes().map(|change| {
        let sign = match change.tag() {
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
            ChangeTag::Equal => ' ',
        };
        format!("{sign}{}", change.value().trim_end_matches('\n'))
    });
    lines.collect()
}

fn redact_strings(value: &mut Value, secrets: &Redactor) {
    match value {
        Value::String(text) => *text = mask_tokens(&secrets.redact(text)),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| redact_strings(item, secrets)),
        Value::Object(members) => {
            members
                .values_mut()
                .for_each(|member| redact_strings(member, secrets));
        }
        _ => {}
    }
}

/// Formats `definition` as indented JSON with its long lines wrapped. The commas at the ends of
/// lines are omitted, so that removing a member changes no other line.
fn format_definition(definition: &Value) -> String {
    let mut text = String::new();
    for line in format!("{definition:#}").lines() {
        let content = line.trim_start();
        let indent = &line[..line.len() - content.len()];
        let continuation_indent = format!("{indent}    ");

        // A deeply nested line keeps a useful width, although it then exceeds the limit.
        let width = MAX_LINE_COLUMNS.max(indent.len() + MAX_LINE_COLUMNS / 2);
        let options = textwrap::Options::new(width)
            .initial_indent(indent)
            .subsequent_indent(&continuation_indent);
        text += &textwrap::fill(content.trim_end_matches(','), options);
        text.push('\n');
    }
    text
}
