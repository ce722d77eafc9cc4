// Defines the globals that a script can use in addition to standard JavaScript.
// The file evaluates to the object through which the worker drives the script. The script has no reference to that object.
(() => {
  "use strict";
  // Calls beyond this count wait in `callQueue`, where they count towards the script's memory limit.
  const MAX_CALLS_IN_FLIGHT = 32;
  const MAX_SERVER_NAMES_IN_HINT = 30;

  const { parse: nativeParse, stringify, rawJSON } = JSON;
  const now = performance.now.bind(performance);

  const pendingCalls = new Map();
  const callQueue = [];
  const unhandledRejections = new Map();
  // Sorted by due time, with the earliest timer last.
  const timers = [];

  // The worker's native functions, `call` and `log`. `startScript` sets them.
  let host;
  // The JSON text of the script's final state, once it has returned or thrown.
  let finalState;
  let serverGlobals = [];
  let lastCallId = 0;
  let lastTimerId = 0;
  let inFlightCount = 0;

  // An integer that is too large for a number is parsed as a BigInt, and is serialized with all its digits.
  const reviveBigInt = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  const parse = (text, reviver) => nativeParse(text, reviver ?? (/\d{16}/.test(text) ? reviveBigInt : undefined));
  JSON.parse = parse;
  Object.defineProperty(BigInt.prototype, "toJSON", {
    value() { return rawJSON(String(this)); },
    writable: true,
    configurable: true,
  });

  // A replacer for the types that JSON.stringify would serialize as {}.
  function toSerializable(_, value) {
    if (typeof value !== "object") return value;
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    if (value instanceof Error) return { name: value.name, message: value.message, ...value };
    if (value instanceof Promise) throw new TypeError("a promise cannot be written as JSON; await it first");
    return value;
  }
  const serialize = (value) => stringify(value, toSerializable) ?? "null";

  // An MCP host rejects a whole result if one block is invalid, so an invalid block stays in the value.
  const isMediaBlock = (value) =>
    (value?.type === "image" || value?.type === "audio")
    && typeof value.mimeType === "string"
    && typeof value.data === "string"
    && value.data.length > 0
    && value.data.length % 4 === 0
    && !/[^A-Za-z0-9+/=]|=[^=]|===/.test(value.data);

  // Serializes the return value, and moves its image and audio blocks into `media`.
  // In the value, `attachment` replaces each block's data with its position in `media`, starting at 1.
  function serializeOutput(value, keepsMediaInline) {
    const media = [];
    // A tool may return the same data in `content` and in `structuredContent`.
    const positions = new Map();
    function extractMedia(key, item) {
      if (keepsMediaInline || !isMediaBlock(item)) return toSerializable(key, item);
      const { data, ...rest } = item;
      if (!positions.has(data)) positions.set(data, media.push({ type: item.type, data, mimeType: item.mimeType }));
      return { ...rest, attachment: positions.get(data) };
    }
    const text = stringify(value, extractMedia) ?? "null";
    return `{"value":${text},"media":${stringify(media)}}`;
  }

  // The engine has no Intl. It would ignore `timeZone`, `currency` or `numeric`, and return a wrong result.
  function rejectLocaleArguments(type, method, localeIndex = 0) {
    const original = type.prototype[method];
    type.prototype[method] = function (...args) {
      const [locales, options] = args.slice(localeIndex);
      const isDefaultLocale = [locales ?? []].flat().every((locale) => /^(en|en-US|default)$/i.test(locale));
      const ignored = isDefaultLocale ? Object.keys(options ?? {}).find((key) => options[key] !== undefined) : locales;
      if (ignored === undefined) return original.apply(this, args);
      const advice = type === Date ? ". toISOString and the getUTC methods give UTC" : "";
      throw new RangeError(`${method} cannot apply "${ignored}": scripts have no locale or time zone data${advice}`);
    };
  }

  for (const type of [Date, Number, BigInt, Array]) rejectLocaleArguments(type, "toLocaleString");
  for (const method of ["toLocaleDateString", "toLocaleTimeString"]) rejectLocaleArguments(Date, method);
  for (const method of ["toLocaleLowerCase", "toLocaleUpperCase"]) rejectLocaleArguments(String, method);
  rejectLocaleArguments(String, "localeCompare", 1);

  function formatValue(value) {
    try {
      const isData = typeof value === "object" && !(value instanceof Error || value instanceof RegExp);
      return (isData ? serialize(value) : String(value)).toWellFormed();
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  // Returns text to append to a ReferenceError, because an unresolved name is probably meant to be a server.
  function formatServerHint(error) {
    if (!(error instanceof ReferenceError)) return "";
    const [, name, state] = /^(\S+) is not (\w+)$/.exec(formatValue(error.message)) ?? [];
    if (state === "initialized" && serverGlobals.includes(name)) return ". A variable of the script hides that server";
    if (state !== "defined" || serverGlobals.length === 0) return "";

    const names = serverGlobals.slice(0, MAX_SERVER_NAMES_IN_HINT).join(", ");
    return `. The servers are ${names}${serverGlobals.length > MAX_SERVER_NAMES_IN_HINT ? " and more" : ""}`;
  }

  function failScript(error) {
    const isError = error instanceof Error;
    const message = stringify(isError ? formatValue(error) + formatServerHint(error) : `Uncaught ${formatValue(error)}`);
    finalState ??= `{"threw":{"message":${message},"stack":${stringify(isError ? formatValue(error.stack) : "")}}}`;
  }

  function sendQueuedCalls() {
    while (inFlightCount < MAX_CALLS_IN_FLIGHT && callQueue.length > 0) {
      host.call(...callQueue.shift());
      inFlightCount++;
    }
  }

  function enqueueCall(kind, args) {
    // Create the error now, so that its stack trace has the line of the call.
    const error = new Error();
    return new Promise((resolve, reject) => {
      callQueue.push([lastCallId + 1, kind, serialize(args)]);
      pendingCalls.set(++lastCallId, { resolve, reject, error });
      sendQueuedCalls();
    });
  }

  // `await` and JSON.stringify look up `then` and `toJSON` on any object, so those names are not tools.
  const createServerProxy = (server) => new Proxy({}, {
    get: (_, tool) => typeof tool !== "string" || tool === "then" || tool === "toJSON"
      ? undefined
      : (parameters) => enqueueCall("method", { tool: `${server}:${tool}`, parameters }),
  });

  // Inserts `timer` into `timers` by binary search, and returns its id.
  function scheduleTimer(timer) {
    timer.dueAt = now() + timer.delay;
    let low = 0;
    let high = timers.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (timers[middle].dueAt > timer.dueAt) low = middle + 1;
      else high = middle;
    }
    timers.splice(low, 0, timer);
    return timer.id;
  }

  const createTimerFunction = (repeats) => (callback, delay, ...args) => {
    if (typeof callback !== "function") throw new TypeError("a timer needs a function");
    const id = ++lastTimerId;
    const clampedDelay = Math.min(Math.max(Number(delay) || 0, 0), 2 ** 31);
    return scheduleTimer({ id, delay: clampedDelay, callback, args, repeats });
  };

  function clearTimer(id) {
    const index = timers.findIndex((timer) => timer.id === id);
    if (index >= 0) timers.splice(index, 1);
  }

  const createLogger = (...prefix) => (...values) => host.log([...prefix, ...values.map(formatValue)].join(" "));

  Object.assign(globalThis, {
    servers: Object.create(null),
    find: (query = {}) => enqueueCall("find", typeof query === "string" ? { description: query } : query),
    run: (tool, parameters) => enqueueCall("run", typeof tool === "string" ? { tool, parameters } : tool),
    console: {
      log: createLogger(),
      info: createLogger(),
      debug: createLogger(),
      warn: createLogger("warning:"),
      error: createLogger("error:"),
    },
    setTimeout: createTimerFunction(false),
    setInterval: createTimerFunction(true),
    clearTimeout: clearTimer,
    clearInterval: clearTimer,
  });

  return {
    // `serverNames` is the JSON text of a list of pairs: a server's name, and that name as an identifier.
    startScript(body, serverNames, keepsMediaInline, call, log) {
      host = { call, log };

      // An identifier that two servers share maps to undefined, and does not become a global.
      const aliases = new Map();
      for (const [name, alias] of nativeParse(serverNames)) {
        servers[name] = createServerProxy(name);
        if (!(name in globalThis)) globalThis[name] = servers[name];
        aliases.set(alias, aliases.has(alias) ? undefined : servers[name]);
      }
      for (const [alias, tools] of aliases) {
        if (tools && !(alias in globalThis)) globalThis[alias] = tools;
      }
      serverGlobals = [...aliases.keys()];

      (async () => {
        try {
          const output = serializeOutput(await body(), keepsMediaInline);
          finalState ??= `{"returned":${output}}`;
        } catch (error) {
          failScript(error);
        }
      })();
    },

    // `text` is the JSON text of the call's result, or of its JSON-RPC error if `isResult` is false.
    settleCall(id, isResult, text) {
      const { resolve, reject, error } = pendingCalls.get(id);
      pendingCalls.delete(id);
      inFlightCount--;
      try {
        if (isResult) resolve(parse(text));
        else reject(Object.assign(error, parse(text)));
      } catch (parseError) {
        reject(Object.assign(error, { message: `the result cannot be read: ${parseError.message}` }));
      }
      sendQueuedCalls();
    },

    runNextTimer() {
      const timer = timers.pop();
      if (timer.repeats) scheduleTimer(timer);
      try {
        // Call through a variable, so that the callback does not get `timer` as `this`.
        const { callback } = timer;
        const outcome = callback(...timer.args);
        if (outcome instanceof Promise) outcome.catch(failScript);
      } catch (error) {
        failScript(error);
      }
    },

    trackRejection(promise, reason, isHandled) {
      if (isHandled) unhandledRejections.delete(promise);
      else unhandledRejections.set(promise, reason);
    },

    getQueueLength: () => callQueue.length,

    // Returns the JSON text of a `ScriptState`.
    getState() {
      if (finalState) {
        unhandledRejections.forEach((reason) => host.log(`warning: nothing awaited this failure: ${formatValue(reason)}`));
        return finalState;
      }
      const nextTimerDelay = timers.length ? Math.max(0, Math.ceil(timers.at(-1).dueAt - now())) : null;
      return `{"waiting":${nextTimerDelay}}`;
    },
  };
})()
