//! The keywords of one variant of a parameter, and which of them a value breaks.
//!
//! This only names a violation. The compiled schema decides whether there is one.

use std::collections::HashSet;
use std::rc::Rc;

use mcproof_wire::support::pattern::{has_type, is_equal};
use serde_json::Value;

use crate::run::server::arguments::schema_view::SchemaView;
use crate::run::server::arguments::string_patterns::StringPattern;

const NUMBER_KEYWORDS: [&str; 5] = [
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "multipleOf",
];
/// The range of each `format` of integers.
const INTEGER_FORMATS: [(&str, i128, i128); 9] = [
    ("int8", i8::MIN as i128, i8::MAX as i128),
    ("int16", i16::MIN as i128, i16::MAX as i128),
    ("int32", i32::MIN as i128, i32::MAX as i128),
    ("int64", i64::MIN as i128, i64::MAX as i128),
    ("uint8", 0, u8::MAX as i128),
    ("uint16", 0, u16::MAX as i128),
    ("uint32", 0, u32::MAX as i128),
    ("uint64", 0, u64::MAX as i128),
    ("uint", 0, u64::MAX as i128),
];
const MAX_FORMAT_BYTES: usize = 32;
/// The limit on the JSON text of the `enum` values that are kept for one parameter.
const MAX_CHOICE_BYTES: usize = 32 << 10;

/// A keyword whose value is a number.
pub struct Limit {
    pub keyword: &'static str,
    pub value: Value,
}

pub struct Constraints {
    /// Empty if `choices` alone determine the values.
    pub type_name: &'static str,
    pub choices: Vec<Value>,
    choice_keyword: &'static str,
    pub limits: Vec<Limit>,
    pub format: String,
    pub pattern: Option<Rc<StringPattern>>,
    pub has_unique_items: bool,
    /// `additionalProperties` is false.
    pub is_closed: bool,
}

