//! Parses a test file, and flattens its groups: each test inherits the keys of the groups that
//! enclose it.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use mcproof_wire::support::pattern::join_path;
use serde::Deserialize;
use serde_json::Value;

use super::error::TestError;
use super::lint::lint_test;
use super::table::TableSource;
use super::{MAX_EXPANDED_BYTES, TestFile, UserTest, VariableDefinition};
use crate::load::applicability::{Applicability, validate_capability};
use crate::load::connection_kind::ConnectionKind;
use crate::load::requirements::Role;
use crate::load::shorthand::MapOrShorthand;
use crate::load::snapshots::SnapshotFile;
use crate::load::source_map::SourceMap;
use crate::load::steps::{InputResponses, RawStep, Step};
use crate::load::{Format, LoadError};

/// A test as written. If it has `tests`, it is a group, and its other keys apply to each test in
/// it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RawTest {
    #[serde(rename = "format")]
    _format: Format,
    id: Option<String>,
    title: String,
    fix: String,
    tags: Vec<String>,
    skip: Option<String>,
    applies: Option<Applicability>,
    connection: Option<ConnectionKind>,
    variables: IndexMap<String, Value>,
    answers: InputResponses,
    table: Option<MapOrShorthand<TableSource>>,
    setup: Vec<RawStep>,
    steps: Vec<RawStep>,
    cleanup: Vec<RawStep>,
    tests: Vec<RawTest>,
}

/// Parses `text`, the content of the test file `path`. The id of a test without `id` is derived
/// from `default_id`.
pub fn parse_tests(
    path: &Path,
    default_id: &str,
    text: String,
) -> Result<Vec<UserTest>, LoadError> {
    let source = SourceMap::new(&path.display().to_string(), text)?;

    // A file that is a list is a group with no other keys, so its tests are not under a `tests`
    // key.
    let list_key = if source.is_list { "" } else { "tests" };
    let root = if source.is_list {
        RawTest {
            tests: source.parse()?,
            ..RawTest::default()
        }
    } else {
        source.parse::<Option<RawTest>>()?.unwrap_or_default()
    };

    let file = TestFile {
        source,
        directory: path.parent().unwrap_or(path).into(),
        absolute_directory: std::path::absolute(path)?
            .parent()
            .unwrap_or(path)
            .display()
            .to_string(),
        snapshots: SnapshotFile::load_for_test_file(path)?,
    };
    check_expanded_size(&file.source, &root, "", list_key, 0, &mut 0)?;

    let mut tests = Vec::new();
    flatten_tests(
        root,
        create_root_group(file, default_id),
        list_key,
        &mut tests,
    )?;
    Ok(tests)
}

/// Returns the defaults that the outermost test or group of `file` inherits.
fn create_root_group(file: TestFile, default_id: &str) -> UserTest {
    UserTest {
        file: Arc::new(file),
        yaml_path: String::new(),
        id: default_id.into(),
        snapshot_key: "test".into(),
        title: String::new(),
        fix: String::new(),
        tags: Vec::new(),
        skip_reason: None,
        applies: Applicability::default(),
        connection: ConnectionKind::default(),
        variables: Vec::new(),
        answers: Vec::new(),
        steps: Vec::new(),
        cleanup_start: 0,
        table_source: None,
        inputs: Arc::default(),
    }
}

/// Rejects a file whose tests would take too much memory, since each test gets a copy of its
/// groups' keys.
///
/// `inherited_bytes` is the size of the keys of the groups around `group`. `total_bytes` is the sum
/// for the file.
fn check_expanded_size(
    source: &SourceMap,
    group: &RawTest,
    group_path: &str,
    list_key: &str,
    inherited_bytes: usize,
    total_bytes: &mut usize,
) -> Result<(), LoadError> {
    let list_path = join_path(group_path, list_key);
    let group_bytes = source
        .estimate_bytes(group_path)
        .saturating_sub(source.estimate_bytes(&list_path));
    let bytes_per_test = inherited_bytes + group_bytes;
    *total_bytes = total_bytes.saturating_add(bytes_per_test.saturating_mul(group.tests.len()));
    if *total_bytes > MAX_EXPANDED_BYTES {
        return Err(source.create_error(
            &list_path,
            TestError::GroupTooLarge {
                limit_bytes: MAX_EXPANDED_BYTES,
            },
        ));
    }

    for (index, child) in group.tests.iter().enumerate() {
        if !child.tests.is_empty() {
            check_expanded_size(
                source,
                child,
                &format!("{list_path}[{index}]"),
                "tests",
                bytes_per_test,
                total_bytes,
            )?;
        }
    }
    Ok(())
}

