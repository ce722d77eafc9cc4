//! Finds the server's tool behind each tool that the model was shown.
//!
//! Hosts replace, shorten and hash names, and list their own tools beside the servers'. A predicted
//! name is therefore only one piece of evidence, and is never enough alone: the mock model must not
//! call a host's own `read_file` because a server has a tool of that name.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::hosts::mock_model::ShownTool;

/// How many letters and digits a changed name must share with the declared one, at its two ends.
const MIN_SHARED_NAME_LENGTH: usize = 8;
/// A host can truncate a description, so this many of its first letters and digits identify it.
const DESCRIPTION_HEAD_LENGTH: usize = 64;

/// A tool that a server declared.
pub struct DeclaredTool<'a> {
    pub definition: &'a Value,
    /// The text that the host puts before each name of the tool's server.
    pub prefix: &'a str,
    /// The namespace of that server's tools, if the host uses namespaces.
    pub namespace: Option<&'a str>,
    pub predicted_name: String,
    /// Decides between tools that match equally well. The higher one is chosen.
    pub priority: usize,
}

/// Returns the index in `declared` of the tool behind each of `shown`, or `None` for a host's own
/// tool. No index is returned twice.
pub fn match_tools(shown: &[&ShownTool], declared: &[DeclaredTool<'_>]) -> Vec<Option<usize>> {
    let mut matcher = Matcher {
        shown: shown
            .iter()
            .map(|tool| Signature::from_shown(tool))
            .collect(),
        declared_signatures: declared.iter().map(Signature::from_declared).collect(),
        declared,
        matches: vec![None; shown.len()],
        is_taken: vec![false; declared.len()],
    };

    let mut indexes_by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, tool) in declared.iter().enumerate() {
        indexes_by_name
            .entry(&tool.predicted_name)
            .or_default()
            .push(index);
    }
    for (shown_index, tool) in shown.iter().enumerate() {
        if let Some(candidates) = indexes_by_name.get(tool.name.as_str()) {
            matcher.assign_best_candidate(shown_index, candidates);
        }
    }

    // Only the tools with an unexpected name are compared with all that remain.
    let remaining: Vec<_> = (0..declared.len())
        .filter(|index| !matcher.is_taken[*index])
        .collect();
    for shown_index in 0..shown.len() {
        if matcher.matches[shown_index].is_none() {
            matcher.assign_best_candidate(shown_index, &remaining);
        }
    }
    matcher.matches
}

/// The parts of a tool that identify it.
struct Signature<'a> {
    name: &'a str,
    name_key: String,
    namespace_key: Option<String>,
    description: Option<&'a str>,
    description_key: String,
    schema: &'a Value,
    property_names: BTreeSet<&'a str>,
}

impl<'a> Signature<'a> {
    fn new(
        name: &'a str,
        namespace: Option<&str>,
        description: Option<&'a str>,
        schema: &'a Value,
    ) -> Self {
        let properties = schema["properties"].as_object().into_iter().flatten();
        Self {
            name_key: keep_name_characters(name).collect(),
            namespace_key: namespace.map(|namespace| keep_name_characters(namespace).collect()),
            name,
            description,
            description_key: keep_alphanumerics(description.unwrap_or_default()),
            schema,
            property_names: properties.map(|(name, _)| name.as_str()).collect(),
        }
    }

    fn from_shown(tool: &'a ShownTool) -> Self {
        Self::new(
            &tool.name,
            tool.namespace.as_deref(),
            tool.description.as_deref(),
            &tool.schema,
        )
    }

    fn from_declared(tool: &DeclaredTool<'a>) -> Self {
        let definition = tool.definition;
        let name = definition["name"].as_str().unwrap_or_default();
        let description = definition["description"].as_str();
        Self::new(
            name,
            tool.namespace,
            description,
            &definition["inputSchema"],
        )
    }
}

