import { hashOf } from "../../protocol/canonical.ts";
import { Refusal } from "../../protocol/errors.ts";
import { compareSkills } from "../../skills/compare.ts";
import { parseSkill } from "../../skills/parse.ts";
import { type Answer, type Task, Thread } from "../core/thread.ts";
import { describeSource, formatOfSource } from "../gates/source.ts";

/** Work that can keep a thread for long, and that takes and gives plain data. */
const tasks = () => ({ parseSkill, compareSkills, formatOfSource, describeSource, hashOf });

export type Tasks = ReturnType<typeof tasks>;

/** For work outside the lock, which may take seconds. */
export const slowThread = new Thread<Tasks>();

export function perform<Name extends keyof Tasks>({
  name,
  given,
}: Task<Tasks, Name>): Answer<ReturnType<Tasks[Name]>> {
  try {
    return { value: Reflect.apply(tasks()[name], undefined, given) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { refusal: { code: error.code, message: error.message, details: error.details } };
  }
}
