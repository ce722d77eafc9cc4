//! The library's API, as the tests of a Rust project use it.

use mcproof::Server;

use crate::{HttpFixture, PROGRAM, TestDirectory};

#[test]
fn server_check_and_server_test_pass_on_the_fixture() {
    let test_directory = TestDirectory::new();
    test_directory.write(
        "t.yaml",
        "steps: [{call: echo, arguments: {text: '${env.NAME}'}, expect: {text: Ada}}]",
    );
    let server = Server::command(PROGRAM, ["fixture"]).env("NAME", "Ada");
    server.check().unwrap().assert_passed();
    server
        .test(test_directory.path("t.yaml"))
        .unwrap()
        .assert_passed();
}

#[tokio::test]
#[should_panic = "t.yaml:1:9"]
async fn a_failure_panics_with_the_report_inside_a_runtime_too() {
    let test_directory = TestDirectory::new();
    let fixture = HttpFixture::start("--with auth");
    test_directory.write("t.yaml", "steps: [{call: fail}]");
    let server = Server::url(&fixture.url)
        .unwrap()
        .header("Authorization", "Bearer fixture-access-token")
        .unwrap();
    server
        .test(test_directory.path("t.yaml"))
        .unwrap()
        .assert_passed();
}

#[test]
fn invalid_input_is_an_error_that_unwrap_prints_as_its_message() {
    fn assert_send_and_sync(_: &(impl std::error::Error + Send + Sync + 'static)) {}

    let test_directory = TestDirectory::new();
    test_directory.write("t.yaml", "steps: [{cal: echo}]");
    let server = Server::command(PROGRAM, ["fixture"]);

    let error: mcproof::Error = server.test(test_directory.path("t.yaml")).unwrap_err();
    assert_send_and_sync(&error);
    assert!(format!("{error:?}").contains("t.yaml:1:"), "{error:?}");

    let error = server.header("Accept", "text/plain").unwrap_err();
    assert_eq!(
        format!("{error:?}"),
        "a header requires a URL; a command takes `env`"
    );
}
