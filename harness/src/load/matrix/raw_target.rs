//! A target as it is written in YAML, and its conversion into a [`Target`].

use std::path::{Component, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use mcproof_wire::support::pattern::{self, PatternError};
use mcproof_wire::{Revision, Transport};
use serde::{Deserialize, Deserializer};

use super::target::{
    FaultRevisions, GatewayConfig, HintsSource, PinReference, ProgramConfig, ProgramMap,
    ServerOptions, ServerSource, Target, TargetKind,
};
use crate::load::command_test::CommandTest;
use crate::load::host_test::HostTest;
use crate::load::official::{OfficialConfig, OfficialRole};
use crate::load::pin::Runtime;
use crate::transcript::StartupErrorKind;

/// The placeholders that are long enough for a name one edit away to be a typo.
const LONG_PLACEHOLDERS: [&str; 2] = ["scratch", "mcproof"];

#[derive(Debug, thiserror::Error)]
pub enum InvalidTargetError {
    #[error(
        "a target needs a `name`, and exactly one of `fixture`, `servers`, `clients`, `proxies`, \
         `faults`, `host` and `drill`"
    )]
    UnknownKind,
    #[error("`gateway`, `official`, `hints`, `hosts`, `smoke` and `tests` apply only to servers")]
    ServerOnlyKeys,
    #[error("`image` needs `servers`")]
    ImageWithoutServers,
    #[error("`runtime` needs a `pin`")]
    RuntimeWithoutPin,
    #[error("there is no placeholder {{{name}}}; did you mean {{{suggestion}}}?")]
    MisspelledPlaceholder {
        name: String,
        suggestion: &'static str,
    },
    #[error("`{path}` is outside the skills directory; write it as NAME/SKILL.md")]
    SkillOutsideDirectory { path: PathBuf },
    #[error("`{path}` is outside the gateway's directory")]
    GatewayFileOutsideDirectory { path: PathBuf },
    #[error("in `writes`: {0}")]
    InvalidWritesPattern(PatternError),
    #[error("`{path}` is outside the drill's directory")]
    CommandFileOutsideDirectory { path: PathBuf },
    #[error(
        "`drill` cannot be combined with `clients`, `proxies`, `faults`, `official` or `expect`"
    )]
    CommandTestConflict,
    #[error(
        "with `side: client` the official runner is the server, so the target cannot name another \
         program"
    )]
    OfficialClientWithProgram,
    #[error("`official` needs `revisions`")]
    OfficialWithoutRevisions,
    #[error(
        "`official` cannot be combined with `only`, `skip`, `scenarios`, `faults`, `expect`, \
         `smoke` or `tests`; select the runner's scenarios inside `official`"
    )]
    OfficialWithChecks,
    #[error("the official runner supports only Streamable HTTP, and sends no `headers`")]
    OfficialTransport,
    #[error(
        "`also` and `skip` modify a requirement set, so they cannot be combined with `scenarios`"
    )]
    OfficialScenarioConflict,
    #[error("`host` needs `side: client`")]
    OfficialHostOnServer,
    #[error(
        "`host` cannot be combined with a program, `faults`, `drill`, `official`, `gateway`, \
         `pin` or `expect`"
    )]
    HostConflict,
}

/// The keys of a target, in any combination. [`Target`] and [`TargetKind`] document their meaning.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RawTarget {
    pub name: String,
    fixture: Option<Vec<String>>,
    servers: ProgramMap,
    clients: ProgramMap,
    proxies: ProgramMap,
    faults: Option<FaultRevisions>,
    gateway: Option<GatewayConfig>,
    drill: Option<CommandTest>,
    host: Option<HostTest>,
    official: Option<OfficialConfig>,
    pub pin: Option<String>,
    runtime: Option<Runtime>,
    image: Option<String>,
    required: Option<bool>,
    revisions: Vec<Revision>,
    transports: Vec<Transport>,
    only: Vec<String>,
    skip: Vec<String>,
    scenarios: Vec<String>,
    smoke: bool,
    tests: Vec<PathBuf>,
    strict: bool,
    #[serde(deserialize_with = "deserialize_duration")]
    timeout: Option<Duration>,
    headers: IndexMap<String, String>,
    pub baseline: Option<PathBuf>,
    pub hints: Option<HintsSource>,
    hosts: Vec<String>,
    expect: Option<StartupErrorKind>,
    sdk: Option<String>,
}

