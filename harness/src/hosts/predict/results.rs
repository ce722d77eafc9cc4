//! Applies a profile's rules, in order, to the result of one tool call.
//!
//! Most changes to a result are alterations. A result is *lost* if the host replaces it, if it is
//! far over a size limit, or if the host drops its main content, which `result_losses` decides.

use mcproof_wire::support::pattern;
use serde_json::Value;

use super::client_repairs::{parse_json_text, repair_result};
use super::indexed_tool::IndexedTool;
use super::model::{Delivery, HostFinding, PartPrediction, ResultPart, ResultPrediction};
use super::output_schema::Violation;
use super::result_losses::{Omission, classify_omissions};
use super::result_parts::{get_part_text, list_parts};
use super::server::applies_to_server;
use super::tool_conditions::matches_if_present;
use crate::hosts::profile::{
    Condition, Effect, Overflow, Profile, ResultSize, Rule, SizeUnit, Subject,
};
use crate::hosts::snapshot::{ObservedResult, ServerSnapshot};
use crate::hosts::tokens::count_tokens;

/// A text that a host saves to a file is lost if it has more bytes than this. That is about 100,000
/// tokens, which a model cannot read back and still have context for its task.
const MAX_USABLE_FILE_BYTES: usize = 400_000;

pub fn predict_result<'p>(
    profile: &'p Profile,
    server: &ServerSnapshot<'_>,
    tool: &IndexedTool<'_>,
    observed: &ObservedResult<'_>,
) -> ResultPrediction<'p> {
    let repaired = repair_result(&profile.client, observed.result);
    let repaired = ObservedResult {
        result: &repaired,
        ..*observed
    };
    let applies = |rule: &&Rule| {
        rule.when.get_subject() == Subject::Result
            && applies_to_server(rule, server)
            && matches_if_present(rule.given_tool.as_ref(), tool.definition)
            && matches_if_present(rule.given_result.as_ref(), repaired.result)
    };

    let mut predictor = ResultPredictor::new(observed.result);
    for rule in profile.rules.iter().filter(applies) {
        let Some(finding) = match_whole_result(rule, tool, &repaired) else {
            predictor.apply_to_parts(rule);
            continue;
        };
        if finding.is_loss {
            return predictor.replace_result(finding);
        }
        predictor.findings.push(finding);
        if rule.is_final {
            break;
        }
    }
    predictor.finish(tool.definition)
}

/// Returns the finding of `rule`, if its condition is about the result as a whole and holds.
fn match_whole_result<'p>(
    rule: &'p Rule,
    tool: &IndexedTool<'_>,
    observed: &ObservedResult<'_>,
) -> Option<HostFinding<'p>> {
    let result = observed.result;
    let create_finding = |pointer: &str, detail| HostFinding {
        rule,
        pointer: pointer.into(),
        detail,
        is_loss: rule.effect == Effect::Dropped,
    };
    let report_violation =
        |violation: Violation| create_finding(&violation.pointer, Some(violation.detail));

    match &rule.when {
        Condition::Result(expected) => {
            pattern::matches(&expected.0, result).then(|| create_finding("", None))
        }
        Condition::JsonText(expected) => pattern::matches(&expected.0, &parse_json_text(result)?)
            .then(|| create_finding("/content/0/text", None)),
        Condition::ResultViolates(schema) => {
            Some(report_violation(schema.find_violation(result)?.into()))
        }
        Condition::InvalidOutput(validator) => {
            let violation = tool.output.find_violation(*validator, result)?;
            Some(report_violation(violation))
        }
        Condition::UnusableOutputSchema(validator) => {
            let error = tool.output.find_compilation_error(*validator)?;
            let Violation { pointer, detail } = &error.violation;
            Some(create_finding("", Some(format!("{pointer}: {detail}"))))
        }
        Condition::CallOver(limit) => {
            let duration = observed.duration?;
            let describe = || format!("{:.1} s", duration.as_secs_f64());
            (duration > limit.0).then(|| create_finding("", Some(describe())))
        }
        _ => None,
    }
}

struct ResultPredictor<'p, 'a> {
    result: &'a Value,
    parts: Vec<PartPrediction>,
    findings: Vec<HostFinding<'p>>,
    /// For each of `parts`, the rule that dropped it.
    dropping_rules: Vec<Option<&'p Rule>>,
}

