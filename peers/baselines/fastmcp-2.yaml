format: 1
failures:
  - {check: http/foreign-origin-is-refused, transports: [streamable-http], reason: "The author can add middleware that checks the Origin header."}
  - {check: meta/key-names, subject: add, reason: &reason "`include_fastmcp_meta=False` leaves the key `_fastmcp` out."}
  - {check: meta/key-names, subject: greet, reason: *reason}
  - {check: meta/key-names, subject: "peer://motto", reason: *reason}
  - {check: meta/key-names, subject: "users://{user}", reason: *reason}
