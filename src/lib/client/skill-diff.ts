import { Refusal } from "../base/errors.ts";
import { isSkillLocation, readSkillFolder } from "../files/skill-folder.ts";
import { compareSkills } from "../skills/compare.ts";
import { parseSkill } from "../skills/parse.ts";
import type { SkillFiles } from "../skills/skill.ts";
import type { ApiClient } from "./api-client.ts";

interface Versions {
  from?: number | undefined;
  to?: number | undefined;
}

const withParsedSkill = (files: SkillFiles) => ({ files, skill: parseSkill(files) });

/**
 * Compares a folder with its published skill, or two published versions. In the result, a null `from` means
 * unpublished and a null `to` means the folder.
 */
export async function diffSkill(api: ApiClient, subject: string, { from, to }: Versions) {
  const published = (name: string, version: number | undefined) =>
    api.call("GET /v1/skills/{name}", { params: { name }, query: { version } });
  const local = to === undefined && isSkillLocation(subject);
  const after = local ? { files: readSkillFolder(subject), version: null } : await published(subject, to);
  const next = withParsedSkill(after.files);
  const { name } = next.skill;
  const earlier = from ?? (after.version === null ? undefined : after.version - 1);
  const isUnpublished = (error: unknown) =>
    from === undefined && error instanceof Refusal && error.code === "not_found";
  const before =
    earlier === 0
      ? null
      : await published(name, earlier).catch((error) =>
          isUnpublished(error) ? null : Promise.reject(error),
        );
  return {
    name,
    from: before?.version ?? null,
    to: after.version,
    ...compareSkills(before && withParsedSkill(before.files), next),
  };
}
