//! The official extensions: their ids, their declaration in capabilities, and the methods that they
//! add.

use serde_json::json;

use super::method::{Method, define_notification, define_request};
use crate::{RawJson, RevisionRange, RpcError, code};

pub const TASKS: &str = "io.modelcontextprotocol/tasks";
pub const SKILLS: &str = "io.modelcontextprotocol/skills";
pub const APPS: &str = "io.modelcontextprotocol/ui";

/// The only MIME type that an app's resource may have.
pub const APP_MIME_TYPE: &str = "text/html;profile=mcp-app";

const MODERN: Option<RevisionRange> = Some(RevisionRange::MODERN);

/// Each method with the id of its extension. `tasks/get` and `tasks/cancel` differ from the core
/// methods of 2025-11-25 that have the same names.
const METHODS: &[(&str, Method)] = &[
    (
        TASKS,
        define_request("tasks/get", MODERN, None, "TaskIdParams", "PolledTask"),
    ),
    (
        TASKS,
        define_request("tasks/update", MODERN, None, "UpdateTaskParams", "Result"),
    ),
    (
        TASKS,
        define_request("tasks/cancel", MODERN, None, "TaskIdParams", "Result"),
    ),
    (
        TASKS,
        define_notification(
            "notifications/tasks",
            None,
            MODERN,
            "TaskNotificationParams",
        ),
    ),
    (
        SKILLS,
        define_request(
            "skills/list",
            MODERN,
            None,
            "PageParams",
            "ListSkillsResult",
        ),
    ),
    (
        SKILLS,
        define_request(
            "skills/get",
            MODERN,
            None,
            "ResourceParams",
            "GetSkillResult",
        ),
    ),
    (
        SKILLS,
        define_request(
            "resources/directory/read",
            MODERN,
            None,
            "ReadDirectoryParams",
            "ReadDirectoryResult",
        ),
    ),
];

/// Returns the id of the extension that defines the method `name`, and the method's definition.
pub fn find_method(name: &str) -> Option<(&'static str, &'static Method)> {
    METHODS
        .iter()
        .find(|(_, method)| method.name == name)
        .map(|(id, method)| (*id, method))
}

/// Returns the settings object of the extension `id` in a client's or a server's `capabilities`.
pub fn get_settings(capabilities: &RawJson, id: &str) -> Option<RawJson> {
    capabilities
        .get("extensions")?
        .get(id)
        .filter(RawJson::is_object)
}

pub fn is_declared(capabilities: &RawJson, id: &str) -> bool {
    get_settings(capabilities, id).is_some()
}

/// Builds the error for a request that must declare the extension `id`, but does not.
pub fn build_undeclared_error(id: &str) -> RpcError {
    let data = json!({"requiredCapabilities": {"extensions": {id: {}}}});
    RpcError::with_data(
        code::MISSING_CAPABILITY,
        format!("The request must declare the extension {id}"),
        data,
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{headers, shape};
    use crate::{RawObject, Revision};

    #[test]
    fn an_extension_is_declared_only_by_an_object_under_extensions() {
        let declares = |capabilities| is_declared(&RawJson::from_value(&capabilities), TASKS);
        assert!(declares(json!({"extensions": {TASKS: {}}})));
        assert!(!declares(json!({"extensions": {TASKS: null, SKILLS: {}}})));
        assert!(!declares(
            json!({"extensions": [TASKS], "tasks": {}, TASKS: {}})
        ));
    }

    #[test]
    fn only_task_methods_have_a_name_header() {
        let params = RawObject::default()
            .with("taskId", RawJson::from_value("t-1"))
            .with("uri", RawJson::from_value("skill://a/SKILL.md"));
        for (id, method) in METHODS.iter().filter(|(_, method)| method.result.is_some()) {
            let name =
                headers::build_request_headers(method.name, &params, &[]).remove(headers::NAME);
            assert_eq!(
                name.is_some_and(|name| name == "t-1"),
                *id == TASKS,
                "{}",
                method.name
            );
        }
    }

    #[test]
    fn the_params_and_result_shapes_of_every_method_are_defined() {
        for name in METHODS
            .iter()
            .flat_map(|(_, method)| [Some(method.params), method.result])
            .flatten()
        {
            assert!(
                !shape::check_shape(name, Revision::NEWEST, "", &json!({}))
                    .violations
                    .is_empty(),
                "{name}"
            );
        }
    }
}
