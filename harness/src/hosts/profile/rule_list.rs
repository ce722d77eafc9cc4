//! The `rules` key of a profile. An entry is a rule, or includes the rules of a file in
//! `scenarios/hosts/shared/`.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::rule::{Evidence, Rule};
use crate::load::catalogue::{list_embedded_paths, parse_embedded_file};
use crate::load::suggest_name;

const SHARED_DIRECTORY: &str = "hosts/shared/";
const INCLUDE_KEY: &str = "include";

static SHARED_RULES: LazyLock<BTreeMap<String, Vec<Rule>>> = LazyLock::new(|| {
    let parse_file = |path: &str| {
        let name = path
            .trim_start_matches(SHARED_DIRECTORY)
            .trim_end_matches(".yaml");
        let rules = parse_embedded_file(path)
            .unwrap_or_else(|error| panic!("a file of shared rules is invalid: {error}"));
        (name.to_owned(), rules)
    };
    let paths = list_embedded_paths(SHARED_DIRECTORY);
    paths.iter().map(|path| parse_file(path)).collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Inclusion {
    include: String,
    /// Replaces the evidence of each included rule.
    evidence: Option<Evidence>,
    /// Replaces the source of each included rule.
    source: Option<String>,
}

impl Inclusion {
    fn copy_rules<E: Error>(self) -> Result<Vec<Rule>, E> {
        let name = &self.include;
        let Some(shared_rules) = SHARED_RULES.get(name) else {
            let suggestion = suggest_name(name, SHARED_RULES.keys().map(String::as_str));
            return Err(E::custom(format!(
                "there are no shared rules named `{name}`{suggestion}"
            )));
        };

        let mut rules = shared_rules.clone();
        for rule in &mut rules {
            rule.evidence = self.evidence.unwrap_or(rule.evidence);
            rule.source = self.source.clone().or(rule.source.take());
        }
        Ok(rules)
    }
}

/// The rules that one entry of the list stands for.
struct Entry(Vec<Rule>);

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntryVisitor)
    }
}

/// Decides by the first key. An untagged enum would lose the location and the cause of an error.
struct EntryVisitor;

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = Entry;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a rule, or a mapping whose first key is `include`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entry, A::Error> {
        let Some(first_key) = map.next_key::<String>()? else {
            return Err(A::Error::missing_field("when"));
        };
        let is_inclusion = first_key == INCLUDE_KEY;
        let deserializer = MapAccessDeserializer::new(PeekedMap {
            first_key: Some(first_key),
            map,
        });

        if is_inclusion {
            Inclusion::deserialize(deserializer)?
                .copy_rules()
                .map(Entry)
        } else {
            Ok(Entry(vec![Rule::deserialize(deserializer)?]))
        }
    }
}

/// A mapping whose first key was already read.
struct PeekedMap<A> {
    first_key: Option<String>,
    map: A,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for PeekedMap<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        match self.first_key.take() {
            Some(key) => seed.deserialize(key.into_deserializer()).map(Some),
            None => self.map.next_key_seed(seed),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

/// Deserializes the list, and replaces each inclusion with its rules.
pub(super) fn deserialize_rules<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<Rule>, D::Error> {
    let entries = Vec::<Entry>::deserialize(deserializer)?;
    let mut rules = Vec::new();
    for (entry_index, Entry(entry_rules)) in entries.into_iter().enumerate() {
        let entry_rules = entry_rules.into_iter();
        rules.extend(entry_rules.map(|rule| Rule {
            entry_index,
            ..rule
        }));
    }
    Ok(rules)
}

#[cfg(test)]
mod tests {
    use crate::hosts::profile::{Evidence, Profile};
    use crate::load::{LoadError, parse_yaml};

    const OWN_RULE: &str = "{when: renamed, effect: altered, reason: Renames., evidence: run}";

    fn parse_profile(entries: &[&str]) -> Result<Profile, LoadError> {
        let entries = entries.join("\n  - ");
        let text = format!("format: 1\nid: a\nname: A\nversion: a\nrules:\n  - {entries}\n");
        parse_yaml("profile.yaml", &text)
    }

    #[test]
    fn included_rules_take_the_position_and_the_evidence_of_the_entry() {
        let inclusion = "{include: typescript-sdk-tools, evidence: docs, source: manual}";
        let rules = parse_profile(&[OWN_RULE, inclusion, OWN_RULE])
            .unwrap()
            .rules;

        let entry_indexes: Vec<_> = rules.iter().map(|rule| rule.entry_index).collect();
        assert_eq!(entry_indexes, [0, 1, 1, 2]);
        assert_eq!(rules[1].evidence, Evidence::Docs);
        assert_eq!(rules[2].source.as_deref(), Some("manual"));
        assert_eq!(rules[3].evidence, Evidence::Run);
    }

    #[test]
    fn an_unknown_name_is_reported_with_its_line_and_a_suggestion() {
        let error = parse_profile(&[OWN_RULE, "include: typescript-sdk-tool"]).unwrap_err();
        let message = error.to_string();
        assert!(message.contains("typescript-sdk-tools"), "{message}");
        assert!(message.contains("profile.yaml:7"), "{message}");
    }

    #[test]
    fn an_unknown_first_key_is_reported_with_its_line() {
        let message = parse_profile(&[OWN_RULE, "wen: renamed"])
            .unwrap_err()
            .to_string();
        assert!(message.contains("wen"), "{message}");
        assert!(message.contains("profile.yaml:7"), "{message}");
    }
}
