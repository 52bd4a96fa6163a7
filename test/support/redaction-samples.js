// Key-shaped strings are put together at run time, so that secret scanners pass over this file.
import { generateKeyPairSync } from "node:crypto";

const base64url = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const random = (length) => "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7".repeat(4).slice(0, length);

export const R = "«redacted»";
export const JWT = [base64url({ alg: "HS256" }), base64url({ sub: "1" }), random(43)].join(".");
export const PRIVATE_KEY = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
export const VENDOR_KEYS = [
  ...["sk-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-12-", "npm_", "hf_"].map(
    (prefix) => prefix + random(36),
  ),
  `AKIA${random(16).toUpperCase()}`,
  `AIza${random(35)}`,
];

/** Text with `§` where a secret stands. */
export const KEYED = [
  '{"password":"§","n":1}',
  '{"clientSecret" : "§"}',
  '{"ACCESS_TOKEN":\n  "§"}',
  '{"X-Api-Key":["§", "§"],"next":["a"]}',
  '{"SecretAccessKey":"§"}',
  '{"token":"§"}',
  JSON.stringify({ body: '{"refresh_token":"§","id":"7"}' }),
  JSON.stringify(JSON.stringify({ body: '{"api_key":"§"}' })),
  JSON.stringify({ file: "name: a\npassword: §\ntoken: §\nport: 1" }),
  "grant_type=password&client_secret=§&scope=a",
  "https://a.test/?apiKey=§&page=2",
  '{"url":"https://a.test/?a=1\\u0026token=§\\u0026b=2"}',
  "user%5Bpassword%5D=§&a=1",
  "Authorization: Basic §\r\nAccept: */*",
  "curl -H 'X-Api-Key: §' https://a.test",
  "Set-Cookie: §\n",
  "db:\n  password: §\n  port: 5432",
  'export STRIPE_SECRET_KEY="§"\n',
  "DB_PASSWORD=§\nDB_PORT=1",
  "aws_secret_access_key = §\n",
  "{'api_key': '§'}",
  'headers["Authorization"] = "§"',
  'password := "§"',
  "Server=a;Password=§;Port=1",
  "<SessionToken>§</SessionToken>",
  ["postgres:", "//me:§@db.test/a"].join(""),
  "it sent Bearer § again",
  "Your API key: § is wrong",
];

export const ORDINARY = [
  '{"id":9007199254740993,"n":1e400,"max_tokens":4096,"usage":{"total_tokens":12,"token":3}}',
  '{"next_page_token":"Cg4xYz9","nextToken":"abc123","NextContinuationToken":"1a","cursor":"eyJpZCI6MTIzNDU2fQ=="}',
  `{"next_cursor":"${JWT}"}`,
  '{"public_key":"ssh-ed25519 AAAAC3Nza","key":"content","token_type":"Bearer","idempotency_key":"a1"}',
  '{"password":null,"secret":false,"has_token":true,"api_key":"","credentials":{"user":"a"}}',
  '{"sha":"da39a3ee5e6b4b0d3255bfef95601890afd80709","id":"3f2b8c1e-7d4a-4b6f-9c2e-1a5d8e7f0b3c"}',
  `{"id":"chatcmpl-${random(29)}","call":"toolu_${random(24)}"}`,
  '{"token": "The",\n "logprob": -0.1},{"token":"}","logprob":0}',
  '{"prompt":"Your password: ","url":"https://a.test:8443/?token=","b":"c"}',
  '{"error":"invalid token: signature has expired"}',
  "interface A {\n  token: string\n  secret?: string;\n  apiKey: ApiKey\n}",
  "password = getPassword()\nconst token = await fetchToken();\nself.token = token\n",
  'login(password=password, api_key=os.environ["KEY"], token=self.token)',
  "if (token === other || password == null) return a ? token : b2;",
  "f({ token: accessToken, secret: config.secret }); token => token.id; Token::new()",
  "fetch(url, { credentials: 'include' })",
  ["token: $", "{{ secrets.TOKEN }}\nid-token: write\nAuthorization: Bearer $TOKEN\nPWD=/home/a"].join(""),
  'Use Bearer authentication. Bearer realm="a", error="invalid_token"',
  "arn:aws:secretsmanager:us-east-1:1:secret:db-1a2b3c",
  "task-1234567890abcdefghij sk-learn-is-a-library-for-models npm_package_optionalDependencies",
  `if (pem.startsWith("${PRIVATE_KEY.split("\n")[0]}")) return;`,
  "voilà « déjà » 日本語 🙂",
];
