//! One cell of a table, and the conversion of its text to a typed value, as spreadsheets write it
//! in any locale.

use std::sync::LazyLock;

use mcproof_wire::support::pattern::has_type;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Number, Value, json};

use crate::template::is_blank;

/// The magnitude from which a float may have lost digits, and so is not accepted as an integer.
const MAX_EXACT_FLOAT: f64 = 1e15;

/// The words for true and false in the languages of spreadsheets.
const BOOLEAN_WORDS: [(&str, &str); 21] = [
    ("true", "false"),
    ("yes", "no"),
    ("1", "0"),
    ("wahr", "falsch"),
    ("vrai", "faux"),
    ("verdadero", "falso"),
    ("verdadeiro", "falso"),
    ("vero", "falso"),
    ("waar", "onwaar"),
    ("sant", "falskt"),
    ("sand", "falsk"),
    ("sann", "usann"),
    ("tosi", "epätosi"),
    ("prawda", "fałsz"),
    ("pravda", "nepravda"),
    ("igaz", "hamis"),
    ("doğru", "yanliş"),
    ("doğru", "yanlış"),
    ("истина", "ложь"),
    ("істина", "хибність"),
    ("αληθες", "ψευδες"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ColumnType {
    String,
    Integer,
    Number,
    Boolean,
    /// Any value, written as JSON.
    Json,
}

/// What is known about the decimal mark of a table.
#[derive(Clone, Copy, Debug)]
pub enum DecimalMark {
    Declared(char),
    /// Nothing in the file suggests a locale with decimal commas.
    LikelyPoint,
    Unknown,
}

#[derive(Debug)]
pub enum Cell {
    /// A CSV cell.
    Text(String),
    /// An unquoted YAML scalar: its text, and the value that YAML gives it.
    UnquotedYaml(String, Value),
    /// A value with an explicit type, which is never converted.
    Value(Value),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum CellError {
    #[error("{value} is not of type {}", column_type.as_str())]
    WrongValueType {
        value: Value,
        column_type: ColumnType,
    },
    #[error("`{text}` is not of type {}", column_type.as_str())]
    WrongDeclaredType {
        text: String,
        column_type: ColumnType,
    },
    #[error("`{text}` is not of type {}; to send it as it is, declare the column as `string`", column_type.as_str())]
    WrongInferredType {
        text: String,
        column_type: ColumnType,
    },
    #[error(
        "`{text}` could be {with_point} or {with_comma}; give the table `decimal: \".\"` or \
         `decimal: \",\"`"
    )]
    AmbiguousNumber {
        text: String,
        with_point: Number,
        with_comma: Number,
    },
}

impl ColumnType {
    fn as_str(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Json => "JSON",
        }
    }
}

impl Cell {
    /// Converts the cell to `column_type`. `is_declared` is true if the test declares the type, and
    /// false if it is inferred.
    pub fn to_value(
        &self,
        column_type: Option<ColumnType>,
        is_declared: bool,
        decimal_mark: DecimalMark,
    ) -> Result<Value, CellError> {
        match (self, column_type) {
            (Self::Value(value), Some(column_type)) if is_declared => {
                let is_valid = column_type == ColumnType::Json
                    || value.is_null()
                    || is_blank(value)
                    || has_type(value, column_type.as_str());
                if is_valid {
                    Ok(value.clone())
                } else {
                    Err(CellError::WrongValueType {
                        value: value.clone(),
                        column_type,
                    })
                }
            }
            (Self::Value(value), _)
            | (Self::UnquotedYaml(_, value), None | Some(ColumnType::Json)) => Ok(value.clone()),
            (Self::Text(text), None)
            | (Self::Text(text) | Self::UnquotedYaml(text, _), Some(ColumnType::String)) => {
                Ok(text.as_str().into())
            }
            (Self::Text(text) | Self::UnquotedYaml(text, _), Some(column_type)) => {
                let text = text.trim();
                match parse_text(text, column_type, decimal_mark)? {
                    Some(value) => Ok(value),
                    None if is_declared => Err(CellError::WrongDeclaredType {
                        text: text.into(),
                        column_type,
                    }),
                    None => Err(CellError::WrongInferredType {
                        text: text.into(),
                        column_type,
                    }),
                }
            }
        }
    }

