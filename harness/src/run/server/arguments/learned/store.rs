//! Keeps the learned values, each once, within fixed limits.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::rc::Rc;

use serde_json::{Value, json};

use super::extraction::{ExtractedValue, Extraction, ValueKind, extract_values};
use super::names::{Affinity, Name};
use crate::run::server::arguments::file_guard::contains_string;

const MAX_VALUES: usize = 20_000;
/// The limit on the values from one tool or method.
const MAX_SOURCE_VALUES: usize = 4000;
/// The limits on the values of one source that have the same kind and key.
const MAX_REFERENCES_PER_KEY: usize = 1000;
const MAX_OTHER_VALUES_PER_KEY: usize = 100;
/// Nothing is learned from a larger request, because each value keeps its request.
const MAX_REQUEST_BYTES: usize = 512;
const MAX_REMEMBERED_RESPONSES: usize = 50_000;
/// After this many successful responses in a row that add no value, only one in this many of a
/// source's responses is read.
const SAMPLING_INTERVAL: usize = 16;
/// The limits on the members of a record that are kept with each of its values.
const MAX_RECORD_MEMBERS: usize = 8;
const MAX_RECORD_MEMBER_BYTES: usize = 64;

#[derive(Debug, PartialEq, Eq)]
pub struct SourceRequest {
    pub method: String,
    /// For `tools/call`, the `name` and the `arguments`.
    pub params: Value,
}

/// Where a learned value came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueOrigin {
    pub request: Rc<SourceRequest>,
    /// A JSON pointer into the JSON-RPC response.
    pub pointer: String,
    pub extraction: Extraction,
}

pub struct LearnedValue {
    pub value: Value,
    pub kind: ValueKind,
    pub origin: ValueOrigin,
    key: Rc<Name>,
    parent_key: Rc<Name>,
    source_name: Rc<Name>,
    /// The members of the object or line that has this value. Their own records are empty.
    pub record: Rc<[Self]>,
}

impl LearnedValue {
    fn new(extracted: &ExtractedValue, source: &Source) -> Self {
        let location = &extracted.location;
        Self {
            value: extracted.value.clone(),
            kind: extracted.kind,
            origin: ValueOrigin {
                request: source.request.clone(),
                pointer: location.pointer.clone(),
                extraction: location.extraction.clone(),
            },
            key: location.key.clone(),
            parent_key: location.parent_key.clone(),
            source_name: source.name.clone(),
            record: Rc::default(),
        }
    }

    /// Returns how well the value suits the parameter `name` of the tool `tool_name`.
    pub fn measure_affinity(&self, tool_name: &str, name: &Name) -> Affinity {
        let context = [&*self.parent_key, &*self.source_name];
        match self.kind {
            ValueKind::Member => name.measure_affinity(&self.key, &context),
            ValueKind::Choice if self.origin.request.params["name"] == tool_name => {
                Affinity::SameKind
            }
            // An unlabelled value may be any kind of reference to what its source lists.
            ValueKind::Identifier | ValueKind::Choice => {
                thread_local! {
                    static REFERENCE_KEY: Name = Name::new("name");
                }
                let affinity = REFERENCE_KEY.with(|key| name.measure_affinity(key, &context));
                affinity.min(Affinity::SameKind)
            }
            ValueKind::Word => Affinity::Weak,
        }
    }
}

/// The request whose response is being read.
struct Source {
    request: Rc<SourceRequest>,
    /// The name of the tool or method.
    name: Rc<Name>,
}

#[derive(Default)]
struct SourceState {
    value_count: usize,
    counts_by_key: HashMap<u64, usize>,
    /// The successful responses since the last one that added a value.
    unproductive_count: usize,
}

type SecretPredicate = Rc<dyn Fn(&str) -> bool>;

/// The values that a server has returned, in the order in which they were first seen.
#[derive(Default)]
pub struct LearnedValues {
    values: Vec<LearnedValue>,
    value_hashes: HashSet<u64>,
    response_hashes: HashSet<u64>,
    sources: HashMap<String, SourceState>,
    is_secret: Option<SecretPredicate>,
}

impl LearnedValues {
    /// Never learns a value for which `is_secret` returns true. Values whose name or form suggests
    /// a secret are excluded in any case.
    pub fn exclude_secrets(&mut self, is_secret: SecretPredicate) {
        self.is_secret = Some(is_secret);
    }

    pub fn count_values(&self) -> usize {
        self.values.len()
    }

    pub fn get_value(&self, index: usize) -> &LearnedValue {
        &self.values[index]
    }