impl<'p, 'a> ResultPredictor<'p, 'a> {
    fn new(result: &'a Value) -> Self {
        let parts = list_parts(result).into_iter().map(|part| PartPrediction {
            part,
            delivery: Delivery::Whole,
        });
        Self {
            result,
            dropping_rules: vec![None; parts.len()],
            parts: parts.collect(),
            findings: Vec::new(),
        }
    }

    /// The host gives the model an error in place of the result, so no other finding matters.
    fn replace_result(mut self, finding: HostFinding<'p>) -> ResultPrediction<'p> {
        for part in &mut self.parts {
            part.delivery = Delivery::Dropped;
        }
        ResultPrediction {
            parts: self.parts,
            findings: vec![finding],
        }
    }

    fn apply_to_parts(&mut self, rule: &'p Rule) {
        if let Condition::ResultOver(limit) = rule.when {
            return self.apply_size_limit(rule, limit);
        }

        for (part, dropping_rule) in self.parts.iter_mut().zip(&mut self.dropping_rules) {
            let is_selected = match (&rule.when, part.part) {
                (Condition::Block(expected), ResultPart::Block(index)) => {
                    pattern::matches(&expected.0, &self.result["content"][index])
                }
                (Condition::StructuredContent, ResultPart::StructuredContent) => true,
                _ => false,
            };
            if !is_selected || part.delivery == Delivery::Dropped {
                continue;
            }

            if rule.effect == Effect::Dropped {
                part.delivery = Delivery::Dropped;
                *dropping_rule = Some(rule);
            } else {
                self.findings.push(create_part_finding(rule, part, false));
            }
        }
    }

    fn apply_size_limit(&mut self, rule: &'p Rule, limit: ResultSize) {
        let mut text_parts = Vec::new();
        let mut texts = Vec::new();
        for part in &mut self.parts {
            if part.delivery == Delivery::Whole
                && let Some(text) = get_part_text(self.result, part.part)
            {
                text_parts.push(part);
                texts.push(text);
            }
        }

        // No unit is smaller than a byte, so most results need no further measurement.
        let byte_count: usize = texts.iter().map(|text| text.len()).sum();
        if byte_count <= limit.max {
            return;
        }
        let size: usize = texts
            .iter()
            .map(|text| measure_text(text, limit.unit))
            .sum();
        if size <= limit.max {
            return;
        }

        for part in text_parts {
            part.delivery = Delivery::Truncated;
        }
        let is_loss = match limit.overflow {
            Overflow::Truncated => size > limit.max.saturating_mul(2),
            Overflow::SavedToFile => byte_count > MAX_USABLE_FILE_BYTES,
        };
        self.findings.push(HostFinding {
            rule,
            pointer: String::new(),
            detail: Some(format!("{size} {}", limit.unit.as_str())),
            is_loss,
        });
    }

    /// Adds a finding for each dropped part that the model misses.
    fn finish(mut self, definition: &Value) -> ResultPrediction<'p> {
        if self.dropping_rules.iter().any(Option::is_some) {
            let omissions = classify_omissions(definition, self.result, &self.parts);
            for (index, omission) in omissions.into_iter().enumerate() {
                if let Some(rule) = self.dropping_rules[index]
                    && omission != Omission::Redundant
                {
                    let is_loss = omission == Omission::Loss;
                    let finding = create_part_finding(rule, &self.parts[index], is_loss);
                    self.findings.push(finding);
                }
            }
        }
        ResultPrediction {
            parts: self.parts,
            findings: self.findings,
        }
    }
}

fn create_part_finding<'p>(
    rule: &'p Rule,
    part: &PartPrediction,
    is_loss: bool,
) -> HostFinding<'p> {
    HostFinding {
        rule,
        pointer: part.part.to_pointer(),
        detail: None,
        is_loss,
    }
}

fn measure_text(text: &str, unit: SizeUnit) -> usize {
    match unit {
        SizeUnit::Bytes => text.len(),
        SizeUnit::Characters => text.chars().count(),
        SizeUnit::Lines => text.split('\n').count(),
        SizeUnit::Tokens => count_tokens(text),
        SizeUnit::Utf16 => text.encode_utf16().count(),
    }
}
