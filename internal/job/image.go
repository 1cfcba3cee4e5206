package job

import (
	"regexp"
	"strings"
	"sync"
	"time"
)

// PullLimit is how long Docker may take to start and to pull a ContainerImage. It is no part of Timeout.
const PullLimit = 10 * time.Minute

// ImageRef is a ContainerImage, taken apart.
type ImageRef struct {
	// Registry is a host, perhaps with a port. It is empty for Docker Hub's short names.
	Registry   string
	Repository string
	// Tag and Digest may each be empty.
	Tag, Digest string
}

const (
	imageHost    = `(?:[a-zA-Z0-9-]+(?:\.[a-zA-Z0-9-]+)+|localhost)(?::\d+)?|[a-zA-Z0-9-]+:\d+`
	imagePart    = `[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*`
	maxImageName = 255
)

var (
	imageForm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(` + imageHost + `)/)?(` + imagePart + `(?:/` + imagePart + `)*)` +
			`(?::(\w[\w.-]{0,127}))?(?:@(sha256:[0-9a-f]{64}))?$`)
	})
	ecrHost = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\d{12})\.dkr([.-])ecr(-fips)?\.([a-z0-9-]+)\.` +
			`(?:amazonaws\.(?:com|com\.cn|eu)|on\.aws|on\.amazonwebservices\.com\.cn)$`)
	})
)

// ParseImage reads [REGISTRY/]REPOSITORY[:TAG][@DIGEST], by Docker's grammar.
func ParseImage(image string) (ref ImageRef, ok bool) {
	parts := imageForm().FindStringSubmatch(image)
	if parts == nil || parts[1] != "" && parts[1][0] == '-' {
		return ref, false
	}
	ref = ImageRef{Registry: parts[1], Repository: parts[2], Tag: parts[3], Digest: parts[4]}
	return ref, len(ref.Registry+ref.Repository) < maxImageName
}

// ECR is a private registry of Amazon ECR.
type ECR struct {
	Account, Region string
	FIPS, DualStack bool
}

// ECR reports whether the image is in one, and so is pulled with the instance's role.
func (r ImageRef) ECR() (ECR, bool) {
	parts := ecrHost().FindStringSubmatch(strings.ToLower(r.Registry))
	if parts == nil {
		return ECR{}, false
	}
	return ECR{Account: parts[1], Region: parts[4], FIPS: parts[3] != "", DualStack: parts[2] == "-"}, true
}
