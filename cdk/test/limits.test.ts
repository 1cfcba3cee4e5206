// What the construct copies from the resource, compared with the original.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CommandRunner, RerunOn, WaitMode } from '../src';
import { FILE, MAX_GROUPS, MAX_RETRIES, MAX_TIMEOUT, MAX_TOPICS, MAX_VALUES, VARIABLE } from '../src/private/limits';
import { newStack, resourceOf, ROOT, SCHEMA } from './support';

const { properties } = SCHEMA;

test("the patterns for names are the schema's", () => {
  const patterns = ['Environment', 'Secrets', 'SecretOutputs'].map((name) => Object.keys(properties[name]?.patternProperties ?? {}));
  assert.deepEqual(patterns, [[VARIABLE.source], [VARIABLE.source], [FILE.source]]);
});

test("the enums have the schema's values", () => {
  const patterns = [RerunOn, WaitMode].map((values) => Object.values<string>(values).sort());
  assert.deepEqual(['RerunOn', 'WaitMode'].map((name) => properties[name]?.pattern?.match(/\w+/g)?.sort()), patterns);
});

test("the limits are the schema's", () => {
  assert.equal(properties.Retries?.maximum, MAX_RETRIES);
  assert.equal(properties.NotificationARNs?.maxItems, MAX_TOPICS);
  assert.equal(Object.keys(properties).filter((name) => /^Value\d+$/.test(name)).length, MAX_VALUES);
  // Timeout is a string, so only its description has the range.
  assert.match(properties.Timeout?.description ?? '', new RegExp(`from 1 to ${MAX_TIMEOUT}\\b`));
});

test("the limit on security groups, which the schema lacks, is the handler's", () => {
  const source = readFileSync(join(ROOT, '..', 'internal', 'spec', 'validate.go'), 'utf8');
  assert.equal(/maxGroups\s*=\s*(\d+)/.exec(source)?.[1], String(MAX_GROUPS));
});

test('the default role is under the path that install.yaml and the scoped role may pass by default', () => {
  const runner = new CommandRunner(newStack(), 'Run', { command: 'true' });
  const { Path } = resourceOf(runner.node.findChild('Role')).Properties;
  for (const file of ['install.yaml', 'scoped-role.yaml']) {
    const template = readFileSync(join(ROOT, '..', file), 'utf8');
    assert.equal(/^ {2}InstanceRolePath:$[^]*?Default: (.*)/m.exec(template)?.[1], Path, file);
  }
});
