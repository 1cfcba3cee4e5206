package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/job"
)

// site is where a machine runs: in namespaces, or straight on the host.
type site interface {
	// prepare installs the machine's files.
	prepare(o order) (layout, error)
	// attributes start the user data.
	attributes() *syscall.SysProcAttr
	// killAll sends KILL to every process of the machine but the supervisor.
	killAll()
	// clean removes what would outlast the supervisor.
	clean()

	// rest and wake come after and before each of a server's scripts.
	rest() error
	wake() error
	// forgetMemory empties the folders that a reboot does.
	forgetMemory()
}

// unsupported marks an error that lies with the host, not with the order.
type unsupported struct{ error }

// isolated is the sandbox proper. Its files and processes go with the supervisor.
type isolated struct{}

// The folders of an isolated machine's layout.
const (
	standInHome = "/opt/rehearsal"
	cloudHome   = "/var/lib/cloud"
	// A mount can't be put back as the other files are, so it is where no command tidies up.
	ownProgram    = "/dev/rehearsal"
	stubStateHome = "/dev/stub-state"
)

func (isolated) prepare(o order) (layout, error) {
	l := layout{home: standInHome, cloud: cloudHome, program: ownProgram, state: stubStateHome}
	if os.Getpid() != 1 {
		return l, errors.New("the supervisor is not in a namespace of its own")
	}
	// A new keyring hides the caller's. A kernel that refuses one mostly has none.
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	if err := buildRoot(o, l); err != nil {
		return l, err
	}
	if err := l.install(o); err != nil {
		return l, err
	}
	return l, coverRealPrograms(l)
}

func (isolated) attributes() *syscall.SysProcAttr { return confinement() }

func (isolated) killAll() {
	if os.Getpid() == 1 { // then -1 means this pid namespace alone
		_ = unix.Kill(-1, unix.SIGKILL)
	}
}

func (isolated) clean() {}

func (isolated) rest() error { return nil }

func (isolated) wake() error { return nil }

func (isolated) forgetMemory() {
	for _, pattern := range []string{"/run/*", "/dev/shm/*"} {
		paths, _ := filepath.Glob(pattern) // the pattern is valid
		for _, path := range paths {
			_ = os.RemoveAll(path) // what the user has mounted there stays
		}
	}
}

// bare is the host itself.
type bare struct {
	turn *os.File // locked while this machine has the host's files
	dir  string
	// madeHome is ec2-user's home, if the host lacked it.
	madeHome string
}

func (b *bare) prepare(o order) (l layout, err error) {
	// Orphans then become the supervisor's children, where killAll finds them.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return l, unsupported{fmt.Errorf("adopt orphans: %w", err)}
	}
	if err := unix.Access("/", unix.W_OK); err != nil {
		return l, unsupported{fmt.Errorf("write %s: %w", job.OutputFile, err)}
	}
	if err := b.awaitTurn(); err != nil {
		return l, err
	}
	b.clean()
	// Not in /tmp, which commands like to empty and containers to mount noexec.
	if b.dir, err = os.MkdirTemp("/", ".rehearsal-"); err != nil {
		return l, err
	}
	l = layout{home: b.dir, cloud: filepath.Join(b.dir, "cloud"), program: o.Program, state: string(o.StubState)}
	if os.Mkdir(ec2UserHome, 0o755) == nil {
		b.madeHome = ec2UserHome
	}
	return l, errors.Join(l.installStubs(o, ""), l.install(o))
}

// awaitTurn waits for the machines of other rehearsals, or for Run to hang up.
func (b *bare) awaitTurn() error {
	root, err := os.Open("/")
	for err == nil {
		if err = unix.Flock(int(root.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			break
		}
		select {
		case <-hungUp:
		case <-time.After(50 * time.Millisecond):
			err = nil
		}
	}
	if err != nil {
		return fmt.Errorf("wait for another rehearsal: %w", err)
	}
	b.turn = root
	return nil
}

func (*bare) attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// killAll reaches the children alone. Theirs are adopted, and die at the next call.
func (*bare) killAll() {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is valid
	for _, path := range stats {
		stat, _ := os.ReadFile(path) // the process may be gone
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if err == nil && len(fields) > 1 && fields[1] == strconv.Itoa(os.Getpid()) {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
}

func (b *bare) clean() {
	paths := []string{b.dir, b.madeHome}
	if b.dir != "" {
		paths = append(paths, b.aside())
	}
	if b.turn != nil {
		paths = append(paths, job.OutputFile, job.Folder, job.SecretsFolder)
	}
	for _, path := range paths {
		_ = os.RemoveAll(path) // what stays makes the next machine's agent fail, and say so
	}
}

// aside is where a server keeps the agent's folder while other machines have the host.
func (b *bare) aside() string { return filepath.Clean(job.Folder) + filepath.Base(b.dir) }

func (b *bare) rest() error {
	err := moveIfThere(filepath.Clean(job.Folder), b.aside())
	closeAll(b.turn)
	b.turn = nil
	return err
}

func (b *bare) wake() error {
	if err := b.awaitTurn(); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(job.Folder), moveIfThere(b.aside(), filepath.Clean(job.Folder)))
}

// forgetMemory leaves the host's own /run alone.
func (*bare) forgetMemory() {}

func moveIfThere(from, to string) error {
	if err := os.Rename(from, to); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
