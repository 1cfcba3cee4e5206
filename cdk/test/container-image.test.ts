import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as ecr from 'aws-cdk-lib/aws-ecr';
import { CommandRunner, ContainerImage } from '../src';
import { idOf, newApp, newFolder, newStack, resourceOf, type Statement, statementsOf, warningsOf } from './support';

const command = 'true';
const PULL = ['ecr:BatchGetImage', 'ecr:GetDownloadUrlForLayer'];

function pullsOf(runner: CommandRunner): Statement[] {
  return statementsOf(runner.node.findChild('Policy')).filter(({ Action }) => JSON.stringify(Action).includes('ecr:'));
}

test('a public image needs no grant', () => {
  const runner = new CommandRunner(newStack(), 'Run', { command, containerImage: ContainerImage.fromRegistry('flyway/flyway:11') });
  assert.equal(resourceOf(runner).Properties.ContainerImage, 'flyway/flyway:11');
  assert.deepEqual(pullsOf(runner), []);
});

test('the role may pull from that one repository, and the command waits for the grant', () => {
  const stack = newStack();
  const repository = new ecr.Repository(stack, 'Repository');
  const runner = new CommandRunner(stack, 'Run', { command, containerImage: ContainerImage.fromEcrRepository(repository, 'v2') });
  assert.deepEqual(pullsOf(runner), [
    { Action: 'ecr:GetAuthorizationToken', Effect: 'Allow', Resource: '*' },
    { Action: PULL, Effect: 'Allow', Resource: { 'Fn::GetAtt': [idOf(repository), 'Arn'] } },
  ]);
  assert.match(JSON.stringify(resourceOf(runner).Properties.ContainerImage), /\.dkr\.ecr\..*":v2"/);
  assert.ok(resourceOf(runner).DependsOn?.includes(idOf(runner.node.findChild('Policy'))));
});

test('a name in ECR gets the same grant', () => {
  const containerImage = ContainerImage.fromRegistry('210987654321.dkr.ecr.us-east-2.amazonaws.com/team/app:1');
  const runner = new CommandRunner(newStack(), 'Run', { command, containerImage });
  assert.match(JSON.stringify(pullsOf(runner)), /:ecr:us-east-2:210987654321:repository\/team\/app"/);
});

test("a repository of another account lets the role's account in", () => {
  const app = newApp();
  const shared = new Stack(app, 'Shared', { env: { account: '210987654321', region: 'us-east-1' } });
  const repository = new ecr.Repository(shared, 'Repository', { repositoryName: 'app' });
  const stack = new Stack(app, 'App', { env: { account: '123456789012', region: 'us-east-1' } });
  const runner = new CommandRunner(stack, 'Run', { command, containerImage: ContainerImage.fromEcrRepository(repository, 'v2') });
  assert.match(JSON.stringify(resourceOf(repository).Properties.RepositoryPolicyText), /ecr:BatchGetImage.*123456789012/);
  assert.match(JSON.stringify(pullsOf(runner)), /210987654321:repository\/app/);
});

test("with a role that the app doesn't know, the grants are warnings", () => {
  const stack = newStack();
  const containerImage = ContainerImage.fromEcrRepository(new ecr.Repository(stack, 'Repository'), 'v2');
  new CommandRunner(stack, 'Run', { command, containerImage, instanceId: 'i-0123456789abcdef0' });
  assert.match(warningsOf(stack).join(), /ecr:GetAuthorizationToken.*ecr:BatchGetImage/s);
});

for (const [type, platform] of [
  [undefined, 'linux/amd64'],
  ['t4g.small', 'linux/arm64'],
] as const) {
  test(`an asset is built for ${platform} on ${type ?? 'the default instance'}`, () => {
    const app = newApp();
    const runner = new CommandRunner(new Stack(app, 'App'), 'Run', {
      command,
      containerImage: ContainerImage.fromAsset(newFolder({ Dockerfile: 'FROM scratch' })),
      instanceType: type && new ec2.InstanceType(type),
    });
    assert.match(JSON.stringify(resourceOf(runner).Properties.ContainerImage), /container-assets.*:[0-9a-f]{64}/);
    assert.match(JSON.stringify(pullsOf(runner)), /ecr:BatchGetImage.*container-assets/);
    assert.ok(readFileSync(join(app.outdir, 'App.assets.json'), 'utf8').includes(`"platform": "${platform}"`));
  });
}
