import { dirname, join } from 'node:path';
import { isObject } from '../base/json.ts';
import { type Places, storeAppData } from './places.ts';

/** Our key for one of theirs, with how to convert the value. A dot in either key goes one level down. */
export type KeyRule = string | [key: string, convert: (value: unknown) => unknown];

/** `editor`: `${env:X}`, `${workspaceFolder}` and the like. `braces`: also `${X}`. `shell`: also `$X`. */
export type VariableSyntax = 'none' | 'editor' | 'braces' | 'shell';

/** A list of server names, kept apart from the entries, that are switched off, or with `only` are alone on. */
export interface NameList {
  file: string;
  path: string[];
  only?: boolean;
}

/** How one host writes its servers. */
export interface Dialect {
  id: string;
  label: string;
  /** The top-level key that holds the servers. */
  key: string;
  /** The host also takes a workspace file that is nothing but the servers. */
  bare?: boolean;
  /** The first is where the host itself would write. */
  userFiles(places: Places): string[];
  /** Relative to each workspace folder. */
  workspaceFiles: string[];
  /** Where its user file may keep the servers of one folder. */
  projectPaths?(folder: string): string[][];
  nameLists?(places: Places, file: string, folder: string | undefined): NameList[];
  variables: VariableSyntax;
  /** What a `url` with no type means, where that is not Streamable HTTP. */
  untypedUrl?: 'sse';
  /** Beyond `COMMON_KEYS`. Keys in neither, such as its approvals and tokens, are never read. */
  keys: Record<string, KeyRule>;
}

const LAUNCH_KEYS = ['type', 'command', 'args', 'env', 'cwd', 'url', 'headers'];
/** Read in every dialect: each means the same to every host that has it. */
export const COMMON_KEYS = [
  ...LAUNCH_KEYS,
  'disabled',
  'envFile',
  'enabledTools',
  'disabledTools',
  'timeoutMs',
  'framing',
  'watch',
  'sandbox',
];

// Each passes on a value of the wrong type, so that it is reported like any other.
const seconds: KeyRule = ['timeoutMs', (value) => (typeof value === 'number' ? Math.round(value * 1000) : value)];
const enabled: KeyRule = ['disabled', (value) => (typeof value === 'boolean' ? !value : value)];
const tools: KeyRule = ['enabledTools', (value) => ([value].flat().includes('*') ? undefined : value)];
const scopes: KeyRule = ['oauth.scopes', (value) => (typeof value === 'string' ? value.match(/\S+/g) : value)];
const variable = (name: unknown): string => `\${env:${String(name)}}`;
const same = (...keys: string[]): Record<string, KeyRule> => Object.fromEntries(keys.map((key) => [key, key]));

const claudeFile = ({ env, user }: Places): string => join(env.CLAUDE_CONFIG_DIR || user, '.claude.json');
// On Windows the drive is `C:` from a terminal and `c:` from VS Code, and only newer versions write forward slashes.
const claudeProjects = (folder: string): string[][] => {
  if (!/^[a-z]:\\/i.test(folder)) return [['projects', folder]];
  const [drive, rest] = [folder.charAt(0), folder.slice(1)];
  return [rest.replaceAll('\\', '/'), rest].flatMap((path) =>
    [drive.toUpperCase(), drive.toLowerCase()].map((letter) => ['projects', letter + path]),
  );
};
const clineFile = ({ env, user }: Places): string =>
  env.CLINE_MCP_SETTINGS_PATH ||
  join(env.CLINE_DATA_DIR || join(env.CLINE_DIR || join(user, '.cline'), 'data'), 'settings/cline_mcp_settings.json');
// The running editor may be a remote one, Insiders or a fork. The last of its files lies in its own user folder.
const editorStorage = ({ appData, editorFiles }: Places, path: string): string[] =>
  [...editorFiles.slice(-1).map(dirname), join(appData, 'Code/User')].map((folder) =>
    join(folder, 'globalStorage', path),
  );

export const POSTERN: Dialect = {
  id: 'postern',
  label: 'Postern',
  key: 'mcpServers',
  userFiles: ({ state }) => [join(state, 'mcp.json')],
  workspaceFiles: ['.postern/mcp.json'],
  variables: 'braces',
  keys: {},
};

