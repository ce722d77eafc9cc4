//! Skills from the state directory and from servers: their entries, and which files can be read.

use std::sync::{Arc, Mutex};

use mcproof_wire::lock;
use mcproof_wire::protocol::extension::SKILLS;
use mcproof_wire::support::text::encode_hex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::*;

fn build_skill_document(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Does it.\n---\nSteps.\n")
}

fn build_manifest_file(uri: &str, bytes: impl AsRef<[u8]>) -> Value {
    json!({
        "uri": uri,
        "digest": format!("sha256:{}", encode_hex(&Sha256::digest(&bytes))),
        "size": bytes.as_ref().len(),
    })
}

fn build_skill_entry(directory_uri: &str, name: &str) -> Value {
    let uri = format!("{directory_uri}/SKILL.md");
    let frontmatter = json!({"name": name, "description": "Does it."});
    json!({
        "uri": uri,
        "frontmatter": frontmatter,
        "resources": [build_manifest_file(&uri, build_skill_document(name))],
    })
}

fn create_fixture_with_skills(servers: Value, names: &[&str]) -> GatewayFixture {
    let fixture = GatewayFixture::with_servers(servers);
    for name in names {
        fixture.write_file(
            &format!("state/skills/{name}/SKILL.md"),
            build_skill_document(name),
        );
    }
    fixture
}

/// Starts a server whose `skills/list` has `listed`, and whose `skills/get` also has `unlisted`.
/// Every read returns the current value of `content`.
async fn start_server(
    listed: Vec<Value>,
    unlisted: Vec<Value>,
    content: &Arc<Mutex<Value>>,
) -> Arc<StubServer> {
    let content = content.clone();
    StubServer::start(MODERN, json!({"resources": {}, "extensions": {SKILLS: {}}}), move |call| {
        let uri = call.params.get_str("uri").unwrap_or_default();
        Some(match &*call.method {
            "skills/list" if call.params.get("cursor").is_none() => json!({"skills": listed[..1], "nextCursor": "n"}),
            "skills/list" => json!({"skills": listed[1..]}),
            "skills/get" => json!({"skill": listed.iter().chain(&unlisted).find(|skill| skill["uri"] == *uri)?}),
            "resources/read" => {
                let mut content = lock(&content).clone();
                content["uri"] = json!(uri);
                json!({"contents": [content]})
            }
            _ => return None,
        })
    })
    .await
}

async fn list_skills(client: &mut TestClient) -> Value {
    client.send_request("skills/list", json!({})).await["result"].take()
}

fn get_skill_uris(page: &Value) -> Vec<&str> {
    page["skills"]
        .as_array()
        .unwrap()
        .iter()
        .map(|skill| skill["uri"].as_str().unwrap())
        .collect()
}

async fn get_skill(client: &mut TestClient, uri: &str) -> Value {
    client.send_request("skills/get", json!({"uri": uri})).await
}

async fn read_resource(client: &mut TestClient, uri: &str) -> Value {
    client
        .send_request("resources/read", json!({"uri": uri}))
        .await
}

async fn read_contents(client: &mut TestClient, uri: &str) -> Value {
    read_resource(client, uri).await["result"]["contents"][0].take()
}

#[tokio::test]
async fn local_skill_is_listed_with_every_file_and_read_unchanged() {
    let fixture = create_fixture_with_skills(json!({}), &["pdf"]);
    fixture.write_file("state/skills/pdf/art/a b#.png", [0xff, 0, 1]);
    fixture.write_file(
        "state/skills/pdf/forms/SKILL.md",
        build_skill_document("forms"),
    );
    fixture.write_file("state/skills/pdf/.env", "KEY=1");
    fixture.write_file("state/skills/README.md", "Not a skill.");

    let entry_uri = "skill://local/pdf/SKILL.md";
    let image_uri = "skill://local/pdf/art/a%20b%23.png";
    let mut pdf = build_skill_entry("skill://local/pdf", "pdf");
    let forms = build_skill_entry("skill://local/pdf/forms", "forms");
    pdf["resources"] = json!([
        pdf["resources"][0],
        build_manifest_file(image_uri, [0xff, 0, 1]),
        forms["resources"][0]
    ]);

    for mut client in [
        fixture.connect_in_meta_mode(MODERN).await,
        fixture.connect_in_direct_mode(MODERN).await,
    ] {
        let declared = &client.handshake_result["capabilities"];
        assert!(declared["extensions"][SKILLS].is_object() && declared["resources"].is_object());
        let expected = json!({
            "mimeType": "text/markdown",
            "text": build_skill_document("pdf"),
            "uri": entry_uri,
        });
        assert_eq!(read_contents(&mut client, entry_uri).await, expected);

        let page = list_skills(&mut client).await;
        assert_eq!(
            (&page["skills"], page["_meta"].get("mcproof/problems")),
            (&json!([pdf, forms]), None)
        );
        assert_eq!(
            get_skill(&mut client, forms["uri"].as_str().unwrap()).await["result"]["skill"],
            forms
        );
        assert_eq!(
            read_contents(&mut client, image_uri).await,
            json!({"mimeType": "image/png", "blob": "/wAB", "uri": image_uri})
        );

        for uri in [
            image_uri,
            "skill://local/none/SKILL.md",
            "skill://local/pdf/art/SKILL.md",
            "skill://pdf/SKILL.md",
        ] {
            assert_eq!(
                get_skill(&mut client, uri).await["error"]["code"],
                -32602,
                "{uri}"
            );
        }
        for path in [
            ".env",
            "art",
            "../README.md",
            "%2e%2e/%2e%2e/%2e%2e/servers.json",
            "art%2F..%2FSKILL.md",
        ] {
            let response = read_resource(&mut client, &format!("skill://local/pdf/{path}")).await;
            assert_eq!(response["error"]["code"], -32602, "{path}");
        }
    }

    let mut legacy_client = fixture.connect_in_meta_mode(LEGACY).await;
    assert_eq!(
        legacy_client.send_request("skills/list", json!({})).await["error"]["code"],
        -32601
    );
    assert_eq!(
        read_contents(&mut legacy_client, entry_uri).await["text"],
        build_skill_document("pdf")
    );
}

