//! Generates the valid call and the argument probes of a tool, and applies the user's hints.

use mcproof_wire::Revision;
use serde_json::{Map, Value};

use super::file_guard::FileGuard;
use super::invalid_arguments::{InvalidArgumentGenerator, InvalidArgumentKind};
use super::schema_values::{ArgumentStyle, ValueGenerator};
use crate::load::hints::Hints;
use crate::schema::CompiledSchema;
use crate::transcript::Label;

/// How many branches of `anyOf`, `oneOf` and `if` are tried until the arguments are valid.
const MAX_VARIANT_ATTEMPTS: usize = 4;

/// A tool call with optional, boundary or invalid arguments.
pub struct ArgumentProbe {
    pub label: Label,
    pub arguments: Value,
}

impl ArgumentProbe {
    /// Returns whether the tool's schema accepts the arguments.
    pub fn is_valid(&self) -> bool {
        matches!(
            self.label,
            Label::CallWithAllArguments | Label::CallWithBoundaryValues
        )
    }
}

/// Generates the arguments of tool calls, and combines them with the user's hints.
pub struct ArgumentGenerator<'a> {
    pub hints: &'a Hints,
    pub guard: &'a FileGuard,
    pub revision: Revision,
}

impl ArgumentGenerator<'_> {
    /// Returns arguments that `schema` accepts, with the hints for `tool_name` applied. If `schema`
    /// is itself invalid, which another check reports, the arguments are not validated.
    pub fn generate(&self, tool_name: &str, schema: &Value, style: ArgumentStyle) -> Option<Value> {
        let compiled = CompiledSchema::new(schema, self.revision);
        let is_accepted = |arguments: &Value| {
            compiled
                .as_ref()
                .is_none_or(|schema| schema.accepts(arguments) == Ok(true))
        };
        let create_generator = || ValueGenerator::new(schema, style, self.guard);
        let create_hinted_generator =
            || create_generator().with_hints(&self.hints.parameters, self.revision);
        let tool_arguments = self
            .hints
            .tools
            .get(tool_name)
            .and_then(|hint| hint.arguments.clone());

        if style == ArgumentStyle::Required
            && let Some(tool_arguments) = &tool_arguments
        {
            let merged = merge_arguments(
                create_hinted_generator().collect_hinted_arguments().into(),
                tool_arguments,
            );
            let unmerged = Value::from(tool_arguments.clone());
            let has_conflict = !is_accepted(&merged) && is_accepted(&unmerged);
            return Some(if has_conflict { unmerged } else { merged });
        }

        let generate_variant = |index: usize| {
            // A hinted parameter can match its own subschema, and still conflict with another
            // parameter.
            let mut arguments = create_hinted_generator()
                .with_variant(index)
                .generate_arguments();
            if !is_accepted(&arguments) && !self.hints.parameters.is_empty() {
                arguments = create_generator().with_variant(index).generate_arguments();
            }
            is_accepted(&arguments).then_some(arguments)
        };
        let arguments = (0..MAX_VARIANT_ATTEMPTS).find_map(generate_variant)?;

        // The tool's hinted arguments always apply, because they make the call succeed or keep it
        // short.
        Some(merge_arguments(
            arguments,
            &tool_arguments.unwrap_or_default(),
        ))
    }

    /// Returns the argument probes of a tool. Each differs from `valid_arguments` and from the
    /// other probes.
    pub fn generate_probes(
        &self,
        tool_name: &str,
        schema: &Value,
        valid_arguments: &Value,
    ) -> Vec<ArgumentProbe> {
        let mut probes: Vec<ArgumentProbe> = Vec::new();
        let mut add_probe = |label: Label, arguments: Value| {
            let is_duplicate = arguments == *valid_arguments
                || probes.iter().any(|probe| probe.arguments == arguments);
            if !is_duplicate {
                probes.push(ArgumentProbe { label, arguments });
            }
        };

        for (label, style) in [
            (Label::CallWithAllArguments, ArgumentStyle::Full),
            (Label::CallWithBoundaryValues, ArgumentStyle::Boundary),
        ] {
            if let Some(arguments) = self.generate(tool_name, schema, style) {
                add_probe(label, arguments);
            }
        }

        let Some(compiled) = CompiledSchema::new(schema, self.revision) else {
            return probes;
        };
        for (label, kind) in [
            (Label::CallWithMissingArgument, InvalidArgumentKind::Missing),
            (Label::CallWithWrongType, InvalidArgumentKind::WrongType),
            (
                Label::CallWithInvalidEnumValue,
                InvalidArgumentKind::NotInEnum,
            ),
            (
                Label::CallWithOutOfRangeValue,
                InvalidArgumentKind::OutOfRange,
            ),
        ] {
            for arguments in
                InvalidArgumentGenerator::new(schema, kind, self.guard).generate(valid_arguments)
            {
                if compiled.accepts(&arguments) == Ok(false) {
                    add_probe(label.clone(), arguments);
                }
            }
        }
        probes
    }
}

pub fn merge_arguments(mut arguments: Value, overrides: &Map<String, Value>) -> Value {
    if let Some(members) = arguments.as_object_mut() {
        members.extend(overrides.clone());
    }
    arguments
}
