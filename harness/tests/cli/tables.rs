//! Data tables of user tests: their formats, the types of their columns, and the files that
//! spreadsheets save.

use crate::{CommandOutput, TestDirectory};

fn run_addition_table(table: &str, flags: &str, directory: &TestDirectory) -> CommandOutput {
    let step = "{call: add, arguments: {a: '${row.a}', b: '${row.b}'}, expect: {json: {sum: \
                '${row.sum}'}}}";
    directory.run_test(
        &format!("table: {table}\nsteps: [{step}]"),
        &format!("{flags} -- FIXTURE"),
    )
}

#[test]
fn a_csv_gives_the_same_cases_however_it_was_saved() {
    let german_csv = "case;a;b;sum\r\ncafé;1,5;2;3,5\r\nbig;1.000,25;007;1007,25\r\n";
    let encode_utf16 = |text: String| {
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let files: [(Vec<u8>, &str); 6] = [
        (
            "case,a,b,sum\ncafé,1.5,2,3.5\nbig,\"1,000.25\",007,1007.25".into(),
            "",
        ),
        (format!("\u{feff}{german_csv}").into(), ""),
        (
            format!("sep=;\r\nSums, by hand;;;\r\n;;;\r\n{german_csv};;;\r\n\r\n").into(),
            "",
        ),
        (
            german_csv
                .replace("case;a", "Case; A")
                .replace("\r\n", ";\r")
                .into(),
            "",
        ),
        (
            encode_utf16(format!("\u{feff}{}", german_csv.replace(';', "\t"))),
            "",
        ),
        (
            german_csv
                .chars()
                .map(|character| character as u8)
                .collect(),
            ", encoding: windows-1252",
        ),
    ];
    for (bytes, keys) in files {
        let directory = TestDirectory::new();
        directory.write("my rows.csv", bytes);
        run_addition_table(&format!("{{file: my rows.csv{keys}}}"), "", &directory)
            .assert_outcome(0, "2 passed");
        assert_eq!(directory.get_check_ids("passed"), ["t/café", "t/big"]);
    }
}

#[test]
fn string_cells_are_not_converted_in_any_table_format() {
    let directory = TestDirectory::new();
    directory.write(
        "rows.csv",
        "length, text\n3, 007\n2, no\n4, 1.10\n4, true\n",
    );
    let rows = "[{text: 007, length: 3}, {text: no, length: 2}, {text: 1.10, length: 4}, {text: \
                true, length: 4}]";
    directory.write("rows.table.yaml", rows);
    directory.write("rows.json", r#"[{"text": "007", "length": 3}, {"text": "no", "length": 2}, {"text": "1.10", "length": 4}, {"text": "true", "length": 4}]"#);
    let step = "{call: echo, arguments: {text: '${row.text}'}, expect: {text: {$length: \
                '${row.length}'}}}";
    for table in ["rows.csv", "rows.table.yaml", "rows.json", rows] {
        directory
            .run_test(&format!("table: {table}\nsteps: [{step}]"), "-- FIXTURE")
            .assert_outcome(0, "PASSED: 4 passed");
    }
}

#[test]
fn a_blank_cell_omits_its_argument() {
    let directory = TestDirectory::new();
    directory.write("rows.csv", "steps,text\n5,Counted to 5\n,Counted to 3\n");
    let yaml = "table: rows.csv\nsteps: [{call: count, arguments: {steps: '${row.steps}'}, \
                expect: {text: '${row.text}'}}]";
    directory
        .run_test(yaml, "-- FIXTURE")
        .assert_outcome(0, "2 passed");
}

#[test]
fn a_failing_row_is_named_and_can_be_run_alone() {
    let directory = TestDirectory::new();
    directory.write(
        "rows.csv",
        "case,a,b,sum\nright,1,1,2\n\nwrong [1],1,1,3\nunread,x,1,3\n",
    );
    let run = run_addition_table("rows.csv", "", &directory)
        .assert_outcome(1, "with rows.csv:4")
        .assert_outcome(1, "rows.csv:5: column `a`: `x` is not");
    let rerun = run
        .text
        .lines()
        .find(|line| line.contains("--only 't/wrong"))
        .unwrap();
    let rerun = rerun
        .split_once("mcproof ")
        .unwrap()
        .1
        .replace("mcproof fixture", "FIXTURE");
    directory
        .run(&rerun)
        .assert_outcome(1, "FAILED: 0 passed, 1 failed");
}

#[test]
fn an_invalid_table_is_rejected_with_its_line_and_cause() {
    let files: [(&[u8], &str); 8] = [
        (
            b"a,b,sum\n1,2\n",
            "rows.csv:2: the row has 2 cells, and the header 3",
        ),
        (
            b"a,b,sum\n1,2,3\n1,\"2,3\n4,5,9\n",
            "rows.csv:3: a quote is opened and never closed",
        ),
        (
            b"a,b,summ\n1,2,3\n",
            "no column `sum`; did you mean `summ`?",
        ),
        (b"a,b,sum,a\n1,2,3,4\n", "the column `a` twice"),
        (
            b"a;b;sum\n1,234;2;3\n",
            "rows.csv:2: column `a`: `1,234` could be 1234 or 1.234",
        ),
        (
            b"case,a,b,sum\nx,1,2,3\nx,1,2,3\n",
            "rows.csv:3: an earlier row is also named `x`",
        ),
        (b"case,a,b,sum\ncaf\xe9,1,2,3\n", "state its `encoding`"),
        (b"a,b,sum\n", "the table has no rows"),
    ];
    for (bytes, expected_error) in files {
        let directory = TestDirectory::new();
        directory.write("rows.csv", bytes);
        run_addition_table("{file: rows.csv, columns: {a: number}}", "", &directory)
            .assert_outcome(2, expected_error)
            .assert_outcome(2, "t.yaml:1:1");
    }
}

#[test]
fn an_invalid_row_is_quoted_unless_a_column_may_hold_a_secret() {
    let directory = TestDirectory::new();
    directory.write("rows.csv", "a,b,sum,note\n1,2,swordfish\n");
    run_addition_table("rows.csv", "", &directory)
        .assert_outcome(2, "2 | 1,2,swordfish\n  | ^^^^^^^^^^^^^");

    directory.write("rows.csv", "a,b,sum,password\n1,2,swordfish\n");
    let run = run_addition_table("rows.csv", "", &directory)
        .assert_outcome(2, "rows.csv:2: the row has 3 cells");
    assert!(!run.text.contains("swordfish"), "{}", run.text);
}

#[test]
fn an_error_does_not_quote_the_query_of_a_table_url() {
    let run = run_addition_table(
        "'http://127.0.0.1/rows.csv?q=swordfish'",
        "",
        &TestDirectory::new(),
    )
    .assert_outcome(2, "needs --allow-table-urls");
    assert!(!run.text.contains("swordfish"), "{}", run.text);
}

#[test]
fn a_table_url_requires_allow_table_urls_and_a_public_address() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let directory = TestDirectory::new();
    for host in ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"] {
        let url = format!("'http://{host}:{port}/rows.csv'");
        run_addition_table(&url, "", &directory).assert_outcome(2, "needs --allow-table-urls");
        run_addition_table(&url, "--allow-table-urls", &directory)
            .assert_outcome(2, "is not a public address");
    }
    assert!(listener.accept().is_err());
}

#[test]
fn a_table_longer_than_a_batch_has_one_result_for_each_row() {
    let directory = TestDirectory::new();
    let rows: String = (0..5001).map(|a| format!("{a},1,{}\n", a + 1)).collect();
    directory.write("rows.csv", format!("a,b,sum\n{rows}"));
    run_addition_table("rows.csv", "", &directory).assert_outcome(0, "PASSED: 5001 passed");
}
