//! Finds the changes that make a host lose a tool. Each one is breaking.

use std::collections::{BTreeMap, HashMap};
use std::slice;
use std::sync::Arc;

use mcproof_wire::Revision;
use serde_json::Value;

use super::contract::{Contract, parse_canonical};
use super::difference::join_path;
use crate::evaluate::hosts::{Loss, collect_losses};
use crate::evaluate::{AffectedHost, LossKind, describe_affected_hosts};
use crate::hosts::{HostSettings, Profile, ServerSnapshot, predict};
use crate::report::{Change, Severity};

/// The index of the tools in [`Contract::lists`].
const TOOLS_INDEX: usize = 0;

/// The revision that a host used with the locked server, and the one that it uses now.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RevisionPair {
    locked: Revision,
    current: Revision,
}

/// Identifies a change across hosts and revisions.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LossKey {
    tool_name: String,
    check_id: &'static str,
}

/// The new losses of one tool for one cause.
struct NewLoss {
    path: String,
    hosts: Vec<AffectedHost>,
    revisions: Vec<Revision>,
}

/// Returns a breaking change for each tool and cause for which a host has a loss in `current` that
/// it does not have in `locked`. `compared_revisions` are those that the run accepted or declined.
pub fn find_host_losses(
    locked: &BTreeMap<Revision, Contract>,
    current: &BTreeMap<Revision, Contract>,
    compared_revisions: &[Revision],
    settings: &HostSettings,
) -> Vec<Change> {
    let locked_revisions: Vec<_> = locked
        .keys()
        .copied()
        .filter(|revision| compared_revisions.contains(revision))
        .collect();
    let current_revisions: Vec<_> = current.keys().copied().collect();

    let mut profiles_by_pair: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for profile in &settings.profiles {
        for pair in list_revision_pairs(profile, &locked_revisions, &current_revisions) {
            let profiles = profiles_by_pair.entry(pair).or_default();
            profiles.push(profile.clone());
        }
    }

    let mut new_losses = BTreeMap::new();
    for (pair, profiles) in profiles_by_pair {
        let comparison = Comparison {
            old: &locked[&pair.locked],
            new: &current[&pair.current],
            pair,
            server_name: &settings.server_name,
        };
        comparison.add_new_losses(&profiles, &mut new_losses);
    }
    new_losses.into_iter().map(build_change).collect()
}

/// Returns the pairs to compare for `profile`. A model API has one for each current revision.
fn list_revision_pairs(
    profile: &Profile,
    locked: &[Revision],
    current: &[Revision],
) -> Vec<RevisionPair> {
    // A server that declines a host's revisions offers its newest legacy one.
    let negotiate = |accepted: &[Revision], newest: Revision| {
        let find_newest = |limit| {
            accepted
                .iter()
                .copied()
                .rfind(|revision| *revision <= limit)
        };
        find_newest(newest).or_else(|| find_newest(Revision::NEWEST_LEGACY))
    };
    let build_pair = |newest: &Revision| {
        Some(RevisionPair {
            locked: negotiate(locked, *newest)?,
            current: negotiate(current, *newest)?,
        })
    };

    let newest_revisions = profile.revision.as_ref().map_or(current, slice::from_ref);
    newest_revisions.iter().filter_map(build_pair).collect()
}

struct Comparison<'a> {
    old: &'a Contract,
    new: &'a Contract,
    pair: RevisionPair,
    server_name: &'a str,
}

