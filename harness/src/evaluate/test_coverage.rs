//! Measures which of a server's tools, parameters, resources and prompts a user's tests have used.

use std::collections::HashSet;

use indexmap::IndexMap;
use mcproof_wire::code;
use mcproof_wire::protocol::method::ListKind;
use serde_json::Value;

use crate::transcript::{Label, ServerCellRecord, get_array_items};

#[derive(Debug, Default)]
pub struct TestCoverage {
    /// The descriptor of each listed item, by the field of its list (such as `tools`) and its name
    /// or URI.
    listed_items: IndexMap<(&'static str, String), Value>,
    uses: HashSet<ItemUse>,
    /// The method of the first list that could not be read. If it is set, the coverage is unknown.
    pub failed_list_method: Option<&'static str>,
}

/// A use of an item, or of one of its parameters, in a request.
#[derive(Debug, PartialEq, Eq, Hash)]
struct ItemUse {
    method: String,
    /// The name or URI of the item.
    subject: String,
    /// Empty for the use of the item itself.
    parameter: String,
}

/// An item or parameter that tests could use.
struct CoverageItem {
    /// A plural noun, such as `tools`.
    kind: &'static str,
    name: String,
    is_used: bool,
}

#[derive(Default)]
struct KindSummary {
    item_count: usize,
    unused_names: Vec<String>,
}

impl ItemUse {
    fn new(method: &str, subject: &str, parameter: &str) -> Self {
        Self {
            method: method.into(),
            subject: subject.into(),
            parameter: parameter.into(),
        }
    }
}

impl TestCoverage {
    /// Adds the items that `cell` lists, and those that its requests use.
    pub fn add_cell(&mut self, cell: &ServerCellRecord) {
        for transcript in &cell.transcripts {
            for (index, exchange) in transcript.exchanges.iter().enumerate() {
                if exchange.label == Label::List
                    && let Some(list) = ListKind::from_method(exchange.method())
                {
                    // A server with resources need not implement templates.
                    let is_optional = list == ListKind::TEMPLATES
                        && transcript.get_response(index)["error"]["code"]
                            == code::METHOD_NOT_FOUND;
                    self.add_list_page(
                        list,
                        &transcript.get_result(index)[list.field],
                        is_optional,
                    );
                } else if let Some(subject) = &exchange.subject {
                    self.add_request(
                        exchange.method(),
                        subject,
                        &exchange.get_params()["arguments"],
                    );
                }
            }
        }
    }

    fn add_list_page(&mut self, list: ListKind, page: &Value, is_optional: bool) {
        for item in get_array_items(page) {
            if let Some(name) = item[list.key].as_str() {
                self.listed_items
                    .insert((list.field, name.into()), item.clone());
            }
        }
        if !page.is_array() && !is_optional {
            self.failed_list_method.get_or_insert(list.method);
        }
    }

    fn add_request(&mut self, method: &str, subject: &str, arguments: &Value) {
        self.uses.insert(ItemUse::new(method, subject, ""));
        for (parameter, _) in arguments.as_object().into_iter().flatten() {
            self.uses.insert(ItemUse::new(method, subject, parameter));
        }
    }

    /// Returns the name or URI, and the descriptor, of each item of `list`.
    pub fn iter_listed(&self, list: ListKind) -> impl Iterator<Item = (&str, &Value)> {
        self.listed_items
            .iter()
            .filter(move |((field, _), _)| *field == list.field)
            .map(|((_, name), item)| (name.as_str(), item))
    }

    fn list_coverage_items(&self) -> Vec<CoverageItem> {
        let mut items = Vec::new();
        for (list, method) in [
            (ListKind::TOOLS, "tools/call"),
            (ListKind::PROMPTS, "prompts/get"),
        ] {
            for (name, descriptor) in self.iter_listed(list) {
                let is_used = self.uses.contains(&ItemUse::new(method, name, ""));
                items.push(CoverageItem {
                    kind: list.field,
                    name: name.into(),
                    is_used,
                });

                for parameter in iter_parameter_names(descriptor) {
                    let is_used = self.uses.contains(&ItemUse::new(method, name, parameter));
                    items.push(CoverageItem {
                        kind: "parameters",
                        name: format!("{name}.{parameter}"),
                        is_used,
                    });
                }
            }
        }

        for (uri, _) in self.iter_listed(ListKind::RESOURCES) {
            let is_used = self.uses.contains(&ItemUse::new("resources/read", uri, ""));
            items.push(CoverageItem {
                kind: "resources",
                name: uri.into(),
                is_used,
            });
        }

        let reads: Vec<_> = self
            .uses
            .iter()
            .filter(|item_use| item_use.method == "resources/read")
            .collect();
        for (template, _) in self.iter_listed(ListKind::TEMPLATES) {
            let is_used = reads
                .iter()
                .any(|read| could_expand_to(template, &read.subject));
            items.push(CoverageItem {
                kind: "resource templates",
                name: template.into(),
                is_used,
            });
        }
        items
    }

    /// Returns the percentage of used items, rounded down to one decimal. It is 100 if the server
    /// lists nothing.
    pub fn get_percentage(&self) -> f64 {
        let items = self.list_coverage_items();
        let used_count = items.iter().filter(|item| item.is_used).count();
        if items.is_empty() {
            100.0
        } else {
            (used_count * 1000 / items.len()) as f64 / 10.0
        }
    }

    /// Returns one note for each kind with unused items, and then the total.
    pub fn build_notes(&self) -> Vec<String> {
        let mut summaries: IndexMap<&str, KindSummary> = IndexMap::new();
        for item in self.list_coverage_items() {
            let summary = summaries.entry(item.kind).or_default();
            summary.item_count += 1;
            if !item.is_used {
                summary.unused_names.push(item.name);
            }
        }

        let mut notes = Vec::new();
        let mut counts = Vec::new();
        for (
            kind,
            KindSummary {
                item_count,
                unused_names,
            },
        ) in summaries
        {
            counts.push(format!(
                "{} of {item_count} {kind}",
                item_count - unused_names.len()
            ));
            if !unused_names.is_empty() {
                notes.push(format!(
                    "No test uses these {kind}: {}",
                    unused_names.join(", ")
                ));
            }
        }

        notes.push(match self.failed_list_method {
            Some(method) => format!("Coverage is unknown, since {method} failed"),
            None => format!(
                "Coverage is {}%: {}",
                self.get_percentage(),
                counts.join(", ")
            ),
        });
        notes
    }
}

/// Returns the parameter names in the `descriptor` of a tool or prompt.
fn iter_parameter_names(descriptor: &Value) -> impl Iterator<Item = &str> {
    let tool_parameters = descriptor["inputSchema"]["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, _)| name.as_str());
    let prompt_parameters = get_array_items(&descriptor["arguments"])
        .iter()
        .filter_map(|argument| argument["name"].as_str());
    tool_parameters.chain(prompt_parameters)
}

/// Returns whether `uri` starts with the first literal part of `template`, and contains the other
/// parts in order.
fn could_expand_to(template: &str, uri: &str) -> bool {
    let mut literals = template.split(['{', '}']).step_by(2);
    let Some(mut remainder) = uri.strip_prefix(literals.next().unwrap_or_default()) else {
        return false;
    };
    for literal in literals {
        let Some((_, after_literal)) = remainder.split_once(literal) else {
            return false;
        };
        remainder = after_literal;
    }
    true
}
