//! `mcproof fuzz`: calls a server's tools with generated arguments, and reports each distinct
//! failure with its smallest reproducer.
//!
//! A *case* is one generated call. A *symptom* is what an oracle finds wrong with one call, and
//! symptoms with the same check, tool and key have one *cause*.
//!
//! | Module | Owns |
//! |---|---|
//! | `options`, `calls`, `symptom` | The options of a run; call sequences; symptoms |
//! | `traffic_checks`, `context` | The oracles |
//! | `tool_state`, `causes` | What is known about each tool, and about each cause |
//! | `replay`, `triage` | Repeating calls on a new connection; confirming and shrinking a failure |
//! | `campaign` | The loop that sends the cases |
//! | `growth` | The search for leaks, after the loop |
//! | `results`, `summary` | The report and the reproducers |

mod calls;
mod campaign;
mod causes;
mod context;
mod growth;
mod options;
mod replay;
mod results;
mod summary;
mod symptom;
mod tool_state;
mod traffic_checks;
mod triage;

use mcproof_wire::support::redact::Redactor;

use self::campaign::Campaign;
use self::context::FuzzContext;
pub use self::options::{FuzzOptions, RerunCommands};
use crate::load::catalogue::Catalogue;
use crate::plan::Plan;
use crate::report::{CellSummary, Report, SanitizedReport};
use crate::run::server::{FuzzTarget, RunSettings, with_fuzz_target};
use crate::text::summarize_names;
use crate::transcript::StartupError;

#[derive(Debug, thiserror::Error)]
#[error("--tool {pattern} matches none of the server's tools: {}", summarize_names(.listed_names))]
pub struct UnmatchedToolError {
    pattern: String,
    listed_names: Vec<String>,
}

/// The report and the reproducers of a run, at one time.
pub struct FuzzSnapshot {
    pub report: SanitizedReport,
    /// The text of the test file, if any failure has a reproducer.
    pub reproducers: Option<String>,
}

pub struct FuzzRun<'a> {
    /// The target's name in reports.
    pub target_name: String,
    pub settings: RunSettings,
    pub options: FuzzOptions,
    pub commands: RerunCommands,
    pub secrets: Redactor,
    pub catalogue: &'a Catalogue,
    /// Every check of the catalogue, and the revisions to try.
    pub plan: Plan,
}

impl FuzzRun<'_> {
    /// Fuzzes the server. It passes a snapshot to `on_progress` periodically, and after each new
    /// finding.
    pub async fn run(
        &self,
        on_progress: &dyn Fn(FuzzSnapshot),
    ) -> Result<FuzzSnapshot, UnmatchedToolError> {
        let outcome = with_fuzz_target(
            &self.settings,
            &self.plan,
            self.options.call_interval,
            async |target| Box::pin(self.fuzz_target(target, on_progress)).await,
        );
        match outcome.await {
            Ok(result) => result,
            Err(error) => Ok(self.report_startup_error(error)),
        }
    }

    async fn fuzz_target(
        &self,
        target: &FuzzTarget<'_>,
        on_progress: &dyn Fn(FuzzSnapshot),
    ) -> Result<FuzzSnapshot, UnmatchedToolError> {
        let listed_names = &target.listed_tool_names;
        for glob in &self.options.tool_globs {
            if !listed_names.iter().any(|name| glob.is_match(name)) {
                return Err(UnmatchedToolError {
                    pattern: glob.glob().to_string(),
                    listed_names: listed_names.clone(),
                });
            }
        }

        let context = FuzzContext::new(target, &self.settings, &self.options, self.catalogue);
        let loop_duration = growth::get_loop_duration(&self.options);
        let mut campaign = Campaign::new(&context, loop_duration);
        let report_progress = |campaign: &Campaign<'_>| {
            let report = self.build_report(campaign);
            on_progress(self.build_snapshot(campaign, report));
        };
        campaign.run(&report_progress).await;
        let growth_record = growth::run_growth_phase(&campaign).await;

        let mut report = self.build_report(&campaign);
        growth::add_growth_results(&mut report, &growth_record, &self.options, &self.commands);
        Ok(self.build_snapshot(&campaign, report))
    }

    fn build_report(&self, campaign: &Campaign<'_>) -> Report {
        let cell = summary::build_cell(campaign, &self.target_name);
        let results = results::build_results(campaign, &cell, &self.commands);
        Report {
            notes: summary::collect_notes(campaign),
            fuzz: Some(summary::build_summary(campaign, &self.commands)),
            ..Report::from_cell(cell, results)
        }
    }

    fn build_snapshot(&self, campaign: &Campaign<'_>, report: Report) -> FuzzSnapshot {
        FuzzSnapshot {
            report: report.sanitize(&self.secrets),
            reproducers: results::render_test_file(campaign, &self.secrets),
        }
    }

    fn report_startup_error(&self, error: StartupError) -> FuzzSnapshot {
        let transport = self.settings.endpoint.get_transport();
        let create_cell =
            |revision: &_| CellSummary::empty(self.target_name.clone(), *revision, transport);
        let report = Report {
            cells: self.plan.revisions.iter().map(create_cell).collect(),
            startup: Some(error),
            ..Report::default()
        };
        FuzzSnapshot {
            report: report.sanitize(&self.secrets),
            reproducers: None,
        }
    }
}
