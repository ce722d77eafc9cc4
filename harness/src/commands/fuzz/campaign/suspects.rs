//! Decides when each failure of the loop is triaged, within a time budget, and records the outcome.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::Instant;

use super::Campaign;
use crate::commands::fuzz::causes::{Confirmation, FailingSequence};
use crate::commands::fuzz::symptom::SymptomKind;
use crate::commands::fuzz::triage::{Suspect, TriageDeadlines, TriageOutcome, triage_failure};
use crate::transcript::{Cause, Reason};

/// Triage may take as long as the loop, and at least this long. Shrinking stops after half of that.
const MIN_TRIAGE_BUDGET: Duration = Duration::from_secs(40);
/// The limits on the timeouts that are triaged.
const MAX_TIMEOUT_SUSPECTS: usize = 12;
const MAX_TIMEOUT_SUSPECTS_PER_TOOL: usize = 3;
/// The maximum number of server processes that replay timeouts concurrently.
const MAX_CONCURRENT_TIMEOUTS: usize = 4;
/// The time for shrinking the timeouts, which is separate so that other failures cannot use it up.
const TIMEOUT_SHRINK_BUDGET: Duration = Duration::from_secs(10);

const BUDGET_MESSAGE: &str = "the time for confirmation ran out";

impl<'a> Campaign<'a> {
    pub(super) fn add_suspect(&mut self, suspect: Suspect<'a>) {
        let sequence = &suspect.sequence;
        let call = sequence.get_last_call();
        // A server that mcproof did not start is gone after an exit.
        let is_final_exit = sequence.symptom.kind == SymptomKind::Exit && self.context.is_remote();

        if sequence.symptom.is_inherited || is_final_exit {
            self.causes
                .add_failure(suspect.sequence, Confirmation::Conclusive);
        } else if !call.tool.is_repeatable {
            self.add_unconfirmed(suspect.sequence, "--call-tool allows only one call");
        } else if sequence.symptom.kind != SymptomKind::Timeout {
            self.suspects.push(suspect);
        } else {
            let is_same_tool =
                |other: &&Suspect<'_>| other.sequence.get_last_call().tool_index == call.tool_index;
            let tool_count = self.timeout_suspects.iter().filter(is_same_tool).count();
            if tool_count < MAX_TIMEOUT_SUSPECTS_PER_TOOL
                && self.timeout_suspects.len() < MAX_TIMEOUT_SUSPECTS
            {
                self.timeout_suspects.push(suspect);
            } else {
                self.causes.has_omitted_causes |= tool_count == 0;
            }
        }
    }

    fn add_unconfirmed(&mut self, sequence: FailingSequence<'a>, explanation: &str) {
        let confirmation = Confirmation::Unconfirmed(explanation.into());
        self.causes.add_failure(sequence, confirmation);
    }

    /// Triages the waiting failures other than timeouts, one at a time.
    pub(super) async fn triage_suspects(&mut self) {
        while !self.suspects.is_empty() {
            let mut suspect = self.suspects.remove(0);
            let symptom = &suspect.sequence.symptom;
            let tool_index = suspect.sequence.get_last_call().tool_index;
            if !self.causes.accept_symptom(tool_index, symptom) {
                continue;
            }
            let may_be_consequence = self.causes.has_stateful_cause(symptom);
            if may_be_consequence {
                suspect.history.clear();
            }

            let start_time = Instant::now();
            let outcome = self.triage_suspect(&suspect).await;
            self.triage_duration += start_time.elapsed();

            match outcome {
                TriageOutcome::Confirmed(sequence) => {
                    // Earlier calls have left the loop's server in a state that fails.
                    if sequence.calls.len() > 1 && !suspect.history.is_empty() {
                        self.finish_batch(true).await;
                    }
                    self.causes.add_failure(*sequence, Confirmation::Confirmed);
                }
                _ if may_be_consequence => self.finish_batch(true).await,
                TriageOutcome::NotReproduced => {
                    self.add_unconfirmed(suspect.sequence, "it did not recur on a new connection");
                }
                TriageOutcome::Unavailable(reason) => {
                    self.add_unconfirmed(suspect.sequence, &reason.message);
                }
            }
        }
    }

