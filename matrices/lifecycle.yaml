# The checks of startup, negotiation, cancellation and shutdown. The fixture must pass them, and each of their faults
# must fail them in every revision.
format: 1
targets:
  - name: fixture
    fixture: [--with, slow]
    only: &checks [lifecycle/*, versioning/*, discovery/*, cancellation/*, shutdown/*]
    strict: true

  - {name: fault, faults: every-revision, only: *checks, timeout: 2s}
