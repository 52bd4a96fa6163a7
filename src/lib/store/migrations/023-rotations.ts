import type { Migration } from "./migration.ts";

export const rotations: Migration = {
  number: 23,
  statements: () => [
    // A revocation wipes the seals that proposals hold, and must not walk every subject to find them.
    "create index subjects_rotating on subjects (level) where kind = 'credential.rotate'",
  ],
};
