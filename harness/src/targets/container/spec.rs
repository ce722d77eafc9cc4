//! The description of a container, and the limits that apply to every container.

use bollard::models::{ContainerCreateBody, HostConfig};

use super::reaper::RUN_LABEL;

const MAX_PROCESSES: i64 = 512;
const MAX_MEMORY_BYTES: i64 = 2 << 30;

/// An image that the engine has. It is identified by id, so that retagging during a run has no
/// effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub id: String,
}

#[derive(Clone, Debug)]
pub struct ContainerSpec {
    pub image: Image,
    /// Unless empty, these replace the image's `CMD`.
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
}

impl ContainerSpec {
    /// Returns the request that creates this container. It adds the limits to `host_config`, and
    /// the label `run_id`.
    pub(super) fn build_create_request(
        &self,
        run_id: &str,
        host_config: HostConfig,
    ) -> ContainerCreateBody {
        let host_config = HostConfig {
            cap_drop: Some(vec!["ALL".into()]),
            security_opt: Some(vec!["no-new-privileges".into()]),
            pids_limit: Some(MAX_PROCESSES),
            memory: Some(MAX_MEMORY_BYTES),
            memory_swap: Some(MAX_MEMORY_BYTES),
            ..host_config
        };
        ContainerCreateBody {
            image: Some(self.image.id.clone()),
            cmd: if self.args.is_empty() {
                None
            } else {
                Some(self.args.clone())
            },
            env: Some(
                self.env
                    .iter()
                    .map(|(name, value)| format!("{name}={value}"))
                    .collect(),
            ),
            labels: Some([(RUN_LABEL.into(), run_id.into())].into()),
            host_config: Some(host_config),
            ..ContainerCreateBody::default()
        }
    }
}
