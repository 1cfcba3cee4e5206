package sandbox

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/example/commandrunner/internal/job"
)

//go:embed standin/*.sh
var standInFiles embed.FS

// powerPrograms can end a machine. One stand-in answers to all their names.
var powerPrograms = []string{"shutdown", "poweroff", "halt", "reboot", "systemctl"}

var (
	packagePrograms = []string{"dnf", "yum"}
	userPrograms    = []string{"useradd", "adduser", "groupadd"}
	suPrograms      = []string{"su", "runuser"}
)

// layout says where a machine's own files are.
type layout struct {
	home    string // the stand-ins and what they read
	cloud   string // cloud-init's folder
	program string // this program, which is also the agent
	state   string // the StubState
	images  string // the Images
}

func (l layout) bin() string      { return filepath.Join(l.home, "bin") }
func (l layout) stubs() string    { return filepath.Join(l.home, "stubs") }
func (l layout) control() string  { return filepath.Join(l.home, "control") }
func (l layout) settings() string { return filepath.Join(l.home, "agent.json") }
func (l layout) userData() string { return filepath.Join(l.cloud, "instance/scripts/part-001") }
func (l layout) perBoot() string  { return filepath.Join(l.cloud, "scripts/per-boot") }

// install writes the user data, the agent with its settings, and the stand-ins.
// A server does so before each script, so it leaves alone what is as it should be.
func (l layout) install(o order) error {
	agent := agentSettings{
		Origin: o.Origin, Key: o.AgentKey, Uptime: o.Uptime, Environment: environment(o, l), Home: l.home, HasStubs: len(o.Stubs) > 0, Trace: o.Trace,
		ContainerEnvironment: containerEnvironment(o, l), Images: l.images, HasSiblings: o.Container != nil,
	}
	if o.StubState != "" {
		agent.StubState = l.state
	}
	settings, _ := json.Marshal(agent) // strings and numbers always encode
	files := map[string]string{l.settings(): string(settings)}
	if !o.Server {
		files[l.userData()] = o.withOrigin(o.UserData)
	}
	inQuotes := strings.NewReplacer("'", `'\''`).Replace
	fill := strings.NewReplacer("@HOME@", l.home, "@AGENT_HOME@", job.Folder, "@REAL_AWS@", inQuotes(o.AWS.Program), "@USER_BASE@", inQuotes(o.AWS.UserBase),
		"@MACHINE_VARIABLES@", inQuotes(namesIn(environment(o, l))))
	sources := map[string]string{}
	for name, source := range standIns(o) {
		sources[filepath.Join(l.bin(), name)] = source
	}
	if o.wrapsAWSStub() {
		sources[filepath.Join(l.stubs(), "aws")] = "aws-stub"
	}
	for path, source := range sources {
		text, err := standInFiles.ReadFile("standin/" + source + ".sh")
		if err != nil {
			return err
		}
		files[path] = fill.Replace(string(text))
	}
	for path, text := range files {
		if now, err := os.ReadFile(path); err == nil && string(now) == text {
			continue
		}
		if err := writeFile(path, text, 0o755); err != nil {
			return err
		}
	}
	if o.Python.Program != "" {
		if err := link(o.Python.Program, filepath.Join(l.bin(), "python3")); err != nil {
			return err
		}
	}
	if o.Agent != "" {
		if err := link(l.program, job.AgentFile(o.Agent)); err != nil {
			return err
		}
	}
	return os.MkdirAll(l.perBoot(), 0o755)
}

func link(target, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.Symlink(target, path); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

// installStubs copies the stubs from the host's files, which are under root. A copy can be run whatever the file's mode.
func (l layout) installStubs(o order, root string) error {
	for name, file := range o.Stubs {
		folder := l.stubs()
		if name == "aws" && o.wrapsAWSStub() {
			folder = filepath.Join(l.home, "wrapped")
		}
		err := errors.Join(os.MkdirAll(folder, 0o755), copyFile(root+file, filepath.Join(folder, name), 0o755))
		if err != nil {
			return fmt.Errorf("stub %s: %w", name, err)
		}
	}
	return nil
}

func (o order) wrapsAWSStub() bool { return o.Stubs["aws"] != "" && !o.HasRole }

// prefersReal reports whether the machine's own programs are better than the stand-in in that file.
func (o order) prefersReal(source string) bool {
	return o.NoSandbox || o.Container != nil && o.Network && source == "packages"
}

// standIns maps a program's name to its file in standin.
func standIns(o order) map[string]string {
	sources := map[string]string{"sudo": "sudo"}
	for _, name := range powerPrograms {
		sources[name] = "shutdown"
	}
	for source, names := range map[string][]string{"packages": packagePrograms, "useradd": userPrograms, "su": suPrograms} {
		for _, name := range names {
			// A throw-away container that has the real one can run it.
			if !o.prefersReal(source) || programs(name, usualPath) == nil {
				sources[name] = source
			}
		}
	}
	if o.Server {
		sources["cloud-init"] = "cloud-init"
	}
	if !o.RealAWS {
		sources["aws"] = "aws"
	}
	return sources
}

func writeFile(path, text string, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), mode)
}
