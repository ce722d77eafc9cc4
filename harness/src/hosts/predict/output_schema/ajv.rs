//! Compiles a schema as Ajv 8 does with the options of the TypeScript SDK 1.x.
//!
//! Ajv then reads every schema in one dialect, and does not apply the meta-schema. It checks the JSON
//! type of each keyword that it compiles, and compiles only the subschemas that it can reach. Unlike
//! draft-07, it applies `nullable` and the siblings of a `$ref`.

use std::collections::HashMap;

use jsonschema::Draft;
use mcproof_wire::support::pattern::has_type;
use serde_json::{Map, Value, json};

use super::ajv_references::ReferenceResolver;
use super::{CompilationError, Translation, ajv_formats, describe_regex_error};
use crate::hosts::predict::schema_index::append_to_pointer;
use crate::hosts::profile::CompilationErrorKind;
use crate::transcript::get_array_items;

const META_SCHEMA_URI: &str = "http://json-schema.org/draft-07/schema";
const MAX_CYCLE_LENGTH: usize = 16;
const TYPE_NAMES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

/// Returns the JSON types that Ajv allows for the value of `keyword`, or `None` if Ajv ignores the
/// keyword. An empty list allows every value.
fn get_allowed_types(keyword: &str, dialect: Draft) -> Option<&'static [&'static str]> {
    let is_2020 = dialect == Draft::Draft202012;
    Some(match keyword {
        "additionalItems" if is_2020 => return None,
        "items" | "unevaluatedItems" | "unevaluatedProperties" if is_2020 => &["object", "boolean"],
        "prefixItems" if is_2020 => &["array"],
        "dependentRequired" | "dependentSchemas" if is_2020 => &["object"],
        "maxContains" | "minContains" if is_2020 => &["number"],
        "const" | "id" => &[],
        "$ref" | "format" | "pattern" => &["string"],
        "type" => &["string", "array"],
        "nullable" | "uniqueItems" => &["boolean"],
        "maximum" | "minimum" | "exclusiveMaximum" | "exclusiveMinimum" | "multipleOf"
        | "maxLength" | "minLength" | "maxItems" | "minItems" | "maxProperties"
        | "minProperties" => &["number"],
        "required" | "enum" | "allOf" | "anyOf" | "oneOf" => &["array"],
        "properties" | "patternProperties" | "dependencies" => &["object"],
        "items" => &["object", "array", "boolean"],
        "additionalItems"
        | "additionalProperties"
        | "contains"
        | "propertyNames"
        | "not"
        | "if"
        | "then"
        | "else" => &["object", "boolean"],
        _ => return None,
    })
}

/// Returns whether Ajv generates no code for `schema`.
fn is_always_valid(schema: &Value, dialect: Draft) -> bool {
    match schema {
        Value::Object(members) => members
            .keys()
            .all(|key| get_allowed_types(key, dialect).is_none()),
        Value::Bool(false) | Value::Null => false,
        _ => true,
    }
}

/// Converts `value` to a boolean as JavaScript does.
fn is_truthy(value: &Value) -> bool {
    !(value.is_null() || value == false || value == 0 || value == "")
}

pub fn translate_schema(root: &Value, dialect: Draft) -> Result<Translation, CompilationError> {
    let mut translator = Translator {
        dialect,
        resolver: ReferenceResolver::new(root)?,
        pointer: String::new(),
        targets: vec![(String::new(), root)],
        target_indexes: HashMap::from([(std::ptr::from_ref(root), 0)]),
    };

    // Translating one target can add others.
    let mut definitions = Map::new();
    while let Some((pointer, target)) = translator.targets.get(definitions.len()).cloned() {
        translator.pointer = pointer;
        let definition = translator.translate_subschema(target)?;
        definitions.insert(definitions.len().to_string(), definition);
    }

    let schema = Map::from_iter([
        ("allOf".into(), json!([build_reference(0)])),
        ("definitions".into(), definitions.into()),
    ]);
    Ok(Translation::new(schema.into(), dialect))
}

fn build_reference(target_index: usize) -> Value {
    json!({"$ref": format!("#/definitions/{target_index}")})
}

struct Translator<'a> {
    dialect: Draft,
    resolver: ReferenceResolver<'a>,
    /// The location in the schema that is being translated.
    pointer: String,
    /// The root and each subschema that a `$ref` leads to, with its pointer.
    targets: Vec<(String, &'a Value)>,
    target_indexes: HashMap<*const Value, usize>,
}

