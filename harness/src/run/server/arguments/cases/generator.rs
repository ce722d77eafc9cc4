//! Orders the cases of one tool: the base call, then learned values and the systematic pass in
//! turn, then random combinations.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;

use serde_json::{Value, json};

use super::case::{Case, Violation};
use super::coverage::{CoverageCounter, ToolCoverage};
use super::learned_queue::{Assignment, LearnedQueue};
use super::parameters::build_parameters;
use super::random_values::ValueBuilder;
use super::shrinker::Shrinker;
use super::text_values::mutate_text;
use super::tool_model::ToolModel;
use super::variations::{NumberPair, Variation, list_pair_variations, list_variations};
use crate::run::server::arguments::argument_generator::{ArgumentGenerator, merge_arguments};
use crate::run::server::arguments::learned::{Affinity, LearnedValues, compute_hash};
use crate::run::server::arguments::pointers::join_pointer;
use crate::run::server::arguments::random::Random;
use crate::run::server::arguments::schema_values::ArgumentStyle;
use crate::schema::CompiledSchema;

/// The limits on the candidates that one call of `generate_case` may discard.
const MAX_PLANNED_ATTEMPTS: usize = 4096;
const MAX_RANDOM_ATTEMPTS: usize = 48;
/// After this many cases, an earlier one may be generated again.
const MAX_REMEMBERED_CASES: usize = 100_000;
/// The limits on the successful cases that random cases start from.
const MAX_CORPUS_CASES: usize = 64;
const MAX_CORPUS_CASE_BYTES: usize = 2048;
/// One in this many random cases may have an expensive value.
const EXPENSIVE_CASE_INTERVAL: usize = 8;
const UNKNOWN_MEMBER_NAME: &str = "mcproof_unknown";

/// How well the base call reaches the tool's real work.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum BaseQuality {
    Failed,
    Succeeded,
    /// It succeeded with a learned value for a required parameter. A tool can return "not found"
    /// without an error, so this is better evidence.
    FoundRecord,
}

enum PlannedCase {
    Single { index: usize, position: usize },
    Pair(NumberPair),
}

/// Generates the cases of one tool. The same seed and the same outcomes give the same cases.
pub struct CaseGenerator<'a> {
    model: Rc<ToolModel<'a>>,
    random: Random,
    base: Case,
    base_quality: BaseQuality,
    /// The variations of each parameter.
    variations: Vec<Vec<Variation>>,
    /// The remaining cases of the systematic pass.
    plan: VecDeque<PlannedCase>,
    learned_queue: LearnedQueue,
    /// The hashes of the cases whose success would give a base call of the best quality.
    record_case_hashes: HashSet<u64>,
    corpus: Vec<Case>,
    generated_hashes: HashSet<u64>,
    generated_count: usize,
    sweep_indexes: Vec<usize>,
    /// The parameters for which an expensive value has caused a timeout.
    slow_parameters: HashSet<usize>,
    coverage: CoverageCounter,
}

impl<'a> CaseGenerator<'a> {
    /// Returns `None` if `input_schema` does not compile, or no valid arguments can be generated.
    pub fn new(
        generator: &ArgumentGenerator<'a>,
        tool_name: &str,
        input_schema: &Value,
        seed: u64,
    ) -> Option<Self> {
        let schema = CompiledSchema::new(input_schema, generator.revision)?;
        let arguments = generate_base_arguments(generator, tool_name, input_schema, &schema)?;
        let parameters = build_parameters(generator, tool_name, input_schema);
        let model = ToolModel {
            tool_name: tool_name.into(),
            parameters,
            schema,
            guard: generator.guard,
        };

        let mut generator = Self {
            random: Random::new(seed, tool_name),
            base: Case {
                arguments,
                ..Case::default()
            },
            base_quality: BaseQuality::Failed,
            variations: model.parameters.iter().map(list_variations).collect(),
            plan: VecDeque::new(),
            learned_queue: LearnedQueue::new(&model.parameters),
            record_case_hashes: HashSet::new(),
            corpus: Vec::new(),
            generated_hashes: HashSet::new(),
            generated_count: 0,
            sweep_indexes: vec![0; model.parameters.len()],
            slow_parameters: HashSet::new(),
            coverage: CoverageCounter::new(&model),
            model: Rc::new(model),
        };
        generator.plan_systematic_pass();
        Some(generator)
    }

