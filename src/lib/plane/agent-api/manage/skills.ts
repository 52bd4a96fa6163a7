import { Refusal } from "../../../base/errors.ts";
import { iso } from "../../../base/time.ts";
import { manageApi } from "../../../protocol/api/manage.ts";
import { annotate, annotationOf } from "../../../skills/annotate.ts";
import { pageOfList } from "../../../store/lookup.ts";
import { publish } from "../../features/skills/publish.ts";
import { listSkills, showSkill, skillNamed, versionOf } from "../../features/skills/skills.ts";
import { managementCallers, manageRoutesOf } from "./callers.ts";
import { proposeAsAgent } from "./serving.ts";

const route = manageRoutesOf(manageApi);

export const manageSkillRoutes = [
  route("GET /v1/manage/skills", managementCallers, (tx, { caller, query }) =>
    listSkills(tx, caller.workspace, query),
  ),

  route("GET /v1/manage/skills/{name}", managementCallers, async (tx, { caller, params, query }) => {
    const skill = await showSkill(tx, caller.workspace, params.name, query.version);
    if (query.file === undefined) return skill;
    const found = Object.entries(skill.files).filter(([file]) => file === query.file);
    if (found.length > 0) return { ...skill, files: Object.fromEntries(found) };
    throw new Refusal("not_found", `Skill ${skill.name} has no such file. Its operations name their files.`);
  }),

  route("GET /v1/manage/skills/{name}/versions", managementCallers, async (tx, { caller, params, query }) => {
    const { workspace_id, name, version: latest } = await skillNamed(tx, caller.workspace, params.name);
    const rows = await tx.db
      .selectFrom("skill_versions")
      .select(["version", "published_at"])
      .where(({ and }) => and({ workspace_id, name }))
      .where("version", "<", Math.min(Number.parseInt(query.cursor ?? "", 10) || latest + 1, latest + 1))
      .orderBy("version", "desc")
      .limit(query.limit)
      .execute();
    const oldest = rows.at(-1)?.version ?? 1;
    return {
      items: rows.map(({ version, published_at }) => ({ version, published_at: iso(published_at) })),
      next: oldest > 1 ? String(oldest) : null,
    };
  }),

  route(
    "GET /v1/manage/skills/{name}/operations",
    managementCallers,
    async (tx, { caller, params, query }) => {
      const { skill } = await versionOf(
        tx,
        await skillNamed(tx, caller.workspace, params.name),
        query.version,
      );
      const wanted = query.search?.toLowerCase() ?? "";
      const found = skill.operations
        .map(annotationOf)
        .filter(({ operation, read, approval }) =>
          [operation, read, approval?.requires, approval?.matches].join("\n").toLowerCase().includes(wanted),
        );
      return pageOfList(found, ({ operation }) => operation, query);
    },
  ),

  route("POST /v1/manage/skills", managementCallers, (tx, call) =>
    proposeAsAgent(tx, call, publish, { files: call.body.files }),
  ),

  route("POST /v1/manage/skills/{name}/annotations", managementCallers, async (tx, call) => {
    const present = await versionOf(tx, await skillNamed(tx, call.caller.workspace, call.params.name));
    return proposeAsAgent(tx, call, publish, { files: annotate(present, call.body.operations) });
  }),
];
