//! Rejects JSON that has a duplicate key in an object. A parser would otherwise silently discard
//! one of the values.

use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::text::truncate;

/// Parses `json`, and rejects duplicate keys. The error has the line and the column.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> serde_json::Result<T> {
    check_unique_keys(json)?;
    serde_json::from_slice(json)
}

fn check_unique_keys(json: &[u8]) -> serde_json::Result<UniqueKeys> {
    serde_json::from_slice(json)
}

/// Deserializes from any value that has no duplicate keys, and discards the value.
pub struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept_scalars {
    ($($visit:ident($($kind:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $kind)?) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    accept_scalars!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut seen_keys = HashSet::new();
        while members
            .next_key_seed(UniqueKeySeed(&mut seen_keys))?
            .is_some()
        {
            members.next_value::<Self>()?;
        }
        Ok(self)
    }
}

/// Fails while the parser is still at the duplicate key, so that the error has the key's position.
struct UniqueKeySeed<'a>(&'a mut HashSet<String>);

impl<'de> DeserializeSeed<'de> for UniqueKeySeed<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.0.replace(String::deserialize(deserializer)?) {
            Some(key) => Err(D::Error::custom(format!(
                "`{}` appears twice in one object",
                truncate(&key, 100)
            ))),
            None => Ok(()),
        }
    }
}
