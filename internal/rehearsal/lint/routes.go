package lint

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/placeholder"
	shell "github.com/example/commandrunner/internal/script"
)

const endpointType = "AWS::EC2::VPCEndpoint"

// A way is what the template shows of how a subnet reaches something.
type way struct {
	// needs are the resources on the way, if the template declares one.
	needs []need
	// unseen says that the template doesn't declare the whole network, so there may be a way outside it.
	unseen bool
	// lacksAddress says that there is an internet gateway, which is of no use without a public address.
	lacksAddress bool
	// fix says how to mend a route that the template declares and that leads nowhere.
	fix string
	// toNAT leads to a NAT gateway that has no route out, but may still reach the endpoints of natSubnet.
	toNAT     []need
	natSubnet string
}

func (w way) closed() bool { return len(w.needs) == 0 && !w.unseen }

// networkNeeds finds the routes and the endpoints that the instance uses, and notes those that it lacks.
func (w wiring) networkNeeds() []need {
	id, public := w.property("SubnetId"), w.property("AssociatePublicIpAddress")
	var vpc string
	for _, subnet := range w.find("", placeholder.SubnetType, "", id) {
		vpc, public = subnet.Properties.Get("VpcId").Text, cmp.Or(public, subnet.Properties.Get("MapPublicIpOnLaunch").Text, "false")
	}
	out := w.defaultRoute(id, !strings.EqualFold(public, "false"), nil)
	if id == "" || len(out.needs) > 0 && w.isOrdered(out.needs) {
		return nil // endpoints are then a short cut
	}
	needs, reached := out.needs, map[string]bool{}
	useGatewayEndpoints := func(subnet string, via []need) {
		for _, link := range w.associations(subnet) {
			for _, endpoint := range w.find("an endpoint", endpointType, "RouteTableIds", link.Properties.Get("RouteTableId").Text) {
				if service := serviceOf(endpoint); w.uses(service) && !reached[service] {
					needs, reached[service] = slices.Concat(needs, via, []need{link, endpoint}), true
				}
			}
		}
	}
	useGatewayEndpoints(id, nil)
	useGatewayEndpoints(out.natSubnet, out.toNAT)
	for _, endpoint := range slices.Concat(w.find("an endpoint", endpointType, "VpcId", vpc), w.find("an endpoint", endpointType, "SubnetIds", id)) {
		if service := serviceOf(endpoint); endpoint.Properties.Get("VpcEndpointType").Text == "Interface" && w.uses(service) {
			needs, reached[service] = append(needs, endpoint), reached[service] || w.isFoundByName(endpoint)
		}
	}
	switch {
	case !out.closed():
	case w.server != nil:
		w.noteServerUnreached(out, reached)
	default:
		w.noteUnreached(out, reached)
	}
	return needs
}

// isFoundByName reports whether a service's usual host name may lead to an interface endpoint: by its private DNS, or by a zone of the template's own.
func (w wiring) isFoundByName(endpoint need) bool {
	private := endpoint.Properties.Get("PrivateDnsEnabled")
	return strings.EqualFold(private.Text, "true") || private.IsStandIn() || slices.ContainsFunc(w.all, func(r *engine.Resource) bool {
		return r.Type == "AWS::Route53::HostedZone" && strings.HasPrefix(r.Properties.Get("Name").Text, serviceOf(endpoint)+".")
	})
}

// runCommandServices are what the SSM Agent of an existing instance calls.
var runCommandServices = []string{"ssm", "ssmmessages"}

func (w wiring) noteServerUnreached(out way, reached map[string]bool) {
	services := slices.Concat(runCommandServices, w.secretServices(), []string{"s3"})
	slices.Sort(services)
	missing := slices.DeleteFunc(slices.Compact(services), func(service string) bool { return reached[service] })
	fix := cmp.Or(out.fix, "Give its subnet a route to a NAT gateway, or a VPC endpoint for each. An interface endpoint needs PrivateDnsEnabled: true.")
	if out.lacksAddress {
		fix = "Its subnet's internet gateway needs a public address: set MapPublicIpOnLaunch on the subnet, or give the instance an AWS::EC2::EIP."
	}
	w.gaps.NoRoute = append(w.gaps.NoRoute, missing...)
	if len(missing) > 0 {
		w.NoteAt(w.server.Definition().Where("Properties"), "%s has no route to %s, so on AWS commands that need that would never start on it. %s",
			w.server.Path(), strings.Join(missing, ", "), fix)
	}
}

func (w wiring) noteUnreached(out way, reached map[string]bool) {
	at, name := w.command.Definition().Where("Properties", "SubnetId"), w.command.Path()
	for _, service := range append(w.secretServices(), "s3") {
		if !reached[service] {
			w.gaps.NoRoute = append(w.gaps.NoRoute, service)
		}
	}
	switch {
	case !reached["s3"] && out.lacksAddress:
		w.NoteAt(at, "%s has no route to S3, so on AWS it would never start: its subnet's internet gateway needs a public address. Add: AssociatePublicIpAddress: true", name)
	case !reached["s3"] && out.fix != "":
		w.NoteAt(at, "%s has no route to S3, so on AWS it would never start. %s", name, out.fix)
	case !reached["s3"]:
		w.NoteAt(at, "%s has no route to S3, so on AWS it would never start. Give its subnet a route table with a route to a NAT gateway, or add this, and DependsOn for it: "+
			`S3: {Type: AWS::EC2::VPCEndpoint, Properties: {ServiceName: !Sub "com.amazonaws.${AWS::Region}.s3", VpcId: !Ref VPC, RouteTableIds: [!Ref TABLE]}}`, name)
	}
	for _, service := range w.secretServices() {
		if !reached[service] && reached["s3"] {
			w.NoteAt(at, "%s has no route to fetch or store its secrets by. Give its subnet a route to a NAT gateway, or an interface endpoint, and DependsOn for it, with both of: "+
				`PrivateDnsEnabled: true, ServiceName: !Sub "com.amazonaws.${AWS::Region}.%s"`, name, service)
		}
	}
}

