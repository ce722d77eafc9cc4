//! Serves `skills/list`, `skills/get`, and `resources/read` for the files of skills.

use std::ops::Bound;
use std::sync::Arc;

use futures_util::future::join_all;
use mcproof_wire::protocol::method::ListKind;
use mcproof_wire::support::text::truncate;
use mcproof_wire::transport::server::ServiceCall;
use mcproof_wire::{RawJson, RawObject, Reply, RpcError, code};
use serde_json::json;

use super::lists::PAGE_SIZE;
use super::lookup::require_permit;
use super::params::{build_invalid_cursor_error, build_not_found_error, get_string_param};
use super::sender::RequestSender;
use super::server_lists::{DiskCacheUse, ServerList, fetch_list};
use super::server_set::ServerSet;
use crate::audit::event::AuditEvent;
use crate::audit::writer::AuditWriter;
use crate::cache::Freshness;
use crate::downstream::{self, Server};
use crate::policy::{Action, Permit, Subject, is_visible};
use crate::request_context::RequestContext;
use crate::shared_task::run_blocking;
use crate::skills::uri::{ENTRY_FILE, SkillLocation, list_enclosing_entry_uris};
use crate::skills::{
    FileVerifier, Skill, SkillError, SkillIndex, SkillRegistry, build_content_item,
};
use crate::translate::result::{Payload, VersionedResponse};
use crate::{input, log};

/// The size at which a page of `skills/list` ends early. One entry can list hundreds of files.
const MAX_PAGE_BYTES: usize = 4 * 1024 * 1024;
/// The key in `_meta` that lists the omitted skills.
const PROBLEMS_KEY: &str = "mcproof/problems";
const MAX_PROBLEMS: usize = 100;
/// A cursor is this prefix, followed by the URI of the previous page's last skill.
const CURSOR_PREFIX: &str = "after-";
/// The maximum length of a URI, or of a server's message, that an error message quotes.
const MAX_QUOTED_BYTES: usize = 300;

/// Why a skill could not be loaded.
enum LoadError {
    /// The source has no valid skill at the URI.
    NoSkill(SkillError),
    /// The server failed, so it is unknown whether it has the skill.
    Rpc(RpcError),
}

pub struct SkillHandler {
    servers: Arc<ServerSet>,
    sender: Arc<RequestSender>,
    registry: Arc<SkillRegistry>,
    /// Audits reads of local skills, which belong to no server.
    audit_writer: Option<AuditWriter>,
}

impl SkillHandler {
    pub fn new(
        servers: Arc<ServerSet>,
        sender: Arc<RequestSender>,
        registry: SkillRegistry,
        audit_writer: Option<AuditWriter>,
    ) -> Self {
        Self {
            servers,
            sender,
            registry: Arc::new(registry),
            audit_writer,
        }
    }

    pub async fn list_skills(&self, call: &ServiceCall, caller: &RequestContext) -> Reply {
        let previous_uri = match call.params.get("cursor") {
            Some(cursor) => Some(parse_cursor(cursor).ok_or_else(build_invalid_cursor_error)?),
            None => None,
        };
        let is_first_page = previous_uri.is_none();
        let index = match self.registry.get_last_index() {
            Some(index) if !is_first_page => index,
            _ => self.build_index(caller).await,
        };

        let start = previous_uri
            .as_deref()
            .map_or(Bound::Unbounded, Bound::Excluded);
        let mut remaining_skills = index
            .skills
            .range::<str, _>((start, Bound::Unbounded))
            .map(|(_, skill)| skill)
            .filter(|skill| self.is_skill_visible(skill, caller));
        let page = take_page(&mut remaining_skills);
        let has_next_page = remaining_skills.next().is_some();

        let entries = page.iter().map(|skill| skill.entry.clone());
        let mut result = RawObject::default().with("skills", RawJson::from_items(entries));
        if has_next_page && let Some(last_skill) = page.last() {
            result.set(
                "nextCursor",
                RawJson::from_value(&format!("{CURSOR_PREFIX}{}", last_skill.uri)),
            );
        }
        if is_first_page && !index.problems.is_empty() {
            let problems: Vec<_> = index
                .problems
                .iter()
                .take(MAX_PROBLEMS)
                .map(|text| log::sanitize_text(text))
                .collect();
            result.set("_meta", json!({PROBLEMS_KEY: problems}));
        }
        build_uncacheable_reply(result, call)
    }

