//! The formats that `ajv-formats` asserts, and how its tests differ from the standard ones.

use std::sync::LazyLock;

use mcproof_wire::support::schema::CustomFormat;
use regex::Regex;
use serde_json::{Value, json};

/// Ajv tests these as draft-07 specifies, or nearly so.
const STANDARD_FORMATS: [&str; 9] = [
    "date",
    "ipv4",
    "ipv6",
    "json-pointer",
    "regex",
    "relative-json-pointer",
    "uri",
    "uri-reference",
    "uri-template",
];

/// [`is_date`] also tests the length of the month.
const DATE: &str = r"[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])";
const CLOCK: &str = r"([01][0-9]|2[0-3]):[0-5][0-9]:([0-5][0-9]|60)(\.[0-9]+)?";
/// Unlike RFC 3339, Ajv allows `+01` and `+0100`.
const OFFSET: &str = r"(z|[+-]([01][0-9]|2[0-3])(:?[0-5][0-9])?)";
const LABEL: &str = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?";
const ATOM: &str = "[a-z0-9!#$%&'*+/=?^_`{|}~-]+";

/// Expands to a function that tests a whole string against a case-insensitive regular expression,
/// which is given as a format string.
macro_rules! match_whole_string {
    ($source:literal) => {
        |text: &str| {
            static REGEX: LazyLock<Regex> = LazyLock::new(|| {
                Regex::new(&format!("^(?i:{})$", format_args!($source)))
                    .expect("the regular expression of a format is valid")
            });
            REGEX.is_match(text)
        }
    };
}

const fn define_format(name: &'static str, is_valid: fn(&str) -> bool) -> CustomFormat {
    CustomFormat { name, is_valid }
}

pub const CUSTOM_FORMATS: &[CustomFormat] = &[
    define_format("time", is_time),
    define_format("iso-time", is_iso_time),
    define_format("date-time", |text| is_date_time(text, is_time)),
    define_format("iso-date-time", |text| is_date_time(text, is_iso_time)),
    define_format("duration", is_duration),
    define_format(
        "email",
        match_whole_string!(r"{ATOM}(\.{ATOM})*@({LABEL}\.)+{LABEL}"),
    ),
    define_format("hostname", match_whole_string!(r"{LABEL}(\.{LABEL})*\.?")),
    define_format(
        "url",
        match_whole_string!(r"(https?|ftp)://(\S+@)?[^\s/.:]+(\.[^\s/.:]+)+(:[0-9]+)?(/\S*)?"),
    ),
    define_format(
        "uuid",
        match_whole_string!("(urn:uuid:)?[0-9a-f]{{8}}(-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}"),
    ),
    define_format("byte", is_base64),
];

/// Returns whether Ajv asserts `format` for a string.
pub fn is_string_format(format: &Value) -> bool {
    let custom_names = CUSTOM_FORMATS.iter().map(|custom| custom.name);
    let mut names = STANDARD_FORMATS.into_iter().chain(custom_names);
    names.any(|name| format == name)
}

/// Returns the schema that Ajv applies to a number because of `format`.
pub fn build_number_constraint(format: &Value) -> Option<Value> {
    match format.as_str()? {
        "int32" => Some(json!({"multipleOf": 1, "minimum": i32::MIN, "maximum": i32::MAX})),
        "int64" => Some(json!({"multipleOf": 1})),
        _ => None,
    }
}

fn is_time(text: &str) -> bool {
    match_whole_string!("{CLOCK}{OFFSET}")(text)
}

fn is_iso_time(text: &str) -> bool {
    match_whole_string!("{CLOCK}{OFFSET}?")(text)
}

fn is_date(text: &str) -> bool {
    if !match_whole_string!("{DATE}")(text) {
        return false;
    }
    let year: u32 = text[..4].parse().unwrap_or_default();
    let is_leap_year =
        year.is_multiple_of(400) || (year.is_multiple_of(4) && !year.is_multiple_of(100));
    match &text[5..] {
        "02-29" => is_leap_year,
        "02-30" | "02-31" | "04-31" | "06-31" | "09-31" | "11-31" => false,
        _ => true,
    }
}

/// Unlike RFC 3339, Ajv allows a space between the date and the time.
fn is_date_time(text: &str, is_valid_time: fn(&str) -> bool) -> bool {
    text.split_once(['T', 't', ' '])
        .is_some_and(|(date, time)| is_date(date) && is_valid_time(time))
}

/// Ajv allows any unit to be omitted, and no fraction.
fn is_duration(text: &str) -> bool {
    let has_valid_units = match_whole_string!(
        "(?-i)P([0-9]+W|([0-9]+Y)?([0-9]+M)?([0-9]+D)?(T([0-9]+H)?([0-9]+M)?([0-9]+S)?)?)"
    );
    has_valid_units(text) && !text.ends_with(['P', 'T'])
}

/// Ajv accepts a text if any one of its lines is padded base64.
fn is_base64(text: &str) -> bool {
    let is_base64_line =
        match_whole_string!("([a-z0-9+/]{{4}})*([a-z0-9+/]{{2}}==|[a-z0-9+/]{{3}}=)?");
    text.split(['\n', '\r']).any(is_base64_line)
}
