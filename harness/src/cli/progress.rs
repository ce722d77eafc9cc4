//! Runs a command's checks with a progress display, and writes its reports, even after an
//! interrupt.

use std::cell::{Cell, OnceCell, RefCell};

use mcproof_wire::Transport;
use mcproof_wire::support::redact::Redactor;
use tokio::sync::watch;

use super::output;
use super::progress_display::ProgressDisplay;
use super::report_arguments::ReportArguments;
use super::supervise::run_until_interrupted;
use crate::commands::check::build_placeholder_reports;
use crate::commands::test::TestSuite;
use crate::load::catalogue::Catalogue;
use crate::plan::{Plan, Selection};
use crate::report::{Exit, SanitizedReport};

/// Receives a command's progress, and keeps the partial results for the report of an interrupted
/// run.
pub struct ProgressReporter<'a> {
    reports: &'a ReportArguments,
    display: OnceCell<ProgressDisplay>,
    /// The report of each cell (one revision on one transport), or a placeholder until the cell has
    /// finished.
    cell_reports: RefCell<Vec<SanitizedReport>>,
    /// Sending `true` asks a test suite to stop after the cleanup of its current test.
    stop_senders: RefCell<Vec<watch::Sender<bool>>>,
}

/// A run whose reports have not been written yet.
pub struct FinishedRun<'a> {
    pub report: SanitizedReport,
    pub is_interrupted: bool,
    /// Whether the summary of a failed run mentions `--baseline`.
    pub suggests_baseline: bool,
    reports: &'a ReportArguments,
    display: ProgressDisplay,
}

/// Runs `work`. If a signal ends it, the report holds the cells that it had passed to its
/// [`ProgressReporter`].
pub async fn run_with_reports<'a>(
    reports: &'a ReportArguments,
    work: impl AsyncFnOnce(&ProgressReporter<'_>) -> anyhow::Result<SanitizedReport>,
) -> anyhow::Result<FinishedRun<'a>> {
    reports.create_file_plan().validate()?;

    let progress = ProgressReporter {
        reports,
        display: OnceCell::new(),
        cell_reports: RefCell::default(),
        stop_senders: RefCell::default(),
    };
    let is_interrupted = Cell::new(false);
    let request_stop = || {
        is_interrupted.set(true);
        progress.stop_suites()
    };

    let report = match run_until_interrupted(work(&progress), request_stop).await {
        Some(result) => result?,
        None => progress.cell_reports.take().into_iter().collect(),
    };
    let display = match progress.display.into_inner() {
        Some(display) => display,
        None => reports.prepare_outputs(0, &[])?,
    };
    Ok(FinishedRun {
        report,
        is_interrupted: is_interrupted.get(),
        suggests_baseline: false,
        reports,
        display,
    })
}

impl ProgressReporter<'_> {
    /// Empties the report files, and starts the display.
    pub fn start_steps(&self, step_count: usize) -> anyhow::Result<()> {
        let _ = self
            .display
            .set(self.reports.prepare_outputs(step_count, &[])?);
        Ok(())
    }

    /// Starts a run of `catalogue`, with one step for each cell of `selections`.
    pub fn start_cells(
        &self,
        catalogue: &Catalogue,
        selections: &[(Transport, Selection)],
        target_name: &str,
        secrets: &Redactor,
    ) -> anyhow::Result<()> {
        let target_name = secrets.redact(target_name);
        for (transport, selection) in selections {
            let plan = Plan::new(catalogue, selection, *transport)?;
            for placeholder in build_placeholder_reports(&plan, &target_name, *transport) {
                self.cell_reports
                    .borrow_mut()
                    .push(placeholder.sanitize(&Redactor::default()));
            }
        }
        self.start_steps(self.cell_reports.borrow().len())
    }

    /// Starts a run of `suites`. After the first signal, the current test still runs its cleanup.
    pub fn start_suites(&self, suites: &[&TestSuite]) -> anyhow::Result<()> {
        self.stop_senders.replace(
            suites
                .iter()
                .map(|suite| suite.stop_sender.clone())
                .collect(),
        );
        self.start_steps(
            suites
                .iter()
                .map(|suite| suite.estimate_batch_count())
                .sum(),
        )
    }

    /// Asks the running suites to stop, and returns whether there were any.
    fn stop_suites(&self) -> bool {
        let senders = self.stop_senders.take();
        for sender in &senders {
            sender.send_replace(true);
        }
        !senders.is_empty()
    }

    pub fn report_step(&self, line: &str) {
        if let Some(display) = self.display.get() {
            display.show_step(line);
        }
    }

    /// Shows `status` on a terminal, and keeps `partial_report` for an interrupt.
    pub fn report_status(&self, status: &str, partial_report: SanitizedReport) {
        if let Some(display) = self.display.get() {
            display.show_status(status);
        }
        self.cell_reports.replace(vec![partial_report]);
    }

    /// Shows the counts of a finished cell, and replaces its placeholder with `cell_report`.
    pub fn report_cell(&self, cell_report: &SanitizedReport) {
        let mut evaluated_report = cell_report.clone();
        evaluated_report.retain_results(|result| !result.is_pending());
        let has_only_pending_results = evaluated_report.results.is_empty();

        for ((_, transport), revisions) in evaluated_report.count_by_revision() {
            for (revision, (counts, _)) in revisions {
                let counts = if has_only_pending_results {
                    "explored"
                } else {
                    &counts
                };
                self.report_step(&format!("{revision} {transport}: {counts}"));
            }
        }

        let get_key = |report: &SanitizedReport| {
            report
                .cells
                .first()
                .map(|cell| (cell.revision, cell.transport))
        };
        let mut cell_reports = self.cell_reports.borrow_mut();
        if let Some(placeholder) = cell_reports
            .iter_mut()
            .find(|report| get_key(report) == get_key(cell_report))
        {
            placeholder.clone_from(cell_report);
        }
    }
}

impl FinishedRun<'_> {
    /// Prints the summary, writes the report files, and returns the exit code.
    pub fn write_reports(mut self) -> anyhow::Result<Exit> {
        if self.is_interrupted {
            self.report.mark_interrupted();
        }

        match self
            .reports
            .write_reports(self.display, &self.report, self.suggests_baseline)
        {
            // After SIGHUP the terminal may be gone. The exit code is still that of an interrupt.
            Err(error) if self.is_interrupted => output::print_error(&error),
            result => result?,
        }
        Ok(self.report.get_exit_code())
    }
}
