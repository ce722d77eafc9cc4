# What the API does with definitions that a host passes on unchanged. The version is the date of the sources.
format: 1
id: anthropic-api
name: Anthropic API
version: 2027-01-09
kind: model-api

rules:
  - include: anthropic-api
