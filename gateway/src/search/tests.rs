//! Tests of the index's public API with lexical ranking, and of the properties that every ranking
//! must have.

use std::assert_matches;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;

pub fn create_tool(name: &str, description: &str) -> Tool {
    Tool::new(name, None, Some(description), None)
}

pub fn search_all(index: &SearchIndex, query: &str) -> Vec<String> {
    index
        .search(query, 0, usize::MAX)
        .hits
        .iter()
        .map(Hit::to_string)
        .collect()
}

fn create_lexical_index() -> SearchIndex {
    SearchIndex::new(SearchOptions {
        model: ModelSource::Disabled,
        cache_dir: "unused".into(),
    })
}

fn create_sample_index() -> SearchIndex {
    let index = create_lexical_index();
    index.replace_server(
        "files",
        vec![
            create_tool("write_file", "Saves text"),
            create_tool("read_file", "Returns the text of a file"),
        ],
    );
    let schema = json!({"properties": {"recipient": {"description": "An address"}}});
    let send = Tool::new(
        "sendMessage",
        Some("Postman"),
        Some("Delivers an email"),
        Some(&schema),
    );
    index.replace_server(
        "mail",
        vec![send, create_tool("read_file", "Opens an attachment")],
    );
    index
}

#[test]
fn every_field_is_searched() {
    let index = create_sample_index();
    for query in [
        "sending messages",
        "postman",
        "delivered emails",
        "recipient",
        "address",
    ] {
        assert_eq!(search_all(&index, query), ["mail:sendMessage"], "{query}");
    }
    assert_eq!(search_all(&index, "read mail")[0], "mail:read_file");
}

#[test]
fn a_rare_word_outweighs_a_common_one() {
    let index = create_lexical_index();
    index.replace_server(
        "s",
        vec![
            create_tool("x", "list list"),
            create_tool("y", "list users"),
            create_tool("z", "delete invoices"),
        ],
    );
    assert_eq!(search_all(&index, "list invoices"), ["s:z", "s:x", "s:y"]);
}

#[test]
fn lexical_ranking_returns_only_matches_and_gives_a_reason() {
    let results = create_sample_index().search("the weather", 0, 10);
    assert_eq!((results.total, results.ranking.as_str()), (0, "lexical"));
    let expected = if cfg!(feature = "embeddings") {
        "turned off"
    } else {
        "no `embeddings` feature"
    };
    assert_matches!(results.ranking, Ranking::Lexical { reason } if reason.contains(expected));
}

#[test]
fn a_blank_query_lists_everything() {
    assert_eq!(
        search_all(&create_sample_index(), " "),
        [
            "files:write_file",
            "files:read_file",
            "mail:sendMessage",
            "mail:read_file"
        ]
    );
}

#[test]
fn replacing_or_removing_a_server_drops_its_old_tools() {
    let index = create_sample_index();
    assert_eq!(search_all(&index, "email"), ["mail:sendMessage"]);
    index.replace_server(
        "mail",
        vec![
            create_tool("archive", "Stores an email"),
            create_tool("archive", "Listed twice"),
        ],
    );
    assert_eq!(search_all(&index, "email twice"), ["mail:archive"]);
    index.replace_server("mail", Vec::new());
    assert!(search_all(&index, "email").is_empty());
}

#[test]
fn an_exact_name_beats_a_better_match_and_another_case() {
    let index = create_lexical_index();
    index.replace_server(
        "s",
        vec![
            create_tool("get_get", "get get"),
            create_tool("GET", ""),
            create_tool("get", "Something else"),
        ],
    );
    assert_eq!(search_all(&index, "get"), ["s:get", "s:GET", "s:get_get"]);
    assert_eq!(search_all(&index, "s:GET"), ["s:GET", "s:get", "s:get_get"]);
}

#[test]
fn a_mistyped_name_suggests_the_nearest() {
    let index = create_sample_index();
    for (mistyped, expected) in [
        ("files:raed_file", "files:read_file"),
        ("mial:read_file", "mail:read_file"),
        ("mail__read_file", "mail:read_file"),
        ("files:send_message", "mail:sendMessage"),
        ("send", "mail:sendMessage"),
        ("writeFile", "files:write_file"),
    ] {
        assert_eq!(
            index.find_similar_names(mistyped, 3)[0].to_string(),
            expected,
            "{mistyped}"
        );
    }
    for dissimilar_name in ["files:forecast", "", ":"] {
        assert_eq!(
            index.find_similar_names(dissimilar_name, 3),
            [],
            "{dissimilar_name}"
        );
    }
}

/// Asserts, on generated catalogues, that exact names rank first and that the pages contain each
/// result exactly once.
pub fn check_ranking_properties(new_index: impl Fn() -> SearchIndex) {
    let text = || "(read|file|the|A|mail|_| |:|é|火|\\PC){0,6}";
    let tools = prop::collection::vec(("(read|file|the|A|_|-|\\.){1,3}", text()), 1..6);
    let servers = prop::collection::btree_map("[a-c]", tools, 1..4);
    let config = Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    proptest!(config, |(servers in servers, query in text(), page in 1..4usize)| {
        let index = new_index();
        for (server, tools) in &servers {
            index.replace_server(server, tools.iter().map(|(name, description)| create_tool(name, description)).collect());
        }
        index.wait_for_model(Duration::from_secs(60));

        for (server, tools) in &servers {
            let name = &tools[0].0;
            prop_assert_eq!(&index.search(name, 0, 1).hits[0].name, name);
            let qualified = format!("{server}:{name}");
            prop_assert_eq!(&search_all(&index, &qualified)[0], &qualified);
        }

        let all = index.search(&query, 0, usize::MAX);
        let paged: Vec<Hit> = (0..=all.total).step_by(page).flat_map(|offset| index.search(&query, offset, page).hits).collect();
        prop_assert_eq!(&paged, &all.hits);
        let distinct: std::collections::HashSet<String> = paged.iter().map(Hit::to_string).collect();
        prop_assert_eq!(distinct.len(), all.total);
    });
}

#[test]
fn lexical_ranking_has_the_ranking_properties() {
    check_ranking_properties(create_lexical_index);
}
