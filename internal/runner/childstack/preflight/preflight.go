// Package preflight finds out, before a launch, whether a run can work and where
// it should go. A check that can't be made never refuses a run; a look-up that
// the launch depends on does.
package preflight

import (
	"context"
	"time"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// freshFor is how long something that the same stack has just made may stay invisible.
const freshFor = 15 * time.Second

// Placement is where and on what an instance runs. It travels in callback contexts.
type Placement struct {
	SubnetID string `json:"subnet,omitempty"`
	VPCID    string `json:"vpc,omitempty"`
	Zone     string `json:"zone,omitempty"`
	Profile  string `json:"profile,omitempty"`
	ImageID  string `json:"image,omitempty"`
	// InstanceType has so many VCPUs, or 0 if that is not known.
	InstanceType string `json:"type,omitempty"`
	VCPUs        int    `json:"vcpus,omitempty"`
	// Disks are the devices of the image's EBS volumes, the root one first.
	Disks []string `json:"disks,omitempty"`
}

// Request says what is about to run.
type Request struct {
	runner.Checks
	Spec       spec.Spec // with an InstanceType
	AvoidZones []string  // those that had no capacity
	StackName  string    // what the permissions will be used on
}

// TypeNotOffered says that the instance type can't be had in the region, or in the subnet's zone.
type TypeNotOffered struct{ error }

func (e TypeNotOffered) Unwrap() error { return e.error }

type checker struct {
	Request
	api *awsapi.API
}

// Check makes all the checks side by side.
func Check(ctx context.Context, api *awsapi.API, request Request) (Placement, error) {
	c := checker{request, api}
	placement := Placement{InstanceType: request.Spec.InstanceType}
	var seen network
	err := api.Clock.Together(
		func() error { return c.checkPermissions(ctx) },
		func() (err error) { placement.Profile, err = c.findProfile(ctx); return err },
		func() error { return c.findMachine(ctx, &placement) },
		func() (err error) { seen.subnets, err = c.findSubnets(ctx); return err },
		func() (err error) { seen.groups, err = c.findGroups(ctx); return err },
		func() (err error) { seen.zones, err = c.offeringZones(ctx); return err },
	)
	if err == nil {
		err = c.place(ctx, seen, &placement)
	}
	return placement, err
}

// CheckRole applies AllowedRoles alone, for a change that launches nothing.
func CheckRole(ctx context.Context, api *awsapi.API, request Request) error {
	if request.AnyRole || request.AllowedRoles == nil {
		return nil
	}
	_, err := checker{request, api}.findProfile(ctx)
	return err
}

// optional drops the error of a check that can't be made, unless it may yet pass.
func (c checker) optional(err error) error {
	if err != nil && failure.CodeOf(err).Transient() && !c.Overdue {
		return err
	}
	return nil
}
