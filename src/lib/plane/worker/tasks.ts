import { hashOf } from "../../base/canonical.ts";
import { Refusal } from "../../base/errors.ts";
import { compareSkills } from "../../skills/compare.ts";
import { parseSkill } from "../../skills/parse.ts";
import { inspectRead } from "../gates/inspect-read.ts";
import { describeSource, formatOfSource } from "../gates/source.ts";

/** The functions that can run in the worker thread. Each takes and returns plain data. */
export const TASKS = { parseSkill, compareSkills, formatOfSource, describeSource, inspectRead, hashOf };

export type TaskName = keyof typeof TASKS;
export type TaskArguments<Name extends TaskName> = Parameters<(typeof TASKS)[Name]>;
export type TaskResult<Name extends TaskName> = ReturnType<(typeof TASKS)[Name]>;

export interface Task {
  name: TaskName;
  args: unknown[];
}

/** A result or a refusal as plain data, so that it can cross from the worker. */
export type TaskReply = { value: unknown } | { refusal: Pick<Refusal, "code" | "message" | "details"> };

export const callTask = ({ name, args }: Task): unknown => Reflect.apply(TASKS[name], undefined, args);

export function replyTo(task: Task): TaskReply {
  try {
    return { value: callTask(task) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { refusal: { code: error.code, message: error.message, details: error.details } };
  }
}
