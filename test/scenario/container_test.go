package scenario

import (
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

func TestWhichMachineImageAContainerGets(t *testing.T) {
	contained := props{"Command": "say:a", "ContainerImage": "tool:1"}
	for name, c := range map[string]struct {
		declared, configuration props
		want                    string
	}{
		"the default":                  {contained, nil, cloud.ImageECSX86},
		"the default for Arm":          {with(contained, "InstanceType", "t4g.small"), nil, cloud.ImageECSArm},
		"its own":                      {with(contained, "ImageId", cloud.ImageX86), nil, cloud.ImageX86},
		"not the account's usual one":  {contained, props{"ImageId": cloud.ImageX86}, cloud.ImageECSX86},
		"the account's for containers": {contained, props{"ContainerHostImageId": cloud.ImageX86}, cloud.ImageX86},
		"that one only with a container": {props{"Command": "say:a"}, props{"ContainerHostImageId": cloud.ImageECSX86},
			cloud.ImageX86},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.base.TypeConfiguration = c.configuration
			var launched *cloud.Instance
			w.Cloud.OnLaunch = func(i *cloud.Instance) { launched = i }
			w.succeeds(w.create(c.declared))
			masksECS := strings.Contains(launched.UserData, "systemctl mask")
			if launched.Image.ID != c.want || masksECS != (c.declared["ContainerImage"] != nil) {
				t.Errorf("it launched %s, and masks the ECS agent: %v", launched.Image.ID, masksECS)
			}
		})
	}
}

func TestADiskSmallerThanTheContainerHostsIsRefused(t *testing.T) {
	w := newWorld(t)
	declared := props{"Command": "say:a", "ContainerImage": "tool:1"}
	w.fails(w.create(with(declared, "VolumeSize", "20")), "InvalidRequest", "needs at least 30")
	w.succeeds(w.create(with(declared, "VolumeSize", "30")))
	w.hasRun("say:a")
}

func TestEachCommandRunsInItsOwnVersionsImage(t *testing.T) {
	onBothRunners(t, func(w *world, base props) {
		one := with(base, "Command", "say:a", "RollbackCommand", "undo:", "DeleteCommand", "remove", "ContainerImage",
			"tool:1")
		two := with(one, "ContainerImage", "tool:2")
		id := w.succeeds(w.create(one))
		w.succeeds(w.update(id, one, two))
		w.stackIs("UPDATE_ROLLBACK_IN_PROGRESS")
		w.succeeds(w.update(id, two, one))
		w.deletesCleanly(id)
		w.hasRun("say:a", "say:a", "undo:", "remove")
		for i, want := range []string{"tool:1", "tool:2", "tool:2", "tool:1"} {
			if got := w.Cloud.Runs[i].Job.ContainerImage; got != want {
				w.t.Errorf("run %d is in %q, want %s", i, got, want)
			}
		}
	})
}
