package cloud

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Gaps are what one instance can't reach, whatever its VPC's tables say.
type Gaps struct {
	// NoRoute lists services, as endpoints name them: s3, ssm and so on.
	NoRoute []string
	// NoHTTPS says that its security groups let no HTTPS out.
	NoHTTPS bool
}

func (g Gaps) block(service string) bool { return g.NoHTTPS || slices.Contains(g.NoRoute, service) }

// unroutedTables show the subnets in which an instance has no route to S3, for whoever looks for the cause.
func (c *Cloud) unroutedTables(vpc string) (tables []types.RouteTable) {
	for _, i := range c.Instances {
		if i.Subnet.VPC == vpc && i.State != Terminated && slices.Contains(i.Gaps.NoRoute, "s3") {
			tables = append(tables, RouteTable("rtb"+i.Subnet.ID[len("subnet"):], i.Subnet.ID, LocalRoute))
		}
	}
	return tables
}
