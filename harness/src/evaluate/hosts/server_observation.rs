//! What all cells of a run observed of a server, and the revision that each host uses with it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use mcproof_wire::{Revision, Transport};

use super::cell_observation::{
    CellObservation, ObservedCall, iter_call_durations, iter_cell_exchanges,
};
use crate::evaluate::traffic_refs::{ExchangeRef, get_timestamp};
use crate::hosts::{HostSettings, ListedTool, ObservedResult, Profile, ServerSnapshot};
use crate::transcript::{Cause, HandshakeOutcome, Label, ServerCellRecord};

#[derive(Debug)]
pub struct ServerObservation {
    transport: Transport,
    /// The run's timeout. A tool that takes longer is called in only one cell.
    timeout: Duration,
    /// One for each accepted revision.
    cells: BTreeMap<Revision, CellObservation>,
    declined_revisions: BTreeSet<Revision>,
    /// The revisions that the server neither accepted nor declined, as after a timeout.
    failed_revisions: BTreeSet<Revision>,
    /// The fastest start of the run. Concurrent processes and cold caches only slow a start down.
    startup_duration: Option<Duration>,
    /// The fastest successful call of each tool, by name, for the same reason.
    call_durations: HashMap<String, Duration>,
    exits_on_discover: Option<bool>,
}

/// The hosts that are judged on the same snapshot.
pub struct HostGroup<'a> {
    pub cell: &'a CellObservation,
    pub snapshot: ServerSnapshot<'a>,
    pub profiles: Vec<Arc<Profile>>,
}

/// What decides the snapshot of a host.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GroupKey {
    revision: Revision,
    /// The run shows whether the server accepts a revision that the host can use.
    knows_accepted_revisions: bool,
    uses_same_transport: bool,
}

impl ServerObservation {
    pub fn new(transport: Transport, timeout: Duration) -> Self {
        Self {
            transport,
            timeout,
            cells: BTreeMap::new(),
            declined_revisions: BTreeSet::new(),
            failed_revisions: BTreeSet::new(),
            startup_duration: None,
            call_durations: HashMap::new(),
            exits_on_discover: None,
        }
    }

    pub fn add_cell(&mut self, cell: &ServerCellRecord) {
        if let Some(observation) = CellObservation::from_record(cell) {
            self.cells.insert(cell.revision, observation);
        } else if matches!(cell.handshake, HandshakeOutcome::Declined(_)) {
            self.declined_revisions.insert(cell.revision);
        } else {
            self.failed_revisions.insert(cell.revision);
        }

        for (tool_name, duration) in iter_call_durations(cell) {
            let fastest = self
                .call_durations
                .entry(tool_name.into())
                .or_insert(duration);
            *fastest = duration.min(*fastest);
        }

        // The run does not start an HTTP server.
        if self.transport == Transport::Stdio {
            self.record_process_behavior(cell);
        }
    }

    fn record_process_behavior(&mut self, cell: &ServerCellRecord) {
        let handshakes: Vec<_> = iter_cell_exchanges(cell)
            .filter(|exchange| exchange.label == Label::Handshake)
            .collect();

        let durations = handshakes.iter().copied().filter_map(measure_startup);
        self.startup_duration = durations.chain(self.startup_duration).min();

        if cell.revision.is_modern() && !handshakes.is_empty() {
            let has_exited = |handshake: &ExchangeRef<'_>| handshake.status.has_cause(Cause::Exit);
            self.exits_on_discover = Some(handshakes.iter().all(has_exited));
        }
    }

    /// Returns the cell of the newest accepted legacy revision, or else of a modern one.
    pub fn get_primary_cell(&self) -> Option<&CellObservation> {
        let cells = self.cells.values();
        cells.max_by_key(|cell| (!cell.revision.is_modern(), cell.revision))
    }

    /// Returns the cell of the revision that the host of `profile` uses with the server. For a
    /// model API, returns the primary cell.
    ///
    /// Returns `None` if `--revision` excludes the host's revision, unless `--host` names the host.
    pub fn find_host_cell(
        &self,
        profile: &Profile,
        settings: &HostSettings,
    ) -> Option<&CellObservation> {
        let Some(newest_revision) = profile.revision else {
            return self.get_primary_cell();
        };
        if let Some((_, cell)) = self.cells.range(..=newest_revision).next_back() {
            return Some(cell);
        }

        // A server that declines the host's revisions offers one of its own.
        let is_judged = self.knows_each_revision_of(profile) || settings.is_named(profile);
        if is_judged {
            self.get_primary_cell()
        } else {
            None
        }
    }

    /// Returns whether the server accepted or declined each revision that the host can use.
    fn knows_each_revision_of(&self, profile: &Profile) -> bool {
        let is_usable = |revision: &Revision| {
            profile.revision.is_none_or(|newest| *revision <= newest)
                && self.transport.supports_revision(*revision)
        };
        let mut usable_revisions = Revision::ALL.into_iter().filter(is_usable);
        usable_revisions.all(|revision| {
            self.cells.contains_key(&revision) || self.declined_revisions.contains(&revision)
        })
    }