    pub async fn get_skill(&self, call: &ServiceCall, caller: &RequestContext) -> Reply {
        let uri = get_string_param(call, "uri")?;
        let location = SkillLocation::parse(&uri);
        let permit = self.authorize_file(location.as_ref(), caller)?;

        let loaded = self.load_skill(&uri, caller).await;
        if let Some(permit) = permit {
            permit.record_access();
        } else if matches!(location, Some(SkillLocation::Local { .. })) {
            self.audit_local_read(&uri, caller);
        }

        let skill = loaded.map_err(|error| match error {
            LoadError::Rpc(error) => error,
            LoadError::NoSkill(error) => {
                let message = format!(
                    "No skill is served at {}: {error}",
                    truncate(&uri, MAX_QUOTED_BYTES)
                );
                RpcError::invalid_params(log::sanitize_text(&message))
            }
        })?;
        let result = RawObject::default().with("skill", skill.entry.clone());
        self.registry.record_fetched_skill(Arc::new(skill));
        build_uncacheable_reply(result, call)
    }

    /// Serves the file `uri` of a skill, if it matches the skill's manifest.
    pub async fn read_file(&self, uri: &str, call: &ServiceCall, caller: &RequestContext) -> Reply {
        let not_found = || build_not_found_error(uri, call.revision);
        let location = SkillLocation::parse(uri).ok_or_else(not_found)?;
        let permit = self.authorize_file(Some(&location), caller)?;
        let skills = self.find_enclosing_skills(uri, caller).await?;
        let verifier = FileVerifier::new(uri, &skills).ok_or_else(not_found)?;

        let SkillLocation::Local { directory, path } = &location else {
            return self
                .read_remote_file(uri, permit.ok_or_else(not_found)?, &verifier, call, caller)
                .await;
        };

        self.audit_local_read(uri, caller);
        let item = self
            .read_local_file(directory.clone(), path.clone(), verifier)
            .await;
        let item = item
            .map_err(|error| build_unverified_error(uri, &error))?
            .ok_or_else(not_found)?;
        build_uncacheable_reply(
            RawObject::default().with("contents", build_contents(item, uri)),
            call,
        )
    }

    /// Returns the file as a content item, or `None` if it no longer exists.
    async fn read_local_file(
        &self,
        directory: String,
        path: String,
        verifier: FileVerifier,
    ) -> Result<Option<RawObject>, SkillError> {
        self.run_with_registry(move |registry| {
            let Some(bytes) = registry.local.read_file(&directory, &path)? else {
                return Ok(None);
            };
            verifier.verify_bytes(&bytes)?;
            Ok(Some(build_content_item(&path, &bytes)))
        })
        .await
    }

    async fn read_remote_file(
        &self,
        uri: &str,
        permit: Permit<'_>,
        verifier: &FileVerifier,
        call: &ServiceCall,
        caller: &RequestContext,
    ) -> Reply {
        let params = call
            .params
            .clone()
            .with("uri", RawJson::from_value(permit.subject.as_str()));
        let mut response = self
            .sender
            .send_request(permit, params, None, call, caller)
            .await?;

        if let Ok(payload) = response.outcome {
            let mut result = payload.into_members()?;
            let is_only_input_request =
                input::is_input_required(&result) && result.get("contents").is_none();
            if !is_only_input_request {
                let item = verifier
                    .verify_read_result(&result)
                    .map_err(|error| build_unverified_error(uri, &error))?;
                result.set("contents", build_contents(item, uri));
            }
            response.outcome = Ok(Payload::Members(result));
        }
        response.into_reply(call, false)
    }

