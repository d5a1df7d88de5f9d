import { oneLine } from '../../base/text.ts';

/** An entry of an extension's `contributes.languages`. */
export interface Language {
  id: string;
  extensions?: string[];
  filenames?: string[];
  mimetypes?: string[];
}

/** What the editor's own preview can show. */
const MEDIA = new Map([
  ['image/png', ['.png']],
  ['image/jpeg', ['.jpg', '.jpeg']],
  ['image/gif', ['.gif']],
  ['image/webp', ['.webp']],
  ['image/avif', ['.avif']],
  ['image/bmp', ['.bmp']],
  ['audio/mpeg', ['.mp3']],
  ['audio/wav', ['.wav']],
  ['audio/ogg', ['.ogg']],
  ['video/mp4', ['.mp4']],
  ['video/webm', ['.webm']],
]);

export function isMedia(name: string): boolean {
  return [...MEDIA.values()].flat().some((extension) => name.toLowerCase().endsWith(extension));
}

/** The name of a resource's document. The editor takes the language from it, so it ends as the MIME type calls for. */
export function fileName(uri: string, mimeType: string | undefined, languages: Language[]): string {
  const last =
    uri
      .replace(/[?#].*/s, '')
      .split(/[/:]/)
      .findLast(Boolean) ?? '';
  const name = safeSegment(new URLSearchParams(`name=${last.replace(/[+&]/g, encodeURIComponent)}`).get('name') ?? '');
  const type = (mimeType ?? '').replace(/;.*/s, '').trim().toLowerCase();
  const endings = MEDIA.get(type) ?? languageEndings(type, languages);
  const fits = endings.some((ending) => name.toLowerCase().endsWith(ending.toLowerCase()));
  return fits ? name : name + (endings.find((ending) => ending.startsWith('.')) ?? '');
}

/** Text as one segment of a path. */
export function safeSegment(text: string): string {
  const segment = oneLine(text.slice(-100)).replace(/[/\\]/g, '_');
  return /^\.*$/.test(segment) ? 'resource' : segment;
}

function languageEndings(type: string, languages: Language[]): string[] {
  // Servers say `text/plain` of any text, so the name knows better.
  if (type === 'text/plain') return [];
  const subtype = type.replace(/^.*[/+](x-)?/, '');
  const id = (
    languages.find((language) => language.id === subtype) ??
    languages.find((language) => language.mimetypes?.includes(type))
  )?.id;
  return languages
    .filter((language) => language.id === id)
    .sort((a, b) => Number(b.extensions?.includes(`.${id}`) ?? 0) - Number(a.extensions?.includes(`.${id}`) ?? 0))
    .flatMap(({ extensions = [], filenames = [] }) => [...extensions, ...filenames]);
}
