package vm

import (
	"bufio"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

var (
	image     = flag.String("image", "", "the folder that image.sh wrote")
	agentFile = flag.String("agent", "", "the agent for amd64, gzipped")
)

const (
	// origin is the test's server, as the machine sees it.
	serverAddress = "10.0.2.100"
	origin        = "http://" + serverAddress

	// patience bounds every wait. It is far more than any takes, even on a busy host.
	patience = 30 * time.Minute
)

// qemu is a running machine.
type qemu struct {
	dir     string
	process *exec.Cmd
	off     chan struct{} // closed once it has powered off
}

// startQemu boots a machine whose files go in dir. If snapshot names the dir of a saved one, it goes on from there.
func startQemu(dir, server, snapshot string) (*qemu, error) {
	backing, format := filepath.Join(*image, "disk.raw"), "raw"
	arguments := []string{
		"-accel", "tcg", "-icount", "shift=0,sleep=on", "-rtc", "clock=vm", "-M", "q35", "-m", "768", "-nodefaults", "-display", "none",
		"-kernel", filepath.Join(*image, "vmlinuz"), "-initrd", filepath.Join(*image, "initrd"),
		"-append",
		"root=/dev/vda rw console=ttyS0 quiet mitigations=off apparmor=0 ds=nocloud-net;s=" + origin + "/seed/",
		"-drive", "file=disk.qcow2,if=virtio", "-device", "virtio-rng-pci", "-device", "virtio-net-pci,netdev=net,romfile=",
		"-netdev", "user,id=net,restrict=on,ipv6=off,guestfwd=tcp:" + serverAddress + ":80-cmd:socat - TCP:" + server,
		"-serial", "file:console", "-serial", "unix:shell,server=on,wait=off", "-monitor", "unix:monitor,server=on,wait=off",
	}
	if snapshot != "" {
		backing, format = filepath.Join(snapshot, "disk.qcow2"), "qcow2"
		arguments = append(arguments, "-incoming", "exec:cat '"+filepath.Join(snapshot, "memory")+"'")
	}
	if said, err := exec.Command("qemu-img", "create", "-f", "qcow2", "-b", backing, "-F", format, filepath.Join(dir, "disk.qcow2")).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("qemu-img, of the package qemu-utils: %w: %s", err, said)
	}
	q := &qemu{dir: dir, process: exec.Command("qemu-system-x86_64", arguments...), off: make(chan struct{})}
	q.process.Dir, q.process.Stderr = dir, os.Stderr
	q.process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := q.process.Start(); err != nil {
		return nil, fmt.Errorf("qemu, of the package qemu-system-x86: %w", err)
	}
	go func() {
		_ = q.process.Wait() // a test that needs the machine finds that it is off
		close(q.off)
	}()
	return q, nil
}

func (q *qemu) kill() {
	_ = q.process.Process.Kill() // it may be off already
	<-q.off
}

func (q *qemu) isOff() bool {
	select {
	case <-q.off:
		return true
	default:
		return false
	}
}

func (q *qemu) console() string {
	text, _ := os.ReadFile(filepath.Join(q.dir, "console")) // qemu may not have made it yet
	return string(text)
}

// await waits for a condition, unless the machine powers off first.
func (q *qemu) await(what string, condition func() bool) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		off := q.isOff()
		switch {
		case condition():
			return nil
		case off:
			return errors.New("the machine powered off before " + what)
		case time.Now().After(deadline):
			return errors.New("gave up waiting until " + what)
		}
	}
}

// converse writes to one of qemu's sockets, and gives what comes back before a line that holds end.
func (q *qemu) converse(socket, text, end string) (string, error) {
	var conn net.Conn
	if err := q.await("qemu listens", func() bool {
		conn, _ = net.Dial("unix", filepath.Join(q.dir, socket))
		return conn != nil
	}); err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(patience)) // a socket takes one
	_, err := fmt.Fprintln(conn, text)
	var answer strings.Builder
	for lines := bufio.NewReader(conn); err == nil; {
		var line string
		if line, err = lines.ReadString('\n'); strings.Contains(line, end) {
			return strings.TrimSpace(answer.String()), nil
		}
		answer.WriteString(line)
	}
	return answer.String(), fmt.Errorf("%s: %w", text, err)
}

// shell runs bash in the machine as root, and gives what it prints.
func (q *qemu) shell(commands string) (string, error) {
	end := rand.Text()
	return q.converse("shell", "(\n"+commands+"\n) </dev/null; echo; echo "+end, end)
}

// save writes the machine's memory beside its disk, and ends it.
func (q *qemu) save() error {
	defer q.kill()
	answer, err := q.converse("monitor", "migrate_set_parameter max-bandwidth 10G\nmigrate \"exec:cat >memory\"\ninfo migrate", "total time")
	if err == nil && !strings.Contains(answer, "status: completed") {
		err = errors.New("save the machine: " + answer)
	}
	return err
}

// resumed waits until a machine that starts from a snapshot runs. Its shell would lose what came sooner.
func (q *qemu) resumed() error {
	return q.await("the snapshot is loaded", func() bool {
		answer, _ := q.converse("monitor", "info status\ninfo version\ninfo kvm", "kvm support")
		return strings.Contains(answer, "status: running")
	})
}