    /// Calls `work` on a blocking thread, because it reads and hashes files.
    async fn run_with_registry<T: Send + 'static>(
        &self,
        work: impl FnOnce(&SkillRegistry) -> T + Send + 'static,
    ) -> T {
        let registry = self.registry.clone();
        run_blocking(move || work(&registry)).await
    }

    async fn build_index(&self, caller: &RequestContext) -> Arc<SkillIndex> {
        let server_lists = join_all(
            self.servers
                .iter()
                .map(|server| self.fetch_skill_list(server, caller)),
        )
        .await;

        let mut lists = Vec::new();
        let mut problems = Vec::new();
        for ServerList {
            server,
            list,
            error,
        } in server_lists
        {
            if let Some(error) = error {
                problems.push(format!(
                    "the server `{}` is unavailable: {error}",
                    server.name
                ));
            }
            if let Some(list) = list {
                lists.push((server.name.clone(), list));
            }
        }
        self.run_with_registry(move |registry| registry.build_index(&lists, problems))
            .await
    }

    /// Fetches the skills of `server`. If its cached list is empty, it is not started. Otherwise it
    /// is, because the cached digests may be stale.
    async fn fetch_skill_list(&self, server: &Arc<Server>, caller: &RequestContext) -> ServerList {
        let fetch = |disk_cache_use| {
            fetch_list(
                &self.servers,
                server,
                ListKind::SKILLS,
                Freshness::Fresh,
                disk_cache_use,
                caller,
            )
        };

        let server_list = fetch(DiskCacheUse::Preferred).await;
        if server_list.is_from_disk() && !server_list.model_visible_items().is_empty() {
            return fetch(DiskCacheUse::Fallback).await;
        }
        server_list
    }

    fn is_skill_visible(&self, skill: &Skill, caller: &RequestContext) -> bool {
        let Some(SkillLocation::Remote { server, uri }) = SkillLocation::parse(&skill.uri) else {
            return true;
        };
        self.servers
            .find_server(&server)
            .is_some_and(|server| is_visible(server, &caller.peer, Subject::Resource(&uri)))
    }

    /// Authorizes a read of a server's file, by its URI at that server. Returns `None` if
    /// `location` names no server.
    fn authorize_file<'a>(
        &'a self,
        location: Option<&'a SkillLocation>,
        caller: &'a RequestContext,
    ) -> Result<Option<Permit<'a>>, RpcError> {
        let Some(SkillLocation::Remote { server, uri }) = location else {
            return Ok(None);
        };
        let Some(server) = self.servers.find_server(server) else {
            return Ok(None);
        };
        require_permit(server, caller, Action::Use, Subject::Resource(uri)).map(Some)
    }

    fn audit_local_read(&self, uri: &str, caller: &RequestContext) {
        if let Some(writer) = &self.audit_writer {
            writer.record(AuditEvent::for_access(
                "resource_read",
                caller.peer.principal(),
                uri,
                "read a local skill",
            ));
        }
    }

    /// Loads the skill `uri` from the disk or from its server, bypassing all caches.
    async fn load_skill(&self, uri: &str, caller: &RequestContext) -> Result<Skill, LoadError> {
        if !uri.ends_with(ENTRY_FILE) {
            return Err(LoadError::NoSkill(SkillError::UnknownUri));
        }

        match SkillLocation::parse(uri) {
            Some(SkillLocation::Local { directory, path }) => {
                let skill = self
                    .run_with_registry(move |registry| registry.local.load_skill(&directory, &path))
                    .await;
                skill.map_err(LoadError::NoSkill)
            }
            Some(SkillLocation::Remote {
                server,
                uri: server_uri,
            }) if let Some(server) = self.servers.find_server(&server) => {
                let skill = fetch_remote_skill(server, &server_uri, caller).await?;
                if skill.uri == uri {
                    Ok(skill)
                } else {
                    Err(LoadError::NoSkill(SkillError::WrongSkill))
                }
            }
            _ => Err(LoadError::NoSkill(SkillError::UnknownUri)),
        }
    }

    /// Returns the skills whose manifests apply to the file `uri`: the entries that clients last
    /// received, or else the current entry of the innermost skill.
    async fn find_enclosing_skills(
        &self,
        uri: &str,
        caller: &RequestContext,
    ) -> Result<Vec<Arc<Skill>>, RpcError> {
        // A legacy client cannot call `skills/get` to refresh an entry, so it always uses the
        // current one.
        if caller.is_modern() {
            let served_skills = self.registry.find_served_skills(uri);
            if !served_skills.is_empty() {
                return Ok(served_skills);
            }
        }

        for entry_uri in list_enclosing_entry_uris(uri) {
            match self.load_skill(&entry_uri, caller).await {
                Ok(skill) => return Ok(vec![Arc::new(skill)]),
                Err(LoadError::NoSkill(_)) => {}
                Err(LoadError::Rpc(error)) => return Err(error),
            }
        }
        Ok(Vec::new())
    }
}

