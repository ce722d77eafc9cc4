//! Explores the Skills extension: lists and gets the skills, reads their files, and lists their
//! directories.

use indexmap::IndexSet;
use mcproof_wire::protocol::extension::SKILLS;
use mcproof_wire::protocol::method::ListKind;
use serde_json::{Value, json};

use crate::run::server::connection::{ConnectionManager, fetch_response};
use crate::run::server::exploration::limits::{MAX_EXPLORED_ITEMS, TimeBudget, limit_items};
use crate::run::server::exploration::pagination::{fetch_list_items, record_list};
use crate::run::server::exploration::resources_and_prompts::read_uris;
use crate::run::server::variables::Variables;
use crate::transcript::Label;
use crate::transcript::extensions::{get_skill_directory, is_inside_directory, iter_manifest_uris};

const MAX_SKILLS: usize = 50;
const DIRECTORY_LIST: ListKind = ListKind {
    method: "resources/directory/read",
    ..ListKind::RESOURCES
};

pub async fn explore_skills(
    connection: &mut ConnectionManager<'_>,
    handshake_result: &Value,
    variables: &mut Variables,
) {
    let cell = connection.cell;
    let listed_items = fetch_list_items(connection, Label::SkillList, ListKind::SKILLS).await;
    let listed_skills: Vec<&Value> = listed_items
        .iter()
        .map(AsRef::as_ref)
        .filter(|skill| get_skill_directory(skill).is_some())
        .collect();
    let skills = limit_items(cell, "skills", &listed_skills, MAX_SKILLS);

    let budget = TimeBudget::new(cell, "skills");
    for skill in skills {
        if !budget.try_start_item() {
            break;
        }
        fetch_response(
            connection,
            Label::SkillGet,
            "skills/get",
            json!({"uri": skill["uri"]}),
        )
        .await;
    }

    let entry_uris = skills.iter().filter_map(|skill| skill["uri"].as_str());
    let file_uris: IndexSet<_> = entry_uris
        .chain(skills.iter().copied().flat_map(iter_skill_files))
        .collect();
    read_uris(
        connection,
        Label::SkillRead,
        "files of skills",
        &Vec::from_iter(file_uris),
    )
    .await;

    if handshake_result["capabilities"]["extensions"][SKILLS]["directoryRead"] == true {
        let directories: IndexSet<_> = skills
            .iter()
            .copied()
            .flat_map(list_skill_directories)
            .collect();
        let directories = Vec::from_iter(directories);
        for directory in limit_items(
            cell,
            "directories of skills",
            &directories,
            MAX_EXPLORED_ITEMS,
        ) {
            if !budget.try_start_item() {
                break;
            }
            record_list(
                connection,
                Label::SkillDirectory,
                DIRECTORY_LIST,
                json!({"uri": directory}),
            )
            .await;
        }
    }

    add_skill_variables(variables, skills);
}

fn add_skill_variables(variables: &mut Variables, skills: &[&Value]) {
    // Checks that request a nonexistent file need a manifest to know which files exist.
    let skill_with_manifest = skills.iter().find(|skill| skill["resources"].is_array());
    let skill = skill_with_manifest
        .map(|skill| json!({"uri": skill["uri"], "folder": get_skill_directory(skill)}));
    variables.set_or_skip("skill", skill, "the server lists no skill with a manifest");

    let supporting_file = skills
        .iter()
        .copied()
        .flat_map(iter_skill_files)
        .find(|uri| !uri.ends_with("/SKILL.md"));
    variables.set_or_skip(
        "skill-file",
        supporting_file.map(Value::from),
        "no skill has a supporting file",
    );
}

/// Returns the manifest's URIs that are inside the skill's directory. A check reports the others,
/// and they are not read.
fn iter_skill_files(skill: &Value) -> impl Iterator<Item = &str> {
    iter_manifest_uris(skill).filter(|uri| {
        get_skill_directory(skill).is_some_and(|directory| is_inside_directory(directory, uri))
    })
}

/// Returns the skill's directory, and each subdirectory on the path to one of its files.
fn list_skill_directories(skill: &Value) -> Vec<&str> {
    let Some(root) = get_skill_directory(skill) else {
        return Vec::new();
    };
    let mut directories = vec![root];
    for uri in iter_skill_files(skill) {
        for (slash_index, _) in uri.match_indices('/') {
            if slash_index > root.len() {
                directories.push(&uri[..slash_index]);
            }
        }
    }
    directories
}