impl Constraints {
    pub fn new(schema: &SchemaView<'_>, type_name: &'static str) -> Self {
        let limit_keywords: &[&'static str] = match type_name {
            "integer" | "number" => &NUMBER_KEYWORDS,
            "string" => &["minLength", "maxLength"],
            "array" => &["minItems", "maxItems"],
            "object" => &["minProperties", "maxProperties"],
            _ => &[],
        };
        let limits = limit_keywords
            .iter()
            .filter(|keyword| schema.get(keyword).is_number())
            .map(|keyword| Limit {
                keyword,
                value: schema.get(keyword).clone(),
            });

        let mut choice_bytes = 0;
        let choices = schema.list_choices().into_iter().take_while(|choice| {
            choice_bytes += choice.to_string().len();
            choice_bytes <= MAX_CHOICE_BYTES
        });
        let format = schema.get_text("format");

        Self {
            type_name,
            choices: choices.cloned().collect(),
            choice_keyword: schema.get_constant().map_or("enum", |_| "const"),
            limits: limits.collect(),
            format: format[..format.floor_char_boundary(MAX_FORMAT_BYTES)].into(),
            pattern: StringPattern::compile(schema.get_text("pattern"))
                .filter(|_| type_name == "string"),
            has_unique_items: type_name == "array" && *schema.get("uniqueItems") == true,
            is_closed: type_name == "object" && *schema.get("additionalProperties") == false,
        }
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self.type_name, "integer" | "number")
    }

    pub fn has_type(&self, value: &Value) -> bool {
        self.type_name.is_empty() || has_type(value, self.type_name)
    }

    pub fn get_limit(&self, keyword: &str) -> Option<f64> {
        let limit = self.limits.iter().find(|limit| limit.keyword == keyword)?;
        limit.value.as_f64()
    }

    /// Returns the lower limit on the length of a string, array or object.
    pub fn get_min_length(&self) -> usize {
        self.find_length_limit("min").unwrap_or(0)
    }

    pub fn get_max_length(&self) -> usize {
        self.find_length_limit("max").unwrap_or(usize::MAX)
    }

    fn find_length_limit(&self, prefix: &str) -> Option<usize> {
        let mut limits = self.limits.iter();
        let limit = limits.find(|limit| limit.keyword.starts_with(prefix))?;
        Some(limit.value.as_f64()? as usize)
    }

    /// Returns the keywords that restrict the value.
    pub fn list_keywords(&self) -> Vec<&'static str> {
        let flags = [
            ("type", !self.type_name.is_empty()),
            (self.choice_keyword, !self.choices.is_empty()),
            ("format", !self.format.is_empty()),
            ("pattern", self.pattern.is_some()),
            ("uniqueItems", self.has_unique_items),
            ("additionalProperties", self.is_closed),
        ];
        let present = flags.into_iter().filter(|(_, is_present)| *is_present);
        present
            .map(|(keyword, _)| keyword)
            .chain(self.limits.iter().map(|limit| limit.keyword))
            .collect()
    }

    pub fn allows(&self, value: &Value) -> bool {
        self.list_broken_keywords(value).is_empty()
    }

    /// Returns the keywords that `value` itself breaks. Its items and members are not examined.
    pub fn list_broken_keywords(&self, value: &Value) -> Vec<&'static str> {
        if !self.has_type(value) {
            return vec!["type"];
        }

        let broken_limits = self.limits.iter().filter(|limit| !limit.allows(value));
        let mut keywords: Vec<_> = broken_limits.map(|limit| limit.keyword).collect();
        if !self.choices.is_empty() && !self.choices.iter().any(|choice| is_equal(choice, value)) {
            keywords.push(self.choice_keyword);
        }

        match value {
            Value::String(text) => {
                if self
                    .pattern
                    .as_ref()
                    .is_some_and(|pattern| !pattern.is_match(text))
                {
                    keywords.push("pattern");
                }
            }
            Value::Array(items) if self.has_unique_items => {
                if items.iter().collect::<HashSet<_>>().len() < items.len() {
                    keywords.push("uniqueItems");
                }
            }
            Value::Number(_) if keywords.is_empty() && !self.fits_integer_format(value) => {
                keywords.push("format");
            }
            _ => {}
        }
        keywords
    }

    fn fits_integer_format(&self, value: &Value) -> bool {
        let range = INTEGER_FORMATS
            .iter()
            .find(|(name, ..)| *name == self.format);
        range.is_none_or(|(_, min, max)| {
            let integer = to_integer(value).unwrap_or(value.as_f64().unwrap_or_default() as i128);
            (*min..=*max).contains(&integer)
        })
    }
}

impl Limit {
    fn allows(&self, value: &Value) -> bool {
        let measure = match value {
            Value::String(text) => text.chars().count() as f64,
            Value::Array(items) => items.len() as f64,
            Value::Object(members) => members.len() as f64,
            _ => value.as_f64().unwrap_or_default(),
        };
        let limit = self.value.as_f64().unwrap_or_default();
        // Integers are compared exactly, because `f64` rounds those above 2^53.
        let ordering = match (to_integer(value), to_integer(&self.value)) {
            (Some(integer), Some(limit)) => integer.cmp(&limit),
            _ => (measure + 0.0).total_cmp(&(limit + 0.0)),
        };

        match self.keyword {
            "multipleOf" => {
                let quotient = measure / limit;
                (quotient - quotient.round()).abs() < 1e-9
            }
            "exclusiveMinimum" => ordering.is_gt(),
            "exclusiveMaximum" => ordering.is_lt(),
            keyword if keyword.starts_with("min") => ordering.is_ge(),
            _ => ordering.is_le(),
        }
    }
}

/// Returns `value` if it is a number that is written without a fraction or an exponent.
pub fn to_integer(value: &Value) -> Option<i128> {
    value.as_number()?.as_i128()
}

/// Returns `integer` as JSON, rounded if it needs more than 64 bits.
pub fn from_integer(integer: i128) -> Value {
    serde_json::Number::from_i128(integer).map_or_else(|| (integer as f64).into(), Value::Number)
}
