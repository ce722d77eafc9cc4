# Each fault in every revision in which its check applies. The release matrix runs only the newest revision.
format: 1
targets:
  - name: fault
    faults: every-revision
    skip: [host/slow-start, host/slow-call, host/unsupported-keyword]
    timeout: 2s

  # These faults need the default timeout, and take about half a minute each.
  - name: slow-fault
    faults: one
    only: [host/slow-start, host/slow-call]
