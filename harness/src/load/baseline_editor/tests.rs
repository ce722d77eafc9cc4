//! Tests that updating a baseline keeps its comments and layout.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::load::parse_yaml;

fn update_entries(text: &str, updated_entries: &str) -> String {
    update_text(
        text,
        &parse_yaml("updated", &format!("failures: {updated_entries}")).unwrap(),
    )
    .unwrap()
}

const COMMENTED: &str = r#"# Heading

format: 1  # version
failures: # list
  # Above a
  - check: a   # after a
    # Above the reason
    reason: |  # header
      # text, and no comment

      more

  # Above c
  - {check: c, revisions: [2025-11-25], reason: "x # y"} # after c
  - check: e
    # Above the revisions
    revisions:
      - 2025-06-18 # old
    reason: # none yet
# End
"#;

#[test]
fn unchanged_entries_keep_their_text() {
    assert_eq!(
        update_text(COMMENTED, &parse_yaml("", COMMENTED).unwrap()).unwrap(),
        COMMENTED
    );

    let with_crlf = COMMENTED.replace('\n', "\r\n");
    assert_eq!(
        update_text(&with_crlf, &parse_yaml("", COMMENTED).unwrap()).unwrap(),
        with_crlf
    );
}

#[test]
fn comments_stay_at_their_entry_and_key() {
    let entries = "[{check: b}, {check: c, revisions: [2025-11-25], reason: 'x # y'}, {check: e, \
                   revisions: [2025-03-26]}]";
    let expected = r#"# Heading

format: 1  # version
failures: # list
  # Above a
  # after a
    # Above the reason
  # header
  - check: b
    reason: ""

  # Above c
  - {check: c, revisions: [2025-11-25], reason: "x # y"} # after c
  - check: e
    # Above the revisions
    revisions: [2025-03-26] # old
    reason: "" # none yet
# End
"#;
    assert_eq!(update_entries(COMMENTED, entries), expected);
}

#[test]
fn an_empty_or_flow_baseline_becomes_a_block_list() {
    let list = "failures:\n  - check: a\n    reason: \"\"\n";
    for (text, expected) in [
        ("", format!("format: 1\n{list}")),
        (
            "# One\n\n# Two",
            format!("# One\n\n# Two\nformat: 1\n{list}"),
        ),
        ("format: 1 # One\n", format!("# One\nformat: 1\n{list}")),
        ("failures: []\nformat: 1\n", format!("{list}format: 1\n")),
        ("failures:\n# One\n", format!("{list}# One\n")),
        (
            "{\"failures\": [{\"check\": \"b\"}],\n \"format\": 1} # One",
            format!("format: 1\n{list}# One\n"),
        ),
    ] {
        assert_eq!(update_entries(text, "[{check: a}]"), expected, "{text}");
    }
}

#[test]
fn an_alias_keeps_its_value_when_its_anchor_is_removed() {
    let text =
        "failures:\n- {check: a, reason: &shared why}\n- {check: b, reason: *shared} # One\n";
    assert_eq!(
        update_entries(text, "[{check: b, reason: why}]"),
        "failures:\n- check: b\n  reason: \"why\" # One\n"
    );
}

/// Spellings of an entry. `CHECK` is its id, and each `@` may become a comment.
const ENTRY_TEMPLATES: [&str; 7] = [
    "- check: CHECK@\n  reason: plain#text@",
    "- {check: CHECK, subject: 'é # s', transports: [stdio]}@",
    "-@\n  reason: \"two\n    # lines\"@\n@\n  check: CHECK@",
    "- check: CHECK@\n  reason: >-@\n    # folded\n\n    text",
    "- check: CHECK@\n  revisions:@\n@\n  - 2025-06-18@\n  - 2025-11-25@\n  reason:@",
    "- check: CHECK@\n  revisions: [@\n    2025-06-18,@\n    ]@\n  reason: &shared anchored@",
    "- check: CHECK@\n  reason: *shared@",
];
const FLOW_ENTRY_TEMPLATES: [&str; 3] = [
    "{check: CHECK},",
    "{check: CHECK,@\n reason: '# é'},@\n",
    "@\n {\"check\": \"CHECK\"@\n },@\n",
];

fn build_block_template(entries: &[(usize, u8)], indent: &str) -> String {
    let mut template = "@\nformat: 1@\nfailures:@\n".to_owned();
    for (template_index, check) in entries {
        let mut entry = ENTRY_TEMPLATES[template_index % ENTRY_TEMPLATES.len()]
            .replace("CHECK", &format!("c{check}"));
        if !template.contains("&shared") {
            entry = entry.replace("*shared", "unanchored");
        }
        template += "@\n";
        template.extend(entry.lines().flat_map(|line| [indent, line, "\n"]));
    }
    template + "@\n"
}

fn build_flow_template(entries: &[(usize, u8)]) -> String {
    let mut template = "@\nfailures: [".to_owned();
    for (template_index, check) in entries {
        let entry = FLOW_ENTRY_TEMPLATES[template_index % FLOW_ENTRY_TEMPLATES.len()];
        template.extend([" ", &entry.replace("CHECK", &format!("c{check}"))]);
    }
    template + " ]@\nformat: 1@"
}

/// Returns the text and its comments. Bit N of `mask` decides whether the Nth `@` is a comment.
fn insert_comments(template: &str, mask: u64) -> (String, Vec<String>) {
    let mut text = String::new();
    let mut comments = Vec::new();
    for (index, part) in template.split('@').enumerate() {
        if index > 0 && mask.rotate_right(index as u32) & 1 == 1 {
            let comment = format!("# <{index}> - check: 'é [");
            let starts_line = text.trim_end_matches(' ').ends_with('\n') || text.is_empty();
            text.extend([if starts_line { "" } else { " " }, &comment]);
            comments.push(comment);
        }
        text += part;
    }
    (text, comments)
}

fn create_entry(check: u8, reason: Option<String>) -> BaselineEntry {
    BaselineEntry {
        check: format!("c{check}"),
        subject: None,
        revisions: Vec::new(),
        transports: Vec::new(),
        reason,
    }
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_update_has_the_new_entries_and_every_comment(
        entries in prop::collection::vec((0..21_usize, 0..6_u8), 0..6),
        style in 0..4_usize,
        comment_mask: u64,
        retained in prop::array::uniform6(any::<bool>()),
        added in prop::collection::vec((0..6_u8, prop::option::of("(?s).{0,8}")), 0..3),
    ) {
        let template = match ["", "  ", "    "].get(style) {
            Some(indent) => build_block_template(&entries, indent),
            None => build_flow_template(&entries),
        };
        let (text, comments) = insert_comments(&template, comment_mask);
        let current: Baseline = parse_yaml("generated", &text).unwrap();

        let kept = current.failures.into_iter().zip(retained).filter_map(|(entry, is_kept)| is_kept.then_some(entry));
        let added = added.into_iter().map(|(check, reason)| create_entry(check, reason));
        let updated = Baseline { failures: kept.chain(added).collect(), ..Baseline::default() };
        let edited = update_text(&text, &updated).unwrap();

        prop_assert!(has_entries(&edited, &updated.failures), "{}", edited);
        for comment in &comments {
            prop_assert_eq!(edited.matches(comment).count(), 1, "{} of\n{}\nin\n{}", comment, text, edited);
        }
        prop_assert_eq!(update_text(&edited, &updated).unwrap(), edited);
    }
}
