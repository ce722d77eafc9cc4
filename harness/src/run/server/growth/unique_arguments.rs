//! Generates tool arguments that never repeat, so that a cache without a size limit keeps growing.

use heck::ToSnakeCase;
use serde_json::Value;

use crate::run::server::arguments::{ArgumentGenerator, FileGuard, classify_parameter};
use crate::schema::CompiledSchema;

/// A long text has about 4 KiB, so that a server which stores its arguments grows measurably.
const LONG_TEXT_WORD_COUNT: usize = 600;
const MAX_VARIATIONS: usize = 16;
/// Serial numbers stay below this value, so that each has at most seven digits.
const SERIAL_MODULUS: u64 = 10_000_000;

/// How a value is derived from a serial number. None of them makes a count or a duration larger.
#[derive(Clone, Debug)]
enum ValueKind {
    Text {
        suffix: String,
    },
    Url,
    /// The original number, with the serial number in its fraction.
    Fraction(f64),
    IntegerId,
}

#[derive(Clone, Debug)]
struct Variation {
    parameter: String,
    kind: ValueKind,
}

impl Variation {
    fn apply(&self, arguments: &Value, serial: u64) -> Value {
        let mut arguments = arguments.clone();
        arguments[&self.parameter] = match &self.kind {
            ValueKind::Text { suffix } => format!("item{serial:07}{suffix}").into(),
            ValueKind::Url => format!("https://example.com/{serial:07}").into(),
            ValueKind::Fraction(base) => (base + serial as f64 / SERIAL_MODULUS as f64).into(),
            ValueKind::IntegerId => serial.into(),
        };
        arguments
    }
}

/// Valid arguments in which one parameter at a time gets a new value.
#[derive(Clone, Debug)]
pub struct UniqueArguments {
    base_arguments: Value,
    variations: Vec<Variation>,
    first_serial: u64,
}

impl UniqueArguments {
    /// Returns `None` if no parameter can be varied. Paths and hinted parameters never are.
    pub fn new(
        generator: &ArgumentGenerator<'_>,
        tool: &Value,
        base_arguments: &Value,
        seed: u64,
    ) -> Option<Self> {
        let schema = &tool["inputSchema"];
        let compiled = CompiledSchema::new(schema, generator.revision)?;
        let tool_hint = generator.hints.tools.get(tool["name"].as_str()?);
        let hinted_arguments = tool_hint.and_then(|hint| hint.arguments.as_ref());
        let base_members = base_arguments.as_object()?;

        let mut variations = Vec::new();
        for (name, property) in schema["properties"].as_object()? {
            let is_hinted = generator.hints.parameters.contains_key(name)
                || hinted_arguments.is_some_and(|arguments| arguments.contains_key(name));
            if is_hinted || variations.len() >= MAX_VARIATIONS {
                continue;
            }

            for kind in list_value_kinds(name, property, base_members.get(name)) {
                let parameter = name.clone();
                let variation = Variation { parameter, kind };
                let is_accepted =
                    |serial| compiled.accepts(&variation.apply(base_arguments, serial)) == Ok(true);
                if is_accepted(1) && is_accepted(SERIAL_MODULUS - 1) {
                    variations.push(variation);
                }
            }
        }

        (!variations.is_empty()).then(|| Self {
            base_arguments: base_arguments.clone(),
            variations,
            first_serial: seed % SERIAL_MODULUS,
        })
    }

    pub fn generate_arguments(&self, iteration: u64, guard: &FileGuard) -> Value {
        let variation = &self.variations[iteration as usize % self.variations.len()];
        let serial = (self.first_serial + iteration) % SERIAL_MODULUS;
        let arguments = variation.apply(&self.base_arguments, serial);

        match arguments[&variation.parameter].as_str() {
            Some(text) if guard.may_name_file(text) => self.base_arguments.clone(),
            _ => arguments,
        }
    }
}

/// Returns the kinds of value to try for a parameter. The caller validates them against the schema.
fn list_value_kinds(name: &str, property: &Value, base_value: Option<&Value>) -> Vec<ValueKind> {
    let format = property["format"].as_str().unwrap_or_default();
    let description = property["description"].as_str().unwrap_or_default();
    if classify_parameter(name, format, description).is_some() {
        return Vec::new();
    }

    let snake_case_name = name.to_snake_case();
    let noun = snake_case_name.rsplit('_').next().unwrap_or_default();
    let is_number = base_value.is_some_and(Value::is_number);
    if matches!(noun, "url" | "uri") || matches!(format, "url" | "uri") {
        vec![ValueKind::Url]
    } else if is_number && noun == "id" {
        vec![ValueKind::IntegerId]
    } else if let Some(base) = base_value.and_then(Value::as_f64) {
        vec![ValueKind::Fraction(base)]
    } else if format.is_empty() && !may_be_address(noun, base_value) {
        let suffixes = [String::new(), " sample".repeat(LONG_TEXT_WORD_COUNT)];
        suffixes.map(|suffix| ValueKind::Text { suffix }).into()
    } else {
        Vec::new()
    }
}

/// Returns whether the server may resolve the parameter as a host name.
fn may_be_address(noun: &str, base_value: Option<&Value>) -> bool {
    let base_text = base_value.and_then(Value::as_str).unwrap_or_default();
    let address_nouns = [
        "host", "hostname", "domain", "address", "server", "endpoint", "ip",
    ];
    address_nouns.contains(&noun) || base_text.contains("example.")
}
