//! Compiles and caches the regular expressions and JSON Schemas of patterns.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use regex::Regex;
use serde_json::Value;

use super::mismatch::{Mismatch, join_path};
use crate::support::schema::{BoundedValidator, SchemaError, SchemaViolation};

/// The number of entries at which a cache is cleared. Each row of a table-driven test may add a
/// different pattern.
const MAX_CACHE_ENTRIES: usize = 1024;
/// The maximum length of a regular expression. Compiling one needs hundreds of times its length in
/// memory.
const MAX_REGEX_BYTES: usize = 64 * 1024;

fn get_or_compile<T: Clone>(
    cache: &mut HashMap<String, T>,
    source: &str,
    compile: impl FnOnce() -> T,
) -> T {
    if let Some(cached) = cache.get(source) {
        return cached.clone();
    }
    if cache.len() >= MAX_CACHE_ENTRIES {
        cache.clear();
    }
    cache.entry(source.into()).or_insert_with(compile).clone()
}

pub fn compile_regex(source: &str) -> Option<Rc<Regex>> {
    thread_local!(static CACHE: RefCell<HashMap<String, Option<Rc<Regex>>>> = RefCell::default());
    if source.len() > MAX_REGEX_BYTES {
        return None;
    }
    CACHE.with_borrow_mut(|cache| {
        get_or_compile(cache, source, || Regex::new(source).ok().map(Rc::new))
    })
}

/// Compiles `schema`. References outside the schema are not followed.
pub fn compile_schema(schema: &Value) -> Result<Rc<BoundedValidator>, SchemaError> {
    thread_local!(static CACHE: RefCell<HashMap<String, Result<Rc<BoundedValidator>, SchemaError>>> = RefCell::default());
    let compile = || BoundedValidator::new(schema).map(Rc::new);
    CACHE.with_borrow_mut(|cache| get_or_compile(cache, &schema.to_string(), compile))
}

/// Applies the `$schema` operator: validates `value` against `schema`.
pub fn check_schema(schema: &Value, value: &Value) -> Result<(), Mismatch> {
    let validator = compile_schema(schema)
        .map_err(|error| Mismatch::new(format!("a valid schema ({error})"), Some(schema)))?;
    let violations = validator
        .find_violations(value, 1)
        .map_err(|error| Mismatch::new(format!("a validation result, but {error}"), Some(value)))?;
    let Some(SchemaViolation {
        pointer,
        rule,
        observed,
    }) = violations.into_iter().next()
    else {
        return Ok(());
    };

    Err(Mismatch {
        path: convert_pointer_to_path(&pointer),
        expected: format!("what the schema allows ({rule})"),
        observed,
    })
}

/// Converts a JSON pointer such as `/content/0` to a path such as `content[0]`.
fn convert_pointer_to_path(pointer: &str) -> String {
    let mut path = String::new();
    for key in pointer.split('/').skip(1) {
        path = match key.parse::<usize>() {
            Ok(index) => format!("{path}[{index}]"),
            Err(_) => join_path(&path, key),
        };
    }
    path
}
