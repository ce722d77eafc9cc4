//! Serializes a server's declarations in a canonical form, so that two texts never differ only by
//! order. Integers are written exactly, so that rounding cannot give two contracts the same hash.

use mcproof_wire::protocol::method::ListKind;
use serde::Serialize;
use serde_json::{Map, Value};

/// Every integer up to this value can be represented exactly as a float.
const MAX_EXACT_FLOAT: f64 = (1u64 << 53) as f64;

/// The role of a JSON value in a declaration, which decides whether the order of an array is
/// significant.
#[derive(Clone, Copy, PartialEq)]
enum NodeKind {
    /// A tool, a prompt, a template, or the server's capabilities and instructions.
    Descriptor,
    Resource,
    ResourceAnnotations,
    /// A value inside a descriptor, but outside its schemas.
    DescriptorMember,
    /// A schema, or an unordered array of schemas.
    Schema,
    /// An object whose members are schemas, such as `properties`.
    SchemasByName,
    /// An array of schemas whose order is significant, such as `prefixItems`.
    SchemasInOrder,
    /// An unordered array of data values: `enum` or `examples`.
    SetOfData,
    /// A value that a tool may accept or return.
    Data,
}

impl NodeKind {
    /// Returns the kind of the member `key`. Returns `None` for a member that is omitted from the
    /// contract because it changes with a resource's content: `size` and `lastModified`.
    fn classify_member(self, key: &str, value: &Value) -> Option<Self> {
        Some(match (self, key) {
            (Self::Resource, "size") | (Self::ResourceAnnotations, "lastModified") => return None,
            (Self::Resource, "annotations") => Self::ResourceAnnotations,
            (Self::Descriptor, "inputSchema" | "outputSchema") | (Self::SchemasByName, _) => {
                Self::Schema
            }
            (Self::Schema, "const" | "default") | (Self::Data | Self::SetOfData, _) => Self::Data,
            (Self::Schema, "enum" | "examples") => Self::SetOfData,
            (Self::Schema, "items" | "prefixItems") if value.is_array() => Self::SchemasInOrder,
            (
                Self::Schema,
                "properties" | "patternProperties" | "$defs" | "definitions" | "dependencies"
                | "dependentSchemas" | "dependentRequired",
            ) => Self::SchemasByName,
            (Self::Schema, _) => Self::Schema,
            _ => Self::DescriptorMember,
        })
    }
}

/// Serializes `item` as canonical, compact JSON. `list` is the list that contains it, or `None` if
/// `item` is the server's capabilities and instructions.
pub fn to_canonical_json(list: Option<ListKind>, item: &Value) -> String {
    let kind = if list == Some(ListKind::RESOURCES) {
        NodeKind::Resource
    } else {
        NodeKind::Descriptor
    };
    let mut output = Vec::with_capacity(512);
    write_canonical(&mut output, item, kind);
    String::from_utf8(output).expect("JSON is written as UTF-8")
}

fn write_canonical(output: &mut Vec<u8>, value: &Value, kind: NodeKind) {
    match value {
        Value::Object(members) => write_object(output, members, kind),
        Value::Array(items) => write_array(output, items, kind),
        Value::Number(number) => match number.as_f64() {
            Some(float) if float.fract() == 0.0 && float.abs() < MAX_EXACT_FLOAT => {
                write_json(output, &(float as i64))
            }
            _ => write_json(output, number),
        },
        scalar => write_json(output, scalar),
    }
}

fn write_object(output: &mut Vec<u8>, members: &Map<String, Value>, kind: NodeKind) {
    let mut members: Vec<_> = members
        .iter()
        .filter_map(|(key, value)| Some((key, value, kind.classify_member(key, value)?)))
        .collect();
    members.sort_unstable_by_key(|(key, ..)| *key);

    output.push(b'{');
    for (index, (key, value, member_kind)) in members.into_iter().enumerate() {
        if index > 0 {
            output.push(b',');
        }
        write_json(output, key);
        output.push(b':');
        write_canonical(output, value, member_kind);
    }
    output.push(b'}');
}

fn write_array(output: &mut Vec<u8>, items: &[Value], kind: NodeKind) {
    let (item_kind, is_unordered) = match kind {
        NodeKind::Data => (NodeKind::Data, false),
        NodeKind::SetOfData => (NodeKind::Data, true),
        NodeKind::SchemasInOrder => (NodeKind::Schema, false),
        NodeKind::Schema => (NodeKind::Schema, true),
        _ => (NodeKind::DescriptorMember, true),
    };

    let mut item_texts = vec![Vec::new(); items.len()];
    for (item_text, item) in item_texts.iter_mut().zip(items) {
        write_canonical(item_text, item, item_kind);
    }
    if is_unordered {
        item_texts.sort_unstable();
    }

    output.push(b'[');
    output.extend(item_texts.join(&b','));
    output.push(b']');
}

fn write_json(output: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(output, value).expect("writing to memory cannot fail");
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn canonicalize_schema(schema: Value) -> String {
        to_canonical_json(Some(ListKind::TOOLS), &json!({"inputSchema": schema}))
    }

    #[test]
    fn order_of_sets_and_object_members_is_ignored() {
        let first = json!({
            "required": ["a", "b"],
            "properties": {"default": {"anyOf": [{"enum": [1, 2.0]}, {}]}},
        });
        let second = json!({
            "properties": {"default": {"anyOf": [{}, {"enum": [2, 1]}]}},
            "required": ["b", "a"],
        });
        assert_eq!(canonicalize_schema(first), canonicalize_schema(second));
    }

    #[test]
    fn tuple_order_data_order_and_large_integers_are_preserved() {
        for (first, second) in [
            (
                json!({"prefixItems": [true, false]}),
                json!({"prefixItems": [false, true]}),
            ),
            (
                json!({"default": {"type": [1, 2]}}),
                json!({"default": {"type": [2, 1]}}),
            ),
            (json!({"enum": [[1, 2]]}), json!({"enum": [[2, 1]]})),
            (
                json!({"maximum": 1u64 << 53}),
                json!({"maximum": (1u64 << 53) + 1}),
            ),
        ] {
            assert_ne!(canonicalize_schema(first), canonicalize_schema(second));
        }
    }
}
