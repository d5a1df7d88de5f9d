import { type ComponentChild, h, type VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import './markdown.css';
import { markdownTokens, type Token } from './markdownTokens.ts';
import { Revealed } from './Revealed.tsx';

/**
 * Markdown from a server or a model. It is built from tokens, never from HTML: tags stay text, an image is a link that
 * loads nothing, and only web addresses are links.
 */
export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => <div class="markdown">{build(markdownTokens(text))}</div>, [text]);
}

/** Parsed blocks, for inside an element of the class `markdown`. */
export function MarkdownBlocks({ tokens }: { tokens: Token[] }): VNode {
  return useMemo(() => <>{build(tokens)}</>, [tokens]);
}

function build(tokens: Token[]): ComponentChild[] {
  const open: Array<{ token?: Token; children: ComponentChild[] }> = [{ children: [] }];
  for (const token of tokens) {
    if (token.hidden) continue;
    if (token.nesting === 1) {
      open.push({ token, children: [] });
      continue;
    }
    const closed = token.nesting === -1 ? open.pop() : undefined;
    open.at(-1)?.children.push(closed?.token ? container(closed.token, closed.children) : leaf(token));
  }
  return open[0]?.children ?? [];
}

function container(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.tag === 'a') return link(token.attrGet('href'), children);
  if (token.tag === 'ol') return <ol start={Number(token.attrGet('start') ?? 1)}>{children}</ol>;
  // A server's headings must not pass for the page's own.
  if (token.type === 'heading_open') return <p class={`heading ${token.tag}`}>{children}</p>;
  return h(token.tag, null, children);
}

function link(address: string | number | null, children: ComponentChild): VNode {
  return (
    <a href={String(address)} title={String(address)}>
      {children}
    </a>
  );
}

function leaf(token: Token): ComponentChild {
  const text = <Revealed text={token.content} />;
  switch (token.type) {
    case 'inline':
      return build(token.children ?? []);
    case 'image':
      return link(token.attrGet('src'), ['Image: ', token.content ? text : token.attrGet('src')]);
    case 'code_inline':
      return <code>{text}</code>;
    case 'fence':
    case 'code_block':
      return <pre class="code">{text}</pre>;
    case 'softbreak':
    case 'hardbreak':
      return <br />;
    case 'hr':
      return <hr />;
    default:
      return text;
  }
}
