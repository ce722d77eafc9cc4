//! Builds the result of the `code` tool, which has the same information as text and as structured
//! content.

use mcproof_wire::support::text::truncate;
use mcproof_wire::{RawJson, RawObject};

use super::call_report::CallReport;
use super::message::{ScriptError, ScriptOutput};
use crate::translate::build_text_block;

/// The maximum length of the source line that an error message quotes.
const MAX_SOURCE_LINE_BYTES: usize = 200;

/// Builds the tool result for `outcome`.
///
/// `code` is the script's source, `logs` its console output, and `call_count` the number of calls
/// that it started.
pub fn build_script_result(
    outcome: &Result<ScriptOutput, ScriptError>,
    code: &str,
    logs: &[String],
    call_count: u32,
    report: &CallReport,
) -> RawObject {
    let mut texts = Vec::new();
    match outcome {
        Ok(output) if !output.value.is_null() => texts.push(format_value(&output.value)),
        Ok(_) if logs.is_empty() => {
            texts.push("The script returned null or no value. Provide one with `return`.".into())
        }
        Ok(_) => {}
        Err(error) => texts.push(format_error(error, code)),
    }
    if !logs.is_empty() {
        texts.push(format!("Console:\n{}", logs.join("\n")));
    }
    texts.extend(report.format_text(call_count));
    if outcome.is_err() && call_count > 0 {
        texts.push(format!(
            "Calls made before that: {call_count}. Running the script again would repeat them."
        ));
    }

    let media = outcome.as_ref().map_or(&[][..], |output| &output.media);
    let blocks = texts
        .iter()
        .map(|text| build_text_block(text))
        .chain(media.iter().cloned());
    let mut result = RawObject::default().with("content", RawJson::from_items(blocks));

    // Codex drops the images of a result that has `structuredContent`.
    if media.is_empty() || !report.is_empty() {
        let mut structured = match outcome {
            Ok(output) => RawObject::default().with("result", output.value.clone()),
            Err(error) => RawObject::default().with("error", RawJson::from_value(error)),
        };
        structured.set("logs", RawJson::from_value(logs));
        structured.set("calls", RawJson::from_value(&call_count));
        report.add_members(&mut structured);
        result.set("structuredContent", structured);
    }
    if outcome.is_err() {
        result.set("isError", RawJson::from_value(&true));
    }
    result
}

/// Returns a string without its quotes, and any other value as JSON.
fn format_value(value: &RawJson) -> String {
    value
        .as_str()
        .unwrap_or(value.as_text().into())
        .into_owned()
}

fn format_error(error: &ScriptError, code: &str) -> String {
    if let Some(line_number @ 1..) = error.line
        && let Some(line) = code.lines().nth(line_number - 1)
    {
        return format!(
            "{}\n  at line {line_number}: {}",
            error.message,
            truncate(line.trim(), MAX_SOURCE_LINE_BYTES)
        );
    }
    error.message.clone()
}
