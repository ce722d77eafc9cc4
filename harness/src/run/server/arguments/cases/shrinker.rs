//! Proposes simpler versions of a failing case. The caller runs each, and says whether it fails in
//! the same way.

use std::collections::HashSet;
use std::rc::Rc;

use serde_json::Value;

use super::case::Case;
use super::constraints::{from_integer, to_integer};
use super::tool_model::ToolModel;
use crate::run::server::arguments::learned::compute_hash;
use crate::run::server::arguments::pointers::{is_within, join_pointer, replace_value};

/// The items of a longer array are not simplified one by one.
const MAX_SIMPLIFIED_ITEMS: usize = 16;
/// An integer above this is replaced by a power of two before it is bisected.
const MAX_BISECTED_MAGNITUDE: u128 = 1 << 16;

/// What a bisection minimises.
#[derive(Clone, Copy)]
enum Dimension {
    /// The number of leading characters or items that are kept.
    Prefix,
    /// The number of trailing characters or items that are kept.
    Suffix,
    /// The absolute value of an integer.
    Magnitude,
    /// The exponent of a power of two that replaces an integer.
    Exponent,
}

/// The search for the smallest size that fails. `high` fails, and sizes below `low` do not.
#[derive(Clone, Copy)]
struct Bisection {
    dimension: Dimension,
    low: u128,
    high: u128,
}

impl Bisection {
    fn get_middle(self) -> u128 {
        self.low.midpoint(self.high)
    }
}

enum Action {
    Remove,
    /// Restores the value of the base call.
    Reset,
    /// Replaces a float by its integer part.
    Truncate,
    Simplify,
    StartBisection(Dimension),
    Bisect(Bisection),
    SimplifyChildren,
}

struct Task {
    pointer: String,
    action: Action,
}

/// A candidate that the caller has not judged yet.
struct Proposal {
    case: Case,
    task: Task,
}

pub struct Shrinker<'a> {
    model: Rc<ToolModel<'a>>,
    base: Case,
    smallest: Case,
    /// The next task is the last one.
    tasks: Vec<Task>,
    proposal: Option<Proposal>,
    proposed_hashes: HashSet<u64>,
}

impl<'a> Shrinker<'a> {
    pub(super) fn new(model: Rc<ToolModel<'a>>, base: Case, case: Case) -> Self {
        let mut shrinker = Self {
            model,
            base,
            proposed_hashes: HashSet::from([compute_hash(&case.arguments)]),
            smallest: case,
            tasks: Vec::new(),
            proposal: None,
        };
        shrinker.push_child_tasks("");
        shrinker
    }

    /// Returns a simpler case that is as valid as the original, or `None` if there is no more.
    pub fn next_candidate(&mut self) -> Option<Case> {
        self.record_result(false);

        while let Some(task) = self.tasks.pop() {
            match self
                .run_task(&task)
                .and_then(|arguments| self.create_candidate(arguments))
            {
                Some(case) => {
                    self.proposal = Some(Proposal {
                        case: case.clone(),
                        task,
                    });
                    return Some(case);
                }
                None => self.continue_bisection(task, false),
            }
        }
        None
    }

    /// Records the result of the last candidate.
    pub fn record_result(&mut self, fails_the_same_way: bool) {
        let Some(Proposal { case, task }) = self.proposal.take() else {
            return;
        };

        if fails_the_same_way {
            self.smallest = case;
            if matches!(task.action, Action::Remove) {
                self.tasks
                    .retain(|other| !is_within(&other.pointer, &task.pointer));
            }
        }
        self.continue_bisection(task, fails_the_same_way);
    }

    #[cfg(test)]
    pub fn into_smallest(self) -> Case {
        self.smallest
    }

    fn push_task(&mut self, pointer: &str, action: Action) {
        self.tasks.push(Task {
            pointer: pointer.into(),
            action,
        });
    }

    fn continue_bisection(&mut self, task: Task, has_failed: bool) {
        let Action::Bisect(mut bisection) = task.action else {
            return;
        };
        if has_failed {
            bisection.high = bisection.get_middle();
        } else {
            bisection.low = bisection.get_middle() + 1;
        }
        if bisection.low < bisection.high {
            self.push_task(&task.pointer, Action::Bisect(bisection));
        }
    }

    /// Returns the arguments that `task` proposes. Some tasks only add other tasks.
    fn run_task(&mut self, task: &Task) -> Option<Value> {
        let pointer = task.pointer.as_str();
        let value = self.smallest.arguments.pointer(pointer)?;

        let replacement = match task.action {
            Action::Remove => return replace_value(&self.smallest.arguments, pointer, None),
            Action::Reset => self.base.arguments.pointer(pointer)?.clone(),
            Action::Truncate => {
                from_integer(value.as_f64().filter(|number| number.abs() < 1e19)? as i128)
            }
            Action::Bisect(bisection) => {
                let resized = resize_value(value, bisection)?;
                let indexes = self.model.find_parameters(pointer);
                if !indexes
                    .iter()
                    .all(|index| self.model.is_safe(*index, &resized))
                {
                    return None;
                }
                resized
            }
            Action::StartBisection(dimension) => {
                let high = measure_value(value, dimension).filter(|size| *size > 0)?;
                self.push_task(
                    pointer,
                    Action::Bisect(Bisection {
                        dimension,
                        low: 0,
                        high,
                    }),
                );
                return None;
            }
            Action::Simplify => {
                self.push_value_tasks(pointer);
                return None;
            }
            Action::SimplifyChildren => {
                self.push_child_tasks(pointer);
                return None;
            }
        };
        replace_value(&self.smallest.arguments, pointer, Some(replacement))
    }

