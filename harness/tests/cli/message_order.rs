//! Tests that a defect in the order of messages fails only the check that names its cause.

use crate::{NEWEST_LEGACY, TestDirectory};

const SELECTION: &str = "--only 'lifecycle/*-initialized' --only 'ping/is-answered' \
                         --only 'shutdown/*' --only 'tools/concurrent-*'";

#[test]
fn each_fault_fails_one_check_at_its_level() {
    for (fault, check_id, level) in [
        (
            "expects-initialized-next",
            "lifecycle/ping-before-initialized",
            "must",
        ),
        (
            "exits-on-early-set-level",
            "lifecycle/set-level-before-initialized",
            "must",
        ),
        (
            "shares-call-state",
            "tools/concurrent-calls-get-own-results",
            "must",
        ),
        // An exit that the end of input causes is not a crash, which would be a MUST failure.
        (
            "exits-at-end-of-input",
            "shutdown/answers-pending-call",
            "advice",
        ),
    ] {
        let directory = TestDirectory::new();
        let run = directory.run(&format!(
            "check {NEWEST_LEGACY} {SELECTION} --strict --json report.json \
             -- FIXTURE --fault {fault}"
        ));

        assert_eq!(directory.read_results("failed").len(), 1, "{}", run.text);
        run.assert_outcome(1, &format!("FAILED {check_id} ({level})"));
    }
}
