//! Assertions that the tests of the server, client and proxy catalogues share.

use std::collections::{BTreeSet, HashSet};

use mcproof::load::catalogue::Catalogue;
use mcproof::load::requirements::Level;
use mcproof::report::render::reference::Coverage;
use mcproof_wire::Revision;

use crate::TestDirectory;

/// Asserts that each requirement has a unique id, a link, and either checks or a reason for none.
pub fn assert_requirements_are_complete(catalogue: &Catalogue) {
    let mut seen_ids = HashSet::new();
    for requirement in &catalogue.requirements {
        let id = &requirement.id;
        let has_checks = !requirement.checks.is_empty();
        let exclusive_options = [
            has_checks,
            requirement.unobservable.is_some(),
            requirement.untested.is_some(),
        ];
        let option_count = exclusive_options.iter().filter(|is_set| **is_set).count();
        assert_eq!(option_count, 1, "{id}");
        assert!(seen_ids.insert(id), "{id} is defined twice");
        assert!(
            catalogue.sections.contains_key(&requirement.section),
            "{id} names an unknown section"
        );
        assert!(
            !has_checks || !requirement.rationale.is_empty(),
            "{id} has checks but no rationale"
        );

        for revision in Revision::ALL {
            let url = requirement.get_specification_url(&catalogue.sections, revision);
            assert!(url.starts_with("https://"), "{id}: {url}");
        }
    }
}

/// Asserts that at least 90% of the observable MUSTs of each revision have a check.
pub fn assert_musts_are_covered(catalogue: &Catalogue) {
    for revision in Revision::ALL {
        let coverage = Coverage::measure(catalogue, Level::Must, revision);
        assert!(coverage.get_percentage() >= 90, "{revision}");
    }
}

/// Asserts that each check has a title, a fix and a fault, and that the checks use exactly
/// `defined_faults`.
pub fn assert_checks_are_complete(catalogue: &Catalogue, defined_faults: &[String]) {
    let mut used_faults = BTreeSet::new();
    for check in catalogue.entries.values().map(|entry| &entry.check) {
        // Only a user's profile can fail `host/other`, which `host_checks.rs` tests.
        let has_fault = !check.caught_by.is_empty() || check.id == "host/other";
        assert!(
            has_fault && !check.title.is_empty() && !check.fix.is_empty(),
            "{}",
            check.id
        );
        let references = check.caught_by.iter();
        used_faults.extend(references.filter_map(|reference| reference.split('@').next()));
    }
    assert_eq!(
        used_faults,
        defined_faults.iter().map(String::as_str).collect()
    );
}

/// Returns the ids of the checks that have `outcome` in `report.json`.
pub fn get_check_ids(directory: &TestDirectory, outcome: &str) -> BTreeSet<String> {
    directory.get_check_ids(outcome).into_iter().collect()
}
