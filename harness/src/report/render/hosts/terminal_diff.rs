//! Formats the output of `hosts --diff`: what one host does with one tool and with its results.

use std::fmt::Write;

use console::Style;

use super::wrapped_text::{write_field, write_wrapped};
use crate::hosts::predict::ToolEffect;
use crate::hosts::profile::Subject;
use crate::report::model::{HostReport, HostTool, RuleFinding};
use crate::report::summary::host_causes::describe_effect;
use crate::text::format_count;

/// How many unchanged lines are shown before and after a changed one.
const CONTEXT_LINES: usize = 3;
const MAX_LOCATIONS_SHOWN: usize = 3;

pub fn write_tool_diff(output: &mut String, host: &HostReport, tool: &HostTool, is_verbose: bool) {
    let bold = Style::new().bold();
    let verb = match tool.effect {
        ToolEffect::Unchanged => "keeps",
        ToolEffect::Altered => "alters",
        ToolEffect::Dropped => "drops",
        ToolEffect::RejectsRequest => "rejects each request that contains",
    };
    let verdict = format!(
        "{} {} {verb} the tool {}.",
        host.host, host.version, tool.name
    );
    let _ = writeln!(output, "{}\n", bold.apply_to(verdict));

    if tool.is_diff_recorded {
        output
            .push_str("The verdict above is the prediction. This is what the real host sent:\n\n");
    }
    if tool.is_diff_recorded || !tool.effect.is_loss() {
        write_lines(output, tool.diff.as_deref().unwrap_or_default(), is_verbose);
    }
    if tool.findings.is_empty() {
        for reason in &tool.reasons {
            write_wrapped(output, "", "", reason);
            output.push('\n');
        }
    }
    write_findings(output, host, Subject::Tool, &tool.findings, is_verbose);
    write_findings(output, host, Subject::Server, &host.server, is_verbose);

    let result_summary = match &tool.result {
        _ if tool.effect.is_loss() => "The model cannot call the tool, so it receives no result.",
        None => "The run has no result of this tool. To call it, use --call-tool NAME and --hints.",
        Some(result) if result.findings.is_empty() => "The model receives the whole result.",
        Some(result) if result.findings.iter().any(|finding| finding.is_loss) => {
            "The model loses a result of this tool."
        }
        Some(_) => "The model receives an altered result.",
    };
    let _ = writeln!(output, "{}\n", bold.apply_to(result_summary));
    write_findings(
        output,
        host,
        Subject::Result,
        tool.get_result_findings(),
        is_verbose,
    );
}

/// Writes the changed `lines` with their context, or all of them if `is_verbose`.
fn write_lines(output: &mut String, lines: &[String], is_verbose: bool) {
    let is_changed = |line: &String| line.starts_with(['-', '+']);
    let is_shown = |index: usize| {
        let context_end = lines.len().min(index + CONTEXT_LINES + 1);
        is_verbose
            || lines[index.saturating_sub(CONTEXT_LINES)..context_end]
                .iter()
                .any(is_changed)
    };
    if !(0..lines.len()).any(is_shown) {
        output.push_str("No line of the name, the description or the inputSchema changes.\n\n");
        return;
    }

    output.push_str("--- what the server declares\n+++ what the model receives\n");
    let indexes: Vec<_> = (0..lines.len()).collect();
    for run in indexes.chunk_by(|left, right| is_shown(*left) == is_shown(*right)) {
        // The notice for one line would take as much space as the line.
        if !is_shown(run[0]) && run.len() > 1 {
            let omission = format!("@@ {} @@", format_count(run.len(), "unchanged line"));
            let _ = writeln!(output, "{}", Style::new().dim().apply_to(omission));
            continue;
        }
        for line in run.iter().map(|index| &lines[*index]) {
            let style = match line.chars().next() {
                Some('-') => Style::new().red(),
                Some('+') => Style::new().green(),
                _ => Style::new(),
            };
            let _ = writeln!(output, "{}", style.apply_to(line));
        }
    }
    output.push('\n');
}

fn write_findings(
    output: &mut String,
    host: &HostReport,
    subject: Subject,
    findings: &[RuleFinding],
    is_verbose: bool,
) {
    let max_locations = if is_verbose {
        usize::MAX
    } else {
        MAX_LOCATIONS_SHOWN
    };
    for finding in findings {
        let rule = host.get_rule(finding);
        let effect = describe_effect(rule, subject, finding.is_loss);
        let _ = writeln!(
            output,
            "{}: {effect} [{}]",
            rule.cause,
            rule.evidence.as_str()
        );

        let shown = finding.locations.iter().take(max_locations);
        let omitted_count = finding.locations.len() - shown.len() + finding.omitted_count;
        let mut locations: Vec<_> = shown.map(ToString::to_string).collect();
        locations.retain(|location| !location.is_empty());
        if omitted_count > 0 {
            locations.push(format!("and {omitted_count} more"));
        }

        write_field(output, "at", locations);
        write_field(output, "reason", [&rule.reason]);
        write_field(output, "source", &rule.source);
        write_field(output, "fix", [&rule.fix]);
        output.push('\n');
    }
}
