//! Reads several subschemas that apply to the same value as if they were one, and expands
//! references, combinators and conditions into such views.

use std::collections::VecDeque;

use indexmap::IndexSet;
use serde_json::Value;

use crate::schema::resolve_reference;
use crate::transcript::get_array_items;

/// The limit on the branches of one combinator, and on the subschemas in one view.
const MAX_BRANCHES: usize = 32;
/// The limit on the subschemas and branches that one expansion visits.
const MAX_EXPANSION_STEPS: usize = 256;
/// The limit on the properties, required names and `enum` values that are read from a subschema.
const MAX_LISTED_ITEMS: usize = 2000;
/// A longer `enum` does not restrict another `enum` of the same view.
const MAX_INTERSECTED_CHOICES: usize = 64;

/// The conjunction of some subschemas, outermost first.
#[derive(Clone, Debug, Default)]
pub struct SchemaView<'a> {
    parts: Vec<&'a Value>,
}

impl<'a> SchemaView<'a> {
    pub fn new(schema: &'a Value) -> Self {
        Self {
            parts: vec![schema],
        }
    }

    pub fn get_parts(&self) -> &[&'a Value] {
        &self.parts
    }

    /// Returns the strictest value of a limit, or the outermost value of another keyword. Returns
    /// `null` if no subschema has `keyword`.
    pub fn get(&self, keyword: &str) -> &'a Value {
        let mut values = self.iter_values(keyword).filter(|value| !value.is_null());
        let compare = |left: &&Value, right: &&Value| {
            let left = left.as_f64().unwrap_or_default();
            left.total_cmp(&right.as_f64().unwrap_or_default())
        };

        let value = if keyword.starts_with("min") || keyword == "exclusiveMinimum" {
            values.max_by(compare)
        } else if keyword.starts_with("max") || keyword == "exclusiveMaximum" {
            values.min_by(compare)
        } else {
            values.next()
        };
        value.unwrap_or(&Value::Null)
    }

    /// Returns the string value of `keyword`, or an empty string.
    pub fn get_text(&self, keyword: &str) -> &'a str {
        self.get(keyword).as_str().unwrap_or_default()
    }

    /// Returns the types that every subschema allows, with `null` last. The list is empty if the
    /// type is unknown.
    pub fn list_types(&self) -> Vec<&'a str> {
        let mut types: Vec<&str> = Vec::new();
        for declared in self.iter_values("type") {
            let names = get_array_items(declared).iter().take(MAX_BRANCHES);
            let names = names.chain([declared]).filter_map(Value::as_str);
            if types.is_empty() {
                types.extend(names);
                continue;
            }

            let common: Vec<_> = names
                .filter_map(|name| intersect_type(name, &types))
                .collect();
            if !common.is_empty() {
                types = common;
            }
        }

        if types.is_empty() && !self.get("properties").is_null() {
            types.push("object");
        }
        types.sort_by_key(|name| *name == "null");
        types
    }

    /// Returns the first of [`Self::list_types`], or an empty string.
    pub fn get_type(&self) -> &'a str {
        self.list_types().first().copied().unwrap_or_default()
    }

    pub fn has_choices(&self) -> bool {
        self.get_constant().is_some() || !get_array_items(self.get("enum")).is_empty()
    }

    pub fn get_constant(&self) -> Option<&'a Value> {
        self.iter_values("const").next()
    }

    /// Returns the values that `const` and `enum` allow.
    pub fn list_choices(&self) -> Vec<&'a Value> {
        if let Some(constant) = self.get_constant() {
            return vec![constant];
        }

        let mut lists = self.iter_values("enum").map(get_array_items);
        let first_list = lists.next().unwrap_or_default();
        let mut choices: Vec<_> = first_list.iter().take(MAX_LISTED_ITEMS).collect();
        for list in lists.filter(|list| list.len() <= MAX_INTERSECTED_CHOICES) {
            choices.retain(|choice| list.contains(choice));
        }
        choices
    }

    pub fn collect_required_names(&self) -> IndexSet<&'a str> {
        let names = self.iter_values("required").flat_map(get_array_items);
        names
            .take(MAX_LISTED_ITEMS)
            .filter_map(Value::as_str)
            .collect()
    }

    /// Returns the names in `properties`, followed by the other required names.
    pub fn collect_property_names(&self) -> IndexSet<&'a str> {
        let maps = self.iter_values("properties").filter_map(Value::as_object);
        let names = maps.flat_map(|properties| properties.keys());
        let mut names: IndexSet<_> = names.take(MAX_LISTED_ITEMS).map(String::as_str).collect();
        names.extend(self.collect_required_names());
        names
    }

    /// Returns the names that an object must have if it has the member `name`.
    pub fn list_dependent_names(&self, name: &str) -> Vec<&'a str> {
        let maps = self
            .iter_values("dependentRequired")
            .chain(self.iter_values("dependencies"));
        maps.flat_map(|map| get_array_items(&map[name]))
            .take(MAX_BRANCHES)
            .filter_map(Value::as_str)
            .collect()
    }

    /// Returns the unexpanded view of the member `name`.
    pub fn get_property(&self, name: &str) -> Self {
        let parts: Vec<_> = self
            .iter_values("properties")
            .filter_map(|properties| properties.get(name))
            .collect();
        if parts.is_empty() {
            return self.get_map_value();
        }
        Self { parts }
    }

    /// Returns the pattern of the first entry of `patternProperties`.
    pub fn get_map_key_pattern(&self) -> Option<&'a str> {
        let patterns = self.get("patternProperties").as_object()?;
        patterns.keys().next().map(String::as_str)
    }

    /// Returns the unexpanded view of the members that `properties` does not list.
    pub fn get_map_value(&self) -> Self {
        match self.get_map_key_pattern() {
            Some(pattern) => Self::new(&self.get("patternProperties")[pattern]),
            None => Self {
                parts: self.iter_values("additionalProperties").collect(),
            },
        }
    }

    /// Returns how many leading items have their own schema: in `prefixItems`, or in older dialects
    /// in `items`.
    pub fn count_tuple_items(&self) -> usize {
        let lengths = self.parts.iter().map(|part| get_tuple_schemas(part).len());
        lengths.max().unwrap_or(0)
    }

    /// Returns the unexpanded view of the array item at `index`.
    pub fn get_item(&self, index: usize) -> Self {
        let find_item_schema = |part: &&'a Value| {
            let rest_keyword = if part["items"].is_array() {
                "additionalItems"
            } else {
                "items"
            };
            get_tuple_schemas(part)
                .get(index)
                .or_else(|| part.get(rest_keyword))
        };
        Self {
            parts: self.parts.iter().filter_map(find_item_schema).collect(),
        }
    }

    /// Returns up to `max_count` variants. A variant includes the targets of `$ref`, all of
    /// `allOf`, and one branch of each `anyOf`, `oneOf` and `if`. A `false` schema has no variant.
    pub fn list_variants(&self, root: &'a Value, max_count: usize) -> Vec<Self> {
        let mut variants = Vec::new();
        let mut step_count = 0;
        let mut stack = vec![Expansion {
            pending: self.parts.iter().copied().collect(),
            ..Expansion::default()
        }];

        while variants.len() < max_count
            && let Some(mut expansion) = stack.pop()
        {
            step_count += expansion.add_pending_schemas(root);
            if expansion.parts.iter().any(|part| **part == false) {
                continue;
            }

            let is_over_limit = step_count > MAX_EXPANSION_STEPS;
            let branches = expansion.branch_points.pop_front();
            let Some(branch_point) = branches.filter(|_| !is_over_limit) else {
                variants.push(Self {
                    parts: expansion.parts,
                });
                continue;
            };
            for branch in branch_point.list_branches().into_iter().rev() {
                step_count += 1;
                stack.push(Expansion {
                    pending: branch.into(),
                    ..expansion.clone()
                });
            }
        }
        variants
    }

    /// Returns the variant at `index`, or the last one if there are fewer.
    pub fn get_variant(&self, root: &'a Value, index: usize) -> Option<Self> {
        self.list_variants(root, index + 1).pop()
    }

    fn iter_values(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }
}

