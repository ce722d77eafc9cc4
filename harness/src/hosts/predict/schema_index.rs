//! A flat list of the subschemas of one schema. It is built once, and every rule of every host
//! searches it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::Value;

use crate::hosts::keywords::{KeywordList, KeywordMask};
use crate::hosts::profile::{SchemaMember, SchemaSelector, Scope};
use crate::schema::resolve_reference;

static DEFINITION_KEYWORDS: LazyLock<KeywordMask> = LazyLock::new(|| {
    let mut keywords = KeywordMask::from_keyword("$defs");
    keywords |= KeywordMask::from_keyword("definitions");
    keywords
});

pub struct SchemaIndex<'a> {
    pub member: SchemaMember,
    /// In depth-first order, so the root is first. Empty if the tool has no such schema.
    nodes: Vec<SchemaNode<'a>>,
    /// The keywords of all nodes.
    pub keywords: KeywordMask,
    /// The results of [`Self::find_used_nodes`], by the mask of its argument.
    used_nodes: RefCell<HashMap<Option<KeywordMask>, Vec<bool>>>,
}

/// A value in a position that requires a schema. It may be of any JSON type.
pub struct SchemaNode<'a> {
    pub value: &'a Value,
    pub keywords: KeywordMask,
    index: usize,
    /// The index after the node's last descendant.
    end_index: usize,
    /// `None` for the root.
    edge: Option<Edge<'a>>,
    /// The keywords on the path from the root to the node.
    path_keywords: KeywordMask,
    /// The number of ancestors.
    pub depth: usize,
    /// The total length of the keywords and names on the path from the root to the node.
    pub path_bytes: usize,
}

/// The position of a node in its parent.
#[derive(Clone, Copy)]
struct Edge<'a> {
    parent_index: usize,
    keyword: &'a str,
    key: ChildKey<'a>,
}

#[derive(Clone, Copy)]
enum ChildKey<'a> {
    /// The keyword's value is the subschema.
    None,
    Name(&'a str),
    Index(usize),
}

impl Edge<'_> {
    fn count_bytes(&self) -> usize {
        match self.key {
            ChildKey::Name(name) => self.keyword.len() + name.len(),
            ChildKey::None | ChildKey::Index(_) => self.keyword.len(),
        }
    }
}

impl<'a> SchemaNode<'a> {
    /// Returns the node's name in its parent's `properties`, if it is there.
    pub fn get_property_name(&self) -> Option<&'a str> {
        match self.edge? {
            Edge {
                keyword: "properties",
                key: ChildKey::Name(name),
                ..
            } => Some(name),
            _ => None,
        }
    }

    /// Returns the keyword of the parent that holds the node. The root has none.
    pub fn get_parent_keyword(&self) -> Option<&'a str> {
        self.edge.map(|edge| edge.keyword)
    }

    /// Returns whether the path from the root has only `keywords`. `None` allows every keyword.
    fn is_reached_through(&self, keywords: Option<&KeywordList>) -> bool {
        keywords.is_none_or(|keywords| keywords.covers(self.path_keywords))
    }

    pub fn is_in_scope(&self, scope: Scope) -> bool {
        match (scope, self.edge) {
            (Scope::Any, _) | (Scope::Root, None) | (Scope::Nested, Some(_)) => true,
            (Scope::TopLevel, Some(edge)) => edge.parent_index == 0 && edge.keyword == "properties",
            _ => false,
        }
    }

    pub fn is_definition(&self) -> bool {
        self.edge
            .is_some_and(|edge| matches!(edge.keyword, "$defs" | "definitions"))
    }
}

impl<'a> SchemaIndex<'a> {
    pub fn new(definition: &'a Value, member: SchemaMember) -> Self {
        let mut index = Self {
            member,
            nodes: Vec::new(),
            keywords: KeywordMask::default(),
            used_nodes: RefCell::default(),
        };
        if let Some(schema) = definition.get(member.as_str()) {
            index.add_node(schema, None, KeywordMask::default());
        }
        index
    }

    fn add_node(&mut self, value: &'a Value, edge: Option<Edge<'a>>, path_keywords: KeywordMask) {
        let (depth, path_bytes) = edge.map_or((0, 0), |edge| {
            let parent = &self.nodes[edge.parent_index];
            (parent.depth + 1, parent.path_bytes + edge.count_bytes())
        });
        let index = self.nodes.len();
        self.nodes.push(SchemaNode {
            value,
            keywords: KeywordMask::default(),
            index,
            end_index: index + 1,
            edge,
            path_keywords,
            depth,
            path_bytes,
        });

        for (keyword, keyword_value) in value.as_object().into_iter().flatten() {
            let keyword_mask = KeywordMask::from_keyword(keyword);
            self.nodes[index].keywords |= keyword_mask;
            self.keywords |= keyword_mask;

            let mut child_path_keywords = path_keywords;
            child_path_keywords |= keyword_mask;
            visit_children(keyword, keyword_value, |key, child| {
                let edge = Edge {
                    parent_index: index,
                    keyword,
                    key,
                };
                self.add_node(child, Some(edge), child_path_keywords);
            });
        }
        self.nodes[index].end_index = self.nodes.len();
    }

