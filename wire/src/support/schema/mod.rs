//! Validates values against a peer's JSON Schema, with limits on the work. References outside the
//! schema are not followed.
//!
//! The `jsonschema` crate has no such limits, so it reads each value through [`metered`], which
//! counts the accesses.

mod deviations;
mod metered;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternOptions, ValidationError, Validator};
use serde_json::Value;

pub use self::deviations::{CustomFormat, Deviations};
pub use self::metered::LimitExceeded;
use self::metered::{Metered, Node, run_with_limits};
use super::text::format_value;

/// The limit on accesses to the value, for deciding whether it is valid.
const MAX_STEPS: u64 = 50_000_000;
/// The limit on accesses for locating a violation. It is lower, because the validator then
/// allocates for each access.
const MAX_STEPS_TO_LOCATE_VIOLATION: u64 = 200_000;
/// The maximum number of JSON values in a schema. Compilation cannot be aborted, so the size is
/// checked before it.
const MAX_SCHEMA_VALUES: usize = 200_000;
/// These keywords pass a value to a subschema without accessing it, so their recursion is not
/// counted.
const DELEGATING_KEYWORDS: [&str; 10] = [
    "$ref",
    "$dynamicRef",
    "$recursiveRef",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];
/// The maximum number of objects in a schema that have one of [`DELEGATING_KEYWORDS`].
const MAX_DELEGATIONS: usize = 4000;
pub const MAX_PATTERNS: usize = 256;
const MAX_PATTERN_BYTES: usize = 512 * 1024;
const MAX_BACKTRACKS: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SchemaError {
    /// Holds the message of the `jsonschema` crate.
    #[error("{0}")]
    Invalid(String),
    #[error("{}", LimitExceeded)]
    LimitExceeded,
}

/// One way in which a value violates a schema.
#[derive(Debug)]
pub struct SchemaViolation {
    /// A JSON pointer into the value.
    pub pointer: String,
    /// A description of the violation, with the words "the value" in place of the value.
    pub rule: String,
    /// The invalid part of the value, truncated.
    pub observed: String,
}

impl SchemaViolation {
    pub fn from_error(error: &ValidationError<'_>) -> Self {
        Self {
            pointer: error.instance_path().to_string(),
            rule: error.masked_with("the value").to_string(),
            observed: format_value(Some(error.instance())),
        }
    }
}

pub struct BoundedValidator {
    validator: Validator<Metered>,
    /// The number of distinct regular expressions in the schema.
    pub pattern_count: usize,
    /// Once a validation has exceeded a limit, later ones fail immediately.
    has_exceeded_limit: AtomicBool,
}

impl BoundedValidator {
    /// Compiles `schema` in the dialect that it names, with that dialect's treatment of `format`.
    pub fn new(schema: &Value) -> Result<Self, SchemaError> {
        Self::build(schema, None, Deviations::default())
    }

    /// Compiles `schema` in `dialect`, and treats `format` as an annotation only.
    pub fn with_dialect(schema: &Value, dialect: Draft) -> Result<Self, SchemaError> {
        Self::build(schema, Some(dialect), Deviations::default())
    }

    /// Compiles `schema` in `dialect`, as a validator with `deviations` does.
    pub fn with_deviations(
        schema: &Value,
        dialect: Draft,
        deviations: Deviations,
    ) -> Result<Self, SchemaError> {
        Self::build(schema, Some(dialect), deviations)
    }

    fn build(
        schema: &Value,
        dialect: Option<Draft>,
        deviations: Deviations,
    ) -> Result<Self, SchemaError> {
        let pattern_count = count_patterns(schema).ok_or(SchemaError::LimitExceeded)?;

        let limits = PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS);
        let limits = limits
            .size_limit(MAX_PATTERN_BYTES)
            .dfa_size_limit(MAX_PATTERN_BYTES);
        let mut options = jsonschema::options_for::<Metered>().with_pattern_options(limits);
        if let Some(dialect) = dialect {
            options = deviations.apply(options.with_draft(dialect));
        }

