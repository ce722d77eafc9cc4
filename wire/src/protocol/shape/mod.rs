//! Checks a payload against its shape, which is mcproof's compact form of the official schemas.
//! `shapes.txt` defines the shapes.
//!
//! Each violation has one key, so that the harness can assign it to exactly one check. A key is
//! `Shape.field`, or the name of a union that has no alternative for the value, or one of
//! [`FORMATS`].

mod paths;
mod table;

use std::collections::HashSet;
use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use iri_string::template::UriTemplateStr;
use iri_string::types::UriStr;
use serde_json::Value;

pub use self::paths::{MemberPath, list_member_paths};
use self::table::{Definition, Field, ResolvedShape, SHAPE_TABLE, ShapeType, resolve_shape};
use super::meta;
use crate::Revision;
use crate::support::pattern::{Mismatch, format_value, has_type};

/// Rules that the specification states only in prose. Its JSON Schemas do not enforce them.
pub const FORMATS: [&str; 4] = ["uri", "uri-template", "base64", "meta-key"];

#[derive(Clone, Debug)]
pub struct Violation {
    pub key: &'static str,
    pub mismatch: Mismatch,
}

#[derive(Debug, Default)]
pub struct ShapeReport {
    pub violations: Vec<Violation>,
    /// The keys of the rules that applied to the value, whether or not they were violated.
    pub checked_keys: HashSet<&'static str>,
}

/// Checks `value` against the shape named `shape`. The paths in the report start with `root`.
pub fn check_shape(
    shape: &'static str,
    revision: Revision,
    root: &str,
    value: &Value,
) -> ShapeReport {
    let mut checker = ShapeChecker {
        revision,
        path: root.into(),
        report: ShapeReport::default(),
    };
    checker.check_value(shape, &ShapeType::Named(shape), value);
    checker.report
}

/// Returns whether a [`Violation`] can have `key`. `Shape.*` stands for all fields of a shape.
pub fn is_violation_key(key: &str) -> bool {
    let Some((shape, _)) = key.split_once('.') else {
        return matches!(SHAPE_TABLE.get(key), Some(Definition::Alias(_)))
            || FORMATS.contains(&key);
    };

    match SHAPE_TABLE.get(shape) {
        Some(Definition::Object(fields)) => {
            key.ends_with(".*") || fields.iter().any(|field| field.key == key)
        }
        Some(Definition::Alias(_)) => true,
        None => false,
    }
}

/// Returns whether `shape` has `field` in `revision`.
pub fn has_field(shape: &str, field: &str, revision: Revision) -> bool {
    let ResolvedShape::Object(fields) = resolve_shape(shape, revision) else {
        return false;
    };
    fields
        .iter()
        .any(|defined| defined.name == field && defined.revisions.contains(revision))
}

/// Returns whether `revision` has content blocks whose `type` is `name`.
pub fn has_content_type(name: &str, revision: Revision) -> bool {
    let ResolvedShape::Alias(ShapeType::Union(alternatives)) =
        resolve_shape("ContentBlock", revision)
    else {
        return false;
    };
    let block = serde_json::json!({"type": name});
    let checker = ShapeChecker {
        revision,
        path: String::new(),
        report: ShapeReport::default(),
    };
    alternatives
        .iter()
        .any(|shape_type| checker.is_candidate(shape_type, &block))
}

struct ShapeChecker {
    revision: Revision,
    /// The path of the value that is being checked.
    path: String,
    report: ShapeReport,
}

impl ShapeChecker {
    fn add_violation(&mut self, key: &'static str, expected: String, value: Option<&Value>) {
        let mismatch = Mismatch {
            path: self.path.clone(),
            expected,
            observed: format_value(value),
        };
        self.report.violations.push(Violation { key, mismatch });
    }

    fn with_path_segment(
        &mut self,
        segment: std::fmt::Arguments<'_>,
        visit: impl FnOnce(&mut Self),
    ) {
        let length = self.path.len();
        let _ = self.path.write_fmt(segment);
        visit(self);
        self.path.truncate(length);
    }

    /// Checks `value` against `shape_type`. A violation gets `key`, unless a nested field or format
    /// has its own.
    fn check_value(&mut self, key: &'static str, shape_type: &ShapeType, value: &Value) {
        match (shape_type, value) {
            (
                ShapeType::Builtin(format @ ("uri" | "uri-template" | "base64")),
                Value::String(text),
            ) => {
                self.report.checked_keys.insert(format);
                if !has_format(text, format) {
                    self.add_violation(format, describe_type(shape_type), Some(value));
                }
            }
            (ShapeType::List(item), Value::Array(items)) => {
                for (index, value) in items.iter().enumerate() {
                    self.with_path_segment(format_args!("[{index}]"), |checker| {
                        checker.check_value(key, item, value)
                    });
                }
            }
            (ShapeType::Map(item), Value::Object(members)) => {
                for (name, value) in members {
                    self.with_path_segment(format_args!(".{name}"), |checker| {
                        checker.check_value(key, item, value)
                    });
                }
            }
            (ShapeType::Named(name), _) => match resolve_shape(name, self.revision) {
                ResolvedShape::Object(fields) if value.is_object() => {
                    self.check_object(fields, value)
                }
                ResolvedShape::Object(_) => {
                    self.add_violation(key, "an object".into(), Some(value))
                }
                // An object that matches no alternative of a union of objects is reported under the
                // union's name.
                ResolvedShape::Alias(shape_type @ ShapeType::Union(alternatives))
                    if value.is_object() && matches!(alternatives[0], ShapeType::Named(_)) =>
                {
                    self.report.checked_keys.insert(name);
                    self.check_value(name, shape_type, value);
                }
                ResolvedShape::Alias(shape_type) => self.check_value(key, shape_type, value),
            },
            (ShapeType::Union(alternatives), _) => self.check_union(key, alternatives, value),
            _ if self.is_candidate(shape_type, value) => {}
            _ => self.add_violation(key, describe_type(shape_type), Some(value)),
        }
    }

