//! The report flags, and the writing of the reports that they request.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use mcproof_wire::support::file::is_same_file;
use mcproof_wire::support::text::escape_workflow_commands;

use super::file_kind::FileKind;
use super::file_plan::FilePlan;
use super::output::{ReportWriteError, clear_report, is_stdout, write_report};
use super::progress_display::ProgressDisplay;
use crate::commands::certify::fingerprints::Fingerprints;
use crate::report::SanitizedReport;
use crate::report::render::{badge, comparison, github, hosts, html, junit, markdown, terminal};

type RenderFunction = fn(&SanitizedReport) -> String;

/// The files that `--out` writes.
pub const OUTPUT_DIRECTORY_FILES: [(&str, FileKind, RenderFunction); 4] = [
    ("report.json", FileKind::SavedRun, SanitizedReport::to_json),
    ("junit.xml", FileKind::Junit, junit::render),
    ("report.html", FileKind::Html, html::render),
    ("fingerprints.json", FileKind::Fingerprints, |report| {
        Fingerprints::from_report(report).render()
    }),
];

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Reports (`-` is stdout)")]
pub struct ReportArguments {
    /// Print every finding in full, and the results of each revision
    #[arg(long)]
    pub verbose: bool,
    /// Write the results as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the results as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write a summary as Markdown, such as for $GITHUB_STEP_SUMMARY
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write the compatibility table as Markdown
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
    /// Write a comparison of the targets, check by check, as Markdown
    #[arg(long, value_name = "FILE")]
    comparison: Option<PathBuf>,
    /// Write the table of servers by hosts as Markdown
    #[arg(long, value_name = "FILE")]
    host_table: Option<PathBuf>,
    /// Write a status badge as SVG
    #[arg(long, value_name = "FILE")]
    badge: Option<PathBuf>,
    /// Also print the failures as GitHub Actions annotations
    #[arg(long)]
    github: bool,
    /// The directory for [`OUTPUT_DIRECTORY_FILES`], if the command has `--out`.
    #[arg(skip)]
    pub output_directory: Option<PathBuf>,
    /// Whether the command writes something other than a report to stdout.
    #[arg(skip)]
    pub is_stdout_reserved: bool,
}

struct ReportFile {
    path: PathBuf,
    kind: FileKind,
    render: RenderFunction,
}

impl ReportArguments {
    fn list_files(&self) -> Vec<ReportFile> {
        let mut files = Vec::new();
        if let Some(directory) = &self.output_directory {
            for (name, kind, render) in OUTPUT_DIRECTORY_FILES {
                files.push(ReportFile {
                    path: directory.join(name),
                    kind,
                    render,
                });
            }
        }

        let flags: [(_, _, RenderFunction); 8] = [
            (&self.json, FileKind::SavedRun, SanitizedReport::to_json),
            (&self.junit, FileKind::Junit, junit::render),
            (&self.html, FileKind::Html, html::render),
            (&self.markdown, FileKind::Summary, markdown::render),
            (&self.table, FileKind::Table, markdown::render_table),
            (&self.comparison, FileKind::Comparison, comparison::render),
            (&self.host_table, FileKind::HostTable, hosts::table::render),
            (&self.badge, FileKind::Badge, badge::render),
        ];
        for (path, kind, render) in flags {
            if let Some(path) = path {
                files.push(ReportFile {
                    path: path.clone(),
                    kind,
                    render,
                });
            }
        }
        files
    }

    /// Returns a plan with the reports as its outputs.
    pub fn create_file_plan(&self) -> FilePlan {
        let mut plan = FilePlan::default();
        for file in self.list_files() {
            plan.add_output(&file.path, file.kind);
        }
        plan
    }

    pub fn would_overwrite(&self, path: &Path) -> bool {
        self.list_files()
            .iter()
            .any(|file| is_same_file(&file.path, path))
    }

    fn uses_stdout(&self) -> bool {
        self.is_stdout_reserved || self.list_files().iter().any(|file| is_stdout(&file.path))
    }

    /// Empties each report file, so that an invalid path fails early and an old report is never
    /// mistaken for a new one. Skips `inputs`, which have yet to be read. Returns a display for
    /// `step_count` steps.
    ///
    /// Validate [`Self::create_file_plan`] first.
    pub fn prepare_outputs(
        &self,
        step_count: usize,
        inputs: &[PathBuf],
    ) -> anyhow::Result<ProgressDisplay> {
        let mut first_result = Ok(());
        for file in self.list_files() {
            let is_input = inputs.iter().any(|input| is_same_file(input, &file.path));
            if !is_input {
                first_result = first_result.and(clear_report(&file.path));
            }
        }
        first_result?;

        // Progress must not mix with a report on stdout.
        let terminal = if self.uses_stdout() {
            console::Term::stderr()
        } else {
            console::Term::stdout()
        };
        Ok(ProgressDisplay::new(terminal, step_count))
    }

    /// Ends `display`, prints the summary, and writes every report, even after one has failed.
    /// Returns the first error. `suggests_baseline` makes the summary of a failed run mention
    /// `--baseline`.
    pub fn write_reports(
        &self,
        display: ProgressDisplay,
        report: &SanitizedReport,
        suggests_baseline: bool,
    ) -> anyhow::Result<()> {
        let has_progress_lines = !display.is_interactive() && report.startup.is_none();
        display.finish();

        let separator = if has_progress_lines { "\n" } else { "" };
        let options = terminal::Options {
            is_verbose: self.verbose,
            suggests_baseline,
        };
        let summary = format!("{separator}{}", terminal::render_with(report, options));
        let mut first_result = self.print_summary(&summary, report);

        for file in self.list_files() {
            first_result = first_result.and(write_report(&file.path, &(file.render)(report)));
        }
        Ok(first_result?)
    }

    fn print_summary(
        &self,
        summary: &str,
        report: &SanitizedReport,
    ) -> Result<(), ReportWriteError> {
        let text = if self.github {
            github::disable_workflow_commands(summary) + &github::render(report, &to_workspace_path)
        } else {
            escape_workflow_commands(summary)
        };

        let uses_stderr = report.startup.is_some() || self.uses_stdout();
        if uses_stderr {
            let _ = io::stderr().write_all(text.as_bytes());
            return Ok(());
        }
        write_report(Path::new("-"), &text)
    }
}

/// Returns `file` relative to the root of the checkout, as GitHub's annotations need. A file
/// outside it is unchanged.
fn to_workspace_path(file: &str) -> String {
    let workspace = PathBuf::from(std::env::var_os("GITHUB_WORKSPACE").unwrap_or(".".into()));
    if let Ok(workspace) = workspace.canonicalize()
        && let Ok(path) = Path::new(file).canonicalize()
        && let Ok(relative_path) = path.strip_prefix(workspace)
    {
        return relative_path
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/");
    }
    file.into()
}
