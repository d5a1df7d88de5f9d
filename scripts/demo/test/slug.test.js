import assert from 'node:assert/strict';
import { test } from 'node:test';
import { slug } from '../src/slug.js';

void test('two words', () => assert.equal(slug('Shopping List'), 'shopping-list'));
void test('three words', () => assert.equal(slug('Things To Do'), 'things-to-do'));
