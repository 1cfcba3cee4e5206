package placeholder

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

// A form says what Ref gives for a type, and what its ARN is after the partition, less region and account.
// {name} is the resource's name, {ref} and {arn} are each other, and {hex}, {HEX}, {uuid} and {revision} are made up.
type form struct{ ref, arn string }

// forms has the common types, without their AWS::. They follow the types' schemas and IAM's list of ARN formats.
var forms = map[string]form{
	"ApiGateway::RestApi":                  {"{hex}", "apigateway:/restapis/{ref}"},
	"CertificateManager::Certificate":      {"{arn}", "acm:certificate/{uuid}"},
	"CloudFormation::Stack":                {"{arn}", "cloudformation:stack/{name}/{uuid}"},
	"CloudFront::Distribution":             {"E{HEX}", "cloudfront:distribution/{ref}"},
	"CloudWatch::Alarm":                    {"{name}", "cloudwatch:alarm:{name}"},
	"CodeBuild::Project":                   {"{name}", "codebuild:project/{name}"},
	"Cognito::UserPool":                    {"{region}_{HEX}", "cognito-idp:userpool/{ref}"},
	"DynamoDB::Table":                      {"{name}", "dynamodb:table/{name}"},
	"EC2::EIP":                             {"203.0.113.25", "ec2:elastic-ip/eipalloc-0{hex}"},
	"EC2::Image":                           {"ami-0{hex}", "ec2:image/{ref}"},
	"EC2::Instance":                        {"i-0{hex}", "ec2:instance/{ref}"},
	"EC2::InternetGateway":                 {"igw-0{hex}", "ec2:internet-gateway/{ref}"},
	"EC2::LaunchTemplate":                  {"lt-0{hex}", "ec2:launch-template/{ref}"},
	"EC2::NatGateway":                      {"nat-0{hex}", "ec2:natgateway/{ref}"},
	"EC2::NetworkInterface":                {"eni-0{hex}", "ec2:network-interface/{ref}"},
	"EC2::RouteTable":                      {"rtb-0{hex}", "ec2:route-table/{ref}"},
	"EC2::SecurityGroup":                   {"sg-0{hex}", "ec2:security-group/{ref}"},
	"EC2::Subnet":                          {"subnet-0{hex}", "ec2:subnet/{ref}"},
	"EC2::VPC":                             {"vpc-0{hex}", "ec2:vpc/{ref}"},
	"EC2::VPCEndpoint":                     {"vpce-0{hex}", "ec2:vpc-endpoint/{ref}"},
	"EC2::Volume":                          {"vol-0{hex}", "ec2:volume/{ref}"},
	"ECR::Repository":                      {"{name}", "ecr:repository/{name}"},
	"ECS::Cluster":                         {"{name}", "ecs:cluster/{name}"},
	"ECS::Service":                         {"{arn}", "ecs:service/cluster-{hex}/{name}"},
	"ECS::TaskDefinition":                  {"{arn}", "ecs:task-definition/{name}:{revision}"},
	"EFS::FileSystem":                      {"fs-0{hex}", "elasticfilesystem:file-system/{ref}"},
	"EKS::Cluster":                         {"{name}", "eks:cluster/{name}"},
	"ElasticLoadBalancingV2::Listener":     {"{arn}", "elasticloadbalancing:listener/app/{name}/{hex}/{hex}"},
	"ElasticLoadBalancingV2::LoadBalancer": {"{arn}", "elasticloadbalancing:loadbalancer/app/{name}/{hex}"},
	"ElasticLoadBalancingV2::TargetGroup":  {"{arn}", "elasticloadbalancing:targetgroup/{name}/{hex}"},
	"Events::EventBus":                     {"{name}", "events:event-bus/{name}"},
	"IAM::InstanceProfile":                 {"{name}", "iam:instance-profile{path}{name}"},
	"IAM::ManagedPolicy":                   {"{arn}", "iam:policy{path}{name}"},
	"IAM::Role":                            {"{name}", "iam:role{path}{name}"},
	"IAM::User":                            {"{name}", "iam:user{path}{name}"},
	"KMS::Alias":                           {"{name}", "kms:{name}"},
	"KMS::Key":                             {"{uuid}", "kms:key/{uuid}"},
	"Kinesis::Stream":                      {"{name}", "kinesis:stream/{name}"},
	"KinesisFirehose::DeliveryStream":      {"{name}", "firehose:deliverystream/{name}"},
	"Lambda::Alias":                        {"{arn}", "lambda:function:function-{hex}:{name}"},
	"Lambda::Function":                     {"{name}", "lambda:function:{name}"},
	"Lambda::LayerVersion":                 {"{arn}", "lambda:layer:{name}:{revision}"},
	"Lambda::Version":                      {"{arn}", "lambda:function:{name}:{revision}"},
	"Logs::LogGroup":                       {"{name}", "logs:log-group:{name}:*"},
	"OpenSearchService::Domain":            {"{name}", "es:domain/{name}"},
	"RDS::DBCluster":                       {"{name}", "rds:cluster:{name}"},
	"RDS::DBInstance":                      {"{name}", "rds:db:{name}"},
	"Route53::HostedZone":                  {"Z{HEX}", "route53:hostedzone/{ref}"},
	"S3::Bucket":                           {"{name}", "s3:{name}"},
	"SNS::Topic":                           {"{arn}", "sns:{name}"},
	"SQS::Queue":                           {"https://sqs.{region}.amazonaws.com/{account}/{name}", "sqs:{name}"},
	"SSM::Parameter":                       {"{name}", "ssm:parameter/{name}"},
	"SecretsManager::Secret":               {"{arn}", "secretsmanager:secret:{name}" + secretSuffix},
	"Serverless::Function":                 {"{name}", "lambda:function:{name}"},
	"StepFunctions::StateMachine":          {"{arn}", "states:stateMachine:{name}"},
}

