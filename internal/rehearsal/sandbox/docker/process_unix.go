//go:build unix

package docker

import "syscall"

// beyondCtrlC keeps the terminal's signals from a client, which an interrupted rehearsal needs for its clean-up.
func beyondCtrlC() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
