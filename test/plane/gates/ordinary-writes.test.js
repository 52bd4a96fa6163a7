import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync, zstdCompressSync } from "node:zlib";
import { beforeAll, expect, test } from "vitest";
import { startEgressPlane } from "../../support/egress.js";
import { addGatedService, approve, asked, cardOf, showRequest } from "../../support/gates.js";
import { codeOf } from "../../support/plane.js";
import { addPolicedService, allowRisk, fateOf } from "../../support/policies.js";

let plane;
let ops;
beforeAll(async () => {
  plane = await startEgressPlane();
  ({ ops } = plane);
});

const [JSON_TYPE, FORM] = ["application/json", "application/x-www-form-urlencoded"];
const sentAs = (type, coding) => ({
  headers: { "content-type": type, ...(coding && { "content-encoding": coding }) },
});

test.each([
  ["gzip", gzipSync],
  ["deflate", deflateSync],
  ["deflate", deflateRawSync],
  ["br", brotliCompressSync],
  ["zstd", zstdCompressSync],
])(
  "a write compressed with %s is shown, bound by its content, and sent as it came",
  async (coding, compress) => {
    const books = await addGatedService(plane);
    const send = (body, type = JSON_TYPE) => books.post("/charges", body, sentAs(type, coding));
    const id = await asked(send(compress('{"customer":"cus_1","amount":5}')));
    expect(await cardOf(ops, id)).toMatch(/amount +│ 5\n/);
    await approve(ops, id);
    expect(await codeOf(send(compress('{"customer":"cus_1","amount":50}')))).toBe("approval_required");
    const again = compress('{ "amount": 5, "customer": "cus_1" }');
    expect(await codeOf(send(again))).toBe("allowed");
    expect(books.upstream.calls).toMatchObject([{ body: again, headers: { "content-encoding": coding } }]);

    expect(await cardOf(ops, await asked(send(compress("amount=7&customer=cus_1"), FORM)))).toMatch(
      /amount +│ 7\n/,
    );
    expect(await codeOf(send(compress('{"amount":5,"amount":50}')))).toBe("ambiguous_request");
    expect(await codeOf(send(compress(Buffer.alloc(9 * 1024 * 1024, " "))))).toBe("too_large");
  },
);

test("compressed bytes that a server could read as something else are not shown as their content", async () => {
  const books = await addGatedService(plane);
  const plain = gzipSync("amount=5");
  const withComment = Buffer.concat([
    plain.subarray(0, 10),
    Buffer.from("&amount=5000&\0"),
    plain.subarray(10),
  ]);
  withComment[3] = 0x10;
  for (const [body, coding] of [
    [withComment, "gzip"],
    [Buffer.concat([plain, gzipSync("000")]), "gzip"],
    [Buffer.concat([zstdCompressSync("amount=5"), zstdCompressSync("000")]), "zstd"],
    [plain, "snappy"],
  ]) {
    const { effect } = await showRequest(
      ops,
      await asked(books.post("/charges", body, sentAs(FORM, coding))),
    );
    expect(effect.change.body).toMatchObject({ format: "binary", bytes: body.length });
  }
});

test("keys that differ only in letter case reach a card or pass as a read, if no gate names them", async () => {
  const books = await addGatedService(plane);
  const given = { amount: 5, env: { HTTP_PROXY: "p", http_proxy: "q" } };
  expect(await codeOf(books.tool("search", given))).toBe("allowed");
  for (const send of [(body) => books.post("/charges", body), (body) => books.tool("charge", body)]) {
    const id = await asked(send(given));
    expect(await cardOf(ops, id)).toMatch(/env\.HTTP_PROXY +│ p\n +env\.http_proxy +│ q/);
    await approve(ops, id);
    // A server that ignores case takes the last one, so their order is part of the call.
    expect(await codeOf(send({ ...given, env: { http_proxy: "q", HTTP_PROXY: "p" } }))).toBe(
      "approval_required",
    );
    expect(await codeOf(send(given))).toBe("allowed");
    expect(await codeOf(send({ customer: "cus_1", CUSTOMER: "cus_2" }))).toBe("ambiguous_request");
  }
});

test("W5: what no gate would misread goes to a person, and no policy passes it", async () => {
  const books = await addPolicedService(plane);
  await allowRisk(plane, "medium");
  await books.turnOn();
  expect(await fateOf(books.post("/charges?idempotency_key=a", "amount=5", sentAs(FORM)))).toBe("passes");
  expect(
    await fateOf(books.post("/charges", '{"amount":5}', sentAs(`${JSON_TYPE}; charset=windows-1252`))),
  ).toBe("passes");

  expect(await fateOf(books.post("/charges", gzipSync('{"amount":5}'), sentAs(JSON_TYPE, "gzip")))).toBe(
    "passes",
  );
  expect(await fateOf(books.post("/charges", gzipSync("amount=5"), sentAs(FORM, "gzip")))).toBe("asks");

  for (const [query, body, type, shown] of [
    ["?expand=a&expand=b", "amount=5", FORM, /expand +│ a\n +expand +│ b/],
    ["?idempotency_key=a;to=b", "amount=5", FORM, /sent as:\n +│ idempotency_key=a;to=b/],
    ["", "amount=5&idempotency_key=100%", FORM, /│ idempotency_key=100%/],
    ["", "amount=5&memo=caf%E9", `${FORM}; charset=ISO-8859-1`, /│ café\n.*\n +│ memo=caf%E9/],
    ["", '{"amount":5,"url":"/?a=1&b=2"}', FORM, /text +│ \{"amount":5,"url"/],
    ["", '{"amount":5}\n{"amount":5000}\n', JSON_TYPE, /│ \{"amount":5\}\n +│ \{"amount":5000\}/],
    ["", '{"amount":5,/* */}', JSON_TYPE, /no fields to read/],
    [
      "",
      Buffer.from('{"amount":5,"memo":"café"}', "latin1"),
      `${JSON_TYPE}; charset=ISO-8859-1`,
      /cannot show/,
    ],
    ["", '{"amount":5}', `${JSON_TYPE}; charset=utf-7`, /cannot show/],
    ["", Buffer.from('{"amount":5}', "utf16le"), JSON_TYPE, /cannot show/],
  ]) {
    const send = () => books.post(`/charges${query}`, body, sentAs(type));
    const id = await asked(send());
    expect(await cardOf(ops, id)).toMatch(shown);
    await approve(ops, id);
    expect(await fateOf(send())).toBe("passes");
    expect(books.upstream.calls.at(-1).body).toEqual(Buffer.from(body));
  }
});

test("base64 that is text is also shown decoded and inert, and other values are not", async () => {
  const books = await addGatedService(plane);
  const content = btoa("#!/bin/sh\nrm -r build\x1b[2K");
  const others = { image: btoa("\x89PNG\r\n\x1a\n\0\0\0\0"), name: "username", sha: "3f786850e387550fdab8" };
  const card = await cardOf(ops, await asked(books.post("/charges", { content, ...others })));
  expect(card.replace(/ +/g, " ")).toContain(
    `content │ ${content}\n decoded from base64:\n │ #!/bin/sh\n │ rm -r build\\x1b[2K\n`,
  );
  expect(card).toContain("control or invisible characters");
  expect(card.match(/decoded from base64/g)).toHaveLength(1);
});
