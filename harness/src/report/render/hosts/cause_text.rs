//! Formats the findings of one cause as plain text.

use indexmap::IndexSet;

use super::wrapped_text::{write_field, write_wrapped};
use crate::report::summary::host_causes::{AppliedRule, CauseGroup, SharedMatch};
use crate::text::format_count;

const MAX_MATCHES_SHOWN: usize = 4;
const MAX_LOCATIONS_SHOWN: usize = 3;

/// Formats a heading such as `property-name: 2 tools, 3 hosts`.
pub fn format_cause_heading(group: &CauseGroup<'_>) -> String {
    let hosts = format_count(group.list_host_ids().len(), "host");
    format!("{}: {}, {hosts}", group.cause, group.describe_extent())
}

/// Formats the first locations of the cause, what each host does there, and the rewrite. If
/// `is_verbose`, formats every location, and the source of each rule.
pub fn format_cause_details(group: &CauseGroup<'_>, is_verbose: bool) -> String {
    let max_matches = if is_verbose {
        usize::MAX
    } else {
        MAX_MATCHES_SHOWN
    };
    let (shown, omitted) = group.matches.split_at(group.matches.len().min(max_matches));

    let mut text = String::new();
    for shared in shown {
        write_match(&mut text, shared, is_verbose);
    }
    if !omitted.is_empty() {
        let omitted_rules = omitted.iter().flat_map(|shared| &shared.rules);
        let host_ids: IndexSet<_> = omitted_rules.map(|applied| &*applied.host.host).collect();
        let hosts = Vec::from_iter(host_ids).join(", ");
        write_field(&mut text, "also", [format!("at other paths, in {hosts}")]);
    }
    write_field(&mut text, "fix", group.list_fixes());
    text
}

fn write_match(text: &mut String, shared: &SharedMatch<'_>, is_verbose: bool) {
    let max_locations = if is_verbose {
        usize::MAX
    } else {
        MAX_LOCATIONS_SHOWN
    };
    write_field(text, "at", shared.describe_locations(max_locations));

    let effects = shared.rules.iter().map(|applied| {
        let source = match &applied.rule.source {
            Some(source) if is_verbose => format!(" Source: {source}"),
            _ => String::new(),
        };
        format!(
            "{} {} [{}]. {}{source}",
            applied.host.host,
            applied.describe_effect(),
            applied.rule.evidence.as_str(),
            shared.describe_reason(applied)
        )
    });
    write_field(text, "effect", effects);
}

/// Formats an alteration briefly: its hosts, one example with its reason, and the rewrite.
pub fn format_brief_alteration(group: &CauseGroup<'_>) -> String {
    let hosts = group.list_host_ids().join(", ");
    let mut text = String::new();
    if group.is_host_addition() {
        let line = format!("{}: in {hosts}. No change is needed.", group.cause);
        write_wrapped(&mut text, "", "    ", &line);
        return text;
    }

    let heading = format!("{}: {}, in {hosts}", group.cause, group.describe_extent());
    write_wrapped(&mut text, "", "    ", &heading);
    let locations = group.matches[0].describe_locations(1);
    write_field(&mut text, "such as", locations.first());
    let AppliedRule { host, rule, .. } = group.matches[0].rules[0];
    write_field(
        &mut text,
        "effect",
        [format!("{}: {}", host.host, rule.reason)],
    );
    write_field(&mut text, "fix", group.list_fixes().first());
    text
}
