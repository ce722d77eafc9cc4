//! Runs the soak test of `examples/soak` with a small number of calls.

#[path = "../../examples/soak/soak/mod.rs"]
mod load;

use std::time::Duration;

use self::load::{Plan, Sizes};
use crate::support::*;

#[tokio::test]
async fn each_call_gets_exactly_its_own_response_while_servers_are_killed() {
    let sizes = Sizes {
        calls: 600,
        clients: 8,
        servers: 4,
        kill_every: Duration::from_millis(300),
    };
    let servers = [LEGACY, MODERN].map(|era| {
        [MCPROOF, "fixture", "--revision", era.as_str()]
            .map(String::from)
            .to_vec()
    });
    let outcome = load::run(&Plan {
        sizes,
        mcproof: MCPROOF.into(),
        servers,
    })
    .await
    .unwrap();
    assert_eq!(outcome.list_violations(), [""; 0], "{outcome}");
}
