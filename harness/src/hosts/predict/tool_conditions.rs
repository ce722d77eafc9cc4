//! Evaluates the conditions that examine one tool's definition.

use mcproof_wire::support::pattern;
use serde_json::Value;

use super::client_errors::find_client_error;
use super::indexed_tool::IndexedTool;
use super::output_schema::describe_regex_error;
use super::schema_index::{SchemaIndex, SchemaNode, append_to_pointer};
use super::strict_mode::{find_optional_properties, find_recursive_schema};
use crate::hosts::keywords::{KeywordList, KeywordMask};
use crate::hosts::profile::{Condition, Dialect, Rule, SchemaMember, SchemaSelector, Scope};
use crate::load::check_definition::Pattern;
use crate::schema::resolve_reference;

/// Of the matches whose path in a schema is longer than this, only the first is kept. One long name
/// would otherwise be copied for each of its descendants.
const MAX_REPEATED_PATH_BYTES: usize = 1024;

/// A location in a tool's definition at which a condition holds.
pub struct Match {
    pub pointer: String,
    /// Whether `pointer` ends with a keyword, and not at a subschema.
    pub is_keyword: bool,
    pub detail: Option<String>,
}

impl Match {
    pub fn at(pointer: impl Into<String>) -> Self {
        Self {
            pointer: pointer.into(),
            is_keyword: false,
            detail: None,
        }
    }

    pub fn with_detail(self, detail: String) -> Self {
        Self {
            detail: Some(detail),
            ..self
        }
    }
}

/// The matches of one condition in one schema.
struct MatchList<'s, 'a> {
    schema: &'s SchemaIndex<'a>,
    matches: Vec<Match>,
}

impl<'s, 'a> MatchList<'s, 'a> {
    fn new(schema: &'s SchemaIndex<'a>) -> Self {
        Self {
            schema,
            matches: Vec::new(),
        }
    }

    /// Adds a match at `keyword` of `node`, or at `node` itself if `keyword` is `None`.
    fn push(&mut self, node: &SchemaNode<'a>, keyword: Option<&str>, detail: Option<String>) {
        if node.path_bytes > MAX_REPEATED_PATH_BYTES && !self.matches.is_empty() {
            return;
        }
        let mut pointer = self.schema.build_pointer(node);
        if let Some(keyword) = keyword {
            append_to_pointer(&mut pointer, keyword);
        }
        self.matches.push(Match {
            pointer,
            is_keyword: keyword.is_some(),
            detail,
        });
    }
}

pub fn matches_if_present(pattern: Option<&Pattern>, value: &Value) -> bool {
    pattern.is_none_or(|pattern| pattern::matches(&pattern.0, value))
}

/// Returns each location at which `rule` applies to the definition of `tool`. Conditions on the
/// tool's name or its position in the list have no match here.
pub fn find_matches(rule: &Rule, tool: &IndexedTool<'_>) -> Vec<Match> {
    if matches_if_present(rule.given_tool.as_ref(), tool.definition) {
        find_condition_matches(&rule.when, tool)
    } else {
        Vec::new()
    }
}

pub fn find_condition_matches(condition: &Condition, tool: &IndexedTool<'_>) -> Vec<Match> {
    match condition {
        Condition::Member { at, matches } => {
            let is_match = pattern::matches_optional(&matches.0, tool.definition.pointer(at));
            Vec::from_iter(is_match.then(|| Match::at(at)))
        }
        Condition::Schema(selector) => find_selected(tool.get_schema(selector.of), selector),
        Condition::PropertyNameNotMatching { scope, regex } => {
            find_nodes(tool.get_schema(SchemaMember::InputSchema), *scope, |node| {
                node.get_property_name()
                    .is_some_and(|name| !regex.0.is_match(name))
            })
        }
        Condition::InvalidSchema {
            of,
            dialect,
            skip_other_dialects,
        } => {
            let declared_uri = tool.definition[of.as_str()].get("$schema");
            if *skip_other_dialects && declared_uri.is_some_and(|uri| !names_dialect(uri, *dialect))
            {
                return Vec::new();
            }
            let violation = tool.find_meta_schema_violation(*of, *dialect);
            Vec::from_iter(violation.map(|violation| {
                Match::at(format!("/{}{}", of.as_str(), violation.pointer))
                    .with_detail(violation.rule.clone())
            }))
        }
        Condition::UnusedDefinition => {
            let schema = tool.get_schema(SchemaMember::InputSchema);
            find_nodes(schema, Scope::Nested, |node| {
                let mut subtree = schema.get_subtree(node).iter();
                node.depth == 1 && node.is_definition() && !subtree.any(|node| schema.is_used(node))
            })
        }
        Condition::NonAsciiText => {
            Vec::from_iter(has_non_ascii_text(tool.definition).then(|| Match::at("")))
        }
        Condition::SchemaBytesOver(limit) => {
            let byte_count = tool.count_input_schema_bytes();
            let describe = || Match::at("/inputSchema").with_detail(format!("{byte_count} bytes"));
            Vec::from_iter((byte_count > *limit).then(describe))
        }
        Condition::InvalidPattern(selector) => {
            let keywords = ["pattern", "patternProperties"];
            find_keyword_errors(tool, selector, &keywords, describe_invalid_pattern)
        }
        Condition::UnresolvedReference(selector) => {
            let root = tool.get_schema(selector.of).get_root();
            find_keyword_errors(tool, selector, &["$ref"], |_, reference| {
                let reference = reference.as_str()?;
                let target = resolve_reference(root?, reference);
                target.is_none().then(|| reference.to_owned())
            })
        }
        Condition::OptionalProperty => {
            let pointers = find_optional_properties(tool.get_schema(SchemaMember::InputSchema));
            pointers.into_iter().map(Match::at).collect()
        }
        Condition::RecursiveSchema => {
            let pointer = find_recursive_schema(tool.get_schema(SchemaMember::InputSchema));
            Vec::from_iter(pointer.map(Match::at))
        }
        Condition::UndeclaredRequired(selector) => {
            find_keyword_errors(tool, selector, &["required"], |schema, required| {
                let mut names = required.as_array()?.iter().filter_map(Value::as_str);
                let name = names.find(|name| schema["properties"].get(name).is_none())?;
                Some(name.to_owned())
            })
        }
        _ => Vec::from_iter(
            find_client_error(condition, tool)
                .map(|error| Match::at(error.pointer).with_detail(error.detail)),
        ),
    }
}

