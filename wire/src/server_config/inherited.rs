//! `inheritEnv`: the variables that a stdio server receives from this process, if they are set.

/// A named list of variables that configure a server through its environment.
pub struct VariableGroup {
    pub name: &'static str,
    pub variables: &'static [&'static str],
}

pub const CERTIFICATES: &str = "@certificates";

pub const GROUPS: &[VariableGroup] = &[
    VariableGroup {
        name: "@proxy",
        variables: &[
            "HTTP_PROXY",
            "HTTPS_PROXY",
            "ALL_PROXY",
            "NO_PROXY",
            "http_proxy",
            "https_proxy",
            "all_proxy",
            "no_proxy",
            "NODE_USE_ENV_PROXY",
        ],
    },
    VariableGroup {
        name: CERTIFICATES,
        variables: &[
            "SSL_CERT_FILE",
            "SSL_CERT_DIR",
            "NODE_EXTRA_CA_CERTS",
            "REQUESTS_CA_BUNDLE",
            "CURL_CA_BUNDLE",
            "GIT_SSL_CAINFO",
            "CARGO_HTTP_CAINFO",
            "PIP_CERT",
            "BUNDLE_SSL_CA_CERT",
            "NPM_CONFIG_CAFILE",
            "npm_config_cafile",
        ],
    },
    VariableGroup {
        name: "@desktop",
        variables: &[
            "DISPLAY",
            "WAYLAND_DISPLAY",
            "XAUTHORITY",
            "DBUS_SESSION_BUS_ADDRESS",
            "XDG_RUNTIME_DIR",
        ],
    },
    VariableGroup {
        name: "@locale",
        variables: &["LC_ALL", "LC_CTYPE", "TZ"],
    },
    VariableGroup {
        name: "@ssh",
        variables: &["SSH_AUTH_SOCK"],
    },
    VariableGroup {
        name: "@cloud",
        variables: &[
            "AWS_PROFILE",
            "AWS_REGION",
            "AWS_DEFAULT_REGION",
            "AWS_CONFIG_FILE",
            "GOOGLE_CLOUD_PROJECT",
            "GOOGLE_APPLICATION_CREDENTIALS",
            "KUBECONFIG",
        ],
    },
    VariableGroup {
        name: "@tools",
        variables: &[
            "DOCKER_HOST",
            "DOCKER_CONTEXT",
            "JAVA_HOME",
            "VIRTUAL_ENV",
            "XDG_CONFIG_HOME",
            "XDG_CACHE_HOME",
        ],
    },
];

fn find_group(name: &str) -> Option<&'static VariableGroup> {
    GROUPS.iter().find(|group| group.name == name)
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "each item of `inheritEnv` must be a variable name, or one of {}",
    format_group_names()
)]
pub struct InvalidInheritedItemError;

fn format_group_names() -> String {
    GROUPS
        .iter()
        .map(|group| group.name)
        .collect::<Vec<_>>()
        .join(", ")
}

/// Rejects an item of `inheritEnv` that could never match a variable.
pub fn validate_items(items: &[String]) -> Result<(), InvalidInheritedItemError> {
    for item in items {
        let is_unknown_group = item.starts_with('@') && find_group(item).is_none();
        if is_unknown_group || item.contains(['*', '=', '$']) {
            return Err(InvalidInheritedItemError);
        }
    }

    Ok(())
}

/// Returns the name and value of each variable that `items` names and that is set.
pub fn read_values(items: &[String]) -> Vec<(String, String)> {
    let mut names = Vec::new();
    for item in items {
        match find_group(item) {
            Some(group) => names.extend_from_slice(group.variables),
            None => names.push(item.as_str()),
        }
    }

    names
        .into_iter()
        .filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?)))
        .collect()
}

/// Removes the variables that pass `is_removed` from `items`. A group that contains one is replaced
/// by its other variables.
pub fn remove_variables(items: &mut Vec<String>, is_removed: impl Fn(&str) -> bool) {
    for item in std::mem::take(items) {
        match find_group(&item) {
            Some(group) if group.variables.iter().any(|name| is_removed(name)) => {
                let remaining = group.variables.iter().filter(|name| !is_removed(name));
                items.extend(remaining.map(ToString::to_string));
            }
            None if is_removed(&item) => {}
            _ => items.push(item),
        }
    }
}