impl Comparison<'_> {
    fn add_new_losses(
        &self,
        profiles: &[Arc<Profile>],
        new_losses: &mut BTreeMap<LossKey, NewLoss>,
    ) {
        let old_items = &self.old.lists[TOOLS_INDEX];
        let new_items = &self.new.lists[TOOLS_INDEX];
        let is_unchanged = old_items == new_items && self.pair.locked == self.pair.current;
        if is_unchanged || self.new.list_errors[TOOLS_INDEX].is_some() {
            return;
        }

        // A lock has no order. The tools that remain come first in both lists, so that a limit on
        // the list affects only added tools.
        let mut old_entries: Vec<_> = old_items.iter().collect();
        old_entries.sort_by_key(|(name, _)| !new_items.contains_key(*name));
        let mut new_entries: Vec<_> = new_items.iter().collect();
        new_entries.sort_by_key(|(name, _)| !old_items.contains_key(*name));
        let [old_tools, new_tools]: [Vec<Value>; 2] = [old_entries, new_entries].map(|entries| {
            let texts = entries.into_iter().map(|(_, text)| text);
            texts.map(|text| parse_canonical(text)).collect()
        });

        let old_snapshot = self.build_snapshot(&old_tools, self.pair.locked);
        let new_snapshot = self.build_snapshot(&new_tools, self.pair.current);
        let old_predictions = predict(profiles, &old_snapshot);
        let new_predictions = predict(profiles, &new_snapshot);
        for (old, new) in old_predictions.iter().zip(&new_predictions) {
            let old_losses = collect_losses(old, &old_snapshot, false);
            let known_losses = KnownLosses::new(&old_losses);
            for loss in collect_losses(new, &new_snapshot, false) {
                if is_confirmed_tool_loss(&loss) && !known_losses.covers(&loss) {
                    self.add_loss(loss, new_losses);
                }
            }
        }
    }

    /// A lock has no pages either, so both lists are divided as the current one is.
    fn build_snapshot<'a>(&'a self, tools: &'a [Value], revision: Revision) -> ServerSnapshot<'a> {
        let mut snapshot = ServerSnapshot::from_definitions(self.server_name, tools);
        snapshot.accepted_revisions = Some(vec![revision]);

        let page_indexes = &self.new.tool_page_indexes;
        for (tool_index, tool) in snapshot.tools.iter_mut().enumerate() {
            let page_index = page_indexes.get(tool_index).or(page_indexes.last());
            tool.page_index = page_index.copied().unwrap_or_default();
        }
        snapshot
    }

    fn add_loss(&self, loss: Loss<'_>, new_losses: &mut BTreeMap<LossKey, NewLoss>) {
        let key = LossKey {
            tool_name: loss.tool_name.unwrap_or_default().into(),
            check_id: loss.get_check_id(),
        };
        let new_loss = new_losses.entry(key).or_insert_with(|| NewLoss {
            path: convert_pointer(&loss.pointer),
            hosts: Vec::new(),
            revisions: Vec::new(),
        });

        if !new_loss.hosts.contains(&loss.host) {
            new_loss.hosts.push(loss.host);
        }
        if !new_loss.revisions.contains(&self.pair.current) {
            new_loss.revisions.push(self.pair.current);
        }
    }
}

/// The removal of a revision is a breaking change of its own.
fn is_confirmed_tool_loss(loss: &Loss<'_>) -> bool {
    loss.tool_name.is_some() && loss.host.is_confirmed()
}

/// What one host had already lost with the locked server.
struct KnownLosses<'a> {
    /// The most severe loss of each tool.
    effects_by_tool: HashMap<Option<&'a str>, LossKind>,
    had_lost_list: bool,
}

impl<'a> KnownLosses<'a> {
    fn new(losses: &[Loss<'a>]) -> Self {
        let mut effects_by_tool = HashMap::new();
        let mut had_lost_list = false;
        for loss in losses.iter().filter(|loss| loss.host.is_confirmed()) {
            let effect = loss.host.effect;
            let worst = effects_by_tool.entry(loss.tool_name).or_insert(effect);
            *worst = effect.min(*worst);
            had_lost_list |= effect == LossKind::DropsList;
        }
        Self {
            effects_by_tool,
            had_lost_list,
        }
    }

    fn covers(&self, loss: &Loss<'_>) -> bool {
        let known_effect = self.effects_by_tool.get(&loss.tool_name);
        self.had_lost_list || known_effect.is_some_and(|effect| *effect <= loss.host.effect)
    }
}

fn build_change((key, mut loss): (LossKey, NewLoss)) -> Change {
    loss.revisions.sort();
    let hosts = describe_affected_hosts(&loss.hosts);
    Change {
        severity: Severity::Breaking,
        subject: format!("tool {}", key.tool_name),
        path: loss.path,
        reason: format!("{hosts} ({})", key.check_id),
        revisions: loss.revisions,
    }
}

/// Converts a JSON pointer into a tool's definition to the form of the other changes' paths, such
/// as `inputSchema.filters[].limit`.
fn convert_pointer(pointer: &str) -> String {
    let mut path = String::new();
    let mut segments = pointer.split('/').skip(1).peekable();
    while let Some(segment) = segments.next() {
        let has_next = segments.peek().is_some();
        let name = match segment {
            "items" if has_next => {
                path.push_str("[]");
                continue;
            }
            "properties" => segments.next().unwrap_or(segment),
            _ => segment,
        };
        path = join_path(&path, &name.replace("~1", "/").replace("~0", "~"));
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_becomes_a_path_without_the_keyword_properties() {
        for (pointer, expected) in [
            ("", ""),
            ("/name", "name"),
            ("/inputSchema/properties", "inputSchema.properties"),
            ("/inputSchema/properties/a~1b", "inputSchema.a/b"),
            (
                "/inputSchema/properties/items/items/properties/properties/enum",
                "inputSchema.items[].properties.enum",
            ),
        ] {
            assert_eq!(convert_pointer(pointer), expected);
        }
    }
}
