//! Compiles a schema as the Python SDK does with the `jsonschema` package.
//!
//! The package applies the meta-schema, and compiles each regular expression with Python's `re`. It
//! resolves a `$ref` only when a value reaches it.

use std::collections::HashSet;
use std::sync::LazyLock;

use jsonschema::Draft;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::{
    CompilationError, SCHEMA_POINTER, Translation, describe_regex_error, translate_standard_schema,
};
use crate::hosts::predict::schema_index::SchemaIndex;
use crate::hosts::profile::{CompilationErrorKind, SchemaMember, Scope};
use crate::schema::resolve_reference;

/// The ASCII letters that can follow a backslash in Python 3.11.
const ESCAPE_LETTERS: &str = "AbBdDsSwWZafnrtvxuUN";

static ESCAPE: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"(?s)\\([ux]\{|.)"));
/// JavaScript's named groups, flags after the start, and a range that starts at a class such as `\w`.
static UNSUPPORTED_SYNTAX: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"\(\?<[^=!]|[^)]\(\?[aimsux]+\)|\[[^\]]*\\d-[^\]]"));
/// The start of each kind of group that only Python has.
static PYTHON_GROUP: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"\(\?(P<\w+>|P=|>|#|\(\w+\)|[aimsux-]+:?)"));
static POSSESSIVE_QUANTIFIER: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"([*+?}])\+"));

fn compile_regex(source: &str) -> Regex {
    Regex::new(source).expect("the regular expression is valid")
}

/// The package recognizes only the exact URI of a dialect.
fn detect_dialect(schema: &Value) -> Draft {
    let uri = schema["$schema"].as_str().unwrap_or_default();
    match uri.trim_end_matches('#') {
        "http://json-schema.org/draft-04/schema" => Draft::Draft4,
        "http://json-schema.org/draft-06/schema" => Draft::Draft6,
        "http://json-schema.org/draft-07/schema" => Draft::Draft7,
        "https://json-schema.org/draft/2019-09/schema" => Draft::Draft201909,
        _ => Draft::Draft202012,
    }
}

pub fn translate_schema(schema: &Value) -> Result<Translation, CompilationError> {
    let mut translation = translate_standard_schema(schema, detect_dialect(schema))?;
    let definition = json!({"outputSchema": schema});
    let index = SchemaIndex::new(&definition, SchemaMember::OutputSchema);
    let iter_subschemas = || index.iter_nodes(Scope::Any).map(|node| node.value);
    let has_identifiers = iter_subschemas().any(|subschema| subschema.get("$id").is_some());
    let anchors: HashSet<_> = iter_subschemas()
        .flat_map(|subschema| [&subschema["$anchor"], &subschema["$dynamicAnchor"]])
        .filter_map(Value::as_str)
        .collect();

    for node in index.iter_nodes(Scope::Any) {
        let build_pointer = || index.build_pointer(node).split_off(SCHEMA_POINTER.len());
        if let Some((keyword, detail)) = find_invalid_regex(node.value) {
            let pointer = format!("{}/{keyword}", build_pointer());
            let kind = CompilationErrorKind::Pattern;
            return Err(CompilationError::new(kind, &pointer, detail));
        }

        // The translation has neither Python's own syntax nor its Unicode `\w`, so it omits such a
        // pattern.
        if let Some(source) = node.value["pattern"].as_str()
            && (source.contains(r"\w") || describe_regex_error(source, "u").is_some())
            && let Some(Value::Object(members)) = translation.schema.pointer_mut(&build_pointer())
        {
            members.shift_remove("pattern");
        }

        // Unlike the Rust validator, the package ignores this keyword in the newer dialects.
        if matches!(translation.dialect, Draft::Draft201909 | Draft::Draft202012)
            && node.value.get("dependencies").is_some()
            && let Some(Value::Object(members)) = translation.schema.pointer_mut(&build_pointer())
        {
            members.shift_remove("dependencies");
        }

        // Every value that reaches an unresolved reference fails.
        if let Some(reference) = node.value["$ref"].as_str()
            && !has_identifiers
            && is_unresolved(schema, &anchors, reference)
            && let Some(subschema) = translation.schema.pointer_mut(&build_pointer())
        {
            *subschema = json!({"not": {}});
        }
    }
    Ok(translation)
}

fn is_unresolved(root: &Value, anchors: &HashSet<&str>, reference: &str) -> bool {
    match reference.strip_prefix('#') {
        Some(fragment) => {
            !anchors.contains(fragment) && resolve_reference(root, reference).is_none()
        }
        None => !reference.contains("://json-schema.org/"),
    }
}

/// Returns the keyword of `schema` that has a regular expression which Python rejects, and why.
fn find_invalid_regex(schema: &Value) -> Option<(&'static str, String)> {
    if let Some(detail) = schema["pattern"].as_str().and_then(describe_python_error) {
        return Some(("pattern", detail));
    }
    let mut sources = schema["patternProperties"].as_object()?.keys();
    let detail = sources.find_map(|source| describe_python_error(source))?;
    Some(("patternProperties", detail))
}

/// Describes why Python's `re` rejects `source`. It finds the differences from JavaScript that
/// schemas commonly have, and leaves the shared syntax to JavaScript's parser.
fn describe_python_error(source: &str) -> Option<String> {
    let is_unknown_escape = |escape: &&str| {
        let mut characters = escape[1..].chars();
        characters.any(|character| character.is_ascii_alphabetic())
            && !ESCAPE_LETTERS.contains(&escape[1..])
    };
    let mut escapes = ESCAPE.find_iter(source).map(|escape| escape.as_str());
    if let Some(escape) = escapes.find(is_unknown_escape) {
        return Some(format!("Python has no escape `{escape}`"));
    }

    // After this, each bracket and each quantifier is syntax, and `\d` stands for every class.
    let normalized = ESCAPE.replace_all(source, |captures: &Captures<'_>| {
        match captures[1].chars().next().unwrap_or_default() {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => r"\d".to_owned(),
            symbol if symbol.is_ascii_punctuation() => format!(r"\x{:02x}", symbol as u32),
            _ => captures[0].to_owned(),
        }
    });
    if UNSUPPORTED_SYNTAX.is_match(&normalized) {
        return Some("Python does not have this syntax".into());
    }

    // In Python, a `]` at the start of a class is one of its members.
    let normalized = normalized.replace("[]", r"[\x5d").replace("[^]", r"[^\x5d");
    let normalized = PYTHON_GROUP.replace_all(&normalized, "(?:");
    describe_regex_error(&POSSESSIVE_QUANTIFIER.replace_all(&normalized, "$1"), "")
}
