//! Every method of the core protocol: which side sends it, in which revisions, and the shapes of
//! its payloads.

use crate::Revision::{self, V2025_06_18, V2025_11_25};
use crate::RevisionRange;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageSender {
    Client,
    Server,
}

#[derive(Debug)]
pub struct Method {
    pub name: &'static str,
    /// The revisions in which a client may send it.
    client_revisions: Option<RevisionRange>,
    /// The revisions in which a server may send it.
    server_revisions: Option<RevisionRange>,
    /// The name of the [shape](super::shape) of the method's parameters.
    pub params: &'static str,
    /// The name of the shape of the method's result, or `None` for a notification.
    pub result: Option<&'static str>,
}

const ALL: Option<RevisionRange> = Some(RevisionRange::ALL);
const LEGACY: Option<RevisionRange> = Some(RevisionRange::LEGACY);
const MODERN: Option<RevisionRange> = Some(RevisionRange::MODERN);
const ONLY_2025_11: Option<RevisionRange> = Some(RevisionRange::only(V2025_11_25));
const ELICITATION_REVISIONS: Option<RevisionRange> = Some(RevisionRange {
    since: V2025_06_18,
    until: Revision::NEWEST_LEGACY,
});

pub(crate) const fn define_request(
    name: &'static str,
    client_revisions: Option<RevisionRange>,
    server_revisions: Option<RevisionRange>,
    params: &'static str,
    result: &'static str,
) -> Method {
    Method {
        name,
        client_revisions,
        server_revisions,
        params,
        result: Some(result),
    }
}

pub(crate) const fn define_notification(
    name: &'static str,
    client_revisions: Option<RevisionRange>,
    server_revisions: Option<RevisionRange>,
    params: &'static str,
) -> Method {
    Method {
        name,
        client_revisions,
        server_revisions,
        params,
        result: None,
    }
}

pub const METHODS: &[Method] = &[
    define_request("tools/call", ALL, None, "CallToolParams", "CallToolResult"),
    define_request("tools/list", ALL, None, "PageParams", "ListToolsResult"),
    define_request(
        "initialize",
        LEGACY,
        None,
        "InitializeParams",
        "InitializeResult",
    ),
    define_request(
        "server/discover",
        MODERN,
        None,
        "RequestParams",
        "DiscoverResult",
    ),
    define_request("ping", LEGACY, LEGACY, "RequestParams", "Result"),
    define_request(
        "resources/list",
        ALL,
        None,
        "PageParams",
        "ListResourcesResult",
    ),
    define_request(
        "resources/templates/list",
        ALL,
        None,
        "PageParams",
        "ListResourceTemplatesResult",
    ),
    define_request(
        "resources/read",
        ALL,
        None,
        "ReadResourceParams",
        "ReadResourceResult",
    ),
    define_request(
        "resources/subscribe",
        LEGACY,
        None,
        "ResourceParams",
        "Result",
    ),
    define_request(
        "resources/unsubscribe",
        LEGACY,
        None,
        "ResourceParams",
        "Result",
    ),
    define_request(
        "subscriptions/listen",
        MODERN,
        None,
        "ListenParams",
        "SubscriptionsListenResult",
    ),
    define_request("prompts/list", ALL, None, "PageParams", "ListPromptsResult"),
    define_request(
        "prompts/get",
        ALL,
        None,
        "GetPromptParams",
        "GetPromptResult",
    ),
    define_request(
        "completion/complete",
        ALL,
        None,
        "CompleteParams",
        "CompleteResult",
    ),
    define_request("logging/setLevel", LEGACY, None, "SetLevelParams", "Result"),
    define_request(
        "tasks/get",
        ONLY_2025_11,
        ONLY_2025_11,
        "TaskParams",
        "GetTaskResult",
    ),
    define_request(
        "tasks/result",
        ONLY_2025_11,
        ONLY_2025_11,
        "TaskParams",
        "Result",
    ),
    define_request(
        "tasks/cancel",
        ONLY_2025_11,
        ONLY_2025_11,
        "TaskParams",
        "GetTaskResult",
    ),
    define_request(
        "tasks/list",
        ONLY_2025_11,
        ONLY_2025_11,
        "PageParams",
        "ListTasksResult",
    ),
    // In stateless revisions, sampling, elicitation and roots requests are embedded in an
    // `input_required` result.
    define_request(
        "sampling/createMessage",
        None,
        LEGACY,
        "CreateMessageParams",
        "CreateMessageResult",
    ),
    define_request(
        "elicitation/create",
        None,
        ELICITATION_REVISIONS,
        "ElicitParams",
        "ElicitResult",
    ),
    define_request(
        "roots/list",
        None,
        LEGACY,
        "ListRootsParams",
        "ListRootsResult",
    ),
    define_notification(
        "notifications/initialized",
        LEGACY,
        None,
        "NotificationParams",
    ),
    define_notification("notifications/cancelled", ALL, ALL, "CancelledParams"),
    define_notification("notifications/progress", LEGACY, ALL, "ProgressParams"),
    define_notification("notifications/message", None, ALL, "LogParams"),
    define_notification(
        "notifications/tools/list_changed",
        None,
        ALL,
        "NotificationParams",
    ),
    define_notification(
        "notifications/prompts/list_changed",
        None,
        ALL,
        "NotificationParams",
    ),
    define_notification(
        "notifications/resources/list_changed",
        None,
        ALL,
        "NotificationParams",
    ),
    define_notification(
        "notifications/resources/updated",
        None,
        ALL,
        "ResourceUpdatedParams",
    ),
    define_notification(
        "notifications/roots/list_changed",
        LEGACY,
        None,
        "NotificationParams",
    ),
    define_notification(
        "notifications/subscriptions/acknowledged",
        None,
        MODERN,
        "AcknowledgedParams",
    ),
    define_notification(
        "notifications/tasks/status",
        ONLY_2025_11,
        ONLY_2025_11,
        "TaskStatusParams",
    ),
    define_notification(
        "notifications/elicitation/complete",
        None,
        ONLY_2025_11,
        "ElicitationCompleteParams",
    ),
];