    pub fn get_root(&self) -> Option<&'a Value> {
        self.nodes.first().map(|node| node.value)
    }

    pub fn iter_nodes(&self, scope: Scope) -> impl Iterator<Item = &SchemaNode<'a>> {
        let node_count = if scope == Scope::Root { 1 } else { usize::MAX };
        let nodes = self.nodes.iter().take(node_count);
        nodes.filter(move |node| node.is_in_scope(scope))
    }

    /// Returns whether the host of `selector` reads `node`.
    pub fn is_reachable(&self, node: &SchemaNode<'a>, selector: &SchemaSelector) -> bool {
        let through = selector.through.as_ref();
        let is_skipped =
            || selector.skip_unused_definitions && !self.is_used_through(node, through);
        node.is_reached_through(through) && !is_skipped()
    }

    /// Returns whether `node` is outside all definitions, or a `$ref` leads to it.
    pub fn is_used(&self, node: &SchemaNode<'a>) -> bool {
        self.is_used_through(node, None)
    }

    fn is_used_through(&self, node: &SchemaNode<'a>, through: Option<&KeywordList>) -> bool {
        if !node.path_keywords.intersects(*DEFINITION_KEYWORDS) {
            return true;
        }
        let mut cache = self.used_nodes.borrow_mut();
        let entry = cache.entry(through.map(KeywordList::get_mask));
        entry.or_insert_with(|| self.find_used_nodes(through))[node.index]
    }

    /// Returns all nodes in depth-first order.
    pub fn get_nodes(&self) -> &[SchemaNode<'a>] {
        &self.nodes
    }

    /// Returns `node` and then its descendants.
    pub fn get_subtree(&self, node: &SchemaNode<'a>) -> &[SchemaNode<'a>] {
        &self.nodes[node.index..node.end_index]
    }

    /// Returns, for each node, the index of the node that its `$ref` leads to.
    pub fn find_reference_targets(&self) -> Vec<Option<usize>> {
        let indexes_by_address: HashMap<_, _> = self
            .nodes
            .iter()
            .map(|node| (std::ptr::from_ref(node.value), node.index))
            .collect();
        let find_target_index = |node: &SchemaNode<'a>| {
            let target = resolve_reference(self.get_root()?, node.value["$ref"].as_str()?)?;
            indexes_by_address.get(&std::ptr::from_ref(target)).copied()
        };
        self.nodes.iter().map(find_target_index).collect()
    }

    /// Returns, for each node, whether it is outside all definitions or a `$ref` leads to it. A
    /// `$ref` outside the definitions counts only if the root reaches it `through` these keywords.
    fn find_used_nodes(&self, through: Option<&KeywordList>) -> Vec<bool> {
        let reference_targets = self.find_reference_targets();
        let mut used_nodes = vec![false; self.nodes.len()];
        let mut pending_indexes = vec![0];
        while let Some(start_index) = pending_indexes.pop() {
            let mut index = start_index;
            while index < self.nodes[start_index].end_index {
                let node = &self.nodes[index];
                if used_nodes[index] || (index != start_index && node.is_definition()) {
                    index = node.end_index;
                    continue;
                }
                used_nodes[index] = true;
                if start_index != 0 || node.is_reached_through(through) {
                    pending_indexes.extend(reference_targets[index]);
                }
                index += 1;
            }
        }
        used_nodes
    }

    /// Returns the JSON pointer of `node` in the tool's definition.
    pub fn build_pointer(&self, node: &SchemaNode<'a>) -> String {
        let Some(edge) = node.edge else {
            return format!("/{}", self.member.as_str());
        };
        let mut pointer = self.build_pointer(&self.nodes[edge.parent_index]);
        append_to_pointer(&mut pointer, edge.keyword);
        match edge.key {
            ChildKey::None => {}
            ChildKey::Name(name) => append_to_pointer(&mut pointer, name),
            ChildKey::Index(index) => append_to_pointer(&mut pointer, &index.to_string()),
        }
        pointer
    }
}

/// Calls `visit` for each subschema in `value`, which is the value of `keyword`.
fn visit_children<'a>(
    keyword: &str,
    value: &'a Value,
    mut visit: impl FnMut(ChildKey<'a>, &'a Value),
) {
    match (keyword, value) {
        (
            "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas",
            Value::Object(children),
        ) => {
            for (name, child) in children {
                visit(ChildKey::Name(name), child);
            }
        }
        ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(children)) => {
            for (index, child) in children.iter().enumerate() {
                visit(ChildKey::Index(index), child);
            }
        }
        (
            "items"
            | "additionalItems"
            | "unevaluatedItems"
            | "contains"
            | "additionalProperties"
            | "unevaluatedProperties"
            | "propertyNames"
            | "not"
            | "if"
            | "then"
            | "else",
            _,
        ) => visit(ChildKey::None, value),
        _ => {}
    }
}

/// Appends `key` to a JSON pointer, escaped as RFC 6901 requires.
pub fn append_to_pointer(pointer: &mut String, key: &str) {
    pointer.push('/');
    if key.contains(['~', '/']) {
        pointer.push_str(&key.replace('~', "~0").replace('/', "~1"));
    } else {
        pointer.push_str(key);
    }
}
