package command

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// User is whom a command runs as, where that is not the agent's own root.
type User struct {
	UID, GID uint32
	Groups   []uint32
	// Name is empty for an id that /etc/passwd doesn't list.
	Name, Home string
	// IsAlias is for a rehearsal, whose machine has only root's id. The user is then another name for that.
	IsAlias bool
}

// Root is the agent's own user.
var Root = User{Name: "root", Home: "/root"}

// Variables are those that tell programs who the user is.
func (u *User) Variables() []string {
	if u.Name == "" {
		return []string{"HOME=" + u.Home}
	}
	return []string{"HOME=" + u.Home, "USER=" + u.Name, "LOGNAME=" + u.Name}
}

// attributes start a process as the user, in a session of its own. A nil user is the agent's own.
func (u *User) attributes() *syscall.SysProcAttr {
	// The signal covers the moment until OnAttempt has been called, in case the agent is killed just then.
	attributes := &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	switch {
	case u == nil:
	case u.IsAlias:
		attributes.Cloneflags = syscall.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: int(u.UID), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: int(u.GID), Size: 1}}
	default:
		attributes.Credential = &syscall.Credential{Uid: u.UID, Gid: u.GID, Groups: u.Groups}
	}
	return attributes
}

func (u *User) ownsAllAlready() bool { return u == nil || u.IsAlias || u.UID == 0 }

// Give makes the user the owner of a file, or of a folder with all that is in it.
func (u *User) Give(path string) error {
	if u.ownsAllAlready() {
		return nil
	}
	return filepath.WalkDir(path, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(u.UID), int(u.GID))
	})
}

// givePipe lets the user open it again, as writing to /dev/stderr does.
func (u *User) givePipe(pipe *os.File) error {
	if u.ownsAllAlready() {
		return nil
	}
	return pipe.Chown(int(u.UID), int(u.GID))
}

// makeFile makes an empty file for the user alone, in a folder where only root may.
func (u *User) makeFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = file.Close()
	if err != nil {
		return err
	}
	return u.Give(path)
}
