# The experimental tasks of 2025-11-25.

- id: tasks/capability-shape
  title: Each member of the tasks capability is an object
  fix: Write each supported operation as {}.
  caught-by: [task-capability-is-boolean]
  shape: [TaskSupport.*, ServerTasks.*, ServerTaskRequests.*, ToolTasks.*]
  otherwise: the server does not offer `tasks`

- id: tasks/call-creates-a-task
  title: A task-augmented call returns a task
  fix: Return a CreateTaskResult.
  caught-by: [runs-tasks-inline]
  applies: &tasks {capability: tasks.requests.tools.call}
  steps:
    - call: "${task-tool.name}"
      arguments: "${task-tool.arguments}"
      params: {task: {ttl: 60000}}
      expect: {result: {task: {}}}

- id: tasks/starts-working
  title: A new task has the status working
  fix: Create the task in the status `working`.
  caught-by: [task-starts-completed]
  watch: {of: [tasks/call-creates-a-task], at: result.task.status, expect: working}

- id: tasks/ids-are-unique
  title: Each task has a new id
  fix: Generate a random id for each task.
  caught-by: [task-ids-repeat]
  applies: *tasks
  needs: [tasks/call-creates-a-task]
  steps:
    - &create
      call: "${task-tool.name}"
      arguments: "${task-tool.arguments}"
      params: {task: {}}
      capture: {task: /result/task/taskId}
    - {call: "${task-tool.name}", arguments: "${task-tool.arguments}", params: {task: {}}, expect: {result: {task: {taskId: {$not: "${task}"}}}}}

- id: tasks/required-tool-needs-a-task
  title: A tool that requires a task refuses a plain call with -32601
  fix: Answer the plain call with -32601.
  caught-by: [task-only-tool-runs-plainly]
  applies: *tasks
  steps:
    - {call: "${task-only-tool.name}", arguments: "${task-only-tool.arguments}", expect: {error: {code: -32601}}}

- id: tasks/ignored-when-undeclared
  title: A server without tasks runs a task-augmented call as an ordinary call
  fix: Ignore `task` in the params.
  caught-by: [refuses-undeclared-tasks]
  applies: {variables: [no-tasks]}
  steps:
    - {call: "${tool.name}", arguments: "${tool.arguments}", params: {task: {ttl: 60000}}, expect: {result: {content: {$type: array}}}}

- id: tasks/id-is-long
  title: Each task id is too long to guess
  fix: Use a random UUID.
  caught-by: [task-id-is-short]
  watch: {of: [tasks/call-creates-a-task], at: result.task.taskId, where: {$type: string}, expect: {$min-length: 16}}

- id: tasks/plain-tool-refuses-a-task
  title: A tool without task support refuses a task-augmented call with -32601
  fix: Check the tool's `taskSupport` first.
  caught-by: [plain-tool-ignores-task]
  applies: *tasks
  steps:
    - {call: "${plain-tool.name}", arguments: "${plain-tool.arguments}", params: {task: {}}, expect: {error: {code: -32601}}}

- id: tasks/shape
  title: Each task has all its fields
  fix: Set taskId, status, createdAt, lastUpdatedAt and ttl.
  caught-by: [task-lacks-ttl]
  shape: [Task.*, CreateTaskResult.*, ListTasksResult.*]
  otherwise: no task was seen

- id: tasks/timestamps
  title: The timestamps of a task are ISO 8601
  fix: Use the form 2025-11-25T10:30:00Z.
  caught-by: [task-time-is-informal]
  needs: [tasks/shape]
  watch:
    of: [tasks/call-creates-a-task]
    at: result.task
    expect: {createdAt: &time {$regex: "^[0-9]{4}-?[0-9]{2}-?[0-9]{2}T[0-9:.,]+(Z|[+-][0-9:]+)?$"}, lastUpdatedAt: *time}

- id: tasks/get
  title: tasks/get finds a new task by its taskId parameter only
  fix: Store the task before returning its id, and ignore related-task metadata here.
  caught-by: [get-nests-the-task]
  applies: *tasks
  needs: &creating [tasks/call-creates-a-task, tasks/ids-are-unique]
  steps:
    - *create
    - request: tasks/get
      params: {taskId: "${task}", _meta: {io.modelcontextprotocol/related-task: {taskId: "${missing}"}}}
      expect: {result: {taskId: "${task}"}}

- id: tasks/result
  title: tasks/result returns the result after the task has ended
  fix: Block until the task ends.
  caught-by: [result-does-not-wait]
  applies: *tasks
  needs: *creating
  steps:
    - *create
    - {request: tasks/result, params: &own {taskId: "${task}"}, expect: {answered: true}}
    - {request: tasks/get, params: *own, given: {result: {}}, expect: {result: {status: {$any: [completed, failed, cancelled]}}}}
  otherwise: the server deleted the task after its result was fetched

