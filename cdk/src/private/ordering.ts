// When CloudFormation runs a command: after all that it needs, and with no circular dependency.

import { Annotations, Aspects, CfnResource } from 'aws-cdk-lib';
import { Dependable, type IConstruct, type IDependable } from 'constructs';
import type { CfnCommandRunner } from '../cfn-command-runner.generated';
import { deployedStackOf, Graph, resourcesIn } from './graph';
import type { Host } from './host';
import { isRule, type Need, needsOf } from './needs';

const CANNOT_WAIT = 'commandrunner:cannotWait';

/** Stands for resources that are known only when the CDK asks for them. */
class Roots extends Dependable {
  public constructor(private readonly produce: () => IConstruct[]) {
    super();
  }

  public get dependencyRoots(): IConstruct[] {
    return this.produce();
  }
}

/**
 * Makes the command wait for what it needs, including whatever the app declares or grants later.
 *
 * Dependencies on and of the construct then concern its command alone. The CDK would apply them to the role and the
 * security group too. A database holds the rule that admits that group, and a policy names the bucket that it grants, so
 * waiting for either, or having either wait, would be circular.
 */
export function orderCommand(construct: IConstruct, command: CfnCommandRunner, host: Host): void {
  const order = new Order(command, host);
  command.node.addDependency(...host.awaited, order);
  Dependable.implement(construct, new Roots(() => [command]));
  Aspects.of(construct).add({
    visit: (visited) => {
      if (visited === construct) {
        takeDependencies(construct).forEach((dependency) => order.named.add(dependency));
      }
    },
  });
  construct.node.addValidation({ validate: () => circlesIn(construct, command) });
}

/** Removes the constructs that one depends on, and returns them. A grant or a group stays: a node lists only what is in it. */
function takeDependencies({ node }: IConstruct): IConstruct[] {
  const taken: IConstruct[] = [];
  // A node lists another CommandRunner as its command, so whatever is around a listed construct may be the one to remove.
  for (const candidate of new Set(node.dependencies.flatMap((listed) => listed.node.scopes))) {
    const before = node.dependencies.length;
    node.removeDependency(candidate);
    if (node.dependencies.length < before) {
      taken.push(candidate);
    }
  }
  return taken;
}

/** Returns an error if a dependency that has stayed on the whole construct makes a circle through its role or its group. */
function circlesIn(construct: IConstruct, command: CfnCommandRunner): string[] {
  const awaited = construct.node.dependencies.flatMap(resourcesIn);
  if (awaited.length === 0) {
    return [];
  }
  const graph = new Graph(command);
  const parts = resourcesIn(construct).filter((part) => part !== command);
  const circular = awaited.find((resource) => parts.some((part) => resource !== part && graph.comesAfter(resource, part)));
  const advice = "Add that dependency to the CommandRunner's resource.node, where it concerns the command alone.";
  return circular ? [`Its role and security group can't wait for ${circular.node.path}, which needs one of its parts. ${advice}`] : [];
}

/** Returns the resource that a construct stands for, such as a database's instance, if it has one. */
function mainResourceOf(construct: IConstruct | undefined): CfnResource | undefined {
  return construct && (CfnResource.isCfnResource(construct) ? construct : mainResourceOf(construct.node.defaultChild));
}

/** What one command waits for. The CDK reads it during synthesis, when the app is complete and its aspects have run. */
class Order implements IDependable {
  private static readonly ofCommand = new WeakMap<IConstruct, Order>();

  /** Choosing reads the dependencies of other commands. They then answer with what they have chosen so far. */
  private static choosing = false;

  /** What the app made the construct depend on. */
  public readonly named = new Set<IConstruct>();

  private chosen?: CfnResource[];

  public constructor(
    private readonly command: CfnCommandRunner,
    private readonly host: Host,
  ) {
    Order.ofCommand.set(command, this);
    Dependable.implement(this, new Roots(() => this.current()));
  }

  private current(): CfnResource[] {
    if (!Order.choosing) {
      Order.choosing = true;
      try {
        this.choose();
      } finally {
        Order.choosing = false;
      }
    }
    return [...this.required(), ...(this.chosen ?? [])];
  }

  private choose(): void {
    const graph = new Graph(this.command);
    // Where two waits would make a cycle, the first to be chosen stays. So what the app named goes first, for every command.
    for (const order of graph.commands().flatMap((command) => Order.ofCommand.get(command) ?? [])) {
      order.chosen ??= order.named.size > 0 ? order.possible(new Graph(order.command), order.namedParts()) : [];
    }
    this.chosen = this.possible(graph, [...this.namedParts(), ...needsOf(graph, this.command, this.host)]);
  }

  private namedConstructs(): IConstruct[] {
    return [...this.named].flatMap((dependency) => Dependable.of(dependency).dependencyRoots);
  }

  /** Returns what is never left out of the named constructs. A cycle through one of these is the app's own mistake. */
  private required(): CfnResource[] {
    return this.namedConstructs().flatMap((construct) =>
      resourcesIn(construct).filter((resource) => resource === mainResourceOf(construct) || !this.isDeployedWith(resource)),
    );
  }

  /**
   * Returns the other resources of the named constructs. These may well come after the command: a database holds the rule
   * that admits a service, and the service waits for its migration. The rules that concern the command are among its needs.
   */
  private namedParts(): Need[] {
    const required = new Set<CfnResource>([this.command, ...this.required()]);
    return this.namedConstructs().flatMap((construct) =>
      resourcesIn(construct)
        .filter((resource) => !required.has(resource))
        .map((resource) => ({ resource, named: true, what: isRule(resource) ? undefined : `a part of ${construct.node.path}` })),
    );
  }

  /** Returns the needs that the command can wait for, and warns of the others. */
  private possible(graph: Graph, needs: Need[]): CfnResource[] {
    const possible = new Set<CfnResource>();
    for (const need of needs) {
      const { resource, what } = need;
      const obstacle = this.obstacle(graph, need);
      if (obstacle && what) {
        Annotations.of(this.command).addWarningV2(CANNOT_WAIT, `The command can't wait for ${resource.node.path}, ${what}, because ${obstacle}.`);
      }
      // Another stack that the command refers to is deployed first anyway.
      if (!obstacle && this.isDeployedWith(resource)) {
        possible.add(resource);
      }
    }
    return [...possible];
  }

  private isDeployedWith(resource: CfnResource): boolean {
    return deployedStackOf(resource) === deployedStackOf(this.command);
  }

  /** Says why the command can't wait for a resource, if it can't. */
  private obstacle(graph: Graph, { resource, named }: Need): string | undefined {
    if (graph.comesAfter(resource, this.command)) {
      const how = isRule(resource) ? ', as connections.allowTo on the CommandRunner does' : '';
      return resource.stack === this.command.stack
        ? 'it depends on the command. If the command needs it, remove that dependency'
        : `its stack depends on the command's. If the command needs it, declare it in the command's stack${how}`;
    }
    const { condition } = resource.cfnOptions;
    if (condition && !named && resource.stack === this.command.stack && condition !== this.command.cfnOptions.condition) {
      return 'it has a condition, and so may not exist. If the command needs it, give the command the same condition';
    }
    return undefined;
  }
}
