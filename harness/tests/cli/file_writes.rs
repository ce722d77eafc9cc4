//! Users' files are written only through `mcproof_wire::support::file`.

use std::path::{Path, PathBuf};

const SOURCE_DIRECTORIES: [&str; 3] = ["wire/src", "gateway/src", "harness/src"];
const DIRECT_WRITES: [&str; 9] = [
    "fs::write(",
    "fs::copy(",
    "fs::rename(",
    "File::create(",
    "File::create_new(",
    "File::options(",
    "OpenOptions::new(",
    "AtomicWriteFile",
    ".persist(",
];

/// The source paths that may write files directly, each with a description of what it writes.
const EXEMPTIONS: [(&str, &str); 12] = [
    ("wire/src/support/file", "every other file"),
    ("wire/src/http/oauth/store.rs", "a lock file"),
    ("gateway/src/audit/chain.rs", "the append-only audit log"),
    ("gateway/src/registry/snapshot.rs", "a lock file"),
    ("gateway/src/registry/builder.rs", "a temporary file"),
    ("gateway/src/search/semantic/fetch.rs", "the model cache"),
    (
        "harness/src/targets/pins",
        "the package cache and temporary directories",
    ),
    (
        "harness/src/commands/certify/working_directory.rs",
        "a temporary directory",
    ),
    (
        "harness/src/targets/gateway_host/host.rs",
        "a temporary directory",
    ),
    ("harness/src/mock_server/mod.rs", "a temporary directory"),
    (
        "harness/src/run/server/session/truncation_tests.rs",
        "test data",
    ),
    ("tests.rs", "test data"),
];

fn list_files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries
            .flat_map(|entry| list_files(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.to_owned()],
    }
}

#[test]
fn no_other_code_writes_a_file_directly() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let is_exempt = |path: &Path| {
        EXEMPTIONS
            .iter()
            .any(|(exempt, _)| path.starts_with(root.join(exempt)) || path.ends_with(exempt))
    };

    let files = SOURCE_DIRECTORIES
        .iter()
        .flat_map(|directory| list_files(&root.join(directory)));
    for path in files.filter(|path| {
        path.extension().is_some_and(|extension| extension == "rs") && !is_exempt(path)
    }) {
        let source = std::fs::read_to_string(&path).unwrap();
        let product_code = source.split("mod tests {").next().unwrap();
        for call in DIRECT_WRITES {
            let is_called = product_code.replace("PendingFile::", "").contains(call);
            assert!(
                !is_called,
                "{} has `{call}`; use mcproof_wire::support::file",
                path.display()
            );
        }
    }
}
