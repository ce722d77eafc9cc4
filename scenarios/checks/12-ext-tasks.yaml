# The Tasks extension. Most checks examine the exploration, which calls each read-only tool with the extension declared.

- id: ext-tasks/handle-is-marked
  title: A task handle has the resultType task
  fix: Set `resultType` to `task`.
  caught-by: [handle-says-complete]
  applies: &tasks {capability: extensions.io.modelcontextprotocol/tasks}
  watch:
    of: [call-extended]
    where: {result: {taskId: {$absent: false}, content: {$absent: true}}}
    expect: {result: {resultType: task}}
  otherwise: &no-task "no read-only tool returned a task; `safe: true` and `arguments` in a --hints file can make one do so"

- id: ext-tasks/shape
  title: Each task has all its fields, at the top level
  fix: Set taskId, status, createdAt, lastUpdatedAt and ttlMs, with no `task` around them.
  caught-by: [handle-has-old-ttl, task-error-is-text]
  applies: *tasks
  shape: [TaskState.*, TaskDetail.*, TaskError.*]
  otherwise: *no-task

- id: ext-tasks/timestamps
  title: The timestamps of a task are ISO 8601
  fix: Use the form 2026-07-28T10:30:00Z.
  caught-by: [handle-time-is-informal]
  applies: *tasks
  watch:
    of: [call-extended, task-get]
    at: result
    where: {taskId: &text {$type: string}, createdAt: *text, lastUpdatedAt: *text}
    expect: {createdAt: &time {$regex: "^[0-9]{4}-?[0-9]{2}-?[0-9]{2}T[0-9:.,]+(Z|[+-][0-9:]+)?$"}, lastUpdatedAt: *time}
  otherwise: *no-task

- id: ext-tasks/exists-at-once
  title: tasks/get finds a task as soon as its handle is returned
  fix: Store the task before returning its handle.
  caught-by: [task-is-stored-late]
  applies: *tasks
  rule: task-exists-at-once
  otherwise: *no-task

- id: ext-tasks/ids-are-unique
  title: Each task has a unique id
  fix: Generate a random id for each task.
  caught-by: [handles-share-an-id]
  applies: *tasks
  rule: task-ids-differ
  otherwise: *no-task

- id: ext-tasks/id-is-long
  title: Each task id is too long to guess
  fix: Use a random UUID.
  caught-by: [handle-id-is-short]
  applies: *tasks
  watch: {of: [call-extended], at: result, where: {resultType: task, taskId: *text}, expect: {taskId: {$min-length: 16}}}
  otherwise: *no-task

- id: ext-tasks/state-is-complete
  title: The result of tasks/get has the resultType complete
  fix: Use the resultType `task` only for the handle.
  caught-by: [state-says-task]
  applies: *tasks
  watch: {of: [task-get], at: result.resultType, expect: complete}
  otherwise: *no-task

- id: ext-tasks/status-has-its-detail
  title: A task has the result, error or input requests that its status requires
  fix: Put `result`, `error` or `inputRequests` into the task itself.
  caught-by: [completed-task-lacks-result, waiting-task-lacks-requests]
  applies: *tasks
  watch:
    of: [task-get]
    at: result
    forbid: &lacks-detail
      $any:
        - {status: completed, result: {$absent: true}}
        - {status: failed, error: {$absent: true}}
        - {status: input_required, inputRequests: {$absent: true}}
  otherwise: *no-task

- id: ext-tasks/status-is-final
  title: An ended task keeps its status
  fix: Ignore the cancellation of a task that has ended.
  caught-by: [ended-task-changes-status]
  applies: *tasks
  rule: task-status-moves-forward
  otherwise: *no-task

- id: ext-tasks/is-kept
  title: A running task is found until its ttlMs has passed
  fix: Keep the task until its `ttlMs` has passed.
  caught-by: [task-is-dropped-early]
  applies: *tasks
  rule: task-is-kept
  otherwise: no task had to be polled twice

- id: ext-tasks/tool-error-completes
  title: A task whose tool returns isError has the status completed
  fix: Use `failed` only for JSON-RPC errors.
  caught-by: [tool-error-fails-its-task]
  applies: *tasks
  rule: task-tool-error-completes
  otherwise: no task ended in an error of its tool

- id: ext-tasks/failure-is-explained
  title: A failed task has a statusMessage
  fix: Describe the failure in `statusMessage`.
  caught-by: [failed-task-says-nothing]
  applies: *tasks
  watch: {of: [task-get], at: result, where: {status: failed}, expect: {statusMessage: {$min-length: 1}}}
  otherwise: no task failed

- id: ext-tasks/update-is-acknowledged
  title: tasks/update returns an empty result
  fix: 'Answer with {"resultType": "complete"}, and report the state only in tasks/get.'
  caught-by: [update-returns-the-task]
  applies: *tasks
  watch:
    of: [task-update]
    must-answer: true
    # A server may refuse the generated input responses.
    where: {$not: {error: {code: -32602}}}
    expect: &empty {result: {resultType: complete, taskId: &none {$absent: true}, status: *none, task: *none}}
  otherwise: &no-input no task asked for input

- id: ext-tasks/keys-are-not-reused
  title: Each request for input in a task has a new key
  fix: Number the requests of each task.
  caught-by: [task-reuses-a-key]
  applies: *tasks
  rule: task-keys-are-not-reused
  otherwise: *no-input

