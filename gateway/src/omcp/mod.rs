//! The features from the omcp fork of MCP: attested admission of servers, and the settings for
//! audit records.
//!
//! Both features are off by default. `OmcpFeatures` turns their settings into one
//! `AdmissionController` for each server. In compatibility mode a controller has no policy and no
//! audit writer, so it fetches and writes nothing.

mod admission;
mod attestation;
mod attestation_source;
mod features;
mod trust_root;

pub(crate) use self::admission::AdmissionController;
pub use self::attestation::{Clearance, DenialReason, VerificationContext, verify_attestation};
pub(crate) use self::features::OmcpFeatures;
pub use self::trust_root::TrustRoot;
pub use crate::config::mode::{CompatibilityMode, FeatureDisabledError};
