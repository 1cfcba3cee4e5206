export * from './cfn-command-runner.generated';
export * from './command-runner';
export * from './container-image';
export * from './props';
export * from './secret';
export * from './source';
