import type { FileChange } from '../records/types.ts';
import type { Judgement } from './judge.ts';

/** The files on this machine that a call may change, and what it is expected to do to them. */
export interface Preview {
  paths: string[];
  changes: FileChange[];
}

const NOTHING: Preview = { paths: [], changes: [] };

/** A path that is sent to another machine names a file there, however much it looks like one of ours. */
export function runsLocally({ server }: Judgement): boolean {
  const { launch } = server.definition;
  if (!launch || launch.transport === 'stdio') return true;
  return /^(unix:|\w+:\/\/(localhost|127(\.\d+){3}|\[::1\])([:/]|$))/i.test(launch.url);
}

export async function previewOf(judgement: Judgement): Promise<Preview> {
  const { view, facts } = judgement;
  if (view.risk === 'read' || facts.paths.length === 0 || !runsLocally(judgement)) return NOTHING;
  const { predictChanges } = await import('../records/undo/predict.ts');
  return {
    paths: [...new Set(facts.paths.flatMap(({ real, written }) => [...real, ...written]))],
    changes: await predictChanges(view.tool.name, facts.args, (path) => facts.locate(path).real[0]!),
  };
}
