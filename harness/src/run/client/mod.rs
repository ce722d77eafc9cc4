//! Runs a client against a scripted mock server, and records what the client sends.
//!
//! An *invocation* is one client process. `planner` chooses the invocations of a cell, and
//! `invocation` runs one. During an invocation, `recorder` stores the traffic, each check's
//! `step_executor` runs its steps, and `responder` sends the server's messages.

mod connection_state;
mod invocation;
mod invocation_plan;
mod json_patch;
mod launch;
mod pending_wait;
mod planner;
mod recorder;
mod responder;
mod step_executor;
mod stop_reason;
mod target;

use futures_util::future::join_all;
use mcproof_wire::Revision;
use mcproof_wire::support::memory_budget::MemoryBudget;
use tokio::sync::Semaphore;

use self::invocation::InvocationResult;
use self::invocation_plan::InvocationPlan;
pub use self::target::{ClientRunError, ClientTarget};
use super::server::MAX_RETAINED_BYTES;
use crate::load::client_scenarios::MockServerDefaults;
use crate::plan::Plan;
use crate::transcript::client::{ClientCellRecord, ClientHandshakeOutcome, InvocationRecord};

/// Runs the cells of one client, which share a limit on processes and on memory.
pub struct ClientRunner {
    pub(crate) target: ClientTarget,
    defaults: MockServerDefaults,
    job_slots: Semaphore,
    transcript_memory: MemoryBudget,
}

impl ClientRunner {
    pub(crate) fn new(target: ClientTarget, plan: &Plan) -> Result<Self, ClientRunError> {
        let defaults = MockServerDefaults::load_embedded()?;
        planner::validate_checks(plan, &defaults)?;
        Ok(Self {
            job_slots: Semaphore::new(target.jobs as usize),
            target,
            defaults,
            transcript_memory: MemoryBudget::new(MAX_RETAINED_BYTES),
        })
    }

    /// Runs the handshake scenarios, and then the other invocations if the client accepted
    /// `revision`.
    pub(crate) async fn run_cell(
        &self,
        plan: &Plan,
        revision: Revision,
    ) -> Result<ClientCellRecord, ClientRunError> {
        let transport = self.target.transport;
        let all_plans = planner::plan_invocations(plan, &self.defaults, revision, transport);
        let (handshake_plans, other_plans): (Vec<_>, Vec<_>) = all_plans
            .into_iter()
            .partition(InvocationPlan::tests_handshake);
        let invocations = self.run_invocations(handshake_plans).await?;
        let mut cell = ClientCellRecord {
            revision,
            transport,
            invocations,
        };
        if cell.get_handshake_outcome() != ClientHandshakeOutcome::Accepted {
            return Ok(cell);
        }

        // Do not repeat a scenario in which the client did not connect.
        let mut skipped_records = Vec::new();
        let mut runnable_plans = Vec::new();
        for invocation_plan in other_plans {
            let earlier_record = cell
                .invocations
                .iter()
                .find(|record| record.scenario == invocation_plan.scenario_name);
            match earlier_record.and_then(|record| record.startup_error.as_ref()) {
                Some(startup_error) => {
                    skipped_records.push(invocation_plan.build_skipped_record(startup_error))
                }
                None => runnable_plans.push(invocation_plan),
            }
        }

        cell.invocations
            .extend(self.run_invocations(runnable_plans).await?);
        cell.invocations.extend(skipped_records);
        Ok(cell)
    }

    async fn run_invocations(
        &self,
        plans: Vec<InvocationPlan<'_>>,
    ) -> Result<Vec<InvocationRecord>, ClientRunError> {
        let mut records = Vec::new();
        for result in join_all(plans.into_iter().map(|plan| self.run_with_retries(plan))).await {
            records.extend(result?);
        }
        Ok(records)
    }

    /// Runs `plan`. If the client crashes or hangs in one check, the interrupted checks run in a
    /// new invocation.
    async fn run_with_retries(
        &self,
        mut plan: InvocationPlan<'_>,
    ) -> Result<Vec<InvocationRecord>, ClientRunError> {
        let _job_slot = self
            .job_slots
            .acquire()
            .await
            .expect("the semaphore is never closed");
        let mut records = Vec::new();
        loop {
            let InvocationResult {
                mut record,
                interrupted_check_ids,
            } = invocation::run_invocation(&self.target, &plan, &self.transcript_memory).await?;
            record
                .checks
                .retain(|id, _| !interrupted_check_ids.contains(id));
            records.push(record);

            plan.checks
                .retain(|check| interrupted_check_ids.contains(&check.id));
            if plan.checks.is_empty() {
                return Ok(records);
            }
        }
    }
}
