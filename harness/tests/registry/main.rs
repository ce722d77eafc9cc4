//! Runs `gateway registry` and `gateway add` as processes, against a mock registry.
//!
//! The registry's official OpenAPI file is not in this repository. The test that needs it is
//! ignored unless `MCPROOF_REFERENCE_DATA` names a directory that has it under
//! `reference/registry/`.

mod imports;
mod support;
mod syncs;

use libtest_mimic::{Arguments, Trial};

macro_rules! trials {
    ($($test:path),* $(,)?) => {
        vec![$(Trial::test(stringify!($test), || {
            $test();
            Ok(())
        })),*]
    };
}

fn main() {
    let mut trials = trials![
        syncs::an_incremental_sync_fetches_only_the_changes,
        syncs::a_sync_that_fails_at_any_page_changes_nothing,
        syncs::a_busy_registry_is_retried_within_limits,
        syncs::a_bad_page_fails_the_sync_and_a_bad_row_does_not,
        syncs::a_damaged_or_newer_snapshot_is_rejected_until_cleared,
        syncs::search_and_find_read_only_the_snapshot,
        imports::each_kind_of_package_is_pinned,
        imports::inputs_come_from_the_user_and_secrets_stay_references,
        imports::hostile_entries_are_rejected,
        imports::a_remote_reaches_only_public_addresses,
    ];
    #[cfg(unix)]
    trials.extend(trials![
        imports::shell_syntax_in_an_entry_is_passed_to_the_server_literally
    ]);

    let reference_directory =
        std::env::var_os("MCPROOF_REFERENCE_DATA").map(std::path::PathBuf::from);
    let is_ignored = reference_directory.is_none();
    let official_api_trial = Trial::test(
        "syncs::the_mock_and_its_client_follow_the_official_api",
        || {
            syncs::the_mock_and_its_client_follow_the_official_api(
                &reference_directory
                    .unwrap_or_default()
                    .join("reference/registry"),
            );
            Ok(())
        },
    );
    trials.push(official_api_trial.with_ignored_flag(is_ignored));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
