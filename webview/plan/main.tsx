import { mount } from '../ui/mount.ts';
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { EmptyPanel } from '../ui/panel/Panel.tsx';
import { listen } from './host.ts';
import type { PlanMessage } from './messages.ts';
import './plan.css';
import { ProposalPage } from './ProposalPage.tsx';
import { ReportPage } from './ReportPage.tsx';

function App(): VNode | null {
  const [message, setMessage] = useState<PlanMessage>();
  useLayoutEffect(() => listen(setMessage), []);
  if (!message) return null;
  switch (message.type) {
    case 'expired':
      return <EmptyPanel icon="watch">The plan got no answer in time, so it was not approved.</EmptyPanel>;
    case 'request':
      return <ProposalPage key={message.request.id} request={message.request} showing={message.showing} />;
    case 'report':
      return <ReportPage report={message.report} changes={message.changes} />;
  }
}

mount(<App />);