    /// Returns a case that was not generated before. `None` means that none was found, as for a
    /// tool with few possible arguments. Always pass the same `learned`.
    pub fn generate_case(&mut self, learned: &LearnedValues) -> Option<Case> {
        let case = self.find_new_case(learned)?;
        self.generated_count += 1;
        Some(case)
    }

    /// Returns the next valid case that has a learned value whose name suits its parameter.
    pub fn generate_learned_case(&mut self, learned: &LearnedValues) -> Option<Case> {
        self.learned_queue.assign_new_values(&self.model, learned);
        self.generated_hashes
            .insert(compute_hash(&self.base.arguments));

        loop {
            let assignment = self.learned_queue.pop_untried()?;
            if assignment.affinity == Affinity::Weak {
                return None;
            }
            let is_in_base = self
                .model
                .is_in_arguments(assignment.parameter_index, &self.base.arguments);
            if is_in_base
                && let Some(case) = self.build_learned_case(learned, assignment)
                && !case.has_expensive_value
                && self.admit_case(&case)
            {
                return Some(case);
            }
        }
    }

    /// Records that `case` was sent, and whether the tool returned a result that is not an error.
    pub fn record_outcome(&mut self, case: &Case, has_succeeded: bool) {
        self.coverage.record_case(&self.model, case, has_succeeded);
        if !has_succeeded || !case.is_valid() || case.has_expensive_value {
            return;
        }

        let is_small = case.arguments.to_string().len() <= MAX_CORPUS_CASE_BYTES;
        if is_small && self.corpus.len() < MAX_CORPUS_CASES {
            self.corpus.push(case.clone());
        } else if is_small {
            self.corpus[self.random.pick_index(MAX_CORPUS_CASES)] = case.clone();
        }

        let quality = if self
            .record_case_hashes
            .contains(&compute_hash(&case.arguments))
        {
            BaseQuality::FoundRecord
        } else {
            BaseQuality::Succeeded
        };
        let is_base = case.arguments == self.base.arguments;
        if quality > self.base_quality && (is_small || is_base) {
            self.base_quality = quality;
            if !is_base {
                self.base = Case {
                    varied: Vec::new(),
                    ..case.clone()
                };
                self.plan_systematic_pass();
            }
        }
    }

    /// Records that `case` was slow. Its expensive parameters get no more expensive values.
    pub fn record_timeout(&mut self, case: &Case) {
        let indexes = self
            .model
            .list_expensive_parameters(&case.arguments, &case.varied);
        self.slow_parameters.extend(indexes);
    }

    pub fn has_succeeded(&self) -> bool {
        self.base_quality > BaseQuality::Failed
    }

    #[cfg(test)]
    pub fn is_systematic_pass_done(&self) -> bool {
        self.plan.is_empty()
    }

    pub fn get_coverage(&self) -> ToolCoverage {
        self.coverage.get_coverage()
    }