impl<'a> Translator<'a> {
    fn create_error(&self, kind: CompilationErrorKind, detail: &str) -> CompilationError {
        CompilationError::new(kind, &self.pointer, detail)
    }

    fn create_keyword_error(&self, detail: &str) -> CompilationError {
        self.create_error(CompilationErrorKind::Keyword, detail)
    }

    /// Calls `translate` with `key` appended to the pointer.
    fn enter_member<T>(&mut self, key: &str, translate: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.pointer.len();
        append_to_pointer(&mut self.pointer, key);
        let outcome = translate(self);
        self.pointer.truncate(length);
        outcome
    }

    fn translate_subschema(&mut self, schema: &'a Value) -> Result<Value, CompilationError> {
        if is_always_valid(schema, self.dialect) {
            return Ok(true.into());
        }
        let members = match schema {
            Value::Object(members) => members,
            Value::Null => return Err(self.create_keyword_error("a schema cannot be null")),
            _ => return Ok(false.into()),
        };

        if is_truthy(&schema["$id"]) && !schema["$id"].is_string() {
            return Err(self.create_keyword_error("`$id` must be a string"));
        }

        let mut translated = Map::new();
        for (keyword, value) in members {
            let translation = self.enter_member(keyword, |translator| {
                translator.translate_keyword(schema, keyword, value)
            })?;
            translated.extend(translation.map(|value| (keyword.clone(), value)));
        }

        // Draft-07 ignores the siblings of a `$ref`, so the reference moves into `allOf`.
        let reference = translated.shift_remove("$ref");
        let range = ajv_formats::build_number_constraint(&schema["format"]);
        for constraint in reference.into_iter().chain(range) {
            if let Value::Array(branches) = translated.entry("allOf").or_insert(json!([])) {
                branches.push(constraint);
            }
        }
        Ok(translated.into())
    }

    /// Returns the value that `keyword` has in the translation of `schema`, or `None` to omit it.
    fn translate_keyword(
        &mut self,
        schema: &'a Value,
        keyword: &str,
        value: &'a Value,
    ) -> Result<Option<Value>, CompilationError> {
        let Some(types) = get_allowed_types(keyword, self.dialect) else {
            return Ok(None);
        };
        if !types.is_empty() && !types.iter().any(|name| has_type(value, name)) {
            let detail = format!("the value must have the type {}", types.join(" or "));
            return Err(self.create_keyword_error(&detail));
        }
        if is_ignored(schema, keyword, self.dialect) {
            return Ok(None);
        }

        let translation = match (keyword, value) {
            ("id", _) => return Err(self.create_keyword_error("the keyword must be `$id`")),
            ("enum", Value::Array(values)) if values.is_empty() => {
                return Err(self.create_keyword_error("the list is empty"));
            }
            ("nullable", _) if schema.get("type").is_none() => {
                return Err(self.create_keyword_error("`nullable` requires `type`"));
            }
            ("nullable", _) => return Ok(None),
            ("type", _) => return self.translate_type(schema),
            ("$ref", Value::String(reference)) => self.translate_reference(reference)?,
            ("pattern", Value::String(source)) => {
                self.validate_regex(source)?;
                value.clone()
            }
            ("required", Value::Array(names)) => list_distinct_strings(names.iter()),
            ("allOf" | "anyOf" | "oneOf" | "items" | "prefixItems", Value::Array(schemas)) => {
                self.translate_list(schemas)?
            }
            (
                "properties" | "patternProperties" | "dependencies" | "dependentRequired"
                | "dependentSchemas",
                Value::Object(schemas),
            ) => self.translate_map(keyword, schemas)?,
            _ if types.contains(&"object") => self.translate_subschema(value)?,
            _ => value.clone(),
        };
        Ok(Some(translation))
    }

    fn translate_type(&self, schema: &Value) -> Result<Option<Value>, CompilationError> {
        let mut names = match &schema["type"] {
            Value::Array(names) => names.clone(),
            name if name == "" => Vec::new(),
            name => vec![name.clone()],
        };
        let is_known = |name: &&Value| TYPE_NAMES.iter().any(|known| *name == known);
        if let Some(name) = names.iter().find(|name| !is_known(name)) {
            return Err(self.create_keyword_error(&format!("there is no type {name}")));
        }
        if schema["nullable"] == false && names.iter().any(|name| name == "null") {
            return Err(self.create_keyword_error("`nullable` is false for the type \"null\""));
        }
        if names.is_empty() {
            return Ok(None);
        }

        if schema["nullable"] == true {
            names.push("null".into());
        }
        Ok(Some(match names.as_slice() {
            [name] => name.clone(),
            _ => list_distinct_strings(names.iter()),
        }))
    }

