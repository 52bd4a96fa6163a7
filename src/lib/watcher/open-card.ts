import { recognizeRequest } from "../cli/features/approvals.ts";
import type { ApiClient } from "../client/api-client.ts";
import type { ApprovalView } from "../protocol/api/approvals.ts";
import type { KnownEffect } from "../protocol/kinds/index.ts";
import { drawCard } from "../terminal/card.ts";
import type { Surface } from "../terminal/terminal.ts";

/** The one request that keys apply to, and how much of its card has been on the screen. */
export class OpenCard {
  readonly request: ApprovalView;
  readonly known: KnownEffect;
  /** The number of uses, if this card is for an extended approval. */
  readonly extend: number | undefined;
  /** Why it can no longer be answered. The card stays up, so that a key press cannot land on the next one. */
  closedReason: string | undefined;
  /** The reason being typed, once the person has chosen to deny. */
  reason: string | undefined;
  /** Whether everything that the agent wrote has been shown. Only the plane's own footer may be left. */
  isRead = false;
  pageSize = 1;
  #top = 0;
  #drawn = { width: 0, lines: [] as string[] };

  static async load(api: ApiClient, id: string, extend?: number): Promise<OpenCard> {
    const request = await api.call("GET /v1/approvals/{id}", {
      params: { id },
      query: { to_sign: true, extend },
    });
    return new OpenCard(request, extend);
  }

  private constructor(request: ApprovalView, extend: number | undefined) {
    this.request = request;
    this.known = recognizeRequest(request, extend);
    this.extend = extend;
  }

  scroll(lines: number): void {
    this.#top = Math.max(0, this.#top + lines);
  }

  /** Returns the lines to draw now, and counts them as shown. */
  view(surface: Surface, height: number): { lines: string[]; above: number; below: number } {
    if (this.#drawn.width !== surface.width) {
      this.#drawn = { width: surface.width, lines: drawCard(this.known, this.request, surface) };
      this.#top = 0;
    }
    const { lines } = this.#drawn;
    this.pageSize = Math.max(1, height - 1);
    this.#top = Math.min(this.#top, Math.max(0, lines.length - height));
    const end = Math.min(this.#top + height, lines.length);
    this.isRead ||= end >= lines.lastIndexOf("");
    return { lines: lines.slice(this.#top, end), above: this.#top, below: lines.length - end };
  }
}
