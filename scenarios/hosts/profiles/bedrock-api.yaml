# What the Converse API does with definitions that a host passes on unchanged. The version is the date of the sources.
format: 1
id: bedrock-api
name: Amazon Bedrock API
version: 2027-01-09
kind: model-api

rules:
  - cause: long-name
    when: {name-over: 64}
    effect: rejects-request
    reason: Accepts a name of at most 64 characters.
    evidence: reports
    source: https://github.com/brave/brave-core/pull/38490
  - cause: empty-description
    when: {member: {at: /description, matches: ""}}
    effect: rejects-request
    reason: Rejects a description that is an empty string.
    evidence: reports
    source: https://github.com/anomalyco/opencode/pull/48582
  - cause: name-characters
    when: {name-not-matching: "^[A-Za-z0-9_-]+$"}
    effect: rejects-request
    reason: Accepts only letters, digits, `_` and `-` in a name.
    evidence: reports
    source: https://github.com/aws-samples/remote-swe-agents/pull/457
