//! The ways to obtain a target that is not a plain command or URL: from a container image, from a
//! pinned package, or by acting as the host of the bundled gateway.

pub mod container;
pub mod gateway_host;
pub mod pins;
