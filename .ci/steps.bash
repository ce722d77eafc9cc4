# Named steps for .ci/run, each with a time limit and a log of its own, so that several can run at once.
# shellcheck shell=bash

# The run as a whole has 44 minutes. A step that is still running after this many seconds is stopped, and fails.
RUN_SECONDS=2660
PASSED_LINES=12
FAILED_LINES=200

logs=reports/out/logs
rm -rf "$logs"
mkdir -p "$logs"
declare -A running=()
failed=()

# `timeout` passes the signal on to all that its step has started.
trap 'kill "${running[@]}" 2>/dev/null || true; wait' EXIT
trap 'exit 130' INT TERM HUP

# start NAME COMMAND...: runs a step in the background.
start() {
  local name=$1 remaining_seconds=$((RUN_SECONDS - SECONDS))
  shift
  # shellcheck disable=SC2016
  timeout --verbose --kill-after 20 "$((remaining_seconds > 1 ? remaining_seconds : 1))" \
    bash -c 'TIMEFORMAT="%0R %0U %0S"; { time "$@" 2>&1; } 2>"$0"' "$logs/$name.time" "$@" >"$logs/$name.log" 2>&1 </dev/null &
  running[$name]=$!
}

# await NAME...: waits for steps, and shows the end of each one's log.
await() {
  local name
  for name; do await_one "$name"; done
}

await_one() {
  local name=$1 verdict=passed lines=$PASSED_LINES wall=0 user=0 system=0 code=0
  wait "${running[$name]}" || code=$?
  unset "running[$name]"
  if ((code != 0)); then
    verdict="FAILED ($code)" lines=$FAILED_LINES
    failed+=("$name")
  fi
  read -r wall user system < <(tail -n 1 "$logs/$name.time") || true
  printf '\n== %s: %s, at %d s\n' "$name" "$verdict" "$SECONDS"
  tail -n "$lines" "$logs/$name.log"
  printf '%-12s %6s %6s  %s\n' "$name" "$wall" "$((user + system))" "$verdict" >>"$logs/summary"
}

# step NAME COMMAND...: runs a step, and waits for it.
step() {
  start "$@"
  await "$1"
}

# need NAME: ends the run here if that step has failed.
need() {
  [[ " ${failed[*]} " != *" $1 "* ]] || finish
}

# Waits for the remaining steps, prints the time of each step, and exits.
finish() {
  await "${!running[@]}"
  printf '\n%-12s %6s %6s\n' step 'time s' 'cpu s'
  cat "$logs/summary"
  printf '\nThe run took %d s. The whole logs are in %s.\n' "$SECONDS" "$logs"
  ((${#failed[@]} == 0)) || { echo "FAILED: ${failed[*]}" && exit 1; }
  exit 0
}
