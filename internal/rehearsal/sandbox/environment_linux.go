package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

var usualPath = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}

// environment is what the user data starts with. As under cloud-init, it has no HOME.
func environment(o order, l layout) []string {
	env := map[string]string{
		"LANG": "C.UTF-8",
		// With the host's network, an SDK would otherwise find the host's own role.
		"AWS_EC2_METADATA_DISABLED": "true",
		// There is only one user id, so tar can't give files to their owners.
		"TAR_OPTIONS": "--no-same-owner",
	}
	for _, pair := range o.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	if o.HasRole && env["AWS_ACCESS_KEY_ID"]+env["AWS_PROFILE"] == "" {
		env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"] = "rehearsal-dummy-key", "rehearsal-dummy-secret"
	}
	if o.StubState != "" {
		env["COMMANDRUNNER_STUB_STATE"] = l.state
	}
	// Whatever is passed in, the stand-ins come first and the agent takes no proxy.
	env["PATH"] = joinSome(":", slices.Concat([]string{l.bin()}, o.Path, []string{env["PATH"]}, usualPath)...)
	if env["http_proxy"]+env["all_proxy"]+env["ALL_PROXY"] != "" {
		env["no_proxy"] = joinSome(",", env["no_proxy"], env["NO_PROXY"], "127.0.0.1")
	}
	if o.NoSandbox {
		// bash prefers a function to any file, so the real program stays out of
		// reach even if the command deletes the stand-in or changes PATH.
		for _, name := range powerPrograms {
			env["BASH_FUNC_"+name+"%%"] = fmt.Sprintf(`() { %s/%s "$@"; }`, l.bin(), name)
		}
	}
	pairs := make([]string, 0, len(env))
	for name, value := range env {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}

// joinSome joins the parts that aren't empty.
func joinSome(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// namesIn lists the names of an environment's variables, in order, with spaces between them.
func namesIn(pairs []string) string {
	names := make([]string, len(pairs))
	for i, pair := range pairs {
		names[i], _, _ = strings.Cut(pair, "=")
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}
