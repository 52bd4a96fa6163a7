/** For what may be gone or belong to another account: a process, a file, a folder. */
export function unlessFailing<Value>(attempt: () => Value): Value | undefined {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}
