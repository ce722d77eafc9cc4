# Message framing: what a client writes, and what it must be able to read.

- id: client-framing/only-messages
  title: Each line or HTTP body is one complete JSON message
  fix: Write logs to stderr or a file, and serialize messages without line breaks.
  caught-by: [writes-a-banner, writes-a-banner@streamable-http]
  watch: {each: frame, expect: {json: {$type: [object, array]}, is-whole: true}}

- id: client-framing/utf-8
  title: Messages are UTF-8
  fix: Set the stream's encoding to UTF-8 explicitly, instead of relying on the locale.
  caught-by: [writes-latin-1]
  watch: {each: frame, expect: {is-utf8: true}}

- id: client-framing/no-batches
  title: No batch is sent
  fix: Send each message separately.
  caught-by: [sends-a-batch]
  watch: {each: frame, forbid: {json: {$type: array}}}

- id: client-framing/split-message
  title: A message split across several reads is reassembled
  fix: Buffer bytes up to the end of the message, and only then decode them.
  caught-by: [decodes-each-read]
  serve:
    steps:
      - {reply: {result: {content: [{type: text, text: "${multibyte}"}]}}, written: split}
      - {await: report, expect: {text: "${multibyte}"}}

- id: client-framing/joined-messages
  title: Two messages in one read are both handled
  fix: Handle every complete message in the buffer before reading again.
  caught-by: [one-message-per-read]
  otherwise: the client did not request progress
  serve:
    steps:
      - {await: cue, given: {params: {_meta: {progressToken: {$absent: false}}}}}
      - {reply: {}, written: joined}
      - {await: report, expect: {text: done}}

- id: client-framing/large-message
  title: A result of 1 MiB is read completely
  fix: Raise the limit on a line or an event, which is often 64 KiB by default.
  caught-by: [limits-lines]
  serve:
    steps:
      - reply: {result: {content: [{type: text, text: first}, {type: text, text: "${large}"}]}}
      - {await: report, expect: {text: first}}

- id: client-framing/receives-batches
  title: The requests in a batch are answered
  fix: Accept an array of messages wherever one message may come.
  caught-by: [rejects-batches]
  serve:
    steps:
      - send: [{jsonrpc: "2.0", id: batch-1, method: ping}, {jsonrpc: "2.0", id: batch-2, method: ping}]
      - {await: response, expect: {id: {$any: [batch-1, batch-2]}, result: {}}}
      - {await: response, expect: {id: {$any: [batch-1, batch-2]}, result: {}}}

- id: client-stdio/stderr-is-no-error
  title: A call succeeds while the server writes heavily to stderr
  fix: Keep reading the server's stderr, or do not pipe it. Do not treat its output as an error.
  caught-by: [fears-stderr]
  connection: own
  serve:
    steps:
      - do: log
      - reply: {}
      - {await: report, expect: {text: done}}
