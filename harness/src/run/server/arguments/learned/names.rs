//! Splits the names of parameters and result members into words, and compares them.

use heck::ToSnakeCase;
use mcproof_wire::support::redact::is_secret_name;

use crate::run::server::arguments::addresses::has_word;

/// The last words of names whose values identify a record.
const IDENTIFIER_WORDS: &str =
    "id uuid guid key slug code sku ref number identifier handle uri sha hash cursor";
/// The last words of names whose values are what people call a record.
const LABEL_WORDS: &str = "name title label username login";
/// A name that has `key` and one of these words is a credential, unlike `project_key`.
const CREDENTIAL_WORDS: &str =
    "api access private signing encryption license account subscription master ssh client app";
const MAX_NAME_BYTES: usize = 128;

/// How likely a learned value is to be what a parameter expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Affinity {
    /// The names are unrelated.
    Weak,
    /// Both are identifiers or labels, possibly of different entities.
    SameKind,
    SameName,
}

/// The lowercase words of a name, in the singular.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name {
    words: Vec<String>,
}

impl Name {
    pub fn new(name: &str) -> Self {
        let name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_snake_case();
        let words = name.split('_').filter(|word| !word.is_empty());
        Self {
            words: words.map(to_singular).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// Returns whether the last word is in the space-separated `list`.
    pub fn ends_with_any(&self, list: &str) -> bool {
        self.words.last().is_some_and(|word| has_word(list, word))
    }

    /// Returns whether any word is in the space-separated `list`.
    pub fn contains_any(&self, list: &str) -> bool {
        self.words.iter().any(|word| has_word(list, word))
    }

    pub fn is_identifier(&self) -> bool {
        self.ends_with_any(IDENTIFIER_WORDS) || self.is_page_token()
    }

    /// Returns whether the name is that of an identifier or a label.
    pub fn is_reference(&self) -> bool {
        self.is_identifier() || self.ends_with_any(LABEL_WORDS)
    }

    pub fn is_page_token(&self) -> bool {
        self.ends_with_any("cursor")
            || (self.ends_with_any("token") && self.contains_any("page next continuation"))
    }

    pub fn is_secret(&self) -> bool {
        let mut words = self.words.clone();
        if !self.contains_any(CREDENTIAL_WORDS) {
            words.retain(|word| word != "key");
        }
        is_secret_name(&words.join("_")) && !self.is_page_token()
    }

    /// Compares this parameter name with `key`, the name of a value. `context` has the names of the
    /// tool and the member that hold the value.
    pub fn measure_affinity(&self, key: &Self, context: &[&Self]) -> Affinity {
        if key.is_empty() || self.is_empty() {
            return Affinity::Weak;
        }
        if self == key || (self.is_page_token() && key.is_page_token()) {
            return Affinity::SameName;
        }

        let entity = self.get_entity_word();
        let key_entity = key.get_entity_word();
        let is_same_entity = match (entity, key_entity) {
            (Some(entity), Some(key_entity)) => entity == key_entity,
            (Some(entity), None) => context.iter().any(|name| name.words.contains(entity)),
            (None, _) => false,
        };
        // An `id` is not a `name`, but a parameter such as `table` may take either.
        let is_same_attribute =
            self.words.last() == key.words.last() || !self.is_reference() || !key.is_reference();

        if is_same_entity && is_same_attribute {
            Affinity::SameName
        } else if is_same_entity || (self.is_reference() && key.is_reference()) {
            Affinity::SameKind
        } else {
            Affinity::Weak
        }
    }

    /// Returns the word for the type of record: `user` for both `user_id` and `user`.
    fn get_entity_word(&self) -> Option<&String> {
        self.words
            .iter()
            .rev()
            .nth(usize::from(self.is_reference()))
    }
}

fn to_singular(word: &str) -> String {
    if let Some(stem) = word.strip_suffix("ies") {
        return format!("{stem}y");
    }
    if ["sses", "ches", "xes"]
        .iter()
        .any(|end| word.ends_with(end))
    {
        return word[..word.len() - 2].into();
    }

    let is_singular = word.len() <= 2
        || ["ss", "us", "sis"].iter().any(|end| word.ends_with(end)) && word != "skus";
    match word.strip_suffix('s') {
        Some(stem) if !is_singular => stem.into(),
        _ => word.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::Affinity::{SameKind, SameName, Weak};
    use super::*;

    #[test]
    fn affinity_depends_on_the_entity_and_the_attribute() {
        for (parameter, key, context, expected) in [
            ("noteId", "id", "list_notes", SameName),
            ("note_ids", "noteId", "search", SameName),
            ("table", "name", "list_tables", SameName),
            ("category_name", "categories", "", SameName),
            ("page_token", "nextCursor", "", SameName),
            ("note_id", "id", "list_users", SameKind),
            ("note_id", "title", "list_notes", SameKind),
            ("id", "user_id", "", SameKind),
            ("query", "title", "list_notes", Weak),
        ] {
            let affinity =
                Name::new(parameter).measure_affinity(&Name::new(key), &[&Name::new(context)]);
            assert_eq!(affinity, expected, "{parameter}, {key}, {context}");
        }
    }

    #[test]
    fn record_keys_and_page_tokens_are_not_secret() {
        for name in ["apiKey", "access_token", "PASSWORD", "credentials", "pass"] {
            assert!(Name::new(name).is_secret(), "{name}");
        }
        for name in ["project_key", "key", "nextPageToken", "author"] {
            assert!(!Name::new(name).is_secret(), "{name}");
        }
    }
}
