//! Chooses the client invocations that one cell needs.

use std::collections::HashSet;

use mcproof_wire::{Revision, Transport};

use super::invocation_plan::InvocationPlan;
use super::target::ClientRunError;
use crate::load::check_definition::{Applicability, CheckDefinition, ConnectionKind};
use crate::load::client_scenarios::MockServerDefaults;
use crate::load::steps::client::MockServerScript;
use crate::plan::Plan;

pub fn validate_checks(plan: &Plan, defaults: &MockServerDefaults) -> Result<(), ClientRunError> {
    for check in plan.checks.iter().map(|planned| &planned.entry.check) {
        if !check.steps.is_empty() || check.rule.is_some() {
            return Err(ClientRunError::NotAClientCheck {
                check_id: check.id.clone(),
            });
        }
        if let Some(name) =
            iter_scenario_names(check).find(|name| !defaults.scenarios.contains_key(*name))
        {
            return Err(ClientRunError::UnknownScenario {
                check_id: check.id.clone(),
                scenario: name.into(),
            });
        }
    }
    Ok(())
}

/// Returns the invocations that the reported checks need.
///
/// A check that evaluates all traffic needs every shared invocation with all its scripts, so that
/// it sees the same traffic under `--only` as in a full run.
pub fn plan_invocations<'a>(
    plan: &'a Plan,
    defaults: &'a MockServerDefaults,
    revision: Revision,
    transport: Transport,
) -> Vec<InvocationPlan<'a>> {
    let needed_ids = collect_needed_check_ids(plan, revision, transport);
    let runnable_checks: Vec<_> = plan.iter_checks_to_run(revision, transport).collect();
    let needed_checks: Vec<_> = runnable_checks
        .iter()
        .copied()
        .filter(|check| needed_ids.contains(&check.id))
        .collect();
    let needs_all_traffic = needed_checks.iter().any(|check| covers_all_traffic(check));

    let mut invocations = Vec::new();
    for (name, scenario) in &defaults.scenarios {
        let create_plan = |checks, exclusive_script| InvocationPlan {
            scenario_name: name,
            scenario,
            default_results: &defaults.results,
            revision,
            checks,
            exclusive_script,
        };
        let is_referenced = needed_checks.iter().any(|check| {
            is_shared(check) && iter_scenario_names(check).any(|referenced| referenced == name)
        });
        let is_traffic_source = scenario.tests_handshake
            || scenario
                .traffic_assertion_scope
                .as_ref()
                .is_some_and(|scope| includes_cell(scope, revision, transport));

        if is_referenced || (needs_all_traffic && is_traffic_source) {
            let shared_checks = runnable_checks
                .iter()
                .copied()
                .filter(|check| is_shared(check) && has_script_in(check, name));
            invocations.push(create_plan(shared_checks.collect(), None));
        } else if scenario.tests_handshake {
            invocations.push(create_plan(Vec::new(), None));
        }

        for &check in &needed_checks {
            if !is_shared(check) && has_script_in(check, name) {
                invocations.push(create_plan(vec![check], check.mock_server_script.as_ref()));
            }
        }
    }
    invocations
}

/// Returns the ids of the reported checks and of their transitive dependencies.
fn collect_needed_check_ids(
    plan: &Plan,
    revision: Revision,
    transport: Transport,
) -> HashSet<&String> {
    let mut needed_ids = HashSet::new();
    // A check comes after its dependencies, so one pass in reverse order finds them all.
    for planned in plan
        .checks
        .iter()
        .rev()
        .filter(|planned| planned.entry.applies_to_cell(revision, transport))
    {
        let check = &planned.entry.check;
        if planned.is_reported || needed_ids.contains(&check.id) {
            needed_ids.insert(&check.id);
            needed_ids.extend(
                check
                    .dependency_ids
                    .iter()
                    .chain(check.iter_traffic_source_check_ids()),
            );
        }
    }
    needed_ids
}

/// Returns the scenarios that the script or the traffic assertion of `check` refers to.
fn iter_scenario_names(check: &CheckDefinition) -> impl Iterator<Item = &str> {
    let labels = check
        .traffic_assertion
        .iter()
        .flat_map(|assertion| &assertion.labels);
    let asserted_scenarios = labels
        .filter(|label| label.get_check_id().is_none())
        .map(|label| label.as_str());
    asserted_scenarios.chain(
        check
            .mock_server_script
            .iter()
            .map(MockServerScript::get_scenario_name),
    )
}

fn covers_all_traffic(check: &CheckDefinition) -> bool {
    iter_scenario_names(check).next().is_none()
        && check.iter_traffic_source_check_ids().next().is_none()
}

fn is_shared(check: &CheckDefinition) -> bool {
    check.connection != ConnectionKind::Dedicated
}

fn has_script_in(check: &CheckDefinition, scenario_name: &str) -> bool {
    check
        .mock_server_script
        .as_ref()
        .is_some_and(|script| script.get_scenario_name() == scenario_name)
}

fn includes_cell(scope: &Applicability, revision: Revision, transport: Transport) -> bool {
    scope.revisions.contains(revision)
        && (scope.transports.is_empty() || scope.transports.contains(&transport))
}
