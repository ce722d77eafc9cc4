//! Divides the corpus among servers, and predicts what a host does with one group of cases.
//!
//! One tool can make a host drop a whole list. So every server also lists a control tool, whose
//! absence shows that the list was lost, and a group that is expected to cause that is served alone.

use std::sync::Arc;

use mcproof_wire::{Revision, Transport};

use super::corpus::Case;
use super::observation::ServerBehaviour;
use crate::hosts::{HostPrediction, ListedTool, ObservedResult, Profile, ServerSnapshot, predict};

const GROUPS_PER_SERVER: usize = 30;
/// The page size of a server that paginates.
pub const PAGE_SIZE: usize = 2;
/// With the control tool, these fill three pages.
const PAGINATED_CASE_COUNT: usize = 4;

pub struct PlannedServer {
    pub behaviour: ServerBehaviour,
    pub groups: Vec<Vec<Case>>,
}

impl PlannedServer {
    fn new_ordinary(groups: &[Vec<Case>]) -> Self {
        Self {
            behaviour: ServerBehaviour::Ordinary,
            groups: groups.to_vec(),
        }
    }

    /// Divides the groups among at most `server_count` servers.
    pub fn split(&self, server_count: usize) -> impl Iterator<Item = Self> {
        let group_count = self.groups.len().div_ceil(server_count);
        self.groups.chunks(group_count).map(Self::new_ordinary)
    }
}

/// The names have one length, because a host's limit on a tool's name includes its server's.
pub fn format_server_name(index: usize) -> String {
    format!("s{index:02}")
}

pub fn build_control_case(server_name: &str) -> Case {
    Case::new_plain(format!("control_{server_name}"))
}

pub fn plan_servers(profile: &Arc<Profile>, cases: &[Case]) -> Vec<PlannedServer> {
    let groups = cases.chunk_by(|first, second| first.group == second.group);
    let (isolated_groups, shared_groups): (Vec<_>, Vec<_>) =
        groups.map(<[Case]>::to_vec).partition(|group| {
            let prediction = predict_group(profile, ServerBehaviour::Ordinary, group);
            prediction.find_list_loss().is_some()
        });

    let mut servers: Vec<_> = shared_groups
        .chunks(GROUPS_PER_SERVER)
        .chain(isolated_groups.chunks(1))
        .map(PlannedServer::new_ordinary)
        .collect();

    let paginated_cases =
        (0..PAGINATED_CASE_COUNT).map(|index| Case::new_plain(format!("paginated_{index}")));
    servers.push(PlannedServer {
        behaviour: ServerBehaviour::Paginates,
        groups: vec![paginated_cases.collect()],
    });
    servers.push(PlannedServer {
        behaviour: ServerBehaviour::ExitsOnDiscover,
        groups: vec![vec![Case::new_plain("exits_on_discover".into())]],
    });
    servers
}

/// Predicts a server that lists the control tool and then `cases`. The prediction's tools and
/// results are those of `cases`, in order.
pub fn predict_group<'p, 'c>(
    profile: &'p Arc<Profile>,
    behaviour: ServerBehaviour,
    cases: impl IntoIterator<Item = &'c Case>,
) -> HostPrediction<'p> {
    let server_name = format_server_name(0);
    let control_case = build_control_case(&server_name);
    let legacy_revisions = Revision::ALL
        .into_iter()
        .filter(|revision| *revision <= Revision::NEWEST_LEGACY);
    let mut snapshot = ServerSnapshot {
        transport: Some(Transport::Stdio),
        accepted_revisions: Some(legacy_revisions.collect()),
        exits_on_discover: Some(behaviour == ServerBehaviour::ExitsOnDiscover),
        ..ServerSnapshot::from_definitions(&server_name, [&control_case.tool])
    };

    for case in cases {
        let tool_index = snapshot.tools.len();
        let page_index = match behaviour {
            ServerBehaviour::Paginates => tool_index / PAGE_SIZE,
            _ => 0,
        };
        snapshot.tools.push(ListedTool {
            definition: &case.tool,
            page_index,
        });
        snapshot.results.push(ObservedResult {
            tool_index,
            result: &case.result,
            duration: None,
        });
    }

    let mut prediction = predict(std::slice::from_ref(profile), &snapshot).remove(0);
    prediction.tools.remove(0);
    prediction
}
