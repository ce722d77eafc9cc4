//! The line and column of each key and item of a YAML file, so that an error or a failure can point
//! to it.
//!
//! A node is addressed by a *YAML path*, such as `steps[0].expect`. The empty path is the root.

use std::fmt;

use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

use super::error::{Cause, LoadError};
use super::location::SourceLocation;
use super::yaml::parse_yaml;

/// The maximum length of a key. Each key is copied into the path of every node under it.
const MAX_KEY_BYTES: usize = 4096;
/// The approximate memory that a value uses, in addition to its text.
pub const NODE_BYTES: usize = 128;

#[derive(Debug, thiserror::Error)]
#[error("the key is over the limit of {MAX_KEY_BYTES} bytes")]
struct KeyTooLong;

/// A YAML file's text, with the positions of its nodes.
#[derive(Debug)]
pub struct SourceMap {
    /// The file's name in messages.
    pub name: String,
    /// Whether the root is a list.
    pub is_list: bool,
    text: String,
    root: SpanTree,
}

/// The structure of a node, without its values.
#[derive(Debug, Default)]
struct SpanTree {
    is_list: bool,
    children: Vec<ChildNode>,
    /// The approximate memory that the node's text and children use.
    estimated_bytes: usize,
}

#[derive(Debug)]
struct ChildNode {
    /// Empty for a list item.
    key: String,
    /// The position of the key, or of the list item.
    key_location: Location,
    /// The position of the value. For an alias, this is the position of its anchor.
    value_location: Location,
    tree: SpanTree,
}

impl SourceMap {
    pub fn new(name: &str, text: String) -> Result<Self, LoadError> {
        let root: SpanTree = parse_yaml(name, &text)?;
        if let Some(key) = root.find_overlong_key() {
            let location = SourceLocation::from_line(
                name,
                &text,
                key.line() as usize,
                Some(key.column() as usize),
            );
            return Err(LoadError::at(location, KeyTooLong));
        }
        Ok(Self {
            name: name.into(),
            is_list: root.is_list,
            text,
            root,
        })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, LoadError> {
        parse_yaml(&self.name, &self.text)
    }

    /// Creates an error that shows the line of the node at `path`, or of its nearest ancestor that
    /// exists.
    pub fn create_error(&self, path: &str, cause: impl Into<Cause>) -> LoadError {
        LoadError::at(self.get_position(path).with_excerpt(&self.text), cause)
    }

    /// Returns `file:line:column` of the node at `path`, or of its nearest ancestor that exists.
    pub fn format_location(&self, path: &str) -> String {
        self.get_position(path).to_string()
    }

    /// Returns the approximate memory that the node at `path` uses, with its aliases expanded.
    pub fn estimate_bytes(&self, path: &str) -> usize {
        if path.is_empty() {
            return self.root.estimated_bytes;
        }
        self.find_node(path)
            .map_or(0, |node| node.tree.estimated_bytes)
    }

    /// Returns the scalar at `path` exactly as it is written, including any quotes.
    pub fn get_source_text(&self, path: &str) -> Option<&str> {
        let span = self.find_node(path)?.value_location.span();
        let start = usize::try_from(span.byte_offset()?).ok()?;
        let length = usize::try_from(span.byte_len()?).ok()?;
        self.text.get(start..start + length)
    }

    pub fn get_text(&self) -> &str {
        &self.text
    }

    /// Returns the location, without an excerpt, of the node at `path` or of its nearest ancestor
    /// that exists.
    pub fn get_position(&self, path: &str) -> SourceLocation {
        let Some((node, _)) = self.walk_path(path) else {
            return SourceLocation::new(&self.name, 1, Some(1));
        };
        SourceLocation::new(
            &self.name,
            node.key_location.line() as usize,
            Some(node.key_location.column() as usize),
        )
    }

    fn find_node(&self, path: &str) -> Option<&ChildNode> {
        let (node, remaining_path) = self.walk_path(path)?;
        remaining_path.is_empty().then_some(node)
    }

    /// Follows `path` as far as it exists. Returns the last node, and the part of `path` that was
    /// not found.
    fn walk_path<'p>(&self, path: &'p str) -> Option<(&ChildNode, &'p str)> {
        let (mut node, mut remaining_path) = self.root.find_child(path)?;
        while !remaining_path.is_empty()
            && let Some(next) = node.tree.find_child(remaining_path)
        {
            (node, remaining_path) = next;
        }
        Some((node, remaining_path))
    }
}

impl SpanTree {
    fn add_child(&mut self, key: String, key_location: Location, value: Spanned<Self>) {
        self.estimated_bytes += NODE_BYTES + key.len() + value.value.estimated_bytes;
        self.children.push(ChildNode {
            key,
            key_location,
            value_location: value.defined,
            tree: value.value,
        });
    }

    fn find_overlong_key(&self) -> Option<Location> {
        self.children.iter().find_map(|child| {
            if child.key.len() > MAX_KEY_BYTES {
                Some(child.key_location)
            } else {
                child.tree.find_overlong_key()
            }
        })
    }

    /// Returns the child that `path` starts with, and the rest of `path`.
    fn find_child<'p>(&self, path: &'p str) -> Option<(&ChildNode, &'p str)> {
        if self.is_list {
            let (index, remaining_path) = path.strip_prefix('[')?.split_once(']')?;
            let child = self.children.get(index.parse::<usize>().ok()?)?;
            return Some((child, remaining_path));
        }

        // A key may contain a dot, so the longest matching key is chosen.
        let path = path.trim_prefix('.');
        let candidates = self.children.iter().filter_map(|child| {
            let remaining_path = path.strip_prefix(&child.key)?;
            let is_whole_key = remaining_path.is_empty() || remaining_path.starts_with(['.', '[']);
            is_whole_key.then_some((child, remaining_path))
        });
        candidates.min_by_key(|(_, remaining_path)| remaining_path.len())
    }
}

impl<'de> Deserialize<'de> for SpanTree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

/// Defines visitor methods that accept a scalar and discard its value.
macro_rules! ignore_scalars {
    ($($method:ident($($value_type:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $value_type)?) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for SpanTree {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value that JSON can represent")
    }

    ignore_scalars!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64)
    );

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self {
            estimated_bytes: text.len(),
            ..self
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.add_child(String::new(), item.referenced, item);
        }
        Ok(Self {
            is_list: true,
            ..self
        })
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = members.next_entry::<Spanned<String>, _>()? {
            self.add_child(key.value, key.referenced, value);
        }
        Ok(self)
    }
}
