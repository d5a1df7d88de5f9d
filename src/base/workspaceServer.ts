// What the built-in server and whoever starts it agree on.

export const CHECK_KINDS = ['lint', 'compile', 'test', 'testCase'] as const;
export type CheckKind = (typeof CHECK_KINDS)[number];

/** The user's own commands for one folder, each a program and its arguments. */
export type OwnChecks = Partial<Record<CheckKind, string[]>>;

export const DEFAULT_CHECK_TIME_LIMIT_MS = 10 * 60_000;

/** What a check is given beyond the base environment. They say where toolchains are, and hold no secrets. */
const TOOLCHAIN_VARIABLES = `JAVA_HOME MAVEN_HOME GOROOT GOPATH GOCACHE GOMODCACHE CARGO_HOME CARGO_TARGET_DIR
  RUSTUP_HOME RUSTUP_TOOLCHAIN VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION VOLTA_HOME PNPM_HOME COREPACK_HOME`;

export function toolchainEnvironment(env: NodeJS.ProcessEnv): Record<string, string> {
  return Object.fromEntries(TOOLCHAIN_VARIABLES.split(/\s+/).flatMap((name) => (env[name] ? [[name, env[name]]] : [])));
}

/** In a call's `_meta`: the description that the call was allowed under. A check runs only what that one shows. */
export const SHOWN_META = 'postern/shownDescription';

/** A description's first paragraph comes with the release. The lines after it say what runs in this workspace. */
export function commandsIn(description = ''): string[] {
  return description.split('\n').slice(2);
}
