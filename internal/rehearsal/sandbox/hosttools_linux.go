package sandbox

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// hostTool is a program of the host's that a machine runs too, wherever it is installed.
type hostTool struct {
	// Program is its path, which is the same in the machine. It is empty if the host has none.
	Program string
	// Needs lists the folders and files that the machine must be shown for it.
	Needs []string
	// UserBase is where a Python program finds what pip install --user has installed.
	UserBase string
}

//go:embed describe_python.py
var describePython string

// found remembers each search, since asking a version manager's shim takes longer than a machine's whole life.
var found sync.Map

func remembered(key string, search func() hostTool) hostTool {
	result, _ := found.LoadOrStore(key, sync.OnceValue(search))
	return result.(func() hostTool)()
}

// hostPath is the folders of this process's PATH, or the usual ones if it has none.
func hostPath() []string {
	if path, set := os.LookupEnv("PATH"); set {
		return filepath.SplitList(path)
	}
	return usualPath
}

// programs gives each program of that name in the folders.
func programs(name string, folders []string) (paths []string) {
	for _, folder := range folders {
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil && filepath.IsAbs(folder) {
			paths = append(paths, path)
		}
	}
	return paths
}

// findPython gives commands a python3, as an instance has one. Where the system's folders, which a machine sees
// anyway, have none, that is the interpreter behind the first on the PATH that works. A machine can do without.
func findPython() hostTool {
	if programs("python3", usualPath) != nil {
		return hostTool{}
	}
	return remembered("python3 "+strings.Join(hostPath(), ":"), func() hostTool {
		for _, path := range programs("python3", hostPath()) {
			if tool, err := describe(".", path, "-IS"); err == nil {
				return tool
			}
		}
		return hostTool{}
	})
}

// describe asks a Python, which runs in that folder with these options, what it needs.
// A shim picks its version by the folder, and a Python without -I imports from it.
func describe(folder, python, options string) (tool hostTool, err error) {
	answer, err := ask(folder, python, options, "-c", describePython)
	if err == nil {
		err = json.Unmarshal([]byte(answer), &tool)
	}
	return tool, err
}

// ask runs a program of the host's, and gives what it prints or the last line of its complaint.
func ask(folder, program string, arguments ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, program, arguments...)
	command.Dir = folder
	answer, err := command.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		complaint := strings.TrimSpace(string(failed.Stderr))
		err = errors.New(complaint[strings.LastIndexByte(complaint, '\n')+1:])
	}
	return strings.TrimSpace(string(answer)), err
}

// findAWS gives the CLI to which the stand-in passes the command's own calls, if there is one.
func findAWS(o Options) hostTool {
	if !o.Network && len(o.Ports) == 0 || o.RealAWS {
		return hostTool{}
	}
	folders := slices.Concat(o.Path, hostPath(), usualPath)
	return remembered("aws "+strings.Join(folders, ":"), func() hostTool {
		for _, path := range programs("aws", folders) {
			if tool, err := describeAWS(path); err == nil {
				return tool
			}
		}
		return hostTool{}
	})
}

func describeAWS(path string) (tool hostTool, err error) {
	if path, err = behindShim(path); err != nil {
		return tool, err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return tool, err
	}
	if python := pythonOf(path); python != "" { // version 1, or version 2 from source
		if tool, err = describe("/", python, "-E"); err != nil {
			return tool, err
		}
	} else if folder := filepath.Dir(path); filepath.Base(folder) == "dist" { // version 2, from AWS's installer
		tool.Needs = []string{folder}
	}
	tool.Program, tool.Needs = path, append(tool.Needs, path)
	return tool, nil
}

// behindShim asks pyenv, asdf or mise which program its shim stands for. Any other path stays as it is.
func behindShim(path string) (string, error) {
	shims := filepath.Dir(path)
	root := filepath.Dir(shims)
	if filepath.Base(shims) != "shims" {
		return path, nil
	}
	manager := strings.TrimPrefix(filepath.Base(root), ".")
	folders := append([]string{filepath.Join(root, "bin")}, hostPath()...)
	// A root with a name of the user's own is most likely pyenv's.
	managers := slices.Concat(programs(manager, folders), programs("pyenv", folders))
	if len(managers) == 0 {
		return path, nil
	}
	return ask(".", managers[0], "which", filepath.Base(path))
}

// pythonOf gives the Python that a script names at its start, or "".
func pythonOf(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer closeAll(file)
	lines := bufio.NewScanner(io.LimitReader(file, 4096))
	// Where the path is too long for the first line, pip puts it in the second.
	for range 2 {
		lines.Scan()
		for word := range strings.FieldsSeq(strings.TrimPrefix(lines.Text(), "#!")) {
			if word = strings.Trim(word, `"'`); strings.HasPrefix(filepath.Base(word), "python") {
				return word
			}
		}
	}
	return ""
}
