//! The result of the `code` tool for failed and unfinished calls, images, and locale arguments.

use serde_json::{Value, json};

use crate::support::*;

async fn run_script(client: &mut TestClient, code: &str) -> Value {
    client.call_tool("code", json!({"code": code})).await["result"].take()
}

#[tokio::test]
async fn failed_calls_are_listed_even_if_the_script_ignores_them() {
    let mut client = GatewayFixture::with_servers(json!({"f": build_fixture_entry(&[])}))
        .connect_in_meta_mode(MODERN)
        .await;
    let code = "await f.echo({text: 'a'}); await f.fail({}); await f.missing().catch(() => {}); \
                return 'saved'";
    let result = run_script(&mut client, code).await;

    let structured = &result["structuredContent"];
    assert_eq!(
        (&structured["result"], &structured["failedCallCount"]),
        (&json!("saved"), &json!(2))
    );
    let failure_text =
        get_result_text(&client.call_tool("run", json!({"tool": "f:fail"})).await).to_owned();
    assert_eq!(
        structured["failedCalls"][0],
        json!({"call": 2, "tool": "f:fail", "message": failure_text})
    );
    assert!(
        structured["failedCalls"][1]["message"]
            .as_str()
            .unwrap()
            .contains("Unknown tool `f:missing`")
    );
    assert!(
        result["content"][1]["text"]
            .as_str()
            .unwrap()
            .contains("- call 2, `f:fail`"),
        "{result}"
    );

    let result = run_script(&mut client, "for (let i = 0; i < 25; i++) await f.fail({})").await;
    assert_eq!(
        result["structuredContent"]["failedCalls"]
            .as_array()
            .unwrap()
            .len(),
        20
    );
    assert_eq!(result["structuredContent"]["failedCallCount"], 25);
}

#[tokio::test]
async fn unfinished_and_unsent_calls_are_listed() {
    let server = MockServer::start(MODERN).await;
    let mut client = GatewayFixture::with_servers(json!({"m": server.build_streamable_entry()}))
        .connect_in_meta_mode(LEGACY)
        .await;

    let result = run_script(&mut client, "await m.mirror(); m.hold(); return 'saved'").await;
    assert_eq!(
        result["structuredContent"]["unfinishedCalls"],
        json!([{"call": 2, "tool": "m:hold"}])
    );

    let result = run_script(
        &mut client,
        "for (let i = 0; i < 40; i++) m.hold(); throw new Error('stop')",
    )
    .await;
    assert_eq!(
        result["structuredContent"]["unfinishedCalls"]
            .as_array()
            .unwrap()
            .len(),
        32
    );
    assert_eq!(result["structuredContent"]["unsentCallCount"], 8);
}

#[tokio::test]
async fn returned_images_become_image_blocks() {
    let fixture = GatewayFixture::with_servers(json!({"f": build_fixture_entry(&[])}));
    let mut client = fixture.connect_in_meta_mode(MODERN).await;
    let direct =
        client.call_tool("run", json!({"tool": "f:media"})).await["result"]["content"].take();
    let image = direct
        .as_array()
        .unwrap()
        .iter()
        .find(|block| block["type"] == "image")
        .unwrap();
    let data = image["data"].as_str().unwrap();
    let get_image =
        "const image = (await f.media()).content.find((block) => block.type === 'image');";

    let result = run_script(
        &mut client,
        &format!("{get_image} return {{first: image, again: [image]}}"),
    )
    .await;
    assert_eq!(
        result["content"][1],
        json!({"type": "image", "data": data, "mimeType": image["mimeType"]})
    );
    assert_eq!(result.to_string().matches(data).count(), 1);
    let value: Value =
        serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(
        (
            &value["first"]["attachment"],
            &value["again"][0]["attachment"]
        ),
        (&json!(1), &json!(1))
    );
    assert_eq!(result.get("structuredContent"), None);

    let result = run_script(
        &mut client,
        &format!("{get_image} await f.fail({{}}); return image"),
    )
    .await;
    assert_eq!(result["content"][2]["data"], data);
    assert_eq!(result["structuredContent"]["failedCallCount"], 1);

    let code = format!("{get_image} return image");
    let output = fixture
        .run_command(&[
            "gateway",
            "code",
            "--config",
            "servers.json",
            "--json",
            "--eval",
            &code,
        ])
        .await;
    assert_eq!(
        serde_json::from_str::<Value>(&output.stdout).unwrap()["result"],
        *image
    );
}

#[tokio::test]
async fn media_has_separate_limits_and_an_invalid_block_stays_in_the_value() {
    let fixture =
        GatewayFixture::with_settings(json!({}), json!({"code": {"maxOutputBytes": 10_000}}));
    let mut client = fixture.connect_in_meta_mode(LEGACY).await;
    let mut return_value = async |expression: &str| {
        let code = format!(
            "const image = (data) => ({{type: 'image', mimeType: 'image/png', data}}); return \
             {expression}"
        );
        run_script(&mut client, &code).await
    };

    assert_eq!(
        return_value("image('A'.repeat(20000))").await["content"][1]["type"],
        "image"
    );
    assert_eq!(
        return_value("image('no base64!!!')").await["structuredContent"]["result"]["data"],
        "no base64!!!"
    );
    let too_many =
        return_value("Array.from({length: 101}, (_, index) => image(`${1000 + index}`))").await;
    assert!(
        too_many["isError"] == true && too_many.to_string().contains("limit of 100 blocks"),
        "{too_many}"
    );
}

#[tokio::test]
async fn unsupported_locale_argument_throws() {
    let mut client = GatewayFixture::with_servers(json!({}))
        .connect_in_meta_mode(LEGACY)
        .await;
    let cases = [
        (
            "new Date(0).toLocaleString('en-US', {timeZone: 'Asia/Tokyo'})",
            "timeZone",
        ),
        (
            "new Date(0).toLocaleTimeString(undefined, {timeZone: 'Asia/Tokyo'})",
            "timeZone",
        ),
        ("new Date(0).toLocaleDateString('en-GB')", "en-GB"),
        ("(0.5).toLocaleString('en', {style: 'percent'})", "style"),
        (
            "'10'.localeCompare('9', undefined, {numeric: true})",
            "numeric",
        ),
    ];
    for (expression, unsupported_argument) in cases {
        let error = run_script(&mut client, &format!("return {expression}")).await
            ["structuredContent"]["error"]
            .take();
        assert!(
            error["message"]
                .as_str()
                .unwrap()
                .contains(&format!("cannot apply \"{unsupported_argument}\"")),
            "{error}"
        );
        assert_eq!(error["line"], 1);
    }

    let code =
        "return [new Date(2020, 0, 2).toLocaleDateString('en-US'), 'a'.localeCompare('b') < 0]";
    assert_eq!(
        run_script(&mut client, code).await["structuredContent"]["result"],
        json!(["01/02/2020", true])
    );
}
