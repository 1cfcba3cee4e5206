package lint

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

// internet stands among services for what no VPC endpoint reaches.
const internet = "the internet"

// PullServices lists what an instance in a region must reach to pull an image, beside S3, where ECR keeps the layers.
func PullServices(image, region string) []string {
	ref, valid := job.ParseImage(image)
	registry, inECR := ref.ECR()
	switch {
	case !valid:
		return nil
	case inECR && registry.Region == region:
		return []string{"ecr.api", "ecr.dkr"}
	}
	return []string{internet}
}

func (w wiring) pullServices() []string { return PullServices(w.property("ContainerImage"), w.region) }

// notePullUnreached is for an instance that has no route out, and that reaches only those services.
func (w wiring) notePullUnreached(reached map[string]bool) {
	missing := slices.DeleteFunc(w.pullServices(), func(service string) bool { return reached[service] })
	if len(missing) == 0 || !reached["s3"] {
		return
	}
	at, name := w.command.Definition().Where("Properties", "ContainerImage"), w.command.Path()
	if missing[0] != internet {
		w.gaps.NoRoute = append(w.gaps.NoRoute, missing...)
		w.NoteAt(at, "%s has no route to pull its image by. Give its subnet a route to a NAT gateway, "+
			"or an interface endpoint for %s, and DependsOn for it, with both of: "+
			`PrivateDnsEnabled: true, ServiceName: !Sub "com.amazonaws.${AWS::Region}.%s"`,
			name, strings.Join(missing, " and one for "), missing[0])
		return
	}
	ref, _ := job.ParseImage(w.property("ContainerImage"))
	if !w.mayBeInside(ref.Registry) {
		w.gaps.NoRoute = append(w.gaps.NoRoute, internet)
	}
	w.NoteAt(at, "%s has no route to the internet, to pull its image from %s. "+
		"Give its subnet a route to a NAT gateway, or copy the image to this region's ECR.",
		name, cmp.Or(ref.Registry, "Docker Hub"))
}

// mayBeInside reports whether a registry may be in the VPC, or in a network that is joined to it.
func (w wiring) mayBeInside(registry string) bool {
	host, _, _ := strings.Cut(registry, ":")
	_, notAddress := netip.ParseAddr(host)
	leadsInside := func(r *engine.Resource) bool {
		return r.Type == "AWS::Route53::HostedZone" || r.Type == "AWS::EC2::VPCPeeringConnection" ||
			strings.HasPrefix(r.Type, "AWS::EC2::TransitGateway")
	}
	return host != "" && (notAddress == nil || !strings.Contains(host, ".") || strings.HasSuffix(host, ".internal") ||
		slices.ContainsFunc(w.all, leadsInside))
}
