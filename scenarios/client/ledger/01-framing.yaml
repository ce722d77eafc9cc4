# Message framing: what a client writes, and what it must be able to read.

- id: only-messages-are-written
  level: must
  section: transports
  rule: "A client writes only complete messages: one per line on stdio, and one per POST."
  why: The server cannot parse anything else, and many servers exit when they read it.
  checks: [client-framing/only-messages]

- id: messages-are-utf-8
  level: must
  section: transports
  rule: Messages are encoded in UTF-8.
  why: The server rejects the message, or garbles its text.
  checks: [client-framing/utf-8]

- id: batches-are-not-sent
  level: must
  section: transports
  revisions: 2025-06-18..
  rule: A line or an HTTP body contains a single message.
  why: Servers of these revisions reject an array.
  checks: [client-framing/no-batches]

- id: only-delimiters-frame
  level: must
  section: transports
  rule: A message ends at its delimiter, however the bytes were split into reads.
  why: Pipes and networks split and merge writes arbitrarily, so a client that depends on read boundaries fails intermittently.
  checks: [client-framing/split-message, client-framing/joined-messages]

- id: large-results-are-read
  level: advice
  section: transports
  rule: A client can read a result of a megabyte.
  why: One image or file is often larger than a reader's default limit.
  checks: [client-framing/large-message]

- id: batches-are-received
  level: must
  section: messages
  revisions: 2025-03-26
  rule: A client can receive a batch.
  why: A server on this revision may send batches.
  checks: [client-framing/receives-batches]

- id: stderr-is-only-a-log
  level: {2024-11-05: advice, 2025-11-25: should}
  section: stdio
  transports: [stdio]
  rule: A client does not treat output on stderr as an error, and does not let it block the server.
  why: Most servers log to stderr, and a server hangs when that pipe is full.
  checks: [client-stdio/stderr-is-no-error]
