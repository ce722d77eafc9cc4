//! Runs the checks of one cell, and restarts the proxy when a check leaves it unusable.

use std::collections::HashSet;

use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::{Revision, RevisionRange, Transport};

use super::proxy_instance::{ClosedProxy, ProxyInstance};
use super::startup::start_proxy;
use super::step_executor::{CheckExecution, run_check};
use super::{ProxyRunError, ProxyTarget};
use crate::load::check_definition::{CheckDefinition, ConnectionKind};
use crate::plan::Plan;
use crate::run::server::RunMemory;
use crate::transcript::proxy::{CheckRecord, ProxyCellRecord};
use crate::transcript::{HandshakeOutcome, SkipReason, StartupErrorKind};

/// The maximum number of proxy starts for one group of checks, not counting the cell's first start.
const MAX_RESTARTS: usize = 12;

/// The era of the mock servers, relative to that of the test clients.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ServerEra {
    SameAsClient,
    /// For checks with `connection: own`.
    Opposite,
}

struct CellRunner<'a> {
    target: &'a ProxyTarget,
    memory: &'a RunMemory,
    server_transport: Transport,
    cell: ProxyCellRecord,
    /// The running proxy, if it has accepted the revision.
    proxy: Option<ProxyInstance>,
    /// The checks that were skipped or lost a message. Their dependents are not run, because they
    /// would only time out.
    incomplete_checks: HashSet<&'a str>,
}

pub(crate) async fn run_cell(
    target: &ProxyTarget,
    plan: &Plan,
    revision: Revision,
    memory: &RunMemory,
) -> Result<ProxyCellRecord, ProxyRunError> {
    let transport = target.transport;
    let checks = plan
        .iter_checks_to_run(revision, transport)
        .filter(|check| !check.steps.is_empty());
    let (cross_era_checks, same_era_checks): (Vec<_>, Vec<_>) =
        checks.partition(|check| check.connection == ConnectionKind::Dedicated);

    let mut runner = CellRunner {
        target,
        memory,
        server_transport: target.find_server_placeholder()?.transport,
        // `handshake` is a placeholder until the first start of the proxy returns its outcome.
        cell: ProxyCellRecord {
            revision,
            transport,
            handshake: HandshakeOutcome::Malformed,
            checks: Default::default(),
            transcripts: Vec::new(),
        },
        proxy: None,
        incomplete_checks: HashSet::new(),
    };
    runner.cell.handshake = runner.start_proxy(ServerEra::SameAsClient).await?;
    if runner.proxy.is_some() {
        runner
            .run_checks(ServerEra::SameAsClient, &same_era_checks)
            .await?;
        runner
            .run_checks(ServerEra::Opposite, &cross_era_checks)
            .await?;
    }
    Ok(runner.cell)
}

impl<'a> CellRunner<'a> {
    fn get_server_revisions(&self, era: ServerEra) -> RevisionRange {
        if self.server_transport == Transport::Sse {
            return RevisionRange::LEGACY;
        }
        let is_modern_client = self.cell.revision.is_modern();
        match era {
            // Like most real stateless servers, this one also accepts `initialize`.
            ServerEra::SameAsClient if is_modern_client => RevisionRange::ALL,
            ServerEra::SameAsClient => RevisionRange::LEGACY,
            ServerEra::Opposite if is_modern_client => RevisionRange::LEGACY,
            ServerEra::Opposite => RevisionRange::MODERN,
        }
    }

    /// Starts the proxy, and stores it in `self.proxy` if it accepts the revision.
    async fn start_proxy(&mut self, era: ServerEra) -> Result<HandshakeOutcome, ProxyRunError> {
        let server_revisions = self.get_server_revisions(era);
        // Another program may take a dynamic port before the proxy binds it, so one early exit is
        // retried.
        let mut can_retry = self.target.uses_dynamic_port();
        loop {
            let (proxy, mut handshake) = start_proxy(
                self.target,
                self.cell.revision,
                server_revisions,
                self.memory,
            )
            .await?;
            if matches!(handshake, HandshakeOutcome::Accepted(_)) {
                self.proxy = Some(proxy);
                return Ok(handshake);
            }

            let ClosedProxy { transcript, stderr } = proxy.close().await;
            if let HandshakeOutcome::Failed(error) = &mut handshake {
                if can_retry && error.kind == StartupErrorKind::ExitBeforeInitialization {
                    can_retry = false;
                    continue;
                }
                error.stderr = stderr;
            }
            self.cell.transcripts.push(transcript);
            return Ok(handshake);
        }
    }

