//! Selects the cases of a run: applies the filters, expands tables, and reads the environment
//! variables of the tests.

use std::collections::HashMap;
use std::sync::Arc;

use globset::GlobMatcher;
use mcproof_wire::support::redact::Redactor;

use super::SuiteOptions;
use super::error::{CaseError, SuiteError};
use crate::load::catalogue::{Catalogue, CatalogueEntry};
use crate::load::check_definition::CheckDefinition;
use crate::load::requirements::Requirement;
use crate::load::user_tests::table::Table;
use crate::load::user_tests::{MAX_EXPANDED_BYTES, TestCase, UserTest};
use crate::load::{GlobError, LoadError, compile_glob, suggest_name};
use crate::template;

const MAX_CASES: usize = 500_000;

pub struct SelectedCases {
    pub cases: Vec<Arc<CatalogueEntry>>,
    pub traffic_checks: Vec<TrafficCheck>,
    /// The environment variables that the cases use.
    pub env: HashMap<String, String>,
    pub secrets: Arc<Redactor>,
}

/// A built-in check that evaluates any traffic, and therefore also the traffic of the tests.
pub struct TrafficCheck {
    pub entry: Arc<CatalogueEntry>,
    /// A `--skip` pattern matches the check.
    pub is_skipped: bool,
}

/// Returns the cases that `options` select. The tests' secrets are added to `target_secrets`.
pub async fn select_cases(
    tests: Vec<UserTest>,
    catalogue: &Catalogue,
    options: &SuiteOptions,
    target_secrets: Redactor,
) -> Result<SelectedCases, SuiteError> {
    let mut selector = CaseSelector::new(catalogue, options, target_secrets)?;
    validate_tags(&options.tags, &tests)?;

    let test_ids: Vec<_> = tests.iter().map(|test| test.id.clone()).collect();
    for test in tests {
        selector.add_test(Arc::new(test)).await?;
    }

    if let Some(pattern) = selector.only_filter.find_unmatched_pattern() {
        let suggestion = suggest_name(pattern, test_ids.iter().map(String::as_str));
        return Err(SuiteError::UnmatchedPattern {
            pattern: pattern.into(),
            suggestion,
        });
    }
    if selector.cases.is_empty() && !test_ids.is_empty() {
        return Err(SuiteError::NothingSelected);
    }
    Ok(selector.finish())
}

fn validate_tags(requested_tags: &[String], tests: &[UserTest]) -> Result<(), SuiteError> {
    let known_tags: Vec<_> = tests
        .iter()
        .flat_map(|test| &test.tags)
        .map(String::as_str)
        .collect();
    match requested_tags
        .iter()
        .find(|tag| !known_tags.contains(&tag.as_str()))
    {
        Some(tag) => Err(SuiteError::UnknownTag {
            tag: tag.clone(),
            suggestion: suggest_name(tag, known_tags),
        }),
        None => Ok(()),
    }
}

struct CaseSelector<'a> {
    options: &'a SuiteOptions,
    only_filter: IdFilter,
    skip_filter: IdFilter,
    traffic_checks: Vec<TrafficCheck>,
    /// The selected cases. Their `secrets` are empty until all tests have been added.
    cases: Vec<TestCase>,
    /// The test of every case so far, selected or not.
    tests_by_case_id: HashMap<String, Arc<UserTest>>,
    /// The size of the ids, titles and fixes that the cases copy from their tests.
    metadata_bytes: usize,
    env: HashMap<String, String>,
    secrets: Redactor,
}

impl<'a> CaseSelector<'a> {
    fn new(
        catalogue: &Catalogue,
        options: &'a SuiteOptions,
        secrets: Redactor,
    ) -> Result<Self, GlobError> {
        let only_filter = IdFilter::new(&options.selection.only)?;
        let mut skip_filter = IdFilter::new(&options.selection.skip)?;

        let mut traffic_checks = Vec::new();
        for entry in catalogue
            .entries
            .values()
            .filter(|entry| entry.check.evaluates_any_traffic())
        {
            traffic_checks.push(TrafficCheck {
                entry: entry.clone(),
                is_skipped: skip_filter.match_id(&entry.check.id),
            });
        }
        Ok(Self {
            options,
            only_filter,
            skip_filter,
            traffic_checks,
            cases: Vec::new(),
            tests_by_case_id: HashMap::new(),
            metadata_bytes: 0,
            env: HashMap::new(),
            secrets,
        })
    }

