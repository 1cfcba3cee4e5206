// Rehearses a rollback of what the construct synthesizes. It needs build/commandrunner.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CfnOutput } from 'aws-cdk-lib';
import { CommandRunner, Source } from '../../src';
import { newFolder } from '../support';
import { rehearseToStatus, synthesize } from './support';

function release(version: string, check: string): string {
  return synthesize((stack) => {
    const migrate = new CommandRunner(stack, 'Migrate', {
      command: 'cp version /command-output.txt',
      rollbackCommand: 'echo "undoing $(cat version): $COMMANDRUNNER_ROLLBACK"',
      source: Source.fromAsset(newFolder({ version })),
    });
    new CommandRunner(stack, 'Check', { command: check }).node.addDependency(migrate);
    new CfnOutput(stack, 'Version', { value: migrate.output });
  });
}

test('when a later command fails, rollbackCommand runs among the files of the version that is undone', () => {
  const { steps, notes } = rehearseToStatus(1, release('one', 'true'), release('two', 'exit 3'));
  const [, update, remove] = steps;
  assert.deepEqual([update?.status, update?.outputs], ['UPDATE_ROLLBACK_COMPLETE', { Version: 'one' }]);
  const migrate = Object.entries(update?.resources ?? {}).find(([id, { runs }]) => id.startsWith('Migrate') && runs);
  assert.deepEqual([migrate?.[1].runs, migrate?.[1].log], [2, 'undoing two: true\n']);
  assert.equal(remove?.status, 'DELETE_COMPLETE');
  assert.doesNotMatch(notes, /note:/i);
});
