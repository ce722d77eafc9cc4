//! Validates the JSON Schemas that servers publish, and validates values against them.
//!
//! A reference to anything outside the schema itself is never followed.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use jsonschema::Draft;
use jsonschema::error::ValidationErrorKind;
use mcproof_wire::Revision;
use mcproof_wire::support::pattern::Mismatch;
use mcproof_wire::support::schema::{
    BoundedValidator, LimitExceeded, MAX_PATTERNS, SchemaError, SchemaViolation,
};
use serde_json::Value;

/// The limit on the total JSON text of the cached schemas. Compiled schemas take many times as much
/// memory.
const MAX_CACHED_BYTES: usize = 1 << 20;

/// Each supported dialect, with the part of a `$schema` URI that identifies it.
const DIALECTS: [(&str, Draft); 5] = [
    ("2020-12", Draft::Draft202012),
    ("2019-09", Draft::Draft201909),
    ("draft-07", Draft::Draft7),
    ("draft-06", Draft::Draft6),
    ("draft-04", Draft::Draft4),
];

/// Returns the dialects that `schema` may be written in, most likely first, or none if it names an
/// unknown dialect.
fn list_dialects(schema: &Value, revision: Revision) -> Vec<Draft> {
    match schema["$schema"].as_str() {
        Some(uri) => DIALECTS
            .into_iter()
            .filter(|(name, _)| uri.contains(name))
            .map(|(_, draft)| draft)
            .collect(),
        None if revision.get_features().default_dialect => vec![Draft::Draft202012],
        None => vec![Draft::Draft202012, Draft::Draft7, Draft::Draft4],
    }
}

/// Returns why `schema` is invalid. Returns `None` if it is valid in a possible dialect, or its
/// dialect is unknown.
pub fn find_schema_error(schema: &Value, revision: Revision) -> Option<Mismatch> {
    let mut first_violation = None;
    for draft in list_dialects(schema, revision) {
        let violation = find_meta_schema_violation(schema, draft)?;
        first_violation.get_or_insert(violation);
    }
    first_violation.map(|violation| to_mismatch("valid JSON Schema", violation))
}

/// Returns the first way in which `schema` violates the meta-schema of `draft`.
pub fn find_meta_schema_violation(schema: &Value, draft: Draft) -> Option<SchemaViolation> {
    let outcome = match draft {
        Draft::Draft4 => jsonschema::draft4::meta::validate(schema),
        Draft::Draft6 => jsonschema::draft6::meta::validate(schema),
        Draft::Draft7 => jsonschema::draft7::meta::validate(schema),
        Draft::Draft201909 => jsonschema::draft201909::meta::validate(schema),
        _ => jsonschema::draft202012::meta::validate(schema),
    };
    let error = outcome.err()?;

    // A format is only an annotation, and validators disagree on the syntax of regular expressions.
    if matches!(error.kind(), ValidationErrorKind::Format { .. }) {
        return None;
    }

    let mut violation = SchemaViolation::from_error(&error);
    // For an unknown `type`, the meta-schema reports only that no alternative of `anyOf` matches.
    if violation.pointer.ends_with("/type")
        && matches!(error.kind(), ValidationErrorKind::AnyOf { .. })
    {
        violation.rule =
            "the types are object, array, string, number, integer, boolean and null".into();
    }
    Some(violation)
}

/// A schema that can validate values.
#[derive(Clone)]
pub struct CompiledSchema {
    /// An error if the schema is too complex to compile. Every validation then returns that error.
    validator: Result<Rc<BoundedValidator>, LimitExceeded>,
}

#[derive(PartialEq, Eq, Hash)]
struct CacheKey {
    schema_text: String,
    /// The revision specifies a default dialect, which changes how the schema is compiled.
    has_default_dialect: bool,
}

#[derive(Default)]
struct SchemaCache {
    entries: HashMap<CacheKey, Option<CompiledSchema>>,
    text_bytes: usize,
    pattern_count: usize,
}