/// Appends the test `raw`, or every test of the group `raw`, to `tests`.
///
/// `test` holds what the enclosing groups provide. `list_key` is the key of a group's list of
/// tests.
fn flatten_tests(
    mut raw: RawTest,
    mut test: UserTest,
    list_key: &str,
    tests: &mut Vec<UserTest>,
) -> Result<(), LoadError> {
    validate_structure(&raw, &test)?;
    let children = std::mem::take(&mut raw.tests);
    apply_keys(raw, &mut test)?;

    if children.is_empty() {
        for (index, step) in test.steps.iter_mut().enumerate() {
            step.index = index;
            step.progress |= step
                .expect
                .as_ref()
                .is_some_and(|expect| expect.get("progress").is_some());
        }
        test.inputs = Arc::new(lint_test(&test)?);
        tests.push(test);
        return Ok(());
    }

    let list_path = join_path(&test.yaml_path, list_key);
    for (index, child) in children.into_iter().enumerate() {
        let inherited = UserTest {
            yaml_path: format!("{list_path}[{index}]"),
            id: format!("{}/{}", test.id, index + 1),
            snapshot_key: format!("{}/{}", test.snapshot_key, index + 1),
            ..test.clone()
        };
        flatten_tests(child, inherited, "tests", tests)?;
    }
    Ok(())
}

fn validate_structure(raw: &RawTest, test: &UserTest) -> Result<(), LoadError> {
    let source = &test.file.source;
    if raw.steps.is_empty() == raw.tests.is_empty() {
        return Err(source.create_error(&test.yaml_path, TestError::NeitherTestNorGroup));
    }
    if raw.table.is_some() && raw.steps.is_empty() {
        return Err(source.create_error(
            &join_path(&test.yaml_path, "table"),
            TestError::TableInGroup,
        ));
    }
    if !matches!(
        raw.connection,
        None | Some(ConnectionKind::Shared | ConnectionKind::Dedicated)
    ) {
        return Err(source.create_error(
            &join_path(&test.yaml_path, "connection"),
            TestError::UnsupportedConnection,
        ));
    }
    Ok(())
}

/// Merges the keys of `raw`, except `tests`, into what `test` has inherited.
fn apply_keys(raw: RawTest, test: &mut UserTest) -> Result<(), LoadError> {
    if let Some(id) = raw.id {
        test.snapshot_key = id.clone();
        test.id = id;
    }
    test.title = raw.title;
    test.fix = raw.fix;
    test.tags.extend(raw.tags);
    test.skip_reason = raw.skip.or(test.skip_reason.take());
    test.connection = raw.connection.unwrap_or(test.connection);
    test.table_source = raw.table.map(|table| table.0);

    if let Some(applies) = raw.applies {
        let capability_path = join_path(&test.yaml_path, "applies.capability");
        validate_capability(&applies, Role::Server)
            .map_err(|error| test.file.source.create_error(&capability_path, error))?;
        test.applies = merge_applicability(std::mem::take(&mut test.applies), applies);
    }

    for (name, value) in raw.variables {
        test.variables.push(VariableDefinition {
            yaml_path: join_path(&test.yaml_path, "variables"),
            name,
            value,
        });
    }
    test.answers.push((test.yaml_path.clone(), raw.answers));

    // Inserting at `cleanup_start` puts a group's setup before that of its tests, and its cleanup
    // after theirs.
    for (key, raw_steps) in [
        ("setup", raw.setup),
        ("steps", raw.steps),
        ("cleanup", raw.cleanup),
    ] {
        let steps = convert_steps(
            raw_steps,
            &test.file.source,
            &join_path(&test.yaml_path, key),
        )?;
        let step_count = steps.len();
        test.steps
            .splice(test.cleanup_start..test.cleanup_start, steps);
        if key != "cleanup" {
            test.cleanup_start += step_count;
        }
    }
    Ok(())
}

fn convert_steps(
    raw_steps: Vec<RawStep>,
    source: &SourceMap,
    list_path: &str,
) -> Result<Vec<Step>, LoadError> {
    let mut steps = Vec::new();
    for (index, raw_step) in raw_steps.into_iter().enumerate() {
        let source_path = format!("{list_path}[{index}]");
        let step = Step::try_from(raw_step).map_err(|error| {
            source.create_error(&join_path(&source_path, error.get_path()), error)
        })?;
        steps.push(Step {
            source_path,
            ..step
        });
    }
    Ok(steps)
}

/// Merges the `applies` of a test into that of its group.
///
/// The revisions are intersected and the variables are combined. The test's other keys replace the
/// group's.
fn merge_applicability(group: Applicability, mut test: Applicability) -> Applicability {
    test.revisions.since = test.revisions.since.max(group.revisions.since);
    test.revisions.until = test.revisions.until.min(group.revisions.until);
    test.capability = test.capability.or(group.capability);
    test.variables.extend(group.variables);
    if test.transports.is_empty() {
        test.transports = group.transports;
    }
    test
}
