import { configApi } from "../../../protocol/api/config.ts";
import type { Feature } from "../../plane.ts";
import { readers } from "../../routing/access.ts";
import { routesOf } from "../../routing/route.ts";
import { apply } from "./apply.ts";
import { presentConfigOf } from "./present.ts";

const { reads } = routesOf(configApi);

export const config: Feature = {
  kinds: [apply],
  routes: [
    reads("GET /v1/config", readers, (reader, { caller }) => presentConfigOf(reader, caller.workspace)),
  ],
};
