// The resource's own patterns and limits. test/limits.test.ts fails if the resource's differ.

export const VARIABLE = /^[A-Za-z_][A-Za-z0-9_]*$/;
export const FILE = /^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$/;

export const MAX_GROUPS = 16;
export const MAX_RETRIES = 10;
export const MAX_TIMEOUT = 43200;
export const MAX_TOPICS = 5;
export const MAX_VALUES = 10;

/** The scoped role, which install.yaml has too, may pass the roles under this path by default. */
export const ROLE_PATH = '/commandrunner/';
