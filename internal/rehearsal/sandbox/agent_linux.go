package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/example/commandrunner/internal/agent"
	"github.com/example/commandrunner/internal/agent/account"
	"github.com/example/commandrunner/internal/agent/command"
	"github.com/example/commandrunner/internal/job"
)

// The variables by which the supervisor tells the agent that it is in a rehearsal. No command gets them.
const (
	settingsVariable = "COMMANDRUNNER_REHEARSAL"
	scriptVariable   = "COMMANDRUNNER_REHEARSAL_SCRIPT"
	timeVariable     = "COMMANDRUNNER_REHEARSAL_TIME"
)

// agentSettings are in the file that settingsVariable names.
type agentSettings struct {
	Origin, Key string
	Uptime      time.Duration // at the agent's start
	Environment []string      // the machine's
	Home        string
	HasStubs    bool
	Trace       bool

	// These are for containers: their variables, and where the machine has the Images and any StubState.
	ContainerEnvironment []string
	Images, StubState    string
	HasSiblings          bool
}

// actAsAgentIfAsked makes this program the agent. Outside a rehearsal it is the real one.
func actAsAgentIfAsked() {
	if !agent.IsCalled(os.Args) {
		return
	}
	machine := agent.Instance()
	if file := os.Getenv(settingsVariable); file != "" {
		var settings agentSettings
		text, _ := os.ReadFile(file) // a watcher needs none, and a command may have removed them
		_ = json.Unmarshal(text, &settings)
		machine = settings.machine()
	}
	os.Exit(agent.Main(os.Args, machine))
}

func (s agentSettings) machine() agent.Machine {
	l, started := layout{home: s.Home}, time.Now()
	var offset time.Duration
	if now, err := strconv.ParseInt(os.Getenv(timeVariable), 10, 64); err == nil {
		offset = time.Until(time.UnixMilli(now))
	}
	credentials := func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: cmp.Or(s.Key, "none"), SecretAccessKey: "none"}, nil
	}
	enterImage := s.enterImage
	if s.HasSiblings {
		enterImage = nil
	}
	return agent.Machine{
		Uptime: func() time.Duration { return s.Uptime + time.Since(started) },
		Now:    func() time.Time { return time.Now().Add(offset) },
		// The machine's files are in memory, and this would wait for the host's disks.
		Sync: func() {},
		// Without the sandbox, a search of the PATH would find the real program if the command has deleted the stand-in.
		Power: func(program string, arguments ...string) error {
			_ = exec.Command(filepath.Join(l.bin(), program), arguments...).Run()
			return nil // so the agent never tries to power off by itself
		},
		Account: func(region string) *account.Account {
			return account.New(region, s.Origin, aws.CredentialsProviderFunc(credentials))
		},
		BootEnvironment:   slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, settingsVariable) }),
		ServerEnvironment: s.Environment,
		Adjust:            func(c *command.Command) { s.adjust(c, l) },
		OnStart:           func() { l.tellSupervisor("started " + os.Getenv(scriptVariable)) },
		Engine:            engine{s},
		EnterImage:        enterImage,
		Echo:              echo{},
		OnNotes: func(notes job.Notes) {
			if notes.Killed != "" {
				l.tellSupervisor("note " + notes.AboutKilled())
			}
		},
	}
}

// echo takes its descriptor only when it is used. In the agent's own children, that number is another file's.
type echo struct{}

var echoFile = sync.OnceValue(func() *os.File { return os.NewFile(outputDescriptor, "output") })

func (echo) Write(text []byte) (int, error) { return echoFile().Write(text) }

var isShell = regexp.MustCompile(`^(\S*/env( -\S+)* )?(\S*/)?(ba)?sh( |$)`)

// adjust puts the stubs before any PATH of the user's. It adds -x after a shell's long options, and before a "-" that ends them.
func (s agentSettings) adjust(c *command.Command, l layout) {
	delete(c.Environment, settingsVariable)
	if s.StubState != "" {
		_ = c.User.Give(s.StubState) // an image's user may be one without rights to it. If this fails, a stub says so
	}
	if s.HasStubs {
		c.Environment["PATH"] = l.stubs() + ":" + c.Environment["PATH"]
	}
	if s.Trace && isShell.MatchString(strings.Join(c.Interpreter, " ")) {
		c.Interpreter = append(slices.DeleteFunc(c.Interpreter, func(word string) bool { return strings.Trim(word, "-") == "" }), "-x")
	}
}

// tellSupervisor says nothing if the command has removed the pipe.
func (l layout) tellSupervisor(line string) {
	if pipe, err := os.OpenFile(l.control(), os.O_WRONLY, 0); err == nil {
		_, _ = fmt.Fprintln(pipe, line)
		closeAll(pipe)
	}
}
