import { openModel } from '../../agent/models/open.ts';
import type { Model } from '../../agent/types.ts';
import { PosternError } from '../../base/errors.ts';
import type { Host } from '../../host/host.ts';
import { editorModel } from './editorModel.ts';
import { editorModels } from './listed.ts';
import type { ModelRef } from './saved.ts';

/** A model that is gone is reported, and never replaced by another: that would send the text somewhere else. */
export async function modelOf(host: Host, ref: ModelRef, justification: string): Promise<Model> {
  if ('url' in ref) return openModel(ref, host);
  const [chat] = await editorModels({ vendor: ref.vendor, id: ref.id });
  if (chat) return editorModel(chat, justification);
  const suggestion = 'Sign in to its provider, or choose another model.';
  throw new PosternError('not_found', `The editor does not offer ${ref.name} now.`, suggestion);
}
