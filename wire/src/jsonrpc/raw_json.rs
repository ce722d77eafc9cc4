//! Unparsed JSON. Splitting a value into members and joining them again preserves every number,
//! escape and member order, and copies nothing until the result is written.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::scanner::Scanner;

/// The maximum number of members of an object that can be split. Each member costs tens of bytes,
/// however short it is. A larger object is either forwarded unchanged or rejected.
pub const MAX_MEMBERS: usize = 100_000;
/// The maximum number of items of an array that can be split.
pub const MAX_ITEMS: usize = 1_000_000;

/// The limit on the memory that a peer's JSON may use after parsing.
pub const MAX_PARSED_BYTES: usize = 300 << 20;

/// Estimates the size of `text` as a [`serde_json::Value`], which can be a hundred times its
/// length. Invalid JSON is counted up to its first syntax error.
pub fn estimate_parsed_bytes(text: &[u8]) -> usize {
    let mut scanner = Scanner::new(text);
    scanner.scan_value();

    // A non-empty array or object allocates capacity for several elements.
    text.len()
        .saturating_add(scanner.token_count.saturating_mul(80))
        .saturating_add(scanner.container_count.saturating_mul(200))
}

/// Parses a peer's JSON, unless the result would exceed [`MAX_PARSED_BYTES`].
pub fn parse_value(text: impl AsRef<[u8]>) -> serde_json::Result<serde_json::Value> {
    parse_within_limit(text.as_ref())
}

fn parse_within_limit(text: &[u8]) -> serde_json::Result<serde_json::Value> {
    // One byte of text never needs 512 bytes of memory, so short text needs no estimate.
    if text.len() > MAX_PARSED_BYTES / 512 && estimate_parsed_bytes(text) > MAX_PARSED_BYTES {
        return Err(serde::de::Error::custom(format!(
            "it would take over {} MiB once parsed",
            MAX_PARSED_BYTES >> 20
        )));
    }
    serde_json::from_slice(text)
}

/// One valid JSON value, with no white space around it. Cloning shares the buffer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RawJson(Bytes);

impl RawJson {
    pub const NULL: Self = Self(Bytes::from_static(b"null"));
    pub const EMPTY_OBJECT: Self = Self(Bytes::from_static(b"{}"));

    pub fn parse(bytes: &Bytes) -> serde_json::Result<Self> {
        if let Some(mut scanner) = create_scanner(bytes)
            && let Some(range) = scanner.scan_value()
            && scanner.is_at_end()
        {
            return Ok(Self(bytes.slice(range)));
        }
        Err(build_syntax_error::<Box<RawValue>>(bytes))
    }

    /// Serializes `value`. Panics if serialization fails, as for a map whose keys are not strings.
    pub fn from_value<T: Serialize + ?Sized>(value: &T) -> Self {
        Self(
            serde_json::to_vec(value)
                .expect("the value has only string keys")
                .into(),
        )
    }

    pub fn from_items(items: impl IntoIterator<Item = Self>) -> Self {
        let mut text = vec![b'['];
        for item in items {
            if text.len() > 1 {
                text.push(b',');
            }
            text.extend_from_slice(&item.0);
        }
        text.push(b']');
        Self(text.into())
    }

    /// Returns the JSON source text. For a string, that includes the quotes and the escapes.
    pub fn as_text(&self) -> &str {
        // SAFETY: every constructor takes whole values from checked UTF-8, or from serde_json's
        // output.
        unsafe { std::str::from_utf8_unchecked(&self.0) }
    }

    pub fn as_bytes(&self) -> &Bytes {
        &self.0
    }

    /// Returns a copy that does not keep the surrounding message's buffer alive.
    pub fn to_detached(&self) -> Self {
        Self(Bytes::copy_from_slice(&self.0))
    }

    pub fn is_object(&self) -> bool {
        self.0[0] == b'{'
    }

    pub fn is_null(&self) -> bool {
        self.0[0] == b'n'
    }