    async fn triage_suspect(&mut self, suspect: &Suspect<'a>) -> TriageOutcome<'a> {
        let budget = self.elapsed.max(MIN_TRIAGE_BUDGET);
        if self.triage_duration >= budget {
            return TriageOutcome::Unavailable(BUDGET_MESSAGE.into());
        }
        let now = Instant::now();
        let deadlines = TriageDeadlines {
            confirmation: now + budget.saturating_sub(self.triage_duration),
            shrinking: now + (budget / 2).saturating_sub(self.triage_duration),
        };

        if !self.is_exclusive {
            let outcome = triage_failure(self.context, &self.tools, suspect, deadlines).await;
            let may_be_conflict = matches!(outcome, TriageOutcome::Unavailable(_))
                && self.connection.is_live()
                && Instant::now() < deadlines.confirmation;
            if !may_be_conflict {
                return outcome;
            }
            self.is_exclusive = true;
        }
        self.finish_batch(true).await;
        triage_failure(self.context, &self.tools, suspect, deadlines).await
    }

    /// Triages the calls that exceeded their probe timeout. Call it after the loop's connection has
    /// been closed.
    pub(super) async fn triage_timeouts(&mut self) {
        let mut suspects = std::mem::take(&mut self.timeout_suspects);
        self.report_blocked_server(&mut suspects);

        let timeout = self.context.settings.timeout;
        let start_time = Instant::now();
        let deadlines = TriageDeadlines {
            confirmation: start_time + MIN_TRIAGE_BUDGET.max(timeout * 2),
            shrinking: start_time + TIMEOUT_SHRINK_BUDGET,
        };

        // Each round has one suspect of each tool that has no confirmed timeout yet.
        while !suspects.is_empty() {
            let mut tool_indexes = Vec::new();
            let round: Vec<_> = suspects
                .extract_if(.., |suspect| {
                    let tool_index = suspect.sequence.get_last_call().tool_index;
                    let is_first = !tool_indexes.contains(&tool_index);
                    tool_indexes.push(tool_index);
                    is_first
                })
                .collect();

            let outcomes = self.triage_round(&round, deadlines).await;
            for (suspect, outcome) in round.into_iter().zip(outcomes) {
                let tool_index = suspect.sequence.get_last_call().tool_index;
                if self.record_timeout_outcome(suspect, outcome) {
                    suspects
                        .retain(|other| other.sequence.get_last_call().tool_index != tool_index);
                }
            }
        }
    }

    async fn triage_round(
        &self,
        suspects: &[Suspect<'a>],
        deadlines: TriageDeadlines,
    ) -> Vec<TriageOutcome<'a>> {
        // The sessions of one server could delay each other.
        let max_concurrency = if self.is_exclusive || self.context.is_remote() {
            1
        } else {
            MAX_CONCURRENT_TIMEOUTS.min(self.context.settings.jobs as usize)
        };
        let triage = async |suspect: &Suspect<'a>| {
            if Instant::now() >= deadlines.confirmation {
                return TriageOutcome::Unavailable(BUDGET_MESSAGE.into());
            }
            Box::pin(triage_failure(
                self.context,
                &self.tools,
                suspect,
                deadlines,
            ))
            .await
        };

        let futures: Vec<_> = suspects.iter().map(&triage).collect();
        let mut outcomes: Vec<_> = stream::iter(futures)
            .buffered(max_concurrency)
            .collect()
            .await;

        // The server may not start beside another instance.
        for (suspect, outcome) in suspects.iter().zip(&mut outcomes) {
            if max_concurrency > 1 && matches!(outcome, TriageOutcome::Unavailable(_)) {
                *outcome = triage(suspect).await;
            }
        }
        outcomes
    }

    /// Returns whether the outcome is a finding.
    fn record_timeout_outcome(&mut self, suspect: Suspect<'a>, outcome: TriageOutcome<'a>) -> bool {
        let tool = &self.tools[suspect.sequence.get_last_call().tool_index];
        match outcome {
            // The call was only slower than the probe timeout.
            TriageOutcome::NotReproduced => return false,
            TriageOutcome::Unavailable(reason) => {
                self.add_unconfirmed(suspect.sequence, &reason.message);
            }
            TriageOutcome::Confirmed(sequence)
                if tool.responds_quickly(self.context.settings.timeout) =>
            {
                self.causes.add_failure(*sequence, Confirmation::Confirmed);
            }
            TriageOutcome::Confirmed(sequence) => self.add_unconfirmed(
                *sequence,
                "the tool is slow in every valid call, so raise --timeout",
            ),
        }
        true
    }

    /// If an HTTP server has answered no handshake since a call timed out, that call blocks the
    /// whole server, and nothing can be replayed.
    fn report_blocked_server(&mut self, suspects: &mut Vec<Suspect<'a>>) {
        let is_timeout = |reason: &Reason| reason.cause == Cause::Timeout;
        let is_blocked =
            self.context.is_remote() && self.stop_reason.as_ref().is_some_and(is_timeout);
        if !is_blocked {
            return;
        }

        let last_tool_index = self.restart_tool_index;
        if let Some(mut suspect) = suspects
            .pop_if(|suspect| Some(suspect.sequence.get_last_call().tool_index) == last_tool_index)
        {
            suspect.sequence.symptom.observed += ", and the server answered nothing after it";
            self.causes
                .add_failure(suspect.sequence, Confirmation::Conclusive);
        }
        suspects.clear();
    }
}