    /// Learns from the JSON-RPC `response` to the request with `method` and `params`.
    pub fn learn(&mut self, method: &str, params: &Value, response: &Value) {
        let mut params = params.as_object().cloned().unwrap_or_default();
        params.shift_remove("_meta");
        let params = json!(params);
        if self.values.len() >= MAX_VALUES || params.to_string().len() > MAX_REQUEST_BYTES {
            return;
        }

        let source = params["name"].as_str().unwrap_or(method).to_owned();
        let mut state = self.sources.remove(&source).unwrap_or_default();
        let is_success = response["result"].is_object() && response["result"]["isError"] != true;
        let has_learned_argument = self.has_learned_argument(&params["arguments"]);
        let is_sampled = state.unproductive_count < SAMPLING_INTERVAL
            || state.unproductive_count.is_multiple_of(SAMPLING_INTERVAL);
        let is_worth_reading = is_sampled || has_learned_argument || !is_success;

        let earlier_count = state.value_count;
        if is_worth_reading
            && state.value_count < MAX_SOURCE_VALUES
            && self.remember_response(&source, response)
        {
            let request = Rc::new(SourceRequest {
                method: method.into(),
                params,
            });
            let name = Rc::new(Name::new(&source));
            self.add_values(
                &extract_values(response),
                &Source { request, name },
                &mut state,
            );
        }

        if state.value_count > earlier_count {
            state.unproductive_count = 0;
        } else if is_success {
            state.unproductive_count += 1;
        }
        self.sources.insert(source, state);
    }

    fn has_learned_argument(&self, arguments: &Value) -> bool {
        let mut members = arguments
            .as_object()
            .into_iter()
            .flat_map(|members| members.values());
        members.any(|member| self.value_hashes.contains(&compute_hash(member)))
    }

    /// Returns false if `source` has returned the same result or error before.
    fn remember_response(&mut self, source: &str, response: &Value) -> bool {
        if self.response_hashes.len() >= MAX_REMEMBERED_RESPONSES {
            self.response_hashes.clear();
        }
        let hash = compute_hash((source, &response["result"], &response["error"]));
        self.response_hashes.insert(hash)
    }

    fn add_values(&mut self, values: &[ExtractedValue], source: &Source, state: &mut SourceState) {
        let mut members_by_record: HashMap<usize, Vec<&ExtractedValue>> = HashMap::new();
        for member in values
            .iter()
            .filter(|value| value.kind == ValueKind::Member)
        {
            let members = members_by_record.entry(member.location.record_index);
            members.or_default().push(member);
        }

        let mut records = HashMap::new();
        for extracted in values {
            if !self.admit_value(extracted, source, state) {
                continue;
            }
            let record_index = extracted.location.record_index;
            let record = records.entry(record_index).or_insert_with(|| {
                let members = members_by_record.remove(&record_index);
                self.build_record(&members.unwrap_or_default(), source)
            });
            self.values.push(LearnedValue {
                record: Rc::clone(record),
                ..LearnedValue::new(extracted, source)
            });
        }
    }

    fn build_record(&self, members: &[&ExtractedValue], source: &Source) -> Rc<[LearnedValue]> {
        let is_kept = |member: &&&ExtractedValue| {
            let byte_count = member.value.as_str().map_or(0, str::len);
            byte_count <= MAX_RECORD_MEMBER_BYTES && !self.is_secret(&member.value)
        };
        let kept_members = members.iter().filter(is_kept).take(MAX_RECORD_MEMBERS);
        kept_members
            .map(|member| LearnedValue::new(member, source))
            .collect()
    }

    fn is_secret(&self, value: &Value) -> bool {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), String::from);
        self.is_secret
            .as_ref()
            .is_some_and(|is_secret| is_secret(&text))
    }

    /// Returns whether `extracted` is new, within the limits and no secret. If so, counts it.
    fn admit_value(
        &mut self,
        extracted: &ExtractedValue,
        source: &Source,
        state: &mut SourceState,
    ) -> bool {
        let ExtractedValue {
            value,
            kind,
            location,
        } = extracted;
        let is_reference = *kind == ValueKind::Identifier || location.key.is_reference();
        let max_count = if is_reference {
            MAX_REFERENCES_PER_KEY
        } else {
            MAX_OTHER_VALUES_PER_KEY
        };
        let key_hash = compute_hash((kind, &location.key));
        let key_count = state.counts_by_key.get(&key_hash).copied().unwrap_or(0);
        let is_full = key_count >= max_count
            || state.value_count >= MAX_SOURCE_VALUES
            || self.values.len() >= MAX_VALUES;

        // The same id can identify records of different types, so the source is part of the hash.
        let hash = compute_hash((key_hash, &source.name, &location.parent_key, value));
        if is_full
            || self.value_hashes.contains(&hash)
            || is_echo(value, &source.request.params["arguments"])
            || self.is_secret(value)
        {
            return false;
        }

        self.value_hashes.extend([hash, compute_hash(value)]);
        state.counts_by_key.insert(key_hash, key_count + 1);
        state.value_count += 1;
        true
    }
}

/// Returns whether `value` only repeats a string in the request's `arguments`, or a part of one.
/// Numbers are often equal by coincidence, as an id of 1 and a limit of 1 are.
fn is_echo(value: &Value, arguments: &Value) -> bool {
    let is_in_arguments =
        |text: &str| contains_string(arguments, &|argument| argument.contains(text));
    value.as_str().is_some_and(is_in_arguments)
}

pub fn compute_hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
