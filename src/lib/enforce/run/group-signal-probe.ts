import { spawn } from "node:child_process";

function startProbe() {
  const child = spawn("/bin/sh", ["-c", "ulimit -c 0; exec cat"], {
    stdio: ["pipe", "pipe", "ignore"],
    env: { PATH: process.env.PATH },
  });
  const died = new Promise<false>((resolve) => {
    for (const event of ["exit", "error"]) child.on(event, () => resolve(false));
  });
  child.stdin.on("error", () => {});
  const echoes = () => {
    const echoed = new Promise<true>((resolve) => child.stdout.once("data", () => resolve(true)));
    child.stdin.write("\n");
    return Promise.race([echoed, died]);
  };
  return { echoes, stop: () => void child.stdin.end() };
}

/**
 * Tells a signal from the keyboard, which the whole process group gets, from one sent to this process alone.
 * Node does not say who sent one, so a `cat` waits in the group: if it still echoes, it was not signalled.
 */
export class GroupSignalProbe {
  #current = startProbe();
  #isStopped = false;

  async missedSignal(): Promise<boolean> {
    const probe = this.#current;
    if (await probe.echoes()) return true;
    if (probe === this.#current && !this.#isStopped) this.#current = startProbe();
    return false;
  }

  stop(): void {
    this.#isStopped = true;
    this.#current.stop();
  }
}
