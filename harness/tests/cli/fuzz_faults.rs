//! Tests that `mcproof fuzz` finds each fault of `fixtures/faults/fuzz.yaml`, and nothing in the
//! correct fixtures.

use std::collections::BTreeSet;

use mcproof::evaluate::fuzz::FUZZ_CHECKS;

use super::TestDirectory;

/// A fault, the tools that lead to it, the check that it fails, and the exit code.
const FAULTS: &str = "
    panics-inside-a-character  preview_review                  hang                      1
    does-not-quote-a-query     search_products                 database-syntax-error     1
    reads-a-null-supplier      list_products,get_product       unhandled-exception       1
    overflows-a-total          quote_price                     crash                     1
    divides-by-an-empty-list   average_ratings                 unhandled-exception       1
    needs-an-optional-member   format_address                  unhandled-exception       1
    sends-a-64-bit-id          list_orders,get_shipment        unsafe-integer            1
    sends-a-non-finite-ratio   compare_sales                   non-finite-number         0
    sends-a-local-time         list_orders,get_delivery        output-format             1
    loops-on-zero-width        wrap_receipt                    hang                      1
    closes-the-database        export_products,count_products  unhandled-exception       1
    rejects-its-own-result     list_orders,get_customer        output-validation-failed  1
    sends-a-negative-stock     list_products,get_stock         output-schema             1
    repeats-a-key              describe_fields                 duplicate-key             0
    splits-a-surrogate-pair    shorten_title                   invalid-unicode           0
    decodes-text-as-latin-1    write_card                      corrupted-text            0
    prints-undefined           format_label                    placeholder-text          0
    lists-every-review         list_reviews                    result-too-large          0
    misses-a-currency          format_price                    internal-error            1
    accepts-any-method         get_shipping_cost               invalid-input-accepted    1
    writes-a-card-in-latin-1   write_card                      invalid-unicode           1
    does-not-escape-quotes     write_card                      malformed-response        1";

struct FaultCase {
    fault: &'static str,
    tools: Vec<&'static str>,
    check_id: String,
    exit_code: i32,
}

fn list_fault_cases() -> Vec<FaultCase> {
    let rows = FAULTS.trim().lines().map(|line| {
        let cells: Vec<_> = line.split_whitespace().collect();
        FaultCase {
            fault: cells[0],
            tools: cells[1].split(',').collect(),
            check_id: format!("fuzz/{}", cells[2]),
            exit_code: cells[3].parse().unwrap(),
        }
    });
    rows.collect()
}

/// Asserts that fuzzing with `flags` fails the check of `case` and no other oracle, and that the
/// reproducer fails on the fault and passes without it.
fn assert_fault_is_found(case: &FaultCase, flags: &str) {
    let directory = TestDirectory::new();
    let target = format!("-- FIXTURE --fault {}", case.fault);
    let files = "--json report.json --out found.yaml";
    let output = directory
        .run(&format!("fuzz --seed 1 {flags} {files} {target}"))
        .assert_outcome(case.exit_code, &case.check_id);

    let results = directory.read_results("failed");
    let failed_ids = results.iter().filter_map(|result| result["check"].as_str());
    let failed_ids: BTreeSet<_> = failed_ids.filter(|id| id.starts_with("fuzz/")).collect();
    assert_eq!(failed_ids, [&*case.check_id].into(), "{}", output.text);

    directory
        .run(&format!("test found.yaml --timeout 1s {target}"))
        .assert_outcome(1, "FAILED");
    directory
        .run("test found.yaml -- FIXTURE --with shop")
        .assert_outcome(0, "PASSED");
}

fn assert_nothing_is_found(flags: &str) {
    let directory = TestDirectory::new();
    let output = directory
        .run(&format!("fuzz --seed 1 --json report.json {flags}"))
        .assert_outcome(0, "PASSED");
    assert!(
        directory.read_results("failed").is_empty(),
        "{}",
        output.text
    );
}

#[test]
fn each_oracle_has_a_fault_and_each_fault_is_tested() {
    let cases = list_fault_cases();
    for check in FUZZ_CHECKS {
        let has_fault = cases.iter().any(|case| case.check_id == check.id);
        assert!(has_fault, "{}", check.id);
    }

    let definitions = include_str!("../../../fixtures/faults/fuzz.yaml").lines();
    let names = definitions.filter_map(|line| Some(line.split_once(':')?.0));
    let mut names: BTreeSet<_> = names.filter(|name| !name.starts_with([' ', '#'])).collect();
    names.remove("has-every-shop-defect");
    assert_eq!(names, cases.iter().map(|case| case.fault).collect());
}

/// Runs the quick test of each fault whose check satisfies `is_selected`.
fn assert_faults_are_found(is_selected: fn(&str) -> bool) {
    let cases = list_fault_cases();
    for case in cases.iter().filter(|case| is_selected(&case.check_id)) {
        let tools = case.tools.join(" --tool ");
        assert_fault_is_found(case, &format!("--cases 400 --timeout 1s --tool {tools}"));
    }
}

#[test]
fn each_fault_with_a_response_is_found() {
    assert_faults_are_found(|check_id| check_id != "fuzz/hang");
}

#[test]
fn each_hang_is_found() {
    assert_faults_are_found(|check_id| check_id == "fuzz/hang");
}

#[test]
fn the_correct_shop_has_no_finding() {
    assert_nothing_is_found("--cases 3000 -- FIXTURE --with shop");
}

#[test]
#[ignore = "takes eight minutes; `.ci/full fuzz-faults` runs it"]
fn each_fault_is_found_among_all_tools_in_15_seconds() {
    for case in list_fault_cases() {
        assert_fault_is_found(&case, "--time 15s");
    }
    assert_nothing_is_found("--time 60s -- FIXTURE --with shop");
    assert_nothing_is_found("--time 60s -- FIXTURE");
}
