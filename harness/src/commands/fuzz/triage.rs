//! Confirms one failure on a new process or session, and shrinks it to its smallest call sequence
//! and arguments.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::Instant;

use super::calls::{ToolCall, prepend_source_calls};
use super::causes::FailingSequence;
use super::context::FuzzContext;
use super::replay::{ReplayOptions, ReplayOutcome, Replayer};
use super::symptom::SymptomKind;
use super::tool_state::ToolState;
use crate::transcript::Reason;

/// The time limits for shrinking one failure: its call sequence, and then its arguments.
const MAX_SEQUENCE_SHRINK_DURATION: Duration = Duration::from_secs(8);
const MAX_ARGUMENT_SHRINK_DURATION: Duration = Duration::from_secs(4);
/// How many calls at the end of a sequence have their arguments shrunk.
const MAX_SHRUNK_CALLS: usize = 3;

/// A failure that the loop has seen once.
pub struct Suspect<'a> {
    /// It has only the call that failed.
    pub sequence: FailingSequence<'a>,
    /// The calls that preceded it on its connection.
    pub history: Vec<ToolCall<'a>>,
}

pub enum TriageOutcome<'a> {
    Confirmed(Box<FailingSequence<'a>>),
    NotReproduced,
    Unavailable(Reason),
}

/// The times after which no confirmation, and no shrinking, continues.
#[derive(Clone, Copy)]
pub struct TriageDeadlines {
    pub confirmation: Instant,
    pub shrinking: Instant,
}

struct Triage<'a, 'b> {
    replayer: Replayer<'a>,
    context: &'a FuzzContext<'a>,
    tools: &'b [ToolState<'a>],
    deadlines: TriageDeadlines,
    /// The timeout of a call while shrinking.
    probe_timeout: Duration,
    is_timeout: bool,
}

pub async fn triage_failure<'a>(
    context: &'a FuzzContext<'a>,
    tools: &[ToolState<'a>],
    suspect: &Suspect<'a>,
    deadlines: TriageDeadlines,
) -> TriageOutcome<'a> {
    let tool = &tools[suspect.sequence.get_last_call().tool_index];
    let mut triage = Triage {
        replayer: Replayer::new(context),
        context,
        tools,
        deadlines,
        probe_timeout: tool.get_probe_timeout(context.settings.timeout),
        is_timeout: suspect.sequence.symptom.kind == SymptomKind::Timeout,
    };

    let outcome = match triage.reproduce(suspect).await {
        TriageOutcome::Confirmed(sequence) => triage.shrink_and_verify(*sequence).await,
        outcome => outcome,
    };
    triage.replayer.connection.close().await;
    outcome
}

