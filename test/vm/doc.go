// Package vm boots the real user data under real cloud-init, systemd, Docker
// and shutdown, in qemu, and runs an existing instance's orders there from a
// service. It also rehearses there, in containers.
// Its tests are skipped unless make test-vm runs them.
//
// The machine reaches one server of the test's, on loopback, and nothing else.
// Its clock counts instructions, so a slow or busy host only makes a test longer.
package vm