/// How a shown description relates to a declared one, from the weakest evidence to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum DescriptionMatch {
    Different,
    /// The server declared none, and the host supplied one.
    Undeclared,
    /// The shown description contains the start of the declared one.
    Partial,
    /// The shown description contains all of the declared one.
    Extended,
    /// The letters and digits are the same.
    Equal,
}

/// The evidence for one match. Earlier fields weigh more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    description: DescriptionMatch,
    shared_name_length: usize,
    has_same_properties: bool,
    is_description_identical: bool,
    is_schema_identical: bool,
    priority: usize,
}

struct Matcher<'a> {
    shown: Vec<Signature<'a>>,
    declared: &'a [DeclaredTool<'a>],
    declared_signatures: Vec<Signature<'a>>,
    matches: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Matcher<'_> {
    fn assign_best_candidate(&mut self, shown_index: usize, candidates: &[usize]) {
        // `max_by` returns the last of equal items, and the first candidate should win a tie.
        let best = candidates
            .iter()
            .rev()
            .filter(|index| !self.is_taken[**index])
            .filter_map(|&index| Some((index, self.score_match(shown_index, index)?)))
            .max_by(|(_, first), (_, second)| first.cmp(second));

        if let Some((declared_index, _)) = best {
            self.matches[shown_index] = Some(declared_index);
            self.is_taken[declared_index] = true;
        }
    }

    /// Returns `None` if the evidence does not show that the two are the same tool.
    fn score_match(&self, shown_index: usize, declared_index: usize) -> Option<Score> {
        let shown = &self.shown[shown_index];
        let tool = &self.declared[declared_index];
        let declared = &self.declared_signatures[declared_index];

        if shown.namespace_key != declared.namespace_key {
            return None;
        }

        let is_name_predicted = shown.name == tool.predicted_name;
        let is_prefixed = is_name_predicted || shown.name.starts_with(tool.prefix);
        let names_server = tool.namespace.is_some() || (!tool.prefix.is_empty() && is_prefixed);
        let shared_name_length = measure_shared_name(shown, declared, tool.prefix);
        let min_length = declared.name_key.len().min(MIN_SHARED_NAME_LENGTH);
        if !is_name_predicted && shared_name_length < min_length {
            return None;
        }

        let description = compare_descriptions(&shown.description_key, &declared.description_key);
        let has_declared_properties = !declared.property_names.is_empty()
            && declared.property_names.is_subset(&shown.property_names);
        let is_same_tool = match description {
            DescriptionMatch::Equal => is_prefixed || !declared.description_key.is_empty(),
            DescriptionMatch::Different => {
                names_server && is_name_predicted && has_declared_properties
            }
            _ if names_server => true,
            DescriptionMatch::Extended => {
                is_name_predicted && shown.schema.is_object() && shown.schema == declared.schema
            }
            _ => is_prefixed && is_derived_description(shown, declared, tool.definition),
        };

        is_same_tool.then(|| Score {
            description,
            shared_name_length,
            has_same_properties: shown.property_names == declared.property_names,
            is_description_identical: shown.description == declared.description,
            is_schema_identical: shown.schema == declared.schema,
            priority: tool.priority,
        })
    }
}

fn keep_alphanumerics(text: &str) -> String {
    text.chars()
        .filter(|character| character.is_alphanumeric())
        .collect()
}

/// Keeps the characters of `name` that no host replaces.
fn keep_name_characters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(char::is_ascii_alphanumeric)
}