/// Returns the part of the type `name` that `types` also allows.
fn intersect_type<'a>(name: &'a str, types: &[&str]) -> Option<&'a str> {
    let is_numeric = |name: &str| matches!(name, "integer" | "number");
    if types.contains(&name) {
        return Some(name);
    }
    (is_numeric(name) && types.iter().copied().any(is_numeric)).then_some("integer")
}

fn get_tuple_schemas(schema: &Value) -> &[Value] {
    get_array_items(schema.get("prefixItems").unwrap_or(&schema["items"]))
}

#[derive(Clone, Copy)]
enum BranchPoint<'a> {
    Alternatives(&'a [Value]),
    /// A schema that has `if`.
    Condition(&'a Value),
}

impl<'a> BranchPoint<'a> {
    /// Returns the subschemas of each branch. `null` comes last, and `else` first.
    fn list_branches(self) -> Vec<Vec<&'a Value>> {
        match self {
            Self::Alternatives(schemas) => {
                let mut schemas: Vec<_> = schemas.iter().take(MAX_BRANCHES).collect();
                schemas.sort_by_key(|schema| schema["type"] == "null");
                schemas.into_iter().map(|schema| vec![schema]).collect()
            }
            Self::Condition(schema) => {
                vec![vec![&schema["else"]], vec![&schema["if"], &schema["then"]]]
            }
        }
    }
}

/// A variant that is not complete yet.
#[derive(Clone, Default)]
struct Expansion<'a> {
    parts: Vec<&'a Value>,
    pending: VecDeque<&'a Value>,
    branch_points: VecDeque<BranchPoint<'a>>,
}

impl<'a> Expansion<'a> {
    /// Moves the pending subschemas, and those that they include, to `parts`. Returns their number.
    fn add_pending_schemas(&mut self, root: &'a Value) -> usize {
        let mut count = 0;
        while self.parts.len() < MAX_BRANCHES
            && let Some(schema) = self.pending.pop_front()
        {
            count += 1;
            if self.parts.iter().any(|part| std::ptr::eq(*part, schema)) {
                continue;
            }
            self.parts.push(schema);

            if let Some(reference) = schema["$ref"].as_str() {
                self.pending.extend(resolve_reference(root, reference));
            }
            self.pending
                .extend(get_array_items(&schema["allOf"]).iter().take(MAX_BRANCHES));

            for keyword in ["anyOf", "oneOf"] {
                let schemas = get_array_items(&schema[keyword]);
                if !schemas.is_empty() {
                    self.branch_points
                        .push_back(BranchPoint::Alternatives(schemas));
                }
            }
            if schema.get("if").is_some() {
                self.branch_points.push_back(BranchPoint::Condition(schema));
            }
        }
        count
    }
}
