export interface GatewayLimits {
  /** Above this many tools, `search_tools` and `call_tool` are listed in their place. */
  maxTools: number;
  /** A result of more tokens than this is stored, and read with `read_result`. */
  resultTokens: number;
}

export const DEFAULT_LIMITS: GatewayLimits = { maxTools: 60, resultTokens: 25_000 };
export const LEAST_LIMITS: GatewayLimits = { maxTools: 0, resultTokens: 1000 };

/** A connected agent, as the sidebar shows it. */
export interface AgentView {
  id: number;
  /** The name that rules, approvals and records know it by. */
  caller: string;
  /** What it calls itself: a claim, not a fact. */
  client?: string;
  protocolVersion?: string;
  /** Epoch milliseconds. */
  since: number;
  calls: number;
}