    fn check_object(&mut self, fields: &[Field], object: &Value) {
        let revision = self.revision;
        for field in fields
            .iter()
            .filter(|field| field.revisions.contains(revision))
        {
            let value = object.get(field.name);
            if value.is_none() && !field.required {
                continue;
            }

            self.report.checked_keys.insert(field.key);
            self.with_path_segment(format_args!(".{}", field.name), |checker| match value {
                Some(value) => {
                    checker.check_value(field.key, field.kind, value);
                    if field.name == "_meta" {
                        checker.check_meta_keys(value);
                    }
                }
                None => checker.add_violation(field.key, describe_type(field.kind), None),
            });
        }
    }

    fn check_meta_keys(&mut self, value: &Value) {
        for key in value
            .as_object()
            .into_iter()
            .flat_map(|members| members.keys())
        {
            self.report.checked_keys.insert("meta-key");
            if !meta::is_valid_key(key) {
                self.add_violation(
                    "meta-key",
                    "keys such as `com.example/name`".into(),
                    Some(&key.as_str().into()),
                );
            }
        }
    }

    /// Checks `value` against each candidate in `alternatives`, and reports the one with the fewest
    /// violations.
    fn check_union(&mut self, key: &'static str, alternatives: &[ShapeType], value: &Value) {
        let attempts = alternatives
            .iter()
            .filter(|shape_type| self.is_candidate(shape_type, value))
            .map(|shape_type| {
                let mut attempt = Self {
                    revision: self.revision,
                    path: self.path.clone(),
                    report: ShapeReport::default(),
                };
                attempt.check_value(key, shape_type, value);
                attempt.report
            });

        // Format violations only break ties.
        let count_violations = |report: &ShapeReport| {
            let format_count = report
                .violations
                .iter()
                .filter(|violation| FORMATS.contains(&violation.key))
                .count();
            (report.violations.len() - format_count, format_count)
        };

        match attempts.min_by_key(count_violations) {
            Some(closest) => {
                self.report.violations.extend(closest.violations);
                self.report.checked_keys.extend(closest.checked_keys);
            }
            None => self.add_violation(
                key,
                alternatives
                    .iter()
                    .map(describe_type)
                    .collect::<Vec<_>>()
                    .join(" or "),
                Some(value),
            ),
        }
    }

    /// Returns whether the union alternative `shape_type` may apply to `value`. For an object, only
    /// its discriminator field is compared.
    fn is_candidate(&self, shape_type: &ShapeType, value: &Value) -> bool {
        match shape_type {
            ShapeType::Builtin("any") => true,
            ShapeType::Builtin("count") => {
                has_type(value, "integer") && value.as_f64() >= Some(0.0)
            }
            ShapeType::Builtin("fraction") => value
                .as_f64()
                .is_some_and(|number| (0.0..=1.0).contains(&number)),
            ShapeType::Builtin(name) => has_type(value, name),
            ShapeType::Literal(text) => value == text,
            ShapeType::List(_) => value.is_array(),
            ShapeType::Map(_) => value.is_object(),
            ShapeType::Union(alternatives) => alternatives
                .iter()
                .any(|shape_type| self.is_candidate(shape_type, value)),
            ShapeType::Named(name) => match resolve_shape(name, self.revision) {
                ResolvedShape::Alias(shape_type) => self.is_candidate(shape_type, value),
                ResolvedShape::Object(fields) => {
                    value.is_object() && self.matches_discriminator(fields, value)
                }
            },
        }
    }

    /// Compares the first of `fields` if it is a discriminator. Any `object` matches a shape that
    /// has none.
    fn matches_discriminator(&self, fields: &[Field], object: &Value) -> bool {
        let Some(field) = fields.first() else {
            return true;
        };
        let is_discriminator = matches!(field.name, "type" | "method" | "mode")
            && field.revisions.contains(self.revision);
        if !is_discriminator {
            return true;
        }

        match object.get(field.name) {
            Some(value) => self.is_candidate(field.kind, value),
            None => !field.required,
        }
    }
}

fn has_format(text: &str, format: &str) -> bool {
    match format {
        "uri" => UriStr::new(text).is_ok(),
        "uri-template" => UriTemplateStr::new(text).is_ok(),
        _ => BASE64_STANDARD.decode(text).is_ok(),
    }
}

fn describe_type(shape_type: &ShapeType) -> String {
    match shape_type {
        ShapeType::Builtin("any") => "a value".into(),
        ShapeType::Builtin("count") => "an integer of at least 0".into(),
        ShapeType::Builtin("fraction") => "a number from 0 to 1".into(),
        ShapeType::Builtin("uri") => "an absolute URI".into(),
        ShapeType::Builtin("uri-template") => "a URI template".into(),
        ShapeType::Builtin("base64") => "plain padded Base64".into(),
        ShapeType::Builtin("null") => "null".into(),
        ShapeType::Builtin(name @ ("integer" | "object")) => format!("an {name}"),
        ShapeType::Builtin(name) => format!("a {name}"),
        ShapeType::Literal(text) => format!("\"{text}\""),
        ShapeType::List(_) => "an array".into(),
        ShapeType::Map(_) => "an object".into(),
        ShapeType::Named(name) => (*name).into(),
        ShapeType::Union(alternatives) => alternatives
            .iter()
            .map(describe_type)
            .collect::<Vec<_>>()
            .join(" or "),
    }
}
