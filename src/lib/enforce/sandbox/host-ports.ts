import { existsSync, readFileSync } from "node:fs";

/** Hexadecimal for the addresses that loopback reaches: 127.0.0.1, ::1 and "any". State 0A is listening. */
const LISTENING = /^ *\d+: (?:0100007F|0{24}01000000|0+):([0-9A-F]{4}) \S+ 0A /gm;

/** The TCP ports on which this machine's loopback has a server. */
export function hostLoopbackPorts(): number[] {
  const tables = ["/proc/net/tcp", "/proc/net/tcp6"]
    .filter((file) => existsSync(file))
    .map((file) => readFileSync(file, "latin1"));
  return [
    ...new Set(
      tables
        .join("")
        .matchAll(LISTENING)
        .map(([, port = ""]) => Number.parseInt(port, 16)),
    ),
  ];
}
