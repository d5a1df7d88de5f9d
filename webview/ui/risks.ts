import type { ToolView } from '../../src/host/types.ts';

/** How a tool's risk is named and drawn, in the tree and in the runner. `color` is a theme colour. */
export const RISKS: Record<ToolView['risk'], { text: string; icon: string; color?: string }> = {
  read: { text: 'Read-only', icon: 'book' },
  write: { text: 'May write', icon: 'edit', color: 'charts.yellow' },
  destructive: { text: 'May delete or overwrite', icon: 'flame', color: 'charts.red' },
};
