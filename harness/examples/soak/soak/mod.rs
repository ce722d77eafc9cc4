//! The soak test: many clients call a gateway while its servers are killed, and its memory and
//! descriptors are sampled.

mod client;
mod outcome;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
use mcproof_wire::Revision;
use mcproof_wire::process::{ChildProcess, CommandSpec};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use self::client::Client;
pub use self::outcome::Outcome;
use self::outcome::{CallOutcome, Sample};

/// The timeout of every wait. Only a failure reaches it.
const TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const SAMPLE_COUNT: u64 = 100;
/// A client replaces its session after this many calls, so that a leak per session accumulates.
const CALLS_PER_SESSION: u64 = 100;
/// How long after a server is killed a failed call is attributed to that kill. A busy gateway
/// detects the exit late.
const KILL_GRACE_PERIOD: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, clap::Args)]
pub struct Sizes {
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u64).range(SAMPLE_COUNT..))]
    pub calls: u64,
    /// Half of the clients are stateless. The others have sessions, spread over the legacy
    /// revisions
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u64).range(1..=2000))]
    pub clients: u64,
    /// Half of the servers are stateless
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..=1000))]
    pub servers: u64,
    /// The interval between kills. The servers are killed in rotation
    #[arg(long, default_value = "2s", value_parser = humantime::parse_duration)]
    pub kill_every: Duration,
}

pub struct Plan {
    pub sizes: Sizes,
    pub mcproof: PathBuf,
    /// The commands of a legacy server and of a stateless server. Both must have the tool
    /// `echo {text}`.
    pub servers: [Vec<String>; 2],
}

struct Soak {
    sizes: Sizes,
    gateway_pid: u32,
    url: String,
    sent_count: Cell<u64>,
    /// When each server was last killed.
    last_kill_times: Vec<Cell<Option<Instant>>>,
    outcome: RefCell<Outcome>,
}

/// Runs the soak test. An error means that the test could not run, and not that the gateway failed
/// it.
pub async fn run(plan: &Plan) -> anyhow::Result<Outcome> {
    let directory = tempfile::tempdir()?;
    let build_entry = |server: u64| {
        let command = &plan.servers[server as usize % 2];
        (
            format!("s{server}"),
            json!({
                "command": command[0],
                "args": command[1..],
                "env": {"SOAKED": server.to_string()},
            }),
        )
    };
    let config = json!({"mcpServers": Value::from_iter((0..plan.sizes.servers).map(build_entry))});
    std::fs::write(directory.path().join("servers.json"), config.to_string())?;

    let (gateway, ..) = ChildProcess::spawn(&CommandSpec {
        program: plan.mcproof.to_string_lossy().into(),
        args: "gateway serve --config servers.json --state-dir state --no-model --http 0"
            .split(' ')
            .map(String::from)
            .collect(),
        cwd: Some(directory.path().into()),
        ..CommandSpec::default()
    })?;
    let url = wait_until(|| {
        Some(
            gateway
                .get_stderr_tail()
                .split_once("listening on ")?
                .1
                .split_once('\n')?
                .0
                .to_owned(),
        )
    })
    .await;

    let soak = Soak {
        sizes: plan.sizes,
        gateway_pid: gateway.id(),
        url: url.with_context(|| {
            format!("the gateway did not listen: {}", gateway.get_stderr_tail())
        })?,
        sent_count: Cell::new(0),
        last_kill_times: vec![Cell::new(None); plan.sizes.servers as usize],
        outcome: RefCell::new(Outcome::new(plan.sizes)),
    };

    let run_result = soak.run_clients().await;
    let leaked_processes = gateway
        .shutdown(Duration::ZERO)
        .await
        .leaked_processes
        .clone();
    run_result
        .with_context(|| format!("the gateway's log ends:\n{}", gateway.get_stderr_tail()))?;
    ensure!(
        leaked_processes.is_empty(),
        "the gateway left processes behind: {leaked_processes:?}"
    );
    Ok(soak.outcome.into_inner())
}

/// Calls `poll_value` until it returns `Some`. Returns `None` after [`TIMEOUT`].
async fn wait_until<T>(poll_value: impl Fn() -> Option<T>) -> Option<T> {
    let polling = async {
        loop {
            match poll_value() {
                Some(found) => return found,
                None => sleep(POLL_INTERVAL).await,
            }
        }
    };
    timeout(TIMEOUT, polling).await.ok()
}

