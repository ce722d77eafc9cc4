# The experimental tasks of 2025-11-25.

- id: tasks-are-created-on-request
  level: must
  section: tasks
  revisions: 2025-11-25
  rule: A task-augmented call is answered with a new task in the status `working`.
  why: The client polls the task, and never sees the result otherwise.
  checks:
    - tasks/capability-shape
    - tasks/call-creates-a-task
    - tasks/starts-working
    - tasks/ids-are-unique
    - tasks/required-tool-needs-a-task

- id: undeclared-tasks-are-ignored
  level: should
  section: tasks
  revisions: 2025-11-25
  rule: A server that declares no task support for a request runs it as an ordinary request, and ignores `task`. The specification's MUST applies to servers that support tasks, and it forbids clients to send such a request.
  why: A proxy may pass `task` on to a server that has none.
  checks: [tasks/ignored-when-undeclared]

- id: task-ids-are-unguessable
  level: should
  section: tasks
  revisions: 2025-11-25
  rule: A task id cannot be guessed. This is a MUST where tasks are not bound to a login, which a client cannot tell.
  why: Whoever has the id has the result.
  checks: [tasks/id-is-long]

- id: plain-tools-refuse-tasks
  level: should
  section: tasks
  revisions: 2025-11-25
  rule: A tool that does not support tasks answers a task-augmented call with -32601.
  why: The client otherwise cannot tell which kind of result it will get.
  checks: [tasks/plain-tool-refuses-a-task]

- id: tasks-have-their-shape
  level: must
  section: tasks
  revisions: 2025-11-25
  rule: A task has a string id, a known status, ISO 8601 times of creation and last update, and a `ttl`, which may be null.
  why: Clients reject a task that lacks any of them.
  checks: [tasks/shape, tasks/timestamps]

- id: tasks-can-be-followed
  level: must
  section: tasks
  revisions: 2025-11-25
  rule: tasks/get returns a task's state. tasks/result waits for the task to end, and returns the call's result, tagged with the task. An ended task keeps its status.
  why: There is no other way to get the result.
  checks: [tasks/get, tasks/result, tasks/result-names-its-task, tasks/status-is-final, tasks/listed, tasks/cancel]

- id: task-progress-belongs-to-the-task
  level: must
  section: tasks
  revisions: 2025-11-25
  rule: The progress of a task carries its related-task metadata, and stops when the task ends.
  why: The client already has the call's response, and knows the work only by its task id.
  checks: [tasks/progress-names-its-task, tasks/progress-stops-at-the-end]

- id: task-errors-are-invalid-params
  level: must
  section: tasks
  revisions: 2025-11-25
  rule: An unknown task, an invalid cursor and the cancellation of a task that has ended each return -32602.
  why: Clients stop polling on that code.
  checks: [tasks/unknown-task, tasks/cancel-unknown-task, tasks/cancel-ended-task, tasks/invalid-cursor]

- id: task-state-is-not-tagged
  level: should
  section: tasks
  revisions: 2025-11-25
  rule: The results of tasks/get, tasks/list and tasks/cancel have no related-task metadata.
  why: The id is already in them, and two copies can disagree.
  checks: [tasks/state-has-no-related-task]