- id: tasks/result-names-its-task
  title: The result of tasks/result has related-task metadata
  fix: Add io.modelcontextprotocol/related-task to its `_meta`.
  caught-by: [result-lacks-related-task]
  watch:
    of: [tasks/result]
    where: {request: {method: tasks/result}, result: {}}
    expect: {result: {_meta: {io.modelcontextprotocol/related-task: {taskId: {$type: string}}}}}

- id: tasks/status-is-final
  title: An ended task keeps its status
  fix: Make the three terminal statuses final.
  caught-by: [cancelled-task-completes]
  rule: task-status-moves-forward
  otherwise: no task was seen

- id: tasks/listed
  title: tasks/list includes a task that tasks/get finds
  fix: List every task of the requestor.
  caught-by: [lists-no-tasks]
  applies: {capability: tasks.list}
  needs: *creating
  steps:
    - *create
    - request: tasks/list
      expect: &listed {result: {$any: [{tasks: {$contains: {taskId: "${task}"}}}, {nextCursor: {$type: string}}]}}
    - {request: tasks/result, params: *own}
    - {request: tasks/get, params: *own, given: {result: {}}}
    - {request: tasks/list, expect: *listed}
  otherwise: the server deleted the task after its result was fetched

- id: tasks/cancel
  title: A task has the status cancelled when tasks/cancel returns
  fix: Set the status before answering.
  caught-by: [cancel-leaves-it-working]
  applies: {capability: tasks.cancel}
  needs: *creating
  steps:
    - call: "${task-tool.name}"
      arguments: "${task-tool.arguments}"
      params: {task: {}, _meta: {progressToken: of-task}}
      capture: {task: /result/task/taskId}
    - {request: tasks/cancel, params: *own, expect: {$any: [{result: {status: cancelled}}, {error: {code: -32602}}]}}
    # Background work must not change the status later.
    - do: pause
    - {request: tasks/get, params: *own}

- id: tasks/progress-names-its-task
  title: Progress of a task has related-task metadata
  fix: Add io.modelcontextprotocol/related-task to its `_meta`.
  caught-by: [task-progress-is-untagged]
  rule: task-progress-is-tagged
  otherwise: &no-task no task was asked for progress

- id: tasks/progress-stops-at-the-end
  title: No progress follows the end of a task
  fix: Stop the work when the task is cancelled.
  caught-by: [task-progress-goes-on]
  rule: task-progress-stops
  otherwise: *no-task

- id: tasks/unknown-task
  title: An unknown task returns -32602
  fix: Use -32602 in tasks/get, tasks/result and tasks/cancel.
  caught-by: [unknown-task-is-internal-error]
  applies: *tasks
  steps:
    - {request: tasks/get, params: &unknown {taskId: "${missing}"}, expect: &invalid {error: {code: -32602}}}
    - {request: tasks/result, params: *unknown, expect: *invalid}

- id: tasks/cancel-unknown-task
  title: Cancelling an unknown task returns -32602
  fix: Look the task up first.
  caught-by: [cancel-of-unknown-is-internal-error]
  applies: {capability: tasks.cancel}
  needs: [tasks/unknown-task]
  steps:
    - {request: tasks/cancel, params: *unknown, expect: *invalid}

- id: tasks/cancel-ended-task
  title: Cancelling an ended task returns -32602
  fix: Refuse the cancellation, and do not change the status.
  caught-by: [late-cancel-is-internal-error]
  applies: {capability: tasks.cancel}
  needs: [tasks/call-creates-a-task, tasks/ids-are-unique, tasks/result]
  steps:
    - *create
    - {request: tasks/result, params: *own}
    - {request: tasks/cancel, params: *own, expect: *invalid}

- id: tasks/invalid-cursor
  title: An invalid cursor in tasks/list returns -32602
  fix: Refuse a cursor that the server did not issue.
  caught-by: [task-list-ignores-cursor]
  applies: {capability: tasks.list}
  steps:
    - {request: tasks/list, params: {cursor: "${missing}"}, expect: *invalid}

- id: tasks/state-has-no-related-task
  title: tasks/get has no related-task metadata
  fix: Leave the metadata out of that result.
  caught-by: [state-has-related-task]
  watch: {of: [tasks/get], where: {request: {method: tasks/get}}, forbid: {result: {_meta: {io.modelcontextprotocol/related-task: {}}}}}
