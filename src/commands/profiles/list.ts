import { ListCommand } from "../../lib/cli/framework/list-command.ts";

export default class ProfilesList extends ListCommand<typeof ProfilesList> {
  static override summary = "List the planes that this home knows";
  static override examples = ["outturn profiles list"];

  protected async perform() {
    const { home } = this.operator;
    const current = home.profile().name;
    const items = home.profiles().map((profile) => {
      const { url, person, plane_fingerprint, token_store } = profile.read();
      return {
        name: profile.name,
        url,
        person,
        plane_fingerprint,
        logged_in: token_store !== undefined,
        in_use: profile.name === current,
      };
    });
    return this.list(
      async () => ({ items, next: null }),
      "No plane is set up here. See `outturn login` or `outturn init`.",
      {
        name: (each) => (each.in_use ? `${each.name} (in use)` : each.name),
        plane: (each) => each.url,
        person: (each) => each.person,
        login: (each) => (each.logged_in ? "yes" : "no"),
      },
    );
  }
}
