// Preload for a program that has no option for its address: a bare port is bound on loopback, not on every interface.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  if (typeof port !== "number" || typeof rest[0] === "string") throw new Error("expected listen(port[, callback])");
  return listen.call(this, port, "127.0.0.1", ...rest);
};