fn deserialize_duration<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Duration>, D::Error> {
    let text = String::deserialize(deserializer)?;
    humantime::parse_duration(&text)
        .map(Some)
        .map_err(serde::de::Error::custom)
}

/// The program that a target names with `fixture`, `servers`, `clients` or `proxies`.
enum NamedProgram {
    Server(ServerSource),
    Client(ProgramMap),
    Proxy(ProgramMap),
}

impl TryFrom<RawTarget> for Target {
    type Error = InvalidTargetError;

    fn try_from(raw: RawTarget) -> Result<Self, InvalidTargetError> {
        if raw.name.is_empty() {
            return Err(InvalidTargetError::UnknownKind);
        }
        if let Some(gateway) = &raw.gateway {
            validate_gateway(gateway)?;
        }
        let kind = raw.to_kind()?;

        let pin = match (raw.pin, raw.runtime) {
            (Some(name), runtime) => Some(PinReference { name, runtime }),
            (None, Some(_)) => return Err(InvalidTargetError::RuntimeWithoutPin),
            (None, None) => None,
        };
        let transports = if raw.official.is_some() {
            vec![Transport::StreamableHttp]
        } else {
            raw.transports
        };

        Ok(Self {
            name: raw.name,
            kind,
            pin,
            is_required: raw.required.unwrap_or(true),
            revisions: raw.revisions,
            transports,
            only: raw.only,
            skip: raw.skip,
            scenarios: raw.scenarios,
            strict: raw.strict,
            timeout: raw.timeout,
            headers: raw.headers,
            baseline: raw.baseline,
            expected_startup_error: raw.expect,
        })
    }
}

impl RawTarget {
    fn to_kind(&self) -> Result<TargetKind, InvalidTargetError> {
        let program = self.to_named_program()?;
        if let Some(test) = &self.host {
            return self.to_host_kind(test, program);
        }
        if let Some(test) = &self.drill {
            return self.to_command_test_kind(test, program);
        }
        if let Some(config) = &self.official {
            return self.to_official_kind(config.clone(), program);
        }

        let has_server_keys = self.gateway.is_some()
            || self.hints.is_some()
            || !self.hosts.is_empty()
            || self.smoke
            || !self.tests.is_empty();
        let gateway = self.gateway.clone();
        let options = ServerOptions {
            hints: self.hints.clone(),
            host_ids: self.hosts.clone(),
            runs_smoke_tests: self.smoke,
            tests: self.tests.clone(),
            sdk: self.sdk.clone(),
        };
        match (program, self.faults) {
            (Some(NamedProgram::Server(server)), None) => Ok(TargetKind::Server {
                server,
                gateway,
                options,
            }),
            (None, Some(cells)) => Ok(TargetKind::ServerFaults {
                cells,
                gateway,
                options,
            }),
            (Some(NamedProgram::Server(_)), Some(_)) | (None, None) => {
                Err(InvalidTargetError::UnknownKind)
            }
            (Some(_), _) if has_server_keys => Err(InvalidTargetError::ServerOnlyKeys),
            (Some(NamedProgram::Client(programs)), faults) => {
                Ok(TargetKind::Client { programs, faults })
            }
            (Some(NamedProgram::Proxy(programs)), faults) => {
                Ok(TargetKind::Proxy { programs, faults })
            }
        }
    }

    /// Returns the program that the target names, if any. Fails if it names several.
    fn to_named_program(&self) -> Result<Option<NamedProgram>, InvalidTargetError> {
        let mut programs = Vec::new();
        if let Some(arguments) = self.fixture.clone() {
            programs.push(NamedProgram::Server(ServerSource::Fixture { arguments }));
        }
        if !self.servers.is_empty() {
            let server = ServerSource::Programs {
                programs: self.servers.clone(),
                image: self.image.clone(),
            };
            programs.push(NamedProgram::Server(server));
        }
        if !self.clients.is_empty() {
            programs.push(NamedProgram::Client(self.clients.clone()));
        }
        if !self.proxies.is_empty() {
            programs.push(NamedProgram::Proxy(self.proxies.clone()));
        }

        if programs.len() > 1 {
            return Err(InvalidTargetError::UnknownKind);
        }
        if self.image.is_some() && self.servers.is_empty() {
            return Err(InvalidTargetError::ImageWithoutServers);
        }
        for program in self
            .servers
            .values()
            .chain(self.clients.values())
            .chain(self.proxies.values())
        {
            validate_placeholders(program)?;
        }
        Ok(programs.pop())
    }

