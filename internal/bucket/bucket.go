// Package bucket is the provider's own bucket in S3, one for each account and region.
// It makes the bucket when that is missing, hands agents and jobs to instances through it, and holds the records.
package bucket

import (
	"fmt"
	"slices"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/job"
)

// The folders of the bucket.
const (
	AgentsPrefix  = "agents/"
	JobsPrefix    = "jobs/"
	RecordsPrefix = "records/"
)

// Options say whose bucket it is, and what goes into it.
type Options struct {
	Account string
	Agents  Agents
	// UserID is empty for the provider. A rehearsal in a real account has no execution role, so it gives
	// the aws:userid of its user or role, less any session's name, and gets a bucket for that one alone.
	UserID string
}

// Bucket is the bucket as one invocation sees it.
type Bucket struct {
	Options
	Name string
	api  *awsapi.API
	// made says that the bucket is known to have its policy, and stocked that it has the agents too.
	made, stocked bool
	// isTaken says that another account has been found to own the name.
	isTaken bool
}

// New calls nothing.
func New(api *awsapi.API, options Options) *Bucket {
	return &Bucket{Options: options, Name: options.name(api.Region), api: api}
}

// withoutNamespace are the regions that have no account-regional namespace. One stays
// on this list even if it gets that, or its buckets' names would change under their records.
var withoutNamespace = []string{"me-central-1", "me-south-1"}

func hasNamespace(region string) bool { return !slices.Contains(withoutNamespace, region) }

func (o Options) name(region string) string {
	name := "commandrunner"
	if o.UserID != "" {
		name += "-try-" + job.Digest([]byte(o.UserID))[:8]
	}
	name = fmt.Sprintf("%s-%s-%s", name, o.Account, region)
	if hasNamespace(region) {
		name += "-an"
	}
	return name
}
