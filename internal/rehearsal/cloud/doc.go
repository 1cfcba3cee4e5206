// Package cloud is an AWS account in memory, on a simulated clock. It sits under
// real SDK clients as one middleware, implements what the provider calls and no
// more, and rejects any call, field, filter or property that it doesn't know.
//
// # What is held to a recording
//
// The public repository github.com/radkawar/stackd keeps calls to real AWS and their
// answers under testdata/aws. These behaviours follow the recordings named, and
// recorded_test.go pins all but the last. The rest follows AWS's documentation.
//
//   - Parameter Store's refusals: a name that is taken, missing or malformed, a value that is too large or
//     nests another, a return to the standard tier, a missing version or label, and a bad page token.
//     A batch lists missing names and goes on. A full last page has no token (ssm/parameter_store.json).
//   - Outside a hierarchy, a name's leading slash is optional, and a read spells the name as it was asked for.
//     A batch is answered in order of name, with each name once (ssm/selector_edges.json).
//   - A repeated CreateStack returns the same stack, and its token with another template is refused. A stack keeps its
//     outputs while it is updated or deleted, and afterwards, when its id still shows its resources too. A resource that was
//     refused has the service's words as its reason, and no id; its dependants aren't listed (cloudformation/lifecycle.json).
//   - The errors for a missing subnet, security group and instance profile, and what is left of a terminated
//     instance (ssm/managed_execution_timeouts_current.json).
//   - Unknown and malformed ids of instances (ec2/instance_status_id_boundaries.json), unknown and new instance
//     types (ec2/instance_type_inputs.json), and the empty answer for a deregistered image (ec2/images_controls.json).
//   - The policy simulator finds a role by its name whatever its path, and denies an action on any ARN of a type
//     that the action doesn't take (iam/simulation_inputs.json).
//
// # Where it differs from AWS
//
//   - All times and rate limits are estimates, stated in times.go. EC2, IAM and STS never throttle.
//   - Reads are consistent, unless a Hook asks for a stale one. A deleted parameter's name is free at once.
//     A parameter that is added has one value for all its versions. A path is listed in order of name, which AWS doesn't promise.
//   - Any instance id with 17 hexadecimal digits is well formed. EC2 calls some of those malformed.
//   - A permission is an action's name. There are no resources, conditions, boundaries or SCPs, but for the Deny
//     statements of a bucket's policy.
//   - A presigned URL is held to its method, expiry and session token, but its signature is not checked. A real S3 server
//     does that, in test/s3. An object expires as soon as a rule allows, where AWS may take days longer.
//   - A child stack's instance and group need only the permissions listed in resources.go,
//     which are fewer than their types' schemas list. Credentials never expire.
//   - Child stacks can't be updated, and are always created with OnFailure=DO_NOTHING. DeleteStack
//     interrupts a create, and is refused during a rollback, an update or an import.
//   - The 4,096 bytes of a signal are counted for each signal, on its whole body.
//   - ListStacks puts the newest first. AWS states no order.
//   - A subnet reaches S3 if its route table says so. Security group rules and network ACLs are ignored.
//     Every VPC starts with a gateway endpoint for S3, which a real one, default or not, lacks.
//   - Instance types are known by family and size, so some that AWS doesn't sell exist here.
//     Every type is offered in the zones a to d, and only t2 in zone e.
//   - Console output is there at once with Latest, and without it once the instance is down.
//   - An instance has no metadata service, no credentials and no CloudWatch Logs. Its role may read every
//     object in Storage, and store every secret. Scripted commands do neither.
//   - Run Command takes AWS-RunShellScript on one instance at a time. Its rates of 3 sends and 10 reads a second are
//     estimates. An instance is registered with it whatever its role. A command that a reboot cut short ends as Failed.
//   - SecureString values are not encrypted; only their key must exist.
package cloud
