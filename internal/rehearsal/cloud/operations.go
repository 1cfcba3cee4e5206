package cloud

import (
	"reflect"
	"strings"
)

// An operation is an API call that the cloud implements.
type operation struct {
	action string
	quota  quota
	fields []string // of its input, those that the cloud understands
	serve  func(*Cloud, *Call) (any, error)
}

// operations is keyed by the type of the SDK's input.
var operations = map[reflect.Type]operation{}

func implement[In, Out any](action string, q quota, serve func(*Cloud, *Call, *In) (*Out, error), fields string) {
	operations[reflect.TypeFor[*In]()] = operation{action, q, strings.Fields(fields), func(c *Cloud, call *Call) (any, error) {
		return serve(c, call, call.Input.(*In))
	}}
}

func init() {
	implement("sts:GetCallerIdentity", unlimited, (*Cloud).getCallerIdentity, "")

	implement("iam:SimulatePrincipalPolicy", unlimited, (*Cloud).simulatePrincipalPolicy, "PolicySourceArn ActionNames ResourceArns ContextEntries")
	implement("iam:GetInstanceProfile", unlimited, (*Cloud).getInstanceProfile, "InstanceProfileName")
	implement("iam:ListInstanceProfilesForRole", unlimited, (*Cloud).listInstanceProfilesForRole, "RoleName")
	implement("iam:ListRoleTags", unlimited, (*Cloud).listRoleTags, "RoleName")

	const inBucket = "Bucket ExpectedBucketOwner "
	implement("s3:CreateBucket", unlimited, (*Cloud).createBucket, "Bucket BucketNamespace CreateBucketConfiguration")
	implement("s3:DeleteBucket", unlimited, (*Cloud).deleteBucket, inBucket)
	implement("s3:GetBucketPolicy", unlimited, (*Cloud).getBucketPolicy, inBucket)
	implement("s3:PutBucketPolicy", unlimited, (*Cloud).putBucketPolicy, inBucket+"Policy")
	implement("s3:PutLifecycleConfiguration", unlimited, (*Cloud).putLifecycle, inBucket+"LifecycleConfiguration")
	implement("s3:ListBucket", unlimited, (*Cloud).listObjects, inBucket+"Prefix StartAfter")
	implement("s3:PutObject", unlimited, (*Cloud).putObject, inBucket+"Key Body ServerSideEncryption SSEKMSKeyId IfMatch IfNoneMatch Tagging")
	implement("s3:GetObject", unlimited, (*Cloud).getObject, inBucket+"Key")
	implement("s3:DeleteObject", unlimited, (*Cloud).deleteObject, inBucket+"Key")

	implement("ec2:DescribeSubnets", unlimited, (*Cloud).describeSubnets, "SubnetIds Filters")
	implement("ec2:DescribeSecurityGroupVpcAssociations", unlimited, (*Cloud).describeGroupAssociations, "Filters")
	implement("ec2:DescribeSecurityGroups", unlimited, (*Cloud).describeSecurityGroups, "GroupIds")
	implement("ec2:DescribeRouteTables", unlimited, (*Cloud).describeRouteTables, "Filters")
	implement("ec2:DescribeInstanceTypes", unlimited, (*Cloud).describeInstanceTypes, "InstanceTypes")
	implement("ec2:DescribeInstanceTypeOfferings", unlimited, (*Cloud).describeOfferings, "LocationType Filters")
	implement("ec2:DescribeImages", unlimited, (*Cloud).describeImages, "ImageIds IncludeDeprecated")
	implement("ec2:DescribeInstances", unlimited, (*Cloud).describeInstances, "InstanceIds Filters MaxResults NextToken")
	implement("ec2:GetConsoleOutput", unlimited, (*Cloud).getConsoleOutput, "InstanceId Latest")

	implement("ssm:GetParameter", parameterReads, (*Cloud).getParameter, "Name WithDecryption")
	implement("ssm:GetParameters", parameterReads, (*Cloud).getParameters, "Names WithDecryption")
	implement("ssm:GetParametersByPath", parameterReads, (*Cloud).getParametersByPath, "Path Recursive WithDecryption MaxResults NextToken")
	implement("ssm:DeleteParameter", parameterWrites, (*Cloud).deleteParameter, "Name")
	implement("ssm:DeleteParameters", parameterWrites, (*Cloud).deleteParameters, "Names")

	implement("ssm:SendCommand", commandWrites, (*Cloud).sendCommand, "DocumentName InstanceIds Comment Parameters TimeoutSeconds")
	implement("ssm:CancelCommand", commandWrites, (*Cloud).cancelCommand, "CommandId")
	implement("ssm:GetCommandInvocation", commandReads, (*Cloud).getCommandInvocation, "CommandId InstanceId")
	implement("ssm:ListCommands", commandReads, (*Cloud).listCommands, "InstanceId Filters NextToken")
	implement("ssm:GetConnectionStatus", commandReads, (*Cloud).getConnectionStatus, "Target")

	implement("cloudformation:CreateStack", stackWrites, (*Cloud).createStack, "StackName TemplateBody Parameters OnFailure Tags NotificationARNs ClientRequestToken DisableValidation")
	implement("cloudformation:DeleteStack", stackWrites, (*Cloud).deleteStack, "StackName RetainResources")
	implement("cloudformation:DescribeStacks", stackReads, (*Cloud).describeStacks, "StackName")
	implement("cloudformation:DescribeStackResources", stackReads, (*Cloud).describeStackResources, "StackName PhysicalResourceId")
	implement("cloudformation:ListStackResources", stackReads, (*Cloud).listStackResources, "StackName NextToken")
	implement("cloudformation:DescribeStackEvents", stackReads, (*Cloud).describeStackEvents, "StackName NextToken")
	implement("cloudformation:ListStacks", stackReads, (*Cloud).listStacks, "StackStatusFilter NextToken")
}
