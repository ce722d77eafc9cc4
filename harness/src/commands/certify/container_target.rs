//! Targets with an `image`. The server runs in a container of that image, with the target's pin
//! copied in.

use std::time::Duration;

use mcproof_wire::Transport;
use mcproof_wire::server_config::expand_variables;
use url::Url;

use super::error::{ContainerUrlError, JobError};
use super::job::Job;
use crate::load::matrix::{ProgramConfig, ServerSource, Target};
use crate::report::Provenance;
use crate::targets::container::{
    ContainerEngine, ContainerSpec, HttpContainer, ImageReferenceError, require_immutable,
};
use crate::targets::pins::PIN_DIRECTORY_IN_IMAGE;

/// The value of `{port}` in a container.
const CONTAINER_PORT: &str = "8080";
/// The value of `{scratch}` in a container.
const CONTAINER_SCRATCH_DIRECTORY: &str = "/tmp";

#[derive(Debug, thiserror::Error)]
pub enum ContainerTargetError {
    #[error(transparent)]
    Url(#[from] ContainerUrlError),
    #[error(transparent)]
    Image(#[from] ImageReferenceError),
}

/// Validates the image and URLs of `target`, without a container engine.
pub fn validate_container_target(target: &Target) -> Result<(), ContainerTargetError> {
    let Some(ServerSource::Programs {
        programs,
        image: Some(image),
    }) = target.get_server()
    else {
        return Ok(());
    };

    for (transport, program) in programs {
        if let Some(url) = &program.url
            && *transport != Transport::Stdio
        {
            parse_container_url(url)?;
        }
    }

    // An unset variable in `image` is not an error in the matrix. It blocks this target when it
    // runs.
    if let Ok(reference) = expand_variables(image) {
        require_immutable(&reference)?;
    }
    Ok(())
}

fn parse_container_url(text: &str) -> Result<Url, ContainerUrlError> {
    match Url::parse(&text.replace("{port}", CONTAINER_PORT)) {
        Ok(url) if url.scheme() == "http" && url.host_str() == Some("127.0.0.1") => Ok(url),
        _ => Err(ContainerUrlError),
    }
}

/// Returns how to reach the job's server from this machine. For stdio that is a relay command,
/// which starts a container for each connection. For HTTP it is the URL of a container that is
/// started here, and also returned.
pub async fn prepare_container(
    job: &Job,
    image: &str,
    startup_timeout: Duration,
) -> Result<(ProgramConfig, Option<HttpContainer>), JobError> {
    let engine = ContainerEngine::connect(&job.matrix.executable).await?;
    let reference = expand_variables(image).map_err(JobError::ImageVariable)?;
    let mut image = engine.get_or_pull_image(&reference).await?;

    let mut program = job.program.clone();
    if let Some(pin) = &job.pin {
        let installed = pin.install().await?;
        image = installed.build_image(&engine, &image).await?;
        program.fill_placeholder("{pin}", PIN_DIRECTORY_IN_IMAGE);
        program.command = installed.resolve_command_in_image(&program.command);
    }
    program.fill_placeholder("{port}", CONTAINER_PORT);
    program.fill_placeholder("{scratch}", CONTAINER_SCRATCH_DIRECTORY);
    let mut spec = ContainerSpec {
        image,
        args: program.command,
        env: program.env.into_iter().collect(),
    };

    let url = match program.url {
        Some(url) if job.program_transport != Transport::Stdio => url,
        _ => {
            let relay = engine.build_relay_command(&spec);
            let command = std::iter::once(relay.program).chain(relay.args).collect();
            return Ok((
                ProgramConfig {
                    command,
                    env: relay.env.into_iter().collect(),
                    url: None,
                },
                None,
            ));
        }
    };

    // The `${NAME}` references in a relay command are expanded when it starts, so only this case
    // expands them here.
    for text in spec
        .args
        .iter_mut()
        .chain(spec.env.iter_mut().map(|(_, value)| value))
    {
        *text = expand_variables(text)?;
    }

    let mut url = parse_container_url(&url)?;
    let container = engine
        .start_http_container(&spec, url.port().unwrap_or(80), startup_timeout)
        .await?;
    url.set_port(Some(container.address.port()))
        .expect("an HTTP URL has a port");
    Ok((
        ProgramConfig {
            url: Some(url.into()),
            ..ProgramConfig::default()
        },
        Some(container),
    ))
}

/// Returns the provenance of the job's server: `pin_provenance` combined with the job's image, if
/// it has one.
pub fn add_image_provenance(job: &Job, pin_provenance: Option<Provenance>) -> Option<Provenance> {
    let Some(Ok(image)) = job.target.get_image().map(expand_variables) else {
        return pin_provenance;
    };
    let Some(locked_pin) = &job.pin else {
        let digest = image.rsplit(':').next().unwrap_or_default().into();
        return Some(Provenance {
            package: image,
            runtime: "container".into(),
            dependency_tree_hash: digest,
            ..Provenance::default()
        });
    };

    // A base image may differ between machines, so it goes into `runtime_version`, which
    // fingerprints ignore.
    let runtime = format!(
        "{} in a container",
        locked_pin.pin.get_registry().get_runtime_name()
    );
    Some(Provenance {
        runtime,
        runtime_version: Some(image),
        ..pin_provenance?
    })
}
