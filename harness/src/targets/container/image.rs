//! Finds, pulls and builds images.

use std::path::Path;

use bollard::auth::DockerCredentials;
use bollard::query_parameters::{
    BuildImageOptionsBuilder, CreateImageOptionsBuilder, InspectImageOptions,
};
use bollard::{Docker, body_full};
use docker_credential::DockerCredential;
use futures_util::TryStreamExt;

use super::error::ContainerError;
use super::image_reference::parse_image_reference;
use super::spec::Image;
use crate::hash::compute_sha256;

/// The repository of the images that mcproof builds. Each tag is a hash of the build's inputs.
const BUILT_IMAGE_REPOSITORY: &str = "localhost/mcproof-built";
/// The key under which `docker login` stores the credentials for images that name no registry.
const DEFAULT_REGISTRY: &str = "https://index.docker.io/v1/";
/// Makes jobs that need the same image wait for the first one to build it.
static BUILD_LOCK: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

/// An image that consists of a base image and one copied directory. No command runs during the
/// build.
pub struct ImageBuild<'a> {
    pub base: &'a Image,
    pub source_directory: &'a Path,
    /// Identifies the contents of `source_directory`. An image that was built with the same key is
    /// reused.
    pub content_key: &'a str,
    /// The path of the copy in the image, which is also its working directory.
    pub destination: &'a str,
    pub env: &'a [(&'a str, String)],
}

pub async fn find_local_image(docker: &Docker, reference: &str) -> Option<Image> {
    let details = docker
        .inspect_image(reference, None::<InspectImageOptions>)
        .await
        .ok()?;
    Some(Image { id: details.id? })
}

pub async fn pull_image(docker: &Docker, reference: &str) -> Result<Image, ContainerError> {
    if reference.starts_with("sha256:") {
        return Err(ContainerError::UnknownImageId {
            reference: reference.into(),
        });
    }

    // With neither a tag nor a digest, the engine would pull every tag.
    let parsed = parse_image_reference(reference)?;
    let default_tag = if parsed.tag().is_none() && parsed.digest().is_none() {
        ":latest"
    } else {
        ""
    };
    let options = CreateImageOptionsBuilder::new()
        .from_image(&format!("{reference}{default_tag}"))
        .build();

    docker
        .create_image(Some(options), None, read_credentials(reference).await)
        .try_for_each(async |_| Ok(()))
        .await
        .map_err(|error| ContainerError::Pull {
            reference: reference.into(),
            source: error.into(),
        })?;
    find_local_image(docker, reference)
        .await
        .ok_or_else(|| ContainerError::MissingAfterPull {
            reference: reference.into(),
        })
}

/// Returns the credentials that `docker login` has stored for the registry of `reference`.
async fn read_credentials(reference: &str) -> Option<DockerCredentials> {
    let registry = match reference.split_once('/') {
        Some((host, _)) if host.contains(['.', ':']) => host.to_owned(),
        _ => DEFAULT_REGISTRY.to_owned(),
    };
    let mut credentials = DockerCredentials {
        serveraddress: Some(registry.clone()),
        ..DockerCredentials::default()
    };

    // The lookup may run a credential helper, and block until it exits.
    let lookup =
        tokio::task::spawn_blocking(move || docker_credential::get_credential(&registry).ok());
    match lookup.await.ok()?? {
        DockerCredential::IdentityToken(token) => credentials.identitytoken = Some(token),
        DockerCredential::UsernamePassword(username, password) => {
            credentials.username = Some(username);
            credentials.password = Some(password);
        }
    }
    Some(credentials)
}

pub async fn build_image(docker: &Docker, build: &ImageBuild<'_>) -> Result<Image, ContainerError> {
    let ImageBuild {
        base,
        source_directory,
        content_key,
        destination,
        env,
    } = *build;
    let env_lines: String = env
        .iter()
        .map(|(name, value)| format!("ENV {name}={value}\n"))
        .collect();
    let dockerfile = format!(
        "FROM {}\nCOPY files {destination}\nWORKDIR {destination}\n{env_lines}ENTRYPOINT []\n",
        base.id
    );
    let name = format!(
        "{BUILT_IMAGE_REPOSITORY}:{}",
        compute_sha256(&format!("{dockerfile}{content_key}"))
    );

    let _build_guard = BUILD_LOCK.lock().await;
    if let Some(image) = find_local_image(docker, &name).await {
        return Ok(image);
    }

    let context = pack_build_context(&dockerfile, source_directory).map_err(|source| {
        ContainerError::BuildContext {
            base_image: base.id.clone(),
            directory: source_directory.into(),
            source,
        }
    })?;
    let options = BuildImageOptionsBuilder::new()
        .dockerfile("Dockerfile")
        .t(&name)
        .rm(true)
        .forcerm(true)
        .build();
    docker
        .build_image(options, None, Some(body_full(context.into())))
        .try_for_each(async |_| Ok(()))
        .await
        .map_err(|error| ContainerError::Build {
            base_image: base.id.clone(),
            source: error.into(),
        })?;
    find_local_image(docker, &name)
        .await
        .ok_or_else(|| ContainerError::MissingAfterBuild {
            base_image: base.id.clone(),
        })
}

/// Returns a tar archive of `dockerfile` and `directory`. Its files are readable by every user,
/// because the base image may not run as root.
fn pack_build_context(dockerfile: &str, directory: &Path) -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    archive.mode(tar::HeaderMode::Deterministic);
    archive.follow_symlinks(false);

    let mut header = tar::Header::new_gnu();
    header.set_size(dockerfile.len() as u64);
    header.set_mode(0o644);
    archive.append_data(&mut header, "Dockerfile", dockerfile.as_bytes())?;

    archive.append_dir_all("files", directory)?;
    archive.into_inner()
}