/// Sends `skills/get` for `server_uri` to `server`.
async fn fetch_remote_skill(
    server: &Arc<Server>,
    server_uri: &str,
    caller: &RequestContext,
) -> Result<Skill, LoadError> {
    let to_load_error = |failure| LoadError::Rpc(server.build_error(failure));
    let (_, connection) = server.connect(caller).await.map_err(to_load_error)?;
    if !connection.handshake().has_list(ListKind::SKILLS) {
        return Err(LoadError::NoSkill(SkillError::UnsupportedByServer));
    }

    let params = RawObject::default().with("uri", RawJson::from_value(server_uri));
    match downstream::send_request(&connection, "skills/get", &params)
        .await
        .map_err(to_load_error)?
    {
        Ok(result) => {
            let entry = result.get("skill").unwrap_or(RawJson::NULL);
            Skill::from_server_entry(&server.name, &entry).map_err(LoadError::NoSkill)
        }
        Err(error) if error.code() == Some(code::INVALID_PARAMS) => {
            let message = truncate(&error.message(), MAX_QUOTED_BYTES).into_owned();
            Err(LoadError::NoSkill(SkillError::RejectedByServer { message }))
        }
        Err(error) => Err(LoadError::Rpc(error)),
    }
}

fn parse_cursor(cursor: &RawJson) -> Option<String> {
    let uri = cursor.as_str()?.strip_prefix(CURSOR_PREFIX)?.to_owned();
    SkillLocation::parse(&uri).is_some().then_some(uri)
}

/// Takes skills until the page has [`PAGE_SIZE`] entries or [`MAX_PAGE_BYTES`].
fn take_page<'a>(skills: &mut impl Iterator<Item = &'a Arc<Skill>>) -> Vec<&'a Arc<Skill>> {
    let mut page = Vec::new();
    let mut page_bytes = 0;
    for skill in skills {
        page_bytes += skill.entry.as_bytes().len();
        page.push(skill);
        if page.len() >= PAGE_SIZE || page_bytes >= MAX_PAGE_BYTES {
            break;
        }
    }
    page
}

fn build_contents(item: RawObject, uri: &str) -> RawJson {
    RawJson::from_items([item.with("uri", RawJson::from_value(uri)).into()])
}

/// Builds a reply that clients must not cache, because the gateway cannot tell when a skill will
/// change.
fn build_uncacheable_reply(result: RawObject, call: &ServiceCall) -> Reply {
    let result = result
        .with("ttlMs", RawJson::from_value(&0))
        .with("cacheScope", RawJson::from_value("private"));
    VersionedResponse::from_gateway(result).into_reply(call, false)
}

fn build_unverified_error(uri: &str, error: &SkillError) -> RpcError {
    let quoted_uri = truncate(uri, MAX_QUOTED_BYTES);
    let message =
        format!("{quoted_uri} is not served: {error}. Call skills/get for the current manifest");
    RpcError::with_data(
        code::INTERNAL_ERROR,
        log::sanitize_text(&message),
        json!({"uri": uri}),
    )
}
