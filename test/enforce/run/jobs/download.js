import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { get } from "node:https";

const [origin] = process.argv.slice(2);
for (const name of ["release", "notes.tar.gz"])
  await writeFile(`fetch-${name}`, (await fetch(`${origin}/${name}`)).body);

const { download_url } = await (await fetch(`${origin}/release.json`)).json();
const { url } = await fetch(`${origin}/notes.tar.gz`, { method: "HEAD" });
const links = { release: download_url, "notes.tar.gz": url };
for (const [name, link] of Object.entries(links)) {
  const [reply] = await once(get(link), "response");
  await writeFile(`https-${name}`, reply);
}
