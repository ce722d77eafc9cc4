//! Expands a target into one job for each transport. With a gateway, there is one job for each
//! combination of client-side transport, server-side transport and server revision.

use indexmap::IndexMap;
use mcproof_wire::{Revision, Transport};

use crate::commands::certify::expansion::TargetExpansionError;
use crate::commands::certify::job::Job;
use crate::load::matrix::{ProgramConfig, Target};
use crate::load::requirements::Role;
use crate::plan::Plan;

const GATEWAY_LISTENER_TRANSPORTS: [Transport; 2] = [Transport::Stdio, Transport::StreamableHttp];

pub fn expand_transports(template: &Job) -> Result<Vec<Job>, TargetExpansionError> {
    let target = &template.target;
    let supported_transports: Vec<_> = match target.get_programs() {
        Some(programs) => programs.keys().copied().collect(),
        None => Transport::ALL.to_vec(),
    };

    let mut jobs = Vec::new();
    let Some(gateway) = target.get_gateway() else {
        for &transport in select_transports(&target.transports, &supported_transports) {
            let program = select_program(target, transport, None)?;
            add_job(
                &mut jobs,
                Job {
                    transport,
                    program,
                    program_transport: transport,
                    ..template.clone()
                },
            )?;
        }
        return Ok(jobs);
    };

    for &program_transport in select_transports(&gateway.transports, &supported_transports) {
        for revision in list_server_revisions(&gateway.revisions, program_transport) {
            let revision_suffix = revision.map_or_default(|revision| format!("/{revision}"));
            let name = format!("{}/{program_transport}{revision_suffix}", target.name);
            let program = select_program(target, program_transport, revision)?;
            let server_job = Job {
                name,
                program,
                program_transport,
                ..template.clone()
            };

            for &transport in select_transports(&target.transports, &GATEWAY_LISTENER_TRANSPORTS) {
                add_job(
                    &mut jobs,
                    Job {
                        transport,
                        ..server_job.clone()
                    },
                )?;
            }
        }
    }
    Ok(jobs)
}

fn select_transports<'a>(requested: &'a [Transport], default: &'a [Transport]) -> &'a [Transport] {
    if requested.is_empty() {
        default
    } else {
        requested
    }
}

/// Returns each revision to restrict the downstream server to. `None` means no restriction.
fn list_server_revisions(requested: &[Revision], transport: Transport) -> Vec<Option<Revision>> {
    if requested.is_empty() {
        return vec![None];
    }
    requested
        .iter()
        .copied()
        .filter(|revision| transport.supports_revision(*revision))
        .map(Some)
        .collect()
}

/// Appends `job` to `jobs`, unless its transport supports none of the requested revisions.
fn add_job(jobs: &mut Vec<Job>, mut job: Job) -> Result<(), TargetExpansionError> {
    let transport = job.transport;
    job.selection
        .revisions
        .retain(|revision| transport.supports_revision(*revision));
    if job.selection.revisions.is_empty() && !job.target.revisions.is_empty() {
        return Ok(());
    }

    // Planning validates the `only` and `skip` patterns.
    Plan::new(&job.catalogue, &job.selection, transport)?;
    jobs.push(job);
    Ok(())
}

/// Returns the program of `target` for `transport`. `revision` restricts it to one revision.
fn select_program(
    target: &Target,
    transport: Transport,
    revision: Option<Revision>,
) -> Result<ProgramConfig, TargetExpansionError> {
    if let Some(arguments) = target.get_fixture_arguments() {
        let mut arguments = arguments.to_vec();
        if let Some(revision) = revision {
            arguments.extend(["--revision".into(), revision.to_string()]);
        }
        return Ok(build_fixture_program(arguments, transport));
    }
    if revision.is_some() {
        return Err(TargetExpansionError::RevisionsWithoutFixture);
    }

    let program = target
        .get_programs()
        .and_then(|programs| programs.get(&transport));
    let program = program.ok_or(TargetExpansionError::MissingProgram { transport })?;
    if transport == Transport::Stdio {
        if program.command.is_empty() && target.get_image().is_none() {
            return Err(TargetExpansionError::MissingCommand);
        }
    } else if program.url.is_none() && target.get_role() != Role::Client {
        return Err(TargetExpansionError::MissingUrl { transport });
    }
    Ok(program.clone())
}

pub fn build_fixture_program(arguments: Vec<String>, transport: Transport) -> ProgramConfig {
    let url = match transport {
        Transport::Stdio => None,
        Transport::StreamableHttp => Some("/mcp".into()),
        Transport::Sse => Some("/sse".into()),
    };

    let mut command = vec!["{mcproof}".into(), "fixture".into()];
    command.extend(arguments);
    if url.is_some() {
        command.extend(["--http".into(), "127.0.0.1:0".into()]);
    }
    ProgramConfig {
        command,
        url,
        env: IndexMap::new(),
    }
}
