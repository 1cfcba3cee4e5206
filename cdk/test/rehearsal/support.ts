import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Stack, type StackProps } from 'aws-cdk-lib';
import { newApp, ROOT } from '../support';

/** The feature flags that cdk init gives a new app. */
const FLAGS = JSON.parse(readFileSync(join(ROOT, 'node_modules/aws-cdk-lib/recommended-feature-flags.json'), 'utf8')) as Record<string, unknown>;

export interface Step {
  status: string;
  outputs: Record<string, string>;
  resources: Record<string, { runs?: number; log?: string }>;
}

/** Returns the cdk.out folder of an app with one stack. */
export function synthesize(define: (stack: Stack) => void, props?: StackProps): string {
  const app = newApp({ ...FLAGS, 'aws:cdk:enable-path-metadata': true, 'aws:cdk:version-reporting': true });
  define(new Stack(app, 'App', props));
  return app.synth().directory;
}

export function rehearse(...args: string[]): { steps: Step[]; notes: string } {
  return rehearseToStatus(0, ...args);
}

export function rehearseToStatus(exitStatus: number, ...args: string[]): { steps: Step[]; notes: string } {
  const { status, stdout, stderr } = spawnSync(join(ROOT, '..', 'build', 'commandrunner'), ['try', '--json', ...args], { encoding: 'utf8' });
  assert.equal(status, exitStatus, stderr);
  return { steps: (JSON.parse(stdout) as { steps: Step[] }).steps, notes: stderr };
}