    /// Explains why the run does not show all the tools that the host of `profile` receives.
    pub fn explain_unknown_tools(
        &self,
        profile: &Profile,
        settings: &HostSettings,
    ) -> Option<String> {
        let Some(cell) = self.find_host_cell(profile, settings) else {
            return Some("the server accepted no revision".into());
        };
        if let Some(cause) = &cell.list_error {
            return Some(format!("tools/list could not be read completely: {cause}"));
        }

        let newest_revision = profile.revision?;
        let is_preferred =
            |revision: &&Revision| cell.revision < **revision && **revision <= newest_revision;
        let failed_revision = self.failed_revisions.iter().find(is_preferred)?;
        Some(format!("the handshake of {failed_revision} failed"))
    }

    /// Groups the hosts of `settings` by their snapshot. A model API can receive tools in any
    /// revision, so it is in a group of each cell.
    pub fn group_hosts<'a>(&'a self, settings: &'a HostSettings) -> Vec<HostGroup<'a>> {
        let mut profiles_by_key: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for profile in &settings.profiles {
            let cells = if profile.revision.is_some() {
                Vec::from_iter(self.find_host_cell(profile, settings))
            } else {
                self.cells.values().collect()
            };
            for cell in cells {
                let key = self.build_group_key(cell, profile, settings);
                let profiles = profiles_by_key.entry(key).or_default();
                profiles.push(profile.clone());
            }
        }

        let mut groups = Vec::new();
        for (key, profiles) in profiles_by_key {
            groups.push(HostGroup {
                cell: &self.cells[&key.revision],
                snapshot: self.build_group_snapshot(&key, settings),
                profiles,
            });
        }
        groups
    }

    /// Returns the snapshot that the host of `profile` is judged on, if it has a cell.
    pub fn build_host_snapshot<'a>(
        &'a self,
        profile: &Profile,
        settings: &'a HostSettings,
    ) -> Option<ServerSnapshot<'a>> {
        let cell = self.find_host_cell(profile, settings)?;
        let key = self.build_group_key(cell, profile, settings);
        Some(self.build_group_snapshot(&key, settings))
    }

    fn build_group_key(
        &self,
        cell: &CellObservation,
        profile: &Profile,
        settings: &HostSettings,
    ) -> GroupKey {
        let has_usable_revision = profile
            .revision
            .is_none_or(|newest| cell.revision <= newest);
        GroupKey {
            revision: cell.revision,
            knows_accepted_revisions: has_usable_revision || self.knows_each_revision_of(profile),
            uses_same_transport: settings.assumes_same_transport || settings.is_named(profile),
        }
    }

    fn build_group_snapshot<'a>(
        &'a self,
        key: &GroupKey,
        settings: &'a HostSettings,
    ) -> ServerSnapshot<'a> {
        let cell = &self.cells[&key.revision];
        let accepted_revisions = self.cells.keys().copied().collect();
        ServerSnapshot {
            transport: key.uses_same_transport.then_some(self.transport),
            accepted_revisions: key.knows_accepted_revisions.then_some(accepted_revisions),
            ..self.build_snapshot(cell, &settings.server_name)
        }
    }

    /// Returns the snapshot of `cell`, without the fields that depend on the host.
    pub fn build_snapshot<'a>(
        &'a self,
        cell: &'a CellObservation,
        server_name: &'a str,
    ) -> ServerSnapshot<'a> {
        let tools = cell.list_tools();
        ServerSnapshot {
            results: self.list_results(cell, &tools),
            tools,
            instructions: cell.instructions.as_deref(),
            startup_duration: self.startup_duration,
            exits_on_discover: self.exits_on_discover,
            ..ServerSnapshot::from_definitions(server_name, [])
        }
    }

    fn list_results<'a>(
        &'a self,
        cell: &'a CellObservation,
        tools: &[ListedTool<'a>],
    ) -> Vec<ObservedResult<'a>> {
        let mut indexes_by_name = HashMap::new();
        for (index, tool) in tools.iter().enumerate() {
            indexes_by_name.entry(tool.get_name()).or_insert(index);
        }

        let results = self.list_calls(cell).into_iter().filter_map(|call| {
            Some(ObservedResult {
                tool_index: *indexes_by_name.get(call.tool_name.as_str())?,
                result: call.get_result(),
                duration: self.call_durations.get(&call.tool_name).copied(),
            })
        });
        results.collect()
    }

    /// Returns the calls of `cell`, and those that were too slow to repeat in it.
    fn list_calls<'a>(&'a self, cell: &'a CellObservation) -> Vec<&'a ObservedCall> {
        let called_names: HashSet<_> = cell.calls.iter().map(|call| &call.tool_name).collect();
        let was_too_slow = |call: &&ObservedCall| {
            let duration = self.call_durations.get(&call.tool_name);
            !called_names.contains(&call.tool_name) && duration > Some(&self.timeout)
        };

        let primary_calls = self.get_primary_cell().map_or(&[][..], |cell| &cell.calls);
        let slow_calls = primary_calls.iter().filter(was_too_slow);
        cell.calls.iter().chain(slow_calls).collect()
    }
}

/// Returns the time from the start of the process to its result for `handshake`.
fn measure_startup(handshake: ExchangeRef<'_>) -> Option<Duration> {
    let reply = handshake.get_first_reply()?;
    let is_accepted = reply.get_result().is_object();
    is_accepted.then(|| get_timestamp(handshake.transcript, reply.line_index))
}
