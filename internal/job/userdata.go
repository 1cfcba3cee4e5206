package job

import (
	_ "embed"
	"fmt"
	"time"
)

const (
	// StartTimeout is the Timeout of the Started wait condition.
	StartTimeout = 300 * time.Second
	// StartDeadline is the uptime at which the agent stops trying to fetch its job and
	// to signal that it has started, and gives up with nothing run.
	StartDeadline = 200 * time.Second
	// BootPatience is how long a new instance tries to download the agent. Its route may still be in the making.
	BootPatience = 150 * time.Second

	// Linger is how long the instance stays up after it has reported.
	Linger = 5 * time.Minute
	// KeepFor replaces Linger after a failure, with KeepOnFailure.
	KeepFor = time.Hour
)

//go:embed stub/userdata.sh
var userDataStub string

// UserData is what a new instance is launched with. Nothing in it is the user's.
type UserData struct {
	Links
	Token string
	// StartedURL and ResultURL are those of the two wait condition handles.
	StartedURL, ResultURL string
	// The instance ends itself after Lifetime, whatever happens, and AfterFailure once it has reported one.
	Lifetime, AfterFailure time.Duration
	// Patience is how long the stub tries to download the agent.
	Patience time.Duration
	// MasksECS is for the host of a container. ParseUserData leaves it out.
	MasksECS bool
}

func (u *UserData) fields() []field {
	return append(u.Links.fields(),
		field{"token", &u.Token}, field{"started_url", &u.StartedURL}, field{"result_url", &u.ResultURL},
		field{"lifetime", &u.Lifetime}, field{"after_failure", &u.AfterFailure}, field{"patience", &u.Patience})
}

// Script gives the user data as a script for cloud-init. It arms the shutdown before anything can go wrong.
func (u UserData) Script() (string, error) {
	head := fmt.Sprintf("#!/bin/bash\nshutdown -h +%d\n", Minutes(u.Lifetime))
	if u.MasksECS {
		head += maskECS
	}
	return writeScript(head, u.fields(), userDataStub)
}

// maskECS keeps an ECS-optimized image from joining the default cluster. Its unit waits for the user data to end,
// so the start is queued already, and only a stop takes that back.
const maskECS = "[ ! -e /usr/lib/systemd/system/ecs.service ] || systemctl mask --quiet --now --no-block ecs.service\n"

// ParseUserData reads what Script wrote.
func ParseUserData(script string) (u UserData, err error) {
	err = readScript(script, u.fields())
	return u, err
}

// Minutes rounds a delay up, for the shutdown command.
func Minutes(d time.Duration) int { return int((d + time.Minute - 1) / time.Minute) }
