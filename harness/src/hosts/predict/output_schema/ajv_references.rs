//! Resolves a `$ref` as Ajv does: by a JSON pointer, an `$id` or an anchor.

use std::collections::HashMap;

use serde_json::Value;

use super::CompilationError;
use crate::hosts::predict::schema_index::append_to_pointer;
use crate::hosts::profile::CompilationErrorKind;
use crate::schema::resolve_reference;
use crate::transcript::get_array_items;

/// The value of each of these keywords is data, in which `$id` is an ordinary key.
const DATA_KEYWORDS: [&str; 4] = ["const", "default", "enum", "examples"];

pub struct ReferenceResolver<'a> {
    root: &'a Value,
    /// The location of each subschema that has an `$id` or an anchor.
    pointers_by_identifier: HashMap<String, String>,
}

impl<'a> ReferenceResolver<'a> {
    /// Ajv registers every identifier before it compiles anything, even in an unused definition.
    pub fn new(root: &'a Value) -> Result<Self, CompilationError> {
        let mut resolver = Self {
            root,
            pointers_by_identifier: HashMap::new(),
        };
        resolver.register_identifiers(root, &mut String::new())?;
        Ok(resolver)
    }

    /// `pointer` is the location of `value`.
    fn register_identifiers(
        &mut self,
        value: &Value,
        pointer: &mut String,
    ) -> Result<(), CompilationError> {
        let mut register_child = |resolver: &mut Self, key: &str, child: &Value| {
            if !child.is_object() && !child.is_array() {
                return Ok(());
            }
            let length = pointer.len();
            append_to_pointer(pointer, key);
            resolver.register_identifiers(child, pointer)?;
            pointer.truncate(length);
            Ok(())
        };
        for (key, child) in value.as_object().into_iter().flatten() {
            if !DATA_KEYWORDS.contains(&key.as_str()) {
                register_child(self, key, child)?;
            }
        }
        for (index, child) in get_array_items(value).iter().enumerate() {
            register_child(self, &index.to_string(), child)?;
        }

        if let Some(identifier) = value["$id"].as_str() {
            self.register(get_last_segment(identifier), pointer)?;
        }
        for keyword in ["$anchor", "$dynamicAnchor"] {
            // Ajv does not read an anchor at the root.
            let Some(anchor) = value[keyword].as_str().filter(|_| !pointer.is_empty()) else {
                continue;
            };
            if !is_valid_anchor(anchor) {
                let kind = CompilationErrorKind::Keyword;
                let detail = format!("`{keyword}` is not a valid name");
                return Err(CompilationError::new(kind, pointer, detail));
            }
            self.register(&format!("#{anchor}"), pointer)?;
        }
        Ok(())
    }

    fn register(&mut self, identifier: &str, pointer: &str) -> Result<(), CompilationError> {
        let pointers = &mut self.pointers_by_identifier;
        let Some(other_pointer) = pointers.insert(identifier.into(), pointer.into()) else {
            return Ok(());
        };

        // Different identifiers can have the same last segment.
        let get_identifier = |pointer: &str| self.root.pointer(pointer)?.get("$id");
        if identifier.is_empty() || get_identifier(pointer) != get_identifier(&other_pointer) {
            return Ok(());
        }
        let detail = format!("two subschemas have the identifier `{identifier}`");
        let kind = CompilationErrorKind::Reference;
        Err(CompilationError::new(kind, pointer, detail))
    }

    /// Returns the subschema that `reference` leads to, after its pointer.
    pub fn find_target(&self, reference: &str) -> Option<(String, &'a Value)> {
        let (base, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = if fragment == "/" { "" } else { fragment };

        let is_anchor = !fragment.is_empty() && !fragment.starts_with('/');
        if is_anchor {
            let pointer = self.pointers_by_identifier.get(&format!("#{fragment}"))?;
            return Some((pointer.clone(), self.root.pointer(pointer)?));
        }

        let base_pointer = match base {
            "" => "",
            _ => self.pointers_by_identifier.get(get_last_segment(base))?,
        };
        let target = resolve_reference(self.root.pointer(base_pointer)?, &format!("#{fragment}"))?;
        Some((format!("{base_pointer}{fragment}"), target))
    }
}

fn is_valid_anchor(anchor: &str) -> bool {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    anchor.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && anchor.bytes().all(is_name_byte)
}

/// Identifiers are compared by their last path segment, which stands in for resolving relative URIs.
fn get_last_segment(identifier: &str) -> &str {
    let identifier = identifier.trim_end_matches('#');
    if identifier.starts_with('#') {
        return identifier;
    }
    identifier.rsplit('/').next().unwrap_or(identifier)
}
