//! Applies a profile's rules, in order, to the list of tools.

use std::collections::HashMap;

use super::edits::ToolEditor;
use super::indexed_tool::IndexedTool;
use super::model::{HostFinding, ToolEffect, ToolPrediction};
use super::server::applies_to_server;
use super::tool_conditions::{Match, find_matches, matches_if_present};
use crate::hosts::profile::{Condition, Effect, KeptTool, Profile, Rule, ShownName, Subject};
use crate::hosts::snapshot::ServerSnapshot;

const NAME_POINTER: &str = "/name";

pub fn predict_tools<'p>(
    profile: &'p Profile,
    server: &ServerSnapshot<'_>,
    tools: &[IndexedTool<'_>],
) -> Vec<ToolPrediction<'p>> {
    let mut list = ToolList::new(profile, server, tools);
    for (rule_index, rule) in profile.rules.iter().enumerate() {
        match rule.when {
            _ if rule.silent || !applies_to_server(rule, server) => {}
            Condition::ToolsOver(limit) => list.apply_count_limit(rule, limit),
            Condition::NameCollision { keeps } => list.apply_collisions(rule, keeps),
            _ if rule.when.get_subject() == Subject::Tool => list.apply_to_each_tool(rule_index),
            _ => {}
        }
    }

    // The model never sees a lost tool, so its alterations do not matter.
    for prediction in &mut list.predictions {
        if prediction.effect.is_loss() {
            let findings = &mut prediction.findings;
            findings.retain(|finding| finding.rule.effect != Effect::Altered);
        }
    }
    list.predictions
}

struct ToolList<'p, 'a, 't> {
    profile: &'p Profile,
    tools: &'a [IndexedTool<'t>],
    /// The profile's prefix with the server's name, before the host changes it.
    written_prefix: String,
    // Each of these has one item for each of `tools`.
    names: Vec<ShownName>,
    editors: Vec<ToolEditor<'a>>,
    predictions: Vec<ToolPrediction<'p>>,
}

