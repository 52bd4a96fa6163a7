import { Refusal } from "./errors.ts";

const KiB = 1024;
const MiB = 1024 * KiB;
const GiB = 1024 * MiB;

/** Size limits. Input over one of them is refused at once, with a message that names the limit. */
export const LIMITS = {
  apiBodyBytes: MiB,
  skillBytes: 16 * MiB,
  skillFiles: 2000,
  credentialImportBytes: 16 * MiB,
  credentialsPerImport: 10_000,
  openApiBytes: 64 * MiB,
  jsonDepth: 64,
  secretBytes: 64 * KiB,
  gatedBodyBytes: 8 * MiB,
  inspectedBodyBytes: 64 * MiB,
  spooledBodyBytes: 2 * GiB,
  gatedValues: 50_000,
  toolNameLength: 256,
  mcpMessageBytes: 32 * MiB,
  transcriptBytes: 8 * MiB,
  modelReplyBytes: 64 * MiB,
  stepsPerQuestion: 30,
  callsPerQuestion: 300,
  bundleBytes: 64 * MiB,
  bundleItems: 100,
  pendingPerSession: 100,
  pendingPerAgent: 1000,
  agentPageDefault: 25,
  agentPageMax: 100,
  pageDefault: 50,
  pageMax: 1000,
} as const;

export function formatBytes(bytes: number): string {
  if (bytes >= GiB && bytes % GiB === 0) return `${bytes / GiB} GiB`;
  return bytes >= MiB ? `${Math.floor(bytes / MiB)} MiB` : `${Math.floor(bytes / KiB)} KiB`;
}

export const tooLarge = (source: string, maxBytes: number): Refusal =>
  new Refusal("too_large", `${source} is over the limit of ${formatBytes(maxBytes)}.`);