impl Soak {
    async fn run_clients(&self) -> anyhow::Result<()> {
        let descriptor_count_before = self.call_every_server().await?;
        let started_at = Instant::now();
        tokio::select! {
            biased;
            stopped = self.kill_servers_in_turn() => stopped?,
            done = try_join_all((0..self.sizes.clients).map(|client_index| self.run_client(client_index))) => done.map(drop)?,
        }
        self.outcome.borrow_mut().elapsed = started_at.elapsed();

        // The gateway closes the sockets of disconnected clients asynchronously, so poll its
        // descriptor count.
        let mut descriptor_count_after = self.call_every_server().await?;
        let deadline = Instant::now() + TIMEOUT;
        while descriptor_count_after > descriptor_count_before && Instant::now() < deadline {
            sleep(POLL_INTERVAL).await;
            descriptor_count_after = self.call_every_server().await?;
        }

        self.outcome.borrow_mut().idle_descriptor_counts =
            [descriptor_count_before, descriptor_count_after];
        Ok(())
    }

    /// Calls each server once, and returns the gateway's descriptor count with all servers running
    /// and one client.
    async fn call_every_server(&self) -> anyhow::Result<u64> {
        let mut client = Client::connect(&self.url, Revision::NEWEST).await?;
        for server in 0..self.sizes.servers {
            // Retry once, because the first call may be how the gateway detects that the server was
            // killed.
            let mut call_outcome = client.call_echo(server, "up").await;
            if call_outcome == CallOutcome::ServerFailed {
                call_outcome = client.call_echo(server, "up").await;
            }
            ensure!(
                call_outcome == CallOutcome::Echoed,
                "the server s{server} does not answer: {call_outcome:?}"
            );
        }
        Ok(self.sample_resource_usage()?.descriptor_count)
    }

    async fn run_client(&self, client_index: u64) -> anyhow::Result<()> {
        let legacy_revisions: Vec<_> = Revision::ALL
            .into_iter()
            .filter(|revision| !revision.is_modern())
            .collect();
        let revision = if client_index % 2 == 1 {
            Revision::NEWEST
        } else {
            legacy_revisions[client_index as usize / 2 % legacy_revisions.len()]
        };

        while self.sent_count.get() < self.sizes.calls {
            let mut client = Client::connect(&self.url, revision).await?;
            for _ in 0..CALLS_PER_SESSION {
                let call_index = self.sent_count.get();
                if call_index == self.sizes.calls {
                    break;
                }
                self.sent_count.set(call_index + 1);
                if call_index.is_multiple_of(self.sizes.calls / SAMPLE_COUNT) {
                    self.outcome
                        .borrow_mut()
                        .samples
                        .push(self.sample_resource_usage()?);
                }

                let server = call_index % self.sizes.servers;
                let sent_at = Instant::now();
                let call_outcome = client
                    .call_echo(
                        server,
                        &format!("call {call_index} of client {client_index}"),
                    )
                    .await;
                let was_killed = self.last_kill_times[server as usize]
                    .get()
                    .is_some_and(|killed_at| killed_at + KILL_GRACE_PERIOD > sent_at);
                self.outcome.borrow_mut().record(match call_outcome {
                    CallOutcome::ServerFailed if !was_killed => {
                        CallOutcome::Failed(format!("s{server} had not been killed"))
                    }
                    call_outcome => call_outcome,
                });
            }
            self.outcome.borrow_mut().unmatched_message_count += client.close().await?;
        }
        Ok(())
    }

    /// Kills the servers in rotation. Returns only on an error.
    async fn kill_servers_in_turn(&self) -> anyhow::Result<()> {
        for server in (0..self.sizes.servers).cycle() {
            let pid = wait_until(|| self.find_server_pid(server)).await;
            let pid =
                pid.with_context(|| format!("the gateway has not started s{server} again"))?;

            self.last_kill_times[server as usize].set(Some(Instant::now()));
            let exit_status = std::process::Command::new("sh")
                .args(["-c", &format!("kill -s KILL {pid}")])
                .status()?;
            self.outcome.borrow_mut().kill_count += u64::from(exit_status.success());
            sleep(self.sizes.kill_every).await;
        }
        Ok(())
    }

    /// Returns the pid of a server. Only children of the gateway that this test started are
    /// considered.
    fn find_server_pid(&self, server: u64) -> Option<u32> {
        let read_proc_file = |pid: u32, file| {
            std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default()
        };
        let entries = std::fs::read_dir("/proc").ok()?.flatten();
        entries
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .filter(|pid| {
                parse_status_field(&read_proc_file(*pid, "status"), "PPid:")
                    == Some(self.gateway_pid.into())
            })
            .find(|pid| {
                read_proc_file(*pid, "environ")
                    .split('\0')
                    .any(|pair| pair == format!("SOAKED={server}"))
            })
    }

    fn sample_resource_usage(&self) -> anyhow::Result<Sample> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.gateway_pid))
            .context("it needs /proc")?;
        let descriptors =
            std::fs::read_dir(format!("/proc/{}/fd", self.gateway_pid))?.count() as u64;
        Ok(Sample {
            resident_kilobytes: parse_status_field(&status, "VmRSS:")
                .context("the gateway has ended")?,
            descriptor_count: descriptors,
        })
    }
}

fn parse_status_field(status: &str, name: &str) -> Option<u64> {
    status
        .split_once(name)?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}
