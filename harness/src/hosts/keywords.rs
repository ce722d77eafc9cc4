//! Sets of JSON Schema keywords as bit masks, so that a rule skips most subschemas with one
//! comparison.

use std::collections::HashMap;
use std::ops::BitOrAssign;
use std::sync::LazyLock;

use serde::Deserialize;

/// The keywords that have their own bit. All other keywords share the last bit.
const KNOWN_KEYWORDS: &str = "$schema $id id $ref $defs definitions $anchor $dynamicRef $dynamicAnchor \
    $comment type enum const title description default examples deprecated readOnly writeOnly \
    nullable format pattern minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum \
    multipleOf items prefixItems additionalItems unevaluatedItems contains minContains maxContains \
    minItems maxItems uniqueItems properties patternProperties additionalProperties \
    unevaluatedProperties propertyNames required minProperties maxProperties dependencies \
    dependentRequired dependentSchemas allOf anyOf oneOf not if then else contentEncoding \
    contentMediaType contentSchema";
const UNKNOWN_KEYWORD_BIT: u64 = 1 << 63;
/// An OpenAPI keyword, which is not a misspelling of `examples`.
const EXAMPLE_KEYWORD: &str = "example";

static BITS_BY_KEYWORD: LazyLock<HashMap<&str, u64>> = LazyLock::new(|| {
    KNOWN_KEYWORDS
        .split_whitespace()
        .enumerate()
        .map(|(index, keyword)| (keyword, 1 << index))
        .collect()
});

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct KeywordMask(u64);

impl KeywordMask {
    pub fn from_keyword(keyword: &str) -> Self {
        let bit = BITS_BY_KEYWORD.get(keyword);
        Self(bit.copied().unwrap_or(UNKNOWN_KEYWORD_BIT))
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn is_subset_of(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }
}

impl BitOrAssign for KeywordMask {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// A list of keywords in a profile.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct KeywordList {
    names: Vec<String>,
    mask: KeywordMask,
}

#[derive(Debug, thiserror::Error)]
#[error("`{name}` is not a keyword of JSON Schema; did you mean `{keyword}`?")]
pub struct MisspelledKeyword {
    name: String,
    keyword: &'static str,
}

impl TryFrom<Vec<String>> for KeywordList {
    type Error = MisspelledKeyword;

    fn try_from(names: Vec<String>) -> Result<Self, MisspelledKeyword> {
        let mut mask = KeywordMask::default();
        for name in &names {
            if let Some(keyword) = find_intended_keyword(name) {
                let name = name.clone();
                return Err(MisspelledKeyword { name, keyword });
            }
            mask |= KeywordMask::from_keyword(name);
        }
        Ok(Self { names, mask })
    }
}

/// Returns the known keyword from which `name` differs by letter case and at most one edit. Any
/// other unknown name is valid, since a schema can have custom keywords.
fn find_intended_keyword(name: &str) -> Option<&'static str> {
    if BITS_BY_KEYWORD.contains_key(name) || name == EXAMPLE_KEYWORD {
        return None;
    }
    let lowercase_name = name.to_lowercase();
    KNOWN_KEYWORDS.split_whitespace().find(|keyword| {
        name.len().abs_diff(keyword.len()) <= 1
            && strsim::osa_distance(&lowercase_name, &keyword.to_lowercase()) <= 1
    })
}

impl KeywordList {
    pub fn get_mask(&self) -> KeywordMask {
        self.mask
    }

    pub fn contains(&self, keyword: &str) -> bool {
        self.names.iter().any(|name| name == keyword)
    }

    /// Returns false if `keywords` certainly has no keyword of this list.
    pub fn may_overlap(&self, keywords: KeywordMask) -> bool {
        self.mask.intersects(keywords)
    }

    /// Returns true if every keyword in `keywords` is certainly in this list.
    pub fn covers(&self, keywords: KeywordMask) -> bool {
        keywords.is_subset_of(KeywordMask(self.mask.0 & !UNKNOWN_KEYWORD_BIT))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_known_keyword_has_its_own_bit() {
        assert!(
            BITS_BY_KEYWORD
                .values()
                .all(|bit| *bit < UNKNOWN_KEYWORD_BIT)
        );
    }

    #[test]
    fn a_list_with_one_unknown_keyword_does_not_cover_another() {
        let list = KeywordList::try_from(vec!["type".to_owned(), "x-one".to_owned()]).unwrap();
        assert!(list.covers(KeywordMask::from_keyword("type")));
        assert!(!list.covers(KeywordMask::from_keyword("x-two")));
    }
}
