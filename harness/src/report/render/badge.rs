//! Renders a report as an SVG badge. The badge is green only for the status "Passed", without any
//! warning.

use askama::Template;

use crate::report::model::format_counts;
use crate::report::sanitized_report::SanitizedReport;
use crate::report::summary::overview::describe_missing_tool_success;
use crate::report::summary::run_summary::{RunStatus, RunSummary};

/// The space on each side of a text, in pixels.
const PADDING: usize = 7;

const GREEN: &str = "#1a7f45";
const AMBER: &str = "#94640a";
const RED: &str = "#c42b35";
const GREY: &str = "#6b7280";

#[derive(Template)]
#[template(path = "badge.svg")]
struct Badge {
    message: String,
    title: String,
    colour: &'static str,
    label_width: usize,
    width: usize,
}

pub fn render(report: &SanitizedReport) -> String {
    let summary = RunSummary::new(report);
    let mut counts = format_counts(&summary.counts.list_applicable());
    if let Some(tool_warning) = describe_missing_tool_success(report) {
        counts = format!("{tool_warning}; {counts}");
    }

    let status_label = summary.status.get_label();
    let (colour, mut message) = match summary.status {
        RunStatus::Passed => (GREEN, counts),
        RunStatus::PassedWithWarnings => (AMBER, counts),
        RunStatus::Failed if summary.counts.failed == 0 => (RED, "stale baseline".into()),
        RunStatus::Failed => (RED, counts),
        RunStatus::Inconclusive | RunStatus::Interrupted | RunStatus::Empty => {
            (GREY, status_label.to_lowercase())
        }
    };
    if summary.is_partial {
        message = format!("partial: {message}");
    }

    let title = format!("{status_label}. {}", summary.remarks.join(" "))
        .trim_end()
        .into();
    let badge = Badge {
        width: estimate_text_width(&message),
        label_width: estimate_text_width("mcproof"),
        message,
        title,
        colour,
    };
    badge.render().expect("writing to memory cannot fail") + "\n"
}

/// Estimates the width of `text` in pixels, in Verdana at 11 pixels and with padding. The template
/// stretches the text to this width, so the actual font does not matter.
fn estimate_text_width(text: &str) -> usize {
    let widths_in_tenths = text.chars().map(|character| match character {
        'i' | 'l' => 31,
        ' ' | ',' | ':' | 'f' | 't' | 'r' => 42,
        'm' | 'w' => 100,
        _ => 67,
    });
    widths_in_tenths.sum::<usize>() / 10 + 2 * PADDING
}
