package docker

import "syscall"

// beyondCtrlC keeps the console's Ctrl-C from a client, which an interrupted rehearsal needs for its clean-up.
func beyondCtrlC() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
