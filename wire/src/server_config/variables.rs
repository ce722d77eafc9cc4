//! `${NAME}` references to environment variables in configuration values.

use std::path::{Path, PathBuf};

/// `${$}` expands to a dollar sign, so that a value can contain a literal `${`.
const DOLLAR_REFERENCE: &str = "$";
/// The text that expands to `${`.
pub const ESCAPED_OPENING: &str = "${$}{";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the environment variable {name} is not set; set it where mcproof starts")]
pub struct UnsetVariableError {
    pub name: String,
}

/// Replaces `${NAME}`, `${env:NAME}` and `${NAME:-default}` with values from the environment, and
/// `${$}` with `$`.
pub fn expand_variables(text: &str) -> Result<String, UnsetVariableError> {
    let mut expanded = String::new();
    let mut remainder = text;
    while let Some((literal, after_opening)) = remainder.split_once("${")
        && let Some((reference, after_reference)) = after_opening.split_once('}')
    {
        expanded.push_str(literal);
        expanded.push_str(&resolve_reference(reference)?);
        remainder = after_reference;
    }

    Ok(expanded + remainder)
}

/// Returns the value of `reference`, which is the text between `${` and `}`.
pub fn resolve_reference(reference: &str) -> Result<String, UnsetVariableError> {
    let reference = reference.trim_prefix("env:");
    let (name, default) = match reference.split_once(":-") {
        Some((name, default)) => (name, Some(default)),
        None => (reference, None),
    };
    if name == DOLLAR_REFERENCE {
        return Ok("$".into());
    }

    let value = std::env::var(name).ok().or(default.map(String::from));
    value.ok_or_else(|| UnsetVariableError { name: name.into() })
}

pub fn expand_path(path: &Path) -> Result<PathBuf, UnsetVariableError> {
    expand_variables(&path.to_string_lossy()).map(PathBuf::from)
}

/// Returns the text that [`expand_variables`] turns into `literal`.
pub fn escape_references(literal: &str) -> String {
    literal.replace("${", ESCAPED_OPENING)
}

/// Returns the text between the braces of each `${...}` in `text`.
pub fn find_references(text: &str) -> impl Iterator<Item = &str> {
    text.split("${")
        .skip(1)
        .filter_map(|remainder| remainder.split_once('}'))
        .map(|(reference, _)| reference)
}
