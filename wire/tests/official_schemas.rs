//! Checks that mcproof's shapes agree with the official JSON Schemas, on the official examples, on
//! instances generated from each schema, and on seeded mutations of both.
//!
//! The official schemas are not in this repository. `MCPROOF_REFERENCE_DATA` names a directory that
//! has them under `data/mcp-schemas/`. Without that variable, these tests are ignored.

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use mcproof_wire::Revision;
use mcproof_wire::protocol::method::{METHODS, MessageSender, Method};
use mcproof_wire::protocol::shape;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

const GENERATED_INSTANCE_COUNT: usize = 40;
const MUTATIONS_PER_SEED: usize = 60;

fn main() {
    let directory = std::env::var_os("MCPROOF_REFERENCE_DATA")
        .map(|root| PathBuf::from(root).join("data/mcp-schemas"));
    let trials = Revision::ALL.into_iter().flat_map(|revision| {
        type Test = fn(&Path, Revision) -> Result<(), Failed>;
        [
            ("shapes", compare_shapes as Test),
            ("methods", compare_methods),
        ]
        .map(|(name, test)| {
            let path = directory.clone().unwrap_or_default();
            Trial::test(format!("{name}/{revision}"), move || test(&path, revision))
                .with_ignored_flag(directory.is_none())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn read_json(path: &Path) -> Result<Value, Failed> {
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}

struct OfficialSchema {
    document: Value,
    /// `definitions` or `$defs`.
    definitions_key: &'static str,
}

impl OfficialSchema {
    /// Loads the schema of `revision`, and corrects the errors of the tool that generated it.
    fn load(directory: &Path, revision: Revision) -> Result<Self, Failed> {
        let mut document = read_json(&directory.join(format!("{revision}.json")))?;
        let definitions_key = if document.get("$defs").is_some() {
            "$defs"
        } else {
            "definitions"
        };
        // At these pointers the JSON Schema says `integer`, but its TypeScript source says `number`
        // or any JSON value.
        let corrections = [
            ("/JSONValue", json!({})),
            (
                "/ElicitResult/properties/content/additionalProperties/type",
                json!(["string", "number", "boolean"]),
            ),
            (
                "/ElicitResult/properties/content/additionalProperties/anyOf/1/type",
                json!(["string", "number", "boolean"]),
            ),
        ];
        for (pointer, corrected) in corrections {
            if let Some(value) = document[definitions_key].pointer_mut(pointer) {
                *value = corrected;
            }
        }
        Ok(Self {
            document,
            definitions_key,
        })
    }

    fn get_definitions(&self) -> &serde_json::Map<String, Value> {
        self.document[self.definitions_key]
            .as_object()
            .expect("a schema has definitions")
    }

    fn resolve_reference<'a>(&'a self, schema: &'a Value) -> &'a Value {
        schema["$ref"].as_str().map_or(schema, |reference| {
            self.resolve_reference(
                self.document
                    .pointer(&reference[1..])
                    .expect("references resolve"),
            )
        })
    }

    fn generate_instance(&self, schema: &Value, rng: &mut TestRng) -> Value {
        let schema = self.resolve_reference(schema);
        let mut choose_from = |key: &str| {
            schema[key]
                .as_array()
                .map(|choices| choices[rng.next_u32() as usize % choices.len()].clone())
        };
        if let Some(value) = schema.get("const").cloned().or_else(|| choose_from("enum")) {
            return value;
        }

        let alternative = choose_from("anyOf");
        let type_name = choose_from("type").unwrap_or(schema["type"].clone());
        if let Some(alternative) = alternative {
            return self.generate_instance(&alternative, rng);
        }
        if let Some(parts) = schema["allOf"].as_array() {
            return parts
                .iter()
                .flat_map(|part| {
                    self.generate_instance(part, rng)
                        .as_object()
                        .cloned()
                        .unwrap_or_default()
                })
                .collect();
        }

        match type_name.as_str() {
            Some("object") => self.generate_object(schema, rng),
            Some("array") => json!([self.generate_instance(&schema["items"], rng)]),
            Some("string") => json!("text"),
            Some("integer") => json!(1),
            Some("number") => json!(0.5),
            Some("boolean") => json!(true),
            _ => Value::Null,
        }
    }

    /// Generates every required member, and each optional member with a probability of 3/4.
    fn generate_object(&self, schema: &Value, rng: &mut TestRng) -> Value {
        let mut properties: Vec<_> = schema["properties"]
            .as_object()
            .cloned()
            .unwrap_or_default()
            .into_iter()
            .collect();
        if schema["additionalProperties"].is_object() {
            properties.push(("extra".to_owned(), schema["additionalProperties"].clone()));
        }

        let mut object = json!({});
        for (name, property) in properties {
            let is_required = schema["required"]
                .as_array()
                .is_some_and(|names| names.contains(&json!(name)));
            let is_included = is_required || !rng.next_u32().is_multiple_of(4);
            if is_included {
                object[name] = self.generate_instance(&property, rng);
            }
        }
        object
    }
}

/// An official definition, and the shape that corresponds to it.
struct ShapePair {
    definition_name: String,
    shape: &'static str,
    /// The member of the definition that `shape` describes, or `None` for the whole definition.
    member: Option<&'static str>,
}

fn list_shape_pairs(official: &OfficialSchema) -> Vec<ShapePair> {
    let mut pairs = Vec::new();
    for (name, definition) in official.get_definitions() {
        let method = definition["properties"]["method"]["const"]
            .as_str()
            .and_then(Method::find_by_name);
        let results = METHODS
            .iter()
            .filter_map(|method| method.result)
            .chain(["InputRequiredResult", "CreateTaskResult"]);
        let parts = [
            "Tool",
            "Resource",
            "ContentBlock",
            "ClientCapabilities",
            "ServerCapabilities",
            "SamplingMessage",
        ];

        if let Some(method) = method {
            pairs.push(ShapePair {
                definition_name: name.clone(),
                shape: method.params,
                member: Some("params"),
            });
        } else if let Some(shape) = results.chain(parts).find(|shape| shape == name) {
            pairs.push(ShapePair {
                definition_name: name.clone(),
                shape,
                member: None,
            });
        }
    }
    pairs
}

fn collect_pointers(value: &Value, path: String, pointers: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                collect_pointers(
                    member,
                    format!("{path}/{}", key.replace('/', "~1")),
                    pointers,
                );
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                collect_pointers(item, format!("{path}/{index}"), pointers);
            }
        }
        _ => {}
    }
    pointers.push(path);
}

/// Returns a copy of `value` in which one nested member is removed or replaced.
fn mutate_value(value: &Value, rng: &mut TestRng) -> Value {
    let mut mutant = value.clone();
    let mut pointers = Vec::new();
    collect_pointers(value, String::new(), &mut pointers);
    // The last pointer is the root.
    pointers.pop();
    let Some(pointer) = pointers.get(rng.next_u32() as usize % pointers.len().max(1)) else {
        return mutant;
    };

    let replacements = [
        json!(null),
        json!(true),
        json!(-3),
        json!(1.5),
        json!("other"),
        json!([]),
        json!([7]),
        json!({}),
    ];
    let (parent, key) = pointer.rsplit_once('/').expect("not the root");
    match (
        replacements.get(rng.next_u32() as usize % (replacements.len() + 3)),
        mutant.pointer_mut(parent),
    ) {
        (None, Some(Value::Object(members))) => drop(members.shift_remove(&key.replace("~1", "/"))),
        (replacement, _) => {
            *mutant.pointer_mut(pointer).expect("it was listed") =
                replacement.cloned().unwrap_or_default()
        }
    }
    mutant
}

/// Returns the official examples of `pair`, in the order of their file names.
fn read_examples(directory: &Path, pair: &ShapePair) -> Result<Vec<Value>, Failed> {
    let Ok(entries) = std::fs::read_dir(
        directory
            .join("examples-2026-07-28")
            .join(&pair.definition_name),
    ) else {
        return Ok(Vec::new());
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();

    let mut examples = Vec::new();
    for path in paths {
        let example = read_json(&path)?;
        match pair.member {
            Some(member) => examples.extend(example.get(member).cloned()),
            None => examples.push(example),
        }
    }
    Ok(examples)
}

/// Returns generated instances of `definition`, its official examples, and mutations of both.
fn build_instances(
    official: &OfficialSchema,
    directory: &Path,
    pair: &ShapePair,
    definition: &Value,
    rng: &mut TestRng,
) -> Result<Vec<Value>, Failed> {
    let mut seeds: Vec<_> = (0..GENERATED_INSTANCE_COUNT)
        .map(|_| official.generate_instance(definition, rng))
        .collect();
    seeds.extend(read_examples(directory, pair)?);

    // Some schemas omit the `_meta` that all params may have, so there is nothing to compare
    // `_meta` with.
    let properties = official.resolve_reference(definition).get("properties");
    if pair.member.is_some()
        && properties.is_some_and(|properties| properties.get("_meta").is_none())
    {
        for seed in seeds.iter_mut().filter_map(Value::as_object_mut) {
            seed.shift_remove("_meta");
        }
    }

    let mut instances = seeds.clone();
    for seed in &seeds {
        instances.extend((0..MUTATIONS_PER_SEED).map(|_| mutate_value(seed, rng)));
    }
    Ok(instances)
}

fn compare_shapes(directory: &Path, revision: Revision) -> Result<(), Failed> {
    let official = OfficialSchema::load(directory, revision)?;
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[revision as u8; 32]);
    let mut accepted_count = 0;
    let mut rejected_count = 0;
    let mut disagreements = Vec::new();

    for pair in list_shape_pairs(&official) {
        let name = &pair.definition_name;
        let member_pointer = pair
            .member
            .map_or_default(|member| format!("/properties/{member}"));
        let pointer = format!("/{}/{name}{member_pointer}", official.definitions_key);
        let Some(definition) = official.document.pointer(&pointer) else {
            continue;
        };
        let schema = json!({
                        "$schema": official.document["$schema"],
                        "$ref": format!("#{pointer}"),
                        official.definitions_key: official.get_definitions(),
        });
        let validator = jsonschema::options()
            .should_validate_formats(false)
            .build(&schema)?;

        for instance in build_instances(&official, directory, &pair, definition, &mut rng)? {
            let report = shape::check_shape(pair.shape, revision, "", &instance);
            let violation = report
                .violations
                .iter()
                .find(|violation| !shape::FORMATS.contains(&violation.key));
            match (validator.validate(&instance), violation) {
                (Ok(()), None) => accepted_count += 1,
                (Err(_), Some(_)) => rejected_count += 1,
                (Ok(()), Some(violation)) => disagreements.push(format!(
                    "{name}: only the shape rejects {}",
                    violation.mismatch
                )),
                (Err(error), None) => disagreements.push(format!(
                    "{name}: only the official schema rejects {}: {}",
                    error.instance_path(),
                    error.masked()
                )),
            }
        }
    }

    disagreements.sort();
    disagreements.dedup();
    assert!(
        accepted_count > 10_000 && rejected_count > 10_000,
        "too little was compared: {accepted_count} valid, {rejected_count} invalid"
    );
    disagreements
        .is_empty()
        .ok_or_else(|| disagreements.join("\n").into())
}

fn compare_methods(directory: &Path, revision: Revision) -> Result<(), Failed> {
    let official = OfficialSchema::load(directory, revision)?;
    for (sender, side) in [
        (MessageSender::Client, "Client"),
        (MessageSender::Server, "Server"),
    ] {
        let unions = ["Request", "Notification"]
            .into_iter()
            .filter_map(|kind| official.get_definitions().get(&format!("{side}{kind}")));
        let members = unions.flat_map(|union| {
            union["anyOf"]
                .as_array()
                .map_or(std::slice::from_ref(union), Vec::as_slice)
        });
        let mut official_methods: Vec<_> = members
            .filter_map(|member| {
                official.resolve_reference(member)["properties"]["method"]["const"].as_str()
            })
            .collect();
        let mut table_methods: Vec<_> = METHODS
            .iter()
            .filter(|method| method.is_sent_by(sender, revision))
            .map(|method| method.name)
            .collect();
        official_methods.sort_unstable();
        table_methods.sort_unstable();
        assert_eq!(table_methods, official_methods, "what a {side} may send");
    }
    Ok(())
}
