// Rehearses what the construct synthesizes. It needs build/commandrunner.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CfnOutput, NestedStack, type Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as kms from 'aws-cdk-lib/aws-kms';
import * as logs from 'aws-cdk-lib/aws-logs';
import * as secretsmanager from 'aws-cdk-lib/aws-secretsmanager';
import * as sqs from 'aws-cdk-lib/aws-sqs';
import * as ssm from 'aws-cdk-lib/aws-ssm';
import { CommandRunner, Secret, Source } from '../../src';
import { MIGRATIONS, newDatabase, newInstance, newVpc, type Resource, TYPE } from '../support';
import { rehearse, type Step, synthesize } from './support';

/** Rehearses, and wants no note. */
function rehearseCleanly(...args: string[]): Step[] {
  const { steps, notes } = rehearse(...args);
  assert.equal(notes, '');
  return steps;
}

function logsOf(step: Step | undefined): string[] {
  return Object.values(step?.resources ?? {}).flatMap(({ log }) => (log ? [log.trim()] : []));
}

const source = () => Source.fromAsset(join(MIGRATIONS, 'sql'));

function withDatabase(stack: Stack): void {
  const vpc = newVpc(stack);
  const runner = new CommandRunner(stack, 'Run', { command: 'ls > /command-output.txt', deleteCommand: 'ls 001*', source: source(), vpc });
  const [db, server] = [newDatabase(stack, vpc), newInstance(stack, vpc)];
  runner.connections.allowToDefaultPort(db);
  runner.node.addDependency(db);
  server.connections.allowToDefaultPort(db);
  server.node.addDependency(runner);
  new sqs.Queue(stack, 'Queue').grantPurge(runner);
  new CfnOutput(stack, 'Files', { value: runner.output });
}

test('behind a NAT gateway, the source is there for the create and the delete', () => {
  const [create, remove] = rehearseCleanly(synthesize(withDatabase));
  assert.deepEqual(create?.outputs, { Files: '001-orders.sql\n002-placed.sql' });
  assert.deepEqual(logsOf(remove), ['001-orders.sql']);
});

test("without the construct's DependsOn, the rehearsal misses a policy, a route and a rule", () => {
  const folder = synthesize(withDatabase);
  const file = join(folder, 'App.template.json');
  const template = JSON.parse(readFileSync(file, 'utf8')) as { Resources: Record<string, Resource> };
  Object.values(template.Resources).filter(({ Type }) => Type === TYPE).forEach((resource) => delete resource.DependsOn);
  writeFileSync(file, JSON.stringify(template));
  const { notes } = rehearse(folder);
  for (const missed of ['a policy of its role', 'a route', 'a NAT gateway', 'a rule that admits it']) {
    assert.ok(notes.includes(`(${missed})`), notes);
  }
});

test('in an isolated subnet, one command makes a secret and the next reads it', () => {
  const folder = synthesize((stack) => {
    const vpc = newVpc(stack, { natGateways: 0 });
    const secret = new secretsmanager.Secret(stack, 'Token');
    const prefix = new ssm.StringParameter(stack, 'Prefix', { stringValue: 'tulip' });
    new CommandRunner(stack, 'Make', {
      command: 'echo "$PREFIX-kettle" > "$COMMANDRUNNER_SECRETS_DIR/token"',
      secrets: { PREFIX: Secret.fromSsmParameter(prefix) },
      secretOutputs: { token: secret },
      logGroup: new logs.LogGroup(stack, 'Log'),
      encryptionKey: new kms.Key(stack, 'Key'),
      vpc,
    });
    const read = new CommandRunner(stack, 'Read', {
      command: 'echo "Length=${#TOKEN}" > /command-output.txt',
      secrets: { TOKEN: Secret.fromSecretsManager(secret) },
      vpc,
    });
    vpc.addGatewayEndpoint('S3', { service: ec2.GatewayVpcEndpointAwsService.S3 });
    for (const name of ['logs', 'secretsmanager', 'ssm']) {
      vpc.addInterfaceEndpoint(name, { service: new ec2.InterfaceVpcEndpointAwsService(name) });
    }
    new CfnOutput(stack, 'Length', { value: read.value('Length') });
  });
  assert.deepEqual(rehearseCleanly(folder)[0]?.outputs, { Length: '12' });
});

test('in a public subnet of a nested stack, in a given account, with a parameter from outside', () => {
  const folder = synthesize(
    (stack) => {
      const nested = new NestedStack(stack, 'Nested');
      const token = ssm.StringParameter.fromSecureStringParameterAttributes(nested, 'Token', { parameterName: '/app/token' });
      const runner = new CommandRunner(nested, 'Run', {
        command: 'echo "${#TOKEN}" 002* > /command-output.txt',
        source: source(),
        secrets: { TOKEN: Secret.fromSsmParameter(token) },
        vpc: newVpc(stack, { natGateways: 0, availabilityZones: ['eu-west-1a'] }),
        vpcSubnets: { subnetType: ec2.SubnetType.PUBLIC },
      });
      new CfnOutput(stack, 'Seen', { value: runner.output });
    },
    { env: { account: '210987654321', region: 'eu-west-1' } },
  );
  assert.deepEqual(rehearseCleanly(folder, '--secret', '/app/token=tulip')[0]?.outputs, { Seen: '5 002-placed.sql' });
});

test('on an instance, a new source runs the command again, and a later command sees its work', () => {
  const version = (file: string) =>
    synthesize((stack) => {
      const instance = newInstance(stack, newVpc(stack));
      const install = new CommandRunner(stack, 'Install', {
        command: 'cat ./* > /srv/installed',
        deleteCommand: 'rm /srv/installed && echo removed',
        source: Source.fromAsset(join(MIGRATIONS, 'sql', file)),
        instance,
      });
      const check = new CommandRunner(stack, 'Check', { command: 'head -c 5 /srv/installed', triggers: [file], instance });
      check.node.addDependency(install);
    });
  const steps = rehearseCleanly(version('001-orders.sql'), version('002-placed.sql'));
  assert.deepEqual(steps.map(logsOf), [['CREAT'], ['ALTER'], ['removed']]);
});

test('an instance in a nested stack consents to the commands of the stack around it', () => {
  const folder = synthesize((stack) => {
    const instance = newInstance(new NestedStack(stack, 'Nested'), newVpc(stack));
    const runner = new CommandRunner(stack, 'Run', { command: 'echo ran > /command-output.txt', instance });
    new CfnOutput(stack, 'Seen', { value: runner.output });
  });
  assert.deepEqual(rehearse(folder).steps[0]?.outputs, { Seen: 'ran' });
});
