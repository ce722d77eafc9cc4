//! Footers and decimal marks in tables, and spellings of `format`.

use crate::{CommandOutput, TestDirectory};

fn run_table(rows: &str, table_keys: &str) -> CommandOutput {
    let directory = TestDirectory::new();
    directory.write("rows.csv", rows);
    let step = "{call: add, arguments: {a: '${row.a}', b: 0}, expect: {json: {sum: 1.125}}}";
    directory.run_test(
        &format!(
            "table: {{file: rows.csv, columns: {{a: number}}, {table_keys}}}\nsteps: [{step}]"
        ),
        "-- FIXTURE",
    )
}

#[test]
fn a_summary_row_is_refused_until_footer_is_stated() {
    for label in [
        "total",
        "TOTAL:",
        "Average",
        "Total (2 rows)",
        "Total 2 rows",
        "Grand total",
        "Mittelwert",
    ] {
        let rows = format!("case,a\none,1.125\n{label},1.125\n");
        run_table(&rows, "")
            .assert_outcome(2, "rows.csv:3: the last row could be a case or totals");
    }

    let rows = "case,a\none,1.125\nTotal,1.125\nAverage,1.125\n\nExported today,\n";
    run_table(rows, "").assert_outcome(2, "`footer: 3`");
    run_table(rows, "footer: 3").assert_outcome(0, "1 passed");
    run_table("case,a\ntotal,1.125\ntotal is exact,1.125\n", "").assert_outcome(0, "2 passed");
}

#[test]
fn a_point_is_the_decimal_mark_unless_the_file_suggests_commas() {
    for rows in ["case\ta\none\t1.125\n", "case|a\none|1.125\n", "a\n1.125\n"] {
        run_table(rows, "").assert_outcome(0, "1 passed");
    }
    for rows in [
        "b\ta\n2,5\t1.125\n",
        "b\ta\n1.000.000\t1.125\n",
        "case;a\none;1.125\n",
    ] {
        run_table(rows, "").assert_outcome(2, "`1.125` could be 1.125 or 1125");
    }
}

#[test]
fn a_quoted_format_version_is_read_as_a_number() {
    let directory = TestDirectory::new();
    for (version, expected_code, expected_text) in [
        ("\"1\"", 0, ""),
        ("1.0", 0, ""),
        ("\"2\"", 2, "reads format 1"),
        ("\"one\"", 2, "expected a format version"),
    ] {
        directory.write(
            "t.yaml",
            format!("format: {version}\nsteps: [{{request: tools/list}}]"),
        );
        directory
            .run("test t.yaml -- FIXTURE")
            .assert_outcome(expected_code, expected_text);

        directory.write(
            "mcp.json",
            format!(r#"{{"format": {version}, "mcpServers": {{}}}}"#),
        );
        directory
            .run("gateway list --state-dir state --config mcp.json")
            .assert_outcome(expected_code, expected_text);
    }
}
