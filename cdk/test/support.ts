import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after } from 'node:test';
import { App, CfnResource, Stack } from 'aws-cdk-lib';
import { Annotations, Match, Template } from 'aws-cdk-lib/assertions';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as rds from 'aws-cdk-lib/aws-rds';
import type { Construct, IConstruct } from 'constructs';

export const TYPE = 'Example::CloudFormation::CommandRunner';

/** The package's folder. The tests run from build/test in it. */
export const ROOT = join(__dirname, '..', '..');
export const MIGRATIONS = join(ROOT, 'example', 'migrations');

export const SCHEMA = JSON.parse(readFileSync(join(ROOT, '..', 'example-commandrunner.json'), 'utf8')) as {
  properties: Record<string, { description: string; pattern?: string; patternProperties?: object; maximum?: number; maxItems?: number }>;
  readOnlyProperties: string[];
};

const scratch = mkdtempSync(join(tmpdir(), 'cdk-commandrunner-'));
after(() => {
  rmSync(scratch, { recursive: true });
});

/** Makes a folder. A value that starts with -> makes a link, and any other is a file's content. */
export function newFolder(files: Record<string, string | Buffer>): string {
  const folder = mkdtempSync(join(scratch, 'folder-'));
  for (const [name, content] of Object.entries(files)) {
    const at = join(folder, name);
    mkdirSync(dirname(at), { recursive: true });
    if (typeof content === 'string' && content.startsWith('-> ')) {
      symlinkSync(content.slice('-> '.length), at);
    } else {
      writeFileSync(at, content);
    }
  }
  return folder;
}

export function newApp(context: Record<string, unknown> = {}): App {
  return new App({ context, outdir: mkdtempSync(join(scratch, 'cdk.out-')) });
}

export function newStack(context?: Record<string, unknown>): Stack {
  return new Stack(newApp(context), 'App');
}

export function newVpc(scope: Construct, props?: ec2.VpcProps): ec2.Vpc {
  return new ec2.Vpc(scope, 'Vpc', { natGateways: 1, ...props });
}

export function newDatabase(scope: Construct, vpc: ec2.IVpc): rds.DatabaseInstance {
  return new rds.DatabaseInstance(scope, 'Db', { vpc, engine: rds.DatabaseInstanceEngine.POSTGRES, storageEncrypted: true });
}

export function newInstance(scope: Construct, vpc: ec2.IVpc, props?: Partial<ec2.InstanceProps>): ec2.Instance {
  const machineImage = ec2.MachineImage.fromSsmParameter('/images/server');
  return new ec2.Instance(scope, 'Server', { vpc, instanceType: new ec2.InstanceType('t3.micro'), machineImage, ...props });
}

export interface Resource {
  Type: string;
  Properties: Record<string, unknown>;
  DependsOn?: string[];
}

/** Synthesizes a stack. That fails if its resources depend on each other in a circle. */
export function resourcesOf(stack: Stack): Record<string, Resource> {
  return Template.fromStack(stack).toJSON().Resources as Record<string, Resource>;
}

/** Returns the logical id of a resource, or of a construct's main one. */
export function idOf(construct: IConstruct): string {
  const resource = construct.node.defaultChild ?? construct;
  assert.ok(CfnResource.isCfnResource(resource));
  return resource.stack.resolve(resource.logicalId) as string;
}

export function resourceOf(construct: IConstruct): Resource {
  const resource = resourcesOf(Stack.of(construct))[idOf(construct)];
  assert.ok(resource, `the template lacks ${construct.node.path}`);
  return resource;
}

export interface Statement {
  Action: string | string[];
  Effect: string;
  Resource: unknown;
  Principal?: unknown;
  Condition?: unknown;
}

export function statementsOf(policy: IConstruct): Statement[] {
  return (resourceOf(policy).Properties.PolicyDocument as { Statement: Statement[] }).Statement;
}

export function warningsOf(stack: Stack): string[] {
  return Annotations.fromStack(stack)
    .findWarning('*', Match.stringLikeRegexp('commandrunner:'))
    .map((warning) => warning.entry.data as string);
}
