import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { installPeers } from '../peers.ts';

/** Published servers, with the variables that each wants before it starts. None is given a real key. */
const PUBLISHED = {
  github: ['@modelcontextprotocol/server-github@2025.4.8'],
  slack: ['@modelcontextprotocol/server-slack@2025.4.25', 'SLACK_BOT_TOKEN', 'SLACK_TEAM_ID'],
  maps: ['@modelcontextprotocol/server-google-maps@0.6.2', 'GOOGLE_MAPS_API_KEY'],
  memory: ['@modelcontextprotocol/server-memory@2026.8.31'],
  files: ['@modelcontextprotocol/server-filesystem@2026.8.31'],
  notion: ['@notionhq/notion-mcp-server@2.5.2'],
  kubernetes: ['mcp-server-kubernetes@4.1.7'],
  hubspot: ['@hubspot/mcp-server@0.4.0', 'PRIVATE_APP_ACCESS_TOKEN'],
  airtable: ['airtable-mcp-server@1.14.0', 'AIRTABLE_API_KEY'],
  playwright: ['@playwright/mcp@0.0.88'],
  devtools: ['chrome-devtools-mcp@1.17.0'],
};

/** Config entries that start each server in a network namespace of its own, where it can reach nothing. */
export function publishedServers() {
  return Object.fromEntries(
    Object.entries(PUBLISHED).map(([name, [spec, ...variables]]) => {
      const folder = join(installPeers(spec), 'node_modules', spec.replace(/@[^@]+$/, ''));
      const { bin } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
      const scripts = typeof bin === 'string' ? [['mcp', bin]] : Object.entries<string>(bin);
      const [, script] = scripts.find(([program]) => program.includes('mcp'))!;
      const args = ['--map-root-user', '--net', process.execPath, join(folder, script)];
      const env = Object.fromEntries(variables.map((variable) => [variable, 'not-a-real-key']));
      return [name, { command: 'unshare', args, env }];
    }),
  );
}
