//! Runs users' tests in one cell, without the exploration. Tests may have side effects, so they run
//! in sequence on one connection.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use mcproof_wire::protocol::method::ListKind;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::connection::{ConnectionManager, open_with_retry};
use super::context::{CellContext, RunContext};
use super::exploration::{fetch_list, send_sdk_probes, store_param_headers};
use super::session::{ClientProfile, InputResponseQueue, MAX_RETAINED_BYTES};
use super::steps::StepExecutor;
use super::variables::Variables;
use crate::load::check_definition::{CheckDefinition, ConnectionKind};
use crate::load::user_tests::table::ColumnType;
use crate::load::user_tests::{TEMP_DIRECTORY_VARIABLE, TestCase, UserTest};
use crate::transcript::{
    CheckRecord, HandshakeOutcome, INTERRUPTED_MESSAGE, Label, ServerCellRecord, SkipReason,
    iter_offered_lists,
};

const NO_INPUT_PROFILE: ClientProfile = ClientProfile::Scripted {
    elicitation: false,
    sampling: false,
    roots: false,
};

#[derive(Clone)]
pub struct TestRunOptions {
    /// Fetch every list, instead of only the tools.
    pub fetches_all_lists: bool,
    /// Run a test's remaining steps after a step whose outcome does not match its `expect`.
    pub continues_after_mismatch: bool,
    /// The values of the environment variables that the tests use.
    pub env: HashMap<String, String>,
    /// Becomes true when the run must stop. The cleanup steps of the current test still run.
    pub stop_signal: watch::Receiver<bool>,
}

struct PlannedCase<'a> {
    check: &'a CheckDefinition,
    case: &'a TestCase,
}

/// The variables and input responses with which a case starts.
struct CaseInputs {
    variables: Variables,
    responses: InputResponseQueue,
}

/// Runs the plan's cases in its only revision. Returns the record, and the number of cases left for
/// another batch.
pub async fn run_test_cases(
    run: &RunContext<'_>,
    options: TestRunOptions,
) -> (ServerCellRecord, usize) {
    let checks = run.plan.checks.iter().map(|planned| &planned.entry.check);
    let cases: Vec<_> = checks
        .filter_map(|check| {
            Some(PlannedCase {
                check,
                case: check.case.as_ref()?,
            })
        })
        .collect();
    let first_case = cases.first().map(|planned| planned.case);

    let cell = CellContext::new(run, run.plan.revisions[0]);
    let profile = first_case.map_or(NO_INPUT_PROFILE, |case| select_client_profile(&case.test));
    let mut executor = TestExecutor::new(&cell, profile, options);

    let handshake = executor.open_connection(first_case).await;
    let mut remaining_count = 0;
    if let HandshakeOutcome::Accepted(handshake_result) = &handshake {
        remaining_count = executor.run_cases(&cases, handshake_result).await;
    }
    executor.connection.close().await;

    let record = cell.take_record(handshake, executor.records);
    match record.find_unauthorized_list() {
        Some(error) => (
            ServerCellRecord::from_startup_error(cell.revision, run.transport, &error),
            0,
        ),
        None => (record, remaining_count),
    }
}

/// Returns the profile that declares exactly the capabilities for which `test` has responses.
fn select_client_profile(test: &UserTest) -> ClientProfile {
    let test_responses = test.answers.iter().map(|(_, responses)| responses);
    let step_responses = test.steps.iter().map(|step| &step.input_responses);

    let mut capabilities = Vec::new();
    for responses in test_responses.chain(step_responses) {
        capabilities.extend(responses.iter().map(|(capability, _)| capability));
    }
    ClientProfile::Scripted {
        elicitation: capabilities.contains(&"elicitation"),
        sampling: capabilities.contains(&"sampling"),
        roots: capabilities.contains(&"roots"),
    }
}

/// The column types of the table of `test`, cached for its following rows.
struct ColumnTypeCache {
    test: Arc<UserTest>,
    column_types: Vec<Option<ColumnType>>,
}