impl SchemaCache {
    fn get_or_compile(&mut self, schema: &Value, revision: Revision) -> Option<CompiledSchema> {
        let key = CacheKey {
            schema_text: schema.to_string(),
            has_default_dialect: revision.get_features().default_dialect,
        };
        if let Some(cached) = self.entries.get(&key) {
            return cached.clone();
        }
        if self.text_bytes > MAX_CACHED_BYTES || self.pattern_count > MAX_PATTERNS {
            *self = Self::default();
        }

        let compiled = list_dialects(schema, revision)
            .into_iter()
            .find_map(|draft| CompiledSchema::compile(schema, draft));
        self.text_bytes += key.schema_text.len();
        if let Some(CompiledSchema {
            validator: Ok(validator),
        }) = &compiled
        {
            self.pattern_count += validator.pattern_count;
        }
        self.entries.insert(key, compiled.clone());
        compiled
    }
}

impl CompiledSchema {
    /// Returns `None` if `schema` is invalid, or refers to something outside itself.
    pub fn new(schema: &Value, revision: Revision) -> Option<Self> {
        thread_local! {
            // A server lists the same schemas again on every connection.
            static CACHE: RefCell<SchemaCache> = RefCell::default();
        }
        CACHE.with_borrow_mut(|cache| cache.get_or_compile(schema, revision))
    }

    fn compile(schema: &Value, draft: Draft) -> Option<Self> {
        match BoundedValidator::with_dialect(schema, draft) {
            Ok(validator) => Some(Self {
                validator: Ok(Rc::new(validator)),
            }),
            Err(SchemaError::LimitExceeded) => Some(Self {
                validator: Err(LimitExceeded),
            }),
            Err(SchemaError::Invalid(_)) => None,
        }
    }

    pub fn accepts(&self, value: &Value) -> Result<bool, LimitExceeded> {
        self.validator.clone()?.is_valid(value)
    }

    /// Returns the first violation in `value`. Returns `None` if there is none, or if a limit is
    /// exceeded.
    pub fn find_violation(&self, value: &Value) -> Option<SchemaViolation> {
        self.validator
            .as_ref()
            .ok()?
            .find_violations(value, 1)
            .ok()?
            .pop()
    }

    /// Returns the first violation in `value`, in the form of a pattern mismatch.
    pub fn find_mismatch(&self, value: &Value) -> Result<Option<Mismatch>, LimitExceeded> {
        let violation = self.validator.clone()?.find_violations(value, 1)?.pop();
        Ok(violation.map(|violation| to_mismatch("what the schema allows", violation)))
    }
}

fn to_mismatch(
    expectation: &str,
    SchemaViolation {
        pointer,
        rule,
        observed,
    }: SchemaViolation,
) -> Mismatch {
    Mismatch {
        path: pointer,
        expected: format!("{expectation} ({rule})"),
        observed,
    }
}

/// Calls `visit` for `schema` and each of its subschemas, with a JSON pointer that starts with
/// `path`.
pub fn walk_schema<'a>(schema: &'a Value, path: &str, visit: &mut impl FnMut(&str, &'a Value)) {
    let Value::Object(keywords) = schema else {
        return;
    };
    visit(path, schema);
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("const" | "default" | "enum" | "examples", _) => {}
            (
                "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas",
                Value::Object(subschemas),
            ) => {
                for (name, subschema) in subschemas {
                    walk_schema(subschema, &format!("{path}/{keyword}/{name}"), visit);
                }
            }
            (_, Value::Array(schemas)) => {
                for (index, schema) in schemas
                    .iter()
                    .enumerate()
                    .filter(|(_, schema)| schema.is_object())
                {
                    walk_schema(schema, &format!("{path}/{keyword}/{index}"), visit);
                }
            }
            (_, Value::Object(_)) if !keyword.starts_with("x-") => {
                walk_schema(value, &format!("{path}/{keyword}"), visit)
            }
            _ => {}
        }
    }
}

/// Returns the part of `root` that `reference`, a `$ref` of the form `#/...`, points to.
pub fn resolve_reference<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?)
        .decode_utf8()
        .ok()?;
    root.pointer(&pointer)
}
