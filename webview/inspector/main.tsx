import { mount } from '../ui/mount.ts';
import { Inspector } from './Inspector.tsx';

mount(<Inspector />);
