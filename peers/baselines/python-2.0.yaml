format: 1
failures:
  - check: prompts/unknown-name-code
    reason: &reason "The SDK's doing, but on the wire it is the same as an exception in the author's code. Release 2.4 fixes it."
  - {check: prompts/missing-argument-code, subject: greet, reason: *reason}