    pub fn parse_as<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.as_text())
    }

    /// Returns the decoded value, if this is a JSON string.
    pub fn as_str(&self) -> Option<Cow<'_, str>> {
        let content = self.as_text().strip_circumfix('"', '"')?;
        if content.contains('\\') {
            self.parse_as().ok().map(Cow::Owned)
        } else {
            Some(Cow::Borrowed(content))
        }
    }

    /// Returns whether this is a JSON string whose decoded value is `text`.
    #[inline]
    pub fn is_string(&self, text: &str) -> bool {
        // Each lookup of a member compares keys, and most differ in their first byte.
        let is_first_byte_different = match (self.0.get(1), text.as_bytes().first()) {
            (Some(stored_byte), Some(other_byte)) => {
                stored_byte != other_byte && *stored_byte != b'\\'
            }
            _ => false,
        };
        !is_first_byte_different && self.is_unescaped_equal_to(text)
    }

    fn is_unescaped_equal_to(&self, text: &str) -> bool {
        let [b'"', content @ .., b'"'] = &self.0[..] else {
            return false;
        };
        match content.len().cmp(&text.len()) {
            std::cmp::Ordering::Less => false,
            std::cmp::Ordering::Equal => content == text.as_bytes() && !content.contains(&b'\\'),
            // An escape sequence is longer than the character that it encodes.
            std::cmp::Ordering::Greater => {
                content.contains(&b'\\') && self.as_str().is_some_and(|decoded| decoded == text)
            }
        }
    }

    /// Splits an object into its members. Returns `None` for another type, or for more than
    /// [`MAX_MEMBERS`].
    pub fn to_object(&self) -> Option<RawObject> {
        RawObject::from_scanner(&self.0, Scanner::new(&self.0))
    }

    /// Splits an array into its items. Returns `None` for another type, or for more than
    /// [`MAX_ITEMS`].
    pub fn to_array(&self) -> Option<Vec<Self>> {
        let mut items = Vec::new();
        Scanner::new(&self.0).scan_array(|range| {
            if items.len() <= MAX_ITEMS {
                items.push(Self(self.0.slice(range)));
            }
        })?;
        (items.len() <= MAX_ITEMS).then_some(items)
    }

    /// Returns one member of an object. Use [`Self::to_object`] to read several members with one
    /// scan.
    pub fn get(&self, key: &str) -> Option<Self> {
        self.to_object()?.get(key).cloned()
    }
}

impl From<serde_json::Value> for RawJson {
    fn from(value: serde_json::Value) -> Self {
        Self::from_value(&value)
    }
}

impl From<RawObject> for RawJson {
    fn from(object: RawObject) -> Self {
        object.to_json()
    }
}

impl Serialize for RawJson {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.parse_as::<&RawValue>()
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for RawJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text: Box<str> = Box::<RawValue>::deserialize(deserializer)?.into();
        Ok(Self(String::from(text).into()))
    }
}

impl fmt::Display for RawJson {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_text())
    }
}

impl fmt::Debug for RawJson {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_text())
    }
}

/// The members of a JSON object, in order, with unparsed keys and values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RawObject(Vec<(RawJson, RawJson)>);

impl RawObject {
    /// Validates the bytes and splits them into members in one pass.
    pub fn parse(bytes: &Bytes) -> serde_json::Result<Self> {
        let object = create_scanner(bytes).and_then(|scanner| Self::from_scanner(bytes, scanner));
        object.ok_or_else(|| build_syntax_error::<AnyObject>(bytes))
    }

    fn from_scanner(source: &Bytes, mut scanner: Scanner<'_>) -> Option<Self> {
        let mut members = Vec::with_capacity(4);
        scanner.scan_object(|key, value| {
            if members.len() <= MAX_MEMBERS {
                members.push((RawJson(source.slice(key)), RawJson(source.slice(value))));
            }
        })?;
        (scanner.is_at_end() && members.len() <= MAX_MEMBERS).then_some(Self(members))
    }

    pub fn to_json(&self) -> RawJson {
        let size: usize = self
            .0
            .iter()
            .map(|(key, value)| key.0.len() + value.0.len() + 2)
            .sum();
        let mut text = Vec::with_capacity(size + 2);
        text.push(b'{');
        for (key, value) in &self.0 {
            if text.len() > 1 {
                text.push(b',');
            }
            text.extend_from_slice(&key.0);
            text.push(b':');
            text.extend_from_slice(&value.0);
        }
        text.push(b'}');
        RawJson(text.into())
    }