fn names_dialect(uri: &Value, dialect: Dialect) -> bool {
    uri.as_str()
        .is_some_and(|uri| uri.strip_suffix('#').unwrap_or(uri) == dialect.get_uri())
}

fn has_non_ascii_text(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_ascii(),
        Value::Array(items) => items.iter().any(has_non_ascii_text),
        Value::Object(members) => members
            .iter()
            .any(|(key, member)| !key.is_ascii() || has_non_ascii_text(member)),
        _ => false,
    }
}

fn find_nodes<'a>(
    schema: &SchemaIndex<'a>,
    scope: Scope,
    is_match: impl Fn(&SchemaNode<'a>) -> bool,
) -> Vec<Match> {
    let mut list = MatchList::new(schema);
    for node in schema.iter_nodes(scope).filter(|node| is_match(node)) {
        list.push(node, None, None);
    }
    list.matches
}

fn find_selected(schema: &SchemaIndex<'_>, selector: &SchemaSelector) -> Vec<Match> {
    let may_have_keyword = |keywords| {
        let included = selector.keywords.as_ref();
        let excluded = selector.keywords_except.as_ref();
        included.is_none_or(|list| list.may_overlap(keywords))
            && excluded.is_none_or(|list| !list.covers(keywords))
    };
    if !may_have_keyword(schema.keywords) {
        return Vec::new();
    }

    if selector.keywords.is_none() && selector.keywords_except.is_none() {
        return find_nodes(schema, selector.scope, |node| {
            is_selected(schema, node, selector)
        });
    }

    let mut list = MatchList::new(schema);
    for node in schema.iter_nodes(selector.scope) {
        if !may_have_keyword(node.keywords) {
            continue;
        }
        let members = node.value.as_object().into_iter().flatten();
        let mut selected_members = members
            .filter(|(keyword, value)| is_keyword_selected(selector, keyword, value))
            .peekable();
        if selected_members.peek().is_some() && is_selected(schema, node, selector) {
            for (keyword, _) in selected_members {
                list.push(node, Some(keyword), None);
            }
        }
    }
    list.matches
}

fn is_selected<'a>(
    schema: &SchemaIndex<'a>,
    node: &SchemaNode<'a>,
    selector: &SchemaSelector,
) -> bool {
    let is_under = |keywords: &KeywordList| {
        node.get_parent_keyword()
            .is_some_and(|keyword| keywords.contains(keyword))
    };
    node.depth >= selector.min_depth
        && selector.under.as_ref().is_none_or(is_under)
        && matches_if_present(selector.matches.as_ref(), node.value)
        && schema.is_reachable(node, selector)
}

fn is_keyword_selected(selector: &SchemaSelector, keyword: &str, value: &Value) -> bool {
    let included = selector.keywords.as_ref();
    let excluded = selector.keywords_except.as_ref();
    included.is_none_or(|list| list.contains(keyword))
        && excluded.is_none_or(|list| !list.contains(keyword))
        && (!selector.float_value || value.is_f64())
        && matches_if_present(selector.value.as_ref(), value)
}

/// Calls `describe_error` with each selected subschema and the value of each of its `keywords`.
/// Returns a match for each description.
fn find_keyword_errors(
    tool: &IndexedTool<'_>,
    selector: &SchemaSelector,
    keywords: &[&str],
    describe_error: impl Fn(&Value, &Value) -> Option<String>,
) -> Vec<Match> {
    let schema = tool.get_schema(selector.of);
    let mut list = MatchList::new(schema);
    for keyword in keywords {
        let mask = KeywordMask::from_keyword(keyword);
        for node in schema.iter_nodes(selector.scope) {
            if node.keywords.intersects(mask)
                && is_selected(schema, node, selector)
                && let Some(detail) = describe_error(node.value, &node.value[keyword])
            {
                list.push(node, Some(keyword), Some(detail));
            }
        }
    }
    list.matches
}

/// Describes why JavaScript rejects `value`, which is the value of `pattern` or `patternProperties`.
fn describe_invalid_pattern(_schema: &Value, value: &Value) -> Option<String> {
    let describe_error = |source: &String| describe_regex_error(source, "u");
    match value {
        Value::String(source) => describe_error(source),
        Value::Object(schemas_by_source) => schemas_by_source.keys().find_map(describe_error),
        _ => None,
    }
}