// secretSuffix stands for the six random characters that end a secret's ARN.
const secretSuffix = "-AbCdEf"

// formOf guesses for a type that is not in forms.
func formOf(resourceType string) form {
	name := strings.TrimPrefix(resourceType, "AWS::")
	service, _, _ := strings.Cut(strings.ToLower(name), "::")
	return cmp.Or(forms[name], form{"{name}", service + ":" + strings.ToLower(lastPart(name)) + "/{name}"})
}

// Identify makes up the Ref and the ARN of something that has only a type and a name.
func Identify(resourceType string, in *template.Inputs, name string) (ref, arn string) {
	return formOf(resourceType).fill(in, name, "", name)
}

// fill returns the Ref and the ARN of a resource with this name. The seed decides what is made up.
func (f form) fill(in *template.Inputs, name, path, seed string) (ref, arn string) {
	high, low := digest(seed)
	filler := strings.NewReplacer("parameter/{name}", "parameter/"+strings.TrimPrefix(name, "/"), "{name}", name, "{path}", cmp.Or(path, "/"),
		"{region}", in.Region, "{account}", in.AccountID,
		"{hex}", fmt.Sprintf("%016x", high), "{HEX}", fmt.Sprintf("%013X", high>>12), "{uuid}", cloud.UUID(high, low))
	service, resource, _ := strings.Cut(strings.Replace(f.arn, "{ref}", f.ref, 1), ":")
	region, account := in.Region, in.AccountID
	switch service {
	case "iam", "cloudfront":
		region = ""
	case "apigateway":
		account = ""
	case "s3", "route53":
		region, account = "", ""
	}
	arn = strings.Join([]string{"arn", in.Partition, service, region, account, filler.Replace(resource)}, ":")
	if f.ref == "{arn}" {
		return arn, arn
	}
	return filler.Replace(f.ref), arn
}

// isExact reports whether a name settles all of a pattern of a known form.
func isExact(resourceType, pattern string) bool {
	f, known := forms[strings.TrimPrefix(resourceType, "AWS::")]
	pattern = strings.NewReplacer("{ref}", f.ref, "{arn}", f.arn).Replace(pattern)
	return known && strings.Contains(pattern, "{name}") && !strings.Contains(pattern, "{hex}") && !strings.Contains(pattern, "{uuid}") && !strings.HasSuffix(pattern, secretSuffix) && !strings.HasSuffix(pattern, "{revision}")
}

func lastPart(resourceType string) string {
	return resourceType[strings.LastIndex(resourceType, ":")+1:]
}

// nameProperties lists where a resource of the type may be given its name.
func nameProperties(resourceType string) []string {
	return []string{lastPart(resourceType) + "Name", lastPart(resourceType) + "Identifier", "Name"}
}

// givenName is of kind None if the template leaves the name to CloudFormation.
func givenName(r *engine.Resource) template.Value {
	for _, property := range nameProperties(r.Type) {
		if name := r.Properties.Get(property); name.Kind == template.String {
			return name
		}
	}
	return template.Value{}
}

// GeneratedName is one such as CloudFormation generates.
func GeneratedName(r *engine.Resource) string {
	suffix, _ := digest(r.Path())
	name := fmt.Sprintf("%.20s-%.30s-%012X", r.Stack.Name, r.Name, suffix>>16)
	if r.Type == "AWS::S3::Bucket" || strings.HasPrefix(r.Type, "AWS::RDS::") || r.Type == "AWS::ECR::Repository" {
		return strings.ToLower(name)
	}
	return name
}

func digest(text string) (high, low uint64) {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])
}

// EC2ID makes up an id of EC2's form.
func EC2ID(prefix, seed string) string {
	high, _ := digest(seed)
	return fmt.Sprintf("%s-0%016x", prefix, high)
}