struct TestExecutor<'a> {
    connection: ConnectionManager<'a>,
    options: TestRunOptions,
    /// The server's tools. Their schemas give the types of table columns.
    tools: Vec<Rc<Value>>,
    column_type_cache: Option<ColumnTypeCache>,
    /// The kind of connection that the previous case requested.
    previous_connection_kind: Option<ConnectionKind>,
    /// Keyed by check id.
    records: HashMap<String, CheckRecord>,
}

impl<'a> TestExecutor<'a> {
    fn new(cell: &'a CellContext<'a>, profile: ClientProfile, options: TestRunOptions) -> Self {
        Self {
            connection: ConnectionManager::new(cell, profile).with_get_stream(),
            options,
            tools: Vec::new(),
            column_type_cache: None,
            previous_connection_kind: None,
            records: HashMap::new(),
        }
    }

    fn is_interrupted(&self) -> bool {
        *self.options.stop_signal.borrow()
    }

    async fn open_connection(&mut self, first_case: Option<&TestCase>) -> HandshakeOutcome {
        // A server may request roots immediately after the handshake.
        if let Some(case) = first_case
            && let Ok(inputs) = self.prepare_case(case)
        {
            self.connection.input_responses = inputs.responses;
        }
        // The cached types were inferred before the tools were listed.
        self.column_type_cache = None;

        tokio::select! {
            outcome = open_with_retry(&mut self.connection) => outcome,
            Ok(_) = self.options.stop_signal.wait_for(|should_stop| *should_stop) => HandshakeOutcome::Declined(INTERRUPTED_MESSAGE.into()),
        }
    }

