//! Formats what `--live` observed as plain text.

use super::wrapped_text::write_wrapped;
use crate::report::model::{LiveComparison, LiveRun, LiveSubject};
use crate::report::summary::host_grid::HostGrid;
use crate::text::format_count;

const MAX_DIFFERENCES_SHOWN: usize = 5;

/// Formats a line for each host that `--live` selected, and its first differences from the
/// prediction. Returns `None` if there is no such host.
pub fn format_live_runs(grid: &HostGrid<'_>, is_verbose: bool) -> Option<String> {
    let max_differences = if is_verbose {
        usize::MAX
    } else {
        MAX_DIFFERENCES_SHOWN
    };
    let mut text = String::new();
    for host in grid.columns.iter().map(|column| column.host) {
        match &host.live {
            None => {}
            Some(LiveRun::Blocked { cause }) => {
                write_wrapped(
                    &mut text,
                    "  ",
                    "    ",
                    &format!("{} is blocked: {cause}", host.host),
                );
            }
            Some(LiveRun::Observed {
                version,
                comparisons,
            }) => {
                let line = format!(
                    "{} {version} {}",
                    host.host,
                    summarize_comparisons(comparisons)
                );
                write_wrapped(&mut text, "  ", "    ", &line);

                let differences = comparisons.iter().filter(|comparison| !comparison.agrees);
                for difference in differences.take(max_differences) {
                    write_wrapped(
                        &mut text,
                        "    ",
                        "      ",
                        &describe_difference(difference),
                    );
                }
                if is_verbose {
                    write_received_texts(&mut text, comparisons);
                }
            }
        }
    }
    (!text.is_empty()).then_some(text)
}

fn write_received_texts(text: &mut String, comparisons: &[LiveComparison]) {
    for comparison in comparisons {
        if let Some(received) = &comparison.received {
            let line = format!("for {}, the model received: {received}", comparison.tool);
            write_wrapped(text, "    ", "      ", &line);
        }
    }
}

fn summarize_comparisons(comparisons: &[LiveComparison]) -> String {
    let count_where = |is_counted: fn(&LiveComparison) -> bool| {
        comparisons
            .iter()
            .filter(|comparison| is_counted(comparison))
            .count()
    };
    let result_count = count_where(|comparison| comparison.subject == LiveSubject::Result);
    let extent = format!(
        "{} and {}",
        format_count(comparisons.len() - result_count, "tool"),
        format_count(result_count, "result")
    );

    match count_where(|comparison| !comparison.agrees) {
        0 => format!("agrees with the prediction for {extent}."),
        count => format!("differs from the prediction for {count} of {extent}:"),
    }
}

fn describe_difference(difference: &LiveComparison) -> String {
    let subject = match difference.subject {
        LiveSubject::Definition => "",
        LiveSubject::Result => "the result of ",
    };
    format!(
        "{subject}{}: predicted {}, observed {}",
        difference.tool, difference.predicted, difference.observed
    )
}
