//! `gateway registry`: syncing the snapshot, and searching it.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{
    EARLIER, LATER, MCPROOF, MockResponse, PAGE_ROWS, RegistryFixture, build_row, build_row_with,
};

const SNAPSHOT: &str = "registry/snapshot";

fn build_initial_rows() -> Vec<Value> {
    ["a", "b", "c", "d", "e"]
        .map(|name| build_row(&format!("com.example/{name}"), "1.9.0", "active", EARLIER))
        .into()
}

/// Changes enough rows to fill three pages.
fn apply_changes(registry: &RegistryFixture) {
    let rows = &mut registry.lock_mock().rows;
    rows[0] = build_row("com.example/a", "1.9.0", "deleted", LATER);
    rows[1] = build_row("com.example/b", "1.9.0", "deprecated", LATER);
    rows.extend(
        ["c", "f", "g"]
            .map(|name| build_row(&format!("com.example/{name}"), "1.10.0", "active", LATER)),
    );
}

pub fn an_incremental_sync_fetches_only_the_changes() {
    let registry = RegistryFixture::new_synced(build_initial_rows());
    apply_changes(&registry);
    registry.expect_command("registry sync", 0, "5 received; 6 servers in 7 versions");
    let query = registry
        .lock_mock()
        .requests
        .last()
        .unwrap()
        .query()
        .unwrap()
        .to_owned();
    assert!(
        query.contains("updated_since=2020-12-31T23%3A55%3A00Z"),
        "{query}"
    );
    registry.expect_command("registry show com.example/a", 2, "has no `com.example/a`");
    registry.expect_command(
        "registry search b",
        0,
        "com.example/b 1.9.0 (deprecated): Does a thing",
    );
    registry.expect_command(
        "registry show com.example/c",
        0,
        "com.example/c 1.10.0: Does a thing\nVersions: 1.10.0, 1.9.0",
    );
    registry.expect_command("registry show com.example/c@1.9.0 --json", 0, EARLIER);
    registry.expect_command("registry show com.example/c@2", 2, "it has 1.10.0, 1.9.0");

    let refreshed = registry.read_file(SNAPSHOT);
    registry.expect_command("registry sync --full", 0, "7 received");
    assert_eq!(registry.read_file(SNAPSHOT), refreshed);
    registry.expect_command("registry clear", 0, "Cleared");
    registry.expect_command("registry search", 2, "there is no snapshot");
    registry.expect_command("registry sync", 0, "7 received");
    // A different registry starts without the rows and the checkpoint of the first.
    let other = RegistryFixture::new(build_initial_rows()[..1].into());
    registry.expect_command(
        &format!("registry sync --url {}", other.url),
        0,
        "1 received; 1 servers in 1 versions",
    );
}

pub fn a_sync_that_fails_at_any_page_changes_nothing() {
    let fail_at_page = |page: usize, is_refresh: bool| {
        let registry = if is_refresh {
            RegistryFixture::new_synced(build_initial_rows())
        } else {
            RegistryFixture::new(build_initial_rows())
        };
        // The next sync would write the same checkpoint, which would hide a change to it.
        let before = registry
            .read_file(SNAPSHOT)
            .replace("2020-12-31T23:55", "2020-11-30T23:55");
        if is_refresh {
            std::fs::write(registry.directory.path().join(SNAPSHOT), &before).unwrap();
            apply_changes(&registry);
        }
        for failure in [
            MockResponse::TruncatedPage,
            MockResponse::Fixed("403 Forbidden", ""),
        ] {
            registry.lock_mock().responses = std::iter::repeat_n(MockResponse::Page, page - 1)
                .chain([failure])
                .collect();
            registry.expect_command("registry sync", 2, &format!("stays as it was: page {page}"));
            assert_eq!(registry.read_file(SNAPSHOT), before);
        }
        registry.lock_mock().responses.clear();
        registry.expect_command(
            "registry sync",
            0,
            if is_refresh {
                "6 servers in 7 versions"
            } else {
                "5 servers in 5 versions"
            },
        );
    };
    std::thread::scope(|scope| {
        for page in 1..=build_initial_rows().len().div_ceil(PAGE_ROWS) {
            scope.spawn(move || fail_at_page(page, false));
            scope.spawn(move || fail_at_page(page, true));
        }
    });
}