impl Method {
    pub fn find_by_name(name: &str) -> Option<&'static Self> {
        METHODS.iter().find(|method| method.name == name)
    }

    pub fn is_sent_by(&self, sender: MessageSender, revision: Revision) -> bool {
        let revisions = if sender == MessageSender::Client {
            self.client_revisions
        } else {
            self.server_revisions
        };
        revisions.is_some_and(|revisions| revisions.contains(revision))
    }
}

/// A paginated list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ListKind {
    pub method: &'static str,
    /// The member of the result that contains the items.
    pub field: &'static str,
    /// The member of an item that identifies it.
    pub key: &'static str,
    pub capability: &'static str,
}

impl ListKind {
    pub const TOOLS: Self = Self {
        method: "tools/list",
        field: "tools",
        key: "name",
        capability: "tools",
    };
    pub const PROMPTS: Self = Self {
        method: "prompts/list",
        field: "prompts",
        key: "name",
        capability: "prompts",
    };
    pub const RESOURCES: Self = Self {
        method: "resources/list",
        field: "resources",
        key: "uri",
        capability: "resources",
    };
    pub const TEMPLATES: Self = Self {
        method: "resources/templates/list",
        field: "resourceTemplates",
        key: "uriTemplate",
        capability: "resources",
    };
    /// The list of the Skills extension, which is not among [`Self::ALL`].
    pub const SKILLS: Self = Self {
        method: "skills/list",
        field: "skills",
        key: "uri",
        capability: "resources",
    };
    pub const ALL: [Self; 4] = [Self::TOOLS, Self::PROMPTS, Self::RESOURCES, Self::TEMPLATES];

    pub fn from_method(method: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|list| list.method == method)
    }
}

/// Returns the parameter that names the tool, prompt or resource that `method` acts on. Only these
/// methods may return `input_required`.
pub fn get_subject_parameter(method: &str) -> Option<&'static str> {
    match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" => Some("uri"),
        _ => None,
    }
}

/// Returns the parameter that a stateless request repeats in its `Mcp-Name` header.
pub fn get_header_parameter(method: &str) -> Option<&'static str> {
    match method {
        "tasks/get" | "tasks/update" | "tasks/cancel" => Some("taskId"),
        _ => get_subject_parameter(method),
    }
}

/// Returns whether a stateless result of `method` has `ttlMs` and `cacheScope`.
pub fn is_cacheable(method: &str) -> bool {
    matches!(
        method,
        "server/discover"
            | "resources/read"
            | "resources/directory/read"
            | "skills/list"
            | "skills/get"
    ) || ListKind::from_method(method).is_some()
}

/// Returns the capability that a client must declare before a server may send it `method`.
pub fn get_input_capability(method: &str) -> Option<&'static str> {
    match method {
        "sampling/createMessage" => Some("sampling"),
        "elicitation/create" => Some("elicitation"),
        "roots/list" => Some("roots"),
        _ => None,
    }
}

/// The log levels, least severe first.
pub const LOG_LEVELS: [&str; 8] = [
    "debug",
    "info",
    "notice",
    "warning",
    "error",
    "critical",
    "alert",
    "emergency",
];

/// Returns the index of `level` in [`LOG_LEVELS`].
pub fn get_log_severity(level: &str) -> Option<usize> {
    LOG_LEVELS.iter().position(|name| *name == level)
}