    pub fn is_blank(&self) -> bool {
        match self {
            Self::Text(text) | Self::UnquotedYaml(text, _) => text.trim().is_empty(),
            Self::Value(value) => value.is_null() || value == "" || is_blank(value),
        }
    }
}

/// Returns the value of a blank cell. As a pattern it matches a missing member, and it is omitted
/// from requests.
pub fn create_blank_value() -> Value {
    json!({"$absent": true})
}

/// Removes the values of blank cells from the lists and maps in `value`.
pub fn remove_blanks(value: Value) -> Value {
    match value {
        Value::Array(items) => items
            .into_iter()
            .filter(|item| !is_blank(item))
            .map(remove_blanks)
            .collect(),
        Value::Object(members) => {
            let kept = members.into_iter().filter(|(_, member)| !is_blank(member));
            kept.map(|(key, member)| (key, remove_blanks(member)))
                .collect()
        }
        other => other,
    }
}

/// Returns `None` if `text` is not a value of `column_type`.
fn parse_text(
    text: &str,
    column_type: ColumnType,
    decimal_mark: DecimalMark,
) -> Result<Option<Value>, CellError> {
    if text.is_empty() {
        return Ok(Some(create_blank_value()));
    }
    Ok(match column_type {
        ColumnType::String => Some(text.into()),
        ColumnType::Boolean => parse_boolean(text).map(Value::from),
        ColumnType::Integer => parse_number(text, decimal_mark)?
            .and_then(to_integer)
            .map(Value::from),
        ColumnType::Number => parse_number(text, decimal_mark)?.map(Value::from),
        ColumnType::Json => serde_json::from_str(text).ok(),
    })
}

fn parse_boolean(text: &str) -> Option<bool> {
    let word = text.to_lowercase();
    let (true_word, _) = BOOLEAN_WORDS
        .iter()
        .find(|(true_word, false_word)| word == *true_word || word == *false_word)?;
    Some(word == *true_word)
}

/// Returns `number` as an integer. A float without a fraction, such as `3.0`, is accepted too.
fn to_integer(number: Number) -> Option<Number> {
    if !number.is_f64() {
        return Some(number);
    }
    let float = number.as_f64()?;
    (float.fract() == 0.0 && float.abs() < MAX_EXACT_FLOAT).then(|| (float as i64).into())
}

/// Parses `text` with both decimal marks. It is an error if both succeed with different values, as
/// for `1,234`.
fn parse_number(text: &str, decimal_mark: DecimalMark) -> Result<Option<Number>, CellError> {
    let with_point = parse_with_decimal_mark(text, '.');
    let with_comma = parse_with_decimal_mark(text, ',');
    match decimal_mark {
        DecimalMark::Declared('.') => Ok(with_point),
        DecimalMark::Declared(_) => Ok(with_comma),
        DecimalMark::LikelyPoint if with_point.is_some() && !text.contains(',') => Ok(with_point),
        _ => match (with_point, with_comma) {
            (Some(with_point), Some(with_comma)) if with_point != with_comma => {
                Err(CellError::AmbiguousNumber {
                    text: text.into(),
                    with_point,
                    with_comma,
                })
            }
            (with_point, with_comma) => Ok(with_point.or(with_comma)),
        },
    }
}

/// Returns whether `text` suggests a locale with decimal commas, as `2,5` and `1.234.567` do.
pub fn suggests_decimal_comma(text: &str) -> bool {
    let has_separators = text.contains(',') || text.matches('.').count() > 1;
    has_separators && parse_with_decimal_mark(text.trim(), ',').is_some()
}

