//! Applies a profile's edits to a copy of a tool's definition.

mod branches;
mod operations;

use serde_json::{Value, json};

use self::operations::apply_operation;
use super::indexed_tool::IndexedTool;
use super::server::applies_to_server;
use super::tool_conditions::{Match, find_condition_matches, find_matches};
use crate::hosts::profile::{Edit, Profile, Rule};
use crate::hosts::snapshot::ServerSnapshot;

/// Returns what the model receives for the tool `definition`: its `name`, `description` and
/// `inputSchema`. An alteration whose rule has no `edit` is not applied. The name is the one that
/// the tool has if no other tool's name collides with it.
pub fn build_shown_definition(profile: &Profile, server_name: &str, definition: &Value) -> Value {
    let server = ServerSnapshot::from_definitions(server_name, [definition]);
    let tool = IndexedTool::new(&server.tools[0]);
    let mut editor = ToolEditor::new(&server);
    editor.apply_rules(&profile.rules, &tool);
    let mut edited = editor.edited.unwrap_or_else(|| definition.clone());

    let names = profile.names.build_shown_names(server_name, &[tool.name]);
    let mut shown = json!({"name": names[0].text});
    for key in ["description", "inputSchema"] {
        if let Some(value) = edited.get_mut(key) {
            shown[key] = value.take();
        }
    }
    shown
}

/// The state of one tool's definition after the first rules of a profile.
#[derive(Clone)]
pub struct ToolEditor<'a> {
    server: &'a ServerSnapshot<'a>,
    applied_rule_count: usize,
    /// `None` until an edit applies.
    edited: Option<Value>,
}

/// A rule with an edit, and the locations at which its condition holds.
struct PendingEdit<'r> {
    rule_index: usize,
    edit: &'r Edit,
    locations: Vec<Match>,
}

impl<'a> ToolEditor<'a> {
    pub fn new(server: &'a ServerSnapshot<'a>) -> Self {
        Self {
            server,
            applied_rule_count: 0,
            edited: None,
        }
    }

    pub fn get_edited(&self) -> Option<&Value> {
        self.edited.as_ref()
    }

    /// Applies the edit of each of `rules` that an earlier call did not apply. `rules` is a prefix
    /// of the profile's rules. Returns whether any location was edited.
    pub fn apply_rules(&mut self, rules: &[Rule], tool: &IndexedTool<'_>) -> bool {
        let mut is_edited = false;
        while let Some(pending) = self.find_pending_edit(rules, tool) {
            let context = EditContext {
                server_name: self.server.name,
                tool,
            };
            let definition = self.edited.get_or_insert_with(|| tool.definition.clone());
            is_edited |= context.apply_edit(pending.edit, &pending.locations, definition);
            self.applied_rule_count = pending.rule_index + 1;
        }
        self.applied_rule_count = self.applied_rule_count.max(rules.len());
        is_edited
    }

    fn find_pending_edit<'r>(
        &self,
        rules: &'r [Rule],
        tool: &IndexedTool<'_>,
    ) -> Option<PendingEdit<'r>> {
        let edited_tool = self.get_edited().map(|edited| tool.with_definition(edited));
        let mut remaining_rules = rules.iter().enumerate().skip(self.applied_rule_count);
        remaining_rules.find_map(|(rule_index, rule)| {
            let edit = rule.edit.as_ref()?;
            if !applies_to_server(rule, self.server) {
                return None;
            }
            let locations = match &edited_tool {
                Some(edited_tool) => find_matches(rule, edited_tool),
                None => find_matches(rule, tool),
            };
            (!locations.is_empty()).then_some(PendingEdit {
                rule_index,
                edit,
                locations,
            })
        })
    }
}

struct EditContext<'a, 't> {
    server_name: &'a str,
    /// The tool as the server declares it.
    tool: &'a IndexedTool<'t>,
}

impl EditContext<'_, '_> {
    /// Returns whether any location was edited.
    fn apply_edit(&self, edit: &Edit, locations: &[Match], definition: &mut Value) -> bool {
        let Edit::Steps(steps) = edit else {
            apply_operation(edit, locations, self.server_name, definition);
            return !locations.is_empty();
        };

        let mut is_edited = false;
        for step in steps {
            let step_locations = step.when.as_ref().map(|condition| {
                find_condition_matches(condition, &self.tool.with_definition(definition))
            });
            let locations = step_locations.as_deref().unwrap_or(locations);
            is_edited |= self.apply_edit(&step.edit, locations, definition);
        }
        is_edited
    }
}
