//! The properties that each parser must have for any input. cargo-fuzz searches for inputs that
//! violate them, and `harness/tests/fuzz_seeds.rs` replays the inputs in `fuzz/seeds`.

use std::path::Path;

use bytes::Bytes;
use mcproof::commands::drift::schema::{Direction, compare_schemas};
use mcproof::load::check_definition::{CheckDefinition, RawCheck};
use mcproof::report::Severity;
use mcproof_wire::http::sse;
use mcproof_wire::jsonrpc::frame;
use mcproof_wire::{Frame, Message, RawJson, code};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

/// Asserts that the scanner and serde_json accept the same JSON with the same structure, and that a
/// message round-trips.
pub fn check_frames(input: &[u8]) {
    let bytes = Bytes::copy_from_slice(input);
    let is_json =
        str::from_utf8(input).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok());
    let parsed = Frame::parse(&bytes);
    let value = serde_json::from_slice::<Value>(input).ok();

    // `is_json` and `value` differ for valid JSON that is too deep for a `Value`. Either result is
    // allowed for that.
    let is_parse_error = parsed
        .as_ref()
        .is_err_and(|malformed| malformed.error.code() == Some(code::PARSE_ERROR));
    if is_parse_error {
        assert!(value.is_none(), "valid JSON was rejected");
    } else {
        assert!(is_json, "invalid JSON was accepted");
    }

    if let (Some(value), Ok(json)) = (value, RawJson::parse(&bytes)) {
        assert_same_structure(&json, &value);
    }
    if let Ok(Frame::Single(message)) = parsed {
        let encoded = encode_message(&message);
        let Ok(Frame::Single(reparsed)) = Frame::parse(&encoded) else {
            panic!("{encoded:?} cannot be read back")
        };
        assert_eq!(encode_message(&reparsed), encoded);
    }
}

fn encode_message(message: &Message) -> Bytes {
    match message {
        Message::Request { id, method, params } => {
            frame::encode_request(id, method, params.as_ref())
        }
        Message::Notification { method, params } => {
            frame::encode_notification(method, params.as_ref())
        }
        Message::Response { id, reply } => frame::encode_response(id.as_ref(), reply),
    }
}

fn assert_same_structure(json: &RawJson, value: &Value) {
    match value {
        Value::Object(expected) => {
            let members = json.to_object().expect("an object has members");
            for (key, value) in expected {
                assert_same_structure(members.get(key).expect("a member is missing"), value);
            }
        }
        Value::Array(expected) => {
            let items = json.to_array().expect("an array has items");
            assert_eq!(items.len(), expected.len());
            for (item, value) in items.iter().zip(expected) {
                assert_same_structure(item, value);
            }
        }
        Value::String(expected) => {
            assert!(json.is_string(expected) && json.as_str().as_deref() == Some(expected))
        }
        _ => assert_eq!(&json.parse_as::<Value>().expect("a scalar is JSON"), value),
    }
}

/// Asserts that an event stream parses the same in chunks of any size, and that each event
/// round-trips.
pub fn check_events(input: &[u8]) {
    let Some((size, stream)) = input.split_first() else {
        return;
    };
    let expected = read_events(stream, usize::MAX);
    assert_eq!(read_events(stream, usize::from(size % 8) + 1), expected);
    for event in expected.0 {
        assert_eq!(
            read_events(&event.encode(), usize::MAX),
            (vec![event], None)
        );
    }
}

fn read_events(stream: &[u8], chunk_size: usize) -> (Vec<sse::Event>, Option<Bytes>) {
    let mut parser = sse::Parser::default();
    let mut events = Vec::new();
    for chunk in stream.chunks(chunk_size) {
        parser.feed(chunk).expect("the input is below the limit");
        events.extend(std::iter::from_fn(|| parser.next_event()));
    }
    (events, parser.into_unfinished_data())
}

/// Asserts that a file of tests or checks either loads, or gives an error that names the file.
pub fn check_scenarios(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else {
        return;
    };
    // Skip any input that may have the key `table`, even in escaped form, because it names a file
    // or URL to open.
    if text.contains("table") || text.contains("\\x") || text.to_ascii_lowercase().contains("\\u") {
        return;
    }
    if let Err(error) = mcproof::load::user_tests::parse_tests(
        Path::new("no-such-directory/input.yaml"),
        "input",
        text.into(),
    ) {
        assert!(
            format!("{error:#}").contains("input.yaml"),
            "{error:#} does not name the file"
        );
    }
    for check in mcproof::load::parse_yaml::<Vec<RawCheck>>("input.yaml", text).unwrap_or_default()
    {
        let _ = CheckDefinition::try_from(check);
    }
}

