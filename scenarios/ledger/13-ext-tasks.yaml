# The Tasks extension. Its requirements apply to a server that declares it.

- id: handles-name-a-stored-task
  level: must
  section: ext-tasks-creation
  revisions: modern
  rule: A task handle has the `resultType` `task` and all the fields of a task, and is sent only once tasks/get would find that task.
  why: The handle is the client's only reference to the call.
  checks:
    - ext-tasks/handle-is-marked
    - ext-tasks/shape
    - ext-tasks/timestamps
    - ext-tasks/exists-at-once
    - ext-tasks/ids-are-unique

- id: handles-go-only-where-expected
  level: must
  section: ext-tasks-negotiation
  revisions: modern
  rule: Only a tool call that itself declares the extension becomes a task. If it cannot be served otherwise, it returns -32021, which names the extension.
  why: Any other client treats a handle as an invalid result.
  checks:
    - ext-tasks/only-for-declaring-requests
    - ext-tasks/only-for-tool-calls
    - ext-tasks/task-only-tool-says-so

- id: handles-are-unguessable
  level: should
  section: ext-tasks-security
  revisions: modern
  rule: A task id cannot be guessed. The specification says MUST, but a client sees only how long the id is.
  why: The id may be all that guards the result.
  checks: [ext-tasks/id-is-long]

- id: polling-gives-the-whole-task
  level: must
  section: ext-tasks-polling
  revisions: modern
  rule: tasks/get returns a complete result with the status, and with the result, the error or the open requests that go with it.
  why: There is no other way to get the outcome.
  checks:
    - ext-tasks/state-is-complete
    - ext-tasks/status-has-its-detail

- id: terminal-status-is-final
  level: should
  section: ext-tasks-status
  revisions: modern
  rule: A task that has ended keeps its status. The extension's state diagram shows this, and its text has no MUST for it.
  why: Clients stop polling at the first terminal status.
  checks: [ext-tasks/status-is-final]

- id: tasks-last-their-time
  level: should
  section: ext-tasks-polling
  revisions: modern
  rule: A task can be polled until its `ttlMs` has passed. The specification implies this, by letting a server delete it afterwards.
  why: The client otherwise loses work that it was told to wait for.
  checks: [ext-tasks/is-kept]

- id: failed-is-for-protocol-errors
  level: must
  section: ext-tasks-errors
  revisions: modern
  rule: A task whose tool returns `isError` is `completed`, and never `failed`.
  why: The model should see the tool's error, and can act on it.
  checks: [ext-tasks/tool-error-completes]

- id: failed-tasks-say-why
  level: should
  section: ext-tasks-errors
  revisions: modern
  rule: A failed task has a `statusMessage`.
  why: Hosts show it to the user.
  checks: [ext-tasks/failure-is-explained]

- id: task-input-has-lasting-keys
  level: must
  section: ext-tasks-updates
  revisions: modern
  rule: A key of `inputRequests` identifies one request for the lifetime of a task, and tasks/update is acknowledged with an empty result.
  why: Clients answer each key once, so a second request under it is never answered.
  checks: [ext-tasks/update-is-acknowledged, ext-tasks/keys-are-not-reused]

- id: stray-task-answers-are-ignored
  level: should
  section: ext-tasks-updates
  revisions: modern
  rule: An input response whose key is not open is ignored.
  why: A client may repeat an update, or answer a request that has just been withdrawn.
  checks: [ext-tasks/ignores-stray-answers]

- id: task-cancellation-is-acknowledged
  level: must
  section: ext-tasks-cancellation
  revisions: modern
  rule: tasks/cancel is acknowledged with an empty result, whether or not the work stops.
  why: The client may forget the task at once.
  checks: [ext-tasks/cancel-is-acknowledged]

- id: task-requests-have-their-errors
  level: must
  section: ext-tasks-errors
  revisions: modern
  rule: A request about tasks that does not declare the extension returns -32021, and tasks/get of an unknown task returns -32602.
  why: Clients learn what to declare from the first, and stop polling on the second.
  checks:
    - ext-tasks/methods-need-the-extension
    - ext-tasks/listening-needs-the-extension
    - ext-tasks/unknown-task

- id: changes-to-unknown-tasks-are-refused
  level: should
  section: ext-tasks-errors
  revisions: modern
  rule: tasks/update and tasks/cancel of an unknown task return -32602.
  why: An acknowledgement would hide that the task has gone.
  checks: [ext-tasks/change-of-unknown-task]

- id: task-headers-are-validated
  level: should
  section: ext-tasks-headers
  revisions: modern
  transports: [streamable-http]
  rule: "A server refuses an `Mcp-Name` that is not the `taskId`, as it does for any mirrored header. The extension's MUST binds only the client, which sets the header."
  why: A proxy routes by the header, while the server acts on the body.
  checks: [ext-tasks/name-header-is-checked]

- id: task-notifications-are-whole
  level: must
  section: ext-tasks-notifications
  revisions: modern
  rule: notifications/tasks is sent on a subscription that names the task, and contains the whole task.
  why: A client that listens need not poll.
  checks: [ext-tasks/notices-are-requested, ext-tasks/notices-hold-the-whole-task]

- id: task-requests-are-authorized
  level: must
  section: ext-tasks-security
  revisions: modern
  rule: Each request about a task is authenticated and authorized.
  unobservable: It requires the logins of two users, and a rule for who may see what.

- id: rounds-come-before-the-task
  level: should
  section: ext-tasks-creation
  revisions: modern
  rule: Rounds of input on the call itself end before its task is created.
  unobservable: A client cannot tell when the work began.