#[tokio::test]
async fn skill_loads_with_any_encoding_and_line_ending() {
    let fixture = create_fixture_with_skills(json!({}), &[]);
    let text_with_bom = format!(
        "\u{feff}{}",
        build_skill_document("café").replace('\n', "\r\n")
    );
    let utf16_bytes: Vec<u8> = text_with_bom
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let mut client = fixture.connect_in_meta_mode(MODERN).await;
    let uri = "skill://local/caf%C3%A9/SKILL.md";

    for (file_bytes, expected_text) in [
        (text_with_bom.as_bytes(), &*text_with_bom),
        (&utf16_bytes, &text_with_bom[3..]),
    ] {
        fixture.write_file("state/skills/café/SKILL.md", file_bytes);
        let skill = list_skills(&mut client).await["skills"][0].take();
        assert_eq!(
            skill["frontmatter"],
            json!({"name": "café", "description": "Does it."})
        );
        assert_eq!(
            skill["resources"],
            json!([build_manifest_file(uri, expected_text)])
        );
        assert_eq!(read_contents(&mut client, uri).await["text"], expected_text);
    }
}

#[tokio::test]
async fn changed_file_is_rejected_until_its_entry_is_fetched_again() {
    let fixture = create_fixture_with_skills(json!({}), &["pdf"]);
    let mut client = fixture.connect_in_meta_mode(MODERN).await;
    let uri = "skill://local/pdf/SKILL.md";
    let added_uri = "skill://local/pdf/new.md";
    list_skills(&mut client).await;

    let edited = build_skill_document("pdf").replace("Steps", "Stops");
    fixture.write_file("state/skills/pdf/SKILL.md", &edited);
    fixture.write_file("state/skills/pdf/new.md", "New.");
    assert!(
        get_error_message(&read_resource(&mut client, uri).await)
            .contains("not the one in the manifest")
    );
    assert_eq!(
        read_resource(&mut client, added_uri).await["error"]["code"],
        -32602
    );

    assert_eq!(
        get_skill(&mut client, uri).await["result"]["skill"]["resources"][0],
        build_manifest_file(uri, &edited)
    );
    assert_eq!(read_contents(&mut client, uri).await["text"], edited);
    assert_eq!(read_contents(&mut client, added_uri).await["text"], "New.");

    std::fs::remove_file(fixture.get_path("state/skills/pdf/new.md")).unwrap();
    assert_eq!(
        read_resource(&mut client, added_uri).await["error"]["code"],
        -32602
    );
}