    /// Adds the tasks for the members or items at `pointer`. All removals run first.
    fn push_child_tasks(&mut self, pointer: &str) {
        let value = self.smallest.arguments.pointer(pointer);
        let (segments, is_array): (Vec<String>, bool) = match value {
            Some(Value::Object(members)) => (members.keys().cloned().collect(), false),
            Some(Value::Array(items)) if items.len() <= MAX_SIMPLIFIED_ITEMS => (
                (0..items.len()).map(|index| index.to_string()).collect(),
                true,
            ),
            _ => return,
        };
        let mut pointers: Vec<_> = segments
            .iter()
            .map(|segment| join_pointer(pointer, segment))
            .collect();
        pointers.retain(|pointer| {
            let indexes = self.model.find_parameters(pointer);
            !indexes
                .iter()
                .any(|index| self.model.parameters[*index].is_pinned)
        });

        // The last item is handled first, because removing an item changes the later indexes.
        if is_array {
            for pointer in &pointers {
                self.push_task(pointer, Action::Simplify);
                self.push_task(pointer, Action::Remove);
            }
            return;
        }
        for pointer in &pointers {
            self.push_task(pointer, Action::Simplify);
        }
        for pointer in &pointers {
            self.push_task(pointer, Action::Reset);
            self.push_task(pointer, Action::Remove);
        }
    }

    fn push_value_tasks(&mut self, pointer: &str) {
        let Some(value) = self.smallest.arguments.pointer(pointer) else {
            return;
        };
        let indexes = self.model.find_parameters(pointer);
        let is_learned = self
            .smallest
            .learned
            .iter()
            .any(|learned| learned.pointer == pointer);
        let is_formatted = indexes
            .iter()
            .any(|index| self.model.parameters[*index].has_closed_topic());
        let is_base_value = self.base.arguments.pointer(pointer) == Some(value);
        if is_learned || is_base_value || indexes.is_empty() {
            return;
        }

        let bisect = Action::StartBisection;
        let actions = match value {
            Value::Object(_) => vec![Action::SimplifyChildren],
            Value::Array(_) => vec![
                bisect(Dimension::Prefix),
                bisect(Dimension::Suffix),
                Action::SimplifyChildren,
            ],
            Value::String(_) if !is_formatted => {
                vec![bisect(Dimension::Prefix), bisect(Dimension::Suffix)]
            }
            Value::Number(_) => vec![
                Action::Truncate,
                bisect(Dimension::Exponent),
                bisect(Dimension::Magnitude),
            ],
            _ => Vec::new(),
        };
        for action in actions.into_iter().rev() {
            self.push_task(pointer, action);
        }
    }

    fn create_candidate(&mut self, arguments: Value) -> Option<Case> {
        if !self.proposed_hashes.insert(compute_hash(&arguments))
            || !self.has_same_violation(&arguments)
        {
            return None;
        }
        let violation = self.smallest.violation.clone();
        self.model
            .create_case(arguments, violation, &self.smallest, &self.base)
    }

    /// Returns whether `arguments` has the invalid value of the original case, and no other.
    fn has_same_violation(&self, arguments: &Value) -> bool {
        let Some(violation) = &self.smallest.violation else {
            return true;
        };
        let pointer = &violation.pointer;
        if arguments.pointer(pointer) != self.smallest.arguments.pointer(pointer) {
            return false;
        }

        let indexes = self.model.find_parameters(pointer);
        let templates = indexes
            .iter()
            .map(|index| Some(self.model.parameters[*index].template.clone()));
        templates
            .chain([None])
            .filter_map(|repair| replace_value(arguments, pointer, repair))
            .any(|repaired| self.model.is_valid(&repaired))
    }
}

fn measure_value(value: &Value, dimension: Dimension) -> Option<u128> {
    let get_magnitude = || to_integer(value).map(i128::unsigned_abs);
    match (dimension, value) {
        (Dimension::Magnitude, _) => {
            get_magnitude().filter(|magnitude| *magnitude <= MAX_BISECTED_MAGNITUDE)
        }
        (Dimension::Exponent, _) => {
            let magnitude =
                get_magnitude().filter(|magnitude| *magnitude > MAX_BISECTED_MAGNITUDE)?;
            Some(u128::from((magnitude - 1).ilog2()) + 1)
        }
        (_, Value::String(text)) => Some(text.chars().count() as u128),
        (_, Value::Array(items)) => Some(items.len() as u128),
        _ => None,
    }
}

/// Returns `value` at the size in the middle of `bisection`.
fn resize_value(value: &Value, bisection: Bisection) -> Option<Value> {
    let size = bisection.get_middle();
    let skipped_count = match bisection.dimension {
        Dimension::Magnitude => {
            return Some(from_integer(to_integer(value)?.signum() * size as i128));
        }
        Dimension::Exponent => return Some(from_integer(to_integer(value)?.signum() << size)),
        Dimension::Prefix => 0,
        Dimension::Suffix => (bisection.high - size) as usize,
    };

    match value {
        Value::String(text) => Some(
            text.chars()
                .skip(skipped_count)
                .take(size as usize)
                .collect::<String>()
                .into(),
        ),
        Value::Array(items) => Some(
            items
                .iter()
                .skip(skipped_count)
                .take(size as usize)
                .cloned()
                .collect(),
        ),
        _ => None,
    }
}
