//! A JSON representation for the validator that counts each access to a value, and aborts
//! validation at a limit.

use std::borrow::Cow;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use jsonschema::JsonType;
use jsonschema::json::{self, NodeIdentity, SerdeJson};
use serde_json::{Map, Number, Value};

/// The time limit of one validation. One access may start a slow regular expression, so a step
/// limit is not enough.
const MAX_TIME: Duration = Duration::from_secs(2);
const CLOCK_CHECK_INTERVAL: u64 = 1024;
/// The stack limit of one validation, which recurses for each `$ref`. It is half of the smallest
/// thread stack in use.
const MAX_STACK_BYTES: usize = 512 * 1024;

/// The schema could not be applied within the limits, so it is unknown whether the value is valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the schema takes more work to apply than mcproof allows")]
pub struct LimitExceeded;

thread_local! {
    static REMAINING_STEPS: Cell<u64> = const { Cell::new(u64::MAX) };
    /// The time and the stack address at the start of the current validation.
    static VALIDATION_START: Cell<Option<(Instant, usize)>> = const { Cell::new(None) };
}

fn get_stack_address() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(&marker) as usize
}

/// Runs `validate`, and catches the unwind with which [`count_step`] aborts it.
pub fn run_with_limits<T>(
    max_steps: u64,
    validate: impl FnOnce() -> T,
) -> Result<T, LimitExceeded> {
    REMAINING_STEPS.set(max_steps);
    VALIDATION_START.set(Some((Instant::now(), get_stack_address())));
    let result = catch_unwind(AssertUnwindSafe(validate));
    VALIDATION_START.set(None);
    result.map_err(|payload| {
        if payload.is::<LimitExceeded>() {
            LimitExceeded
        } else {
            resume_unwind(payload)
        }
    })
}

/// Counts one access, and unwinds if a limit is exceeded. With `may_be_slow`, it always checks the
/// clock.
fn count_step(may_be_slow: bool) {
    let Some((start_time, start_stack_address)) = VALIDATION_START.get() else {
        return;
    };
    let remaining_steps = REMAINING_STEPS.get().saturating_sub(1);
    REMAINING_STEPS.set(remaining_steps);

    let should_check_clock = may_be_slow || remaining_steps.is_multiple_of(CLOCK_CHECK_INTERVAL);
    let is_timed_out = should_check_clock && start_time.elapsed() > MAX_TIME;
    let is_too_deep = start_stack_address.abs_diff(get_stack_address()) > MAX_STACK_BYTES;
    if remaining_steps == 0 || is_timed_out || is_too_deep {
        VALIDATION_START.set(None);
        // Unlike `panic!`, this prints nothing.
        resume_unwind(Box::new(LimitExceeded));
    }
}

pub struct Metered;

#[derive(Clone, Copy)]
pub struct Node<'a>(pub &'a Value);
pub struct Members<'a>(&'a Map<String, Value>);
pub struct Items<'a>(&'a [Value]);

impl json::Json for Metered {
    type Node<'a> = Node<'a>;
    type PreparedKey = String;
    type StringBuffer = ();

    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.into()
    }

    fn with_string_node<T>((): &mut (), text: &str, apply: impl FnOnce(Node<'_>) -> T) -> T {
        apply(Node(&text.into()))
    }
}

impl<'a> Node<'a> {
    fn access_value(&self) -> &'a Value {
        count_step(false);
        self.0
    }
}

impl<'a> json::Node<'a, Metered> for Node<'a> {
    type Object = Members<'a>;
    type Array = Items<'a>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Members<'a>> {
        self.access_value().as_object().map(Members)
    }

    fn as_array(&self) -> Option<Items<'a>> {
        self.access_value().as_array().map(|items| Items(items))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        count_step(self.0.is_string());
        self.0.as_str().map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<&'a Number> {
        self.access_value().as_number()
    }

    fn as_boolean(&self) -> Option<bool> {
        self.access_value().as_bool()
    }

    fn is_null(&self) -> bool {
        self.access_value().is_null()
    }

    fn json_type(&self) -> JsonType {
        json::Node::<SerdeJson>::json_type(&self.access_value())
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Borrowed(self.access_value())
    }

    fn identity(&self) -> Option<NodeIdentity> {
        json::Node::<SerdeJson>::identity(&self.access_value())
    }
}

impl<'a> json::Object<'a, Metered> for Members<'a> {
    type Node = Node<'a>;
    type MemberName = &'a str;
    type MembersIter = std::iter::Map<
        serde_json::map::Iter<'a>,
        fn((&'a String, &'a Value)) -> (&'a str, Node<'a>),
    >;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, key: &String) -> Option<Node<'a>> {
        count_step(false);
        self.0.get(key).map(Node)
    }

    fn members(&self) -> Self::MembersIter {
        self.0.iter().map(|(name, member)| {
            // A name may be matched against a pattern too.
            count_step(true);
            (name.as_str(), Node(member))
        })
    }
}

impl<'a> json::Array<'a, Metered> for Items<'a> {
    type Node = Node<'a>;
    type ElementsIter = std::iter::Map<std::slice::Iter<'a, Value>, fn(&'a Value) -> Node<'a>>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        self.0.iter().map(|item| Node(Node(item).access_value()))
    }
}
