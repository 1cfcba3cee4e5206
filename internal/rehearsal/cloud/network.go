package cloud

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// filterValues returns the values of the one filter that a call understands, or nil if it has none.
func filterValues(filters []types.Filter, name string) (values []string, err error) {
	for _, filter := range filters {
		if aws.ToString(filter.Name) != name {
			return nil, unsupported("the filter %s", aws.ToString(filter.Name))
		}
		values = filter.Values
	}
	return values, nil
}

var hexID = regexp.MustCompile(`^[a-z]+-[0-9a-f]{1,17}$`)

func (c *Cloud) findSubnet(id string) (Subnet, error) {
	subnet, ok := c.Subnet(id)
	if !ok {
		return subnet, refuse("InvalidSubnetID.NotFound", "The subnet ID '%s' does not exist", id)
	}
	return subnet, nil
}

func (c *Cloud) findGroup(id string) (Group, error) {
	group, ok := c.groups[id]
	switch {
	case ok:
		return group, nil
	case hexID.MatchString(id):
		return group, refuse("InvalidGroup.NotFound", "The security group '%s' does not exist", id)
	default:
		return group, refuse("InvalidGroupId.Malformed", "Invalid id: %q", id)
	}
}

func (c *Cloud) describeSubnets(_ *Call, in *ec2.DescribeSubnetsInput) (*ec2.DescribeSubnetsOutput, error) {
	defaults, err := filterValues(in.Filters, "default-for-az")
	if err != nil {
		return nil, err
	}
	ids, out := in.SubnetIds, &ec2.DescribeSubnetsOutput{}
	if len(ids) == 0 {
		ids = slices.Sorted(maps.Keys(c.subnets))
	}
	for _, id := range ids {
		s, err := c.findSubnet(id)
		if err != nil && len(in.SubnetIds) > 0 {
			return nil, err
		}
		if err == nil && (defaults == nil || slices.Contains(defaults, strconv.FormatBool(s.Default))) {
			out.Subnets = append(out.Subnets, types.Subnet{
				SubnetId: &s.ID, VpcId: &s.VPC, AvailabilityZone: &s.Zone, DefaultForAz: &s.Default, MapPublicIpOnLaunch: &s.Public,
				State: types.SubnetStateAvailable, AvailableIpAddressCount: new(int32(4091)), OwnerId: new(AccountID),
			})
		}
	}
	return out, nil
}

func (c *Cloud) describeSecurityGroups(_ *Call, in *ec2.DescribeSecurityGroupsInput) (*ec2.DescribeSecurityGroupsOutput, error) {
	if len(in.GroupIds) == 0 {
		return nil, unsupported("DescribeSecurityGroups without GroupIds")
	}
	out := &ec2.DescribeSecurityGroupsOutput{}
	for _, id := range in.GroupIds {
		g, err := c.findGroup(id)
		if err != nil {
			return nil, err
		}
		out.SecurityGroups = append(out.SecurityGroups, types.SecurityGroup{
			GroupId: &g.ID, VpcId: &g.VPC,
			IpPermissionsEgress: []types.IpPermission{{IpProtocol: new("-1"), IpRanges: []types.IpRange{{CidrIp: new(anywhere)}}}},
		})
	}
	return out, nil
}

func (c *Cloud) describeGroupAssociations(_ *Call, in *ec2.DescribeSecurityGroupVpcAssociationsInput) (*ec2.DescribeSecurityGroupVpcAssociationsOutput, error) {
	ids, err := filterValues(in.Filters, "group-id")
	if err != nil {
		return nil, err
	}
	out := &ec2.DescribeSecurityGroupVpcAssociationsOutput{}
	for _, id := range ids {
		for _, vpc := range c.groups[id].Associated {
			out.SecurityGroupVpcAssociations = append(out.SecurityGroupVpcAssociations,
				types.SecurityGroupVpcAssociation{GroupId: &id, VpcId: &vpc, State: types.SecurityGroupVpcAssociationStateAssociated})
		}
	}
	return out, nil
}

func (c *Cloud) describeRouteTables(_ *Call, in *ec2.DescribeRouteTablesInput) (*ec2.DescribeRouteTablesOutput, error) {
	vpcs, err := filterValues(in.Filters, "vpc-id")
	if err != nil {
		return nil, err
	}
	out := &ec2.DescribeRouteTablesOutput{}
	for _, vpc := range vpcs {
		out.RouteTables = slices.Concat(out.RouteTables, c.tablesOf(vpc), c.unroutedTables(vpc))
	}
	return out, nil
}

const anywhere = "0.0.0.0/0"

// Routes to build tables from.
var (
	LocalRoute    = types.Route{DestinationCidrBlock: new("172.31.0.0/16"), GatewayId: new("local"), State: types.RouteStateActive}
	InternetRoute = types.Route{DestinationCidrBlock: new(anywhere), GatewayId: new("igw-0defa0170000000a1"), State: types.RouteStateActive}
	NATRoute      = types.Route{DestinationCidrBlock: new(anywhere), NatGatewayId: new("nat-0defa0170000000a1"), State: types.RouteStateActive}
	EndpointRoute = types.Route{DestinationPrefixListId: new("pl-63a5400a"), GatewayId: new("vpce-0defa0170000000a1"), State: types.RouteStateActive}
)

// RouteTable returns a table for one subnet or, if subnet is empty, a VPC's main table.
func RouteTable(id, subnet string, routes ...types.Route) types.RouteTable {
	association := types.RouteTableAssociation{RouteTableId: &id, Main: new(subnet == "")}
	if subnet != "" {
		association.SubnetId = &subnet
	}
	return types.RouteTable{RouteTableId: &id, Associations: []types.RouteTableAssociation{association}, Routes: routes}
}

// SetRouteTables replaces a VPC's tables. Until then it has one, with an internet gateway and an endpoint for S3.
func (c *Cloud) SetRouteTables(vpc string, tables ...types.RouteTable) { c.routeTables[vpc] = tables }

func (c *Cloud) tablesOf(vpc string) []types.RouteTable {
	main := "rtb" + strings.TrimPrefix(vpc, "vpc")
	if c.Faults.NoRoute {
		return []types.RouteTable{RouteTable(main, "", LocalRoute)}
	}
	if tables, ok := c.routeTables[vpc]; ok {
		return tables
	}
	return []types.RouteTable{RouteTable(main, "", LocalRoute, InternetRoute, EndpointRoute)}
}

// routesOf returns the routes of the subnet's own table, or else of the main one.
func (c *Cloud) routesOf(subnet Subnet) (routes []types.Route) {
	for _, table := range c.tablesOf(subnet.VPC) {
		for _, association := range table.Associations {
			if aws.ToString(association.SubnetId) == subnet.ID {
				return table.Routes
			}
			if aws.ToBool(association.Main) {
				routes = table.Routes
			}
		}
	}
	return routes
}

// ReachesS3 reports whether the instance's signals can get through.
func (i *Instance) ReachesS3() bool {
	return !i.Gaps.block("s3") && slices.ContainsFunc(i.cloud.routesOf(i.Subnet), func(route types.Route) bool {
		gateway := aws.ToString(route.GatewayId)
		open := aws.ToString(route.DestinationCidrBlock) == anywhere && (i.Public || !strings.HasPrefix(gateway, "igw-"))
		return route.State != types.RouteStateBlackhole && (open || strings.HasPrefix(gateway, "vpce-"))
	})
}
