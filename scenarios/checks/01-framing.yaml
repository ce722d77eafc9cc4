# Framing and encoding.

- id: stdio/only-messages-on-stdout
  title: Every line on stdout is a message
  fix: Send logs and banners to stderr, and look for dependencies that print. `npm start` prints unless it has `--silent`. A message is strict JSON, with no NaN, and has `jsonrpc`.
  caught-by: [prints-a-banner, dependency-logs-to-stdout, logs-between-responses, frames-as-lsp@legacy]
  rule: only-messages

- id: stdio/one-line-for-each-message
  title: No message is spread over several lines
  fix: Serialize without indentation.
  caught-by: [pretty-prints]
  rule: one-line-each

- id: stdio/messages-end-with-newline
  title: Every message ends with a newline
  fix: Write a line feed after each message, and flush.
  caught-by: [omits-the-newline@legacy]
  rule: terminated

- id: stdio/reads-a-split-message
  title: A message that arrives in several reads is reassembled
  fix: Buffer bytes until a newline, and decode only whole lines.
  caught-by: [trusts-each-read, decodes-each-read]
  steps:
    - {do: send-in-pieces, expect: {succeeded: true, echoes-id: true}}

- id: stdio/reads-joined-messages
  title: Two messages in one read are both answered
  fix: Loop over every complete line in the buffer.
  caught-by: [reads-one-request-at-a-time]
  steps:
    - {do: send-two-at-once, expect: {answered: true}}

- id: encoding/output-is-utf-8
  title: Everything that the server sends is valid UTF-8
  fix: Set the encoding of the output to UTF-8, whatever the system's code page.
  caught-by: [writes-latin-1]
  rule: utf-8

- id: encoding/text-survives-a-round-trip
  title: Text that a tool echoes keeps its non-ASCII characters
  fix: Read and write as UTF-8, whatever the system's code page.
  caught-by: [garbles-accents]
  rule: accents-survive
  otherwise: no read-only tool echoes its text

- id: encoding/accepts-escapes
  title: A request written with \u escapes is understood
  fix: Use a JSON parser, and do not match on the raw text.
  caught-by: [rejects-escapes]
  steps:
    - raw: '{"jsonrpc":"2.0","\u0069d":"escaped-\u00e9\ud83d\ude00","method":"${probe}","params":${params}}'
      wait: reply
      expect: {id: escaped-é😀, succeeded: true}

- id: encoding/accepts-spacing-and-order
  title: A request with extra whitespace and reordered members is understood
  fix: Use a JSON parser, and do not match on the raw text.
  caught-by: [needs-compact-json, rejects-trailing-space]
  steps:
    - raw: " { \"params\" : ${params} ,\t\"method\" : \"${probe}\" , \"id\" : \"spaced\" , \"jsonrpc\" : \"2.0\" }"
      wait: reply
      expect: {succeeded: true}
    - raw: '{"jsonrpc":"2.0","id":"trailing-space","method":"${probe}","params":${params}} '
      wait: reply
      expect: {succeeded: true}
      fix: Accept a trailing space after the message. JSON allows whitespace after a value.

- id: stdio/accepts-crlf
  title: A line that ends in CR LF is understood
  fix: Treat the carriage return as whitespace.
  caught-by: [rejects-crlf]
  applies: {transports: [stdio]}
  steps:
    - raw: "{\"jsonrpc\":\"2.0\",\"id\":\"crlf\",\"method\":\"${probe}\",\"params\":${params}}\r"
      wait: reply
      expect: {succeeded: true}

- id: jsonrpc/survives-invalid-json
  title: The server keeps serving after text that is not JSON
  fix: Catch the parse error, answer it, and read the next message.
  caught-by: [exits-on-bad-json]
  connection: disruptive
  steps:
    - {raw: this is not JSON, expect: {succeeded: false}}

- id: jsonrpc/survives-truncated-message
  title: The server keeps serving after a truncated message
  fix: Parse each line separately, and never join it to the next.
  caught-by: [exits-on-truncated-json]
  needs: [jsonrpc/survives-invalid-json]
  connection: disruptive
  steps:
    - {raw: '{"jsonrpc":"2.0","id":7,"method":', expect: {succeeded: false}}

- id: stdio/survives-blank-line
  title: The server keeps serving after an empty line
  fix: Skip empty lines, and do not treat them as the end of input.
  caught-by: [exits-on-blank-line]
  applies: {transports: [stdio]}
  needs: [jsonrpc/survives-invalid-json]
  connection: disruptive
  steps:
    - {raw: "", expect: {succeeded: false}}

- id: encoding/survives-invalid-utf-8
  title: The server keeps serving after bytes that are not UTF-8
  fix: Catch the decoding error for that one message.
  caught-by: [exits-on-bad-utf-8]
  needs: [jsonrpc/survives-invalid-json]
  connection: disruptive
  steps:
    - {do: send-invalid-utf8, expect: {}}

- id: jsonrpc/survives-non-object
  title: The server keeps serving after JSON that is not an object
  fix: Check that the parsed value is an object before reading its members.
  caught-by: [exits-on-non-object]
  needs: [jsonrpc/survives-invalid-json]
  connection: disruptive
  steps:
    - {raw: "42", expect: {succeeded: false}}
    - {raw: "null", expect: {succeeded: false}}

- id: jsonrpc/survives-invalid-request
  title: The server keeps serving after a request whose method is not a string
  fix: Validate the envelope before dispatching on it.
  caught-by: [exits-on-invalid-request]
  needs: [jsonrpc/survives-invalid-json]
  connection: disruptive
  steps:
    - send: {jsonrpc: "2.0", id: numeric-method, method: 7, params: "${params}"}
      expect: {succeeded: false}