    async fn stop_proxy(&mut self) {
        if let Some(proxy) = self.proxy.take() {
            self.cell.transcripts.push(proxy.close().await.transcript);
        }
    }

    /// Runs `checks` with servers of `era`, and stops the proxy afterwards.
    async fn run_checks(
        &mut self,
        era: ServerEra,
        checks: &[&'a CheckDefinition],
    ) -> Result<(), ProxyRunError> {
        let mut start_count = 0;
        // Once set, this reason applies to all remaining checks.
        let mut skip_reason = None;
        if era == ServerEra::Opposite && self.server_transport == Transport::Sse {
            skip_reason = Some(SkipReason::not_applicable("HTTP+SSE has only one era"));
        }

        for check in checks {
            let has_incomplete_dependency = check
                .dependency_ids
                .iter()
                .any(|id| self.incomplete_checks.contains(id.as_str()));
            if self.lacks_capability(check) || (has_incomplete_dependency && skip_reason.is_none())
            {
                self.incomplete_checks.insert(&check.id);
                continue;
            }

            if skip_reason.is_none() && self.proxy.is_none() {
                start_count += 1;
                if start_count > MAX_RESTARTS {
                    let message = format!(
                        "earlier checks used up the limit of {MAX_RESTARTS} restarts of the proxy"
                    );
                    skip_reason = Some(SkipReason::blocked(message));
                } else {
                    self.start_proxy(era).await?;
                }
            }
            if skip_reason.is_none() {
                skip_reason = self.explain_unusable_proxy(era);
            }
            self.run_or_skip_check(check, skip_reason.clone()).await;
        }

        self.stop_proxy().await;
        Ok(())
    }

    fn lacks_capability(&self, check: &CheckDefinition) -> bool {
        matches!(&self.cell.handshake, HandshakeOutcome::Accepted(result) if check.applies.find_missing_capability(result).is_some())
    }

    async fn run_or_skip_check(
        &mut self,
        check: &'a CheckDefinition,
        skip_reason: Option<SkipReason>,
    ) {
        let CheckExecution {
            record,
            is_proxy_usable,
        } = match &mut self.proxy {
            Some(proxy) if skip_reason.is_none() => run_check(proxy, check).await,
            _ => CheckExecution {
                record: CheckRecord {
                    skip_reason,
                    ..CheckRecord::default()
                },
                is_proxy_usable: true,
            },
        };

        if record.skip_reason.is_some() || record.steps.iter().any(|step| step.received.is_err()) {
            self.incomplete_checks.insert(&check.id);
        }
        self.cell.checks.insert(check.id.clone(), record);
        if !is_proxy_usable {
            self.stop_proxy().await;
        }
    }

    /// Returns why no check can run, if the proxy did not start or does not list the mock server's
    /// tools.
    fn explain_unusable_proxy(&self, era: ServerEra) -> Option<SkipReason> {
        let problem = match &self.proxy {
            Some(proxy) => explain_missing_tools(proxy)?,
            None => "the proxy did not start again".into(),
        };
        Some(match era {
            ServerEra::SameAsClient => SkipReason::blocked(problem),
            ServerEra::Opposite => SkipReason::not_applicable(
                "the proxy does not translate between a client and a server of different eras",
            ),
        })
    }
}

fn explain_missing_tools(proxy: &ProxyInstance) -> Option<String> {
    let list = proxy.initial_lists.get(&ListKind::TOOLS)?;
    let mut mock_tools = proxy.servers.instances[0].items.iter_list(ListKind::TOOLS);
    if mock_tools.any(|tool| list.items.iter().any(|listed| tool.is_listed_as(listed))) {
        return None;
    }
    Some(match &list.error {
        Some(error) => format!("tools/list failed: {error}"),
        None => "the proxy lists none of the server's tools; configure it to expose them directly"
            .into(),
    })
}
