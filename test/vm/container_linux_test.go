package vm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
)

// likeECSOptimized has Docker wait for the user data, and queues an ECS agent behind both.
const likeECSOptimized = `mkdir /etc/systemd/system/docker.service.d
printf '[Unit]\nAfter=cloud-final.service\n' >/etc/systemd/system/docker.service.d/order.conf
printf '%s\n' '[Unit]' Requires=docker.service 'After=docker.service cloud-final.service' \
	'[Service]' 'ExecStart=/bin/touch /joined' >/usr/lib/systemd/system/ecs.service
systemctl daemon-reload; systemctl start --no-block ecs.service
`

// leftWithDocker lists containers, volumes, and the agent's login and trace.
const leftWithDocker = `docker ps -aq; docker volume ls -q
ls -d /run/commandrunner* /var/lib/commandrunner/container 2>/dev/null`

func TestContainerOnANewInstance(t *testing.T) {
	// The registry is in another account and region.
	// The stand-in for the role is in variables, and the network is the host's.
	j := newJob(`{ echo "$AWS_ACCESS_KEY_ID $AWS_REGION ${#S}"; wget -qO- ` + origin + `/seed/meta-data; }` + out +
		`; echo "it is $S"`)
	j.ContainerImage, j.Secrets = ecrRegistry+"/sh:1", map[string]string{"S": "/s"}
	j.LogGroup, j.LogStream = "group", "k3x9/create"
	in := launch{prepare: configureDocker + likeECSOptimized, withRegistry: true}.run(t, j)
	equal(t, in.output(), "test eu-west-1 21\ninstance-id: i-0test")
	equal(t, in.soFar().log, []string{"it is ***"})
	equal(t, in.sh(cloudInitErrors), `"errors":[]`)
	in.sh("systemctl is-system-running --wait; sleep 3")
	equal(t, in.sh("systemctl list-jobs --no-legend | grep ecs; ls /joined 2>/dev/null"), "")
	equal(t, in.sh(leftWithDocker), "")
	in.endsItself(job.Linger)
}

// TestContainersOnAServer is one scenario on one machine. Each step must leave nothing with Docker.
func TestContainersOnAServer(t *testing.T) {
	in := existing{launch{prepare: configureDocker, withRegistry: true}.boot(t, func(*jobtest.Bucket) string {
		return installSSMAgent
	})}
	in.awaitBoot(1)
	in.step("NoDocker", noDocker)
	equal(t, in.sh("systemctl start docker"), "")
	in.step("DeniedPull", deniedPull)
	const logIn = "echo %s | HOME=/root docker login -u %s --password-stdin %s 2>/dev/null"
	equal(t, in.sh(fmt.Sprintf(logIn, registryPassword, registryUser, privateRegistry)), "Login Succeeded")
	for _, step := range []struct {
		name string
		part func(*testing.T, existing)
	}{
		{"OnlyShAndAnEntrypoint", onlyShAndAnEntrypoint}, {"User1001", user1001},
		{"SecretsStayInMemory", secretsStayInMemory}, {"TimeoutWithATrap", timeoutWithATrap},
		{"CancelledOrder", cancelledOrder}, {"KilledAgent", killedAgent}, {"KilledContainer", killedContainer},
		{"ImagesThatStartNothing", imagesThatStartNothing}, {"ImageThatIsThere", imageThatIsThere},
		{"DiskTooSmall", diskTooSmall},
	} {
		t.Run(step.name, func(t *testing.T) { // a step doesn't need the one before it to pass
			in := existing{&instance{qemu: in.qemu, server: in.server, t: t}}
			step.part(t, in)
			in.awaitExit()
			equal(t, in.sh(leftWithDocker+"; "+sleepers), "")
		})
	}
}

// inImage gives an order for a resource of its own.
func inImage(image, name, command string) delivery {
	o := order(name, "")
	o.Job.Command, o.Job.ContainerImage = command, image
	return o
}

func (i invocation) failure() job.Failure {
	i.in.t.Helper()
	answer := i.answer()
	failure, ok := job.ParseFailure(answer.Text)
	if !ok {
		i.in.t.Fatalf("no failure, but %+v", answer)
	}
	return failure
}

