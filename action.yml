name: mcproof
description: Check that a Model Context Protocol server conforms to the protocol
branding: {icon: check-circle, color: green}

inputs:
  command:
    description: What starts a stdio server. It is split into words at spaces outside quotes, and no shell sees it
  url:
    description: Or the URL of a running server
  config:
    description: Or an mcpServers file
  server:
    description: The entry of that file, if it has several
  transport:
    description: For a URL, streamable-http (the default) or sse
  headers:
    description: "Headers for a URL, one a line, such as Authorization: Bearer ${TOKEN}"
  env:
    description: Variables for the command, one a line, as NAME=VALUE, or as NAME to pass one on
  revisions:
    description: The revisions that the server must accept, one a line. By default, each one that it does accept
  only:
    description: Report only the checks that match these patterns, one a line
  skip:
    description: Leave out the checks that match these patterns, one a line
  call-tools:
    description: Tools to call though they are not read-only, one a line
  baseline:
    description: A file of known failures, which do not fail the job
  hints:
    description: A file of arguments and safe tools that discovery cannot find
  strict:
    description: Fail on SHOULDs and advice too
    default: "false"
  timeout:
    description: How long to wait for each response, such as 10s
  jobs:
    description: How many copies of the server, or sessions, may run at once
  working-directory:
    description: Where the command runs, and what paths are relative to

outputs:
  junit:
    description: The path of the JUnit report
    value: ${{ steps.check.outputs.junit }}
  reports:
    description: The directory with junit.xml, report.json, report.html and report.md
    value: ${{ steps.check.outputs.reports }}
  program:
    description: The path of mcproof, for later steps such as test and drift
    value: ${{ steps.check.outputs.program }}

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/run" identify'

    - id: cache
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.source.outputs.directory }}
        key: ${{ steps.source.outputs.key }}

    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/run" build'

    # Saved now and not at the end of the job, so that a server which fails does not cost a second build.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.source.outputs.directory }}
        key: ${{ steps.source.outputs.key }}

    - id: check
      shell: bash
      env:
        MCPROOF_INPUTS: ${{ toJSON(inputs) }}
      run: '"$GITHUB_ACTION_PATH/.github/action/run" check'
