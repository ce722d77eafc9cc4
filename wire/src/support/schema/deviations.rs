//! The ways in which another program's validator deviates from the JSON Schema standard.

use jsonschema::{Keyword, ValidationError, ValidationOptions};
use serde_json::Value;

use super::metered::{Metered, Node};

#[derive(Clone, Copy, Default)]
pub struct Deviations {
    /// If it is present, `format` is an assertion. These formats add to the dialect's, or replace
    /// them.
    pub formats: Option<&'static [CustomFormat]>,
    /// `multipleOf` divides floating-point numbers, so 19.99 is not a multiple of 0.01.
    pub has_inexact_division: bool,
}

/// A value of the `format` keyword, with the test of a string in that format.
pub struct CustomFormat {
    pub name: &'static str,
    pub is_valid: fn(&str) -> bool,
}

type Options<'a> = ValidationOptions<'a, std::sync::Arc<dyn jsonschema::Retrieve>, Metered>;

impl Deviations {
    pub(super) fn apply(self, mut options: Options<'_>) -> Options<'_> {
        options = options.should_validate_formats(self.formats.is_some());
        for format in self.formats.unwrap_or_default() {
            options = options.with_format(format.name, format.is_valid);
        }
        if self.has_inexact_division {
            options = options.with_keyword("multipleOf", |_, divisor: &Value, _| {
                let divisor = divisor.as_f64().unwrap_or(1.0);
                Ok(Box::new(InexactMultipleOf { divisor }))
            });
        }
        options
    }
}

struct InexactMultipleOf {
    divisor: f64,
}

impl<'i> Keyword<'i, Metered> for InexactMultipleOf {
    fn validate(&self, instance: Node<'i>) -> Result<(), ValidationError<'i>> {
        if self.is_valid(instance) {
            return Ok(());
        }
        Err(ValidationError::custom(format!(
            "the value is not a multiple of {} in floating-point arithmetic",
            self.divisor
        )))
    }

    fn is_valid(&self, instance: Node<'i>) -> bool {
        let number = instance.0.as_f64();
        number.is_none_or(|number| (number / self.divisor).fract() == 0.0)
    }
}