    pub fn create_shrinker(&self, case: &Case) -> Shrinker<'a> {
        Shrinker::new(self.model.clone(), self.base.clone(), case.clone())
    }

    /// Plans the first variation of every parameter, then the second of every parameter, and so on.
    fn plan_systematic_pass(&mut self) {
        let mut pairs = list_pair_variations(&self.model.parameters).into_iter();
        let mut indexes: Vec<usize> = (0..self.variations.len()).collect();
        self.plan.clear();

        for position in 0.. {
            indexes.retain(|index| position < self.variations[*index].len());
            if indexes.is_empty() {
                break;
            }
            self.plan.extend(
                indexes
                    .iter()
                    .map(|&index| PlannedCase::Single { index, position }),
            );

            // Pairs wait until each number has had its ascending sequence of expensive values.
            let has_pending_numbers = indexes
                .iter()
                .any(|index| self.model.parameters[*index].constraints.is_numeric());
            if !has_pending_numbers {
                self.plan
                    .extend(pairs.by_ref().take(indexes.len()).map(PlannedCase::Pair));
            }
        }
        self.plan.extend(pairs.map(PlannedCase::Pair));
    }

    fn find_new_case(&mut self, learned: &LearnedValues) -> Option<Case> {
        let base = self.base.clone();
        if self.generated_count == 0 && self.admit_case(&base) {
            return Some(base);
        }

        self.learned_queue.assign_new_values(&self.model, learned);
        let prefers_learned = !self.has_succeeded() || self.generated_count % 2 == 1;
        for _ in 0..MAX_PLANNED_ATTEMPTS {
            let assignment = prefers_learned
                .then(|| self.learned_queue.pop_untried())
                .flatten();
            let candidate = if let Some(assignment) = assignment {
                self.build_learned_case(learned, assignment)
            } else if let Some(planned) = self.plan.pop_front() {
                self.build_planned_case(planned)
            } else {
                break;
            };
            if let Some(case) = candidate.filter(|case| self.admit_case(case)) {
                return Some(case);
            }
        }

        for _ in 0..MAX_RANDOM_ATTEMPTS {
            if let Some(case) = self
                .build_random_case(learned)
                .filter(|case| self.admit_case(case))
            {
                return Some(case);
            }
        }
        None
    }

    /// Returns whether `case` is new and may be sent, and remembers it.
    fn admit_case(&mut self, case: &Case) -> bool {
        if case.has_expensive_value && !self.slow_parameters.is_empty() {
            let indexes = self
                .model
                .list_expensive_parameters(&case.arguments, &case.varied);
            if indexes
                .iter()
                .any(|index| self.slow_parameters.contains(index))
            {
                return false;
            }
        }

        if self.generated_hashes.len() >= MAX_REMEMBERED_CASES {
            self.generated_hashes.clear();
        }
        self.generated_hashes.insert(compute_hash(&case.arguments))
    }

    fn create_value_builder(&mut self) -> ValueBuilder<'_> {
        ValueBuilder {
            model: &self.model,
            variations: &self.variations,
            random: &mut self.random,
            sweep_indexes: &mut self.sweep_indexes,
            value_count: 0,
        }
    }

    fn build_learned_case(
        &mut self,
        learned: &LearnedValues,
        assignment: Assignment,
    ) -> Option<Case> {
        let mut draft = self.base.clone();
        let fills_required = !self.has_succeeded();
        self.learned_queue.apply_record(
            &self.model,
            learned,
            assignment,
            fills_required,
            &mut draft,
        )?;
        let case = self
            .model
            .create_case(draft.arguments.clone(), None, &draft, &self.base)?;

        let is_required = self.model.parameters[assignment.parameter_index].is_required;
        if is_required
            && assignment.affinity == Affinity::SameName
            && self.base_quality < BaseQuality::FoundRecord
        {
            self.record_case_hashes
                .insert(compute_hash(&case.arguments));
        }
        Some(case)
    }

    fn build_planned_case(&mut self, planned: PlannedCase) -> Option<Case> {
        let base = self.base.clone();
        match planned {
            PlannedCase::Single { index, position } => {
                let variation = self.variations[index][position].clone();
                self.apply_variation(&base, index, &variation)
            }
            PlannedCase::Pair(NumberPair { indexes, values }) => {
                let mut arguments = base.arguments.clone();
                for (index, value) in indexes.into_iter().zip(values) {
                    if !self.model.parameters[index].constraints.allows(&value) {
                        return None;
                    }
                    self.model.set_value(&mut arguments, index, Some(value))?;
                }
                self.model.create_case(arguments, None, &base, &base)
            }
        }
    }

    /// Returns `source`, which is valid, with `variation` applied to the parameter at `index`.
    fn apply_variation(
        &mut self,
        source: &Case,
        index: usize,
        variation: &Variation,
    ) -> Option<Case> {
        let model = self.model.clone();
        let parameter = &model.parameters[index];
        let mut prepared = source.arguments.clone();
        let (current, _) = model.prepare_value(&mut prepared, index)?;
        if !parameter.constraints.allows(current) {
            *current = parameter.template.clone();
        }

        let mut value = self
            .create_value_builder()
            .build_value(index, variation, current);
        let keywords = match (variation, &value) {
            (Variation::Omitted, _) => Vec::from_iter(parameter.is_required.then_some("required")),
            (Variation::UnknownMember, _) => {
                let members = json!({UNKNOWN_MEMBER_NAME: 1});
                value = Some(merge_arguments(current.clone(), members.as_object()?));
                Vec::from_iter(
                    parameter
                        .constraints
                        .is_closed
                        .then_some("additionalProperties"),
                )
            }
            (_, Some(value)) if model.is_safe(index, value) => {
                let mut keywords = parameter.constraints.list_broken_keywords(value);
                keywords.extend(matches!(variation, Variation::Malformed(_)).then_some("format"));
                keywords
            }
            _ => return None,
        };

        let must_be_valid = matches!(
            variation,
            Variation::Valid(_) | Variation::Text(_) | Variation::Random
        );
        let keyword = match keywords[..] {
            [] => None,
            // If the arguments are valid without this value, it is their only error.
            [keyword] if !must_be_valid && model.is_valid(&prepared) => Some(keyword),
            _ => return None,
        };

        let mut pointer = model.set_value(&mut prepared, index, value)?;
        if matches!(variation, Variation::UnknownMember) {
            pointer = join_pointer(&pointer, UNKNOWN_MEMBER_NAME);
        }
        let violation = keyword.map(|keyword| Violation {
            pointer,
            keyword: keyword.into(),
        });
        model.create_case(prepared, violation, source, &self.base)
    }

    /// Changes up to three parameters of the base call, or of another successful case.
    fn build_random_case(&mut self, learned: &LearnedValues) -> Option<Case> {
        let uses_corpus = self.random.is_one_in(2);
        let source = self.random.pick_item(&self.corpus).filter(|_| uses_corpus);
        let mut draft = source.unwrap_or(&self.base).clone();

        for _ in 0..=self.random.pick_index(3) {
            let index = self.pick_parameter()?;
            if let Some(changed) = self.change_parameter(&draft, index, learned) {
                draft = changed;
            }
        }

        let case = if self.random.is_one_in(10) {
            let index = self.pick_parameter()?;
            let variation = self.random.pick_item(&self.variations[index])?.clone();
            self.apply_variation(&draft, index, &variation)?
        } else {
            self.model
                .create_case(draft.arguments.clone(), None, &draft, &self.base)?
        };
        let allows_expensive = self.random.is_one_in(EXPENSIVE_CASE_INTERVAL);
        (allows_expensive || !case.has_expensive_value).then_some(case)
    }

    /// Returns a parameter other than the first root. Those near the root are more likely.
    fn pick_parameter(&mut self) -> Option<usize> {
        let count = self
            .model
            .parameters
            .len()
            .checked_sub(1)
            .filter(|count| *count > 0)?;
        let range = (self.random.pick_index(4 * count) + 1).min(count);
        Some(self.random.pick_index(range) + 1)
    }

    /// Returns `source` with a learned, random or omitted value for the parameter at `index`. The
    /// result is not validated.
    fn change_parameter(
        &mut self,
        source: &Case,
        index: usize,
        learned: &LearnedValues,
    ) -> Option<Case> {
        let model = self.model.clone();
        let parameter = &model.parameters[index];
        parameter.parent?;
        let mut draft = source.clone();
        let learned_index = self.learned_queue.pick_value_index(index, &mut self.random);

        let value = match (self.random.pick_index(8), learned_index) {
            (0 | 1, Some(value_index)) => {
                let assignment = Assignment {
                    parameter_index: index,
                    value_index,
                    affinity: Affinity::Weak,
                };
                self.learned_queue
                    .apply_record(&model, learned, assignment, false, &mut draft)?;
                return Some(draft);
            }
            (2, Some(value_index)) if parameter.is_free_text() => {
                let text = learned.get_value(value_index).value.as_str()?;
                let value = Value::from(mutate_text(text, &mut self.random));
                Some(model.is_safe(index, &value).then_some(value)?)
            }
            (3, _)
                if !parameter.is_required && !parameter.is_pinned && !parameter.contains_pinned =>
            {
                None
            }
            _ => Some(self.create_value_builder().generate_value(index)?),
        };

        model.set_value(&mut draft.arguments, index, value)?;
        draft.learned = source.list_retained_learned(&draft.arguments);
        Some(draft)
    }
}

/// Returns the arguments of the valid call of `check`. If the hinted arguments lack a required one,
/// it is generated.
fn generate_base_arguments(
    generator: &ArgumentGenerator<'_>,
    tool_name: &str,
    input_schema: &Value,
    schema: &CompiledSchema,
) -> Option<Value> {
    [ArgumentStyle::Required, ArgumentStyle::Full]
        .into_iter()
        .filter_map(|style| generator.generate(tool_name, input_schema, style))
        .find(|arguments| schema.accepts(arguments) == Ok(true))
}
