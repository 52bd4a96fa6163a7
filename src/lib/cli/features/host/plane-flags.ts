import { Flags } from "@oclif/core";

export const DATA_FLAG = {
  data: Flags.string({
    description: "The plane's data folder; by default plane/ in your home",
    helpValue: "DIR",
  }),
};
