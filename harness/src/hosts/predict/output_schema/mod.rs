//! A tool's `outputSchema`, as each validator that hosts use compiles it and applies it. Each
//! validator is compiled at most once for a tool.

mod ajv;
mod ajv_formats;
mod ajv_references;
mod python;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;

use jsonschema::Draft;
use mcproof_wire::support::schema::{BoundedValidator, Deviations, SchemaViolation};
use serde_json::Value;

use crate::hosts::profile::{CompilationErrorKind, OutputValidator};

const SCHEMA_POINTER: &str = "/outputSchema";
const VALIDATOR_COUNT: usize = 5;
/// A longer regular expression is assumed to be valid, since compiling it could exhaust the stack.
const MAX_COMPILED_PATTERN_BYTES: usize = 4096;

/// A location in a definition or in a result that a client rejects.
#[derive(Clone, Debug)]
pub struct Violation {
    pub pointer: String,
    pub detail: String,
}

impl From<SchemaViolation> for Violation {
    fn from(violation: SchemaViolation) -> Self {
        Self {
            pointer: violation.pointer,
            detail: violation.rule,
        }
    }
}

#[derive(Debug)]
pub struct CompilationError {
    pub kind: CompilationErrorKind,
    /// Its pointer leads into the tool's definition.
    pub violation: Violation,
}

impl CompilationError {
    /// `pointer` leads into the `outputSchema`.
    fn new(kind: CompilationErrorKind, pointer: &str, detail: impl Into<String>) -> Self {
        let violation = Violation {
            pointer: format!("{SCHEMA_POINTER}{pointer}"),
            detail: detail.into(),
        };
        Self { kind, violation }
    }
}

/// A standard schema that accepts the values which a host's validator accepts.
struct Translation {
    schema: Value,
    dialect: Draft,
    /// `None` if the schema exceeds the limits of [`BoundedValidator`].
    validator: OnceCell<Option<BoundedValidator>>,
}

impl Translation {
    fn new(schema: Value, dialect: Draft) -> Self {
        Self {
            schema,
            dialect,
            validator: OnceCell::new(),
        }
    }

    fn compile(&self, validator: OutputValidator) -> Option<&BoundedValidator> {
        let is_ajv = matches!(validator, OutputValidator::Ajv | OutputValidator::Ajv2020);
        let deviations = Deviations {
            formats: is_ajv.then_some(ajv_formats::CUSTOM_FORMATS),
            has_inexact_division: is_ajv || validator == OutputValidator::PythonJsonschema,
        };
        let compile = || BoundedValidator::with_deviations(&self.schema, self.dialect, deviations);
        self.validator.get_or_init(|| compile().ok()).as_ref()
    }
}

pub struct OutputSchema<'a> {
    schema: Option<&'a Value>,
    /// Indexed by [`OutputValidator`].
    translations: [OnceCell<Box<Result<Translation, CompilationError>>>; VALIDATOR_COUNT],
}

impl<'a> OutputSchema<'a> {
    pub fn new(definition: &'a Value) -> Self {
        let schema = definition.get("outputSchema");
        Self {
            schema: schema.filter(|schema| schema.is_object()),
            translations: Default::default(),
        }
    }

    fn translate(
        &self,
        validator: OutputValidator,
    ) -> Option<&Result<Translation, CompilationError>> {
        let schema = self.schema?;
        let translate = || match validator {
            OutputValidator::Ajv => ajv::translate_schema(schema, Draft::Draft7),
            OutputValidator::Ajv2020 => ajv::translate_schema(schema, Draft::Draft202012),
            OutputValidator::PythonJsonschema => python::translate_schema(schema),
            OutputValidator::Draft07 => translate_standard_schema(schema, Draft::Draft7),
            OutputValidator::Draft202012 => translate_standard_schema(schema, Draft::Draft202012),
        };
        Some(self.translations[validator as usize].get_or_init(|| Box::new(translate())))
    }

    pub fn find_compilation_error(&self, validator: OutputValidator) -> Option<&CompilationError> {
        self.translate(validator)?.as_ref().err()
    }

    /// Returns the first violation in the `structuredContent` of `result`. There is none if
    /// `validator` cannot compile the schema.
    pub fn find_violation(&self, validator: OutputValidator, result: &Value) -> Option<Violation> {
        let structured = result.get("structuredContent")?;
        let translation = self.translate(validator)?.as_ref().ok()?;
        let violations = translation
            .compile(validator)?
            .find_violations(structured, 1);
        let violation = violations.ok()?.pop()?;
        Some(Violation {
            pointer: format!("/structuredContent{}", violation.pointer),
            detail: violation.rule,
        })
    }
}

/// Validates `schema` against the meta-schema of `dialect`, and removes the dialect that it names.
fn translate_standard_schema(
    schema: &Value,
    dialect: Draft,
) -> Result<Translation, CompilationError> {
    if let Some(violation) = crate::schema::find_meta_schema_violation(schema, dialect) {
        let kind = CompilationErrorKind::Keyword;
        return Err(CompilationError::new(
            kind,
            &violation.pointer,
            violation.rule,
        ));
    }

    let mut members = schema.as_object().cloned().unwrap_or_default();
    members.shift_remove("$schema");
    Ok(Translation::new(members.into(), dialect))
}

/// Describes why JavaScript rejects the regular expression `source` with `flags`.
pub fn describe_regex_error(source: &str, flags: &str) -> Option<String> {
    if source.len() > MAX_COMPILED_PATTERN_BYTES {
        return None;
    }
    let error = regress::Regex::with_flags(source, flags).err()?;
    Some(error.to_string())
}
