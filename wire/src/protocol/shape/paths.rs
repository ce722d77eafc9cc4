//! The dotted paths that a shape defines in any revision, such as `resources.subscribe`.

use super::table::{Definition, SHAPE_TABLE, ShapeType};

#[derive(Debug)]
pub struct MemberPath {
    pub path: String,
    /// Whether the member is an object that may have any keys, such as `experimental`.
    pub is_open: bool,
}

/// Lists the members of `shape` and of the shapes nested in it. `shape` must not be recursive.
pub fn list_member_paths(shape: &str) -> Vec<MemberPath> {
    let Some(Definition::Object(fields)) = SHAPE_TABLE.get(shape) else {
        return Vec::new();
    };

    let mut paths = Vec::new();
    for field in fields {
        let is_open = matches!(field.kind, ShapeType::Map(_) | ShapeType::Builtin("object"));
        paths.push(MemberPath {
            path: field.name.into(),
            is_open,
        });

        if let ShapeType::Named(nested_shape) = field.kind {
            for nested in list_member_paths(nested_shape) {
                paths.push(MemberPath {
                    path: format!("{}.{}", field.name, nested.path),
                    ..nested
                });
            }
        }
    }
    paths
}
