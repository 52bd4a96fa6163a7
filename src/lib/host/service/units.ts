/** What a service manager needs to run one instance. */
export interface Service {
  name: string;
  /** The program and its arguments, by absolute paths. */
  command: string[];
  data: string;
  /** Undefined for a service of the user who installs it. */
  account: string | undefined;
}

/** Whether a file is one of the two kinds below, by how each spells the plane's command. */
export const isPlaneUnit = (text: string): boolean =>
  text.includes('"plane" "serve" "--data"') ||
  text.includes(["plane", "serve", "--data"].map(string).join(""));

/** systemd gives a meaning to quotes, backslashes and % in every value. */
const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;

const CONFINEMENT = [
  "ProtectSystem=strict",
  "ProtectHome=yes",
  "PrivateTmp=yes",
  "PrivateDevices=yes",
  "ProtectKernelTunables=yes",
  "ProtectKernelModules=yes",
  "ProtectControlGroups=yes",
  "RestrictSUIDSGID=yes",
  "CapabilityBoundingSet=CAP_NET_BIND_SERVICE",
  "AmbientCapabilities=CAP_NET_BIND_SERVICE",
  "LimitNOFILE=65536",
];

export function systemdUnit({ command, data, account }: Service): string {
  const start = command.map((word, index) => quoted(index === 0 ? word : word.replaceAll("$", "$$$$")));
  return [
    "[Unit]",
    "Description=Outturn control plane",
    ...(account ? ["Wants=network-online.target", "After=network-online.target postgresql.service"] : []),
    "StartLimitIntervalSec=0",
    "",
    "[Service]",
    `ExecStart=${start.join(" ")}`,
    "Restart=on-failure",
    "RestartSec=2",
    "TimeoutStopSec=30",
    "UMask=0077",
    "LimitCORE=0",
    "NoNewPrivileges=yes",
    ...(account ? [`User=${account}`, `ReadWritePaths=${quoted(data)}`, ...CONFINEMENT] : []),
    "",
    "[Install]",
    `WantedBy=${account ? "multi-user" : "default"}.target`,
    "",
  ].join("\n");
}

const string = (text: string) =>
  `<string>${text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`)}</string>`;

export function launchdJob({ name, command, data, account }: Service): string {
  const entries = {
    Label: string(name),
    ProgramArguments: `<array>${command.map(string).join("")}</array>`,
    ...(account && { UserName: string(account) }),
    RunAtLoad: "<true/>",
    KeepAlive: "<dict><key>SuccessfulExit</key><false/></dict>",
    Umask: `<integer>${0o077}</integer>`,
    StandardErrorPath: string(`${data}/plane.log`),
  };
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<plist version="1.0">',
    "<dict>",
    ...Object.entries(entries).map(([key, value]) => `  <key>${key}</key>${value}`),
    "</dict>",
    "</plist>",
    "",
  ].join("\n");
}