        let validator = options
            .build(schema)
            .map_err(|error| SchemaError::Invalid(error.to_string()))?;
        Ok(Self {
            validator,
            pattern_count,
            has_exceeded_limit: AtomicBool::new(false),
        })
    }

    pub fn is_valid(&self, value: &Value) -> Result<bool, LimitExceeded> {
        if self.has_exceeded_limit.load(Ordering::Relaxed) {
            return Err(LimitExceeded);
        }
        let result = run_with_limits(MAX_STEPS, || self.validator.is_valid(Node(value)));
        if result.is_err() {
            self.has_exceeded_limit.store(true, Ordering::Relaxed);
        }
        result
    }

    /// Returns up to `max_count` violations. The list is empty only if `value` is valid.
    pub fn find_violations(
        &self,
        value: &Value,
        max_count: usize,
    ) -> Result<Vec<SchemaViolation>, LimitExceeded> {
        if self.is_valid(value)? {
            return Ok(Vec::new());
        }

        let errors = run_with_limits(MAX_STEPS_TO_LOCATE_VIOLATION, || match max_count {
            1 => Vec::from_iter(self.validator.validate(Node(value)).err()),
            _ => self
                .validator
                .iter_errors(Node(value))
                .take(max_count)
                .collect(),
        });
        let errors = errors.unwrap_or_default();

        // The validator reports an aborted regular expression as a violation.
        if errors.iter().any(|error| {
            matches!(
                error.kind(),
                ValidationErrorKind::BacktrackLimitExceeded { .. }
            )
        }) {
            return Err(LimitExceeded);
        }
        if errors.is_empty() {
            let rule =
                "the value is invalid, but locating the violation takes too much work".into();
            return Ok(vec![SchemaViolation {
                pointer: String::new(),
                rule,
                observed: format_value(Some(value)),
            }]);
        }

        Ok(errors.iter().map(SchemaViolation::from_error).collect())
    }
}

/// Counts the distinct regular expressions in `schema`. Returns `None` if the schema exceeds any
/// size limit.
fn count_patterns(schema: &Value) -> Option<usize> {
    let mut patterns = HashSet::new();
    let mut value_count = 0;
    let mut delegation_count = 0;

    let mut pending = vec![schema];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(members) => {
                if let Some(pattern_properties) = value["patternProperties"].as_object() {
                    patterns.extend(pattern_properties.keys().map(String::as_str));
                }
                patterns.extend(value["pattern"].as_str());
                if members
                    .keys()
                    .any(|key| DELEGATING_KEYWORDS.contains(&key.as_str()))
                {
                    delegation_count += 1;
                }
                pending.extend(members.values());
            }
            _ => {}
        }

        value_count += 1;
        if value_count > MAX_SCHEMA_VALUES
            || delegation_count > MAX_DELEGATIONS
            || patterns.len() > MAX_PATTERNS
        {
            return None;
        }
    }
    Some(patterns.len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Builds `length` definitions that each refer to the next. The last one requires a member
    /// named `nothing`.
    fn build_reference_chain(length: usize, build_definition: impl Fn(Value) -> Value) -> Value {
        let build_reference = |index: usize| json!({"$ref": format!("#/$defs/{index}")});
        let definitions = (0..length).map(|index| {
            (
                index.to_string(),
                build_definition(build_reference(index + 1)),
            )
        });
        let last = (length.to_string(), json!({"required": ["nothing"]}));
        json!({"$ref": "#/$defs/0", "$defs": Value::from_iter(definitions.chain([last]))})
    }

    #[test]
    fn a_violation_is_reported_even_if_locating_it_exceeds_the_limit() {
        let schema = build_reference_chain(30, |next| json!({"anyOf": [next, next, next]}));
        let validator = BoundedValidator::new(&schema).unwrap();
        assert_eq!(validator.find_violations(&json!({}), 1).unwrap().len(), 1);
        assert!(
            validator
                .find_violations(&json!({"nothing": 1}), 1)
                .unwrap()
                .is_empty()
        );
    }

    #[test]
    fn a_long_chain_of_references_does_not_overflow_the_stack() {
        let compile_chain = |length| {
            BoundedValidator::new(&build_reference_chain(
                length,
                |next| json!({"not": {"not": next}}),
            ))
        };
        assert_ne!(
            compile_chain(MAX_DELEGATIONS / 3 - 1)
                .unwrap()
                .is_valid(&json!({})),
            Ok(true)
        );
        assert!(matches!(
            compile_chain(MAX_DELEGATIONS),
            Err(SchemaError::LimitExceeded)
        ));
    }

    #[test]
    fn an_aborted_regex_match_is_not_a_violation() {
        let validator = BoundedValidator::new(&json!({"pattern": r"^(a*)*\1(?=b)$"})).unwrap();
        assert_eq!(
            validator
                .find_violations(&json!("a".repeat(60)), 1)
                .unwrap_err(),
            LimitExceeded
        );
    }

    #[test]
    fn too_many_patterns_are_not_compiled() {
        let subschemas: Value = (0..=MAX_PATTERNS)
            .map(|index| json!({"pattern": format!("a{index}")}))
            .collect();
        assert!(matches!(
            BoundedValidator::new(&json!({"allOf": subschemas})),
            Err(SchemaError::LimitExceeded)
        ));
    }
}
