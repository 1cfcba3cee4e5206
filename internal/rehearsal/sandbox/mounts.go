package sandbox

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/job"
)

// The folders of an isolated machine's layout.
const (
	standInHome = "/opt/rehearsal"
	cloudHome   = "/var/lib/cloud"
	// A mount can't be put back as the other files are, so it is where no command tidies up.
	ownProgram    = "/dev/rehearsal"
	stubStateHome = "/dev/stub-state"
)

// needed are the folders that no Mount may cover, or the machine would not boot.
var needed = []string{
	standInHome, cloudHome, job.Folder, ownProgram, stubStateHome, containerProgram,
	"/proc", "/dev/null", "/etc/passwd", "/usr/bin", "/usr/lib", "/bin", "/lib",
}

// within reports whether place is folder or lies below it.
func within(place, folder string) bool {
	return strings.HasPrefix(path.Clean(place)+"/", strings.TrimSuffix(folder, "/")+"/")
}

// checkMounts gives the mounts with their sources' links followed, each before those inside it.
func checkMounts(o Options) ([]Mount, error) {
	var mounts []Mount
	for _, m := range o.Mounts {
		source, err := filepath.Abs(m.Source)
		if err == nil {
			source, err = filepath.EvalSymlinks(source)
		}
		target := path.Clean(m.Target)
		inPlace, _ := filepath.EvalSymlinks(target)
		switch covered := slices.IndexFunc(needed, func(path string) bool { return within(path, target) }); {
		case err != nil:
			return nil, fmt.Errorf("mount %s: %w", m.Source, err)
		case !path.IsAbs(target):
			return nil, fmt.Errorf("mount %s: its place in the machine, %q, is not an absolute path", m.Source, m.Target)
		case o.NoSandbox && inPlace != source:
			return nil, fmt.Errorf("mount %s at %s: without the sandbox, commands see this computer's files where they are. "+
				"Use %s, or copy it there", m.Source, target, source)
		case !o.NoSandbox && covered >= 0:
			return nil, fmt.Errorf("mount %s at %s: that would hide %s, which the machine needs. "+
				"Choose a folder of its own", m.Source, target, needed[covered])
		}
		mounts = append(mounts, Mount{source, target})
	}
	slices.SortStableFunc(mounts, func(a, b Mount) int { return strings.Compare(a.Target, b.Target) })
	return mounts, nil
}

// checkStubs gives the stubs with their files' absolute paths.
func checkStubs(o Options) (map[string]string, error) {
	stubs := map[string]string{}
	for name, file := range o.Stubs {
		if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00") {
			return nil, fmt.Errorf("stub %q: that is not a program's name", name)
		}
		path, err := filepath.Abs(file)
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if err != nil {
			return nil, fmt.Errorf("stub %s: %w", name, err)
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil, fmt.Errorf("stub %s: %s is not a file", name, file)
		}
		stubs[name] = path
	}
	return stubs, nil
}
