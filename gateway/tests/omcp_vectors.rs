//! Checks the gateway against the attestation vectors and the audit known-answer tests that omcp
//! publishes.
//!
//! The vectors are third-party files, and are not in this repository. `MCPROOF_REFERENCE_DATA`
//! names a directory that has them under `reference/vectors/`. Without that variable, these tests
//! are ignored.

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use mcproof_gateway::audit::{build_canonical_form, compute_event_hash};
use mcproof_gateway::omcp::{
    CompatibilityMode, TrustRoot, VerificationContext, verify_attestation,
};
use serde_json::{Value, json};

fn main() {
    let trials = vec![
        create_trial("omcp-atsa", check_attestation_vectors),
        create_trial("omcp-audit", check_audit_vectors),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// Creates a trial that calls `test` with the vector directory `name`.
fn create_trial(name: &str, test: fn(&Path) -> Result<(), Failed>) -> Trial {
    let reference_data = std::env::var_os("MCPROOF_REFERENCE_DATA").map(PathBuf::from);
    let is_ignored = reference_data.is_none();
    let directory = reference_data
        .unwrap_or_default()
        .join("reference/vectors")
        .join(name);
    Trial::test(name, move || test(&directory)).with_ignored_flag(is_ignored)
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, Failed> {
    Ok(serde_json::from_str(
        &mcproof_wire::support::text::read_text(path)?,
    )?)
}

fn check_attestation_vectors(directory: &Path) -> Result<(), Failed> {
    let root_file = directory.join("_trust-root.json");
    let trust_root: TrustRoot = read_json(&root_file)?;
    let mut files = std::fs::read_dir(directory)?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>, Failed>>()?;
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "json")
            && *file != root_file
    });
    assert_eq!(files.len(), 19);

    for file in files {
        let vector: Value = read_json(&file)?;
        let get_context_value = |key: &str| vector["context"][key].as_str().unwrap();
        let now = humantime::parse_rfc3339(get_context_value("now"))?;
        let context = VerificationContext {
            origin: Some(get_context_value("origin")),
            required_clearance: get_context_value("requiredClearance"),
            now,
        };

        let actual = match verify_attestation(
            &trust_root,
            CompatibilityMode::Extended,
            &vector["sad"],
            &context,
        )? {
            Ok(_) => json!({"admitted": true}),
            Err(reason) => {
                json!({"admitted": false, "reason": reason.as_str(), "code": reason as u8})
            }
        };
        assert_eq!(actual, vector["expect"], "{}", vector["name"]);
    }
    Ok(())
}

fn check_audit_vectors(directory: &Path) -> Result<(), Failed> {
    let known_answers: Value = read_json(&directory.join("known-answers.json"))?;
    let cases = known_answers["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 2);
    for case in cases {
        assert_eq!(build_canonical_form(&case["record"])?, case["preimage"]);
        assert_eq!(
            compute_event_hash(&case["record"])?,
            case["record"]["event_hash"]
        );
    }
    Ok(())
}
