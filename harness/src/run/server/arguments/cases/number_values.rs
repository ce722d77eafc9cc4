//! Numbers that often break programs: zero, negatives, fractions, and the limits of integer types
//! and of the schema.

use serde_json::{Value, json};

use super::constraints::{Constraints, from_integer, to_integer};
use super::topics::Topic;
use crate::run::server::arguments::random::Random;

const I32_MAX: i128 = i32::MAX as i128;
const I32_MIN: i128 = i32::MIN as i128;
const I64_MAX: i128 = i64::MAX as i128;
const I64_MIN: i128 = i64::MIN as i128;
/// The largest integer that JavaScript can distinguish from its neighbours.
const SAFE_MAX: i128 = (1 << 53) - 1;

const SMALL_INTEGERS: [i128; 16] = [
    0, -1, 1, 2, 3, 7, 10, -10, 13, 20, 60, 100, 101, 255, 256, 1000,
];
const LARGE_INTEGERS: [i128; 16] = [
    65_536,
    1_000_000,
    I32_MAX,
    I32_MAX + 1,
    I32_MIN,
    I32_MIN - 1,
    u32::MAX as i128,
    1 << 32,
    1_736_942_400_000,
    SAFE_MAX,
    SAFE_MAX + 2,
    -SAFE_MAX - 2,
    I64_MAX,
    I64_MIN,
    I64_MAX + 1,
    u64::MAX as i128,
];
/// `1.0` and `1e21` are integers in JSON Schema, but many parsers read them as floats.
const FLOATS: [f64; 14] = [
    0.5, -0.5, 0.1, 1.0, 2.5, 19.99, 1.005, -0.0, 1e-7, 5e-324, 1e21, 1e200, 1e308, -1e308,
];
/// Pairs whose sum, difference, product or quotient overflows or is undefined, or that are in the
/// wrong order for a range.
const INTEGER_PAIRS: [[i128; 2]; 15] = [
    [0, 0],
    [2, 2],
    [10, 2],
    [2, 10],
    [-1, -1],
    [0, -1],
    [-7, 2],
    [65_536, 65_536],
    [I32_MAX, I32_MAX],
    [I32_MIN, -1],
    [SAFE_MAX, 2],
    [SAFE_MAX, SAFE_MAX],
    [I64_MAX, I64_MAX],
    [I64_MIN, -1],
    [I64_MAX, I64_MIN],
];
const FLOAT_PAIRS: [[f64; 2]; 4] = [[0.1, 0.2], [-8.0, 0.5], [1e308, 1e308], [1e308, 1e-308]];
const MAX_DESCRIBED_NUMBERS: usize = 4;

/// Returns the numbers for a parameter. The expensive ones come last, in ascending magnitude, so
/// that a slow response can stop the sequence before a larger one is sent.
pub fn list_numbers(constraints: &Constraints, topic: Topic, description: &str) -> Vec<Value> {
    let mut numbers = Vec::from(SMALL_INTEGERS.map(from_integer));
    numbers.extend(list_boundaries(constraints));
    numbers.extend(FLOATS.map(Value::from));
    numbers.extend(LARGE_INTEGERS.map(from_integer));

    // A description often has a limit that the schema lacks, such as "at most 50".
    let described = description
        .split(|character: char| !character.is_ascii_digit())
        .filter_map(|digits| digits.parse::<u32>().ok());
    for number in described.take(MAX_DESCRIBED_NUMBERS) {
        numbers.extend([json!(number), json!(u64::from(number) + 1)]);
    }

    let get_cost = |value: &Value| match value.as_f64() {
        Some(number) if is_expensive_number(topic, number) => number.abs() + 1.0,
        _ => 0.0,
    };
    numbers.sort_by(|left, right| get_cost(left).total_cmp(&get_cost(right)));
    numbers
}

/// Returns each limit of the schema, and the numbers next to it on both sides.
pub fn list_boundaries(constraints: &Constraints) -> Vec<Value> {
    let mut numbers = Vec::new();
    for limit in &constraints.limits {
        let float = limit.value.as_f64().unwrap_or_default();
        match to_integer(&limit.value) {
            Some(integer) => numbers.extend([integer, integer - 1, integer + 1].map(from_integer)),
            None => numbers.extend([float, float.floor(), float.ceil()].map(Value::from)),
        }
        if constraints.type_name == "number" {
            numbers.extend([float - 0.001, float + 0.001].map(Value::from));
        }
        if limit.keyword == "multipleOf" {
            numbers.extend([float * 3.0, -float].map(to_number));
        }
    }
    numbers
}

pub fn list_number_pairs() -> Vec<[Value; 2]> {
    let integer_pairs = INTEGER_PAIRS.map(|pair| pair.map(from_integer));
    let float_pairs = FLOAT_PAIRS.map(|pair| pair.map(Value::from));
    integer_pairs.into_iter().chain(float_pairs).collect()
}

/// Returns a number within the schema's limits. Without limits it is usually small.
pub fn generate_random_number(constraints: &Constraints, random: &mut Random) -> Value {
    let get_limit = |inclusive, exclusive| {
        constraints
            .get_limit(inclusive)
            .or(constraints.get_limit(exclusive))
    };
    let span = [4.0, 12.0, 40.0, 400.0, 4000.0][random.pick_index(5)];
    let minimum = get_limit("minimum", "exclusiveMinimum").unwrap_or(f64::MIN);
    let maximum = get_limit("maximum", "exclusiveMaximum").unwrap_or(f64::MAX);

    let low = minimum.max((-span / 4.0_f64).min(maximum - span));
    let high = maximum.min(low + span);
    let number = low + (high - low) * random.pick_fraction();

    let is_whole = constraints.type_name == "integer" || random.is_one_in(2);
    to_number(match constraints.get_limit("multipleOf") {
        Some(step) => (number / step).round() * step,
        None if is_whole => number.round(),
        None => (number * 100.0).round() / 100.0,
    })
}

/// Returns `number` as JSON, without a fraction if it is a small integer.
pub fn to_number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() <= SAFE_MAX as f64 {
        return json!(number as i64);
    }
    json!(number)
}

/// Returns whether a correct tool could take long, or return much, for `number`.
pub fn is_expensive_number(topic: Topic, number: f64) -> bool {
    match topic {
        Topic::Identifier => false,
        Topic::Duration => number > 1.0,
        Topic::Timeout => number > 1.0 || number <= 0.0,
        Topic::Workload => number.abs() > 20.0,
        _ => number.abs() > 1000.0,
    }
}
