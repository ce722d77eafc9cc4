//! Finds the parts of a tool list whose removal would save the most tokens.
//!
//! Each part of the list belongs to at most one contributor, so the savings can be added. For
//! example, an `enum` inside an unused definition is not reported again as a large `enum`.

use std::borrow::Cow;
use std::cmp::Reverse;

use indexmap::IndexMap;
use indexmap::map::Entry;
use serde_json::Value;

use super::model::{Contributor, ContributorKind, MAX_DESCRIPTION_TOKENS};
use crate::hosts::predict::{SchemaIndex, SchemaNode};
use crate::hosts::profile::SchemaMember;
use crate::hosts::snapshot::ListedTool;
use crate::hosts::tokens::TokenCounter;

const MAX_CONTRIBUTORS: usize = 10;
/// A smaller saving is not reported.
const MIN_SAVED_TOKENS: usize = 50;
const MIN_LARGE_ENUM_VALUES: usize = 30;
/// A shorter sentence, such as "The page size.", is not tested for repetition.
const MIN_REPEATED_SENTENCE_BYTES: usize = 40;

/// Returns the largest contributors of `tools`, in descending order of their savings.
pub fn find_contributors(tools: &[ListedTool<'_>], counter: &mut TokenCounter) -> Vec<Contributor> {
    let mut collector = Collector {
        counter,
        occurrences: IndexMap::new(),
        long_descriptions: Vec::new(),
    };
    for tool in tools {
        collector.add_tool(tool);
    }

    let mut contributors = collector.finish();
    contributors.retain(|contributor| contributor.saved_tokens >= MIN_SAVED_TOKENS);
    contributors.sort_by_key(|contributor| Reverse(contributor.saved_tokens));
    contributors.truncate(MAX_CONTRIBUTORS);
    contributors
}

/// The text of a definition, an `enum` or a sentence, with the kind that it may be reported as.
#[derive(PartialEq, Eq, Hash)]
struct Fragment<'a> {
    kind: ContributorKind,
    text: Cow<'a, str>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Location<'a> {
    tool_name: &'a str,
    pointer: String,
}

#[derive(PartialEq, Eq, Hash)]
struct Occurrences<'a> {
    first_location: Location<'a>,
    count: usize,
}

impl Occurrences<'_> {
    fn into_contributor(self, kind: ContributorKind, saved_tokens: usize) -> Contributor {
        Contributor {
            kind,
            tool: self.first_location.tool_name.into(),
            pointer: self.first_location.pointer,
            count: self.count,
            saved_tokens,
        }
    }
}

struct Collector<'a, 'c> {
    counter: &'c mut TokenCounter,
    occurrences: IndexMap<Fragment<'a>, Occurrences<'a>>,
    long_descriptions: Vec<Contributor>,
}

impl<'a> Collector<'a, '_> {
    fn add_tool(&mut self, tool: &ListedTool<'a>) {
        let tool_name = tool.get_name();
        self.add_description(tool.definition, &|| Location {
            tool_name,
            pointer: "/description".into(),
        });

        let schema = SchemaIndex::new(tool.definition, SchemaMember::InputSchema);
        let mut remaining_nodes = schema.get_nodes();
        while let Some(node) = remaining_nodes.first() {
            let locate = |suffix: &str| Location {
                tool_name,
                pointer: schema.build_pointer(node) + suffix,
            };
            let is_removable =
                node.is_definition() && self.add_definition(&schema, node, &|| locate(""));
            if is_removable {
                remaining_nodes = &remaining_nodes[schema.get_subtree(node).len()..];
                continue;
            }

            self.add_description(node.value, &|| locate("/description"));
            self.add_enum(node.value, &|| locate("/enum"));
            remaining_nodes = &remaining_nodes[1..];
        }
    }

    /// Returns whether the whole of `definition` counts as a saving: it is unused, or a repetition.
    fn add_definition(
        &mut self,
        schema: &SchemaIndex<'a>,
        definition: &SchemaNode<'a>,
        locate: &dyn Fn() -> Location<'a>,
    ) -> bool {
        let mut subtree = schema.get_subtree(definition).iter();
        let is_used = subtree.any(|node| schema.is_used(node));
        let kind = if is_used {
            ContributorKind::RepeatedDefinition
        } else {
            ContributorKind::UnusedDefinition
        };

        let count = self.add_fragment(kind, definition.value.to_string().into(), locate);
        !is_used || count > 1
    }

    fn add_enum(&mut self, schema: &Value, locate: &dyn Fn() -> Location<'a>) {
        let values = &schema["enum"];
        if values.as_array().map_or(0, Vec::len) >= MIN_LARGE_ENUM_VALUES {
            let text = values.to_string().into();
            self.add_fragment(ContributorKind::LargeEnum, text, locate);
        }
    }

    /// Adds the description of `parent`, which is a tool or a schema.
    fn add_description(&mut self, parent: &'a Value, locate: &dyn Fn() -> Location<'a>) {
        let description = parent["description"].as_str().unwrap_or_default();
        let mut new_text = String::new();
        for sentence in split_sentences(description) {
            let trimmed = sentence.trim();
            let is_repetition = trimmed.len() >= MIN_REPEATED_SENTENCE_BYTES
                && self.add_fragment(ContributorKind::RepeatedText, trimmed.into(), locate) > 1;
            if !is_repetition {
                new_text.push_str(sentence);
            }
        }

        // A token has at least one byte.
        if new_text.len() <= MAX_DESCRIPTION_TOKENS {
            return;
        }
        let token_count = self.counter.count_tokens(&new_text);
        if token_count > MAX_DESCRIPTION_TOKENS {
            let occurrences = Occurrences {
                first_location: locate(),
                count: 1,
            };
            self.long_descriptions.push(occurrences.into_contributor(
                ContributorKind::LongDescription,
                token_count - MAX_DESCRIPTION_TOKENS,
            ));
        }
    }

    /// Records one occurrence of `text`, and returns the number of its occurrences so far.
    fn add_fragment(
        &mut self,
        kind: ContributorKind,
        text: Cow<'a, str>,
        locate: &dyn Fn() -> Location<'a>,
    ) -> usize {
        let occurrences = match self.occurrences.entry(Fragment { kind, text }) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Occurrences {
                first_location: locate(),
                count: 0,
            }),
        };
        occurrences.count += 1;
        occurrences.count
    }

    fn finish(self) -> Vec<Contributor> {
        // The sentences of one repeated paragraph have equal occurrences, and form one contributor.
        let mut savings = IndexMap::<_, usize>::new();
        for (fragment, occurrences) in self.occurrences {
            let removable_count = match fragment.kind {
                ContributorKind::UnusedDefinition | ContributorKind::LargeEnum => occurrences.count,
                _ => occurrences.count - 1,
            };
            if removable_count > 0 {
                let saved_tokens = removable_count * self.counter.count_tokens(&fragment.text);
                *savings.entry((fragment.kind, occurrences)).or_default() += saved_tokens;
            }
        }

        let mut contributors = self.long_descriptions;
        for ((kind, occurrences), saved_tokens) in savings {
            contributors.push(occurrences.into_contributor(kind, saved_tokens));
        }
        contributors
    }
}

/// Splits `text` after each line and each sentence. The parts add up to `text`.
fn split_sentences(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(['\n', '。'])
        .flat_map(|line| line.split_inclusive(". "))
}
