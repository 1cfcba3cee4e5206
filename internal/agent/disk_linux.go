package agent

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/agent/claim"
	"github.com/example/commandrunner/internal/agent/command"
	"github.com/example/commandrunner/internal/job"
)

const (
	privateFile   = 0o600
	privateFolder = 0o700
	// keepFor is how long a bare claim stays. No copy of its order can start that late.
	keepFor = 48 * time.Hour
)

// disk is the files and locks of claim.Server. They are a stored format: an earlier release's agent may be at work beside this one.
//
// The kernel drops a lock when its holders die, so no reboot or reused process id can mislead. A claim's owner has
// its flock, and the turn is the flock of the agent's folder. An owner that runs the job has a POSIX lock on the
// claim too, because that kind tells others which process holds it.
type disk struct {
	owned *claimFile // the last that was
	turn  *os.File
}

func tryLock(file *os.File) bool { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }

func isRemoved(file *os.File) bool {
	var status unix.Stat_t
	return unix.Fstat(int(file.Fd()), &status) == nil && status.Nlink == 0
}

// open opens or creates a file in a resource's folder, which another run may be pruning just now.
func open(path string) (file *os.File, err error) {
	for range 3 {
		if err = cmp.Or(makeFolder(privateFolder), os.MkdirAll(filepath.Dir(path), privateFolder)); err != nil {
			continue
		}
		if file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, privateFile); err == nil {
			break
		}
	}
	return file, err
}

// overwrite also syncs the resource's folder, which may be new, and so may the agent's.
func overwrite(file *os.File, content string) error {
	_, err := file.WriteAt([]byte(content), 0)
	err = cmp.Or(err, file.Truncate(int64(len(content))), file.Sync())
	for path, i := filepath.Dir(file.Name()), 0; i < 3 && err == nil; path, i = filepath.Dir(path), i+1 {
		var folder *os.File
		if folder, err = os.Open(path); err == nil {
			err = cmp.Or(folder.Sync(), folder.Close())
		}
	}
	return err
}

func writeDurably(path, content string) error {
	file, err := open(path)
	if err != nil {
		return err
	}
	return cmp.Or(overwrite(file, content), file.Close())
}

type claimFile struct{ file *os.File }

// Own implements claim.Server.
func (d *disk) Own(resource, token string, limit time.Duration, endRun bool) (claim.Claim, error) {
	for end := time.Now().Add(limit); ; {
		file, err := open(filepath.Join(job.ResultsOf(resource), token))
		if err != nil {
			return nil, err
		}
		d.owned = &claimFile{file}
		isOwned := command.WaitUntil(time.Until(end), func() bool {
			if tryLock(file) {
				return !d.owned.isRunningUnclaimed(resource, token, endRun)
			}
			if endRun {
				d.owned.killRunner()
			}
			return false
		})
		if isOwned && !isRemoved(file) {
			return d.owned, nil
		}
		d.owned.Release()
		if !isOwned {
			return nil, claim.ErrBusy
		}
	}
}

// isRunningUnclaimed finds a run whose command has removed its claim, and with it the lock, and puts the claim back.
func (c *claimFile) isRunningUnclaimed(resource, token string, endRun bool) bool {
	for _, w := range liveWatchers() {
		if w.resource != resource || w.token != token {
			continue
		}
		if c.Word() == "" {
			_ = c.Mark(claim.Started) // if that fails, the run's own agent still may
		}
		if endRun {
			w.killAgent()
		}
		return true
	}
	return false
}

// killRunner kills the agent that is running the job, if any. Its watcher then ends the command.
func (c *claimFile) killRunner() {
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if unix.FcntlFlock(c.file.Fd(), unix.F_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK && lock.Pid > 0 {
		_ = unix.Kill(int(lock.Pid), unix.SIGKILL) // it may have ended just now
	}
}

// BecomeRunner implements claim.Claim. The lock would go with any descriptor of the file that this process closed.
func (c *claimFile) BecomeRunner() {
	_ = unix.FcntlFlock(c.file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_RDLCK}) // nobody takes a lock that is in its way
}

