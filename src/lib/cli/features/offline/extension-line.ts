import type { SubjectView } from "../../../protocol/api/proposals.ts";
import { approvalGive } from "../../../protocol/kinds/approvals.ts";

/**
 * An extended approval is not stored until it is signed, so its decision follows a line with the number
 * of times. That line is not signed, and need not be: any other number gives an effect with another hash.
 */
export function withExtensionLine({ effect }: SubjectView, signature: string): string {
  const extension = effect.kind === approvalGive.kind && approvalGive.becomes.parse(effect.becomes);
  return extension ? `extend ${extension.times}\n${signature}` : signature;
}

export function splitExtensionLine(carried: string): { signature: string; extend: number | undefined } {
  const [line = "", times] = /^extend (\d+)\n/.exec(carried) ?? [];
  return { signature: carried.slice(line.length), extend: times === undefined ? undefined : Number(times) };
}
