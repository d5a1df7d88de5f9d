/** The first revision of MCP with no handshake. */
export const MODERN_REVISION = '2026-07-28';
export const LAST_HANDSHAKE_REVISION = '2025-11-25';