// Word implements claim.Claim.
func (c *claimFile) Word() string {
	word, err := io.ReadAll(io.NewSectionReader(c.file, 0, 100))
	if err != nil {
		return claim.Started
	}
	return strings.TrimSpace(string(word))
}

// Mark implements claim.Claim.
func (c *claimFile) Mark(word string) error {
	if isRemoved(c.file) {
		return writeDurably(c.file.Name(), word+"\n")
	}
	return overwrite(c.file, word+"\n")
}

// Release implements claim.Claim.
func (c *claimFile) Release() { _ = c.file.Close() }

// Tokens implements claim.Server. No token has a dot.
func (*disk) Tokens(resource string) (tokens []string) {
	entries, _ := os.ReadDir(job.ResultsOf(resource)) // a resource that has no folder has none
	for _, entry := range entries {
		if !strings.Contains(entry.Name(), ".") {
			tokens = append(tokens, entry.Name())
		}
	}
	return tokens
}

func resultFile(resource string) string {
	return filepath.Join(job.ResultsOf(resource), job.LastResult)
}

// LastResult implements claim.Server.
func (*disk) LastResult(resource string) string {
	content, _ := os.ReadFile(resultFile(resource)) // without it, a claim counts as lost
	return string(content)
}

// KeepResult implements claim.Server.
func (*disk) KeepResult(resource, content string) error {
	return writeDurably(resultFile(resource), content)
}

// DropResult implements claim.Server.
func (*disk) DropResult(resource string) error {
	if err := os.Remove(resultFile(resource)); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// TakeTurn implements claim.Server. A watcher that lives beside a free lock is that of a command which has removed the folder.
func (d *disk) TakeTurn(limit time.Duration) (release func(), err error) {
	for end := time.Now().Add(limit); ; {
		if err := makeFolder(privateFolder); err != nil {
			return nil, err
		}
		folder, err := os.Open(job.Folder)
		if err != nil {
			return nil, err
		}
		release = func() { _ = folder.Close() }
		hasTurn := command.WaitUntil(time.Until(end), func() bool { return tryLock(folder) && len(liveWatchers()) == 0 })
		if hasTurn && !isRemoved(folder) {
			d.turn = folder
			return release, nil
		}
		release()
		if !hasTurn {
			return nil, claim.ErrBusy
		}
	}
}

// prune removes other agents and claims that are old, and the folders that they leave empty.
func prune() {
	own := filepath.Dir(os.Args[0])
	agents, _ := filepath.Glob(filepath.Join(filepath.Dir(own), job.AgentPrefix+"*")) // the pattern is valid
	for _, folder := range agents {
		if info, err := os.Stat(folder); err == nil && isOld(info) && folder != own {
			_ = os.RemoveAll(folder) // the next run tries again
		}
	}
	entries, _ := os.ReadDir(job.Folder) // likewise
	for _, entry := range entries {
		if entry.IsDir() && !strings.Contains(entry.Name(), ".") {
			pruneClaims(entry.Name())
		}
	}
}

func isOld(info os.FileInfo) bool { return time.Since(info.ModTime()) > keepFor }

// pruneClaims keeps the claim of the resource's last run, however old: without it, that run would seem never to have started.
func pruneClaims(resource string) {
	var d disk
	last := d.LastResult(resource)
	for _, token := range d.Tokens(resource) {
		path := filepath.Join(job.ResultsOf(resource), token)
		if info, err := os.Stat(path); err != nil || !isOld(info) || job.IsAnswerFor(last, token) {
			continue
		}
		if file, err := os.Open(path); err == nil {
			if tryLock(file) {
				_ = os.Remove(path) // the next run tries again
			}
			_ = file.Close()
		}
	}
	_ = os.Remove(job.ResultsOf(resource)) // only an empty one goes
}