    /// Runs `cases` until their transcripts take half of the memory budget. Returns the number of
    /// cases that are left.
    async fn run_cases(&mut self, cases: &[PlannedCase<'_>], handshake_result: &Value) -> usize {
        let cell = self.connection.cell;
        let mut steps = cases.iter().flat_map(|planned| &planned.case.test.steps);
        let calls_tools = steps.any(|step| step.kind.get_tool_name().is_some());
        self.fetch_lists(handshake_result, calls_tools).await;

        let mut remaining_count = 0;
        for (index, PlannedCase { check, case }) in cases.iter().enumerate() {
            let is_memory_low = cell.run.memory.retained.get_used_bytes() > MAX_RETAINED_BYTES / 2;
            if index > 0 && is_memory_low && cell.get_stop_reason().is_none() {
                remaining_count = cases.len() - index;
                break;
            }
            if check
                .applies
                .find_missing_capability(handshake_result)
                .is_some()
                || self.is_interrupted()
            {
                continue;
            }
            if let Some(record) = self.run_case(check, case).await {
                self.records.insert(check.id.clone(), record);
            }
        }

        // The SDK probes are last, so that the server receives only the tests' requests while the
        // tests run.
        if !self.is_interrupted()
            && let Some(session) = self.connection.get_current_session()
        {
            send_sdk_probes(session, handshake_result).await;
        }
        remaining_count
    }

    /// Fetches the lists that the run needs. Tool schemas give column types, `Mcp-Param` headers
    /// and output schemas.
    async fn fetch_lists(&mut self, handshake_result: &Value, calls_tools: bool) {
        for list in iter_offered_lists(handshake_result) {
            let is_tool_list = list == ListKind::TOOLS;
            let is_needed = self.options.fetches_all_lists || (is_tool_list && calls_tools);
            if !is_needed {
                continue;
            }

            let result = fetch_list(&mut self.connection, Label::List, list, Value::Null).await;
            if is_tool_list && let Some(result) = result {
                self.tools = result.items;
            }
        }
        store_param_headers(&mut self.connection, &self.tools);
    }

    fn prepare_case(&mut self, case: &TestCase) -> Result<CaseInputs, SkipReason> {
        let cell = self.connection.cell;
        let test = &case.test;

        let mut variables = Variables::default();
        variables.set("revision", json!(cell.revision));
        variables.set(
            "env",
            test.inputs
                .env
                .keys()
                .map(|name| (name, json!(self.options.env.get(name))))
                .collect(),
        );
        variables.set("folder", test.file.absolute_directory.as_str().into());
        if test.inputs.uses_temp_directory {
            let Some(directory) = cell.file_guard.create_temp_directory() else {
                return Err(SkipReason::blocked(
                    "no temporary directory could be created; check TMPDIR",
                ));
            };
            variables.set(TEMP_DIRECTORY_VARIABLE, directory.to_string_lossy().into());
        }

        if let Some((table, row)) = &case.row {
            self.column_type_cache
                .take_if(|cache| !Arc::ptr_eq(&cache.test, test));
            let cache = self
                .column_type_cache
                .get_or_insert_with(|| ColumnTypeCache {
                    test: test.clone(),
                    column_types: table.infer_column_types(test, &self.tools),
                });
            let row_values = table.get_row_values(*row, &cache.column_types);
            variables.set(
                "row",
                row_values
                    .map_err(|error| SkipReason::blocked(error.to_string()))?
                    .into(),
            );
        }

        for variable in &test.variables {
            variables.set(&variable.name, variables.substitute_json(&variable.value)?);
        }
        let mut responses = InputResponseQueue::default();
        for (_, templates) in &test.answers {
            variables.queue_responses(templates, &mut responses)?;
        }
        Ok(CaseInputs {
            variables,
            responses,
        })
    }

    /// Replaces the connection if `test` needs other capabilities or roots, or if it or the
    /// previous test needs a dedicated connection.
    async fn prepare_connection(&mut self, test: &UserTest, responses: &InputResponseQueue) {
        let profile = select_client_profile(test);
        let needs_isolation = self.previous_connection_kind.is_some_and(|previous| {
            previous == ConnectionKind::Dedicated || test.connection == ConnectionKind::Dedicated
        });
        let has_other_roots = responses.get_roots() != self.connection.input_responses.get_roots();
        if needs_isolation || has_other_roots || profile != self.connection.profile {
            self.connection.close().await;
            self.connection =
                ConnectionManager::new(self.connection.cell, profile).with_get_stream();
        }

        self.previous_connection_kind = Some(test.connection);
        self.connection.input_responses = responses.clone();
    }

    /// Returns `None` if the run was interrupted before the case reached its cleanup steps.
    async fn run_case(&mut self, check: &CheckDefinition, case: &TestCase) -> Option<CheckRecord> {
        let inputs = match self.prepare_case(case) {
            Ok(inputs) => inputs,
            Err(reason) => return Some(reason.into()),
        };
        self.prepare_connection(&case.test, &inputs.responses).await;
        let session = match self.connection.get_live_session().await {
            Ok(session) => session,
            Err(reason) => return Some(SkipReason::blocked(reason).into()),
        };
        session.responder.scripted_responses = inputs.responses;

        let (steps, cleanup_steps) = case.test.steps.split_at(case.test.cleanup_start);
        let mut executor = StepExecutor::new(check, &inputs.variables);
        executor.continues_after_mismatch = self.options.continues_after_mismatch;
        let is_complete = tokio::select! {
            _ = executor.execute_steps(session, steps) => true,
            Ok(_) = self.options.stop_signal.wait_for(|should_stop| *should_stop) => false,
        };

        // Each cleanup step runs regardless of the other steps, on a new connection if necessary.
        let mut first_skip_reason = executor.record.skip_reason.take();
        for step in cleanup_steps {
            let skip_reason = match self.connection.get_live_session().await {
                Ok(session) => {
                    executor
                        .execute_steps(session, std::slice::from_ref(step))
                        .await;
                    executor.record.skip_reason.take()
                }
                Err(reason) => Some(SkipReason::blocked(
                    reason.add_context("the clean-up could not run"),
                )),
            };
            first_skip_reason = first_skip_reason.or(skip_reason);
        }
        is_complete.then_some(CheckRecord {
            skip_reason: first_skip_reason,
            ..executor.record
        })
    }
}
