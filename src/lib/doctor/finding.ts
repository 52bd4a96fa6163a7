export interface Finding {
  check: string;
  /** A warning is a risk that someone may have chosen. A failure is something that does not work. */
  status: "ok" | "warning" | "failed" | "skipped";
  detail: string;
  remedy: string | null;
}

export type CheckResult = Omit<Finding, "check">;

export const ok = (detail: string): CheckResult => ({ status: "ok", detail, remedy: null });

export const skipped = (detail: string): CheckResult => ({ status: "skipped", detail, remedy: null });

export const warning = (detail: string, remedy: string): CheckResult => ({
  status: "warning",
  detail,
  remedy,
});

export const failed = (detail: string, remedy: string): CheckResult => ({ status: "failed", detail, remedy });