func (w wiring) associations(subnet string) []need {
	return w.find("a subnet's link to its routes", "AWS::EC2::SubnetRouteTableAssociation", "SubnetId", subnet)
}

// defaultRoute follows a subnet's route to the internet. passed lists the subnets that led to it, by NAT gateways.
func (w wiring) defaultRoute(subnet string, public bool, passed []string) way {
	links := w.associations(subnet)
	if len(links) == 0 { // a new VPC's main table has no route out, and a template can't name it
		declared := w.find("", placeholder.SubnetType, "", subnet)
		return way{unseen: len(declared) == 0 || len(w.find("", "AWS::EC2::VPC", "", declared[0].Properties.Get("VpcId").Text)) == 0}
	}
	table := links[0].Properties.Get("RouteTableId").Text
	out := way{unseen: len(w.find("", "AWS::EC2::RouteTable", "", table)) == 0 || len(w.find("", "AWS::EC2::VPNGatewayRoutePropagation", "RouteTableIds", table)) > 0}
	for _, route := range w.find("a route", "AWS::EC2::Route", "RouteTableId", table) {
		destination := route.Properties.Get("DestinationCidrBlock")
		if destination.Text != "0.0.0.0/0" {
			block, err := netip.ParsePrefix(destination.Text)
			isPublic := err == nil && !block.Addr().IsPrivate() // S3 may be in it
			out.unseen = out.unseen || isPublic || destination.IsStandIn() || destination.IsPending() || route.Properties.Get("DestinationPrefixListId").Text != ""
			continue
		}
		needs, gateway := []need{links[0], route}, route.Properties.Get("GatewayId").Text
		if strings.HasPrefix(gateway, "igw-") && !public {
			out.lacksAddress = true
			continue
		}
		for _, nat := range w.find("a NAT gateway", "AWS::EC2::NatGateway", "", route.Properties.Get("NatGatewayId").Text) {
			if slices.Contains(passed, subnet) {
				return out
			}
			next := nat.Properties.Get("SubnetId").Text
			onward := w.defaultRoute(next, nat.Properties.Get("ConnectivityType").Text != "private", append(passed, subnet))
			if onward.lacksAddress {
				onward.fix = nat.Path() + " is a private NAT gateway, which can't use an internet gateway. Give it ConnectivityType: public and an AllocationId."
			}
			if needs = append(needs, nat); onward.closed() {
				out.fix, out.toNAT, out.natSubnet = onward.fix, needs, next
				return out
			}
			needs = append(needs, onward.needs...)
		}
		if out.fix = w.howToAttach(gateway, table); out.fix != "" {
			return out
		}
		return way{needs: append(needs, w.attachments(gateway)...)}
	}
	return out
}

func (w wiring) attachments(gateway string) []need {
	return w.find("the internet gateway's attachment", "AWS::EC2::VPCGatewayAttachment", "InternetGatewayId", gateway)
}

// howToAttach returns "" unless the template declares both an internet gateway and a route table's VPC, and doesn't join them.
func (w wiring) howToAttach(gateway, table string) string {
	gateways, tables := w.find("", "AWS::EC2::InternetGateway", "", gateway), w.find("", "AWS::EC2::RouteTable", "", table)
	if len(gateways) == 0 || len(tables) == 0 {
		return ""
	}
	vpc := tables[0].Properties.Get("VpcId").Text
	vpcs := w.find("", "AWS::EC2::VPC", "", vpc)
	if len(vpcs) == 0 || slices.ContainsFunc(w.attachments(gateway), func(a need) bool { return a.Properties.Get("VpcId").Text == vpc }) {
		return ""
	}
	return "Nothing attaches " + gateways[0].Path() + " to " + vpcs[0].Path() + " before it runs. Add an AWS::EC2::VPCGatewayAttachment, and DependsOn for it."
}

// serviceOf returns the last part of an endpoint's ServiceName, such as s3.
func serviceOf(endpoint need) string {
	name := endpoint.Properties.Get("ServiceName").Text
	service := name[strings.LastIndex(name, ".")+1:]
	if service == "ec2messages" { // an SSM Agent can get its commands by either
		return "ssmmessages"
	}
	return service
}

// uses reports whether the instance calls the service: to report, to log, for its secrets, or by the AWS CLI in a script.
func (w wiring) uses(service string) bool {
	return service == "s3" || w.server != nil && slices.Contains(runCommandServices, service) || service == "logs" && w.property("Role") != "" || slices.Contains(w.secretServices(), service) ||
		slices.ContainsFunc(w.calls(), func(call shell.Call) bool { return call.Has("aws", service) })
}

func (w wiring) secretServices() (services []string) {
	for _, secret := range w.command.Properties.Get("Secrets").Fields {
		if !secret.Value.IsPending() {
			services = append(services, job.ParseSecretRef(secret.Value.Text).Service())
		}
	}
	if len(w.command.Properties.Get("SecretOutputs").Fields) > 0 {
		services = append(services, "secretsmanager")
	}
	return services
}
