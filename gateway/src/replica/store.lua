-- The operations that replicas run on the store. Each runs atomically, and leases use only the store's clock.
--
-- | Key, after the prefix | Value                                                                                 |
-- |-----------------------|---------------------------------------------------------------------------------------|
-- | key                   | A digest of the sealing key. It exists while any replica runs                         |
-- | lease:NAME            | Exists while the replica NAME renews it                                               |
-- | doubt:NAME            | Exists for one lease after NAME reconnects. NAME then treats no replica as stopped    |
-- | mail:NAME             | A stream of messages for NAME                                                         |
-- | task:ID               | A hash: `record`, `runner`, `sequence`, `open`, and `lost` if its runner has stopped  |
-- | tasks                 | The task ids, sorted by expiry, so that they can be counted                           |

local prefix = KEYS[1]
local replica_name = ARGV[1]
local lease_ms = tonumber(ARGV[2])
local key_digest = ARGV[3]

local MAX_MAILBOX_LENGTH = 10000
local MAILBOX_TTL_MS = 3600000
local MAX_TASK_TTL_MS = 86400000

local operations = {}

-- Returns true if the calling replica has missed renewals of its own lease.
local function is_renewal_overdue()
  return redis.call('PTTL', prefix .. 'lease:' .. replica_name) < lease_ms / 2
end

-- Returns true if the replica `name` has stopped. An outage expires every lease, so a replica that was disconnected
-- gives the others one lease duration to reconnect.
local function has_stopped(name)
  local key_count = redis.call('EXISTS', prefix .. 'lease:' .. name, prefix .. 'doubt:' .. replica_name)
  return key_count == 0 and not is_renewal_overdue()
end

local function append_to_mailbox(name, kind, content)
  redis.call('XADD', prefix .. 'mail:' .. name, '*', kind, content)
  redis.call('PEXPIRE', prefix .. 'mail:' .. name, MAILBOX_TTL_MS)
end

function operations.renew(is_first)
  if (redis.call('GET', prefix .. 'key') or key_digest) ~= key_digest then
    return redis.error_reply('OTHERKEY the scope has another sealing key')
  end
  redis.call('SET', prefix .. 'key', key_digest, 'PX', lease_ms)

  if is_first ~= '1' and is_renewal_overdue() then
    redis.call('SET', prefix .. 'doubt:' .. replica_name, 1, 'PX', lease_ms)
  end
  return redis.call('SET', prefix .. 'lease:' .. replica_name, 1, 'PX', lease_ms)
end

function operations.release()
  return redis.call('DEL', prefix .. 'lease:' .. replica_name)
end

-- Stores a task's record. A write that timed out may still arrive after a later one, so `sequence` orders them.
function operations.write(id, sequence, record, is_open, ttl_ms)
  local task_key = prefix .. 'task:' .. id
  local is_lost, stored_sequence = unpack(redis.call('HMGET', task_key, 'lost', 'sequence'))
  if not is_lost and tonumber(stored_sequence or -1) < tonumber(sequence) then
    redis.call('HSET', task_key, 'record', record, 'runner', replica_name, 'sequence', sequence, 'open', is_open)
    redis.call('PEXPIRE', task_key, ttl_ms)
  end
  return 1
end

-- Stores a new task, or returns 0 if `max_tasks` are stored. The arguments from `id` on are those of `write`.
function operations.create(max_tasks, now, expiry, id, ...)
  local renewal = operations.renew()
  if renewal.err then
    return renewal
  end

  local index_key = prefix .. 'tasks'
  redis.call('ZREMRANGEBYSCORE', index_key, 0, now)
  if not redis.call('ZSCORE', index_key, id) and redis.call('ZCARD', index_key) >= tonumber(max_tasks) then
    return 0
  end
  redis.call('ZADD', index_key, expiry, id)
  redis.call('PEXPIRE', index_key, MAX_TASK_TTL_MS)
  return operations.write(id, ...)
end

-- Returns a task's record, and whether the task is lost. The first read after its runner has stopped marks an
-- unfinished task as lost permanently, and notifies the runner in case it resumes.
function operations.read(id)
  local task_key = prefix .. 'task:' .. id
  local record, runner, is_open, is_lost = unpack(redis.call('HMGET', task_key, 'record', 'runner', 'open', 'lost'))
  if is_open == '1' and not is_lost and has_stopped(runner) then
    is_lost = redis.call('HSET', task_key, 'lost', 1)
    append_to_mailbox(runner, 'lost', id)
  end
  return record and { record, is_lost and 1 or 0 }
end

-- Sends an encrypted message to the replica `name`, or returns 0 if that replica has stopped.
function operations.post(name, message)
  if has_stopped(name) then
    return 0
  end
  if redis.call('XLEN', prefix .. 'mail:' .. name) >= MAX_MAILBOX_LENGTH then
    return redis.error_reply('FULL ' .. MAX_MAILBOX_LENGTH .. ' messages already wait for that replica')
  end
  append_to_mailbox(name, 'sealed', message)
  return 1
end

return operations[ARGV[4]](unpack(ARGV, 5))
