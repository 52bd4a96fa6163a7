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
  '{"url":"https://a.test/?a=1\\u0026access_token=§\\u0026b=2"}',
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

/** Passwords as people choose them, each with the text in which it stands at `§`. */
export const PASSWORDS = [
  ['{"password": "§"}', "hunter2"],
  ['{"password": "§"}', "correct-horse-battery-staple"],
  ['{"db_password": "§"}', "pässw0rd!"],
  ['client_secret = "§"', "s3cret!pw"],
  ["db:\n  password: § # rotated yearly\n", "Summer2026!"],
  ["db:\n  password: §\n", "Xk9(mP2,vL"],
  ["spring.datasource.password=§\n", "Tr0ub4dor#3"],
  ["DB_PASSWORD=§\nDB_PORT=1", ",nL5K*h:-6X+E}{Y0^Y)"],
  ["db:\n  password: §\n", "<b5KSe91t>4h^]E<FqU0"],
  ["SECRET_KEY = '§'", "x7#q(2m!v$9k@w^4z&1j"],
  ["DB_PASSWORD=§\n", "swordfish"],
  ["DB_PASSWORD=§\n", "Xk9(m;P2&vL"],
  ["API_KEY=§\n", "abc123"],
  ['{"api_key":"§"}', "3f2b8c1e-7d4a-4b6f-9c2e-1a5d8e7f0b3c"],
  ['{"api_keys":["none","§"]}', "9f3b27c1d4e8a605"],
  [["redis:", "//:§@cache.test"].join(""), "swordfish"],
];

/** Values under a secret's name that are none. The record may hide them. */
export const NOT_SECRETS = [
  '{"cookie": "^1.0.0", "jsonwebtoken": "^9.0.2", "js-cookie": "3.0.0-rc.4", "jwt": ">=1 <3", "token": "*"}',
  '{"cookie": "workspace:*", "secret": "npm:other@1", "password": "latest", "@types/cookie": "0.x"}',
  '[dependencies]\ncookie = "0.18"\njsonwebtoken = "9"\n',
  "dependencies:\n  cookie: 0.7.1\n  next-auth-jwt: 4.24.7(react@18.3.1)\n",
  '{"token":"USDC"}',
  '{"token":"0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"}',
  '{"image_token":"<image>","audio_token":"<|AUDIO|>"}',
  '{"forgotPassword":"Forgot your password?","password":"Passwort","newPassword":"Nouveau mot de passe"}',
  '{"password":"密码","confirmPassword":"\\u041f\\u0430\\u0440\\u043e\\u043b\\u044c"}',
  "existingSecret: my-postgres\ntlsSecret: ingress-tls-2027\n",
  ['{"Authorization":"Bearer $', '{MY_KEY}"}'].join(""),
  'headers = { Authorization: "Bearer " + key };',
  'password="$1"',
  'my $userpass = "$user:$pass";',
  '{"password":"^(?=.*[A-Z])[A-Za-z0-9]{8,}$"}',
  "  U_UNEXPECTED_TOKEN=0x10100,\n  password=getPass(a1,B),\n",
  "API_KEY=your-api-key-here\nDB_PASSWORD=changeme\nPOSTGRES_PASSWORD=postgres\n",
  `GITHUB_TOKEN=ghp_${"x".repeat(36)}`,
  ["postgres:", "//postgres:postgres@localhost/test"].join(""),
  '{"LockToken":"3f2b8c1e-7d4a-4b6f-9c2e-1a5d8e7f0b3c","credentials":"./service-account.json"}',
  "return { secret: round1Secret, privateKey: x25519.X25519PrivateKey };",
];
