//! Reads the arguments, and builds the results, of the gateway's own tools.

use mcproof_wire::support::text::truncate;
use mcproof_wire::{RawJson, RawObject};

use super::error::UsageError;
use crate::translate::build_text_block;
use crate::translate::result::VersionedResponse;

/// The maximum length of an unknown key that an error message quotes.
const MAX_KEY_BYTES: usize = 80;

/// Fails if `arguments` has a key that is not in `known_keys`. If unknown keys were ignored, `run`
/// with a misspelled `dry_run` would call the tool.
pub fn reject_unknown_arguments(
    arguments: &RawObject,
    known_keys: &'static [&'static str],
) -> Result<(), UsageError> {
    for (key, _) in arguments.iter() {
        if key.as_str().is_none_or(|key| !known_keys.contains(&&*key)) {
            let key = truncate(key.as_text(), MAX_KEY_BYTES).into_owned();
            return Err(UsageError::UnknownArgument { key, known_keys });
        }
    }
    Ok(())
}

/// Returns the argument `key`. A null value counts as missing.
pub fn get_argument<'a>(arguments: &'a RawObject, key: &str) -> Option<&'a RawJson> {
    arguments.get(key).filter(|value| !value.is_null())
}

/// Returns the boolean argument `key`, which defaults to `false`.
pub fn get_flag(arguments: &RawObject, key: &'static str) -> Result<bool, UsageError> {
    let Some(value) = get_argument(arguments, key) else {
        return Ok(false);
    };
    value.parse_as().map_err(|_| UsageError::WrongType {
        key,
        expected: "a boolean",
    })
}

/// Builds a tool result with `text` for the model and `value` for programs.
pub fn build_structured_result(text: &str, value: impl Into<RawJson>) -> RawObject {
    RawObject::default()
        .with("content", RawJson::from_items([build_text_block(text)]))
        .with("structuredContent", value)
}

pub fn build_error_result(text: &str) -> VersionedResponse {
    VersionedResponse::from_gateway(
        RawObject::default()
            .with("content", RawJson::from_items([build_text_block(text)]))
            .with("isError", RawJson::from_value(&true)),
    )
}