/// Asserts that any two values can be compared as schemas, and that a validator confirms each
/// change classified as safe.
pub fn check_schemas(input: &[u8]) {
    let mut generator = InputGenerator(input.iter());
    let old = generator.generate_schema(3);
    let mut new = old.clone();
    generator.mutate_value(&mut new);
    let values: Vec<_> = (0..4)
        .map(|_| json!({"v": generator.generate_value(2)}))
        .collect();
    let shared = generator.generate_schema(2);

    let [old, new] = [old, new].map(
        |schema| json!({"type": "object", "properties": {"v": schema}, "$defs": {"a": shared}}),
    );
    let [before, after] = [&old, &new].map(canonicalize_schema);
    for (direction, smaller, larger) in [
        (Direction::Input, &old, &new),
        (Direction::Output, &new, &old),
    ] {
        let is_safe = compare_schemas("", &before, &after, direction)
            .iter()
            .all(|change| change.severity == Severity::Safe);
        // The validator may loop forever if the shared definition refers to itself.
        let may_loop = shared.to_string().contains("$ref");
        if is_safe
            && old != new
            && !may_loop
            && let [Ok(smaller), Ok(larger)] = [smaller, larger].map(jsonschema::draft202012::new)
            && let Some(counterexample) = values
                .iter()
                .find(|value| smaller.is_valid(value) && !larger.is_valid(value))
        {
            panic!(
                "{direction:?}: classified as safe, but {counterexample} is a \
                 counterexample\nold: {old}\nnew: {new}"
            );
        }
    }
}

/// Returns the canonical form in which `drift` compares schemas.
fn canonicalize_schema(schema: &Value) -> Value {
    let tool = mcproof::evaluate::to_canonical_json(None, &json!({"inputSchema": schema}));
    serde_json::from_str::<Value>(&tool).expect("canonical text is JSON")["inputSchema"].take()
}

const NAMES: [&str; 3] = ["a", "b", "ab"];
const TYPES: [&str; 7] = [
    "object", "array", "string", "number", "integer", "boolean", "null",
];
const SCHEMA_KEYWORDS: &str = "items additionalProperties contains propertyNames \
                               unevaluatedProperties unevaluatedItems not if then else";
const VALUE_KEYWORDS: &str = "const enum required minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength \
     maxLength minItems maxItems minProperties maxProperties minContains maxContains uniqueItems \
     pattern format default description dependentRequired type properties anyOf $ref";

/// Uses each input byte as a random choice, so that almost every input yields a pair of schemas,
/// valid or not.
struct InputGenerator<'a>(std::slice::Iter<'a, u8>);

impl InputGenerator<'_> {
    fn next_index(&mut self, count: usize) -> usize {
        self.0.next().map_or(0, |byte| usize::from(*byte) % count)
    }

    fn choose_item<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.next_index(choices.len())]
    }

    fn choose_word(&mut self, keywords: &'static str) -> &'static str {
        self.choose_item(&keywords.split(' ').collect::<Vec<_>>())
    }

    fn generate_value(&mut self, depth: u32) -> Value {
        match self.next_index(if depth == 0 { 4 } else { 6 }) {
            0 => self
                .choose_item(&[0, 1, 2, 3, -1, i64::MAX, i64::MIN, (1 << 53) + 1, 1 << 53])
                .into(),
            1 => self
                .choose_item(&[0.5, 1.0, 1.5, -0.0, 1e308, 1e-308])
                .into(),
            2 => self
                .choose_item(&["", "a", "b", "ab", "^a", "(", "é"])
                .into(),
            3 => self.choose_item(&[None, Some(true), Some(false)]).into(),
            4 => (0..self.next_index(4))
                .map(|_| self.generate_value(depth - 1))
                .collect(),
            _ => (0..self.next_index(4))
                .map(|_| (self.choose_item(&NAMES), self.generate_value(depth - 1)))
                .collect(),
        }
    }

    fn generate_schema(&mut self, depth: u32) -> Value {
        match self.next_index(6) {
            0 => self.choose_item(&[true, false]).into(),
            count => (1..count).map(|_| self.generate_keyword(depth)).collect(),
        }
    }

    fn generate_keyword(&mut self, depth: u32) -> (&'static str, Value) {
        match self.next_index(if depth == 0 { 5 } else { 8 }) {
            0 => ("type", self.choose_item(&TYPES).into()),
            1 => ("type", (0..2).map(|_| self.choose_item(&TYPES)).collect()),
            2 => ("$ref", "#/$defs/a".into()),
            3 | 4 => (self.choose_word(VALUE_KEYWORDS), self.generate_value(2)),
            5 => (
                self.choose_word(SCHEMA_KEYWORDS),
                self.generate_schema(depth - 1),
            ),
            6 => (
                self.choose_word("anyOf oneOf allOf prefixItems"),
                (0..=self.next_index(3))
                    .map(|_| self.generate_schema(depth - 1))
                    .collect(),
            ),
            _ => (
                self.choose_word("properties patternProperties dependentSchemas"),
                (0..=self.next_index(3))
                    .map(|_| (self.choose_item(&NAMES), self.generate_schema(depth - 1)))
                    .collect(),
            ),
        }
    }

    /// Descends to a random depth, and there sets or removes a member, or replaces the value.
    fn mutate_value(&mut self, target: &mut Value) {
        match (self.next_index(5), target) {
            (0, Value::Object(members)) => {
                let (keyword, value) = self.generate_keyword(1);
                members.insert(keyword.into(), value);
            }
            (1, Value::Object(members)) if !members.is_empty() => {
                let key = members.keys().nth(self.next_index(members.len())).cloned();
                members.remove(&key.unwrap_or_default());
            }
            (_, Value::Object(members)) if !members.is_empty() => {
                let index = self.next_index(members.len());
                if let Some(member) = members.values_mut().nth(index) {
                    self.mutate_value(member);
                }
            }
            (1.., Value::Array(items)) if !items.is_empty() => {
                let index = self.next_index(items.len());
                self.mutate_value(&mut items[index]);
            }
            (2, target) => *target = self.generate_schema(1),
            (_, target) => *target = self.generate_value(1),
        }
    }
}
