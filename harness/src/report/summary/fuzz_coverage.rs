//! The coverage of a fuzz run, as the table and the summary lines that all formats show.

use crate::report::model::{FuzzSummary, FuzzedTool};
use crate::text::summarize_names;

pub const COVERAGE_HEADINGS: [&str; 7] = [
    "Tool",
    "Valid",
    "Succeeded",
    "Invalid",
    "Parameters",
    "Keywords",
    "Not covered",
];

/// A parameter is covered if a case contained it, and a keyword if a case satisfied or violated it.
#[derive(Default)]
struct CoverageCounts {
    parameter_count: usize,
    covered_parameter_count: usize,
    keyword_count: usize,
    covered_keyword_count: usize,
    uncovered_names: Vec<String>,
}

impl CoverageCounts {
    fn add_tool(&mut self, tool: &FuzzedTool) {
        for parameter in &tool.parameters {
            let is_covered = parameter.valid_cases + parameter.invalid_cases > 0;
            self.parameter_count += 1;
            self.covered_parameter_count += usize::from(is_covered);
            if !is_covered {
                self.uncovered_names.push(parameter.name.clone());
            }

            for keyword in &parameter.keywords {
                self.keyword_count += 1;
                if keyword.is_satisfied || keyword.is_violated {
                    self.covered_keyword_count += 1;
                } else if is_covered {
                    let name = format!("{} ({})", parameter.name, keyword.keyword);
                    self.uncovered_names.push(name);
                }
            }
        }
    }
}

/// Returns one row for each tool, with the columns of [`COVERAGE_HEADINGS`].
pub fn build_coverage_rows(summary: &FuzzSummary) -> Vec<[String; 7]> {
    let build_row = |tool: &FuzzedTool| {
        let mut counts = CoverageCounts::default();
        counts.add_tool(tool);
        [
            tool.name.clone(),
            tool.valid_cases.to_string(),
            tool.successful_cases.to_string(),
            tool.invalid_cases.to_string(),
            format!(
                "{}/{}",
                counts.covered_parameter_count, counts.parameter_count
            ),
            format!("{}/{}", counts.covered_keyword_count, counts.keyword_count),
            summarize_names(&counts.uncovered_names),
        ]
    };
    summary.tools.iter().map(build_row).collect()
}

/// Returns the labels and values that a fuzz run adds to the summary of a report.
pub fn collect_fuzz_facts(summary: &FuzzSummary) -> Vec<(&'static str, String)> {
    let mut counts = CoverageCounts::default();
    for tool in &summary.tools {
        counts.add_tool(tool);
    }
    let seconds = summary.duration_ms as f64 / 1000.0;
    let coverage = format!(
        "{} of {} parameters, {} of {} schema keywords",
        counts.covered_parameter_count,
        counts.parameter_count,
        counts.covered_keyword_count,
        counts.keyword_count
    );

    let mut facts = vec![
        ("Seed", summary.seed.to_string()),
        ("Cases", format!("{} in {seconds:.1}s", summary.case_count)),
        ("Coverage", coverage),
    ];
    if let Some(path) = &summary.test_file {
        facts.push(("Tests", path.clone()));
    }
    facts
}