#[tokio::test]
async fn invalid_skill_is_reported_and_other_skills_are_listed() {
    let fixture = create_fixture_with_skills(json!({}), &["good", "Upper", "countless", "heavy"]);
    fixture.write_file("state/skills/bare/SKILL.md", "# No header");
    fixture.write_file("state/skills/broken/SKILL.md", "---\nname: [\n---\n");
    fixture.write_file("state/skills/terse/SKILL.md", "---\nname: terse\n---\n");
    fixture.write_file(
        "state/skills/renamed/SKILL.md",
        build_skill_document("other"),
    );
    fixture.write_file("state/skills/empty/notes.md", "");
    fixture.write_file("state/skills/heavy/data", vec![0; 16 << 20]);
    for number in 0..512 {
        fixture.write_file(&format!("state/skills/countless/{number}"), "");
    }
    let reasons = [
        ("Upper", "lower-case"),
        ("bare", "must begin with"),
        ("broken", "not valid YAML"),
        ("countless", "over 512 files"),
        ("empty", "no file named SKILL.md"),
        ("heavy", "16 MiB"),
        ("renamed", "the name of its directory"),
        ("terse", "`description`"),
    ];

    let mut client = fixture.connect_in_meta_mode(MODERN).await;
    let page = list_skills(&mut client).await;
    assert_eq!(get_skill_uris(&page), ["skill://local/good/SKILL.md"]);
    for (index, (name, reason)) in reasons.iter().enumerate() {
        let problem = page["_meta"]["mcproof/problems"][index].as_str().unwrap();
        assert!(
            problem.contains(&format!("`{name}`")) && problem.contains(reason),
            "{problem}"
        );
        let response = get_skill(&mut client, &format!("skill://local/{name}/SKILL.md")).await;
        assert!(get_error_message(&response).contains(reason), "{response}");
    }

    list_skills(&mut client).await;
    assert_eq!(
        client.close().await.matches("is left out").count(),
        reasons.len()
    );
}

#[cfg(unix)]
#[tokio::test]
async fn symlink_may_not_point_outside_its_skill() {
    let fixture = create_fixture_with_skills(
        json!({}),
        &["inner", "outer", "absolute", "circle", "swapped"],
    );
    let create_link = |target: &str, name: &str| {
        std::os::unix::fs::symlink(target, fixture.get_path("state/skills").join(name)).unwrap()
    };
    fixture.write_file("away/SKILL.md", build_skill_document("away"));
    fixture.write_file("state/skills/swapped/note", build_skill_document("away"));
    create_link("SKILL.md", "inner/copy.md");
    create_link("../inner/SKILL.md", "outer/copy.md");
    create_link(
        fixture.get_path("servers.json").to_str().unwrap(),
        "absolute/copy.md",
    );
    create_link(".", "circle/again");
    create_link("../../away", "away");

    let mut client = fixture.connect_in_meta_mode(MODERN).await;
    let page = list_skills(&mut client).await;
    assert_eq!(
        get_skill_uris(&page),
        [
            "skill://local/inner/SKILL.md",
            "skill://local/swapped/SKILL.md"
        ]
    );
    assert_eq!(
        page["_meta"]["mcproof/problems"]
            .to_string()
            .matches("leads out of its directory")
            .count(),
        3
    );
    assert_eq!(
        read_contents(&mut client, "skill://local/inner/copy.md").await["text"],
        build_skill_document("inner")
    );

    // The link's target has the same content as the manifest's file, so only its location can cause
    // the error.
    std::fs::remove_file(fixture.get_path("state/skills/swapped/note")).unwrap();
    create_link("../../../away/SKILL.md", "swapped/note");
    for path in [
        "outer/copy.md",
        "absolute/copy.md",
        "away/SKILL.md",
        "swapped/note",
    ] {
        assert!(
            read_resource(&mut client, &format!("skill://local/{path}")).await["error"].is_object(),
            "{path}"
        );
    }
}