// refuses checks that an image starts nothing, for that cause, with evidence that has those words.
func (in existing) refuses(image string, kind job.Kind, cause job.Cause, words string) {
	in.t.Helper()
	name := "refused-" + job.Digest([]byte(image + words))[:8]
	f := in.send(inImage(image, name, "true")).failure()
	if f.Kind != kind || f.Cause != cause || f.Effect() != job.NotStarted || !strings.Contains(f.Tail, words) {
		in.t.Errorf("%s: got %+v", image, f)
	}
	in.t.Logf("%s: %s", image, f.Tail)
}

func noDocker(t *testing.T, in existing) {
	in.refuses(privateRegistry+"/sh:1", job.ImageUnusable, job.NoDocker, "daemon running")
	equal(t, in.sh("mv /usr/bin/docker /usr/bin/docker.away"), "")
	in.refuses(privateRegistry+"/sh:1", job.ImageUnusable, job.NoDocker, "no docker program")
	equal(t, in.sh("mv /usr/bin/docker.away /usr/bin/docker; systemctl is-active docker"), "inactive")
}

func deniedPull(t *testing.T, in existing) {
	in.refuses(privateRegistry+"/sh:1", job.ImageUnavailable, job.Denied, "no basic auth credentials")
	in.refuses(strings.Replace(ecrRegistry, ecrRegion, "eu-west-1", 1)+"/sh:1", job.ImageUnavailable, job.Denied,
		"ecr:GetAuthorizationToken")
	equal(t, in.sh(leftWithDocker), "")
}

func onlyShAndAnEntrypoint(t *testing.T, in existing) {
	o := inImage(privateRegistry+"/sh:1", "sh", `[ -e /tried ] || { : >/tried; false | cat; echo "went on" >/tried; }
setsid sleep 901 >/dev/null 2>&1 &
echo $(id -u) $PWD $TOOL $HOME "$TEXT" $(cat /tried "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE") >/new
mv /new /command-output.txt`)
	o.Job.Retries, o.Job.Previous, o.Job.Environment = 1, new("before"), map[string]string{"TEXT": "a\n'ö' $b"}
	equal(t, in.send(o).output(), "0 /app 1 / a\n'ö' $b before")
}

func user1001(t *testing.T, in existing) {
	o := inImage(privateRegistry+"/user:1", "user", `echo said >/dev/stderr
yes() { while echo y; do :; done; }; yes | { read -r _; }
echo made >mine; echo "key-$RANDOM-Kettle" >"$COMMANDRUNNER_SECRETS_DIR/KEY"; cat "$COMMANDRUNNER_SECRETS_DIR/KEY"
echo $(id -u) $(id -G) $USER $HOME $(cat note.txt mine) $({ : >/etc/mine; } 2>/dev/null || echo refused)`+out)
	o.Job.Source, o.Job.LogGroup, o.Job.LogStream = "s3://files/note.txt", "group", "k3x9/create"
	o.Job.SecretOutputs = map[string]string{"KEY": "arn:aws:secretsmanager:eu-west-1:123456789012:secret:key"}
	equal(t, in.send(o).output(), "1001 1002 7 app /home/app "+sourceText+" made refused")
	in.awaitExit()
	heard := in.soFar()
	equal(t, heard.log, []string{"said", "***"})
	if !strings.HasSuffix(heard.stored, "-Kettle") {
		t.Errorf("the secret holds %q", heard.stored)
	}

	failure := in.send(inImage(privateRegistry+"/user:1", "line", "echo one\nfalse | cat\necho three")).failure()
	equal(t, failure, job.Failure{Kind: job.Exited, ExitCode: 1, Attempts: 1, Tail: "one", Notes: job.Notes{Line: 2}})
}

// awaitSleeper waits until the command is in its sleep 901.
func (i invocation) awaitSleeper() {
	i.in.t.Helper()
	ended := i.in.sh("until pgrep -fx 'sleep 901' >/dev/null || cat " + i.folder +
		"/exit.json 2>/dev/null; do sleep 1; done")
	if ended != "" {
		i.in.t.Fatalf("the order ended with %s", ended)
	}
}

