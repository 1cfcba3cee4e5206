package job

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Kind is the way in which a run failed. Its value is the agent's own wording.
type Kind string

// The kinds of Failure.
const (
	Exited            Kind = "exited"              // with a code that is no success
	TimedOut          Kind = "timed out"           // and was ended
	OutputTooLong     Kind = "output too long"     // Size says how long
	OutputNotFile     Kind = "output not a file"   // a folder, a FIFO, a broken link
	SecretUnavailable Kind = "secret unavailable"  // Tail says why; the command did not start
	SourceUnavailable Kind = "source unavailable"  // it could not be fetched; Tail says why, and the command did not start
	SourceUnusable    Kind = "source unusable"     // it could not be unpacked; likewise
	ImageUnavailable  Kind = "image unavailable"   // the ContainerImage could not be pulled; likewise
	ImageUnusable     Kind = "image unusable"      // it could not be run; likewise
	OutputMisplaced   Kind = "output misplaced"    // the command wrote command-output.txt in the Source's folder
	SecretNotStored   Kind = "secret not stored"   // after a success; Tail is one of the words below, or AWS's
	OutputHoldsSecret Kind = "output holds secret" // any secret was stored, and the output was not sent
	AgentUnavailable  Kind = "agent unavailable"   // the stub could not fetch or start the agent; Tail has the host, and why
	JobUnavailable    Kind = "job unavailable"     // the agent could not fetch the job; likewise
	AgentBroken       Kind = "script broken"       // in the first release's words; Tail says why: a full disk, a reboot, a fault of the agent
)

// Cause is why something could not be fetched, unpacked or started.
type Cause string

// The causes. The stub writes them too.
const (
	Unreachable   Cause = "unreachable" // no answer came, or one of passing trouble
	Denied        Cause = "denied"
	Expired       Cause = "expired"
	Missing       Cause = "missing"
	Archived      Cause = "archived"
	Damaged       Cause = "damaged" // cut short or altered
	DiskFull      Cause = "full"
	TooSlow       Cause = "slow"
	Unsafe        Cause = "unsafe"        // an archive's entry is a device, or could land outside the folder
	NoDownloader  Cause = "no-downloader" // the image has no curl, wget or python3
	Unrunnable    Cause = "unrunnable"    // the instance can't run the agent, or a container
	Throttled     Cause = "throttled"
	NoDocker      Cause = "no-docker"      // it is not installed, or not running
	WrongPlatform Cause = "wrong-platform" // the container image is for another architecture or system
	NoShell       Cause = "no-shell"       // it has no bash or sh, or not the interpreter of the #! line
	NoUser        Cause = "no-user"        // it names a user or a group that it doesn't have
)

// What can be wrong with a file of SecretOutputs, as the Tail of SecretNotStored.
const (
	SecretNotWritten = "not written"
	SecretEmpty      = "empty" // or white space alone, or no regular file
	SecretTooLarge   = "too large"
	SecretNotText    = "not text"
)

// SecretFetched is the Tail of OutputHoldsSecret for one of Secrets, and not of SecretOutputs.
const SecretFetched = "fetched"

// Failure is what the agent reports in place of a Result. Its signal's Reason
// is ASCII, and reads like this, with the tail quoted as bash does it:
//
//	commandrunner: exited, code 37, attempts 1: $'table "orders" is locked\n'
type Failure struct {
	Kind     Kind
	ExitCode int
	Attempts int    // 0 if the command did not start; the first release also gives 0 after a reboot
	Size     int64  // of an output that is too long, less its trailing newlines
	Secret   string // the key in Secrets or SecretOutputs that the failure is about
	Cause    Cause  // empty in a report of an earlier release's agent
	Tail     string // the end of what was printed, with secrets masked
	Notes
}

// FailureOf gives an error as the agent reports it, and nil for none.
func FailureOf(err error) *Failure {
	if failure, known := errors.AsType[*Failure](err); known || err == nil {
		return failure
	}
	return &Failure{Kind: AgentBroken, Tail: err.Error()}
}