#[tokio::test]
async fn skill_list_cursors_stay_valid_after_a_restart() {
    let names: Vec<_> = (1000..2100).map(|number| format!("s{number}")).collect();
    let fixture = create_fixture_with_skills(
        json!({}),
        &names.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    let first = list_skills(&mut fixture.connect_in_meta_mode(MODERN).await).await;
    let mut client = fixture.connect_in_meta_mode(MODERN).await;
    let second = client
        .send_request("skills/list", json!({"cursor": first["nextCursor"]}))
        .await["result"]
        .take();

    let expected: Vec<_> = names
        .iter()
        .map(|name| format!("skill://local/{name}/SKILL.md"))
        .collect();
    assert_eq!(
        [get_skill_uris(&first), get_skill_uris(&second)].concat(),
        expected
    );
    assert_eq!(
        (get_skill_uris(&first).len(), second.get("nextCursor")),
        (1000, None)
    );
    assert_eq!(
        client
            .send_request("skills/list", json!({"cursor": "made-up"}))
            .await["error"]["code"],
        -32602
    );
}

#[tokio::test]
async fn each_source_has_its_own_namespace_and_files_are_read_on_demand() {
    for exposure in ["meta", "direct"] {
        let content = Arc::new(Mutex::new(json!({"text": build_skill_document("pdf")})));
        let mut entry_with_meta = build_skill_entry("skill://pdf", "pdf");
        entry_with_meta["_meta"] = json!({"com.example/kept": 1});
        let one = start_server(
            vec![
                entry_with_meta,
                build_skill_entry("skill://local/pdf", "pdf"),
            ],
            vec![],
            &content,
        )
        .await;
        let other = start_server(
            vec![build_skill_entry("skill://pdf", "pdf")],
            vec![build_skill_entry("git://old/pdf", "pdf")],
            &content,
        )
        .await;
        let plain = MockServer::start(MODERN).await;
        let dead = build_fixture_entry(&["--fault", "exits-at-start"]);
        let servers = json!({
            "one": one.entry,
            "an other": other.entry,
            "plain": plain.build_streamable_entry(),
            "dead": dead,
        });
        let fixture = create_fixture_with_skills(servers, &["pdf"]);

        let mut client = fixture.connect_stdio(exposure, MODERN, json!({})).await;
        let page = list_skills(&mut client).await;
        let prefixes = [
            "local",
            "server.an%20other/skill",
            "server.one/skill/local",
            "server.one/skill",
        ];
        let mut expected =
            prefixes.map(|prefix| build_skill_entry(&format!("skill://{prefix}/pdf"), "pdf"));
        expected[3]["_meta"] = json!({"com.example/kept": 1});
        assert_eq!(page["skills"], json!(expected));
        assert!(
            page["_meta"]["mcproof/problems"][0]
                .as_str()
                .unwrap()
                .contains("`dead` is unavailable")
        );
        assert_eq!(
            one.count_requests("resources/read") + other.count_requests("resources/read"),
            0
        );
        assert_eq!(plain.count_events("skills/list"), 0);

        let unlisted = "skill://server.an%20other/git/old/pdf/SKILL.md";
        for uri in [get_skill_uris(&page)[1], unlisted] {
            assert_eq!(
                read_contents(&mut client, uri).await,
                json!({"text": build_skill_document("pdf"), "uri": uri})
            );
            assert_eq!(
                get_skill(&mut client, uri).await["result"]["skill"]["uri"],
                uri
            );
        }
        for path in [
            "one/git/old/pdf/SKILL.md",
            "one/skill/pdf/secret.md",
            "one/file//etc/hosts",
            "no/skill/pdf/SKILL.md",
        ] {
            let response = read_resource(&mut client, &format!("skill://server.{path}")).await;
            assert_eq!(response["error"]["code"], -32602, "{path}");
        }
        assert_eq!(
            (
                one.count_requests("resources/read"),
                other.count_requests("resources/read")
            ),
            (0, 2)
        );
    }
}

#[tokio::test]
async fn server_skill_entries_and_files_are_validated() {
    let corruptions: [fn(&mut Value); 7] = [
        |skill| skill["resources"][0]["digest"] = json!("sha256:00"),
        |skill| skill["resources"][0]["size"] = json!(-1),
        |skill| skill["resources"] = json!([]),
        |skill| skill["resources"] = json!([skill["resources"][0], skill["resources"][0]]),
        |skill| {
            skill["resources"] = json!([
                skill["resources"][0],
                build_manifest_file("skill://good/SKILL.md", "")
            ])
        },
        |skill| *skill = build_skill_entry("skill://../../local/bad", "bad"),
        |skill| skill["frontmatter"]["name"] = json!("good"),
    ];
    let mut dynamic = build_skill_entry("skill://live", "live");
    dynamic["resources"] = json!("dynamic");
    let mut skills = vec![build_skill_entry("skill://good", "good"), dynamic];
    for (index, corrupt) in corruptions.iter().enumerate() {
        skills.push(build_skill_entry(&format!("skill://{index}/bad"), "bad"));
        corrupt(skills.last_mut().unwrap());
    }

    let content = Arc::new(Mutex::new(Value::Null));
    let stub = start_server(skills, vec![], &content).await;
    let fixture = GatewayFixture::with_servers(json!({"s": stub.entry}));
    let mut client = fixture.connect_in_meta_mode(MODERN).await;

    let page = list_skills(&mut client).await;
    let valid_uri = "skill://server.s/skill/good/SKILL.md";
    assert_eq!(
        get_skill_uris(&page),
        [valid_uri, "skill://server.s/skill/live/SKILL.md"]
    );
    assert_eq!(
        page["_meta"]["mcproof/problems"].as_array().unwrap().len(),
        corruptions.len()
    );

    let edited = build_skill_document("good").replace("Steps", "Stops");
    for invalid_content in [
        json!({"text": edited}),
        json!({"text": build_skill_document("good"), "blob": "AAAA"}),
        json!({}),
    ] {
        *lock(&content) = invalid_content;
        assert!(
            get_error_message(&read_resource(&mut client, valid_uri).await)
                .contains("is not served")
        );
    }
    *lock(&content) = json!({"text": "Today."});
    assert_eq!(
        read_contents(&mut client, "skill://server.s/skill/live/today.md").await["text"],
        "Today."
    );
}
