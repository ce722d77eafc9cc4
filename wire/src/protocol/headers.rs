//! The headers of Streamable HTTP, including those that repeat parts of a stateless request's body.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use super::method::get_header_parameter;
use crate::{RawJson, RawObject, RpcError, code};

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub const METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub const NAME: HeaderName = HeaderName::from_static("mcp-name");
pub const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";

const ANNOTATION: &str = "x-mcp-header";

/// Returns the `Content-Type` in lower case, without its parameters.
pub fn get_media_type(headers: &HeaderMap) -> Option<String> {
    let value = headers.get(http::header::CONTENT_TYPE)?.to_str().ok()?;
    Some(value.split(';').next()?.trim().to_ascii_lowercase())
}

fn strip_base64_markers(text: &str) -> Option<&str> {
    text.strip_circumfix("=?base64?", "?=")
}

/// Encodes `text` as `=?base64?...?=`, which can represent any text in a header.
pub fn encode_base64(text: &str) -> String {
    format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
}

/// Returns `text` unchanged if a header can carry it, and in its Base64 form otherwise.
pub fn encode_value(text: &str) -> HeaderValue {
    let is_header_safe =
        text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text;
    let value = if is_header_safe && strip_base64_markers(text).is_none() {
        text.into()
    } else {
        encode_base64(text)
    };
    HeaderValue::try_from(value).expect("visible ASCII is a valid header value")
}

pub fn decode_value(value: &HeaderValue) -> Option<String> {
    let text = value.to_str().ok()?;
    match strip_base64_markers(text) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(text.into()),
    }
}

/// A tool parameter that an `x-mcp-header` annotation copies into an `Mcp-Param-*` header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParamHeader {
    pub header: HeaderName,
    /// The chain of property names that leads to the parameter.
    pub path: Vec<String>,
}

/// The ways in which an `x-mcp-header` annotation can be invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnnotationError {
    /// The value is not a valid header name.
    NotAToken,
    Duplicate,
    /// The parameter is not a string, an integer or a boolean.
    NotPrimitive,
    /// The annotated schema is not reached through `properties` alone.
    Unreachable,
}

/// The `x-mcp-header` annotations of a tool's input schema.
#[derive(Debug, Default)]
pub struct HeaderAnnotations {
    pub headers: Vec<ParamHeader>,
    /// Each invalid annotation, with its value as JSON. An HTTP client must omit a tool that has
    /// one.
    pub errors: Vec<(AnnotationError, String)>,
}

impl HeaderAnnotations {
    pub fn from_schema(input_schema: &Value) -> Self {
        let mut annotations = Self::default();
        annotations.visit_schema(input_schema, Some(&[]));
        annotations
    }

    /// Visits `schema` recursively. `path` is `None` below any keyword other than `properties`.
    fn visit_schema(&mut self, schema: &Value, path: Option<&[String]>) {
        for item in schema.as_array().into_iter().flatten() {
            self.visit_schema(item, None);
        }

        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let subschemas = value.as_object().into_iter().flatten();
            match keyword.as_str() {
                ANNOTATION => match self.parse_annotation(schema, value, path) {
                    Ok(header) => self.headers.push(header),
                    Err(error) => self.errors.push((error, value.to_string())),
                },
                "properties" => {
                    for (name, property) in subschemas {
                        let property_path =
                            path.map(|path| [path, std::slice::from_ref(name)].concat());
                        self.visit_schema(property, property_path.as_deref());
                    }
                }
                "$defs" | "definitions" | "patternProperties" | "dependentSchemas" => {
                    for (_, subschema) in subschemas {
                        self.visit_schema(subschema, None);
                    }
                }
                // These keywords contain data, in which `x-mcp-header` is an ordinary key.
                "const" | "default" | "enum" | "examples" => {}
                _ => self.visit_schema(value, None),
            }
        }
    }

    fn parse_annotation(
        &self,
        schema: &Value,
        name: &Value,
        path: Option<&[String]>,
    ) -> Result<ParamHeader, AnnotationError> {
        let name = name
            .as_str()
            .filter(|name| !name.is_empty())
            .ok_or(AnnotationError::NotAToken)?;
        let header = HeaderName::try_from(format!("mcp-param-{name}"))
            .map_err(|_| AnnotationError::NotAToken)?;
        let path = path
            .filter(|path| !path.is_empty())
            .ok_or(AnnotationError::Unreachable)?;

        if !has_primitive_type(schema) {
            return Err(AnnotationError::NotPrimitive);
        }
        if self
            .headers
            .iter()
            .any(|existing| existing.header == header)
        {
            return Err(AnnotationError::Duplicate);
        }
        Ok(ParamHeader {
            header,
            path: path.to_vec(),
        })
    }
}