impl<'p, 'a, 't> ToolList<'p, 'a, 't> {
    fn new(
        profile: &'p Profile,
        server: &'a ServerSnapshot<'a>,
        tools: &'a [IndexedTool<'t>],
    ) -> Self {
        let tool_names: Vec<_> = tools.iter().map(|tool| tool.name).collect();
        let names = profile.names.build_shown_names(server.name, &tool_names);
        let predictions = names.iter().map(|name| ToolPrediction {
            shown_name: name.text.clone(),
            effect: ToolEffect::Unchanged,
            findings: Vec::new(),
        });
        Self {
            profile,
            written_prefix: profile.names.expand_prefix(server.name),
            tools,
            editors: vec![ToolEditor::new(server); tools.len()],
            predictions: predictions.collect(),
            names,
        }
    }

    fn is_dropped(&self, tool_index: usize) -> bool {
        self.predictions[tool_index].effect == ToolEffect::Dropped
    }

    /// Returns the indexes of the tools that no earlier rule dropped, and that `rule` applies to.
    fn list_kept_indexes(&self, rule: &Rule) -> Vec<usize> {
        let is_kept = |index: &usize| {
            !self.is_dropped(*index)
                && matches_if_present(rule.given_tool.as_ref(), self.tools[*index].definition)
        };
        (0..self.tools.len()).filter(is_kept).collect()
    }

    fn record_match(&mut self, tool_index: usize, rule: &'p Rule, location: Match) {
        let prediction = &mut self.predictions[tool_index];
        prediction.effect = prediction.effect.max(rule.effect.into());
        prediction.findings.push(HostFinding {
            rule,
            pointer: location.pointer,
            detail: location.detail,
            is_loss: rule.is_loss(),
        });
    }

    fn apply_count_limit(&mut self, rule: &'p Rule, limit: usize) {
        let kept_indexes = self.list_kept_indexes(rule);
        for &tool_index in kept_indexes.iter().skip(limit) {
            let detail = format!("{} tools", kept_indexes.len());
            self.record_match(tool_index, rule, Match::at("").with_detail(detail));
        }
    }

    fn apply_collisions(&mut self, rule: &'p Rule, keeps: KeptTool) {
        let mut tool_indexes = self.list_kept_indexes(rule);
        let get_name = |index: &usize| self.tools[*index].name;
        if matches!(keeps, KeptTool::LastByName | KeptTool::LastByNameAndJson) {
            tool_indexes.sort_by_key(get_name);
        }
        if keeps == KeptTool::LastByNameAndJson {
            for duplicates in tool_indexes.chunk_by_mut(|a, b| get_name(a) == get_name(b)) {
                duplicates.sort_by_cached_key(|index| {
                    let mut definition = self.tools[*index].definition.clone();
                    definition.sort_all_objects();
                    definition.to_string()
                });
            }
        }
        if keeps != KeptTool::First {
            tool_indexes.reverse();
        }

        let mut owners_by_name = HashMap::with_capacity(tool_indexes.len());
        let mut collisions = Vec::new();
        for tool_index in tool_indexes {
            let shown_name = self.predictions[tool_index].shown_name.as_str();
            let owner_index = *owners_by_name.entry(shown_name).or_insert(tool_index);
            if owner_index != tool_index {
                let owner_name = self.tools[owner_index].name;
                let detail = format!("`{owner_name}` is also shown as `{shown_name}`");
                collisions.push((tool_index, Match::at(NAME_POINTER).with_detail(detail)));
            }
        }

        for (tool_index, location) in collisions {
            self.record_match(tool_index, rule, location);
        }
    }

    fn apply_to_each_tool(&mut self, rule_index: usize) {
        let rule = &self.profile.rules[rule_index];
        for tool_index in 0..self.tools.len() {
            // A dropped tool can have further causes to fix, but it cannot affect other tools.
            if self.is_dropped(tool_index) && !self.reports_further_cause(tool_index, rule) {
                continue;
            }
            for location in self.find_tool_matches(rule_index, tool_index) {
                self.record_match(tool_index, rule, location);
            }
        }
    }

    /// Returns whether `rule` is reported for a tool that an earlier rule dropped.
    fn reports_further_cause(&self, tool_index: usize, rule: &Rule) -> bool {
        let findings = &self.predictions[tool_index].findings;
        if findings.iter().any(|finding| finding.rule.intended) {
            return rule.effect == Effect::DropsList;
        }
        let drops_list = |finding: &HostFinding<'_>| finding.rule.effect == Effect::DropsList;
        match rule.effect {
            Effect::Dropped => true,
            Effect::DropsList => findings.iter().any(drops_list),
            Effect::Altered | Effect::RejectsRequest => false,
        }
    }

    fn find_tool_matches(&mut self, rule_index: usize, tool_index: usize) -> Vec<Match> {
        let rule = &self.profile.rules[rule_index];
        let tool = &self.tools[tool_index];
        let name = &self.names[tool_index];
        let describe_name = || Match::at(NAME_POINTER).with_detail(format!("`{}`", name.text));

        let location = match &rule.when {
            Condition::PagesOver(limit) => (tool.page_index >= *limit)
                .then(|| Match::at("").with_detail(format!("page {}", tool.page_index + 1))),
            Condition::Renamed => (!name.changes.is_empty()).then(describe_name),
            Condition::RenamedBy(change) => name.changes.contains(change).then(describe_name),
            Condition::PrefixChanged => {
                (!name.text.starts_with(&self.written_prefix)).then(describe_name)
            }
            Condition::NameNotMatching(regex) => {
                (!regex.0.is_match(&name.text)).then(describe_name)
            }
            Condition::NameOver(limit) => {
                let length = name.text.chars().count();
                (length > *limit).then(|| {
                    let detail = format!("`{}` has {length} characters", name.text);
                    Match::at(NAME_POINTER).with_detail(detail)
                })
            }
            // Edits require a copy of the definition, so a schema far below the limit skips them.
            Condition::SchemaBytesOver(limit) if tool.count_input_schema_bytes() <= limit / 2 => {
                None
            }
            Condition::SchemaBytesOver(_) => {
                return self.find_edited_matches(rule_index, tool_index);
            }
            _ if rule.after_edits => return self.find_edited_matches(rule_index, tool_index),
            _ => return find_matches(rule, tool),
        };
        if matches_if_present(rule.given_tool.as_ref(), tool.definition) {
            Vec::from_iter(location)
        } else {
            Vec::new()
        }
    }

    /// Returns the matches of a rule in the definition as the earlier rules edit it. A rule whose
    /// own edit has nothing to change has none.
    fn find_edited_matches(&mut self, rule_index: usize, tool_index: usize) -> Vec<Match> {
        let rules = &self.profile.rules;
        let rule = &rules[rule_index];
        let tool = &self.tools[tool_index];
        let editor = &mut self.editors[tool_index];

        editor.apply_rules(&rules[..rule_index], tool);
        let matches = match editor.get_edited() {
            Some(edited) => find_matches(rule, &tool.with_definition(edited)),
            None => find_matches(rule, tool),
        };
        if rule.edit.is_some() && !editor.apply_rules(&rules[..=rule_index], tool) {
            return Vec::new();
        }

        // An edit may have moved a location, and the server's author knows only the declared one.
        let is_moved = |location: &Match| tool.definition.pointer(&location.pointer).is_none();
        if matches.iter().any(is_moved) {
            let declared_matches = find_matches(rule, tool);
            if !declared_matches.is_empty() {
                return declared_matches;
            }
        }
        matches
    }
}
