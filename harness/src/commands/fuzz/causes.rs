//! Groups the failures of a fuzz run by cause, and keeps the best evidence of each cause.

use super::calls::ToolCall;
use super::symptom::{Symptom, SymptomKind};

/// The limits on the causes of one check: in one tool, and for a check of the catalogue in all
/// tools, since such a failure is rarely specific to a tool.
const MAX_CAUSES_PER_TOOL: usize = 3;
const MAX_CAUSES_PER_TRAFFIC_CHECK: usize = 5;
/// After this many keys have led to one cause, every key of its check and tool is assumed to.
const MAX_ALIAS_KEYS: usize = 8;
/// How many failures of one cause are replayed before the cause stays unconfirmed.
const MAX_CONFIRMATION_ATTEMPTS: u32 = 3;

/// A sequence of calls whose last call showed `symptom`.
#[derive(Clone)]
pub struct FailingSequence<'a> {
    pub calls: Vec<ToolCall<'a>>,
    pub symptom: Symptom,
    /// The traffic of the last call, and the end of the server's stderr.
    pub evidence: Vec<String>,
}

impl<'a> FailingSequence<'a> {
    pub fn get_last_call(&self) -> &ToolCall<'a> {
        self.calls.last().expect("a failure has a call")
    }
}

#[derive(Clone, PartialEq, Eq)]
pub enum Confirmation {
    /// The failure repeated on a new connection.
    Confirmed,
    /// The failure was not replayed, since its evidence is conclusive.
    Conclusive,
    /// The string says why.
    Unconfirmed(String),
}

pub struct FailureCause<'a> {
    pub sequence: FailingSequence<'a>,
    pub confirmation: Confirmation,
    /// Other keys whose failures turned out to be this one after shrinking.
    alias_keys: Vec<String>,
    attempt_count: u32,
}

impl FailureCause<'_> {
    pub fn is_unconfirmed(&self) -> bool {
        matches!(self.confirmation, Confirmation::Unconfirmed(_))
    }

    pub fn has_reproducer(&self) -> bool {
        !self.is_unconfirmed()
            && !self.sequence.symptom.is_inherited
            && self.sequence.get_last_call().tool.is_repeatable
    }

    fn matches(&self, tool_index: usize, symptom: &Symptom) -> bool {
        let known = &self.sequence.symptom;
        let is_same_tool = self.sequence.get_last_call().tool_index == tool_index;
        let has_known_key = known.key == symptom.key
            || self.alias_keys.contains(&symptom.key)
            || self.alias_keys.len() >= MAX_ALIAS_KEYS;
        known.check.id == symptom.check.id
            && has_known_key
            && (is_same_tool || (known.is_inherited && symptom.is_inherited))
    }

    /// Returns whether a report would show the same failure for `other`, whatever its key is.
    fn has_same_description(&self, other: &FailingSequence<'_>) -> bool {
        let known = &self.sequence.symptom;
        self.sequence.get_last_call().tool_index == other.get_last_call().tool_index
            && known.check.id == other.symptom.check.id
            && known.path == other.symptom.path
            && known.expected == other.symptom.expected
            && known.observed == other.symptom.observed
    }
}

#[derive(Default)]
pub struct CauseSet<'a> {
    pub causes: Vec<FailureCause<'a>>,
    /// A failure was dropped because its check had reached a limit on causes.
    pub has_omitted_causes: bool,
}

impl<'a> CauseSet<'a> {
    /// Returns whether a failure with `symptom` would add a cause, or may confirm a known one.
    pub fn accept_symptom(&mut self, tool_index: usize, symptom: &Symptom) -> bool {
        let mut causes = self.causes.iter();
        if let Some(cause) = causes.find(|cause| cause.matches(tool_index, symptom)) {
            return cause.is_unconfirmed() && cause.attempt_count < MAX_CONFIRMATION_ATTEMPTS;
        }

        let mut check_count = 0;
        let mut tool_count = 0;
        for FailureCause { sequence, .. } in &self.causes {
            if sequence.symptom.check.id == symptom.check.id {
                check_count += 1;
                tool_count += usize::from(sequence.get_last_call().tool_index == tool_index);
            }
        }
        let is_traffic_check = matches!(symptom.kind, SymptomKind::Traffic(_));
        let is_over_limit = tool_count >= MAX_CAUSES_PER_TOOL
            || (is_traffic_check && check_count >= MAX_CAUSES_PER_TRAFFIC_CHECK);
        self.has_omitted_causes |= is_over_limit;
        !is_over_limit
    }

    /// Adds a cause, or replaces the evidence of an unconfirmed one.
    pub fn add_failure(&mut self, sequence: FailingSequence<'a>, confirmation: Confirmation) {
        let mut causes = self.causes.iter_mut();
        if let Some(cause) =
            causes.find(|cause| !cause.is_unconfirmed() && cause.has_same_description(&sequence))
        {
            cause.alias_keys.push(sequence.symptom.key);
            return;
        }

        let tool_index = sequence.get_last_call().tool_index;
        let mut causes = self.causes.iter_mut();
        match causes.find(|cause| cause.matches(tool_index, &sequence.symptom)) {
            Some(cause) if cause.is_unconfirmed() => {
                cause.attempt_count += 1;
                cause.sequence = sequence;
                cause.confirmation = confirmation;
            }
            Some(_) => {}
            None => self.causes.push(FailureCause {
                sequence,
                confirmation,
                alias_keys: Vec::new(),
                attempt_count: 1,
            }),
        }
    }

    /// Returns whether a confirmed cause has `symptom` and needs earlier calls. Such a cause may
    /// have left the server in a state in which every tool fails.
    pub fn has_stateful_cause(&self, symptom: &Symptom) -> bool {
        self.causes.iter().any(|cause| {
            !cause.is_unconfirmed()
                && cause.sequence.calls.len() > 1
                && cause.sequence.symptom.has_same_cause(symptom)
        })
    }
}
