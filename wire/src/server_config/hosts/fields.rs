//! Typed access to a host's settings. A value of the wrong type is an error, because ignoring it
//! could drop a restriction.

use serde::de::DeserializeOwned;
use serde_json::{Map, Number, Value};

use super::error::EntryError;

/// A type that a setting can have.
pub trait Field: DeserializeOwned {
    /// Completes the sentence "`key` must be ...".
    const DESCRIPTION: &'static str;
}

macro_rules! describe_fields {
    ($($field:ty => $description:literal,)*) => {
        $(impl Field for $field {
            const DESCRIPTION: &'static str = $description;
        })*
    };
}

describe_fields! {
    bool => "true or false",
    f64 => "a number",
    String => "a string",
    Vec<String> => "a list of strings",
    Vec<Value> => "a list",
    Map<String, Value> => "an object",
}

/// Converts the value of `key`. `null` is the same as no value, and a number may be quoted.
pub fn convert<T: Field>(key: &str, value: Option<&Value>) -> Result<Option<T>, EntryError> {
    let Some(value) = value.filter(|value| !value.is_null()) else {
        return Ok(None);
    };
    let quoted_number = value.as_str().and_then(|text| text.parse::<Number>().ok());
    let converted = T::deserialize(value)
        .ok()
        .or_else(|| T::deserialize(quoted_number?).ok());

    converted.map(Some).ok_or_else(|| EntryError::WrongType {
        key: key.into(),
        expected: T::DESCRIPTION,
    })
}

/// Returns the value at the JSON pointer `pointer`.
pub fn get<T: Field>(document: &Value, pointer: &str) -> Result<Option<T>, EntryError> {
    convert(&format_key(pointer), document.pointer(pointer))
}

/// Returns the list of strings at `pointer`, or an empty list.
pub fn get_strings(document: &Value, pointer: &str) -> Result<Vec<String>, EntryError> {
    Ok(get(document, pointer)?.unwrap_or_default())
}

/// Formats a JSON pointer as a dotted key, for messages.
pub fn format_key(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace('/', ".")
}