func secretsStayInMemory(t *testing.T, in existing) {
	o := inImage(ecrRegistry+"/user:1", "secret", `echo "it is $S"; sleep 901 || echo "${#S}"`+out)
	o.Job.Secrets = map[string]string{"S": "/s"}
	running := in.send(o)
	running.awaitSleeper()
	// The pattern doesn't match itself in the list of processes. A login is in base64.
	const find = `grep -aE 'Kettl[e]|QVdTOnJlZ2lzdH[J]'`
	equal(t, in.sh("docker ps -q | wc -l; docker inspect $(docker ps -q) | "+find), "1")
	equal(t, in.sh("cat /proc/[0-9]*/cmdline 2>/dev/null | "+find), "")
	equal(t, in.sh(find+" -rl -D skip /var/lib/docker/containers /var/lib/containerd /var/lib/ssm /run /var/log "+
		"/var/lib/commandrunner /var/lib/docker/overlay2/*/diff/var --exclude=commandrunner 2>/dev/null"), "")
	in.sh("pkill -fx 'sleep 901'")
	equal(t, running.output(), "21")
}

func timeoutWithATrap(t *testing.T, in existing) {
	o := inImage(privateRegistry+"/sh:1", "timeout", "trap 'echo cleaned up; exit 0' TERM; sleep 901 & wait")
	o.Job.Timeout = 5 * time.Second
	equal(t, in.send(o).failure(), job.Failure{Kind: job.TimedOut, Attempts: 1, Tail: "cleaned up"})
}

// startStubborn starts a command that takes no hint.
func (in existing) startStubborn(name string) invocation {
	in.t.Helper()
	running := in.send(inImage(privateRegistry+"/sh:1", name, "trap '' TERM HUP; setsid sleep 902 & sleep 901"))
	running.awaitSleeper()
	return running
}

func cancelledOrder(t *testing.T, in existing) {
	running := in.startStubborn("cancel")
	running.cancel()
	equal(t, running.exit(), exit{Code: 137})
	in.awaitExit() // with no further order to clean up
	equal(t, in.sh(leftWithDocker+"; "+sleepers), "")
	equal(t, in.send(as(job.Join, running.order)).answer().Kind, job.Lost)
}

// killedAgent kills its watcher first, so that nothing is left to clean up.
func killedAgent(t *testing.T, in existing) {
	running := in.startStubborn("killed")
	in.sh("pkill -9 -f '^commandrunner agent watch'; pkill -9 -f '^/var/lib/commandrunner/.* agent order'")
	in.awaitExit()
	equal(t, in.sh(`for _ in {1..60}; do [[ $(docker ps -aq) ]] && sleep 1; done; docker ps -aq; `+sleepers), "")
	equal(t, in.send(as(job.Join, running.order)).answer().Kind, job.Lost)
}

func killedContainer(t *testing.T, in existing) {
	running := in.startStubborn("stopped")
	in.sh("docker kill $(docker ps -q)")
	equal(t, running.failure().Effect(), job.Unknown)
}

func imagesThatStartNothing(_ *testing.T, in existing) {
	in.refuses(privateRegistry+"/sh:2", job.ImageUnavailable, job.Missing, "manifest unknown")
	in.refuses(ecrRegistry+"/denied:1", job.ImageUnavailable, job.Missing, "manifest unknown")
	in.refuses(noRegistry+"/sh:1", job.ImageUnavailable, job.Unreachable, noRegistry)
	in.refuses(privateRegistry+"/arm:1", job.ImageUnusable, job.WrongPlatform, "linux/arm64")
	in.refuses(privateRegistry+"/arm:list", job.ImageUnusable, job.WrongPlatform, "linux/amd64")
	in.refuses(privateRegistry+"/distroless:1", job.ImageUnusable, job.NoShell, "neither bash nor sh")
	in.refuses(privateRegistry+"/stranger:1", job.ImageUnusable, job.NoUser, "no user app")
}

func imageThatIsThere(t *testing.T, in existing) {
	const own = privateRegistry + "/sh:1"
	equal(t, in.sh("HOME=/root docker pull -q "+own+" >/dev/null; docker tag "+own+" built-here:1"), "")
	result, err := in.send(inImage("built-here:1", "local", "echo $TOOL"+out)).answer().Result()
	in.must(err)
	equal(t, result, job.Result{Output: "1", Wrote: true, Notes: job.Notes{NotPulled: true}})
}

func diskTooSmall(t *testing.T, in existing) {
	equal(t, in.sh("sync; fallocate -l $(($(stat -f -c '%f * %S' /) - 40000000)) /big"), "")
	in.refuses(privateRegistry+"/large:1", job.ImageUnavailable, job.DiskFull, "no space left")
	equal(t, in.sh("rm /big"), "")
}
