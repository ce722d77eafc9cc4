//! Parses `shapes.txt`. The file is embedded, so a syntax error in it is a bug: it panics, and the
//! tests catch it.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::{Revision, RevisionRange};

#[derive(Debug)]
pub enum ShapeType {
    /// A JSON type, a range of numbers or a string format.
    Builtin(&'static str),
    Literal(&'static str),
    List(Box<ShapeType>),
    Map(Box<ShapeType>),
    Named(&'static str),
    Union(Vec<ShapeType>),
}

#[derive(Clone, Debug)]
pub struct Field {
    /// `Shape.field`, where `Shape` is the shape that declares the field.
    pub key: &'static str,
    pub name: &'static str,
    pub required: bool,
    pub kind: &'static ShapeType,
    pub revisions: RevisionRange,
}

#[derive(Debug)]
pub enum Definition {
    /// The fields of an object, including those inherited from its base shapes.
    Object(Vec<Field>),
    /// Another name for a type, which may differ between revisions.
    Alias(Vec<(RevisionRange, ShapeType)>),
}

/// A [`Definition`] in one revision.
pub enum ResolvedShape {
    Object(&'static [Field]),
    Alias(&'static ShapeType),
}

pub static SHAPE_TABLE: LazyLock<HashMap<&'static str, Definition>> =
    LazyLock::new(|| parse_table(include_str!("shapes.txt")));

pub fn resolve_shape(name: &str, revision: Revision) -> ResolvedShape {
    const ANYTHING: &ShapeType = &ShapeType::Builtin("any");
    match SHAPE_TABLE
        .get(name)
        .unwrap_or_else(|| panic!("no shape is named {name}"))
    {
        Definition::Object(fields) => ResolvedShape::Object(fields),
        Definition::Alias(kinds) => ResolvedShape::Alias(
            kinds
                .iter()
                .find(|(revisions, _)| revisions.contains(revision))
                .map_or(ANYTHING, |(_, kind)| kind),
        ),
    }
}

/// An object shape as it is written, without its inherited fields.
struct ObjectDeclaration {
    /// The names of its bases, separated by white space.
    bases: &'static str,
    fields: Vec<Field>,
}

fn parse_table(text: &'static str) -> HashMap<&'static str, Definition> {
    let mut objects: HashMap<&str, ObjectDeclaration> = HashMap::new();
    let mut aliases: HashMap<&str, Vec<(RevisionRange, ShapeType)>> = HashMap::new();
    let mut current_shape = "";

    for line in text
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (line, revisions) = match line.rsplit_once(" @") {
            Some((line, revisions)) => (line, revisions.parse().expect("a range of revisions")),
            None => (line, RevisionRange::ALL),
        };
        if let Some((name, type_text)) = line.split_once(" = ") {
            aliases
                .entry(name)
                .or_default()
                .push((revisions, parse_type(type_text)));
            continue;
        }

        // An indented line is a field of `current_shape`. Any other line starts a shape.
        let (name, after_colon) = line.split_once(':').expect("a shape or a field");
        if let Some(field_name) = name.strip_prefix("  ") {
            let field = parse_field(current_shape, field_name, after_colon, revisions);
            objects
                .get_mut(current_shape)
                .expect("a field follows its shape")
                .fields
                .push(field);
        } else {
            current_shape = name;
            objects.insert(
                name,
                ObjectDeclaration {
                    bases: after_colon,
                    fields: Vec::new(),
                },
            );
        }
    }

    let object_definitions = objects
        .keys()
        .map(|name| (*name, Definition::Object(collect_fields(&objects, name))));
    let alias_definitions = aliases
        .into_iter()
        .map(|(name, types)| (name, Definition::Alias(types)));
    object_definitions.chain(alias_definitions).collect()
}

/// Parses a field of `shape`. `written_name` ends with `?` if the field is optional.
fn parse_field(
    shape: &str,
    written_name: &'static str,
    type_text: &'static str,
    revisions: RevisionRange,
) -> Field {
    let name = written_name.trim_end_matches('?');
    Field {
        key: format!("{shape}.{name}").leak(),
        name,
        required: !written_name.ends_with('?'),
        kind: Box::leak(Box::new(parse_type(type_text))),
        revisions,
    }
}

/// Returns the fields of the shape `name`, followed by those of its bases.
fn collect_fields(objects: &HashMap<&str, ObjectDeclaration>, name: &str) -> Vec<Field> {
    let object = &objects[name];
    let mut fields = object.fields.clone();
    for base in object.bases.split_whitespace() {
        fields.extend(collect_fields(objects, base));
    }
    fields
}

fn parse_type(text: &'static str) -> ShapeType {
    let text = text.trim();
    if text.contains('|') {
        return ShapeType::Union(text.split('|').map(parse_type).collect());
    }
    let strip_delimiters = || &text[1..text.len() - 1];
    match text.as_bytes()[0] {
        b'"' => ShapeType::Literal(strip_delimiters()),
        b'[' => ShapeType::List(Box::new(parse_type(strip_delimiters()))),
        b'{' => ShapeType::Map(Box::new(parse_type(strip_delimiters()))),
        b'A'..=b'Z' => ShapeType::Named(text),
        _ => ShapeType::Builtin(text),
    }
}
