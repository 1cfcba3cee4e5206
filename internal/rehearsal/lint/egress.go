package lint

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/placeholder"
	"github.com/example/commandrunner/internal/template"
)

// noteClosedEgress speaks only if the template declares every group of a new instance, and each has rules in place of the default one.
func (w wiring) noteClosedEgress() {
	ids := GroupIDs(w.property("SecurityGroupId"))
	if len(ids) == 0 || w.command.UsesServer() {
		return
	}
	var names []string
	for _, id := range ids {
		groups := w.find("", "AWS::EC2::SecurityGroup", "", id)
		if len(groups) == 0 {
			return
		}
		inline := groups[0].Properties.Get("SecurityGroupEgress")
		rules := slices.Clone(inline.Items)
		for _, rule := range w.find("", "AWS::EC2::SecurityGroupEgress", "GroupId", id) {
			rules = append(rules, rule.Properties)
		}
		if len(rules) == 0 || inline.IsStandIn() || slices.ContainsFunc(rules, w.mayReachS3) {
			return
		}
		names = append(names, groups[0].Path())
	}
	w.gaps.NoHTTPS = true
	w.NoteAt(w.command.Definition().Where("Properties", "SecurityGroupId"), "no rule of %s lets HTTPS out, so on AWS %s can't reach S3, and would never start. "+
		"Add this to the SecurityGroupEgress of %s: {IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 0.0.0.0/0}", strings.Join(names, " or "), w.command.Path(), names[0])
}

// mayReachS3 knows that private addresses lead there only by an interface endpoint, which a VPC from outside the template may have.
func (w wiring) mayReachS3(rule template.Value) bool {
	block, err := netip.ParsePrefix(rule.Get("CidrIp").Text)
	if err != nil || block.Bits() < 8 || block.Addr().IsGlobalUnicast() && !block.Addr().IsPrivate() {
		return mayAllowHTTPS(rule)
	}
	subnets := w.find("", placeholder.SubnetType, "", w.property("SubnetId"))
	isUnseen := len(subnets) == 0 || len(w.find("", "AWS::EC2::VPC", "", subnets[0].Properties.Get("VpcId").Text)) == 0
	isEndpoint := func(e need) bool { return serviceOf(e) == "s3" }
	mayHaveEndpoint := isUnseen || slices.ContainsFunc(w.find("", endpointType, "VpcEndpointType", "Interface"), isEndpoint)
	return block.Addr().IsPrivate() && mayHaveEndpoint && mayAllowHTTPS(rule)
}

// mayAllowHTTPS is true of a rule that can't be read, too.
func mayAllowHTTPS(rule template.Value) bool {
	const https = 443
	protocol := rule.Get("IpProtocol")
	switch strings.ToLower(protocol.Text) {
	case "", "-1", "all":
		return true
	case "tcp", "6":
		from, badFrom := strconv.Atoi(rule.Get("FromPort").Text)
		to, badTo := strconv.Atoi(rule.Get("ToPort").Text)
		return badFrom != nil || badTo != nil || from <= https && (https <= to || to < 0)
	}
	return protocol.IsStandIn()
}
