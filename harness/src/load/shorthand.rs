//! Deserializes a value that is either a map or a shorthand. Unlike with an untagged enum, an error
//! names the bad key.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{
    Deserialize, DeserializeOwned, Deserializer, Error, MapAccess, SeqAccess, Visitor,
};
use serde_json::Value;

pub trait Shorthand: DeserializeOwned {
    /// A description of the accepted forms, for error messages.
    const EXPECTED_FORMS: &str;

    /// Converts a string, a boolean or a list. Returns `None` if `value` is not an accepted form.
    fn from_shorthand(value: Value) -> Option<Self>;
}

#[derive(Clone, Debug)]
pub struct MapOrShorthand<T>(pub T);

impl<T> Deref for MapOrShorthand<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

struct MapOrShorthandVisitor<T>(PhantomData<T>);

fn expand_shorthand<T: Shorthand, E: Error>(value: Value) -> Result<T, E> {
    T::from_shorthand(value).ok_or_else(|| E::custom(format!("expected {}", T::EXPECTED_FORMS)))
}

impl<'de, T: Shorthand> Visitor<'de> for MapOrShorthandVisitor<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(T::EXPECTED_FORMS)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<T, E> {
        expand_shorthand(value.into())
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<T, E> {
        expand_shorthand(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<T, A::Error> {
        expand_shorthand(Value::deserialize(SeqAccessDeserializer::new(items))?)
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(members))
    }
}

impl<'de, T: Shorthand> Deserialize<'de> for MapOrShorthand<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer
            .deserialize_any(MapOrShorthandVisitor(PhantomData))
            .map(Self)
    }
}
