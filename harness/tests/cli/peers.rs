//! Tests with a hostile server that need a listening socket, which the command tests in
//! `matrices/drills/` cannot open.

use std::io::ErrorKind;
use std::net::TcpListener;

use super::{NEWEST_LEGACY, TestDirectory};

#[test]
fn no_command_fetches_a_remote_schema_reference() {
    let test_directory = TestDirectory::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/a.json", listener.local_addr().unwrap());
    let target = format!("--env REMOTE_SCHEMA_URL={url} -- FIXTURE --fault schema-refers-away");

    test_directory
        .run(&format!(
            "check {NEWEST_LEGACY} --strict --only 'tools/*' {target}"
        ))
        .assert_outcome(1, &url);
    test_directory
        .run(&format!("init {target}"))
        .assert_outcome(0, "");
    test_directory
        .run("lock --lock lock.json -- FIXTURE")
        .assert_outcome(0, "");
    test_directory
        .run(&format!("drift --lock lock.json {target}"))
        .assert_outcome(1, "add");

    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