impl<'a> Triage<'a, '_> {
    /// Replays the call alone, then after the calls that supplied its learned values, and then
    /// after all earlier calls.
    async fn reproduce(&mut self, suspect: &Suspect<'a>) -> TriageOutcome<'a> {
        let call = suspect.sequence.get_last_call();
        let mut candidates = vec![vec![call.clone()]];
        let with_sources = prepend_source_calls(call, &suspect.history, &self.context.tools);
        if with_sources.len() > 1 {
            candidates.push(with_sources);
        }
        if !suspect.history.is_empty() {
            candidates.push([&suspect.history[..], std::slice::from_ref(call)].concat());
        }

        let options = ReplayOptions {
            is_isolated: true,
            timeout: if self.is_timeout {
                self.probe_timeout
            } else {
                self.context.settings.timeout
            },
            deadline: self.deadlines.confirmation,
        };
        for calls in candidates {
            let symptom = &suspect.sequence.symptom;
            match Box::pin(self.replayer.replay(&calls, symptom, options)).await {
                ReplayOutcome::Failed(sequence) => return TriageOutcome::Confirmed(sequence),
                ReplayOutcome::Unavailable(reason) => return TriageOutcome::Unavailable(reason),
                ReplayOutcome::Passed { .. } => {}
            }
        }
        TriageOutcome::NotReproduced
    }

    async fn shrink_and_verify(&mut self, mut sequence: FailingSequence<'a>) -> TriageOutcome<'a> {
        self.shrink_sequence(&mut sequence).await;

        // A shared process saves a start for each attempt, but an earlier attempt may affect a
        // later one.
        let may_share_process = sequence.calls.len() == 1 && !self.is_timeout;
        if may_share_process {
            let mut smallest = sequence.clone();
            if !self.shrink_arguments(&mut smallest, false).await {
                return TriageOutcome::Confirmed(Box::new(sequence));
            }
            if let ReplayOutcome::Failed(verified) = self.verify_sequence(&smallest).await {
                return TriageOutcome::Confirmed(verified);
            }
        }

        let mut smallest = sequence.clone();
        let is_shrunk = self.shrink_arguments(&mut smallest, true).await;
        if !self.is_timeout {
            return TriageOutcome::Confirmed(Box::new(smallest));
        }

        // So far only the probe timeout has expired. If the smallest case is slow and responds, the
        // duration depends on the input, and the original case is no evidence of a hang.
        let mut outcome = self.verify_sequence(&smallest).await;
        if let ReplayOutcome::Passed { duration } = outcome
            && is_shrunk
            && duration < self.probe_timeout / 2
        {
            outcome = self.verify_sequence(&sequence).await;
        }
        match outcome {
            ReplayOutcome::Failed(verified) => TriageOutcome::Confirmed(verified),
            ReplayOutcome::Passed { .. } => TriageOutcome::NotReproduced,
            ReplayOutcome::Unavailable(reason) => TriageOutcome::Unavailable(reason),
        }
    }

    /// Replays `sequence` on a new connection, with the full timeout.
    async fn verify_sequence(&mut self, sequence: &FailingSequence<'a>) -> ReplayOutcome<'a> {
        let timeout = self.context.settings.timeout;
        let options = ReplayOptions {
            is_isolated: true,
            timeout,
            deadline: self.deadlines.confirmation + timeout,
        };
        let FailingSequence { calls, symptom, .. } = sequence;
        Box::pin(self.replayer.replay(calls, symptom, options)).await
    }

    fn create_shrink_options(&self, max_duration: Duration, is_isolated: bool) -> ReplayOptions {
        ReplayOptions {
            is_isolated,
            timeout: self.probe_timeout,
            deadline: self.deadlines.shrinking.min(Instant::now() + max_duration),
        }
    }

    /// Replaces `sequence` with `calls` if they fail in the same way, and returns whether they do.
    /// Returns `None` if shrinking must stop.
    async fn try_calls(
        &mut self,
        sequence: &mut FailingSequence<'a>,
        calls: &[ToolCall<'a>],
        options: ReplayOptions,
    ) -> Option<bool> {
        if Instant::now() >= options.deadline {
            return None;
        }
        match Box::pin(self.replayer.replay(calls, &sequence.symptom, options)).await {
            ReplayOutcome::Failed(smaller) => {
                *sequence = *smaller;
                Some(true)
            }
            ReplayOutcome::Passed { .. } => Some(false),
            ReplayOutcome::Unavailable(_) => None,
        }
    }

    /// Removes the earlier calls that the failure does not need, in chunks of decreasing length.
    async fn shrink_sequence(&mut self, sequence: &mut FailingSequence<'a>) {
        let options = self.create_shrink_options(MAX_SEQUENCE_SHRINK_DURATION, true);
        let mut chunk_length = sequence.calls.len() / 2;

        while chunk_length > 0 && sequence.calls.len() > 2 {
            let mut start = 0;
            while start + 1 < sequence.calls.len() {
                let mut calls = sequence.calls.clone();
                let end = (start + chunk_length).min(calls.len() - 1);
                calls.drain(start..end);
                match self.try_calls(sequence, &calls, options).await {
                    Some(true) => {}
                    Some(false) => start = end,
                    None => return,
                }
            }
            if chunk_length == 1 {
                return;
            }
            chunk_length = chunk_length.div_ceil(2);
        }
    }

    /// Shrinks the arguments of the last calls, and returns whether any changed.
    async fn shrink_arguments(
        &mut self,
        sequence: &mut FailingSequence<'a>,
        is_isolated: bool,
    ) -> bool {
        let options = self.create_shrink_options(MAX_ARGUMENT_SHRINK_DURATION, is_isolated);
        let mut is_shrunk = false;

        for index in (0..sequence.calls.len()).rev().take(MAX_SHRUNK_CALLS) {
            let Some(call) = sequence.calls.get(index) else {
                continue;
            };
            let Some(generator) = &self.tools[call.tool_index].generator else {
                continue;
            };

            let mut shrinker = generator.create_shrinker(&call.case);
            while index < sequence.calls.len()
                && let Some(case) = shrinker.next_candidate()
            {
                let mut calls = sequence.calls.clone();
                calls[index].case = Rc::new(case);
                let Some(still_fails) = self.try_calls(sequence, &calls, options).await else {
                    return is_shrunk;
                };
                is_shrunk |= still_fails;
                shrinker.record_result(still_fails);
            }
        }

        if !self.is_timeout && sequence.calls.iter().any(|call| call.requests_progress) {
            let mut calls = sequence.calls.clone();
            for call in &mut calls {
                call.requests_progress = false;
            }
            is_shrunk |= self.try_calls(sequence, &calls, options).await == Some(true);
        }
        is_shrunk
    }
}