    /// Adds the cases of `test` that pass the filters. Its table is loaded only if one of its rows
    /// could pass.
    async fn add_test(&mut self, test: Arc<UserTest>) -> Result<(), LoadError> {
        let is_test_selected =
            self.only_filter.match_id(&test.id) || self.only_filter.patterns.is_empty();
        let is_test_skipped =
            self.skip_filter.match_id(&test.id) || self.is_excluded_by_tags(&test);
        if is_test_skipped || !is_test_selected && !self.only_filter.may_match_row_of(&test.id) {
            return Ok(());
        }

        let cases = self.expand_cases(&test).await?;
        let to_load_error = |error| test.file.source.create_error(&test.yaml_path, error);
        self.check_limits(&test, cases.len())
            .map_err(to_load_error)?;

        let mut has_selected_case = false;
        for case in cases {
            let id = case.append_row_name(&test.id);
            self.register_case_id(&id, &test).map_err(to_load_error)?;

            let is_selected = self.only_filter.match_id(&id) || is_test_selected;
            let is_skipped = self.skip_filter.match_id(&id);
            if is_selected && !is_skipped {
                has_selected_case = true;
                self.cases.push(case);
            }
        }

        if has_selected_case && test.skip_reason.is_none() {
            self.read_environment(&test)?;
        }
        self.collect_variable_secrets(&test);
        Ok(())
    }

    fn is_excluded_by_tags(&self, test: &UserTest) -> bool {
        let has_any_tag = |tags: &[String]| tags.iter().any(|tag| test.tags.contains(tag));
        has_any_tag(&self.options.skip_tags)
            || !self.options.tags.is_empty() && !has_any_tag(&self.options.tags)
    }

    /// Returns one case for each table row of `test`, or a single case if it has no table or is
    /// skipped.
    async fn expand_cases(&self, test: &Arc<UserTest>) -> Result<Vec<TestCase>, LoadError> {
        let compares_snapshots =
            !self.options.update_snapshots && !self.options.records_observations;
        let case = TestCase {
            test: test.clone(),
            row: None,
            compares_snapshots,
            secrets: Arc::default(),
        };
        if test.skip_reason.is_some() {
            return Ok(vec![case]);
        }
        let Some(table) = Table::load(test, self.options.allows_table_urls).await? else {
            return Ok(vec![case]);
        };

        let table = Arc::new(table);
        Ok((0..table.rows.len())
            .map(|row_index| TestCase {
                row: Some((table.clone(), row_index)),
                ..case.clone()
            })
            .collect())
    }

    fn check_limits(&mut self, test: &UserTest, case_count: usize) -> Result<(), CaseError> {
        if self.tests_by_case_id.len() + case_count > MAX_CASES {
            return Err(CaseError::TooManyCases { limit: MAX_CASES });
        }

        let bytes_per_case = test.id.len() + test.title.len() + test.fix.len();
        self.metadata_bytes = self
            .metadata_bytes
            .saturating_add(case_count.saturating_mul(bytes_per_case));
        if self.metadata_bytes > MAX_EXPANDED_BYTES {
            return Err(CaseError::MetadataTooLarge {
                limit_bytes: MAX_EXPANDED_BYTES,
            });
        }
        Ok(())
    }

    fn register_case_id(&mut self, id: &str, test: &Arc<UserTest>) -> Result<(), CaseError> {
        if let Some(other_test) = self.tests_by_case_id.insert(id.into(), test.clone()) {
            let other_location = other_test
                .file
                .source
                .format_location(&other_test.yaml_path);
            return Err(CaseError::DuplicateId {
                id: id.into(),
                other_location,
            });
        }
        if self
            .traffic_checks
            .iter()
            .any(|traffic_check| traffic_check.entry.check.id == id)
        {
            return Err(CaseError::ReservedId { id: id.into() });
        }
        Ok(())
    }