    fn translate_list(&mut self, schemas: &'a [Value]) -> Result<Value, CompilationError> {
        let translations = schemas.iter().enumerate().map(|(index, schema)| {
            self.enter_member(&index.to_string(), |translator| {
                translator.translate_subschema(schema)
            })
        });
        translations.collect()
    }

    fn translate_map(
        &mut self,
        keyword: &str,
        schemas: &'a Map<String, Value>,
    ) -> Result<Value, CompilationError> {
        let mut translated = Map::new();
        for (key, schema) in schemas {
            let translation = self.enter_member(key, |translator| match (keyword, schema) {
                ("dependencies" | "dependentRequired", Value::Array(names)) => {
                    Ok(list_distinct_strings(names.iter()))
                }
                ("patternProperties", _) => {
                    translator.validate_regex(key)?;
                    translator.translate_subschema(schema)
                }
                _ => translator.translate_subschema(schema),
            })?;
            translated.insert(key.clone(), translation);
        }
        Ok(translated.into())
    }

    fn validate_regex(&self, source: &str) -> Result<(), CompilationError> {
        match describe_regex_error(source, "u") {
            Some(detail) => Err(self.create_error(CompilationErrorKind::Pattern, &detail)),
            None => Ok(()),
        }
    }

    fn translate_reference(&mut self, reference: &str) -> Result<Value, CompilationError> {
        if reference.starts_with(META_SCHEMA_URI) {
            return Ok(json!({"type": ["object", "boolean"]}));
        }
        let mut escapes = reference.split('%').skip(1);
        let starts_with_byte = |text: &str| {
            text.get(..2)
                .is_some_and(|digits| u8::from_str_radix(digits, 16).is_ok())
        };
        if !escapes.all(starts_with_byte) {
            return Err(self.create_keyword_error("the reference has invalid percent-encoding"));
        }
        let Some((pointer, target)) = self.resolver.find_target(reference) else {
            return Err(self.create_error(CompilationErrorKind::Reference, reference));
        };

        if self.is_reference_cycle(target) {
            return Err(self.create_keyword_error("the reference leads only to itself"));
        }

        let next_index = self.targets.len();
        let address = std::ptr::from_ref(target);
        let index = *self.target_indexes.entry(address).or_insert(next_index);
        if index == next_index {
            self.targets.push((pointer, target));
        }
        Ok(build_reference(index))
    }

    /// Ajv follows a schema that has only a `$ref` as it resolves a reference, with no limit.
    fn is_reference_cycle(&self, target: &'a Value) -> bool {
        let find_next = |schema: &&'a Value| {
            let mut keywords = schema.as_object()?.keys();
            if keywords.any(|key| key != "$ref" && get_allowed_types(key, self.dialect).is_some()) {
                return None;
            }
            Some(self.resolver.find_target(schema["$ref"].as_str()?)?.1)
        };
        let mut chain = std::iter::successors(Some(target), find_next)
            .skip(1)
            .take(MAX_CYCLE_LENGTH);
        chain.any(|schema| std::ptr::eq(schema, target))
    }
}

/// Returns whether Ajv generates no code for `keyword`, given the rest of `schema`.
fn is_ignored(schema: &Value, keyword: &str, dialect: Draft) -> bool {
    let is_always_valid = |subschema: &Value| is_always_valid(subschema, dialect);
    let constrains = |keyword| {
        schema
            .get(keyword)
            .is_some_and(|value| !is_always_valid(value))
    };
    match keyword {
        "format" => !ajv_formats::is_string_format(&schema[keyword]),
        "additionalItems" => !schema["items"].is_array(),
        "if" => !constrains("then") && !constrains("else"),
        "then" | "else" => schema.get("if").is_none(),
        "anyOf" | "patternProperties" if dialect == Draft::Draft202012 => false,
        "anyOf" => get_array_items(&schema[keyword])
            .iter()
            .any(is_always_valid),
        "allOf" | "items" => schema[keyword].as_array().is_some_and(Vec::is_empty),
        "patternProperties" => {
            let mut schemas = schema[keyword].as_object().into_iter().flatten();
            schemas.all(|(_, schema)| is_always_valid(schema))
                && !constrains("additionalProperties")
        }
        _ => false,
    }
}

fn list_distinct_strings<'a>(values: impl Iterator<Item = &'a Value>) -> Value {
    let mut strings: Vec<_> = values.filter_map(Value::as_str).collect();
    strings.sort_unstable();
    strings.dedup();
    strings.into()
}