- id: jsonrpc/survives-missing-method
  title: The server keeps serving after a message that has only an id
  fix: Validate the envelope before dispatching on it.
  caught-by: [exits-without-method]
  needs: [jsonrpc/survives-invalid-request]
  connection: disruptive
  steps:
    - send: {jsonrpc: "2.0", id: no-method}
      expect: {succeeded: false}

- id: jsonrpc/survives-unstructured-params
  title: The server keeps serving after params that are not an object
  fix: Check the type of params before reading from it.
  caught-by: [exits-on-text-params]
  needs: [jsonrpc/survives-invalid-json]
  connection: disruptive
  steps:
    - send: {jsonrpc: "2.0", id: text-params, method: tools/call, params: text}
      expect: {succeeded: false}
    - send: {jsonrpc: "2.0", id: list-params, method: tools/call, params: []}
      expect: {succeeded: false}

- id: jsonrpc/survives-batch
  title: The server keeps serving after a batch, in a revision without batches
  fix: Answer an array with -32600, and read the next message.
  caught-by: [exits-on-batch]
  needs: [jsonrpc/survives-invalid-json]
  applies: {revisions: 2025-06-18..}
  connection: disruptive
  steps:
    - send: [{jsonrpc: "2.0", id: lone-batch, method: "${probe}", params: "${params}"}]
      expect: {}

- id: jsonrpc/survives-stray-response
  title: The server keeps serving after a response that matches no request
  fix: Ignore a response whose id matches no pending request.
  caught-by: [exits-on-stray-response]
  applies: {revisions: legacy}
  connection: disruptive
  steps:
    - send: {jsonrpc: "2.0", id: never-asked, result: {}}
      expect: {succeeded: false}
    - send: {jsonrpc: "2.0", id: never-asked-either, error: {code: -32601, message: Method not found}}
      expect: {succeeded: false}

- id: jsonrpc/response-is-not-answered
  title: A response that matches no request is not answered
  fix: Detect a response by its `result` or `error` member, and ignore it if its id matches no pending request.
  caught-by: [answers-stray-results, answers-stray-errors]
  applies: {revisions: legacy}
  needs: [jsonrpc/survives-stray-response]
  watch:
    of: [jsonrpc/survives-stray-response]
    expect: {$any: [{echoes-id: false}, {http: {status: {$min: 400}}}]}

- id: stdio/only-newline-ends-a-message
  title: Unicode's other line breaks do not end a message
  fix: Split the input only at line feeds. Python's `splitlines` and Java's `Scanner` also split at U+0085, U+2028 and U+2029.
  caught-by: [splits-at-unicode-breaks]
  needs: [jsonrpc/survives-invalid-json, stdio/reads-a-split-message, encoding/output-is-utf-8]
  connection: disruptive
  steps:
    - {request: "${probe}", params: {_meta: {com.example/note: one line}}, given: {succeeded: true}}
    - {request: "${probe}", params: {_meta: {com.example/note: "a\u0085b\u2028c\u2029d"}}, expect: {succeeded: true}}
  otherwise: the server refuses a `_meta` key that it does not know

- id: jsonrpc/answers-large-request
  title: A request of 256 KiB is answered or refused
  fix: Raise the line reader's limit, and return an error for a line that exceeds it.
  caught-by: [exits-over-64-kb]
  connection: disruptive
  steps:
    - {do: send-large-request, expect: {}}

- id: stdio/long-line-is-one-message
  title: A line of 256 KiB is not read as several messages
  fix: Read up to the newline. If the line exceeds a limit, skip the rest of it and send one error.
  caught-by: [cuts-long-lines]
  needs: [jsonrpc/answers-large-request]
  rule: long-line-is-whole
  otherwise: the long line got no response

- id: jsonrpc/invalid-json-is-answered
  title: Text that is not JSON returns an error
  fix: Answer with -32700 and a null id.
  caught-by: [ignores-bad-json]
  watch: {of: [jsonrpc/survives-invalid-json], expect: {refused: true}}

- id: jsonrpc/parse-error-code
  title: The error for invalid JSON has the code -32700
  fix: Use -32700 when parsing fails.
  caught-by: [wrong-parse-error-code]
  watch: {of: [jsonrpc/survives-invalid-json], at: error.code, expect: -32700}
  otherwise: the server sent no JSON-RPC error for it

- id: jsonrpc/invalid-request-is-answered
  title: A request whose method is not a string returns an error
  fix: Answer with -32600.
  caught-by: [ignores-invalid-request]
  needs: [jsonrpc/invalid-json-is-answered]
  watch: {of: [jsonrpc/survives-invalid-request], expect: {refused: true}}

- id: jsonrpc/invalid-request-code
  title: The error for an invalid request has the code -32600
  fix: Use -32600 for JSON that is not a valid request.
  caught-by: [wrong-invalid-request-code]
  watch: {of: [jsonrpc/survives-invalid-request], at: error.code, expect: -32600}
  otherwise: the server sent no JSON-RPC error for it

- id: jsonrpc/parse-error-has-no-id
  title: The error for invalid JSON has no id
  fix: Set the id to null.
  caught-by: [parse-error-has-id-zero]
  applies: {transports: [stdio, sse]}
  watch:
    each: message
    where: {error: {code: -32700}}
    expect: {id: {$any: [{$absent: true}, {$type: ["null", string]}, 7, {$min: 1000}]}}
  otherwise: the server sent no parse error