- id: ext-tasks/ignores-stray-answers
  title: An input response that matches no open request is ignored
  fix: Ignore the response, and acknowledge the update.
  caught-by: [stray-answer-is-an-error]
  applies: *tasks
  watch: {of: [task-stray-update], expect: {refused: false}}
  otherwise: *no-input

- id: ext-tasks/cancel-is-acknowledged
  title: tasks/cancel returns an empty result
  fix: 'Answer with {"resultType": "complete"}, whether or not the work can be stopped.'
  caught-by: [cancel-returns-the-task]
  applies: *tasks
  connection: extended
  steps:
    - call: "${task-maker.name}"
      arguments: "${task-maker.arguments}"
      given: {result: {resultType: task, taskId: *text, status: {$any: [working, input_required]}}}
      capture: {task: /result/taskId}
    - {request: tasks/cancel, params: {taskId: "${task}"}, expect: *empty}
  otherwise: the tool returned no running task in this run

- id: ext-tasks/only-for-declaring-requests
  title: A request that does not declare the extension gets no task, though earlier ones did
  fix: Check the capabilities of each request.
  caught-by: [gives-any-client-a-task]
  applies: *tasks
  connection: extended
  steps:
    - call: "${task-maker.name}"
      arguments: "${task-maker.arguments}"
      params: {_meta: {io.modelcontextprotocol/clientCapabilities: {}}}
      expect: {$not: {result: {resultType: task}}}

- id: ext-tasks/only-for-tool-calls
  title: Only a tool call becomes a task
  fix: Answer every other request directly.
  caught-by: [read-becomes-a-task]
  applies: *tasks
  connection: extended
  steps:
    - {read: "${resource.uri}", optional: true, expect: &direct {$not: {result: {resultType: task}}}}
    - {prompt: "${prompt.name}", arguments: "${prompt.arguments}", optional: true, expect: *direct}

- id: ext-tasks/task-only-tool-says-so
  title: A tool that runs only as a task returns -32021 to a client without the extension
  fix: Name the extension in `data.requiredCapabilities.extensions`.
  caught-by: [task-only-tool-is-vague]
  applies: *tasks
  rule: task-only-tool-says-so
  otherwise: no read-only tool works only as a task

- id: ext-tasks/methods-need-the-extension
  title: tasks/get, tasks/update and tasks/cancel return -32021 without the extension
  fix: Check the request's capabilities before looking up the task.
  caught-by: [serves-tasks-to-any-client]
  applies: *tasks
  steps:
    - request: tasks/get
      params: &unknown {taskId: "${missing}"}
      expect: &undeclared {error: {code: -32021, data: {requiredCapabilities: {extensions: {io.modelcontextprotocol/tasks: {}}}}}}
    - {request: tasks/update, params: &no-answers {taskId: "${missing}", inputResponses: {}}, expect: *undeclared}
    - {request: tasks/cancel, params: *unknown, expect: *undeclared}

- id: ext-tasks/listening-needs-the-extension
  title: A subscription to tasks returns -32021 without the extension
  fix: Look for `taskIds` in the filter.
  caught-by: [ignores-task-subscriptions]
  applies: *tasks
  steps:
    - request: subscriptions/listen
      params: {notifications: {taskIds: ["${missing}"]}}
      wait: message
      given: {$not: {error: {code: -32601}}}
      expect: *undeclared
  otherwise: the server has no subscriptions

- id: ext-tasks/unknown-task
  title: tasks/get of an unknown task returns -32602
  fix: Use -32602, also for a task that has expired.
  caught-by: [unknown-handle-is-internal-error]
  applies: *tasks
  connection: extended
  steps:
    - {request: tasks/get, params: *unknown, expect: &invalid {error: {code: -32602}}}

- id: ext-tasks/change-of-unknown-task
  title: tasks/update and tasks/cancel of an unknown task return -32602
  fix: Look the task up first.
  caught-by: [cancels-any-handle]
  applies: *tasks
  connection: extended
  steps:
    - {request: tasks/update, params: *no-answers, expect: *invalid}
    - {request: tasks/cancel, params: *unknown, expect: *invalid}

- id: ext-tasks/name-header-is-checked
  title: An Mcp-Name that is not the taskId returns -32020
  fix: Compare the header with `params.taskId`.
  caught-by: [ignores-task-name-header]
  applies: *tasks
  connection: extended
  steps:
    - {request: tasks/get, params: *unknown, headers: {mcp-name: another-task}, expect: {error: {code: -32020}}}

- id: ext-tasks/notices-are-requested
  title: notifications/tasks is sent only for the tasks that its subscription names
  fix: Keep the `taskIds` of each subscription, and tag the notification with its id.
  caught-by: [notifies-of-any-task]
  applies: *tasks
  rule: task-notices-are-requested
  otherwise: *no-task

- id: ext-tasks/notices-hold-the-whole-task
  title: notifications/tasks contains the same data as tasks/get
  fix: Send the result, the error or the requests with the status.
  caught-by: [task-notice-lacks-detail]
  applies: *tasks
  watch: {each: notice, where: {method: notifications/tasks}, forbid: {params: *lacks-detail}}
  otherwise: the server sent no notification about a task
