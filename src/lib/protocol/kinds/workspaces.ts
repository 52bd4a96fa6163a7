import * as z from "zod";
import { defineKind } from "../model/effect.ts";
import { id, name } from "../model/fields.ts";
import { normalizeSetting, SETTING_KEYS } from "../model/settings.ts";

export const workspaceView = z.object({ id, name });

export const workspaceCreate = defineKind({
  kind: "workspace.create",
  request: z.strictObject({ name }),
  result: workspaceView,
  title: ({ change }) => `create workspace ${change.name}`,
});

export const workspaceRemove = defineKind({
  kind: "workspace.remove",
  request: z.strictObject({ name }),
  replaces: z.strictObject({ id }),
  result: workspaceView,
  title: ({ change }) => `remove workspace ${change.name}`,
});

const setting = z.strictObject({
  key: z.string().trim().toLowerCase().pipe(z.enum(SETTING_KEYS)),
  value: z.string().max(200),
});

export const settingSet = defineKind({
  kind: "setting.set",
  request: setting,
  state: ({ key, value }) => ({ key, value: normalizeSetting(key, value) }),
  replaces: z.strictObject({ value: z.string() }),
  result: setting,
  title: ({ change }) => `set ${change.key}${/^\w+$/.test(change.value) ? ` to ${change.value}` : ""}`,
});

export const workspaceKinds = [workspaceCreate, workspaceRemove, settingSet];