    /// Returns the index of the last member named `key`. Common JSON parsers also use the last
    /// duplicate.
    fn find_index(&self, key: &str) -> Option<usize> {
        self.0.iter().rposition(|(name, _)| name.is_string(key))
    }

    pub fn get(&self, key: &str) -> Option<&RawJson> {
        self.find_index(key).map(|index| &self.0[index].1)
    }

    pub fn get_str(&self, key: &str) -> Option<Cow<'_, str>> {
        self.get(key)?.as_str()
    }

    pub fn get_object(&self, key: &str) -> Option<Self> {
        self.get(key)?.to_object()
    }

    /// Replaces the member `key` in place, or appends it. Earlier duplicates of `key` are removed,
    /// so that no parser can read the old value.
    pub fn set(&mut self, key: &str, value: impl Into<RawJson>) {
        let Some(last_index) = self.find_index(key) else {
            self.0.push((RawJson::from_value(key), value.into()));
            return;
        };
        self.0[last_index].1 = value.into();

        let mut index = 0;
        self.0.retain(|(name, _)| {
            index += 1;
            index > last_index || !name.is_string(key)
        });
    }

    pub fn with(mut self, key: &str, value: impl Into<RawJson>) -> Self {
        self.set(key, value);
        self
    }

    /// Sets `key` in the member `_meta`, and keeps its other keys.
    pub fn set_meta(&mut self, key: &str, value: impl Into<RawJson>) {
        let metadata = self.get_object("_meta").unwrap_or_default();
        self.set("_meta", metadata.with(key, value));
    }

    pub fn remove(&mut self, key: &str) -> Option<RawJson> {
        let value = self.get(key)?.clone();
        self.0.retain(|(name, _)| !name.is_string(key));
        Some(value)
    }

    /// Replaces the member `key` if it exists and `update` returns a new value. Returns whether it
    /// was replaced.
    pub fn update_member(
        &mut self,
        key: &str,
        update: impl FnOnce(&RawJson) -> Option<RawJson>,
    ) -> bool {
        let Some(new_value) = self.get(key).and_then(update) else {
            return false;
        };
        self.set(key, new_value);
        true
    }

    /// Replaces each value for which `update` returns a new one. Returns whether any value was
    /// replaced.
    pub fn update_values(&mut self, update: impl Fn(&RawJson) -> Option<RawJson>) -> bool {
        let mut has_changed = false;
        for (_, value) in &mut self.0 {
            if let Some(new_value) = update(value) {
                *value = new_value;
                has_changed = true;
            }
        }
        has_changed
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Iterates over the members. Each key is a JSON string.
    pub fn iter(&self) -> impl Iterator<Item = (&RawJson, &RawJson)> {
        self.0.iter().map(|(key, value)| (key, value))
    }
}

impl<K: AsRef<str>, V: Into<RawJson>> FromIterator<(K, V)> for RawObject {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(members: I) -> Self {
        members
            .into_iter()
            .fold(Self::default(), |object, (key, value)| {
                object.with(key.as_ref(), value)
            })
    }
}

/// Deserializes from any JSON object, and discards its contents.
#[derive(Deserialize)]
#[serde(expecting = "a map")]
struct AnyObject {}

/// Returns serde_json's error for `bytes`, which the scanner has rejected as a `T`.
fn build_syntax_error<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Error {
    let build_fallback_error =
        || serde::de::Error::custom("it is not valid UTF-8, or has too many members");
    serde_json::from_slice::<T>(bytes)
        .err()
        .unwrap_or_else(build_fallback_error)
}

/// Returns a scanner for `bytes`, or `None` if they are not valid UTF-8.
fn create_scanner(bytes: &[u8]) -> Option<Scanner<'_>> {
    simdutf8::basic::from_utf8(bytes)
        .ok()
        .map(|_| Scanner::new(bytes))
}
