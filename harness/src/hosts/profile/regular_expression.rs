//! A regular expression in a profile, which is compiled as it is deserialized.

use std::borrow::Cow;

use regex::Regex;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct RegularExpression(pub Regex);

impl RegularExpression {
    /// Converts `text` to Unicode's NFKC form, and removes each match of this expression. Text that
    /// is all ASCII is returned unchanged.
    pub fn normalize_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if text.is_ascii() {
            return text.into();
        }
        let normalized: String = text.nfkc().collect();
        self.0.replace_all(&normalized, "").into_owned().into()
    }
}

impl TryFrom<String> for RegularExpression {
    type Error = regex::Error;

    fn try_from(source: String) -> Result<Self, regex::Error> {
        Regex::new(&source).map(Self)
    }
}