/** In order of precedence. */
export const DIALECTS: Dialect[] = [
  POSTERN,
  {
    id: 'vscode',
    label: 'VS Code',
    key: 'servers',
    userFiles: ({ appData, editorFiles }) => [...editorFiles, join(appData, 'Code/User/mcp.json')],
    workspaceFiles: ['.vscode/mcp.json'],
    variables: 'editor',
    keys: { ...same('oauth.clientId'), 'dev.watch': 'watch', sandboxEnabled: 'sandbox' },
  },
  {
    id: 'claude-code',
    label: 'Claude Code',
    key: 'mcpServers',
    bare: true,
    userFiles: (places) => [claudeFile(places)],
    workspaceFiles: ['.mcp.json'],
    projectPaths: claudeProjects,
    nameLists(places, file, folder) {
      if (!folder) return [];
      const project = (key: string): NameList[] =>
        claudeProjects(folder).map((path) => ({ file: claudeFile(places), path: [...path, key] }));
      if (file === claudeFile(places)) return project('disabledMcpServers');
      const settings = [
        join(places.env.CLAUDE_CONFIG_DIR || join(places.user, '.claude'), 'settings.json'),
        join(folder, '.claude/settings.json'),
        join(folder, '.claude/settings.local.json'),
      ];
      return [
        ...project('disabledMcpServers'),
        ...project('disabledMcpjsonServers'),
        ...settings.map((path) => ({ file: path, path: ['disabledMcpjsonServers'] })),
      ];
    },
    variables: 'braces',
    keys: {
      ...same('headersHelper', 'oauth.clientId', 'oauth.callbackPort'),
      'oauth.scopes': scopes,
      timeout: 'timeoutMs',
      // Copilot reads `.mcp.json` too.
      tools,
      oauthClientId: 'oauth.clientId',
    },
  },
  {
    id: 'copilot',
    label: 'Copilot',
    key: 'mcpServers',
    bare: true,
    userFiles: ({ env, user }) => [join(env.COPILOT_HOME || join(user, '.copilot'), 'mcp-config.json')],
    workspaceFiles: ['.github/mcp.json'],
    variables: 'shell',
    keys: { timeout: 'timeoutMs', tools, oauthClientId: 'oauth.clientId' },
  },
  {
    id: 'claude-desktop',
    label: 'Claude Desktop',
    key: 'mcpServers',
    userFiles: (places) =>
      [...storeAppData(places, 'Claude_'), places.appData].map((folder) =>
        join(folder, 'Claude/claude_desktop_config.json'),
      ),
    workspaceFiles: [],
    variables: 'none',
    keys: {},
  },
  {
    id: 'cursor',
    label: 'Cursor',
    key: 'mcpServers',
    userFiles: ({ user }) => [join(user, '.cursor/mcp.json')],
    workspaceFiles: ['.cursor/mcp.json'],
    variables: 'editor',
    keys: {
      'auth.CLIENT_ID': 'oauth.clientId',
      'auth.CLIENT_SECRET': 'oauth.clientSecret',
      'auth.scopes': scopes,
    },
  },
  {
    id: 'windsurf',
    label: 'Windsurf',
    key: 'mcpServers',
    userFiles: ({ user }) => [join(user, '.codeium/windsurf/mcp_config.json')],
    workspaceFiles: [],
    variables: 'editor',
    keys: { serverUrl: 'url' },
  },
  {
    id: 'cline',
    label: 'Cline',
    key: 'mcpServers',
    userFiles: (places) => [
      clineFile(places),
      ...editorStorage(places, 'saoudrizwan.claude-dev/settings/cline_mcp_settings.json'),
    ],
    workspaceFiles: [],
    variables: 'editor',
    untypedUrl: 'sse',
    keys: {
      ...Object.fromEntries(LAUNCH_KEYS.map((key) => [`transport.${key}`, key])),
      transportType: 'type',
      timeout: seconds,
    },
  },
  {
    id: 'roo',
    label: 'Roo Code',
    key: 'mcpServers',
    userFiles: (places) => editorStorage(places, 'rooveterinaryinc.roo-cline/settings/mcp_settings.json'),
    workspaceFiles: ['.roo/mcp.json'],
    variables: 'editor',
    keys: { timeout: seconds, watchPaths: 'watch' },
  },
  {
    id: 'codex',
    label: 'Codex',
    key: 'mcp_servers',
    userFiles: ({ env, user }) => [join(env.CODEX_HOME || join(user, '.codex'), 'config.toml')],
    workspaceFiles: ['.codex/config.toml'],
    variables: 'none',
    keys: {
      enabled,
      tool_timeout_sec: seconds,
      enabled_tools: 'enabledTools',
      disabled_tools: 'disabledTools',
      scopes,
      'oauth.client_id': 'oauth.clientId',
      http_headers: 'headers',
      bearer_token_env_var: ['headers.Authorization', (name) => `Bearer ${variable(name)}`],
      env_http_headers: [
        'headers',
        (names) =>
          isObject(names)
            ? Object.fromEntries(Object.entries(names).map(([key, name]) => [key, variable(name)]))
            : names,
      ],
      env_vars: [
        'env',
        (items) =>
          Object.fromEntries(
            [items]
              .flat()
              .map((item) => String(isObject(item) ? item.name : item))
              .map((name) => [name, variable(`${name}?`)]),
          ),
      ],
    },
  },
  {
    id: 'gemini',
    label: 'Gemini CLI',
    key: 'mcpServers',
    userFiles: ({ user }) => [join(user, '.gemini/settings.json')],
    workspaceFiles: ['.gemini/settings.json'],
    nameLists: ({ user }, file) =>
      [file, join(user, '.gemini/settings.json')].flatMap((settings) => [
        { file: settings, path: ['mcp', 'excluded'] },
        { file: settings, path: ['mcp', 'allowed'], only: true },
      ]),
    variables: 'shell',
    keys: {
      ...same('oauth.clientId', 'oauth.clientSecret', 'oauth.scopes'),
      httpUrl: 'url',
      timeout: 'timeoutMs',
      includeTools: 'enabledTools',
      excludeTools: 'disabledTools',
    },
  },
  {
    id: 'zed',
    label: 'Zed',
    key: 'context_servers',
    userFiles: ({ platform, appData, user }) => [
      platform === 'darwin'
        ? join(user, '.config/zed/settings.json')
        : join(appData, platform === 'win32' ? 'Zed' : 'zed', 'settings.json'),
    ],
    workspaceFiles: ['.zed/settings.json'],
    variables: 'none',
    keys: {
      enabled,
      timeout: seconds,
      'command.path': 'command',
      'command.args': 'args',
      'command.env': 'env',
      'oauth.client_id': 'oauth.clientId',
      'oauth.client_secret': 'oauth.clientSecret',
    },
  },
];

/** Every key, in any dialect, whose value the reader may ask a large file for. */
export const SECTION_KEYS: ReadonlySet<string> = new Set([
  ...DIALECTS.map(({ key }) => key),
  'inputs',
  'mcp',
  'disabledSources',
  'disabledServers',
  'workspace',
  'disabledMcpServers',
  'disabledMcpjsonServers',
]);
