import { generateKeyPairSync, hash } from "node:crypto";
import { lintSource } from "@secretlint/core";
import { creator as preset } from "@secretlint/secretlint-rule-preset-recommend";
import { expect, test } from "vitest";
import { redactText } from "../../src/lib/redact/text.ts";
import { R } from "../support/redaction-samples.js";

const SAMPLES_PER_SHAPE = 40;
const DIGITS = "0123456789";
const HEX = `${DIGITS}abcdef`;
const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const ALNUM = LETTERS + DIGITS;
const BASE64 = `${ALNUM}+/`;
const BASE64URL = `${ALNUM}-_`;

/** The same characters on every run. */
function generator(seed) {
  let drawn = 0;
  return (length, alphabet = ALNUM) =>
    Array.from(
      { length },
      () => alphabet[hash("sha256", `${seed} ${drawn++}`, "buffer")[0] % alphabet.length],
    ).join("");
}

const rsaKey = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
const prefixed = (prefixes, length, alphabet) =>
  prefixes.map((prefix) => (r) => prefix + r(length, alphabet));
const inUrl = (scheme) => (r) => [`${scheme}://deploy:`, r(16), "@db.internal.test/app"];

/** For each rule of the preset, makers of a secret, or of `[before, secret, after]`. */
const SHAPES = {
  aws: [(r) => ["AWS_SECRET_ACCESS_KEY=", `${r(39, BASE64)}a`, ""]],
  privatekey: ["pkcs1", "pkcs8"].map((type) => () => rsaKey.export({ type, format: "pem" }).trim()),
  npm: [...prefixed(["npm_"], 36), (r) => ["//registry.test/:_authToken=", r(32, HEX), ""]],
  basicauth: [inUrl("https")],
  "database-connection-string": ["mongodb+srv", "mysql", "postgresql"].map(inUrl),
  slack: [
    ...["xoxb", "xoxp", "xapp", "xoxa", "xoxo", "xoxr"].map(
      (kind) => (r) => `${kind}-${r(12, DIGITS)}-${r(13, DIGITS)}-${r(24)}`,
    ),
    (r) => ["https://", `hooks.slack.com/services/T${r(8)}/B${r(8)}/${r(24)}`, ""],
  ],
  sendgrid: [(r) => `SG.${r(22)}.${r(43)}`],
  shopify: prefixed(["shppa_", "shpca_", "shpat_", "shpss_"], 32, HEX),
  stripe: prefixed(["sk_live_", "sk_test_", "rk_live_", "rk_test_"], 24),
  github: [
    ...prefixed(["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], 36),
    (r) => `github_pat_${r(22)}_${r(59)}`,
    (r) => `ghs_${r(7, DIGITS)}_eyJ${r(33)}.eyJ${r(200, BASE64URL)}.${r(86, BASE64URL)}`,
  ],
  gitlab: prefixed(["glpat-"], 20, BASE64URL),
  grafana: [(r) => `glc_${r(90, BASE64)}==`, (r) => `glsa_${r(32)}_${r(8, HEX)}`],
  openai: [
    (r) => `sk-${r(20)}T3BlbkFJ${r(20)}`,
    ...["proj", "svcacct", "admin"].map(
      (kind) => (r) => `sk-${kind}-${r(74, BASE64URL)}T3BlbkFJ${r(73, BASE64URL)}A`,
    ),
  ],
  anthropic: [(r) => `sk-ant-api03-${r(93, BASE64URL)}AA`],
  groq: prefixed(["gsk_"], 52),
  huggingface: prefixed(["hf_"], 34, LETTERS),
  linear: prefixed(["lin_api_"], 40),
  notion: [(r) => `ntn_${r(11, DIGITS)}${r(35)}`],
  "1password": [(r) => `ops_${btoa(JSON.stringify({ secretKey: r(120) }))}`],
  "hashicorp-vault": [...prefixed(["hvs.", "hvr."], 95, BASE64URL), ...prefixed(["hvb."], 150, BASE64URL)],
  vercel: prefixed(["vcp_", "vci_", "vca_", "vcr_", "vck_"], 24),
  databricks: [...prefixed(["dapi"], 32, HEX), (r) => `dapi${r(32, HEX)}-2`],
  docker: prefixed(["dckr_pat_"], 27, BASE64URL),
  figma: prefixed(["figd_"], 40, BASE64URL),
  cloudflare: ["cfk", "cfut", "cfat"].map((kind) => (r) => `${kind}_${r(40)}${r(8, HEX)}`),
  tailscale: [(r) => `tskey-auth-${r(12)}-${r(32)}`],
};

const nameOf = (ruleId) => ruleId.replace("@secretlint/secretlint-rule-", "");

async function rulesThatReport(content) {
  const { messages } = await lintSource({
    source: { content, filePath: "/app/.npmrc", contentType: "text" },
    options: { config: { rules: [{ id: preset.meta.id, rule: preset }] } },
  });
  return messages.map(({ ruleId }) => nameOf(ruleId));
}

test("every rule of secretlint's preset has samples", () => {
  // The first reads key files from disk, and a JSON one holds a PEM key. The second finds nothing.
  const others = ["gcp", "filter-comments"];
  expect([...Object.keys(SHAPES), ...others].sort()).toEqual(
    preset.rules.map(({ meta }) => nameOf(meta.id)).sort(),
  );
});

test.each(Object.entries(SHAPES))("what secretlint reports as %s is hidden whole", async (rule, makers) => {
  for (const [index, make] of makers.entries()) {
    for (let round = 0; round < SAMPLES_PER_SHAPE; round++) {
      const made = make(generator(`${rule} ${index} ${round}`));
      const [before, secret, after] = Array.isArray(made) ? made : ["saw ", made, " here"];
      const [text, hidden] = [secret, R].map((middle) => `${before}${middle}${after}\n`);
      if (round < 2) expect(await rulesThatReport(text), text).toContain(rule);
      expect(redactText(text)).toBe(hidden);
      expect(redactText(JSON.stringify({ text }))).toBe(JSON.stringify({ text: hidden }));
    }
  }
});