pub fn a_busy_registry_is_retried_within_limits() {
    let registry = RegistryFixture::new(build_initial_rows());
    let sync =
        |statuses: &[&'static str], final_response: Option<MockResponse>, code, expected_text| {
            registry.lock_mock().responses = statuses
                .iter()
                .map(|status| MockResponse::Fixed(status, ""))
                .chain(final_response)
                .collect();
            registry.lock_mock().requests.clear();
            registry.expect_command("registry sync --full", code, expected_text);
            registry.lock_mock().requests.len()
        };
    let busy = [
        "429 Slow\r\nretry-after: 1",
        "503 Down\r\nretry-after: Fri, 01 Jan 2021 00:00:00 GMT",
        "500 Oops",
    ];
    assert_eq!(
        sync(
            &busy,
            Some(MockResponse::Page),
            0,
            "429 Too Many Requests; trying again in 1.0s"
        ),
        6
    );
    assert_eq!(
        sync(&["503 Down\r\nretry-after: 0"], None, 2, "HTTP 503"),
        5
    );
    assert_eq!(
        sync(
            &["429 Slow\r\nretry-after: 18446744073709551615"],
            None,
            2,
            "try again later"
        ),
        1
    );
    assert_eq!(
        sync(
            &["429 Slow\r\nretry-after: Fri, 01 Jan 2021 01:00:00 GMT"],
            None,
            2,
            "3600 s"
        ),
        1
    );
    assert_eq!(sync(&["404 Not Found"], None, 2, "HTTP 404"), 1);
}

pub fn a_bad_page_fails_the_sync_and_a_bad_row_does_not() {
    let registry = RegistryFixture::new_synced(build_initial_rows());
    let before = registry.read_file(SNAPSHOT);
    for (body, reason) in [
        (
            r#"{"servers": [], "metadata": {"nextCursor": "again"}}"#,
            "page 2 repeats an earlier cursor",
        ),
        ("<html>", "page 1 is not a list of servers"),
        ("{}", "missing field `servers`"),
    ] {
        registry.lock_mock().responses = [MockResponse::Fixed("200 OK", body)].into();
        registry.expect_command("registry sync --full", 2, reason);
        assert_eq!(registry.read_file(SNAPSHOT), before);
    }
    let body = r#"{"servers": [7, {"server": {"name": "a/b\tc", "version": "1"}},
        {"server": {"name": "a/b", "version": "1", "packages": null}}], "metadata": {"nextCursor": null}}"#;
    registry.lock_mock().responses = [MockResponse::Fixed("200 OK", body)].into();
    registry.expect_command(
        "registry sync --full",
        0,
        "1 servers in 1 versions\nwarning: 2 malformed",
    );
    registry.expect_command("registry show a/b", 0, "Versions: 1");
}