/// Counts the characters that the two names share at their start, after `prefix`, and at their
/// end. A declared name that is inside the shown one counts in full.
fn measure_shared_name(shown: &Signature<'_>, declared: &Signature<'_>, prefix: &str) -> usize {
    let prefix_length = keep_name_characters(prefix).count();
    let start = if shown.name.starts_with(prefix) {
        prefix_length
    } else {
        0
    };
    if shown.name_key[start..].contains(&declared.name_key) {
        return declared.name_key.len();
    }

    let shown_key = &shown.name_key.as_bytes()[start..];
    let declared_key = declared.name_key.as_bytes();

    let is_equal = |(first, second): &(&u8, &u8)| first == second;
    let head_length = shown_key
        .iter()
        .zip(declared_key)
        .take_while(is_equal)
        .count();
    let reversed = shown_key.iter().rev().zip(declared_key.iter().rev());
    let tail_length = reversed.take_while(is_equal).count();
    (head_length + tail_length).min(declared_key.len())
}

fn compare_descriptions(shown_key: &str, declared_key: &str) -> DescriptionMatch {
    let head = &declared_key[..declared_key.floor_char_boundary(DESCRIPTION_HEAD_LENGTH)];
    if shown_key == declared_key {
        DescriptionMatch::Equal
    } else if declared_key.is_empty() {
        DescriptionMatch::Undeclared
    } else if shown_key.contains(declared_key) {
        DescriptionMatch::Extended
    } else if shown_key.contains(head) {
        DescriptionMatch::Partial
    } else {
        DescriptionMatch::Different
    }
}

/// Returns whether all of the shown description comes from `definition`: it is the start of the
/// declared description, or the tool's title or name.
fn is_derived_description(
    shown: &Signature<'_>,
    declared: &Signature<'_>,
    definition: &Value,
) -> bool {
    let labels = [
        &definition["title"],
        &definition["annotations"]["title"],
        &definition["name"],
    ];
    declared.description_key.starts_with(&shown.description_key)
        || labels
            .iter()
            .any(|label| label.as_str() == shown.description)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each tool is a name and a description.
    fn match_names(
        prefix: &str,
        declared: &[[&str; 2]],
        shown: &[[&str; 2]],
    ) -> Vec<Option<usize>> {
        let definitions: Vec<_> = declared
            .iter()
            .map(|[name, description]| json!({"name": name, "description": description}))
            .collect();
        let declared: Vec<_> = definitions
            .iter()
            .map(|definition| DeclaredTool {
                definition,
                prefix,
                namespace: None,
                predicted_name: [prefix, definition["name"].as_str().unwrap()]
                    .concat()
                    .replace('.', "_"),
                priority: 0,
            })
            .collect();
        let shown: Vec<_> = shown
            .iter()
            .map(|&[name, description]| ShownTool {
                name: name.into(),
                namespace: None,
                description: Some(description.into()),
                schema: Value::Null,
            })
            .collect();
        match_tools(&Vec::from_iter(&shown), &declared)
    }

    #[test]
    fn an_own_tool_of_the_host_matches_no_tool_of_the_same_name() {
        let own_tools = [
            ["shell", "Runs a command in a shell."],
            ["read_file", "Reads a file."],
        ];
        for prefix in ["", "s_"] {
            for description in ["", "Runs", "file", "Opens a document."] {
                let declared = [["shell", description], ["read_file", description]];
                assert_eq!(
                    match_names(prefix, &declared, &own_tools),
                    [None, None],
                    "{prefix} {description}"
                );
            }
        }
    }

    #[test]
    fn the_description_decides_between_colliding_names() {
        let declared = [["a.b", "First."], ["a_b", "Second."]];
        assert_eq!(
            match_names("s_", &declared, &[["s_a_b", "Second."]]),
            [Some(1)]
        );

        let hashed = [["s_a_b_91c2", "Second."], ["s_a_b_07fe", "First."]];
        assert_eq!(match_names("s_", &declared, &hashed), [Some(1), Some(0)]);
    }

    #[test]
    fn a_shortened_name_is_matched_by_its_ends() {
        let declared = [
            ["list_all_open_issues", "Lists."],
            ["list_all_open_requests", "Lists."],
        ];
        let shown = [["s_list_a...requests", "Note: Lists."]];
        assert_eq!(match_names("s_", &declared, &shown), [Some(1)]);
    }
}