    fn to_host_kind(
        &self,
        test: &HostTest,
        program: Option<NamedProgram>,
    ) -> Result<TargetKind, InvalidTargetError> {
        let has_other_keys = [
            program.is_some(),
            self.faults.is_some(),
            self.drill.is_some(),
            self.official.is_some(),
            self.gateway.is_some(),
            self.pin.is_some(),
            self.expect.is_some(),
        ];
        if has_other_keys.contains(&true) {
            return Err(InvalidTargetError::HostConflict);
        }
        Ok(TargetKind::Host(test.clone()))
    }

    fn to_command_test_kind(
        &self,
        test: &CommandTest,
        program: Option<NamedProgram>,
    ) -> Result<TargetKind, InvalidTargetError> {
        if let Some(path) = find_escaping_path(test.files.keys()) {
            return Err(InvalidTargetError::CommandFileOutsideDirectory { path });
        }
        if self.faults.is_some() || self.official.is_some() || self.expect.is_some() {
            return Err(InvalidTargetError::CommandTestConflict);
        }

        let server = match program {
            None => None,
            Some(NamedProgram::Server(server)) => Some(server),
            Some(_) => return Err(InvalidTargetError::CommandTestConflict),
        };
        Ok(TargetKind::CommandTest {
            test: Box::new(test.clone()),
            server,
            gateway: self.gateway.clone(),
        })
    }

    fn to_official_kind(
        &self,
        config: OfficialConfig,
        program: Option<NamedProgram>,
    ) -> Result<TargetKind, InvalidTargetError> {
        self.validate_official_keys(&config)?;

        let gateway = self.gateway.clone();
        match (config.side, program) {
            (OfficialRole::Client, None) => Ok(TargetKind::OfficialClient { config, gateway }),
            (OfficialRole::Client, Some(_)) => Err(InvalidTargetError::OfficialClientWithProgram),
            (OfficialRole::Server, Some(NamedProgram::Server(server))) => {
                Ok(TargetKind::OfficialServer {
                    config,
                    server,
                    gateway,
                })
            }
            (OfficialRole::Server, Some(_)) => Err(InvalidTargetError::ServerOnlyKeys),
            (OfficialRole::Server, None) => Err(InvalidTargetError::UnknownKind),
        }
    }

    fn validate_official_keys(&self, config: &OfficialConfig) -> Result<(), InvalidTargetError> {
        if self.revisions.is_empty() {
            return Err(InvalidTargetError::OfficialWithoutRevisions);
        }

        let selects_checks = [&self.only, &self.skip, &self.scenarios]
            .iter()
            .any(|list| !list.is_empty());
        let has_tests = self.smoke || !self.tests.is_empty();
        if selects_checks || has_tests || self.faults.is_some() || self.expect.is_some() {
            return Err(InvalidTargetError::OfficialWithChecks);
        }

        let has_other_transport = self
            .transports
            .iter()
            .any(|transport| *transport != Transport::StreamableHttp);
        if has_other_transport || !self.headers.is_empty() {
            return Err(InvalidTargetError::OfficialTransport);
        }

        let modifies_requirement_set =
            !config.additional_scenario_globs.is_empty() || !config.skip.is_empty();
        if modifies_requirement_set && !config.scenarios.is_empty() {
            return Err(InvalidTargetError::OfficialScenarioConflict);
        }
        if config.host_revision.is_some() && config.side == OfficialRole::Server {
            return Err(InvalidTargetError::OfficialHostOnServer);
        }
        Ok(())
    }
}

fn validate_gateway(gateway: &GatewayConfig) -> Result<(), InvalidTargetError> {
    if let Some(path) = find_escaping_path(gateway.skills.keys()) {
        return Err(InvalidTargetError::SkillOutsideDirectory { path });
    }
    if let Some(path) = find_escaping_path(gateway.files.keys()) {
        return Err(InvalidTargetError::GatewayFileOutsideDirectory { path });
    }
    if let Some(writes) = &gateway.writes {
        pattern::validate(writes).map_err(InvalidTargetError::InvalidWritesPattern)?;
    }
    Ok(())
}