pub fn a_damaged_or_newer_snapshot_is_rejected_until_cleared() {
    let registry = RegistryFixture::new_synced(build_initial_rows());
    let snapshot = registry.read_file(SNAPSHOT);
    let newer = snapshot.replacen(r#""format":1"#, r#""format":2"#, 1);
    for (text, reason) in [
        (&snapshot[..snapshot.len() / 2], "is truncated"),
        (&newer, "format 2"),
        ("", "registry clear"),
    ] {
        std::fs::write(registry.directory.path().join(SNAPSHOT), text).unwrap();
        registry.expect_command("registry search thing", 2, reason);
        registry.expect_command("registry sync", 2, reason);
    }
    registry.expect_command("registry clear", 0, "");
    registry.expect_command("registry sync", 0, "5 servers");
}

pub fn search_and_find_read_only_the_snapshot() {
    let registry = RegistryFixture::new_synced(vec![
        build_row_with(
            "com.example/almanac",
            json!({"description": "Tides, and the weather"}),
        ),
        build_row_with(
            "com.example/sums",
            json!({"description": "Add two numbers"}),
        ),
        build_row_with(
            "io.github.ann/weather",
            json!({"description": "Forecasts\n- `fake:tool`\u{1b}[2J"}),
        ),
    ]);
    let requests = registry.lock_mock().requests.len();
    let top_result = "io.github.ann/weather 1.0.0: Forecasts - `fake:tool`\\u{1b}[2J\n";
    assert!(
        registry
            .expect_command("registry search Weather", 0, "2 of 2")
            .starts_with(top_result)
    );
    registry.expect_command(
        "registry search weather --limit 1",
        0,
        &format!("{top_result}1 of 2"),
    );
    registry.expect_command("registry search github", 0, "0 of 0");
    registry.expect_command("registry search --json", 0, r#""total":3"#);
    assert!(
        registry
            .expect_command("registry search com.example/sums", 0, "")
            .starts_with("com.example/sums")
    );

    registry.expect_command(
        &format!("add f -- {} fixture", shlex::try_quote(MCPROOF).unwrap()),
        0,
        "Added",
    );
    let profile = registry.read_file("profiles/default.json");
    registry.expect_command(
        "find --no-model weather forecast",
        0,
        &format!("`mcproof gateway add NAME`.\n\n- {top_result}"),
    );
    registry.expect_command(
        "find --no-model --json weather forecast",
        0,
        r#""registry":[{"name":"io.github.ann/weather""#,
    );
    assert!(
        !registry
            .expect_command("find --no-model add numbers", 0, "`f:add`")
            .contains("com.example/sums")
    );
    assert_eq!(
        (
            registry.read_file("profiles/default.json"),
            registry.lock_mock().requests.len()
        ),
        (profile, requests)
    );
}

pub fn the_mock_and_its_client_follow_the_official_api(reference_directory: &Path) {
    let read = |name| std::fs::read_to_string(reference_directory.join(name)).unwrap();
    let api: Value = serde_saphyr::from_str(&read("openapi.yaml")).unwrap();
    let list = &api["paths"]["/v0.1/servers"]["get"];
    let reference = &list["responses"]["200"]["content"]["application/json"]["schema"]["$ref"];
    let schema = json!({"$ref": reference, "components": api["components"]});
    let validator = jsonschema::options()
        .should_validate_formats(true)
        .build(&schema)
        .unwrap();
    assert!(
        !validator.is_valid(&json!({"servers": [build_row("no-owner", "1", "active", EARLIER)]}))
    );

    let seeds: Vec<Value> = serde_json::from_str(&read("seed.json")).unwrap();
    let seeds = seeds.into_iter().map(|server| build_row_with("", server));
    let registry = RegistryFixture::new_synced(
        build_initial_rows()
            .into_iter()
            .chain(seeds)
            .chain(crate::imports::build_rows())
            .collect(),
    );
    apply_changes(&registry);
    registry.expect_command("registry sync", 0, "5 received");
    registry.expect_command(
        "add -y io.github.domdomegg/airtable-mcp-server@1.7.2",
        0,
        "npx -y airtable-mcp-server@1.7.2",
    );
    registry.expect_command(
        "add -y io.github.domdomegg/time-mcp-pypi",
        0,
        "uvx time-mcp-pypi@1.0.6",
    );
    let mock = registry.lock_mock();
    for page in &mock.pages {
        validator.validate(page).unwrap();
    }
    for (name, _) in mock.requests.iter().flat_map(|url| url.query_pairs()) {
        assert!(
            list["parameters"]
                .as_array()
                .unwrap()
                .iter()
                .any(|parameter| parameter["name"] == *name),
            "{name}"
        );
    }
}
