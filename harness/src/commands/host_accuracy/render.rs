//! Renders scores as a Markdown table, and their mismatches as text.

use serde_json::Value;

use super::score::{Measure, Score};

const TABLE_HEADER: &str = "\
| Host | Seed | Drops predicted | False drops | Results predicted | Undetermined results | Tools not called | Cases not run |
|---|---|---|---|---|---|---|---|";
const MAX_SHOWN_CHARACTERS: usize = 1500;

pub fn render_table(scores: &[Score<'_>]) -> Vec<String> {
    let rows = scores.iter().map(|score| {
        let observations = score.observations;
        let ratios = Measure::ALL.map(|measure| score.get_ratio(measure).to_string());
        format!(
            "| {} {} | {} | {} | {} | {} | {} |",
            observations.host,
            observations.version,
            observations.seed,
            ratios.join(" | "),
            score.undetermined_result_count,
            score.uncalled_tool_count,
            observations.unobserved_cases.len(),
        )
    });
    TABLE_HEADER.lines().map(String::from).chain(rows).collect()
}

/// Returns the lines that describe each mismatch, and each case that did not run.
pub fn render_mismatches(score: &Score<'_>) -> Vec<String> {
    let host = &score.observations.host;
    let mut lines = Vec::new();
    for mismatch in &score.mismatches {
        let case = &mismatch.tool.case;
        lines.push(format!("{host} {}: {}", case.id, mismatch.description));
        lines.extend(render_field("mutation", case.mutation.as_ref()));

        if mismatch.measure == Measure::CorrectResults {
            let observation = mismatch.tool.result.as_ref();
            let model_result = observation.and_then(|result| result.model_result.as_ref());
            lines.extend(render_field("outputSchema", case.tool.get("outputSchema")));
            lines.extend(render_field("result", Some(&case.result)));
            lines.extend(render_field("model received", model_result));
        } else {
            lines.extend(render_field("tool", Some(&case.tool)));
        }
    }

    let unobserved_cases = &score.observations.unobserved_cases;
    for cases in unobserved_cases.chunk_by(|first, second| first.cause == second.cause) {
        let cause = &cases[0].cause;
        lines.push(format!(
            "{host}: {} cases did not run: {cause}",
            cases.len()
        ));
    }
    lines
}

fn render_field(label: &str, value: Option<&Value>) -> Option<String> {
    let text = value?.to_string();
    Some(match text.char_indices().nth(MAX_SHOWN_CHARACTERS) {
        Some((end, _)) => format!("    {label}: {}...", &text[..end]),
        None => format!("    {label}: {text}"),
    })
}