    /// Reads the environment variables that `test` uses.
    fn read_environment(&mut self, test: &UserTest) -> Result<(), LoadError> {
        for (name, yaml_path) in &test.inputs.env {
            let Some(value) = self
                .options
                .env
                .get(name)
                .cloned()
                .or_else(|| std::env::var(name).ok())
            else {
                return Err(test
                    .file
                    .source
                    .create_error(yaml_path, CaseError::UnsetVariable { name: name.clone() }));
            };
            self.secrets.add_named_value(name, &value);
            self.env.insert(name.clone(), value);
        }
        Ok(())
    }

    /// Registers the values of the variables of `test` whose names suggest a secret.
    fn collect_variable_secrets(&mut self, test: &UserTest) {
        for variable in &test.variables {
            let text = variable.value.as_str().unwrap_or_default();
            for reference in template::split_template(text).filter_map(|(_, reference)| reference) {
                if let Some(env_name) = reference.strip_prefix("env.")
                    && let Some(value) = self.env.get(env_name)
                {
                    self.secrets.add_named_value(&variable.name, value);
                }
            }
            if !text.contains("${") {
                self.secrets.add_named_value(&variable.name, text);
            }
        }
    }

    fn finish(self) -> SelectedCases {
        let requirement = Arc::new(Requirement::from_check(&CheckDefinition::default()));
        let secrets = Arc::new(self.secrets);
        let cases = self
            .cases
            .into_iter()
            .map(|case| {
                create_entry(
                    TestCase {
                        secrets: secrets.clone(),
                        ..case
                    },
                    &requirement,
                )
            })
            .collect();
        SelectedCases {
            cases,
            traffic_checks: self.traffic_checks,
            env: self.env,
            secrets,
        }
    }
}

/// Wraps `case` in a catalogue entry, so that it is planned and reported like a built-in check.
fn create_entry(case: TestCase, requirement: &Arc<Requirement>) -> Arc<CatalogueEntry> {
    let test = &case.test;
    let mut title = if test.title.is_empty() {
        test.file.source.format_location(&test.yaml_path)
    } else {
        test.title.clone()
    };
    if let Some((table, row_index)) = &case.row {
        title = format!("{title}, with {}", table.rows[*row_index].location);
    }

    let check = CheckDefinition {
        id: case.append_row_name(&test.id),
        title,
        fix: test.fix.clone(),
        applies: test.applies.clone(),
        case: Some(case),
        ..CheckDefinition::default()
    };
    Arc::new(CatalogueEntry {
        check,
        requirement: requirement.clone(),
    })
}

/// The glob patterns of `--only` or `--skip`.
struct IdFilter {
    patterns: Vec<IdPattern>,
}

struct IdPattern {
    matcher: GlobMatcher,
    has_matched: bool,
}

impl IdPattern {
    fn as_str(&self) -> &str {
        self.matcher.glob().glob()
    }
}

impl IdFilter {
    fn new(globs: &[String]) -> Result<Self, GlobError> {
        let mut patterns = Vec::new();
        for glob in globs {
            patterns.push(IdPattern {
                matcher: compile_glob(glob)?,
                has_matched: false,
            });
        }
        Ok(Self { patterns })
    }

    /// Returns whether any pattern matches `id`, and marks each pattern that does.
    fn match_id(&mut self, id: &str) -> bool {
        let mut is_match = false;
        for pattern in self
            .patterns
            .iter_mut()
            .filter(|pattern| pattern.matcher.is_match(id))
        {
            pattern.has_matched = true;
            is_match = true;
        }
        is_match
    }

    /// Returns whether a pattern could match a table row of the test `test_id`, based on its
    /// literal prefix.
    fn may_match_row_of(&self, test_id: &str) -> bool {
        let row_id_prefix = format!("{test_id}/");
        self.patterns.iter().any(|pattern| {
            let literal_prefix = pattern
                .as_str()
                .split(['*', '?', '[', '{', '\\'])
                .next()
                .unwrap_or_default();
            literal_prefix.starts_with(&row_id_prefix) || row_id_prefix.starts_with(literal_prefix)
        })
    }

    fn find_unmatched_pattern(&self) -> Option<&str> {
        self.patterns
            .iter()
            .find(|pattern| !pattern.has_matched)
            .map(IdPattern::as_str)
    }
}
