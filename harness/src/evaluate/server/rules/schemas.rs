//! Rules about the schemas that tools publish.

use std::cell::OnceCell;

use mcproof_wire::protocol::headers::{AnnotationError, HeaderAnnotations};
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::protocol::shape;
use mcproof_wire::support::pattern::Mismatch;
use serde_json::Value;

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::traffic_refs::TrafficLocation;
use crate::schema;
use crate::transcript::get_array_items;

pub const RULES: RuleTable = &[
    ("input-schema-valid", |traffic, collector| {
        check_schema_valid(traffic, collector, "inputSchema", "InputSchema")
    }),
    ("output-schema-valid", |traffic, collector| {
        check_schema_valid(traffic, collector, "outputSchema", "OutputSchema")
    }),
    ("references-resolve", check_references_resolve),
    ("references-are-local", check_references_are_local),
    ("required-is-described", check_required_is_described),
    ("header-is-token", |traffic, collector| {
        check_header_annotations(
            traffic,
            collector,
            AnnotationError::NotAToken,
            "a name that a header may have",
        )
    }),
    ("header-is-unique", |traffic, collector| {
        check_header_annotations(
            traffic,
            collector,
            AnnotationError::Duplicate,
            "each name once, in any letter case",
        )
    }),
    ("header-is-primitive", |traffic, collector| {
        check_header_annotations(
            traffic,
            collector,
            AnnotationError::NotPrimitive,
            "a string, integer or boolean parameter",
        )
    }),
    ("header-is-reachable", |traffic, collector| {
        check_header_annotations(
            traffic,
            collector,
            AnnotationError::Unreachable,
            "a parameter reached through `properties` alone",
        )
    }),
    ("header-is-not-secret", check_header_is_not_credential),
];

/// Iterates over the schemas in `member` of each tool. It is empty if the revision does not define
/// `member`.
fn iter_schemas<'a>(
    traffic: &TrafficIndex<'a>,
    member: &'static str,
) -> impl Iterator<Item = (TrafficLocation<'a>, &'a Value)> {
    let is_defined = shape::has_field("Tool", member, traffic.revision);
    let schemas = traffic
        .iter_list_items(ListKind::TOOLS)
        .map(move |(location, tool)| (location, &tool[member]));
    schemas.filter(move |(_, schema)| is_defined && schema.is_object())
}

fn check_schema_valid(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
    member: &'static str,
    shape_name: &'static str,
) {
    for (location, schema) in iter_schemas(traffic, member) {
        // Another check reports a schema that lacks the basic structure that the protocol requires.
        if !shape::check_shape(shape_name, traffic.revision, "", schema)
            .violations
            .is_empty()
        {
            continue;
        }
        match schema::find_schema_error(schema, traffic.revision) {
            Some(error) => collector.record_result(
                location,
                Err(Mismatch {
                    path: format!("{member}{}", error.path),
                    ..error
                }),
            ),
            None => collector.add_examined_count(1),
        }
    }
}

/// Calls `find_problem` on every subschema of the schemas in `members` of each tool. It returns the
/// observed value of a finding, or `None` if the subschema is valid.
fn check_subschemas(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
    members: &[&'static str],
    expected: &str,
    find_problem: impl Fn(&RootSchema<'_>, &Value) -> Option<String>,
) {
    for member in members {
        for (location, root) in iter_schemas(traffic, member) {
            let root = &RootSchema {
                schema: root,
                has_inner_id: OnceCell::new(),
            };
            schema::walk_schema(
                root.schema,
                member,
                &mut |path, subschema| match find_problem(root, subschema) {
                    Some(observed) => collector.record_result(
                        location,
                        Err(Mismatch {
                            path: path.into(),
                            expected: expected.into(),
                            observed,
                        }),
                    ),
                    None => collector.add_examined_count(1),
                },
            );
        }
    }
}

const SCHEMA_MEMBERS: &[&str] = &["inputSchema", "outputSchema"];

struct RootSchema<'a> {
    schema: &'a Value,
    has_inner_id: OnceCell<bool>,
}

impl RootSchema<'_> {
    /// Returns whether a subschema has an `$id`. That changes the base of references, which needs a
    /// full resolver.
    fn has_inner_id(&self) -> bool {
        *self.has_inner_id.get_or_init(|| {
            let mut has_id = false;
            schema::walk_schema(self.schema, "", &mut |path, subschema| {
                has_id |= !path.is_empty() && subschema["$id"].is_string()
            });
            has_id
        })
    }
}

fn check_references_resolve(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    check_subschemas(
        traffic,
        collector,
        SCHEMA_MEMBERS,
        "a $ref to something that exists",
        |root, subschema| {
            let reference = subschema["$ref"]
                .as_str()
                .filter(|reference| reference.starts_with("#/"))?;
            (schema::resolve_reference(root.schema, reference).is_none() && !root.has_inner_id())
                .then(|| format!("{reference:?}"))
        },
    );
}

fn check_references_are_local(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    check_subschemas(
        traffic,
        collector,
        SCHEMA_MEMBERS,
        "a $ref within the schema",
        |root, subschema| {
            let reference = subschema["$ref"]
                .as_str()
                .filter(|reference| !reference.starts_with('#'))?;
            (root.schema.get("$id").is_none() && !root.has_inner_id())
                .then(|| format!("{reference:?}"))
        },
    );
}

fn check_required_is_described(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    check_subschemas(
        traffic,
        collector,
        &["inputSchema"],
        "each required name among the properties",
        |_, subschema| {
            let may_define_properties_elsewhere = ["allOf", "$ref", "patternProperties"]
                .iter()
                .any(|key| subschema.get(key).is_some());
            if may_define_properties_elsewhere {
                return None;
            }

            let properties = subschema["properties"].as_object()?;
            get_array_items(&subschema["required"])
                .iter()
                .find(|name| {
                    name.as_str()
                        .is_some_and(|name| !properties.contains_key(name))
                })
                .map(Value::to_string)
        },
    );
}

fn iter_header_annotations<'a>(
    traffic: &TrafficIndex<'a>,
) -> impl Iterator<Item = (TrafficLocation<'a>, HeaderAnnotations)> {
    let tools = iter_schemas(traffic, "inputSchema")
        .map(|(location, schema)| (location, HeaderAnnotations::from_schema(schema)));
    tools.filter(|(_, annotations)| {
        !annotations.headers.is_empty() || !annotations.errors.is_empty()
    })
}

fn check_header_annotations(
    traffic: &TrafficIndex<'_>,
    collector: &mut FindingCollector,
    reported_error: AnnotationError,
    expected: &str,
) {
    for (location, annotations) in iter_header_annotations(traffic) {
        let annotation = annotations
            .errors
            .iter()
            .find(|(error, _)| *error == reported_error);
        collector.require(location, annotation.is_none(), expected, || {
            annotation.map_or_default(|(_, name)| format!("x-mcp-header: {name}"))
        });
    }
}

fn check_header_is_not_credential(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    for (location, annotations) in iter_header_annotations(traffic) {
        let mut parameter_names = annotations
            .headers
            .iter()
            .filter_map(|header| header.path.last());
        let secret = parameter_names.find(|name| super::inputs::is_credential_name(name));
        collector.require(
            location,
            secret.is_none(),
            "no credential in a header",
            || format!("the parameter `{}`", secret.map_or("", String::as_str)),
        );
    }
}
