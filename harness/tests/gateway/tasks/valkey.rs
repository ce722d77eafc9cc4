//! Runs the task tests on the file store and on a Valkey store, and starts the Valkey server.

use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::process::{Child, Command};

use super::*;

pub const PASSWORD: &str = "pass/word@of-the-store";
pub const SEALING_KEY: &str = "a sealing key that only these tests use";

/// Defines two tests for each function: one with the file store, and one with Valkey.
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {
        mod in_files {
            $(#[tokio::test]
            async fn $test() {
                super::$test(&super::TestStore(None)).await;
            })*
        }
        mod in_valkey {
            $(#[tokio::test]
            #[ignore = "needs valkey-server; run .ci/replicas"]
            async fn $test() {
                super::$test(&super::TestStore(Some(super::Valkey::start().await))).await;
            })*
        }
    };
}
pub(super) use on_both_stores;

/// `None` selects the file store.
pub struct TestStore(pub Option<Valkey>);

impl TestStore {
    pub fn create_fixture(&self, servers: Value) -> GatewayFixture {
        self.create_fixture_with_settings(servers, json!({}))
    }

    /// Creates a configuration whose tasks are not shared with any other configuration.
    pub fn create_fixture_with_settings(&self, servers: Value, settings: Value) -> GatewayFixture {
        GatewayFixture::with_settings(servers, self.add_store_settings(settings))
    }

    pub fn add_store_settings(&self, mut settings: Value) -> Value {
        static SCOPES: AtomicUsize = AtomicUsize::new(0);
        if let Some(valkey) = &self.0 {
            settings["store"] = valkey.build_url().into();
            settings["sealingKey"] = SEALING_KEY.into();
            settings["storeScope"] = SCOPES.fetch_add(1, Ordering::Relaxed).into();
        }
        settings
    }
}

pub fn find_free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// A Valkey server on loopback, with a password, and with the persistence that docs/replicas.md
/// recommends.
#[cfg_attr(
    windows,
    allow(dead_code, reason = "only the tests of signals stop and start it")
)]
pub struct Valkey {
    pub fixture: GatewayFixture,
    pub port: u16,
    pub process: Child,
}

impl Valkey {
    pub async fn start() -> Self {
        Self::start_in(GatewayFixture::empty(), &[]).await
    }

    /// Tries several ports, because another process may take a free port first.
    pub async fn start_in(fixture: GatewayFixture, extra_arguments: &[&str]) -> Self {
        for port in std::iter::repeat_with(find_free_port).take(5) {
            if let Some(process) = Self::spawn_process(&fixture, port, extra_arguments).await {
                return Self {
                    fixture,
                    port,
                    process,
                };
            }
        }
        panic!(
            "valkey-server does not start: {:?}",
            std::fs::read_to_string(fixture.get_path("log"))
        );
    }

    /// Returns `None` if the server exits at startup. `PORT` in an argument is replaced with
    /// `port`.
    pub async fn spawn_process(
        fixture: &GatewayFixture,
        port: u16,
        extra_arguments: &[&str],
    ) -> Option<Child> {
        fixture.write_file("log", "");
        let base_arguments = [
            "--bind",
            "127.0.0.1",
            "--port",
            "PORT",
            "--requirepass",
            PASSWORD,
            "--logfile",
            "log",
        ];
        let persistence_arguments = [
            "--appendonly",
            "yes",
            "--appendfsync",
            "always",
            "--maxmemory-policy",
            "noeviction",
        ];
        let mut command = Command::new("valkey-server");
        command.args(
            base_arguments
                .iter()
                .chain(&persistence_arguments)
                .chain(extra_arguments)
                .map(|argument| argument.replace("PORT", &port.to_string())),
        );
        command
            .current_dir(fixture.get_path(""))
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let mut process = command
            .spawn()
            .expect("valkey-server is not on PATH; run .ci/replicas");
        let check_startup = async || {
            let is_ready = std::fs::read_to_string(fixture.get_path("log"))
                .unwrap()
                .contains("Ready to accept connections");
            (is_ready || process.try_wait().unwrap().is_some()).then_some(is_ready)
        };
        wait_until("valkey-server", check_startup)
            .await
            .then_some(process)
    }

    pub fn build_url(&self) -> String {
        format!(
            "redis://:{}@127.0.0.1:{}",
            PASSWORD.replace('/', "%2F").replace('@', "%40"),
            self.port
        )
    }
}
