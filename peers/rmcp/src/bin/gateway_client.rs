//! A find, a run and an elicitation through the gateway, on rmcp. In the stateless era, also a task
//! and a skill.
//!
//! Usage: `gateway_client REVISION COMMAND...`, with the fixture behind the gateway as `fixture`,
//! and a local skill named `greeting`.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ClientConfig, ElicitRequestParams, ElicitResult,
    ElicitationAction, GetSkillRequestParams, GetTaskParams, ProtocolVersion,
    ReadResourceRequestParams, SkillResources, TASKS_EXTENSION_ID, TaskPayload, UpdateTaskParams,
};
use rmcp::serde_json::{Value, from_str, from_value, json, to_value};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RequestContext};
use rmcp::transport::TokioChildProcess;
use rmcp::{ClientHandler, ErrorData, Peer, RoleClient};

type AnyResult<T> = Result<T, Box<dyn std::error::Error>>;

struct Handler {
    version: ProtocolVersion,
    supports_tasks: bool,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.protocol_version = self.version.clone();
        config.capabilities.elicitation = Some(Default::default());
        if self.supports_tasks {
            config.capabilities.extensions = from_value(json!({TASKS_EXTENSION_ID: {}})).ok();
        }
        config
    }

    async fn create_elicitation(
        &self,
        _request: ElicitRequestParams,
        _context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        Ok(ElicitResult::new(ElicitationAction::Accept).with_content(json!({"name": "Ada"})))
    }
}

/// Runs a tool that asks for a name as a task, and returns its result.
async fn run_task(gateway: &Peer<RoleClient>) -> AnyResult<Value> {
    let request = CallToolRequestParams::new("run")
        .with_arguments(from_value(json!({"tool": "fixture:ask-name"}))?);
    let CallToolResponse::Task(handle) = gateway.call_tool_once(request).await? else {
        return Err("no task".into());
    };
    let id = handle.task.task_id;
    loop {
        let polled = gateway.get_task(GetTaskParams::new(&id)).await?.task;
        match polled.payload {
            TaskPayload::Working => {}
            TaskPayload::InputRequired { input_requests } => {
                let answer = json!({"action": "accept", "content": {"name": "Ada"}});
                let answers = input_requests
                    .into_keys()
                    .map(|key| (key, answer.clone()))
                    .collect();
                gateway
                    .update_task(UpdateTaskParams::new(&id, answers))
                    .await?;
            }
            TaskPayload::Completed { result } => return Ok(to_value(result)?),
            other => return Err(format!("the task ended as {other:?}").into()),
        }
        tokio::time::sleep(std::time::Duration::from_millis(
            polled.task.poll_interval_ms.unwrap_or(100),
        ))
        .await;
    }
}

/// Finds the skill, and verifies its text against its manifest.
async fn read_skill(gateway: &Peer<RoleClient>) -> AnyResult<()> {
    let listed = gateway
        .list_all_skills()
        .await?
        .into_iter()
        .find(|skill| skill.name() == "greeting");
    let skill = gateway
        .get_skill(GetSkillRequestParams::new(listed.ok_or("no skill")?.uri))
        .await?
        .skill;
    skill.validate()?;
    let SkillResources::Files(files) = &skill.resources else {
        return Err("no manifest".into());
    };
    let read = to_value(
        gateway
            .read_resource(ReadResourceRequestParams::new(&skill.uri))
            .await?,
    )?;
    let text = read["contents"][0]["text"].as_str().ok_or("no text")?;
    Ok(files
        .iter()
        .find(|file| file.uri == skill.uri)
        .ok_or("no SKILL.md")?
        .verify(text.as_bytes())?)
}

fn assert_name_was_elicited(result: &Value) -> AnyResult<()> {
    let answer: Value = from_str(result["content"][0]["text"].as_str().ok_or("no text")?)?;
    assert_eq!(answer["content"], json!({"name": "Ada"}));
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> AnyResult<()> {
    let command_line: Vec<_> = std::env::args().skip(1).collect();
    let [revision, program, arguments @ ..] = &command_line[..] else {
        return Err("give a revision and a command".into());
    };
    let version: ProtocolVersion = from_value(json!(revision))?;
    let lifecycle = match revision.as_str() {
        "2026-07-28" => ClientLifecycleMode::Discover {
            preferred_versions: vec![version.clone()],
        },
        _ => ClientLifecycleMode::Initialize,
    };
    let connect = async |supports_tasks| -> AnyResult<_> {
        let mut command = tokio::process::Command::new(program);
        command.args(arguments);
        let handler = Handler {
            version: version.clone(),
            supports_tasks,
        };
        Ok(handler
            .serve_with_lifecycle(TokioChildProcess::new(command)?, lifecycle.clone())
            .await?)
    };
    let client = connect(false).await?;
    assert_eq!(
        client.peer_info().ok_or("no handshake")?.protocol_version,
        version
    );

    let call = async |name: &'static str, arguments: Value| -> AnyResult<Value> {
        let request = CallToolRequestParams::new(name).with_arguments(from_value(arguments)?);
        Ok(to_value(client.call_tool(request).await?)?)
    };
    let found = call("find", json!({"description": "add two numbers"})).await?;
    let tool = &found["structuredContent"]["tools"][0]["name"];
    let sum = call(
        "run",
        json!({"tool": tool, "parameters": {"a": 1.5, "b": 2}}),
    )
    .await?;
    assert_eq!(sum["structuredContent"], json!({"sum": 3.5}));
    assert_name_was_elicited(&call("run", json!({"tool": "fixture:ask-name"})).await?)?;
    client.cancel().await?;

    if lifecycle != ClientLifecycleMode::Initialize {
        let client = connect(true).await?;
        assert_name_was_elicited(&run_task(&client).await?)?;
        read_skill(&client).await?;
        client.cancel().await?;
    }
    Ok(())
}
