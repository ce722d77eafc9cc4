//! A JSON Schema in a profile, which is compiled as it is deserialized. It states what a host's
//! client accepts as a tool or as a result.

use std::fmt;
use std::sync::Arc;

use jsonschema::Draft;
use mcproof_wire::support::schema::{BoundedValidator, SchemaError, SchemaViolation};
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub struct JsonSchema(Arc<BoundedValidator>);

impl JsonSchema {
    /// Returns the first violation. A value that exceeds the validator's limits has none.
    pub fn find_violation(&self, value: &Value) -> Option<SchemaViolation> {
        self.0.find_violations(value, 1).ok()?.pop()
    }
}

impl TryFrom<Value> for JsonSchema {
    type Error = SchemaError;

    fn try_from(schema: Value) -> Result<Self, SchemaError> {
        let validator = BoundedValidator::with_dialect(&schema, Draft::Draft202012)?;
        Ok(Self(Arc::new(validator)))
    }
}

impl fmt::Debug for JsonSchema {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("JsonSchema").finish_non_exhaustive()
    }
}
