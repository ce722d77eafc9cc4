//! Servers in containers. See `docs/containers.md`.
//!
//! [`ContainerEngine`] is the entry point. A stdio server is reached through a [`relay`] process,
//! so the harness and the gateway start it like any other command. An HTTP server is an
//! [`HttpContainer`] with a port on loopback. Every container is labelled with the id of its run,
//! which the [`reaper`] uses to remove it.

mod client;
mod engine;
mod error;
mod http_container;
mod image;
mod image_reference;
pub mod reaper;
pub mod relay;
mod spec;

pub use self::engine::ContainerEngine;
pub use self::error::ContainerError;
pub use self::http_container::HttpContainer;
pub use self::image::ImageBuild;
pub use self::image_reference::{ImageReferenceError, parse_image_reference, require_immutable};
pub use self::spec::{ContainerSpec, Image};
