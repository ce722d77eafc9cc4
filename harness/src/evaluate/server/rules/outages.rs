//! Rules about a server that stops serving ordinary requests.

use super::RuleTable;
use crate::evaluate::finding_collector::FindingCollector;
use crate::evaluate::traffic_index::TrafficIndex;
use crate::evaluate::verdict::Finding;
use crate::transcript::{Outage, OutageKind};

pub const RULES: RuleTable = &[
    ("second-session", check_second_session),
    ("keeps-serving", check_keeps_serving),
];

fn build_finding(outage: &Outage, expected: &str) -> Finding {
    Finding {
        expected: expected.into(),
        observed: outage.observed.clone(),
        traffic: outage.traffic.clone(),
        ..Finding::default()
    }
}

fn check_second_session(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(usize::from(traffic.cell.transcripts.len() > 1));
    for outage in traffic
        .cell
        .outages
        .iter()
        .filter(|outage| outage.kind == OutageKind::SecondSessionRefused)
    {
        collector.add_finding(build_finding(outage, "each client to get its own session"));
    }
}

fn check_keeps_serving(traffic: &TrafficIndex<'_>, collector: &mut FindingCollector) {
    collector.add_examined_count(1);
    for outage in traffic
        .cell
        .outages
        .iter()
        .filter(|outage| outage.kind != OutageKind::SecondSessionRefused)
    {
        collector.is_must_failure |= outage.kind != OutageKind::ConnectionBroken;
        collector.add_finding(build_finding(
            outage,
            "plain requests to succeed, as they did at the start",
        ));
    }
}
