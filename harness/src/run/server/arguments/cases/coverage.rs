//! Counts the cases that exercised each parameter and each schema keyword of a tool.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::case::Case;
use super::tool_model::ToolModel;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCoverage {
    pub parameters: Vec<ParameterCoverage>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParameterCoverage {
    /// The parameter's path, such as `filter.tags[]`.
    pub name: String,
    /// The valid cases that had the parameter.
    pub valid_cases: u64,
    /// The cases that broke one of its keywords.
    pub invalid_cases: u64,
    /// The valid cases that had the parameter, and for which the tool returned no error.
    pub successful_cases: u64,
    pub keywords: Vec<KeywordCoverage>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeywordCoverage {
    pub keyword: String,
    pub is_satisfied: bool,
    pub is_violated: bool,
}

pub struct CoverageCounter {
    /// The variants of a parameter share one entry. The first entry is that of the root.
    entries: IndexMap<String, ParameterCoverage>,
    /// The index in `entries` of each parameter.
    entry_indexes: Vec<usize>,
    /// Whether a valid case has had a value that the parameter's variant allows.
    is_satisfied: Vec<bool>,
}

impl CoverageCounter {
    pub fn new(model: &ToolModel<'_>) -> Self {
        let mut entries: IndexMap<String, ParameterCoverage> = IndexMap::new();
        let mut entry_indexes = Vec::new();

        for (index, parameter) in model.parameters.iter().enumerate() {
            let entry = entries.entry(parameter.label.clone());
            entry_indexes.push(entry.index());
            let coverage = entry.or_default();
            coverage.name.clone_from(&parameter.label);

            for keyword in list_keywords(model, index) {
                if !coverage
                    .keywords
                    .iter()
                    .any(|listed| listed.keyword == keyword)
                {
                    coverage.keywords.push(KeywordCoverage {
                        keyword: keyword.into(),
                        ..KeywordCoverage::default()
                    });
                }
            }
        }

        Self {
            entries,
            is_satisfied: vec![false; entry_indexes.len()],
            entry_indexes,
        }
    }

    pub fn record_case(&mut self, model: &ToolModel<'_>, case: &Case, has_succeeded: bool) {
        if let Some(violation) = &case.violation {
            let pointer = match violation.pointer.rsplit_once('/') {
                Some((parent, _)) if violation.keyword == "additionalProperties" => parent,
                _ => &violation.pointer,
            };
            if let Some(index) = model.find_parameters(pointer).first() {
                let coverage = &mut self.entries[self.entry_indexes[*index]];
                coverage.invalid_cases += 1;
                for listed in &mut coverage.keywords {
                    listed.is_violated |= listed.keyword == violation.keyword;
                }
            }
            return;
        }

        let mut is_counted = vec![false; self.entries.len()];
        model.visit_arguments(&case.arguments, &mut |index, value| {
            let entry_index = self.entry_indexes[index];
            let coverage = &mut self.entries[entry_index];
            if !is_counted[entry_index] {
                is_counted[entry_index] = true;
                coverage.valid_cases += 1;
                coverage.successful_cases += u64::from(has_succeeded);
            }

            if !self.is_satisfied[index] && model.parameters[index].constraints.allows(value) {
                self.is_satisfied[index] = true;
                let keywords = list_keywords(model, index);
                for listed in &mut coverage.keywords {
                    listed.is_satisfied |= keywords.contains(&listed.keyword.as_str());
                }
            }
        });
    }

    pub fn get_coverage(&self) -> ToolCoverage {
        ToolCoverage {
            parameters: self.entries.values().skip(1).cloned().collect(),
        }
    }
}

fn list_keywords(model: &ToolModel<'_>, index: usize) -> Vec<&'static str> {
    let parameter = &model.parameters[index];
    let mut keywords = parameter.constraints.list_keywords();
    if parameter.is_required {
        keywords.push("required");
    }
    keywords
}
