//! Compares a profile's predictions with the observations of its host.

use std::fmt;
use std::sync::Arc;

use super::observation::{GroupObservation, HostObservations, ResultObservation, ToolObservation};
use super::planned_server::predict_group;
use crate::hosts::Profile;
use crate::hosts::predict::{Delivery, HostFinding, PartPrediction, ResultPrediction};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Of the tools that the host drops, those for which the profile predicts that. It must also
    /// predict whether the whole list is lost.
    PredictedDrops,
    /// Of the tools that the host keeps, those for which the profile predicts a drop.
    FalseDrops,
    /// Of the results that the host received, those whose parts are all predicted correctly.
    CorrectResults,
}

impl Measure {
    pub const ALL: [Self; 3] = [Self::PredictedDrops, Self::FalseDrops, Self::CorrectResults];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ratio {
    pub count: usize,
    pub total: usize,
}

impl Ratio {
    fn add_sample(&mut self, is_counted: bool) {
        self.count += usize::from(is_counted);
        self.total += 1;
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} of {}", self.count, self.total)?;
        if self.total > 0 {
            let percentage = 100.0 * self.count as f64 / self.total as f64;
            write!(formatter, " ({percentage:.1}%)")?;
        }
        Ok(())
    }
}

pub struct Mismatch<'a> {
    pub measure: Measure,
    pub tool: &'a ToolObservation,
    pub description: String,
}

pub struct Score<'a> {
    pub observations: &'a HostObservations,
    predicted_drops: Ratio,
    false_drops: Ratio,
    correct_results: Ratio,
    /// The results with no mismatch, but with a part whose delivery cannot be determined. They
    /// are not in the total of [`Measure::CorrectResults`].
    pub undetermined_result_count: usize,
    /// The tools that the host kept, but whose call did not reach the server.
    pub uncalled_tool_count: usize,
    pub mismatches: Vec<Mismatch<'a>>,
}

pub fn score_profile<'a>(profile: &Arc<Profile>, observations: &'a HostObservations) -> Score<'a> {
    let mut score = Score {
        observations,
        predicted_drops: Ratio::default(),
        false_drops: Ratio::default(),
        correct_results: Ratio::default(),
        undetermined_result_count: 0,
        uncalled_tool_count: 0,
        mismatches: Vec::new(),
    };
    for group in &observations.groups {
        score.add_group(profile, group);
    }
    for groups in observations.groups.chunk_by(|_, next| next.shares_server) {
        score.add_server_results(profile, groups);
    }
    score
}

impl<'a> Score<'a> {
    pub fn get_ratio(&self, measure: Measure) -> Ratio {
        match measure {
            Measure::PredictedDrops => self.predicted_drops,
            Measure::FalseDrops => self.false_drops,
            Measure::CorrectResults => self.correct_results,
        }
    }

    /// The targets are at least 98% of the drops and of the results, and under 0.5% false drops. A
    /// host may drop no tool, but one that keeps none, or receives no result, was not measured.
    pub fn meets_target(&self, measure: Measure) -> bool {
        let Ratio { count, total } = self.get_ratio(measure);
        match measure {
            Measure::PredictedDrops => count * 100 >= total * 98,
            Measure::FalseDrops => count * 200 < total,
            Measure::CorrectResults => total > 0 && count * 100 >= total * 98,
        }
    }

    pub fn is_passing(&self) -> bool {
        let meets_targets = Measure::ALL
            .iter()
            .all(|measure| self.meets_target(*measure));
        meets_targets && self.observations.unobserved_cases.is_empty()
    }

    fn add_group(&mut self, profile: &Arc<Profile>, group: &'a GroupObservation) {
        let cases = group.tools.iter().map(|tool| &tool.case);
        let prediction = predict_group(profile, group.behaviour, cases);
        let is_list_predicted_lost = prediction.find_list_loss().is_some();

        for (index, tool) in group.tools.iter().enumerate() {
            let predicted_tool = &prediction.tools[index];
            let predicted =
                ToolOutcome::new(predicted_tool.effect.is_loss(), is_list_predicted_lost);
            let observed = ToolOutcome::new(tool.shown_name.is_none(), group.is_list_lost);
            self.add_tool(tool, predicted, observed, &predicted_tool.findings);
        }
    }

    /// The prediction covers all `groups` of one server, because in some hosts one tool's
    /// `outputSchema` changes how the results of the others are validated.
    fn add_server_results(&mut self, profile: &Arc<Profile>, groups: &'a [GroupObservation]) {
        let tools = groups.iter().flat_map(|group| &group.tools);
        let cases = tools.clone().map(|tool| &tool.case);
        let prediction = predict_group(profile, groups[0].behaviour, cases);

        for (tool, predicted_result) in tools.zip(&prediction.results) {
            match &tool.result {
                Some(result) => self.add_result(tool, predicted_result, result),
                None if tool.shown_name.is_some() => self.uncalled_tool_count += 1,
                None => {}
            }
        }
    }

    fn add_tool(
        &mut self,
        tool: &'a ToolObservation,
        predicted: ToolOutcome,
        observed: ToolOutcome,
        findings: &[HostFinding<'_>],
    ) {
        let is_correct = predicted == observed;
        let measure = if observed == ToolOutcome::Kept {
            self.false_drops.add_sample(!is_correct);
            Measure::FalseDrops
        } else {
            self.predicted_drops.add_sample(is_correct);
            Measure::PredictedDrops
        };
        if is_correct {
            return;
        }

        let mut description = format!("predicted {predicted:?}, observed {observed:?}");
        for finding in findings.iter().filter(|finding| finding.is_loss) {
            description += &format!("; a rule matches at `{}`", finding.pointer);
        }
        self.mismatches.push(Mismatch {
            measure,
            tool,
            description,
        });
    }

    fn add_result(
        &mut self,
        tool: &'a ToolObservation,
        prediction: &ResultPrediction<'_>,
        observation: &ResultObservation,
    ) {
        let get_observed = |part: &PartPrediction| {
            observation.get_delivery(&tool.case.result, &part.part.to_pointer())
        };
        // A size limit applies to the result, so any one of its parts may still be whole or missing.
        let is_truncated_as_predicted = prediction.parts.iter().any(|part| {
            let is_reduced = get_observed(part).is_some_and(|observed| observed != Delivery::Whole);
            part.delivery == Delivery::Truncated && is_reduced
        });

        let mut differences = Vec::new();
        let mut is_determined = true;
        for part in &prediction.parts {
            let pointer = part.part.to_pointer();
            let predicted = part.delivery;
            match get_observed(part) {
                _ if predicted == Delivery::Truncated && is_truncated_as_predicted => {}
                None => is_determined = false,
                Some(observed) if observed == predicted => {}
                Some(observed) => differences.push(format!(
                    "{pointer}: predicted {predicted:?}, observed {observed:?}"
                )),
            }
        }

        if !differences.is_empty() {
            self.correct_results.add_sample(false);
            self.mismatches.push(Mismatch {
                measure: Measure::CorrectResults,
                tool,
                description: differences.join("; "),
            });
        } else if is_determined {
            self.correct_results.add_sample(true);
        } else {
            self.undetermined_result_count += 1;
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ToolOutcome {
    Kept,
    Dropped,
    ListLost,
}

impl ToolOutcome {
    fn new(is_dropped: bool, is_list_lost: bool) -> Self {
        match (is_dropped, is_list_lost) {
            (false, _) => Self::Kept,
            (true, false) => Self::Dropped,
            (true, true) => Self::ListLost,
        }
    }
}
