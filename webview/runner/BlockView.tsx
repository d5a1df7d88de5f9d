import type { ComponentChildren, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { count, formatBytes, oneLine } from '../../src/base/text.ts';
import type { Block } from '../messages.ts';
import { copyText } from '../ui/channel.ts';
import { IconButton, LinkButton } from '../ui/controls.tsx';
import { parseExact } from '../ui/exactJson.ts';
import { JsonTree } from '../ui/JsonTree.tsx';
import { Markdown } from '../ui/Markdown.tsx';
import { Badge } from '../ui/marks.tsx';
import { Revealed } from '../ui/Revealed.tsx';
import { send } from './host.ts';

export function BlockView({ block, index }: { block: Block; index: number }): VNode {
  const [broken, setBroken] = useState(false);
  const open = (): void => send({ type: 'openBlock', index });
  if (block.kind === 'text') return <TextBlock block={block} open={open} />;
  if (block.kind === 'link') {
    return (
      <Frame block={block}>
        <LinkButton icon="link" onClick={open}>
          {oneLine(block.name)}
        </LinkButton>
        <p class="muted prose">
          <span class="mono">{oneLine(block.uri, 500)}</span>
          {block.description && ` · ${oneLine(block.description, 500)}`}
        </p>
      </Frame>
    );
  }
  const fail = (): void => setBroken(true);
  return (
    <Frame
      block={block}
      actions={block.kind !== 'binary' && <IconButton icon="save" label="Save as…" onClick={open} />}
    >
      {block.kind === 'binary' ? (
        <LinkButton icon="save" onClick={open}>
          Save {formatBytes(block.bytes)} of {oneLine(block.mimeType)}…
        </LinkButton>
      ) : broken ? (
        <p>This {block.kind} can't be decoded here. You can still save it.</p>
      ) : block.kind === 'image' ? (
        <img src={block.source} alt="Returned by the server" onError={fail} />
      ) : (
        <audio src={block.source} controls aria-label="Audio returned by the server" onError={fail} />
      )}
    </Frame>
  );
}

function Frame({
  block,
  actions,
  children,
}: {
  block: Block;
  actions?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <div class="block">
      <div class="block-content">
        {(block.role || block.caption) && (
          <div class="row muted caption">
            {block.role && <Badge>{oneLine(block.role)}</Badge>}
            {block.caption && oneLine(block.caption, 300)}
          </div>
        )}
        {children}
      </div>
      <div class="block-actions">{actions}</div>
    </div>
  );
}

function TextBlock({ block, open }: { block: Block & { kind: 'text' }; open: () => void }): VNode {
  const { text, length, format } = block;
  const whole = text.length === length;
  const json = useMemo(() => {
    try {
      return format === 'json' && whole ? { value: parseExact(text) } : undefined;
    } catch {
      return undefined;
    }
  }, [block]);
  const [formatted, setFormatted] = useState(json !== undefined || format === 'markdown');
  const actions = (
    <>
      <IconButton
        icon={json ? 'list-tree' : 'markdown'}
        label={json ? 'Show as a tree' : 'Show as Markdown'}
        pressed={formatted}
        onClick={() => setFormatted(!formatted)}
      />
      {whole && <IconButton icon="copy" label="Copy" onClick={() => copyText(text)} />}
      <IconButton icon="go-to-file" label="Open in an editor" onClick={open} />
    </>
  );
  return (
    <Frame block={block} actions={actions}>
      {!whole && (
        <p class="row muted caption">
          Showing {text.length.toLocaleString('en-US')} of {count(length, 'character')}.
          <LinkButton onClick={open}>Open all of it</LinkButton>
        </p>
      )}
      {length === 0 ? (
        <p class="muted">Empty text</p>
      ) : !formatted ? (
        <pre>
          <Revealed text={text} />
        </pre>
      ) : json ? (
        <JsonTree value={json.value} label={block.caption ?? 'JSON'} />
      ) : (
        <Markdown text={text} />
      )}
    </Frame>
  );
}