fn has_primitive_type(schema: &Value) -> bool {
    let is_primitive =
        |type_name: &Value| matches!(type_name.as_str(), Some("string" | "integer" | "boolean"));
    match &schema["type"] {
        Value::Array(type_names) => type_names
            .iter()
            .all(|type_name| is_primitive(type_name) || type_name == "null"),
        type_name => is_primitive(type_name),
    }
}

impl ParamHeader {
    fn get_argument(&self, params: &RawObject) -> Option<RawJson> {
        let arguments = params.get("arguments")?.clone();
        self.path
            .iter()
            .try_fold(arguments, |value, key| value.get(key))
            .filter(|value| !value.is_null())
    }
}

fn format_header_text(value: &RawJson) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), String::from)
}

/// Builds the headers that a stateless request needs, except the protocol version.
pub fn build_request_headers(
    method: &str,
    params: &RawObject,
    param_headers: &[ParamHeader],
) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert(METHOD, encode_value(method));
    if let Some(name) = get_header_parameter(method).and_then(|key| params.get_str(key)) {
        headers.insert(NAME, encode_value(&name));
    }

    for parameter in param_headers {
        if let Some(value) = parameter.get_argument(params) {
            headers.insert(&parameter.header, encode_value(&format_header_text(&value)));
        }
    }
    headers
}

fn build_mismatch_error(header: &HeaderName) -> RpcError {
    RpcError::new(
        code::HEADER_MISMATCH,
        format!("Header mismatch: {header} is missing or differs from the body"),
    )
}

/// Checks, for a server, that the standard headers of a stateless request match its body.
pub fn verify_standard_headers(
    headers: &HeaderMap,
    version: &str,
    method: &str,
    params: &RawObject,
) -> Result<(), RpcError> {
    for (header, expected) in [(PROTOCOL_VERSION, version), (METHOD, method)] {
        if headers.get(&header).is_none_or(|value| value != expected) {
            return Err(build_mismatch_error(&header));
        }
    }

    match get_header_parameter(method).and_then(|key| params.get_str(key)) {
        Some(name) if headers.get(NAME).and_then(decode_value).as_deref() != Some(&name) => {
            Err(build_mismatch_error(&NAME))
        }
        _ => Ok(()),
    }
}

/// Checks, for a server, that the `Mcp-Param-*` headers of a tool call match its arguments.
pub fn verify_param_headers(
    headers: &HeaderMap,
    params: &RawObject,
    param_headers: &[ParamHeader],
) -> Result<(), RpcError> {
    for parameter in param_headers {
        let is_match = match (
            headers.get(&parameter.header).map(decode_value),
            parameter.get_argument(params),
        ) {
            (None, None) => true,
            (Some(Some(header_value)), Some(value)) => match value.parse_as::<f64>() {
                Ok(number) => header_value.parse() == Ok(number),
                Err(_) => header_value == format_header_text(&value),
            },
            _ => false,
        };
        if !is_match {
            return Err(build_mismatch_error(&parameter.header));
        }
    }
    Ok(())
}