fn parse_with_decimal_mark(text: &str, mark: char) -> Option<Number> {
    /// Digits with thousands separators, including the Indian grouping `12,34,567`.
    static GROUPED_DIGITS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[1-9][0-9]{0,2}([.,'’\s][0-9]{2,3})*[.,'’\s][0-9]{3}$")
            .expect("the expression is valid")
    });

    let unsigned = text.trim_prefix(['-', '−', '+']);
    let sign = if text.starts_with(['-', '−']) {
        "-"
    } else {
        ""
    };
    let (digits, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (integer_part, fraction) = digits.split_once(mark).unwrap_or((digits, ""));

    let has_only_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let is_integer_part_valid =
        has_only_digits(integer_part) || GROUPED_DIGITS.is_match(integer_part);
    if !is_integer_part_valid
        || !has_only_digits(fraction)
        || integer_part.is_empty() && fraction.is_empty()
    {
        return None;
    }

    let integer_digits: String = integer_part.chars().filter(char::is_ascii_digit).collect();
    if fraction.is_empty() && exponent.is_empty() {
        return Number::from_i128(format!("{sign}{integer_digits}").parse().ok()?);
    }
    Number::from_f64(
        format!("{sign}0{integer_digits}.{fraction}0{exponent}")
            .parse()
            .ok()?,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_cell(
        text: &str,
        column_type: ColumnType,
        decimal_mark: DecimalMark,
    ) -> Result<Value, CellError> {
        Cell::Text(text.into()).to_value(Some(column_type), true, decimal_mark)
    }

    #[test]
    fn numbers_are_parsed_in_any_locale() {
        let spellings = [
            "1234.5",
            "1234,5",
            "1,234.5",
            "1.234,5",
            "1\u{a0}234,5",
            "1'234.5",
            "1,2345E+03",
        ];
        for text in spellings {
            assert_eq!(
                parse_cell(text, ColumnType::Number, DecimalMark::Unknown),
                Ok(json!(1234.5)),
                "{text}"
            );
        }
        assert_eq!(
            parse_cell("007", ColumnType::Integer, DecimalMark::Unknown),
            Ok(json!(7))
        );
        assert_eq!(
            parse_cell(
                "−9007199254740993",
                ColumnType::Integer,
                DecimalMark::Unknown
            ),
            Ok(json!(-9007199254740993_i64))
        );
        assert_eq!(
            parse_cell("0,125", ColumnType::Number, DecimalMark::Unknown),
            Ok(json!(0.125))
        );
    }

    #[test]
    fn an_ambiguous_number_needs_the_decimal_mark() {
        assert!(
            parse_cell("1.234", ColumnType::Number, DecimalMark::Unknown)
                .unwrap_err()
                .to_string()
                .contains("could be 1.234 or 1234")
        );
        assert!(parse_cell("1,234", ColumnType::Number, DecimalMark::LikelyPoint).is_err());
        assert_eq!(
            parse_cell("1.234", ColumnType::Number, DecimalMark::LikelyPoint),
            Ok(json!(1.234))
        );
        assert_eq!(
            parse_cell("1.234", ColumnType::Number, DecimalMark::Declared(',')),
            Ok(json!(1234))
        );
    }

    #[test]
    fn text_of_another_type_is_rejected() {
        for text in ["1.5", "1,23457E+17", "12 34", "-", "1e", "NaN", "5%"] {
            assert!(
                parse_cell(text, ColumnType::Integer, DecimalMark::Unknown).is_err(),
                "{text}"
            );
        }
        assert_eq!(
            parse_cell("FALSCH", ColumnType::Boolean, DecimalMark::Unknown),
            Ok(json!(false))
        );
        assert!(parse_cell("maybe", ColumnType::Boolean, DecimalMark::Unknown).is_err());
    }
}