// Error gives what the instance's console may show: the report without its tail.
func (f *Failure) Error() string {
	text := string(f.Kind) + fact("name", f.Secret, 200) + fact("cause", string(f.Cause), 20)
	if f.Size != 0 {
		text += fmt.Sprintf(", size %d", f.Size)
	}
	if f.ExitCode != 0 || f.Attempts != 0 {
		text += fmt.Sprintf(", code %d, attempts %d", f.ExitCode, f.Attempts)
	}
	return text + f.facts()
}

// maxReason leaves room for CloudFormation's own words in a status reason.
const maxReason = 880

// Reason gives the report as one line of ASCII. A tail that is too long loses its start.
func (f *Failure) Reason() string {
	head := consolePrefix + f.Error() + ": "
	tail := f.Tail[max(0, len(f.Tail)-maxReason):]
	for tail != "" && len(head+quote(tail)) > maxReason {
		tail = tail[1:]
	}
	return head + quote(tail)
}

// quote writes a line in bash's $'...'.
func quote(line string) string {
	var quoted strings.Builder
	for _, b := range []byte(line + "\n") {
		switch i := strings.IndexByte("\n\r\t\\'", b); {
		case i >= 0:
			quoted.WriteString(`\` + `nrt\'`[i:i+1])
		case b < ' ' || b > '~':
			fmt.Fprintf(&quoted, `\x%02x`, b)
		default:
			quoted.WriteByte(b)
		}
	}
	return "$'" + quoted.String() + "'"
}

// HandoverFailed reports whether the instance never got the agent or the job.
func (f Failure) HandoverFailed() bool { return f.Kind == AgentUnavailable || f.Kind == JobUnavailable }

const restarted = "the instance restarted"

// Restart is the report of a run that a reboot cut short.
func Restart() *Failure { return &Failure{Kind: AgentBroken, Tail: restarted} }

// Restarted reports whether the run failed because its instance was rebooted.
func (f Failure) Restarted() bool { return f.Kind == AgentBroken && f.Tail == restarted }

var failureHead = sync.OnceValue(func() *regexp.Regexp {
	kinds := []string{
		string(Exited), string(TimedOut), string(OutputTooLong), string(OutputNotFile), string(OutputMisplaced),
		string(SecretUnavailable), string(SecretNotStored), string(OutputHoldsSecret), string(SourceUnavailable),
		string(SourceUnusable), string(AgentUnavailable), string(JobUnavailable), string(AgentBroken),
		string(ImageUnavailable), string(ImageUnusable),
	}
	return regexp.MustCompile(consolePrefix + `(` + strings.Join(kinds, "|") + `)` + facts + `(: \$')?`)
})

// ParseFailure finds the agent's report in a wait condition's status reason,
// whatever CloudFormation has put around it, and even if its end is cut off.
func ParseFailure(reason string) (Failure, bool) {
	head := failureHead().FindStringSubmatch(reason)
	if head == nil {
		return Failure{}, false
	}
	failure := Failure{Kind: Kind(head[1])}
	eachFact(head[2], failure.set)
	if head[3] != "" {
		_, quoted, _ := strings.Cut(reason, head[0])
		// The tail is cut by bytes, so it may start in the middle of a character.
		failure.Tail = strings.TrimSpace(strings.ToValidUTF8(unquote(quoted), ""))
	}
	return failure, true
}

func (f *Failure) set(name, value string) {
	number, _ := strconv.ParseInt(value, 10, 64) // a damaged number reads as 0
	switch name {
	case "code":
		f.ExitCode = int(number)
	case "attempts":
		f.Attempts = int(number)
	case "size":
		f.Size = number
	case "name":
		f.Secret = value
	case "cause":
		f.Cause = Cause(value)
	default:
		f.Notes.set(name, value)
	}
}

// unquote reads the inside of bash's $'...', up to the closing quote or as far as it is whole.
// A shell's reader would turn an escape that CloudFormation has cut into other text.
func unquote(quoted string) string {
	var text []byte
	for quoted != "" && quoted[0] != '\'' {
		if rest, ok := strings.CutPrefix(quoted, `\E`); ok {
			text, quoted = append(text, '\x1b'), rest
			continue
		}
		value, wide, rest, err := strconv.UnquoteChar(quoted, '\'')
		if err != nil {
			break
		}
		if quoted = rest; wide {
			text = append(text, string(value)...)
		} else {
			text = append(text, byte(value))
		}
	}
	return string(text)
}
