import { plural } from "../../../base/text.ts";
import { skillsApi } from "../../../protocol/api/skills.ts";
import type { Feature } from "../../plane.ts";
import { workspaceReaders } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { publish, remove } from "./publish.ts";
import { listSkills, showSkill, skillsOf } from "./skills.ts";

const { reads } = routesOf(skillsApi);

export const skills: Feature = {
  kinds: [publish, remove],

  routes: [
    reads("GET /v1/skills", workspaceReaders, (reader, { caller, query }) =>
      listSkills(reader, caller.workspace, query),
    ),

    reads("GET /v1/skills/{name}", workspaceReaders, (reader, { caller, params, query }) =>
      showSkill(reader, caller.workspace, params.name, query.version),
    ),
  ],

  async describeRemaining(tx, workspaceId) {
    const published = await skillsOf(tx, workspaceId).execute();
    return published.length > 0 ? plural(published.length, "skill") : undefined;
  },
};