/// Fails on a name in braces that is one edit away from a placeholder. Other braces belong to the
/// command.
fn validate_placeholders(program: &ProgramConfig) -> Result<(), InvalidTargetError> {
    for text in program.command.iter().chain(program.env.values()) {
        for (name, _) in text
            .split('{')
            .skip(1)
            .filter_map(|rest| rest.split_once('}'))
        {
            let is_one_edit_away =
                |placeholder: &&str| strsim::damerau_levenshtein(name, placeholder) == 1;
            if let Some(suggestion) = LONG_PLACEHOLDERS.into_iter().find(is_one_edit_away) {
                return Err(InvalidTargetError::MisspelledPlaceholder {
                    name: name.into(),
                    suggestion,
                });
            }
        }
    }
    Ok(())
}

/// Returns the first of `paths` that has a root, `.` or `..`, and so could be outside its base
/// directory.
fn find_escaping_path<'a>(mut paths: impl Iterator<Item = &'a PathBuf>) -> Option<PathBuf> {
    paths
        .find(|path| {
            !path
                .components()
                .all(|part| matches!(part, Component::Normal(_)))
        })
        .cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROGRAMS: &str = "{stdio: {command: [a]}}";
    const DRILL: &str = "drill: {command: [a], expect: {exit: 0}}";
    const REVISIONS: &str = "revisions: [2025-11-25]";

    fn convert_target(keys: &str) -> Result<Target, InvalidTargetError> {
        let raw: RawTarget =
            crate::load::parse_yaml("test", &format!("{{name: a, {keys}}}")).unwrap();
        Target::try_from(raw)
    }

    #[test]
    fn each_valid_combination_of_keys_has_a_kind() {
        for (keys, expected_kind) in [
            (
                "fixture: [], gateway: {}, smoke: true".to_owned(),
                "Server {",
            ),
            (format!("servers: {PROGRAMS}, image: b"), "Server {"),
            ("faults: one, gateway: {}".into(), "ServerFaults {"),
            (format!("clients: {PROGRAMS}, faults: one"), "Client {"),
            (
                format!("proxies: {PROGRAMS}, expect: closed-port"),
                "Proxy {",
            ),
            (DRILL.into(), "CommandTest {"),
            ("host: {id: codex, test: profile}".into(), "Host("),
            (
                format!("{DRILL}, fixture: [], gateway: {{}}"),
                "CommandTest {",
            ),
            (
                format!("official: {{side: server}}, fixture: [], {REVISIONS}"),
                "OfficialServer {",
            ),
            (
                format!("official: {{side: client}}, gateway: {{}}, {REVISIONS}"),
                "OfficialClient {",
            ),
        ] {
            let kind = format!("{:?}", convert_target(&keys).unwrap().kind);
            assert!(kind.starts_with(expected_kind), "{keys}: {kind}");
        }
    }

    #[test]
    fn conflicting_keys_are_rejected() {
        for (keys, expected_error) in [
            ("strict: true".to_owned(), "exactly one of"),
            ("fixture: [], faults: one".into(), "exactly one of"),
            (
                format!("servers: {PROGRAMS}, clients: {PROGRAMS}"),
                "exactly one of",
            ),
            (
                format!("clients: {PROGRAMS}, smoke: true"),
                "apply only to servers",
            ),
            (
                "host: {id: codex, test: gateway}, fixture: []".into(),
                "`host` cannot be combined",
            ),
            ("fixture: [], image: b".into(), "`image` needs `servers`"),
            (
                "fixture: [], runtime: node".into(),
                "`runtime` needs a `pin`",
            ),
            (
                "fixture: [], gateway: {files: {../a: b}}".into(),
                "outside the gateway's directory",
            ),
            (
                format!("{DRILL}, faults: one"),
                "`drill` cannot be combined",
            ),
            (
                format!("official: {{side: client}}, fixture: [], {REVISIONS}"),
                "the official runner is the server",
            ),
            (
                "official: {side: server}, fixture: []".into(),
                "needs `revisions`",
            ),
        ] {
            let error = convert_target(&keys).unwrap_err().to_string();
            assert!(error.contains(expected_error), "{keys}: {error}");
        }
    }
}
